"""Finds the subschemas that apply at a place in a value, as they are written.

Of a union it keeps the branches that the value so far does not plainly rule out, by a type, a constant or a key.
That may be too many, which makes a message longer and never false."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from maskwright.errors import GrammarError
from maskwright.frontends.regex import ecma_term
from maskwright.frontends.schema.dialects import DEPENDENCY_KEYWORDS, REFERENCE_KEYWORDS
from maskwright.frontends.schema.explaining.position import UNKNOWN, Container
from maskwright.frontends.schema.kept import KeptSchema
from maskwright.frontends.schema.places import Place, Unsupported
from maskwright.frontends.schema.python_types import CONDITIONS
from maskwright.frontends.schema.references import OUTERMOST, References, Target
from maskwright.frontends.schema.schema import read_document
from maskwright.grammar.language import contains
from maskwright.work import Work

_TYPES = {type(None): "null", bool: "boolean", str: "string", list: "array", dict: "object"}
_DEEPEST_LOOK = 2
"""How far into finished members a branch is checked."""
_MOST_ITEMS = 8


class Part(NamedTuple):
    """A subschema that is an object, without the keywords that its draft ignores."""

    keywords: dict[str, Any]
    target: Target

    @property
    def place(self) -> Place:
        return self.target.place

    def get(self, keyword: str, kind: type | tuple[type, ...], default: Any = None) -> Any:
        """A subschema that no value reaches was not read by the compile, so it may be malformed."""
        value = self.keywords.get(keyword)
        return value if isinstance(value, kind) else default

    def inside(self, *steps: Any) -> Target:
        schema, place = self.keywords, self.place
        for step in steps:
            schema, place = schema[step], (place, step)
        return Target(schema, place, self.target.resource)

    def types(self) -> list[str] | None:
        given = self.get("type", (str, list, tuple))
        if given is None:
            return None
        names = [given] if isinstance(given, str) else [name for name in given if isinstance(name, str)]
        return names + ["null"] * (self.keywords.get("nullable") is True)

    def constants(self) -> list[Any] | None:
        return [self.keywords["const"]] if "const" in self.keywords else self.get("enum", (list, tuple))


Alternative = tuple[Part, ...]
"""Subschemas that all hold, the outermost first."""


def type_of(value: Any) -> str:
    return _TYPES.get(type(value), "number")


def are_equal(first: Any, second: Any) -> bool:
    first, second = (float(value) if isinstance(value, Decimal) else value for value in (first, second))
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


class Subschemas:
    def __init__(self, kept: KeptSchema, schema: Any) -> None:
        documents = {uri: read_document(other, kept.limits) for uri, other in (kept.documents or {}).items()}
        self._work = Work(kept.limits)
        self._references = References(schema, documents, self._work)
        self._root = Target(schema, "#", self._references.root)
        self._closes_objects = bool(kept.close_objects)

    def along(self, containers: list[Container]) -> list[list[Alternative]]:
        """The alternatives for each open container, and last those for the value that is due in the innermost."""
        values = [*(container.value for container in containers), UNKNOWN]
        levels = [self.alternatives(self._root, values[0])]
        for container, value in zip(containers, values[1:], strict=True):
            members = [targets for parts in levels[-1] if (targets := self.member(parts, container.step))]
            distinct = {tuple(id(target.schema) for target in targets): targets for targets in members}
            levels.append([found for targets in distinct.values() for found in self._all_of(targets, value)])
        return levels

    def alternatives(self, target: Target, value: Any = UNKNOWN, depth: int = 0) -> list[Alternative]:
        """The ways in which a value, of which some members may be known, can meet a subschema."""
        self._work.spend()
        if not isinstance(target.schema, dict):
            return [] if target.schema is False else [()]
        part = _part(target)
        if value is not UNKNOWN and not self._admits(part, value, depth):
            return []
        found = self._both([(part,)], self._all_of(self._conjuncts(part, value), value, depth))
        for keyword in ("anyOf", "oneOf"):
            if branches := part.get(keyword, (list, tuple)):
                targets = [part.inside(keyword, index) for index in range(len(branches))]
                found = self._both(found, [way for each in targets for way in self.alternatives(each, value, depth)])
        return self._both(found, self._conditional(part, value, depth)) if "if" in part.keywords else found

    def member(self, parts: Alternative, step: str | int) -> list[Target]:
        """The subschemas of a key's value, or of an item."""
        found: list[Target] = []
        for part in parts:
            found += self._of_key(part, step) if isinstance(step, str) else _of_item(part, step)
        keyword = "unevaluatedProperties" if isinstance(step, str) else "unevaluatedItems"
        return found or [part.inside(keyword) for part in parts if keyword in part.keywords]

    def forbids(self, parts: Alternative, key: str) -> bool:
        targets = self.member(parts, key)
        is_closed = self._closes_objects and any(part.get("properties", dict) for part in parts)
        return any(target.schema is False for target in targets) or (is_closed and not targets)

    def _of_key(self, part: Part, key: str) -> list[Target]:
        found = [part.inside("properties", key)] if key in part.get("properties", dict, ()) else []
        for pattern in part.get("patternProperties", dict, ()):
            with suppress(GrammarError):  # The compile has relaxed it.
                if contains(ecma_term(pattern, self._work), key, self._work):
                    found.append(part.inside("patternProperties", pattern))
        is_additional = not found and "additionalProperties" in part.keywords
        return [part.inside("additionalProperties")] if is_additional else found

    def _conjuncts(self, part: Part, value: Any) -> Iterator[Target]:
        for keyword in sorted(REFERENCE_KEYWORDS):
            if (reference := part.get(keyword, str)) is not None:
                with suppress(Unsupported):  # The compile has relaxed it.
                    yield self._references.resolve(keyword, reference, part.target.resource, OUTERMOST, part.place)
        yield from (part.inside("allOf", index) for index in range(len(part.get("allOf", (list, tuple), ()))))
        for keyword in DEPENDENCY_KEYWORDS if isinstance(value, dict) else ():
            for key, needs in part.get(keyword, dict, {}).items():
                if key in value:
                    target = part.inside(keyword, key)
                    yield target._replace(schema={"required": needs}) if isinstance(needs, list) else target

    def _conditional(self, part: Part, value: Any, depth: int) -> list[Alternative]:
        then, otherwise = ([part.inside(name)] if name in part.keywords else [] for name in ("then", "else"))
        may_hold = bool(self.alternatives(part.inside("if"), value, depth))
        must_hold = may_hold and _is_settled(part.keywords["if"], value)
        branches = [then] * may_hold + [otherwise] * (not must_hold)
        return [way for branch in branches for way in self._all_of(branch, value, depth)]

    def _admits(self, part: Part, value: Any, depth: int) -> bool:
        kind, types, constants = type_of(value), part.types(), part.constants()
        if types is not None and kind not in types and not (kind == "number" and "integer" in types):
            return False
        if kind not in ("array", "object"):
            return constants is None or any(are_equal(value, constant) for constant in constants)
        if depth >= _DEEPEST_LOOK:
            return True
        members = value.items() if kind == "object" else enumerate(value[:_MOST_ITEMS])
        return all(self._all_of(self.member((part,), step), member, depth + 1) for step, member in members)

    def _all_of(self, targets: Iterable[Target], value: Any, depth: int = 0) -> list[Alternative]:
        found: list[Alternative] = [()]
        for target in targets:
            found = self._both(found, self.alternatives(target, value, depth))
        return found

    def _both(self, first: list[Alternative], second: list[Alternative]) -> list[Alternative]:
        self._work.spend(len(first) * len(second))
        return [a + b for a in first for b in second]


