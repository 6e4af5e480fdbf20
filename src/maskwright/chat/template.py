"""A chat template, run by transformers, and what it turns out to support when it is probed."""

from __future__ import annotations

import inspect
import json
import os
import secrets
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from maskwright.chat.messages import Message, count_images, joined, parts_of
from maskwright.errors import MaskwrightError, RequestError, VocabularyError
from maskwright.extras import needs_extra
from maskwright.vocabulary.pretrained import load_pretrained

PROBE_NAME = "probe_tool_7"
PROBE_SCHEMA = {
    "type": "object",
    "properties": {"word": {"type": "string", "enum": ["probe value"]}},
    "required": ["word"],
    "additionalProperties": False,
}
PROBE_TOOLS = [{"type": "function", "function": {"name": PROBE_NAME, "description": "A.", "parameters": PROBE_SCHEMA}}]
QUESTION = {"role": "user", "content": "probe question"}
_ANSWER: Message = {"role": "assistant", "content": "probe answer"}
_FUNCTION = {"name": PROBE_NAME, "arguments": {"word": "probe value"}}
_CALL: Message = {
    "role": "assistant",
    "content": "",
    "tool_calls": [{"id": "probe0000", "type": "function", "function": _FUNCTION}],
}
_RULES = "", "You are a helpful assistant."
_REASONING_FIELDS = "reasoning_content", "thinking", "reasoning", "thought", "tool_plan"
_RULE = {"role": "system", "content": "probe rule"}


def load_tokenizer(source: str | os.PathLike[str]) -> Any:
    try:
        return load_pretrained(source)
    except MaskwrightError:
        raise
    except Exception as error:  # Its converters use several libraries, whose errors share no base.
        raise VocabularyError(f"transformers cannot load the tokenizer of {source}: {error}") from error


