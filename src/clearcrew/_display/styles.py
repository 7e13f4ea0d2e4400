"""Figures, statuses and users' words as styled text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clearcrew._console import printable

if TYPE_CHECKING:
    from rich.text import Text

_STATUS_STYLES = {"ok": "green", "skipped": "dim", "failed": "red", "crashed": "red"}


def text(content: object, style: str = "") -> Text:
    """Users' and models' words, never read as markup or as terminal codes."""
    from rich.text import Text

    return Text(printable("" if content is None else str(content)), style)


def status_text(status: str) -> Text:
    return text(status, _STATUS_STYLES.get(status, "yellow"))


def dollars(usd: float | None) -> str:
    if usd is None:
        return ""
    return f"${usd:,.2f}" if usd >= 1 or usd == 0 else f"${usd:.4f}"


def number(value: int | None) -> str:
    return "" if value is None else f"{value:,}"
