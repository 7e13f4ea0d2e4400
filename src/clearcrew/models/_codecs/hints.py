"""How long a provider asks its caller to wait."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress


def retry_after(headers: Mapping[str, str], error: str) -> float | None:
    """Seconds, from the headers (named in lower case) or the error as text."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) / per_second):
                return max(seconds, 0.0)
    if "retry-after" in headers:
        from email.utils import mktime_tz, parsedate_tz

        with suppress(ValueError, OverflowError):
            if date := parsedate_tz(headers["retry-after"]):
                return max(mktime_tz(date) - time.time(), 0.0)
    delay = re.search(r'"retryDelay":"(\d{1,6}(?:\.\d+)?)s"', error)  # Gemini
    return float(delay[1]) if delay else None
