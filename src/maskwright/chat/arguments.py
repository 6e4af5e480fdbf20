"""Reads one call's arguments, and writes them as JSON text as soon as each piece is certain."""

from __future__ import annotations

from maskwright.chat.dialect import Dialect
from maskwright.chat.literals import read_literal
from maskwright.chat.readings import Reading, Readings, as_other, as_string
from maskwright.chat.scanner import Scan, Scanner, Write
from maskwright.chat.trees import Tree, closing, read_key, read_labelled, read_tree, typed
from maskwright.frontends.structural_tag.keywords import LiteralStyle
from maskwright.frontends.structural_tag.markers import BLANKS, escape, first_literal, pieces
from maskwright.frontends.structural_tag.nested import NestedStyle
from maskwright.frontends.structural_tag.parameters import KEY, OTHER_TYPES, ParameterStyle
from maskwright.grammar.reading import TextReader


def read_arguments(scanner: Scanner, dialect: Dialect, readings: Readings | None, emit: Write) -> Scan[bool]:
    """Reads the arguments, up to the call's tail. False if they break off."""
    style = dialect.tool_style.parameters
    if style is None:
        return (yield from _json_object(scanner, dialect, lambda text: emit(dialect.letters(text))))
    if isinstance(style, LiteralStyle) and not style.after_key:
        return (yield from read_literal(scanner, dialect, style.string_mark, emit))
    flat, members = style.flat if isinstance(style, NestedStyle) else style, _Members(readings, emit)
    before = flat.before_key
    while (yield from _takes_key(scanner, dialect, before)):
        before, key = flat.separator + flat.before_key, (yield from read_key(scanner, dialect, flat.after_key))
        if key is None:
            return False
        if isinstance(style, NestedStyle) and style.flat.is_labelled:
            members.begin(key, "")
            reading = read_labelled(scanner, dialect, style, members.write)
        elif isinstance(style, LiteralStyle):
            reading = _literal(scanner, dialect, style, members, key)
        elif isinstance(style, NestedStyle):
            reading = _nested(scanner, dialect, style, members, key)
        else:
            reading = _parameter(scanner, dialect, style, members, key)
        if not (yield from reading):
            return False
    tail = yield from scanner.sees(dialect.pattern(*dialect.tool_style.tails))
    if tail is None or (scanner.ended and not (tail[0].strip() or scanner.is_stopped)):
        return False
    members.close(style.item_name if isinstance(style, NestedStyle) else "")
    return True


def _takes_key(scanner: Scanner, dialect: Dialect, before: str) -> Scan[bool]:
    """Consumes the marker before a key, unless it is only the start of what ends the arguments."""
    style = dialect.tool_style
    ends = [tail for tail in style.tails if first_literal(tail)]
    ends = ends or [style.tails[0] + after for after in (style.closing, *style.starts([style.separator]))]
    start = first_literal(before).strip()
    longer = [end for end in ends if first_literal(end) and first_literal(end).lstrip().startswith(start)]
    if longer and (yield from scanner.sees(dialect.pattern(*longer))):
        return False
    return (yield from scanner.take(dialect.pattern(before))) and bool(start or (yield from scanner.next_character()))


def _literal(scanner: Scanner, dialect: Dialect, style: LiteralStyle, members: _Members, key: str) -> Scan[bool]:
    members.begin(key.strip(BLANKS), "")
    is_whole = yield from read_literal(scanner, dialect, style.string_mark, members.write)
    return is_whole and (yield from scanner.take(dialect.pattern(style.end)))


def _nested(scanner: Scanner, dialect: Dialect, style: NestedStyle, members: _Members, key: str) -> Scan[bool]:
    if not (members.readings and members.readings.at(key)):
        tree = yield from read_tree(scanner, dialect, style, key)
        members.trees += [tree] if tree else []
        return tree is not None
    value, end = _Value(members, key, [Reading(True, None)]), dialect.pattern(closing(style, key))
    if found := (yield from scanner.until(end, lambda text: value.add(dialect.letters(text)))):
        value.close()
    return bool(found) and (yield from scanner.take(end))


def _json_object(scanner: Scanner, dialect: Dialect, write: Write) -> Scan[bool]:
    if (yield from scanner.next_character()) != "{":
        return False
    depth = 0
    while mark := (yield from scanner.until(dialect.pattern("{", "}", '"'), write)):
        if mark == '"':
            yield from scanner.quoted(write)
            continue
        scanner.move(1, write)
        depth += 1 if mark == "{" else -1
        if not depth:
            return True
    return False


