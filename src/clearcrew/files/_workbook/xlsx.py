"""Scanning XLSX and XLSB, which have the same parts: one writes them as XML, and the other as records."""

from __future__ import annotations

import posixpath
import struct
from array import array
from collections.abc import Iterator
from functools import lru_cache

from clearcrew.files._rows import MAX_CELLS
from clearcrew.files._workbook.archive import Archive
from clearcrew.files._workbook.scan import ERRORS, Mask, SheetScan, WorkbookSize, exact_digits, parse_mask

# The types of XLSB's records, from [MS-XLSB] 2.3.2.
_ROW, _SHARED_STRING, _FORMAT, _STYLE, _SHEET, _CELL_STYLES, _END_CELL_STYLES = 0, 19, 44, 47, 156, 617, 618
_NUMBER_CELLS, _ERROR_CELLS, _SHARED_CELL, _OTHER_CELLS = (2, 5, 9), (3, 11), 7, (4, 6, 8, 10)


def find_workbook_part(archive: Archive) -> str | None:
    named = [part for part in _links(archive, "").values() if "workbook" in part.lower()]
    return next((part for part in [*named, "xl/workbook.xml", "xl/workbook.bin"] if part in archive), None)


def _links(archive: Archive, part: str) -> dict[str, str]:
    """The parts that a part refers to, by the id of the reference."""
    folder, name = posixpath.split(part)
    return {
        attributes["Id"]: posixpath.normpath(posixpath.join("/", folder, attributes["Target"])).lstrip("/")
        for tag, attributes, _ in archive.events(posixpath.join(folder, "_rels", f"{name}.rels"))
        if tag == "Relationship"
    }


class XlsxScanner:
    def __init__(self, archive: Archive, part: str, size: WorkbookSize) -> None:
        self._archive, self._size = archive, size
        folder, links = posixpath.dirname(part), _links(archive, part)
        self._parts: dict[str, str] = {}
        for tag, attributes, _ in archive.events(part):
            if tag == "sheet":
                link = next((value for name, value in attributes.items() if name.endswith(":id")), "")
                self._parts.setdefault(attributes["name"], links.get(link, ""))
                size.check_count(len(self._parts), "sheets")
        self._lengths = self._measure_strings(posixpath.join(folder, "sharedStrings.xml"))
        self._masks = self._read_masks(posixpath.join(folder, "styles.xml"))

    def scan(self, position: int, name: str) -> SheetScan:
        """Also refuses a formula with no saved result."""
        sheet = SheetScan(self._size, repr(name))
        for row, column, cell, value, has_formula in self._cells(self._parts[name]):
            kind = cell.get("t", "n")
            if kind == "n" and has_formula and not value:
                problem = (
                    f"the formula in column {column} has no saved result. Open the file and save it again."
                )
                raise sheet.error(problem, row)
            if kind == "n" and value:
                sheet.add(row, column, 0, exact_digits(value), self._masks.get(cell.get("s", "0"), ()))
            elif kind == "s" and value:
                sheet.add(row, column, self._lengths[int(value)])
            elif kind == "e":
                sheet.add(row, column, text=value)
            elif kind != "n":
                sheet.add(row, column, len(value))
        return sheet

    def _cells(self, part: str) -> Iterator[tuple[int, int, dict[str, str], str, bool]]:
        """Each cell that is not just a style: its row, column, attributes, value and whether it has a formula."""
        if part not in self._archive:
            raise ValueError("a sheet is missing")
        row = column = 0
        cell: dict[str, str] = {}
        pieces: list[str] = []
        inside = ""
        is_filled = has_formula = False
        for tag, attributes, text in self._archive.events(part):
            if not tag:
                if inside in ("v", "t"):
                    pieces.append(text)
                continue
            inside = tag
            if tag == "c":
                cell, pieces, is_filled, has_formula = attributes, [], False, False
            elif tag == "/c":
                letters = (reference := cell.get("r", "")).rstrip("0123456789")
                column = _column_number(letters) or column + 1
                if is_filled:
                    yield int(reference[len(letters) :] or row), column, cell, "".join(pieces), has_formula
            elif tag in ("v", "is", "f"):
                is_filled, has_formula = True, has_formula or tag == "f"
            elif tag == "row":
                row, column = int(attributes.get("r", row + 1)), 0

    def _measure_strings(self, part: str) -> array[int]:
        lengths = array("L")
        for tag, attributes, text in self._archive.events(part):
            if tag == "si":
                lengths.append(0)
                self._size.check_count(len(lengths), "different texts", MAX_CELLS)
            elif tag == "sst" and (declared := attributes.get("uniqueCount", "")).isdecimal():
                self._size.check_count(int(declared), "different texts", MAX_CELLS)
            elif text and lengths:
                lengths[-1] += len(text)
        return lengths

    def _read_masks(self, part: str) -> dict[str, Mask]:
        """By the index of the style."""
        formats: dict[str, Mask] = {}
        styles: list[str] = []
        section = ""
        for tag, attributes, _ in self._archive.events(part):
            if tag in ("numFmts", "/numFmts", "cellXfs", "/cellXfs"):
                section = tag
            elif (section, tag) == ("numFmts", "numFmt"):
                formats[attributes.get("numFmtId", "")] = parse_mask(attributes.get("formatCode", ""))
            elif (section, tag) == ("cellXfs", "xf"):
                styles.append(attributes.get("numFmtId", "0"))
            self._size.check_count(len(formats) + len(styles), "styles")
        return {str(index): mask for index, style in enumerate(styles) if (mask := formats.get(style))}


