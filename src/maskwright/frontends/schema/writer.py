"""Emits the intermediate form for formulas, in JSON."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache, partial

from maskwright.errors import GrammarError
from maskwright.frontends.schema import containers
from maskwright.frontends.schema.canonical import CanonicalWriter, is_open
from maskwright.frontends.schema.containers import either
from maskwright.frontends.schema.formulas import Formulas
from maskwright.frontends.schema.places import Place, Unsupported, placed, refusal
from maskwright.frontends.schema.policies import Policies
from maskwright.frontends.schema.punctuation import Layout, punctuation
from maskwright.frontends.schema.scalars import scalar_nodes
from maskwright.frontends.schema.shapes import ANY, NONE, ArrayShape, Formula, Shapes
from maskwright.frontends.schema.sources import TYPE_FORMULAS
from maskwright.frontends.schema.unique import listed_items
from maskwright.grammar.nodes import NO_MATCH, Node, Rule
from maskwright.work import Work


class Writer:
    def __init__(self, policies: Policies) -> None:
        self._policies, self._formulas, self._layout = policies, policies.formulas, policies.layout
        self._known: dict[int, dict[Formula, Node]] = defaultdict(lambda: {NONE: NO_MATCH})  # by depth
        self._pending: list[tuple[Rule, Shapes, Place, int]] = []
        self._canonical: CanonicalWriter | None = None

    def share_plain_values(self) -> None:
        """Takes the nodes of `true` and of each bare type from earlier compiles. None may then be changed."""
        if self._layout.indent is None and not self._policies.narrows_any:
            self._known[0].update(_plain_values(self._layout, self._policies.ordered))

    def write(self, formula: Formula) -> Node:
        """Containers are rules that are filled in from a list, so that no schema is too deep for the stack."""
        root, place = None, formula.place
        try:
            root = self._known[0].get(formula) or self._new_value(formula, 0)
            while self._pending:
                rule, shapes, place, depth = self._pending.pop()
                rule.body = self._alternatives(shapes, depth)
            if self._canonical:
                self._canonical.finish()
        except Unsupported as error:
            raise refusal(place, str(error)) from None
        except GrammarError as error:
            raise placed(error, place) from None
        return root

    def _inner(self, depth: int) -> containers.Inner:
        known = self._known[depth]
        return lambda position, formula: known.get(formula) or self._new_value(formula, depth)

    def _new_value(self, formula: Formula, depth: int) -> Node:
        shapes = self._policies.shapes(formula)
        node: Node
        if shapes.arrays or shapes.objects:
            node = Rule()
            self._pending.append((node, shapes, formula.place, depth))
        else:
            node = either(scalar_nodes(shapes, self._formulas.work))
        self._known[depth][formula] = node
        return node

    def _alternatives(self, shapes: Shapes, depth: int) -> Node:
        policies, marks = self._policies, punctuation(self._layout, depth)
        inner = self._inner(self._layout.deeper(depth))
        has_scalars = shapes.literals or shapes.numbers or shapes.strings
        nodes = scalar_nodes(shapes, self._formulas.work) if has_scalars else []
        for array in shapes.arrays:
            nodes.append(containers.array(array, marks, inner, partial(self._unique_items, depth), policies))
        for shape in shapes.objects:
            for roster in policies.rosters(shape):
                members = containers.members(roster, marks, inner, self._formulas.work, ordered=policies.ordered)
                nodes.append(containers.in_braces(members, marks))
        return either(nodes)

    def _unique_items(self, depth: int, shape: ArrayShape) -> Node:
        policies, marks = self._policies, punctuation(self._layout, depth)
        if listed := listed_items(shape, marks, policies, with_constants=policies.dumps_constants):
            return listed
        if self._formulas.may_relax and is_open(shape, policies):
            raise Unsupported("uniqueItems over open or untyped items would narrow how they are written")
        self._canonical = self._canonical or CanonicalWriter(policies)
        return self._canonical.unique_items(shape, depth)


@lru_cache(maxsize=64)
def _plain_values(layout: Layout, ordered: bool) -> dict[Formula, Node]:
    formulas = Formulas(Work(), relax=False)
    writer = Writer(Policies(formulas, layout, ordered=ordered, close=False, strings=(), own_blanks=False))
    return {formula: writer.write(formula) for formula in (ANY, *TYPE_FORMULAS.values())}
