"""Figures, statuses and users' words as styled text."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import Literal

from clearcrew._console import printable
from clearcrew._layout import RESET, STYLE_CODE

Style = Literal["", "bold", "dim", "italic", "red", "green", "yellow", "cyan"]

_CODES = {"bold": "1", "dim": "2", "italic": "3", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_CSS = {
    "bold": "font-weight: bold",
    "dim": "color: #7f7f7f",
    "italic": "font-style: italic",
    "red": "color: #800000",
    "green": "color: #008000",
    "yellow": "color: #808000",
    "cyan": "color: #008080",
}
_TAGS = {"0": "</span>"} | {code: f'<span style="{_CSS[style]}">' for style, code in _CODES.items()}
_STATUS_STYLES: dict[str, Style] = {"ok": "green", "skipped": "dim", "failed": "red", "crashed": "red"}


class StyledText(str):
    """Text that is safe to print: its only terminal codes are the styles that `text` gave it."""

    __slots__ = ()

    def __add__(self, other: str) -> StyledText:
        return StyledText(f"{self}{as_text(other)}")


def text(content: object, style: Style = "") -> StyledText:
    """Users' and models' words, never read as terminal codes."""
    words = printable("" if content is None else str(content)).expandtabs()
    if not style:
        return StyledText(words)
    return join_lines(line and f"\x1b[{_CODES[style]}m{line}{RESET}" for line in words.split("\n"))


def as_text(content: object) -> StyledText:
    return content if isinstance(content, StyledText) else text(content)


def join_lines(lines: Iterable[str]) -> StyledText:
    """For lines that were laid out from styled text. Nothing in them is escaped again."""
    return StyledText("\n".join(lines))


def to_html(styled: StyledText) -> str:
    return STYLE_CODE.sub(lambda code: _TAGS[code[1]], html.escape(styled))


def status_text(status: str) -> StyledText:
    return text(status, _STATUS_STYLES.get(status, "yellow"))


def dollars(usd: float | None) -> str:
    if usd is None:
        return ""
    return f"${usd:,.2f}" if usd >= 1 or usd == 0 else f"${usd:.4f}"


def number(value: int | None) -> str:
    return "" if value is None else f"{value:,}"
