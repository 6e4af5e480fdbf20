"""Puts a terminal together from its literals. As in Lark, the whole of it is one regular expression."""

from __future__ import annotations

from maskwright.frontends.lark.closed import closed_term, stays_inside
from maskwright.frontends.lark.definitions import Definition, Module, json_object
from maskwright.frontends.lark.literals import Pattern, range_pattern, regex_pattern, string_pattern
from maskwright.frontends.lark.words import Expression, Syntax, Word, fail, placed
from maskwright.frontends.regex.conditions import lettered_meet
from maskwright.frontends.regex.tree import Loop, Tree, branches, chain
from maskwright.frontends.substrings import substring_term
from maskwright.grammar.terms import EMPTY, Term, repeat
from maskwright.work import Work, too_deep

_WORDS = r"\p{White_Space}+|[\p{Alphabetic}\p{N}_]+|[^\p{White_Space}\p{Alphabetic}\p{N}_]+"
_NOT_IN_TERMINALS = {
    **dict.fromkeys(("rule", "template", "::"), "a rule; give it an upper-case name"),
    **{kind: f"{kind}; move that to a rule" for kind in ("%json", "%lark", "%if")},
    "token": "a token; move that to a rule, or quote its letters",
}


def is_regular(tree: Expression) -> bool:
    """Whether an expression could be the body of a terminal."""
    if tree.kind in _NOT_IN_TERMINALS:
        return False
    return isinstance(tree, Word) or all(is_regular(part) for part in tree.parts if isinstance(part, Expression))


class Terminals:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.named: dict[Definition, Pattern | None] = {}  # None while it is being put together

    def pattern(self, tree: Expression, module: Module) -> Pattern:
        with placed(tree, "in this terminal: "):
            return self._pattern(tree, module, 0)

    def term(self, tree: Expression, module: Module, depth: int = 0) -> Term:
        """The texts of an expression that must be judged by itself."""
        with placed(tree, "in this terminal: "):
            pattern = self._pattern(tree, module, depth)
            if not stays_inside(pattern.tree):
                fail("under &, ~ or a rule's options, nothing may look outside the pattern; move the look", tree)
            return closed_term(pattern.tree, self.work)

    def _pattern(self, tree: Expression, module: Module, depth: int) -> Pattern:
        if depth >= 3 * self.work.limits.nesting:  # A group is up to three levels: count, alternatives and items.
            fail(too_deep(self.work.limits), tree, limit="nesting")
        if tree.kind in _NOT_IN_TERMINALS:
            holder = "a terminal, or a rule with lazy, stop, suffix or max_chars,"
            fail(f"{holder} cannot use {_NOT_IN_TERMINALS[tree.kind]}", tree)
        if isinstance(tree, Syntax):
            pattern = self._composite(tree, module, depth + 1)
        elif tree.kind == "terminal":
            pattern = self._named(tree, module, depth + 1)
        elif tree.kind == "string":
            pattern = string_pattern(tree, module.is_extended, self.work)
        else:
            with placed(tree, "in this terminal: "):
                is_plain = tree.kind == "regex"
                pattern = regex_pattern(tree, module.is_extended, self.work) if is_plain else self._substring(tree)
        self.work.spend(1 + pattern.size // (64 if isinstance(pattern.tree, Term) else 8))  # A tree is walked whole.
        return pattern

    def _composite(self, tree: Syntax, module: Module, depth: int) -> Pattern:
        kind, parts = tree.kind, tree.parts
        if kind == "range":
            return range_pattern(tree, module.is_extended)
        if kind in ("&", "~"):
            return self._meet(parts if kind == "&" else [tree], module, depth)
        if kind == "repeat":
            item, least, most = self._pattern(parts[0], module, depth), parts[1], parts[2]
            size = item.size + len(f"(?:){{{least},{'' if most is None else most}}}")
            return Pattern(_repeated(item.tree, least, most), size)
        items = [self._pattern(part, module, depth) for part in parts]
        if kind == "choice":
            return _alternatives(items)
        return Pattern(chain([item.tree for item in items]), sum(item.size for item in items))

    def _meet(self, operands: list[Expression], module: Module, depth: int) -> Pattern:
        before = self.work.left
        required, excluded = [], []
        for operand in operands:
            if isinstance(operand, Syntax) and operand.kind == "~":
                excluded.append(self.term(operand.parts[0], module, depth))
            else:
                required.append(self.term(operand, module, depth))
        # The operands' work stands in for their size, so that terminals which double one another stay bounded.
        return Pattern(lettered_meet(required, excluded, self.work), before - self.work.left)

    def _named(self, name: Word, module: Module, depth: int) -> Pattern:
        definition = module.concrete(name)
        if definition not in self.named:
            self.named[definition] = None
            whole = _alternatives([self._pattern(body, home, depth) for home, body in definition.bodies])
            is_imported = definition.bodies[0][0] is not module
            if is_imported and module.is_extended and stays_inside(whole.tree):
                # llguidance's own ESCAPED_STRING and C_COMMENT end where they close, whatever follows them.
                whole = Pattern(closed_term(whole.tree, self.work), whole.size)
            self.named[definition] = whole
        pattern = self.named[definition]
        if pattern is None:
            fail(f"the terminal {name.text} uses itself; only rules can, so give it a lower-case name", name)
        return pattern

    def _substring(self, word: Word) -> Pattern:
        match list(json_object(word).items()):
            case [("substring_chars", str(text))]:
                chunks = list(text)
            case [("substring_words", str(text))]:
                import regex  # It takes longer than a compile.

                chunks = regex.findall(_WORDS, text)
            case [("substring_chunks", list(chunks))] if all(isinstance(chunk, str) for chunk in chunks):
                pass
            case _:
                fail("%regex takes one of substring_words or substring_chars, or a list of substring_chunks", word)
        return Pattern(substring_term(chunks, self.work), len(word.text))


def _repeated(item: Tree, least: int, most: int | None) -> Tree:
    if isinstance(item, Term):
        return repeat(item, least, most)
    return EMPTY if most == 0 else Loop(item, least, most)


def _alternatives(items: list[Pattern]) -> Pattern:
    if len(items) == 1:
        return items[0]
    longest_first = sorted(items, key=lambda item: item.size, reverse=True)
    size = len("(?:)") + sum(item.size for item in items) + len(items) - 1
    return Pattern(branches([item.tree for item in longest_first]), size)
