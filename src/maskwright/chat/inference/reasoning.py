"""Finds the markers round a model's reasoning."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from maskwright.chat.inference.atoms import (
    Atoms,
    as_marker,
    as_text,
    ends_with,
    places,
    shared_start,
    starts_with,
    without_last,
)
from maskwright.chat.inference.probes import ANSWER, NAME, ONE_CALL, THOUGHT, VALUE, Call, Probes
from maskwright.chat.styles import THINKING_STYLES, ThinkingStyle
from maskwright.chat.thinking import Block, block_after

_BODIES: list[tuple[str, list[Call]]] = [(ANSWER, []), ("", ONE_CALL)]
"""Some templates show reasoning only before an answer, and some only before calls."""

_SHORTEST_MARKER = 3
"""Anything shorter, such as a bracket, would be taken for a marker in ordinary answers."""


def infer_thinking(probes: Probes) -> ThinkingStyle | None:
    for begin, end in _pairs(probes):
        if min(len(begin), len(end)) >= _SHORTEST_MARKER:
            with suppress(ValueError):
                goes_on = probes.prompt(thinks=True).rstrip().endswith(end)
                is_written = any(begin in probes.whole(*body, thought=THOUGHT, thinks=True) for body in _BODIES)
                return _with_empty(probes, ThinkingStyle(begin, end, starts_message=goes_on and is_written))
    return None


def _pairs(probes: Probes) -> Iterator[tuple[str, str]]:
    """Candidates, from the best evidence to the least."""
    for content, calls in _BODIES:
        yield from _from_reply(probes, content, calls)
    source = probes.template.source
    yield from ((style.begin, style.end) for style in THINKING_STYLES if style.begin in source or style.end in source)
    # A template that drops past reasoning may still close the block in its prompt, or open it there.
    on, off = (probes.atoms(probes.prompt(thinks=thinks)) for thinks in (True, False))
    shared = shared_start(on, off)
    block = off[shared:]
    if len(on) == shared and len(block) > 1 and [atom.is_tag for atom in block].count(True) == 2 and block[-1].is_tag:
        yield as_text(block[:-1]).strip(), block[-1].text
    if on and on[-1].is_tag and (closing := f"{on[-1].text[0]}/{on[-1].text[1:]}") in source and on != off:
        yield on[-1].text, closing


def _from_reply(probes: Probes, content: str, calls: list[Call]) -> Iterator[tuple[str, str]]:
    """Compares a reply that has reasoning with one that has none."""
    thinking = probes.atoms(probes.whole(content, calls, thought=THOUGHT, thinks=True))
    plain = _before_body(probes.atoms(probes.whole(content, calls)))
    thoughts = places(thinking, THOUGHT)
    if not thoughts or len(_before_body(thinking)) <= thoughts[0] or not {ANSWER, NAME} & {a.text for a in thinking}:
        return
    before, after = thinking[: thoughts[0]], _before_body(thinking[thoughts[0] + 1 :])
    if len(after) > len(plain) and ends_with(after, plain):
        end = without_last(after, len(plain))
    else:  # The plain reply has an empty block too. The marker then reaches to its first tag, or to a line's end.
        breaks = [
            place for place, atom in enumerate(after) if place and (after[place - 1].is_tag or "\n" in atom.blanks)
        ]
        end = after[: min(breaks, default=len(after))]
        is_in_answers = as_text(end).strip() in probes.prompt(thinks=False) + probes.whole(ANSWER)
        if not (is_in_answers or (before and starts_with(plain, before))):
            return  # It only begins the calls.
    # Reasoning that comes unmarked before calls alone is a plan in plain text, unless a switch in the prompt opens it.
    if before or not calls or probes.prompt(thinks=True) != probes.prompt(thinks=False):
        yield as_text(before or _opened(probes)).strip(), as_text(end).strip()


def _before_body(atoms: Atoms) -> Atoms:
    return atoms[: next((place for place, atom in enumerate(atoms) if atom.text in (ANSWER, NAME, VALUE)), None)]


def _opened(probes: Probes) -> Atoms:
    """The end of a prompt that opens the block: from its last tag, or from one that the other prompt lacks."""
    on, off = (probes.atoms(probes.prompt(thinks=thinks)) for thinks in (True, False))
    starts = [place for place, atom in enumerate(on) if atom.is_tag or "\n" in atom.blanks]
    return next((on[place:] for place in reversed(starts) if on == off or not ends_with(off, on[place:])), [])


def _with_empty(probes: Probes, style: ThinkingStyle) -> ThinkingStyle:
    """Notes what a reply without reasoning has in place of the block, if the prompt leaves that to it."""
    if block_after(probes.prompt(thinks=False), style) is Block.OPTIONAL:
        for body in _BODIES:
            before, end, _ = as_text(_before_body(probes.atoms(probes.whole(*body)))).partition(style.end)
            if end and before.strip() in ("", style.begin):
                return replace(style, empty=as_marker(probes.atoms(before + end), leading=False))
    return style
