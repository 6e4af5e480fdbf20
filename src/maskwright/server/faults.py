"""What a client is told when its request is not answered."""

from __future__ import annotations

from maskwright.errors import MaskwrightError, RequestError


class Fault(MaskwrightError):
    """An HTTP status and its cause. A protocol spells it in its own error shape."""

    def __init__(self, status: int, reason: str, field: str | None = None, code: str | None = None) -> None:
        super().__init__(status, reason, field, code)
        self.status, self.reason, self.field, self.code = status, reason, field, code

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}" if self.field else self.reason

    @classmethod
    def of(cls, error: MaskwrightError) -> Fault:
        """The library's errors all come from what was asked. They are 400s, since clients retry a 500."""
        if isinstance(error, Fault):
            return error
        if isinstance(error, RequestError):
            return cls(400, error.reason, error.field)
        return cls(400, str(error))
