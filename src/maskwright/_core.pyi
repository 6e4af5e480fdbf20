from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import Enum
from typing import Any, TypeVar, final, overload

import numpy as np
from numpy.typing import NDArray

from maskwright.grammar.nodes import Node, Rule, Terminal
from maskwright.limits import Limits

_T = TypeVar("_T")

VERSION: str
STORED_VERSION: int

class Kind(Enum):
    """What a term's `parts` and `numbers` mean. At run time it is a plain class, whose members have only a `name`."""

    CHARS = 0  # numbers: first, last, first, last, ... of sorted, separate ranges
    TEXT = 1  # numbers: code points
    MARKUP = 2  # numbers: code points
    CONCAT = 3
    UNION = 4
    REPEAT = 5  # one part; numbers: least, most
    MEET = 6  # parts: required, then excluded; numbers: how many are required, least length, most length
    # parts: decimals whose moduli are avoided
    DECIMAL = 7  # numbers: modulus, scale, least places, most places, digits in low, low's digits, high's digits
    LITERAL = 8  # numbers: code points
    CONTROL = 9
    COVERING = 10  # numbers: code points

@final
class Term:
    """Immutable. Build one with the functions of `grammar/terms.py`."""

    kind: Kind
    parts: tuple[Term, ...]
    numbers: tuple[int, ...]
    nullable: bool
    """It matches the empty text."""
    plain: bool
    """It holds no meet, so only `NOTHING` is empty."""
    endless: bool
    """It holds a repeat without a greatest count."""
    depth: int
    weight: int
    """Once its pattern is made: the steps of a compile that making it is worth."""

NOTHING: Term
EMPTY: Term
MAX_DEPTH: int
"""No deeper term has a pattern."""

def make_term(kind: Kind, parts: tuple[Term, ...], numbers: tuple[int, ...], nullable: bool, /) -> Term: ...
def concat(*parts: Term) -> Term: ...
def union(*parts: Term) -> Term: ...
def either(parts: Iterable[Term], /) -> Term:
    """A union, which is one class if all its parts are small classes."""

def chars(ranges: Iterable[tuple[int, int]], *, negated: bool = False) -> Term:
    """One code point from the inclusive ranges, which may overlap; with `negated`, one outside them."""

def merged(classes: Iterable[Term], /) -> Term:
    """One code point from any of the classes."""

def lies_in(characters: Term, others: Term, /) -> bool | None:
    """Whether the characters of a class are in another, or None if only some are."""

class Pattern:
    """A checked term."""

    def __init__(self, code: list[int]) -> None: ...

def pattern(term: Term, /) -> Pattern:
    """It is made once for each term. Raises `GrammarError` past `MAX_DEPTH`."""

def term_of(node: Node, /) -> Term | None:
    """Of a terminal that is not escaped, of `NO_TEXT` and of `NO_MATCH`. These nodes are *regular*."""

def node_of(term: Term, /) -> Node: ...
def folded_sequence(*nodes: Node) -> Node:
    """Of folded nodes, without inner sequences, and with one terminal for each run of regular nodes."""

def folded_choice(*nodes: Node) -> Node:
    """Of folded nodes, without inner choices, with one terminal for all regular ones, and each first item once."""

def folded_star(node: Node, /) -> Node: ...
def folded(node: Node, done: dict[Node, Node], other: Callable[[Node], Node], /) -> Node:
    """Folds sequences, choices and repeats from the leaves up, and notes each in `done`. A plain rule stays, unless it
    is in `done`. `other` folds the nodes of any other kind."""

def split_at_rule(node: Node, rule: Rule, side: int, /) -> tuple[Node, Node]:
    """Parts a folded node by whether it starts (side 0) or ends (side -1) with the rule. Returns what stands beside
    the rule in those that do, and the others."""

def rule_groups(root: Rule, deferred: type[Rule], /) -> tuple[list[tuple[Rule, ...]], set[Rule]]:
    """The strongly connected groups of plain rules, callees first, and the rules that name themselves. The body of a
    `deferred` counts as part of the rule that holds it, and that of any other kind of rule is not entered."""

@final
class Word:
    """Of a Lark grammar. `kind` is the symbol or the directive itself, or one of rule, terminal, string, regex,
    newline, hexadecimal, real, number, modifier, token and stray. The text of a `%json` is its JSON."""

    kind: str
    text: str
    source: str
    offset: int

def lark_words(source: str, most: int, json_end: Callable[[Word, int], int], /) -> list[Word]:
    """The words up to a last newline, or the first stray one, or `most` of them. `json_end` takes a directive and the
    offset of its JSON."""

def lark_has_additions(words: list[Word], /) -> bool:
    """Whether llguidance reads one of the words and Lark does not."""

def lark_expression(reader: object, ahead: list[Word], depth: int, deepest: int, syntax: type[_T], /) -> _T | Word:
    """Takes alternatives from the end of `ahead`, at a `depth` of groups. It calls the reader's `value`, `counts` and
    `formula` for those, and its `expect` and `check_depth` where they will raise. A `~` sets its `is_extended`."""

def lark_node(
    tree: object,
    known: dict[Hashable, Node],
    other: Callable[[Any, _T], Node],
    scope: _T,
    edit_row: Callable[[list[Any], list[Node]], None] | None,
    counting: list[Node],
) -> tuple[Node, int]:
    """The node of an expression, and the number of its trees. Names and literals may be `known` by their text.

    `other` is asked about all else but sequences, choices and repeats. `edit_row` gets the parts and the items of each
    sequence. The repeats that are more than a `?`, a `*` or a `+` are added to `counting`."""

