"""Spreadsheets, read with python-calamine.

calamine allocates a sheet's whole rectangle at once, copies a shared string into each cell, and reports neither
number formats nor errors. So each format has a scanner, which measures the sheets first and notes those cells.
"""

from __future__ import annotations

import datetime
import io
from collections.abc import Iterator, Sequence
from decimal import Decimal

from clearcrew._text import clip, format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.files._file import InputFile, normalize_newlines
from clearcrew.files._rows import Row, without_blanks
from clearcrew.files._tables import Table
from clearcrew.files._workbook.archive import Archive
from clearcrew.files._workbook.ods import OdsScanner
from clearcrew.files._workbook.scan import Scanner, SheetScan, WorkbookSize, pad_number
from clearcrew.files._workbook.xls import XlsScanner
from clearcrew.files._workbook.xlsx import XlsbScanner, XlsxScanner, find_workbook_part


def read_workbook(file: InputFile, sheet: str | None) -> Table:
    """The named sheet, or else the only visible sheet that has data."""
    sheets = read_sheets(file, sheet)
    if len(sheets) > 1:
        raise file.error(
            f"the sheets {format_list(sheets)} each have data. "
            f"Choose one, as in {file.format_option('sheet', next(iter(sheets)))}."
        )
    return next(iter(sheets.values()), Table(file, "row", []))


def read_sheets(file: InputFile, sheet: str | None = None) -> dict[str, Table]:
    """By name: the named sheet, or else each visible sheet that has data."""
    try:
        return {name: Table(file, "row", rows) for name, rows in _parse_sheets(file, sheet).items() if rows}
    except (SetupError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in the Rust reader is not an Exception.
        raise file.error(
            f"this cannot be read as text or as a workbook ({clip(str(error), 80)}). "
            "Save it as text, CSV or XLSX, without a password."
        ) from None


def _parse_sheets(file: InputFile, wanted: str | None) -> dict[str, list[Row]]:
    try:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
    except ImportError:
        raise file.error(
            'reading a spreadsheet needs the files extra. Run pip install ".[files]" in a clone of clearcrew, '
            "or save the sheet as CSV."
        ) from None
    scanner = _open_scanner(file)
    book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
    visible = {
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    }
    chosen = visible if wanted is None else {_find_sheet(file, wanted, book.sheet_names)}
    scans = {name: scanner.scan(at, name) for at, name in enumerate(book.sheet_names) if name in chosen}
    return {
        name: list(without_blanks(_rows(book.get_sheet_by_name(name).to_python(skip_empty_area=False), scan)))
        for name, scan in scans.items()
    }


def _open_scanner(file: InputFile) -> Scanner:
    size = WorkbookSize(file)
    if not file.data.startswith(b"PK"):
        return XlsScanner(file.data, size)
    archive = Archive(file)
    if part := find_workbook_part(archive):
        return (XlsbScanner if part.endswith(".bin") else XlsxScanner)(archive, part, size)
    if "content.xml" in archive:
        return OdsScanner(archive, size)
    raise ValueError("a ZIP archive with no sheets")


def _find_sheet(file: InputFile, wanted: str, names: list[str]) -> str:
    if wanted in names:
        return wanted
    alike = [name for name in names if name.strip().casefold() == str(wanted).strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    raise file.error(f"there is no sheet {wanted!r}, only {format_list(names)}.{suggest(str(wanted), names)}")


def _rows(values: Sequence[Sequence[object]], scan: SheetScan) -> Iterator[Row]:
    # calamine may leave out error cells at the sheet's edge.
    height = max([len(values), *scan.texts])
    width = max([len(values[0]) if values else 0, *map(max, scan.texts.values())])
    for line in range(1, height + 1):
        row = values[line - 1] if line <= len(values) else []
        cells = [_format_cell(value) if value != "" else "" for value in row] + [""] * (width - len(row))
        for column, text in scan.texts.get(line, {}).items():
            cells[column - 1] = text
        for column, mask in scan.masks.get(line, {}).items():
            if column <= width and cells[column - 1].isdecimal():
                cells[column - 1] = pad_number(cells[column - 1], mask)
        yield Row(line, cells)


def _format_cell(value: object) -> str:
    match value:
        case bool():
            return str(value).upper()
        case float() if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        case float():  # Spreadsheets show 15 digits, which hides the noise in 0.1 + 0.2.
            return format(Decimal(f"{value:.15g}"), "f")
        case datetime.datetime():
            return value.isoformat().removesuffix("T00:00:00")
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            sign = "-" if value.days < 0 else ""
            return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return normalize_newlines(str(value)).strip()
