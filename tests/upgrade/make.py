"""Writes the fixtures, and what the installed clearcrew makes of them.

Run it with the release that wrote the format. A released fixture never changes: a new format gets a new
folder. It needs `pg_dump` and a PostgreSQL database in which it may create schemas:

    cd tests && python -m upgrade.make postgresql://user:password@host/database
"""

import contextlib
import getpass
import gzip
import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import types
from pathlib import Path

import psycopg
from services import Service, lines, until

from clearcrew import Cluster, Journal
from clearcrew.knowledge import Memory

HERE = Path(__file__).resolve().parent

# The journal records the file in which a tool raised, so the programs are loaded under a bare file name.
programs = sys.modules["upgrade.programs"] = types.ModuleType("upgrade.programs")
exec(compile((HERE / "programs.py").read_text(encoding="utf-8"), "programs.py", "exec"), vars(programs))

from upgrade import reading  # noqa: E402

FIXTURES, PROGRAMS = reading.FIXTURES, programs.PROGRAMS
SERVED = "named_crew", "nameless_crew"
IN_POSTGRES = [
    *("hierarchical", "delegation", "batches", "guardrails", "plain_code", "degraded", "rerun", "outage"),
    *("approval_after_denial", "approval_already_answered", "approval_in_delegation", "human_input"),
    *("typed_calls_then_pause", "unfinished_rerun", "killed_in_tool", "killed_in_model_call"),
    *("redacted_result", "redacted_approval", "knowledge_and_memory", "approval_with_memory"),
    *("flow", "flow_paused", "flow_half_done", "flow_persisted"),
]


def write_runs(names):
    """Gives each run's id, and what it did before it stopped."""
    if "knowledge_and_memory" in names:
        Memory().add(programs.NOTE, scope="ada")
    runs = {}
    for name in names:
        if PROGRAMS[name].status == "crashed":
            assert run_self("--run", name).returncode == -signal.SIGKILL, name
            until(lambda: Journal().runs(1)[0]["status"] != "running")
        else:
            reading.write_run(name)
        [run] = Journal().runs(1)
        assert run["status"] == PROGRAMS[name].status, run
        runs[name] = {"run_id": run["run_id"], "written": reading.take_activity()}
    return runs


def serve(target, *options):
    # The journal records the server's working folder.
    return Service("serve", f"upgrade.programs:{target}", "--port", 0, *options, inside=["env", "-C", "/"])


def write_served(target):
    """The server has room for one run, so the last stays queued while the model holds the one before."""
    with contextlib.ExitStack() as stack:
        server = serve(target, "--at-once", 1)
        stack.callback(server.kill)
        server.ready()
        for status, ticket in programs.SERVED_TICKETS.items():
            run = server.start(ticket, Idempotency_Key=status)
            if status == "crashed":
                until(lambda: "held" in lines(programs.activity_log()))
            elif status != "queued":
                assert server.settled(run)["status"] == status
    return {"written": reading.take_activity()}


def write_journal(name):
    """Runs in a process of its own, so that the journal is closed before it is copied."""
    if name == "postgres":
        names = IN_POSTGRES
    else:
        names = [each for each, program in PROGRAMS.items() if program.journal == name]
    written = {"runs": write_runs(names), "served": {}}
    if name in ("served", "postgres"):
        written["served"] = {target: write_served(target) for target in SERVED}
    if name == "finished":
        Journal().save("hierarchical", FIXTURES / "saved-hierarchical.db")
        Journal().save("plain_code", FIXTURES / "saved-plain_code.db")
    Path(f"{name}.json").write_text(json.dumps(written))


def run_self(*arguments):
    command = [sys.executable, "-m", "upgrade.make", *arguments]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, env=os.environ | {"UPGRADE_WRITING": "1"}, check=False
    )


