"""Reading and writing a running flow's attributes, some of which a resumed flow may lack."""

from __future__ import annotations

import datetime
import functools
import os
import pathlib
import re
import time
import uuid
from collections.abc import Callable
from types import CodeType
from typing import Any

from clearcrew._keys import is_key_name
from clearcrew._runtime.current import user_scope
from clearcrew._runtime.scope import Scope
from clearcrew.flow._code import may_assign
from clearcrew.flow._commits import SECRET
from clearcrew.flow._edits import GraphNode, Lost
from clearcrew.flow._layouts import is_data
from clearcrew.flow._recorder import Recorder
from clearcrew.flow._seals import CHANGED

_STAMP_TYPES = str, uuid.UUID, datetime.date, pathlib.PurePath
_NAME_OR_PATH = re.compile(r"(?!.*://)[\w ./\\:+-]{1,200}")  # no address or connection string
_UUID4 = re.compile(r"[\da-f]{8}-?[\da-f]{4}-?4[\da-f]{3}-?[89ab][\da-f]{3}-?[\da-f]{12}")


class Attributes:
    """A lost object that is made on first use, and had not changed, is made again. Any other is refused."""

    def __init__(self, recorder: Recorder) -> None:
        self._flow = recorder.graph.attributes.value
        self.lost: set[str] = set()
        self._recorder, self._graph = recorder, recorder.graph
        self._unmade: set[str] = set()  # those that code has found to be None, or missing
        # The lost ones that are being made again, each with the code that is making it.
        self._awaited: set[tuple[str, Scope | None]] = set()

    def read(self, name: str, reader: CodeType, get: Callable[[str], Any]) -> Any:
        """`reader` is the code of the function that asks, and `get` the flow's plain way to an attribute."""
        own = vars(self._flow)
        is_cached = isinstance(getattr(type(self._flow), name, None), functools.cached_property)
        if name in self.lost or type(own.get(name)) is Lost:
            self._begin_remaking(name, reader, is_cached=is_cached)
            if not is_cached:
                return self._show_as_unmade(name)
            self.lost.discard(name)
            own.pop(name, None)
        elif self._awaited:  # another thread may have made it meanwhile
            self._end_remaking(name, own.get(name))
        if own.get(name) is not None:
            return get(name)
        self._unmade.add(name)
        value = get(name)
        if is_cached:
            self._note_made(name, value)
        elif value is not None:  # it is the class's
            self._unmade.discard(name)
        return value

    def write(self, name: str, value: Any, put: Callable[[str, Any], None]) -> None:
        self._note_made(name, value)
        put(name, value)
        self.lost.discard(name)

    def check_made(self, step: Scope) -> None:
        """A method that was shown None and made nothing has taken a way that it would not have taken."""
        for name, scope in self._awaited.copy():
            if scope is None or scope is step or step in scope.ancestors():
                raise self._refusal(name)

    def _begin_remaking(self, name: str, reader: CodeType, *, is_cached: bool) -> None:
        node = self._graph.attributes.entries.get(name)
        if type(node) is not GraphNode:
            raise self._refusal(name)
        if type(node.value) is Lost:
            first = self._graph.initial_parts(self._graph.attributes)[1].get(name)
            is_as_made = node.entries.get(CHANGED) is False or (node.value.kind == SECRET and first is None)
            can_be_made = is_as_made and (is_cached or may_assign(reader, type(self._flow), name))
        else:  # only a part of it is lost
            can_be_made = is_cached
        if not can_be_made:
            raise self._refusal(name)
        self._awaited.add((name, user_scope.get()))
        self._recorder.begin_remaking()

    def _show_as_unmade(self, name: str) -> None:
        kind, first = type(self._flow), self._graph.initial_parts(self._graph.attributes)[1]
        if name not in first and not hasattr(kind, name):
            raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")

    def _end_remaking(self, name: str, value: Any) -> None:
        if (awaited := (name, user_scope.get())) in self._awaited:
            if value is None:
                raise self._refusal(name)
            self._awaited.remove(awaited)
            self._recorder.end_remaking(self._graph.attributes.entries.get(name), value)

    def _note_made(self, name: str, value: Any) -> None:
        self._end_remaking(name, value)
        if name in self._unmade:
            self._unmade.discard(name)
            self._graph.note_made_on_first_use(name, value)

    def _refusal(self, name: str) -> BaseException:
        return self._recorder.refuse(
            f"needs the attribute {name!r}, which could not be recorded. Start a new run. Keep data in the "
            "state, and make live objects and keys in __init__."
        )


def stamps_of(attributes: dict[str, Any]) -> dict[str, Any]:
    """Those that `__init__` would make otherwise next time: random ids, the time, and text that holds one.

    Nothing else is stored, as it may be a key, or a setting that is changed in order to resume.
    """
    texts = {name: str(value) for name, value in attributes.items() if issubclass(type(value), _STAMP_TYPES)}
    texts = {
        name: text for name, text in texts.items() if _NAME_OR_PATH.fullmatch(text) and not is_key_name(name)
    }
    ids = [text for name, text in texts.items() if _is_random_id(name, attributes[name])]
    days = [time.strftime(r"%Y\D?%m\D?%d", now) for now in (time.localtime(), time.gmtime())]
    stamp = re.compile("|".join([*days, *ids]))
    return {
        name: attributes[name]
        for name, text in texts.items()
        if stamp.search(text) and is_data(attributes[name])
    }


def _is_random_id(name: str, value: Any) -> bool:
    is_id = isinstance(value, uuid.UUID) or name.lower().endswith("id")
    return is_id and bool(_UUID4.fullmatch(str(value))) and str(value) not in os.environ.values()
