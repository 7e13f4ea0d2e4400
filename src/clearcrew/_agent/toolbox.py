"""Answering the tool calls of one conversation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from clearcrew._agent import words
from clearcrew._findings import Finding
from clearcrew._json import read_json
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.together import together
from clearcrew._text import clip, format_list
from clearcrew._types import Message, ToolCall, ToolSpec
from clearcrew.errors import SetupError

_SAME_REFUSALS = 3


class Use(NamedTuple):
    """One call by the model, and its place in the run."""

    call: ToolCall
    scope: Scope
    turn: str
    key: str

    def arguments(self) -> tuple[dict[str, Any], str | None]:
        """Found in prose if need be, but never repaired: a guess must not reach a side effect."""
        try:
            arguments, remark = read_json(self.call.arguments or "{}", repair=False)
        except ValueError as error:
            raise self.bad_arguments(f"The arguments cannot be read: {error}") from None
        if not isinstance(arguments, dict):
            raise self.bad_arguments("The arguments must be a JSON object")
        return arguments, remark

    def bad_arguments(self, problem: str) -> Refused:
        text = words.BAD_ARGUMENTS.format(name=self.call.name, problem=problem)
        return Refused("tool-arguments", text, "Describe the tool's arguments more exactly.")


class Outcome(NamedTuple):
    text: str
    failed: bool = False
    is_answer: bool = False
    is_loop: bool = False


@dataclass
class Refused(Exception):
    """A call that does not run. The model is told why."""

    code: str
    text: str
    fix: str


class Action(ABC):
    """Something that a model can call: a user's tool, or a coworker."""

    spec: ToolSpec
    name: str

    @abstractmethod
    async def run(self, use: Use) -> Outcome: ...

    @abstractmethod
    def close(self, scope: Scope) -> None:
        """An answer was written. If that was over a failure, it must not pass for a success."""


class Toolbox:
    def __init__(self, actions: Sequence[Action] = ()) -> None:
        self.specs = [action.spec for action in actions]
        self._actions = {action.spec.name: action for action in actions}
        self._refusals: dict[str, tuple[str, Finding]] = {}  # by tool, with the turn, until a later call runs
        self._refused: dict[tuple[str, str], int] = {}
        if len(self._actions) < len(actions):
            name = Counter(spec.name for spec in self.specs).most_common(1)[0][0]
            raise SetupError(f"Two tools of one agent are both called {name!r}. Rename one.")

    async def answer(
        self, calls: Sequence[ToolCall], scope: Scope, turn: str
    ) -> tuple[list[Message], list[Outcome]]:
        """The calls run at once, and every one gets its reply."""
        outcomes = await together(
            self._run, [Use(call, scope, turn, f"{turn}/tool:{n}") for n, call in enumerate(calls)]
        )
        pairs = zip(calls, outcomes, strict=True)
        return [Message("tool", out.text, answers=call, failed=out.failed) for call, out in pairs], outcomes

    def close(self, scope: Scope) -> None:
        scope.run.degraded_by += [finding for _, finding in self._refusals.values()]
        self._refusals.clear()
        for action in self._actions.values():
            action.close(scope)

    async def _run(self, use: Use) -> Outcome:
        if use.call.name not in self._actions:  # a slip of case is not another tool
            alike = [name for name in self._actions if name.lower() == use.call.name.lower()]
            use = use._replace(call=use.call._replace(name=alike[0])) if len(alike) == 1 else use
        action = self._actions.get(use.call.name)
        try:
            if action is None:
                text = words.NO_SUCH_TOOL.format(name=use.call.name, tools=format_list(self._actions))
                raise Refused(
                    "tool-unavailable", text, "Give the agent that tool, or name its own in the task."
                )
            outcome = await action.run(use)
        except Refused as refused:
            return self._refuse(use, action, refused)
        for name in (use.call.name, ""):  # any tool that runs makes up for a wrong name
            if self._refusals.get(name, (use.turn,))[0] != use.turn:
                del self._refusals[name]
        return outcome

    def _refuse(self, use: Use, action: Action | None, refused: Refused) -> Outcome:
        same = use.call.name, use.call.arguments
        self._refused[same] = self._refused.get(same, 0) + 1
        if self._refused[same] >= _SAME_REFUSALS:
            refused = Refused("loop", f"{refused.text} {words.REFUSED_AGAIN}", refused.fix)
        with use.scope.child(use.key, "tool", action.name if action else clip(use.call.name, 80)) as here:
            here.asks(use.call.arguments)
            here.span.status = "failed"
            here.finish(refused.text)
            finding = here.note(refused.code, refused.text.removeprefix("Error: "), refused.fix)
        if refused.code == "loop":
            here.run.degraded_by.append(finding)
        else:
            self._refusals[use.call.name if action else ""] = use.turn, finding
        return Outcome(refused.text, failed=True, is_loop=refused.code == "loop")
