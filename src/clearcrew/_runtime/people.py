"""Asking a person: on the terminal if there is one, and otherwise by pausing the run."""

from __future__ import annotations

import json
import sys
import threading
from typing import TYPE_CHECKING, Any, NamedTuple

from clearcrew._text import escape_controls
from clearcrew._threads import in_thread
from clearcrew._types import StepResult
from clearcrew.errors import SetupError
from clearcrew.journal._resolve import approval
from clearcrew.journal._rows import Span

if TYPE_CHECKING:
    from clearcrew._runtime.scope import Scope

_terminal = threading.Lock()
_CHOICES = {"y": "approve", "yes": "approve", "e": "edit", "edit": "edit", "n": "deny", "no": "deny"}


class Pause(BaseException):
    """Not an Exception, so that it passes through a user's `except Exception`."""

    status = "paused"

    def __init__(self, reason: str, waits_for: str = "approval") -> None:
        super().__init__(reason)
        self.waits_for = waits_for


class Verdict(NamedTuple):
    decision: str  # approve, edit or deny
    value: Any


async def ask_person(scope: Scope, key: str, purpose: str, question: str, subject: str) -> Verdict:
    """An approval is a step that has no result yet."""
    here = scope.child(key, "approval", question)
    here.span.purpose = purpose

    async def perform() -> StepResult:
        if here.run.unattended or not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            raise Pause(question)
        here.run.emit("ask", here.span, question)
        await here.run.recorder.commit()
        with here.run.clock.stopped():
            answer = await in_thread(_prompt, here.span, subject)
        if answer is None:
            raise Pause(question)
        return StepResult(answer)

    return Verdict(**json.loads((await here.step(subject, perform)).text))


def _prompt(span: Span, subject: str) -> str | None:
    with _terminal:
        print(escape_controls(f"\n{subject}\n{span.name}"), file=sys.stderr)
        while (typed := _read("[y]es, [n]o, [e]dit, or Ctrl-D to decide later: ")) is not None:
            if decision := _CHOICES.get(typed.lower()):
                new = "The arguments, as JSON: " if span.purpose == "call" else "The new text: "
                if (
                    value := "" if decision == "approve" else _read(new if decision == "edit" else "Why? ")
                ) is None:
                    break
                try:
                    return approval(span, decision, value)
                except SetupError as error:
                    print(error, file=sys.stderr)
    return None


def _read(prompt: str) -> str | None:
    print(prompt, end="", file=sys.stderr, flush=True)
    # Unbuffered: Python aborts at exit if a daemon thread holds stdin's buffer, as it would after Ctrl-C.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as raw:
        line = raw.readline()
    return line.decode(sys.stdin.encoding, errors="replace").strip() if line else None
