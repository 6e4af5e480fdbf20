"""Requests that several test files send."""

import base64
import io

from PIL import Image

OK = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"], "additionalProperties": False}
SYMBOL = {
    "type": "object",
    "properties": {"symbol": {"type": "string"}},
    "required": ["symbol"],
    "additionalProperties": False,
}
TOOLS = [{"type": "function", "function": {"name": "lookup_symbol", "parameters": SYMBOL}}]
NAMED = {"type": "function", "function": {"name": "lookup_symbol"}}

QUESTION = "Find the factory."
CALL = (
    "\n<tool_call>\n<function=lookup_symbol>\n"
    "<parameter=symbol>\nWidgetFactory\n</parameter>\n"
    "</function>\n</tool_call>\n"
)
"""What the tiny Omni model has learnt to answer to QUESTION when it is offered TOOLS."""

LENGTHY = {"guided_regex": "[0-9]{3500}", "max_tokens": 3600}
"""A reply that outlasts whatever a test does meanwhile."""


def ask(text="Hello", **fields):
    return {
        "model": "tiny",
        "messages": [{"role": "user", "content": text}],
        "temperature": 0,
        "max_tokens": 24,
    } | fields


def lookup(**fields):
    return ask(QUESTION, tools=TOOLS, max_tokens=160) | fields


def shaped(schema):
    return {"type": "json_schema", "json_schema": {"name": "result", "strict": True, "schema": schema}}


def picture(colour="red", size=(40, 30)):
    return Image.new("RGB", size, colour)


def data_url(image, kind="PNG"):
    data = io.BytesIO()
    image.save(data, kind)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(data.getvalue()).decode()}"


def image_part(url):
    return {"type": "image_url", "image_url": {"url": url}}
