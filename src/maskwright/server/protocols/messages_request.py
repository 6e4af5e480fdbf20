"""Reads a body of Anthropic's Messages protocol as a chat request."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from maskwright.chat.thinking import Effort
from maskwright.errors import RequestError
from maskwright.server.protocols.fields import Body, Hosted, Item, Many, Options, StopStrings, as_hosted
from maskwright.server.protocols.messages_blocks import (
    AssistantBlock,
    Compaction,
    Text,
    Thinking,
    ToolResult,
    ToolUse,
    UserBlock,
)
from maskwright.server.protocols.protocol import Json
from maskwright.server.protocols.translation import Translation, hosted_type, refuse_forced
from maskwright.server.request import Request


class UserMessage(Item):
    role: Literal["user", "system"]
    content: str | Many[UserBlock] = ""
    clear_at: Literal["next_user_message", "never"] | None = None

    def add_to(self, translation: Translation, place: str) -> None:
        """Results come first, each as a message of its own."""
        if isinstance(self.content, str):
            translation.append("messages", {"role": self.role, "content": self.content}, place)
            return
        parts: list[tuple[Json, str]] = []
        for number, block in enumerate(self.content):
            within = f"{place}.content[{number}]"
            if isinstance(block, Hosted):
                translation.leave_out(within, block.kind)
            elif isinstance(block, ToolResult):
                translation.append("messages", block.for_chat(), within)
            else:
                parts += [(part, within) for part in block.parts()]
        if parts or not self.content:
            path = translation.append("messages", {"role": self.role, "content": [part for part, _ in parts]}, place)
            translation.names |= {f"{path}.content[{number}]": within for number, (_, within) in enumerate(parts)}


class AssistantMessage(Item):
    role: Literal["assistant"]
    content: str | Many[AssistantBlock]

    def add_to(self, translation: Translation, place: str) -> None:
        blocks = [Text(type="text", text=self.content)] if isinstance(self.content, str) else self.content
        texts, thoughts, calls = [], [], []
        for number, block in enumerate(blocks):
            if isinstance(block, Hosted):
                translation.leave_out(f"{place}.content[{number}]", block.kind)
            elif isinstance(block, Thinking):
                thoughts.append(block.thinking)
            elif isinstance(block, ToolUse):
                calls.append(block.for_chat())
            elif isinstance(block, Compaction):
                texts.append(f"{block.content}\n\n" if block.content else "")
            else:
                texts.append(block.text)
        message = {"content": "".join(texts), "reasoning_content": "".join(thoughts), "tool_calls": calls}
        translation.append("messages", {"role": "assistant"} | message, place)


class Tool(Item):
    type: Literal["custom"]
    name: str
    description: str | None = None
    input_schema: Any
    strict: bool | None = None

    def for_chat(self) -> Json:
        function = self.model_dump(include={"name", "description", "strict"}, exclude_none=True)
        return {"type": "function", "function": function | {"parameters": self.input_schema}}


def _typed(tool: Any) -> Any:
    is_plain = isinstance(tool, dict) and tool.get("type") is None
    return tool | {"type": "custom"} if is_plain else as_hosted(tool, hosted_type(tool))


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


class MessagesBody(Body):
    messages: Annotated[
        Many[Annotated[UserMessage | AssistantMessage, Field(discriminator="role")]], Field(min_length=1)
    ]
    system: str | Many[Text] | None = None
    tools: Many[Annotated[Tool | Hosted, Field(discriminator="type"), BeforeValidator(_typed)]] | None = None
    tool_choice: ToolChoice | None = None
    output_config: OutputConfig = OutputConfig()
    output_format: Format | None = None
    max_tokens: Annotated[int, Field(ge=0)] | None = None
    stop_sequences: StopStrings | None = None

    def translate(self, translation: Translation) -> Request:
        if self.output_format and self.output_config.format:
            raise RequestError("conflicts with output_config.format; send only one", "output_format")
        if shape := self.output_format or self.output_config.format:
            name = "output_format" if self.output_format else "output_config.format"
            response_format = {"type": "json_schema", "json_schema": {"name": "output", "schema": shape.shape}}
            names = dict.fromkeys(["response_format", "response_format.json_schema"], name)
            translation.set(names, response_format=response_format)
        self._add_messages(translation)
        self._add_tools(translation)
        translation.set(reasoning_effort=self.output_config.effort)
        request = self.request(translation)
        return replace(request, stop=(*request.stop, *(self.stop_sequences or ())))

    def _add_messages(self, translation: Translation) -> None:
        system = "\n\n".join(block.text for block in self.system) if isinstance(self.system, list) else self.system
        if system:
            translation.append("messages", {"role": "system", "content": system}, "system")
        last_asked = max((index for index, message in enumerate(self.messages) if message.role == "user"), default=0)
        for index, message in enumerate(self.messages):
            is_passing = isinstance(message, UserMessage) and message.clear_at == "next_user_message"
            if not (is_passing and index < last_asked):
                message.add_to(translation, f"messages[{index}]")
        if isinstance(self.messages[-1], AssistantMessage):
            translation.set(continue_final_message=True)
        if "messages" not in translation.chat:
            raise RequestError("must hold something that this server can show the model", "messages")

    def _add_tools(self, translation: Translation) -> None:
        choice = self.tool_choice
        for index, tool in enumerate(self.tools or ()):
            place = f"tools[{index}]"
            if isinstance(tool, Hosted):
                refuse_forced(tool.kind if choice and choice.type == "tool" and choice.name == tool.name else None)
                translation.leave_out(place, tool.kind)
            else:
                path = translation.append("tools", tool.for_chat(), place)
                translation.names |= {f"{path}.function": place, f"{path}.function.parameters": f"{place}.input_schema"}
        if choice:
            parallel = False if choice.disable_parallel_tool_use else None
            names = {"tool_choice.function": "tool_choice"}
            translation.set(names, tool_choice=choice.for_chat(), parallel_tool_calls=parallel)
