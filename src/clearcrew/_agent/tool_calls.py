"""Answering a model's tool calls: finding each one's handler, and keeping count of the calls that are refused."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import clearcrew._prompts as prompts
from clearcrew._agent.structured_output import read_arguments
from clearcrew._agent.tool_arguments import CallValues, freeze, has_words_of
from clearcrew._findings import LAYERS, Finding
from clearcrew._json import Json
from clearcrew._keys import scrub
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._runtime.own_effects import ConversationEffects, ToolTurn
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1
from clearcrew._text import clip, digest, format_list
from clearcrew._tool_names import are_alike, find_name, nearest_name
from clearcrew._types import Part, Reply, Request, ToolCall, ToolSpec
from clearcrew.errors import SetupError
from clearcrew.journal import Coworker, field_name
from clearcrew.models._written import describes, is_quoted_in

_MAX_SAME_REFUSALS = 3
_MAX_CALLS = 100  # that are run, of one reply
_MAX_AT_ONCE = 20
_MAX_FORCED = 3  # turns in which a small model can only call a tool that its task must use


@dataclass
class ToolRefused(Exception):
    """A call that does not run. The model is told `text`."""

    code: str
    text: str
    fix: str
    put_right_by: str | None = None  # the id of a span, if the record names one
    problem: str = ""  # what is wrong with the arguments, for a person
    is_harmless: bool = False  # nothing is lost without the call


def duplicate_call(name: str, fix: str, *, is_harmless: bool = False) -> ToolRefused:
    return ToolRefused("tool-unavailable", prompts.DUPLICATE.format(name=name), fix, is_harmless=is_harmless)


class ToolInvocation(NamedTuple):
    """One call by the model, and its place in the run."""

    call: ToolCall
    scope: Scope
    turn: str
    key: str
    given: Json  # the arguments as the model wrote them, or their text if it cannot be read
    remark: str | None = None  # what had to be done to read them
    problem: str | None = None  # why they cannot be read

    def arguments(self) -> dict[str, Any]:
        if self.problem:
            raise self.bad_arguments(f"The arguments cannot be read: {self.problem}")
        if not isinstance(self.given, dict):
            raise self.bad_arguments("The arguments must be a JSON object")
        return self.given

    def bad_arguments(self, problem: str) -> ToolRefused:
        text = prompts.BAD_ARGUMENTS.format(name=self.call.name, problem=problem)
        return ToolRefused(
            "tool-arguments", text, "Describe the tool's arguments more exactly.", problem=problem
        )


class ToolOutcome(NamedTuple):
    """What the model is told of a call."""

    text: str
    failed: bool = False
    is_answer: bool = False  # the text is the task's answer
    is_spare: bool = False  # the record says that an earlier answer of its turn was taken in its place
    is_loop: bool = False  # the model may call no more tools
    is_verbatim: bool = False  # the text is the tool's result, with none of the library's wording
    parts: Sequence[Part] = ()
    scope: Scope | None = None  # the call's own span
    remember: Callable[[], None] | None = None  # updates the handler, once all the turn's calls have ended
    typed: Any = None  # an answer that is of the task's type already
    arguments: str = ""  # as a user's tool got them
    images: Sequence[str] = ()  # as in `Message`


class PreparedCall(NamedTuple):
    """A call that has been checked, and can run."""

    run: Callable[[], Awaitable[ToolOutcome]]
    in_full: Callable[[], dict[str, Json]] | None = None  # its validated arguments, defaults included


class ToolHandler(ABC):
    """Something that a model can call: a user's tool, a coworker or a crew."""

    name: str  # as its author wrote it
    spec: ToolSpec
    digest: str  # of what the user wrote of `spec`, for the identity of the model's calls
    own_words = ""  # the user's words in `spec` that `digest` does not cover
    coworkers: Sequence[Coworker] = ()
    finds_duplicates = False  # among the calls of one reply. Else they are compared as the model wrote them
    gives_answer = False  # its result is the task's answer
    routing_arguments: Collection[str] = ()  # those that say who does the job, and not what it is

    @abstractmethod
    async def prepare(self, invocation: ToolInvocation) -> PreparedCall:
        """Raises `ToolRefused`. So may the call itself, if a person's edit spoils it."""

    @abstractmethod
    def close(self, scope: Scope) -> None:
        """An answer was accepted. Note what it was written over."""

    def spec_to_reach(self, tool: str) -> ToolSpec | None:
        """The calls of this handler that can lead to a call of `tool`, if any can."""
        return self.spec if tool == self.name else None


