"""Pausing a run for a person, and asking that person on a terminal."""

from __future__ import annotations

import sys
from typing import Any, Literal, NamedTuple

from clearcrew._console import is_terminal, tell
from clearcrew._forks import module_lock
from clearcrew.errors import SetupError
from clearcrew.journal import SpanRow, encode_approval

_terminal = module_lock()
_CHOICES = {"y": "approve", "yes": "approve", "e": "edit", "edit": "edit", "n": "deny", "no": "deny"}


class Pause(BaseException):
    """The run waits for a person. It is not an Exception, so that it passes through `except Exception`."""

    def __init__(self, reason: str, waits_for: Literal["approval", "doubt"] = "approval") -> None:
        super().__init__(reason)
        self.waits_for = waits_for


class ApprovalDecision(NamedTuple):
    decision: Literal["approve", "edit", "deny"]
    value: Any  # the edited arguments or text, or the reason for a denial


def has_terminal() -> bool:
    return is_terminal(sys.stdin) and is_terminal(sys.stderr)


def ask_on_terminal(approval: SpanRow, subject: str) -> str | None:
    """The approval step's result, or None if the person wants to decide later."""
    with _terminal:
        tell(f"\n{subject}\n{approval.name}")
        while (typed := _read_line("[y]es, [n]o, [e]dit, or Ctrl-D to decide later: ")) is not None:
            decision = _CHOICES.get(typed.lower())
            if decision is None:
                continue
            value = _read_value(approval, decision)
            if value is None:
                break
            try:
                return encode_approval(approval, decision, value)
            except SetupError as error:
                tell(error)
    return None


def _read_value(approval: SpanRow, decision: str) -> str | None:
    if decision == "approve":
        return ""
    if decision == "deny":
        return _read_line("Why? ")
    return _read_line("The arguments, as JSON: " if approval.purpose == "call" else "The new text: ")


def _read_line(prompt: str) -> str | None:
    tell(prompt, end="")
    # Unbuffered: Python aborts at exit if a daemon thread holds stdin's buffer, as it would after Ctrl-C.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as raw:
        line = raw.readline()
    return line.decode(sys.stdin.encoding, errors="replace").strip() if line else None
