"""Rows under the header that may not be data: totals, units, notes and second headers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from clearcrew.files._rows import Row, columns_of_kind, is_double_spaced, is_value, is_word

_TOTAL_WORD = (
    r"(?:grand |sub-?)?total[se]?|sum|(?:zwischen|gesamt)?summe|gesamt|totaal|totalt|summa|suma|razem"
    r"|toplam|итого|всего|合計|合计|总计|小計|합계"
)
_TOTAL = re.compile(rf"(?:{_TOTAL_WORD}|average|mean) ?(?:\(.*\))?:?", re.I)
_MENTIONS_TOTAL = re.compile(rf"\b(?:{_TOTAL_WORD})\b", re.I)
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?")


def find_odd_rows(header: Row, body: Sequence[Row]) -> Iterator[tuple[Row, str]]:
    """Each row that has two readings, with what it may be if it is not data."""
    if len(header.filled_columns) < 2 or len(body) < 2:
        return
    value_columns = columns_of_kind(body, is_value)
    gaps_count = not is_double_spaced([header, *body])
    group = 0  # where the rows that a subtotal would add up begin
    for at, row in enumerate(body):
        has_gap = row.gap_above and gaps_count
        if row.cells == header.cells:
            yield row, "a repeat of the header"
        elif at in (0, len(body) - 1) and _is_called_total(row):
            yield row, "a row of totals"
            group = at + 1
        elif _may_be_total(row, header):
            if _adds_up(row, body[group:at]):
                yield row, "a row of totals"
            group = at + 1
        elif at == 0 and _is_units(row, header, value_columns):
            yield row, "a row of units, or more of the header"
        elif _is_note(row, has_gap, value_columns):
            yield row, "a note, or the header of another table"


def without_repeats(header: Row, body: list[Row]) -> list[Row]:
    """Drops the headers of joined exports. They stay if other rows show that the names are values too."""
    named = header.filled_columns
    others = [row for row in body if row.cells != header.cells]
    if len(named) < 2 or len(others) == len(body):
        return body
    if not others or any(row.cell(column) == header.cells[column] for row in others for column in named):
        return body
    return others


def _is_called_total(row: Row) -> bool:
    label, *others = filter(None, row.cells)
    return bool(_TOTAL.fullmatch(label) and re.search(r"\d", "".join(others)))


def _may_be_total(row: Row, header: Row) -> bool:
    """Whether a row has values, and beside them only a label that says "total", or a blank in its place."""
    label = next(filter(None, row.cells))
    if row.cell(header.filled_columns[0]) and not _MENTIONS_TOTAL.search(label):
        return False
    words = [cell for cell in row.cells if is_word(cell)]
    return any(map(is_value, row.cells)) and len(words) < 2 and all(map(_MENTIONS_TOTAL.search, words))


def _adds_up(row: Row, above: Sequence[Row]) -> bool:
    is_labelled = any(map(is_word, row.cells))
    if len(above) < (1 if is_labelled else 2):
        return False
    return any(
        total == sum(_number(other.cell(column), point) for other in above)
        for column in row.filled_columns
        for point in ".,"
        if (total := _number(row.cells[column], point))
    )


def _number(cell: str, point: str) -> Decimal:
    """A cell's number if `point` is the decimal mark, or else zero."""
    digits = re.sub(rf"[^-\d{point}]", "", cell).replace(point, ".") if is_value(cell) else ""
    return Decimal(digits if _NUMBER.fullmatch(digits) else 0)


def _is_units(row: Row, header: Row, value_columns: Sequence[int]) -> bool:
    cells = [row.cell(column) for column in value_columns]
    if any(map(is_value, row.cells)) or not any(map(is_word, cells)):
        return False
    return not is_word(row.cell(header.filled_columns[0])) or any(map(_BRACKETED.fullmatch, cells))


def _is_note(row: Row, has_gap: bool, value_columns: Sequence[int]) -> bool:
    is_lone = len(row.cells) - row.cells.count("") == 1
    is_comment = row.cells[0].startswith(("# ", "// "))
    if not (has_gap or is_lone or is_comment) or any(map(is_value, row.cells)):
        return False
    words = [cell for column in value_columns if is_word(cell := row.cell(column))]
    if is_lone:
        return has_gap or is_comment or " " in "".join(words)
    return bool(words)