class Program:
    """A checked graph of nodes."""

    def __init__(self, code: list[int], patterns: list[Pattern], texts: list[str], limits: Limits) -> None: ...
    @staticmethod
    def from_nodes(root: Node, is_possible: Callable[[Terminal], bool], limits: Limits, /) -> Program:
        """`is_possible` is asked about each terminal whose term is not plain, is too deep, or has a weight."""

    def _source(self) -> tuple[list[int], list[Pattern], list[str]]:
        """For debugging: its code, patterns and texts."""

    @property
    def is_empty(self) -> bool: ...
    @property
    def size(self) -> int:
        """Its nodes."""

    def to_bytes(self, notes: list[bytes]) -> bytes:
        """`notes` are the pointer, the keyword and the reason of each keyword that was relaxed."""

    @staticmethod
    def from_bytes(data: bytes, limits: Limits | None) -> tuple[Program, list[bytes]]:
        """The program and its notes. Raises `ValueError` for any other bytes."""

class Allowance:
    """The steps that the questions of one compile may still take. One thread uses it."""

    def __init__(self, limits: Limits) -> None: ...
    @property
    def spent(self) -> int: ...

class Vocabulary:
    """A token trie, and the states and token sets that matchers on it share.

    `tokens[id]` are a token's bytes, or a control token's text; an empty one is never allowed. A stop id is never
    text. Ids from `size` on are ignored. With `drops_leading_space`, a reply's first token loses one leading space.
    """

    def __init__(
        self,
        tokens: list[bytes],
        control_ids: list[int],
        stop_ids: list[int],
        size: int,
        drops_leading_space: bool,
        cache_bytes: int,
    ) -> None: ...
    @property
    def cached_bytes(self) -> int: ...
    def count(self, pattern: Pattern, cap: int, allowance: Allowance) -> int: ...
    def contains(self, pattern: Pattern, text: bytes, allowance: Allowance) -> bool: ...
    def texts(self, pattern: Pattern, allowance: Allowance) -> list[bytes]: ...
    def dump(self, pattern: Pattern, allowance: Allowance) -> str:
        """For debugging: the term as the core has simplified it."""

class Matcher:
    @overload
    def __init__(
        self, program: Program, vocabulary: Vocabulary, max_tokens: int | None, stop_ids: list[int] | None = None
    ) -> None: ...
    @overload
    def __init__(self, other: Matcher) -> None: ...
    @overload
    def __init__(self, program: Program, vocabulary: Vocabulary, max_tokens: int | None, allowance: Allowance) -> None:
        """For a compile that walks a grammar: all calls draw on its allowance."""

    def fill_mask(self, mask: NDArray[np.int32], row: int = 0) -> None:
        """Writes the allowed tokens into a row; bits past the vocabulary are cleared. Raises `DeadEndError` if there
        are none. After a stop token, only stop tokens are allowed."""

    def accept(self, token: int) -> bool:
        """Takes a token. Returns False, and changes nothing, if it is not allowed."""

    def _accept_bytes(self, text: bytes) -> int:
        """Takes each byte as the token of that id, up to the first that is refused. Returns how many were taken."""

    def grammar_allows(self, token: int) -> bool:
        """Whether the grammar allows the token here, whatever `max_tokens` says."""

    def rollback(self, count: int = 1) -> None:
        """Forgets the last `count` tokens. Raises `ValueError` if there are fewer."""

    def fill_draft_masks(self, draft: Sequence[int], mask: NDArray[np.int32], row: int = 0) -> int:
        """Returns the number `n` of leading draft tokens that are allowed, and fills the `n + 1` rows from `row` on:
        the mask before each of them, and after the last. The remaining rows, of `len(draft) + 1`, allow every token.
        The matcher is left unchanged."""

    def forced_tokens(self) -> list[int]:
        """Tokens that spell the text which the grammar forces next, as a draft to verify."""

    def guess_tokens(self, most: int, least_chance: float = 0.3) -> list[int]:
        """Up to `most` likely next tokens, as a draft to verify. All are legal, and none is a stop token. The draft
        ends where its estimated chance of being right falls below `least_chance`. The matcher is left unchanged."""

    @property
    def can_stop(self) -> bool: ...
    @property
    def is_stopped(self) -> bool: ...
    @property
    def tokens(self) -> list[int]:
        """The tokens accepted so far."""

    @property
    def stop_ids(self) -> tuple[int, ...]:
        """The tokens that end this reply."""

    def _dump(self) -> str:
        """For debugging: the threads at this place, and the frames that follow them."""

def fill_masks(matchers: Sequence[Matcher | None], mask: NDArray[np.int32], threads: int | None = None) -> None:
    """Fills row `i` from `matchers[i]`, without the GIL and on up to `threads` cores. `None` allows every token.

    If rows fail, the others are still filled. The first failure is then raised, and its `rows` attribute maps each
    failed row to its error."""

def judge(program: Program, vocabulary: Vocabulary, text: bytes, wants_expected: bool) -> tuple[int, bool, bytes]:
    """How many bytes of whole characters start a reply, in any spelling; whether the reply can end there; and, if that
    is wanted and the text does not match, the bytes that could come next."""

def captures(program: Program, vocabulary: Vocabulary, text: bytes) -> list[tuple[str, int, int]]:
    """The name, the start and the end of each capture, in a text that matches."""

def token_names(program: Program) -> tuple[bytes, ...] | None:
    """The tokens that it takes, beside single bytes, to judge a text. None if only a model's vocabulary will do."""

def started_workers() -> int:
    """For tests: the system threads that the core has started in this process."""
