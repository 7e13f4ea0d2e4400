"""The places in a CrewAI program that will behave differently here."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from importlib import import_module

from clearcrew._crew.definition import Definition
from clearcrew._text import suggest
from clearcrew.compat._table import MODULES

_FILES = "reaches only the path that it is given and the working folder. base_dir= names another folder."
_SANDBOX = "runs code under bubblewrap, with no network and no Docker, and installs no libraries."
_CALLS = {
    **dict.fromkeys(["FileReadTool", "FileWriterTool", "DirectoryReadTool"], _FILES),
    **dict.fromkeys(
        ["ScrapeWebsiteTool", "WebsiteSearchTool"], "reads a private address only with allow_private=True."
    ),
    **dict.fromkeys(
        ["LongTermMemory", "ShortTermMemory", "EntityMemory"],
        "stands for memory=True. Its storage is not used.",
    ),
    "CodeInterpreterTool": _SANDBOX,
    "SerperDevTool": "gives web results only, as text.",
}
_KEYWORDS = {
    "allow_code_execution": _SANDBOX,
    "memory": "is searched on this machine, and starts empty.",
    "planning": "uses the crew's own model, unless planning_llm names another.",
}
_HIERARCHY = (
    "The manager of a hierarchical crew runs only the tasks that it picks. Task(required=True) always runs."
)
_CACHE = "cache_function is never called: a tool runs each time."


def differences(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """Each one's line, and what to expect."""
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
                yield from _in_call(node, *imported[called])
            case ast.Call(func=ast.Attribute(attr="train" as method), keywords=keywords) if any(
                keyword.arg == "n_iterations" for keyword in keywords
            ):
                yield (
                    node.lineno,
                    f"Crew.{method}() is absent. Improve the backstories, and measure with eval.",
                )
            case ast.Attribute(attr="cache_function") | ast.Name(id="cache_function") if imported:
                yield node.lineno, _CACHE


def _in_call(call: ast.Call, name: str, home: str) -> Iterator[tuple[int, str]]:
    if name in _CALLS:
        yield call.lineno, f"{name} {_CALLS[name]}"
    if home not in ("clearcrew", "clearcrew.compat.tools"):
        return
    kind = getattr(import_module(home), name)
    fields = getattr(kind, "model_fields", None)
    renamed, unsupported = (
        (kind._renamed, kind._unsupported) if fields and issubclass(kind, Definition) else ({}, {})
    )
    for keyword in call.keywords if fields else ():
        word, is_off = keyword.arg, isinstance(keyword.value, ast.Constant) and not keyword.value.value
        if word is None or word in renamed or is_off:
            continue
        if word in unsupported:
            yield keyword.lineno, f"{name}({word}=) is not supported. {unsupported[word]}"
        elif word in _KEYWORDS:
            yield keyword.lineno, f"{name}({word}=) {_KEYWORDS[word]}"
        elif word not in kind.model_fields:
            yield keyword.lineno, f"{name} has no keyword {word!r}.{suggest(word, kind.model_fields)}"
        elif word == "process" and "hierarchical" in ast.unparse(keyword.value):
            yield keyword.lineno, _HIERARCHY
        elif word == "output_file" and ast.unparse(keyword.value).startswith("'/"):
            yield keyword.lineno, "An absolute output_file is written there, not under the working folder."
