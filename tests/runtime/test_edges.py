"""Where a run ends: its threads, its child processes, runs with their own ids, and which journal they use."""

import asyncio
import contextlib
import gc
import itertools
import multiprocessing
import os
import queue
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from crews import codes, task

from clearcrew import Budget, Crew, Journal, Step, current, record, tool
from clearcrew._threads import _Pool
from clearcrew.errors import BudgetExceeded, JournalError, RunChanged, RunFailed, RunPaused
from clearcrew.testing import Answer, ScriptedModel, call_tool

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def pay(who):
    with open("paid", "a") as file:
        file.write(f"{who}\n")
    return who


def paid():
    return sorted(Path("paid").read_text().split())


def payer(**more):
    return Crew(tasks=[Step(pay)], **more)


def bill(who):
    return payer().kickoff({"who": who}).raw


def around(function, **more):
    return Crew(tasks=[Step(lambda: function(), name="outer", idempotent=True)], **more)


def stopped_once(function, **more):
    """A crew whose one step has done `function` and then failed, as run "r". It will not fail again."""
    tries = itertools.count()

    def work():
        value = function()
        assert next(tries), "the first try fails"
        return value

    crew = around(work, **more)
    with pytest.raises(RunFailed, match="the first try fails"):
        crew.kickoff(run_id="r")
    return crew


def in_pool(function, items):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(function, items))


def in_executor(function, items):
    async def main():
        loop = asyncio.get_running_loop()
        await asyncio.gather(*(loop.run_in_executor(None, function, item) for item in items))

    asyncio.run(main())


def in_threads(function, items, kind=threading.Thread):
    threads = [kind(target=function, args=[item]) for item in items]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def in_carried_threads(function, items):
    in_threads(current().carry(function), items)


def in_forks(function, items):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map_async(function, items).get(60)


JOINED = [in_pool, in_executor, in_carried_threads]
LINKED = [in_threads, pytest.param(in_forks, marks=needs_fork)]


@pytest.mark.parametrize("fan_out", [*JOINED, *LINKED])
def test_work_that_a_step_hands_out_is_not_repeated_on_resume(fan_out):
    crew = stopped_once(lambda: fan_out(bill, ["ann", "bob", "ann"]), journal="own.db")
    assert (crew.kickoff(run_id="r").status, paid()) == ("ok", ["ann", "ann", "bob"])
    assert len(Journal("own.db").runs()) == (1 if fan_out in JOINED else 4)
    assert Journal().runs() == []


@pytest.mark.parametrize("fan_out", [in_pool, *LINKED])
def test_record_block_pays_for_no_call_twice(fan_out, monkeypatch):
    model = ScriptedModel("fine")
    monkeypatch.setitem(globals(), "MODEL", model)
    for prompts in (["a", "b"], ["b", "a"]):
        with record("job", run_id="r"):
            fan_out(ask, prompts)
    assert len(model.requests) == 2


def ask(prompt):
    return globals()["MODEL"].call(prompt)


def test_pool_job_is_under_the_runs_budget():
    model = ScriptedModel("fine")
    with pytest.raises(BudgetExceeded):
        around(lambda: in_pool(model.call, "abcde"), budget=Budget(calls=2)).kickoff()
    assert len(model.requests) == 2


@pytest.mark.parametrize("fan_out", LINKED)
def test_run_that_the_budget_cannot_limit_degrades_the_run(fan_out):
    result = around(lambda: fan_out(bill, ["ann"]), budget=Budget(calls=2)).kickoff()
    assert (result.status, codes(result)) == ("degraded", ["outside-run"])


def fail_quietly(_):
    with contextlib.suppress(RunFailed):
        around(lambda: 1 / 0).kickoff()


@pytest.mark.parametrize("fan_out", LINKED)
def test_failure_that_is_lost_with_its_thread_degrades_the_run(fan_out):
    result = around(lambda: fan_out(fail_quietly, [1])).kickoff()
    assert result.status == "degraded"
    assert "ZeroDivisionError" in result.findings[-1].message


def pay_and_fail(who):
    with contextlib.suppress(RunFailed):
        around(lambda: pay(who) / 0).kickoff()


