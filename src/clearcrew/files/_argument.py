"""The part after the @ in `key=@path?option=value`."""

from __future__ import annotations

import os
import sys
from typing import Any
from urllib.parse import unquote

from clearcrew._text import format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.files._read import read
from clearcrew.files._source import drain, load

_OPTIONS = ("encoding", "delimiter", "sheet", "header_row")


def read_argument(text: str) -> Any:
    path, mark, query = text.rpartition("?")
    if not mark or os.path.exists(os.path.expanduser(text)):
        path, query = text, ""
    if not path:
        raise SetupError("A file's name must follow the @, as in rows=@orders.csv. @- is standard input.")
    options = _options(path, query)
    return read(drain("-", sys.stdin.buffer) if path == "-" else load(path), **options)


def _options(path: str, query: str) -> dict[str, Any]:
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
        is_number = name == "header_row" and value.isdecimal() and len(value) < 10
        options[name] = int(value) if is_number else unquote(value)
    return options
