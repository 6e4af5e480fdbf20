"""Terms as textbook regular expressions with derivatives. A symbol is a code point, or a control token's text.

Expressions are made by the functions here, so that equal ones are one object.
"""

import re
from collections import deque
from functools import cache

from maskwright.grammar.terms import UNBOUNDED, Kind


class Expression:
    def __init__(self, kind, *parts):
        self.kind, self.parts = kind, parts


make = cache(Expression)
NONE, EMPTY = make("or"), make("empty")
ANY = make("class", (0, 0xD7FF), (0xE000, 0x10FFFF))


def then(first, second):
    if NONE in (first, second):
        return NONE
    if first.kind == "then":
        return then(first.parts[0], then(first.parts[1], second))
    return second if first is EMPTY else first if second is EMPTY else make("then", first, second)


def row(parts):
    result = EMPTY
    for part in reversed(list(parts)):
        result = then(part, result)
    return result


def either(parts):
    flat = {leaf for part in parts for leaf in (part.parts if part.kind == "or" else [part])}
    return flat.pop() if len(flat) == 1 else make("or", *sorted(flat, key=id))


def both(first, second):
    return NONE if NONE in (first, second) else make("and", first, second)


def minus(kept, removed):
    return kept if NONE in (kept, removed) else make("minus", kept, removed)


def times(part, least, most):
    return EMPTY if most == 0 else make("times", part, least, most)


def literal(text):
    return row(make("class", (ord(letter), ord(letter))) for letter in text)


def marker(name, or_letters):
    return either([make("control", name), literal(name) if or_letters else NONE])


def coverings(text, controls):
    """Each way to cut the text into letters and control tokens, but for the one with letters only."""

    def ways(at):
        if at >= len(text):
            yield ()
            return
        yield from ((literal(text[at]), *rest) for rest in ways(at + 1))
        for name in controls:
            for part in [name[cut:] for cut in range(1 if at else len(name))]:
                if text.startswith(part, at) or part.startswith(text[at:]):
                    yield from ((make("control", name), *rest) for rest in ways(at + len(part)))

    return [row(way) for way in ways(0) if any(symbol.kind == "control" for symbol in way)]


def by_stop(state, stops):
    """Its texts that hold no stop token, and those that hold just one, as their last."""
    named = {symbol for symbol in samples(state) if isinstance(symbol, str)}
    if named.isdisjoint(stops):
        return state, NONE
    others = times(either([ANY, *(make("control", name) for name in named.difference(stops))]), 0, UNBOUNDED)
    return both(state, others), both(state, then(others, either(make("control", name) for name in stops)))


@cache
def expression(term, controls=(), stops=()):
    """`controls` are the texts of all control tokens, and `stops` those of them that are the vocabulary's stops."""
    parts, numbers = [expression(part, controls, stops) for part in term.parts], term.numbers
    if term.kind is Kind.CHARS:
        return make("class", *zip(numbers[::2], numbers[1::2], strict=True))
    if term.kind is Kind.CONTROL:
        return either(make("control", name) for name in controls if name not in stops)
    if term.kind is Kind.COVERING:
        return either(coverings("".join(map(chr, numbers)), controls))
    if term.kind is Kind.TEXT or (term.kind in (Kind.MARKUP, Kind.LITERAL) and not controls):
        return literal(map(chr, numbers))
    if term.kind in (Kind.MARKUP, Kind.LITERAL):
        names = "|".join(map(re.escape, sorted(controls, key=len, reverse=True)))
        pieces = re.split(f"({names})", "".join(map(chr, numbers)))
        return row(
            marker(piece, term.kind is Kind.LITERAL) if piece in controls else literal(piece) for piece in pieces
        )
    if term.kind is Kind.CONCAT:
        return row(parts)
    if term.kind is Kind.UNION:
        return either(parts)
    if term.kind is Kind.REPEAT:
        return times(parts[0], *numbers)
    if term.kind is Kind.DECIMAL:
        return either(map(literal, numerals(*numbers)))
    required, least, most = numbers
    result = parts[0] if (least, most) == (0, UNBOUNDED) else both(parts[0], times(ANY, least, most))
    for part in parts[1:required]:
        result = both(result, part)
    return minus(result, either(parts[required:]))


def numerals(modulus, scale, least, most, split, *digits):
    """Every text of a decimal term. Tests keep these few."""
    low, high = (int("".join(map(str, part))) for part in (digits[:split], digits[split:]))
    for number in range(low, high + 1):
        whole, fraction = divmod(number, 10**scale)
        padded = (str(fraction).zfill(scale) if scale else "").ljust(most, "0")
        for places in range(least, most + 1):
            if number % modulus == 0 and not padded[places:].strip("0"):
                yield f"{whole}.{padded[:places]}" if places else str(whole)


@cache
def nullable(state):
    kind, parts = state.kind, state.parts
    if kind in ("then", "and"):
        return all(map(nullable, parts))
    if kind == "or":
        return any(map(nullable, parts))
    if kind == "minus":
        return nullable(parts[0]) and not nullable(parts[1])
    if kind == "times":
        return parts[1] == 0 or nullable(parts[0])
    return kind == "empty"


@cache
def derive(state, symbol):
    """What may follow the symbol."""
    kind, parts = state.kind, state.parts
    if kind == "class":
        return EMPTY if isinstance(symbol, int) and any(low <= symbol <= high for low, high in parts) else NONE
    if kind == "control":
        return EMPTY if symbol == parts[0] else NONE
    if kind == "then":
        skipped = derive(parts[1], symbol) if nullable(parts[0]) else NONE
        return either([then(derive(parts[0], symbol), parts[1]), skipped])
    if kind == "times":
        part, least, most = parts
        return then(derive(part, symbol), times(part, max(least - 1, 0), most if most == UNBOUNDED else most - 1))
    derived = [derive(part, symbol) for part in parts]
    return both(*derived) if kind == "and" else minus(*derived) if kind == "minus" else either(derived)


@cache
def samples(state):
    """One symbol from each stretch of symbols that the expression cannot tell apart: the stretch's first."""
    if state.kind == "class":
        return frozenset(point for low, high in state.parts for point in (low, high + 1))
    if state.kind == "control":
        return frozenset(state.parts)
    return frozenset().union(*(samples(part) for part in state.parts if isinstance(part, Expression)))


@cache
def witness(state):
    """The symbols of a shortest text, or None if there is none."""
    symbols = sorted(samples(state), key=str)
    queue, seen = deque([(state, ())]), {state}
    while queue:
        reached, path = queue.popleft()
        if nullable(reached):
            return path
        for symbol in symbols:
            if (following := derive(reached, symbol)) not in seen:
                seen.add(following)
                queue.append((following, (*path, symbol)))
    return None
