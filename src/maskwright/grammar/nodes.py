"""Nodes: the context-free half of the intermediate form.

Nodes form a graph: they may be shared, and `Rule` closes cycles, left-recursive ones too. A part that can match
nothing is pruned by the core, so a front end need not find it. Treat a node as immutable once it is in a `Grammar`.
"""

from __future__ import annotations

from collections import abc
from dataclasses import dataclass, field

from maskwright.errors import GrammarError
from maskwright.grammar.terms import Term
from maskwright.work import place

PLENTY = 2**31 - 2
"""The capacity of an `Extra` whose keys do not run out."""


@dataclass(slots=True, eq=False)
class Terminal:
    """A text of the term. With `escaped` it is written as the inside of a JSON string, as `json.dumps` would with
    `ensure_ascii=False`. Token sets are cached by term, across grammars: one large terminal beats many small ones."""

    term: Term
    escaped: bool = False


@dataclass(slots=True, eq=False)
class Words:
    """One of these texts, as written. Words cost no cache: use them for texts that are particular to one grammar."""

    texts: abc.Sequence[str]


@dataclass(slots=True, eq=False)
class Tokens:
    """One whole token: of `ids`, which are inclusive ranges, or whose bytes are one of `names`. With `negated`, any
    other token, ordinary or control. Unless negated, a matcher refuses a vocabulary that lacks one of them."""

    ids: abc.Sequence[tuple[int, int]] = ()
    names: abc.Sequence[str] = ()
    negated: bool = False
    spares_stops: bool = False
    """With `negated`: it matches none of the matcher's stop tokens either."""


@dataclass(slots=True, eq=False)
class Sequence:
    items: abc.Sequence[Node]


@dataclass(slots=True, eq=False)
class Choice:
    items: abc.Sequence[Node]


@dataclass(slots=True, eq=False)
class Repeat:
    item: Node
    least: int = 0
    most: int | None = None


@dataclass(slots=True, eq=False)
class Counted:
    """An `item` that overlaps at most `most` tokens. It must not be able to begin with itself."""

    item: Node
    most: int


@dataclass(slots=True, eq=False)
class Captured:
    """An `item` whose text `Grammar.captures` gives under `name`. It changes no mask."""

    item: Node
    name: str


@dataclass(slots=True, eq=False)
class Rule:
    """Stands for its `body`, which may be set later. Without a body it matches nothing."""

    body: Node | None = None
    origin: tuple[str, int] | None = field(default=None, kw_only=True, repr=False)
    """The text of the grammar that defines it, and the offset of the definition."""

    def placed(self, error: GrammarError) -> GrammarError:
        """The error at this rule's definition, unless it has a line of its own."""
        return error if error.line or not self.origin else error.at(error.pointer, *place(*self.origin))


@dataclass(slots=True, eq=False)
class Extra:
    """Members with free keys: a text of `key` that is neither a declared key nor written before, then `value`.

    `capacity` is the exact number of such texts, or `PLENTY`. The extras of one `Members` must have disjoint keys,
    unless both have plenty. A `required` extra is written exactly once, and must have plenty."""

    key: Terminal
    value: Node
    capacity: int = PLENTY
    required: bool = False


MOST_CASES = 64


@dataclass(slots=True, eq=False)
class Clause:
    """Up to `MOST_CASES` cases for some declared keys, of which one must hold.

    `keys` are indexes of keys that are neither required nor in another clause. A case gives each of them a value, in
    place of its own, and says whether it is required."""

    keys: abc.Sequence[int]
    cases: abc.Sequence[abc.Sequence[tuple[Node, bool]]]


@dataclass(slots=True, eq=False)
class Members:
    """From `least` to `most` members with distinct keys, each `(first or separator) key infix value`.

    `keys` are distinct, as written, and stop before any closing quote, which belongs to `infix`. `values[i]` follows
    `keys[i]`; `NO_MATCH` there forbids the key. `required` holds indexes of keys. If `ordered`, the declared keys come
    in their order, and extras after them. With `clauses`, `least` is 0 or 1 and there is no `most`.

    With `ascending`, which needs `ordered`, each free key is greater by code points than the free key before it. The
    node then counts on at most one free key to reach `least`, and no extra may be required."""

    keys: abc.Sequence[str]
    values: abc.Sequence[Node]
    required: abc.Collection[int]
    first: Node
    separator: Node
    infix: Node
    extras: abc.Sequence[Extra] = ()
    ordered: bool = False
    least: int = 0
    most: int | None = None
    clauses: abc.Sequence[Clause] = ()
    ascending: bool = False


@dataclass(slots=True, eq=False)
class Distinct:
    """From `least` (1 or more) to `most` JSON values with `separator` between them, no two of which have the same text
    once blanks outside strings are dropped. Item `i` is `prefix[i]`, or else `rest`.

    An item goes on only while it can become a new one, and a separator comes only if a new one can follow. That the
    required items never run out is for the front end to show: `spares[min(i, len(prefix))]` are texts of item `i`, so
    many that one is left whatever came before. Budgets are priced by them."""

    prefix: abc.Sequence[Node]
    rest: Node
    separator: Node
    least: int
    most: int | None
    spares: abc.Sequence[abc.Sequence[str]] = ()


Node = Terminal | Words | Tokens | Sequence | Choice | Repeat | Counted | Captured | Rule | Members | Distinct

NO_MATCH = Choice(())
NO_TEXT = Sequence(())


def parts_of(node: Node) -> abc.Sequence[Node]:
    """What a node of a grammar's rules refers to. Those of JSON values, `Members` and `Distinct`, count as leaves."""
    if isinstance(node, Sequence | Choice):
        return node.items
    if isinstance(node, Repeat | Counted | Captured):
        return (node.item,)
    return (node.body,) if isinstance(node, Rule) and node.body else ()
