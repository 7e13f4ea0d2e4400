"""Answering a model's tool calls: checking each one, running it as a step, and keeping count of failures."""

from __future__ import annotations

import asyncio
import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from inspect import formatannotation
from types import UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

import pydantic_core
from pydantic import ValidationError

import clearcrew._prompts as prompts
from clearcrew._agent.parts import library
from clearcrew._exceptions import error_text
from clearcrew._findings import Finding
from clearcrew._json import dumps, format_problems, read_json
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._runtime.hooks import (
    HOOKS,
    ToolCallHookContext,
    run_after_tool_hooks,
    run_before_tool_hooks,
    run_checks,
)
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import format_exception, request_approval, run_effect
from clearcrew._text import clip, digest, format_list
from clearcrew._threads import call_user, may_abandon
from clearcrew._types import Part, StepResult, ToolCall, ToolSpec
from clearcrew.errors import JournalError, RunChanged, SetupError
from clearcrew.journal import LIBRARY, Coworker, field_name
from clearcrew.tools._base import BaseTool

_MAX_SAME_REFUSALS = 3
_MAX_SAME_RESULTS = 3  # polling is fine while the result changes
_EMPTY_RESULTS = {"", "null", "[]", "{}"}
_FIXES = {
    "tool-error": "Fix the tool, not the prompt.",
    "tool-timeout": "Check whether the call took effect, and raise the tool's timeout if it is just slow.",
}


@dataclass
class ToolRefused(Exception):
    """A call that does not run. The model is told `text`."""

    code: str
    text: str
    fix: str


class ToolInvocation(NamedTuple):
    """One call by the model, and its place in the run."""

    call: ToolCall
    scope: Scope
    turn: str
    key: str

    def parse_arguments(self) -> tuple[dict[str, Any], str | None]:
        """The arguments, and a remark if they were in prose. A repair is a guess, and must not reach a tool."""
        try:
            arguments, remark = read_json(self.call.arguments or "{}", repair=False)
        except ValueError as error:
            raise self.bad_arguments(f"The arguments cannot be read: {error}") from None
        if not isinstance(arguments, dict):
            raise self.bad_arguments("The arguments must be a JSON object")
        return arguments, remark

    def bad_arguments(self, problem: str) -> ToolRefused:
        text = prompts.BAD_ARGUMENTS.format(name=self.call.name, problem=problem)
        return ToolRefused("tool-arguments", text, "Describe the tool's arguments more exactly.")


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
    typed: Any = None  # an answer that is of the task's type already


def answer_among(outcomes: Sequence[ToolOutcome]) -> ToolOutcome | None:
    """The task's answer, if tools gave it. Several are all part of it, in the order of their calls."""
    answers = [outcome for outcome in outcomes if outcome.is_answer]
    if not answers:
        return None
    texts = dict.fromkeys(answer.text for answer in answers if answer is answers[0] or not answer.is_spare)
    return answers[0] if len(texts) == 1 else ToolOutcome("\n\n".join(texts), is_answer=True)


class ToolHandler(ABC):
    """Something that a model can call: a user's tool, a coworker or a crew."""

    name: str
    spec: ToolSpec
    digest: str  # of what the user wrote of `spec`, for the identity of the model's calls
    own_words = ""  # what the user put in a built-in tool's description
    coworkers: Sequence[Coworker] = ()

    @abstractmethod
    async def run(self, invocation: ToolInvocation) -> ToolOutcome: ...

    @abstractmethod
    def close(self, scope: Scope) -> None:
        """An answer was accepted. If it was written over a failure, degrade the run."""


