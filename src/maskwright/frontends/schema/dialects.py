"""What differs between the drafts of JSON Schema."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from maskwright.frontends.schema.places import refusal

NUMBER_KEYWORDS = frozenset({"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"})
STRING_KEYWORDS = frozenset({"minLength", "maxLength", "pattern", "format"})
ARRAY_KEYWORDS = frozenset({"items", "prefixItems", "minItems", "maxItems", "uniqueItems", "contains"})
OBJECT_KEYWORDS = frozenset(
    {"properties", "patternProperties", "additionalProperties", "propertyNames"}
    | {"required", "minProperties", "maxProperties"}
)
DEPENDENCY_KEYWORDS = ("dependencies", "dependentRequired", "dependentSchemas")
DYNAMIC_KEYWORDS = frozenset({"$dynamicRef", "$recursiveRef"})
REFERENCE_KEYWORDS = DYNAMIC_KEYWORDS | {"$ref"}
APPLICATORS = REFERENCE_KEYWORDS.union(
    DEPENDENCY_KEYWORDS, {"allOf", "anyOf", "oneOf", "not", "if", "unevaluatedProperties", "unevaluatedItems"}
)
_ALL = NUMBER_KEYWORDS | STRING_KEYWORDS | ARRAY_KEYWORDS | OBJECT_KEYWORDS | APPLICATORS | {"type", "enum", "const"}
_TYPES_OF = (
    (NUMBER_KEYWORDS, ("number", "integer")),
    (STRING_KEYWORDS - {"format"}, ("string",)),
    (ARRAY_KEYWORDS | {"additionalItems", "unevaluatedItems", "minContains", "maxContains"}, ("array",)),
    (OBJECT_KEYWORDS | {*DEPENDENCY_KEYWORDS, "unevaluatedProperties"}, ("object",)),
)


def applies(keyword: str, types: Collection[str]) -> bool:
    """Whether a keyword can say anything of a value of one of the types."""
    return all(keyword not in keywords or any(name in types for name in own) for keywords, own in _TYPES_OF)


@dataclass(frozen=True)
class Dialect:
    keywords: frozenset[str]
    """Those that validate. Companions such as `then` and `additionalItems` are read by the keyword they belong to."""
    id_keyword: str = "$id"
    ref_stands_alone: bool = False
    tuple_items: bool = True
    contains_counts: bool = True
    contains_evaluates: bool = True
    beyond_type: frozenset[str] = field(init=False)
    """The keywords but `type`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "beyond_type", self.keywords - {"type"})


_DRAFT_2020 = Dialect(_ALL - {"$recursiveRef"}, tuple_items=False)
_DRAFT_2019 = Dialect(_ALL - {"$dynamicRef", "prefixItems"}, contains_evaluates=False)
_SINCE_2019 = {"$recursiveRef", "dependentRequired", "dependentSchemas", "unevaluatedProperties", "unevaluatedItems"}
_DRAFT_7 = Dialect(_DRAFT_2019.keywords - _SINCE_2019, ref_stands_alone=True, contains_counts=False)
_DRAFT_6 = replace(_DRAFT_7, keywords=_DRAFT_7.keywords - {"if"})
_DRAFT_4 = replace(_DRAFT_6, keywords=_DRAFT_6.keywords - {"const", "contains", "propertyNames"}, id_keyword="id")
_UNKNOWN = Dialect(_ALL)
_UNDECLARED = Dialect(_ALL | {"nullable"})

_DRAFTS = {"04": _DRAFT_4, "06": _DRAFT_6, "07": _DRAFT_7, "2019-09": _DRAFT_2019, "2020-12": _DRAFT_2020}
_USUAL_URIS = {f"http://json-schema.org/draft-{name}/schema#": _DRAFTS[name] for name in ("04", "06", "07")}
_DRAFT_URI = re.compile(r"https?://json-schema\.org/draft[-/]([\d-]+)/(?:hyper-)?schema#?")


def dialect_of(document: object, place: str, default: Dialect = _UNDECLARED) -> Dialect:
    """The dialect that a document's root declares. One that is no draft's is read with every draft's keywords."""
    if not isinstance(document, dict) or "$schema" not in document:
        return default
    if not isinstance(document["$schema"], str):
        raise refusal((place, "$schema"), "must be a string")
    if usual := _USUAL_URIS.get(document["$schema"]):
        return usual
    draft = _DRAFT_URI.fullmatch(document["$schema"])
    if draft and draft[1] < "04":
        raise refusal((place, "$schema"), "drafts before 4 are not supported; convert the schema to a later one")
    return _DRAFTS.get(draft[1], _UNKNOWN) if draft else _UNKNOWN
