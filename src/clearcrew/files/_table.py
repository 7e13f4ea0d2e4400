"""From rows of cells to records: finding the header, naming the columns and checking that rows fit them."""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clearcrew._text import clip
from clearcrew.errors import ClearCrewWarning, SetupError
from clearcrew.files._source import Source

MAX_CELLS = 5_000_000
TOO_MANY_CELLS = (
    f"the table spans more than the limit of {MAX_CELLS:,} cells. Split it, or delete stray cells."
)
SAMPLE_ROWS = 50
_VALUE = re.compile(r"[-+$€£]?\d[\d.,:/ T-]*%?|\S+@\S+\.\w+|https?://\S+|.{121,}", re.S)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.I)
_UNIT = re.compile(r"[(\[].{1,12}[)\]]|[^\d\s]{1,5}")
_YEAR = re.compile(r"(19|20)\d\d")


class Row(NamedTuple):
    line: int
    cells: list[str]
    gap_above: bool = False  # set once blank rows are dropped

    @property
    def filled(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell]

    @property
    def shown(self) -> str:
        return repr(clip(" | ".join(filter(None, self.cells)), 60))


@dataclass
class Table:
    source: Source
    unit: str  # what the user's editor calls a row
    rows: list[Row]
    delimiter: str = ""
    is_prose: bool = False  # a space follows every delimiter, as it does in a sentence

    def records(self, header_row: int | None) -> list[dict[str, str]]:
        rows = _without_blanks(self.rows)
        if not rows:
            return []
        header = self._find_header(rows) if header_row is None else self._given_header(rows, header_row)
        body = [row for row in rows if row.line > header.line]
        if len(header.filled) > 1:
            body = [row for row in body if row.cells != header.cells]  # Joined exports repeat the header.
        self._check_lengths(header, body)
        used = sorted({*header.filled, *(column for row in body for column in row.filled)})
        if header_row is None:
            self._check_names(header, used)
        self._warn_of_odd_rows(body)
        keys = _keys(header, used)
        return [{key: row.cells[column] for column, key in keys.items()} for row in body]

    def _error(self, row: Row, problem: str) -> SetupError:
        return self.source.error(problem, row.line, self.unit)

    def _given_header(self, rows: list[Row], line: int) -> Row:
        if line == 0:
            return Row(0, [""] * len(rows[0].cells))
        if header := next((row for row in rows if row.line == line), None):
            return header
        raise self.source.error(f"header_row is {line}, but no row with text starts on that {self.unit}.")

    def _find_header(self, rows: list[Row]) -> Row:
        sample = rows[:SAMPLE_ROWS]
        at = _preamble_length(sample)
        header = sample[at]
        if at and not header.gap_above and not _stands_out(header, sample[at + 1 :]):
            above = sample[at - 1]
            # A lone cell may also be a header that lacks a name, or head one column whose cells have commas.
            if self.is_prose or (len(header.filled) == 2 and " " not in "".join(above.cells)):
                raise self._error(
                    above,
                    f"{above.shown} may be a title or the header. Name the header's {self.unit}: "
                    f"{above.line}, or {self.source.option('header_row', header.line)}.{self._one_column()}",
                )
        values = [cell for cell in header.cells if _VALUE.fullmatch(cell)]
        are_years = 1 < len(values) < len(header.filled) and all(map(_YEAR.fullmatch, values))
        if values and not are_years:
            raise self._error(
                header,
                f"this should be the header, but {clip(values[0], 40)!r} looks like data. If there is no header, "
                f"pass {self.source.option('header_row', 0)}. If there is, give its {self.unit} instead of 0.",
            )
        return header

    def _check_lengths(self, header: Row, body: list[Row]) -> None:
        """Refuses rows whose cells may have moved. Empty cells at the edge are harmless if all rows have them."""
        named = max(header.filled, default=0) + 1
        fitting = len(header.cells)
        if body and len({len(row.cells) for row in body}) == 1 and len(body[0].cells) >= named:
            fitting = len(body[0].cells)
        for row in body:
            if len(row.cells) != fitting or any(row.cells[len(header.cells) :]):
                fix = (
                    f"Put double quotes around a cell that contains {self.delimiter!r}."
                    if len(row.cells) > len(header.cells)
                    else "Add the missing cells, quote a cell that has a line break, or delete the line."
                )
                raise self._error(
                    row,
                    f"{row.shown} has {len(row.cells)} cell(s), but the table has {len(header.cells)} column(s). "
                    f"{fix} If the header is on another line, name it, as in "
                    f"{self.source.option('header_row', body[0].line)}.{self._one_column() * (named == 1)}",
                )

    def _check_names(self, header: Row, used: list[int]) -> None:
        # The first column may lack a name: data frames save their index that way.
        if unnamed := [column for column in used[1:] if not header.cells[column]]:
            raise self._error(
                header,
                f"column {unnamed[0] + 1} has data but no name in {header.shown}. Name it, or confirm the "
                f"header's {self.unit} with {self.source.option('header_row', header.line)}.",
            )

    def _warn_of_odd_rows(self, body: list[Row]) -> None:
        """Units and totals stay, since they may be data after all."""
        if len(body) < 3:
            return
        first, last = body[0], body[-1]
        is_units = not first.cells[body[1].filled[0]] and all(
            _UNIT.fullmatch(first.cells[c]) for c in first.filled
        )
        odd = {
            "units": is_units and _stands_out(first, body[1:SAMPLE_ROWS]) and first,
            "totals": _TOTAL.fullmatch(last.cells[last.filled[0]]) and last,
        }
        for kind, row in odd.items():
            if row:
                problem = (
                    f"{row.shown} looks like a row of {kind}, but is read as data. Delete it if it is not."
                )
                warnings.warn(str(self._error(row, problem)), ClearCrewWarning, stacklevel=2)

    def _one_column(self) -> str:
        return f" If each line is one cell, pass {self.source.option('delimiter', 'none')}." * bool(
            self.delimiter
        )


