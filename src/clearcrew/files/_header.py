"""Finding a table's header. Where two rows could be it, the user is asked."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from clearcrew._text import clip
from clearcrew.files._rows import (
    SAMPLE_ROWS,
    Row,
    column_of,
    form_of,
    is_code,
    is_double_spaced,
    is_value,
    is_word,
)

_MAX_NAME_LENGTH = 120
_MAX_PREAMBLE = 20  # rows above a header
_MAX_PLAIN_TITLES = 3  # rows above a header that only its place marks as one
_YEAR = re.compile(r"(19|20)\d\d")
_LOWER_CASE_NAME = re.compile(r"[a-z][a-z\d_ ]*")
_SENTENCE = re.compile(r".{60}|\s.*[.!]\Z", re.S)
_LIKE_DATA = (
    re.compile(r"true|false|yes|no", re.I),
    re.compile(r"(?=\D*\d)[\da-f-]{8,}", re.I),  # a UUID or a digest
)


class TwoHeaders(Exception):
    """Either row could be the header."""

    def __init__(self, upper: Row, lower: Row) -> None:
        self.upper, self.lower = upper, lower


class NoHeader(Exception):
    """The row in the header's place holds data."""

    def __init__(self, row: Row, cell: str) -> None:
        self.row, self.cell = row, clip(cell, 40)


def find_header(rows: Sequence[Row], may_be_one_column: bool) -> Row:
    """The first row under any titles.

    Args:
        rows: The table's rows, without the blank ones. There is at least one.
        may_be_one_column: Whether the delimiter is only a guess, which the lines' own text could explain.
    """
    sample = rows[:SAMPLE_ROWS]
    is_titled_list = _is_phrase(sample[0]) and all(len(row.filled_columns) == 1 for row in sample)
    if is_double_spaced(sample) and not is_titled_list:
        sample = [row._replace(gap_above=False) for row in sample]
    at = _first_table_row(sample)
    titles, header, body = sample[:at], sample[at], sample[at + 1 :]
    if titles and not _are_titles(titles, header, body, may_be_one_column):
        raise TwoHeaders(titles[0], header)
    if rival := _rival_header(header, body):
        raise TwoHeaders(header, rival)
    if cell := _data_in_header(header, body):
        raise NoHeader(header, cell)
    return header


def _first_table_row(rows: Sequence[Row]) -> int:
    """The position of the first row that is neither a lone cell nor in a narrow block above a blank row."""
    widths = [len(row.filled_columns) for row in rows]
    if max(widths) == 1:
        at = next((at for at in range(1, len(rows)) if rows[at].gap_above), 0)
        is_titled = at <= _MAX_PLAIN_TITLES and all(map(_is_phrase, rows[:at]))
        return at if is_titled and _stands_out(rows[at], rows[at + 1 :]) else 0
    at = widths.index(max(widths))
    if not rows[at].gap_above or at > _MAX_PREAMBLE:
        at = next(at for at, width in enumerate(widths) if width > 1)
    # Data frames save their index as a first column with no name.
    is_index_unnamed = rows[0].filled_columns == rows[at].filled_columns[1:]
    return 0 if is_index_unnamed else at


def _are_titles(titles: Sequence[Row], header: Row, body: Sequence[Row], may_be_one_column: bool) -> bool:
    """Whether the rows can only be titles. They might also be a header and data, which must not be dropped."""
    split = sum(len(row.filled_columns) > 1 for row in titles)
    if split > 1:
        return False  # they make a table of their own
    if _differs_in_kind(header, body) or all(map(_is_comment, titles)):
        return True
    if (len(titles) == 1 or header.gap_above) and _differs_in_case(header, body):
        return True
    if split or len(titles) > _MAX_PLAIN_TITLES or any(len(row.cells) == 1 for row in body):
        return False
    if len(titles) > 1 and not (body and all(map(_is_phrase, titles))):
        return False
    if header.gap_above:
        return True
    # Above two columns, a lone cell may be a header that lacks a name.
    is_padded = len(titles[0].cells) > 1
    return len(header.filled_columns) > 2 and (is_padded or not may_be_one_column)


def _rival_header(header: Row, body: Sequence[Row]) -> Row | None:
    """A later row that could as well be the header, with notes such as `Report,Orders` above it."""
    for at, row in enumerate(body[:_MAX_PREAMBLE]):
        above, below = body[:at], body[at + 1 :]
        if row.cells == header.cells or not _could_name_columns(row, header):
            continue
        if not below:
            is_rival = row.gap_above and not above and _is_lone_phrase(header)
        elif row.gap_above:
            is_rival = _stands_out(row, below) or not _goes_on_after_gap(header, above, row, below)
        elif all(map(_is_comment, [header, *above])):  # or is it a header that is written as a comment?
            is_rival = not _is_comment(row) and not _stands_out(header, body)
        else:
            is_rival = _heads_values(header, above, row, below)
        if is_rival:
            return row
    return None


