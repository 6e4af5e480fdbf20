"""What a model's tokens mean: their bytes, the control tokens, the stop ids and the width of the logits."""

from maskwright.vocabulary.vocabulary import TextStream, Vocabulary

__all__ = ["TextStream", "Vocabulary"]
