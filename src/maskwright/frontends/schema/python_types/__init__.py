"""Python types as schemas. Pydantic is imported only when a type is given.

A type's own JSON Schema says less than the type. So `generator` reads Pydantic's core schema, which is what validates,
and writes a JSON Schema in which a `format` may be a term: the texts of a string, or the numerals of a number. What
surrounds a part of the type is its `context`, `readers` names the module that reads each kind of part, and `wishes`
adds the user's own changes to the schema. `readable` is the schema that a model is shown, and `explained` the one
that words a mismatch.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from maskwright.extras import needs_extra
from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.places import refusal

if TYPE_CHECKING:
    from pydantic import TypeAdapter

CONDITIONS = "x-maskwright-conditions"
"""In an explained schema: phrases for what the type asks of a value beyond the other keywords."""
_TYPING_MODULES = {"typing", "typing_extensions", "types"}


def is_type(spec: object) -> bool:
    """Whether it is a class, a construct of `typing`, a function or a `TypeAdapter`, and so no schema or grammar."""
    return callable(spec) or type(spec).__module__ in _TYPING_MODULES or _is_adapter(spec)


def _is_adapter(spec: object) -> bool:
    return "pydantic" in sys.modules and isinstance(spec, sys.modules["pydantic"].TypeAdapter)


@contextmanager
def _with_pydantic() -> Iterator[None]:
    with needs_extra("types"):
        from pydantic.errors import PydanticErrorMixin
        from pydantic_core import SchemaError
    try:
        yield
    except Exception as error:
        # A NameError comes from an annotation that names what is not there.
        if not isinstance(error, (PydanticErrorMixin, SchemaError, NameError)):
            raise
        cause = getattr(error, "message", str(error))
        if getattr(error, "code", None) == "schema-for-unknown-type":  # Its own advice leads to another refusal.
            cause = f"{cause.partition('. ')[0]}; use a BaseModel, a dataclass or a TypedDict in its place"
        raise refusal("#", f"Pydantic cannot use this type: {cause}") from None


def adapter_of(annotation: Any) -> TypeAdapter[Any]:
    with _with_pydantic():
        from pydantic import TypeAdapter

        if isinstance(annotation, TypeAdapter):
            return annotation
        if getattr(annotation, "__pydantic_complete__", True) is False and hasattr(annotation, "model_rebuild"):
            annotation.model_rebuild(_parent_namespace_depth=0)  # Its error names what is not defined.
        return TypeAdapter(annotation)


def enforced_schema(annotation: Any, formulas: Formulas) -> dict[str, Any]:
    """A schema of which the type accepts every instance. What only Python can check goes to `formulas.relaxed`."""
    with _with_pydantic():
        from maskwright.frontends.schema.python_types.generator import document_of

        return document_of(adapter_of(annotation), formulas)


def readable_schema(adapter: TypeAdapter[Any]) -> dict[str, Any]:
    with _with_pydantic():
        from maskwright.frontends.schema.python_types.readable import Readable

        return adapter.json_schema(schema_generator=Readable)


def explained_schemas(annotation: Any) -> Iterator[dict[str, Any]]:
    """With the fields' aliases, and then with their names, which some types take too."""
    with _with_pydantic():
        from maskwright.frontends.schema.python_types.explained import Explained

        generate = partial(adapter_of(annotation).json_schema, schema_generator=Explained)
        by_alias = generate(by_alias=True)
    yield by_alias
    with suppress(Exception):  # A hook of the user's may look for the aliases, and raise anything.
        yield generate(by_alias=False)