def _could_name_columns(row: Row, header: Row) -> bool:
    names = [row.cell(column) for column in header.filled_columns]
    return all(is_word(name) and not _SENTENCE.search(name) for name in names)


def _goes_on_after_gap(header: Row, above: Sequence[Row], row: Row, below: Sequence[Row]) -> bool:
    """Whether something shows that a row under a blank one is more of the same table."""
    if above and len(header.filled_columns) == 1 and not _is_phrase(header):
        return True
    if above and all(len(other.filled_columns) > 2 for other in [header, *above]):
        return True  # notes are lone cells or pairs
    for column in _telling_columns(row):
        cell, others = row.cell(column), column_of([*above, *below], column)
        are_phrases = " " not in header.cell(column) and all(" " in other for other in [cell, *others])
        if cell in others or (above and (are_phrases or cell.count(" ") > 2)):
            return True
    return _stands_out(header, [*above, row, *below])


def _heads_values(header: Row, above: Sequence[Row], row: Row, below: Sequence[Row]) -> bool:
    """Whether the values under a row of words make it a header, though no blank row sets it apart."""
    columns = [column for column in _telling_columns(row) if _starts_values(row, above, below, column)]
    if not columns:
        return False
    if len(columns) > 1 or all(map(is_value, column_of(below, row.filled_columns[0]))):
        return True
    if _differs_in_case(row, below):
        return True
    # One word among numbers is common in data, as `Free` is among prices. So the top row must read as a note.
    is_note = len(header.filled_columns) <= 2 and not _is_lower_case(header)
    return is_note and not any(cell.endswith("?") for cell in row.cells)


def _starts_values(row: Row, above: Sequence[Row], below: Sequence[Row], column: int) -> bool:
    """Whether a column has only values or ids under a row, and nothing like them down to it."""
    values = column_of(below, column)
    if len(values) < max(2, len(above)) or is_code(row.cell(column)) or not all(map(is_code, values)):
        return False
    earlier = column_of(above, column)
    if not all(map(is_value, values)):
        return not any(map(is_code, earlier))
    return set(map(form_of, values)).isdisjoint(map(form_of, earlier))


def _stands_out(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row differs from all those below it as a header does, in some column."""
    return _differs_in_kind(row, below) or _differs_in_case(row, below)


def _differs_in_kind(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has a word above values or ids."""
    return any(
        all(map(is_value, cells)) or (len(cells) > 1 and not is_code(name) and all(map(is_code, cells)))
        for name, cells in _named_columns(row, below)
    )


def _differs_in_case(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has names in lower case above cells that begin with a capital. This is the weaker sign."""
    return _is_lower_case(row) and any(
        len(cells) > 1 and all(cell[0].isupper() for cell in cells) for _, cells in _named_columns(row, below)
    )


def _named_columns(row: Row, below: Sequence[Row]) -> Iterator[tuple[str, list[str]]]:
    """Each word of a row with the cells under it, if at least half of them are filled."""
    for column in _telling_columns(row):
        cells = column_of(below, column)
        if cells and len(cells) * 2 >= len(below) and is_word(row.cells[column]):
            yield row.cells[column], cells


def _is_lower_case(row: Row) -> bool:
    return all(_LOWER_CASE_NAME.fullmatch(cell) for cell in row.cells if cell)


def _telling_columns(row: Row) -> list[int]:
    """Enough of a row's columns to judge it by, however wide the table is."""
    return row.filled_columns[:100]


def _is_phrase(row: Row) -> bool:
    return " " in "".join(row.cells)


def _is_lone_phrase(row: Row) -> bool:
    return len(row.filled_columns) == 1 and _is_phrase(row)


def _is_comment(row: Row) -> bool:
    return row.cell(0).startswith("# ")


def _data_in_header(header: Row, body: Sequence[Row]) -> str:
    """A cell which shows that a row is data, if it has one."""
    years = {column for column in header.filled_columns if _YEAR.fullmatch(header.cells[column])}
    are_names = 1 < len(years) < len(header.filled_columns) and any(
        not _YEAR.fullmatch(cell) for column in years for cell in column_of(body, column)
    )
    for column in header.filled_columns:
        name = header.cells[column]
        if are_names and column in years:
            continue
        if is_value(name) or len(name) > _MAX_NAME_LENGTH or _is_one_of(name, column_of(body, column)):
            return name
    return ""


def _is_one_of(name: str, cells: Sequence[str]) -> bool:
    """Whether a name has the form of every cell under it, as INV-7 has above INV-8 and INV-12."""
    if not cells:
        return False
    if any(all(form.fullmatch(cell) for cell in [name, *cells]) for form in _LIKE_DATA):
        return True
    return "0" in form_of(name) and all(form_of(cell) == form_of(name) for cell in cells)
