"""Kill a crew with SIGKILL at a commit, resume it, and check that nothing was lost or done twice.

python tests/chaos.py 1000    # at least that many kills
"""

import asyncio
import itertools
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from crews import agent, items_in, results, task

from clearcrew import LLM, Crew, Journal, Step, current, tool
from clearcrew.errors import RunPaused
from clearcrew.journal import JournalReader
from clearcrew.journal._rows import TABLES
from clearcrew.journal._store import Store
from clearcrew.testing import ScriptedModel, call_tool

INPUTS = {"rows": [f"row {n}" for n in range(6)]}
EFFECTS = ["a", "b", "c", "helper", "notified"]


def make_model(seed):
    timing = random.Random(seed)

    async def script(asked):
        await asyncio.sleep(timing.random() * 0.004)  # so that branches end in every order
        role = asked.system.split()[2].rstrip(".").lower()
        if role == "each":
            return results((n, text.upper()) for n, text in items_in(asked).items())
        if role == "boss" and asked.turn == 1:
            return call_tool("delegate", coworker="HELPER", task="Pay.", expected_output="Text.")
        if "pay" in asked.tools and asked.turn < 3:
            return call_tool(["look", "pay"][asked.turn - 1], who=role)
        return f"{role}({asked.last})"

    return ScriptedModel(script)


def journal_in(folder):
    """The journal that the environment names, such as one in PostgreSQL, or else a file of its own."""
    return Journal(os.environ.get("CLEARCREW_JOURNAL") or folder / "journal.db")


def make_crew(url, folder):
    def happen(what):
        with open(folder / "effects", "a") as file:
            file.write(f"{what}\n")

    @tool
    def pay(who: str):
        happen(who)
        return f"paid {who}"

    @tool(idempotent=True)
    def look(who: str):
        with open(folder / "keys", "a") as file:
            file.write(f"{who} {current().idempotency_key}\n")
        return f"saw {who}"

    llm = LLM("scripted", base_url=url)
    tasks = [
        task(name, agent=agent(name.upper(), llm, tools=[look, pay]), async_execution=True) for name in "abc"
    ]
    boss = agent("BOSS", llm, delegates_to=[agent("HELPER", llm, tools=[look, pay])])
    tasks += [
        task("boss", agent=boss, async_execution=True),
        task("each", llm, for_each="rows", batch_size=2, async_execution=True),
    ]
    tasks += [
        Step(lambda each: each[::-1], name="flip"),
        task("last", llm, callback=lambda output: happen("notified")),
    ]
    return Crew(tasks=tasks, journal=journal_in(folder))


def in_child(url, folder, kill_at):
    """How the kickoff ended. Point 2N is just before commit N, and 2N + 1 just after it."""
    if pid := os.fork():
        return {-signal.SIGKILL: "killed", 0: "done", 4: "paused"}[
            os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        ]
    points, write = itertools.count(), Store._write_group

    def maybe_die():
        if next(points) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    def dying_write(*arguments):
        maybe_die()
        write(*arguments)
        maybe_die()

    Store._write_group = dying_write
    try:
        (folder / "result").write_text(make_crew(url, folder).kickoff(INPUTS, run_id="chaos").raw)
        os._exit(0)
    except RunPaused:
        os._exit(4)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def settle_doubts(journal, folder):
    """As a person would: look whether it happened."""
    for doubt in journal.waiting("chaos"):
        what = doubt["request"].split('"')[3] if doubt["name"] == "pay" else "notified"
        decision = "happened" if what in lines(folder / "effects") else "retry"
        journal.resolve("chaos", decision, f"paid {what}", span_id=doubt["span_id"])


def recorded_requests(journal):
    if not journal.runs():
        return set()
    record = JournalReader(journal).find("chaos")
    return {record.request(record.attempts_of[call.n][-1]) for call in record.calls if call.output}


def trial(model, kill_points, tally):
    """One run, killed at each of `kill_points` in turn. Returns its answer."""
    with tempfile.TemporaryDirectory() as name:
        folder, points = Path(name), iter(kill_points)
        journal, ended, recorded = journal_in(folder), None, set()
        while ended != "done":
            before = len(model.requests)
            ended = in_child(model.base_url, folder, next(points, None))
            tally[ended] += 1
            while journal.runs(1, "running"):  # PostgreSQL takes a moment to see a dead client
                time.sleep(0.001)
            assert not recorded & {asked.raw for asked in model.requests[before:]}, (
                "a recorded call was paid for again"
            )
            recorded = recorded_requests(journal)
            if ended == "paused":
                settle_doubts(journal, folder)
        assert sorted(lines(folder / "effects")) == EFFECTS
        assert len(set(lines(folder / "keys"))) == 4, "an idempotency key changed"
        assert journal.runs()[0]["status"] == "ok"
        for table in TABLES.values() if journal._store.is_shared else ():
            journal._store.query(f"DELETE FROM {table}")
        return (folder / "result").read_text()


def chaos(kills, stride=1, seed=0):
    """Sweeps the commit points in order, again and again. Each run is then killed once more, at random."""
    tally, chance = Counter(), random.Random(seed)
    with make_model(seed) as model:
        expected = trial(model, [], Counter())
        point = 0
        while tally["killed"] < kills:
            before = tally["killed"]
            assert trial(model, [point, chance.randrange(30)], tally) == expected
            point = point + stride if tally["killed"] > before else 0
            tally["furthest point"] = max(tally["furthest point"], point)
    return tally


if __name__ == "__main__":
    print(dict(chaos(int(sys.argv[1]))))
