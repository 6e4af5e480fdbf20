"""The `json_schema` format: a schema, and the style in which its values are written."""

from __future__ import annotations

from maskwright.errors import GrammarError
from maskwright.frontends.schema import Schema
from maskwright.frontends.schema.punctuation import MOST_BLANKS
from maskwright.frontends.structural_tag.ends import Ends
from maskwright.frontends.structural_tag.excludes import Excludes, strings_without
from maskwright.frontends.structural_tag.fields import Fields
from maskwright.frontends.structural_tag.gemma import GemmaValues
from maskwright.frontends.structural_tag.markers import GAP, marker_node
from maskwright.frontends.structural_tag.nested import NestedParameters, NestedStyle
from maskwright.frontends.structural_tag.parameters import Parameters
from maskwright.frontends.structural_tag.schema_styles import XML_STYLES
from maskwright.grammar.nodes import Node, Sequence
from maskwright.grammar.terms import Term

_STYLES = ("json", "gemma", *XML_STYLES)


def schema_node(fields: Fields, ends: Ends, *, name: str = "json_schema", default_style: str = "json") -> Node:
    """`name` is the field that holds the schema."""
    compile = fields.compile
    source, style = fields.take(name, dict, bool, str), fields.take("style", str, default=default_style)
    if style not in _STYLES:
        raise fields.refuse("style", f'"{style}" is not supported; use one of {", ".join(_STYLES)}')
    ordered = not fields.take("any_order", bool, default=False) and compile.key_order == "schema"
    most_blanks = fields.count("max_whitespace_cnt", default=None)
    strings = _strings(fields, style)
    with fields.inside(name) as relaxed:
        schema = Schema(
            source,
            compile.work,
            whitespace="compact" if compile.compact else "flexible",
            key_order="schema" if ordered else "any",
            close_objects=compile.close_objects,
            on_unsupported=compile.on_unsupported,
            most_blanks=most_blanks,
            strings=strings,
        )
        types = schema.types(schema.root)
        if not types:
            raise GrammarError("no value can match this schema")
        blanks = MOST_BLANKS if most_blanks is None else most_blanks
        if style == "json":
            node = schema.json(schema.root)
        elif style == "gemma":
            node = GemmaValues(schema, compile.work, ordered=ordered, most_blanks=blanks).write(schema.root)
        else:
            described, relax = XML_STYLES[style], compile.on_unsupported == "relax"
            parameters = (
                NestedParameters(schema, described, compile.work, ordered=ordered, relax=relax, most_blanks=blanks)
                if isinstance(described, NestedStyle)
                else Parameters(
                    schema, described, compile.work, ordered=ordered, padded=True, relax=relax, most_blanks=blanks
                )
            )
            if "object" in types:
                node = Sequence([parameters.members(schema.root), marker_node(GAP, blanks)])
            else:
                node = parameters.bare_value(schema.root, ends.texts)
            relaxed += parameters.keys.relaxed.values()
        relaxed += schema.relaxed
    return node


def _strings(fields: Fields, style: str) -> Term | None:
    """What `excludes` leaves of the strings. An XML style writes some raw, and those inside JSON values escaped."""
    excludes = Excludes(fields.texts("excludes", optional=True), raw=style != "json", escaped=style != "gemma")
    return strings_without(excludes, fields.compile.work) if excludes.texts else None