def _parameter(scanner: Scanner, dialect: Dialect, style: ParameterStyle, members: _Members, key: str) -> Scan[bool]:
    pattern = dialect.pattern
    if KEY in style.end and pieces(key) != [key]:
        return False
    marker = style.at(key).end
    if style.is_labelled:
        string = yield from scanner.take(pattern(style.string_label))
        labels = dict.fromkeys(label for kind in sorted(OTHER_TYPES) for label in style.labels(kind))
        if not string and not (yield from scanner.take(pattern(*labels))):
            return False
        readings, skips_quotes = [Reading(string, None)], not string
    else:
        readings = (members.readings.at(key) if members.readings else []) or [Reading(True, None)]
        # JSON cannot hold a control token or a bare newline. Any other closing marker may stand in its strings.
        plain = not dialect.seals_values and "\n" not in style.end
        skips_quotes = plain and (yield from scanner.next_character()) in ("[", "{")
    if style.wrapping and (yield from scanner.take(pattern(escape(style.wrapping[0])))):
        readings, skips_quotes, marker = [Reading(True, None)], False, escape(style.wrapping[1]) + marker
    grammar = members.readings.input if members.readings else None
    reader = grammar and TextReader(grammar.native)
    skips_quotes = skips_quotes and not (style.python_values or reader)
    value = _Value(members, key, readings, holds_others=style.python_values)

    def add(text: str) -> None:
        value.add(dialect.letters(text))
        if reader:
            reader.read(text)

    end = pattern(marker, '"') if skips_quotes else pattern(marker)
    while mark := (yield from scanner.until(end, add)):
        if mark == '"' and skips_quotes:
            yield from scanner.quoted(add)
        elif reader and not reader.can_stop:
            scanner.move(1, add)
        else:
            break
    if mark:
        scanner.text = scanner.text[len(mark) :]
        value.close()
    return bool(mark)


class _Members:
    """The JSON object being written. A value whose type depends on values yet to come is put off to its end."""

    def __init__(self, readings: Readings | None, emit: Write) -> None:
        self.readings, self._emit = readings, emit
        self._written: list[tuple[str, list[str]]] = []
        self.put_off: list[tuple[str, str]] = []
        self.trees: list[Tree] = []
        emit("{")

    def begin(self, key: str, text: str) -> None:
        self._emit(f"{', ' if self._written else ''}{as_string(key)}: ")
        self._written.append((key, []))
        self.write(text)

    def write(self, text: str) -> None:
        self._written[-1][1].append(text)
        self._emit(text)

    def close(self, item_name: str) -> None:
        settled = [(key, "".join(written)) for key, written in self._written]
        if self.readings and self.readings.whole and self.trees:
            start = "{" + ", ".join(f"{as_string(key)}: {value}" for key, value in settled)
            self._emit(typed(start, self.trees, item_name, self.readings.whole))
            return
        if self.readings and self.put_off:
            for (key, _), value in zip(self.put_off, self.readings.resolve(settled, self.put_off), strict=True):
                self.begin(key, value)
        self._emit("}")


class _Value:
    """One parameter's text. It is held while it could be a string or something else, and streamed from then on."""

    def __init__(self, members: _Members, key: str, readings: list[Reading], *, holds_others: bool = False) -> None:
        """`holds_others`: a value that is no string is held whole, since it may have to be respelled."""
        self._members, self._key, self._holds_others = members, key, holds_others
        self._string = any(reading.string for reading in readings)
        others = {reading.other for reading in readings if reading.other and self._string}
        self._others = [TextReader(other.native) for other in others]
        self._held: list[str] | None = []
        if self._string and not others:
            self._stream()

    def add(self, text: str) -> None:
        if self._held is None:
            self._members.write(as_string(text)[1:-1] if self._string else text)
            return
        self._held.append(text)
        self._others = [other for other in self._others if other.read(text) == len(text)]
        # A capital starts one of Python's words, which is respelled once it is whole.
        if not (self._others if self._string else self._holds_others or self._held[0][0].isupper()):
            self._stream()

    def close(self) -> None:
        members = self._members
        if self._held is not None and (not self._string or any(other.can_stop for other in self._others)):
            text = "".join(self._held)
            if self._string and members.readings and members.readings.whole:
                members.put_off.append((self._key, text))
            else:
                members.begin(self._key, as_other(text))
        elif self._string:
            self._stream()
            members.write('"')

    def _stream(self) -> None:
        if self._held is not None:
            text, self._held = "".join(self._held), None
            self._members.begin(self._key, as_string(text)[:-1] if self._string else text)
