"""Short ways to write formats, and the values of the nested styles."""

import json

import maskwright as mw

ANY = {"type": "any_text"}
PAIR = {
    "type": "object",
    "properties": {"a": {"type": "string"}, "b": {"type": "integer"}},
    "required": ["a", "b"],
    "additionalProperties": False,
}


def const(value):
    return {"type": "const_string", "value": value}


def tag(begin, content, end):
    return {"type": "tag", "begin": begin, "content": content, "end": end}


def schema(value, style="json", **more):
    return {"type": "json_schema", "json_schema": value, "style": style, **more}


def triggered(**more):
    tags = [tag("<f1>", const("x"), "</f>"), tag("<f2>", const("y"), "</f>"), tag("[g]", ANY, "!")]
    return {"type": "triggered_tags", "triggers": ["<f", "[g"], "tags": tags, **more}


def separated(**more):
    return {"type": "tags_with_separator", "separator": ",", "tags": [tag("(", const("x"), ")")], **more}


def sequence(*elements):
    return {"type": "sequence", "elements": list(elements)}


def token(value):
    return {"type": "token", "token": value}


def token_triggered(triggers, *tags, **more):
    return {"type": "token_triggered_tags", "trigger_tokens": triggers, "tags": list(tags), **more}


def dispatch(rules, **more):
    return {"type": "dispatch", "rules": [list(rule) for rule in rules.items()], **more}


def compiled(format, **options):
    return mw.structural_tag({"type": "structural_tag", "format": format}, **options)


def cohere(value, name=None):
    kind = {str: "raw", list: "list", dict: "dict"}.get(type(value), "json")
    key = "" if name is None else f' name="{name}"'
    return f'<cofl:value{key} type="{kind}">{inside(cohere, value)}</cofl:value>'


def minimax(value, name="item"):
    return f"]<]minimax[>[<{name}>{inside(minimax, value)}]<]minimax[>[</{name}>"


def inside(write, value):
    if isinstance(value, dict):
        return "".join(write(part, key) for key, part in value.items())
    if isinstance(value, list):
        return "".join(map(write, value))
    return value if isinstance(value, str) else json.dumps(value)


def gemma(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{gemma(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(gemma, value)) + "]"
    return f'<|"|>{value}<|"|>' if isinstance(value, str) else json.dumps(value)
