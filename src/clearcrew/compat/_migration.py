"""`clearcrew migrate`: rewriting a project's CrewAI imports, and noting what will behave differently."""

from __future__ import annotations

import ast
import difflib
import io
import os
import re
import tokenize
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from clearcrew._atomic import replace_file
from clearcrew._crew.definition_base import Definition
from clearcrew._keywords import unknown_keyword
from clearcrew.compat._imports import MODULES, is_crewai, unsupported_message

_MAX_BYTES = 2_000_000
_SKIPPED_FOLDERS = ("site-packages", "node_modules", "__pycache__")

_BY_HAND = "Import the names with `from ... import`, or call clearcrew.compat.install() first."

_FILES_NOTE = "reaches only the path that it is given and the working folder. base_dir= names another folder."
_SANDBOX_NOTE = "runs code under bubblewrap, with no network and no Docker, and installs no libraries."
_CALL_NOTES = {
    **dict.fromkeys(["FileReadTool", "FileWriterTool", "DirectoryReadTool"], _FILES_NOTE),
    **dict.fromkeys(
        ["ScrapeWebsiteTool", "WebsiteSearchTool"], "reads a private address only with allow_private=True."
    ),
    **dict.fromkeys(
        ["LongTermMemory", "ShortTermMemory", "EntityMemory"],
        "stands for memory=True. Its storage is not used.",
    ),
    "CodeInterpreterTool": _SANDBOX_NOTE,
    "SerperDevTool": "gives web results only, as text.",
}
_KEYWORD_NOTES = {
    "allow_code_execution": _SANDBOX_NOTE,
    "memory": "is searched on this machine, and starts empty. Give each person's kickoff a session=.",
    "planning": "uses the crew's own model, unless planning_llm names another.",
}
_HIERARCHY_NOTE = (
    "The manager of a hierarchical crew runs only the tasks that it picks. Task(required=True) always runs."
)
_CACHE_NOTE = "cache_function is never called: a tool runs each time."


class MigrationNote(NamedTuple):
    line: int
    kind: str  # unsupported, differs or unread
    message: str


@dataclass
class FileChange:
    path: Path
    notes: list[MigrationNote] = field(default_factory=list)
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
        """Writes the new text, whole or not at all."""
        replace_file(self.path, self.new.encode(self.encoding))


def plan_migration(path: Path) -> list[FileChange]:
    """The edits and notes for a Python file, or for those under a folder. Nothing is written."""
    found = map(_plan_file, _python_files(path) if path.is_dir() else [path])
    return [change for change in found if change.notes or change.new != change.old]


def _python_files(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not _is_skipped(Path(folder, name)))
        files = (Path(folder, name) for name in sorted(names) if name.endswith((".py", ".ipynb")))
        yield from (file for file in files if os.path.isfile(file) and not file.is_symlink())


