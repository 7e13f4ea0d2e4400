"""What an XLSX sheet shows and calamine does not report: padded numbers, errors and missing results."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from clearcrew.files._source import Source
from clearcrew.files._table import MAX_CELLS, TOO_MANY_CELLS

_PADDED = re.compile(r"[A-Z]*[- ]?0[0 -]*0")  # 00000, 000-00-0000, "INV-"0000


def shown_cells(source: Source, archive: ZipFile, sheet: str) -> dict[tuple[int, int], str]:
    """Text by row and column. Also checks the sheet's extent, as calamine allocates all of it at once."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    masks = _masks(archive)
    shown = {}
    width = 0
    for row, column, cell in _cells(archive, _part(archive, sheet)):
        width = max(width, column)
        if row * width > MAX_CELLS:
            raise source.error(TOO_MANY_CELLS, row, f"sheet {sheet!r}, row")
        parts = {child.tag.rpartition("}")[2]: child.text or "" for child in cell}
        value, kind = parts.get("v", ""), cell.get("t", "n")
        if kind == "e":
            shown[row, column] = value
        elif kind == "n" and "f" in parts and not value:
            problem = f"the formula in column {column} has no saved result. Open the file and save it again."
            raise source.error(problem, row, f"sheet {sheet!r}, row")
        elif kind == "n" and (mask := masks.get(cell.get("s", "0"))) and value.removesuffix(".0").isdecimal():
            shown[row, column] = _padded(value.removesuffix(".0"), mask)
    return shown


def _part(archive: ZipFile, sheet: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    entry = next(entry for entry in sheets if entry.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    targets = {
        r.get("Id"): r.get("Target", "") for r in fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    }
    return posixpath.normpath(posixpath.join("/xl", targets[link])).lstrip("/")


def _masks(archive: ZipFile) -> dict[str, str]:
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


def _cells(archive: ZipFile, part: str) -> Iterator[tuple[int, int, Element]]:
    row = 0
    with archive.open(part) as stream:
        for _, element in iterparse(stream):
            if element.tag.endswith("}row"):
                row, column = int(element.get("r", row + 1)), 0
                for cell in element:
                    column = _column(cell.get("r", "").rstrip("0123456789")) or column + 1
                    if len(cell):
                        yield row, column, cell
                element.clear()


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _padded(number: str, mask: str) -> str:
    digits = number.zfill(mask.count("0"))
    first = len(digits) - mask.count("0") + 1  # Digits that do not fit go in the first place.
    return mask.replace("0", "{}").format(digits[:first], *digits[first:])
