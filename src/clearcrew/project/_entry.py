"""Settings that remember where they were written."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clearcrew._text import clip
from clearcrew.errors import SetupError
from clearcrew.files._file import decode_text, load_file

MAX_BYTES = 2**19
MAX_DEPTH = 40
TOO_DEEP = f"This is nested more than {MAX_DEPTH} levels deep. Flatten it."


class Misplaced(SetupError):
    """A mistake whose file and line are known."""

    def __init__(self, problem: str, where: str = "") -> None:
        super().__init__(f"{problem}\n  {where}" if where else problem)


class Entry(dict[str, Any]):
    """A mapping from a file, with the line of each key."""

    def __init__(self, file: str, line: int = 1) -> None:
        self.file, self.line = file, line
        self.lines: dict[str, int] = {}

    def where(self, key: str = "") -> str:
        return f"{self.file}, line {self.lines.get(key, self.line)}"

    def add(self, key: str, value: Any, line: int) -> None:
        if key in self.lines:
            raise Misplaced(
                f"{key!r} is given twice, first on line {self.lines[key]}. Remove or rename one.",
                f"{self.file}, line {line}",
            )
        if isinstance(value, Entry):
            value.line = line
        self[key], self.lines[key] = value, line

    def copy(self) -> Entry:
        twin = Entry(self.file, self.line)
        twin.update(self)
        twin.lines = dict(self.lines)
        return twin

    @contextlib.contextmanager
    def blamed(self, key: str = "") -> Iterator[None]:
        """Gives a place to an error that has none."""
        try:
            yield
        except SetupError as error:
            raise self.placed(error, key) from error.__cause__

    def placed(self, error: SetupError, key: str = "") -> SetupError:
        if isinstance(error, Misplaced):
            return error
        # A definition words its errors as "Task: keyword: problem".
        keyword = str(error).partition(": ")[2].partition(":")[0].partition(".")[0]
        return Misplaced(str(error), self.where(key or keyword))


def as_entry(value: Any, what: str, where: str) -> Entry:
    if not isinstance(value, Entry):
        found = "empty" if value is None else clip(repr(value), 60)
        raise Misplaced(f"{what} must hold `key: value` pairs, but it is {found}.", where)
    return value


def read_text(path: Path) -> tuple[str, str]:
    """A file's name as errors show it, and its text."""
    here = Path.cwd()
    name = (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()
    source = load_file(name)
    if len(source.data) > MAX_BYTES:
        raise SetupError(f"{name} is larger than the limit of {MAX_BYTES >> 10} KB. Pass data as an input.")
    return name, decode_text(source)


def load_env(folder: Path) -> None:
    """Reads the nearest `.env` of the project. What the environment already has stays."""
    for place in [folder.absolute(), *folder.absolute().parents]:
        if (place / ".env").is_file():
            import io

            from dotenv import load_dotenv

            load_dotenv(stream=io.StringIO(read_text(place / ".env")[1]), override=False)
            return
        if any(os.path.exists(place / mark) for mark in ("pyproject.toml", ".git")):
            return
