"""What moving a project from CrewAI changes, file by file."""

from __future__ import annotations

import ast
import difflib
import io
import os
import shutil
import tempfile
import tokenize
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from clearcrew.compat._differences import differences
from clearcrew.compat._rewrite import left_alone, rewritten

_MOST_BYTES = 2_000_000
_NOT_THE_PROJECTS = ("site-packages", "node_modules", "__pycache__")


class Note(NamedTuple):
    line: int
    kind: str  # unsupported, differs or unread
    message: str


@dataclass
class Change:
    path: Path
    notes: list[Note] = field(default_factory=list)
    old: str = ""
    new: str = ""
    encoding: str = "utf-8"

    @property
    def diff(self) -> str:
        name = self.path.as_posix()
        return "\n".join(
            difflib.unified_diff(self.old.splitlines(), self.new.splitlines(), name, name, n=1, lineterm="")
        )

    def apply(self) -> None:
        """Whole or not at all."""
        place = self.path.resolve()
        with tempfile.TemporaryDirectory(dir=place.parent, prefix=".") as folder:
            draft = Path(folder, place.name)
            draft.write_bytes(self.new.encode(self.encoding))
            shutil.copymode(place, draft)
            draft.replace(place)


def changes(path: Path) -> list[Change]:
    found = map(_change, _sources(path) if path.is_dir() else [path])
    return [change for change in found if change.notes or change.new != change.old]


def _sources(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not _is_skipped(Path(folder, name)))
        files = (Path(folder, name) for name in sorted(names) if name.endswith((".py", ".ipynb")))
        yield from (file for file in files if os.path.isfile(file) and not file.is_symlink())


def _is_skipped(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return is_environment or folder.name.startswith(".") or folder.name in _NOT_THE_PROJECTS


def _change(path: Path) -> Change:
    try:
        with path.open("rb") as stream:
            data = stream.read(_MOST_BYTES + 1)
        if b"crewai" not in data:
            return Change(path)
        if path.suffix == ".ipynb":
            raise ValueError("it is a notebook. Call clearcrew.compat.install() in its first cell")
        if len(data) > _MOST_BYTES:
            raise ValueError(f"it is larger than {_MOST_BYTES:,} bytes")
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        source = data.decode(encoding)
        with warnings.catch_warnings(action="ignore"):  # the file's odd escapes are not our business
            tree = ast.parse(source)
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reason = getattr(error, "msg", None) or error
        return Change(
            path, [Note(getattr(error, "lineno", None) or 1, "unread", f"Left as it is: {reason}.")]
        )
    notes = [Note(line, "unsupported", message) for line, message in left_alone(tree)]
    notes += [Note(line, "differs", message) for line, message in differences(tree)]
    return Change(path, sorted(notes), source, rewritten(source, tree), encoding)