def _is_skipped(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return is_environment or folder.name.startswith(".") or folder.name in _SKIPPED_FOLDERS


def _plan_file(path: Path) -> FileChange:
    try:
        with path.open("rb") as stream:
            data = stream.read(_MAX_BYTES + 1)
        if b"crewai" not in data:
            return FileChange(path)
        if path.suffix == ".ipynb":
            raise ValueError("it is a notebook. Call clearcrew.compat.install() in its first cell")
        if len(data) > _MAX_BYTES:
            raise ValueError(f"it is larger than {_MAX_BYTES:,} bytes")
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        source = data.decode(encoding)
        with warnings.catch_warnings(action="ignore"):  # the file's odd escapes are not our business
            tree = ast.parse(source)
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reason = getattr(error, "msg", None) or error
        return FileChange(
            path, [MigrationNote(getattr(error, "lineno", None) or 1, "unread", f"Left as it is: {reason}.")]
        )
    notes = [MigrationNote(line, "unsupported", message) for line, message in _unsupported_imports(tree)]
    notes += [MigrationNote(line, "differs", message) for line, message in _find_differences(tree)]
    return FileChange(path, sorted(notes), source, _rewrite_imports(source, tree), encoding)


def _rewrite_imports(source: str, tree: ast.Module) -> str:
    """The source with clearcrew's imports in place of CrewAI's, and nothing else changed."""
    data = source.encode()  # the tree counts columns in UTF-8 bytes
    starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
    first_newline = re.search(r"\r\n?|\n", source)
    newline = first_newline[0] if first_newline else "\n"
    for node in sorted(_crewai_imports(tree), key=lambda node: (node.lineno, node.col_offset), reverse=True):
        line = starts[node.lineno - 1]
        start, end = line + node.col_offset, starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        old, before = data[start:end].decode(), data[line:start].decode()
        if isinstance(node, ast.ImportFrom):
            new = _rewrite_from_import(node, old, before, newline)
        else:
            new = old.replace("crewai", _alias_for(node), 1) if _is_plain_import(node, tree) else old
        data = data[:start] + new.encode() + data[end:]
    return data.decode()


def _unsupported_imports(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """The line of each import that cannot be rewritten, and why."""
    for node in _crewai_imports(tree):
        for alias in node.names:
            if isinstance(node, ast.Import):
                if not is_crewai(alias.name) or _is_plain_import(node, tree):
                    continue
                dotted = alias.name
                problem = f"`import {dotted}` is left."
            else:
                names = MODULES.get(node.module or "", {})
                if names and alias.name in (*names, "*"):
                    continue
                dotted = f"{node.module}.{alias.name}"
                problem = f"{dotted} is a module."
            if dotted in MODULES:
                yield alias.lineno, f"{problem} {_BY_HAND}"
            else:
                yield alias.lineno, unsupported_message(dotted)


def _crewai_imports(tree: ast.Module) -> Iterator[ast.Import | ast.ImportFrom]:
    for node in ast.walk(tree):
        if (isinstance(node, ast.Import) and any(is_crewai(alias.name) for alias in node.names)) or (
            isinstance(node, ast.ImportFrom) and not node.level and is_crewai(node.module or "")
        ):
            yield node


def _is_plain_import(node: ast.Import, tree: ast.Module) -> bool:
    """Whether it is `import crewai`, of which the file uses only what `clearcrew` has too."""
    bound = node.names[0].asname or "crewai"
    return [alias.name for alias in node.names] == ["crewai"] and all(
        MODULES["crewai"].get(use.attr) == "clearcrew"
        for use in ast.walk(tree)
        if isinstance(use, ast.Attribute) and isinstance(use.value, ast.Name) and use.value.id == bound
    )


def _alias_for(node: ast.Import) -> str:
    return "clearcrew" if node.names[0].asname else "clearcrew as crewai"


def _rewrite_from_import(node: ast.ImportFrom, old: str, before: str, newline: str) -> str:
    module = node.module or ""
    known = MODULES.get(module, {})
    is_star = node.names[0].name == "*"
    homes: dict[str, list[str]] = {}
    for alias in [ast.alias(name) for name in known] if is_star else node.names:
        homes.setdefault(known.get(alias.name, module), []).append(ast.unparse(alias))
    if len(homes) <= 1 and not (is_star and known):
        return old.replace(module, next(iter(homes), module), 1)
    indent = before[: len(before) - len(before.lstrip())]
    lists = [", ".join(names) for names in homes.values()]
    if comments := re.findall(r"#[^\r\n]*", old):
        inner = "".join(f"{newline}{indent}    {line}" for line in [*comments, f"{lists[0]},"])
        lists[0] = f"({inner}{newline}{indent})"
    between = "; " if before.strip() else newline + indent  # as in `try: from crewai import ...`
    return between.join(f"from {home} import {names}" for home, names in zip(homes, lists, strict=True))


def _find_differences(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """Each line that will behave differently under clearcrew, and how."""
    imported = {
        alias.asname or alias.name: (alias.name, home)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and not node.level
        for alias in node.names
        if (home := MODULES.get(node.module or "", {}).get(alias.name))
    }
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Name(id=called)) if called in imported:
                yield from _call_differences(node, *imported[called])
            case ast.Call(func=ast.Attribute(attr="train" as method), keywords=keywords) if any(
                keyword.arg == "n_iterations" for keyword in keywords
            ):
                yield (
                    node.lineno,
                    f"Crew.{method}() is absent. Improve the backstories, and measure with eval.",
                )
            case ast.Attribute(attr="cache_function") | ast.Name(id="cache_function") if imported:
                yield node.lineno, _CACHE_NOTE


def _call_differences(call: ast.Call, name: str, home: str) -> Iterator[tuple[int, str]]:
    if name in _CALL_NOTES:
        yield call.lineno, f"{name} {_CALL_NOTES[name]}"
    if home not in ("clearcrew", "clearcrew.compat.tools"):
        return
    kind = getattr(import_module(home), name)
    if not getattr(kind, "model_fields", None):
        return
    renamed, unsupported = {}, {}
    if issubclass(kind, Definition):
        renamed, unsupported = dict(kind._renamed), {**kind._needless, **kind._unsupported}
    for keyword in call.keywords:
        word, is_off = keyword.arg, isinstance(keyword.value, ast.Constant) and not keyword.value.value
        if word is None or word in renamed or is_off:
            continue
        if word in unsupported:
            yield keyword.lineno, f"{name}({word}=) is not supported. {unsupported[word]}"
        elif word in _KEYWORD_NOTES:
            yield keyword.lineno, f"{name}({word}=) {_KEYWORD_NOTES[word]}"
        elif word not in kind.model_fields:
            yield keyword.lineno, unknown_keyword(name, word, kind.model_fields)
        elif word == "process" and "hierarchical" in ast.unparse(keyword.value):
            yield keyword.lineno, _HIERARCHY_NOTE
        elif word == "output_file" and ast.unparse(keyword.value).startswith("'/"):
            yield keyword.lineno, "An absolute output_file is written there, not under the working folder."
