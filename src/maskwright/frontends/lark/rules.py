"""Turns the rules of a Lark grammar into nodes. A template or a parametric rule is built once for each use of it."""

from __future__ import annotations

from collections.abc import Hashable

from maskwright._core import lark_node
from maskwright.errors import GrammarError
from maskwright.frontends.folding import Foreign
from maskwright.frontends.lark.closed import as_node, closed_term, stays_inside
from maskwright.frontends.lark.definitions import Definition, Module
from maskwright.frontends.lark.graph import may_go_on
from maskwright.frontends.lark.ignoring import Gaps
from maskwright.frontends.lark.literals import string_term, string_text, token_node
from maskwright.frontends.lark.shared import Shared
from maskwright.frontends.lark.syntax import read_source
from maskwright.frontends.lark.terminals import is_regular
from maskwright.frontends.lark.words import Expression, Syntax, Word, fail, origin, placed
from maskwright.frontends.regex.literals import literal_term
from maskwright.frontends.schema import Schema
from maskwright.grammar.nodes import NO_MATCH, Node, Rule, Sequence, Terminal
from maskwright.grammar.terms import EMPTY, Term
from maskwright.work import Work


class _Scope:
    """Of one use of a rule. A word among the `arguments` names a template that is passed to another."""

    def __init__(self, arguments: dict[str, Node | Word], state: int | None) -> None:
        self.arguments, self.state = arguments, state


_PLAIN_SCOPE = _Scope({}, None)


def read_grammar(text: str, work: Work, start: str) -> Rule:
    source = read_source(text, work)
    module = Module(source.statements, source.is_extended, work)
    if start not in module.definitions or start.isupper():
        raise GrammarError(f"there is no rule named {start!r} to start from; define it, or pass start=")
    shared = Shared(source.functions, work)
    root = _Builder(module, shared).build(start, is_nested=False)
    for built in shared.modules:
        built.definitions.clear()  # Without this cycle the syntax is freed at once, not by the collector.
    return shared.resolved(root)


def _ends_at_a_token(tree: Expression) -> bool:
    """Whether a body is terminals and then a token, which is its first match since no class matches that."""
    *others, last = tree.parts if isinstance(tree, Syntax) and tree.kind == "sequence" and tree.parts else [tree]
    return last.kind == "token" and all(map(is_regular, others))


