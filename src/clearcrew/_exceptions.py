"""Reading the exceptions that users' code raises."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from clearcrew._keys import hide_passwords

_MAX_MEMBERS = 10


def members_of(error: BaseException) -> Iterator[BaseException]:
    """The exceptions in a group, at any depth, or else the exception itself."""
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield from members_of(member)
    else:
        yield error


def error_text(error: BaseException) -> str:
    """As `str`, but it never raises, hides passwords, and says what a group holds."""
    try:
        text = hide_passwords(str(error))
    except Exception:
        return "(its message cannot be read)"
    if isinstance(error, BaseExceptionGroup):
        members = islice(members_of(error), _MAX_MEMBERS)
        text += ": " + "; ".join(f"{type(member).__name__}: {error_text(member)}" for member in members)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
