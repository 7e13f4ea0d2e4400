"""How long a provider asks its caller to wait."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

_UNITS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = (
    r"(\d{1,9}(?:\.\d{1,12})?) ?(ms|milli(?:second)?s?|s|secs?|seconds?|m|mins?|minutes?|h|hours?)(?![a-z])"
)
_DURATION = rf"(?:{_PART} ?){{1,3}}"
_IN_ERROR = (
    rf"(?:try again|retry) (?:in|after) (?:about |~)?({_DURATION})",
    rf"""retry_?delay\\?["']: ?\\?["']({_DURATION})""",  # Gemini's, which is its message's rounded down
)
_HEADER_IN_ERROR = r"""(x-ratelimit-[a-z-]{1,30})["']: ?["']?(\d{1,15})"""  # OpenRouter's
_MOST_SKEW = 2.0  # seconds; a Date header is too coarse to correct less


def retry_after(headers: Mapping[str, str], error: str) -> float | None:
    """Seconds, from the headers (named in lower case) or the error as text. The most exact hint comes first."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) / per_second):
                return max(seconds, 0.0)
    if (date := _http_date(headers.get("retry-after"))) is not None:
        return max(date - _providers_time(headers), 0.0)
    error = error.lower()
    for pattern in _IN_ERROR:
        if found := re.search(pattern, error):
            return _seconds(found[1])
    return _time_to_reset({**dict(re.findall(_HEADER_IN_ERROR, error)), **headers}, "token" in error)


def _time_to_reset(headers: Mapping[str, str], blames_tokens: bool) -> float | None:
    """Every limit's reset is sent, a day's too, so only those that have run out count."""
    spent, unknown = [], []
    for name, value in headers.items():
        if not re.search("rate-?limit.*reset", name) or (seconds := _read_reset(value, headers)) <= 0:
            continue
        left = headers.get(name.replace("reset", "remaining"))
        if left in ("0", "0.0"):
            spent.append(seconds)
        elif left is None or (blames_tokens and "token" in name):  # some tokens are left, but too few
            unknown.append(seconds)
    return max(spent) if spent else min(unknown, default=None)


def _read_reset(value: str, headers: Mapping[str, str]) -> float:
    """A duration such as "6m0s", seconds, a Unix time in seconds or milliseconds, or an RFC 3339 time. Else 0."""
    if re.fullmatch(_DURATION, value):
        return _seconds(value)
    if re.fullmatch(r"\d{1,15}(\.\d{1,20})?", value):
        number = float(value)
        if number < 1e9:
            return number
        return (number / 1000 if number > 1e11 else number) - _providers_time(headers)
    with suppress(ValueError, OverflowError):
        if (moment := datetime.fromisoformat(value)).tzinfo:
            return moment.timestamp() - _providers_time(headers)
    return 0


def _seconds(duration: str) -> float:
    return sum(
        float(number) * next(size for start, size in _UNITS.items() if unit.startswith(start))
        for number, unit in re.findall(_PART, duration)
    )


def _providers_time(headers: Mapping[str, str]) -> float:
    now, theirs = time.time(), _http_date(headers.get("date"))
    return theirs if theirs is not None and abs(theirs - now) > _MOST_SKEW else now


def _http_date(value: str | None) -> float | None:
    if value:
        from email.utils import mktime_tz, parsedate_tz

        with suppress(ValueError, OverflowError):
            if date := parsedate_tz(value):
                return mktime_tz(date)
    return None
