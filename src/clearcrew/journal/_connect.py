"""From a journal's location to the process's one store for it."""

from __future__ import annotations

import atexit
import functools
import os
import re
import threading
import time
import weakref
from importlib.util import find_spec
from typing import Protocol

from clearcrew.errors import JournalError, SetupError
from clearcrew.journal._folders import default_location
from clearcrew.journal._sqlite import SqliteStore
from clearcrew.journal._store import MEMORY, Store

_KEPT_OPEN = 8
_EXIT_SECONDS = 1
# A mistyped URL or a libpq string must not be taken for a file's name, which would show its password.
_MEANT_AS_URL = re.compile(r"^postgres(ql)?:|(^|\s)(host|dbname|password)\s*=")

_all_stores: weakref.WeakSet[Store] = weakref.WeakSet()
_in_use: weakref.WeakValueDictionary[str, Store] = weakref.WeakValueDictionary()
_recent: dict[str, Store] = {}  # kept open although nothing uses them
_recent_lock = threading.Lock()
_forking: list[Store] = []


class HasStore(Protocol):
    """A `Journal`, or a reader or writer of one."""

    @property
    def _store(self) -> Store: ...


def resolve_location(location: str | os.PathLike[str] | None) -> str:
    """A journal's full name, which is safe to show and store: a URL's password is left out."""
    name = os.fspath(location or os.environ.get("CLEARCREW_JOURNAL") or default_location(os.getcwd()))
    if _is_url(name):
        _check_url_is_supported(name)
        from clearcrew.journal._url import register_url

        return register_url(name)
    if name.startswith("~"):
        name = os.path.expanduser(name)
    return name if name == MEMORY else _full_path("" if os.path.isabs(name) else os.getcwd(), name)


def _is_url(name: str) -> bool:
    is_doubtful = ":" in name or "=" in name
    return is_doubtful and ("://" in name or _MEANT_AS_URL.search(name) is not None)


@functools.lru_cache(maxsize=64)  # every run asks
def _full_path(folder: str, name: str) -> str:
    return os.path.abspath(os.path.join(folder, name))


def _check_url_is_supported(url: str) -> None:
    scheme, separator, _ = url.partition("://")
    if separator and scheme not in ("postgres", "postgresql"):
        # Text that does not look like a scheme is not quoted, as it could be a password.
        kind = f"a {scheme} URL" if re.fullmatch(r"[\w+.-]{1,30}", scheme) else "this URL"
        raise JournalError(f"A journal is a SQLite file, a postgresql:// URL or 'memory', not {kind}.")
    if not find_spec("psycopg"):
        raise SetupError(
            'A journal on PostgreSQL needs the cluster extra: pip install ".[cluster]" in a clone.'
        )


def open_store(location: str) -> Store:
    """The store for a resolved location. Nothing touches the disk or the network until it is used."""
    with _recent_lock:
        store = _recent.pop(location, None) or _in_use.get(location)
        if store is None or store.was_replaced():
            store = _in_use[location] = new_store(location)
        _recent[location] = store
        if len(_recent) > _KEPT_OPEN:
            del _recent[next(old for old in _recent if old != MEMORY)]
        return store


def new_store(location: str) -> Store:
    store: Store
    if "://" in location:
        from clearcrew.journal._postgres import PostgresStore

        store = PostgresStore(location)
    else:
        store = SqliteStore(location)
    _all_stores.add(store)
    return store


@atexit.register
def _close_stores() -> None:
    deadline = time.monotonic() + _EXIT_SECONDS
    for store in list(_all_stores):
        store.close_at_exit(deadline)


def _before_fork() -> None:
    _recent_lock.acquire()
    _forking[:] = _all_stores
    for store in _forking:
        store.before_fork()


def _after_fork_in_parent() -> None:
    for store in _forking:
        store.lock.release()
    _forking.clear()
    _recent_lock.release()


def _after_fork_in_child() -> None:
    for store in _forking:
        store.after_fork_in_child()
    _forking.clear()
    _recent.clear()
    _in_use.clear()
    _recent_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child
    )
