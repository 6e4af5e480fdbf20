"""The choices that narrow which valid values are written, and how.

They act on a formula's shapes once those are worked out, so they never apply under a negation.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Literal

from maskwright.frontends.schema import algebra
from maskwright.frontends.schema.formulas import Formulas, strings_of
from maskwright.frontends.schema.numbers import least_of, within_width
from maskwright.frontends.schema.places import Place
from maskwright.frontends.schema.punctuation import Layout
from maskwright.frontends.schema.rosters import Roster, rosters
from maskwright.frontends.schema.shapes import ANY, EVERYTHING, NONE, ArrayShape, Formula, ObjectShape, Property, Shapes
from maskwright.frontends.schema.strings import Condition, StringShape
from maskwright.grammar.terms import Term

Closing = bool | Literal["strict"]

_WIDTH = attrgetter("width")


class Policies:
    def __init__(
        self,
        formulas: Formulas,
        layout: Layout,
        *,
        ordered: bool,
        close: Closing,
        strings: Sequence[Term],
        own_blanks: bool,
    ) -> None:
        """Every string and key that is written is a text of all of `strings`. With `own_blanks`, the spec itself
        has ruled some blanks out."""
        self.formulas, self.layout, self.ordered = formulas, layout, ordered
        self.dumps_constants = not own_blanks and not strings
        """Whether the arrays and objects of a unique `enum` may be written as `json.dumps` writes them."""
        self.unwritten: Place | None = None
        """A negated `uniqueItems` whose arrays were left out."""
        self._close = close
        self._allowed = _with_strings(strings, formulas) if strings else EVERYTHING
        self._narrowed: dict[Formula, Shapes] = {}
        self.narrows_any = bool(strings)
        """Whether some values of the schema `true` are left out."""

    def shapes(self, formula: Formula) -> Shapes:
        """The values of a formula that may be written."""
        shapes = formula.shapes or self.formulas.shapes(formula)
        has_tuples = self._close == "strict" and any(map(_is_bare_tuple, shapes.arrays))
        if not (has_tuples or self.narrows_any or (shapes.numbers and any(map(_WIDTH, shapes.numbers)))):
            return shapes
        if formula not in self._narrowed:
            shapes = replace(shapes, numbers=tuple(filter(None, map(within_width, shapes.numbers))))
            if has_tuples:
                shapes.arrays = tuple(_closed(it) if _is_bare_tuple(it) else it for it in shapes.arrays)
            self._narrowed[formula] = algebra.intersect(shapes, self._allowed, self.formulas)
        return self._narrowed[formula]

    def rosters(self, shape: ObjectShape, *, keep_clauses: bool = True, order: Sequence[str] = ()) -> list[Roster]:
        close = bool(self._close and shape.listed) or (self._close == "strict" and shape.has_properties)
        return rosters(shape, self.formulas, close=close, keep_clauses=keep_clauses, order=order or shape.listed)


def _is_bare_tuple(shape: ArrayShape) -> bool:
    """Whether it has `prefixItems`, and nothing that asks for more items."""
    asks_for_more = shape.has_items or shape.contains or shape.least > len(shape.prefix) or shape.rest is not ANY
    return shape.has_prefix_items and not asks_for_more


def _closed(shape: ArrayShape) -> ArrayShape:
    return replace(shape, rest=NONE, most=least_of(shape.most, len(shape.prefix)))


def _with_strings(strings: Sequence[Term], formulas: Formulas) -> Shapes:
    """The values that are no other string, and have no other key."""
    allowed = StringShape(tuple([Condition(term, term) for term in strings]))
    no_other_key = Property(formulas.negation(strings_of(allowed)), NONE)
    return replace(EVERYTHING, strings=(allowed,), objects=(ObjectShape(rules=(no_other_key,)),))
