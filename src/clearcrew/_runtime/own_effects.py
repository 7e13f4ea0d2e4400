"""The side effects that a run has had so far, and which of them a new step would do over.

A model that is asked again tends to start over, and so do the coworkers that it turns to. Until then, and unless
something has failed, an equal call is the model's own choice, as in polling.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from clearcrew._own_names import OwnName, is_same_tool, may_be_same_tool, own_name
from clearcrew._runtime.doubt import is_task_function
from clearcrew._runtime.retries import Try
from clearcrew._text import digest
from clearcrew._types import StepResult
from clearcrew.journal import Identity, SpanRow


@dataclass(slots=True, eq=False)
class ConversationEffects:
    """Those that a conversation has led to, by tool and form. It owns them, so their results go when it does."""

    by_call: dict[tuple[str, str], list[OwnEffect]] = field(default_factory=dict)


class ToolTurn(NamedTuple):
    """A model's reply that calls tools."""

    conversation: ConversationEffects
    number: int
    times_asked: int  # by the library, in that conversation so far


class TryForms(NamedTuple):
    """The digests by which a step is known in a job that is tried again."""

    kept: list[str]  # with its result
    same: list[str]  # of an earlier step whose result stands for it
    alike: list[str]  # of an earlier call of a tool of that name, on whichever server

    @classmethod
    def of(
        cls,
        step: SpanRow,
        identity: Identity | None,
        authors_name: str | None,
        forms: Sequence[str],
        jobs: Sequence[str],
    ) -> TryForms:
        def under(*name: str) -> list[str]:
            return [digest(step.kind, *name, form, *jobs) for form in forms]

        plain = under(authors_name or step.name)
        if not authors_name:
            return cls(plain, plain, [])
        own, anywhere = OwnName.read(own_name(step.name, identity)), under("any server", authors_name)
        exact = under(str(own._replace(is_renamed=False)))
        # The first release kept only the plain forms.
        return cls([*exact, *anywhere], exact if own.is_renamed else [*exact, *plain], [*anywhere, *plain])

    def may_be_among(self, tries: Sequence[Try]) -> bool:
        return any(form in asked for form in self.alike for each in tries for asked, _ in each.untaken())


@dataclass(slots=True, eq=False)
class OwnEffect:
    step: SpanRow
    request: str
    around: Sequence[SpanRow]  # innermost first
    is_once: bool
    own_name: str = ""
    turns: dict[ConversationEffects, ToolTurn] = field(default_factory=dict)  # those that led to it
    earlier: Sequence[OwnEffect] = ()  # the like steps of the same conversation, job or task
    result: StepResult | None = None
    first_result: StepResult | None = None  # of the step that it is a second try at
    in_failed_kickoff: SpanRow | None = None  # the like step, if another step made this kickoff before
    has_raised: bool = False
    has_passed_key: bool = False  # to a later step

    @property
    def has_failed(self) -> bool:
        return self.has_raised or bool(self.result and "failure" in self.result.data)

    def sent_back(self) -> list[OwnEffect]:
        """Of a Step: its results in earlier rounds of the same kickoff, the latest first."""
        if not is_task_function(self.step):
            return []
        return [old for old in reversed(self.earlier) if old.result and old.around[1] is self.around[1]]

    def standing_result(self) -> StepResult | None:
        """An unmarked Step that is sent back gets no note, so with the same arguments it has nothing new to do."""
        latest = next(iter(self.sent_back()), None)
        return latest.result if latest and self.is_once and latest.request == self.request else None

    def may_do_over(self, *, allow_repeats: bool) -> bool:
        """Whether this call is a second try at one that succeeded, on a server that may or may not be the same."""
        return any(
            old.is_once
            and old.result
            and not old.has_failed
            and self.does_over(old, allow_repeats=allow_repeats)
            for old in self.earlier
            if may_be_same_tool(old.own_name, self.own_name) and not is_same_tool(old.own_name, self.own_name)
        )

    def does_over(self, old: OwnEffect, *, allow_repeats: bool) -> bool:
        """Whether this step is a second try at an earlier one, and not a deed of its own."""
        if old.request == self.request and old in self.sent_back():
            return True
        if any(span.status == "failed" for span in old.around):
            return True
        shared = [(old.turns[each], turn) for each, turn in self.turns.items() if each in old.turns]
        if old.has_failed:
            return any(then.number < now.number for then, now in shared)
        return not allow_repeats and any(then.times_asked < now.times_asked for then, now in shared)


