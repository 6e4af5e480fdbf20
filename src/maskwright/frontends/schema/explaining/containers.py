"""A text that fails on the keys of an object or the items of an array, and not on a value."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from maskwright.frontends.schema.explaining.failure import Failure, place_of
from maskwright.frontends.schema.explaining.phrases import counted
from maskwright.frontends.schema.explaining.position import UNKNOWN, value_at
from maskwright.frontends.schema.explaining.subschemas import Alternative, are_equal
from maskwright.frontends.schema.explaining.values import described
from maskwright.grammar import Mismatch
from maskwright.grammar.mismatch import clipped, either, one_of, quoted

_OF_KEYS = ("properties", "patternProperties", "additionalProperties", "unevaluatedProperties")
_MOST_KEYS = 8
_MARKS = {'"': "a key in double quotes"} | {mark: repr(mark) for mark in ":,]}"}


def repeated_item(failure: Failure) -> Mismatch | None:
    containers = failure.position.containers
    starts = [*(container.start for container in containers[1:]), failure.next_member]
    for container, start, alternatives in zip(containers, starts, failure.levels, strict=False):
        if isinstance(container.value, list) and any(_values(alternatives, "uniqueItems", bool)):
            item = value_at(failure.text, start)
            if any(are_equal(item, earlier) for earlier in container.value):
                return failure.because(f"repeated item {quoted(item)}", place_of(alternatives, "uniqueItems"))
    return None


def count_of_items(failure: Failure) -> Mismatch | None:
    containers, due, _ = failure.position
    if not containers or not isinstance(items := containers[-1].value, list):
        return None
    alternatives, count = failure.levels[-2], len(items)
    is_between_items = due == "comma" or not items
    if is_between_items and failure.next_character == "]":
        if least := _least(alternatives, "minItems", count):
            return failure.because(f"expected at least {counted(least, 'item')}", place_of(alternatives, "minItems"))
        if _values(alternatives, "contains", dict) and "]" not in failure.mismatch.expected:
            return failure.because(
                "missing an item that is asked for", (place_of(alternatives, "contains"), "contains")
            )
    elif _is_full(failure):
        place = place_of(alternatives, "maxItems", "prefixItems", "items", "uniqueItems")
        return failure.because(f"expected at most {counted(count, 'item')}", place)
    return None


def keys(failure: Failure) -> Mismatch | None:
    containers, due, start = failure.position
    if due not in ("key", "comma") or not isinstance(containers[-1].value, dict):
        return None
    if failure.next_character in ("}", ""):
        return _missing(failure) or _too_few(failure)
    is_in_key = start < failure.mismatch.position
    if not (is_in_key or _is_full(failure)) or not failure.text.startswith('"', failure.next_member):
        return None
    key = value_at(failure.text, failure.next_member)
    if key is UNKNOWN:  # The text ends within it.
        allowed = _allowed_keys(failure)
        place = place_of(failure.levels[-2], *_OF_KEYS)
        reason = f"expected key {either(list(map(quoted, allowed[:_MOST_KEYS])))}"
        return failure.because(reason, place) if allowed else _missing(failure)
    return _wrong_key(failure, key)


def punctuation(failure: Failure) -> Mismatch | None:
    """Blanks and further digits, which could have come too, are not what the text lacks."""
    _, due, start = failure.position
    if start < failure.mismatch.position:
        return None
    if failure.text[start : start + 1].isspace() and failure.next_character in set(failure.mismatch.expected):
        return replace(failure.mismatch, reason="this blank is not allowed")
    if due == "end" and failure.mismatch.can_stop:
        return replace(failure.mismatch, found=f"found {failure.text[start]!r}", reason="expected the end of the text")
    marks = [name for mark, name in _MARKS.items() if mark in failure.mismatch.expected]
    if due == "value" or not marks:
        return None
    return replace(failure.mismatch, reason=f"expected {either(marks)}")


def _is_full(failure: Failure) -> bool:
    """Whether the text begins a member where the innermost container can have no more."""
    containers, due, _ = failure.position
    if due == "comma":
        return failure.next_character == "," and "," not in failure.mismatch.expected
    must_close = failure.mismatch.expected.strip() in ("]", "}")
    return must_close and not containers[-1].value and failure.next_character != ""


def _wrong_key(failure: Failure, key: str) -> Mismatch | None:
    alternatives, written = failure.levels[-2], failure.position.containers[-1].value
    place = place_of(alternatives, *_OF_KEYS)
    if key in written:
        return failure.because(f"repeated key {quoted(key)}", place)
    if failure.position.due == "key" and _allows_key(failure, key):
        return failure.because(f"expected the spelling {quoted(key)}", place)
    if all(failure.subschemas.forbids(parts, key) for parts in alternatives):
        return _unknown(failure, key)
    if any(len(written) >= most for most in _values(alternatives, "maxProperties", int)):
        return failure.because(
            f"expected at most {counted(len(written), 'key')}", place_of(alternatives, "maxProperties")
        )
    return _misplaced(failure, key) or _missing(failure) or _misnamed(failure, key)


def _unknown(failure: Failure, key: str) -> Mismatch:
    alternatives, reason = failure.levels[-2], f"unknown key {quoted(key)}"
    allowed = _allowed_keys(failure)
    options = [one_of(allowed, key)] if allowed else []
    patterns = [pattern for listed in _values(alternatives, "patternProperties", dict) for pattern in listed]
    options += [f"a key that matches /{clipped(pattern)}/" for pattern in patterns]
    if missing := _missing(failure):
        reason += f"; {missing.reason}"
    elif options:
        reason += f"; expected {either(options)}"
    return failure.because(reason, place_of(alternatives, *_OF_KEYS))


def _misplaced(failure: Failure, key: str) -> Mismatch | None:
    """A key that comes after one that should follow it, or before a required one that should lead."""
    alternatives, written = failure.levels[-2], failure.position.containers[-1].value
    may_be_misnamed = _values(alternatives, "propertyNames", dict) and key not in _declared(alternatives)
    if may_be_misnamed or failure.kept.key_order == "any":
        return None
    for parts in alternatives:
        ranks = {name: rank for rank, name in enumerate(_declared([parts]))}
        rank, whole = ranks.get(key, len(ranks)), _whole_object(failure)
        skipped = [name for name in _required(parts) if name not in written and ranks.get(name, rank) < rank]
        pairs = [(key, name) for name in written if ranks.get(name, len(ranks)) > rank]
        for first, second in pairs + [(name, key) for name in skipped[:1] if name in whole]:
            reason = f'key {quoted(first)} must come before {quoted(second)}, unless the key order is "any"'
            return failure.because(reason, place_of([parts], "properties"))
    return None


def _misnamed(failure: Failure, key: str) -> Mismatch:
    alternatives = failure.levels[-2]
    for part in (part for parts in alternatives for part in parts if "propertyNames" in part.keywords):
        names = part.inside("propertyNames")
        options = described(failure.subschemas.alternatives(names), "string", key, lambda _: True)
        if options:
            return failure.because(f"expected a key that is {either(options)}", names.place, f"key {quoted(key)}")
    return failure.because(f"key {quoted(key)} is not allowed here", place_of(alternatives, *_OF_KEYS))


def _missing(failure: Failure) -> Mismatch | None:
    """The keys that every alternative lacks, or else one of each. Those that come later in the text are not missing."""
    alternatives, whole = failure.levels[-2], _whole_object(failure)
    lacking = [[key for key in _required(parts) if key not in whole] for parts in alternatives]
    if not lacking or not all(lacking):
        return None
    place = place_of(alternatives, "required")
    if shared := [key for key in lacking[0] if all(key in others for others in lacking[1:])]:
        others = f" (and {clipped(', '.join(map(quoted, shared[1:])))})" if shared[1:] else ""
        return failure.because(f"missing key {quoted(shared[0])}{others}", place)
    return failure.because(f"missing key {either([*dict.fromkeys(quoted(each[0]) for each in lacking)])}", place)


def _too_few(failure: Failure) -> Mismatch | None:
    alternatives = failure.levels[-2]
    if least := _least(alternatives, "minProperties", len(failure.position.containers[-1].value)):
        return failure.because(f"expected at least {counted(least, 'key')}", place_of(alternatives, "minProperties"))
    return None


def _whole_object(failure: Failure) -> dict[str, Any]:
    """The innermost object with the members after the failure too, if they can be read."""
    container = failure.position.containers[-1]
    whole = value_at(failure.text, container.start)
    members: dict[str, Any] = container.value if whole is UNKNOWN else whole
    return members


def _allowed_keys(failure: Failure) -> list[str]:
    return [key for key in _declared(failure.levels[-2]) if _allows_key(failure, key)]


def _allows_key(failure: Failure, key: str) -> bool:
    return failure.probe.allows(json.dumps(key, ensure_ascii=False))


def _declared(alternatives: list[Alternative]) -> list[str]:
    listed = [*_values(alternatives, "properties", dict), *map(_required, alternatives)]
    return list(dict.fromkeys(key for names in listed for key in names))


def _required(parts: Alternative) -> list[str]:
    """In the order of `properties`."""
    required = {key: None for names in _values([parts], "required", list) for key in names if isinstance(key, str)}
    listed = [key for names in _values([parts], "properties", dict) for key in names if key in required]
    return list(dict.fromkeys([*listed, *required]))


def _least(alternatives: list[Alternative], keyword: str, count: int) -> int | None:
    """The lowest of the alternatives' lower bounds, if that is more than `count`."""
    least: int = min((max(_values([parts], keyword, int), default=0) for parts in alternatives), default=0)
    return least if least > count else None


def _values(alternatives: Iterable[Alternative], keyword: str, kind: type) -> list[Any]:
    return [value for parts in alternatives for part in parts if (value := part.get(keyword, kind)) is not None]
