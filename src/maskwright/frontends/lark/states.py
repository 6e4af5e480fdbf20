"""The functions of llguidance's parametric rules, each of which carries a state of 64 bits."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

from maskwright.frontends.lark.words import Expression, Syntax, Word, fail
from maskwright.work import Work

_WIDTH = 64
_FULL = (1 << _WIDTH) - 1
_ORDERS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_LOGIC: dict[str, Callable[..., int]] = {"and": min, "or": max, "not": operator.not_, "true": lambda: True}

_CHANGES = {"set_bit": "k", "clear_bit": "k", "bit_and": "v", "bit_or": "v", "incr": "r", "decr": "r"}
_CONDITIONS = {
    **{"true": "", "not": "c", "and": "cc", "or": "cc"},
    **{"bit_set": "k", "bit_clear": "k", "is_ones": "r", "is_zeros": "r"},
    **{prefix + order: "rv" for prefix in ("", "bit_count_") for order in _ORDERS},
}
_ARGUMENTS = {"k": "bit", "v": "number", "r": "[first:end] or _", "c": "condition"}


class _Call(NamedTuple):
    """A function in its plainest form: one of `_ORDERS`, or a change, on some bits of the state."""

    name: str
    bits: int
    value: int = 0


class States:
    def __init__(self, functions: list[Syntax], work: Work) -> None:
        self.work = work
        self.calls = {id(function): _read(function) for function in functions}
        self.ceilings = self._ceilings(set(self.calls.values()))

    def _ceilings(self, calls: set[_Call]) -> dict[int, int]:
        """A counter that only rises and is compared need not pass the greatest number that it is compared with."""
        ceilings = {}
        for bits in {call.bits for call in calls if call.name == "incr"}:
            self.work.spend(len(calls))
            uses = [call for call in calls if call.bits & bits]
            if all(call.bits == bits and (call.name == "incr" or call.name in _ORDERS) for call in uses):
                ceilings[bits] = max(call.value for call in uses) + 1
        return ceilings

    def after(self, formula: Expression, state: int | None) -> int:
        """The state that a rule is called with. `state` is that of the caller, if it has one."""
        if formula.kind in ("number", "hexadecimal"):
            return _number(formula, _FULL)
        if state is None:
            fail("only a rule that is defined as name::_ has a state to pass on; give a number", formula)
        if formula.kind == "_":
            return state
        name, bits, value = self._call(formula, _CHANGES)
        if name == "write":
            return state & ~bits | value
        lowest = bits & -bits
        count = (state & bits) // lowest
        if name == "decr":
            return state - lowest if count else state
        is_full = state & bits == bits or count >= self.ceilings.get(bits, _FULL)
        return state if is_full else state + lowest

    def holds(self, formula: Expression, state: int | None) -> bool:
        self.work.spend()
        if state is None:
            fail("%if needs a state; define the rule as name::_", formula)
        name, bits, value = self._call(formula, _CONDITIONS)
        if name in _LOGIC:
            assert isinstance(formula, Syntax)
            return bool(_LOGIC[name](*[self.holds(part, state) for part in formula.parts]))
        field = (state & bits) // (bits & -bits)
        measure = field if name in _ORDERS else field.bit_count()
        return bool(_ORDERS[name[-2:]](measure, value))

    def _call(self, formula: Expression, known: dict[str, str]) -> _Call:
        if isinstance(formula, Word) or formula.word.text not in known:
            fail(f"expected one of {', '.join(known)}", formula)
        return self.calls[id(formula)]


def _read(function: Syntax) -> _Call:
    name, arguments = function.word.text, function.parts
    takes = _CHANGES.get(name, _CONDITIONS.get(name))
    if takes is None:
        fail(f"{name[:40]} is not a function of a state; use {', '.join(_CHANGES | _CONDITIONS)}", function)
    if len(arguments) != len(takes):
        fail(f"expected {name}({', '.join(_ARGUMENTS[kind] for kind in takes)})", function)
    if name in _LOGIC:
        return _Call(name, 0)
    if takes == "v":
        value = _number(arguments[0], _FULL)
        return _Call("write", value, value) if name == "bit_or" else _Call("write", _FULL ^ value)
    bits = 1 << _number(arguments[0], _WIDTH - 1) if takes == "k" else _bits(arguments[0])
    if name in ("set_bit", "clear_bit"):
        return _Call("write", bits, bits if name == "set_bit" else 0)
    if name in ("bit_set", "is_ones"):
        return _Call("eq", bits, bits // (bits & -bits))
    if name in ("bit_clear", "is_zeros"):
        return _Call("eq", bits, 0)
    return _Call(name, bits, _number(arguments[1], _FULL) if takes == "rv" else 0)


def _bits(formula: Expression) -> int:
    if formula.kind == "_":
        return _FULL
    if isinstance(formula, Syntax) and formula.kind == "bits":
        first, end = (_number(part, _WIDTH) for part in formula.parts)
        if first < end:
            return (1 << end) - (1 << first)
    fail("expected _ or a range of bits, such as [0:3] for the lowest three", formula)


def _number(formula: Expression, most: int) -> int:
    if isinstance(formula, Word) and formula.kind in ("number", "hexadecimal") and len(formula.text) < 100:
        value = int(formula.text, 16 if formula.kind == "hexadecimal" else 10)
        if 0 <= value <= most:
            return value
    fail(f"expected a number from 0 to {most}", formula)
