"""Reading, listing, searching and writing the files under one folder."""

from __future__ import annotations

import contextlib
import os
import re
import sqlite3
import stat
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, Field

from clearcrew._atomic import replace_file
from clearcrew._help import document_fields
from clearcrew._text import clip
from clearcrew._values import Image, image_format
from clearcrew.errors import SetupError
from clearcrew.files._file import InputFile, decode_text, load_file
from clearcrew.files._private import has_private_name, is_database, is_private
from clearcrew.tools._base import BaseTool

T = TypeVar("T")

_DOCUMENT = re.compile(r"\.(txt|mdx?|rst|[ct]sv|jsonl?|html?|log|pdf|docx?|xlsx?|pptx?|od[stp])\Z", re.I)
_MAX_FILE_BYTES = 10_000_000
_MAX_LISTED = 1000
_MAX_SEARCHED_FILES = 10_000
_MAX_SEARCHED_CHARACTERS = 50_000_000
_MAX_TERMS = 64
# A paragraph that is longer than this is cut at a space, if it has one.
_PASSAGE = re.compile(r"\S.{0,1499}(?!\S)|\S{1,1500}", re.DOTALL)


class _FileTool(BaseTool):
    """A tool that reaches only the files under `root`."""

    model_config = ConfigDict(extra="forbid")

    read_only: bool = True
    root: Path = Field(description="The folder that the tool is confined to.")

    def __init__(self, root: str | os.PathLike[str], **options: Any) -> None:
        options["root"] = _real_path(Path(root).expanduser())
        super().__init__(**options)

    def _check(self) -> None:
        if not self.root.is_dir():
            raise SetupError(
                f"The root of {self.name}, {self.root}, is not a folder. Create it, or name another."
            )

    def _resolve_path(self, path: str) -> Path:
        """Where a model's path leads once its links are followed. Raises PermissionError if that is off limits."""
        resolved = self._resolve_within_root(path)
        if is_private(self.root / path, self.root):
            raise PermissionError(f"{clip(path)!r} may hold keys or other runs, so it is off limits.")
        return resolved

    def _resolve_within_root(self, path: str) -> Path:
        # The spelling is judged first, as on Windows merely resolving a network path connects to it.
        named = self.root / path
        if "\0" not in path and named.drive == self.root.drive:
            resolved = _real_path(named)
            # At a loop of links realpath gives up, and leaves the links that follow it unresolved.
            if resolved.is_relative_to(self.root) and _real_path(resolved) == resolved:
                return resolved
        raise PermissionError(f"{clip(path)!r} is outside this tool's folder. Give a path within it.")

    def _visible_entries(self, folder: Path) -> Iterator[Path]:
        """A folder's files and folders that are not hidden, have no key file's name and do not lead out of the root."""
        for entry in sorted(folder.iterdir()):
            with contextlib.suppress(OSError):
                if entry.name.startswith(".") or not entry.name.isprintable():
                    continue
                resolved = self._resolve_within_root(str(entry))
                if (resolved.is_file() or resolved.is_dir()) and not has_private_name(entry, self.root):
                    yield entry

    def _relative_name(self, resolved: Path) -> str:
        return resolved.relative_to(self.root).as_posix()

    def _read_text(self, path: str) -> str:
        return self._read(path, decode_text)

    def _read(self, path: str, parse: Callable[[InputFile], T]) -> T:
        resolved = self._resolve_path(path)
        if not resolved.exists():
            raise FileNotFoundError(f"There is no file {clip(path)!r}.")
        _check_is_regular_file(resolved, path)
        _check_size(resolved.stat().st_size, path)
        try:
            return parse(load_file(resolved))
        except SetupError as error:
            raise ValueError(str(error).replace(str(resolved), path)) from None


