"""The objects that a flow's state, attributes and values are made of, watched for changes.

The user's code works on the real objects, which are plain lists, dicts and models. Each has a node that holds
what it last held. `scan` brings the nodes up to the objects, and `refresh` the objects up to the nodes.
"""

from __future__ import annotations

import sys
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, compress, repeat
from operator import gt, is_, not_, sub
from typing import Any, NamedTuple

from clearcrew.flow._edits import (
    BASE,
    ITEMS,
    Changes,
    GraphNode,
    Lost,
    Slot,
    Undo,
    apply_edits,
    common_prefix,
    differing_keys,
    find_edits,
    reachable,
    undo_edits,
)
from clearcrew.flow._layouts import ATOMS, Layout, Parts, is_data, layout_of
from clearcrew.flow._seals import MOST_CHARACTERS, Seal

_WORTH_A_BASE = 16  # a container that replaces one with this many members is recorded as an edited copy of it
_SMALLEST_SWEEP = 5000  # members
_BLOCK = 128  # objects

Reusable = dict[Slot, deque[GraphNode]]
"""Nodes that an earlier attempt made, by where it put them. They stand for the objects that are put there now."""


class Scan(NamedTuple):
    fills: Changes  # give new nodes their first members. They are never taken back: code may hold the objects
    changes: Changes
    undo: Undo
    member: Any


@dataclass(slots=True)
class _Group:
    """The watched objects of one layout, as columns, so that they can be compared without a loop in Python."""

    nodes: list[GraphNode] = field(default_factory=list)
    objects: list[Any] = field(default_factory=list)
    views: list[list[Any]] = field(default_factory=list)
    # Of each full block of objects that was found unchanged, by its first place. Most stay so.
    summaries: dict[int, list[Any]] = field(default_factory=dict)

    def changed_nodes(self, layout: Layout) -> list[GraphNode]:
        changed: list[GraphNode] = []
        for start in range(0, len(self.nodes), _BLOCK):
            try:
                changed += self._changed_in_block(layout, start)
            except RuntimeError:  # another thread has just resized one
                changed += self.nodes[start : start + _BLOCK]
        return changed

    def _changed_in_block(self, layout: Layout, start: int) -> list[GraphNode]:
        block = slice(start, start + _BLOCK)
        objects, before = self.objects[block], self.summaries.pop(start, None)
        summary = layout.summary(objects) if len(objects) == _BLOCK else None
        changed = []
        if not (summary and before and len(summary) == len(before) and all(map(is_, summary, before))):
            changed = list(
                compress(self.nodes[block], map(not_, layout.are_unchanged(objects, self.views[block])))
            )
        if summary and not changed:
            self.summaries[start] = summary
        return changed


