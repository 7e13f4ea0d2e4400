"""In a sync kickoff, users' blocking code runs on the thread that called it."""

import asyncio
import contextlib
import os
import signal
import sqlite3
import subprocess
import sys
import threading

import pytest
from crews import codes, solo, task

from clearcrew import LLM, Budget, Crew, Journal, Step, tool
from clearcrew.errors import BudgetExceeded, RunPaused
from clearcrew.flow import Flow, listen, start
from clearcrew.models import Model, Reply
from clearcrew.testing import Answer, ScriptedModel, call_tool


def calling(name):
    return ScriptedModel(lambda asked: call_tool(name) if asked.turn == 1 else asked.last)


def test_all_sequential_code_can_use_the_callers_connection():
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE seen (who)")

    def note(who):
        database.execute("INSERT INTO seen VALUES (?)", [who])
        return who

    def look():
        """Look."""
        return note("tool")

    inner = solo(
        calling("look"),
        [look],
        guardrail=lambda output: (True, note("guardrail")),
        callback=lambda output: note("callback"),
    )

    class Job(Flow):
        @start()
        def first(self):
            note("method")

        @listen(first)
        async def second(self):
            Crew(
                tasks=[Step(lambda: note("step") and inner.kickoff_for_each([{}])[0].raw, name="s")]
            ).kickoff()

    Job().kickoff()
    seen = [who for (who,) in database.execute("SELECT who FROM seen")]
    assert seen == ["method", "step", "tool", "guardrail", "callback"]


def test_parallel_calls_still_run_together():
    together = threading.Barrier(3, timeout=30)

    def meet(n: int):
        """Meet."""
        together.wait()
        return n

    model = ScriptedModel([Answer(calls=[("meet", {"n": n}) for n in range(3)]), "met"])
    result = solo(model, [meet]).kickoff()
    assert (result.raw, result.status) == ("met", "ok")


def test_tool_can_start_an_event_loop_though_the_caller_has_one():
    def fetch():
        """Fetch."""
        return asyncio.run(asyncio.sleep(0, str(threading.get_ident())))

    async def notebook_cell():
        answer = solo(calling("fetch"), [fetch]).kickoff().raw
        return await asyncio.sleep(0, answer)

    assert asyncio.run(notebook_cell()) == str(threading.get_ident())


def test_tool_is_not_given_the_notebooks_loop_which_is_waiting_for_it():
    def fetch():
        try:
            loop = asyncio.get_event_loop()
        except RuntimeError:
            asyncio.set_event_loop(loop := asyncio.new_event_loop())
        with contextlib.closing(loop):
            return loop.run_until_complete(asyncio.sleep(0, "fetched"))

    async def notebook_cell():
        return Crew(tasks=[Step(fetch)]).kickoff().raw

    assert asyncio.run(notebook_cell()) == "fetched"


@pytest.mark.parametrize("kind", ["kickoff", "call"])
def test_async_step_can_give_up_on_what_it_awaits(kind):
    begun, release, ended = threading.Event(), threading.Event(), []

    def hang():
        begun.set()
        ended.append(release.wait(5))
        return "late"

    class Slow(Model):
        name = "slow"

        def complete(self, request):
            return Reply(hang())

    async def impatient():
        crew = Crew(tasks=[Step(hang)])
        work = asyncio.ensure_future(crew.akickoff() if kind == "kickoff" else LLM(Slow()).acall("Hi."))
        await asyncio.to_thread(begun.wait)
        work.cancel()
        await asyncio.wait([work])
        return "gave up"

    try:
        assert (Crew(tasks=[Step(impatient)]).kickoff().raw, ended) == ("gave up", [])
    finally:
        release.set()


def test_time_limits_leave_a_hung_tool_behind():
    release = threading.Event()

    def hang():
        """Hang."""
        return release.wait()

    try:
        assert "tool-timeout" in codes(solo(calling("hang"), [tool(hang, timeout=0.05)]).kickoff())
        with pytest.raises(BudgetExceeded):
            Crew(tasks=[Step(hang)], budget=Budget(seconds=0.2)).kickoff()
    finally:
        release.set()


class SoftLimit(Exception):
    pass


def stop_softly(*_):
    raise SoftLimit


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize(
    ("handler", "raised"),
    [
        (signal.default_int_handler, KeyboardInterrupt),
        (lambda number, frame: sys.exit(1), SystemExit),
        (stop_softly, SoftLimit),
    ],
)
def test_signal_in_a_tool_leaves_it_in_doubt(handler, raised, sql):
    paid = []

    def pay():
        """Pay."""
        paid.append(1)
        signal.raise_signal(signal.SIGUSR1)

    crew = solo(calling("pay"), [pay])
    before = signal.signal(signal.SIGUSR1, handler)
    try:
        with pytest.raises(raised):
            crew.kickoff(run_id="r")
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert sql("SELECT status FROM runs") == [("interrupted",)]
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    assert (paid, [question["for"] for question in Journal().waiting("r")]) == ([1], ["doubt"])


def test_tools_own_exit_is_its_failure():
    def quit():
        """Quit."""
        sys.exit(2)

    assert "tool-error" in codes(Crew(tasks=[task("job", calling("quit"), tools=[quit])]).kickoff())


UNDER_GEVENT = """
from clearcrew import LLM, Crew, Step
from gevent import monkey; monkey.patch_all()  # after the import, as with gunicorn --preload
import gevent, sys
from clearcrew.errors import RunFailed
llm = LLM("openai/m", base_url=sys.argv[1], api_key="x")
crew = Crew(tasks=[Step(lambda: llm.call("Hello."), name="ask")])
print(*(job.get().raw for job in [gevent.spawn(crew.kickoff) for _ in range(3)]), crew.kickoff().raw)
print(Crew(tasks=[Step(lambda: gevent.spawn(crew.kickoff).get().raw, name="s")]).kickoff().findings[0].code)
async def blocking():
    llm.call("Hello.")
try:
    Crew(tasks=[Step(blocking)]).kickoff()
except RunFailed as error:
    print(error)
"""


def test_kickoffs_run_under_gevent_or_say_why_not():
    pytest.importorskip("gevent")
    with ScriptedModel("hi") as model:
        command = [sys.executable, "-c", UNDER_GEVENT, model.base_url]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    answers, code, refusal = done.stdout.splitlines()[:3]
    assert (answers, code) == ("hi hi hi hi", "outside-run")
    assert "Under gevent" in refusal
