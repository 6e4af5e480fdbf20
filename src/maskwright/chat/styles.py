"""How each model family writes its replies. The grammar, the parser and detection all read these descriptions.

A reply is a sequence of segments: its reasoning, and then an answer, or calls with perhaps a preamble before them.
Each has its markers, so a `<think>` block and a channel are two spellings of one thing.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from maskwright.errors import VocabularyError
from maskwright.frontends.structural_tag.keywords import LiteralStyle
from maskwright.frontends.structural_tag.markers import GAP, RUNS, first_literal, pieces
from maskwright.frontends.structural_tag.nested import NestedStyle
from maskwright.frontends.structural_tag.parameters import ParameterStyle
from maskwright.frontends.structural_tag.schema_styles import GLM_PARAMETERS, dsml_parameters

ArgumentStyle = ParameterStyle | LiteralStyle | NestedStyle | None


@dataclass(frozen=True)
class ThinkingStyle:
    """The plain texts round a model's reasoning."""

    begin: str
    end: str
    empty: str = ""
    """A marker that a reply without reasoning may have in place of the block, unless the prompt has closed it."""
    starts_message: bool = False
    """Whether `end` is how every prompt ends: it closes one message and begins the next."""

    def __post_init__(self) -> None:
        if any(pieces(marker) != [marker] or marker != marker.strip() for marker in (self.begin, self.end)):
            raise ValueError("begin and end must be plain text, with no blanks round it")


@dataclass(frozen=True)
class TextStyle:
    """The markers round a segment of text."""

    begin: str = ""
    end: str = ""
    other_begins: tuple[str, ...] = ()

    @property
    def begins(self) -> tuple[str, ...]:
        return self.begin, *self.other_begins


BARE_TEXT = TextStyle()


