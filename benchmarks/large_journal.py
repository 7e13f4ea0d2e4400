"""What commands on one run cost in a journal of 100,000 calls, against one of 100, on a scripted model."""

import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing

from click.testing import CliRunner

from clearcrew import Agent, Crew, Journal, Task
from clearcrew._cli import cli
from clearcrew.journal._rows import TABLES
from clearcrew.testing import ScriptedModel

CALLS_PER_RUN = 5  # so that the small journal fills the 20 lines of `runs` too
SIZES = 100, 100_000


def build(path: str, calls: int) -> str:
    """Make one run and copy its rows. Gives its id: it lies in the middle of the journal."""
    with ScriptedModel("The invoice was paid twice, so a refund is due.") as model:
        tasks = [
            Task(
                description=f"Take step {n} for: {{ticket}}",
                expected_output="A sentence.",
                agent=Agent(role=f"Clerk {n}", goal="Help", backstory="You are careful.", llm=model),
            )
            for n in range(CALLS_PER_RUN)
        ]
        run_id = Crew(tasks=tasks, journal=path).kickoff({"ticket": "I want a refund."}).run_id
    Journal(path)._store.close()
    runs = calls // CALLS_PER_RUN
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TEMP TABLE copies (shift INTEGER PRIMARY KEY)")
        db.executemany("INSERT INTO copies VALUES (?)", [(n - runs // 2,) for n in range(runs)])
        changed = {"run": "run + shift", "run_id": "lower(hex(randomblob(8)))", "started": "started + shift"}
        for table in TABLES.values():
            columns = ", ".join(changed.get(c[1], c[1]) for c in db.execute(f"PRAGMA table_info({table})"))
            db.execute(f"INSERT INTO {table} SELECT {columns} FROM copies CROSS JOIN {table} WHERE shift")
        assert db.execute("SELECT count(*) FROM model_calls").fetchone() == (calls,)
    return run_id


def in_process(arguments: list[str]) -> None:
    done = CliRunner().invoke(cli, arguments)
    assert done.exit_code == 0, done.output


def whole(arguments: list[str]) -> None:
    subprocess.run([sys.executable, "-m", "clearcrew", *arguments], check=True, capture_output=True)


def compare(way: Callable[[list[str]], None], commands: list[list[str]], rounds: int) -> str:
    """The journals take turns, so that a busy machine slows both. The first round only warms up."""
    times: list[list[float]] = [[], []]
    for _ in range(rounds + 1):
        for taken, command in zip(times, commands, strict=True):
            start = time.perf_counter()
            way(command)
            taken.append(time.perf_counter() - start)
    small, large = (statistics.median(taken[1:]) * 1000 for taken in times)
    return f"{large / small:.2f} ({small:.1f} to {large:.1f} ms)"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        journals = {f"{scratch}/{calls}.db": build(f"{scratch}/{calls}.db", calls) for calls in SIZES}
        for line in sys.argv[1:] or ["runs", "show {}", "follow {} refund", "doctor {}", "cost {}"]:
            commands = [[*line.format(run).split(), "--journal", path] for path, run in journals.items()]
            inside, outside = compare(in_process, commands, 21), compare(whole, commands, 5)
            print(f"{line.format('RUN')}: in process {inside}; whole command {outside}", flush=True)
        for path in journals:
            Journal(path)._store.close()
