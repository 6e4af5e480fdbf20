"""Reads a pattern, in Python's dialect or in ECMA-262's with its Annex B, into a tree."""

from __future__ import annotations

import re

from maskwright.frontends.regex.classes import ClassReader, character, shorthand
from maskwright.frontends.regex.tree import END, PYTHON_END, START, Look, Loop, Tree, branches, chain, word_boundary
from maskwright.grammar import terms
from maskwright.grammar.terms import ANY_CHAR, MAX_COUNT, Kind, Term
from maskwright.work import Work, too_deep

_LITERAL = re.compile(r"[^\\\[(){|*+?^$.]+")
_VERBOSE_LITERAL = re.compile(r"[^\\\[(){|*+?^$.# \t-\r]+")
_VERBOSE_BLANK = re.compile(r"[ \t-\r]+|#[^\\\n]*(?:\\.[^\\\n]*)*", re.DOTALL)
_COUNTS = re.compile(r"\{([0-9]*)(?:(,)([0-9]*))?\}")
_NAMED_GROUP = re.compile(r"\(\?P?<(?:[^\W\d]|\$)[\w$]*>")
_FLAGS = re.compile(r"\(\?([aimsux]*)(?:-([imsx]+))?([:)])")
_COMMENT = re.compile(r"\(\?#(?:[^\\)]|\\.)*\)", re.DOTALL)

_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_LOOKS = {"(?=": (False, False), "(?!": (False, True), "(?<=": (True, False), "(?<!": (True, True)}
_IRREGULAR_GROUPS = {"(?>": "atomic groups", "(?P=": "backreferences", "(?(": "conditional groups"}

_PYTHON_DOT = terms.one_of("\n", negated=True)
_ECMA_DOT = terms.one_of("\n\r\u2028\u2029", negated=True)

Items = list[Tree | str]  # Literal characters stay a string until a quantifier or the end of the row takes them.


