"""The tools for files and code."""

from __future__ import annotations

import os
from itertools import islice
from pathlib import Path
from typing import ClassVar

from clearcrew.compat.tools._base import Aimed, BaseTool
from clearcrew.errors import SetupError
from clearcrew.tools import ListFiles, ReadFile, RunPython, SearchFiles, WriteFile

_MOST_LISTED = 1000


class OnDisk(Aimed):
    """It reaches the path that it was given, and what is under `base_dir`."""

    base_dir: str | Path = "."

    def _place(self, asked: str | None) -> Path:
        target, fixed = self._target(asked), getattr(self, self._aim)
        if fixed and target == str(fixed):
            return Path(self.base_dir, Path(fixed).expanduser()).resolve()
        return ListFiles(root=Path(self.base_dir))._resolve_path(target)


class FileReadTool(OnDisk):
    _aim: ClassVar[str] = "file_path"

    name: str = "Read a file's content"
    description: str = "Read a text file, or line_count lines of it from start_line."
    file_path: str | Path | None = None

    def _run(
        self, file_path: str | None = None, start_line: int | None = 1, line_count: int | None = None
    ) -> str:
        place, first = self._place(file_path), start_line or 1
        return ReadFile(place.parent)._run(place.name, first, first + line_count - 1 if line_count else None)


class DirectoryReadTool(OnDisk):
    _aim: ClassVar[str] = "directory"

    name: str = "List files in directory"
    description: str = "List the files in a folder and in the folders under it."
    directory: str | Path | None = None

    def _run(self, directory: str | None = None) -> str:
        folder, written = self._place(directory), self._target(directory)
        if not folder.is_dir():
            raise FileNotFoundError(f"There is no folder {written!r}.")
        lines = [
            Path(written, file.relative_to(folder)).as_posix() for file in files_in(folder, _MOST_LISTED + 1)
        ]
        if len(lines) > _MOST_LISTED:
            lines[-1] = f"(Only {_MOST_LISTED:,} are listed.)"
        return "\n".join(lines)


def files_in(folder: Path, most: int) -> list[Path]:
    """Without hidden files and links."""
    return [folder / name for name in islice(SearchFiles(root=folder)._walk_files(), most)]


class FileWriterTool(BaseTool):
    name: str = "File Writer Tool"
    description: str = "Write a text file. To replace one that exists, set overwrite."
    base_dir: str | Path = "."

    def _run(
        self, filename: str, content: str, directory: str | None = None, overwrite: bool | str = False
    ) -> str:
        replaces = str(overwrite).lower() in ("true", "yes", "y", "t", "on", "1")
        return WriteFile(self.base_dir, replaces)._run(os.path.join(directory or "", filename), content)


class CodeInterpreterTool(BaseTool):
    name: str = "Code Interpreter"
    description: str = f"{RunPython.model_fields['description'].default} No library can be installed."
    unsafe_mode: bool = False

    def _check(self) -> None:
        try:
            RunPython(unsafe=self.unsafe_mode)._check()
        except SetupError as error:
            message = (
                str(error).replace("RunPython", "CodeInterpreterTool").replace("unsafe=", "unsafe_mode=")
            )
            raise SetupError(message) from None

    def _run(self, code: str, libraries_used: list[str] | None = None) -> str:
        return str(RunPython(unsafe=self.unsafe_mode).run(code))
