"""The parts of a host that a back end replaces or calls, although the host does not promise to keep them."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Iterable
from importlib import metadata
from typing import NamedTuple

from maskwright.errors import MaskwrightError


class HostError(MaskwrightError):
    """A host that the back end cannot run in, or a setting of it that cannot be read."""


class Seam(NamedTuple):
    place: str
    """As `module:name.name`."""
    parameters: str | None = None
    """Their names, in order. None for something that need only exist."""
    uses: str = ""
    """Names that the function must use, since a replacement that the host never calls would fail in silence."""


def check_seams(package: str, versions: str, seams: Iterable[Seam]) -> None:
    """Raises `HostError` if any has changed. `versions` are those of the host's `package` that are known to work."""
    changes = [f"{seam.place} {change}" for seam in seams if (change := _change(seam))]
    if changes:
        installed = next((found.version for found in metadata.distributions(name=package)), "unknown")
        raise HostError(
            f"maskwright works with {package} {versions}, but in this version ({installed}) {'; '.join(changes)}. "
            f"Install {package} {versions} or a newer maskwright, or start without maskwright."
        )


def _change(seam: Seam) -> str | None:
    try:
        found = pkgutil.resolve_name(seam.place)
    except (ImportError, AttributeError) as error:
        return f"is missing ({error})"
    if seam.parameters is None and not seam.uses:
        return None
    if not callable(found):
        return "is no function"
    parameters = " ".join(inspect.signature(found).parameters)
    if seam.parameters not in (None, parameters):
        return f"takes ({parameters}), not ({seam.parameters})"
    code = getattr(inspect.unwrap(found), "__code__", None)
    unused = [name for name in seam.uses.split() if code is None or name not in code.co_names]
    return f"no longer uses {', '.join(unused)}" if unused else None
