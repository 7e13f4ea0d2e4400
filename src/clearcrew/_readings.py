"""How a reply was read, as the journal keeps it in the data of a model call. This is a stored format.

`{"readings": {key: reading}}`, where a reading is `{"value": ...}` or `{"problem": "why it has none"}`.
"""

from __future__ import annotations

from clearcrew._json import Json
from clearcrew._text import digest

Reading = dict[str, Json]

_DIGITS_TO_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def reading_key(text: str) -> str:
    """It has no digits, which a redaction hook might take for a number to hide."""
    return digest(text).translate(_DIGITS_TO_LETTERS)


def find_reading(data: Json, text: str) -> Reading | None:
    readings = data.get("readings") if isinstance(data, dict) else None
    return readings.get(reading_key(text)) if readings else None