@document_fields
class ReadFile(_FileTool):
    """Reads any text file or image under `root`, or only `path` if that is given."""

    name: str = "read_file"
    description: str = "Read an image, a text file, or some of its lines, counted from 1."
    path: str | None = Field(default=None, description="The only file to read. By default the model chooses.")

    def __init__(
        self, root: str | os.PathLike[str], path: str | os.PathLike[str] | None = None, **options: Any
    ) -> None:
        if path is not None:
            options["path"] = os.fspath(path)
        super().__init__(root, **options)
        if path is not None:
            name = Path(path).name
            self._describe_target(f"Read {name}, or some of its lines, counted from 1.", name)

    def _resolve_path(self, path: str) -> Path:
        # The user may name a key file. A database is still not opened, which would drop SQLite's locks on it.
        if path == self.path and not is_database(resolved := self._resolve_within_root(path)):
            return resolved
        return super()._resolve_path(path)

    def _function(self) -> Callable[..., Any]:
        return self._run_fixed if self.path else self._run

    def _run_fixed(self, first_line: int = 1, last_line: int | None = None) -> str | Image:
        return self._run(self.path or "", first_line, last_line)

    def _run(self, path: str, first_line: int = 1, last_line: int | None = None) -> str | Image:
        if first_line < 1 or (last_line is not None and last_line < first_line):
            raise ValueError("first_line must be 1 or more, and last_line no less than first_line.")
        content = self._read(path, _image_or_text)
        if isinstance(content, Image):
            return content
        lines = re.findall(r"[^\n]*\n|[^\n]+", content)
        if first_line > max(len(lines), 1):
            raise ValueError(f"{path!r} ends at line {len(lines)}.")
        return "".join(lines[first_line - 1 : last_line])


@document_fields
class ListFiles(_FileTool):
    """Lists one folder under `root`."""

    name: str = "list_files"
    description: str = "List the files in a folder. Names that end in / are folders."

    # Without its own __init__, a type checker derives one from the fields, and that takes only keywords.
    def __init__(self, root: str | os.PathLike[str], **options: Any) -> None:
        super().__init__(root, **options)

    def _run(self, folder: str = ".") -> str:
        resolved = self._resolve_path(folder)
        if not resolved.is_dir():
            raise NotADirectoryError(f"There is no folder {clip(folder)!r}. List '.' to see the top one.")
        lines = [
            self._relative_name(entry) + ("/" if entry.is_dir() else f" ({entry.stat().st_size:,} bytes)")
            for entry in islice(self._visible_entries(resolved), _MAX_LISTED + 1)
        ]
        if len(lines) > _MAX_LISTED:
            lines[-1] = f"(Only the first {_MAX_LISTED:,} are listed.)"
        return "\n".join(lines)


@document_fields
class WriteFile(_FileTool):
    """Writes a UTF-8 file under `root`, whole or not at all."""

    name: str = "write_file"
    description: str = "Write a text file."
    read_only: bool = False
    overwrite: bool = Field(default=False, description="Whether an existing file may be replaced.")

    def __init__(self, root: str | os.PathLike[str], overwrite: bool = False, **options: Any) -> None:
        super().__init__(root, overwrite=overwrite, **options)

    def _check(self) -> None:
        if self.root.exists():  # otherwise the first write creates it
            super()._check()

    def _file_written(self, arguments: dict[str, Any]) -> tuple[str, str] | None:
        return os.path.join(self.root, str(arguments.get("path"))), str(arguments.get("content", ""))

    def _run(self, path: str, content: str) -> str:
        resolved, data = self._resolve_path(path), content.encode()
        _check_size(len(data), path)
        if resolved == self.root:
            raise ValueError("The path names no file. Give one such as notes.md.")
        if os.path.lexists(resolved):
            _check_is_regular_file(resolved, path)
        resolved.parent.mkdir(parents=True, exist_ok=True)
        name = self._relative_name(resolved)
        try:
            replace_file(resolved, data, overwrite=self.overwrite, mark=True)
        except FileExistsError:
            raise FileExistsError(f"{name!r} exists and may not be replaced. Choose another name.") from None
        return f"Wrote {len(data):,} bytes to {name}."


