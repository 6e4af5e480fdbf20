"""Places in a schema. They are chains that become JSON pointers only when one is reported."""

from __future__ import annotations

from typing import Union

from maskwright.errors import GrammarError

Place = Union[str, tuple["Place", str | int]]  # noqa: UP007  (a recursive alias)


def pointer(place: Place) -> str:
    steps = []
    while not isinstance(place, str):
        place, step = place
        steps.append(str(step).replace("~", "~0").replace("/", "~1"))
    return "/".join([place, *reversed(steps)])


def refusal(place: Place, reason: str, *, limit: str | None = None) -> GrammarError:
    return GrammarError(reason, pointer(place), limit=limit)


def placed(error: GrammarError, place: Place) -> GrammarError:
    """The error, at this place unless it has one."""
    return error if error.pointer else error.at(pointer(place))


class Unsupported(Exception):
    """A well-formed keyword that cannot be enforced. The caller refuses it or relaxes it."""
