"""A journal that is locked, deleted or given a bad row, a clock that jumps, and a stderr that is gone."""

import asyncio
import io
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
from crews import solo

from clearcrew import Budget, Crew, Journal, Step, record, tool
from clearcrew._runtime.config import override_runs
from clearcrew._runtime.current import current_scope
from clearcrew._service.service import CrewService, NewRun
from clearcrew.errors import BudgetExceeded, JournalError, RunFailed, RunPaused
from clearcrew.journal import _sqlite, _store, _texts
from clearcrew.testing import Answer, ScriptedModel, call_tool

PATH = Path(".clearcrew/journal.db")
ONE_RUN = "from clearcrew import *; Crew(tasks=[Step(lambda: 1, name='one')], verbose=True).kickoff()"


def steps(*functions, **more):
    return Crew(tasks=[Step(function, name=f"step{n}") for n, function in enumerate(functions)], **more)


def with_tool(function):
    name = getattr(function, "name", None) or function.__name__
    return solo(ScriptedModel(lambda asked: call_tool(name) if asked.turn == 1 else "Done."), [function])


# The file


@pytest.mark.sqlite
@pytest.mark.parametrize("how", ["deleted", "replaced"])
def test_a_run_stops_when_its_file_goes_and_the_next_run_starts_afresh(how, sql):
    steps(lambda: 1, journal="other.db").kickoff(run_id="other")
    Journal("other.db")._store.close()
    done = []

    def remove():
        shutil.rmtree(PATH.parent) if how == "deleted" else os.replace("other.db", PATH)

    with pytest.raises(JournalError, match="deleted or replaced"):
        steps(remove, lambda: done.append(1)).kickoff()
    steps(lambda: 1).kickoff(run_id="next")
    assert done == []
    assert (
        sql("SELECT run_id FROM runs ORDER BY 1") == [("next",), ("other",)][: 1 if how == "deleted" else 2]
    )
    assert Journal()._store.query("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.sqlite
def test_the_file_alone_has_every_run_after_exit_even_beside_a_reader():
    steps(lambda: 1).kickoff()  # this process keeps the file open
    subprocess.run([sys.executable, "-c", ONE_RUN], check=True, capture_output=True)
    subprocess.run(
        [sys.executable, "-c", f"import shutil; shutil.copy({str(PATH)!r}, 'copy.db')"], check=True
    )
    assert len(Journal("copy.db").runs()) == 2


@pytest.mark.sqlite
@pytest.mark.skipif(os.name == "nt", reason="needs SQLite's unix-dotfile")
def test_a_disk_that_grants_no_write_ahead_log_is_refused(monkeypatch):
    connect, model = _sqlite._connect, ScriptedModel("x")
    monkeypatch.setattr(_sqlite, "_connect", lambda path: connect(f"file:{path}?vfs=unix-dotfile", uri=True))
    with pytest.raises(JournalError, match="write-ahead log"):
        solo(model).kickoff()
    assert model.requests == []


# A lock


@pytest.fixture
def browser():
    """Another program's connection to the journal."""
    steps(lambda: 1).kickoff(run_id="earlier")
    with closing(sqlite3.connect(PATH, isolation_level=None, check_same_thread=False)) as db:
        yield db


@pytest.mark.sqlite
@pytest.mark.parametrize("run_id", [None, "named"])
@pytest.mark.parametrize("kind", ["crew", "record"])
def test_a_lock_is_announced_and_blocks_neither_the_loop_nor_reading(kind, run_id, browser, monkeypatch):
    said = threading.Event()
    monkeypatch.setattr(_store, "_QUIET_SECONDS", 0.02)
    monkeypatch.setattr(_store, "tell", lambda line: "locked by another program" in line and said.set())

    async def run():
        if kind == "crew":
            return (await steps(lambda: 1).akickoff(run_id=run_id)).status
        async with record("block", run_id=run_id) as block:
            pass
        return block.status

    async def main():
        running = asyncio.create_task(run())
        assert await asyncio.to_thread(said.wait, 60)
        assert len(Journal().runs()) == 1 and not running.done()
        browser.execute("ROLLBACK")
        return await running

    browser.execute("BEGIN IMMEDIATE")
    assert asyncio.run(main()) == "ok"


@pytest.mark.sqlite
def test_a_budget_of_seconds_ends_the_wait_and_the_run_resumes_afterwards(browser, capsys):
    paid = []

    def pay():
        """Pay."""
        paid.append(browser.execute("BEGIN IMMEDIATE"))

    crew = with_tool(pay)
    crew.budget = Budget(seconds=2)
    with pytest.raises(BudgetExceeded):
        crew.kickoff(run_id="r")
    assert "locked by another program" in capsys.readouterr().err
    with pytest.raises(BudgetExceeded, match="locked by another program"):
        steps(lambda: 1, budget=Budget(seconds=0.1)).kickoff(run_id="new")
    browser.execute("ROLLBACK")
    crew.budget = Budget()
    assert (crew.kickoff(run_id="r").raw, len(paid)) == ("Done.", 1)


@pytest.mark.sqlite
def test_a_lock_that_outlasts_the_wait_is_an_error(browser, monkeypatch):
    monkeypatch.setattr(_store, "WAIT_SECONDS", 0.05)
    browser.execute("BEGIN IMMEDIATE")
    with pytest.raises(JournalError, match="locked by another program"):
        steps(lambda: 1).kickoff()


@pytest.mark.sqlite
@pytest.mark.skipif(os.name == "nt", reason="sends signals")
def test_ctrl_c_ends_a_process_that_waits_for_a_lock(browser):
    browser.execute("BEGIN IMMEDIATE")
    code = f"import clearcrew.journal._store as store; store._QUIET_SECONDS = 0; {ONE_RUN}"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as child:
        assert any("locked" in line for line in child.stderr)
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == -signal.SIGINT  # well short of the wait for a lock


# One run's rows


@pytest.mark.parametrize("value", [2**64, object()])
def test_a_row_that_cannot_be_written_fails_only_its_own_run(value, sql):
    async def main():
        together = asyncio.Barrier(5)

        async def work(n):
            await together.wait()
            if n == 2:
                current_scope().span.call = value

        crew = steps(work)
        runs = [crew.akickoff({"n": n}, run_id=f"r{n}") for n in range(5)]
        return await asyncio.gather(*runs, return_exceptions=True)

    outcomes = asyncio.run(main())
    assert isinstance(outcomes[2], JournalError) and "cannot hold" in str(outcomes[2])
    assert sql("SELECT status FROM runs ORDER BY run_id") == [("ok",), ("ok",), ("failed",), ("ok",), ("ok",)]


def test_an_overlong_text_fails_its_run_and_names_the_limit(monkeypatch, sql):
    monkeypatch.setattr(_texts, "MAX_CHARACTERS", 5000)
    with pytest.raises(JournalError, match="limit is 5,000"):
        steps(lambda: "x" * 6000).kickoff()
    assert sql("SELECT status FROM runs") == [("failed",)]


@pytest.mark.parametrize("text", ["half \ud83d", "\udc00?\ud83d?", "a\0b\u2400", "\x011:40\x02 \x01\x02"])
def test_awkward_text_is_the_same_live_and_resumed(text):
    text *= 20
    fails = [True]

    def last(step0):
        if fails:
            raise OSError(fails.pop())
        return ascii(step0)

    crew = steps(lambda given: [given, {given: text}], last)
    crew.tasks[1].read_only = True
    with pytest.raises(RunFailed):
        crew.kickoff({"given": text}, run_id="r")
    assert [crew.kickoff(run_id="r").raw for _ in range(2)] == [ascii([text, {text: text}])] * 2


@pytest.mark.sqlite  # there a server makes its own key
def test_a_queued_run_gets_its_real_inputs_though_they_are_redacted_and_hold_half_a_character():
    service = CrewService(steps(lambda card: card), Journal(redact=lambda text: text.replace("4242", "#")))
    queued = service.enqueue(NewRun("r", service.validate_inputs({"card": "4242 \ud83d"}))).record
    assert queued.given_inputs() == {"card": "4242 \ud83d"}


def test_a_persons_value_keeps_its_type():
    def pay():
        raise OSError("the line dropped")

    crew = Crew(tasks=[Step(pay, idempotent=False), Step(lambda pay: repr(pay), name="last")])
    with pytest.raises(RunFailed):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "happened", value := (Decimal("1.10"), {1: b"x"}))
    assert crew.kickoff(run_id="r").raw == repr(value)


