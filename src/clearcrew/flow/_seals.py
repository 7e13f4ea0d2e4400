"""Watching an object whose content is not recorded, only to know whether a resumed run can do without it."""

from __future__ import annotations

import gc
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, repeat
from operator import is_
from typing import Any

from clearcrew.flow._layouts import ATOMS, LARGE_ARRAY, ComparedByValue, Layout, Parts, layout_of

CHANGED = "changed"  # a seal's one entry
_MOST_MEMBERS = 100_000  # of an attribute that is recorded
MOST_CHARACTERS = 5_000_000
_BUILT_IN = frozenset({dict, list, tuple})


class Seal(Layout):
    """The layout of one object. It knows whether anything in the object has changed since it was sealed."""

    is_data = False

    def __init__(self, value: Any) -> None:
        self._built_in: list[Any] = []
        self._others: defaultdict[Layout, list[Any]] = defaultdict(list)
        self._is_broken = False
        seen: set[int] = set()
        level = [value]
        while level:
            holders = {id(each): each for each in level if type(each) not in ATOMS and id(each) not in seen}
            seen.update(holders)
            level = self._take_in(holders.values())
        self._contents = self._read_contents()
        self._members = self._read_members()

    def _take_in(self, holders: Iterable[Any]) -> list[Any]:
        """Return what they hold."""
        built_in, members = [], []
        for holder in holders:
            if type(holder) in _BUILT_IN:
                built_in.append(holder)
            elif layout := layout_of(holder):
                self._others[layout].append(holder)
                members += [] if isinstance(layout, ComparedByValue) else _members(layout, [holder])
        self._built_in += built_in
        return members + gc.get_referents(*built_in)

    def _read_members(self) -> list[Any]:
        members = gc.get_referents(*self._built_in)  # several times faster than their views
        for layout, holders in self._others.items():
            members += [] if isinstance(layout, ComparedByValue) else _members(layout, holders)
        return members

    def _read_contents(self) -> list[Any]:
        compared = (pair for pair in self._others.items() if isinstance(pair[0], ComparedByValue))
        return [list(layout.views(holders)) for layout, holders in compared]

    @property
    def is_large(self) -> bool:
        texts = compress(self._members, map(is_, map(type, self._members), repeat(str)))
        return len(self._members) > _MOST_MEMBERS or sum(map(len, texts)) > MOST_CHARACTERS

    @property
    def has_large_array(self) -> bool:
        return LARGE_ARRAY in self._others

    def _has_changed(self) -> bool:
        if not self._is_broken:
            now = self._read_members()
            is_alike = len(now) == len(self._members) and all(map(is_, now, self._members))
            self._is_broken = not (is_alike and self._read_contents() == self._contents)
        return self._is_broken

    def views(self, objects: Sequence[Any]) -> Iterator[Iterable[Any]]:
        return ([self._has_changed()] for _ in objects)

    def read(self, value: Any) -> Parts:
        return [], {CHANGED: self._is_broken}

    def write(self, value: Any, items: list[Any], entries: dict[Any, Any]) -> Any:
        return value


def _members(layout: Layout, holders: list[Any]) -> list[Any]:
    try:
        return list(chain.from_iterable(layout.views(holders)))
    except RuntimeError:  # another thread has just resized one, so it has changed
        return [object()]
