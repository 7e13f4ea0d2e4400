"""The tools of `crewai_tools` for files, code, the web and search.

Each `_run` is sync, because users' subclasses call it.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from clearcrew import knowledge
from clearcrew._atomic import is_marked
from clearcrew._help import document_fields
from clearcrew._runtime.current import current_scope
from clearcrew._values import Image
from clearcrew.compat.tools._base import BaseTool, TargetedTool
from clearcrew.errors import SetupError
from clearcrew.files._private import is_private
from clearcrew.tools import FetchPage, ListFiles, ReadFile, RunPython, SearchFiles, WebSearch, WriteFile
from clearcrew.tools._search_replies import QueryError

_MAX_LISTED = 1000
_MAX_SEARCHED_FILES = 1000
_SOURCES: dict[str, Any] = {
    ".pdf": knowledge.PDFKnowledgeSource,
    ".csv": knowledge.CSVKnowledgeSource,
    ".json": knowledge.JSONKnowledgeSource,
    ".xlsx": knowledge.ExcelKnowledgeSource,
    **dict.fromkeys((".txt", ".md", ".mdx", ".rst"), knowledge.TextFileKnowledgeSource),
}


def _ignoring(names: str) -> frozenset[str]:
    """CrewAI's keywords that neither guard anything nor say where data may go, so that a warning is enough."""
    return BaseTool._ignored_keywords | set(names.split())


_OF_VECTOR_STORE = _ignoring("config summarize adapter collection_name limit similarity_threshold")


class _PathTool(TargetedTool):
    """A tool that reaches the path that it was given, and what is under `base_dir`."""

    base_dir: str | Path = Field(default=".", description="The folder within which the model may name paths.")

    def _target_path(self, requested: str | None) -> Path:
        target, fixed = self._target(requested), getattr(self, self._target_field)
        if fixed and target == str(fixed):
            return Path(self.base_dir, Path(fixed).expanduser()).resolve()
        return ListFiles(root=Path(self.base_dir))._resolve_path(target)


@document_fields
class FileReadTool(_PathTool):
    """Reads a text file.

    Args:
        target: `file_path`, given by position.
    """

    _target_field: ClassVar[str] = "file_path"

    name: str = "Read a file's content"
    description: str = "Read a text file, or line_count lines of it from start_line."
    file_path: str | Path | None = Field(
        default=None, description="The file. By default the model names one."
    )

    def _run(
        self, file_path: str | None = None, start_line: int | None = 1, line_count: int | None = None
    ) -> str | Image:
        path, first = self._target_path(file_path), start_line or 1
        # The path has been judged already, so the reader takes it as one that the user named.
        return ReadFile(path.parent, path.name)._run(
            path.name, first, first + line_count - 1 if line_count else None
        )


@document_fields
class DirectoryReadTool(_PathTool):
    """Lists the files under a folder.

    Args:
        target: `directory`, given by position.
    """

    _target_field: ClassVar[str] = "directory"

    name: str = "List files in directory"
    description: str = "List the files in a folder and in the folders under it."
    directory: str | Path | None = Field(
        default=None, description="The folder. By default the model names one."
    )

    def _run(self, directory: str | None = None) -> str:
        folder, written = self._target_path(directory), self._target(directory)
        if not folder.is_dir():
            raise FileNotFoundError(f"There is no folder {written!r}.")
        lines = [
            Path(written, file.relative_to(folder)).as_posix()
            for file in _visible_files(folder, _MAX_LISTED + 1)
        ]
        if len(lines) > _MAX_LISTED:
            lines[-1] = f"(Only {_MAX_LISTED:,} are listed.)"
        return "\n".join(lines)


def _visible_files(folder: Path, most: int) -> list[Path]:
    """Up to `most` of the files under a folder, without hidden files and links."""
    return [folder / name for name in islice(SearchFiles(root=folder)._walk_files(), most)]


