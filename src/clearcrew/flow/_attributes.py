"""Reading and writing a running flow's attributes, some of which a resumed flow may lack."""

from __future__ import annotations

import datetime
import functools
import os
import pathlib
import re
import time
import uuid
from types import CodeType
from typing import Any

from clearcrew._runtime.current import user_scope
from clearcrew._runtime.scope import Scope
from clearcrew.flow._code import may_assign
from clearcrew.flow._edits import ABSENT, GraphNode, Lost
from clearcrew.flow._layouts import is_data
from clearcrew.flow._recorder import Recorder
from clearcrew.flow._seals import CHANGED

_STAMP_TYPES = str, uuid.UUID, datetime.date, pathlib.PurePath
_NAME_OR_PATH = re.compile(r"(?!.*://)[\w ./\\:+-]{1,200}")  # no address or connection string
_UUID4 = re.compile(r"[\da-f]{8}-?[\da-f]{4}-?4[\da-f]{3}-?[89ab][\da-f]{3}-?[\da-f]{12}")


class Attributes:
    """A lost object that is made on first use, and had not changed, is made again. Any other is refused."""

    def __init__(self, recorder: Recorder) -> None:
        self.lost: set[str] = set()
        self._recorder, self._graph = recorder, recorder.graph
        self._awaited: set[tuple[str, Scope | None]] = set()  # each with the code that was shown it as unmade

    def read(self, name: str, reader: CodeType) -> Any:
        """The flow's attribute, for the function whose code is `reader`."""
        flow = self._graph.attributes.value
        is_lost = name in self.lost or type(vars(flow).get(name)) is Lost
        is_cached = isinstance(getattr(type(flow), name, None), functools.cached_property)
        if not is_lost and (name, user_scope.get()) in self._awaited:  # another thread has made it meanwhile
            self._note_made(name, vars(flow).get(name))
        if is_lost:
            self._begin_remaking(name)
            if not is_cached:
                return self._show_as_unmade(name, reader)
            self.lost.discard(name)
            vars(flow).pop(name, None)
        is_new = is_cached and name not in vars(flow)
        value = object.__getattribute__(flow, name)
        if is_new:
            self._note_made(name, value)
        return value

    def write(self, name: str, value: Any) -> None:
        self._note_made(name, value)
        object.__setattr__(self._graph.attributes.value, name, value)
        self.lost.discard(name)

    def check_made(self, step: Scope) -> None:
        """A method that was shown None and made nothing has taken a way that it would not have taken."""
        for name, scope in self._awaited.copy():
            if scope is None or scope is step or step in scope.ancestors():
                raise self._refusal(name)

    def _begin_remaking(self, name: str) -> None:
        member = self._graph.attributes.entries.get(name)
        if type(member) is GraphNode and CHANGED in member.entries:
            raise self._refusal(name)
        self._awaited.add((name, user_scope.get()))
        self._recorder.begin_remaking()

    def _show_as_unmade(self, name: str, reader: CodeType) -> None:
        root = self._graph.attributes
        kind, member = type(root.value), root.entries.get(name)
        first = self._graph.initial_parts(root)[1].get(name, getattr(kind, name, ABSENT))
        is_whole = type(member) is GraphNode and type(member.value) is Lost
        if not (is_whole and (first is None or first is ABSENT) and may_assign(reader, kind, name)):
            raise self._refusal(name)
        if first is ABSENT:
            raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")

    def _note_made(self, name: str, value: Any) -> None:
        if (awaited := (name, user_scope.get())) in self._awaited:
            if value is None:
                raise self._refusal(name)
            self._awaited.remove(awaited)
            self._recorder.end_remaking(self._graph.attributes.entries.get(name), value)
        self._graph.note_assigned(name, value)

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
    texts = {name: text for name, text in texts.items() if _NAME_OR_PATH.fullmatch(text)}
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
