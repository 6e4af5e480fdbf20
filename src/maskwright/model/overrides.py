"""Where the mask overrode the model, which is where a valid reply is most likely to be wrong."""

from __future__ import annotations

from typing import NamedTuple

from maskwright.grammar import Grammar, Matcher
from maskwright.model.replies import Reply
from maskwright.vocabulary import Vocabulary


class Override(NamedTuple):
    """A place at which the model's likeliest token was masked. The text of a stop token is None."""

    token: int
    """The place's number in the reply, from 1."""
    before: str
    wanted: str | None
    probability: float
    written: str | None
    reason: str


def overrides_of(reply: Reply, grammar: Grammar, vocabulary: Vocabulary) -> list[Override]:
    """For a reply whose job asked for explanations."""
    matcher = Matcher(grammar, vocabulary, reply.job.max_tokens if reply.job.is_budgeted else None)
    found = []
    for number, drawn in enumerate(reply.drawn, 1):
        assert drawn.explanation is not None
        wanted, probability, _ = drawn.explanation
        if matcher.accept(wanted):
            matcher.rollback()
        else:
            texts = [_text(token, vocabulary) for token in (wanted, drawn.token)]
            before, reason = vocabulary.decode(matcher.tokens), _reason(matcher, wanted, reply.job.max_tokens)
            found.append(Override(number, before, texts[0], probability, texts[1], reason))
        matcher.accept(drawn.token)
    return found


def removed_share(reply: Reply) -> float:
    """The probability that the mask took from the model, as a mean over the reply's tokens."""
    return sum(drawn.explanation.removed for drawn in reply.drawn if drawn.explanation) / len(reply.drawn)


def _text(token: int, vocabulary: Vocabulary) -> str | None:
    return None if token in vocabulary.stop_ids else vocabulary.token_bytes(token).decode(errors="replace")


def _reason(matcher: Matcher, wanted: int, max_tokens: int) -> str:
    grammar, vocabulary = matcher.grammar, matcher.vocabulary
    if matcher.grammar_allows(wanted):
        return f"the reply had to finish within {max_tokens} tokens"
    if wanted in vocabulary.control_ids and wanted not in vocabulary.stop_ids:
        return "expected text, and not a control token"
    mismatch = grammar.mismatch(vocabulary.decode([*matcher.tokens, wanted]), vocabulary)
    return mismatch.demand if mismatch else "the grammar allows its text, but not as this token"