@pytest.mark.parametrize("fan_out", LINKED)
def test_finished_block_does_not_resume_the_linked_run_that_failed_in_it(fan_out):
    for _ in range(2):
        with record("job", run_id="r") as run:
            fan_out(pay_and_fail, ["ann"])
        assert (run.status, paid()) == ("degraded", ["ann"])


def test_linked_runs_failure_is_on_disk_before_a_side_effect_goes_on(sql):
    def work():
        in_threads(fail_quietly, [1])
        return sql("SELECT code FROM findings WHERE run_id = 'r'")

    result = Crew(tasks=[Step(work)]).kickoff(run_id="r")
    assert "tool-error" in result.raw


def test_shared_pool_gives_each_job_to_its_own_submitter():
    pool, asked, answered = ThreadPoolExecutor(1), threading.Event(), queue.Queue()

    def other_request():
        asked.wait()
        answered.put(pool.submit(payer().kickoff, {"who": "bob"}).result().run_id)

    def work():
        own = pool.submit(payer().kickoff, {"who": "ann"}).result().run_id  # this starts the pool's thread
        asked.set()
        return [own, answered.get(timeout=60)]

    threading.Thread(target=other_request).start()
    with pool:
        result = around(work).kickoff()
    own, other = result.items
    assert (own, result.status, result.findings) == (result.run_id, "ok", [])
    assert other != own


def test_worker_that_a_step_starts_does_not_join_others_to_the_run():
    model = ScriptedModel("fine")
    results = []
    crew = Crew(tasks=[task("job", model)])
    outer = around(lambda: in_threads(lambda _: results.append(crew.kickoff()), [1])).kickoff()
    assert results[0].run_id != outer.run_id
    assert (outer.token_usage.total_tokens, outer.status) == (0, "ok")


def test_async_step_can_block_on_a_pool():
    async def work():
        in_pool(bill, ["ann", "bob"])

    assert (Crew(tasks=[Step(work)]).kickoff().status, paid()) == ("ok", ["ann", "bob"])


def test_job_that_begins_after_the_run_is_a_run_of_its_own():
    go, jobs = threading.Event(), []
    with ThreadPoolExecutor(1) as pool:
        outer = around(
            lambda: jobs.append(pool.submit(lambda: go.wait() and payer().kickoff({"who": "ann"})))
        )
        result = outer.kickoff()
        go.set()
    assert (result.status, jobs[0].result().status, len(Journal().runs())) == ("ok", "ok", 2)


@pytest.mark.parametrize(("waits", "status"), [(False, "degraded"), (True, "ok")])
def test_run_is_ok_only_if_the_kickoffs_that_outlive_a_step_end_in_time(waits, status):
    begun, release, jobs = threading.Event(), threading.Event(), []
    slow = around(lambda: begun.set() or release.wait())

    def leave():
        jobs.append(pool.submit(slow.kickoff))
        begun.wait()

    def collect():
        if waits:
            release.set()
            jobs[0].result()

    with ThreadPoolExecutor(1) as pool:
        result = Crew(tasks=[Step(leave), Step(collect)]).kickoff()
        release.set()
    assert (result.status, codes(result)) == (status, ["outside-run"])


@pytest.mark.parametrize("in_a_pool", [True, False])
def test_thread_that_outlives_a_failed_run_is_not_paid_for_twice(in_a_pool):
    go, errors, threads = threading.Event(), [], []

    def late():
        go.wait()
        try:
            bill("ann")
        except JournalError as error:
            errors.append(str(error))

    def work():
        if in_a_pool:
            threads.append(pool.submit(late).result)
        else:
            threads.append((thread := threading.Thread(target=late)).join)
            thread.start()
        if go.is_set():
            threads[-1]()

    with ThreadPoolExecutor(1) as pool:
        crew = stopped_once(work)
        go.set()
        threads[0]()
        assert (crew.kickoff(run_id="r").status, paid()) == ("ok", ["ann"])
    assert len(errors) == in_a_pool


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("run_id", [None, "inner"])
def test_run_waits_while_a_linked_run_does(run_id):
    inner = Crew(tasks=[task("job", ScriptedModel(["fine"]), human_input=True)])
    crew = around(lambda: inner.kickoff(run_id=run_id).raw if run_id else in_threads(inner.kickoff, [{}]))
    with pytest.raises(RunPaused) as paused:
        crew.kickoff(run_id="r")
    [linked] = {run["run_id"] for run in Journal().runs()} - {"r"}
    assert f"run {linked} waits" in str(paused.value) and "`clearcrew resolve r`" in str(paused.value)
    [question] = Journal().waiting(linked)
    assert Journal().waiting("r") == [question | {"run_id": "r"}]
    Journal().resolve("r", "approve")
    assert crew.kickoff(run_id="r").status == "ok"


