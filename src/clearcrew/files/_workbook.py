"""Spreadsheets, read with python-calamine, and with a look at the XML for what calamine does not report."""

from __future__ import annotations

import datetime
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from clearcrew._text import clip, format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.files._file import InputFile, normalize_newlines
from clearcrew.files._tables import MAX_CELLS, TOO_MANY_CELLS, Row, Table

MAX_UNPACKED = 256 * 2**20

_PADDED = re.compile(r"[A-Z]*[- ]?0[0 -]*0")  # 00000, 000-00-0000, "INV-"0000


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
        return {name: Table(file, "row", rows) for name, rows in _parse_sheets(file, sheet).items()}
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
    archive = _open_archive(file)
    book = CalamineWorkbook.from_filelike(io.BytesIO(file.data))
    visible = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    sheets = {}
    names = visible if wanted is None else [_find_sheet(file, wanted, book.sheet_names)]
    for name in names:
        displayed = _displayed_cells(file, archive, name) if archive else {}
        sheet = book.get_sheet_by_name(name)
        if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_CELLS:
            raise file.error(TOO_MANY_CELLS)
        rows = [
            Row(
                line,
                [
                    displayed.get((line, column)) or _format_cell(value)
                    for column, value in enumerate(values, 1)
                ],
            )
            for line, values in enumerate(sheet.to_python(skip_empty_area=False), 1)
        ]
        if any(any(row.cells) for row in rows):
            sheets[name] = rows
    return sheets


def _open_archive(file: InputFile) -> zipfile.ZipFile | None:
    if not file.data.startswith(b"PK"):
        return None
    archive = zipfile.ZipFile(io.BytesIO(file.data))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
        raise file.error(f"it unpacks to more than the limit of {MAX_UNPACKED >> 20} MB. Split it.")
    return archive


def _find_sheet(file: InputFile, wanted: str, names: list[str]) -> str:
    for name in names:
        if name.strip().casefold() == str(wanted).strip().casefold():
            return name
    raise file.error(f"there is no sheet {wanted!r}, only {format_list(names)}.{suggest(str(wanted), names)}")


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


def _displayed_cells(file: InputFile, archive: ZipFile, sheet: str) -> dict[tuple[int, int], str]:
    """The text of padded numbers and of error cells in an XLSX sheet, by row and column.

    Also refuses a formula with no saved result, and a huge sheet, which calamine would allocate at once.
    """
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    masks = _padding_masks(archive)
    displayed = {}
    width = 0
    for row, column, cell in _xml_cells(archive, _sheet_path(archive, sheet)):
        width = max(width, column)
        if row * width > MAX_CELLS:
            raise file.error(TOO_MANY_CELLS, row, f"sheet {sheet!r}, row")
        parts = {child.tag.rpartition("}")[2]: child.text or "" for child in cell}
        value, kind = parts.get("v", ""), cell.get("t", "n")
        if kind == "e":
            displayed[row, column] = value
        elif kind == "n" and "f" in parts and not value:
            problem = f"the formula in column {column} has no saved result. Open the file and save it again."
            raise file.error(problem, row, f"sheet {sheet!r}, row")
        elif kind == "n" and (mask := masks.get(cell.get("s", "0"))) and value.removesuffix(".0").isdecimal():
            displayed[row, column] = _pad_number(value.removesuffix(".0"), mask)
    return displayed


def _sheet_path(archive: ZipFile, sheet: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    entry = next(entry for entry in sheets if entry.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    targets = {
        r.get("Id"): r.get("Target", "") for r in fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    }
    return posixpath.normpath(posixpath.join("/xl", targets[link])).lstrip("/")


def _padding_masks(archive: ZipFile) -> dict[str, str]:
    """The number formats that pad with zeros, by the index of the style."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    formats = {
        entry.get("numFmtId"): re.sub(r'["\\]', "", entry.get("formatCode", "").partition(";")[0])
        for entry in styles.iterfind("{*}numFmts/*")
    }
    masks = [formats.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/*")]
    return {str(index): mask for index, mask in enumerate(masks) if _PADDED.fullmatch(mask)}


def _xml_cells(archive: ZipFile, part: str) -> Iterator[tuple[int, int, Element]]:
    row = 0
    with archive.open(part) as stream:
        for _, element in iterparse(stream):
            if element.tag.endswith("}row"):
                row, column = int(element.get("r", row + 1)), 0
                for cell in element:
                    column = _column_number(cell.get("r", "").rstrip("0123456789")) or column + 1
                    if len(cell):
                        yield row, column, cell
                element.clear()


@cache
def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _pad_number(number: str, mask: str) -> str:
    digits = number.zfill(mask.count("0"))
    first = len(digits) - mask.count("0") + 1  # Digits that do not fit go in the first place.
    return mask.replace("0", "{}").format(digits[:first], *digits[first:])
