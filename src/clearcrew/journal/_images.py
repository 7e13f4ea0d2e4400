"""Images inside stored texts. Each is stored once, and a redaction hook keeps or removes it whole."""

from __future__ import annotations

import re
from collections.abc import Callable

# The base64 of a PNG, JPEG, GIF or WebP: in a data: URL, as `to_plain` writes bytes, or as a string in JSON.
_IMAGE = re.compile(r'(?<![^,:"])((?:iVBORw0KGg|/9j/|R0lGOD|UklGR)[A-Za-z0-9+/]{32,}+={0,2})')
_WORTH_A_ROW = 256  # characters
_STAND_IN = re.compile(r"iVBORw0KGgoImage([a-j]+)A{2000}==")
_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")
_AS_DIGITS = str.maketrans("abcdefghij", "0123456789")


def split_at_images(text: str) -> list[str]:
    """The text in pieces, of which every second is an image's base64. One piece if it has none worth a row."""
    if len(text) < _WORTH_A_ROW or not _may_hold_image(text):
        return [text]
    pieces = _IMAGE.split(text)
    return pieces if any(len(image) >= _WORTH_A_ROW for image in pieces[1::2]) else [text]


def around_images(hook: Callable[[str], object], text: str) -> object:
    """Call a redaction hook with a stand-in for each image, in whose base64 its patterns would match by chance.

    An image comes back only if the hook leaves its stand-in as it is.
    """
    if not _may_hold_image(text) or len(pieces := _IMAGE.split(text)) == 1:
        return hook(text)
    images = pieces[1::2]
    pieces[1::2] = [
        f"iVBORw0KGgoImage{str(n).translate(_AS_LETTERS)}{'A' * 2000}==" for n in range(len(images))
    ]
    clean = hook("".join(pieces))
    if not isinstance(clean, str):
        return clean
    return _STAND_IN.sub(lambda found: images[int(found[1].translate(_AS_DIGITS))], clean)


def _may_hold_image(text: str) -> bool:
    return "iVBORw0KGg" in text or "/9j/" in text or "R0lGOD" in text or "UklGR" in text
