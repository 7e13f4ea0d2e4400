"""The live area, as a person sees it. Each program waits for Enter wherever the test looks at the screen."""

import re
import signal
from pathlib import Path

import pytest
from screens import Screen

HEAD = """
import logging, os, subprocess, sys, threading
from crews import solo
from clearcrew import Crew, Step, tool
from clearcrew.testing import ScriptedModel, call_tool

def wait():
    os.read(0, 1)

def run(function, name="work"):
    Crew(tasks=[Step(function, name=name)], verbose=True).kickoff()
"""
ROW = r"\S work 0:00:\d\d"


def start(program, **options):
    Path("program.py").write_text(HEAD + program, encoding="utf-8")
    return Screen("program.py", **options)


def printed(lines):
    """Without ids, times and the blank lines that Enter leaves."""
    return [re.sub(r", (id \w+|[\d.]+ m?s)$", "", line.strip()) for line in lines if line]


def test_a_row_is_shown_while_a_task_runs_and_is_erased_after():
    with start("run(wait); print('write' in vars(sys.stderr))") as screen:
        screen.wait_for(ROW)
        screen.type("\n")
        assert printed(screen.finish()) == ["run crew", "ok work", "False"]
        assert "\x1b[32m      ok " in screen.raw


@pytest.mark.parametrize(
    "printing",
    [
        "print('a\\nb\\nc')",
        "print('a\\nb\\nc', file=sys.stderr)",
        "logging.warning('a\\nb\\nc')",
        "print('a'); os.fork() or (print('b\\nc'), os._exit(0)); os.wait()",
        "print('a\\nb'); subprocess.run(['echo', 'c'])",
    ],
)
def test_what_the_program_prints_is_not_garbled(printing):
    program = (
        f"logging.basicConfig(format='%(message)s')\ndef work():\n wait(); {printing}; wait()\nrun(work)"
    )
    with start(program) as screen:
        screen.wait_for(ROW)
        screen.type("\n")
        screen.wait_for(rf"\nc\n+{ROW}")
        screen.type("\n")
        assert printed(screen.finish()) == ["run crew", "a", "b", "c", "ok work"]


def test_ctrl_c_erases_it():
    with start("try: run(wait)\nexcept KeyboardInterrupt: print('stopped')") as screen:
        screen.wait_for(ROW)
        screen.process.send_signal(signal.SIGINT)
        assert printed(screen.finish()) == ["run crew", "interrupted work", "stopped"]


def test_a_program_that_ends_during_a_run_erases_it():
    program = (
        "threading.Thread(target=run, args=[lambda: threading.Event().wait()], daemon=True).start(); wait()"
    )
    with start(program) as screen:
        screen.wait_for(ROW)
        screen.type("\n")
        assert "0:00:" not in "".join(screen.finish())


def test_runs_in_threads_share_one_area_that_fits_the_terminal():
    program = """
go = threading.Event()
threads = [threading.Thread(target=run, args=[lambda: go.wait(), "long " * 30]) for _ in range(8)]
for thread in threads:
    thread.start()
wait()
go.set()
for thread in threads:
    thread.join()
"""
    with start(program, columns=40, height=10) as screen:
        area = screen.wait_for("and 4 more")[9:]
        assert [bool(re.fullmatch(r"\S (long )+0:00:\d\d", line)) for line in area] == [True] * 4 + [False]
        assert max(map(len, area)) < 40
        screen.type("\n")
        assert "0:00:" not in "".join(screen.finish())


def test_it_gives_way_to_a_question_and_a_streamed_reply_and_comes_back():
    program = """
@tool(approve=True)
def pay() -> str:
    "Pay."
    wait()
    return "paid"

crew = solo(ScriptedModel([call_tool("pay"), "It is paid in full."], stream=True), [pay])
crew.verbose = True
crew.kickoff()
"""
    with start(program) as screen:
        assert screen.wait_for("decide later:")[-1].startswith("[y]es")
        screen.type("y\n")
        screen.wait_for(r"later: y\n+\S job \(JOB\) 0:.*\n\S tool pay \(JOB\) 0:")
        screen.type("\n")
        ending = ["ok tool pay (JOB)", "JOB:", "It is paid in full.", "ok job (JOB)"]
        assert printed(screen.finish())[-4:] == ending


def test_a_forked_child_prints_its_own_run_as_plain_lines():
    program = """
from clearcrew._display.live import live_area
row = live_area.add("work")
wait()
if not os.fork():
    run(lambda: 1, "child")
    os._exit(0)
os.wait()
wait()
live_area.remove(row)
"""
    with start(program) as screen:
        screen.wait_for(ROW)
        screen.type("\n")
        screen.wait_for(rf"ok child.*\n+{ROW}")
        screen.type("\n")
        assert printed(screen.finish()) == ["run crew", "start child", "ok child"]


def test_a_dumb_terminal_gets_plain_lines():
    with start("run(lambda: 1)", TERM="dumb") as screen:
        assert printed(screen.finish()) == ["run crew", "start work", "ok work"]
        assert "\x1b" not in screen.raw


def test_it_needs_neither_colour_nor_unicode_and_spells_out_a_labels_codes():
    with start("run(wait, 'a\\x1b[31m')", NO_COLOR="1", PYTHONIOENCODING="ascii") as screen:
        screen.wait_for(r"\n[|/\\-] a\\x1b\[31m 0:00:")
        assert not re.search(r"\x1b\[\d+m", screen.raw)


def test_an_evaluation_shows_how_many_runs_are_done():
    Path("cases.csv").write_text("word,expect_contains\ngo,go\nstop,stop\n")
    Path("echo.py").write_text("import os\ndef echo(word):\n word == 'go' or os.read(0, 1)\n return word")
    with Screen("-m", "clearcrew", "eval", "echo:echo", "cases.csv") as screen:
        screen.wait_for(r"runs ━+─+ 1/2 0:00:\d\d \(0:00:\d\d left\)")
        screen.type("\n")
        assert "1/2" not in "".join(screen.finish())
        assert "2 of 2" in screen.text
