"""A flow's objects as nodes, and changes to them as edits, which can be found, applied and taken back."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress, count, repeat
from operator import is_not
from typing import Any

from clearcrew._json import dumps
from clearcrew._values import Unrecordable, encode
from clearcrew.flow._layouts import Layout, Parts
from clearcrew.flow._seals import CHANGED, Seal

_LONG_TEXT = 200  # a text this long that grows is recorded as what was added


@dataclass(eq=False, slots=True)
class GraphNode:
    """An object that may change or be shared. Its `items` and `entries` hold members: nodes and plain values."""

    value: Any
    layout: Layout | None  # None for a live object, which is not looked into
    items: list[Any] = field(default_factory=list)
    entries: dict[Any, Any] = field(default_factory=dict)
    is_stale: bool = False  # the object has yet to be given the node's members
    number: int | None = None  # by which the journal knows it
    # At kickoff: its parent, whether it was an item, and where.
    origin: tuple[GraphNode, bool, Any] | None = None

    def members(self) -> list[Any]:
        return [*self.items, *self.entries.values()]

    def copy_parts(self) -> Parts:
        return self.items.copy(), self.entries.copy()


class Lost:
    """Stands for a live object that an earlier process had."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def __repr__(self) -> str:
        return f"<a {self.kind}, which could not be recorded>"


class Special(enum.Enum):
    # In place of a key:
    BASE = enum.auto()  # the edit is a node whose members are copied first, or None to begin with none
    ITEMS = enum.auto()  # the edit is a `Splice`
    ORDER = enum.auto()  # the edit is all the keys
    # In place of a member:
    ABSENT = enum.auto()


BASE, ITEMS, ORDER, ABSENT = Special


@dataclass(frozen=True, slots=True)
class Suffix:
    text: str


@dataclass(frozen=True, slots=True)
class Splice:
    pieces: list[Any]  # new members, and slices of the old items

    @property
    def appended(self) -> list[Any] | None:
        """The new members, if the edit only appends them."""
        first, *rest = self.pieces or [None]
        is_append = type(first) is slice and first == slice(0, None) and slice not in map(type, rest)
        return rest if is_append else None


Slot = tuple[GraphNode, Any]
Changes = dict[Slot, Any]
"""An edit for each slot. That of an entry is a member, a `Suffix` or `ABSENT`."""
Undo = list[tuple[GraphNode, Any, Any]]


def is_same(one: Any, other: Any) -> bool:
    """Whether two members or edits are alike. Unlike `==`, it tells 1 from True, and one list from another."""
    if one is other:
        return True
    kind = type(one)
    if kind is not type(other) or kind in (GraphNode, Special):
        return False
    if kind is Splice:
        return len(one.pieces) == len(other.pieces) and all(map(is_same, one.pieces, other.pieces))
    if kind in (str, int, Suffix, slice):
        return bool(one == other)
    try:
        return dumps(encode(one)) == dumps(encode(other))
    except Unrecordable:
        return False


def nodes_in(edit: Any) -> Iterator[GraphNode]:
    return (
        member for member in (edit.pieces if type(edit) is Splice else [edit]) if type(member) is GraphNode
    )


def reachable(nodes: Iterable[Any], *, stop: GraphNode | None = None) -> set[GraphNode]:
    """The nodes among `nodes`, and all that they hold."""
    found: set[GraphNode] = set()
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        if type(node) is GraphNode and node not in found and node is not stop:
            found.add(node)
            waiting += node.members()
    return found


def lost_in(member: Any, *, stop: GraphNode | None = None) -> set[GraphNode]:
    """The nodes in a member that lack their object, one of their keys, or a change to their content."""
    return set(filter(_is_lost, reachable([member], stop=stop)))


def _is_lost(node: GraphNode) -> bool:
    is_broken_seal = type(node.layout) is Seal and node.entries.get(CHANGED) is True
    return type(node.value) is Lost or Lost in map(type, node.entries) or is_broken_seal


# Finding edits


def common_prefix(old: list[Any], new: list[Any]) -> int:
    return next(compress(count(), map(is_not, old, new)), min(len(old), len(new)))


