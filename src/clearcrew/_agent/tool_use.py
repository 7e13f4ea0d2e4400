"""A user's tool in one conversation: checking each call, running it as a step, and keeping count."""

from __future__ import annotations

import asyncio
import json
from inspect import formatannotation
from types import UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

import pydantic_core
from pydantic import ValidationError

from clearcrew._agent import words
from clearcrew._agent.toolbox import Action, Outcome, Refused, Use
from clearcrew._findings import Finding
from clearcrew._json import dumps, format_problems
from clearcrew._runtime.checks import inspect
from clearcrew._runtime.effects import described, effect
from clearcrew._runtime.hooks import HOOKS, ToolCallHookContext, run_hooks
from clearcrew._runtime.people import ask_person
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip, digest
from clearcrew._threads import call_user
from clearcrew._types import StepResult
from clearcrew.errors import JournalError, RunChanged
from clearcrew.tools._base import BaseTool

_EMPTY = {"", "null", "[]", "{}"}
_SAME_RESULTS = 3  # polling is fine while the result changes


class _Failure(NamedTuple):
    """A later turn mends it by the same call, or by any if the tool had only objected to its input."""

    turn: str
    arguments: str | None
    finding: Finding


class ToolUse(Action):
    def __init__(self, tool: BaseTool) -> None:
        self.tool, self.name, self.spec = tool, tool.name, tool._spec()
        self._uses = 0
        self._came_back_empty: Scope | None = None  # its latest call, if so
        self._results: dict[
            str, tuple[str, int]
        ] = {}  # by arguments: the last result, and how often in a row
        self._in_doubt: set[str] = set()
        self._failures: list[_Failure] = []

    async def run(self, use: Use) -> Outcome:
        if not HOOKS["before tool"] and not HOOKS["after tool"]:
            return await self._run(use)
        given, scope = use.arguments()[0], use.scope
        context = ToolCallHookContext(
            tool_name=self.spec.name, tool_input=given, tool=self.tool, **scope.definitions
        )
        if not await run_hooks("before tool", context, scope):
            with scope.child(use.key, "tool", self.name) as here:
                here.span.status, here.span.reason = "skipped", "a hook blocked it"
                here.finish("")
            outcome = Outcome(words.BLOCKED)
        else:
            outcome = await self._run(
                use._replace(call=use.call._replace(arguments=dumps(context.tool_input)))
            )
        context.tool_result = outcome.text
        await run_hooks("after tool", context, scope)
        return outcome._replace(text=context.tool_result)

    async def _run(self, use: Use) -> Outcome:
        given, remark = use.arguments()
        arguments, same = self._validated(given, use), json.dumps(given, sort_keys=True)
        self._admit(same)
        written, preface = use.call.arguments, ""
        if self.tool.approve:
            question = f"May {use.scope.span.agent} call {self.name}?"
            verdict = await ask_person(use.scope, f"{use.key}/approval", "call", question, written)
            if verdict.decision == "deny":
                return Outcome(words.DENIED.format(reason=verdict.value or "").strip())
            if verdict.decision == "edit":
                arguments, written = self._validated(verdict.value, use), dumps(verdict.value)
                preface = words.EDITED.format(arguments=written)
        here = use.scope.child(use.key, "tool", self.name)
        here.span.reason = remark
        text, outcome = await effect(
            here, written, lambda: _execute(self.tool, arguments), repeatable=self.tool.idempotent
        )
        last, times = self._results.get(same, ("", 0))
        self._results[same] = digest(text), times + 1 if last == digest(text) else 1
        if failure := outcome.get("failure") and outcome:
            finding = here.note(failure["failure"], failure["message"], _FIXES[failure["failure"]])
            self._failures.append(_Failure(use.turn, None if failure.get("of_input") else same, finding))
            if failure["failure"] == "tool-timeout" and not self.tool.idempotent:
                self._in_doubt.add(same)
            return Outcome(self._capped(text, here), failed=True)
        self._failures = [f for f in self._failures if f.turn == use.turn or f.arguments not in (None, same)]
        if "undeclared" in outcome:
            here.note(
                "tool-result", outcome["undeclared"], "Make the tool return what it declares, or raise."
            )
        self._came_back_empty = (
            here if text.strip() in _EMPTY and self.tool._returns() is not type(None) else None
        )
        await inspect(here, written, text)
        if self.tool.result_as_answer:
            return Outcome(text, is_answer=True)
        return Outcome(preface + (self._capped(text, here) if text.strip() else words.NO_RESULT))

    def close(self, scope: Scope) -> None:
        scope.run.degraded_by += [failure.finding for failure in self._failures]
        self._failures.clear()
        if empty := self._came_back_empty:
            fix = "Check the tool's source, or have it raise when it finds nothing."
            empty.note(
                "tool-empty",
                f"{self.name} returned nothing, and the agent went on from that",
                fix,
                certain=False,
            )
        self._came_back_empty = None

    def _validated(self, given: dict[str, Any], use: Use) -> dict[str, Any]:
        try:
            return self.tool._validated(given)
        except ValueError as error:
            raise use.bad_arguments(
                format_problems(error) if isinstance(error, ValidationError) else str(error)
            ) from None

    def _admit(self, same: str) -> None:
        name, most = self.spec.name, self.tool.max_usage_count
        if same in self._in_doubt:
            raise Refused("tool-timeout", words.IN_DOUBT.format(name=name), _FIXES["tool-timeout"])
        if self._results.get(same, ("", 0))[1] >= _SAME_RESULTS:
            text = words.REPEATED.format(call=f"{name}({clip(same, 100)})", times=_SAME_RESULTS)
            raise Refused(
                "loop", text, "Make the tool's result say what to do next, or say in the task when to stop."
            )
        if most is not None and self._uses >= most:
            raise Refused(
                "tool-unavailable", words.USED_UP.format(name=name, times=most), "Raise its max_usage_count."
            )
        self._uses += 1

    def _capped(self, text: str, here: Scope) -> str:
        most = self.tool.max_result_chars
        if most is None or len(text) <= most:
            return text
        here.remark(f"the model saw the first {most:,} of {len(text):,} characters")
        return text[:most] + words.CUT


