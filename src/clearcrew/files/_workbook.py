"""Spreadsheets, read with python-calamine."""

from __future__ import annotations

import datetime
import io
import zipfile
from decimal import Decimal

from clearcrew._text import clip, format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.files._source import Source
from clearcrew.files._table import MAX_CELLS, TOO_MANY_CELLS, Row, Table
from clearcrew.files._text import unix_lines
from clearcrew.files._xlsx import shown_cells

MAX_UNPACKED = 256 * 2**20


def read_workbook(source: Source, sheet: str | None) -> Table:
    try:
        sheets = _sheets(source, sheet)
    except (SetupError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in the Rust reader is not an Exception.
        raise source.error(
            f"this is neither text nor a workbook that can be read ({clip(str(error), 80)}). "
            "Save it as text, CSV or XLSX, without a password."
        ) from None
    if len(sheets) > 1:
        raise source.error(
            f"the sheets {format_list(sheets)} each have data. "
            f"Choose one, as in {source.option('sheet', next(iter(sheets)))}."
        )
    return Table(source, "row", next(iter(sheets.values()), []))


def _sheets(source: Source, wanted: str | None) -> dict[str, list[Row]]:
    """The rows of the wanted sheet, or else of each visible one that has any."""
    try:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
    except ImportError:
        raise source.error(
            'reading a spreadsheet needs the files extra. Run pip install ".[files]" in a clone of clearcrew, '
            "or save the sheet as CSV."
        ) from None
    archive = _archive(source)
    book = CalamineWorkbook.from_filelike(io.BytesIO(source.data))
    visible = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    sheets = {}
    for name in visible if wanted is None else [_named(source, wanted, book.sheet_names)]:
        shown = shown_cells(source, archive, name) if archive else {}
        sheet = book.get_sheet_by_name(name)
        if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_CELLS:
            raise source.error(TOO_MANY_CELLS)
        rows = [
            Row(line, [shown.get((line, column)) or _text(value) for column, value in enumerate(values, 1)])
            for line, values in enumerate(sheet.to_python(skip_empty_area=False), 1)
        ]
        if any(any(row.cells) for row in rows):
            sheets[name] = rows
    return sheets


def _archive(source: Source) -> zipfile.ZipFile | None:
    if not source.data.startswith(b"PK"):
        return None
    archive = zipfile.ZipFile(io.BytesIO(source.data))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
        raise source.error(f"it unpacks to more than the limit of {MAX_UNPACKED >> 20} MB. Split it.")
    return archive


def _named(source: Source, wanted: str, names: list[str]) -> str:
    for name in names:
        if name.strip().casefold() == str(wanted).strip().casefold():
            return name
    raise source.error(
        f"there is no sheet {wanted!r}, only {format_list(names)}.{suggest(str(wanted), names)}"
    )


def _text(value: object) -> str:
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
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return unix_lines(str(value)).strip()
