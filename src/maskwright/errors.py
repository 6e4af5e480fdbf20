"""The errors that maskwright raises. They share one base, and they pickle."""

from __future__ import annotations


class MaskwrightError(Exception):
    """The base of every error of this package."""


class GrammarError(MaskwrightError, ValueError):
    """A refused spec. `pointer` locates the cause in a JSON spec; `line` and `column`, from 1, in a text.

    `limit` names the field of `Limits` that the spec passed, if that is the cause."""

    def __init__(
        self,
        reason: str,
        pointer: str | None = None,
        line: int | None = None,
        column: int | None = None,
        limit: str | None = None,
    ) -> None:
        super().__init__(reason, pointer, line, column)
        self.reason, self.pointer, self.line, self.column = reason, pointer, line, column
        self.limit = limit

    def at(self, pointer: str | None = None, line: int | None = None, column: int | None = None) -> GrammarError:
        """The same refusal at this place, instead of its own."""
        return GrammarError(self.reason, pointer, line, column, self.limit)

    def __str__(self) -> str:
        places = [self.pointer, self.line and f"line {self.line}", self.column and f"column {self.column}"]
        where = ", ".join(place for place in places if place)
        return f"{where}: {self.reason}" if where else self.reason


class VocabularyError(MaskwrightError, ValueError):
    """A tokenizer or a model configuration that cannot be read."""


class RequestError(MaskwrightError, ValueError):
    """A chat request that cannot be served. `field` is the path of the cause in the request."""

    def __init__(self, reason: str, field: str | None = None) -> None:
        super().__init__(reason, field)
        self.reason, self.field = reason, field

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}" if self.field else self.reason


class ContextError(RequestError):
    """A prompt that the model's context cannot hold."""

    @classmethod
    def of(cls, tokens: int, most: int, field: str, note: str = "") -> ContextError:
        """Clients match these words, and shorten the conversation by the difference."""
        length = f"prompt is too long: {tokens} tokens > {most} maximum{note and f', {note}'}"
        return cls(f"{length}. This model's maximum context length is {most} tokens; shorten the prompt", field)


class DeadEndError(MaskwrightError):
    """A row that allows no token."""


class BudgetError(MaskwrightError, ValueError):
    """A `max_tokens` too small for any reply. `needed` is a number that would do."""

    def __init__(self, max_tokens: int, needed: int) -> None:
        super().__init__(max_tokens, needed)
        self.max_tokens, self.needed = max_tokens, needed

    def __str__(self) -> str:
        return f"max_tokens={self.max_tokens} is too small for a complete reply; {self.needed} would do"


class ReplyError(MaskwrightError, ValueError):
    """A reply that gives no value: it was cut off, or the type's own validators refuse it. `text` is the reply."""

    def __init__(self, reason: str, text: str) -> None:
        super().__init__(reason, text)
        self.reason, self.text = reason, text

    def __str__(self) -> str:
        return self.reason


class LimitError(MaskwrightError):
    """A limit passed while matching. It fails this matcher alone. `limit` names the field of `Limits`."""

    def __init__(self, message: str = "", limit: str | None = None) -> None:
        super().__init__(message)
        self.limit = limit


class MissingExtraError(MaskwrightError, ImportError):
    """An optional dependency that is not installed."""
