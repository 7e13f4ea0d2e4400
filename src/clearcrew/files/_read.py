"""Choosing the reader for a file."""

from __future__ import annotations

import base64
import os
import re
from typing import Any

from clearcrew.files._delimited import read_delimited
from clearcrew.files._json import read_json, read_json_lines
from clearcrew.files._pdf import read_pages
from clearcrew.files._source import Source, load
from clearcrew.files._text import decode

_TABLES = {".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_JSON = {".json": read_json, ".jsonl": read_json_lines, ".ndjson": read_json_lines}
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_IMAGE_START = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)", re.S
)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_MARKUP_START = re.compile(r"\s*<(!doctype|\?xml|html|table|meta|head)\b", re.I)


def read_file(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
) -> Any:
    """Reads a table as a list of dicts of strings, JSON as its value, JSON Lines as a list, and the rest as text.

    The options settle what a file leaves open; a `SetupError` says when one is needed. `header_row` counts
    from 1, as editors do, and 0 means that there is no header.
    """
    return read(load(path), encoding=encoding, delimiter=delimiter, sheet=sheet, header_row=header_row)


def read(
    source: Source,
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
) -> Any:
    if header_row is not None and (not isinstance(header_row, int) or header_row < 0):
        raise source.error(f"header_row is {header_row!r}. Give a line number from 1, or 0 for no header.")
    extension = os.path.splitext(source.name)[1].lower()
    if source.data.startswith(_WORKBOOK_STARTS) and extension not in (".doc", ".docx", ".pptx", ".zip"):
        from clearcrew.files._workbook import read_workbook  # Its zip and XML modules are slow to import.

        return read_workbook(source, sheet).records(header_row)
    if extension == ".pdf":
        return "\n\n".join(filter(None, read_pages(source)))
    if image := _IMAGE_START.match(source.data):
        return f"data:image/{image.lastgroup};base64,{base64.b64encode(source.data).decode()}"
    text = decode(source, encoding)
    if sheet is not None:
        raise source.error("this is text, which has no sheets. Leave out the sheet option.")
    if delimiter is None and header_row is None:
        if extension in _JSON:
            return _JSON[extension](source, text)
        if extension not in _TABLES:
            return text
        if _JSON_START.match(text):
            return read_json_lines(source, text)
        if _MARKUP_START.match(text):
            raise source.error("this is HTML or XML, despite its name. Open it and save it as CSV or XLSX.")
    return read_delimited(source, text, delimiter, header_row).records(header_row)
