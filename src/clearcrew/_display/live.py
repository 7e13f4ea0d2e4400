"""The live area: a row for each thing that is running, drawn on stderr under whatever has been printed.

The cursor stays where the next print belongs, and the rows lie below its line. So erasing them never touches
what was printed, whoever printed it, and a process that is killed leaves the terminal in no special mode.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import TextIO

from clearcrew._console import LossyStream, is_terminal
from clearcrew._display.styles import text
from clearcrew._display.terminal import can_encode, takes_codes, takes_styles, terminal_size
from clearcrew._layout import display_width, unstyle, wrap
from clearcrew._text import clip

_FRAME_SECONDS = 0.1
_SPINNER, _ASCII_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", "|/-\\"
_BAR, _ASCII_BAR = ("━", "─"), ("#", "-")
_NARROWEST_LABEL = 10

_ERASE_BELOW = "\x1b[J"
_DOWN, _UP = "\x1bD", "\x1b[A"  # both keep the column, and the first scrolls at the bottom of the screen
_SAVE_CURSOR, _RESTORE_CURSOR = "\x1b7", "\x1b8"
_WRAP_OFF, _WRAP_ON = "\x1b[?7l", "\x1b[?7h"  # for a terminal that finds some emoji wider than we do


@dataclass(eq=False, slots=True)
class LiveRow:
    """Set `done` and `total` at any time, and the next frame shows them."""

    label: str
    done: int = 0
    total: int = 0
    started: float = field(default_factory=time.monotonic)


class _LiveArea:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._rows: dict[LiveRow, None] = {}
        self._stream: TextIO = sys.stderr
        self._watched: list[TextIO] = []
        self._stopped = threading.Event()
        self._is_mid_line = False
        self._is_writing = False
        self._is_forked = False
        atexit.register(self._stop)
        if hasattr(os, "register_at_fork"):  # a child must not inherit half a frame in stderr's buffer
            os.register_at_fork(
                before=self._lock.acquire, after_in_parent=self._lock.release, after_in_child=self._leave
            )

    def is_available(self) -> bool:
        return not self._is_forked and takes_codes(sys.stderr)

    def add(self, label: str, total: int = 0) -> LiveRow:
        """The row is shown until it is removed, if the area `is_available`."""
        row = LiveRow(clip(label), total=total)
        with self._lock:
            if self.is_available():
                if not self._rows:
                    self._start()
                self._rows[row] = None
        return row

    def remove(self, row: LiveRow) -> None:
        with self._lock:
            if self._rows.keys() == {row}:
                self._stop()
            self._rows.pop(row, None)

    def reappear(self) -> None:
        """Call it when a question is answered: the terminal echoes the Enter that ends the line, unseen by us."""
        self._is_mid_line = False

    def _start(self) -> None:
        self._stream, self._stopped, self._is_mid_line = sys.stderr, threading.Event(), False
        # To replace `sys.stderr` would miss whatever holds the stream already, as a logging handler does.
        for stream in (sys.stderr, sys.stdout, sys.__stderr__, sys.__stdout__):
            with contextlib.suppress(TypeError):  # it takes no attributes
                if stream and is_terminal(stream) and "write" not in vars(stream):
                    vars(stream)["write"] = partial(self._write_above, stream.write)
                    self._watched.append(stream)
        threading.Thread(
            target=self._animate, args=[self._stopped], name="clearcrew-live", daemon=True
        ).start()

    def _stop(self) -> None:
        with self._lock:
            self._stopped.set()
            if self._rows:
                self._show([])
            self._rows.clear()
            while self._watched:
                vars(self._watched.pop()).pop("write", None)

    def _leave(self) -> None:
        """The rows are the parent's to draw. What the child prints still erases them first."""
        self._is_forked = True
        self._rows.clear()
        self._stopped = threading.Event()
        self._lock._at_fork_reinit()  # type: ignore[attr-defined]

    def _write_above(self, write: Callable[[str], int], written: str) -> int:
        with self._lock:
            if self._is_writing or not written:
                return write(written)
            self._show([])
            count = write(written)
            self._is_mid_line = not written.endswith("\n")
            return count

    def _animate(self, stopped: threading.Event) -> None:
        while not stopped.wait(_FRAME_SECONDS):
            with self._lock:
                if not stopped.is_set():
                    self._show(self._frame())

    def _frame(self) -> list[str]:
        columns, height = terminal_size(self._stream)
        most = height // 2
        count = len(self._rows) if len(self._rows) <= most else max(most - 1, 0)
        is_ascii = not can_encode(self._stream, _SPINNER + "".join(_BAR))
        lines = [_format_row(row, columns - 1, is_ascii) for row in islice(self._rows, count)]
        if count < len(self._rows):
            lines.append(text(f"  and {len(self._rows) - count:,} more", "dim"))
        lines = [wrap(line, columns - 1)[0] for line in lines[:most]]
        return lines if takes_styles(self._stream) else list(map(unstyle, lines))

    def _show(self, lines: list[str]) -> None:
        """Half a line is a streamed reply, a question or another progress bar, and has the screen to itself."""
        if self._is_mid_line or not is_terminal(self._stream):
            return
        codes = _ERASE_BELOW
        if lines:
            codes += _DOWN * len(lines) + _UP * len(lines) + _SAVE_CURSOR + _WRAP_OFF
            codes += "".join(f"\r{_DOWN}{line}" for line in lines) + _WRAP_ON + _RESTORE_CURSOR
        self._is_writing = True
        try:
            LossyStream(self._stream).write(codes)
        finally:
            self._is_writing = False


def _format_row(row: LiveRow, width: int, is_ascii: bool) -> str:
    spinner, (full, empty) = (_ASCII_SPINNER, _ASCII_BAR) if is_ascii else (_SPINNER, _BAR)
    seconds = time.monotonic() - row.started
    figures = text(_format_clock(seconds), "yellow")
    if row.total:
        length = min(width // 5, 20)
        filled = length * min(row.done, row.total) // row.total
        bar = text(full * filled, "green") + text(empty * (length - filled), "dim")
        figures = bar + f" {row.done:,}/{row.total:,} " + figures
    if 0 < row.done < row.total:
        figures += text(f" ({_format_clock(seconds * (row.total - row.done) / row.done)} left)", "dim")
    label = wrap(text(row.label), max(width - display_width(figures) - 3, _NARROWEST_LABEL))[0]
    return f"{text(spinner[int(seconds / _FRAME_SECONDS) % len(spinner)], 'green')} {label} {figures}"


def _format_clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


live_area = _LiveArea()
"""One for the process: concurrent runs would draw over each other's."""