def differing_keys(old: dict[Any, Any], new: dict[Any, Any]) -> list[Any]:
    return list(compress(new, map(is_not, map(old.get, new, repeat(ABSENT)), new.values())))


def find_edits(node: GraphNode, old: GraphNode, items: list[Any], entries: dict[Any, Any]) -> Changes:
    """The edits of `node` that lead from the members of `old` to these."""
    changes: Changes = {}
    if splice := _splice(old.items, items):
        changes[node, ITEMS] = splice
    for key in differing_keys(old.entries, entries):
        before, after = old.entries.get(key, ABSENT), entries[key]
        if is_same(before, after):
            continue
        has_grown = (
            type(before) is type(after) is str and len(before) >= _LONG_TEXT and after.startswith(before)
        )
        changes[node, key] = Suffix(after[len(before) :]) if has_grown else after
    keys = list(entries)
    if keys[: len(old.entries)] != list(old.entries):
        changes |= {(node, key): ABSENT for key in old.entries if key not in entries}
        natural = [key for key in old.entries | entries if key in entries]
        if node.layout and node.layout.is_ordered and natural != keys:
            changes[node, ORDER] = keys
    return changes


def _splice(old: list[Any], new: list[Any]) -> Splice | None:
    start = common_prefix(old, new)
    while start < min(len(old), len(new)) and is_same(old[start], new[start]):
        start += 1
    if start == len(old):
        return Splice([slice(0, None), *new[start:]]) if len(new) > start else None
    places = {id(old[place]): place for place in reversed(range(start, len(old)))}
    pieces: list[Any] = [slice(0, start)] if start else []
    for member in new[start:]:
        last = pieces[-1] if pieces and type(pieces[-1]) is slice else None
        if last and last.stop < len(old) and old[last.stop] is member:
            pieces[-1] = slice(last.start, last.stop + 1)
        elif (place := places.get(id(member))) is not None:
            pieces.append(slice(place, place + 1))
        else:
            pieces.append(member)
    return Splice(pieces)


# Applying edits. These change nodes only, and not their objects.


def apply_edits(changes: Changes) -> Undo:
    undo: Undo = []
    for (node, key), edit in changes.items():
        if key is BASE:  # first, as the base may be edited too
            undo.append((node, BASE, (node.items, node.entries)))
            node.items, node.entries = edit.copy_parts() if edit else ([], {})
    shrinking = {node for (node, _), edit in changes.items() if edit is ABSENT}
    undo += [
        (node, ORDER, list(node.entries)) for node in shrinking if node.layout and node.layout.is_ordered
    ]
    for (node, key), edit in changes.items():
        if key is ITEMS:
            undo.append((node, ITEMS, _apply_splice(node, edit)))
        elif edit is ABSENT and key in node.entries:
            undo.append((node, key, node.entries.pop(key)))
        elif edit is not ABSENT and key is not BASE and key is not ORDER:
            before = node.entries.get(key, ABSENT)
            undo.append((node, key, before))
            text = before if type(before) is str else ""
            node.entries[key] = text + edit.text if type(edit) is Suffix else edit
    for (node, key), edit in changes.items():
        if key is ORDER:
            undo.append((node, ORDER, list(node.entries)))
            _reorder(node, edit)
    return undo


def undo_edits(undo: Undo) -> None:
    for node, key, before in reversed(undo):
        if key is BASE:
            node.items, node.entries = before
        elif key is ORDER:
            _reorder(node, before)
        elif key is ITEMS:
            node.items = before if isinstance(before, list) else node.items[:before]
        elif before is ABSENT:
            del node.entries[key]
        else:
            node.entries[key] = before


def _apply_splice(node: GraphNode, splice: Splice) -> list[Any] | int:
    """Return the old items or, if they are all still there, their number."""
    old = node.items
    if (appended := splice.appended) is not None:
        old += appended
        return len(old) - len(appended)
    node.items = []
    for piece in splice.pieces:
        node.items += old[piece] if type(piece) is slice else [piece]
    return old


def _reorder(node: GraphNode, keys: list[Any]) -> None:
    node.entries = {key: node.entries[key] for key in keys if key in node.entries} | node.entries