def test_run_waits_while_a_run_that_its_tool_started_does():
    inner = Crew(tasks=[task("job", ScriptedModel(["fine"]), human_input=True)])

    @tool(idempotent=True)
    def review():
        """Review."""
        return inner.kickoff(run_id="inner").raw

    model = ScriptedModel(lambda asked: call_tool("review") if asked.turn == 1 else asked.last)
    crew = Crew(tasks=[task("outer", model, tools=[review])])
    with pytest.raises(RunPaused, match="The linked run inner waits"):
        crew.kickoff(run_id="r")
    Journal().resolve("inner", "approve")
    result = crew.kickoff(run_id="r")
    assert (result.raw, result.status) == ("fine", "ok")


def test_exit_in_a_steps_task_leaves_the_shared_loop_running():
    async def leave():
        sys.exit(1)

    async def work():
        await asyncio.create_task(leave())

    with pytest.raises(RunFailed, match="SystemExit"):
        Crew(tasks=[Step(work)]).kickoff()
    assert bill("ann") == "ann"


def test_equal_requests_to_different_crews_find_their_own_records_in_any_order():
    crews = [Crew(tasks=[Step(lambda who=who: pay(who), name=who)]) for who in ("ann", "bob")]

    def work():
        crews.reverse()
        return {crew.kickoff().raw: 1 for crew in crews}

    assert (stopped_once(work).kickoff(run_id="r").status, paid()) == ("ok", ["ann", "bob"])


def in_own_block(who):
    with record("item"):
        return bill(who)


def by_closure(who):
    return Crew(tasks=[Step(lambda: pay(who), name="pay")]).kickoff().raw


@pytest.mark.parametrize("fan_out", [in_pool, in_threads, in_carried_threads])
@pytest.mark.parametrize(
    ("ask", "at_first"), [(by_closure, ["ann", "bob"]), (by_closure, ["ann"]), (in_own_block, ["ann", "bob"])]
)
def test_jobs_whose_requests_look_alike_get_their_own_results_in_any_order(fan_out, ask, at_first):
    attempts = iter([(at_first, "ann"), (["ann", "bob"], "bob")])

    def work():
        (names, first), answers, has_asked = next(attempts), {}, threading.Event()

        def job(who):
            if who != first:
                has_asked.wait(0.3)  # the first may be waiting for this one
            answers[who] = ask(who)
            has_asked.set()

        fan_out(job, names)
        return answers

    result = stopped_once(work).kickoff(run_id="r")
    assert (result.status, result.json_dict, paid()) == ("ok", {"ann": "ann", "bob": "bob"}, ["ann", "bob"])


def test_workers_may_share_the_work_differently_on_resume(monkeypatch):
    monkeypatch.setattr("clearcrew._runtime.slots._PATIENCE_SECONDS", 0.05)
    attempts = iter([[["ann", "bob"], []], [[], ["ann", "bob"]]])

    def work():
        shares = next(attempts)
        in_pool(lambda worker: [bill(who) for who in shares[worker]], [0, 1])

    assert (stopped_once(work).kickoff(run_id="r").status, paid()) == ("ok", ["ann", "bob"])


@needs_fork
def test_process_pool_from_before_the_run_links_its_jobs_to_their_step():
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        pool.submit(int).result()
        crew = stopped_once(lambda: list(pool.map(bill, ["ann", "bob"])))
        assert (crew.kickoff(run_id="r").items, paid()) == (["ann", "bob"], ["ann", "bob"])


