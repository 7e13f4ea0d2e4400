"""A table's rows, and what their cells say about them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from clearcrew._text import clip

MAX_CELLS = 5_000_000
TOO_MANY_CELLS = (
    f"the table spans more than the limit of {MAX_CELLS:,} cells. Split it, or delete stray cells."
)
SAMPLE_ROWS = 50

_MAX_VALUE_LENGTH = 120
_VALUE = re.compile(r"\(?[-+]?[$€£]? ?\.?\d[\d.,:/ \xa0T-]*[%$€£]?\)?|[^\s@]+@\S+\.\w+|https?://\S+")
_CODE = re.compile(r"[^\s\d]*\d\S*")
_MISSING = frozenset(
    ["", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "none", "null", "tbd", "unknown"]
)


class Row(NamedTuple):
    line: int
    cells: list[str]
    gap_above: bool = False
    # For a quoted row of several lines, each of which would fit the table if the quotes were plain text.
    unquoted: Sequence[list[str]] = ()

    @property
    def filled_columns(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell]

    @property
    def preview(self) -> str:
        return repr(clip(" | ".join(filter(None, self.cells)), 60))

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def without_blanks(rows: Iterable[Row]) -> Iterator[Row]:
    gap = False
    for row in rows:
        is_blank = not any(row.cells)
        if not is_blank:
            yield row._replace(gap_above=True) if gap else row
        gap = is_blank


def is_double_spaced(rows: Sequence[Row]) -> bool:
    """Whether a blank row follows every row, and so says nothing."""
    return len(rows) > 2 and all(row.gap_above for row in rows[1:SAMPLE_ROWS])


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or an address, as a column's name seldom is."""
    return len(cell) <= _MAX_VALUE_LENGTH and bool(_VALUE.fullmatch(cell))


def is_code(cell: str) -> bool:
    """Whether a cell is a value, or an id such as INV-7."""
    return is_value(cell) or bool(_CODE.fullmatch(cell))


def is_word(cell: str) -> bool:
    """Whether a cell holds text that is neither a value nor a mark for a missing one."""
    return not is_value(cell) and cell.lower() not in _MISSING


def column_of(rows: Sequence[Row], column: int) -> list[str]:
    """A column's cells, without the missing ones."""
    return [row.cell(column) for row in rows if row.cell(column).lower() not in _MISSING]


def columns_of_kind(rows: Sequence[Row], is_of_kind: Callable[[str], bool]) -> list[int]:
    """The columns in which at least half of the first rows have a cell of that kind."""
    sample = rows[:SAMPLE_ROWS]
    width = max((len(row.cells) for row in sample), default=0)
    return [at for at in range(width) if sum(is_of_kind(row.cell(at)) for row in sample) * 2 >= len(sample)]


def form_of(cell: str) -> str:
    """A cell with 0 for each number in it."""
    return re.sub(r"\d+(?:[.,]\d+)*", "0", cell)
