"""Imports of optional dependencies, whose absence is reported with the extra that brings them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from maskwright.errors import MissingExtraError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps `import` statements: `with needs_extra("server"): import fastapi`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(f'{error.name} is not installed; install maskwright\'s "{extra}" extra') from error
