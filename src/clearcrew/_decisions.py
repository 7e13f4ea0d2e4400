"""How the record says who decided a question, and when. The runtime and the journal both write it."""

from __future__ import annotations

import time
from datetime import UTC, datetime

# How the reason on a decided question's span begins.
RESOLVED = "a person's decision: "
ON_THE_SPOT = "decided when asked: "
LAPSED = "no answer in time: "

EXPIRED = '{"decision":"expired","value":null}'
"""The result of an approval step whose deadline has passed."""


def iso_time(moment: float) -> str:
    """As the journal's views write a time. Such texts sort as their times do."""
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def has_passed(deadline: str | None) -> bool:
    return deadline is not None and deadline <= iso_time(time.time())


def describe_decision(how: str, decision: str, by: str | None) -> str:
    return f"{how}{decision}{f', by {by}' if by else ''}, at {iso_time(time.time())}"


def describe_expiry(deadline: str, *, is_question: bool) -> str:
    return f"{LAPSED}{'unanswered' if is_question else 'deny'}, by expiry, at {deadline}"


def os_user() -> str | None:
    import getpass

    try:
        return getpass.getuser()
    except (ImportError, KeyError, OSError):  # a container's user may have no name
        return None
