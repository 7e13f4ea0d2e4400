"""A turn's time as a journal fills with sessions, and its storage as a session gets longer, on a scripted model.

python benchmarks/sessions.py [--journal URL]
"""

import argparse
import asyncio
import os
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from clearcrew import Agent, Crew, Task
from clearcrew.models import Model, Reply, Request
from clearcrew.testing import decide

SESSIONS = 100, 1_000, 10_000
TURNS = 10, 100, 1_000
TIMED_SESSIONS, TIMED_TURNS = 40, 5


def passage() -> str:
    """Text that no two messages share, so that the journal cannot store it once for both."""
    return os.urandom(100).hex(" ", 4)


class Instant(Model):
    """It is in this process, so that all the time is the library's."""

    name = "instant"

    async def complete(self, request: Request) -> Reply:
        return Reply(decide("billing").text if request.schema else passage())


def desk(journal: str | Path, max_history: int | None = None) -> Crew:
    tasks = [
        Task(
            name=name,
            description="Answer {message}",
            expected_output="A reply",
            agent=Agent(role=name, goal="Help", backstory="You work for a shop.", llm=Instant()),
        )
        for name in ("billing", "technical")
    ]
    return Crew(
        tasks=tasks, process="hierarchical", manager_llm=Instant(), journal=journal, max_history=max_history
    )


async def talk(crew: Crew, session: str, turns: int) -> list[float]:
    times = []
    for _ in range(turns):
        began = time.perf_counter()
        await crew.akickoff({"message": passage()}, session=session)
        times.append(time.perf_counter() - began)
    return times


async def time_by_sessions(journal: str | Path) -> None:
    crew, filled, first = desk(journal), 0, 0.0
    await talk(crew, "warm-up", 20)
    for count in SESSIONS:
        for start in range(filled, count, 100):
            await asyncio.gather(*(talk(crew, f"s{n}", 2) for n in range(start, start + 100)))
        filled = count
        times = [
            t for n in range(TIMED_SESSIONS) for t in await talk(crew, f"timed {count} {n}", TIMED_TURNS)
        ]
        median = statistics.median(times)
        first = first or median
        print(f"{count:>6,} sessions: {median * 1000:.2f} ms a turn, {median / first:.2f}×")


async def storage_by_turns(folder: Path, max_history: int | None) -> None:
    path, first = folder / f"turns-{max_history}.db", 0.0
    crew, done = desk(path, max_history), 0
    await talk(crew, "warm-up", 10)
    empty = used_bytes(path)
    for count in TURNS:
        await talk(crew, "long", count - done)
        done, each = count, (used_bytes(path) - empty) / count
        first = first or each
        print(f"{count:>6,} turns, max_history={max_history}: {each:,.0f} bytes a turn, {each / first:.2f}×")


def used_bytes(path: Path) -> int:
    with closing(sqlite3.connect(path)) as db:
        return int(db.execute("SELECT sum(pgsize - unused) FROM dbstat").fetchone()[0])


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--journal", help="An empty PostgreSQL database, in which to time the turns.")
    url = parser.parse_args().journal
    with tempfile.TemporaryDirectory() as folder:
        await time_by_sessions(url or Path(folder, "sessions.db"))
        for max_history in (None, 10**9):
            await storage_by_turns(Path(folder), max_history)


if __name__ == "__main__":
    asyncio.run(main())
