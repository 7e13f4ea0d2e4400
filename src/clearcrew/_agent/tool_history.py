"""What a conversation keeps of a tool's calls: which must not run again, and which results were cut."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import clearcrew._prompts as prompts
from clearcrew._agent.tool_arguments import CallArguments
from clearcrew._agent.tool_calls import ToolRefused, duplicate_call
from clearcrew._findings import Finding
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip, digest
from clearcrew._types import StepResult
from clearcrew.tools._base import BaseTool

TIMEOUT_FIX = "Check whether the call took effect, and raise the tool's timeout if it is just slow."
REPEAT_FIX = (
    "Mark the tool read_only=True if it has no side effect, idempotent=True if it is safe to repeat, "
    "or allow_repeats=True if each call is meant to have its effect."
)
_MAX_SAME_RESULTS = 3  # polling is fine while the result changes


class CallHistory:
    """Calls are known by the key of their validated arguments. `name` is the one that the model calls."""

    def __init__(self, tool: BaseTool, name: str) -> None:
        self._tool, self._name = tool, name
        self._turns: dict[Hashable, str] = {}  # in which each call was last let through
        self._results: dict[Hashable, tuple[str, int]] = {}  # the last result, and its repeats
        self._done: set[Hashable] = set()  # the calls that had their side effect
        self._in_doubt: set[Hashable] = set()  # and those that may have had it

    def __contains__(self, key: Hashable) -> bool:
        return key in self._results

    def admit(self, arguments: CallArguments, turn: str) -> None:
        """Raise if the call must not run."""
        tool, key = self._tool, arguments.key
        self.refuse_if_in_doubt(arguments)
        # An idempotent tool too: each call has an idempotency key of its own.
        if self._turns.get(key) == turn and (tool._asks_user or not (tool.read_only or tool.allow_repeats)):
            raise duplicate_call(self._name, REPEAT_FIX, is_harmless=tool.idempotent or tool._asks_user)
        if self._results.get(key, ("", 0))[1] >= _MAX_SAME_RESULTS:
            call = f"{self._name}({clip(arguments.text, 100)})"
            fix = "Make the tool's result say what to do next, or say in the task when to stop."
            raise ToolRefused("loop", prompts.REPEATED.format(call=call, times=_MAX_SAME_RESULTS), fix)

    def refuse_if_in_doubt(self, arguments: CallArguments) -> None:
        if arguments.key in self._in_doubt:
            raise ToolRefused("tool-timeout", prompts.IN_DOUBT.format(name=self._name), TIMEOUT_FIX)

    def begin(self, arguments: CallArguments, turn: str) -> None:
        self._turns[arguments.key] = turn

    def was_done(self, arguments: CallArguments) -> bool:
        return arguments.key in self._done

    def end(self, asked: Hashable, made: Hashable, result: StepResult) -> None:
        """`asked` and `made` differ if a person edited the call."""
        (last, times), latest = self._results.get(asked, ("", 0)), digest(result.text)
        self._results[asked] = latest, times + 1 if last == latest else 1
        failure = result.data.get("failure")
        if self._tool._side_effect == "once" and failure is None:
            self._done.add(made)
        if self._tool._side_effect == "once" and failure == "tool-timeout":
            self._in_doubt |= {asked, made}


@dataclass(slots=True)
class _Cut:
    text: str
    seen: int  # characters, from the start
    finding: Finding


class CutResults:
    """A result that was cut is a loss, until later results of the tool have shown the model the rest."""

    def __init__(self) -> None:
        self._open: list[_Cut] = []

    def add(self, step: Scope, text: str, seen: int) -> None:
        message = f"the model saw only the first {seen:,} of the {len(text):,} characters that {step.span.name} gave"
        fix = "Have the tool return less, or a page at a time, or raise its max_result_chars."
        finding = step.add_finding("tool-result", message, fix, degrades=True, pending=True)
        self._open.append(_Cut(text.rstrip(), seen, finding))

    def read(self, step: Scope, shown: str) -> None:
        """`shown` is what the model saw of a later result."""
        for cut in list(self._open):
            piece = shown.strip()
            gap = len(cut.text) - cut.seen - len(cut.text[cut.seen :].lstrip())
            start = cut.text.find(piece, max(cut.seen - len(piece) + 1, 0), cut.seen + gap + len(piece))
            if piece and start >= 0:
                cut.seen = start + len(piece)
            if cut.seen >= len(cut.text):
                step.resolve(cut.finding)
                self._open.remove(cut)
