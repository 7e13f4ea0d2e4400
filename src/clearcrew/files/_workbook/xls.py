"""Scanning XLS: the records of [MS-XLS], in a stream of a compound file ([MS-CFB])."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence

from clearcrew.files._workbook.scan import ERRORS, Mask, SheetScan, WorkbookSize, parse_mask

_BEGIN, _END, _CONTINUE, _PASSWORD, _SHEET, _STRINGS = 0x809, 0x0A, 0x3C, 0x2F, 0x85, 0xFC
_FORMAT, _STYLE, _DIMENSIONS = 0x41E, 0xE0, 0x200
_FORMULA, _NUMBERS, _SHARED_CELL, _BOOLEAN_OR_ERROR = 0x06, 0xBD, 0xFD, 0x205
_NUMBER_CELLS, _TEXT_CELLS = (0x203, 0x27E), (0x204, 0xD6)
_CELLS = (_FORMULA, _NUMBERS, _SHARED_CELL, _BOOLEAN_OR_ERROR, *_NUMBER_CELLS, *_TEXT_CELLS)
_BIFF8 = b"\x00\x06"  # the version of Excel 97 and later
_LAST_SECTOR = 0xFFFFFFFA  # higher numbers are marks, such as the end of a chain
_MINI_SECTOR, _MINI_STREAM_LIMIT = 64, 4096


class XlsScanner:
    def __init__(self, data: bytes, size: WorkbookSize) -> None:
        self._stream = _workbook_stream(data)
        formats: dict[bytes, Mask] = {}
        styles, starts, self._lengths = [], [], []
        is_biff8 = True
        for kind, (record, *continued) in _records(self._stream, 0):
            if kind == _PASSWORD:
                raise ValueError("it has a password")
            if kind == _BEGIN:
                is_biff8 = record.startswith(_BIFF8)
            elif kind == _FORMAT:
                formats[record[:2]] = parse_mask(_format_code(record, is_biff8))
            elif kind == _STYLE:
                styles.append(record[2:4])
            elif kind == _SHEET:
                starts.append(int.from_bytes(record[:4], "little"))
            elif kind == _STRINGS:
                size.check_count(int.from_bytes(record[4:8], "little"), "different texts", len(data))
                self._lengths = list(_string_lengths([record[8:], *continued]))
        if len(set(starts)) < len(starts):
            raise ValueError("two sheets have the same cells")
        self._masks = {index: mask for index, style in enumerate(styles) if (mask := formats.get(style))}
        self._sheets = [self._scan(at, SheetScan(size, str(n))) for n, at in enumerate(starts, 1)]

    def scan(self, position: int, name: str) -> SheetScan:
        return self._sheets[position]

    def _scan(self, start: int, sheet: SheetScan) -> SheetScan:
        for kind, (record, *_) in _records(self._stream, start):
            if kind == _DIMENSIONS:
                _check_dimensions(record)
            elif kind in _CELLS:
                self._add_cell(sheet, kind, record)
        return sheet

    def _add_cell(self, sheet: SheetScan, kind: int, record: bytes) -> None:
        row, column, style = struct.unpack_from("<3H", record)
        row, column = row + 1, column + 1
        if kind == _NUMBERS:
            for offset, (style, _) in enumerate(struct.iter_unpack("<HI", record[4:-2])):
                sheet.add(row, column + offset, mask=self._masks.get(style, ()))
        elif kind == _SHARED_CELL:
            index = int.from_bytes(record[6:10], "little")
            sheet.add(row, column, self._lengths[index] if index < len(self._lengths) else 0)
        elif kind == _BOOLEAN_OR_ERROR and record[7]:
            sheet.add(row, column, text=ERRORS.get(record[6], "#N/A"))
        elif kind == _FORMULA and record[12:14] == b"\xff\xff":  # its result is not a number
            sheet.add(row, column, text=ERRORS.get(record[8], "#N/A") if record[6] == 2 else "")
        elif kind == _FORMULA or kind in _NUMBER_CELLS:
            sheet.add(row, column, mask=self._masks.get(style, ()))
        else:
            sheet.add(row, column, len(record))


def _check_dimensions(record: bytes) -> None:
    """calamine reserves room for the extent that a sheet declares."""
    top, bottom, left, right = struct.unpack_from("<2I2H" if len(record) >= 14 else "<4H", record)
    if bottom and right and (not top <= bottom <= 2**16 or (bottom - top) * (right - left) > 2**16 * 257):
        raise ValueError("a sheet is larger than XLS allows")


def _format_code(record: bytes, is_biff8: bool) -> str:
    if not is_biff8:
        return record[3:].decode("latin-1")
    return record[5:].decode("utf-16-le" if record[4] & 1 else "latin-1", "replace")


def _records(stream: bytes, at: int) -> Iterator[tuple[int, list[bytes]]]:
    """The records of one sheet or of the workbook's own part: each type, with the data and its continuations."""
    kind = None
    pieces: list[bytes] = []
    while kind != _END and at + 4 <= len(stream):
        following, length = struct.unpack_from("<2H", stream, at)
        if following != _CONTINUE:
            if kind is not None:
                yield kind, pieces
            kind, pieces = following, []
        pieces.append(stream[at + 4 : at + 4 + length])
        at += 4 + length
    if kind != _END:
        raise ValueError("it is cut off")


