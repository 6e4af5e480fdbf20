"""Renders replies through a template, and finds in each what the model itself would have written."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from maskwright.chat.dialect import any_of
from maskwright.chat.inference.atoms import Atom, Atoms, as_text, cut, ends_with, places, shared_start, without_last
from maskwright.chat.messages import Message
from maskwright.chat.styles import ThinkingStyle
from maskwright.chat.template import PROBE_NAME, QUESTION, Template
from maskwright.frontends.structural_tag.markers import spell
from maskwright.vocabulary import Vocabulary

NAME, OTHER_NAME = PROBE_NAME, "second_probe"
KEY, OTHER_KEY = "alphakey", "betakey"
VALUE, OTHER_VALUE, NUMBER = "firstvalue", "secondvalue", 90210
ANSWER, THOUGHT = "probeanswer", "probethought"
_IDS = "idAx7Qw2K", "idBy8Rv3L", "idCz9St4M"
_LONG_ID = "call_0a1b2c3d4e5f6a7b8c9d"

_TEXT = {"type": "string"}
_TYPED: dict[str, dict[str, Any]] = {
    KEY: _TEXT,
    OTHER_KEY: _TEXT,
    "countkey": {"type": "integer"},
    "ratiokey": {"type": "number"},
    "flagkey": {"type": "boolean"},
    "nothingkey": {"type": "integer"},
    "wordskey": {"type": "array", "items": _TEXT},
    "recordkey": {
        "type": "object",
        "properties": {"row": {"type": "array", "items": {"type": "number"}}, "note": _TEXT},
    },
}


def _tools(types: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    properties = {key: schema | {"description": "A."} for key, schema in types.items()}
    function = {"description": "A.", "parameters": {"type": "object", "properties": properties, "required": []}}
    return [{"type": "function", "function": {"name": name} | function} for name in (NAME, OTHER_NAME)]


TOOLS = _tools(_TYPED | {"nothingkey": {"type": ["integer", "null"]}})
_SHOWN_TOOLS = _tools(_TYPED)
"""Some templates cannot show a list of types."""

Call = tuple[str, dict[str, Any]]
ONE_CALL: list[Call] = [(NAME, {KEY: VALUE})]


class Unreadable(Exception):
    """Why no description fits a template."""


class Probes:
    def __init__(self, template: Template, vocabulary: Vocabulary) -> None:
        self.template = template
        self.thinking: ThinkingStyle | None = None
        """Once it is known, `reply` leaves out the block."""
        reserved = [token for token in {*vocabulary.control_ids, *vocabulary.stop_ids} if token < vocabulary.size]
        spelled = {token: vocabulary.token_bytes(token).decode(errors="replace") for token in reserved}
        self.controls = {text for text in spelled.values() if text.strip()}
        self.stops = self.controls & {spelled[token] for token in vocabulary.stop_ids}
        words = NAME, OTHER_NAME, *_TYPED, VALUE, OTHER_VALUE, ANSWER, THOUGHT, *_IDS
        self._wholes = any_of([*self.controls, *words])
        self._runs = {NAME: "$name", OTHER_NAME: "$name"}
        self._rendered: dict[str, str] = {}
        call = _message("", ONE_CALL, [_LONG_ID])
        self.history_id = "" if _LONG_ID in self._render([QUESTION, call], thinks=False) else "$id"
        self._runs |= dict.fromkeys(_IDS, self.history_id or "$serial")
        if NAME in self._render([QUESTION, call], thinks=False) and _IDS[0] not in self.whole(calls=ONE_CALL):
            self.history_id = ""  # It writes no ids, and takes any.

    def atoms(self, text: str) -> list[Atom]:
        return cut(text, self._wholes, self._runs, self.controls)

    def prompt(self, *, thinks: bool) -> str:
        """From the end of the question on."""
        return self._render([QUESTION], thinks=thinks, prompt=True)

    def whole(
        self,
        content: str | None = "",
        calls: Sequence[Call] = (),
        *,
        thought: str = "",
        thinks: bool = False,
        ids: str = "",
    ) -> str:
        """What follows the prompt, up to a stop token. `ids` is a style's `history_id`."""
        made = [spell(ids or "$id", name=call[0], index=str(place), id=_IDS[place]) for place, call in enumerate(calls)]
        message = _message(content, calls, made) | ({"reasoning_content": thought} if thought else {})
        text, prompt = self._render([QUESTION, message], thinks=thinks), self.prompt(thinks=thinks)
        if not text.startswith(prompt):  # The prompt may open or close a block that a past turn lacks.
            atoms = self.atoms(text)
            prompt = as_text(atoms[: shared_start(atoms, self.atoms(prompt))])
        stop = self._ends.search(text, len(prompt))
        return text[len(prompt) : stop.start() if stop else None]

    def text(self, content: str | None = "", calls: Sequence[Call] = (), *, ids: str = "") -> str:
        """Likewise, from the end of any thinking block."""
        text = self.whole(content, calls, ids=ids)
        if self.thinking and self.thinking.end in text:
            before, _, after = text.partition(self.thinking.end)
            is_block = not before.strip() or before.lstrip().startswith(self.thinking.begin)
            if is_block and NAME not in before and OTHER_NAME not in before:
                return after
        return text

    def reply(self, content: str = "", calls: Sequence[Call] = ()) -> Atoms:
        """Likewise, but without `empty_text`."""
        atoms = self.atoms(self.text(content, calls))
        return atoms if content else atoms[len(self.empty_text) :]

    @cached_property
    def empty_text(self) -> Atoms:
        """What the template writes before calls if the content is empty, and not if it is null."""
        empty, null = self.atoms(self.text("", ONE_CALL)), self.atoms(self.text(None, ONE_CALL))
        return without_last(empty, len(null)) if places(null, VALUE) and ends_with(empty, null) else []

    @cached_property
    def _ends(self) -> re.Pattern[str]:
        """Finds the stop tokens. A checkpoint may fail to list the one that its template ends a turn with."""
        after = self.atoms(self._render([QUESTION, _message(ANSWER, (), [])], thinks=False).partition(ANSWER)[2])
        ends = [atom.text for atom in after if atom.text in self.controls]
        return any_of([*self.stops, *(ends[-1:] if self.stops.isdisjoint(ends) else ())])

    def _render(self, messages: list[Message], *, thinks: bool, prompt: bool = False) -> str:
        key = repr((messages, thinks, prompt))
        if key not in self._rendered:
            options = {"enable_thinking": thinks, "thinking": thinks}
            text = self.template.probe(messages, _SHOWN_TOOLS, options, prompt=prompt)
            self._rendered[key] = text.rpartition(QUESTION["content"])[2]
        return self._rendered[key]


def _message(content: str | None, calls: Sequence[Call], ids: Sequence[str]) -> Message:
    made = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for (name, arguments), call_id in zip(calls, ids, strict=True)
    ]
    return {"role": "assistant", "content": content} | ({"tool_calls": made} if made else {})