@needs_fork
def test_child_that_dies_in_its_run_degrades_the_parent():
    def die(_):
        around(lambda: os._exit(1)).kickoff()

    result = around(lambda: in_threads(die, [1], multiprocessing.get_context("fork").Process)).kickoff()
    assert result.status == "degraded"


@needs_fork
def test_forked_child_redacts_as_its_parent_does():
    journal = Journal("own.db", redact=lambda text: text.replace("ann", "[name]"))
    around(lambda: in_forks(bill, ["ann"]), journal=journal).kickoff()
    assert len(journal.runs()) == 2
    assert "ann" not in str(journal.sql("SELECT * FROM spans"))


@needs_fork
def test_finished_run_that_forked_is_not_kept_in_memory():
    def fork():
        in_threads(int, [1], multiprocessing.get_context("fork").Process)

    crew = Crew(tasks=[Step(fork, idempotent=True)])
    crew.kickoff()
    kept, crew = weakref.ref(crew), None
    bill("ann")  # the event loop lets go of its last task
    gc.collect()
    assert kept() is None


KILLED_WITH_A_CHILD = """
import multiprocessing, os, sys
from clearcrew import Crew, Step

def pay(who):
    print("paid", who, flush=True)

def child(dies):
    Crew(tasks=[Step(pay)]).kickoff({"who": "ann"})
    if dies:
        os.kill(os.getppid(), 9)
        multiprocessing.parent_process().join()
    Crew(tasks=[Step(pay)]).kickoff({"who": "bob"})

def hand_out():
    process = multiprocessing.get_context(sys.argv[1]).Process(target=child, args=[sys.argv[2] == "die"])
    process.start()
    process.join()

if __name__ == "__main__":
    print(Crew(tasks=[Step(hand_out, idempotent=True)], journal="own.db").kickoff(run_id="r").status)
"""


@needs_fork
@pytest.mark.parametrize("method", ["spawn", pytest.param("fork", marks=pytest.mark.slow)])
def test_child_of_a_killed_run_stops_and_the_resumed_run_does_the_rest(method):
    Path("job.py").write_text(KILLED_WITH_A_CHILD)
    first, second = (
        subprocess.run([sys.executable, "job.py", method, how], capture_output=True, text=True, check=False)
        for how in ("die", "live")
    )
    assert (first.stdout, second.stdout) == ("paid ann\n", "paid bob\nok\n")
    assert "has died" in first.stderr


# Requests that look new on resume


def in_named_block(now):
    with record(f"billing {now}"), record("inner"):
        bill("ann")


CHANGING = {
    "record name": in_named_block,
    "crew name": lambda now: payer(name=f"billing {now}").kickoff({"who": "ann"}),
    "inputs, two crews up": lambda now: around(lambda: bill("ann")).kickoff({"now": now}),
    "run id": lambda now: payer().kickoff({"who": "ann"}, run_id=f"bill-{now}"),
    "batch id": lambda now: payer().kickoff_for_each([{"who": "ann"}], run_id=f"bills-{now}"),
    "thread": lambda now: in_threads(lambda _: payer().kickoff({"who": "ann", "now": now}), [1]),
    "idempotency key": lambda now: around(lambda: current().idempotency_key and pay("ann")).kickoff(
        {"now": now}
    ),
}


@pytest.mark.filterwarnings("ignore::clearcrew.errors.ClearCrewWarning")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("change", CHANGING)
def test_request_under_a_new_key_repeats_no_effect_however_often_it_is_resumed(change, monkeypatch):
    monkeypatch.setattr("clearcrew._runtime.unvisited._PATIENCE_SECONDS", 0)
    days = iter(["monday", "tuesday", "tuesday", "monday"])
    crew = stopped_once(lambda: bool(CHANGING[change](next(days))))
    for _ in range(2):
        with pytest.raises(RunChanged, match="could happen twice"):
            crew.kickoff(run_id="r")
    assert (crew.kickoff(run_id="r").status, paid()) == ("ok", ["ann"])


