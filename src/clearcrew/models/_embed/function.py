"""A user's function, or a LangChain embeddings object, as an embedder."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Awaitable, Hashable, Iterator, Mapping
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

from clearcrew._text import digest
from clearcrew.errors import SetupError
from clearcrew.models._embed.base import Embedder, TextRole, read_vectors

_DEEPEST = 8


class FunctionEmbedder(Embedder):
    may_change = True  # its code does not show which weights it loads, or which service it calls
    like_role = "passage"  # LangChain embeds queries one at a time

    def __init__(self, function: Any) -> None:
        self._function = function
        self.label = getattr(function, "__qualname__", type(function).__qualname__)

    @property
    def key(self) -> Hashable:
        function = self._function  # a bound method is a new object each time that it is named
        return id(getattr(function, "__self__", None)), id(getattr(function, "__func__", function))

    def identity(self) -> str:
        return f"{self.label} {digest(*_describe(self._function, _module_of(self._function), {}))}"

    def embed(self, texts: list[str], role: TextRole) -> list[bytes] | Awaitable[list[bytes]]:
        function = self._function
        if not is_langchain(function):
            rows = function(list(texts))
        elif role == "query":
            rows = [function.embed_query(text) for text in texts]
        else:
            rows = function.embed_documents(list(texts))
        if inspect.isawaitable(rows):
            return self._read_later(rows, len(texts))
        return self._read(rows, len(texts))

    async def _read_later(self, rows: Awaitable[Any], count: int) -> list[bytes]:
        return self._read(await rows, count)

    def _read(self, rows: Any, count: int) -> list[bytes]:
        rows = list(rows) if isinstance(rows, Iterator) else rows  # a generator's own errors are not ours
        try:
            return read_vectors(rows, count)
        except ValueError as error:
            raise SetupError(
                f"The embedder {self.label} gave {error}. Return one list of numbers for each text."
            ) from None


def is_langchain(given: object) -> bool:
    return hasattr(given, "embed_documents") and hasattr(given, "embed_query")


def _module_of(function: Any) -> str | None:
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__module__", None)


def _describe(value: Any, module: str | None, seen: dict[int, Any], depth: int = 0) -> Iterator[str]:
    """The code and the plain data that a function reaches, alike in every process.

    Another module's functions count by name. Its objects count by type, unless they are the embedder itself.
    """
    if isinstance(value, str | bytes | int | float | None | PurePath):
        yield repr(value)
        return
    yield value.__qualname__ if isinstance(value, type | FunctionType) else type(value).__qualname__
    if id(value) not in seen and depth < _DEEPEST:
        seen[id(value)] = value  # which keeps its id from being used again
        for part in _parts(value, module, is_root=depth == 0):
            yield from _describe(part, module, seen, depth + 1)


def _parts(value: Any, module: str | None, *, is_root: bool) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(repr(each) for each in value if isinstance(each, str | bytes | int | float))
    if isinstance(value, dict):
        return [each for pair in list(value.items()) for each in pair]
    if isinstance(value, re.Pattern):
        return [value.pattern, value.flags]
    if isinstance(value, CodeType):
        return [value.co_code, *value.co_names, *value.co_consts]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__func__, *_parts(value.__self__, module, is_root=is_root)]
    if isinstance(value, FunctionType):
        return _function_parts(value) if value.__module__ == module else []
    if not (is_root or type(value).__module__ == module):
        return []
    methods = [each for each in vars(type(value)).values() if isinstance(each, FunctionType)]
    attributes: Mapping[str, Any] = getattr(value, "__dict__", {})
    return [*methods, dict(attributes)]


def _function_parts(function: FunctionType) -> list[Any]:
    captured = []
    for cell in function.__closure__ or ():
        try:
            captured.append(cell.cell_contents)
        except ValueError:  # a variable that has no value yet
            captured.append(None)
    named = [function.__globals__.get(name) for name in _names_in(function.__code__)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *captured, *named]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