def _part(target: Target) -> Part:
    schema, place, resource = target
    dialect = resource.dialect
    if dialect.ref_stands_alone and "$ref" in schema:
        return Part({"$ref": schema["$ref"]}, target)
    companions = ("then", "else", "additionalItems", "minContains", "maxContains", CONDITIONS)
    keywords = {name: value for name, value in schema.items() if name in dialect.keywords or name in companions}
    with suppress(KeyError, TypeError):  # A tagged union of Python types needs its tag, even one with a default.
        keywords["required"] = [schema["discriminator"]["propertyName"], *keywords.get("required", ())]
    return Part(keywords, Target(schema, place, resource.enter(schema, place)))


def _of_item(part: Part, index: int) -> list[Target]:
    first, rest = ("items", "additionalItems") if part.get("items", (list, tuple)) else ("prefixItems", "items")
    if index < len(part.get(first, (list, tuple), ())):
        return [part.inside(first, index)]
    return [part.inside(rest)] if rest in part.keywords else []


def _is_settled(condition: Any, value: Any) -> bool:
    """Whether an `if` asks only for constants and keys, all of which have been written."""
    if not (isinstance(condition, dict) and isinstance(value, dict) and condition.keys() <= {"properties", "required"}):
        return False
    properties, required = condition.get("properties", {}), condition.get("required", [])
    if not (isinstance(properties, dict) and isinstance(required, list)):
        return False
    are_plain = all(isinstance(each, dict) and each.keys() <= {"const", "enum"} for each in properties.values())
    return are_plain and all(isinstance(key, str) and key in value for key in (*properties, *required))
