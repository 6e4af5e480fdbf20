"""Finds what `$ref` points to, and where that stands. Nothing is ever fetched.

A reference within its own resource, which is nearly every one, needs no URI and no index.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from maskwright.frontends.schema.dialects import DYNAMIC_KEYWORDS, Dialect, dialect_of
from maskwright.frontends.schema.places import Place, Unsupported, refusal
from maskwright.work import Work

_MAPS = frozenset({"properties", "patternProperties", "$defs", "definitions", "dependencies", "dependentSchemas"})
_DATA = frozenset({"enum", "const", "default", "examples"})


def _join(base: str, reference: str) -> str:
    """Without the fragment. `urljoin` resolves only under schemes that it knows, so the base's is set aside."""
    scheme, slashes, rest = base.partition("://")
    if slashes and not urlsplit(reference).scheme:
        return f"{scheme}:{urldefrag(urljoin(f'//{rest}', reference)).url}"
    return urldefrag(urljoin(base, reference)).url


@dataclass(slots=True, eq=False)
class Resource:
    """A document's root, or a subschema with an id."""

    schema: Any
    place: Place
    dialect: Dialect
    name: str
    parent: Resource | None = None

    @classmethod
    def of_document(cls, schema: Any, uri: str, dialect: Dialect) -> Resource:
        outside = cls(None, f"{uri}#", dialect, uri)
        has_id = isinstance(schema, dict) and dialect.id_keyword in schema
        inside = outside.enter(schema, outside.place) if has_id else outside
        outside.schema = schema
        return inside

    def enter(self, schema: dict[str, Any], place: Place) -> Resource:
        """The resource that a subschema of this one lies in."""
        name = schema.get(self.dialect.id_keyword)
        if not isinstance(name, str) or name[:1] in ("", "#") or schema is self.schema:
            return self
        if self.dialect.ref_stands_alone and "$ref" in schema:
            return self
        return Resource(schema, place, self.dialect, name, self)

    @property
    def uri(self) -> str:
        names = [self.name]
        resource = self
        while resource.parent:
            resource = resource.parent
            names.append(resource.name)
        uri = ""
        for name in reversed(names):
            uri = _join(uri, name)
        return uri


class Target(NamedTuple):
    schema: Any
    place: Place
    resource: Resource


class Scope(NamedTuple):
    """What the way to a subschema adds to its meaning."""

    anchors: frozenset[tuple[str, int]] = frozenset()
    """Each dynamic anchor that the way has met, with the `id` of the schema of the first resource that had it. Anchors
    that stand for one subschema on every way are left out, so in nearly every schema there are none."""
    is_condition: bool = False
    """Whether it lies under `not` or `if`, where an integer format is an annotation."""


OUTERMOST = Scope()
_RECURSIVE_ANCHOR = "#"
"""The name under which `$recursiveAnchor` is kept among the dynamic anchors."""


