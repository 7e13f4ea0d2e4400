"""The tools that search inside a file, a folder or a page."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from clearcrew import knowledge
from clearcrew.compat.tools._local import OnDisk, files_in
from clearcrew.compat.tools._web import OnTheWeb

_MOST_FILES = 1000
_SOURCES: dict[str, Any] = {
    ".pdf": knowledge.PDFKnowledgeSource,
    ".csv": knowledge.CSVKnowledgeSource,
    ".json": knowledge.JSONKnowledgeSource,
    ".xlsx": knowledge.ExcelKnowledgeSource,
    **dict.fromkeys((".txt", ".md", ".mdx", ".rst"), knowledge.TextFileKnowledgeSource),
}


def _search(sources: Sequence[Any], query: str) -> str:
    return str(knowledge.KnowledgeSearch(list(sources)).run(query))


class _FileSearch(OnDisk):
    _suffix: ClassVar[str] = ".txt"

    description: str = "Find the passages of a file that best match a query."

    def _sources(self, place: Path) -> list[Any]:
        if not place.is_file():
            raise FileNotFoundError(f"There is no file {place.name!r}.")
        return [_SOURCES[self._suffix](file_paths=[place])]

    def _find(self, query: str, asked: str | None) -> str:
        return _search(self._sources(self._place(asked)), query)


class PDFSearchTool(_FileSearch):
    _aim: ClassVar[str] = "pdf"
    _suffix: ClassVar[str] = ".pdf"

    name: str = "Search a PDF's content"
    pdf: str | Path | None = None

    def _run(self, query: str, pdf: str | None = None) -> str:
        return self._find(query, pdf)


class CSVSearchTool(_FileSearch):
    _aim: ClassVar[str] = "csv"
    _suffix: ClassVar[str] = ".csv"

    name: str = "Search a CSV's content"
    csv: str | Path | None = None

    def _run(self, search_query: str, csv: str | None = None) -> str:
        return self._find(search_query, csv)


class JSONSearchTool(_FileSearch):
    _aim: ClassVar[str] = "json_path"
    _suffix: ClassVar[str] = ".json"

    name: str = "Search a JSON's content"
    json_path: str | Path | None = None

    def _run(self, search_query: str, json_path: str | None = None) -> str:
        return self._find(search_query, json_path)


class TXTSearchTool(_FileSearch):
    _aim: ClassVar[str] = "txt"

    name: str = "Search a txt's content"
    txt: str | Path | None = None

    def _run(self, search_query: str, txt: str | None = None) -> str:
        return self._find(search_query, txt)


class MDXSearchTool(_FileSearch):
    _aim: ClassVar[str] = "mdx"

    name: str = "Search a MDX's content"
    mdx: str | Path | None = None

    def _run(self, search_query: str, mdx: str | None = None) -> str:
        return self._find(search_query, mdx)


class DirectorySearchTool(_FileSearch):
    _aim: ClassVar[str] = "directory"

    name: str = "Search a directory's content"
    description: str = "Find the passages of a folder's documents that best match a query."
    directory: str | Path | None = None

    def _sources(self, place: Path) -> list[Any]:
        files = files_in(place, _MOST_FILES + 1)
        if len(files) > _MOST_FILES:
            raise ValueError(f"{place.name!r} has more than {_MOST_FILES:,} files. Name a smaller folder.")
        sources = [kind(file_paths=[file]) for file in files if (kind := _SOURCES.get(file.suffix.lower()))]
        if not sources:
            raise FileNotFoundError(f"{place.name!r} is not a folder with files of {', '.join(_SOURCES)}.")
        return sources

    def _run(self, search_query: str, directory: str | None = None) -> str:
        return self._find(search_query, directory)


class WebsiteSearchTool(OnTheWeb):
    _aim: ClassVar[str] = "website"

    name: str = "Search in a specific website"
    description: str = "Find the passages of a web page that best match a query."
    website: str | None = None

    def _run(self, search_query: str, website: str | None = None) -> str:
        text = self._page(website).run()
        return _search([knowledge.StringKnowledgeSource(content=text)], search_query)
