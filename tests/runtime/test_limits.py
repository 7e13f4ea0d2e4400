import asyncio
import random
import threading
from collections import Counter

import pytest
from crews import agent, codes, items_in, results, solo, task

from clearcrew import LLM, Budget, Crew, current
from clearcrew._runtime import pacing, rate_limit as rates
from clearcrew.errors import BudgetExceeded, RunFailed, SetupError
from clearcrew.testing import Answer, ScriptedModel, call_tool


def hundred_at_once(model, budget):
    crew = Crew(tasks=[task(f"t{n}", model, async_execution=True) for n in range(100)], budget=budget)
    with pytest.raises(BudgetExceeded) as stopped:
        crew.kickoff()
    assert codes(stopped.value).count("budget") >= 1
    return stopped.value


def test_budget_of_calls_is_never_passed():
    model = ScriptedModel("text")
    assert "calls=37" in str(hundred_at_once(model, Budget(calls=37)))
    assert len(model.requests) <= 37


@pytest.mark.parametrize("max_tokens", [None, 600])
def test_budget_of_tokens_is_used_but_never_passed(max_tokens):
    model = ScriptedModel("word " * 400, max_tokens=max_tokens)
    hundred_at_once(model, Budget(tokens=20_000))
    assert 19_000 < model.billed <= 20_000


def test_budget_of_dollars_is_used_but_never_passed(sql):
    hundred_at_once(ScriptedModel("word " * 400, price=(2, 10)), Budget(usd=0.1))
    assert 0.09 < sql("SELECT sum(usd) FROM model_calls")[0][0] <= 0.1


def test_dollar_budget_on_a_model_with_no_price_is_refused():
    priced, unpriced = ScriptedModel("x", price=(1, 1)), ScriptedModel("x")
    with pytest.raises(SetupError, match="no known price"):
        Crew(tasks=[task("a", priced), task("b", unpriced)], budget=Budget(usd=1)).kickoff()
    assert priced.requests == []


def test_tasks_budget_counts_only_its_own_calls():
    model = ScriptedModel(lambda asked: results(items_in(asked).items()))
    tasks = [
        task(name, model, for_each="rows", batch_size=1, at_once=1, budget=Budget(calls=n))
        for name, n in [("a", 3), ("b", 2)]
    ]
    with pytest.raises(BudgetExceeded, match="task 'b' reached") as stopped:
        Crew(tasks=tasks).kickoff({"rows": list("xyz")})
    assert (len(model.requests), [output.name for output in stopped.value.outputs]) == (5, ["a"])


def test_nothing_starts_after_the_time_is_up():
    release, ended = threading.Event(), threading.Event()

    def slow():
        release.wait(30)
        ended.set()

    model = ScriptedModel(call_tool("slow"))
    with pytest.raises(BudgetExceeded, match="seconds"):
        Crew(tasks=[task("a", agent=agent("A", model, tools=[slow], max_execution_time=1.5))]).kickoff()
    assert not ended.is_set()
    release.set()
    assert len(model.requests) <= 1


def test_concurrency_limit_is_shared_by_all_runs():
    now, most, full = 0, 0, asyncio.Barrier(3)

    async def script(asked):
        nonlocal now, most
        now += 1
        most = max(most, now)
        await asyncio.wait_for(full.wait(), 20)
        now -= 1
        return "x"

    model = ScriptedModel(script)

    async def main():
        await asyncio.gather(
            *(solo(LLM("scripted", base_url=model.base_url, max_concurrency=3)).akickoff() for _ in range(12))
        )

    asyncio.run(main())
    assert most == 3


def test_max_rpm_is_shared_by_all_runs(monkeypatch):
    monkeypatch.setattr(rates, "WINDOW", 3600)
    model = ScriptedModel("x")
    for _ in range(2):
        Crew(tasks=[task("a", model)], max_rpm=2).kickoff()

    async def third():
        events = Crew(tasks=[task("a", model)], max_rpm=2).stream()
        waiting = await anext(event async for event in events if event.type in ("wait", "result"))
        await events.aclose()
        return waiting.text

    assert "max_rpm=2" in asyncio.run(third())
    assert len(model.requests) == 2