@dataclass(frozen=True)
class ToolStyle:
    """Calls are `opening`, then `call` once or more with `separator` between, then `closing`.

    These are markers: `~` lets blanks vary, and the blanks after it are the usual ones. `call` holds `$arguments` once
    and `$name` at least once. It may hold `$index` (digits), `$id` (nine letters or digits) and `$serial` (any id)."""

    name: str
    call: str
    opening: str = ""
    separator: str = ""
    closing: str = ""
    parameters: ArgumentStyle = None
    """How arguments are written. None is a JSON object."""
    other_openings: tuple[str, ...] = ()
    """What the model may write in place of `opening`."""
    other_tails: tuple[str, ...] = ()
    """What it may write in place of the text after `$arguments`."""
    whole_reply: bool = False
    """Whether calls are the whole reply. They then open only at the start, with all their text up to `$name`."""
    history_id: str = ""
    """The form that the template wants for the ids of past calls, from `$name`, `$index` and `$id`."""
    other_heads: tuple[str, ...] = ()
    """What the model may write in place of the text before `$arguments`."""
    empty_call: str = ""
    """What it may write in place of a `call` that has no arguments."""
    one_call: bool | None = None
    """Whether a reply has one call at most. None means that it has if `whole_reply` is set."""
    ends_reply: bool = False
    """Whether nothing follows the calls. That is always so with `whole_reply`, or with markers round the answer."""
    answer: TextStyle = BARE_TEXT
    """The text that ends a reply."""
    preamble: TextStyle | None = None
    """The text before calls, where an answer has a marker at its beginning. None is no such text."""
    thinking: ThinkingStyle | None = None
    """The family's own, which is then not looked for in the template."""

    def __post_init__(self) -> None:
        if self.call.count("$arguments") != 1 or "$name" not in self.call:
            raise ValueError(f"{self.name}: call must hold $name, and $arguments once")
        if self.names_last and (self.is_tagged or any(isinstance(pieces(t)[-1], tuple) for t in self.tails)):
            raise ValueError(f"{self.name}: $name can follow $arguments only if they are not tagged, and text ends it")
        if not (self.triggers or self.whole_reply or self.answer.begin):
            raise ValueError(f"{self.name}: a call must open with some fixed text")
        if self.opening and self.text_follows and not first_literal(self.closing):
            raise ValueError(f"{self.name}: calls with an opening need a closing; or move the opening into call")
        if self.is_tagged and self.text_follows and not all(map(first_literal, self.tails)):
            raise ValueError(f"{self.name}: some fixed text must follow $arguments, to end the parameters")
        nested = self.parameters if isinstance(self.parameters, NestedStyle) else None
        if nested and nested.flat.is_labelled == bool(nested.item_name):
            raise ValueError(f"{self.name}: nested tags need either labels or an item_name")
        if self.preamble and not (self.answer.begin and self.preamble.begin):
            raise ValueError(f"{self.name}: with a preamble, both it and the answer need a marker to begin")
        if self.preamble and not (first_literal(self.preamble.end) or self.triggers):
            raise ValueError(f"{self.name}: some fixed text must end the preamble, or open a call")

    @property
    def head(self) -> str:
        return self.call.partition("$arguments")[0]

    @property
    def heads(self) -> tuple[str, ...]:
        return self.head, *self.other_heads

    @property
    def tails(self) -> tuple[str, ...]:
        return self.call.partition("$arguments")[2], *self.other_tails

    @property
    def openings(self) -> tuple[str, ...]:
        return self.opening, *self.other_openings

    @property
    def names_last(self) -> bool:
        return "$name" not in self.head

    @property
    def is_tagged(self) -> bool:
        return isinstance(self.parameters, ParameterStyle | NestedStyle)

    @property
    def is_parallel(self) -> bool:
        return not (self.whole_reply if self.one_call is None else self.one_call)

    @property
    def text_follows(self) -> bool:
        return not (self.ends_reply or self.whole_reply or self.answer != BARE_TEXT)

    @property
    def text_before(self) -> TextStyle | None:
        """The markers round text that comes before calls. None if there can be none."""
        if self.answer.begin or self.whole_reply:
            return self.preamble
        return BARE_TEXT

    def starts(self, openings: Iterable[str] | None = None) -> list[str]:
        """The ways to begin the first call, or a later one with `openings` set to the separator."""
        return [opening + head for opening in openings or self.openings for head in self.heads]

    @cached_property
    def every_start(self) -> tuple[str, ...]:
        """The ways to begin the first call, with or without arguments."""
        return *self.starts(), *(opening + self.empty_call for opening in self.openings if self.empty_call)

    @cached_property
    def triggers(self) -> tuple[str, ...]:
        """For each start, the text from which a reply is bound to be a call. Empty if a start has no fixed text."""
        starts = [start.partition("$name")[0] for start in self.every_start]
        firsts = [next((piece for piece in pieces(start) if piece is not RUNS[GAP]), None) for start in starts]
        if not all(isinstance(first, str) for first in firsts):
            return ()
        return tuple(starts if self.whole_reply else map(first_literal, starts))

    @cached_property
    def text_ends(self) -> tuple[str, ...]:
        """The plain texts at which text stops, since calls or the end of the reply follow."""
        before = self.text_before
        if before is None:
            return ()
        ends = [first_literal(before.end)] if first_literal(before.end) else self.triggers
        return tuple(dict.fromkeys(filter(None, [*ends, first_literal(self.answer.end)])))


# For templates that name these markers, but never write reasoning.
THINKING_STYLES = (
    ThinkingStyle("<think>", "</think>"),
    ThinkingStyle("[THINK]", "[/THINK]"),
    ThinkingStyle("<seed:think>", "</seed:think>"),
    ThinkingStyle("<|channel>thought", "<channel|>"),
)


def _dsml(name: str, block: str, space: str = "") -> ToolStyle:
    tag = f"｜DSML｜{space}"
    return ToolStyle(
        name,
        f'<{tag}invoke name="$name">$arguments~\n</{tag}invoke>',
        opening=f"<{tag}{block}>~\n",
        separator="~\n",
        closing=f"~\n</{tag}{block}>",
        parameters=dsml_parameters(f"{tag}parameter"),
    )


