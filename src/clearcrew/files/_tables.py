"""Tables: splitting delimited text into rows, finding the header, and checking that the rows fit it."""

from __future__ import annotations

import contextlib
import csv
import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from clearcrew._text import clip
from clearcrew.errors import ClearCrewWarning, SetupError
from clearcrew.files._file import MAX_BYTES, InputFile

MAX_CELLS = 5_000_000
TOO_MANY_CELLS = (
    f"the table spans more than the limit of {MAX_CELLS:,} cells. Split it, or delete stray cells."
)
SAMPLE_ROWS = 50
_VALUE = re.compile(r"[-+$€£]?\d[\d.,:/ T-]*%?|\S+@\S+\.\w+|https?://\S+|.{121,}", re.S)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.I)
_UNIT = re.compile(r"[(\[].{1,12}[)\]]|[^\d\s]{1,5}")
_YEAR = re.compile(r"(19|20)\d\d")

_ONE_COLUMN = "\0"  # not a character of text
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "none": _ONE_COLUMN}
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*(?=\n|$)', re.I)
_KEPT_AS_TEXT = re.compile(r'="[^"]*"')  # how exports stop Excel from dropping leading zeros


class Row(NamedTuple):
    line: int
    cells: list[str]
    gap_above: bool = False  # set once blank rows are dropped

    @property
    def filled_columns(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell]

    @property
    def preview(self) -> str:
        return repr(clip(" | ".join(filter(None, self.cells)), 60))


@dataclass
class Table:
    """The rows of a delimited file or of a sheet, before a header is chosen."""

    file: InputFile
    unit: str  # what the user's editor calls a row
    rows: list[Row]
    delimiter: str = ""
    is_prose: bool = False  # a space follows every delimiter, as it does in a sentence

    def records(self, header_row: int | None) -> list[dict[str, str]]:
        rows = _without_blanks(self.rows)
        if not rows:
            return []
        header = self._find_header(rows) if header_row is None else self._header_at(rows, header_row)
        body = [row for row in rows if row.line > header.line]
        if len(header.filled_columns) > 1:
            body = [row for row in body if row.cells != header.cells]  # Joined exports repeat the header.
        self._check_lengths(header, body)
        used = sorted({*header.filled_columns, *(column for row in body for column in row.filled_columns)})
        if header_row is None:
            self._check_names(header, used)
        self._warn_of_odd_rows(body)
        keys = _column_keys(header, used)
        return [{key: row.cells[column] for column, key in keys.items()} for row in body]

    def _error(self, row: Row, problem: str) -> SetupError:
        return self.file.error(problem, row.line, self.unit)

    def _header_at(self, rows: list[Row], line: int) -> Row:
        if line == 0:
            return Row(0, [""] * len(rows[0].cells))
        if header := next((row for row in rows if row.line == line), None):
            return header
        raise self.file.error(f"header_row is {line}, but no row with text starts on that {self.unit}.")

    def _find_header(self, rows: list[Row]) -> Row:
        sample = rows[:SAMPLE_ROWS]
        at = _preamble_length(sample)
        header = sample[at]
        if at and not header.gap_above and not _looks_like_header(header, sample[at + 1 :]):
            above = sample[at - 1]
            # A lone cell may also be a header that lacks a name, or head one column whose cells have commas.
            if self.is_prose or (len(header.filled_columns) == 2 and " " not in "".join(above.cells)):
                option = self.file.format_option("header_row", header.line)
                raise self._error(
                    above,
                    f"{above.preview} may be a title or the header. Name the header's {self.unit}: "
                    f"{above.line}, or {option}.{self._one_column_advice()}",
                )
        values = [cell for cell in header.cells if _VALUE.fullmatch(cell)]
        are_years = 1 < len(values) < len(header.filled_columns) and all(map(_YEAR.fullmatch, values))
        if values and not are_years:
            raise self._error(
                header,
                f"this should be the header, but {clip(values[0], 40)!r} looks like data. If there is no header, "
                f"pass {self.file.format_option('header_row', 0)}. If there is, give its {self.unit} instead of 0.",
            )
        return header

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
                    fix = "Add the missing cells, quote a cell that has a line break, or delete the line."
                advice = self._one_column_advice() if named == 1 else ""
                raise self._error(
                    row,
                    f"{row.preview} has {len(row.cells)} cell(s), but the table has {len(header.cells)} column(s). "
                    f"{fix} If the header is on another line, name it, as in "
                    f"{self.file.format_option('header_row', body[0].line)}.{advice}",
                )

    def _check_names(self, header: Row, used: list[int]) -> None:
        # The first column may lack a name: data frames save their index that way.
        if unnamed := [column for column in used[1:] if not header.cells[column]]:
            raise self._error(
                header,
                f"column {unnamed[0] + 1} has data but no name in {header.preview}. Name it, or confirm the "
                f"header's {self.unit} with {self.file.format_option('header_row', header.line)}.",
            )

    def _warn_of_odd_rows(self, body: list[Row]) -> None:
        """Units and totals stay, since they may be data after all."""
        if len(body) < 3:
            return
        first, last = body[0], body[-1]
        is_units = not first.cells[body[1].filled_columns[0]] and all(
            _UNIT.fullmatch(first.cells[c]) for c in first.filled_columns
        )
        if is_units and _looks_like_header(first, body[1:SAMPLE_ROWS]):
            self._warn_of_row(first, "units")
        if _TOTAL.fullmatch(last.cells[last.filled_columns[0]]):
            self._warn_of_row(last, "totals")

    def _warn_of_row(self, row: Row, kind: str) -> None:
        problem = f"{row.preview} looks like a row of {kind}, but is read as data. Delete it if it is not."
        warnings.warn(str(self._error(row, problem)), ClearCrewWarning, stacklevel=3)

    def _one_column_advice(self) -> str:
        if not self.delimiter:
            return ""
        return f" If each line is one cell, pass {self.file.format_option('delimiter', 'none')}."


