"""What a client is told when its request is not answered."""

from __future__ import annotations

from maskwright.errors import MaskwrightError, RequestError

OVERFLOW = "context_length_exceeded"


class Fault(MaskwrightError):
    """An HTTP status and its cause. A protocol spells it in its own error shape."""

    def __init__(self, status: int, reason: str, field: str | None = None, code: str | None = None) -> None:
        super().__init__(status, reason, field, code)
        self.status, self.reason, self.field, self.code = status, reason, field, code

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}" if self.field else self.reason

    @classmethod
    def overflow(cls, tokens: int, context: int) -> Fault:
        """Agents shorten their history when they find this code, Anthropic's words or OpenAI's."""
        most = min(context, tokens - 1)  # A prompt that just fills the context leaves no room for a reply.
        reason = f"prompt is too long: {tokens} tokens > {most} maximum"
        return cls(400, f"{reason}. This model's maximum context length is {context} tokens", "messages", OVERFLOW)

    @classmethod
    def of(cls, error: MaskwrightError) -> Fault:
        """The library's errors all come from what was asked. They are 400s, since clients retry a 500."""
        if isinstance(error, Fault):
            return error
        if isinstance(error, RequestError):
            return cls(400, error.reason, error.field)
        return cls(400, str(error))