def _json_call(arguments: str) -> str:
    return '{~"name"~:~ "$name"~,~ "' + arguments + '"~:~ $arguments~}'


_HERMES = ToolStyle("hermes", f"<tool_call>~\n{_json_call('arguments')}~\n</tool_call>", separator="~\n")

_RECIPIENTS = ("to=functions.$name<|channel|>commentary", "<|channel|>commentary~ to=functions.$name")
_NEXT_MESSAGE = "<|end|><|start|>assistant"
_HARMONY_HEADS = [
    f"{recipient}{kind}<|message|>" for recipient in _RECIPIENTS for kind in (" json", "~ <|constrain|>json", "~")
]
_HARMONY = ToolStyle(
    "harmony",
    f"{_HARMONY_HEADS[0]}$arguments<|call|>",
    other_heads=tuple(_HARMONY_HEADS[1:]),
    one_call=True,
    answer=TextStyle("<|channel|>final<|message|>", other_begins=("<|channel|>final~ <|constrain|>json<|message|>",)),
    preamble=TextStyle("<|channel|>commentary<|message|>", _NEXT_MESSAGE),
    thinking=ThinkingStyle("<|channel|>analysis<|message|>", _NEXT_MESSAGE, starts_message=True),
)

GENERIC = replace(_HERMES, name="generic")
"""For a template that has no tools, or none in a known style. It is taught in the prompt, and never detected."""

_STYLES = {
    style.name: style
    for style in (
        _dsml("deepseek-v4.1", "calls", " "),
        _dsml("deepseek-v4", "tool_calls"),
        _dsml("deepseek-v3.2", "function_calls"),
        ToolStyle(
            "xml",
            "<tool_call>~\n<function=$name>$arguments~\n</function>~\n</tool_call>",
            separator="~\n",
            parameters=ParameterStyle("~\n<parameter=", ">\n", "\n</parameter>", python_words=True),
        ),
        _HERMES,
        ToolStyle("glm", "<tool_call>$name$arguments~</tool_call>", separator="~", parameters=GLM_PARAMETERS),
        ToolStyle("mistral", "[TOOL_CALLS]~$name[ARGS]~$arguments", history_id="$id"),
        ToolStyle(
            "mistral-small",
            "[TOOL_CALLS]~$name[CALL_ID]$id[ARGS]~$arguments",
            other_heads=("[TOOL_CALLS]~$name[ARGS]~",),
            history_id="$id",
        ),
        ToolStyle(
            "mistral-nemo",
            _json_call("arguments"),
            opening="[TOOL_CALLS]~[~",
            separator="~,~ ",
            closing="~]",
            other_tails=('~,~ "id"~:~ "$id"~}',),
            history_id="$id",
        ),
        ToolStyle(
            "kimi-k2",
            "<|tool_call_begin|>~functions.$name:$index~<|tool_call_argument_begin|>~$arguments~<|tool_call_end|>",
            opening="<|tool_calls_section_begin|>~",
            separator="~",
            closing="~<|tool_calls_section_end|>",
            history_id="functions.$name:$index",
        ),
        ToolStyle("llama-3", _json_call("parameters"), other_openings=("<|python_tag|>~",), whole_reply=True),
        _HARMONY,
        GENERIC,
    )
}
BUILT_IN = frozenset(_STYLES)


def tool_styles() -> dict[str, ToolStyle]:
    """Every known style by name, in the order in which detection tries them."""
    return dict(_STYLES)


def register_tool_style(style: ToolStyle) -> None:
    """Makes a style known by its name in this process, and to detection, which tries it before the earlier ones."""
    if _STYLES.get(style.name, style) != style:
        raise ValueError(f"another tool style is already named {style.name!r}")
    known = {style.name: style} | _STYLES
    _STYLES.clear()
    _STYLES.update(known)


def find_tool_style(style: str | ToolStyle) -> ToolStyle:
    if isinstance(style, ToolStyle):
        return style
    if style not in _STYLES:
        raise VocabularyError(f"no tool style is named {style!r}; use one of {', '.join(_STYLES)}")
    return _STYLES[style]
