"""Structural tags as SGLang writes them and asks for them. This needs no SGLang."""

from __future__ import annotations

import json
from typing import Any

from maskwright.integrations.hosting.options import Spec


def with_schemas(tag: str) -> str:
    """SGLang leaves out the schema of a tool without parameters, and means that any value will do."""
    try:
        root = json.loads(tag)
    except (ValueError, RecursionError):
        return tag  # The front end says what is wrong with it.
    pending, is_changed = [(root, "format")], False
    while pending:
        part, place = pending.pop()
        if isinstance(part, list):
            pending += [(item, place) for item in part]
        elif isinstance(part, dict):
            field = "schema" if place == "structures" else "json_schema"
            needs_one = place == "structures" or part.get("type") in ("json_schema", "qwen_xml_parameter")
            if needs_one and part.get(field) is None:
                part[field], is_changed = {}, True
            pending += [
                (part[name], name) for name in ("format", "structures", "content", "elements", "tags") if name in part
            ]
    return json.dumps(root) if is_changed else tag


def as_format(spec: Spec) -> dict[str, Any]:
    """A spec as the content of a tag. Its other options are the whole tag's."""
    if spec.kind == "json_schema":
        options = dict(spec.options)
        most_blanks = 0 if options.get("whitespace") == "compact" else options.get("most_blanks")
        return {"type": "json_schema", "json_schema": spec.text, "max_whitespace_cnt": most_blanks}
    if spec.kind == "regex":
        return {"type": "regex", "pattern": spec.text}
    return {"type": "grammar", "grammar": spec.text, "syntax": spec.kind}
