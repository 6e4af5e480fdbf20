"""What a grammar keeps of its schema. Keeping it costs a compile nothing, since it is read again only on demand."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from maskwright.frontends.schema.policies import Closing
from maskwright.frontends.schema.schema import KeyOrder, read_document
from maskwright.grammar import Mismatch
from maskwright.grammar.probe import Probe
from maskwright.limits import Limits


@dataclass(slots=True)
class KeptSchema:
    """The arguments of `json_schema`, as they were given."""

    schema: Any
    documents: Mapping[str, Any] | None
    key_order: KeyOrder
    close_objects: Closing
    limits: Limits

    def document(self) -> Any:
        """The schema as a dict or a bool, for people and models to read."""
        return read_document(self.schema, self.limits)

    def explain(self, text: str, mismatch: Mismatch, probe_after: Callable[[str], Probe]) -> Mismatch:
        from maskwright.frontends.schema.explaining import explain

        return explain(self, text, mismatch, probe_after)
