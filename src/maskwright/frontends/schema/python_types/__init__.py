"""Python types as schemas. Pydantic is imported only when a type is given."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from maskwright.extras import needs_extra
from maskwright.frontends.schema.places import refusal

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_TYPING_MODULES = {"typing", "typing_extensions", "types"}


def is_type(spec: object) -> bool:
    """Whether it is a class, a construct of `typing`, a function or a `TypeAdapter`, and so no schema or grammar."""
    return callable(spec) or type(spec).__module__ in _TYPING_MODULES or _is_adapter(spec)


def _is_adapter(spec: object) -> bool:
    return "pydantic" in sys.modules and isinstance(spec, sys.modules["pydantic"].TypeAdapter)


def adapter_of(annotation: Any) -> TypeAdapter[Any]:
    with needs_extra("server"):
        from pydantic import PydanticUserError, TypeAdapter
    try:
        return annotation if isinstance(annotation, TypeAdapter) else TypeAdapter(annotation)
    except PydanticUserError as error:
        raise refusal("#", f"Pydantic cannot validate {annotation!r}: {error.message}") from None


def readable_schema(adapter: TypeAdapter[Any]) -> dict[str, Any]:
    from pydantic import PydanticUserError

    try:
        return adapter.json_schema()
    except PydanticUserError as error:
        raise refusal("#", f"Pydantic has no JSON Schema for this type: {error.message}") from None
