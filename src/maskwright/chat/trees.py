"""Reads values that are tags all the way down. Where they carry no types, the schema decides what each one is."""

from __future__ import annotations

from dataclasses import dataclass, field

from maskwright.chat.dialect import Dialect
from maskwright.chat.literals import read_literal
from maskwright.chat.readings import as_string
from maskwright.chat.scanner import Scan, Scanner, Write
from maskwright.frontends.structural_tag.markers import GAP, escape, first_literal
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


def read_key(scanner: Scanner, dialect: Dialect, after_key: str) -> Scan[str | None]:
    """Reads a key and the marker after it. None if they break off."""
    written: list[str] = []
    yield from scanner.until(dialect.pattern(escape(first_literal(after_key))), written.append)
    key = dialect.letters("".join(written))
    return key if (yield from scanner.take(dialect.pattern(after_key))) else None


def read_labelled(scanner: Scanner, dialect: Dialect, style: NestedStyle, write: Write) -> Scan[bool]:
    """Reads one value from its label on, and writes it as it comes. False if it breaks off."""
    flat, pattern = style.flat, dialect.pattern
    closers: list[str] = []
    while True:
        separator = ", "
        if (yield from scanner.take(pattern(flat.string_label))):
            write('"')
            yield from scanner.until(pattern(flat.end), lambda text: write(as_string(dialect.letters(text))[1:-1]))
            closers.append('"')
        elif (yield from scanner.take(pattern(flat.other_label))):
            if not (yield from read_literal(scanner, dialect, "", write)):
                return False
            closers.append("")
        else:
            is_object = yield from scanner.take(pattern(style.object_label))
            if not (is_object or (yield from scanner.take(pattern(style.array_label)))):
                return False
            write("{" if is_object else "[")
            closers.append("}" if is_object else "]")
            separator = ""
        while (yield from scanner.take(pattern(GAP + flat.end))):
            write(closers.pop())
            separator = ", "
            if not closers:
                return True
        if not (yield from scanner.take(pattern(flat.before_key if closers[-1] == "}" else style.before_item))):
            return False
        key = (yield from read_key(scanner, dialect, flat.after_key)) if closers[-1] == "}" else ""
        if key is None:
            return False
        write(separator + f"{as_string(key)}: " * (closers[-1] == "}"))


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
        is_opening = yield from scanner.take(pattern(flat.before_key))
        if not is_opening or (key := (yield from read_key(scanner, dialect, flat.after_key))) is None:
            return None
        opened[-1].children.append(Tree(key))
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
