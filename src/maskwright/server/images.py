"""From the data URLs of a request to pixels."""

from __future__ import annotations

import base64
import io
from contextlib import suppress
from typing import Any

from PIL import Image, ImageOps

from maskwright.errors import RequestError

MOST_PIXELS = 40_000_000
MOST_RATIO = 200
"""Of an image's sides. Many processors scale the shorter one up to a fixed size, and the longer one with it."""
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
_PART_TYPES = ("image_url", "input_image", "image")


def take_images(messages: list[Any]) -> tuple[list[Any], dict[str, Any]]:
    """The messages without their images' data, and each image's URL by its place in the request."""
    urls: dict[str, Any] = {}

    def without_data(part: Any, place: str) -> Any:
        if not isinstance(part, dict) or part.get("type") not in _PART_TYPES:
            return part
        source = part.get("image_url")
        urls[place] = source.get("url") if isinstance(source, dict) else source
        return {"type": "image"}

    kept = []
    for index, message in enumerate(messages):
        if isinstance(message, dict) and isinstance(parts := message.get("content"), list):
            content = [without_data(part, f"messages[{index}].content[{number}]") for number, part in enumerate(parts)]
            message = message | {"content": content}
        kept.append(message)
    return kept, urls


def read_image(url: Any, place: str) -> Image.Image:
    header, _, data = url.partition(",") if isinstance(url, str) else ("", "", "")
    if not (header.startswith("data:") and header.endswith(";base64")):
        raise RequestError("an image must be a base64 data URL; this server fetches no URL and reads no path", place)
    too_large = RequestError(f"the image has more than {MOST_PIXELS:,} pixels; send a smaller one", place)
    try:
        image = Image.open(io.BytesIO(base64.b64decode(data)), formats=_FORMATS)  # This reads only the header.
        if image.width * image.height > MOST_PIXELS:
            raise too_large
        if max(image.size) > MOST_RATIO * min(image.size):
            reason = f"the image is {image.width} by {image.height} pixels, and one side may be {MOST_RATIO} times"
            raise RequestError(f"{reason} the other; crop or pad it", place)
        image.load()
        with suppress(Exception):  # Bad EXIF data leaves the pixels good, and viewers show them.
            ImageOps.exif_transpose(image, in_place=True)
        return image.convert("RGB")
    except RequestError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except Exception:  # Each decoder has errors of its own.
        raise RequestError(f"the data is not a whole image in one of {', '.join(_FORMATS)}", place) from None
