"""The prompt cache: a radix tree of the token sequences that have been read, bounded in bytes.

What a model's cache holds for a sequence has two parts. The *keys* of full attention have an entry for each token, so
each node has those of its own tokens, and any prefix of them can be used. The *state* is all the rest: windows,
recurrent states, compressed streams. It holds only at one length, so a model that has one resumes only at a node that
was stored with it.
"""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

_TENSOR_BYTES, _TOKEN_BYTES = 512, 40
"""What the objects take that hold a tensor and an id."""


class State(NamedTuple):
    cache: Any
    size: int


@dataclass(eq=False)
class _Node:
    ids: list[int]
    keys: list[torch.Tensor]
    """Their last dimension but one runs along `ids`."""
    parent: _Node | None
    owner: bytes
    state: State | None = None
    children: dict[tuple[bytes, int], _Node] = field(default_factory=dict)

    @property
    def edge(self) -> tuple[bytes, int]:
        return self.owner, self.ids[0]


class Match(NamedTuple):
    shared: int
    """How many leading tokens some earlier sequence had too."""
    length: int
    """How many of those need not be read again."""
    keys: list[torch.Tensor]
    state: State | None


class Prefixes:
    """Sequences with different owners share nothing."""

    def __init__(self, most_bytes: int, *, needs_states: bool) -> None:
        self.size = 0
        """In bytes."""
        self._most_bytes, self.needs_states = most_bytes, needs_states
        self._root = _Node([], [], None, b"")
        self._sizes: OrderedDict[tuple[_Node, bool], int] = OrderedDict()
        """Of each node, and under True of each state, the least recently used first. A node is used after its state and
        its children, so it goes only when they have gone."""

    def find(self, owner: bytes, ids: list[int]) -> Match:
        path, shared = self._walk(owner, ids)
        length = shared
        if self.needs_states:
            length = sum(len(node.ids) for node in path)
            while path and (length > shared or path[-1].state is None):
                length -= len(path.pop().ids)
        if not path:
            return Match(shared, 0, [], None)
        self._use(path)
        pieces = zip(*(node.keys for node in path), strict=True)
        return Match(shared, length, [torch.cat(each, dim=-2)[..., :length, :] for each in pieces], path[-1].state)

    def add(self, owner: bytes, ids: list[int], keys: list[torch.Tensor], state: State | None) -> None:
        """Copies what it lacks of `keys`. Of a sequence that is too large, it takes what it can use."""
        token_bytes = _TOKEN_BYTES + sum(each.nbytes for each in keys) // len(ids)
        room = self._most_bytes - (state.size if state else 0) - _TENSOR_BYTES * (len(keys) + 1)
        if room < token_bytes * (len(ids) if state else 1):
            return
        ids = ids[: room // token_bytes]
        path, shared = self._walk(owner, ids)
        # Whatever is allocated comes before the first change, so that a failure leaves the tree whole.
        own = [each[..., shared : len(ids), :].clone() for each in keys]
        beyond = sum(len(node.ids) for node in path) - shared
        if beyond and (state or shared < len(ids)):
            path[-1] = self._split(path[-1], len(path[-1].ids) - beyond)
        if shared < len(ids):
            path.append(_Node(ids[shared:], own, path[-1] if path else self._root, owner))
            self._link(path[-1])
        if state and not path[-1].state:
            path[-1].state = state
            self._count(path[-1], True, state.size)
        self._use(path)
        while self.size > self._most_bytes:
            self._evict()

    def _walk(self, owner: bytes, ids: list[int]) -> tuple[list[_Node], int]:
        """The nodes that `ids` enter, and how many of `ids` they hold. Only the last node may be left early."""
        path: list[_Node] = []
        node, shared = self._root, 0
        while shared < len(ids) and (child := node.children.get((owner, ids[shared]))):
            path.append(node := child)
            following = ids[shared : shared + len(node.ids)]
            if following != node.ids:
                pairs = enumerate(zip(following, node.ids, strict=False))
                return path, shared + next((place for place, (one, other) in pairs if one != other), len(following))
            shared += len(node.ids)
        return path, shared

    def _split(self, node: _Node, length: int) -> _Node:
        """Returns a new parent, with the node's first `length` tokens. Both are copies, to be freed apart."""
        first = [each[..., :length, :].clone() for each in node.keys]
        rest = [each[..., length:, :].clone() for each in node.keys]
        head = _Node(node.ids[:length], first, node.parent, node.owner)
        node.ids, node.keys, node.parent = node.ids[length:], rest, head
        self._link(node)
        self._link(head)
        return head

    def _link(self, node: _Node) -> None:
        assert node.parent is not None
        node.parent.children[node.edge] = node
        tensors = sum(each.nbytes + _TENSOR_BYTES for each in node.keys)
        self._count(node, False, _TENSOR_BYTES + _TOKEN_BYTES * len(node.ids) + tensors)

    def _count(self, node: _Node, is_state: bool, size: int) -> None:
        self.size += size - self._sizes.get((node, is_state), 0)
        self._sizes[node, is_state] = size

    def _use(self, path: list[_Node]) -> None:
        if path[-1].state:
            self._sizes.move_to_end((path[-1], True))
        for node in reversed(path):
            self._sizes.move_to_end((node, False))

    def _evict(self) -> None:
        (node, is_state), size = self._sizes.popitem(last=False)
        self.size -= size
        if is_state:
            node.state = None
        else:
            assert node.parent is not None and not node.children and not node.state
            del node.parent.children[node.edge]