_FIXES = {
    "tool-error": "Fix the tool, not the prompt.",
    "tool-timeout": "Check whether the call took effect, and raise the tool's timeout if it is just slow.",
}


async def _execute(tool: BaseTool, arguments: dict[str, Any]) -> StepResult:
    try:
        async with asyncio.timeout(tool.timeout) as clock:
            value = await call_user(tool._function(), **arguments)
        text = value if isinstance(value, str) else pydantic_core.to_json(value, fallback=str).decode()
        if _is_of(value, declared := tool._returns()):
            return StepResult(text)
        return StepResult(
            text,
            {
                "undeclared": f"{tool.name} declares {formatannotation(declared)}, but returned {type(value).__name__}"
            },
        )
    except (JournalError, RunChanged):
        raise
    except (Exception, SystemExit) as error:
        if clock.expired():
            problem = f"{tool.name} gave no result within {tool.timeout:g} s"
            return StepResult(
                words.TOOL_FAILED.format(problem=problem), {"failure": "tool-timeout", "message": problem}
            )
        message, of_input = (
            f"{tool.name} raised {described(error)}",
            isinstance(error, ValueError | LookupError | FileNotFoundError),
        )
        failure = {"failure": "tool-error", "message": message, "of_input": of_input}
        return StepResult(words.TOOL_FAILED.format(problem=f"{type(error).__name__}: {error}"), failure)


def _is_of(value: Any, declared: Any) -> bool:
    """By its outer type only. What cannot be checked passes."""
    origin = get_origin(declared) or declared
    if origin in (Union, UnionType):
        return any(_is_of(value, option) for option in get_args(declared))
    try:
        return isinstance(value, (int, float) if origin is float else origin)
    except TypeError:
        return True
