"""What the grammars in one text share. The parts that few grammars need are imported and made on first use."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from maskwright.frontends.lark.definitions import Module
from maskwright.frontends.lark.edges import Edges
from maskwright.frontends.lark.terminals import Terminals
from maskwright.frontends.lark.words import Syntax, Word, placed
from maskwright.grammar.nodes import Node, Rule
from maskwright.work import Work

if TYPE_CHECKING:
    from maskwright.frontends.lark.assertions import Assertions
    from maskwright.frontends.lark.rivals import Heads
    from maskwright.frontends.lark.states import States


class Shared:
    def __init__(self, functions: list[Syntax], work: Work) -> None:
        self._functions = functions
        self.work, self.edges, self.terminals = work, Edges(work), Terminals(work)
        self.schemas: dict[str, Node] = {}
        self.modules: list[Module] = []
        self.lazy_rules: list[Word] = []
        self._may_hold_guards = False
        if functions:  # All are checked, also those that no rule reaches.
            self.states = self._read_states()

    @cached_property
    def states(self) -> States:
        return self._read_states()

    def _read_states(self) -> States:
        from maskwright.frontends.lark.states import States

        return States(self._functions, self.work)

    @cached_property
    def assertions(self) -> Assertions:
        from maskwright.frontends.lark.assertions import Assertions

        self._may_hold_guards = True
        return Assertions(self.edges)

    @cached_property
    def heads(self) -> Heads:
        from maskwright.frontends.lark.rivals import Heads

        return Heads(self.work)

    def resolved(self, root: Rule) -> Rule:
        """The same language, without guards, and with the lazy rules winning."""
        guards = self.assertions.guards if self._may_hold_guards else []
        if not guards and not self.lazy_rules:
            return root

        from maskwright.frontends.lark.resolution import without_guards
        from maskwright.frontends.lark.rivals import with_lazy_rules_winning

        if looking := next((guard.where for guard in guards if guard.where), None):
            with placed(looking, "with this and any other terminals that look outside themselves, "):
                root = without_guards(root, self.work)
        elif guards:
            root = without_guards(root, self.work)
        if self.lazy_rules:
            with placed(self.lazy_rules[0], "with this and any other lazy rules, "):
                root = with_lazy_rules_winning(root, self.work)
        return root
