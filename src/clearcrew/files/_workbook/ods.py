"""Scanning ODS, in which a few bytes can repeat a cell, a row or a space any number of times."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from clearcrew.files._rows import MAX_CELLS
from clearcrew.files._workbook.archive import Archive, Event
from clearcrew.files._workbook.scan import SheetScan, WorkbookSize, exact_digits

_CELL_TAGS = "table-cell", "covered-table-cell"
_VALUES = "value-type", "value", "string-value", "date-value", "time-value", "boolean-value"
_VALUE_ATTRIBUTES = ("table:formula", *(f"office:{name}" for name in _VALUES))
_PADDED = re.compile(r"[^\d.,]*0\d[^.,]*|\w+(-\d+)+")  # 00042, (020) 7946, INV-1234


class _Cell(NamedTuple):
    characters: int
    text: str  # what the sheet shows, where calamine would report something else


class OdsScanner:
    def __init__(self, archive: Archive, size: WorkbookSize) -> None:
        if any(tag == "encryption-data" for tag, _, _ in archive.events("META-INF/manifest.xml")):
            raise ValueError("it has a password")
        self._sheets: dict[str, SheetScan] = {}
        events = archive.events("content.xml")
        for tag, attributes, _ in events:
            if tag == "table":
                name = attributes.get("table:name", "")
                self._sheets[name] = _scan_table(events, SheetScan(size, repr(name)))
                size.check_count(len(self._sheets), "sheets")

    def scan(self, position: int, name: str) -> SheetScan:
        return self._sheets[name]


def _scan_table(events: Iterator[Event], sheet: SheetScan) -> SheetScan:
    rows = columns = range(1, 1)
    for tag, attributes, _ in events:
        if tag == "/table":
            break
        if tag == "table-row":
            rows, columns = _next_range(rows, attributes.get("table:number-rows-repeated")), range(1, 1)
        elif tag in _CELL_TAGS:
            columns = _next_range(columns, attributes.get("table:number-columns-repeated"))
            if cell := _read_cell(events, tag, attributes):
                copies = (rows.stop - rows.start) * (columns.stop - columns.start)
                sheet.add(rows.stop - 1, columns.stop - 1, (cell.characters + len(cell.text)) * copies)
                for row in rows if cell.text else ():
                    sheet.texts.setdefault(row, {}).update(dict.fromkeys(columns, cell.text))
    return sheet


def _next_range(before: range, repeats: str | None) -> range:
    count = int(repeats or 1)
    if not 0 < count <= MAX_CELLS**2:
        raise ValueError(f"something is repeated {count} times")
    return range(before.stop, before.stop + count)


def _read_cell(events: Iterator[Event], cell_tag: str, cell: dict[str, str]) -> _Cell | None:
    """Reads on to the cell's end. None if the cell is only a style, as those that fill a sheet's edge are."""
    characters, shown, in_comment = 0, "", False
    for tag, attributes, text in events:
        if tag == f"/{cell_tag}":
            break
        if tag in ("annotation", "/annotation"):
            in_comment = tag == "annotation"
        characters += max(int(attributes.get("text:c", 1)), 1) if tag == "s" else len(text) or 1
        if not in_comment and len(shown) < 100:
            shown += text
    values = [cell[name] for name in _VALUE_ATTRIBUTES if name in cell]
    if not values:
        return None
    return _Cell(characters + sum(map(len, values)), _shown_text(cell, shown.strip()))


def _shown_text(cell: dict[str, str], shown: str) -> str:
    if cell.get("calcext:value-type") == "error":
        return shown
    if cell.get("office:value-type") != "float":
        return ""
    number = cell.get("office:value", "").removesuffix(".0")
    has_same_digits = number.isdecimal() and re.sub(r"\D", "", shown).lstrip("0") == number.lstrip("0")
    return shown if has_same_digits and _PADDED.fullmatch(shown) else exact_digits(number)
