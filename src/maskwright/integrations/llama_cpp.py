"""A logits processor for llama-cpp-python, and the vocabulary of a GGUF model."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskwright.errors import DeadEndError
from maskwright.integrations.tracker import Constraint, Tracker
from maskwright.masks import apply_mask
from maskwright.vocabulary import Vocabulary
from maskwright.vocabulary.control import plain_tags


def model_vocabulary(llama: Any, *, text_ids: Iterable[int] = ()) -> Vocabulary:
    """The vocabulary of a `llama_cpp.Llama`, read from the model itself. Its end-of-generation tokens are the stops."""
    import llama_cpp as library

    if llama.draft_model is not None:
        raise ValueError("llama-cpp-python shows its logits processors unverified drafts; load it without draft_model")
    table = library.llama_model_get_vocab(llama.model)
    added = library.LLAMA_TOKEN_ATTR_CONTROL | library.LLAMA_TOKEN_ATTR_USER_DEFINED | library.LLAMA_TOKEN_ATTR_UNKNOWN
    tokens, marked, special, stop_ids = [], {}, set(), []
    buffer = ctypes.create_string_buffer(256)
    for token in range(llama.n_vocab()):
        while (length := library.llama_token_to_piece(table, token, buffer, len(buffer), 0, True)) < 0:
            buffer = ctypes.create_string_buffer(-length)
        attributes = library.llama_vocab_get_attr(table, token)
        tokens.append(b"" if attributes & library.LLAMA_TOKEN_ATTR_UNUSED else buffer.raw[:length])
        if attributes & added and not tokens[-1].isspace():
            marked[token] = tokens[-1].decode(errors="replace")
            if not attributes & library.LLAMA_TOKEN_ATTR_USER_DEFINED:
                special.add(token)
        if library.llama_vocab_is_eog(table, token):
            stop_ids.append(token)
    templates = [text for key, text in llama.metadata.items() if key.startswith("tokenizer.chat_template")]
    control_ids = marked.keys() - plain_tags(marked, special.union(stop_ids), lambda: templates)
    return Vocabulary(tokens, stop_ids=stop_ids, control_ids=control_ids, text_ids=text_ids)


class GrammarProcessor:
    """Holds a completion to a grammar: `with processor: llama(prompt, logits_processor=[processor])`.

    The host swallows a processor's exception and samples on unmasked. So a failure forces a stop token instead, and is
    raised when the `with` block ends. Read a streamed reply inside the block."""

    def __init__(self, grammar: Constraint, vocabulary: Vocabulary, *, max_tokens: int | None = None) -> None:
        self._tracker = Tracker([grammar], vocabulary, max_tokens)
        self.error: BaseException | None = None
        """What cut the reply short. Until a `with` block clears it, every reply stops at once."""

    def __enter__(self) -> GrammarProcessor:
        self._tracker.reset()
        self.error = None
        return self

    def __exit__(self, kind: object, raised: BaseException | None, traceback: object) -> None:
        error, self.error = self.error, None
        if error is not None and raised is None:
            raise error

    def __call__(self, input_ids: NDArray[np.intc], scores: NDArray[np.float32]) -> NDArray[np.float32]:
        if self.error is None:
            try:
                step = self._tracker.step(input_ids)
                if apply_mask(scores, step.mask, rows=step.rows).max() == -np.inf:
                    raise DeadEndError("every token that the grammar allows was already forbidden by another processor")
                return scores
            except BaseException as error:  # KeyboardInterrupt would be swallowed too.
                self.error = error
        scores[:] = -np.inf
        scores[self._tracker.vocabulary.stop_ids[0]] = 0
        return scores
