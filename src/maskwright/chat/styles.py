"""How each model family writes its calls and its thinking. The grammar, the parser and detection all read these."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from maskwright.errors import VocabularyError
from maskwright.frontends.structural_tag.markers import first_literal, pieces
from maskwright.frontends.structural_tag.parameters import ParameterStyle
from maskwright.frontends.structural_tag.schema_styles import GLM_PARAMETERS, dsml_parameters


@dataclass(frozen=True)
class ToolStyle:
    """Calls are `opening`, then `call` once or more with `separator` between, then `closing`.

    These are markers: `~` lets blanks vary, and the blanks after it are the usual ones. `call` holds `$name` and then
    `$arguments`, and may hold `$index` (digits) and `$id` (nine letters or digits)."""

    name: str
    call: str
    opening: str = ""
    separator: str = ""
    closing: str = ""
    parameters: ParameterStyle | None = None
    """How arguments are written. None is a JSON object."""
    other_openings: tuple[str, ...] = ()
    """What the model may write in place of `opening`."""
    other_tails: tuple[str, ...] = ()
    """What it may write in place of the text after `$arguments`."""
    whole_reply: bool = False
    """Whether one call is the whole reply. It then opens only at the start, with all its text up to `$name`."""
    history_id: str = ""
    """The form that the template wants for the ids of past calls, from `$name`, `$index` and `$id`."""

    def __post_init__(self) -> None:
        if self.call.count("$arguments") != 1 or self.call.count("$name") != 1 or "$name" not in self.head:
            raise ValueError(f"{self.name}: call must hold $name once, and after it $arguments once")
        if not all(isinstance(pieces(opening + self.head)[0], str) for opening in self.openings):
            raise ValueError(f"{self.name}: a call must open with some fixed text")
        if self.opening and not self.whole_reply and not first_literal(self.closing):
            raise ValueError(f"{self.name}: calls with an opening need a closing; or move the opening into call")
        if self.parameters and not all(map(first_literal, self.tails)):
            raise ValueError(f"{self.name}: some fixed text must follow $arguments, to end the parameters")

    @property
    def head(self) -> str:
        return self.call.partition("$arguments")[0]

    @property
    def tails(self) -> tuple[str, ...]:
        return self.call.partition("$arguments")[2], *self.other_tails

    @property
    def openings(self) -> tuple[str, ...]:
        return self.opening, *self.other_openings

    @cached_property
    def triggers(self) -> tuple[str, ...]:
        """For each opening, the text from which a reply is bound to be a call."""
        starts = [opening + self.head.partition("$name")[0] for opening in self.openings]
        return tuple(starts if self.whole_reply else map(first_literal, starts))


@dataclass(frozen=True)
class ThinkingStyle:
    """The plain texts round a model's reasoning."""

    begin: str
    end: str

    def __post_init__(self) -> None:
        if any(pieces(marker) != [marker] or marker != marker.strip() for marker in (self.begin, self.end)):
            raise ValueError("begin and end must be plain text, with no blanks round it")


THINKING_STYLES = (
    ThinkingStyle("<think>", "</think>"),
    ThinkingStyle("[THINK]", "[/THINK]"),
    ThinkingStyle("<seed:think>", "</seed:think>"),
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
        GENERIC,
    )
}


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
