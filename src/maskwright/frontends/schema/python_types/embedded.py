"""`Json[T]`: a string that holds JSON. A string's texts are a term, so the JSON inside it nests only so deep."""

from __future__ import annotations

from functools import cache

from maskwright.frontends.schema.numerals import numeral_term, spellings
from maskwright.frontends.schema.python_types.context import Context, Json, fixed, string
from maskwright.frontends.schema.rosters import Roster
from maskwright.frontends.schema.scalars import LITERALS, quoted
from maskwright.frontends.schema.schema import Schema
from maskwright.frontends.schema.shapes import ArrayShape, Formula
from maskwright.grammar.terms import EMPTY, NOTHING, Term, concat, optional, repeat, text, union

_DEEPEST = 6


def embedded(content: Json, context: Context) -> Json:
    if context.canonical:
        context.cannot_count("strings of JSON")
    on_unsupported = "relax" if context.formulas.may_relax else "refuse"
    schema = Schema(content, context.work, close_objects=True, on_unsupported=on_unsupported)  # type: ignore[arg-type]
    comma, colon = fixed(", ?"), fixed(": ?")

    @cache
    def value(formula: Formula, depth: int) -> Term:
        context.work.spend(4)
        shapes = schema.shapes(formula)
        ways = [text(word) for bit, word in LITERALS.items() if shapes.literals & bit]
        ways.append(quoted(schema.raw_string(formula)))
        for shape in shapes.numbers:
            listed = [word for each in shape.values or () for word in spellings(each, integer=shape.integer)]
            ways += [numeral_term(shape, context.work)] if shape.values is None else map(text, listed)
        if depth < _DEEPEST:
            ways += [concat(text("["), items(shape, depth + 1), text("]")) for shape in shapes.arrays]
            ways += [concat(text("{"), members(roster, depth + 1), text("}")) for roster in schema.objects(formula)]
        return union(*ways)

    def items(shape: ArrayShape, depth: int) -> Term:
        if shape.contains or (shape.unique and shape.least > 1):
            context.cannot_count("distinct items inside a string of JSON")
        heads = [value(shape.item(index), depth) for index in range(max(len(shape.prefix), 1))][: shape.most]
        most = None if shape.most is None else shape.most - len(heads)
        later = repeat(concat(comma, value(shape.rest, depth)), max(shape.least - len(heads), 0), most)
        for index in reversed(range(len(heads))):
            later = concat(comma if index else EMPTY, heads[index], later)
            later = later if index < shape.least else optional(later)
        return later

    def members(roster: Roster, depth: int) -> Term:
        """A free key may repeat, which Pydantic lets pass."""
        if roster.least > 1:
            context.cannot_count("distinct keys inside a string of JSON")
        free = union(*(concat(quoted(each.key), colon, value(each.value, depth)) for each in roster.extras))
        if roster.keys or roster.most == 0:  # A free key could be one of the declared ones.
            free = NOTHING
        first = concat(free, repeat(concat(comma, free), 0, roster.most and roster.most - 1))
        first, later = first if roster.least else optional(first), EMPTY
        for index in reversed(range(len(roster.keys))):
            member = concat(quoted(text(roster.keys[index])), colon, value(roster.values[index], depth))
            is_required = index in roster.required
            first = union(concat(member, later), NOTHING if is_required else first)
            later = concat(repeat(concat(comma, member), int(is_required), 1), later)
        return first

    texts = value(schema.root, 0)
    for dropped in schema.relaxed:
        context.unchecked(dropped.keyword, dropped.reason)
    return string(texts)
