"""Choosing the reader for a file, and the reader of JSON."""

from __future__ import annotations

import base64
import json
import math
import os
import re
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from clearcrew._json import Json
from clearcrew._json_syntax import nesting_depth
from clearcrew._text import clip, format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.files._delimited import read_delimited
from clearcrew.files._file import InputFile, decode_text, load_file, read_stream
from clearcrew.files._pdf import read_pdf

_TABLE_EXTENSIONS = {".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
JSON_LINES_EXTENSIONS = (".jsonl", ".ndjson")
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_IMAGE_START = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)", re.S
)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_MARKUP_START = re.compile(r"\s*<(!doctype|\?xml|html|table|meta|head)\b", re.I)

_OPTIONS = (
    "encoding",
    "delimiter",
    "sheet",
    "header_row",
    "skip_rows",
    "keep_rows",
    "quote",
    "skip_pictures",
)

_MAX_JSON_DEPTH = 100
_TOO_DEEP = f"the JSON is nested deeper than the limit of {_MAX_JSON_DEPTH} levels. Flatten it."
_MAX_JSON_VALUES = 10_000_000
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.S)
_CONTENT = re.compile(r"[^\s\ufeff]")


def read_file(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    skip_rows: Sequence[int] = (),
    keep_rows: bool = False,
    quote: str | None = None,
    skip_pictures: bool = False,
) -> Any:
    """Read a file as an input for a crew.

    The options settle what a file leaves open. A `SetupError` says when one is needed.

    Args:
        path: The file. Its extension and its first bytes decide how it is read.
        encoding: The text's encoding, such as "cp1251". By default it is detected.
        delimiter: One character, or "comma", "semicolon", "tab", "pipe" or "none". By default it is detected.
        sheet: The name of a workbook's sheet. Needed if several visible sheets have data.
        header_row: The header's line, counted from 1, or 0 if there is no header. By default it is detected.
        skip_rows: The lines of rows to leave out, such as units or totals. -1 is the last row.
        keep_rows: Whether every other row under the header is data, even one that looks like totals.
        quote: What encloses a cell: "double", "single" or "none". By default "double", unless that is in doubt.
        skip_pictures: Whether to read a PDF without its pages that are only a picture, such as a cover.

    Returns:
        A list of dicts of strings for a table, the value for JSON, a list for JSON Lines, a `data:` URL
        for an image, and the text of a PDF or any other file.
    """
    return parse_file(
        load_file(path),
        encoding=encoding,
        delimiter=delimiter,
        sheet=sheet,
        header_row=header_row,
        skip_rows=skip_rows,
        keep_rows=keep_rows,
        quote=quote,
        skip_pictures=skip_pictures,
    )


def parse_file(
    file: InputFile,
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    skip_rows: Sequence[int] = (),
    keep_rows: bool = False,
    quote: str | None = None,
    skip_pictures: bool = False,
) -> Any:
    if header_row is not None and (not isinstance(header_row, int) or header_row < 0):
        raise file.error(f"header_row is {header_row!r}. Give a line number from 1, or 0 for no header.")
    if not isinstance(skip_rows, list | tuple | range) or any(type(line) is not int for line in skip_rows):
        raise file.error(f"skip_rows is {skip_rows!r}. Give a list of line numbers, such as [2, -1].")
    for name, flag in {"keep_rows": keep_rows, "skip_pictures": skip_pictures}.items():
        if not isinstance(flag, bool):
            raise file.error(f"{name} is {flag!r}. Give True or False.")
    extension = os.path.splitext(file.name)[1].lower()
    if is_workbook(file):
        from clearcrew.files._workbook import read_workbook  # Its zip and XML modules are slow to import.

        return read_workbook(file, sheet).records(header_row, skip_rows, keep_rows)
    if extension == ".pdf":
        return read_pdf(file, skip_pictures)
    if image := _IMAGE_START.match(file.data):
        return f"data:image/{image.lastgroup};base64,{base64.b64encode(file.data).decode()}"
    text = decode_text(file, encoding)
    if sheet is not None:
        raise file.error("this is text, which has no sheets. Leave out the sheet option.")
    if delimiter is None and header_row is None and quote is None and not skip_rows:
        if extension == ".json":
            return read_json(file, text)
        if extension in JSON_LINES_EXTENSIONS:
            return read_json_lines(file, text)
        if extension not in _TABLE_EXTENSIONS:
            return text
        if _JSON_START.match(text):
            return read_json_lines(file, text)
        if text.startswith("```"):
            raise file.error("this is Markdown's code fence. Delete it, and the one at the end.", 1)
        if _MARKUP_START.match(text):
            raise file.error("this is HTML or XML, despite its name. Open it and save it as CSV or XLSX.")
    return read_delimited(file, text, delimiter, header_row, quote).records(header_row, skip_rows, keep_rows)


