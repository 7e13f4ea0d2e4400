"""A task's `must_use`: which of its tools have yet to succeed, in its own conversation or in a delegation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import clearcrew._prompts as prompts
from clearcrew._agent.structured_output import AnswerRejected
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list

_RETRIES = 2
_FIX = "Say in the task what the tool is for, or use a stronger model."
_IF_DENIED = "A person or a hook denied the call."
# A resumed run goes into these again. What a tool's or a Step's own code has called is not seen twice, so never counts.
_OPEN_KINDS = "task", "batch", "delegation", "crew"


def note_tool(scope: Scope, name: str, *, is_denied: bool = False) -> None:
    """A tool has succeeded in `scope`, or a person or a hook has denied it."""
    for needed in _needs_around(scope):
        if name in needed and is_denied:
            needed[name] = False
        else:
            needed.pop(name, None)


def tools_wanted(scope: Scope) -> list[str]:
    """The tools that a task around `scope` still waits for, the nearest task's first."""
    return [name for needed in _needs_around(scope) for name, may_call in needed.items() if may_call]


def _needs_around(scope: Scope) -> Iterator[dict[str, bool]]:
    for each in (scope, *scope.ancestors()):
        if each.span.kind not in _OPEN_KINDS:
            return
        if each.needed_tools:
            yield each.needed_tools


def require_tools(needed: dict[str, bool], call: Scope, times_asked: int) -> None:
    """Reject an answer that was written without these tools. Nobody asks again for one that was denied."""
    names: Sequence[str] = list(needed)
    retries, advice = (_RETRIES, _FIX) if all(needed.values()) else (0, _IF_DENIED)
    problem = f"the answer was written with no successful call of {format_list(names)}"
    if times_asked >= retries and "tool-unused" in call.accepted:
        call.add_finding("tool-unused", problem, advice, degrades=True)
        return
    feedback = prompts.TOOL_UNUSED.format(tools=", ".join(names))
    fix = f"{advice} To take the answer all the same, pass accept=['tool-unused']."
    raise AnswerRejected("tool-unused", problem, feedback, fix, retries=retries)
