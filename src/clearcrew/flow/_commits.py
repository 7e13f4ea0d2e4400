"""A flow's turns as the journal keeps them. This is a stored format.

A commit goes with the result of a step, and has all that changed since the commit before:

| Key | Holds |
|---|---|
| `commit` | Its number, from 0 |
| `new` | By a node's number, its object with nothing in it. For a live object, the name of its class |
| `found` | For a node whose object was there at kickoff, its parent and place, so that it is filled where it is |
| `base` | Edits that give such nodes what they held at kickoff. An attribute that never changes is not stored |
| `turns` | The turns that have ended |
| `revised` | By an earlier turn's index, the changes that its author made on running again |
| `forgotten` | Nodes that no later commit refers to |

Node 0 is the state, and node 1 the flow. A member is `[number]` for a node, and else the value codec's JSON.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from clearcrew._json import Json, dumps
from clearcrew._keys import SHORTEST, is_key_name, scrub
from clearcrew._text import digest
from clearcrew._values import TAG, Unrecordable, decode, encode
from clearcrew.flow._code import is_made_on_first_use
from clearcrew.flow._edits import (
    ABSENT,
    BASE,
    ITEMS,
    ORDER,
    Changes,
    GraphNode,
    Lost,
    Splice,
    Suffix,
    lost_in,
    reachable,
)
from clearcrew.flow._graph import ObjectGraph, kind_of
from clearcrew.flow._layouts import UNSET, PlainObject, layout_of
from clearcrew.flow._timeline import Turn
from clearcrew.journal import Redactor, RunReader, SpanRow

Commit = dict[str, Any]
_LOST_KEY = "lost key"
SECRET, REDACTED = "secret", "redacted text"  # in place of a class's name, for text that is withheld
_NO_DIGITS = str.maketrans("0123456789", "ghijklmnop")  # which a redaction hook might take for a phone number


class CommitWriter:
    def __init__(self, graph: ObjectGraph, redactor: Redactor | None = None) -> None:
        self._graph, self._redactor = graph, redactor
        graph.state.number, graph.attributes.number = 0, 1
        self.next_commit, self.next_number = 0, 2
        self.whole = {graph.attributes}  # nodes from kickoff that the journal has with all their members
        self.lost: list[GraphNode] = []  # new nodes that a resumed run will not have
        self.values: list[Any] = []  # the members of the methods' values
        self._only_on_self: set[GraphNode] | None = None  # found at most once for a commit
        self._based: set[tuple[GraphNode, Any]] = set()
        self._unwritten: list[GraphNode] = []
        self._base: Changes = {}
        self._commit: defaultdict[str, Any] = defaultdict(dict)

    def write(
        self, turns: Sequence[Turn], revised: dict[Turn, Changes], forgotten: Sequence[GraphNode]
    ) -> Commit:
        """`revised` has the fills that each turn has gained."""
        self.member(self._graph.state)
        commit = self._commit
        commit["commit"], commit["turns"] = self.next_commit, [self._turn(turn) for turn in turns]
        for turn, fills in revised.items():
            commit["revised"][str(turn.index)] = [self._changes(fills), self._changes(turn.changes)]
        commit["forgotten"] = [node.number for node in forgotten if node.number]
        while self._unwritten or self._base:
            for node in self._unwritten:
                self._add_base(node)
            base, self._base, self._unwritten = self._base, {}, []
            for number, edits in self._changes(base, is_base=True).items():
                commit["base"][number] = commit["base"].get(number, {}) | edits
        self.next_commit += 1
        self._commit, self._only_on_self = defaultdict(dict), None
        return {key: value for key, value in commit.items() if value or key == "commit"}

    def member(self, member: Any) -> Json:
        """What it refers to goes with the next commit."""
        if type(member) is not GraphNode:
            return encode(member)
        is_from_kickoff = member.origin or member in (self._graph.state, self._graph.attributes)
        if is_from_kickoff and member not in self.whole:
            self.whole.add(member)
            self._unwritten.append(member)
            if member.origin:
                self._commit["new"][str(self._number(member))] = _shell(member)
        return [self._number(member)]

    def _number(self, node: GraphNode) -> int:
        if node.number is not None:
            return node.number
        parent = self._number(node.origin[0]) if node.origin else None
        number = node.number = self.next_number
        self.next_number += 1
        if node.origin:
            found = [parent, node.origin[1], _write_key(node.origin[2]), kind_of(node.value)]
            is_attribute = _root_of(node) is self._graph.attributes
            self._commit["found"][str(number)] = found + [_digest(self._graph, node)] * is_attribute
        else:
            shell = self._commit["new"][str(number)] = _shell(node)
            self.lost += [node] * isinstance(shell, str)
        return number

    def _add_base(self, node: GraphNode) -> None:
        if not (node.layout and node.layout.is_data):
            return
        items, entries = self._graph.initial_parts(node)
        if node.origin and not node.layout.has_fields:
            self._base[node, BASE] = None
        if items:
            self._base[node, ITEMS] = Splice(list(items))
        self._base |= {(node, key): member for key, member in entries.items()}

    def _keep_base(self, node: GraphNode, key: Any) -> None:
        """An edit that builds on what a node held at kickoff needs that on record, as it may differ next time."""
        is_partial = node is self._graph.attributes or (node.origin and node not in self.whole)
        if is_partial and (node, key) not in self._based:
            self._based.add((node, key))
            items, entries = self._graph.initial_parts(node)
            if key is ITEMS or type(entries.get(key)) is str:
                self._base[node, key] = Splice(list(items)) if key is ITEMS else entries[key]

    def _turn(self, turn: Turn) -> Json:
        written = {
            "by": [turn.author, turn.first, turn.last] if turn.author else None,
            "waits": turn.waits,
            "branched": turn.is_branched,
            "fills": self._changes(turn.fills),
            "changes": self._changes(turn.changes),
            "unsure": [self._number(node) for node in turn.unsure],
            "suspects": turn.suspects,
            "held": [self._number(node) for node in turn.still_held],
        }
        return {key: value for key, value in written.items() if value}

    def _changes(self, changes: Changes, *, is_base: bool = False) -> dict[str, Json]:
        by_node: defaultdict[GraphNode, defaultdict[str, Any]] = defaultdict(lambda: defaultdict(list))
        for (node, key), found in changes.items():
            edit = self._storable(node, key, found)
            if _is_opaque(edit) and _makes_for_itself(node, key):
                continue  # so does the resumed run's object
            edits = by_node[node]
            if type(edit) in (Splice, Suffix) and not is_base:
                self._keep_base(node, key)
            if key is BASE:
                edits["base"] = self.member(edit)
            elif key is ITEMS:
                edits["items"] = [
                    [p.start, p.stop] if type(p) is slice else self.member(self._storable(node, key, p))
                    for p in edit.pieces
                ]
            elif key is ORDER:
                edits["order"] = list(map(_write_key, edit))
            elif edit is ABSENT:
                edits["drop"].append(_write_key(key))
            elif type(edit) is Suffix:
                edits["extend"].append([_write_key(key), edit.text])
            else:
                edits["set"].append([_write_key(key), self.member(edit)])
        for node, edits in by_node.items():
            if "extend" in edits and all(type(key) is str for key, _ in edits["extend"]):
                edits["extend"] = dict(edits["extend"])
            pairs = edits.get("set", ())
            if pairs and all(type(key) is str for key, _ in pairs):
                edits["set"] = dict(pairs)  # a redaction hook may know a value by its key
            elif any(type(key) is dict and key.get(TAG) == _LOST_KEY for key, _ in pairs):
                self.lost.append(node)
        return {str(self._number(node)): dict(edits) for node, edits in by_node.items()}

    def _storable(self, node: GraphNode, key: Any, member: Any) -> Any:
        """A password, or what the redact hook would change, is left out if only `self` has it.

        So it stays out of the journal, and only a resumed run that needs it is refused.
        """
        if type(member) is not str:
            return member
        if type(key) is str and len(member) >= SHORTEST and is_key_name(key):
            kind = SECRET
        elif self.would_be_redacted({key: member} if type(key) is str else [member]):
            kind = REDACTED
        else:
            return member
        return GraphNode(Lost(kind), None) if self._is_only_on_self(node) else member

    def would_be_redacted(self, value: Any) -> bool:
        if self._redactor is None:
            return False
        text = scrub(dumps(encode(value)))
        return self._redactor.text(text) != text

    def _is_only_on_self(self, node: GraphNode) -> bool:
        if self._only_on_self is None:
            attributes = self._graph.attributes
            self._only_on_self = reachable([attributes], stop=self._graph.state)
            if len(self._only_on_self) > 1:
                self._only_on_self -= reachable([self._graph.state, *self.values], stop=attributes)
        return node in self._only_on_self


class CommitReader:
    """Gives the nodes of a graph that has just been made what they held at kickoff, and then reads the turns."""

    def __init__(self, graph: ObjectGraph, writer: CommitWriter, commits: Sequence[Commit]) -> None:
        self._graph, self._commits = graph, commits
        self._nodes = {0: graph.state, 1: graph.attributes}
        self._shells = {int(n): shell for commit in commits for n, shell in commit.get("new", {}).items()}
        self._made: set[GraphNode] = set()
        self.has_lost_objects = False
        # The slots of the roots in which a changed object is gone.
        self.missing: set[tuple[GraphNode, Any]] = set()
        found = {int(n): place for commit in commits for n, place in commit.get("found", {}).items()}
        self._bind(found)
        for commit in commits:
            graph.apply(self._changes(commit.get("base", {})))
        graph.begin_here()
        writer.next_commit, writer.next_number = len(commits), max([1, *self._shells, *found]) + 1
        writer.whole |= {graph.state, *(self._nodes[n] for n in self._shells.keys() & self._nodes.keys())}

    def _bind(self, found: dict[int, Json]) -> None:
        """Match nodes with this process's objects, so that whoever holds one of those sees the changes."""
        graph = self._graph
        shared = graph.held_outside([]) if any(len(place) > 4 for place in found.values()) else set()
        slots: dict[int, tuple[GraphNode, Any]] = {}
        apart: set[int] = set()
        for number, (parent, is_item, key, kind, *initial) in sorted(found.items()):
            slots[number] = slots.get(parent) or (self._nodes[parent], _read_key(key))
            node = _member_at(self._nodes.get(parent), is_item, _read_key(key))
            is_whole = number in self._shells
            if type(node) is not GraphNode or kind_of(node.value) != kind or (is_whole and node.number):
                node = None
            # What others hold too, such as a cache, and has moved on since is theirs. It is not turned back.
            if parent in apart or (node in shared and initial and initial != [_digest(graph, node)]):
                apart.add(number)
            elif node:
                node.number, self._nodes[number] = number, node
            elif not is_whole:
                self.missing.add(slots[number])

    def turns(self) -> Iterator[Turn]:
        """The caller applies each turn before it asks for the next."""
        revisions = defaultdict(list)
        for commit in self._commits:
            for index, revision in commit.get("revised", {}).items():
                revisions[int(index)].append(revision)
        index = 0
        for commit in self._commits:
            for written in commit.get("turns", ()):
                self._made = set()
                author, first, last = written.get("by", (None, 0, 0))
                turn = Turn(
                    author, first, last, "waits" in written, "branched" in written, self._made, index=index
                )
                changes = written.get("changes", {})
                turn.fills = self._changes(written.get("fills", {}))
                for fills, revised in revisions.get(index, ()):
                    turn.fills, changes = turn.fills | self._changes(fills), revised
                turn.changes, turn.suspects = self._changes(changes), written.get("suspects", [])
                turn.unsure = set(map(self._node, written.get("unsure", ())))
                turn.still_held = set(map(self._node, written.get("held", ())))
                self._made = set()
                yield turn
                index += 1
            for number in commit.get("forgotten", ()):
                self._nodes.pop(number, None)

    def member(self, written: Json) -> Any:
        return self._node(written[0]) if isinstance(written, list) else decode(written)

    def _node(self, number: int) -> GraphNode:
        if number not in self._nodes:
            node = self._nodes[number] = _new_node(
                self._shells.get(number, "object"), self._graph.state.value
            )
            node.number = number
            self._made.add(node)
            self.has_lost_objects |= bool(lost_in(node))
        return self._nodes[number]

    def _changes(self, written: dict[str, Json]) -> Changes:
        changes: Changes = {}
        for number, edits in written.items():
            node = self._node(int(number))
            if "base" in edits:
                changes[node, BASE] = self.member(edits["base"])
            if "items" in edits:
                changes[node, ITEMS] = Splice([self._piece(piece) for piece in edits["items"]])
            for key, member in _pairs(edits.get("set", ())):
                key = _read_key(key)
                changes[node, key] = self.member(member)
                self.has_lost_objects |= type(key) is Lost
            changes |= {(node, _read_key(key)): Suffix(text) for key, text in _pairs(edits.get("extend", ()))}
            changes |= {(node, _read_key(key)): ABSENT for key in edits.get("drop", ())}
            if "order" in edits:
                changes[node, ORDER] = list(map(_read_key, edits["order"]))
        return changes

    def _piece(self, written: Json) -> Any:
        return slice(*written) if isinstance(written, list) and len(written) == 2 else self.member(written)


