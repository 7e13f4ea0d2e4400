"""JSON and JSON Lines. Either is read under the other's extension."""

from __future__ import annotations

import json
import math
import re
from collections import Counter

from clearcrew._json import Json
from clearcrew._text import clip
from clearcrew.files._source import Source

MAX_DEPTH = 100
_TOO_DEEP = f"the JSON is nested deeper than the limit of {MAX_DEPTH} levels. Flatten it."
_CONTENT = re.compile(r"[^\s\ufeff]")


def read_json(source: Source, text: str) -> Json:
    values = _values(source, text)
    if not values:
        raise source.error("the file is empty, and so holds no JSON value.")
    return values[0] if len(values) == 1 else values


def read_json_lines(source: Source, text: str) -> list[Json]:
    values = _values(source, text)
    match values:
        case [[dict(), *_] as records]:
            return list(records)
    return values


def _values(source: Source, text: str) -> list[Json]:
    decoder = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_finite, parse_float=_finite)
    values: list[Json] = []
    end = 0
    while found := _CONTENT.search(text, end):
        start = found.start()
        try:
            if values and "\n" not in text[end:start]:
                raise json.JSONDecodeError("More text follows a complete value", text, start)
            value, end = decoder.raw_decode(text, start)
            _check_depth(value)
        except json.JSONDecodeError as error:
            near = clip(text[max(error.pos - 20, 0) : error.pos + 20])
            problem = f"this is not valid JSON at column {error.colno}, near {near!r}: {error.msg}."
            raise source.error(
                f"{problem} Correct it, or rename the file if it is not JSON.", error.lineno
            ) from None
        except (ValueError, RecursionError) as error:
            problem = _TOO_DEEP if isinstance(error, RecursionError) else str(error)
            raise source.error(problem, text.count("\n", 0, start) + 1, "the value from line") from None
        values.append(value)
    return values


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {clip(key, 60)!r} twice. Remove or rename one.")
    return members


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{clip(text, 40)} is not a finite number. Write null, or put it in quotes.")
    return number


def _check_depth(value: Json) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = [item for item in level if isinstance(item, dict | list)]
        if not nested:
            return
        level = [child for item in nested for child in (item.values() if isinstance(item, dict) else item)]
    raise ValueError(_TOO_DEEP)
