"""Rows under the header that may not be data: totals, units, notes and second headers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import product

from clearcrew.files._rows import Row, column_of, columns_of_kind, is_double_spaced, is_value, is_word

_TOTAL_WORD = (
    r"(?:grand |sub-?)?total[se]?|sum|(?:zwischen|gesamt)?summe|gesamt|totaal|totalt|summa|suma|razem"
    r"|toplam|итого|всего|合計|合计|总计|小計|합계"
)
_TOTAL = re.compile(rf"(?:{_TOTAL_WORD}|(?P<average>average|mean)) ?(?:\(.*\))?:?", re.I)
_MENTIONS_TOTAL = re.compile(rf"\b(?:{_TOTAL_WORD})\b", re.I)
_UNITS_LABEL = re.compile(r"(units?|currency):?", re.I)
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?")
_ROUNDING = Decimal("0.01")  # how far, in proportion, a row that is called a total may be from the sum


def find_odd_rows(header: Row, body: Sequence[Row]) -> Iterator[tuple[Row, str]]:
    """Each row that has two readings, with what it may be if it is not data."""
    if len(header.filled_columns) < 2 or len(body) < 2:
        return
    value_columns = columns_of_kind(body, is_value)
    gaps_count = not is_double_spaced([header, *body])
    totals = {row.line for row in _find_totals(header, body)}
    for row in body:
        if row.cells == header.cells:
            yield row, "a repeat of the header"
        elif row.line in totals:
            yield row, "a row of totals"
        elif row is body[0] and _is_units(row, header, value_columns):
            yield row, "a row of units, or more of the header"
        elif _is_note(row, row.gap_above and gaps_count, value_columns):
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


def _find_totals(header: Row, body: Sequence[Row]) -> Iterator[Row]:
    group = 0  # where the rows that a subtotal would add up begin
    unlabelled: list[tuple[Row, bool]] = []
    for at, row in enumerate(body):
        if at in (0, len(body) - 1) and _is_grand_total(row, [other for other in body if other is not row]):
            yield row
            group = at + 1
        elif _may_be_total(row, header):
            above, group = body[group:at], at + 1
            if any(map(is_word, row.cells)):
                if _is_subtotal(row, above):
                    yield row
            elif row is body[-1] and at > 1 and _adds_up(row, body[:at]):
                yield row
            else:
                unlabelled.append((row, len(above) > 1 and _adds_up(row, above)))
    # Where many rows lack their first cell, a few add up by chance.
    sums = [row for row, adds_up in unlabelled if adds_up]
    if len(sums) * 2 >= len(unlabelled):
        yield from sums


def _is_grand_total(row: Row, others: Sequence[Row]) -> bool:
    """Whether a row is called a total or an average, and could be one. A firm may have that name too."""
    label, *columns = row.filled_columns
    called = _TOTAL.fullmatch(row.cells[label])
    figures = [column for column in columns if _is_figure(row.cells[column])]
    if not called or not figures:
        return False
    if not called["average"] and _adds_up(row, others, _ROUNDING):
        return True
    if any(is_word(row.cells[column]) for column in columns if column not in figures):
        return False
    for column, point in product(figures, ".,"):
        number = _number(row.cells[column], point)
        numbers = [_number(cell, point) for cell in column_of(others, column)] or [number]
        is_in_reach = number >= min(numbers) and (not called["average"] or number <= max(numbers))
        if is_in_reach or not number or number == len(others):
            return True
    return False


def _is_figure(cell: str) -> bool:
    """Whether a cell is a number, perhaps with a word such as EUR beside it."""
    return is_value(cell) or (cell.count(" ") < 2 and bool(re.search(r"\d", cell)))


def _may_be_total(row: Row, header: Row) -> bool:
    """Whether a row has values, and beside them only a label that says "total", or a blank in its place."""
    label = next(filter(None, row.cells))
    if row.cell(header.filled_columns[0]) and not _MENTIONS_TOTAL.search(label):
        return False
    words = [cell for cell in row.cells if is_word(cell)]
    return any(map(is_value, row.cells)) and len(words) < 2 and all(map(_MENTIONS_TOTAL.search, words))


def _is_subtotal(row: Row, above: Sequence[Row]) -> bool:
    """One row with the same number proves little, unless the label is `Total`, or `North total` under `North`."""
    label = next(filter(is_word, row.cells))
    if len(above) == 1 and not (
        _TOTAL.fullmatch(label) or any(cell in label for cell in above[0].cells if cell)
    ):
        return False
    return _adds_up(row, above)


def _adds_up(row: Row, others: Sequence[Row], tolerance: Decimal = Decimal(0)) -> bool:
    return any(
        abs(total - sum(_number(other.cell(column), point) for other in others)) <= abs(total) * tolerance
        for column, point in product(row.filled_columns, ".,")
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
    label = row.cell(header.filled_columns[0])
    return not is_word(label) or bool(_UNITS_LABEL.fullmatch(label)) or any(map(_BRACKETED.fullmatch, cells))


def _is_note(row: Row, has_gap: bool, value_columns: Sequence[int]) -> bool:
    is_lone = len(row.cells) - row.cells.count("") == 1
    is_comment = row.cells[0].startswith(("# ", "// "))
    if not (has_gap or is_lone or is_comment) or any(map(is_value, row.cells)):
        return False
    words = [cell for column in value_columns if is_word(cell := row.cell(column))]
    if is_lone:
        return has_gap or is_comment or " " in "".join(words)
    return bool(words)
