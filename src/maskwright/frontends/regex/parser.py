"""Reads a pattern of any dialect into a tree."""

from __future__ import annotations

import re
from itertools import groupby
from operator import itemgetter

from maskwright.frontends.regex.classes import ClassReader, character
from maskwright.frontends.regex.dialects import Dialect, SecondRepeat
from maskwright.frontends.regex.literals import caseless_terms, letters_term, literal_term, only_letter
from maskwright.frontends.regex.tree import Look, Loop, Tree, branches, chain, line_edge, word_boundary
from maskwright.frontends.regex.unicode import Casing
from maskwright.grammar import terms
from maskwright.grammar.terms import ANY_CHAR, MAX_COUNT, Kind, Term
from maskwright.work import Work, too_deep

_LITERAL = re.compile(r"[^\\\[(){|*+?^$.]+")
_VERBOSE_LITERAL = re.compile(r"[^\\\[(){|*+?^$.#\s]+")
_FLAGS = re.compile(r"\?([A-Za-z]*)(?:-([A-Za-z]+))?([:)])")
_COMMENT = re.compile(r"\(\?#(?:[^\\)]|\\.)*\)", re.DOTALL)

_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_LOOKS = {"?=": (False, False), "?!": (False, True), "?<=": (True, False), "?<!": (True, True)}
_IRREGULAR_GROUPS = {"?>": "atomic groups", "?P=": "backreferences", "?(": "conditional groups"}
_IN_CRLF_LINE = terms.one_of("\r\n", negated=True)

Letters = tuple[str, Casing | None]
Items = list[Tree | Letters]  # Literal characters stay letters until a quantifier or the end of the row takes them.


