"""Recording what a flow's code does to its objects, and letting unfinished code catch up with that on resume.

Methods and tools that run at once share one state, so what is committed as one ends may hold changes by
another, which has not ended and will run again. Those changes are never subtracted. The code runs again on the
objects as it saw them, turn by turn, while its changes are compared with the recorded ones and not made twice.
Past its last recorded turn, it works on the objects as they are now.
"""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from clearcrew._runtime.current import started_by, user_scope
from clearcrew._runtime.scope import Scope
from clearcrew.flow._commits import Commit, CommitReader, CommitWriter
from clearcrew.flow._edits import Changes, GraphNode, Lost, Undo, apply_edits, find_edits, is_same, reachable
from clearcrew.flow._graph import ObjectGraph, Reusable
from clearcrew.flow._timeline import Conflict, Doubts, Timeline, Turn, is_unrecorded_append

T = TypeVar("T")
_LONGEST_HOLD = 2  # seconds. The event loop, which ends a hold, may itself be waiting for the thread


class CannotResume(BaseException):
    """Like a pause, it passes through the user's `except Exception`."""


@dataclass(eq=False, slots=True)
class _Author:
    """The running code of a method, or of a step inside one, such as a tool."""

    number: int
    name: str
    marks: int = -1
    waits: bool = False  # for a kickoff or a model call
    open_calls: int = 0
    is_branched: bool = False  # it has threads or tasks of its own, so one may write while another waits
    is_held_back: bool = False
    has_changes: bool = False
    is_remaking: bool = False  # an object that it found ready the first time, so these uses are no marks
    # While it catches up: its recorded turns, and what it has done so far in the first of them.
    turns: deque[Turn] = field(default_factory=deque)
    draft: Changes = field(default_factory=dict)
    fills: Changes = field(default_factory=dict)
    undo: Undo = field(default_factory=list)
    reusable: Reusable | None = None
    doubts: Doubts = field(default_factory=dict)
    exposed: set[GraphNode] = field(default_factory=set)  # to other code, while its turn was shown


