"""Says why a text fails a schema, in the schema's terms. It is loaded, and the schema read again, only when one does.

The grammar has found the place, so nothing here decides what is valid. `position` reads the JSON up to that place,
`subschemas` finds what applies there, and `values` or `containers` says what that asks for, with the `phrases`.
"""

from __future__ import annotations

from collections.abc import Callable

from maskwright.frontends.schema.explaining import containers, values
from maskwright.frontends.schema.explaining.failure import Failure
from maskwright.frontends.schema.explaining.position import Container, position_of
from maskwright.frontends.schema.explaining.subschemas import Alternative, Subschemas
from maskwright.frontends.schema.kept import KeptSchema
from maskwright.frontends.schema.python_types import explained_schemas, is_type
from maskwright.grammar import Mismatch
from maskwright.grammar.probe import Probe

_BLAMES = (
    values.constant,
    containers.repeated_item,
    containers.count_of_items,
    containers.keys,
    values.value,
    containers.punctuation,
)


def explain(kept: KeptSchema, text: str, mismatch: Mismatch, probe_after: Callable[[str], Probe]) -> Mismatch:
    position, readings = position_of(text, mismatch), []
    for schema in explained_schemas(kept.schema) if is_type(kept.schema) else [kept.document()]:
        subschemas = Subschemas(kept, schema)
        levels = subschemas.along(position.containers)
        undeclared = sum(map(_undeclared_keys, position.containers, levels))
        readings.append((undeclared, Failure(kept, text, mismatch, position, subschemas, levels, probe_after)))
        if not undeclared:
            break
    _, failure = min(readings, key=lambda reading: reading[0])
    return next(filter(None, (blame(failure) for blame in _BLAMES)), mismatch)


def _undeclared_keys(container: Container, alternatives: list[Alternative]) -> int:
    """They tell whether the text goes by a type's aliases or by its names."""
    if not isinstance(container.value, dict):
        return 0
    declared = {key for parts in alternatives for part in parts for key in part.get("properties", dict, ())}
    return len({*container.value, container.key} - declared - {""})
