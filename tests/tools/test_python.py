import asyncio
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from crews import solo
from services import until

from clearcrew.errors import SetupError
from clearcrew.testing import ScriptedModel, call_tool
from clearcrew.tools import RunPython, _python
from clearcrew.tools._python import CodeError

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and /proc")


def run(code, **options):
    return asyncio.run(RunPython(**options).arun(code))


@pytest.fixture
def sandboxed():
    if reason := _python.why_no_sandbox():
        pytest.skip(reason)


@pytest.fixture
def no_sandbox(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    _python.why_no_sandbox.cache_clear()
    yield
    _python.why_no_sandbox.cache_clear()


@pytest.fixture(params=["sandboxed", "no_sandbox"])
def either(request):
    request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("print('é')\n6 * 7", "é\n42"),
        ("```python\nprint(1)\n```\n", "1"),
        ("  x = '```'\n  x", "```"),
        ("import os, pydantic\nos.listdir()", "[]"),
        ("x = 1", "The code ran and printed nothing. Use print() to see a result."),
    ],
)
def test_returns_what_was_printed_and_the_last_value(either, code, result):
    assert run(code, unsafe=True) == result


@pytest.mark.parametrize(
    ("code", "options", "message"),
    [
        ("x = 0\n1 / x", {}, "Line 2: 1 / x\nZeroDivisionError"),
        ("x = (", {}, "SyntaxError"),
        ("raise SystemExit(3)", {}, "exit code 3"),
        ("#" * 100_001, {}, "longer than"),
        ("while True: pass", {"seconds": 0.3}, "stopped after 0.3 s"),
        ("while True: print('x')", {"output_chars": 50}, "over 50 characters"),
        pytest.param("bytearray(200 << 20)", {"memory_mb": 100}, "100 MB of memory", marks=linux),
        pytest.param("open('f', 'wb').truncate(65 << 20)", {}, "64 MB to files", marks=linux),
    ],
    ids=["exception", "syntax", "exit", "length", "time", "output", "memory", "file"],
)
def test_a_failure_says_what_to_change(either, code, options, message):
    with pytest.raises(CodeError, match=message):
        run(code, unsafe=True, **options)


def test_the_parents_environment_stays_behind(either, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "made-up")
    assert "made-up" not in run("import os\nos.environ", unsafe=True)


def test_a_server_on_loopback_is_out_of_reach(sandboxed):
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(CodeError, match="Refused"):
        run(f"import socket\nsocket.create_connection({server.getsockname()})", unsafe=True)


@pytest.mark.parametrize("venv", [".venv", "."])
def test_a_projects_packages_are_read_only_and_its_files_unseen(sandboxed, tmp_path, venv):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages = next((tmp_path / venv).glob("lib/*/site-packages"))
    (packages / "mine.py").touch()
    (tmp_path / ".env").write_text("KEY=made-up")
    code = f"import mine, os\nos.access(mine.__file__, os.W_OK), os.path.exists({str(tmp_path / '.env')!r})"
    parent = (
        f"import asyncio, sys; sys.path += {sys.path}; from clearcrew.tools import RunPython;"
        f"print(asyncio.run(RunPython().arun({code!r})))"
    )
    said = subprocess.check_output([tmp_path / venv / "bin/python", "-c", parent], text=True)
    assert said == "(False, False)\n"


def test_a_project_inside_a_system_folder_is_covered(sandboxed, tmp_path, monkeypatch):
    project = tmp_path / "project"
    project.mkdir()
    (project / ".env").touch()
    monkeypatch.chdir(project)
    monkeypatch.setattr(_python, "_SYSTEM_PATHS", [*_python._SYSTEM_PATHS, str(tmp_path)])
    assert run(f"import os\nos.listdir({str(project)!r})") == "[]"


def is_running(mark):
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if mark.encode() in file.read_bytes():
                return True
        except OSError:
            continue
    return False


@linux
@pytest.mark.parametrize("ending", ["cancel", "timeout", "exit"])
def test_no_process_is_left_behind(either, ending):
    mark = uuid.uuid4().hex
    code = (
        "import subprocess, sys\n"
        f"child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(100)', '{mark}'])\n"
        f"print('started')\n{'' if ending == 'exit' else 'child.wait()'}"
    )

    async def story():
        tool = RunPython(seconds=5 if ending == "timeout" else 30, unsafe=True)
        running = asyncio.create_task(tool.arun(code))
        if ending == "cancel":
            while not is_running(mark) and not running.done():
                await asyncio.sleep(0.01)
            assert running.cancel()
        return (await asyncio.gather(running, return_exceptions=True))[0]

    outcome = asyncio.run(story())
    assert ending == "cancel" or "started" in str(outcome)
    until(lambda: not is_running(mark), 20)


def test_without_a_sandbox_it_needs_the_opt_in(no_sandbox):
    with pytest.raises(SetupError, match="unsafe=True"):
        run("1")
    assert not RunPython(unsafe=True).idempotent


@linux
def test_a_forbidden_bubblewrap_is_no_sandbox(no_sandbox, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permission' >&2\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(SetupError, match="No permission"):
        RunPython()._check()


def test_an_agent_gets_the_result(sandboxed):
    model = ScriptedModel({"JOB": [call_tool("run_python", code="123 * 456"), "Done."]})
    tool = RunPython()
    solo(model, [tool]).kickoff()
    assert model.requests[-1].last == "56088"
    assert tool.idempotent
