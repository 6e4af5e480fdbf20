"""The content blocks of Anthropic's Messages protocol, as the parts of a chat's messages."""

from __future__ import annotations

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from maskwright.server.protocols.fields import Hosted, Item, Many, as_hosted
from maskwright.server.protocols.protocol import Json


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


class Text(Item):
    type: Literal["text"]
    text: str

    def parts(self) -> list[Json]:
        return [_text(self.text)]


class ImageSource(Item):
    type: Literal["base64"]
    media_type: str
    data: str


class Image(Item):
    type: Literal["image"]
    source: ImageSource

    def parts(self) -> list[Json]:
        url = f"data:{self.source.media_type};base64,{self.source.data}"
        return [{"type": "image_url", "image_url": {"url": url}}]


class TextSource(Item):
    type: Literal["text"]
    data: str


class ContentSource(Item):
    type: Literal["content"]
    content: str | Many[Annotated[Text | Image, Field(discriminator="type")]]


def _only_text(source: Any) -> Any:
    if isinstance(source, dict) and source.get("type") in ("base64", "url", "file"):
        raise ValueError('this server reads no PDF, URL or file; send the text as a source of type "text"')
    return source


class Document(Item):
    type: Literal["document"]
    source: Annotated[TextSource | ContentSource, Field(discriminator="type"), BeforeValidator(_only_text)]
    title: str | None = None
    context: str | None = None

    def parts(self) -> list[Json]:
        content = self.source.data if isinstance(self.source, TextSource) else self.source.content
        return _framed("document", content, title=self.title, context=self.context)


class SearchResult(Item):
    type: Literal["search_result"]
    source: str
    title: str
    content: Many[Text]

    def parts(self) -> list[Json]:
        return _framed("search_result", self.content, title=self.title, source=self.source)


class ToolReference(Item):
    """What a client's own search for tools has found. Every tool is in the prompt from the start."""

    type: Literal["tool_reference"]
    tool_name: str

    def parts(self) -> list[Json]:
        return [_text(self.tool_name)]


class ToolResult(Item):
    type: Literal["tool_result"]
    tool_use_id: str
    content: (
        str
        | Many[Annotated[Text | Image | Document | SearchResult | ToolReference, Field(discriminator="type")]]
        | None
    ) = None
    is_error: bool | None = None

    def for_chat(self) -> Json:
        # No chat template has a place for the flag, so the model is told in words.
        parts = [_text("Error:")] * bool(self.is_error) + _parts(self.content or [])
        return {"role": "tool", "tool_call_id": self.tool_use_id, "content": parts}


class ToolUse(Item):
    type: Literal["tool_use"]
    id: str
    name: str
    input: Json

    def for_chat(self) -> Json:
        function = {"name": self.name, "arguments": json.dumps(self.input, ensure_ascii=False)}
        return {"id": self.id, "type": "function", "function": function}


class Thinking(Item):
    type: Literal["thinking", "redacted_thinking"]
    thinking: str = ""


class Compaction(Item):
    """Another server's summary of the conversation before it."""

    type: Literal["compaction"]
    content: str | None = None


def _or_hosted(block: Any) -> Any:
    kind = block.get("type") if isinstance(block, dict) else None
    is_hosted = isinstance(kind, str) and kind.endswith(("_tool_use", "_tool_result", "_tool_listing"))
    return as_hosted(block, kind if is_hosted else None)


UserBlock = Annotated[
    Text | Image | Document | SearchResult | ToolResult | Hosted,
    Field(discriminator="type"),
    BeforeValidator(_or_hosted),
]
AssistantBlock = Annotated[
    Text | ToolUse | Thinking | Compaction | Hosted, Field(discriminator="type"), BeforeValidator(_or_hosted)
]


def _parts(content: str | list[Any]) -> list[Json]:
    return [_text(content)] if isinstance(content, str) else [part for block in content for part in block.parts()]


def _framed(tag: str, content: str | list[Any], **facts: str | None) -> list[Json]:
    """Sets a text apart from the words of whoever quotes it."""
    opening = [f"<{tag}>", *(f"<{name}>{fact}</{name}>" for name, fact in facts.items() if fact)]
    return [_text("\n".join(opening)), *_parts(content), _text(f"</{tag}>")]
