"""vLLM's Cohere parser has xgrammar turn its tools into EBNF, which loses every keyword that xgrammar ignores. Here
the tools' schemas go into the tag instead."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import wraps
from typing import Any

from maskwright.integrations.hosting.seams import Seam

MODULE = "vllm.parser.cohere_command"
SEAMS = (
    Seam(f"{MODULE}:collect_tool_schema", "tool_schema"),
    Seam(f"{MODULE}:convert_schema_to_structural_tags", "schema tools model_architecture", uses="collect_tool_schema"),
)

_BLANKS = {"type": "regex", "pattern": r"[ \t\n]{0,32}"}


def keep_schemas(parser_module: Any) -> None:
    convert = parser_module.convert_schema_to_structural_tags

    @wraps(convert)
    def convert_with_schemas(*arguments: Any, **options: Any) -> str | None:
        text = convert(*arguments, **options)
        if text is None:
            return None
        whole = json.loads(text)
        for tag in whole["format"]["tags"]:
            # The parser takes what `_calls` gives for a grammar's text.
            tag["content"] = tag["content"].get("grammar", tag["content"])
        return json.dumps(whole)

    parser_module.collect_tool_schema = _calls
    parser_module.convert_schema_to_structural_tags = convert_with_schemas


def _calls(tools: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    calls = []
    for number, tool in enumerate(tools):
        fields = {
            "tool_call_id": {"type": "string", "pattern": "^[0-9]+$"},
            "tool_name": {"const": tool["name"]},
            "parameters": {"$id": f"tool-{number}", **tool["parameters"]},  # Its references stay its own.
        }
        calls.append({"type": "object", "properties": fields, "required": list(fields)})
    schema = {"type": "array", "minItems": 1, "items": {"anyOf": calls}}
    return {"type": "sequence", "elements": [_BLANKS, {"type": "json_schema", "json_schema": schema}, _BLANKS]}
