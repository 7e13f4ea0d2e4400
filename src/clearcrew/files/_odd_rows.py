"""Rows under the header that may not be data: totals, units, notes and second headers."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import product

from clearcrew.files._rows import (
    SAMPLE_ROWS,
    Row,
    column_of,
    columns_of_kind,
    form_of,
    is_code,
    is_double_spaced,
    is_value,
    is_word,
)

_TOTAL_WORD = (
    r"(?:grand |sub-?)?total[se]?|sum|(?:zwischen|gesamt)?summe|gesamt|totaal|totalt|summa|suma|razem"
    r"|toplam|итого|всего|合計|合计|总计|小計|합계"
)
_MEASURE = r"amount|due|value|sum|cost|price|sales|net|gross|payable|(?:in|ex)cl\.? \w+"
_TOTAL = re.compile(
    rf"(?:(?:{_TOTAL_WORD})(?: (?:{_MEASURE}))?|(?P<average>average|avg\.?|mean|median)) ?(?:\(.*\))?:?", re.I
)
# The second kind of word has other uses, so like a total's name inside a label it counts only if the row adds up.
_MENTIONS_TOTAL = re.compile(
    rf"\b(?:{_TOTAL_WORD})\b|^(?:all|overall|combined|net|balance|tot|Σ|insgesamt|somme|soma|celkem|yhteensä|i alt)\b",
    re.I,
)
_FOOTER = re.compile(rf"(?:{_TOTAL_WORD}):?|\(?\d+ (?:rows?|records?)\b.*|(?:source|note)s?: .+", re.I)
_RULE = re.compile(r":?[-=_]{3,}:?")
_UNIT = re.compile(r"EUR|USD|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kg|km|cm|mm|kWh|pcs")
_UNITS_LABEL = re.compile(r"(units?|currency):?", re.I)
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_AMOUNT = re.compile(r"(?:[^\w#.]|[A-Z]{3} |[A-Z]{1,2}\$){0,4}(\.?\d[\d.,'’\s]{0,40})\D{0,8}")
_NOT_DIGITS = {point: re.compile(rf"[^\d{point}]") for point in ".,"}
_CREDIT = re.compile(r"^\D*[-−–(]|\d ?(-|CR)$", re.I)
_DATE = re.compile(r"\d+([-/.])\w+\1\d+")
_ROUNDING = Decimal("0.01")  # how far, in proportion, a row that is called a total may be from the sum
MOVED_HEADER = "a header with the columns in another order"

_Sums = defaultdict[tuple[int, str], Decimal]  # by column and decimal mark


def find_odd_rows(header: Row, body: Sequence[Row]) -> Iterator[tuple[Row, str]]:
    """Each row that has two readings, with what it may be if it is not data."""
    if len(header.filled_columns) < 2 or len(body) < 2:
        return
    value_columns = columns_of_kind(body, is_value)
    gaps_count = not is_double_spaced([header, *body])
    totals = {row.line for row in _find_totals(header, body)}
    names = {form for name in header.cells if name for form in _spellings(name)}
    for row in body:
        if not names.isdisjoint(map(str.lower, row.cells)) and (
            kind := _as_header(row, header, names, value_columns)
        ):
            yield row, kind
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


def _spellings(name: str) -> set[str]:
    return {name.lower(), name.lower().replace("_", " "), name.lower().replace(" ", "_")}


def _as_header(row: Row, header: Row, names: set[str], value_columns: Sequence[int]) -> str:
    """What kind of second header a row could be, if any."""
    shared = [column for column, cell in enumerate(row.cells) if cell.lower() in names]
    moved = [column for column in shared if row.cells[column].lower() not in _spellings(header.cell(column))]
    if len({row.cells[column] for column in shared}) < len(set(header.cells) - {""}):
        heads_values = value_columns and all(is_word(row.cell(column)) for column in value_columns)
        if any(map(is_value, row.cells)) or not (heads_values or len(moved) > 1):
            return ""
    return MOVED_HEADER if moved else "a repeat of the header"


def _find_totals(header: Row, body: Sequence[Row]) -> Iterator[Row]:
    """Rows that are called a total, or that break the table's pattern and hold the sum of rows above."""
    key = header.filled_columns[0]
    usual, codes = columns_of_kind(body, bool), columns_of_kind(body, is_code)
    start = 0  # where the rows that a subtotal would add up begin
    running = _sums([])  # of the data before that
    unlabelled: list[tuple[Row, bool]] = []
    for at, row in enumerate(body):
        is_last, label = at == len(body) - 1, _label_of(row)
        is_called_total = bool(_MENTIONS_TOTAL.search(label))
        if (is_last or not at) and _is_grand_total(row, [other for other in body if other is not row], codes):
            yield row
            start = at + 1
        elif (
            is_called_total
            or _breaks_pattern(row, body[at - 1], key, usual, codes)
            or (is_last and _is_striking(body))
        ):
            above, start = body[start:at], at + 1
            group = _sums(above)
            for place, number in group.items():
                running[place] += number
            if is_called_total:
                is_group = len(above) > 1 or _names_group(label, above)
                is_total = (at > 1 and _adds_up(row, running)) or (is_group and _adds_up(row, group))
            else:
                recent = body[max(0, at - SAMPLE_ROWS) : at]
                is_total = (is_last or bool(row.cell(key))) and _is_telling_sum(row, running, recent)
                if not is_total:
                    unlabelled.append((row, _is_telling_sum(row, group, above)))
            if is_total:
                yield row
            elif is_called_total or not unlabelled[-1][1]:
                _sums([row], running)
    # Where many rows lack a cell, a few add up by chance.
    sums = [row for row, adds_up in unlabelled if adds_up]
    if len(sums) * 2 >= len(unlabelled):
        yield from sums