class Toolbox:
    """The handlers of one conversation."""

    def __init__(self, handlers: Sequence[ToolHandler] = ()) -> None:
        self.specs = [handler.spec for handler in handlers]
        self.coworkers = [coworker for handler in handlers for coworker in handler.coworkers]
        self.identity = {field_name("tool", handler.spec.name): handler.digest for handler in handlers}
        for handler in handlers:
            if handler.own_words:
                self.identity[field_name("description", handler.spec.name)] = digest(handler.own_words)
        self._handlers = {handler.spec.name: handler for handler in handlers}
        # By tool, or "" for an unknown name: the turn and finding of a refusal that no later call has made good.
        self._open_refusals: dict[str, tuple[str, list[Finding]]] = {}
        self._refusal_counts: dict[tuple[str, str], int] = {}
        if len(self._handlers) < len(handlers):
            name = Counter(spec.name for spec in self.specs).most_common(1)[0][0]
            raise SetupError(f"Two tools of one agent are both called {name!r}. Rename one.")

    async def run_calls(self, calls: Sequence[ToolCall], scope: Scope, turn: str) -> list[ToolOutcome]:
        """The calls run at once, and every call gets an outcome."""
        invocations = [ToolInvocation(call, scope, turn, f"{turn}/tool:{n}") for n, call in enumerate(calls)]
        return await gather_limited(self._run, invocations)

    def close(self, scope: Scope) -> None:
        for handler in self._handlers.values():
            handler.close(scope)

    async def _run(self, invocation: ToolInvocation) -> ToolOutcome:
        name = self._resolve_name(invocation.call.name)
        invocation = invocation._replace(call=invocation.call._replace(name=name))
        handler = self._handlers.get(name)
        try:
            if handler is None:
                text = prompts.NO_SUCH_TOOL.format(name=name, tools=format_list(self._handlers))
                raise ToolRefused(
                    "tool-unavailable", text, "Give the agent that tool, or name its own in the task."
                )
            outcome = await handler.run(invocation)
        except ToolRefused as refusal:
            return self._refuse(invocation, handler, refusal)
        for key in (name, ""):  # any tool that runs makes up for a wrong name
            if key in self._open_refusals and self._open_refusals[key][0] != invocation.turn:
                invocation.scope.resolve(*self._open_refusals.pop(key)[1])
        return outcome

    def _resolve_name(self, name: str) -> str:
        """A slip of case does not name another tool."""
        if name in self._handlers:
            return name
        alike = [known for known in self._handlers if known.lower() == name.lower()]
        return alike[0] if len(alike) == 1 else name

    def _refuse(
        self, invocation: ToolInvocation, handler: ToolHandler | None, refusal: ToolRefused
    ) -> ToolOutcome:
        call = invocation.call
        times = self._refusal_counts.get((call.name, call.arguments), 0) + 1
        self._refusal_counts[call.name, call.arguments] = times
        if times >= _MAX_SAME_REFUSALS:
            refusal = ToolRefused("loop", f"{refusal.text} {prompts.REFUSED_AGAIN}", refusal.fix)
        with invocation.scope.child(
            invocation.key, "tool", handler.name if handler else clip(call.name, 80)
        ) as scope:
            scope.set_request(call.arguments)
            scope.fail(refusal.text)
            finding = scope.add_finding(
                refusal.code,
                refusal.text.removeprefix("Error: "),
                refusal.fix,
                degrades=True,
                pending=refusal.code != "loop",
            )
        if refusal.code != "loop":
            key = call.name if handler else ""
            self._open_refusals[key] = invocation.turn, [*self._open_refusals.get(key, ("", []))[1], finding]
        return ToolOutcome(refusal.text, failed=True, is_loop=refusal.code == "loop")


class _OpenFailure(NamedTuple):
    """A tool's failure that stands until a call with the same arguments succeeds in a later turn.

    If the tool had only objected to its input, `arguments` is None, and any later success clears it.
    """

    turn: str
    arguments: str | None
    step: Scope


