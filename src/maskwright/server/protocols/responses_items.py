"""The items of a conversation in OpenAI's Responses protocol, and the messages of a chat that they add up to."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from maskwright.chat.messages import parts_of
from maskwright.server.protocols.fields import Hosted, Item, Many, as_hosted
from maskwright.server.protocols.protocol import Json
from maskwright.server.protocols.responses_tools import Tool, full_name
from maskwright.server.protocols.translation import Translation

_OWN_CALLS = ("function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output")


class Text(Item):
    type: Literal["input_text", "output_text", "reasoning_text", "summary_text", "text"]
    text: str

    def for_chat(self) -> Json:
        return {"type": "text", "text": self.text}


class Refusal(Item):
    type: Literal["refusal"]
    refusal: str

    def for_chat(self) -> Json:
        return {"type": "text", "text": self.refusal}


class Image(Item):
    type: Literal["input_image"]
    image_url: str

    def for_chat(self) -> Json:
        return {"type": "image_url", "image_url": {"url": self.image_url}}


Content = str | Many[Annotated[Text | Refusal | Image, Field(discriminator="type")]]


class Message(Item):
    type: Literal["message"]
    role: Literal["user", "assistant", "system", "developer"]
    content: Content


class Call(Item):
    type: Literal["function_call"]
    call_id: str
    name: str
    namespace: str | None = None
    arguments: str

    def for_chat(self) -> Json:
        function = {"name": full_name(self.namespace, self.name), "arguments": self.arguments}
        return {"id": self.call_id, "type": "function", "function": function}


class CustomCall(Item):
    type: Literal["custom_tool_call"]
    call_id: str
    name: str
    namespace: str | None = None
    input: str

    def for_chat(self) -> Json:
        custom = {"name": full_name(self.namespace, self.name), "input": self.input}
        return {"id": self.call_id, "type": "custom", "custom": custom}


class CallOutput(Item):
    type: Literal["function_call_output", "custom_tool_call_output"]
    call_id: str | None = None
    output: Content


class Reasoning(Item):
    type: Literal["reasoning"]
    content: Many[Text] | None = None
    summary: Many[Text] | None = None


class MoreTools(Item):
    type: Literal["additional_tools", "tool_search_output"]
    tools: Many[Tool]

    def without_hosted(self) -> MoreTools:
        return self.model_copy(update={"tools": [tool for tool in self.tools if not isinstance(tool, Hosted)]})


class Reference(Item):
    type: Literal["item_reference"]
    id: str


def _typed(item: Any) -> Any:
    """A message or a reference may leave out its type."""
    if not isinstance(item, dict):
        return item
    kind = item.get("type")
    if kind is None:
        return item | {"type": "item_reference" if item.keys() <= {"id", "type"} else "message"}
    is_call = isinstance(kind, str) and (kind.endswith(("_call", "_call_output")) or kind.startswith("mcp_"))
    return as_hosted(item, kind if is_call and kind not in _OWN_CALLS else None)


InputItem = Annotated[
    Message | Call | CustomCall | CallOutput | Reasoning | MoreTools | Reference | Hosted,
    Field(discriminator="type"),
    BeforeValidator(_typed),
]


def add_to_messages(item: InputItem, place: str, translation: Translation) -> None:
    """One turn's reasoning, text and calls are separate items here, and one message in a chat."""
    messages = translation.chat.setdefault("messages", [])

    def assistant_turn() -> Json:
        if not messages or messages[-1]["role"] != "assistant":
            translation.append("messages", {"role": "assistant", "content": None}, place)
        turn: Json = messages[-1]
        return turn

    if isinstance(item, Reasoning):
        if reasoning := "".join(part.text for part in item.content or item.summary or ()):
            assistant_turn()["reasoning_content"] = reasoning
    elif isinstance(item, Call | CustomCall):
        calls, call = assistant_turn().setdefault("tool_calls", []), item.for_chat()
        translation.names[f"messages[{len(messages) - 1}].tool_calls[{len(calls)}].{call['type']}"] = place
        calls.append(call)
    elif isinstance(item, CallOutput):
        result = {"role": "tool", "tool_call_id": item.call_id, "content": _content(item.output)}
        translation.names[f"{translation.append('messages', result, place)}.content"] = f"{place}.output"
    elif isinstance(item, Message) and item.role == "assistant" and assistant_turn()["content"] is None:
        messages[-1]["content"] = _content(item.content)
        translation.names[f"messages[{len(messages) - 1}]"] = place
    elif isinstance(item, Message) and item.role == "assistant" and "tool_calls" in messages[-1]:
        # Templates want the results to come straight after the message that made the calls.
        messages[-1]["content"] = [*parts_of(messages[-1]["content"]), *parts_of(_content(item.content))]
    elif isinstance(item, Message):
        translation.append("messages", {"role": item.role, "content": _content(item.content)}, place)


def _content(content: Content) -> str | list[Json]:
    return content if isinstance(content, str) else [part.for_chat() for part in content]
