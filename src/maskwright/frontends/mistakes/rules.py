"""Rules that are never reached, or can never finish. A compile drops both in silence."""

from __future__ import annotations

from collections.abc import Iterator

from maskwright.frontends.ebnf.reader import Reader
from maskwright.frontends.mistakes.schemas import Mistake
from maskwright.grammar.nodes import Choice, Node, Repeat, Rule, parts_of
from maskwright.work import Work, place


def ebnf_mistakes(text: str, root: str, work: Work) -> Iterator[Mistake]:
    reader = Reader(text, work)
    first = reader.read(root)
    return rule_mistakes(first, root, {f"rule {name!r}": rule for name, rule in reader.rules.items()}, work)


def rule_mistakes(root: Node, start: str, rules: dict[str, Rule], work: Work) -> Iterator[Mistake]:
    """The keys of `rules` are what a message calls them."""
    users = _users(root)
    finishing = _finishing(users)
    for name, rule in sorted(rules.items(), key=lambda named: named[1].origin or ("", 0)):
        assert rule.origin
        if rule not in users:
            reason = f"the {name} is never reached from {start!r}; use it or remove it"
        elif rule not in finishing:
            reason = f"the {name} can never finish, so nothing that needs it is ever written"
            reason += "; add an alternative that ends the recursion"
        else:
            continue
        work.spend(rule.origin[1] // 4096)  # for counting the lines
        yield Mistake(line_and_column(*rule.origin), reason)


def line_and_column(text: str, offset: int) -> str:
    return "line {}, column {}".format(*place(text, offset))


def _users(root: Node) -> dict[Node, list[Node]]:
    """Each node that is reached, with the nodes that it is a part of, once for each time."""
    users: dict[Node, list[Node]] = {root: []}
    pending = [root]
    for node in pending:
        for part in parts_of(node):
            if part not in users:
                pending.append(part)
            users.setdefault(part, []).append(node)
    return users


def _finishing(users: dict[Node, list[Node]]) -> set[Node]:
    def needed(node: Node) -> int:
        """How many of its parts must finish."""
        if isinstance(node, Choice):
            return min(len(node.items), 1)
        return 0 if isinstance(node, Repeat) and not node.least else len(parts_of(node))

    waiting = {node: needed(node) for node in users}
    finished = [node for node, count in waiting.items() if not count]
    for node in finished:
        for user in users[node]:
            waiting[user] -= 1
            if not waiting[user]:
                finished.append(user)
    return set(finished)