def _string_lengths(pieces: Sequence[bytes]) -> Iterator[int]:
    """The length of each shared string. One that runs into the next piece says again how wide its letters are."""
    letters = trailer = 0  # what remains of the string at hand
    for piece in pieces:
        at, width = (1, 1 + (piece[0] & 1)) if letters and piece else (0, 1)
        while at < len(piece):
            if not letters and not trailer:
                letters, flags = struct.unpack_from("<HB", piece, at)
                yield letters
                at, width = at + 3, 1 + (flags & 1)
                if flags & 8:
                    at, trailer = at + 2, 4 * struct.unpack_from("<H", piece, at)[0]
                if flags & 4:
                    at, trailer = at + 4, trailer + struct.unpack_from("<I", piece, at)[0]
            taken = min(letters, (len(piece) - at) // width)
            at, letters = at + taken * width, letters - taken
            if letters:
                break
            taken = min(trailer, len(piece) - at)
            at, trailer = at + taken, trailer - taken


def _workbook_stream(data: bytes) -> bytes:
    size = 1 << struct.unpack_from("<H", data, 30)[0]
    if size not in (512, 4096):
        raise ValueError("its header is damaged")
    sectors = [data[at : at + size] for at in range(size, len(data), size)]
    first_entry, _, _, first_mini, _, more = struct.unpack_from("<6I", data, 48)
    table_sectors = _numbers(data[76:512])
    while more < _LAST_SECTOR and len(table_sectors) <= len(sectors) + 109:
        *listed, more = _numbers(sectors[more])
        table_sectors += listed
    if more < _LAST_SECTOR:
        raise ValueError("its sectors form a loop")
    table = _numbers(b"".join(sectors[at] for at in table_sectors if at < _LAST_SECTOR))
    directory = _chain(sectors, table, first_entry)
    entries = [directory[at : at + 128] for at in range(0, len(directory) - 127, 128)]
    places = {
        entry[:64].decode("utf-16-le", "replace").partition("\0")[0].lower(): entry[116:124]
        for entry in reversed(entries)
    }
    if "encryptedpackage" in places:
        raise ValueError("it has a password")
    if not (place := places.get("workbook") or places.get("book")):
        raise ValueError("it has no sheets")
    start, length = _numbers(place)
    # Short streams are packed, in smaller sectors, into the stream of the first entry.
    packed_start, packed_length = _numbers(entries[0][116:124])
    packed = _chain(sectors, table, packed_start) if packed_length else b""
    mini_table = _numbers(_chain(sectors, table, first_mini)) if packed_length else []
    if length < _MINI_STREAM_LIMIT:
        sectors = [packed[at : at + _MINI_SECTOR] for at in range(0, len(packed), _MINI_SECTOR)]
        table = mini_table
    return _chain(sectors, table, start)[:length]


def _chain(sectors: Sequence[bytes], table: Sequence[int], at: int) -> bytes:
    pieces: list[bytes] = []
    while at < _LAST_SECTOR:
        if len(pieces) > len(sectors):
            raise ValueError("its sectors form a loop")
        pieces.append(sectors[at])
        at = table[at]
    return b"".join(pieces)


def _numbers(data: bytes) -> list[int]:
    return list(struct.unpack_from(f"<{len(data) // 4}I", data))