class Parser(ClassReader):
    """With `keeps_lazy`, lazy repeats stay loops; otherwise they match the same texts as greedy ones."""

    def __init__(
        self, text: str, work: Work, dialect: Dialect, *, flags: str | None = None, keeps_lazy: bool = False
    ) -> None:
        super().__init__(text, work, dialect, dialect.flags if flags is None else flags)
        self.keeps_lazy = keeps_lazy
        self.first_assertion: int | None = None  # its column

    def parse(self) -> Tree:
        text = self.text
        repeats_anything = self.dialect.second_repeat is SecondRepeat.NESTED
        outer: list[tuple[list[Tree], Items, str, tuple[bool, bool] | None, int]] = []
        rows: list[Tree] = []
        items: Items = []
        repeatable = False
        while (at := self.at) < len(text):
            self.work.spend()
            symbol, verbose = text[at], "x" in self.flags
            if symbol == "[":
                items.append(self._class())
            elif symbol in "*+?{" and (counts := self._counts(symbol)):
                if not repeatable:
                    self.fail(f"{symbol} has nothing to repeat; write \\{symbol} for the character", at)
                self._repeat(items, *counts)
                repeatable = repeats_anything
                continue
            elif symbol == "(":
                if text.startswith("(?#", at) and (comment := _COMMENT.match(text, at)):
                    self.at = comment.end()
                    continue
                flags, repeatable = self.flags, False
                opens, look = self._group()
                if opens:
                    outer.append((rows, items, flags, look, at))
                    rows, items = [], []
                    if len(outer) > self.work.limits.nesting:
                        self.fail(too_deep(self.work.limits), at, limit="nesting")
                continue
            elif symbol == ")":
                if not outer:
                    self.fail("this ) closes nothing; write \\) for the character", at)
                group = branches([*rows, self._row(items)])
                rows, items, self.flags, look, _ = outer.pop()
                items.append(Look(group, *look) if look else group)
                self.at += 1
            elif symbol == "|":
                rows.append(self._row(items))
                items, repeatable, self.at = [], False, at + 1
                continue
            elif symbol in "^$\\" and (assertion := self._assertion(symbol)):
                items.append(assertion)
                self.first_assertion, repeatable = self.first_assertion or at + 1, repeats_anything
                continue
            elif symbol == "\\":
                escaped = self.escape(in_class=False)
                items.append((chr(escaped), self.casing()) if isinstance(escaped, int) else escaped)
            elif symbol == ".":
                items.append(ANY_CHAR if "s" in self.flags else self._in_line())
                self.at += 1
            elif verbose and (blank := self.dialect.blank.match(text, at)):
                self.at = blank.end()
                continue
            else:
                run = (_VERBOSE_LITERAL if verbose else _LITERAL).match(text, at)
                self.at = run.end() if run else at + 1
                items.append((text[at : self.at], self.casing()))
            repeatable = True
        if outer:
            self.fail("this group is never closed; add ) or write \\(", outer[-1][-1])
        return branches([*rows, self._row(items)])

    def _class(self) -> Term | Letters:
        """A class of one character is a way to write that character, as in `<[|]end[|]>`."""
        members = self.bracketed()
        letter = only_letter(members)
        return (letter, self.casing()) if letter else members

    def _row(self, items: Items) -> Tree:
        trees: list[Tree] = []
        run: list[Letters] = []
        for item in items:
            if isinstance(item, tuple):
                run.append(item)
                continue
            if run:
                trees += self._literal(run)
                run = []
            trees.append(item)
        if run:
            trees += self._literal(run)
        return trees[0] if len(trees) == 1 else chain(trees)

    def _literal(self, run: list[Letters]) -> list[Term]:
        if len(run) > 1:
            run = [("".join([it for it, _ in alike]), casing) for casing, alike in groupby(run, itemgetter(1))]
        row: list[Term] = []
        for literal, casing in run:
            if casing:
                self.work.spend(len(literal))
                row += caseless_terms(literal, casing, self.dialect.names_tokens)
            else:
                row.append(literal_term(literal) if self.dialect.names_tokens else letters_term(literal))
        return row

    def _counts(self, symbol: str) -> tuple[int, int | None] | None:
        """The counts of the quantifier at `at`, or None for a brace that is only a character."""
        start = self.at
        if symbol != "{":
            self.at += 1
            return _QUANTIFIERS[symbol]
        if not (found := self.dialect.counts.match(self.text, start)):
            if not self.dialect.has_bare_braces:
                self.fail("expected counts such as {2}, {2,} or {0,5}; write \\{ for the character", start)
            return None
        self.at = found.end()
        least = read_count(found[1])
        most = read_count(found[3]) if found[3] else None if found[2] else least
        if most is not None and most < least:
            self.fail("the least count is above the greatest; swap them", start)
        self.skip_inner_blanks()
        return least, most

    def _repeat(self, items: Items, least: int, most: int | None) -> None:
        item = items.pop()
        if isinstance(item, tuple):
            letters, casing = item
            if len(letters) > 1:
                items.append((letters[:-1], casing))
            item = character(ord(letters[-1]), casing)
        mode = self.text[self.at : self.at + 1]
        lazy = self.keeps_lazy and (mode == "?") != ("U" in self.flags)
        if type(item) is Term and not lazy:
            repeated: Tree = terms.repeat(item, least, most)
        else:
            repeated = Loop(item, least, most, lazy) if most != 0 else terms.EMPTY
        if mode == "?":
            self.at += 1
        elif mode == "+" and self.dialect.second_repeat is SecondRepeat.POSSESSIVE:
            if type(item) is not Term or item.kind is not Kind.CHARS:
                self.refuse("a possessive repeat is supported only for one character or class; drop the +", self.at)
            # It stops only where it cannot go on.
            stops = chain([repeated, Look(item, behind=False, negated=True)])
            repeated = stops if most is None else branches([terms.repeat(item, most, most), stops])
            self.at += 1
            self.first_assertion = self.first_assertion or self.at
        items.append(repeated)

    def _group(self) -> tuple[bool, tuple[bool, bool] | None]:
        """Reads the start of a group. Returns whether a group opens and, for a look, its direction and negation."""
        text, start = self.text, self.at
        self.at += 1
        self.skip_inner_blanks()
        if not text.startswith("?", self.at):
            return True, None
        if (found := _FLAGS.match(text, self.at)) and found[0] != "?)":
            if found[0] != "?:":
                self._set_flags(found[1], found[2] or "", start)
            self.at = found.end()
            return found[3] == ":", None
        if found := self.dialect.group_name.match(text, self.at):
            self.at = found.end()
            return True, None
        for opening, look in _LOOKS.items():
            if text.startswith(opening, self.at):
                self.at += len(opening)
                self.first_assertion = self.first_assertion or start + 1
                return True, look
        for opening, name in _IRREGULAR_GROUPS.items():
            if text.startswith(opening, self.at):
                self.refuse(f"{name} are not supported; rewrite the pattern without them", start)
        self.fail("this is no known kind of group; write \\( for the character", start)

    def _set_flags(self, added: str, removed: str, start: int) -> None:
        """They hold up to the end of the group, in its later alternatives too."""
        if (added + removed).strip(letters := self.dialect.flag_letters):
            self.fail(f"the flags of this dialect are {', '.join(letters)}; write \\( for the character", start)
        flags = {*self.flags, *added} - {*removed, "u"}
        if "u" in removed:
            flags.add("a")
        elif "u" in added:
            flags.discard("a")
        self.flags = "".join(sorted(flags))

    def _assertion(self, symbol: str) -> Tree | None:
        text, at = self.text, self.at
        spelling = text[at : at + 2] if symbol == "\\" else symbol
        if anchor := self.dialect.anchors.get(spelling):
            self.at += len(spelling)
            is_line_edge = symbol != "\\" and "m" in self.flags
            return line_edge(self._in_line(), symbol == "^", "R" in self.flags) if is_line_edge else anchor
        if spelling not in self.dialect.boundaries:
            return None
        spelling = next(longest for longest in self.dialect.boundaries if text.startswith(longest, at))
        self.at += len(spelling)
        return word_boundary(self.shorthand("w"), self.dialect.boundaries[spelling])

    def _in_line(self) -> Term:
        return _IN_CRLF_LINE if "R" in self.flags else self.dialect.in_line


def read_count(digits: str) -> int:
    """A count of any number of digits. Those too large to matter are all alike."""
    return min(int(digits.lstrip("0")[:12] or 0), MAX_COUNT + 1)
