"""The log of a server or worker."""

from __future__ import annotations

import logging
import time

logger = logging.getLogger("clearcrew.service")
_QUIET_SECONDS = 60
_warned_at: dict[str, float] = {}


def warn_sparingly(trouble: object) -> None:
    """Log lasting trouble once a minute, and not for each poll or request that meets it."""
    message, now = str(trouble), time.monotonic()
    for earlier, moment in list(_warned_at.items()):
        if now - moment < _QUIET_SECONDS:
            break
        _warned_at.pop(earlier, None)
    if message not in _warned_at:
        _warned_at[message] = now
        logger.warning("%s", message)
