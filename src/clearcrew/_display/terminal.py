"""What a stream can show: styles, cursor movements and characters beyond ASCII."""

from __future__ import annotations

import os
import sys
from typing import TextIO

from clearcrew._console import is_terminal

_VIRTUAL_TERMINAL_PROCESSING = 4


def takes_codes(stream: TextIO) -> bool:
    """Whether the stream is a terminal that acts on escape codes."""
    if not is_terminal(stream) or os.environ.get("TERM") in ("dumb", "unknown"):
        return False
    try:
        descriptor = stream.fileno()
    except Exception:  # IDLE's shell says that it is a terminal
        return False
    return _enable_codes(descriptor)


def _enable_codes(descriptor: int) -> bool:
    """A Windows console prints the codes as text until it is asked, and one before Windows 10 refuses."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        kernel, mode = ctypes.windll.kernel32, ctypes.c_ulong()
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        if not kernel.GetConsoleMode(handle, ctypes.byref(mode)):
            return False
        return bool(kernel.SetConsoleMode(handle, mode.value | _VIRTUAL_TERMINAL_PROCESSING))
    return True


def takes_styles(stream: TextIO) -> bool:
    return not os.environ.get("NO_COLOR") and takes_codes(stream)


def can_encode(stream: TextIO, characters: str) -> bool:
    try:
        characters.encode(getattr(stream, "encoding", None) or "utf-8")
    except (UnicodeError, LookupError):
        return False
    return True


def terminal_size(stream: TextIO) -> os.terminal_size:
    """`shutil` knows only the size of stdout, which is often a pipe while stderr is not."""
    try:
        columns, lines = os.get_terminal_size(stream.fileno())
    except (OSError, ValueError):
        columns = lines = 0
    return os.terminal_size((columns or 80, lines or 24))
