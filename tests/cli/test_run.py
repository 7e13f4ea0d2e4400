import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from crews import BOTH, HOT, desk_model

from clearcrew.testing import Answer, ScriptedModel, decide

DESK = "from crews import *\ncrew = desk(None)\n"


@pytest.fixture(autouse=True)
def desk_file(isolated):
    Path("desk.py").write_text(DESK)


def test_run_then_runs_show_and_saw(cli, use_model):
    model = use_model(desk_model())
    ran = cli("run", "desk.py", f"ticket={HOT}")
    assert ran.stdout == "Clean the fan.\n"
    assert "skipped billing: not chosen" in ran.stderr
    assert "\x1b" not in ran.stderr

    [run] = json.loads(cli("runs", "--json").stdout)
    assert (run["status"], run["calls"], run["input_tokens"] + run["output_tokens"]) == (
        "ok",
        2,
        model.billed,
    )
    assert run["run_id"] in cli("runs").stdout

    shown = cli("show", run["run_id"][:5]).stdout
    for expected in (
        "manager: run technical, then finish",
        "as scripted",
        "task billing  skipped",
        "2 calls",
    ):
        assert expected in shown

    assert HOT in cli("saw", "last", "tech").stdout
    [call] = json.loads(cli("saw", "last", "manager", "--call", 1, "--json").stdout)
    assert call["attempts"][0]["request"] == model.requests[0].raw
    assert "made no call" in cli("saw", "last", "billing", code=2).stderr


def test_script_that_kicks_off_by_itself_runs_once_with_its_own_inputs(cli, use_model):
    model = use_model(desk_model())
    Path("script.py").write_text(f"{DESK}print(crew.kickoff({{'ticket': {BOTH!r}}}))")
    result = json.loads(cli("run", "script.py", "--json").stdout)
    assert (list(result["tasks"]), len(model.requests)) == (["technical", "billing"], 4)


def test_target_may_be_a_module_and_a_name(cli, use_model):
    use_model(desk_model())
    assert cli("run", "desk:crew", f"ticket={HOT}").stdout == "Clean the fan.\n"


def test_degraded_run_exits_with_3(cli, use_model):
    use_model(ScriptedModel({"TECH": Answer("Clean th", finish_reason="length"), "": decide("technical")}))
    assert "Clean th" not in cli("run", "desk.py", f"ticket={HOT}", code=1).stdout
    assert "truncated" in cli("run", "desk.py", f"ticket={HOT}", "--accept", "truncated", code=3).stderr


def test_text_cannot_drive_the_terminal(cli, use_model):
    use_model(
        ScriptedModel({"TECH": "\x1b]0;x\x07[red]hot[/nope]", "": decide("technical", reason="\x1b[2J[/b]")})
    )
    for command in (["run", "desk.py", "ticket=\x1b[1m"], ["show", "last"], ["saw", "last", "tech"]):
        done = cli(*command)
        assert "[red]hot[/nope]" in done.stdout
        assert not {"\x1b", "\x07"} & set(done.stdout + done.stderr)


@pytest.mark.parametrize(
    ("change", "arguments", "code", "message"),
    [
        ("", ["desk.py"], 2, "{ticket}, but there are no inputs"),
        ("crew = Crew(tasks=[task('a', agent=None)])", ["desk.py"], 2, "has no agent"),
        ("crew.tasks[0].context = ['triage']", ["desk.py", "ticket=x"], 2, "cycle"),
        ("", ["desk.py", "ticket=x"], 1, "unknown task 'shipping'"),
        ("", ["desk.py", "ticket=x", "--journal", "desk.py/journal.db"], 1, "Cannot use the journal"),
        ("1 / 0", ["desk.py"], 2, "desk.py, line 3"),
        ("", ["dessk.py"], 2, "Did you mean 'desk.py'"),
        ("", ["desk.py", "ticket"], 2, "name=value"),
    ],
)
def test_mistakes_get_a_clear_error(cli, use_model, change, arguments, code, message):
    use_model(ScriptedModel(decide("shipping")))
    Path("desk.py").write_text(DESK + change)
    assert message in cli("run", *arguments, code=code).stderr


def test_server_that_is_down_gets_a_clear_error(cli, monkeypatch):
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MODEL", "some-model")
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{bound_but_deaf.getsockname()[1]}/v1")
        stderr = cli("run", "desk.py", "ticket=x", code=1).stderr
    assert "provider/unavailable" in stderr
    assert "server is running" in stderr


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_stops_and_keeps_the_record(use_model, sql):
    arrived = threading.Event()

    async def hang(asked):
        arrived.set()
        await asyncio.Event().wait()

    with use_model(ScriptedModel({"TECH": hang, "": decide("technical")})):
        command = [sys.executable, "-m", "clearcrew", "run", "desk.py", "ticket=x"]
        child = subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            text=True,
        )
        assert arrived.wait(60)
        child.send_signal(signal.SIGINT)
        stderr = child.communicate(timeout=30)[1]
    assert (child.returncode, "Traceback" in stderr) == (130, False)
    assert sql("SELECT status FROM runs") == [("interrupted",)]
    assert sql("SELECT status FROM model_calls") == [("ok",), ("interrupted",)]


def test_looking_creates_no_journal(cli):
    assert "No runs" in cli("runs").stderr
    assert "no journal" in cli("show", "last", code=2).stderr
    assert not Path(".clearcrew").exists()
