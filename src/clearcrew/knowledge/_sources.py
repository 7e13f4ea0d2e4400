"""Where knowledge comes from: text, and files of several kinds."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from clearcrew._console import warn
from clearcrew._json import dumps
from clearcrew._keywords import refuse_unknown
from clearcrew._text import digest, suggest
from clearcrew.errors import SetupError
from clearcrew.files._file import MAX_CHARACTERS, InputFile, decode_text, load_file
from clearcrew.knowledge._passages import CHUNK_SIZE, split_passages

PathLike = str | os.PathLike[str]
Document = tuple[str, str]  # its label and its text
_FOLDER = "knowledge"
_OF_CREWAI = "collection_name", "storage"  # they place its vector store, and nothing is lost without them


class KnowledgeSource:
    """The base of all sources: labelled documents, and how they are cut into passages."""

    def __init__(
        self,
        *,
        chunk_size: int = CHUNK_SIZE,
        chunk_overlap: int | None = None,
        metadata: Mapping[str, Any] | None = None,
        **unknown: Any,
    ) -> None:
        if type(chunk_size) is not int or chunk_size < 1:
            raise SetupError(f"chunk_size is a number of characters, 1 or more, not {chunk_size!r}.")
        overlap = chunk_size // 10 if chunk_overlap is None else chunk_overlap
        if type(overlap) is not int or not 0 <= overlap <= chunk_size // 2:
            raise SetupError(
                f"chunk_overlap is from 0 to half of chunk_size ({chunk_size}), not {overlap!r}."
            )
        if not isinstance(metadata, Mapping | None):
            raise SetupError(f"metadata is a dict, not a {type(metadata).__name__}.")
        check_keywords(type(self), unknown)
        self.chunk_size, self.chunk_overlap, self.metadata = chunk_size, overlap, dict(metadata or {})

    def _fingerprint(self) -> str:
        """Text that changes when the content does, and is cheaper to get than the content."""
        raise NotImplementedError

    def _documents(self) -> Iterator[Document]:
        raise NotImplementedError

    def _is_unread(self, label: str, text: str) -> bool:
        """Whether a document only stands for content that could not be read, and that the user may be counting on."""
        return False

    def _split(self, text: str) -> Iterator[str]:
        return split_passages(text, self.chunk_size, self.chunk_overlap)


class StringKnowledgeSource(KnowledgeSource):
    """Text that you already hold. It is labelled with `metadata["source"]`, if there is one.

    Args:
        content: The text.
        chunk_size: The most characters in a passage. By default, 1,500.
        chunk_overlap: The most characters that a passage repeats of the one before. By default, a tenth.
        metadata: Values that each passage carries.
    """

    def __init__(self, content: str, **options: Any) -> None:
        super().__init__(**options)
        if not isinstance(content, str):
            raise SetupError(f"content is text, not a {type(content).__name__}.")
        self.content = content

    def _fingerprint(self) -> str:
        return digest(self._label, self.content)

    def _documents(self) -> Iterator[Document]:
        yield self._label, self.content

    @property
    def _label(self) -> str:
        return str(self.metadata.get("source", "text"))


class _FileKnowledgeSource(KnowledgeSource):
    def __init__(
        self,
        file_paths: PathLike | Sequence[PathLike] | None = None,
        *,
        file_path: PathLike | Sequence[PathLike] | None = None,
        encoding: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        paths = [*as_list(file_paths), *as_list(file_path)]
        if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
            raise SetupError(f"{type(self).__name__} needs file_paths: a path, or a list of paths.")
        self.file_paths: list[str] = [os.fspath(path) for path in paths]
        self.encoding = encoding

    def _fingerprint(self) -> str:
        found = [(path, os.stat(_find_file(path))) for path in self.file_paths]
        return repr(
            [self.encoding, *((p, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for p, s in found)]
        )

    def _documents(self) -> Iterator[Document]:
        for path in self.file_paths:
            for place, text in self._read(load_file(_find_file(path))):
                yield ", ".join(filter(None, [Path(path).as_posix(), place])), text

    def _read(self, file: InputFile) -> Iterator[Document]:
        """The file's documents, each labelled with its page or sheet, if it has one."""
        raise NotImplementedError