class Recorder:
    """At any moment the objects show either the present, or one recorded turn of code that is catching up."""

    def __init__(self, graph: ObjectGraph, scope: Scope, outputs: list[Any]) -> None:
        self.graph, self.writer = graph, CommitWriter(graph, scope.run.writer.redactor)
        self.values = self.writer.values
        self.is_replay = False
        self.marks_passed = 0  # by code that is catching up
        self.changed_by_effects: set[Scope] = set()  # the scopes around a side effect that changed the state
        self._scope, self._outputs = scope, outputs
        self._timeline = Timeline(graph)
        self._authors: dict[Scope, _Author] = {}
        self._recorded: dict[int, deque[Turn]] = {}  # the turns of steps that may yet run again
        self._turn: Turn | None = Turn(None)  # the live one
        self._author: _Author | None = None  # of the live turn
        # The same, but None while a turn ends. It is read without the lock.
        self._owner: _Author | None = None
        # The nodes that other code than the live turn's author holds in variables. None stands for all.
        self._held: Container[GraphNode] | None = None
        self._staged: _Author | None = None  # whose recorded turn the objects show
        self._last_staged: _Author | None = None  # if no other code has had a turn since
        self._may_go_ahead = threading.Event()
        self._may_go_ahead.set()
        self._turn_count = 0
        self._uncommitted: list[Turn] = []
        self._revised: dict[Turn, Changes] = {}
        self._loose_fills: Changes = {}
        self._refusal: CannotResume | None = None
        self._lock = threading.RLock()

    # Starting from a record

    def restore(
        self, commits: Sequence[Commit], runs_again: Container[int], failed: Container[int]
    ) -> CommitReader:
        """Bring the objects to the last commit. Steps are given by the numbers of their spans."""
        reader = CommitReader(self.graph, self.writer, commits)
        recorded: defaultdict[int, deque[Turn]] = defaultdict(deque)
        for turn in reader.turns():
            apply_edits(turn.fills)
            turn.undo = self.graph.apply(turn.changes)
            self._turn_count += 1
            if turn.author and turn.author in runs_again:
                turns = recorded[turn.author]
                while (
                    turns
                    and turns[-1].last is not None
                    and turns[-1].first >= turn.first
                    and not turns[-1].changes
                ):
                    turns.pop()  # a later attempt has been there again
                if turns:
                    turns[-1].is_closed = not turn.is_branched
                turn.is_closed = turn.waits
                turns.append(turn)
            if recorded:
                self._timeline.append(turn)
        for author, turns in recorded.items():
            # Code that failed on what it read would only fail again.
            while (
                author in failed and turns and not turns[-1].changes and not self._timeline.doubts(turns[-1])
            ):
                turns.pop()
        self._recorded = dict(recorded)
        self.graph.refresh()
        if self.is_replay:
            self._turn = None
        return reader

    @property
    def made_again(self) -> set[GraphNode]:
        """The nodes whose objects will be made by code that runs again."""
        return {node for turns in self._recorded.values() for turn in turns for node in turn.made}

    def is_catching_up(self, step: int, *, is_patient: bool = True) -> bool:
        """Whether a step's code has yet to reach its last mark or, if `is_patient`, may yet write after it."""
        with self._lock:
            author = next((author for author in self._authors.values() if author.number == step), None)
            if author is None or not author.turns:
                return bool(self._recorded.get(step))
            turn = author.turns[-1]
            if len(author.turns) > 1 or turn.last is None or author.marks < turn.last:
                return True
            if not is_patient or author.is_held_back:
                return False
            return bool(author.doubts or (turn.changes and not author.draft and not self.graph.has_changed()))

    @contextlib.contextmanager
    def holding_back(self) -> Iterator[None]:
        """In the block, a thread that has caught up waits at its next use of the state, while others do."""
        self._may_go_ahead.clear()
        try:
            yield
        finally:
            self._may_go_ahead.set()

    def _hold_back(self, author: _Author) -> None:
        turns = list(author.turns)
        if turns and (turns[-1].last is None or author.marks < turns[-1].last):
            return
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            author.is_held_back = not author.is_branched
            if not self._may_go_ahead.wait(_LONGEST_HOLD):
                self._may_go_ahead.set()
            author.is_held_back = False

    def show_present(self) -> None:
        with self._lock:
            if not self._turn:
                self._suspend()
                self._begin_turn(None)

    def stop(self) -> None:
        """Leave the objects as they are now, and the nodes with them."""
        with self._lock:
            self._suspend()
            self._authors.clear()
            self._timeline.go_to(None)
            self.graph.refresh()

    def add_value(self, value: Any) -> Any:
        """Watch a method's value that is in no commit, as if it had been there at kickoff."""
        with self._lock:
            member = self._suspend(value) if self._turn else value
            if not self.is_replay:
                self._begin_turn(None)
            self.values.append(member)
            return member

    def value_of(self, member: Any) -> Any:
        with self._lock:
            return self.graph.value_of(member)

    # What the user's code does

    def use(self, access: Callable[[], T]) -> T:
        """Around each use of the state or of an attribute."""
        author = self._author_of(user_scope.get())
        if starter := self._author_of(started_by.get()):
            starter.is_branched = True
        if author:
            if not self._may_go_ahead.is_set():
                self._hold_back(author)
            self._mark(author)
        value = access()
        if author is None or self._owner is not author:  # a thread of its own, or overtaken just now
            with self._lock:
                self._held = None
                if self._staged and self._staged is not (author or starter):
                    self._staged.exposed |= reachable([self.graph.state, self.graph.attributes])
        return value

    def begin_remaking(self) -> None:
        if author := self._author_of(user_scope.get()):
            author.is_remaking = True

    def end_remaking(self, lost: Any, value: Any) -> None:
        with self._lock:
            if author := self._author_of(user_scope.get()):
                author.is_remaking = False
            if type(lost) is GraphNode and type(lost.value) is Lost and not self.graph.watches(value):
                self.graph.supply(lost, value)

    def enter(self, step: Scope) -> None:
        with self._lock:
            # A step of a linked run must not be taken for the step that has its number in this run.
            number = step.span.n if step.run is self._scope.run else -step.span.n
            turns = self._recorded.pop(number, deque())
            self._authors[step] = author = _Author(number, step.span.name, turns=turns)
            self._mark(author)

    def wait(self, scope: Scope) -> None:
        if author := self._author_of(scope):
            author.open_calls += 1
            author.is_branched |= author.open_calls > 1 or started_by.get() is not None
            self._mark(author, waits=not author.is_branched)

    def go_on(self, scope: Scope, *, succeeded: bool) -> None:
        author = self._author_of(scope)
        if author is None:
            return
        author.open_calls -= 1
        if succeeded:
            self._mark(author)
        else:  # no mark: on resume the code waits here again, and may then get further
            with self._lock:
                author.waits = False
                if self._turn and self._author is not author:
                    self._suspend()
                    self._begin_turn(None)

    def leave(self, step: Scope, *, succeeded: bool) -> None:
        """A step inside a method may not run again even if it failed, so what it changed is committed."""
        with self._lock:
            author = self._authors.get(step)
            if author is None:
                return
            if succeeded:
                self._settle_all(author)
            elif author.turns and author.exposed:
                self._suspend()
                self._check_undisturbed(author)
            self._remove(step)
            is_method = step.parent and step.parent.parent is self._scope
            if author.has_changes and not (is_method or self.is_replay) and (succeeded or not self._refusal):
                is_linked = step.run is not self._scope.run
                if step.span.once:
                    self.changed_by_effects.update(self._authors if is_linked else step.ancestors())
                commit = self.commit()
                with self._scope.child(f"state#{commit['commit']}", "code", "the state") as scope:
                    scope.finish("", {"state": commit})
                if is_linked:  # before the step's result, which another writer commits
                    self._scope.run.writer.commit_now()

    def finish(self, step: Scope, value: Any) -> tuple[Any, bool]:
        """End a method's code. Return its value as a member, and whether that is new. Call `commit` next."""
        with self._lock:
            author = self._authors[step]
            self._mark(author)
            self._settle_all(author)
            if self.is_replay:
                self._remove(step)
                return value, True
            if self._author is not author:
                self._begin_turn(author)
            member = self._remove(step, value)
            self.values.append(member)
            return member, type(member) is not GraphNode or member.number is None

    def commit(self) -> Commit:
        with self._lock:
            self.raise_if_refused()
            if not self._recorded and not any(author.turns for author in self._authors.values()):
                self._timeline.forget()
            forgotten = [] if self._timeline.turns or self._loose_fills else self.graph.sweep(self.values)
            turns, revised = self._uncommitted, self._revised
            self._uncommitted, self._revised = [], {}
            return self.writer.write(turns, revised, forgotten)

    def refuse(self, reason: str) -> CannotResume:
        """From now on nothing more is committed."""
        self._refusal = self._refusal or CannotResume(reason)
        return self._refusal

    def raise_if_refused(self) -> None:
        if self._refusal:
            raise self._refusal

    def _author_of(self, scope: Scope | None) -> _Author | None:
        while scope and scope not in self._authors and not scope.span.digest:
            scope = scope.parent
        return self._authors.get(scope) if scope else None

    def _mark(self, author: _Author, *, waits: bool = False) -> None:
        # Waiting for a lock between the two halves of `self.n += 1` would let another method in.
        mark = author.marks + (not author.is_remaking)
        if self._owner is not author:
            with self._lock:
                self.raise_if_refused()
                self._catch_up(author, mark, waits)
                if not author.turns and self._author is not author and not self.is_replay:
                    self._take_turn(author)
        author.marks, author.waits = author.marks + (not author.is_remaking), waits

    def _remove(self, step: Scope, value: Any = None) -> Any:
        author = self._authors[step]
        member = self._suspend(value)
        del self._authors[step]
        self._loose_fills |= author.fills
        last = self._uncommitted[-1] if self._uncommitted else None
        is_idle = last and last.author == author.number and not (last.changes or last.fills)
        if is_idle and author.marks == 0 and not self._timeline.turns:  # a tool that never used the state
            self._uncommitted.pop()
            self._turn_count -= 1
        if not self.is_replay:
            self._begin_turn(None)
        return member

    # Live turns

    def _take_turn(self, author: _Author) -> None:
        if self._author or not self._turn or self._turn.suspects:  # else no code of the flow's has run in it
            self._suspend()
        self._begin_turn(author)

    def _begin_turn(self, author: _Author | None) -> None:
        self._timeline.go_to(None)
        self.graph.refresh()
        suspects = [
            other.number for other in self._authors.values() if other is not author and not other.waits
        ]
        self._turn = Turn(author.number, author.marks + 1) if author else Turn(None)
        self._turn.suspects = suspects
        self._held = None
        if author and suspects:
            held = self.graph.held_outside(self._outputs)
            self._held = None if self.graph.has_changed() else held
        self._author = self._owner = author
        self._last_staged = None

    def _end_turn(self, turn: Turn, value: Any) -> Any:
        author, self._author, self._owner, self._turn = self._author, None, None, None
        fills, turn.changes, turn.undo, member = self.graph.scan(value)
        turn.fills, self._loose_fills = self._loose_fills | fills, {}
        if author:
            turn.last, turn.waits, turn.is_branched = author.marks, author.waits, author.is_branched
        if turn.suspects:
            turn.unsure = {node for node, _ in turn.changes if self._held is None or node in self._held}
        if turn.unsure:
            turn.still_held = turn.unsure & self.graph.held_outside(self._outputs)
        else:
            turn.suspects = []
        for other in self._authors.values():
            other.has_changes |= bool(turn.changes) and (other is author or other.number in turn.suspects)
            if other.turns and other.number in turn.suspects:
                self._check_not_made_twice(other, turn)
        self._keep(turn)
        return member

    def _keep(self, turn: Turn) -> None:
        is_empty = not (turn.changes or turn.fills)
        last = self._uncommitted[-1] if self._uncommitted else None
        if is_empty and last and last.author == turn.author and turn.first:
            last.last, last.waits, last.is_branched = turn.last, turn.waits, turn.is_branched
        elif turn.author or not is_empty:
            turn.index = self._turn_count
            self._turn_count += 1
            self._uncommitted.append(turn)
            if self._timeline.turns:
                self._timeline.append(turn)

    def _suspend(self, value: Any = None) -> Any:
        """Take in what has changed, and leave the objects to be refreshed."""
        if self._turn:
            return self._end_turn(self._turn, value)
        if author := self._staged:
            self._staged = None
            fills, changes, undo, _ = self.graph.scan(reusable=author.reusable)
            now = {node: node.copy_parts() for node, _ in author.draft | changes} if author.draft else {}
            self.graph.undo(author.undo + undo)
            edits = (find_edits(node, node, *parts).items() for node, parts in now.items())
            author.draft = {slot: edit for each in edits for slot, edit in each} if now else changes
            author.fills |= fills
        return None

    # Recorded turns

    def _catch_up(self, author: _Author, mark: int, waits: bool) -> None:
        self.marks_passed += bool(author.turns)
        while author.turns and self._has_passed(author, mark, waits):
            self._settle(author)
        if author.turns and self._staged is not author:
            self._suspend()
            turn = author.turns[0]
            self._timeline.go_to(turn)
            if author.reusable is None:
                author.reusable, author.doubts = turn.reusable(), self._timeline.doubts(turn)
            self._staged, author.undo = author, self.graph.apply(author.draft)
            self.graph.refresh()
            others = (other for other in self._authors.values() if other is not author)
            if self._last_staged is not author and any(not (o.waits or o.is_held_back) for o in others):
                author.exposed |= self.graph.held_outside(self._outputs)
            self._last_staged = author

    def _has_passed(self, author: _Author, mark: int, waits: bool) -> bool:
        turn = author.turns[0]
        if turn.last is None:
            self._suspend()
            return turn.changes.keys() <= author.draft.keys()
        if self.is_replay and len(author.turns) == 1:
            return False
        return mark > turn.last or (waits and mark == turn.last and len(author.turns) == 1)

    def _settle(self, author: _Author) -> None:
        self._suspend()
        self._check_undisturbed(author)
        self.raise_if_refused()
        turn = author.turns.popleft()
        self._timeline.go_to(turn)
        doubts = self._timeline.doubts(turn) if author.reusable is None else author.doubts
        try:
            differs = self._timeline.revise(
                turn, author.draft, doubts, is_replay=self.is_replay, is_branched=author.is_branched
            )
        except Conflict as conflict:
            raise self.refuse(self._timeline.explain(conflict, author.name)) from None
        if differs or author.fills:
            self._revised[turn] = self._revised.get(turn, {}) | author.fills
            author.has_changes = True
        author.draft, author.fills, author.reusable, author.doubts = {}, {}, None, {}

    def _check_undisturbed(self, author: _Author) -> None:
        """What other code writes through a variable while a recorded turn is shown would pass for its author's."""
        recorded = author.turns[0].changes
        for slot, edit in author.draft.items() if not self.is_replay else ():
            if slot[0] in author.exposed and not (slot in recorded and is_same(recorded[slot], edit)):
                self.refuse(
                    f"cannot go on: other code may have changed {self.graph.describe(*slot)} through a variable "
                    f"while {author.name} caught up. Nothing wrong was recorded, so try to resume it again."
                )

    def _settle_all(self, author: _Author) -> None:
        while author.turns:
            self._settle(author)

    def _check_not_made_twice(self, author: _Author, live: Turn) -> None:
        """Code that is catching up may write through a variable while other code has the turn."""
        for slot, doubtful in author.doubts.items():
            edit = live.changes.get(slot)
            if (
                slot in live.changes
                and slot[0] in live.unsure
                and not is_unrecorded_append(slot, edit, doubtful)
            ):
                self.refuse(self._timeline.explain(Conflict(slot, is_unsure=True), author.name))