@document_fields
class SearchFiles(_FileTool):
    """Ranks the paragraphs of the text files under `root` against a query."""

    name: str = "search_files"
    description: str = "Search the documents by keywords. Gives the best passages, each with its file's name."
    results: int = Field(default=5, ge=1, description="The most passages of one search.")

    def __init__(self, root: str | os.PathLike[str], *, results: int = 5, **options: Any) -> None:
        super().__init__(root, results=results, **options)

    def _run(self, query: str) -> str:
        self._check()
        terms = [term for term in dict.fromkeys(re.split(r"[\s\x00-/:-@\[-`{-\x7f]+", query)) if term]
        if not 0 < len(terms) <= _MAX_TERMS:
            raise ValueError(f"Give between 1 and {_MAX_TERMS} words to search for.")
        unread: list[str] = []
        with contextlib.closing(sqlite3.connect(":memory:")) as index:
            index.execute("CREATE VIRTUAL TABLE passages USING fts5(file, text, tokenize='porter unicode61')")
            index.executemany("INSERT INTO passages VALUES (?, ?)", self._passages(unread))
            found = index.execute(
                "SELECT file, text FROM passages WHERE passages MATCH ? "
                "ORDER BY bm25(passages, 0.3, 1), rowid LIMIT ?",
                (" OR ".join(f'"{term}"' for term in terms), self.results),
            )
            passages = [f"[{file}]\n{text}" for file, text in found]
        if unread:
            passages.append(
                f"(These could not be read as text, so were not searched: {clip(', '.join(unread), 500)})"
            )
        return "\n\n".join(passages)

    def _passages(self, unread: list[str]) -> Iterator[tuple[str, str]]:
        """Adds to `unread` each document that it has to leave out."""
        characters = 0
        for count, name in enumerate(self._walk_files(), 1):
            try:
                text = self._read_text(name)
            except (OSError, ValueError) as error:  # not text, too large, unreadable or off limits
                text = ""
                if _DOCUMENT.search(name) and not isinstance(error, PermissionError):
                    unread.append(name)
            characters += len(text)
            if count > _MAX_SEARCHED_FILES or characters > _MAX_SEARCHED_CHARACTERS:
                raise ValueError(
                    f"The folder has more than {_MAX_SEARCHED_FILES:,} files or "
                    f"{_MAX_SEARCHED_CHARACTERS:,} characters. Give SearchFiles a smaller root."
                )
            yield from ((name, passage) for passage in _split_passages(text))

    def _walk_files(self) -> Iterator[str]:
        folders = [self.root]
        while folders:
            with contextlib.suppress(OSError):
                for entry in self._visible_entries(folders.pop()):
                    if _real_path(entry) != entry:  # a link's target is found under its own name
                        continue
                    if entry.is_dir():
                        folders.append(entry)
                    else:
                        yield self._relative_name(entry)


def _image_or_text(file: InputFile) -> Image | str:
    return Image(file.data) if image_format(file.data) else decode_text(file)


def _split_passages(text: str) -> Iterator[str]:
    """Paragraphs, with each Markdown heading joined to the one that follows it."""
    headings: list[str] = []
    for paragraph in filter(None, map(str.strip, re.split(r"\n\s*\n", text))):
        if paragraph.startswith("#") and "\n" not in paragraph:
            headings.append(paragraph)
        else:
            yield from _PASSAGE.findall("\n".join([*headings, paragraph]))
            headings.clear()
    yield from _PASSAGE.findall("\n".join(headings))


def _real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _check_is_regular_file(resolved: Path, path: str) -> None:
    if not stat.S_ISREG(resolved.lstat().st_mode):
        kind = "a folder" if resolved.is_dir() else "a special file"
        raise ValueError(f"{clip(path)!r} is {kind}. Name an ordinary file.")


def _check_size(size: int, path: str) -> None:
    if size > _MAX_FILE_BYTES:
        raise ValueError(f"{clip(path)!r} is larger than the limit of {_MAX_FILE_BYTES:,} bytes.")
