"""What the scanners of all formats share: the limits, and number formats that pad with zeros."""

from __future__ import annotations

import re
from typing import Protocol

from clearcrew.errors import SetupError
from clearcrew.files._file import MAX_CHARACTERS, InputFile
from clearcrew.files._rows import MAX_CELLS, TOO_MANY_CELLS

MAX_ENTRIES = 100_000  # of sheets, of styles and of columns
# The codes of XLS and XLSB.
ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}

_FORMAT_TOKEN = re.compile(r'([0#])|"([^"]*)"|\\(.)|([-+() A-DF-Z])|\[\$-\w+\]')
_MAX_FORMAT_LENGTH = 255

Mask = tuple[str, ...]  # the text around the places for digits, so one longer than there are places


class WorkbookSize:
    """The cells and the text that reading a workbook will allocate, over all of its sheets."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.cells = self.characters = 0

    def check_count(self, count: int, what: str, limit: int = MAX_ENTRIES) -> None:
        if count > limit:
            raise self.file.error(f"the workbook has more than the limit of {limit:,} {what}. Split it.")


class SheetScan:
    """One sheet's extent, and the cells that calamine would misreport. Rows and columns count from 1."""

    def __init__(self, size: WorkbookSize, label: str) -> None:
        self.size, self.label = size, label
        self.texts: dict[int, dict[int, str]] = {}
        self.masks: dict[int, dict[int, Mask]] = {}
        self._height = self._width = 0

    def add(self, row: int, column: int, characters: int = 0, text: str = "", mask: Mask = ()) -> None:
        """Count a cell that has a value. `text` replaces that value, and `mask` pads it."""
        if row > self._height or column > self._width:
            self._grow(max(row, self._height), max(column, self._width))
        self.size.characters += characters + len(text) + (sum(map(len, mask)) + len(mask) if mask else 0)
        if self.size.characters > MAX_CHARACTERS:
            raise self.error(
                f"the cells hold more than the limit of {MAX_CHARACTERS:,} characters. Split it.", row
            )
        if text:
            self.texts.setdefault(row, {})[column] = text
        if mask:
            self.masks.setdefault(row, {})[column] = mask

    def error(self, problem: str, row: int) -> SetupError:
        return self.size.file.error(problem, row, f"sheet {self.label}, row")

    def _grow(self, height: int, width: int) -> None:
        self.size.check_count(width, "columns")
        self.size.cells += height * width - self._height * self._width
        self._height, self._width = height, width
        if height * width > MAX_CELLS:
            raise self.error(TOO_MANY_CELLS, height)
        if self.size.cells > MAX_CELLS:
            raise self.error(
                f"the sheets together span more than the limit of {MAX_CELLS:,} cells. Delete stray cells, or "
                "split the workbook. Of an XLSX or XLSB file, read_file counts only a sheet that sheet= names.",
                height,
            )


class Scanner(Protocol):
    """Making one checks all that calamine loads on opening the file, which for XLS and ODS is every sheet."""

    def scan(self, position: int, name: str) -> SheetScan: ...


def parse_mask(number_format: str) -> Mask:
    """The mask of a format that pads with zeros, such as 00000 or "INV-"000. Any other gives an empty one."""
    code = number_format.partition(";")[0]
    if (
        len(code) > _MAX_FORMAT_LENGTH
        or _FORMAT_TOKEN.sub("", code)
        or re.search("[$€£¥]", code.replace("[$-", ""))
    ):
        return ()
    pieces, places = [""], ""
    for place, *literal in _FORMAT_TOKEN.findall(code):
        if place == "0" or (place and places):  # a # before the first 0 pads nothing
            places += place
            pieces.append("")
        elif place and pieces[0]:
            return ()
        else:
            pieces[-1] += "".join(literal)
    return tuple(pieces) if len(places) > 1 else ()


def pad_number(number: str, mask: Mask) -> str:
    places = len(mask) - 1
    digits = number.zfill(places)
    first = len(digits) - places + 1  # Digits that do not fit go in the first place.
    filled = [digits[:first], *digits[first:], ""]
    return "".join(text + digit for text, digit in zip(mask, filled, strict=True)).strip()


def exact_digits(written: str) -> str:
    """A whole number as the file writes it, if it is too long for a float, as an id may be."""
    return written if len(written) > 15 and written.removeprefix("-").isdecimal() else ""