class UserToolHandler(ToolHandler):
    """A user's tool, in one conversation."""

    def __init__(self, tool: BaseTool) -> None:
        self.tool, self.name, self.spec = tool, tool.name, tool._spec()
        if _is_described_by_library(type(tool)):
            self.digest, self.own_words = LIBRARY, tool._own_words()
        else:
            self.digest = digest(dumps(self.spec))
        self._uses = 0
        self._empty_call: Scope | None = None  # the latest call, if it returned nothing
        self._results: dict[str, tuple[str, int]] = {}  # by arguments: the last result, and its repeats
        self._in_doubt: set[str] = set()  # the arguments of calls that timed out
        self._failures: list[_OpenFailure] = []

    async def run(self, invocation: ToolInvocation) -> ToolOutcome:
        if HOOKS["before tool"] or HOOKS["after tool"]:
            return await self._run_with_hooks(invocation)
        return await self._run(invocation)

    async def _run_with_hooks(self, invocation: ToolInvocation) -> ToolOutcome:
        given, scope = invocation.parse_arguments()[0], invocation.scope
        context = ToolCallHookContext(
            tool_name=self.spec.name, tool_input=given, tool=self.tool, **scope.definitions
        )
        if await run_before_tool_hooks(context, scope, invocation.key):
            call = invocation.call._replace(arguments=dumps(context.tool_input))
            outcome = await self._run(invocation._replace(call=call))
        else:
            scope.child(invocation.key, "tool", self.name).skip("a hook blocked it")
            outcome = ToolOutcome(
                prompts.BLOCKED, parts=[library(prompts.BLOCKED, f"hook at {invocation.key}")]
            )
        context.tool_result = outcome.text
        await run_after_tool_hooks(context, scope, invocation.key)
        if context.tool_result == outcome.text:
            return outcome
        # No step vouches for the new text. If it may hold the library's words, only the hook's act counts.
        part = Part("context" if outcome.is_verbatim else "library", context.tool_result, "hook")
        return outcome._replace(text=context.tool_result, parts=[part])

    async def _run(self, invocation: ToolInvocation) -> ToolOutcome:
        given, remark = invocation.parse_arguments()
        arguments, signature = self._validate(given, invocation), json.dumps(given, sort_keys=True)
        self._admit(signature)
        written, preface = invocation.call.arguments, ""
        if self.tool.approve:
            question = f"May {invocation.scope.span.agent} call {self.name}?"
            answer = await request_approval(
                invocation.scope, f"{invocation.key}/approval", "call", question, written
            )
            if answer.decision == "deny":
                return ToolOutcome(prompts.DENIED.format(reason=answer.value or "").strip())
            if answer.decision == "edit":
                arguments, written = self._validate(answer.value, invocation), dumps(answer.value)
                preface = prompts.EDITED.format(arguments=written)
        step = invocation.scope.child(invocation.key, "tool", self.name)
        step.span.reason = remark
        text, data = await run_effect(
            step,
            StepRequest(written),
            lambda: _execute(self.tool, arguments),
            repeatable=self.tool.idempotent,
        )
        last, times = self._results.get(signature, ("", 0))
        self._results[signature] = digest(text), times + 1 if last == digest(text) else 1
        if data.get("failure"):
            self._note_failure(step, invocation.turn, signature, data)
            told = self._truncate(text, step)
            return ToolOutcome(told, failed=True, parts=self._cut_parts(text, told))
        self._note_success(step, invocation.turn, signature, text, data)
        await run_checks(step, written, text)
        if self.tool.result_as_answer:
            return ToolOutcome(text, is_answer=True, is_verbatim=True)
        told = preface + (self._truncate(text, step) if text.strip() else prompts.NO_RESULT)
        return ToolOutcome(told, is_verbatim=told == text, parts=self._cut_parts(text, told))

    def _note_failure(self, step: Scope, turn: str, signature: str, data: dict[str, Any]) -> None:
        code = data["failure"]
        step.add_finding(code, data["message"], _FIXES[code], degrades=True, pending=True)
        self._failures.append(_OpenFailure(turn, None if data.get("of_input") else signature, step))
        if code == "tool-timeout" and not self.tool.idempotent:
            self._in_doubt.add(signature)

    def _note_success(self, step: Scope, turn: str, signature: str, text: str, data: dict[str, Any]) -> None:
        for failure in self._failures:
            if failure.turn != turn and failure.arguments in (None, signature):
                step.resolve(*failure.step.open_findings)
        if "undeclared" in data:
            step.add_finding(
                "tool-result",
                data["undeclared"],
                "Make the tool return what it declares, or raise.",
                degrades=False,
            )
        is_empty = text.strip() in _EMPTY_RESULTS and self.tool._returns() is not type(None)
        self._empty_call = step if is_empty else None

    def close(self, scope: Scope) -> None:
        if self._empty_call:
            message = f"{self.name} returned nothing, and the agent went on from that"
            fix = "Check the tool's source, or have it raise when it finds nothing."
            self._empty_call.add_finding("tool-empty", message, fix, degrades=False, certain=False)
        self._empty_call = None

    def _validate(self, given: dict[str, Any], invocation: ToolInvocation) -> dict[str, Any]:
        try:
            return self.tool._validated(given)
        except ValueError as error:
            problem = format_problems(error) if isinstance(error, ValidationError) else str(error)
            raise invocation.bad_arguments(problem) from None

    def _admit(self, signature: str) -> None:
        """Count a call, or refuse it."""
        name, limit = self.spec.name, self.tool.max_usage_count
        if signature in self._in_doubt:
            raise ToolRefused("tool-timeout", prompts.IN_DOUBT.format(name=name), _FIXES["tool-timeout"])
        if self._results.get(signature, ("", 0))[1] >= _MAX_SAME_RESULTS:
            text = prompts.REPEATED.format(call=f"{name}({clip(signature, 100)})", times=_MAX_SAME_RESULTS)
            raise ToolRefused(
                "loop", text, "Make the tool's result say what to do next, or say in the task when to stop."
            )
        if limit is not None and self._uses >= limit:
            raise ToolRefused(
                "tool-unavailable",
                prompts.USED_UP.format(name=name, times=limit),
                "Raise its max_usage_count.",
            )
        self._uses += 1

    def _truncate(self, text: str, step: Scope) -> str:
        limit = self.tool.max_result_chars
        if limit is None or len(text) <= limit:
            return text
        step.annotate(f"the model saw the first {limit:,} of {len(text):,} characters")
        return text[:limit] + prompts.CUT

    def _cut_parts(self, text: str, told: str) -> Sequence[Part]:
        """The step vouches for the whole result. Where it was cut is the user's choice, so that counts too."""
        limit = self.tool.max_result_chars
        if limit is None or len(text) <= limit:
            return ()
        return [library(told, f"max_result_chars={limit} of {self.name}")]


