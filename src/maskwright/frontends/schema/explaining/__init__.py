"""Says why a text fails a schema, in the schema's terms. It is loaded, and the schema read again, only when one does.

The grammar has found the place, so nothing here decides what is valid. `position` reads the JSON up to that place,
`subschemas` finds what applies there, and `values` or `containers` says what that asks for, with the `phrases`.
"""

from __future__ import annotations

from collections.abc import Callable

from maskwright.frontends.schema.explaining import containers, values
from maskwright.frontends.schema.explaining.failure import Failure
from maskwright.frontends.schema.explaining.position import position_of
from maskwright.frontends.schema.explaining.subschemas import Subschemas
from maskwright.frontends.schema.kept import KeptSchema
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
    position, subschemas = position_of(text, mismatch), Subschemas(kept)
    failure = Failure(kept, text, mismatch, position, subschemas, subschemas.along(position.containers), probe_after)
    return next(filter(None, (blame(failure) for blame in _BLAMES)), mismatch)