def _without_blanks(rows: list[Row]) -> list[Row]:
    kept, gap = [], False
    for row in rows:
        if any(row.cells):
            kept.append(row._replace(gap_above=True) if gap else row)
        gap = not any(row.cells)
    return kept


def _preamble_length(rows: list[Row]) -> int:
    """How many rows are titles and notes: lone cells, or a narrower block that a blank row sets apart."""
    widths = [len(row.filled) for row in rows]
    if max(widths) == 1:
        # With one column, only the blank row tells a title from the header.
        gaps = [at for at, row in enumerate(rows) if at and row.gap_above]
        is_titled = len(gaps) == 1 and gaps[0] <= 3 and " " in "".join(rows[0].cells)
        return gaps[0] if is_titled and re.fullmatch(r"[^\W\d]+", "".join(rows[gaps[0]].cells)) else 0
    for at, row in enumerate(rows[:10]):
        is_wider = at and max(widths[:at]) < widths[at] == max(widths)
        if is_wider and row.gap_above and rows[0].filled != row.filled[1:]:
            return at
    at = next(at for at, width in enumerate(widths) if width > 1)
    is_stray = at and Counter(len(row.cells) for row in rows[at:])[1] * 2 >= len(rows) - at
    return 0 if is_stray or rows[0].filled == rows[at].filled[1:] else at


def _stands_out(header: Row, body: Sequence[Row]) -> bool:
    """Whether some column has a word in this row and values in all those below."""
    return bool(body) and any(
        not re.search(r"\d", name) and all(re.search(r"\d", "".join(row.cells[at : at + 1])) for row in body)
        for at, name in enumerate(header.cells)
    )


def _keys(header: Row, used: list[int]) -> dict[int, str]:
    names = {column: _snake_case(header.cells[column]) or f"column_{column + 1}" for column in used}
    taken, seen = set(names.values()), Counter[str]()
    for column, name in names.items():
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}_{seen[name]}" in taken:
                seen[name] += 1
            names[column] = f"{name}_{seen[name]}"
    return names


def _snake_case(name: str) -> str:
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    # Marks count as letters: Indic and Thai vowels are written with them.
    return "_".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in name.lower()).split())
