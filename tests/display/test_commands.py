"""What the commands print on a terminal and in a pipe."""

import ctypes
import os
import sys
from types import SimpleNamespace

import pytest
from crews import BOTH, desk, desk_model
from screens import Screen

from clearcrew._display import terminal


@pytest.fixture(autouse=True)
def recorded(isolated):
    desk(desk_model()).kickoff({"ticket": BOTH}, run_id="r1")


def on_terminal(*arguments, **options):
    with Screen("-m", "clearcrew", *arguments, **options) as screen:
        screen.finish()
        assert screen.process.returncode == 0, screen.text
        return screen


def test_a_tree_wraps_under_its_guides():
    lines = on_terminal("show", columns=36).text.split("\n")
    assert max(map(len, lines)) <= 36
    assert lines[lines.index("├── manager: run technical, billing,") + 1].startswith("│   then finish")


def test_a_long_cell_is_folded_on_a_terminal_and_whole_in_a_pipe(cli):
    query = f"SELECT 7 AS n, '{'x' * 100}' AS words"
    assert on_terminal("sql", query, columns=53).text == f"n  words\n7  {'x' * 50}\n   {'x' * 50}"
    assert cli("sql", query).stdout == f"n  words\n7  {'x' * 100}\n"


def test_a_cells_codes_are_spelt_out():
    screen = on_terminal("sql", "SELECT '\x1b[31mred\x1b[2J' AS words")
    assert screen.text == "words\n\\x1b[31mred\\x1b[2J"


@pytest.mark.parametrize("command", ["runs", "show", "doctor", "follow r1 charged", "saw r1 billing"])
def test_styles_are_only_for_a_terminal_that_wants_them(cli, command):
    assert "\x1b[" in on_terminal(*command.split()).raw
    assert "\x1b" not in on_terminal(*command.split(), NO_COLOR="1").raw
    assert "\x1b" not in on_terminal(*command.split(), TERM="dumb").raw
    assert "\x1b" not in cli(*command.split()).stdout


def test_a_code_page_without_the_guides_gets_plain_ones():
    shown = on_terminal("show", PYTHONIOENCODING="cp1252").text
    assert "\n+-- task billing" in shown
    assert "\n|   `-- call 1" in shown


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
@pytest.mark.parametrize("is_modern", [True, False])
def test_a_windows_console_is_asked_to_act_on_codes(monkeypatch, is_modern):
    modes = []

    def get_mode(_, mode):
        mode._obj.value = 3
        return 1

    kernel = SimpleNamespace(
        GetConsoleMode=get_mode, SetConsoleMode=lambda _, m: modes.append(m) or is_modern
    )
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(get_osfhandle=int))
    monkeypatch.setattr(terminal, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.delenv("TERM", raising=False)
    ours, theirs = os.openpty()
    with open(ours), open(theirs, "w") as console:
        assert (terminal.takes_codes(console), modes) == (is_modern, [7])