class _Checked(NamedTuple):
    invocation: ToolInvocation
    handler: ToolHandler | None
    verdict: PreparedCall | ToolRefused


class _OpenRefusal(NamedTuple):
    invocation: ToolInvocation
    meant: ToolHandler | None  # the handler that was called, or that an unknown name may stand for
    finding: Finding
    values: CallValues


class _AnswerParts:
    """The results that make up a task's answer. If one call gave none, the others wait while the model is told."""

    def __init__(self) -> None:
        self._by_call: dict[Hashable, list[ToolOutcome]] = {}
        self._wanted = 0  # a count, as the call that puts a failed one right may have other arguments

    def add(
        self, checked: Sequence[_Checked], outcomes: Sequence[ToolOutcome], *, waits: bool
    ) -> ToolOutcome | None:
        """Take in one reply's calls. Return the answer once it is whole, its parts in the order of their calls."""
        asked: set[Hashable] = set()
        given: dict[Hashable, list[ToolOutcome]] = {}
        for (invocation, handler, _), outcome in zip(checked, outcomes, strict=True):
            if handler and handler.gives_answer:
                asked.add(call := _as_written(invocation))
                if outcome.is_answer:
                    given.setdefault(call, []).append(outcome)
        if not given:
            return None
        self._by_call |= given
        self._wanted = max(self._wanted, len(self._by_call.keys() | asked))
        if waits and len(self._by_call) < self._wanted:
            return None
        first, *others = chain.from_iterable(self._by_call.values())
        self.clear()
        texts = dict.fromkeys([first.text, *(answer.text for answer in others if not answer.is_spare)])
        return first if len(texts) == 1 else ToolOutcome("\n\n".join(texts), is_answer=True)

    def clear(self) -> None:
        self._by_call, self._wanted = {}, 0