class TextFileKnowledgeSource(_FileKnowledgeSource):
    """Files of plain text or Markdown.

    Args:
        file_paths: A path or a list of paths, looked for in `knowledge/` and then in the working folder.
        file_path: CrewAI's older name for `file_paths`.
        encoding: The encoding of the files. By default it is detected.
        chunk_size: The most characters in a passage. By default, 1,500.
        chunk_overlap: The most characters that a passage repeats of the one before. By default, a tenth.
        metadata: Values that each passage carries.
    """

    def _read(self, file: InputFile) -> Iterator[Document]:
        yield "", decode_text(file, self.encoding)


class PDFKnowledgeSource(_FileKnowledgeSource):
    """The text of PDFs, labelled by page.

    Args:
        file_paths: A path or a list of paths, looked for in `knowledge/` and then in the working folder.
        file_path: CrewAI's older name for `file_paths`.
        encoding: Has no effect, since this kind of file states its own.
        chunk_size: The most characters in a passage. By default, 1,500.
        chunk_overlap: The most characters that a passage repeats of the one before. By default, a tenth.
        metadata: Values that each passage carries.
        skip_pictures: Whether to do without the pages that are only a picture, such as a cover.
    """

    def __init__(
        self,
        file_paths: PathLike | Sequence[PathLike] | None = None,
        *,
        file_path: PathLike | Sequence[PathLike] | None = None,
        encoding: str | None = None,
        skip_pictures: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(file_paths, file_path=file_path, encoding=encoding, **options)
        self.skip_pictures = skip_pictures

    def _fingerprint(self) -> str:
        return f"{self.skip_pictures} {super()._fingerprint()}"

    def _is_unread(self, label: str, text: str) -> bool:
        from clearcrew.files._pdf import _UNREAD

        return not self.skip_pictures and text == _UNREAD.format(label.rpartition(" ")[2])

    def _read(self, file: InputFile) -> Iterator[Document]:
        from clearcrew.files._pdf import read_pdf_pages

        return ((f"page {number}", text) for number, text in enumerate(read_pdf_pages(file), 1))


class CSVKnowledgeSource(_FileKnowledgeSource):
    """Delimited tables. Each cell is given with its column's name.

    Args:
        file_paths: A path or a list of paths, looked for in `knowledge/` and then in the working folder.
        file_path: CrewAI's older name for `file_paths`.
        encoding: The encoding of the files. By default it is detected.
        delimiter: What separates the cells, as for `read_file`. By default it is detected.
        chunk_size: The most characters in a passage. By default, 1,500.
        chunk_overlap: The most characters that a passage repeats of the one before. By default, a tenth.
        metadata: Values that each passage carries.
    """

    def __init__(self, *paths: Any, delimiter: str | None = None, **options: Any) -> None:
        super().__init__(*paths, **options)
        self.delimiter = delimiter

    def _fingerprint(self) -> str:
        return f"{self.delimiter!r} {super()._fingerprint()}"

    def _read(self, file: InputFile) -> Iterator[Document]:
        return _table_documents(file, self.encoding, self.delimiter)


class ExcelKnowledgeSource(_FileKnowledgeSource):
    """Every visible sheet of workbooks.

    Args:
        file_paths: A path or a list of paths, looked for in `knowledge/` and then in the working folder.
        file_path: CrewAI's older name for `file_paths`.
        encoding: Has no effect, since this kind of file states its own.
        chunk_size: The most characters in a passage. By default, 1,500.
        chunk_overlap: The most characters that a passage repeats of the one before. By default, a tenth.
        metadata: Values that each passage carries.
    """

    def _read(self, file: InputFile) -> Iterator[Document]:
        return _table_documents(file, self.encoding, None)


class JSONKnowledgeSource(_FileKnowledgeSource):
    """JSON or JSON Lines. Each value is given with the keys that lead to it.

    Args:
        file_paths: A path or a list of paths, looked for in `knowledge/` and then in the working folder.
        file_path: CrewAI's older name for `file_paths`.
        encoding: The encoding of the files. By default it is detected.
        chunk_size: The most characters in a passage. By default, 1,500.
        chunk_overlap: The most characters that a passage repeats of the one before. By default, a tenth.
        metadata: Values that each passage carries.
    """

    def _read(self, file: InputFile) -> Iterator[Document]:
        from clearcrew.files._read import JSON_LINES_EXTENSIONS, read_json, read_json_lines

        reader = read_json_lines if file.name.lower().endswith(JSON_LINES_EXTENSIONS) else read_json
        value = reader(file, decode_text(file, self.encoding))
        yield "", _join_within_limit(file, "\n", _json_lines(value, "", self.chunk_size // 2))


_BY_EXTENSION: dict[str, type[_FileKnowledgeSource]] = {
    ".pdf": PDFKnowledgeSource,
    **dict.fromkeys((".csv", ".tsv", ".tab"), CSVKnowledgeSource),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), ExcelKnowledgeSource),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), JSONKnowledgeSource),
}