class ObjectGraph:
    def __init__(self, state: Any, flow: object, attributes: Layout) -> None:
        self._nodes: dict[int, GraphNode] = {}  # by the id of the object
        self._groups: dict[Layout, _Group] = {}
        self._places: dict[GraphNode, int] = {}  # of each watched node in its group
        self._stale: set[GraphNode] = set()  # of the watched nodes
        self._size = self._size_after_sweep = 0
        self._may_hold_garbage = False  # a live object has been replaced. It may be large, or an open file
        # The nodes that the scan has yet to read, each with the node that it replaces.
        self._unread: deque[tuple[GraphNode, GraphNode | None]] = deque()
        self._reusable: Reusable | None = None
        self._new: set[GraphNode] = set()  # in this scan
        # What the nodes that were there at kickoff held then. Each is added as it first changes.
        self._initial: dict[GraphNode, Parts] = {}
        self._seals: dict[str, tuple[Any, Seal]] = {}  # by attribute, of values that no scan has seen yet
        self._is_first_scan = True
        self.state = self._add(GraphNode(state, layout_of(state)))
        self.attributes = self._add(GraphNode(flow, attributes))
        for root in (self.state, self.attributes):  # the state first, so that what both hold is the state's
            self._unread.append((root, None))
            apply_edits(self._read_unread())
        self._is_first_scan = False
        self._size_after_sweep = self._size

    # From objects to nodes

    def scan(self, value: Any = None, reusable: Reusable | None = None) -> Scan:
        """Apply and return the changes since the last scan, with `value` as a member."""
        self._reusable = reusable
        self._new.clear()
        self._unread += [(node, None) for node in self._changed_nodes()]
        member = self._member(value, None, None)
        edits = self._read_unread()
        fills = {slot: edit for slot, edit in edits.items() if slot[0] in self._new}
        changes = {slot: edit for slot, edit in edits.items() if slot[0] not in self._new}
        self._keep_initial(changes)
        apply_edits(fills)
        undo = apply_edits(changes)
        self._may_hold_garbage |= any(
            type(old) is GraphNode and not _is_data(old.layout) for _, _, old in undo
        )
        return Scan(fills, changes, undo, member)

    def has_changed(self) -> bool:
        return bool(self._changed_nodes())

    def has_state_changed(self) -> bool:
        return not reachable([self.state], stop=self.attributes).isdisjoint(self._changed_nodes())

    def _changed_nodes(self) -> list[GraphNode]:
        return [node for layout, group in self._groups.items() for node in group.changed_nodes(layout)]

    def _read_unread(self) -> Changes:
        changes: Changes = {}
        while self._unread:
            node, replaced = self._unread.popleft()
            assert node.layout
            items, entries = self._watch_and_read(node, node.layout)
            if replaced:
                changes[node, BASE] = replaced
            old = replaced or node
            changes |= find_edits(node, old, self._items(node, old, items), self._entries(node, old, entries))
        return changes

    def _watch_and_read(self, node: GraphNode, layout: Layout) -> Parts:
        while True:
            try:
                self._watch(node, layout)  # first, so that a change from now on shows in the next scan
                return layout.read(node.value)
            except RuntimeError as error:
                if "during iteration" not in str(error):
                    raise

    def _items(self, node: GraphNode, old: GraphNode, items: list[Any]) -> list[Any]:
        start = common_prefix(old.items, list(map(self._nodes.get, map(id, items), items)))
        rest = enumerate(items[start:], start)
        return old.items[:start] + [self._member(item, (node, ITEMS), place) for place, item in rest]

    def _entries(self, node: GraphNode, old: GraphNode, entries: dict[Any, Any]) -> dict[Any, Any]:
        values = entries.values()
        members = dict(zip(entries, map(self._nodes.get, map(id, values), values), strict=True))
        for key in differing_keys(old.entries, members):
            members[key] = self._member(entries[key], (node, key), key, old.entries.get(key))
        return members

    def _member(self, value: Any, slot: Slot | None, place: Any, replaced: Any = None) -> Any:
        kind, is_attribute = type(value), slot is not None and slot[0] is self.attributes
        is_text = kind is str or kind is bytes
        if is_text and not (is_attribute and len(value) > MOST_CHARACTERS):
            return value
        if (kind in ATOMS and not is_text) or (kind is tuple and ATOMS.issuperset(map(type, value))):
            return value
        if known := self._nodes.get(id(value)):
            if is_attribute or _is_data(known.layout) or not _is_data(layout_of(value)):
                return known
            self._unread.append((self.attributes, None))  # a large attribute is now recorded after all
        layout = layout_of(value)
        if layout is None and not is_text and is_data(value):
            return value
        if is_attribute:
            layout = self._layout_of_attribute(place, value, layout)
        if not (_is_data(layout) or type(layout) is Seal or self._is_first_scan):
            layout = None  # a resumed run could not make the object, so what it holds is of no use
        node = self._reuse(value, slot, layout)
        if node is None:
            self._new.add(node := GraphNode(value, layout))
        self._add(node)
        if self._is_first_scan and slot:
            node.origin = slot[0], slot[1] is ITEMS, place
        if layout:
            is_alike = type(replaced) is GraphNode and replaced.layout is layout and self._reusable is None
            is_base = is_alike and len(replaced.items) + len(replaced.entries) >= _WORTH_A_BASE
            self._unread.append((node, replaced if is_base else None))
        return node

    def note_made_on_first_use(self, name: str, value: Any) -> None:
        """It is sealed at once, as its code may change it before the next scan."""
        if id(value) not in self._nodes:
            seal = Seal(value)
            if seal.is_large or not _is_data(layout_of(value)):
                self._seals[name] = value, seal

    def supply(self, node: GraphNode, value: Any) -> None:
        """Let an object that has been made again stand for a lost one, at all times. It is no change."""
        self._nodes.pop(id(node.value), None)
        node.value, node.layout = value, layout_of(value) and Seal(value)
        self._add(node)
        if node.layout:
            self._watch(node, node.layout)

    def _layout_of_attribute(self, name: str, value: Any, layout: Layout | None) -> Layout | None:
        """A seal, if a resumed run makes the object itself, and so needs to know only whether it had changed."""
        sealed, seal = self._seals.pop(name, (None, None))
        if seal and sealed is value:
            return seal
        if layout and (seal := Seal(value)).is_large:
            return seal if self._is_first_scan else None
        return layout

    def _reuse(self, value: Any, slot: Slot | None, layout: Layout | None) -> GraphNode | None:
        candidates = self._reusable.get(slot) if self._reusable and slot else None
        if not candidates or kind_of(candidates[0].value) != kind_of(value):
            return None
        node = candidates.popleft()
        self._nodes.pop(id(node.value), None)
        self._stale.discard(node)
        node.value, node.layout, node.is_stale = value, layout, False
        return node

    def _add(self, node: GraphNode) -> GraphNode:
        self._nodes[id(node.value)] = node
        return node

    def _watch(self, node: GraphNode, layout: Layout) -> None:
        view = list(next(layout.views([node.value])))
        group = self._groups.get(layout) or self._groups.setdefault(layout, _Group())
        place = self._places.setdefault(node, len(group.nodes))
        if place == len(group.nodes):
            group.nodes.append(node)
            group.objects.append(None)
            group.views.append([])
        group.summaries.pop(place - place % _BLOCK, None)
        self._size += len(view) - len(group.views[place])
        group.objects[place], group.views[place] = node.value, view

    # From nodes to objects

    def apply(self, changes: Changes) -> Undo:
        self._keep_initial(changes)
        self.mark_stale(node for node, _ in changes)
        return apply_edits(changes)

    def undo(self, undo: Undo) -> None:
        self.mark_stale(node for node, _, _ in undo)
        undo_edits(undo)

    def mark_stale(self, nodes: Iterable[GraphNode]) -> None:
        for node in nodes:
            node.is_stale = True
            if node in self._places:
                self._stale.add(node)

    def refresh(self) -> None:
        """Give every watched object what its node holds."""
        while self._stale:
            node = self._stale.pop()
            if node.is_stale:
                self._write(node)

    def value_of(self, member: Any) -> Any:
        [value] = self._values([member])
        self.refresh()
        return value

    def _values(self, members: Iterable[Any]) -> list[Any]:
        return [self._object_of(member) if type(member) is GraphNode else member for member in members]

    def _object_of(self, node: GraphNode) -> Any:
        if node.is_stale and issubclass(type(node.value), tuple):  # it cannot be filled later
            self._write(node)
        elif node.is_stale:
            self._stale.add(node)
        return node.value

    def _write(self, node: GraphNode) -> None:
        node.is_stale = False
        if node.layout:
            entries = dict(zip(node.entries, self._values(node.entries.values()), strict=True))
            items = self._values(node.items)
            self._nodes.pop(id(node.value), None)
            node.value = node.layout.write(node.value, items, entries)
            self._watch(node, node.layout)
        self._add(node)

    # What was there at kickoff

    def _keep_initial(self, changes: Changes) -> None:
        for node, _ in changes:
            if node not in self._initial and (node.origin or node in (self.state, self.attributes)):
                self._initial[node] = node.copy_parts()

    def initial_parts(self, node: GraphNode) -> Parts:
        return self._initial.get(node) or (node.items, node.entries)

    def changed_attributes(self) -> set[str]:
        """Those of the instance that the run gave data, or changed inside."""
        first, own = self.initial_parts(self.attributes)[1], vars(self.attributes.value)
        return {
            name
            for name, member in self.attributes.entries.items()
            if name in own
            and (
                (member is not first.get(name) and is_data(own[name]))
                or not reachable([member], stop=self.attributes).isdisjoint(self._initial)
            )
        }

    def begin_here(self) -> None:
        """Count what the nodes hold now as what they held at kickoff."""
        self._initial.clear()

    def revert(self, values: list[Any]) -> None:
        """Take back what the run changed, but not what its caller has changed since, or shares with others."""
        edits = self.scan().changes
        reverted = self._initial.keys() - (self.held_outside(values) - reachable([self.state]))
        for node in reverted:
            self.apply(find_edits(node, node, *self._initial[node]))
        self.apply({slot: edit for slot, edit in edits.items() if slot[0] in reverted})
        self.refresh()

    # Who can change an object

    def held_outside(self, values: list[Any]) -> set[GraphNode]:
        """The nodes that code can reach without asking the flow, as through a variable. Call it after a scan.

        Reference counts tell: an object with more references than the graph and `values` explain is held.
        """
        if not hasattr(sys, "getrefcount"):
            return set(self._places)
        views = chain.from_iterable(group.views for group in self._groups.values())
        ids = list(map(id, chain.from_iterable(views)))
        explained = Counter(chain(ids, ids, map(id, values), [id(self.state.value)]))  # by holders and views
        for group in self._groups.values():
            explained.update(map(id, chain.from_iterable(group.summaries.values())))
        held: list[GraphNode] = []
        for group in self._groups.values():
            known = map(explained.get, map(id, group.objects), repeat(0))
            counts = map(sub, map(sys.getrefcount, group.objects), known)
            held += compress(group.nodes, map(gt, counts, repeat(3)))  # the node's, the group's, the call's
        return reachable(held, stop=self.attributes)

    def watches(self, value: Any) -> bool:
        return id(value) in self._nodes

    def describe(self, node: GraphNode, key: Any) -> str:
        """The field or attribute that a slot lies in, for a message."""
        for root, noun in [(self.state, "the state's"), (self.attributes, "the attribute")]:
            holders = (name for name, member in root.entries.items() if node in reachable([member]))
            for name in [key] if node is root else holders:
                return f"{noun} {name!r}"
        return "a method's value"

    # Memory

    def close(self) -> None:
        """Let go of the objects at once, or a later graph would take them for held."""
        for node in self._nodes.values():
            node.value = None
        self._groups.clear()

    def sweep(self, members: Iterable[Any]) -> list[GraphNode]:
        """Now and then, forget and return the nodes that neither the flow nor `members` hold any more."""
        if self._size < 2 * self._size_after_sweep + _SMALLEST_SWEEP and not self._may_hold_garbage:
            return []
        self._may_hold_garbage = False
        found = [node for node in self._nodes.values() if node.origin]
        kept = reachable([self.state, self.attributes, *found, *members])
        forgotten = [node for node in self._nodes.values() if node not in kept]
        for node in forgotten:
            del self._nodes[id(node.value)]
            self._places.pop(node, None)
        for group in self._groups.values():
            group.summaries.clear()
            is_kept = [node in self._places for node in group.nodes]
            columns: list[list[Any]] = [group.nodes, group.objects, group.views]
            for column in columns:
                column[:] = compress(column, is_kept)
            self._places.update({node: place for place, node in enumerate(group.nodes)})
        self._groups = {layout: group for layout, group in self._groups.items() if group.nodes}
        views = chain.from_iterable(group.views for group in self._groups.values())
        self._size = self._size_after_sweep = sum(map(len, views))
        return forgotten


def _is_data(layout: Layout | None) -> bool:
    return layout is not None and layout.is_data


def kind_of(value: Any) -> str:
    return value.kind if type(value) is Lost else type(value).__name__
