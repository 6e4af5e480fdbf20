"""Dates, times and datetimes.

ISO 8601 sorts as text does, so a bound is a term. Pydantic compares instants if both sides have an offset, and
otherwise what the clocks read. So for a value with an offset, the bound is moved to that offset's clock.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta, timezone
from functools import cache
from typing import Any

from pydantic_core import SchemaValidator

from maskwright.frontends.schema.formats import format_term
from maskwright.frontends.schema.python_types.context import BOUNDS, Bound, Context, Core, Json, fixed, judge, string
from maskwright.grammar.terms import ANY_TEXT, EMPTY, NOTHING, Term, chars, concat, meet, optional, text, union

_DAY, _TICK = timedelta(days=1), timedelta(microseconds=1)
_FUTURE_MARGIN = timedelta(minutes=10)
"""A reply is validated some time after the compile."""
_OFFSET = "[+-](?:[01][0-9]|2[0-3]):[0-5][0-9]"
_MINUTES_IN_USE = (*range(-720, 841, 60), -570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825)
"""The offsets that some place has. A value with another one keeps a day's distance from a bound."""


@cache
def parser(kind: str) -> Callable[[Any], Any]:
    """A bound may be given as anything that validates as the type."""
    return SchemaValidator({"type": kind}).validate_python


@cache
def _dates() -> Term:
    dates = format_term("date")
    assert dates
    return meet([dates], [fixed("0000.*")])


def day(schema: Core, context: Context) -> Json:
    bounds = context.bounds(schema, parser("date"))
    if "now_op" in schema:
        bounds.append(Bound(_now(schema, context).date(), is_low=schema["now_op"] == "future", is_open=True))
    required = [_dates()]
    for value, is_low, is_open in bounds:
        sorting = (_from if is_low else _up_to)(value.isoformat())
        required.append(meet([sorting], [text(value.isoformat())]) if is_open else sorting)
    return string(meet(required))


def _now(schema: Core, context: Context) -> datetime:
    offset = schema.get("now_utc_offset")
    is_future = schema["now_op"] == "future"
    if is_future:
        context.unchecked("future", "the value is in the future as of the compile, which may be long before validation")
    return edge_of_present(is_future).astimezone(None if offset is None else timezone(timedelta(seconds=offset)))


def edge_of_present(is_future: bool) -> datetime:
    """Where the future begins, or the past ends."""
    now = datetime.now(timezone.utc)
    return now + _FUTURE_MARGIN if is_future else now


def moment(schema: Core, context: Context) -> Json:
    bounds = context.bounds(schema, parser(schema["type"]))
    if "now_op" in schema:
        bounds.append(Bound(_now(schema, context), is_low=schema["now_op"] == "future", is_open=True))
    context.work.spend(len(bounds) * len(_MINUTES_IN_USE) * 20)
    clock, wanted = _clock(schema, context, is_loose=not bounds), schema.get("tz_constraint")
    # Python, which checks the bounds from outside, cannot compare a value that has an offset with one that has none.
    compared = [each.value for each in context.constraints if each.name in BOUNDS and hasattr(each.value, "tzinfo")]
    ways = []
    if wanted in (None, "naive") and all(value.utcoffset() is None for value in compared):
        ways.append(meet([clock, *(_reading(bound, timedelta()) for bound in bounds)]))
    if wanted != "naive" and all(value.utcoffset() is not None for value in compared):
        own = wanted if isinstance(wanted, int) else None
        if bounds and schema["type"] == "datetime" and not _compares_early_instants():
            bounds.append(Bound(datetime(1601, 1, 1), is_low=True, is_open=False))
        zones = _zones(own, context, is_loose=not bounds)
        ways.append(meet([concat(clock, zones), *(union(*_in_zones(bound, own)) for bound in bounds)]))
    return string(union(*ways))


@cache
def _compares_early_instants() -> bool:
    return judge({"type": "datetime", "le": datetime(2000, 1, 1, tzinfo=timezone.utc)})('"1333-01-01T00:00:00Z"')


def _clock(schema: Core, context: Context, *, is_loose: bool) -> Term:
    """Only a value without bounds may have spellings that do not sort."""
    if context.canonical:
        fraction = meet([fixed(r"\.[0-9]{6}")], [text(".000000")])
    else:
        truncates = is_loose and schema.get("microseconds_precision") != "error"
        fraction = fixed(r"\.[0-9]+" if truncates else r"\.[0-9]{1,6}")
    reading = concat(fixed("(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"), optional(fraction))
    separator = fixed("[Tt ]") if is_loose and not context.canonical else text("T")
    return reading if schema["type"] == "time" else concat(_dates(), separator, reading)


def _zones(seconds: int | None, context: Context, *, is_loose: bool) -> Term:
    if context.canonical:
        return text(_zone(seconds or 0)[0]) if not (seconds or 0) % 60 else NOTHING
    if seconds is None:
        return fixed(f"[Zz]|{_OFFSET}" if is_loose else f"Z|{_OFFSET}")
    return NOTHING if seconds % 60 else union(*map(text, _zone(seconds)))


def _zone(seconds: int) -> list[str]:
    """The first is as Pydantic writes it."""
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return [f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"] if seconds else ["Z", "+00:00"]


def _in_zones(bound: Bound, wanted: int | None) -> Iterator[Term]:
    """Texts with an offset that meet the bound."""
    any_zone, own = fixed(f"Z|{_OFFSET}"), bound.value.utcoffset()
    if own is None:
        yield concat(_reading(bound, timedelta()), any_zone)
        return
    yield concat(_reading(bound, (_DAY if bound.is_low else -_DAY) - own), any_zone)
    offsets = {*(60 * minutes for minutes in _MINUTES_IN_USE), int(own.total_seconds())} if wanted is None else {wanted}
    for seconds in sorted(offsets):
        if not seconds % 60:
            yield concat(_reading(bound, timedelta(seconds=seconds) - own), union(*map(text, _zone(seconds))))


def _reading(bound: Bound, shift: timedelta) -> Term:
    """Texts that start with a clock's reading which meets the bound, once that is shifted."""
    is_time = isinstance(bound.value, time)
    naive = datetime.combine(date.min, bound.value, None) if is_time else bound.value.replace(tzinfo=None)
    since = naive - datetime.min + shift + bound.is_open * (_TICK if bound.is_low else -_TICK)
    last = _DAY - _TICK if is_time else datetime.max - datetime.min
    if not timedelta() <= since <= last:
        return ANY_TEXT if (since > last) != bound.is_low else NOTHING
    moved = datetime.min + since
    written = (moved.time() if is_time else moved).isoformat(timespec="microseconds")
    return _from(written) if bound.is_low else _up_to(written)


def _from(bound: str) -> Term:
    term = ANY_TEXT
    for character in reversed(bound.rstrip("0.:T")):
        term = union(concat(text(character), term), _digits(character, 1))
    return term


def _up_to(bound: str) -> Term:
    """A fraction may end early."""
    term = EMPTY
    for index in reversed(range(len(bound))):
        ending = EMPTY if "." in bound[: index + 1] else NOTHING
        term = union(concat(text(bound[index]), term), _digits(bound[index], -1), ending)
    return term


@cache
def _digits(character: str, direction: int) -> Term:
    """Texts that start with a greater digit, or with a smaller one."""
    code = ord(character)
    span = (code + 1, ord("9")) if direction > 0 else (ord("0"), code - 1)
    return concat(chars([span]), ANY_TEXT) if character.isdigit() else NOTHING