def _without_blanks(rows: list[Row]) -> list[Row]:
    kept, gap = [], False
    for row in rows:
        if any(row.cells):
            kept.append(row._replace(gap_above=True) if gap else row)
        gap = not any(row.cells)
    return kept


def _preamble_length(rows: list[Row]) -> int:
    """How many rows are titles and notes: lone cells, or a narrower block that a blank row sets apart."""
    widths = [len(row.filled_columns) for row in rows]
    if max(widths) == 1:
        # With one column, only the blank row tells a title from the header.
        gaps = [at for at, row in enumerate(rows) if at and row.gap_above]
        is_titled = len(gaps) == 1 and gaps[0] <= 3 and " " in "".join(rows[0].cells)
        return gaps[0] if is_titled and re.fullmatch(r"[^\W\d]+", "".join(rows[gaps[0]].cells)) else 0
    for at, row in enumerate(rows[:10]):
        is_wider = at and max(widths[:at]) < widths[at] == max(widths)
        if is_wider and row.gap_above and rows[0].filled_columns != row.filled_columns[1:]:
            return at
    at = next(at for at, width in enumerate(widths) if width > 1)
    is_stray = at and Counter(len(row.cells) for row in rows[at:])[1] * 2 >= len(rows) - at
    return 0 if is_stray or rows[0].filled_columns == rows[at].filled_columns[1:] else at


def _looks_like_header(header: Row, body: Sequence[Row]) -> bool:
    """Whether some column has a word in this row and values in all those below."""
    return bool(body) and any(
        not re.search(r"\d", name) and all(re.search(r"\d", "".join(row.cells[at : at + 1])) for row in body)
        for at, name in enumerate(header.cells)
    )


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


def read_delimited(file: InputFile, text: str, delimiter: str | None, header_row: int | None) -> Table:
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    if declared := _SEP_LINE.match(text):
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    if header_row:  # What is above the header need not even be CSV.
        *above, rest = text.split("\n", min(header_row - 1, len(text)))
        text = "\n" * len(above) + rest
    mark = _parse_delimiter(file, delimiter) if delimiter else _detect_delimiter(file, text)
    if text.count(mark) + text.count("\n") > MAX_CELLS:
        raise file.error(TOO_MANY_CELLS)
    try:
        rows = list(_split_rows(file, text, mark))
    except SetupError:
        # Many programs write tab-separated text with no quoting, so that a quote is only a character.
        rows = list(_split_rows(file, text, mark, quoted=False)) if mark == "\t" else []
        if len({len(row.cells) for row in rows if any(row.cells)}) != 1:
            raise
    return Table(file, "line", rows, mark.strip(_ONE_COLUMN), _is_prose(text, mark))


def _parse_delimiter(file: InputFile, delimiter: str) -> str:
    mark = _DELIMITERS.get(delimiter.lower(), delimiter.replace("\\t", "\t"))
    if len(mark) != 1 or mark in '"\r\n':
        raise file.error(
            f"{delimiter!r} cannot be a delimiter. Give one character, or {', '.join(_DELIMITERS)}."
        )
    return mark


def _split_rows(file: InputFile, text: str, mark: str, quoted: bool = True) -> Iterator[Row]:
    quote = '"' if quoted else None
    reader = csv.reader(
        io.StringIO(text), delimiter=mark, strict=True, skipinitialspace=mark != " ", quotechar=quote
    )
    line = 1
    try:
        for cells in reader:
            yield Row(line, [_clean_cell(cell) for cell in cells])
            line = reader.line_num + 1
    except csv.Error:
        raise file.error(
            "a cell opens with a double quote that is not closed where the cell ends. "
            'Close it, and write a quote inside a quoted cell twice ("").',
            line,
        ) from None


def _clean_cell(cell: str) -> str:
    cell = cell.strip().lstrip("\ufeff")
    if cell.startswith('="') and _KEPT_AS_TEXT.fullmatch(cell):
        return cell[2:-1]
    return cell


def _detect_delimiter(file: InputFile, text: str) -> str:
    """The delimiter that splits the most rows alike."""
    start = text.lstrip("\n")[: 2**18]
    scores = {
        name: _score_delimiter(file, start, mark) for name, mark in _DELIMITERS.items() if mark in start
    }
    best = [name for name, score in scores.items() if score == max(scores.values()) and score[0]]
    if not best:
        return "\t" if file.name.lower().endswith(".tsv") else ","
    if len(best) > 1 and "tab" not in best:
        raise file.error(
            f"both {best[0]} and {best[1]} split the rows evenly. "
            f"Say which one separates the cells, as in {file.format_option('delimiter', best[1])}."
        )
    return "\t" if "tab" in best else _DELIMITERS[best[0]]


def _score_delimiter(file: InputFile, text: str, mark: str) -> tuple[float, bool]:
    """How many rows the delimiter splits alike, and whether it is used unlike punctuation."""
    rows: list[Row] = []
    with contextlib.suppress(SetupError):  # A broken quote is reported by the real reading.
        rows.extend(islice((row for row in _split_rows(file, text, mark) if any(row.cells)), SAMPLE_ROWS))
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not widths or (mark != "," and widths.total() * 2 < len(rows) and len(rows[0].cells) == 1):
        return 0, False
    return max(widths.values()) + (len(rows[0].cells) > 1) / 2, not _is_prose(text, mark)


def _is_prose(text: str, mark: str) -> bool:
    return text.count(f"{mark} ") == text.count(mark)
