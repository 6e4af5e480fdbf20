"""Reads values that are tags all the way down. They carry no types, so the schema decides what each one is."""

from __future__ import annotations

from dataclasses import dataclass, field

from maskwright.chat.dialect import Dialect
from maskwright.chat.readings import as_string
from maskwright.chat.scanner import Scan, Scanner
from maskwright.frontends.structural_tag.markers import escape, first_literal
from maskwright.frontends.structural_tag.nested import NestedStyle
from maskwright.grammar import Grammar
from maskwright.grammar.reading import TextReader

_MOST_RETRIES = 100_000


@dataclass
class Tree:
    name: str
    text: str = ""
    children: list[Tree] = field(default_factory=list)


_Work = tuple["str | Tree", "_Work"] | None
"""What is left to write, as a list whose tail is shared."""


def closing(style: NestedStyle, name: str) -> str:
    return escape(f"{style.flat.end}</{name}>")


def read_tree(scanner: Scanner, dialect: Dialect, style: NestedStyle, name: str) -> Scan[Tree | None]:
    """Reads from after a tag's opening to after its closing. None if it breaks off."""
    flat, pattern, root = style.flat, dialect.pattern, Tree(name)
    opened = [root]
    while opened:
        pieces: list[str] = []
        yield from scanner.until(pattern(flat.end), pieces.append)
        if (yield from scanner.take(pattern(closing(style, opened[-1].name)))):
            opened.pop().text = dialect.letters("".join(pieces))
            continue
        pieces = []
        if not (yield from scanner.take(pattern(flat.before_key))):
            return None
        yield from scanner.until(pattern(escape(first_literal(flat.after_key))), pieces.append)
        if not (yield from scanner.take(pattern(flat.after_key))):
            return None
        opened[-1].children.append(Tree(dialect.letters("".join(pieces))))
        opened.append(opened[-1].children[-1])
    return root


def typed(start: str, trees: list[Tree], item_name: str, whole: Grammar) -> str:
    """The rest of an object that begins with `start` and goes on with these members. Each value is a string only if
    nothing else is valid. If no reading is, each is a string or holds strings."""
    rest = _members(trees, first=start == "{")
    reader, written, retries = TextReader(whole.native), [start], 0
    reader.read(start)
    choices: list[tuple[int, _Work]] = []
    work = _before([*rest, "}"], None)
    while work is not None:
        part, work = work
        if isinstance(part, Tree):
            choices += [(len(written), _before(way, work)) for way in reversed(_ways(part, item_name))]
        else:
            written.append(part[: reader.read(part)])
            if written[-1] == part:
                continue
            retries += 1
        if not choices or retries > _MOST_RETRIES:
            return _untyped([*rest, "}"], item_name)
        length, work = choices.pop()
        reader.rollback(len("".join(written[length:]).encode()))
        del written[length:]
    return "".join(written[1:])


def _ways(tree: Tree, item_name: str) -> list[list[str | Tree]]:
    if not tree.children:
        text = tree.text.strip()
        is_word = text == tree.text and text[:1] not in '"[{' and not set(text) & set(",]}")
        others = [text] if is_word else [] if text else ["[]", "{}"]
        return [[way] for way in (*others, as_string(tree.text))]
    as_object: list[str | Tree] = ["{", *_members(tree.children, first=True), "}"]
    if any(child.name != item_name for child in tree.children):
        return [as_object]
    as_array: list[str | Tree] = ["[", *[part for child in tree.children for part in (", ", child)][1:], "]"]
    return [as_array] if len(tree.children) > 1 else [as_array, as_object]


def _members(trees: list[Tree], *, first: bool) -> list[str | Tree]:
    parts = [part for tree in trees for part in (", ", f"{as_string(tree.name)}: ", tree)]
    return parts[first:]


def _before(parts: list[str | Tree], work: _Work) -> _Work:
    for part in reversed(parts):
        work = part, work
    return work


def _untyped(parts: list[str | Tree], item_name: str) -> str:
    written, work = [], _before(parts, None)
    while work is not None:
        part, work = work
        if isinstance(part, Tree):
            work = _before(_ways(part, item_name)[0 if part.children else -1], work)
        else:
            written.append(part)
    return "".join(written)