@pytest.mark.parametrize("decision", ["happened", "retry"])
def test_a_persons_decision_keeps_the_findings_inside_the_step(decision):
    inner, crashes = solo(ScriptedModel([Answer("Half a", finish_reason="length")])), [KeyboardInterrupt]

    def pay():
        inner.kickoff()
        if crashes:
            raise crashes.pop()

    crew = Crew(tasks=[Step(pay, idempotent=False)], accept=["truncated"])
    with pytest.raises(KeyboardInterrupt):
        crew.kickoff(run_id="r")
    Journal().resolve("r", decision)
    result = crew.kickoff(run_id="r")
    assert (result.status, [finding.code for finding in result.findings]) == ("degraded", ["truncated"])


# The clock


def test_order_and_durations_survive_a_clock_that_is_set_back(monkeypatch, sql):
    real, shift = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + shift[0])

    @tool(approve=True)
    def set_back():
        shift[0] -= 3600

    crew = with_tool(set_back)
    for run_id in ("first", "second"):
        with pytest.raises(RunPaused):
            crew.kickoff(run_id=run_id)
        Journal().resolve(run_id, "approve")
        shift[0] -= 3600
        crew.kickoff(run_id=run_id)
        Journal()._store.last_key = 0  # as in a new process
    third = steps(lambda: 1).kickoff().run_id
    assert [run["run_id"] for run in Journal().runs()] == [third, "second", "first"]
    assert Journal().prune(keep=1, dry_run=True) == ["second", "first"]
    for view in ("runs", "spans", "model_calls", "tool_calls"):
        assert sql(f"SELECT count(*) FROM {view} WHERE ms < 0") == [(0,)]