@document_fields
class FileWriterTool(BaseTool):
    """Writes a text file under `base_dir`."""

    name: str = "File Writer Tool"
    description: str = "Write a text file. To replace one that exists, set overwrite."
    base_dir: str | Path = Field(default=".", description="The folder within which the model may name paths.")
    overwrite: bool = Field(
        default=False,
        description="Whether the model may replace any file, and not only one that a run wrote.",
    )

    def _file_written(self, arguments: dict[str, Any]) -> tuple[str, str] | None:
        path = os.path.join(str(arguments.get("directory") or ""), str(arguments.get("filename")))
        return WriteFile(self.base_dir)._file_written(arguments | {"path": path})

    def _run(
        self, filename: str, content: str, directory: str | None = None, overwrite: bool | str = False
    ) -> str:
        replaces = str(overwrite).lower() in ("true", "yes", "y", "t", "on", "1")
        writer, path = WriteFile(self.base_dir), os.path.join(directory or "", filename)
        resolved = writer._resolve_path(path)
        # In a run, `overwrite` is the model's wish and not the user's.
        writer.overwrite = replaces and (self.overwrite or not current_scope() or is_marked(resolved))
        if replaces and not writer.overwrite and resolved.is_file():
            raise FileExistsError(
                f"{path!r} exists, and only FileWriterTool(overwrite=True) may replace it. Choose another name."
            )
        return writer._run(path, content)


@document_fields
class CodeInterpreterTool(BaseTool):
    """Runs Python code, as `RunPython` does."""

    _ignored_keywords: ClassVar[frozenset[str]] = _ignoring("default_image_tag user_dockerfile_path")

    name: str = "Code Interpreter"
    description: str = f"{RunPython.model_fields['description'].default} No library can be installed."
    unsafe_mode: bool = Field(default=False, description="Whether to run where there is no sandbox.")

    def model_post_init(self, context: Any, /) -> None:
        if "read_only" not in self.model_fields_set:
            self.read_only = RunPython(unsafe=self.unsafe_mode).read_only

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


@document_fields
class SerperDevTool(BaseTool):
    """Searches the web through Serper, with the key in SERPER_API_KEY."""

    _ignored_keywords: ClassVar[frozenset[str]] = _ignoring("country location locale save_file search_type")

    name: str = "Search the internet with Serper"
    description: str = WebSearch.model_fields["description"].default
    read_only: bool = True
    base_url: str | None = Field(default=None, repr=False, description="Another address for Serper.")
    n_results: int = Field(default=10, ge=1, description="The most results of one search, up to 20.")

    def _is_miss(self, error: BaseException) -> bool:
        return isinstance(error, QueryError)

    def _run(self, search_query: str) -> str:
        search = WebSearch("serper", base_url=self.base_url, results=min(self.n_results, 20))
        return str(search.run(search_query))


class _PageTool(TargetedTool):
    """A tool that reaches only public addresses, unless `allow_private` is set."""

    allow_private: bool = Field(default=False, description="Whether to read private addresses too.")

    def _fetcher(self, requested: str | None) -> FetchPage:
        return FetchPage(self._target(requested), allow_private=self.allow_private)


@document_fields
class ScrapeWebsiteTool(_PageTool):
    """Reads a web page as text.

    Args:
        target: `website_url`, given by position.
    """

    _target_field: ClassVar[str] = "website_url"
    _ignored_keywords: ClassVar[frozenset[str]] = _ignoring("headers cookies")

    name: str = "Read website content"
    description: str = "Read a web page as text."
    website_url: str | None = Field(default=None, description="The page. By default the model names one.")

    def _run(self, website_url: str | None = None) -> str:
        return str(self._fetcher(website_url).run())


def _search(sources: Sequence[Any], query: str) -> str:
    return str(knowledge.KnowledgeSearch(list(sources)).run(query))


class _FileSearchTool(_PathTool):
    _suffix: ClassVar[str] = ".txt"
    _ignored_keywords: ClassVar[frozenset[str]] = _OF_VECTOR_STORE

    description: str = "Find the passages of a file that best match a query."

    def _sources(self, path: Path) -> list[Any]:
        if not path.is_file():
            raise FileNotFoundError(f"There is no file {path.name!r}.")
        return [_SOURCES[self._suffix](file_paths=[path])]

    def _find(self, query: str, requested: str | None) -> str:
        return _search(self._sources(self._target_path(requested)), query)