class OwnEffects:
    """A resumed run fills this again as it goes over its record. Tools' calls are alike if they share a form."""

    def __init__(self) -> None:
        # By the id of the span around the turn, and its path.
        self._turns: dict[tuple[str | None, str], ToolTurn] = {}
        self._by_job: dict[tuple[str | None, str | None], list[OwnEffect]] = {}  # and by task
        self._keys: dict[str, tuple[SpanRow, str]] = {}  # by span id

    @contextlib.contextmanager
    def in_turn(self, around: SpanRow, path: str, turn: ToolTurn) -> Iterator[None]:
        self._turns[around.span_id, path] = turn
        try:
            yield
        finally:
            del self._turns[around.span_id, path]

    def add(self, effect: OwnEffect, forms: Sequence[str], jobs: Sequence[str]) -> None:
        """`jobs` tell the step from others in a delegation or a kickoff, should that be made again."""
        step, around = effect.step, effect.around
        # A resume does not go into a finished step, so a key may depend on nothing inside another one.
        near = around if effect.is_once else itertools.takewhile(lambda span: not span.digest, around)
        effect.turns = {turn.conversation: turn for turn in self._turns_of([step, *near])}
        calls = {(OwnName.read(effect.own_name).tool, form) for form in forms}
        lists = [each.by_call.setdefault(call, []) for each in effect.turns for call in sorted(calls)]
        if is_task_function(step):  # its kickoff is its job too, as the manager may send it back
            jobs = [*(jobs if effect.is_once else ()), around[1].span_id]
            lists += [self._by_job.setdefault((job, step.task), []) for job in dict.fromkeys(jobs)]
        effect.earlier = list(dict.fromkeys(old for each in lists for old in each))
        for each in lists:
            each.append(effect)

    def done_before(
        self, name: str, forms: Sequence[str], around: Sequence[SpanRow], path: str
    ) -> OwnEffect | None:
        """A call that succeeded before the model of the turn at `path`, or one above it, was asked again.

        `name` is the tool's own name.
        """
        tool = OwnName.read(name).tool
        for turn in [self._turns[around[0].span_id, path], *self._turns_of(around)]:
            for form in forms:
                for old in turn.conversation.by_call.get((tool, form), ()):
                    is_earlier = old.turns[turn.conversation].times_asked < turn.times_asked
                    is_done = old.is_once and old.result and not old.has_failed
                    if is_earlier and is_done and is_same_tool(old.own_name, name):
                        return old
        return None

    def pass_key(self, effect: OwnEffect, run_id: str, *, allow_repeats: bool) -> None:
        """A second try takes the first one's idempotency key. Each earlier step stands for one later step."""
        if effect.in_failed_kickoff:
            self._keys[effect.step.span_id] = effect.in_failed_kickoff, run_id
        for old in effect.earlier:
            if not old.has_passed_key and effect.does_over(old, allow_repeats=allow_repeats):
                old.has_passed_key, effect.first_result = True, old.result
                self._keys[effect.step.span_id] = self.first_try(old.step) or (old.step, run_id)
                return

    def pass_key_between_tries(
        self, step: SpanRow, run_id: str, asked: Sequence[str], tries: Sequence[Try]
    ) -> None:
        """The same for a job that is made again. A try keeps the key, as a resume may not go into its steps."""
        forms = [digest("key", each, step.task or "") for each in asked]
        if earlier := next(filter(None, [each.take(forms) for each in tries]), None):
            span_id, path, its_run = earlier.data["key"]
            self._keys[step.span_id] = replace(step, span_id=span_id, path=path), its_run
        first, run_id = self.first_try(step) or (step, run_id)
        for each in tries:
            each.done.append((forms, StepResult("", {"key": [first.span_id, first.path, run_id]})))

    def first_try(self, step: SpanRow) -> tuple[SpanRow, str] | None:
        """The step whose idempotency key this one has taken, and the id of its run."""
        return self._keys.get(step.span_id)

    def _turns_of(self, spans: Iterable[SpanRow]) -> Iterator[ToolTurn]:
        for span in spans:
            if turn := self._turns.get((span.parent_id, span.path.rpartition("/")[0])):
                yield turn
