"""From the bytes of a request to its JSON."""

from __future__ import annotations

import codecs

import numpy as np
import pydantic_core

from maskwright.server.faults import Fault
from maskwright.server.protocols.protocol import Json

_MARKS = b"[{:"
_SPARE_MARKS = 500_000
_MARKS_PER_TOKEN = 8
"""More than a message has, which takes a token or more."""


def parse_body(data: bytes, context: int) -> Json:
    """Two bytes of a body can become an object of sixty, so lists, objects and keys are counted first."""
    most = _SPARE_MARKS + _MARKS_PER_TOKEN * context
    if len(data) > most and _count_marks(data) > most:
        raise Fault(400, f"the body has more than {most:,} lists, objects and keys; send less")
    try:
        # Unlike Python's own parser, this one bounds nesting and refuses lone surrogates.
        body = pydantic_core.from_json(data.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        raise Fault(400, f"the body is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise Fault(400, "the body must be a JSON object")
    return body


def _count_marks(data: bytes) -> int:
    """Those outside strings."""
    codes = np.frombuffer(data.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    outside = codes[~np.logical_xor.accumulate(codes == ord('"'))]
    return sum(int(np.count_nonzero(outside == mark)) for mark in _MARKS)
