"""Holds a description against what a template writes for awkward replies: each must pass its grammar and parse back."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from maskwright.chat.dialect import Dialect, any_of
from maskwright.chat.inference.probes import ANSWER, KEY, NAME, ONE_CALL, OTHER_KEY, OTHER_NAME, TOOLS, Call, Probes
from maskwright.chat.plan import Planner
from maskwright.chat.styles import ToolStyle
from maskwright.chat.thinking import Block
from maskwright.chat.tools import read_tools
from maskwright.chat.turn import Turn
from maskwright.errors import MaskwrightError
from maskwright.frontends.structural_tag.keywords import LiteralStyle
from maskwright.frontends.structural_tag.parameters import ParameterStyle
from maskwright.limits import DEFAULT_LIMITS
from maskwright.vocabulary import Vocabulary

_CODE = "if a < b:\n    return \"}\" + '\\n'"
_CASES: list[list[dict[str, Any]]] = [
    [{KEY: "größe 雨", OTHER_KEY: "42"}],
    [{"countkey": -7, "ratiokey": 2.5, "flagkey": False, KEY: "true"}],
    [{"wordskey": ["a b", "c"], "recordkey": {"row": [1.5, 2], "note": "x"}}],
    [{}],
    [{KEY: "", OTHER_KEY: "x"}, {OTHER_KEY: "x"}],
    [{KEY: "  padded "}, {KEY: "padded"}],
    [{"nothingkey": None, "flagkey": True}, {"flagkey": True}, {"nothingkey": "", "flagkey": True}],
    [{"wordskey": [], "flagkey": True}, {"flagkey": True}],
    [{KEY: _CODE}],
]
"""Arguments, and then any others that a template may write alike. If it does, the case is left out."""


def fault(probes: Probes, style: ToolStyle) -> str | None:
    """The first thing that the template writes and the style does not describe."""
    replies = [(calls, probes.text(calls=calls, ids=style.history_id)) for calls in _calls(probes, style)]
    answer = probes.text(ANSWER)
    # Single bytes and the control tokens show the same as the model's vocabulary would, and cost nothing to prepare.
    controls = sorted(text for text in probes.controls if text in probes.stops or any(text in r for _, r in replies))
    controls += [text for text in probes.controls if text in answer and text not in controls]
    ids, finder = {text: 257 + place for place, text in enumerate(controls)}, any_of(controls)
    tokens = [*(bytes([byte]) for byte in range(256)), b"", *(text.encode() for text in controls)]
    stops = [256, *(ids[text] for text in probes.stops)]
    dialect = Dialect(Vocabulary(tokens, stop_ids=stops, control_ids=ids.values()), style, None)

    def read(turn: Turn, text: str) -> dict[str, Any] | None:
        spelled: list[int] = []
        for letters, control in zip(finder.split(text), [*finder.findall(text), None], strict=True):
            spelled += [*letters.encode(), *([ids[control]] if control else [])]
        for stop in stops:
            matcher = turn.matcher()
            if matcher and all(map(matcher.accept, [*spelled, stop])):
                return turn.parse([*spelled, stop])
        return None

    try:
        turn = Turn([], Planner(dialect, DEFAULT_LIMITS).plan(read_tools({"tools": TOOLS}), None, Block.NONE), dialect)
        for calls, text in replies:
            message = read(turn, text)
            if message is None or (message["content"] or "").strip() or _parsed(message) != calls:
                return f"it writes {text!r}"
        message = read(turn, answer)
    except MaskwrightError as error:
        return str(error)
    if ANSWER in answer and (message is None or (message["content"] or "").strip() != ANSWER):
        return f"it writes an answer as {answer!r}"
    return None


def _calls(probes: Probes, style: ToolStyle) -> Iterator[list[Call]]:
    def text(*calls: Call) -> str:
        return probes.text(calls=calls, ids=style.history_id)

    yield ONE_CALL
    for arguments, *alike in _CASES:
        written = text((NAME, arguments))
        is_lost = any(written == text((NAME, other)) for other in alike)
        if not (is_lost or _is_unescaped(written, style)):
            yield [(NAME, arguments)]
    several: list[Call] = [(OTHER_NAME, _CASES[1][0]), (NAME, {}), (NAME, _CASES[0][0])]
    yield several if style.is_parallel and NAME in text(*several) else several[:1]


def _is_unescaped(text: str, style: ToolStyle) -> bool:
    """Whether code stands between quotes without their escapes. The template is then at fault, not the style."""
    written = style.parameters
    if isinstance(written, ParameterStyle):
        has_quotes = written.end in ("'", '"')
    else:
        has_quotes = written is None or (isinstance(written, LiteralStyle) and not written.string_mark)
    return has_quotes and _CODE.splitlines()[0] in text and json.dumps(_CODE) not in text and repr(_CODE) not in text


def _parsed(message: dict[str, Any]) -> list[Call] | None:
    functions = [call["function"] for call in message.get("tool_calls", [])]
    try:
        return [(function["name"], json.loads(function["arguments"])) for function in functions]
    except ValueError:
        return None