class Template:
    def __init__(self, tokenizer: Any, override: str | os.PathLike[str] | None) -> None:
        with needs_extra("chat"):
            import jinja2
        self._tokenizer = tokenizer
        self._override = None if override is None else read_template(override)
        self._reserved = {*inspect.signature(tokenizer.apply_chat_template).parameters, "messages", "conversations"}
        self._reserved -= {"documents"}
        self.source = self._override or str(tokenizer.chat_template or "")
        self._no_tools: list[dict[str, Any]] | None = None
        try:
            self._apply([QUESTION], PROBE_TOOLS, {}, prompt=True)
            self._apply([QUESTION], [], {}, prompt=True)
        except jinja2.TemplateSyntaxError as error:
            raise VocabularyError(f"the chat template is broken at line {error.lineno}: {error.message}") from None
        except Exception:  # The template may only want another form of message, as the probes below find out.
            pass

        self._wants_parts = self._wants_json_text = self._wants_null = self._drops_reasoning = False
        self._reasoning_field = "reasoning_content"
        self._probe_tools: list[dict[str, Any]] = []
        self._rule: str | None = None
        """The system message to add if there is none, for a template that needs one."""
        self._rule_for_tools: str | None = None
        self._find_forms()
        self._takes_system = self._shows("probe rule", [_RULE, QUESTION])
        self._takes_late_system = self._shows("probe rule", [QUESTION, _ANSWER, _RULE, QUESTION])
        self.shows_tools = PROBE_NAME in self.probe([QUESTION], PROBE_TOOLS)
        result = {"role": "tool", "content": "probe result", "tool_call_id": "probe0000", "name": PROBE_NAME}
        history = self.probe([QUESTION, _CALL, result])
        self.shows_calls = "probe value" in history and "probe result" in history
        """Whether it writes past calls and their results."""
        picture, words = {"type": "image"}, parts_of(QUESTION["content"])
        with_image = self.probe([{"role": "user", "content": [picture, *words]}])
        without = self.probe([{"role": "user", "content": words}])
        self._shows_images = with_image not in ("", without) and repr(picture) not in with_image

    def _find_forms(self) -> None:
        """Finds the forms in which the template wants its messages, a lack of tools, a past call and reasoning.

        Each loop tries forms in turn, and ends on the usual one if none works."""
        no_tools: list[tuple[Any, Any]] = [(None, []), ([], []), (None, PROBE_TOOLS)]
        forms = list(product((None, *_RULES), no_tools, (False, True)))
        for self._rule, (self._no_tools, self._probe_tools), self._wants_parts in [*forms, forms[1]]:
            if self._shows("probe question", [QUESTION]):
                break
        rules = self._rule, *_RULES, self._rule
        for self._rule_for_tools in rules:
            if PROBE_NAME in self.probe([QUESTION], PROBE_TOOLS):
                break
        for self._wants_json_text, self._wants_null in [*product((False, True), repeat=2), (False, False)]:
            if "probe value" in self.probe([QUESTION, _CALL], PROBE_TOOLS, prompt=False).partition("probe question")[2]:
                break
        thought, options = {"reasoning_content": "probe thought"}, {"enable_thinking": True, "thinking": True}
        for self._reasoning_field in (*_REASONING_FIELDS, _REASONING_FIELDS[0]):
            replies = [
                self.probe([QUESTION, m | thought], PROBE_TOOLS, options, prompt=False) for m in (_ANSWER, _CALL)
            ]
            if "probe thought" in "".join(replies):
                self._drops_reasoning = not self.probe([QUESTION, _CALL | _ANSWER | thought], PROBE_TOOLS, prompt=False)
                break

    def probe(
        self,
        messages: list[Message],
        tools: list[dict[str, Any]] | None = None,
        options: dict[str, Any] | None = None,
        *,
        prompt: bool = True,
    ) -> str:
        """What the template writes, or nothing if it refuses."""
        try:
            return self._apply(self._shaped(messages, tools), tools or self._probe_tools, options or {}, prompt=prompt)
        except Exception:  # A template is a program, and can raise anything.
            return ""

    def render(
        self, messages: list[Message], tools: list[dict[str, Any]], options: dict[str, Any], *, prompt: bool = True
    ) -> str:
        """With `prompt`, the text ends by opening a new message from the assistant."""
        if not self.source:
            raise RequestError("this model has no chat template; pass one as chat_template", "messages")
        for name in self._reserved.intersection(options):
            raise RequestError("is set by maskwright, and cannot be changed", f"chat_template_kwargs.{name}")
        if not self._shows_images and count_images(messages):
            raise RequestError("this model's chat template takes no images; remove them", "messages")
        messages = self._shaped(self._with_one_system(messages), tools)
        with suppress(Exception):  # Many templates fail on a tool that leaves out what is optional.
            return self._apply(messages, tools, options, prompt=prompt)
        try:
            return self._apply(messages, list(map(_filled_in, tools)), options, prompt=prompt)
        except Exception as error:  # A template is a program, and can raise anything.
            raise RequestError(f"the chat template refuses this request: {error}", "messages") from error

    def render_open(self, messages: list[Message], tools: list[dict[str, Any]], options: dict[str, Any]) -> str:
        """Up to the end of the last message's text, without what the template closes that message with."""
        *earlier, last = messages
        cut = f"x{secrets.token_hex(12)}"  # Letters and digits come through any filter, and shield blanks from `trim`.
        whole = self.render([*earlier, last | {"content": last["content"] + cut}], tools, options, prompt=False)
        if cut not in whole:
            raise RequestError("the chat template leaves out the last message, so it cannot be continued", "messages")
        return whole.partition(cut)[0]

    def _apply(
        self, messages: list[Message], tools: list[dict[str, Any]], options: dict[str, Any], *, prompt: bool
    ) -> str:
        text: str = self._tokenizer.apply_chat_template(
            messages,
            tools=tools or self._no_tools,
            chat_template=self._override,
            add_generation_prompt=prompt,
            tokenize=False,
            **options,
        )
        return text

    def _shows(self, text: str, messages: list[Message]) -> bool:
        return text in self.probe(messages)

    def _shaped(self, messages: list[Message], tools: list[dict[str, Any]] | None) -> list[Message]:
        rule = self._rule_for_tools if tools else self._rule
        if rule is not None and messages[0]["role"] != "system":
            messages = [{"role": "system", "content": rule}, *messages]
        return [self._in_form(dict(message)) for message in messages]

    def _in_form(self, message: Message) -> Message:
        calls, content = message.get("tool_calls"), message["content"]
        if self._wants_parts:
            message["content"] = parts_of(content)
        if calls and self._wants_null and not content:
            message["content"] = None
        if calls and self._wants_json_text:
            message["tool_calls"] = [_with_json_text(call) for call in calls]
        reasoning = message.pop("reasoning_content", None)
        if reasoning and not (self._drops_reasoning and calls and content):  # It refuses all three together.
            message |= {"reasoning_content": reasoning, self._reasoning_field: reasoning}
        return message

    def _with_one_system(self, messages: list[Message]) -> list[Message]:
        """Templates read one opening system message, some no later one, and some none. No instruction may be lost."""
        rules: list[Any] = []
        rest: list[Message] = []
        for message in messages:
            if message["role"] == "system" and not (rest and self._takes_late_system):
                rules.append(message["content"])
            else:
                rest.append(message)
        if not rules:
            return rest
        if self._takes_system:
            return [{"role": "system", "content": joined(*rules)}, *rest]
        if rest and rest[0]["role"] == "user":
            rules.append(rest.pop(0)["content"])
        return [{"role": "user", "content": joined(*rules)}, *rest]


def read_template(template: str | os.PathLike[str]) -> str:
    if isinstance(template, str) and ("{{" in template or "{%" in template):
        return template
    try:
        return Path(template).read_text(encoding="utf-8")
    except (OSError, ValueError) as error:
        raise VocabularyError(f"chat_template is neither a template nor a readable file: {error}") from None


def _filled_in(tool: dict[str, Any]) -> dict[str, Any]:
    parameters = {"type": "object", "properties": {}} | tool["function"].get("parameters", {})
    description = tool["function"].get("description", "")
    return tool | {"function": tool["function"] | {"description": description, "parameters": parameters}}


def _with_json_text(call: dict[str, Any]) -> dict[str, Any]:
    arguments = json.dumps(call["function"]["arguments"], ensure_ascii=False)
    return call | {"function": call["function"] | {"arguments": arguments}}
