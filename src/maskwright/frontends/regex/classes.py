"""Reads bracketed classes: flat ones, as Python and ECMA-262 have them, and Rust's, which are sets that combine."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property, lru_cache

from maskwright.errors import GrammarError
from maskwright.frontends.regex.dialects import Dialect, Sets
from maskwright.frontends.regex.escapes import EscapeReader
from maskwright.frontends.regex.tree import ranges, without
from maskwright.frontends.regex.unicode import POSIX_CLASSES, Casing, Ranges, in_any_case
from maskwright.grammar.terms import Term, chars
from maskwright.work import Work, remembered, too_deep

_SHORT_CLASS = re.compile(r"\[\^?(?:[^\\]|\\.)(?:[^\\\]]|\\.){0,200}\]", re.DOTALL)
_PLAIN_MEMBER = re.compile(r"([^\\\[\]-])(?:-([^\\\[\]-]))?(?!-)")
_POSIX = re.compile(rf"\[:(\^?)({'|'.join(POSIX_CLASSES)}):\]")
_SET_MARK = re.compile(rf"&&\[|--\[|{_POSIX.pattern}")
_OPERATORS: dict[str, Callable[[Term, Term], Term]] = {
    "&&": lambda left, right: without(left, without(left, right)),
    "--": without,
    "~~": lambda left, right: chars(ranges(without(left, right)) + ranges(without(right, left))),
}

Member = tuple[int, int] | Term  # a range as written, or a class that has its other cases already


@lru_cache(maxsize=4096)
def character(point: int, casing: Casing | None = None) -> Term:
    return chars(in_any_case([(point, point)], casing))


@remembered(1024)  # A few classes recur in most patterns.
def _short_class(key: tuple[str, Dialect, str], work: Work) -> Term | None:
    """The class of a source in a dialect under some flags, or None unless the source is just one flat class."""
    source, dialect, flags = key
    reader = ClassReader(source, work, dialect, flags)
    try:
        term = reader.flat_class()
    except GrammarError as error:
        if error.limit:
            raise
        return None
    return term if reader.at == len(source) else None


class ClassReader(EscapeReader):
    marks = 0
    """How many POSIX classes, `&&[` and `--[` have been read."""

    @cached_property
    def _may_hold_marks(self) -> bool:
        return _SET_MARK.search(self.text) is not None

    def skip_inner_blanks(self) -> None:
        is_skipping = self.dialect.skips_inner_blanks and "x" in self.flags
        while is_skipping and (blank := self.dialect.blank.match(self.text, self.at)):
            self.work.spend()
            self.at = blank.end()

    def bracketed(self) -> Term:
        if self.dialect.sets is Sets.ALL:
            return self._set(0)
        if self.dialect.sets is Sets.MARKED and self._may_hold_marks and (marked := self._marked_set()):
            return marked
        source = _SHORT_CLASS.match(self.text, self.at)
        if source and (known := _short_class((source[0], self.dialect, self.flags), self.work)):
            self.at = source.end()
            return known
        return self.flat_class()

    def flat_class(self) -> Term:
        text, start, lenient = self.text, self.at, self.dialect.is_lenient
        negated = text.startswith("[^", start)
        first_member = self.at = start + 1 + negated
        members: list[Member] = []
        while not (text.startswith("]", self.at) and (lenient or self.at > first_member)):
            if (plain := _PLAIN_MEMBER.match(text, self.at)) and plain[1] <= (last := plain[2] or plain[1]):
                self.work.spend(2 if plain[2] else 1)
                members.append((ord(plain[1]), ord(last)))
                self.at = plain.end()
                continue
            if self.dialect.sets is Sets.MARKED and (posix := self._posix()):
                members.append(posix)
                continue
            begin, low = self.at, self._item(start)
            if text.startswith("-", self.at) and not text.startswith("-]", self.at):
                self.at += 1
                members += self._range(low, self._item(start), begin)
            else:
                members.append(_single(low))
        self.at += 1
        return self._joined(members, negated)

    def _marked_set(self) -> Term | None:
        """The class as Rust reads it, if that reading succeeds and meets a mark. Otherwise nothing is read."""
        start, marks = self.at, self.marks
        try:
            term = self._set(0)
            if self.marks > marks:
                return term
        except GrammarError as error:
            if error.limit and self.marks > marks:
                raise
        self.at = start
        return None

    def _set(self, depth: int) -> Term:
        """Members bind tighter than the operators, which apply from left to right, and `^` applies last."""
        start = self.at
        if depth >= self.work.limits.nesting:
            self.fail(too_deep(self.work.limits), start, limit="nesting")
        self._take("[")
        negated = self._take("^")
        literals: list[Member] = []
        while self._take("-"):
            literals.append(_single(ord("-")))
        if not literals and self._take("]"):
            literals.append(_single(ord("]")))
        term = self._operand(literals, start, depth)
        while (operator := self.text[self.at : self.at + 2]) in _OPERATORS:
            self.marks += self.text.startswith(("&&[", "--["), self.at)
            self._take(operator)
            right = self._operand([], start, depth)
            self.work.spend((len(term.numbers) + len(right.numbers)) // 2)
            term = _OPERATORS[operator](term, right)
        self.at += 1
        return self._joined([term], negated=True) if negated else term

    def _operand(self, members: list[Member], start: int, depth: int) -> Term:
        """These members and those up to the next operator or closing bracket."""
        while not self.text.startswith(("]", *_OPERATORS), self.at):
            if self.text.startswith("[", self.at):
                members.append(self._posix() or self._set(depth + 1))
            else:
                members += self._set_range(start)
            self.skip_inner_blanks()
        return self._joined(members)

    def _set_range(self, start: int) -> list[Member]:
        begin, low = self.at, self._item(start)
        self.skip_inner_blanks()
        hyphen = self.at
        if self._take("-") and not self.text.startswith(("]", "-"), self.at):
            return self._range(low, self._item(start), begin)
        self.at = hyphen
        return [_single(low)]

    def _take(self, symbol: str) -> bool:
        """Reads the symbol, if it comes next."""
        if not self.text.startswith(symbol, self.at):
            return False
        self.work.spend()
        self.at += len(symbol)
        self.skip_inner_blanks()
        return True

    def _posix(self) -> Term | None:
        if not (found := _POSIX.match(self.text, self.at)):
            return None
        self.work.spend()
        self.at, self.marks = found.end(), self.marks + 1
        return self._joined([*POSIX_CLASSES[found[2]]], negated=bool(found[1]))

    def _item(self, start: int) -> int | Term:
        if self.at == len(self.text):
            self.fail("this class is never closed; add ] or write \\[", start)
        self.work.spend()
        if self.text[self.at] == "\\":
            return self.escape(in_class=True)
        self.at += 1
        return ord(self.text[self.at - 1])

    def _range(self, low: int | Term, high: int | Term, begin: int) -> list[Member]:
        if isinstance(low, int) and isinstance(high, int):
            if low <= high:
                return [(low, high)]
        elif self.dialect.is_lenient:
            return [_single(low), _single(ord("-")), _single(high)]
        self.fail(f"{self.text[begin : self.at]} is not a range; reorder it, or write the hyphen as \\-", begin)

    def _joined(self, members: list[Member], negated: bool = False) -> Term:
        written: Ranges = []
        named: Ranges = []
        for member in members:
            if isinstance(member, tuple):
                written.append(member)
            else:
                self.work.spend(len(member.numbers) // 8)
                named += ranges(member)
        if casing := self.casing():
            self.work.spend(sum(min(last - first, 3000) for first, last in written) // 8)
        return chars(in_any_case(written, casing) + named, negated=negated)


def _single(item: int | Term) -> Member:
    return (item, item) if isinstance(item, int) else item
