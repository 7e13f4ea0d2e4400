"""A file's bytes, and how to word what is wrong with them."""

from __future__ import annotations

import os
from typing import BinaryIO, NamedTuple

from clearcrew._text import suggest
from clearcrew.errors import SetupError

MAX_BYTES = 64 * 2**20


class Source(NamedTuple):
    name: str
    data: bytes

    def error(self, problem: str, line: int | None = None, unit: str = "line") -> SetupError:
        return SetupError(f"{self.name}{f', {unit} {line}' if line else ''}: {problem}")

    def option(self, name: str, value: str | int) -> str:
        """An option in both of its spellings, as the reader may be in Python or at a shell."""
        escaped = str(value).replace("%", "%25").replace("&", "%26").replace("?", "%3F")
        return f'{name}={value!r} (on the command line, "@{self.name}?{name}={escaped}")'


def load(path: str | os.PathLike[str]) -> Source:
    name = os.fspath(path)
    # No shell expands the ~ in key=@~/file.
    place = name if os.path.exists(name) else os.path.expanduser(name)
    if os.path.isdir(place):
        raise SetupError(f"{name} is a folder. Name one file in it.")
    try:
        with open(place, "rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            return drain(name, stream) if size <= MAX_BYTES else _too_large(name)
    except FileNotFoundError:
        raise SetupError(f"There is no file {name!r}.{_nearest(place)}") from None
    except SetupError:
        raise
    except (OSError, ValueError) as error:
        raise SetupError(f"{name!r} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def drain(name: str, stream: BinaryIO) -> Source:
    """Reads a stream, which may be a pipe that does not know its size."""
    data = stream.read(MAX_BYTES + 1)
    return Source(name, data) if len(data) <= MAX_BYTES else _too_large(name)


def _too_large(name: str) -> Source:
    raise SetupError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MB. Split it into smaller files.")


def _nearest(path: str) -> str:
    folder, name = os.path.split(path)
    try:
        names = os.listdir(folder or ".")
    except OSError:
        return f" The folder {folder!r} cannot be found either."
    return suggest(name, names) or f" It was looked for in {os.path.abspath(folder)}."