class References:
    def __init__(self, schema: Any, documents: Mapping[str, Any], work: Work) -> None:
        self.root = Resource.of_document(schema, "", dialect_of(schema, "#"))
        self._documents, self._work = documents, work

    def resolve(self, keyword: str, reference: str, resource: Resource, scope: Scope, place: Place) -> Target:
        address, _, fragment = reference.partition("#")
        try:
            found = self._resource(_join(resource.uri, address)) if address else resource
            target = self._within(found, unquote(fragment))
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            raise refusal(place, f"{reference!r} or an id on the way to it is not a URI: {error}") from None
        if target is None:
            raise refusal(place, f"{reference!r} points to nothing; define it or correct the reference")
        if keyword == "$ref":
            return target
        return self._outermost(unquote(fragment) if keyword == "$dynamicRef" else _RECURSIVE_ANCHOR, target, scope)

    def entered(self, resource: Resource, scope: Scope) -> Scope:
        """The scope once the way has gone into a resource."""
        if resource.schema is self.root.schema or resource.dialect.keywords.isdisjoint(DYNAMIC_KEYWORDS):
            return scope
        contested = self._contested.get(id(resource.schema))
        if not contested:
            return scope
        self._work.spend(1 + (len(contested) + len(scope.anchors)) // 8)
        anchors = dict.fromkeys(contested, id(resource.schema)) | dict(scope.anchors)
        return scope._replace(anchors=frozenset(anchors.items()))

    def _resource(self, uri: str) -> Resource:
        if uri not in self._index[0]:
            raise Unsupported(f"{uri} is another document, and none is ever fetched; pass it in documents=")
        return self._index[0][uri]

    def _within(self, resource: Resource, fragment: str) -> Target | None:
        if fragment and fragment[0] != "/":
            return self._index[1].get((id(resource.schema), fragment))
        schema, place = resource.schema, resource.place
        for escaped in fragment.split("/")[1:]:
            step = escaped.replace("~1", "/").replace("~0", "~") if "~" in escaped else escaped
            if isinstance(schema, dict) and step in schema:
                resource, schema = resource.enter(schema, place), schema[step]
            elif isinstance(schema, list) and step.isdecimal() and len(step) < 10 and int(step) < len(schema):
                schema = schema[int(step)]
            else:
                return None
            place = (place, step)
        return Target(schema, place, resource)

    def _outermost(self, name: str, target: Target, scope: Scope) -> Target:
        """A dynamic reference that leads to a dynamic anchor goes on to the first one of that name on the way."""
        anchors = self._dynamic_anchors.get(name, {})
        if not any(anchor.schema is target.schema for anchor in anchors.values()):
            return target
        for resource in (id(self.root.schema), dict(scope.anchors).get(name)):
            if resource in anchors:
                return anchors[resource]
        return target

    @cached_property
    def _dynamic_anchors(self) -> dict[str, dict[int, Target]]:
        """By name, and by the `id` of their resource's schema."""
        anchors: dict[str, dict[int, Target]] = {}
        for target in self.subschemas:
            schema, _, resource = target
            is_recursive = schema.get("$recursiveAnchor") is True and schema is resource.schema
            for name in (schema.get("$dynamicAnchor"), _RECURSIVE_ANCHOR if is_recursive else None):
                if isinstance(name, str):
                    anchors.setdefault(name, {}).setdefault(id(resource.schema), target)
        return anchors

    @cached_property
    def _contested(self) -> dict[int, list[str]]:
        """For each resource, its dynamic anchors that another has too. The root's come first on every way."""
        contested: dict[int, list[str]] = {}
        for name, anchors in self._dynamic_anchors.items():
            if len(anchors) > 1 and id(self.root.schema) not in anchors:
                for resource in anchors:
                    contested.setdefault(resource, []).append(name)
        return contested

    @cached_property
    def _roots(self) -> list[Resource]:
        roots = [self.root]
        for uri, document in self._documents.items():
            roots.append(Resource.of_document(document, uri, dialect_of(document, f"{uri}#", self.root.dialect)))
        return roots

    @cached_property
    def subschemas(self) -> list[Target]:
        """Every object that may be one, in all documents."""
        return [target for root in self._roots for target in self._crawl(root)]

    def _crawl(self, root: Resource) -> Iterator[Target]:
        pending = [Target(root.schema, root.place, root)]
        for schema, place, resource in pending:
            self._work.spend()
            if isinstance(schema, list):
                steps: Any = enumerate(schema)
            elif isinstance(schema, dict):
                resource = resource.enter(schema, place)
                yield Target(schema, place, resource)
                steps = schema.items()
            else:
                continue
            for step, part in steps:
                if step in _MAPS and isinstance(part, dict):
                    pending += [Target(value, ((place, step), key), resource) for key, value in part.items()]
                elif step not in _DATA and isinstance(part, (dict, list)):
                    pending.append(Target(part, (place, step), resource))

    @cached_property
    def _index(self) -> tuple[dict[str, Resource], dict[tuple[int, str], Target]]:
        """Resources by URI, and anchors by their resource's schema and their name."""
        resources: dict[str, Resource] = {}
        anchors: dict[tuple[int, str], Target] = {}
        for root in self._roots:
            resources.setdefault((root.parent or root).uri, root)
        for target in self.subschemas:
            schema, _, resource = target
            if resource.schema is schema:
                resources.setdefault(resource.uri, resource)
            ids = [schema.get("$id"), schema.get("id")]
            fragments = [name.partition("#")[2] for name in ids if isinstance(name, str)]
            for name in (schema.get("$anchor"), schema.get("$dynamicAnchor"), *fragments):
                if isinstance(name, str):
                    anchors.setdefault((id(resource.schema), name), target)
        return resources, anchors