def read_commits(record: RunReader, flow: SpanRow, until: SpanRow | None = None) -> list[Commit] | None:
    """The commits of the kickoff with this span, or those up to a step's. None if one was redacted."""
    spans = [*record.children_of(flow, "code"), *method_steps(record, flow)]
    steps = [step for step in spans if step.output is not None]
    last = record.data(until)["state"]["commit"] if until else math.inf
    commits = {}
    for step in steps:
        commit = (record.data(step) or {}).get("state")
        is_wanted = not (commit and type(commit.get("commit")) is int and commit["commit"] > last)
        if is_wanted and record.is_redacted(step):
            return None
        if is_wanted and commit:
            commits[commit["commit"]] = commit
    return [commits[number] for number in range(len(commits))]


def method_steps(record: RunReader, flow: SpanRow) -> list[SpanRow]:
    return [step for task in record.children_of(flow, "task") for step in record.children_of(task, "code")]


def _root_of(node: GraphNode) -> GraphNode:
    while node.origin:
        node = node.origin[0]
    return node


def _is_opaque(member: Any) -> bool:
    return type(member) is GraphNode and layout_of(member.value) is None and kind_of(member.value) != REDACTED


def _makes_for_itself(node: GraphNode, name: Any) -> bool:
    """As a client of the user's own makes its connection, or fetches its token, when it first needs it."""
    return (
        isinstance(node.layout, PlainObject)
        and not node.layout.is_data
        and is_made_on_first_use(type(node.value), name)
    )