@document_fields
class PDFSearchTool(_FileSearchTool):
    """Searches a PDF.

    Args:
        target: `pdf`, given by position.
    """

    _target_field: ClassVar[str] = "pdf"
    _suffix: ClassVar[str] = ".pdf"

    name: str = "Search a PDF's content"
    pdf: str | Path | None = Field(default=None, description="The file. By default the model names one.")

    def _run(self, query: str, pdf: str | None = None) -> str:
        return self._find(query, pdf)


@document_fields
class CSVSearchTool(_FileSearchTool):
    """Searches a CSV file.

    Args:
        target: `csv`, given by position.
    """

    _target_field: ClassVar[str] = "csv"
    _suffix: ClassVar[str] = ".csv"

    name: str = "Search a CSV's content"
    csv: str | Path | None = Field(default=None, description="The file. By default the model names one.")

    def _run(self, search_query: str, csv: str | None = None) -> str:
        return self._find(search_query, csv)


@document_fields
class JSONSearchTool(_FileSearchTool):
    """Searches a JSON file.

    Args:
        target: `json_path`, given by position.
    """

    _target_field: ClassVar[str] = "json_path"
    _suffix: ClassVar[str] = ".json"

    name: str = "Search a JSON's content"
    json_path: str | Path | None = Field(
        default=None, description="The file. By default the model names one."
    )

    def _run(self, search_query: str, json_path: str | None = None) -> str:
        return self._find(search_query, json_path)


@document_fields
class TXTSearchTool(_FileSearchTool):
    """Searches a text file.

    Args:
        target: `txt`, given by position.
    """

    _target_field: ClassVar[str] = "txt"

    name: str = "Search a txt's content"
    txt: str | Path | None = Field(default=None, description="The file. By default the model names one.")

    def _run(self, search_query: str, txt: str | None = None) -> str:
        return self._find(search_query, txt)


@document_fields
class MDXSearchTool(_FileSearchTool):
    """Searches an MDX file.

    Args:
        target: `mdx`, given by position.
    """

    _target_field: ClassVar[str] = "mdx"

    name: str = "Search a MDX's content"
    mdx: str | Path | None = Field(default=None, description="The file. By default the model names one.")

    def _run(self, search_query: str, mdx: str | None = None) -> str:
        return self._find(search_query, mdx)


@document_fields
class DirectorySearchTool(_FileSearchTool):
    """Searches a folder's documents.

    Args:
        target: `directory`, given by position.
    """

    _target_field: ClassVar[str] = "directory"

    name: str = "Search a directory's content"
    description: str = "Find the passages of a folder's documents that best match a query."
    directory: str | Path | None = Field(
        default=None, description="The folder. By default the model names one."
    )

    def _sources(self, path: Path) -> list[Any]:
        files = _visible_files(path, _MAX_SEARCHED_FILES + 1)
        if len(files) > _MAX_SEARCHED_FILES:
            raise ValueError(
                f"{path.name!r} has more than {_MAX_SEARCHED_FILES:,} files. Name a smaller folder."
            )
        documents = [file for file in files if file.suffix.lower() in _SOURCES and not is_private(file, path)]
        sources = [_SOURCES[file.suffix.lower()](file_paths=[file]) for file in documents]
        if not sources:
            raise FileNotFoundError(f"{path.name!r} is not a folder with files of {', '.join(_SOURCES)}.")
        return sources

    def _run(self, search_query: str, directory: str | None = None) -> str:
        return self._find(search_query, directory)


@document_fields
class WebsiteSearchTool(_PageTool):
    """Searches a web page.

    Args:
        target: `website`, given by position.
    """

    _target_field: ClassVar[str] = "website"
    _ignored_keywords: ClassVar[frozenset[str]] = _OF_VECTOR_STORE

    name: str = "Search in a specific website"
    description: str = "Find the passages of a web page that best match a query."
    website: str | None = Field(default=None, description="The page. By default the model names one.")

    def _run(self, search_query: str, website: str | None = None) -> str:
        text = self._fetcher(website).run()
        return _search([knowledge.StringKnowledgeSource(content=text)], search_query)
