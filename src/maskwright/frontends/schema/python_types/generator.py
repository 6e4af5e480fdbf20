"""The subclass of Pydantic's generator: it hands each part of a core schema to its reader, and keeps the definitions.

A named part is defined once for each context that changes its spelling.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict, TypeAdapter
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import PydanticOmit

from maskwright.errors import GrammarError
from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.places import placed, refusal
from maskwright.frontends.schema.python_types import wishes
from maskwright.frontends.schema.python_types.context import Context, Core, Json, NoValue
from maskwright.frontends.schema.python_types.embedded import embedded
from maskwright.frontends.schema.python_types.functions import rewrites
from maskwright.frontends.schema.python_types.readable import Readable
from maskwright.frontends.schema.python_types.readers import READERS, Reader

_DEFINITIONS = "#/$defs/"
_DEEPEST = 10


def document_of(adapter: TypeAdapter[Any], formulas: Formulas) -> Json:
    # Pydantic passes over the settings of its later releases.
    config = {name: value for name, value in (adapter._config or {}).items() if name in ConfigDict.__annotations__}
    try:
        return Generator(Context(formulas, config), {}).document(dict(adapter.core_schema))
    except NoValue as error:
        raise refusal(error.place, error.reason) from None


def _stay_as_parsed(context: Context) -> tuple[str, ...]:
    scalars = "any", "str", "nullable", "union"
    return scalars if context.is_key else (*scalars, "none", "bool", "int", "float", "list", "dict")


class Generator(Readable):
    def __init__(self, context: Context, named: dict[str, Core]) -> None:
        super().__init__()
        self._wishing = replace(context, read=self._read, named=named)
        """The context of the root, and then that of the named parts which the base class meets."""
        self._named = named
        self._names: dict[Hashable, str] = {}
        self._defined: dict[str, Json] = {}
        self._waiting: dict[str, tuple[Core, Context]] = {}
        self._causes: dict[str, NoValue] = {}
        self._depth = 0
        self._resolvable: dict[str, Core] = {}

    def document(self, schema: Core) -> Json:
        root = self._read(schema, self._wishing)
        while self._waiting:  # So no chain of models is too long for the stack.
            self._define(next(iter(self._waiting)))
        if root.keys() == {"$ref"}:
            root = self._defined.get(root["$ref"].removeprefix(_DEFINITIONS), root)
        return {**root, "$defs": self._defined}

    def _read(self, schema: Core, context: Context) -> Json:
        try:
            context.work.spend()
            if "ref" in schema:
                return self._reference_now(schema, context)
            enforced, without = self._enforced(schema, context), wishes.without_wishes(schema)
            return enforced if without is None else self._with_wishes(enforced, schema, without, context)
        except GrammarError as error:
            raise placed(error, context.place) from None

    def _enforced(self, schema: Core, context: Context) -> Json:
        kind = schema["type"]
        if kind == "definitions":
            return self._read(self._opened(schema), context)
        if kind == "definition-ref":
            return self._reference_now(self._named[schema["schema_ref"]], context)
        reader = Reader(self._embedded, ()) if kind == "json" else READERS.get(kind)
        if reader is None:
            context.formulas.unsupported(context.place, f"Pydantic's schemas of the kind {kind!r} are not known", kind)
            return {}
        if context.constraints and reader.constraints is not None:
            context = context.enforcing(reader.constraints)
        if context.is_key and not reader.may_be_key:
            raise NoValue(context.place, f"Pydantic reads no {kind} from a key")
        if context.as_python and context.option(schema, "strict") and kind not in _stay_as_parsed(context):
            context.unchecked("strict", "only Python can tell what strict mode takes here, where it is not given JSON")
        return reader.read(schema, context)

    def _opened(self, schema: Core) -> Any:
        self._named |= {definition["ref"]: definition for definition in schema["definitions"]}
        return schema["schema"]

    def _embedded(self, schema: Core, context: Context) -> Json:
        """`Json[T]`. Its content is a document of its own."""
        inner = Generator(context.inside("contentSchema", canonical=False, as_python=False), self._named)
        return embedded(inner.document(schema.get("schema") or {"type": "any"}), context)

    def _reference(self, schema: Core, context: Context) -> Json:
        self._named.setdefault(schema["ref"], schema)
        key = schema["ref"], None if "config" in schema else id(context.config), context
        if key not in self._names:
            title = schema["cls"].__name__ if "cls" in schema else schema["ref"].partition(":")[0].partition("[")[0]
            name = self.normalize_name(title.rpartition(".")[2])
            place = "#" if context.place == "#" and not self._names and not context.tags else _DEFINITIONS + name
            if name in self._waiting or name in self._defined:
                name += f"-{len(self._names)}"
            self._names[key] = name
            unnamed = {field: value for field, value in schema.items() if field != "ref"}
            self._resolvable[_DEFINITIONS + name] = unnamed
            self._waiting[name] = unnamed, replace(context, place=place)
        return {"$ref": _DEFINITIONS + self._names[key]}

    def _reference_now(self, schema: Core, context: Context) -> Json:
        """Unless it lies deep, the part is defined at once, so that what needs it learns why it has no value."""
        reference = self._reference(schema, context)
        name = reference["$ref"].removeprefix(_DEFINITIONS)
        if name in self._waiting and self._depth < _DEEPEST:
            self._define(name)
        if name in self._causes:
            raise self._causes[name]
        return reference

    def _define(self, name: str) -> None:
        schema, context = self._waiting.pop(name)
        self._defined[name] = {}  # The name stays taken.
        self._depth += 1
        try:
            self._defined[name] = self._read(schema, context)
        except NoValue as error:
            self._defined[name], self._causes[name] = {"enum": []}, error
        finally:
            self._depth -= 1

    def _with_wishes(self, enforced: Json, schema: Core, without: Core, context: Context) -> Json:
        self._wishing = context.inside()
        try:
            plain, wished = self.generate_inner(without), self.generate_inner(schema)
        except PydanticOmit:
            raise NoValue(context.place, "SkipJsonSchema leaves this part no value", spare=enforced) from None
        if "$ref" in plain and "$ref" not in wished:
            plain = self.get_schema_from_definitions(plain["$ref"])
        target = self._named[schema["schema_ref"]] if schema["type"] == "definition-ref" else schema
        if rewrites(target) and wishes.replaces(plain, wished):
            return wished
        return wishes.narrowed(enforced, plain, wished)

    # The base class writes Pydantic's own schemas, for `wishes`. It stops at each named part.

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        return self._reference(schema, self._wishing) if "ref" in schema else super().generate_inner(schema)

    def definition_ref_schema(self, schema: Any) -> JsonSchemaValue:
        return self._reference(self._named[schema["schema_ref"]], self._wishing)

    def definitions_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(self._opened(schema))

    def handle_ref_overrides(self, json_schema: JsonSchemaValue) -> JsonSchemaValue:
        return json_schema

    def get_schema_from_definitions(self, json_ref: str) -> JsonSchemaValue:
        """A copy, which a hook may change. One that is being written, or is not the type's own, is empty."""
        schema = self._resolvable.pop(json_ref, None)
        if schema is None:
            return {}
        try:
            return self.generate_inner(schema)
        finally:
            self._resolvable[json_ref] = schema