def test_max_tpm_counts_what_was_billed_and_lets_a_large_call_go_alone(monkeypatch):
    monkeypatch.setattr(rates, "WINDOW", 3600)
    monkeypatch.setattr(rates, "in_background", lambda job: None)  # as if the thread were very late
    model = ScriptedModel("x", max_tpm=1000, max_tokens=600)

    async def outcome(llm, words):
        events = Crew(tasks=[task("a", llm, "word " * words)]).stream()
        first = await anext(event async for event in events if event.type in ("wait", "result"))
        await events.aclose()
        return first.text

    assert [asyncio.run(outcome(model, 1)) for _ in range(3)] == ["x"] * 3
    assert "max_tpm=1000" in asyncio.run(outcome(model, 400))
    assert asyncio.run(outcome(ScriptedModel("x", model="other", max_tpm=1000), 5000)) == "x"


def test_fallback_answers_when_the_first_model_cannot(sql):
    first = ScriptedModel(Answer("no", status=401), fallbacks=[ScriptedModel("second", model="spare")])
    assert solo(first).kickoff().raw == "second"
    assert sql("SELECT attempt, model, status FROM model_calls") == [
        (1, "scripted", "auth"),
        (2, "spare", "ok"),
    ]


def test_retry_shows_in_the_progress_and_obeys_retry_after(capsys):
    crew = solo(ScriptedModel([Answer("slow down", status=429, headers={"retry-after-ms": "100"}), "x"]))
    crew.verbose = True
    crew.kickoff()
    assert "trying again in 0.1 s" in capsys.readouterr().err


def test_misspelt_setting_is_refused_and_only_given_ones_are_sent():
    with pytest.raises(SetupError, match="Did you mean 'temperature'"):
        ScriptedModel("x", temprature=1, top_p=0.5)
    model = ScriptedModel("x", top_p=0.5)
    model.call("hi")
    assert model.requests[0].body.keys() == {"model", "top_p", "messages"}


def test_thousand_runs_with_30_percent_of_requests_failing(sql, no_pauses, monkeypatch):
    monkeypatch.setattr(pacing, "_FIRST_GUESS", 0.001)
    monkeypatch.setattr(pacing, "_SHORTEST_PAUSE", 0.001)
    chance, refunds = random.Random(4), Counter()

    async def refund():
        refunds[current().run_id] += 1
        return "sent"

    async def script(asked):
        if chance.random() < 0.3:
            return Answer("trouble", status=chance.choice([429, *[500, 503, 529] * 5]))
        return call_tool("refund") if asked.turn == 1 else "done"

    model = ScriptedModel(script)
    crew = solo(model, [refund])

    async def main():
        return await asyncio.gather(*(crew.akickoff() for _ in range(1000)), return_exceptions=True)

    outcomes = asyncio.run(main())
    failed = [outcome for outcome in outcomes if isinstance(outcome, RunFailed)]
    assert len(failed) + sum(getattr(outcome, "status", None) == "ok" for outcome in outcomes) == 1000
    assert {code for failure in failed for code in codes(failure)} <= {"unavailable"}
    assert (len(failed) < 50, set(refunds.values())) == (True, {1})
    assert sql("SELECT count(*), sum(input_tokens + output_tokens) FROM model_calls") == [
        (len(model.requests), model.billed)
    ]


def test_runs_cancelled_while_they_queue_give_their_places_back():
    model = ScriptedModel("x", max_concurrency=1)

    async def main():
        runs = [asyncio.create_task(solo(model).akickoff()) for _ in range(10)]
        await runs[0]
        for run in runs[1:-1]:
            run.cancel()
        return (await asyncio.wait_for(runs[-1], 30)).raw

    assert asyncio.run(main()) == solo(model).kickoff().raw == "x"
