"""The turns in which a flow's code changed its objects, and going back and forth among them."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from clearcrew.flow._edits import ITEMS, Changes, GraphNode, Slot, Splice, Suffix, Undo, is_same, nodes_in
from clearcrew.flow._graph import ObjectGraph, Reusable

_NO_EDIT = object()


@dataclass(eq=False, slots=True)
class Turn:
    """The time from when one step's code reached for the state until another's did, and what changed in it.

    The code's place is given in marks. It makes one as it starts, at each use of `self.state` or of an
    attribute, and before and after each kickoff or model call.
    """

    author: int | None  # the number of the step's span. In a turn with none, any running code may write
    first: int = 0
    last: int | None = 0  # None if it is not known: then the turn lasts until its changes have been made
    waits: bool = False  # the last mark began a kickoff or a model call, so the code wrote no more
    is_branched: bool = False  # the code had threads or tasks of its own, which may write after any mark
    made: set[GraphNode] = field(default_factory=set)
    fills: Changes = field(default_factory=dict)
    changes: Changes = field(default_factory=dict)
    # Changed nodes that other running code could reach through a variable, and the steps of that code.
    unsure: set[GraphNode] = field(default_factory=set)
    suspects: list[int] = field(default_factory=list)
    still_held: set[GraphNode] = field(default_factory=set)  # of the unsure nodes, as the turn ended
    index: int = 0
    is_closed: bool = False  # all that the author wrote after the last mark is on record
    undo: Undo = field(default_factory=list)

    def reusable(self) -> Reusable:
        """A node at a place that other code may have filled is not offered."""
        offered: Reusable = defaultdict(deque)
        unplaced = set(self.made)
        for (holder, key), edit in [*self.changes.items(), *self.fills.items()]:
            for node in nodes_in(edit) if key is not ITEMS or holder not in self.unsure else ():
                if node in unplaced:
                    unplaced.remove(node)
                    offered[holder, key].append(node)
        return offered


class Conflict(Exception):
    """Code that runs again changes a slot in a way that cannot be joined with what is on record."""

    def __init__(self, slot: Slot, *, is_unsure: bool) -> None:
        self.slot, self.is_unsure = slot, is_unsure


Doubts = dict[Slot, list[Turn]]
"""Slots that an author may have written through a variable, with the turns in which they changed."""


class Timeline:
    """The turns from the first that may be gone over again. The nodes hold what they did at one of them."""

    def __init__(self, graph: ObjectGraph) -> None:
        self._graph = graph
        self.turns: list[Turn] = []
        self._applied = 0
        self._by_step: defaultdict[int | None, list[Turn]] = defaultdict(list)  # as the author or a suspect

    def append(self, turn: Turn) -> None:
        """Add a turn whose changes the nodes have already."""
        self.turns.append(turn)
        self._applied += 1
        for step in {turn.author, *turn.suspects}:
            self._by_step[step].append(turn)

    def forget(self) -> None:
        self.turns, self._applied = [], 0
        self._by_step.clear()

    def go_to(self, turn: Turn | None) -> None:
        """Go to the start of a turn, or else to the present."""
        wanted = self._position(turn) if turn else len(self.turns)
        while self._applied > wanted:
            self._applied -= 1
            self._graph.undo(self.turns[self._applied].undo)
        for passed in self.turns[self._applied : wanted]:
            self._graph.mark_stale(passed.made)  # they may hold a node that has been given another object
            passed.undo = self._graph.apply(passed.changes)
        self._applied = wanted

    def _position(self, turn: Turn) -> int:
        return turn.index - self.turns[0].index

    def doubts(self, turn: Turn) -> Doubts:
        """Those of a turn's author, from the turn until the author's next. With threads, in any turn."""
        found: Doubts = defaultdict(list)
        turns = self._by_step[turn.author]
        first = 0 if turn.is_branched else bisect_left(turns, turn.index, key=attrgetter("index"))
        for later in map(turns.__getitem__, range(first, len(turns))):
            if later is not turn and later.author == turn.author and not turn.is_branched:
                break
            for slot in later.changes if later is turn or turn.author in later.suspects else ():
                if slot[0] in later.unsure:
                    found[slot].append(later)
        return dict(found)

    def revise(
        self, turn: Turn, redone: Changes, doubts: Doubts, *, is_replay: bool, is_branched: bool
    ) -> bool:
        """Let a turn have the changes that its author made on running again. Return whether they differ.

        They may differ where no other code has built on them, as a timestamp does. Raises `Conflict` elsewhere.
        """
        revisions: Changes = {}
        for slot in turn.changes | redone:
            recorded, edit = turn.changes.get(slot, _NO_EDIT), redone.get(slot, _NO_EDIT)
            doubtful = doubts.get(slot, [])
            if is_same(recorded, edit) and (turn not in doubtful or _can_be_repeated(edit)):
                continue
            # Once no code held the object, the author could not write to it without another mark.
            is_over = doubtful and not is_branched and slot[0] not in doubtful[-1].still_held
            if doubtful and (
                is_replay or is_over or turn.is_closed or (edit is _NO_EDIT and turn in doubtful)
            ):
                continue  # the record has the author's change, in whichever turn
            if doubtful and edit is not _NO_EDIT:
                if not is_unrecorded_append(slot, edit, doubtful):
                    raise Conflict(slot, is_unsure=True)
                if turn in doubtful:
                    edit = Splice([*recorded.pieces, *edit.pieces[1:]])
            revisions[slot] = edit
        if revisions and not is_replay:
            self._check_nothing_builds_on(turn, revisions)
        turn.changes = {s: edit for s, edit in (turn.changes | revisions).items() if edit is not _NO_EDIT}
        return bool(revisions)

    def explain(self, conflict: Conflict, author: str) -> str:
        """Why the run is refused, to follow its name."""
        self.go_to(None)
        what = self._graph.describe(*conflict.slot)
        if conflict.is_unsure:
            return (
                f"cannot be resumed: {author} was stopped while it and other code could both change {what}, "
                "through a variable or a thread, so the journal cannot tell whether its change was made. "
                "Start a new run. In methods that run at once, do the work, and then write to self.state."
            )
        return (
            f"cannot be resumed: {author} now changes {what} otherwise than before it was stopped, and "
            "other code has changed that since. Undo the edit, or start a new run. A value that differs each "
            "time, such as the time, needs a field for each method."
        )

    def _check_nothing_builds_on(self, turn: Turn, revisions: Changes) -> None:
        kept = {node for edit in revisions.values() for node in nodes_in(edit)}
        dropped = {node for slot in revisions for node in nodes_in(turn.changes.get(slot))} & turn.made - kept
        for later in self.turns[self._position(turn) + 1 :]:
            for slot, edit in later.changes.items() if later.author != turn.author else ():
                if slot[0] in dropped:
                    raise Conflict(next(iter(revisions)), is_unsure=False)
                if slot in revisions and not (type(edit) is Splice and edit.appended):
                    raise Conflict(slot, is_unsure=False)


def is_unrecorded_append(slot: Slot, edit: Any, doubtful: list[Turn]) -> bool:
    """Whether an edit finishes a `state.items.append(work())` whose work had not ended.

    Then the list was held throughout, and has none of what is appended now.
    """
    edits = [turn.changes.get(slot) for turn in doubtful]
    if not all(type(each) is Splice and each.appended for each in [edit, *edits]):
        return False
    recorded = [member for each in edits if each for member in each.appended]
    is_held = all(slot[0] in turn.still_held for turn in doubtful)
    return is_held and not any(_may_be_equal(new, old) for new in edit.appended for old in recorded)


def _may_be_equal(one: Any, other: Any, depth: int = 0) -> bool:
    if type(one) is not GraphNode or type(other) is not GraphNode:
        return is_same(one, other)
    ones, others = one.members(), other.members()
    pairs = zip(ones, others, strict=False)
    return depth > 3 or (len(ones) == len(others) and all(_may_be_equal(*pair, depth + 1) for pair in pairs))


def _can_be_repeated(edit: Any) -> bool:
    """Whether it makes no difference if two pieces of code made this edit, or one. With a count, it does."""
    is_number = hasattr(type(edit), "__neg__") and type(edit) is not bool
    return not is_number and type(edit) not in (Splice, Suffix)
