"""The journal's formats. A new journal is made by running every migration on an empty database."""

from __future__ import annotations

from collections.abc import Callable

from clearcrew.errors import JournalError
from clearcrew.journal._format1 import Database, create_format_1
from clearcrew.journal._format2 import upgrade_to_format_2

APPLICATION_ID = 0x636C6372  # "clcr"

MIGRATIONS: list[Callable[[Database], None]] = [create_format_1, upgrade_to_format_2]
"""Entry N takes a journal from format N to format N + 1. A released entry never changes.

A store runs all that are due in one transaction, so a process that is killed half-way changes nothing.
"""


def check_format(location: str, version: int) -> None:
    if version > len(MIGRATIONS):
        raise JournalError(
            f"The journal {location} has format {version}, and this clearcrew reads up to {len(MIGRATIONS)}. "
            "It was left untouched. Upgrade clearcrew."
        )
