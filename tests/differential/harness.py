"""Runs the programs on one library, and gives what can be seen of each from outside."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from differential.script import reply

from clearcrew.testing import ScriptedModel

HERE = Path(__file__).parent
EXPECTED = HERE / "expected.json"
PROGRAMS = {path.stem: path for path in HERE.glob("programs/*.py")}
PROGRAMS |= {path.parent.name: path for path in HERE.glob("programs/*/main.py")}


class Crashed(Exception):
    """A program did not run to its end."""


@contextmanager
def running(library, python):
    """Gives a function from a program's name to its outcome."""
    with ScriptedModel(reply) as model, tempfile.TemporaryDirectory() as home:
        environment = {
            name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ
        } | {
            "HOME": home,
            "PYTHONUTF8": "1",
            "MODEL": "gpt-4o-mini",
            "OPENAI_BASE_URL": model.base_url,
            "OPENAI_API_KEY": "scripted",
            "CREWAI_DISABLE_TELEMETRY": "true",
            "CREWAI_TRACING_ENABLED": "false",
            "OTEL_SDK_DISABLED": "true",
        }
        command, pipe = [python, HERE / "worker.py", library], subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, text=True, cwd=home, env=environment
        ) as worker:
            yield partial(_outcome, worker, model, Path(home))


def _outcome(worker, model, home, name):
    folder, stdout, stderr = home / name, home / f"{name}.out", home / f"{name}.err"
    folder.mkdir()
    before = len(model.requests)
    print(json.dumps([PROGRAMS[name], folder, stdout, stderr], default=str), file=worker.stdin, flush=True)
    if not (code := worker.stdout.readline().strip()):
        raise Crashed("the library could not be imported")
    if code != "0":
        raise Crashed(f"{name} ended with code {code}\n{stderr.read_text('utf-8')}")
    # A verbose crew writes to the same stream.
    [printed] = [line for line in stdout.read_text("utf-8").splitlines() if line.startswith('{"')]
    return json.loads(printed) | {"files": _files(folder), "requests": len(model.requests) - before}


def _files(folder):
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return {name: (folder / name).read_text("utf-8") for name in names if not name.startswith(".")}
