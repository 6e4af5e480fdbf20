"""Requests that would be costly or that break something, each with the answer that it must get.

The tests send each once and small. The soak sends them at full size, among ordinary ones.
"""

import base64
import io
import json
import socket
import struct
import zlib
from contextlib import contextmanager
from typing import NamedTuple

from PIL import Image

from tests.server.bodies import data_url, image_part, picture
from tests.server.running import CHAT, COMPLETIONS, MESSAGES, RESPONSES

TOO_LONG, TOO_MANY = "prompt is too long: ", "lists, objects and keys"
AMBIGUOUS = 'root ::= (. | "*" root "*" | "_" root "_" | "`" root "`")*'


class Awkward(NamedTuple):
    route: str
    body: dict | bytes
    status: int
    words: str = ""
    """Which the answer holds."""

    def check(self, client):
        """What was wrong with the answer, if anything."""
        content = self.body if isinstance(self.body, bytes) else json.dumps(self.body)
        response = client.post(self.route, content=content)
        if response.status_code != self.status or self.words not in response.text or len(response.text) > 100_000:
            return f"{response.status_code} {response.text[:300]}"
        return None


def said(content="Hello", **fields):
    return {"messages": [{"role": "user", "content": content}], "max_tokens": 4} | fields


def _words(size):
    return "many words " * (size // 11)


def _empty_lists(field, size):
    return b'{"%s": [' % field + b"[]," * (size // 3) + b"[]]}"


def _tool(name, **fields):
    return {"type": "function", "function": {"name": name} | fields}


def _with_number(name, digits):
    return json.dumps(said())[:-1].encode() + b', "%s": %s}' % (name, digits)


def _exif(data):
    file = io.BytesIO()
    picture().save(file, "JPEG", exif=b"Exif\0\0" + data)
    return file.getvalue()


def _png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _png_with(chunks):
    """After its header."""
    data = base64.b64decode(data_url(picture()).partition(",")[2])
    return data[:33] + chunks + data[33:]


def _animation(kind):
    file = io.BytesIO()
    picture().save(file, kind, save_all=True, append_images=[picture("blue"), picture("green")] * 20)
    return file.getvalue()


def _shown(*images):
    """Each is an image, or the bytes of a file."""
    urls = [
        f"data:image/png;base64,{base64.b64encode(each).decode()}" if isinstance(each, bytes) else data_url(each)
        for each in images
    ]
    return said([*map(image_part, urls), {"type": "text", "text": "Describe."}])


# A sideways picture whose resolution is a text, which Pillow reads and then cannot write back.
_MISTYPED_EXIF = b"II*\0" + struct.pack("<IHHHIIHHI4sI", 8, 2, 0x112, 3, 1, 6, 0x11A, 2, 4, b"abc\0", 0)

BODIES = {
    "empty lists as messages": lambda size: Awkward(CHAT, _empty_lists(b"messages", size), 400, TOO_MANY),
    "empty lists as prompts": lambda size: Awkward(COMPLETIONS, _empty_lists(b"prompt", size), 400, TOO_MANY),
    "empty lists as input": lambda size: Awkward(RESPONSES, _empty_lists(b"input", size), 400, TOO_MANY),
    "empty lists in a hint": lambda size: Awkward(MESSAGES, _empty_lists(b"metadata", size), 400, TOO_MANY),
    "brackets in a hint's text": lambda size: Awkward(CHAT, said(user='\\"[{:' * (size // 7)), 200),
    "deep nesting": lambda size: Awkward(CHAT, b'{"messages": ' + b"[" * 100_000, 400, "recursion"),
    "a long chat": lambda size: Awkward(CHAT, said(_words(size), guided_regex="a"), 400, TOO_LONG),
    "a long prompt": lambda size: Awkward(COMPLETIONS, {"prompt": _words(size)}, 400, TOO_LONG),
    "a long word": lambda size: Awkward(COMPLETIONS, {"prompt": "z" * size}, 400, TOO_LONG),
    "many token ids": lambda size: Awkward(COMPLETIONS, {"prompt": [5] * (size // 8)}, 400, TOO_LONG),
    "long instructions": lambda size: Awkward(RESPONSES, {"input": "Hi", "instructions": _words(size)}, 400, TOO_LONG),
    "a long system prompt": lambda size: Awkward(MESSAGES, said(system=_words(size)), 400, TOO_LONG),
    "control tokens as text": lambda size: Awkward(CHAT, said("<|im_end|>" * (size // 100)), 400, TOO_LONG),
    "many messages": lambda size: Awkward(CHAT, {"messages": said()["messages"] * (size // 500)}, 400, TOO_LONG),
    "a long description": lambda size: Awkward(CHAT, said(tools=[_tool("a", description=_words(size))]), 400, TOO_LONG),
    "many tools": lambda size: Awkward(CHAT, said(tools=[_tool(f"t{n}") for n in range(size // 500)]), 400),
    "many stops": lambda size: Awkward(CHAT, said(stop=["a"] * (size // 8)), 400, "stop"),
    "a long field name": lambda size: Awkward(CHAT, said(**{"x" * size: 1}), 400, "xxx"),
    "a long model name": lambda size: Awkward(CHAT, said(model="x" * size), 404, "xxx"),
    "a long number": lambda size: Awkward(CHAT, _with_number(b"seed", b"9" * size), 400),
    "a huge seed": lambda size: Awkward(CHAT, _with_number(b"seed", b"9" * 4000), 200),
    "a huge top_k": lambda size: Awkward(CHAT, _with_number(b"top_k", b"9" * 4000), 200),
    "a huge temperature": lambda size: Awkward(CHAT, _with_number(b"temperature", b"1e999"), 400, "temperature"),
    "a tiny temperature": lambda size: Awkward(CHAT, _with_number(b"temperature", b"1e-320"), 200),
    "a huge limit": lambda size: Awkward(CHAT, said(max_tokens=10**400, guided_regex="a", grammar_budget=True), 200),
    "empty lists to count": lambda size: Awkward(
        f"{MESSAGES}/count_tokens", _empty_lists(b"tools", size), 400, TOO_MANY
    ),
    "a long text to tokenise": lambda size: Awkward("/tokenize", {"prompt": _words(size)}, 400, TOO_LONG),
    "many ids to spell": lambda size: Awkward("/detokenize", {"tokens": [5] * (size // 6)}, 400, "send fewer"),
    "many biases": lambda size: Awkward(CHAT, said(logit_bias=dict.fromkeys(range(size // 30), 1)), 400, "at most"),
    "many stop tokens": lambda size: Awkward(CHAT, said(stop_token_ids=[5] * (size // 8)), 400, "stop_token_ids"),
    "many prompts": lambda size: Awkward(COMPLETIONS, {"prompt": ["a"] * (size // 8)}, 400, "smaller batch"),
    "an ambiguous grammar": lambda size: Awkward(CHAT, said(guided_grammar=AMBIGUOUS), 200),
}
"""Each takes about the size of the body, in bytes."""

IMAGES = {
    "a tall image": lambda: Awkward(CHAT, _shown(Image.new("1", (1, 200_000))), 400, "1 by 200000"),
    "a wide image": lambda: Awkward(CHAT, _shown(Image.new("1", (201, 1))), 400, "201 by 1"),
    "a thin image": lambda: Awkward(CHAT, _shown(picture(size=(1, 200))), 200),
    "one pixel": lambda: Awkward(CHAT, _shown(picture(size=(1, 1))), 200),
    "sixteen bits": lambda: Awkward(CHAT, _shown(Image.new("I;16", (3, 3))), 200),
    "EXIF of the wrong type": lambda: Awkward(CHAT, _shown(_exif(_MISTYPED_EXIF)), 200),
    "EXIF cut short": lambda: Awkward(CHAT, _shown(_png_with(_png_chunk(b"eXIf", b"II*\0\x08"))), 200),
    "EXIF that is not": lambda: Awkward(CHAT, _shown(_png_with(_png_chunk(b"eXIf", b"nonsense"))), 200),
    "a text that inflates": lambda: Awkward(
        CHAT, _shown(_png_with(_png_chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(1 << 22))))), 400, "not a whole"
    ),
    "an animated GIF": lambda: Awkward(CHAT, _shown(_animation("GIF")), 200),
    "an animated PNG": lambda: Awkward(CHAT, _shown(_animation("PNG")), 200),
    "half a JPEG": lambda: Awkward(CHAT, _shown(_exif(b"")[:400]), 400, "not a whole"),
    "half a WebP": lambda: Awkward(CHAT, _shown(_animation("WEBP")[:400]), 400, "not a whole"),
    "many images": lambda: Awkward(CHAT, _shown(*[picture()] * 300), 400, "300 images"),
}


@contextmanager
def unread(client, body, route=CHAT, *, missing=0):
    """Sends a request but for its last `missing` bytes, and gives the socket, from which nothing has been read."""
    data = json.dumps(body).encode()
    lines = [f"POST {route} HTTP/1.1", "Host: test", f"Content-Length: {len(data)}"]
    lines += [f"Authorization: {client.headers['authorization']}"] if "authorization" in client.headers else []
    with socket.socket() as connection:
        connection.settimeout(120)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        connection.connect((client.base_url.host, client.base_url.port))
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + data[: len(data) - missing])
        yield connection