@lru_cache(maxsize=2**14)
def _column_number(letters: str) -> int:
    if len(letters) > 6 or (letters and not letters.isalpha()):
        raise ValueError(f"{letters} is not a column")
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


class XlsbScanner:
    def __init__(self, archive: Archive, part: str, size: WorkbookSize) -> None:
        self._archive, self._size = archive, size
        folder, links = posixpath.dirname(part), _links(archive, part)
        self._parts: dict[str, str] = {}
        for kind, data in self._records(part):
            if kind == _SHEET and data[8:12] != b"\xff" * 4:  # which marks a sheet with no part
                link = _wide_string(data, 8)
                self._parts.setdefault(_wide_string(data, 12 + 2 * len(link)), links.get(link, ""))
                size.check_count(len(self._parts), "sheets")
        self._lengths = array("L")
        for kind, data in self._records(posixpath.join(folder, "sharedStrings.bin")):
            if kind == _SHARED_STRING:
                self._lengths.append(len(data) // 2)
                size.check_count(len(self._lengths), "different texts", MAX_CELLS)
        self._masks = self._read_masks(posixpath.join(folder, "styles.bin"))

    def scan(self, position: int, name: str) -> SheetScan:
        sheet, row = SheetScan(self._size, repr(name)), 1
        for kind, data in self._records(self._parts[name]):
            first = int.from_bytes(data[:4], "little") + 1  # the row of a row, and the column of a cell
            if kind == _ROW:
                row = first
            elif kind in _NUMBER_CELLS:
                sheet.add(row, first, mask=self._masks.get(int.from_bytes(data[4:7], "little"), ()))
            elif kind in _ERROR_CELLS:
                sheet.add(row, first, text=ERRORS.get(data[8], "#N/A"))
            elif kind == _SHARED_CELL:
                sheet.add(row, first, self._lengths[int.from_bytes(data[8:12], "little")])
            elif kind in _OTHER_CELLS:
                sheet.add(row, first, len(data) // 2)
        return sheet

    def _read_masks(self, part: str) -> dict[int, Mask]:
        formats: dict[bytes, Mask] = {}
        styles: list[bytes] = []
        is_cell_style = False
        for kind, data in self._records(part):
            if kind in (_CELL_STYLES, _END_CELL_STYLES):
                is_cell_style = kind == _CELL_STYLES
            elif kind == _FORMAT:
                formats[data[:2]] = parse_mask(_wide_string(data, 2))
            elif kind == _STYLE and is_cell_style:
                styles.append(data[2:4])
                self._size.check_count(len(styles), "styles")
        return {index: mask for index, style in enumerate(styles) if (mask := formats.get(style))}

    def _records(self, part: str) -> Iterator[tuple[int, bytes]]:
        data, at, count = self._archive.read(part), 0, 0
        while at < len(data):
            kind, at = _variable_number(data, at)
            length, at = _variable_number(data, at)
            if at + length > len(data):
                raise ValueError("a record is cut off")
            self._size.check_count(count := count + 1, "records", 4 * MAX_CELLS)
            yield kind, data[at : at + length]
            at += length


def _variable_number(data: bytes, at: int) -> tuple[int, int]:
    """A number written in up to four bytes of seven bits, and the position after it."""
    number = 0
    for shift in (0, 7, 14, 21):
        number |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            break
    return number, at


def _wide_string(data: bytes, at: int) -> str:
    (length,) = struct.unpack_from("<I", data, at)
    return data[at + 4 : at + 4 + 2 * length].decode("utf-16-le", "replace")
