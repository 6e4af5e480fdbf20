"""Every bound on work and memory, in one object."""

from __future__ import annotations

from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Limits:
    """Pass it as `limits=` to a front end, a `Vocabulary` or a `ChatFormat`. docs/limits.md has the details."""

    spec_size: int = 8_000_000
    """Characters in a spec that is given as text."""

    nesting: int = 80
    """Groups inside groups in a regex or grammar; combinators and references inside one another in a schema."""

    expansion_work: int = 500_000
    """Steps of one compile: subschemas read, alternatives combined, nodes emitted."""

    threads: int = 20_000
    """Readings of the reply so far that one matcher keeps open at once."""

    search_states: int = 100_000
    """States visited to decide whether an intersection or complement can still match."""

    cache_bytes: int = 512 << 20
    """Terminal states and token sets that all grammars on one vocabulary share."""

    call_steps: int = 80_000_000
    """Steps of one call into the core, such as a mask. A step is about ten nanoseconds of work."""

    call_bytes: int = 256 << 20
    """Memory that one call may add."""

    reply_steps: int = 120_000_000
    """Steps that all calls of one matcher may take to begin with; likewise all that one compile asks of the core."""

    token_steps: int = 1_500_000
    """Steps that a matcher gains for each token."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if type(value) is not int or not 0 < value < 1 << 62:
                raise ValueError(f"Limits.{field.name} must be a positive integer, not {value!r}")


DEFAULT_LIMITS = Limits()