def is_workbook(file: InputFile) -> bool:
    is_other_archive = file.name.lower().endswith((".doc", ".docx", ".pptx", ".zip"))
    return file.data.startswith(_WORKBOOK_STARTS) and not is_other_archive


def read_argument(text: str) -> Any:
    """Read the file that a command line names after the @ of `key=@path?option=value`."""
    path, mark, query = text.rpartition("?")
    if not mark or os.path.exists(os.path.expanduser(text)):
        path, query = text, ""
    if not path:
        raise SetupError("A file's name must follow the @, as in rows=@orders.csv. @- is standard input.")
    options = _parse_options(path, query)
    file = read_stream("-", sys.stdin.buffer) if path == "-" else load_file(path)
    return parse_file(file, **options)


def _parse_options(path: str, query: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        name = name.replace("-", "_")
        if name not in _OPTIONS:
            raise SetupError(
                f"{path}: {name!r} is not an option. The options are {format_list(_OPTIONS)}.{suggest(name, _OPTIONS)}"
            )
        if name in options or not value:
            raise SetupError(f"{path}: give {name} one value, as in {path}?{name}=VALUE.")
        options[name] = _parse_option(name, unquote(value))
    return options


def _parse_option(name: str, value: str) -> Any:
    """A value that does not fit its option stays text, for `parse_file` to refuse."""
    if name == "header_row" and re.fullmatch(r"\d{1,9}", value):
        return int(value)
    if name == "skip_rows" and re.fullmatch(r"-?\d{1,9}(, ?-?\d{1,9})*", value.strip("[]")):
        return [int(line) for line in value.strip("[]").split(",")]
    if name in ("keep_rows", "skip_pictures"):
        return {"true": True, "false": False}.get(value.lower(), value)
    return value


def read_json(file: InputFile, text: str) -> Json:
    """The JSON value, or a list of values if the text turns out to be JSON Lines."""
    values = _parse_json_values(file, text)
    if not values:
        raise file.error("the file is empty, and so holds no JSON value.")
    return values[0] if len(values) == 1 else values


def read_json_lines(file: InputFile, text: str) -> list[Json]:
    """The value of each line, or the records if the text turns out to be one JSON array of them."""
    values = _parse_json_values(file, text)
    match values:
        case [[dict(), *_] as records]:
            return list(records)
    return values


def _parse_json_values(file: InputFile, text: str) -> list[Json]:
    _check_value_count(file, text)
    decoder = json.JSONDecoder(
        object_pairs_hook=_unique_members, parse_constant=_finite_number, parse_float=_finite_number
    )
    values: list[Json] = []
    end = 0
    while found := _CONTENT.search(text, end):
        start = found.start()
        try:
            if values and "\n" not in text[end:start]:
                raise json.JSONDecodeError("More text follows a complete value", text, start)
            value, end = decoder.raw_decode(text, start)
            if nesting_depth(value) > _MAX_JSON_DEPTH:
                raise ValueError(_TOO_DEEP)
        except json.JSONDecodeError as error:
            near = clip(text[max(error.pos - 20, 0) : error.pos + 20])
            problem = f"this is not valid JSON at column {error.colno}, near {near!r}: {error.msg}."
            raise file.error(
                f"{problem} Correct it, or rename the file if it is not JSON.", error.lineno
            ) from None
        except (ValueError, RecursionError) as error:
            problem = _TOO_DEEP if isinstance(error, RecursionError) else str(error)
            raise file.error(problem, text.count("\n", 0, start) + 1, "the value from line") from None
        values.append(value)
    return values


def _check_value_count(file: InputFile, text: str) -> None:
    """Counts the signs that begin a value, as a small one takes 30 times its length in memory."""
    count = sum(map(text.count, ",[{"))
    if count > _MAX_JSON_VALUES:
        count -= sum(string[0].count(sign) for string in _JSON_STRING.finditer(text) for sign in ",[{")
    if max(count, text.count("\n")) > _MAX_JSON_VALUES:
        raise file.error(
            f"the JSON has more than the limit of {_MAX_JSON_VALUES:,} values or lines. Split it."
        )


def _unique_members(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {clip(key, 60)!r} twice. Remove or rename one.")
    return members


def _finite_number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{clip(text, 40)} is not a finite number. Write null, or put it in quotes.")
    return number
