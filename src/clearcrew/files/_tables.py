"""Tables: from rows to records, with an error wherever the rows can be read in two ways."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clearcrew.errors import SetupError
from clearcrew.files._file import InputFile
from clearcrew.files._header import NoHeader, TwoHeaders, find_header
from clearcrew.files._odd_rows import MOVED_HEADER, find_odd_rows, without_repeats
from clearcrew.files._rows import SAMPLE_ROWS, Row, column_of, columns_of_kind, is_code

_MAX_LISTED_ROWS = 20


@dataclass
class Table:
    """The rows of a delimited file or of a sheet, without the blank ones, before a header is chosen."""

    file: InputFile
    unit: str  # what the user's editor calls a row
    rows: list[Row]
    delimiter: str = ""
    may_be_one_column: bool = False  # the delimiter is a guess, and may be part of the cells' text

    def records(
        self, header_row: int | None = None, skip_rows: Sequence[int] = (), keep_rows: bool = False
    ) -> list[dict[str, str]]:
        """The rows under the header, by its names. The options are those of `read_file`."""
        rows = self._without_skipped(skip_rows)
        if not rows:
            return []
        header = self._find_header(rows) if header_row is None else self._header_at(rows, header_row)
        body = [row for row in rows if row.line > header.line]
        if not keep_rows:
            body = without_repeats(header, body)
        self._check_quotes(header, body)
        self._check_lengths(header, body)
        used = sorted({*header.filled_columns, *(column for row in body for column in row.filled_columns)})
        if header_row is None:
            self._check_names(header, used)
        if not keep_rows:
            self._check_odd_rows(header, body, skip_rows)
        keys = _column_keys(header, used)
        return [{key: row.cells[column] for column, key in keys.items()} for row in body]

    def texts(self) -> Iterator[str]:
        """Every row as text to search, whatever the layout. A cell has its column's name where that is sure."""
        try:
            header = find_header(self.rows, self.may_be_one_column) if self.rows else Row(0, [])
        except (TwoHeaders, NoHeader):
            header = Row(0, [])
        rows = [row for row in self.rows if row.cells != header.cells]
        named = {
            row.line: row for row in rows if row.line > header.line and len(row.cells) == len(header.cells)
        }
        if not all(any(row.cells[column] for row in named.values()) for column in header.filled_columns):
            rows.insert(0, header)  # or else a name would be nowhere
        for row in rows:
            names = header.cells if row.line in named else [""] * len(row.cells)
            pairs = zip(names, row.cells, strict=True)
            yield "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)

    def _error(self, row: Row, problem: str) -> SetupError:
        return self.file.error(problem, row.line, self.unit)

    def _without_skipped(self, skip_rows: Sequence[int]) -> list[Row]:
        if not skip_rows:
            return self.rows
        lines = {row.line for row in self.rows}
        for line in skip_rows:
            if line not in lines and not -len(self.rows) <= line < 0:
                raise self.file.error(
                    f"skip_rows has {line}, but no row with text starts on that {self.unit}."
                )
        skipped = {self.rows[line].line if line < 0 else line for line in skip_rows}
        return [row for row in self.rows if row.line not in skipped]

    def _header_at(self, rows: list[Row], line: int) -> Row:
        if line == 0:
            return Row(0, [""] * len(rows[0].cells))
        if header := next((row for row in rows if row.line == line), None):
            return header
        raise self.file.error(f"header_row is {line}, but no row with text starts on that {self.unit}.")

    def _find_header(self, rows: list[Row]) -> Row:
        option = self.file.format_option
        try:
            return find_header(rows, self.may_be_one_column)
        except TwoHeaders as doubt:
            upper, lower = doubt.upper, doubt.lower
            if len(upper.cells) < len(lower.cells):
                other = self._one_column_advice(upper)
            else:
                other = (
                    f" If {self.unit} {lower.line} is neither header nor data, pass skip_rows=[{lower.line}]."
                )
            raise self._error(
                upper,
                f"{upper.preview} may be a title or the header, as {lower.preview} could be the header too. "
                f"Name the header's {self.unit}: header_row={upper.line}, or {option('header_row', lower.line)}."
                f"{other}",
            ) from None
        except NoHeader as doubt:
            raise self._error(
                doubt.row,
                f"this should be the header, but {doubt.cell!r} looks like data. If there is no header, pass "
                f"{option('header_row', 0)}. If there is, give its {self.unit} instead of 0."
                f"{self._one_column_advice(rows[0])}",
            ) from None

    def _check_quotes(self, header: Row, body: list[Row]) -> None:
        """Two stray quotes, such as ditto marks, make valid CSV in which one cell holds the rows between them."""
        suspects = [row for row in [header, *body] if row.unquoted]
        first_lines = [Row(0, row.unquoted[0]) if row.unquoted else row for row in body[:SAMPLE_ROWS]]
        code_columns = columns_of_kind(first_lines, is_code) if suspects else []
        for row in suspects:
            lines = [Row(0, cells) for cells in row.unquoted]
            if code_columns:
                fits = all(is_code(cell.strip()) for at in code_columns for cell in column_of(lines, at))
            else:  # In a sentence, a space follows a comma.
                fits = not any(cell.startswith(" ") for line in lines for cell in line.cells[1:])
            if fits:
                as_text, as_quote = (self.file.format_option("quote", mark) for mark in ("none", "double"))
                raise self._error(
                    row,
                    f"a quote opens a cell that runs to line {row.line + len(row.unquoted) - 1}, but each of "
                    f"these lines also fits the table as a row. If they are rows, pass {as_text}. "
                    f"If they are one cell, pass {as_quote}.",
                )

    def _check_lengths(self, header: Row, body: list[Row]) -> None:
        """Refuses rows whose cells may have moved. Empty cells at the edge are harmless if all rows have them."""
        named = max(header.filled_columns, default=0) + 1
        fitting = len(header.cells)
        if body and len({len(row.cells) for row in body}) == 1 and len(body[0].cells) >= named:
            fitting = len(body[0].cells)
        for row in body:
            if len(row.cells) != fitting or any(row.cells[len(header.cells) :]):
                if len(row.cells) > len(header.cells):
                    fix = f"Put double quotes around a cell that contains {self.delimiter!r}."
                else:
                    fix = (
                        "Add the missing cells, quote a cell that has a line break, or leave the line out "
                        f"with skip_rows=[{self._position(row)}]."
                    )
                raise self._error(
                    row,
                    f"{row.preview} has {len(row.cells)} cell(s), but the table has {len(header.cells)} column(s). "
                    f"{fix} If the header is on another line, name it, as in "
                    f"{self.file.format_option('header_row', body[0].line)}.{self._one_column_advice(self.rows[0])}",
                )

    def _check_names(self, header: Row, used: list[int]) -> None:
        # The first column may lack a name: data frames save their index that way.
        if unnamed := [column for column in used[1:] if not header.cells[column]]:
            raise self._error(
                header,
                f"column {unnamed[0] + 1} has data but no name in {header.preview}. Name it, or confirm the "
                f"header's {self.unit} with {self.file.format_option('header_row', header.line)}.",
            )

    def _check_odd_rows(self, header: Row, body: list[Row], skip_rows: Sequence[int]) -> None:
        odd = list(find_odd_rows(header, body))
        # Skipping such a header would put the cells under it in the wrong columns.
        if moved := next((row for row, kind in odd if kind == MOVED_HEADER), None):
            raise self._error(
                moved,
                f"{moved.preview} may be data, or {MOVED_HEADER}. Split the file there, or pass "
                f"{self.file.format_option('header_row', moved.line)} to read only the rows under it. "
                f"To read every row as data, pass {self.file.format_option('keep_rows', True)}.",
            )
        if odd:
            (row, kind), more = odd[0], len(odd) - 1
            lines = [*skip_rows, *(self._position(row) for row, _ in odd[:_MAX_LISTED_ROWS])]
            others = f" {more:,} more after it may not be data either." if more else ""
            raise self._error(
                row,
                f"{row.preview} may be data, or {kind}.{others} To leave such rows out, pass "
                f"{self.file.format_option('skip_rows', lines)}. "
                f"To read every row as data, pass {self.file.format_option('keep_rows', True)}.",
            )

    def _position(self, row: Row) -> int:
        """A row as `skip_rows` names it. The last row is -1, which stays right when the table grows."""
        return -1 if row is self.rows[-1] else row.line

    def _one_column_advice(self, first: Row) -> str:
        if not self.delimiter or len(first.filled_columns) > 1:
            return ""
        return f" If each line is one cell, pass {self.file.format_option('delimiter', 'none')}."


def _column_keys(header: Row, used: list[int]) -> dict[int, str]:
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