@pytest.mark.parametrize("fan_out", [in_pool, in_threads])
def test_worker_that_is_ahead_on_resume_waits_for_the_others_to_catch_up(fan_out):
    ahead = threading.Event()

    def work_through(names):
        if names == ["bob"]:
            ahead.set()
        elif len(shares) == 2:
            ahead.wait()
            threading.Event().wait(0.2)  # "bob" has time to be refused, if he does not wait
        return [bill(who) for who in names]

    shares = [["ann"]]
    crew = stopped_once(lambda: fan_out(work_through, shares))
    shares.append(["bob"])
    assert (crew.kickoff(run_id="r").status, paid()) == ("ok", ["ann", "bob"])


def test_resumed_run_that_leaves_an_effect_out_is_degraded():
    names = iter([["ann", "bob"], ["ann"]])
    crew = stopped_once(lambda: [bill(who) for who in next(names)])
    for _ in range(2):  # the second time, it gives its stored result
        result = crew.kickoff(run_id="r")
        assert (result.status, codes(result)) == ("degraded", ["diverged"])


def test_call_that_is_paid_for_again_under_a_new_prompt_is_a_finding():
    model, days = ScriptedModel("fine"), iter(["Monday", "Tuesday"])
    result = stopped_once(lambda: model.call(f"It is {next(days)}.")).kickoff(run_id="r")
    assert (result.status, codes(result), result.token_usage.successful_requests) == ("ok", ["diverged"], 2)


# A run with its own id, inside another


def test_nested_run_with_an_id_shares_the_journal_and_is_not_repeated():
    crew = stopped_once(lambda: payer().kickoff({"who": "ann"}, run_id="inner").raw, journal="own.db")
    assert (crew.kickoff(run_id="r").raw, paid()) == ("ann", ["ann"])
    assert {run["run_id"] for run in Journal("own.db").runs()} == {"r", "inner"}


def test_nested_run_that_exists_in_the_default_journal_stays_there():
    payer().kickoff({"who": "ann"}, run_id="inner")
    result = around(lambda: payer().kickoff(run_id="inner").raw, journal="own.db").kickoff()
    assert (result.raw, paid()) == ("ann", ["ann"])


@pytest.mark.parametrize(("tries", "status"), [(1, "degraded"), (2, "ok")])
def test_nested_runs_failure_counts_until_it_is_resumed(tries, status):
    inner = Crew(tasks=[task("job", ScriptedModel([Answer("no", status=400), "fine"]))])

    def work():
        for _ in range(tries):
            with contextlib.suppress(RunFailed):
                inner.kickoff(run_id="inner")

    result = around(work).kickoff()
    assert (result.status, codes(result)) == (status, ["bad-request"])


def test_outer_run_is_told_of_a_failure_only_where_to_read_about_it():
    journal = Journal("own.db", redact=lambda text: text.replace("Annabel", "[name]"))

    def work():
        with contextlib.suppress(RunFailed):
            around(lambda: int("Annabel"), journal=journal).kickoff(run_id="inner")

    around(work).kickoff()
    recorded = str([Journal().sql(f"SELECT * FROM {view}") for view in ("spans", "findings")])
    assert "clearcrew show inner --journal" in recorded
    assert "Annabel" not in recorded


def test_nested_run_with_an_id_is_under_the_outer_budget():
    model = ScriptedModel("fine")
    inner = Crew(tasks=[task("a", model), task("b", model)])
    for _ in range(2):  # what it spent still counts on resume
        with pytest.raises(RunFailed, match="calls=1"):
            around(lambda: inner.kickoff(run_id="inner"), budget=Budget(calls=1)).kickoff(run_id="r")
    assert len(model.requests) == 1


def test_run_is_found_again_after_its_tool_changed_directory(tmp_path):
    (tmp_path / "work").mkdir()
    crew = stopped_once(lambda: os.chdir(tmp_path / "work") or bill("ann"))
    assert (crew.kickoff(run_id="r").raw, paid()) == ("ann", ["ann"])


def test_a_function_for_which_no_thread_could_be_started_does_not_run_later(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    pool, ran, finished = _Pool(), [], threading.Event()
    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(threading.Thread, "start", refuse)
        pool.submit(lambda: ran.append("refund"))
    pool.submit(finished.set)
    assert finished.wait(10)
    assert ran == []
