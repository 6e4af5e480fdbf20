"""Reads one call's arguments, and writes them as JSON text as soon as each piece is certain."""

from __future__ import annotations

from maskwright.chat.dialect import Dialect
from maskwright.chat.readings import Reading, Readings, as_other, as_string
from maskwright.chat.scanner import Scan, Scanner, Write
from maskwright.frontends.structural_tag.markers import first_literal
from maskwright.frontends.structural_tag.parameters import ParameterStyle
from maskwright.grammar.reading import TextReader


def read_arguments(scanner: Scanner, dialect: Dialect, readings: Readings | None, emit: Write) -> Scan[bool]:
    """Reads the arguments and the call's tail. False if they break off."""
    style, tail = dialect.tool_style.parameters, dialect.pattern(*dialect.tool_style.tails)
    if style is None:
        whole = yield from _json_object(scanner, dialect, lambda text: emit(dialect.letters(text)))
        return whole and (yield from scanner.take(tail))
    members = _Members(readings, emit)
    while (yield from scanner.take(dialect.pattern(style.before_key))):
        if not (yield from _parameter(scanner, dialect, style, members)):
            return False
    if not (yield from scanner.take(tail)):
        return False
    members.close()
    return True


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


def _parameter(scanner: Scanner, dialect: Dialect, style: ParameterStyle, members: _Members) -> Scan[bool]:
    pattern = dialect.pattern
    pieces: list[str] = []
    yield from scanner.until(pattern(first_literal(style.after_key)), pieces.append)
    if not (yield from scanner.take(pattern(style.after_key))):
        return False
    key = dialect.letters("".join(pieces))
    if style.is_labelled:
        string = yield from scanner.take(pattern(style.string_label))
        if not string and not (yield from scanner.take(pattern(style.other_label))):
            return False
        readings, skips_quotes = [Reading(string, None)], not string
    else:
        readings = (members.readings.at(key) if members.readings else []) or [Reading(True, None)]
        # JSON cannot hold a control token or a bare newline. Any other closing marker may stand in its strings.
        plain = not dialect.seals_values and "\n" not in style.end
        skips_quotes = plain and (yield from scanner.next_character()) in ("[", "{")

    value = _Value(members, key, readings)

    def add(text: str) -> None:
        value.add(dialect.letters(text))

    end = pattern(style.end, '"') if skips_quotes else pattern(style.end)
    while (mark := (yield from scanner.until(end, add))) == '"' and skips_quotes:
        yield from scanner.quoted(add)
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
        emit("{")

    def begin(self, key: str, text: str) -> None:
        self._emit(f"{', ' if self._written else ''}{as_string(key)}: ")
        self._written.append((key, []))
        self.write(text)

    def write(self, text: str) -> None:
        self._written[-1][1].append(text)
        self._emit(text)

    def close(self) -> None:
        if self.readings and self.put_off:
            settled = [(key, "".join(pieces)) for key, pieces in self._written]
            for (key, _), value in zip(self.put_off, self.readings.resolve(settled, self.put_off), strict=True):
                self.begin(key, value)
        self._emit("}")


class _Value:
    """One parameter's text. It is held while it could be a string or something else, and streamed from then on."""

    def __init__(self, members: _Members, key: str, readings: list[Reading]) -> None:
        self._members, self._key = members, key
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
        if not (self._others if self._string else self._held[0][0].isupper()):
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