class Parser(ClassReader):
    """With `keeps_lazy`, lazy repeats stay loops; otherwise they match the same texts as greedy ones."""

    def __init__(self, text: str, work: Work, *, ecma: bool, keeps_lazy: bool = False) -> None:
        super().__init__(text, ecma, work)
        self.keeps_lazy = keeps_lazy
        self.first_assertion: int | None = None  # its column
        self.has_lazy = False

    def parse(self) -> Tree:
        text = self.text
        outer: list[tuple[list[Tree], Items, str, tuple[bool, bool] | None, int]] = []
        rows: list[Tree] = []
        items: Items = []
        repeatable = False
        while (at := self.at) < len(text):
            self.work.spend()
            symbol, verbose = text[at], "x" in self.flags
            if symbol == "[":
                items.append(self.bracketed())
            elif symbol in "*+?{" and (counts := self._counts(symbol)):
                if not repeatable:
                    self.fail(f"{symbol} has nothing to repeat; write \\{symbol} for the character", at)
                self._repeat(items, *counts)
                repeatable = False
                continue
            elif symbol == "(":
                if text.startswith("(?#", at) and (comment := _COMMENT.match(text, at)):
                    self.at = comment.end()
                    continue
                flags, repeatable = self.flags, False
                opens, look = self._group(at_start=not (outer or rows or items))
                if opens:
                    outer.append((rows, items, flags, look, at))
                    rows, items = [], []
                    if len(outer) > self.work.limits.nesting:
                        self.fail(too_deep(self.work.limits), at, limit="nesting")
                continue
            elif symbol == ")":
                if not outer:
                    self.fail("this ) closes nothing; write \\) for the character", at)
                group = branches([*rows, _row(items)])
                rows, items, self.flags, look, _ = outer.pop()
                items.append(Look(group, *look) if look else group)
                self.at += 1
            elif symbol == "|":
                rows.append(_row(items))
                items, repeatable, self.at = [], False, at + 1
                continue
            elif symbol in "^$\\" and (assertion := self._assertion(symbol)):
                items.append(assertion)
                self.first_assertion, repeatable = self.first_assertion or at + 1, False
                continue
            elif symbol == "\\":
                escaped = self.escape(in_class=False)
                if isinstance(escaped, int):
                    self._literal(items, chr(escaped))
                else:
                    items.append(escaped)
            elif symbol == ".":
                items.append(ANY_CHAR if "s" in self.flags else _ECMA_DOT if self.ecma else _PYTHON_DOT)
                self.at += 1
            elif verbose and (blank := _VERBOSE_BLANK.match(text, at)):
                self.at = blank.end()
                continue
            else:
                run = (_VERBOSE_LITERAL if verbose else _LITERAL).match(text, at)
                self.at = run.end() if run else at + 1
                self._literal(items, text[at : self.at])
            repeatable = True
        if outer:
            self.fail("this group is never closed; add ) or write \\(", outer[-1][-1])
        return branches([*rows, _row(items)])

    def _literal(self, items: Items, literal: str) -> None:
        if "i" in self.flags:
            self.work.spend(len(literal))
            items += [character(ord(letter), True, "a" in self.flags) for letter in literal]
        else:
            items.append(literal)

    def _counts(self, symbol: str) -> tuple[int, int | None] | None:
        """The counts of the quantifier at `at`, or None for a brace that is only a character."""
        start = self.at
        if symbol != "{":
            self.at += 1
            return _QUANTIFIERS[symbol]
        found = _COUNTS.match(self.text, start)
        if not found or not (found[1] or (found[2] and not self.ecma)):
            return None
        self.at = found.end()
        least = read_count(found[1])
        most = read_count(found[3]) if found[3] else None if found[2] else least
        if most is not None and most < least:
            self.fail("the least count is above the greatest; swap them", start)
        return least, most

    def _repeat(self, items: Items, least: int, most: int | None) -> None:
        item = items.pop()
        if isinstance(item, str):
            if len(item) > 1:
                items.append(item[:-1])
            item = character(ord(item[-1]))
        mode = self.text[self.at : self.at + 1]
        lazy = mode == "?" and self.keeps_lazy
        self.has_lazy |= lazy
        if type(item) is Term and not lazy:
            repeated: Tree = terms.repeat(item, least, most)
        else:
            repeated = Loop(item, least, most, lazy) if most != 0 else terms.EMPTY
        if mode == "?":
            self.at += 1
        elif mode == "+" and not self.ecma:
            if type(item) is not Term or item.kind is not Kind.CHARS:
                self.refuse("a possessive repeat is supported only for one character or class; drop the +", self.at)
            # It stops only where it cannot go on.
            stops = chain([repeated, Look(item, behind=False, negated=True)])
            repeated = stops if most is None else branches([terms.repeat(item, most, most), stops])
            self.at += 1
            self.first_assertion = self.first_assertion or self.at
        items.append(repeated)

    def _group(self, at_start: bool) -> tuple[bool, tuple[bool, bool] | None]:
        """Reads what follows a `(`. Returns whether a group opens and, for a look, its direction and negation."""
        text, start = self.text, self.at
        if not text.startswith("(?", start):
            self.at += 1
            return True, None
        if found := _FLAGS.match(text, start):
            added, removed, opens = found[1], found[2] or "", found[3] == ":"
            if not opens and (removed or not added or not at_start):
                self.fail("flags for the whole pattern must come first; write (?flags:...) for a part", start)
            if added or removed:
                self.flags = "".join(sorted({*self.flags, *added} - {*removed, "a" if "u" in added else "u"}))
            self.at = found.end()
            return opens, None
        if found := _NAMED_GROUP.match(text, start):
            self.at = found.end()
            return True, None
        for opening, look in _LOOKS.items():
            if text.startswith(opening, start):
                self.at += len(opening)
                self.first_assertion = self.first_assertion or start + 1
                return True, look
        for opening, name in _IRREGULAR_GROUPS.items():
            if text.startswith(opening, start):
                self.refuse(f"{name} are not supported; rewrite the pattern without them", start)
        self.fail("this is no known kind of group; write \\( for the character", start)

    def _assertion(self, symbol: str) -> Tree | None:
        if symbol != "\\":
            self.at += 1
            if "m" in self.flags:
                return Look(_ECMA_DOT if self.ecma else _PYTHON_DOT, behind=symbol == "^", negated=True)
            return START if symbol == "^" else END if self.ecma else PYTHON_END
        letter = self.text[self.at + 1 : self.at + 2]
        if letter in ("b", "B"):
            self.at += 2
            return word_boundary(shorthand("w", self.ecma, "a" in self.flags), negated=letter == "B")
        if letter in ("A", "Z", "z") and not self.ecma:
            self.at += 2
            return START if letter == "A" else END
        return None


def read_count(digits: str) -> int:
    """A count of any number of digits. Those too large to matter are all alike."""
    return min(int(digits.lstrip("0")[:12] or 0), MAX_COUNT + 1)


def _row(items: Items) -> Tree:
    trees: list[Tree] = []
    literal = ""
    for item in items:
        if isinstance(item, str):
            literal += item
            continue
        if literal:
            trees.append(literal_term(literal))
            literal = ""
        trees.append(item)
    if literal:
        trees.append(literal_term(literal))
    return trees[0] if len(trees) == 1 else chain(trees)


def literal_term(literal: str) -> Term:
    return character(ord(literal)) if len(literal) == 1 else terms.text(literal)
