"""Reads a body of OpenAI's Responses protocol as a chat request."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from maskwright.errors import RequestError
from maskwright.server.protocols.fields import Alternatives, Body, Effort, Item, Many, Options
from maskwright.server.protocols.protocol import Json
from maskwright.server.request import Request


class Text(Item):
    type: Literal["input_text", "output_text", "reasoning_text", "summary_text"]
    text: str


class Image(Item):
    type: Literal["input_image"]
    image_url: str


Content = str | Many[Annotated[Text | Image, Field(discriminator="type")]]


class Message(Item):
    type: Literal["message"]
    role: Literal["user", "assistant", "system", "developer"]
    content: Content


class Call(Item):
    type: Literal["function_call"]
    call_id: str
    name: str
    arguments: str


class CallOutput(Item):
    type: Literal["function_call_output"]
    call_id: str
    output: Content


class Reasoning(Item):
    type: Literal["reasoning"]
    content: Many[Text] | None = None
    summary: Many[Text] | None = None


InputItem = Annotated[
    Message | Call | CallOutput | Reasoning,
    Field(discriminator="type"),
    BeforeValidator(lambda item: {"type": "message"} | item if isinstance(item, dict) else item),
]


class Tool(Item):
    type: Literal["function"]
    name: str
    description: str | None = None
    parameters: Any = None
    strict: bool | None = None


class NamedTool(Item):
    type: Literal["function"]
    name: str

    def for_chat(self) -> Json:
        return {"type": "function", "function": {"name": self.name}}


class AllowedTools(Options):
    type: Literal["allowed_tools"]
    mode: Literal["auto", "required"]
    tools: Many[NamedTool]

    def for_chat(self) -> Json:
        allowed = {"mode": self.mode, "tools": [tool.for_chat() for tool in self.tools]}
        return {"type": "allowed_tools", "allowed_tools": allowed}


class TextOptions(Options):
    format: Json | None = None
    verbosity: Any = None


class ReasoningOptions(Options):
    effort: Effort | None = None
    summary: Any = None
    generate_summary: Any = None


class ResponsesBody(Body):
    neutral: ClassVar[dict[str, Any]] = {"background": False, "truncation": "disabled"}

    input: str | Many[InputItem]
    instructions: str | None = None
    tools: Many[Tool] | None = None
    tool_choice: Annotated[NamedTool | AllowedTools, Field(discriminator="type")] | str | None = None
    parallel_tool_calls: bool | None = None
    text: TextOptions = TextOptions()
    reasoning: ReasoningOptions = ReasoningOptions()
    top_logprobs: Alternatives | None = None

    def translate(self, body: Json) -> Request:
        names = {
            "messages": "input",
            "response_format": "text.format",
            "response_format.json_schema": "text.format",
            "tool_choice.function": "tool_choice",
            "tool_choice.allowed_tools": "tool_choice",
        }
        tools = []
        for index, tool in enumerate(self.tools or ()):
            tools.append({"type": "function", "function": tool.model_dump(exclude={"type"}, exclude_none=True)})
            names[f"tools[{index}].function"] = f"tools[{index}]"
        shape, choice = self.text.format, self.tool_choice
        if shape and shape.get("type") == "json_schema":
            shape = {"type": "json_schema", "json_schema": {key: shape[key] for key in shape if key != "type"}}
        chat = {
            "messages": self._messages(names),
            "tools": tools or None,
            "tool_choice": choice if choice is None or isinstance(choice, str) else choice.for_chat(),
            "parallel_tool_calls": self.parallel_tool_calls,
            "response_format": shape,
            "reasoning_effort": self.reasoning.effort,
        }
        include = body.get("include")
        wants_logprobs = isinstance(include, list) and "message.output_text.logprobs" in include
        logprobs = self.top_logprobs or (0 if wants_logprobs else None)
        return self.request(body, chat, logprobs=logprobs, names=names)

    def _messages(self, names: dict[str, str]) -> list[Json]:
        messages: list[Json] = [{"role": "system", "content": self.instructions}] if self.instructions else []
        if isinstance(self.input, str):
            return [*messages, {"role": "user", "content": self.input}]
        if not self.input:
            raise RequestError("must hold at least one item", "input")

        def assistant_turn() -> Json:
            """One turn's reasoning, text and calls are separate items here, and one message in a chat."""
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            return messages[-1]

        for index, item in enumerate(self.input):
            within = ""
            if isinstance(item, Reasoning):
                assistant_turn()["reasoning_content"] = "".join(
                    part.text for part in item.content or item.summary or ()
                )
            elif isinstance(item, Call):
                calls = assistant_turn().setdefault("tool_calls", [])
                within = f".tool_calls[{len(calls)}].function"
                function = {"name": item.name, "arguments": item.arguments}
                calls.append({"id": item.call_id, "type": "function", "function": function})
            elif isinstance(item, CallOutput):
                messages.append({"role": "tool", "tool_call_id": item.call_id, "content": _content(item.output)})
                names[f"messages[{len(messages) - 1}].content"] = f"input[{index}].output"
            elif item.role == "assistant" and assistant_turn()["content"] is None:
                messages[-1]["content"] = _content(item.content)
            else:
                messages.append({"role": item.role, "content": _content(item.content)})
            names[f"messages[{len(messages) - 1}]{within}"] = f"input[{index}]"
        return messages


def _content(content: Content) -> str | list[Json]:
    if isinstance(content, str):
        return content
    return [
        {"type": "text", "text": part.text}
        if isinstance(part, Text)
        else {"type": "image_url", "image_url": {"url": part.image_url}}
        for part in content
    ]
