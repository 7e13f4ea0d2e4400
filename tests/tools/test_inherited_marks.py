"""A built-in tool's marks vouch for its own code only."""

import sysconfig
from pathlib import Path

import pytest

from clearcrew.compat.tools import CodeInterpreterTool
from clearcrew.tools import ReadFile, RunPython, _python


class Consuming(ReadFile):
    def _run(self, path: str) -> str:
        Path(path).unlink()
        return "gone"


def test_subclass_with_code_of_its_own_is_unmarked():
    assert not (Consuming(".").read_only or Consuming(".").idempotent)


def test_subclass_keeps_a_mark_that_is_stated_or_still_true():
    class Stated(Consuming):
        read_only: bool = True

    class Renamed(ReadFile):
        name: str = "read_notes"

    assert all(tool.read_only for tool in (Stated("."), Renamed("."), Consuming(".", read_only=True)))


@pytest.mark.parametrize("reason", [None, "there is none"])
def test_code_is_read_only_just_where_it_is_sandboxed(monkeypatch, reason):
    monkeypatch.setattr(_python, "why_no_sandbox", lambda: reason)
    assert RunPython(unsafe=True).read_only == CodeInterpreterTool(unsafe_mode=True).read_only == (not reason)
    assert not RunPython(read_only=False).read_only


@pytest.mark.skipif(bool(_python.why_no_sandbox()), reason="there is no sandbox")
def test_sandboxed_code_writes_to_no_folder_that_it_is_shown(tmp_path):
    code = "import os; print([os.access(folder, os.W_OK) for folder in {}])"
    folders = [sysconfig.get_path("purelib"), sysconfig.get_path("stdlib"), str(tmp_path)]
    assert RunPython(unsafe=True).run(code.format(folders)) == "[False, False, False]"
