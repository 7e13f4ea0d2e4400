"""`accept=`: the findings of an incomplete output that a user will take all the same."""

from __future__ import annotations

from collections.abc import Iterable

from clearcrew._findings import LAYERS
from clearcrew._text import suggest
from clearcrew.errors import SetupError


def read_accepted(codes: str | Iterable[str] | None) -> list[str]:
    read = [codes] if isinstance(codes, str) else list(codes or ())
    for code in read:
        if code not in LAYERS:
            raise SetupError(
                f"accept= takes findings' codes, and {code!r} is none.{suggest(str(code), LAYERS)}"
            )
    return read
