"""A slow, plainly right matcher over the intermediate form, which shares no code with the core."""

from tests.reference.matcher import Reference, matches

__all__ = ["Reference", "matches"]
