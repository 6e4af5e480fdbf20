"""What can go wrong in the decode loop, beside what a request or its grammar causes. It imports nothing heavy."""

from __future__ import annotations

from maskwright.errors import MaskwrightError


class StartError(MaskwrightError):
    """A model or a server that cannot start with these settings."""


class DecodeError(MaskwrightError):
    """A reply that failed through no fault of its request."""


class HaltedError(DecodeError):
    """Nothing more can be decoded, for any request."""


def typed(error: BaseException, part: str) -> MaskwrightError:
    """Our own errors stand. Another's text may quote a prompt, so only its type is passed on."""
    if isinstance(error, MaskwrightError):
        return error
    failure = DecodeError(f"{part} failed with {type(error).__name__}")
    failure.__cause__ = error
    return failure
