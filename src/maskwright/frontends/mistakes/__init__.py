"""What is likely to be a mistake in a spec, though it compiles. No compile runs any of this.

`schemas` walks a schema, for misspelt `keywords`, lost `meanings` and `required` keys without a schema. `rules` finds
those of a grammar that are never reached or can never finish, and `lark` gives it the outline of a Lark grammar.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from maskwright.errors import GrammarError
from maskwright.frontends.mistakes.rules import ebnf_mistakes
from maskwright.frontends.mistakes.schemas import Mistake, schema_mistakes, tag_mistakes
from maskwright.work import Work, check_text

__all__ = ["Mistake", "likely_mistakes"]


def likely_mistakes(kind: str, spec: Any, options: dict[str, Any]) -> list[Mistake]:
    """The arguments are those of `compile`, with the spec as text or a dict. The compile says if it is malformed."""
    found: list[Mistake] = []
    with suppress(GrammarError, RecursionError):
        work = Work()
        if not (isinstance(spec, dict) and kind == "json_schema"):
            check_text(spec, "a spec", work.limits)
            spec = spec.removeprefix("\ufeff")
        for mistake in _mistakes(kind, spec, options, work):
            found.append(mistake)
    return found


def _mistakes(kind: str, spec: Any, options: dict[str, Any], work: Work) -> Iterator[Mistake]:
    if kind == "json_schema":
        yield from schema_mistakes(spec, options.get("documents") or {}, work)
    elif kind == "structural_tag":
        yield from tag_mistakes(spec, work)
    elif kind == "ebnf":
        yield from ebnf_mistakes(spec, options.get("root", "root"), work)
    elif kind == "lark":
        from maskwright.frontends.mistakes.lark import lark_mistakes  # Lark's front end is slow to import.

        yield from lark_mistakes(spec, options.get("start", "start"), work)
