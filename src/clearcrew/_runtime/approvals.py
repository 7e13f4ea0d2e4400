"""Pausing a run for a person, and asking that person on a terminal or in a notebook's cell."""

from __future__ import annotations

import asyncio
import builtins
import re
import select
import sys
import threading
from collections.abc import Callable
from functools import partial
from io import FileIO
from typing import Any, Literal, NamedTuple

from clearcrew._console import is_terminal, tell
from clearcrew._forks import module_lock
from clearcrew._keys import scrub
from clearcrew._text import escape_controls
from clearcrew._threads import call_user
from clearcrew.errors import SetupError
from clearcrew.journal import EditRules, SpanRow, encode_approval, show_invisible

_terminal = module_lock()
_QUIET_SECONDS = 0.25  # lines that come closer together than this are one paste
_LONGEST_LINE = 4095 if sys.platform == "linux" else 1023  # in bytes; a terminal drops the rest in silence
_PASTE_MARKS = re.compile("\x1b\\[20[01]~")
_WHY = "Why? "
_CHOICES = {"y": "approve", "yes": "approve", "e": "edit", "edit": "edit", "n": "deny", "no": "deny"}


class Pause(BaseException):
    """The run waits for a person. It is not an Exception, so that it passes through `except Exception`."""

    def __init__(self, reason: str, waits_for: Literal["approval", "doubt", "answer"] = "approval") -> None:
        super().__init__(reason)
        self.waits_for = waits_for


class ApprovalDecision(NamedTuple):
    decision: Literal["approve", "edit", "deny", "answer", "expired"]
    value: Any  # the edited arguments or text, the reason for a denial, or the user's answer


def has_terminal() -> bool:
    return is_terminal(sys.stdin) and is_terminal(sys.stderr)


def end_of_input_key() -> str:
    return "Ctrl-Z then Enter" if sys.platform == "win32" else "Ctrl-D"


def ask_on_terminal(approval: SpanRow, subject: str, rules: EditRules) -> str | None:
    """The approval step's result, or None if the person wants to decide later."""
    # Unbuffered: Python aborts at exit if a daemon thread holds stdin's buffer, as it would after Ctrl-C.
    with _terminal, open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        _read_waiting(keyboard)  # it was typed by someone who had not seen this question
        return _ask(partial(_read_text, keyboard), end_of_input_key(), approval, subject, rules)


def has_cell() -> bool:
    """Whether `input` asks in a notebook's cell. While a cell runs, ipykernel puts its own method in that place."""
    kernel = getattr(builtins.input, "__self__", None)
    if not getattr(kernel, "_allow_stdin", False):  # which nbconvert and papermill do not
        return False
    import multiprocessing

    return multiprocessing.parent_process() is None  # a forked child cannot use the kernel's sockets


async def ask_in_cell(approval: SpanRow, subject: str, rules: EditRules) -> str | None:
    """As `ask_on_terminal`. It asks on the cell's thread if that waits for the run, and else in the cell's context."""
    is_abandoned, readers = threading.Event(), list[int]()

    def read(prompt: str) -> str:
        readers.append(threading.get_ident())
        try:
            text = "" if is_abandoned.is_set() or not has_cell() else input(prompt).strip()
        except KeyboardInterrupt:
            raise EOFError from None
        finally:
            readers.clear()
        if not text and prompt != _WHY:
            raise EOFError
        return text

    def ask() -> str | None:
        with _terminal:
            return None if is_abandoned.is_set() else _ask(read, "nothing", approval, subject, rules)

    try:
        answer: str | None = await call_user(ask)
    except asyncio.CancelledError:
        is_abandoned.set()
        for thread in list(readers):  # it would take the reply to the notebook's next `input`
            import ctypes

            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt)
            )
        raise
    return answer


def _ask(
    read: Callable[[str], str], later: str, approval: SpanRow, subject: str, rules: EditRules
) -> str | None:
    """`read` raises EOFError if the person wants to decide later, which is done by typing `later`."""
    shown, is_question = scrub(subject), approval.purpose == "question"
    tell(
        f"\n{approval.agent} asks: {shown}" if is_question else show_invisible(f"\n{shown}\n{approval.name}")
    )
    while True:
        try:
            if is_question:
                if answer := read(f"Your answer, or {later} to answer later: "):
                    return encode_approval(approval, "answer", answer, shown, rules)
                continue
            choice = read(f"[y]es, [n]o, [e]dit, or {later} to decide later: ")
            letter, _, rest = choice.partition("\n")
            if rest and letter in ("e", "n"):  # the letter and its text in one go
                return encode_approval(approval, _CHOICES[letter], rest, shown, rules)
            if decision := _CHOICES.get(choice.lower()):
                return encode_approval(
                    approval, decision, _read_value(read, approval, decision), shown, rules
                )
        except SetupError as error:
            tell(error)
        except EOFError:
            return None


def _read_value(read: Callable[[str], str], approval: SpanRow, decision: str) -> str:
    if decision == "approve":
        return ""
    if decision == "deny":
        return read(_WHY)
    return read("The arguments, as JSON: " if approval.purpose == "call" else "The new text: ")


def _read_text(keyboard: FileIO, prompt: str) -> str:
    """A line, or all the lines of a paste."""
    tell(prompt, end="")
    typed = b""
    while not typed.endswith(b"\n"):  # a paste may end in the middle of a line
        if not (line := keyboard.readline()):
            raise EOFError
        typed += line + _read_waiting(keyboard)
    if any(len(line) >= _LONGEST_LINE for line in typed.split(b"\n")):
        raise SetupError(
            f"The terminal may have cut a line this long. Press {end_of_input_key()}, and use `clearcrew resolve`."
        )
    text = _PASTE_MARKS.sub("", typed.decode(sys.stdin.encoding, errors="replace")).replace("\r\n", "\n")
    if escape_controls(text) != text:
        raise SetupError(
            "That has control characters in it, as arrow keys leave. Give it again without them."
        )
    return text.strip()


def _read_waiting(keyboard: FileIO) -> bytes:
    """All that comes before the keyboard falls quiet, with a last line that has no end yet."""
    typed = b""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            typed += msvcrt.getwche().replace("\r", "\n").encode(sys.stdin.encoding, errors="replace")
        return typed
    import termios

    def read_until_quiet(seconds: float) -> bytes:
        chunks = []
        while select.select([keyboard], [], [], seconds)[0] and (chunk := keyboard.read(65536)):
            chunks.append(chunk)
        return b"".join(chunks)

    typed = read_until_quiet(_QUIET_SECONDS)
    by_line = termios.tcgetattr(keyboard)
    by_byte = [*by_line[:3], by_line[3] & ~termios.ICANON, *by_line[4:]]
    termios.tcsetattr(keyboard, termios.TCSANOW, by_byte)
    try:
        return typed + read_until_quiet(0)
    finally:
        termios.tcsetattr(keyboard, termios.TCSANOW, by_line)