def _pairs(written: Json) -> Iterable[tuple[Json, Json]]:
    return written.items() if isinstance(written, dict) else written


def _member_at(node: GraphNode | None, is_item: bool, place: Any) -> Any:
    if node is None:
        return None
    return next(iter(node.items[place : place + 1]), None) if is_item else node.entries.get(place)


def _shell(node: GraphNode) -> Json:
    try:
        return node.layout.shell(node.value) if node.layout and node.layout.is_data else kind_of(node.value)
    except (Unrecordable, TypeError):
        return kind_of(node.value)


def _new_node(shell: Json, state: Any = None) -> GraphNode:
    if isinstance(shell, str):
        return GraphNode(Lost(shell), None, is_stale=True)
    # The state's class, which has gained an `id`, has the name of the class that the user wrote.
    has_id = isinstance(shell, dict) and "id" in shell.get("value", ())
    value = decode(shell, [type(state)] if has_id else [])
    node = GraphNode(value, layout_of(value), is_stale=True)
    if node.layout and node.layout.has_fields and isinstance(shell["value"], dict):
        for name, default in node.layout.read(value)[1].items():  # of the fields that the class has gained
            if default is not None and not name.startswith(UNSET):
                node.entries[name] = _new_node(kind_of(default)) if layout_of(default) else default
            elif name not in shell["value"] | shell.get("private", {}):
                node.entries[name] = default
    return node


def _write_key(key: Any) -> Json:
    try:
        return encode(key)
    except Unrecordable:
        return {TAG: _LOST_KEY, "value": kind_of(key)}


def _read_key(written: Json) -> Any:
    is_lost = isinstance(written, dict) and written.get(TAG) == _LOST_KEY
    return Lost(written["value"]) if is_lost else decode(written)


def _digest(graph: ObjectGraph, node: GraphNode) -> str:
    """Of what a node itself held at kickoff."""

    def text(member: Any) -> str:
        return kind_of(member.value) if type(member) is GraphNode else dumps(_write_key(member))

    items, entries = graph.initial_parts(node)
    pairs = sorted(text(key) + text(member) for key, member in entries.items())
    return digest(*map(text, items), *pairs).translate(_NO_DIGITS)
