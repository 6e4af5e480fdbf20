"""Emits the intermediate form for formulas, in JSON."""

from __future__ import annotations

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
from maskwright.frontends.schema.shapes import NONE, ArrayShape, Formula, Shapes
from maskwright.frontends.schema.sources import USUAL_FORMULAS
from maskwright.frontends.schema.unique import listed_items
from maskwright.grammar.nodes import NO_MATCH, Node, Rule
from maskwright.work import Work


class Writer:
    """It fills in one container at a time, and knows the depth of that one."""

    def __init__(self, policies: Policies) -> None:
        self._policies, self._formulas, self._layout = policies, policies.formulas, policies.layout
        self._nodes: dict[Formula, Node] = {NONE: NO_MATCH}  # of the values at `_depth`
        self._nodes_by_depth = {0: self._nodes}
        self._depth = 0
        self._pending: list[tuple[Rule, Shapes, Place, int]] = []
        self._canonical: CanonicalWriter | None = None

    def share_plain_values(self) -> None:
        """Takes the nodes of `true` and of the usual bare types from earlier compiles. None may then be changed."""
        if self._layout.indent is None and not self._policies.narrows_any:
            self._nodes_by_depth[0] = _plain_values(self._layout, self._policies.ordered) | self._nodes_by_depth[0]

    def write(self, formula: Formula) -> Node:
        """Containers are rules that are filled in from a list, so that no schema is too deep for the stack."""
        place = formula.place
        try:
            self._depth, self._nodes = 0, self._nodes_by_depth[0]
            root = self._value(None, formula)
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

    def _value(self, position: str | int | None, formula: Formula) -> Node:
        """A value is written alike at every position."""
        if formula in self._nodes:
            return self._nodes[formula]
        shapes = self._policies.shapes(formula)
        node: Node
        if shapes.arrays or shapes.objects:
            node = Rule()
            self._pending.append((node, shapes, formula.place, self._depth))
        else:
            node = either(scalar_nodes(shapes, self._formulas.work))
        self._nodes[formula] = node
        return node

    def _alternatives(self, shapes: Shapes, depth: int) -> Node:
        policies, marks = self._policies, punctuation(self._layout, depth)
        if self._layout.indent is not None:
            self._depth = self._layout.deeper(depth)
            self._nodes = self._nodes_by_depth.setdefault(self._depth, {NONE: NO_MATCH})
        has_scalars = shapes.literals or shapes.numbers or shapes.strings
        nodes = scalar_nodes(shapes, self._formulas.work) if has_scalars else []
        for array in shapes.arrays:
            nodes.append(containers.array(array, marks, self._value, partial(self._unique_items, depth), policies))
        for shape in shapes.objects:
            for roster in policies.rosters(shape):
                members = containers.members(roster, marks, self._value, self._formulas.work, ordered=policies.ordered)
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
    return {formula: writer.write(formula) for formula in USUAL_FORMULAS}
