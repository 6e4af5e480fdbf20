"""What a client is told when its request is not answered."""

from __future__ import annotations

from maskwright.decoding.errors import DecodeError, HaltedError
from maskwright.errors import ContextError, MaskwrightError, RequestError

OVERFLOW = "context_length_exceeded"
_MOST_CHARACTERS = 2000


class Fault(MaskwrightError):
    """An HTTP status and its cause. A protocol spells it in its own error shape."""

    def __init__(self, status: int, reason: str, field: str | None = None, code: str | None = None) -> None:
        reason, field = _clipped(reason), field and _clipped(field)
        super().__init__(status, reason, field, code)
        self.status, self.reason, self.field, self.code = status, reason, field, code

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}" if self.field else self.reason

    @classmethod
    def of(cls, error: MaskwrightError) -> Fault:
        """But for the loop's own, errors come from what was asked. They are 400s, since clients retry a 500."""
        if isinstance(error, Fault):
            return error
        if isinstance(error, HaltedError):
            return cls(503, f"{error}; the server is exiting")
        if isinstance(error, DecodeError):
            return cls(500, str(error))
        if isinstance(error, RequestError):
            code = OVERFLOW if isinstance(error, ContextError) else None
            return cls(400, error.reason, error.field, code)
        return cls(400, str(error))


def _clipped(text: str) -> str:
    """A message may quote the request, and ends with its advice."""
    half = _MOST_CHARACTERS // 2
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: half - 1]}…{text[-half:]}"