def _label_of(row: Row) -> str:
    """A row's first cell, unless that is a number and a later one is only the word for a total."""
    first = next(filter(None, row.cells))
    return next(filter(_TOTAL.fullmatch, row.cells), first) if is_value(first) else first


def _is_grand_total(row: Row, others: Sequence[Row], codes: Sequence[int]) -> bool:
    """Whether a row is called a total or an average, and could be one. A firm may have that name too."""
    label, *columns = row.filled_columns
    called = _TOTAL.fullmatch(row.cells[label])
    figures = [column for column in columns if _is_figure(row.cells[column])]
    if not called or not figures:
        return False
    if label in codes or (not called["average"] and _adds_up(row, _sums(others), _ROUNDING)):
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


def _breaks_pattern(row: Row, previous: Row, key: int, usual: Sequence[int], codes: Sequence[int]) -> bool:
    """Whether a row has no id of its own, and lacks a cell or an id where most rows have one."""
    label = row.cell(key)
    if key in codes and not is_code(label):
        return True
    lacks_cell = any(row.cell(column) in ("", "-") for column in usual) or not (
        label or any(map(is_word, row.cells))
    )
    if lacks_cell and is_code(label) and not _DATE.fullmatch(label):
        return form_of(label) != form_of(previous.cell(key))
    return lacks_cell


def _is_striking(body: Sequence[Row]) -> bool:
    """Whether the last row has a number that is too exact to be a sum by chance, and large enough to be one."""
    return any(
        len(number.normalize().as_tuple().digits) > 2 and abs(number) >= abs(total)
        for (column, point), total in _sums(body[-SAMPLE_ROWS:-1]).items()
        if (number := _number(body[-1].cell(column), point))
    )


def _names_group(label: str, above: Sequence[Row]) -> bool:
    """One row with the same number proves little, unless the label is `Total`, or `North total` under `North`."""
    return bool(_TOTAL.fullmatch(label)) or any(cell in label for row in above for cell in row.cells if cell)


def _adds_up(row: Row, sums: _Sums, tolerance: Decimal = Decimal(0)) -> bool:
    return any(abs(number - sums[place]) <= abs(number) * tolerance for place, number in _sums([row]).items())


def _is_telling_sum(row: Row, sums: _Sums, above: Sequence[Row]) -> bool:
    """Whether a row adds up, other than by repeating one number or by counting 1, 2, 3 beside a name."""
    return any(
        not (row.cells[0] and number in (2, 3))
        and sum(bool(_number(other.cell(column), point)) for other in above) > 1
        for (column, point), number in _sums([row]).items()
        if number == sums[column, point]
    )


def _sums(rows: Sequence[Row], onto: _Sums | None = None) -> _Sums:
    sums: _Sums = defaultdict(Decimal) if onto is None else onto
    for row in rows:
        for column, cell in enumerate(row.cells):
            if _AMOUNT.fullmatch(cell):
                for point in ".,":
                    if number := _number(cell, point):
                        sums[column, point] += number
    return sums


def _number(cell: str, point: str) -> Decimal:
    """A cell's amount if `point` is the decimal mark, or else zero."""
    amount = _AMOUNT.fullmatch(cell)
    if not amount or amount[1].count(point) > 1:
        return Decimal(0)
    number = Decimal(_NOT_DIGITS[point].sub("", amount[1]).replace(point, "."))
    return -number if _CREDIT.search(cell) else number


def _is_units(row: Row, header: Row, value_columns: Sequence[int]) -> bool:
    cells = [row.cell(column) for column in value_columns]
    if all(map(_RULE.fullmatch, row.cells)):
        return True
    if any(map(is_value, row.cells)) or not any(map(is_word, cells)):
        return False
    if all(map(_UNIT.fullmatch, cells)):
        return True
    label = row.cell(header.filled_columns[0])
    return not is_word(label) or bool(_UNITS_LABEL.fullmatch(label)) or any(map(_BRACKETED.fullmatch, cells))


def _is_note(row: Row, has_gap: bool, value_columns: Sequence[int]) -> bool:
    is_lone = len(row.cells) - row.cells.count("") == 1
    is_comment = row.cells[0].startswith(("# ", "// "))
    if is_lone and value_columns and _FOOTER.fullmatch(row.cells[0]):
        return True
    if not (has_gap or is_lone or is_comment) or any(map(is_value, row.cells)):
        return False
    words = [cell for column in value_columns if is_word(cell := row.cell(column))]
    if is_lone:
        return has_gap or is_comment or " " in "".join(words)
    return bool(words)
