"""Answering the tool calls of one conversation."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import pydantic_core
from pydantic import ValidationError

from clearcrew._agent import words
from clearcrew._json import problems, read_json
from clearcrew._runtime.effects import described, effect
from clearcrew._runtime.scope import Result, Scope
from clearcrew._runtime.together import together
from clearcrew._threads import call_user
from clearcrew._values import Finding, Message, ToolCall, clip, listed
from clearcrew.errors import JournalError, SetupError
from clearcrew.tools._base import BaseTool


class Outcome(NamedTuple):
    text: str
    failure: Finding | None = None
    is_answer: bool = False


class Toolbox:
    def __init__(self, tools: Sequence[BaseTool] = ()) -> None:
        self.specs = [tool._spec() for tool in tools]
        self._tools = {spec.name: tool for spec, tool in zip(self.specs, tools, strict=True)}
        if len(self._tools) < len(tools):
            name = Counter(spec.name for spec in self.specs).most_common(1)[0][0]
            raise SetupError(f"Two tools of one agent are both called {name!r}. Rename one.")
        self._uses: Counter[str] = Counter()
        self._unmended: dict[str, Finding] = {}

    async def answer(
        self, calls: Sequence[ToolCall], scope: Scope, turn: str
    ) -> tuple[list[Message], str | None]:
        """A message for every call, and the task's answer if a tool gave it."""
        outcomes = await together(lambda n: self._run(calls[n], scope, f"{turn}/tool:{n}"), range(len(calls)))
        pairs = list(zip(calls, outcomes, strict=True))
        for call, outcome in sorted(pairs, key=lambda pair: pair[1].failure is not None):
            if outcome.failure:
                self._unmended.setdefault(call.name if call.name in self._tools else "", outcome.failure)
            else:  # a later success mends a tool's earlier failure, and any success mends a wrong name
                self._unmended.pop(call.name, None)
                self._unmended.pop("", None)
        messages = [Message("tool", o.text, answers=call, failed=bool(o.failure)) for call, o in pairs]
        return messages, next((outcome.text for outcome in outcomes if outcome.is_answer), None)

    def close(self, scope: Scope) -> None:
        """An answer was written. If that was over a failure, it must not pass for a success."""
        scope.run.degraded_by += self._unmended.values()
        self._unmended.clear()

    async def _run(self, call: ToolCall, scope: Scope, key: str) -> Outcome:
        tool = self._tools.get(call.name)
        here = scope.child(key, "tool", tool.name if tool else clip(call.name, 80))
        if tool is None:
            text = words.NO_SUCH_TOOL.format(name=call.name, tools=listed(self._tools))
            return _refuse(here, call, "tool-unavailable", text, "Give the agent that tool, or name its own.")
        try:
            arguments = tool._validated(_parsed(call, here))
        except ValueError as error:
            problem = problems(error) if isinstance(error, ValidationError) else str(error)
            text = words.BAD_ARGUMENTS.format(name=call.name, problem=problem)
            return _refuse(here, call, "tool-arguments", text, "Describe the tool's arguments more exactly.")
        self._uses[call.name] += 1
        if tool.max_usage_count is not None and self._uses[call.name] > tool.max_usage_count:
            text = words.USED_UP.format(name=call.name, times=tool.max_usage_count)
            return _refuse(here, call, "tool-unavailable", text, "Raise its max_usage_count.")
        text, failed = await effect(
            here, call.arguments, lambda: _execute(tool, arguments), repeatable=tool.idempotent
        )
        if failed:
            return Outcome(
                text, here.note(failed["failure"], failed["message"], "Fix the tool, not the prompt.")
            )
        return Outcome(text, is_answer=tool.result_as_answer)


def _parsed(call: ToolCall, here: Scope) -> dict[str, Any]:
    arguments, repair = read_json(
        call.arguments or "{}", repair=False
    )  # a guess must not reach a side effect
    if not isinstance(arguments, dict):
        raise ValueError("The arguments must be a JSON object")
    if repair:
        here.remark(repair)
    return arguments


def _refuse(here: Scope, call: ToolCall, code: str, text: str, fix: str) -> Outcome:
    with here:
        here.span.request = here.run.recorder.text(call.arguments)
        here.span.status = "failed"
        here.finish(text)
        return Outcome(text, here.note(code, text.removeprefix("Error: "), fix))


async def _execute(tool: BaseTool, arguments: dict[str, Any]) -> Result:
    try:
        async with asyncio.timeout(tool.timeout) as clock:
            value = await call_user(tool._function(), **arguments)
    except JournalError:
        raise
    except Exception as error:
        if clock.expired():
            problem = f"{tool.name} gave no result within {tool.timeout:g} s"
            return Result(
                words.TOOL_FAILED.format(problem=problem), {"failure": "tool-timeout", "message": problem}
            )
        failure = {"failure": "tool-error", "message": f"{tool.name} raised {described(error)}"}
        return Result(words.TOOL_FAILED.format(problem=f"{type(error).__name__}: {error}"), failure)
    return Result(value if isinstance(value, str) else pydantic_core.to_json(value, fallback=str).decode())