class Toolbox:
    """The handlers of one conversation."""

    def __init__(self, handlers: Sequence[ToolHandler] = ()) -> None:
        self.specs = [_with_own_name(handler) for handler in handlers]
        self.coworkers = [coworker for handler in handlers for coworker in handler.coworkers]
        self.identity = {field_name("tool", handler.spec.name): handler.digest for handler in handlers}
        for handler in handlers:
            if handler.own_words:
                self.identity[field_name("description", handler.spec.name)] = digest(handler.own_words)
        self._handlers = {handler.spec.name: handler for handler in handlers}
        self._open_refusals: list[_OpenRefusal] = []
        self._unmade: dict[str, Finding] = {}  # by the text of a call that did not run
        self._refusal_counts: Counter[Hashable] = Counter()  # of turns
        self._turn = ToolTurn(ConversationEffects(), 0, 0)
        self._answer_parts = _AnswerParts()
        self._times_needed: Counter[str] = Counter()  # by tool
        # Of the present reply
        self._admitted: list[Hashable] = []
        self._counted: set[Hashable] = set()
        self._reported: set[Hashable] = set()
        if len(self._handlers) < len(handlers):
            name = Counter(spec.name for spec in self.specs).most_common(1)[0][0]
            raise SetupError(f"Two tools of one agent are both called {name!r}. Rename one.")

    async def run_calls(
        self, calls: Sequence[ToolCall], scope: Scope, turn: str
    ) -> tuple[list[ToolOutcome], ToolOutcome | None]:
        """Run the calls at once. Return each one's outcome, and the task's answer if tools have given it.

        They are checked before, and remembered after, in their own order, so that timing decides nothing.
        """
        self._admitted, self._counted, self._reported = [], set(), set()
        if _lost_a_reply(scope, turn):
            self.settle()
        self._turn = self._turn._replace(number=self._turn.number + 1)
        # Not `at_once`, with which a pause would keep the later calls from running or asking.
        room = asyncio.Semaphore(_MAX_AT_ONCE)

        async def run(call: _Checked) -> ToolOutcome:
            async with room:
                return await self._run(call)

        with scope.run.own_effects.in_turn(scope.span, scope.path_of(turn), self._turn):
            checked = [
                await self._check(call, scope, turn, f"{turn}/tool:{n}") for n, call in enumerate(calls)
            ]
            outcomes = await gather_limited(run, checked)
        for call, outcome in zip(checked, outcomes, strict=True):
            if outcome.remember:
                outcome.remember()
            if self._open_refusals:
                self._resolve_refusals(call, outcome)
            if self._unmade and outcome.scope:
                made = call.invocation.call
                for text in [text for text in self._unmade if describes(text, made, self._handlers)]:
                    outcome.scope.resolve(self._unmade.pop(text))
        return outcomes, self._answer_parts.add(checked, outcomes, waits=not is_format_1(scope))

    def next_needed(self, tools: Sequence[str]) -> ToolSpec | None:
        """The call that leads to the first of `tools` within reach, and that has not been tried often."""
        for tool in tools:
            specs = (handler.spec_to_reach(tool) for handler in self._handlers.values())
            if self._times_needed[tool] < _MAX_FORCED and (spec := next(filter(None, specs), None)):
                self._times_needed[tool] += 1
                return spec
        return None

    def note_unmade_calls(self, reply: Reply, request: Request, call: Scope) -> None:
        """Calls in a reply's text did not run. Each is a finding until the model makes it, or quotes it."""
        from clearcrew.models._text_calls import find_unmade_calls  # its patterns are slow to compile

        for text in find_unmade_calls(reply, request):
            if text not in self._unmade:
                message = f"the model wrote a tool call as text, which did not run: {clip(text)}"
                fix = "Check the server's tool-call parser, or use a model with native tool calling."
                self._unmade[text] = call.add_finding(
                    "tool-arguments", message, fix, degrades=True, pending=True
                )

    def resolve_quoted_calls(self, answer: str, call: Scope) -> None:
        for text in [text for text in self._unmade if is_quoted_in(text, answer)]:
            call.resolve(self._unmade.pop(text))

    def close(self, scope: Scope) -> None:
        self._answer_parts.clear()
        for handler in self._handlers.values():
            handler.close(scope)

    def settle(self) -> None:
        """The model is being asked again, which must not repeat a side effect."""
        self._turn = self._turn._replace(times_asked=self._turn.times_asked + 1)

    async def _check(self, call: ToolCall, scope: Scope, turn: str, key: str) -> _Checked:
        name = find_name(call.name, self._handlers)
        handler = self._handlers[name] if name else None
        invocation = ToolInvocation(call._replace(name=name or call.name), scope, turn, key, call.arguments)
        try:
            schema = handler.spec.parameters if handler else {}
            given, remark = read_arguments(call.arguments or "{}", scope, turn, schema)
            invocation = invocation._replace(given=given, remark=remark)
        except ValueError as error:
            invocation = invocation._replace(problem=str(error))
        if refusal := _recorded_refusal(invocation):
            self._count_refusal(invocation, refusal)
            return _Checked(invocation, handler, refusal)
        try:
            if handler is None:
                text = prompts.NO_SUCH_TOOL.format(name=call.name, tools=format_list(self._handlers))
                fix = "Give the agent that tool, or name its own in the task."
                raise ToolRefused("tool-unavailable", text, fix)
            if not (scope.has_recorded(key) or scope.has_recorded(f"{key}/approval")):
                self._admit(invocation, handler)
            prepared = await handler.prepare(invocation)
            self._admitted.append(_as_written(invocation))
            return _Checked(invocation, handler, prepared)
        except ToolRefused as refusal:
            return _Checked(invocation, handler, self._count_refusal(invocation, refusal))

    def _admit(self, invocation: ToolInvocation, handler: ToolHandler) -> None:
        name = handler.spec.name
        if not handler.finds_duplicates and _as_written(invocation) in self._admitted:
            raise duplicate_call(
                name, "If the job is to be done several times, have each brief say which it is."
            )
        if len(self._admitted) >= _MAX_CALLS:
            text = prompts.TOO_MANY_CALLS.format(limit=_MAX_CALLS, name=name)
            raise ToolRefused(
                "tool-unavailable", text, "Let the tool take a list, or give the task a for_each."
            )

    def _count_refusal(self, invocation: ToolInvocation, refusal: ToolRefused) -> ToolRefused:
        """The refusal, or a loop if the model keeps making this call though it has been told."""
        call = _as_written(invocation)
        self._refusal_counts[call] += call not in self._counted
        self._counted.add(call)
        if self._refusal_counts[call] < _MAX_SAME_REFUSALS:
            return refusal
        return ToolRefused("loop", f"{refusal.text} {prompts.REFUSED_AGAIN}", refusal.fix)

    async def _run(self, checked: _Checked) -> ToolOutcome:
        if isinstance(checked.verdict, ToolRefused):
            return self._refuse(checked, checked.verdict)
        try:
            return await checked.verdict.run()
        except ToolRefused as refusal:
            return self._refuse(checked, self._count_refusal(checked.invocation, refusal))

    def _refuse(self, checked: _Checked, refusal: ToolRefused) -> ToolOutcome:
        invocation, handler, text = checked.invocation, checked.handler, scrub(refusal.text)
        name, is_loop = handler.name if handler else clip(invocation.call.name, 80), refusal.code == "loop"
        with invocation.scope.child(invocation.key, "tool", name) as scope:
            scope.set_request(invocation.call.arguments)
            scope.span.status = "failed"
            data: dict[str, Json] = {"refused": [refusal.code, refusal.fix]}
            scope.finish(text, data | {"harmless": True} if refusal.is_harmless else data)
            if (same := (_as_written(invocation), text)) in self._reported:  # one finding stands for all
                return ToolOutcome(text, failed=True, is_loop=is_loop)
            self._reported.add(same)
            message = text.removeprefix("Error: ").partition(prompts.ITS_RESULT)[0]
            finding = scope.add_finding(
                refusal.code, message, refusal.fix, degrades=not refusal.is_harmless, pending=not is_loop
            )
        if refusal.put_right_by:
            scope.run.findings.resolve(finding, refusal.put_right_by)
        elif not is_loop:
            meant = handler or self._guess_handler(invocation.call.name)
            self._open_refusals.append(
                _OpenRefusal(invocation, meant, finding, _values_of(invocation, handler))
            )
        return ToolOutcome(text, failed=True, is_loop=is_loop)

    def _guess_handler(self, unknown: str) -> ToolHandler | None:
        by_name = {handler.name: handler for handler in self._handlers.values()} | self._handlers
        if len(self._handlers) == 1:
            return next(iter(by_name.values()))
        return by_name.get(nearest_name(unknown, by_name) or "")

    def _resolve_refusals(self, checked: _Checked, outcome: ToolOutcome) -> None:
        """A call that ran, or that a person or a hook turned down, stands for those that the model got wrong."""
        invocation, handler, prepared = checked
        if not (outcome.scope and handler and isinstance(prepared, PreparedCall)):
            return
        forms = [CallValues(invocation.given)]
        if prepared.in_full:
            forms.append(CallValues(prepared.in_full()))
        still_open = []
        for refused in self._open_refusals:
            is_earlier = refused.invocation.turn != invocation.turn
            if is_earlier and _is_corrected_by(refused, handler, invocation, forms):
                outcome.scope.resolve(refused.finding)
            else:
                still_open.append(refused)
        self._open_refusals = still_open