def _is_described_by_library(kind: type[BaseTool]) -> bool:
    """Whether a tool is a built-in one, or a subclass that keeps the built-in description."""
    field = kind.model_fields["description"]
    return not field.is_required() and any(
        issubclass(base, BaseTool)
        and base.__module__.startswith("clearcrew.")
        and base.model_fields["description"].default == field.default
        for base in kind.__mro__
    )


async def _execute(tool: BaseTool, arguments: dict[str, Any]) -> StepResult:
    """A tool's failure is a result too: the model is told, and a resumed run must tell it the same."""
    try:
        async with asyncio.timeout(tool.timeout) as timeout:
            with may_abandon(tool.timeout is not None):
                value = await call_user(tool._function(), **arguments)
        text = value if isinstance(value, str) else pydantic_core.to_json(value, fallback=str).decode()
        declared = tool._returns()
        if _is_instance(value, declared):
            return StepResult(text)
        problem = f"{tool.name} declares {formatannotation(declared)}, but returned {type(value).__name__}"
        return StepResult(text, {"undeclared": problem})
    except (JournalError, RunChanged):
        raise
    except (Exception, SystemExit) as error:
        if timeout.expired():
            problem = f"{tool.name} gave no result within {tool.timeout:g} s"
            return StepResult(
                prompts.TOOL_FAILED.format(problem=problem), {"failure": "tool-timeout", "message": problem}
            )
        failure = {
            "failure": "tool-error",
            "message": f"{tool.name} raised {format_exception(error)}",
            "of_input": isinstance(error, ValueError | LookupError | FileNotFoundError),
        }
        return StepResult(
            prompts.TOOL_FAILED.format(problem=f"{type(error).__name__}: {error_text(error)}"), failure
        )


def _is_instance(value: Any, declared: Any) -> bool:
    """Whether a value fits an annotation, by its outer type only. What cannot be checked passes."""
    origin = get_origin(declared) or declared
    if origin in (Union, UnionType):
        return any(_is_instance(value, option) for option in get_args(declared))
    try:
        return isinstance(value, (int, float) if origin is float else origin)
    except TypeError:
        return True
