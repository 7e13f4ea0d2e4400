"""A program on a pseudo-terminal, and what a person would see of it."""

import contextlib
import os
import re
import subprocess
import sys
from codecs import getincrementaldecoder

import pytest

_TOKEN = re.compile(r"\x1b\[[\d?]*[A-Za-z]|\x1b[78D]|[^\x1b]", re.DOTALL)


class Screen:
    """Acts on the few codes that clearcrew sends, and fails on any other. Each character takes one column."""

    def __init__(self, *arguments, columns=80, height=24, **variables):
        termios = pytest.importorskip("termios")
        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (height, columns))
        env = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "COLUMNS")}
        env |= {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"} | variables
        self.process = subprocess.Popen(
            [sys.executable, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=env
        )
        os.close(theirs)
        self.raw = ""
        self._decode = getincrementaldecoder("utf-8")("replace").decode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def _read(self):
        with contextlib.suppress(OSError):  # on Linux, once the program has ended
            received = os.read(self._ours, 65536)
            self.raw += self._decode(received)
            return bool(received)
        return False

    def wait_for(self, pattern):
        """The lines, once they match and no frame is half drawn."""
        while self.raw.count("\x1b7") > self.raw.count("\x1b8") or not re.search(pattern, self.text):
            assert self._read(), self.text
        return self.text.split("\n")

    def finish(self):
        while self._read():
            pass
        self.process.wait()
        return self.text.split("\n")

    @property
    def text(self):
        lines, row, column, saved = [""], 0, 0, None
        for token in _TOKEN.findall(re.sub(r"\x1b\[?[\d?]*$", "", self.raw)):
            if token == "\r":
                column = 0
            elif token in ("\n", "\x1bD"):
                row += 1
                lines += [""] * (row + 1 - len(lines))
            elif token == "\x1b[A":
                row -= 1
            elif token == "\x1b7":
                saved = row, column
            elif token == "\x1b8":
                row, column = saved
            elif token == "\x1b[J":
                lines[row:] = [lines[row][:column]]
            elif token.startswith("\x1b"):
                assert re.fullmatch(r"\x1b\[(\d+m|\?7[hl])", token)
            else:
                lines[row] = lines[row][:column].ljust(column) + token + lines[row][column + 1 :]
                column += 1
        return "\n".join(line.rstrip() for line in lines).rstrip()