def _lost_a_reply(scope: Scope, turn: str) -> bool:
    """Whether a resume has asked again for a turn whose reply was refused, cut off or empty."""
    old = scope.record.span_at(scope.path_of(turn)) if scope.record else None
    if not (scope.record and old):
        return False
    replies = sum(attempt.status == "ok" for attempt in scope.record.attempts_of[old.n])
    return replies > (old.output is not None)


def _as_written(invocation: ToolInvocation) -> Hashable:
    return invocation.call.name, freeze(invocation.given)


def _with_own_name(handler: ToolHandler) -> ToolSpec:
    """Providers take only Latin letters in a name, so the description tells of any other."""
    if handler.name.isascii():
        return handler.spec
    return handler.spec._replace(description=f"{handler.name}: {handler.spec.description}")


def _recorded_refusal(invocation: ToolInvocation) -> ToolRefused | None:
    """A call that was refused is never run on resume, since the model's next turn may have made it again."""
    recorded = invocation.scope.recorded_result(invocation.key)
    if recorded and isinstance(recorded.data, dict) and "refused" in recorded.data:
        code, fix = recorded.data["refused"]
        if code in LAYERS:  # else it was redacted
            put_right_by, is_harmless = recorded.data.get("put_right_by"), "harmless" in recorded.data
            return ToolRefused(code, recorded.text, fix, put_right_by, is_harmless=is_harmless)
    return None


def _values_of(invocation: ToolInvocation, handler: ToolHandler | None) -> CallValues:
    given = invocation.given
    if handler and isinstance(given, dict):
        given = {name: value for name, value in given.items() if name not in handler.routing_arguments}
    return CallValues(given)


def _is_corrected_by(
    refused: _OpenRefusal, handler: ToolHandler, later: ToolInvocation, forms: Sequence[CallValues]
) -> bool:
    """Whether a later call is a refused one put right. One of its `forms` must have all the refused values."""
    earlier, values = refused.invocation, refused.values
    if refused.meant is not handler:
        return False
    fitting = [form for form in forms if values.are_in(form)]
    if not (has_words_of(earlier.given, later.given) if earlier.problem else fitting):
        return False
    if earlier.call.name == handler.spec.name or are_alike(earlier.call.name, handler.name):
        return True
    # Under quite another name, only the values show that it is the same call.
    return bool(values) and any(form.are_in(values) for form in fitting)
