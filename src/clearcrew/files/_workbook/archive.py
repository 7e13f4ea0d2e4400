"""A workbook's ZIP archive, whose XML is read as a stream so that memory does not grow with it."""

from __future__ import annotations

import copy
import io
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from xml.parsers import expat

from clearcrew.files._file import InputFile
from clearcrew.files._rows import MAX_CELLS

MAX_UNPACKED = 256 * 2**20

_MAX_DEPTH = 200
_MAX_ELEMENTS = 4 * MAX_CELLS
_CHUNK = 2**18

# An element's start (its name without a prefix), its end ("/name") or text (""), then attributes and text.
Event = tuple[str, dict[str, str], str]


class Archive:
    """The parts of a workbook. As in Excel, their names ignore case."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._zip = zipfile.ZipFile(io.BytesIO(file.data))
        members = self._zip.infolist()
        self._members = {member.filename.replace("\\", "/").lower(): member for member in members}
        if len(self._members) < len(members):
            raise ValueError("two of its parts have one name")
        self._check_unpacked(sum(member.file_size for member in members))
        self._unpacked = self._elements = 0

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._members

    def read(self, part: str) -> bytes:
        return b"".join(self._chunks(part))

    def events(self, part: str) -> Iterator[Event]:
        """The XML of a part, in order. A part that is missing has none."""
        events: list[Event] = []
        no_attributes: dict[str, str] = {}
        depth = 0

        def start(name: str, attributes: dict[str, str]) -> None:
            nonlocal depth
            depth += 1
            self._elements += 1
            events.append((_local_name(name), attributes, ""))

        def end(name: str) -> None:
            nonlocal depth
            depth -= 1
            events.append(("/" + _local_name(name), no_attributes, ""))

        parser = expat.ParserCreate(intern=None)
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler = lambda text: events.append(("", no_attributes, text))
        parser.EntityDeclHandler = _refuse_entity
        for chunk in self._chunks(part):
            parser.Parse(chunk)
            if depth > _MAX_DEPTH or self._elements > _MAX_ELEMENTS:
                raise self._file.error(
                    f"its XML passes the limit of {_MAX_ELEMENTS:,} elements or {_MAX_DEPTH} levels. Split it."
                )
            yield from events
            events.clear()
        if part in self:
            parser.Parse(b"", True)
            yield from events

    def _chunks(self, part: str) -> Iterator[bytes]:
        if part not in self:
            return
        # zipfile stops at the size that the archive declares, but calamine reads on.
        member = copy.copy(self._members[part.lower()])
        member.file_size = 2 * MAX_UNPACKED
        with self._zip.open(member) as stream:
            while chunk := stream.read(_CHUNK):
                self._unpacked += len(chunk)
                self._check_unpacked(self._unpacked)
                yield chunk

    def _check_unpacked(self, size: int) -> None:
        if size > MAX_UNPACKED:
            raise self._file.error(f"it unpacks to more than the limit of {MAX_UNPACKED >> 20} MB. Split it.")


@lru_cache(maxsize=256)
def _local_name(name: str) -> str:
    return name.rpartition(":")[2]


def _refuse_entity(*_: object) -> None:
    raise ValueError("its XML declares an entity")
