"""The specs whose masks are compared with xgrammar's, replies that they allow, and a vocabulary to strain them."""

import re

import maskwright as mw

STOP, *MARKERS = ("<｜end▁of▁sentence｜>", "<think>", "</think>", "｜DSML｜", "<｜User｜>")

ORDER = {
    "type": "object",
    "properties": {
        "id": {"type": "integer", "minimum": 1, "maximum": 500},
        "note": {"type": "string"},
        "state": {"enum": ["open", "paid", None]},
        "items": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {"sku": {"type": "string", "pattern": "^[A-Z]{2}-[0-9]+$"}, "price": {"type": "number"}},
                "required": ["sku"],
                "additionalProperties": False,
            },
            "minItems": 1,
            "maxItems": 2,
        },
        "rush": {"type": "boolean"},
    },
    "required": ["id", "items"],
    "additionalProperties": False,
}
SEARCH = {
    "type": "object",
    "properties": {
        "query": {"type": "string"},
        "limit": {"type": "integer"},
        "scope": {"enum": ["code", "docs"]},
        "tags": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["query"],
    "additionalProperties": False,
}
PING = {"type": "object", "properties": {}, "additionalProperties": False}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": parameters}}
    for name, parameters in (("search", SEARCH), ("ping", PING))
]
SUMS = """
root ::= sum "=" number
sum ::= term (("+" | "-") term)*
term ::= number | name | "(" sum ")"
number ::= [0-9]{1,3}
name ::= [a-zé] [a-z_]*
"""

_SEARCH = (
    '<｜DSML｜ invoke name="search">\n'
    '<｜DSML｜ parameter name="query" string="true">a </b> "é"\n</｜DSML｜ parameter>\n'
    '<｜DSML｜ parameter name="limit" string="false">-20</｜DSML｜ parameter>\n'
    '<｜DSML｜ parameter name="scope" string="true">docs</｜DSML｜ parameter>\n'
    '<｜DSML｜ parameter name="tags" string="false">["x", "y\\n"]</｜DSML｜ parameter>\n'
    "</｜DSML｜ invoke>\n"
)
_PING = '<｜DSML｜ invoke name="ping">\n\n</｜DSML｜ invoke>\n'


def _calls(*invokes):
    return f"\n\n<｜DSML｜ calls>\n{''.join(invokes)}</｜DSML｜ calls>"


# By name: the front end, its spec, and replies. The spec of a tool tag holds the options for xgrammar's own builder.
CASES = {
    "json": (
        "json_object",
        None,
        ['{"a": [1, -2.5e+3, true, null], "bé": {"c": "d\\n\\"\\u00e9 雨🦉"}}', '{ "k" :\n\t[ ] , "k2":0.5}', "{}"],
    ),
    "schema": (
        "json_schema",
        ORDER,
        [
            '{"id": 499, "note": "a \\"b\\" é", "state": "paid", "items": [{"sku": "AB-12", "price": 1.5}, '
            '{"sku": "ZZ-0"}], "rush": false}',
            '{\n  "id":5,"state":null,\n  "items":[ {"sku":"QQ-7"} ]\n}',
        ],
    ),
    "regex": ("regex", r"[a-z]+(\.[a-z]+)?@(mail|post)\.[a-z]{2,3}( é[0-9]*)?", ["ada.l@mail.org é12", "b@post.no"]),
    "choice": ("choice", ["yes", "yes, but", "no", "雨が降る", ""], ["yes, but", "yes", "雨が降る", ""]),
    "ebnf": ("ebnf", SUMS, ["(12+é_a)-((x))=100", "7=7"]),
    "deepseek-v4.1 auto": (
        "tool_tag",
        {"tool_choice": "auto", "reasoning": "enabled"},
        ["If a < b, look.</think>Looking." + _calls(_SEARCH, _PING) + " Done.", "</think>No call."],
    ),
    "deepseek-v4.1 required": (
        "tool_tag",
        {"tool_choice": "required", "reasoning": "auto"},
        ["<think>Hm.</think>" + _calls(_PING, _SEARCH), _calls(_PING)],
    ),
    "deepseek-v4.1 named": (
        "tool_tag",
        {"tool_choice": {"type": "function", "function": {"name": "search"}}, "reasoning": "disabled"},
        [_calls(_SEARCH)],
    ),
}

_AWKWARD = [b"\\u0041", b"\\ud83e", b"\\/", b"\\x", b" " * 8, b" " * 40, b"\xed\xa0", b"\xc0\x80", b"1.0", b"-0", b"00"]


def split(text):
    """Plain parts and markers in turn."""
    return re.split(f"({'|'.join(map(re.escape, MARKERS))})", text)


def tokens():
    """Every byte, every run of two to four bytes in the replies, some awkward ones, the markers, and the stop token."""
    parts = [part.encode() for _, _, replies in CASES.values() for reply in replies for part in split(reply)[::2]]
    runs = {part[start : start + size] for part in parts for size in (2, 3, 4) for start in range(len(part))}
    ordinary = sorted({*runs, *_AWKWARD, *(bytes([byte]) for byte in range(256))})
    return [*ordinary, *(marker.encode() for marker in (*MARKERS, STOP))]


def vocabulary():
    size = len(every := tokens())
    return mw.Vocabulary(every, control_ids=range(size - len(MARKERS) - 1, size), stop_ids=[size - 1])