def check_keywords(kind: type, unknown: Mapping[str, Any]) -> None:
    refuse_unknown(kind, [name for name in unknown if name not in _OF_CREWAI])
    for name in unknown:
        warn(f"{kind.__name__} does not use {name!r}.", stacklevel=4)


def as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def as_source(given: Any) -> KnowledgeSource:
    if isinstance(given, KnowledgeSource):
        return given
    if isinstance(given, str | os.PathLike):
        return _BY_EXTENSION.get(Path(given).suffix.lower(), TextFileKnowledgeSource)(given)
    raise SetupError(
        f"A {type(given).__name__} is not a knowledge source. "
        "Give a file's path, or a source from clearcrew.knowledge such as StringKnowledgeSource(content=...)."
    )


def _find_file(path: str) -> str:
    expanded = os.path.expanduser(path)
    for place in (os.path.join(_FOLDER, expanded), expanded):
        if os.path.exists(place):
            return place
    hint = suggest(path, os.listdir(_FOLDER)) if os.path.isdir(_FOLDER) else ""
    where = "" if os.path.isabs(expanded) else f" in {os.path.abspath(_FOLDER)} or the folder above it"
    raise SetupError(f"There is no knowledge file {path[:200]!r}{where}.{hint}")


def _table_documents(file: InputFile, encoding: str | None, delimiter: str | None) -> Iterator[Document]:
    """The content decides how a table is read, since exports often have the other kind's extension."""
    from clearcrew.files._delimited import TwoDelimiters, UnclosedQuote, read_delimited
    from clearcrew.files._read import is_workbook
    from clearcrew.files._workbook import read_sheets

    if is_workbook(file):
        for name, table in read_sheets(file).items():
            yield f"sheet {name}", _join_within_limit(file, "\n\n", table.texts())
        return
    # Whatever is left as plain text, every word is still there to be found.
    text = decode_text(file, encoding)
    for quote in (None, "none"):
        with contextlib.suppress(UnclosedQuote, TwoDelimiters):
            table = read_delimited(file, text, delimiter, quote=quote)
            text = _join_within_limit(file, "\n\n", table.texts())
            break
    yield "", text


def _join_within_limit(file: InputFile, separator: str, lines: Iterator[str]) -> str:
    """Each line repeats the names of its columns or keys, so the text can be far larger than the file."""
    kept, size = [], 0
    for line in lines:
        size += len(line)
        if size > MAX_CHARACTERS:
            raise file.error(
                f"with its names, the text passes {MAX_CHARACTERS:,} characters. Split the file."
            )
        kept.append(line)
    return separator.join(kept)


def _json_lines(value: Any, path: str, max_chars: int) -> Iterator[str]:
    """A value stays on one line while it fits, so that a record's fields are found together."""
    line = value if isinstance(value, str) else dumps(value)
    if len(line) <= max_chars or not isinstance(value, dict | list):
        yield f"{path}: {line}" if path else line
        return
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _json_lines(member, f"{path}.{key}" if path else str(key), max_chars)