def keep_file(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute("VACUUM")
    shutil.copyfile(path, FIXTURES / path.name)


@contextlib.contextmanager
def new_schema(database):
    schema = f"fixture_{os.urandom(4).hex()}"
    with psycopg.connect(database, autocommit=True) as db:
        db.execute(f"CREATE SCHEMA {schema}")
        os.environ["CLEARCREW_JOURNAL"] = f"{database}?options=-csearch_path%3D{schema}"
        yield schema
        db.execute(f"DROP SCHEMA {schema} CASCADE")


def keep_dump(database, schema):
    """Without the schema's name, comments, settings and psql's own commands, so that it loads anywhere."""
    options = ["--inserts", "--rows-per-insert=500", "--no-owner", "--no-privileges", f"--schema={schema}"]
    dump = subprocess.check_output(["pg_dump", *options, database], encoding="utf-8")
    dump = re.sub(
        r"(?m)^(--|SET |CREATE SCHEMA |SELECT pg_catalog.set_config|\\(un)?restrict ).*\n+", "", dump
    )
    (FIXTURES / "postgres.sql").write_text(dump.replace(f"{schema}.", "").strip() + "\n", encoding="utf-8")


@contextlib.contextmanager
def new_copy(name, database):
    if name == "postgres":
        with new_schema(database):
            reading.load_dump(os.environ["CLEARCREW_JOURNAL"])
            yield
    else:
        os.environ["CLEARCREW_JOURNAL"] = reading.copy_journal(name, tempfile.mkdtemp(dir=Path.cwd()))
        yield


def observe(name, database):
    """No run's resume bears on another's, so they share one copy."""
    expected = json.loads(Path(f"{name}.json").read_text())
    with new_copy(name, database):
        expected["views"] = reading.read_views()
        expected["analysis"] = {r["run_id"]: reading.analyse(r["run_id"]) for r in expected["views"]["runs"]}
        for program, run in expected["runs"].items():
            if PROGRAMS[program].has_run_id:
                run["resumed"] = reading.resume(program, run["run_id"])
            run["replayed"] = reading.replay_offline(program, run["run_id"])
            assert not reading.take_activity(), program
        for target, served in expected["served"].items():
            server = serve(target)
            try:
                served["finished"] = reading.finish_served(server.ready())
            finally:
                server.kill()
    if "knowledge_and_memory" in expected["runs"]:
        with new_copy(name, database):
            expected["memories"] = reading.recall()
            reading.take_activity()
    if name == "postgres":
        expected["queue of the nameless crew"] = Cluster(programs.nameless_crew()).queue
    return expected


def check_anonymous(content, name):
    places = [Path.cwd(), HERE.parent, Path.home(), sys.prefix, tempfile.gettempdir()]
    for private in [*map(str, places), socket.gethostname(), getpass.getuser()]:
        assert not re.search(rb"(?<!\w)%b(?!\w)" % re.escape(private.encode()), content), (name, private)


def main(database):
    FIXTURES.mkdir()  # fails if they exist
    os.environ["CLEARCREW_EMBEDDINGS"] = "0"
    os.environ["PYTHONPATH"] = str(HERE.parent)
    os.environ["UPGRADE_ACTIVITY_LOG"] = os.path.abspath("activity.log")
    names = [*dict.fromkeys(program.journal for program in PROGRAMS.values()), "served"]
    for name in names:
        os.environ["CLEARCREW_JOURNAL"] = os.path.abspath(f"{name}.db")
        run_self("--journal", name).check_returncode()
        for path in filter(Path.exists, [Path(f"{name}.db"), Path(f"{name}.db-memory")]):
            keep_file(path)
    with new_schema(database) as schema:
        run_self("--journal", "postgres").check_returncode()
        keep_dump(database, schema)
    expected = json.dumps({name: observe(name, database) for name in [*names, "postgres"]}, indent=1).encode()
    check_anonymous(expected, "expected.json")
    for file in FIXTURES.iterdir():
        check_anonymous(file.read_bytes(), file.name)
    (FIXTURES / "expected.json.gz").write_bytes(gzip.compress(expected, mtime=0))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--run", name]:
            reading.write_run(name)
        case ["--journal", name]:
            write_journal(name)
        case [database]:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                main(database)
        case _:
            sys.exit(__doc__)
