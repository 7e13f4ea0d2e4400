"""CSV and its relatives."""

from __future__ import annotations

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from clearcrew.errors import SetupError
from clearcrew.files._source import MAX_BYTES, Source
from clearcrew.files._table import MAX_CELLS, SAMPLE_ROWS, TOO_MANY_CELLS, Row, Table

_ONE_COLUMN = "\0"  # not a character of text
_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "none": _ONE_COLUMN}
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t ]*(?=\n|$)', re.I)
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how exports stop Excel from dropping leading zeros


def read_delimited(source: Source, text: str, delimiter: str | None, header_row: int | None) -> Table:
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    if declared := _DECLARATION.match(text):
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    if header_row:  # What is above the header need not even be CSV.
        *above, rest = text.split("\n", min(header_row - 1, len(text)))
        text = "\n" * len(above) + rest
    mark = _given(source, delimiter) if delimiter else _detect(source, text)
    if text.count(mark) + text.count("\n") > MAX_CELLS:
        raise source.error(TOO_MANY_CELLS)
    try:
        rows = list(_rows(source, text, mark))
    except SetupError:
        # Many programs write tab-separated text with no quoting, so that a quote is only a character.
        rows = list(_rows(source, text, mark, quoted=False)) if mark == "\t" else []
        if len({len(row.cells) for row in rows if any(row.cells)}) != 1:
            raise
    return Table(source, "line", rows, mark.strip(_ONE_COLUMN), _is_prose(text, mark))


def _given(source: Source, delimiter: str) -> str:
    mark = _NAMES.get(delimiter.lower(), delimiter.replace("\\t", "\t"))
    if len(mark) != 1 or mark in '"\r\n':
        raise source.error(
            f"{delimiter!r} cannot be a delimiter. Give one character, or {', '.join(_NAMES)}."
        )
    return mark


def _rows(source: Source, text: str, mark: str, quoted: bool = True) -> Iterator[Row]:
    quote = '"' if quoted else None
    reader = csv.reader(
        io.StringIO(text), delimiter=mark, strict=True, skipinitialspace=mark != " ", quotechar=quote
    )
    line = 1
    try:
        for cells in reader:
            yield Row(line, [_cleaned(cell) for cell in cells])
            line = reader.line_num + 1
    except csv.Error:
        raise source.error(
            "a cell opens with a double quote that is not closed where the cell ends. "
            'Close it, and write a quote inside a quoted cell twice ("").',
            line,
        ) from None


def _cleaned(cell: str) -> str:
    cell = cell.strip().lstrip("\ufeff")
    return kept[1] if cell.startswith('="') and (kept := _KEPT_AS_TEXT.fullmatch(cell)) else cell


def _detect(source: Source, text: str) -> str:
    """The delimiter that splits the most rows alike."""
    start = text.lstrip("\n")[: 2**18]
    fits = {name: _fit(source, start, mark) for name, mark in _NAMES.items() if mark in start}
    best = [name for name, fit in fits.items() if fit == max(fits.values()) and fit[0]]
    if not best:
        return "\t" if source.name.lower().endswith(".tsv") else ","
    if len(best) > 1 and "tab" not in best:
        raise source.error(
            f"both {best[0]} and {best[1]} split the rows evenly. "
            f"Say which one parts the cells, as in {source.option('delimiter', best[1])}."
        )
    return "\t" if "tab" in best else _NAMES[best[0]]


def _fit(source: Source, text: str, mark: str) -> tuple[float, bool]:
    """How many rows the mark splits alike, and whether it is used unlike punctuation."""
    rows: list[Row] = []
    with contextlib.suppress(SetupError):  # A broken quote is reported by the real reading.
        rows.extend(islice((row for row in _rows(source, text, mark) if any(row.cells)), SAMPLE_ROWS))
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not widths or (mark != "," and widths.total() * 2 < len(rows) and len(rows[0].cells) == 1):
        return 0, False
    return max(widths.values()) + (len(rows[0].cells) > 1) / 2, not _is_prose(text, mark)


def _is_prose(text: str, mark: str) -> bool:
    return text.count(f"{mark} ") == text.count(mark)