# Printing


def closed():
    with io.StringIO() as stream:
        return stream


class Broken(io.StringIO):
    def write(self, text):
        raise BrokenPipeError


class BrokenTerminal(Broken):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    "stream", [lambda: None, closed, Broken, BrokenTerminal, lambda: io.TextIOWrapper(io.BytesIO(), "ascii")]
)
def test_no_stderr_fails_a_run(stream, monkeypatch):
    def look():
        """Look."""
        raise OSError("café closed")

    crew = with_tool(look)
    crew.verbose = True
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, stream())
    result = crew.kickoff()
    assert (result.raw, result.status) == ("Done.", "degraded")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_stderr_leaves_the_exit_code_alone(sql, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    Path("crew.py").write_text(
        "from clearcrew import *\ncrew = Crew(tasks=[Step(lambda: print('hi'), name='a')])"
    )
    with open("/dev/full", "w") as full:
        for arguments in (["-c", ONE_RUN], ["-m", "clearcrew", "run", "crew.py"]):
            subprocess.run([sys.executable, *arguments], stderr=full, stdout=subprocess.DEVNULL, check=True)
    assert sql("SELECT status FROM runs") == [("ok",), ("ok",)]


def test_a_listener_that_raises_fails_nothing_and_is_named_once(capsys):
    heard = []
    with override_runs(listeners=[lambda event: 1 / 0, heard.append]):
        assert steps(lambda: 1).kickoff().status == "ok"
    assert heard[-1].span.kind == "run"
    assert capsys.readouterr().err.count("ZeroDivisionError") == 1


# Threads


@pytest.mark.sqlite
def test_a_commit_waits_for_rows_that_another_thread_has_taken(browser, monkeypatch):
    said = threading.Event()
    monkeypatch.setattr(_store, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(_store, "tell", lambda _: said.set())
    with record("block"):
        writer = current_scope().run.writer
        browser.execute("BEGIN IMMEDIATE")
        writer.add_text("staged by this thread")
        other = threading.Thread(target=writer.commit_now)
        other.start()
        assert said.wait(60)
        with pytest.raises(JournalError, match="locked"):
            asyncio.run(writer.commit(seconds=0.01))
        browser.execute("ROLLBACK")
        other.join()


def test_a_long_query_in_another_thread_does_not_stop_the_event_loop_of_a_new_run(monkeypatch):
    crew = steps(lambda: 1)
    crew.kickoff()
    real, is_querying, has_ticked = time.time, threading.Event(), threading.Event()
    monkeypatch.setattr(time, "time", lambda: real() + 60)
    ticked_in_time = []

    def query():
        with Journal()._store.transaction(writes=False):
            is_querying.set()
            ticked_in_time.append(has_ticked.wait(5))

    async def run():
        asyncio.get_running_loop().call_soon(has_ticked.set)
        await crew.akickoff()

    threading.Thread(target=query).start()
    is_querying.wait()
    asyncio.run(run())
    assert ticked_in_time == [True]
