"""What the library prints on its own account. It shows no key, and a stream that cannot take it fails nothing."""

from __future__ import annotations

import contextlib
import os
import sys
import warnings
from typing import Any, TextIO

from clearcrew._keys import hide_passwords, scrub
from clearcrew._text import escape_controls
from clearcrew.errors import ClearCrewWarning


def tell(message: object, end: str = "\n") -> None:
    """Print a message for the user on stderr, which keeps stdout for the result."""
    LossyStream(sys.stderr).write(printable(str(message)) + end)


def warn(message: str, stacklevel: int = 1) -> None:
    """Issue a `ClearCrewWarning`. `stacklevel` counts from the caller, as for `warnings.warn`."""
    with contextlib.suppress(ValueError):  # `warnings` allows for a broken stderr, but not for a closed one
        warnings.warn(scrub(hide_passwords(message)), ClearCrewWarning, stacklevel=stacklevel + 1)


def printable(text: str) -> str:
    return escape_controls(scrub(text))


def is_terminal(stream: TextIO | None) -> bool:
    try:
        return stream is not None and stream.isatty()
    except Exception:  # it is closed, or is a program's own object that only writes
        return False


class LossyStream:
    """Stands for a stream that may be missing, closed, full or unable to spell a text."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        if not isinstance(text, str):  # click writes bytes to learn what kind of stream this is
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if self._stream is not None:
            try:
                try:
                    self._stream.write(text)
                except UnicodeEncodeError:
                    self._stream.write(text.encode("ascii", "backslashreplace").decode())
                self._stream.flush()
            except Exception:
                _discard_unwritten(self._stream)
        return len(text)

    def flush(self) -> None:
        """Each write is flushed."""

    def isatty(self) -> bool:
        return is_terminal(self._stream)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _discard_unwritten(stream: TextIO) -> None:
    """Python would try the buffered text again at exit, and turn the program's exit code into 120."""
    with contextlib.suppress(Exception), open(os.devnull, "wb") as nowhere:
        descriptor = stream.fileno()
        original = os.dup(descriptor)
        try:
            os.dup2(nowhere.fileno(), descriptor)
            stream.flush()
        finally:
            os.dup2(original, descriptor)
            os.close(original)
