"""Reads a body of OpenAI's Responses protocol as a chat request, with the stored items that it refers to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from maskwright.errors import RequestError
from maskwright.server.faults import Fault
from maskwright.server.protocols.fields import Alternatives, Body, Hosted, Many, Options
from maskwright.server.protocols.protocol import Json, Recall
from maskwright.server.protocols.responses_items import InputItem, Message, MoreTools, Reference, add_to_messages
from maskwright.server.protocols.responses_tools import Tool, Toolbox, ToolChoice
from maskwright.server.protocols.translation import Translation
from maskwright.server.request import Request

RESPONSE_KEY, HISTORY_KEY, ITEM_KEY = "response:", "history:", "item:"
"""What an id follows in the store: for a reply, for its conversation with an item a line, and for one of its items."""

_ITEM: TypeAdapter[InputItem] = TypeAdapter(InputItem)


def not_stored(what: str, name: str) -> str:
    """It opens with OpenAI's words, which clients match."""
    return f"{what} with id {name!r} not found. It expired, was deleted, made room for others, or was never stored"


class TextOptions(Options):
    format: Json | None = None


class Translated(NamedTuple):
    request: Request
    namespaces: dict[str, str]
    history: bytes | None
    """The conversation so far, if the exchange is to be stored."""


class ResponsesBody(Body):
    input: str | Many[InputItem] | None = None
    instructions: str | None = None
    previous_response_id: str | None = None
    store: Any = True
    """Only true keeps anything."""
    tools: Many[Tool] | None = None
    tool_choice: ToolChoice | str | None = None
    parallel_tool_calls: bool | None = None
    text: TextOptions = TextOptions()
    top_logprobs: Alternatives | None = None
    include: Any = None

    def translate(self, translation: Translation, recall: Recall) -> Translated:
        toolbox = Toolbox(translation)
        history: list[InputItem] = []
        toolbox.add(self.tools or [], "tools")
        if self.instructions:
            translation.append("messages", {"role": "system", "content": self.instructions}, "instructions")
        for item, place in self._items(recall):
            if isinstance(item, Hosted):
                translation.leave_out(place, item.kind)
                continue
            if isinstance(item, MoreTools):
                toolbox.add(item.tools, f"{place}.tools")
                history.append(item.without_hosted())
            else:
                history.append(item)
                add_to_messages(item, place, translation)
        if not translation.chat.get("messages"):
            raise RequestError("must hold at least one message", "input")

        shape = self.text.format
        if shape and shape.get("type") == "json_schema":
            shape = {"type": "json_schema", "json_schema": {key: shape[key] for key in shape if key != "type"}}
        shape_names = dict.fromkeys(["response_format", "response_format.json_schema"], "text.format")
        translation.set(shape_names, response_format=shape)
        choice_names = dict.fromkeys(["tool_choice.function", "tool_choice.allowed_tools"], "tool_choice")
        translation.set(choice_names, tool_choice=toolbox.choice(self.tool_choice))
        translation.set(parallel_tool_calls=self.parallel_tool_calls)
        translation.names["messages"] = "input"

        wants_logprobs = isinstance(self.include, list) and "message.output_text.logprobs" in self.include
        logprobs = self.top_logprobs or (0 if wants_logprobs else None)
        lines = (item.model_dump_json(exclude_none=True).encode() for item in history)
        kept = b"\n".join(lines) if self.store is True else None
        return Translated(self.request(translation, logprobs=logprobs), toolbox.namespaces, kept)

    def _items(self, recall: Recall) -> Iterator[tuple[InputItem, str]]:
        """The whole conversation, with the place in the body that gave each item."""
        if self.previous_response_id is not None:
            field = "previous_response_id"
            if (history := recall(HISTORY_KEY + self.previous_response_id)) is None:
                reason = not_stored("Previous response", self.previous_response_id)
                raise Fault(
                    400, f"{reason}; send the whole conversation in input", field, "previous_response_not_found"
                )
            yield from ((_ITEM.validate_json(line), field) for line in history.splitlines() if line)
        if isinstance(self.input, str):
            yield Message(type="message", role="user", content=self.input), "input"
            return
        recalled: set[str] = set()
        for index, item in enumerate(self.input or ()):
            place = f"input[{index}]"
            if not isinstance(item, Reference):
                yield item, place
                continue
            if item.id in recalled:  # Otherwise a small body could stand for a conversation of any size.
                raise RequestError(f"the item {item.id!r} is in the input twice; remove one", place)
            recalled.add(item.id)
            if (stored := recall(ITEM_KEY + item.id)) is None:
                reason = f"{not_stored('Item', item.id)}; send the item itself, as store: false does"
                raise Fault(400, reason, place, "item_not_found")
            yield _ITEM.validate_json(stored), place
