"""Intersection and difference of object shapes."""

from __future__ import annotations

from dataclasses import replace

from maskwright.frontends.schema.formulas import Formulas, strings_of
from maskwright.frontends.schema.numbers import least_of
from maskwright.frontends.schema.regions import regions
from maskwright.frontends.schema.shapes import ANY, NONE, Case, Demand, Formula, ObjectShape, Property
from maskwright.frontends.schema.strings import StringShape


def value_of(shape: ObjectShape, key: str, formulas: Formulas) -> Formula:
    value = shape.properties.get(key)
    if value is None:
        value = ANY
        for keys, values in shape.rules:
            if values is not ANY and formulas.admits_key(keys, key):
                value = formulas.both(value, values)
    return value


def with_key(shape: ObjectShape, key: str, value: Formula, *, required: bool = False) -> ObjectShape:
    """The shape with `value` in place of all that held for the key."""
    return ObjectShape(
        {**shape.properties, key: value},
        shape.required | {key} if required else shape.required,
        shape.rules,
        shape.listed,
        shape.least,
        shape.most,
        shape.witnesses,
        shape.evaluated,
        shape.clauses,
        shape.has_properties,
    )


def are_disjoint(a: ObjectShape, b: ObjectShape, formulas: Formulas) -> bool:
    """By their counts, or by a key that one requires. Tagged unions are settled here, with no new formula."""
    most = least_of(a.most, b.most)
    required = a.required | b.required
    if most is not None and most < max(a.least, b.least, len(required)):
        return True
    harder = []
    for key in required:
        first, second = value_of(a, key, formulas), value_of(b, key, formulas)
        if first is NONE or second is NONE:
            return True
        if first is not ANY and second is not ANY and first is not second:
            harder.append((key, first, second))
    harder.sort(key=lambda entry: entry[0])  # so that the work done does not depend on the order of a set
    return any(formulas.is_empty(formulas.both(first, second)) for _, first, second in harder)


def intersect(a: ObjectShape, b: ObjectShape, formulas: Formulas) -> ObjectShape | None:
    formulas.work.spend(2 + (len(a.properties) + len(b.properties)) // 8 + len(a.rules) + len(a.witnesses))
    if are_disjoint(a, b, formulas):
        return None
    properties = dict(a.properties)
    if b.rules:
        for key, value in a.properties.items():
            if key not in b.properties:
                properties[key] = formulas.both(value, value_of(b, key, formulas))
    for key, value in b.properties.items():
        properties[key] = formulas.both(value_of(a, key, formulas), value)
    return ObjectShape(
        properties,
        a.required | b.required,
        tuple(dict.fromkeys(a.rules + b.rules)),
        dict.fromkeys([*a.listed, *b.listed]) if a.listed and b.listed else a.listed or b.listed,
        max(a.least, b.least),
        least_of(a.most, b.most),
        tuple(dict.fromkeys(a.witnesses + b.witnesses)),
        a.evaluated + b.evaluated,
        a.clauses + b.clauses,
        a.has_properties or b.has_properties,
    )


def subtract(a: ObjectShape, b: ObjectShape, formulas: Formulas, fold: bool = False) -> list[ObjectShape]:
    """One piece for each condition of `b`: the objects that break it and keep those before it. Pieces that do not
    overlap are mostly disjoint from the next shape to subtract, which keeps their number down. With `fold`, the
    pieces for declared keys are one, with a clause."""
    if are_disjoint(a, b, formulas):
        return [a]
    whole, pieces, cases = a, [], []
    cost = 1 if fold else 1 + (len(a.properties) + len(b.properties)) // 8
    for key in sorted(b.required - a.required):
        formulas.work.spend(cost)
        value = value_of(a, key, formulas)
        cases.append({key: Demand(NONE, False)})
        pieces.append(with_key(a, key, NONE))
        a = with_key(a, key, value, required=True)
    for key in {**b.properties, **a.properties} if b.rules else b.properties:
        value, allowed = value_of(a, key, formulas), value_of(b, key, formulas)
        breaking = formulas.without(value, allowed)
        if not formulas.is_empty(breaking):
            formulas.work.spend(cost)
            cases.append({key: Demand(breaking, True)})
            pieces.append(with_key(a, key, breaking, required=True))
            kept = formulas.both(value, _without_widths(allowed))
            a = with_key(a, key, NONE if formulas.is_empty(kept) else kept)
    if fold and len(cases) > 1:
        declared = {key: value_of(whole, key, formulas) for case in cases for key in case}
        pieces = [
            replace(
                whole,
                properties={**whole.properties, **declared},
                clauses=(*whole.clauses, tuple(cases)),
                constant=None,
            )
        ]
    for clause in b.clauses:
        failing = [a]
        for case in clause:
            failing = [piece for shape in failing for piece in subtract(shape, _of_case(case), formulas, fold=True)]
        pieces += failing
    outside = [ObjectShape(witnesses=(found,)) for rule in b.rules if (found := _breaking(rule, a, b, formulas))]
    outside += [ObjectShape(rules=(Property(keys, formulas.negation(values)),)) for keys, values in b.witnesses]
    if b.least:
        outside.append(ObjectShape(most=b.least - 1))
    if b.most is not None:
        outside.append(ObjectShape(least=b.most + 1))
    return pieces + [piece for other in outside if (piece := intersect(a, other, formulas))]


def _without_widths(formula: Formula) -> Formula:
    """For a part of what is subtracted, whose integer format must not narrow what is left."""
    shapes = formula.shapes
    if shapes is None or not any(number.width for number in shapes.numbers):
        return formula
    plain = tuple([number._replace(width=None) for number in shapes.numbers])
    return Formula(formula.place, replace(shapes, numbers=plain))


def _of_case(case: Case) -> ObjectShape:
    required = frozenset([key for key, demand in case.items() if demand.required])
    return ObjectShape({key: demand.values for key, demand in case.items()}, required)


def folded(shapes: tuple[ObjectShape, ...]) -> ObjectShape | None:
    """The union as one shape with a clause, if the shapes speak only of declared keys."""
    if any(it.rules or it.least or it.most is not None or it.witnesses or it.evaluated or it.clauses for it in shapes):
        return None
    cases = [{key: Demand(values, key in it.required) for key, values in it.properties.items()} for it in shapes]
    keys = dict.fromkeys([key for case in cases for key in case], ANY)
    return ObjectShape(keys, listed=dict.fromkeys([key for it in shapes for key in it.listed]), clauses=(tuple(cases),))


def _breaking(rule: Property, a: ObjectShape, b: ObjectShape, formulas: Formulas) -> Property | None:
    """The undeclared properties that `a` may have and that break a rule of `b`."""
    values = formulas.negation(rule.values)
    for keys, allowed in a.rules:
        if keys is ANY or keys is rule.keys:
            values = formulas.both(allowed, values)
    if formulas.is_empty(values):
        return None
    undeclared = strings_of(StringShape(banned=frozenset([*a.properties, *b.properties])))
    witness = Property(formulas.both(rule.keys, undeclared), values)
    possible = regions((*a.rules, witness), witness.keys, formulas)
    return witness if any(not formulas.is_empty(region.values) for region in possible) else None
