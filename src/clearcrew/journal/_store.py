"""What a journal needs from its database, and the process's one store for each place."""

from __future__ import annotations

import os
import re
import threading
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from clearcrew.errors import JournalError, SetupError
from clearcrew.journal._owner import Owner

if TYPE_CHECKING:
    from clearcrew.journal._commit import Batch, Writer

MEMORY = "memory"
DEFAULT = os.path.join(".clearcrew", "journal.db")
PATIENCE_SECONDS = 120
_KEPT_OPEN = 8
_MEANT_AS_URL = re.compile(r"^postgres(ql)?:|(^|\s)(host|dbname|password)\s*=")


class Busy(Exception):
    """A write would have to wait, and the caller did not want to."""


class Store(ABC):
    """Queries are written once, with `?` for parameters, in SQL that both databases take."""

    is_shared = False  # between machines
    for_update = ""  # ends a SELECT whose rows must not change before the transaction ends

    def __init__(self, location: str) -> None:
        self.location = location
        self.lock = threading.RLock()
        self.queue: deque[Batch] = deque()  # what runs have asked to commit
        _every.add(self)

    @cached_property
    def owner(self) -> Owner:
        with self.lock:
            return self.__dict__.get("owner") or self._new_owner()

    def is_held(self, claim: str | None) -> bool:
        """Whether the process that made a claim on a run is alive and has not let go."""
        token = (claim or "").partition(".")[0]
        if "owner" in self.__dict__ and token == self.owner.token:
            return claim in self.owner.claims
        return token.isalnum() and self._is_alive(token)

    @abstractmethod
    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    @abstractmethod
    def transaction(self, *, durable: bool = False, writes: bool = True) -> AbstractContextManager[Any]:
        """It takes in this thread's queries. Every commit survives kill -9, and a `durable` one a power cut."""

    @abstractmethod
    def write(self, batches: Sequence[Batch], *, wait: bool) -> Sequence[Writer]:
        """Commit batches together, and give the writers that were shut out, as their runs have new owners."""

    @abstractmethod
    def table(self, query: str, parameters: Any) -> tuple[list[str], list[Any]]:
        """The columns and rows of a user's query, which may only read."""

    @abstractmethod
    def compact(self) -> None:
        """Give back the space of deleted rows."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _new_owner(self) -> Owner: ...

    @abstractmethod
    def _is_alive(self, token: str) -> bool: ...

    def _was_replaced(self) -> bool:
        return False

    def _before_fork(self) -> None:
        self.lock.acquire()

    def _in_child(self) -> None:
        self.lock = threading.RLock()
        self.queue.clear()
        self.__dict__.pop("owner", None)


def check_format(location: str, version: int, newest: int) -> None:
    if version > newest:
        raise JournalError(
            f"The journal {location} has format {version}, and this clearcrew reads up to {newest}. "
            "It was left untouched. Upgrade clearcrew."
        )


def bad_query(cause: object) -> SetupError:
    return SetupError(
        f"The query failed: {cause}. Give one SELECT over the views runs, spans, model_calls, seen, "
        "tool_calls and findings."
    )


_every: weakref.WeakSet[Store] = weakref.WeakSet()
_recent: dict[str, Store] = {}
_recent_lock = threading.Lock()


def locate(location: str | os.PathLike[str] | None) -> str:
    """A place's full name, which is safe to show: a URL's password is kept apart."""
    name = os.fspath(location or os.environ.get("CLEARCREW_JOURNAL") or DEFAULT)
    if "://" in name or _MEANT_AS_URL.search(name):
        from clearcrew.journal._url import shown

        return shown(name)
    return name if name == MEMORY else os.path.abspath(os.path.expanduser(name))


def open_store(name: str) -> Store:
    """The store for a place that `locate` gave. Nothing touches the disk or the network until it is used."""
    with _recent_lock:
        store = _recent.pop(name, None)
        if store is None or store._was_replaced():
            store = _new_store(name)
        _recent[name] = store
        if len(_recent) > _KEPT_OPEN:
            del _recent[next(old for old in _recent if old != MEMORY)]
        return store


def _new_store(name: str) -> Store:
    if "://" not in name:
        from clearcrew.journal._sqlite import Sqlite

        return Sqlite(name)
    if not find_spec("psycopg"):
        raise SetupError(
            'A journal on PostgreSQL needs the cluster extra: pip install ".[cluster]" in a clone.'
        )
    from clearcrew.journal._postgres import Postgres

    return Postgres(name)


_forking: list[Store] = []


def _before_fork() -> None:
    _recent_lock.acquire()
    _forking[:] = _every
    for store in _forking:
        store._before_fork()


def _after_fork(*, in_child: bool) -> None:
    for store in _forking:
        if in_child:
            store._in_child()
        else:
            store.lock.release()
    _forking.clear()
    if in_child:
        _recent.clear()
    _recent_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(in_child=False),
        after_in_child=lambda: _after_fork(in_child=True),
    )
