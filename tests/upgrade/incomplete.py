"""Programs whose outputs the release of format 1 delivered, and today's would not.

The replies are model-written. Run it with that release to write the fixture, which then never changes:

    cd tests && python -m upgrade.incomplete
"""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

from clearcrew import Agent, Crew, Task
from clearcrew.errors import RunPaused
from clearcrew.testing import Answer, ScriptedModel, decide

FIXTURE = Path(__file__).resolve().parent / "format-1" / "incomplete.db"
INPUTS = {"notes": "The law says so. " * 40, "words": ["a", "b"]}
STATUSES = {
    "cut": "degraded",
    "items": "degraded",
    "watched": "degraded",
    "stale": "degraded",
} | dict.fromkeys(["second-hand", "sent-back", "dropped"], "ok")
DECISIONS = {
    "sent-back": [decide("first", then="review"), decide("first", then="review", note="No."), decide("last")],
    "stale": [decide("first", "built", then="review"), decide("first", answer=["built"], note="No.")],
    "dropped": [decide("first", "last", answer=["first"])],
}
delivered = []


def build(name):
    """A crew that pauses at its last task, after its first has been delivered."""

    def first(asked):
        if name == "items":
            return {"items": [{"id": 0, "result": "A"}]}
        return Answer(f"Try {asked.turn}", finish_reason="length" if name == "cut" else "stop")

    def task(name, description, **more):
        agent = Agent(role=name.upper(), goal="Work", backstory="You are brief.", llm=model)
        return Task(name=name, description=description, expected_output="Text.", agent=agent, **more)

    def deliver(output):
        delivered.append(output.raw)

    model = ScriptedModel(
        {
            "FIRST": first,
            "BUILT": "Built.",
            "LAST": "Done.",
            "": lambda asked: DECISIONS[name][asked.turn - 1],
        }
    )
    tasks = [task("first", "Sum up {notes}", callback=deliver, for_each="words" if name == "items" else None)]
    if name == "stale":
        tasks.append(task("built", "Build on it.", context=["first"], callback=deliver))
    reads = None if name in ("second-hand", "watched") else ["words"]
    tasks.append(task("last", "Finish.", reads=reads, human_input=True, required=name == "stale"))
    process = "hierarchical" if name in DECISIONS else "sequential"
    return Crew(tasks=tasks, process=process, watch=["law"] if name == "watched" else [])


def main():
    assert not FIXTURE.exists()
    os.environ |= {"CLEARCREW_EMBEDDINGS": "0", "CLEARCREW_JOURNAL": os.path.abspath("runs.db")}
    for name in STATUSES:
        with contextlib.suppress(RunPaused):
            build(name).kickoff(INPUTS, run_id=name)
    with contextlib.closing(sqlite3.connect("runs.db")) as db:
        db.execute("VACUUM INTO 'paused.db'")
    shutil.copyfile("paused.db", FIXTURE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
