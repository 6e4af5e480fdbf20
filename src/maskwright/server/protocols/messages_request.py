"""Reads a body of Anthropic's Messages protocol as a chat request."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from maskwright.errors import RequestError
from maskwright.server.protocols.fields import Body, Count, Effort, Item, Many, Options, StopStrings
from maskwright.server.protocols.protocol import Json
from maskwright.server.request import Request


class Text(Item):
    type: Literal["text"]
    text: str

    def for_chat(self) -> Json:
        return {"type": "text", "text": self.text}


class Source(Item):
    type: Literal["base64"]
    media_type: str
    data: str


class Image(Item):
    type: Literal["image"]
    source: Source

    def for_chat(self) -> Json:
        return {"type": "image_url", "image_url": {"url": f"data:{self.source.media_type};base64,{self.source.data}"}}


class ToolUse(Item):
    type: Literal["tool_use"]
    id: str
    name: str
    input: Json

    def for_chat(self) -> Json:
        function = {"name": self.name, "arguments": json.dumps(self.input, ensure_ascii=False)}
        return {"id": self.id, "type": "function", "function": function}


class ToolResult(Item):
    type: Literal["tool_result"]
    tool_use_id: str
    content: str | Many[Annotated[Text | Image, Field(discriminator="type")]] | None = None

    def for_chat(self) -> Json:
        content = [block.for_chat() for block in self.content] if isinstance(self.content, list) else self.content
        return {"role": "tool", "tool_call_id": self.tool_use_id, "content": content or ""}


class Thinking(Item):
    type: Literal["thinking", "redacted_thinking"]
    thinking: str = ""


class UserMessage(Item):
    role: Literal["user", "system"]
    content: str | Many[Annotated[Text | Image | ToolResult, Field(discriminator="type")]]


class AssistantMessage(Item):
    role: Literal["assistant"]
    content: str | Many[Annotated[Text | ToolUse | Thinking, Field(discriminator="type")]]

    def for_chat(self) -> Json:
        if isinstance(self.content, str):
            return {"role": "assistant", "content": self.content}
        message = {
            "content": "".join(block.text for block in self.content if isinstance(block, Text)),
            "reasoning_content": "".join(block.thinking for block in self.content if isinstance(block, Thinking)),
            "tool_calls": [block.for_chat() for block in self.content if isinstance(block, ToolUse)],
        }
        return {"role": "assistant", "content": ""} | {name: value for name, value in message.items() if value}


class Tool(Item):
    type: Literal["custom"] | None = None
    name: str
    description: str | None = None
    input_schema: Any
    strict: bool | None = None

    def for_chat(self) -> Json:
        function = self.model_dump(include={"name", "description", "strict"}, exclude_none=True)
        return {"type": "function", "function": function | {"parameters": self.input_schema}}


class ToolChoice(Options):
    type: Literal["auto", "any", "tool", "none"]
    name: str | None = None
    disable_parallel_tool_use: bool | None = None

    def for_chat(self) -> str | Json:
        if self.type == "tool":
            return {"type": "function", "function": {"name": self.name}}
        return "required" if self.type == "any" else self.type


class Format(Options):
    type: Literal["json_schema"]
    shape: Any = Field(alias="schema")


class OutputConfig(Options):
    format: Format | None = None
    effort: Effort | None = None


class ThinkingOptions(Options):
    type: Literal["enabled", "adaptive", "disabled"]
    budget_tokens: Count | None = None
    display: Any = None


class MessagesBody(Body):
    messages: Annotated[
        Many[Annotated[UserMessage | AssistantMessage, Field(discriminator="role")]], Field(min_length=1)
    ]
    system: str | Many[Text] | None = None
    tools: Many[Tool] | None = None
    tool_choice: ToolChoice | None = None
    output_config: OutputConfig = OutputConfig()
    output_format: Format | None = None
    thinking: ThinkingOptions | None = None
    stop_sequences: StopStrings | None = None

    def translate(self, body: Json) -> Request:
        if self.output_format and self.output_config.format:
            raise RequestError("conflicts with output_config.format; send only one", "output_format")
        shape, choice, thinking = self.output_format or self.output_config.format, self.tool_choice, self.thinking
        shape_name = "output_format" if self.output_format else "output_config.format"
        names = {
            "response_format": shape_name,
            "response_format.json_schema": shape_name,
            "tool_choice.function": "tool_choice",
            "thinking_budget": "thinking.budget_tokens",
        }
        for index in range(len(self.tools or ())):
            names[f"tools[{index}].function"] = f"tools[{index}]"
            names[f"tools[{index}].function.parameters"] = f"tools[{index}].input_schema"

        effort = self.output_config.effort
        if thinking:
            effort = "none" if thinking.type == "disabled" else effort or "medium"
        chat = {
            "messages": self._messages(names),
            "tools": [tool.for_chat() for tool in self.tools or ()] or None,
            "tool_choice": choice and choice.for_chat(),
            "parallel_tool_calls": False if choice and choice.disable_parallel_tool_use else None,
            "response_format": shape
            and {"type": "json_schema", "json_schema": {"name": "output", "schema": shape.shape}},
            "reasoning_effort": effort,
            "thinking_budget": thinking and thinking.budget_tokens,
        }
        request = self.request(body, chat, names=names)
        return replace(request, stop=(*request.stop, *(self.stop_sequences or ())))

    def _messages(self, names: dict[str, str]) -> list[Json]:
        if isinstance(self.messages[-1], AssistantMessage):
            reason = "this server cannot continue an assistant message; end with a user message"
            raise RequestError(reason, f"messages[{len(self.messages) - 1}]")
        system = "\n\n".join(block.text for block in self.system) if isinstance(self.system, list) else self.system
        messages: list[Json] = [{"role": "system", "content": system}] if system else []

        def add(message: Json, place: str) -> None:
            names[f"messages[{len(messages)}]"] = place
            messages.append(message)

        for index, message in enumerate(self.messages):
            place = f"messages[{index}]"
            if isinstance(message, AssistantMessage):
                add(message.for_chat(), place)
            elif isinstance(message.content, str):
                add({"role": message.role, "content": message.content}, place)
            else:
                blocks = {f"{place}.content[{number}]": block for number, block in enumerate(message.content)}
                others = {name: block for name, block in blocks.items() if not isinstance(block, ToolResult)}
                for name, block in blocks.items():
                    if name not in others:
                        add(block.for_chat(), name)
                if others or not blocks:
                    names |= {f"messages[{len(messages)}].content[{n}]": name for n, name in enumerate(others)}
                    add({"role": message.role, "content": [block.for_chat() for block in others.values()]}, place)
        return messages
