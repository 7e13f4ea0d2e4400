"""Delimited text: finding the delimiter, and splitting the text into rows."""

from __future__ import annotations

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from clearcrew._text import has_words
from clearcrew.errors import SetupError
from clearcrew.files._file import MAX_BYTES, InputFile
from clearcrew.files._rows import MAX_CELLS, SAMPLE_ROWS, TOO_MANY_CELLS, Row, without_blanks
from clearcrew.files._tables import Table

_ONE_COLUMN = "\0"  # not a character of text
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "none": _ONE_COLUMN}
_QUOTES = {"double": '"', '"': '"', "single": "'", "'": "'", "none": None}
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*(?=\n|$)', re.I)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_KEPT_AS_TEXT = re.compile(r'="[^"]*"')  # how exports stop Excel from dropping leading zeros
_GREETING = re.compile(r'"[^",]+, ?\n')  # how a quoted letter begins: "Dear Kim,


class UnclosedQuote(SetupError):
    """A quoted cell does not end as CSV requires."""


class TwoDelimiters(SetupError):
    """Either of two delimiters could separate the cells."""


def read_delimited(
    file: InputFile,
    text: str,
    delimiter: str | None = None,
    header_row: int | None = None,
    quote: str | None = None,
) -> Table:
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    if text.count("\n") > MAX_CELLS:
        raise file.error(TOO_MANY_CELLS)
    if declared := _SEP_LINE.match(text):
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    if header_row:  # What is above the header need not even be CSV.
        *above, rest = text.split("\n", min(header_row - 1, len(text)))
        if has_words(rest):  # or else the file would seem empty, and a wrong header_row would give no rows
            text = "\n" * len(above) + rest
    quote_mark = _parse_quote(file, quote or "double")
    mark = _parse_delimiter(file, delimiter) if delimiter else _detect_delimiter(file, text, quote_mark)
    if mark == quote_mark:
        raise file.error(f"{mark!r} cannot be both the delimiter and the quote.")
    if text.count(mark) + text.count("\n") > MAX_CELLS:
        raise file.error(TOO_MANY_CELLS)
    try:
        rows = list(_split_rows(file, text, mark, quote_mark, doubts_quotes=quote is None))
    except UnclosedQuote:
        # Many programs write tab-separated text with no quoting, so that a quote is only a character.
        rows = list(_split_rows(file, text, mark, None)) if mark == "\t" and quote is None else []
        if len({len(row.cells) for row in rows}) != 1:
            raise
    is_beside_quote = f'{mark}"' in text or f'"{mark}' in text
    return Table(file, "line", rows, mark.strip(_ONE_COLUMN), not delimiter and not is_beside_quote)


def _parse_delimiter(file: InputFile, delimiter: str) -> str:
    mark = _DELIMITERS.get(delimiter.lower(), delimiter.replace("\\t", "\t"))
    if len(mark) != 1 or mark in '"\r\n':
        raise file.error(
            f"{delimiter!r} cannot be a delimiter. Give one character, or {', '.join(_DELIMITERS)}."
        )
    return mark


def _parse_quote(file: InputFile, quote: str) -> str | None:
    if quote.lower() not in _QUOTES:
        raise file.error(f"{quote!r} cannot be the quote. Give double, single or none.")
    return _QUOTES[quote.lower()]


def _split_rows(
    file: InputFile, text: str, mark: str, quote: str | None, doubts_quotes: bool = False
) -> Iterator[Row]:
    lines: list[str] = []  # those of the row that is being read

    def read_lines() -> Iterator[str]:
        for match in _LINE.finditer(text):
            lines.append(match[0])
            yield lines[-1]

    def read_rows() -> Iterator[Row]:
        reader = csv.reader(
            read_lines(), delimiter=mark, strict=True, skipinitialspace=mark != " ", quotechar=quote
        )
        line = 1
        try:
            for cells in reader:
                unquoted = _as_rows(lines, mark, len(cells)) if doubts_quotes and len(lines) > 1 else ()
                yield Row(line, [_clean_cell(cell) for cell in cells], unquoted=unquoted)
                line = reader.line_num + 1
                lines.clear()
        except csv.Error:
            problem = (
                "a cell opens with a quote that is not closed where the cell ends. Close it, and write a quote "
                f'inside a quoted cell twice (""). If quotes are plain text, pass '
                f"{file.format_option('quote', 'none')}."
            )
            raise UnclosedQuote(str(file.error(problem, line))) from None

    return without_blanks(read_rows())


def _as_rows(lines: list[str], mark: str, width: int) -> list[list[str]]:
    """The lines of one quoted row as rows of their own, if one pair of quotes is all that joins them."""
    if width < 2 or sum(line.count('"') for line in lines) != 2:
        return []
    if any(line.count(mark) != width - 1 for line in lines if line.strip()):
        return []
    if mark == "," and _GREETING.search(lines[0]):
        return []
    return [line.rstrip("\n").replace('"', "").split(mark) for line in lines if line.strip()]


def _clean_cell(cell: str) -> str:
    cell = cell.strip().lstrip("\ufeff")
    if cell.startswith('="') and _KEPT_AS_TEXT.fullmatch(cell):
        return cell[2:-1]
    return cell


def _detect_delimiter(file: InputFile, text: str, quote: str | None) -> str:
    """The one delimiter that splits the most lines alike."""
    start = text.lstrip("\n")[: 2**20]
    scores = {
        name: _score_delimiter(file, start, mark, quote)
        for name, mark in _DELIMITERS.items()
        if mark in start
    }
    best = [name for name, score in scores.items() if score and score == max(scores.values())]
    if file.name.lower().endswith((".tsv", ".tab")) and (not best or "tab" in best):
        return "\t"
    if len(best) > 1:
        problem = (
            f"both {best[0]} and {best[1]} split the rows evenly. "
            f"Say which one separates the cells, as in {file.format_option('delimiter', best[1])}."
        )
        raise TwoDelimiters(str(file.error(problem)))
    return _DELIMITERS[best[0]] if best else ","


def _score_delimiter(file: InputFile, text: str, mark: str, quote: str | None) -> float:
    """How many of the first lines are in rows that the delimiter splits alike. The first counts for a little more."""
    rows: list[Row] = []
    with contextlib.suppress(UnclosedQuote):  # The real reading reports it.
        rows.extend(islice(_split_rows(file, text, mark, quote), SAMPLE_ROWS))
    split = [row for row in rows if len(row.cells) > 1]
    if not split or (mark != "," and len(split) * 2 < len(rows) and len(rows[0].cells) == 1):
        return 0
    # Not rows: the wrong delimiter would make a row of each line of a quoted cell, and win.
    lines = Counter[int]()
    for row in split:
        lines[len(row.cells)] += 1 + sum(cell.count("\n") for cell in row.cells)
    return max(lines.values()) + (len(rows[0].cells) > 1) / 2