class _Builder:
    def __init__(self, module: Module, shared: Shared) -> None:
        self.module, self.shared, self.work = module, shared, shared.work
        shared.modules.append(module)
        self.known: dict[Hashable, Node] = {}  # A plain rule, a terminal or a literal is known by its text.
        self.unbuilt: list[tuple[Rule, Definition, _Scope]] = []
        self.counting: list[Node] = []  # the repeats that are more than a `?`, a `*` or a `+`
        ignored = list(map(self.terminal, module.ignored))
        self.gaps = Gaps(ignored, shared, once=module.is_set("ignore_once"))

    def build(self, start: str, *, is_nested: bool) -> Rule:
        root = self.call(self.module.definitions[start].name, [])
        assert isinstance(root, Rule)
        if not self.module.is_extended:  # To Lark, unused rules must be well formed too.
            for name, definition in self.module.definitions.items():
                is_plain = definition.name.kind == "rule" and not definition.head.parameters
                if is_plain and definition.bodies and name != start:
                    self.add_rule(name, definition, _PLAIN_SCOPE)
        while self.unbuilt:
            rule, definition, scope = self.unbuilt.pop()
            if scope.state is None:
                rule.body = self.body(definition, scope)
            else:
                with placed(definition.name, "each state that this rule reaches is built as a rule of its own, and "):
                    rule.body = self.body(definition, scope)
        self.gaps.keep_whole(root, self.counting)
        return root if self.gaps.is_empty else Rule(Sequence(self.with_outer_gaps(root, is_nested)), origin=root.origin)

    def with_outer_gaps(self, root: Rule, is_nested: bool) -> list[Node]:
        """Lark ignores text before and after all terminals, and xgrammar after them. llguidance does so only where
        another terminal could follow one."""
        if self.module.directive == "%grammar_options":
            may_start, may_end = self.module.is_set("allow_initial_skip"), True
        elif self.module.directive or is_nested:
            may_start = not is_nested and any(module.is_set("allow_initial_skip") for module in self.shared.modules)
            may_end = may_go_on(root, self.work)
        else:
            may_start = may_end = True
        before = [] if may_start else [self.gaps.none_here]
        after = [self.gaps.at_end()] if may_end else []
        return [*before, root, *after]

    def call(self, name: Word, values: list[Node | Word], state: int | None = None) -> Node:
        is_plain = not values and state is None
        key = name.text if is_plain else (name.text, state, *[it.text if isinstance(it, Word) else it for it in values])
        if key not in self.known:
            definition = self.module.concrete(name)
            parameters, has_state, _ = definition.head
            if len(values) != len(parameters):
                fail(f"{name.text} takes {len(parameters)} arguments, not {len(values)}", name)
            if has_state and state is None:
                fail(f"{name.text} needs a state, as in {name.text}::0", name)
            if state is not None and not has_state:
                fail(f"{name.text} takes no state; define it as {name.text}::_, or remove this one", name)
            scope = _PLAIN_SCOPE if is_plain else _Scope(dict(zip(parameters, values, strict=True)), state)
            self.add_rule(key, definition, scope)
        return self.known[key]

    def add_rule(self, key: Hashable, definition: Definition, scope: _Scope) -> None:
        rule = self.known[key] = Rule(origin=origin(definition.name))
        self.unbuilt.append((rule, definition, scope))

    def body(self, definition: Definition, scope: _Scope) -> Node:
        bodies = definition.bodies
        tree = bodies[0][1] if len(bodies) == 1 else Syntax("choice", definition.name, [body for _, body in bodies])
        return self.with_options(tree, definition, scope) if definition.head.options else self.node(tree, scope)

    def with_options(self, tree: Expression, definition: Definition, scope: _Scope) -> Node:
        from maskwright.frontends.lark.options import read_options  # Few grammars need it.

        self.work.spend()
        options = read_options(definition)
        ends_by_itself = options.stop is None and options.most_characters is None and _ends_at_a_token(tree)
        if options.ending and not ends_by_itself:
            terms = self.shared.terminals
            stop = terms.term(options.stop, self.module) if options.stop else EMPTY
            self.shared.lazy_rules.extend([definition.name] if options.is_lazy else [])
            with placed(options.ending):
                return options.ended(terms.term(tree, self.module), stop, self.gaps, self.shared.heads)
        if options.most_tokens is not None and is_regular(tree):  # To llguidance, this is one terminal.
            return self.gaps.before(options.wrapped(as_node(self.terminal(tree))))
        node = self.node(tree, scope)
        wrapped = options.wrapped(node)
        return node if wrapped is node else self.gaps.before(wrapped)

    def node(self, tree: Expression, scope: _Scope) -> Node:
        known = {} if scope.arguments else self.known  # A parameter hides the rule of its name.
        edit_row = self.merge_stops if self.module.is_extended else None
        node, steps = lark_node(tree, known, self.operand, scope, edit_row, self.counting)
        self.work.spend(steps)
        return node

    def operand(self, tree: Expression, scope: _Scope) -> Node:
        """The node of anything but a sequence, a choice or a repeat."""
        if isinstance(tree, Word):
            if tree.kind != "rule":
                return self.leaf((tree.kind, tree.text) if tree.kind[0] == "%" else tree.text, tree)
            meant = scope.arguments.get(tree.text, tree)
            return self.call(meant, []) if isinstance(meant, Word) else meant
        kind, word, parts = tree.kind, tree.word, tree.parts
        if kind == "%if" and self.shared.states.holds(parts[1], scope.state):
            return self.node(parts[0], scope)
        self.work.spend(1 if kind == "%if" else len(parts))
        if kind == "%if":
            return NO_MATCH
        if kind == "::":
            return self.call(word, [], self.shared.states.after(parts[0], scope.state))
        if kind == "template":
            if not isinstance(name := scope.arguments.get(word.text, word), Word):
                fail(f"{word.text} is not a template here", word)
            return self.call(name, [self.argument(part, scope) for part in parts])
        return self.leaf(id(tree), tree)

    def merge_stops(self, parts: list[Expression], items: list[Node]) -> None:
        items[1:] = map(self.after_stop, parts, parts[1:], items[1:])

    def after_stop(self, before: Expression, tree: Expression, node: Node) -> Node:
        """To llguidance, a string that repeats the `stop` of the rule before it is that very stop, written once."""
        if not (isinstance(before, Word) and before.text in self.module.definitions):
            return node
        stop = self.exact_text(self.module.definitions[before.text].head.options.get("stop"))
        if stop and (text := self.exact_text(tree)) and text.startswith(stop):
            return Terminal(literal_term(text.removeprefix(stop)))
        return node

    def exact_text(self, tree: Expression | None) -> str | None:
        """The text of a string without the flag `i`."""
        if isinstance(tree, Word) and tree.kind == "string" and tree.text.endswith('"'):
            return string_text(tree, self.module.is_extended)
        return None

    def argument(self, tree: Expression, scope: _Scope) -> Node | Word:
        if isinstance(tree, Word) and tree.kind == "rule":
            meant = scope.arguments.get(tree.text, tree)
            if isinstance(meant, Word) and self.module.find(meant).head.parameters:
                return meant
        return self.node(tree, scope)

    def leaf(self, key: Hashable, tree: Expression) -> Node:
        if key not in self.known:
            if isinstance(tree, Syntax) and tree.kind == "%lark":
                self.known[key] = self.gaps.embed(self.nested(tree))
            elif isinstance(tree, Word) and tree.kind == "%json":
                self.known[key] = self.gaps.embed(self.json(tree))
            elif isinstance(tree, Word) and tree.kind == "token":
                self.known[key] = self.gaps.before(token_node(tree, self.work))
            else:
                self.known[key] = self.gaps.before(self.terminal(tree))
        return self.known[key]

    def terminal(self, tree: Expression) -> Term | Node:
        if isinstance(tree, Word) and tree.kind == "string":  # Most terminals are these.
            return string_term(tree, self.module.is_extended, self.work)
        pattern = self.shared.terminals.pattern(tree, self.module)
        with placed(tree, "in this terminal: "):
            if stays_inside(pattern.tree):
                return closed_term(pattern.tree, self.work)
        return self.shared.assertions.terminal(pattern.tree, tree)

    def nested(self, tree: Syntax) -> Node:
        module = Module(tree.parts, True, self.work)
        if "start" not in module.definitions:
            fail("this grammar has no rule named start; define one", tree)
        return _Builder(module, self.shared).build("start", is_nested=True)

    def json(self, word: Word) -> Node:
        if word.text not in self.shared.schemas:
            with placed(word, "in this schema: "):
                schema = Schema(word.text, self.work)
                self.shared.schemas[word.text] = Foreign(schema.json(schema.root))
        return self.shared.schemas[word.text]
