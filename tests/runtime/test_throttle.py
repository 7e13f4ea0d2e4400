import asyncio
import os
import threading
import time
from collections import Counter

import pytest
from crews import codes, items_in, results, solo, task

from clearcrew import LLM, BaseLLM, Budget, Crew
from clearcrew._runtime import pacing, throttle
from clearcrew.errors import BudgetExceeded, RunFailed, SetupError
from clearcrew.testing import Answer, ScriptedModel


@pytest.fixture(autouse=True)
def own_throttles(monkeypatch):
    """A long pause must not outlive its test, since a later server may get the same port."""
    monkeypatch.setattr(pacing, "_FIRST_GUESS", 0.01)
    yield
    throttle._throttles.clear()


def refusal(seconds=None, text="slow down"):
    return Answer(text, status=429, headers={} if seconds is None else {"retry-after": str(seconds)})


def again(model, **settings):
    return LLM("scripted", base_url=model.base_url, **{"api_key": "scripted", **settings})


def paused_for_long(**settings):
    """A model that has refused one call with a long hint, and would answer the next."""
    model = ScriptedModel([refusal(200), "x", "x"], **settings)
    with pytest.raises(RunFailed, match="slow down"):
        again(model, max_retries=0).call("first")
    return model


async def first_event(crew, *types):
    events = crew.stream()
    try:
        return await anext(event async for event in events if event.type in types)
    finally:
        await events.aclose()


@pytest.mark.parametrize("hint", [None, 0.02])
def test_batch_outlasts_more_refusals_than_retries_or_its_budget_of_calls(hint, sql):
    asked = Counter()

    def script(request):
        asked["all"] += 1
        return results(items_in(request).items()) if asked["all"] % 10 > 6 else refusal(hint)

    model = ScriptedModel(script)
    crew = Crew(tasks=[task("a", model, for_each="rows", batch_size=1)], budget=Budget(calls=9))
    result = crew.kickoff({"rows": list("abcdefghi")})
    assert (result.status, result.items) == ("ok", list("abcdefghi"))
    assert dict(sql("SELECT status, count(*) FROM model_calls GROUP BY 1")) == {
        "ok": 9,
        "rate-limit": len(model.requests) - 9,
    }


def test_one_refusal_holds_back_other_runs_threads_and_streams():
    model, waits = paused_for_long(), []

    def wait():
        waits.append(asyncio.run(first_event(solo(again(model, stream=True)), "wait", "result")).text)

    threads = [threading.Thread(target=wait) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert ["for the provider's rate limit" in text for text in waits] == [True] * 3
    assert len(model.requests) == 1


def test_other_keys_and_models_are_not_held_back():
    model = paused_for_long()
    assert again(model, api_key="another-account").call("hi") == "x"
    assert LLM("other", base_url=model.base_url, api_key="scripted").call("hi") == "x"


def test_held_call_keeps_no_budget_from_another_model():
    held, free = paused_for_long(), ScriptedModel("done", model="free")
    tasks = [task("a", held, async_execution=True), task("b", free, async_execution=True)]
    event = asyncio.run(first_event(Crew(tasks=tasks, budget=Budget(tokens=5000)), "text"))
    assert (event.text, len(held.requests)) == ("done", 1)


def test_held_call_has_its_one_attempt_without_retries():
    model = ScriptedModel([refusal(0.3), "x"], max_retries=0)
    with pytest.raises(RunFailed):
        model.call("first")
    assert (model.call("second"), len(model.requests)) == ("x", 2)


def test_calls_that_queue_for_a_slot_are_held_back_too():
    model = ScriptedModel(lambda asked: refusal(200), max_concurrency=1)
    crew = Crew(tasks=[task(f"t{n}", model, async_execution=True) for n in range(5)])

    async def main():
        waits, events = 0, crew.stream()
        while waits < 4:
            waits += (await anext(events)).type == "wait"
        await events.aclose()

    asyncio.run(main())
    assert len(model.requests) == 1


def test_show_says_why_a_call_waits_and_a_cancel_ends_the_wait(cli):
    model = paused_for_long()

    async def main():
        events = solo(model).stream()
        await anext(event async for event in events if event.type == "wait")
        shown = await asyncio.to_thread(cli, "show", "last", "--all")
        await events.aclose()
        return shown.stdout

    assert "for the provider's rate limit" in " ".join(asyncio.run(main()).split())
    assert len(model.requests) == 1


def test_budget_of_seconds_ends_the_wait():
    model = paused_for_long()
    with pytest.raises(BudgetExceeded, match="seconds"):
        Crew(tasks=[task("a", model)], budget=Budget(seconds=0.3)).kickoff()
    assert len(model.requests) == 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.sqlite
def test_forked_child_does_not_inherit_the_line():
    model = paused_for_long()
    if not (child := os.fork()):
        try:
            os._exit(again(model, rate_limit_timeout=1).call("hi") != "x")
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_model_that_always_refuses_fails_after_the_timeout(sql):
    model = ScriptedModel(lambda asked: refusal(), rate_limit_timeout=0.3)
    with pytest.raises(RunFailed, match=r"slow down\. No call got through in 300 ms") as failed:
        solo(model).kickoff()
    assert ("rate_limit_timeout" in str(failed.value), codes(failed.value)) == (True, ["rate-limit"])
    assert sql("SELECT count(*) FROM model_calls") == [(len(model.requests),)]


def test_timeout_starts_again_with_each_reply():
    line = throttle.Throttle()
    patience = throttle.Patience(300, since=time.monotonic() - 3000)
    line.note_ended(line.try_enter(), has_reply=True)
    line.note_sent(permit := line.try_enter())
    line.note_refused(permit, throttle.Fault("rate-limit", "slow down", wait=60), patience)
    assert line.try_enter() is None


def test_wait_of_hours_fails_its_call_at_once_and_holds_no_other():
    model = ScriptedModel([refusal(86400), "x"])
    with pytest.raises(RunFailed, match=r"asks for a wait of 1440\.0 min"):
        model.call("first")
    assert model.call("second") == "x"


def test_call_that_is_never_accepted_lets_others_pass():
    def script(asked):
        is_blocked = asked.last == "large" and not any(each.last == "small" for each in model.requests)
        return refusal(0.01) if is_blocked else "x"

    model = ScriptedModel(script)

    async def main():
        large = asyncio.create_task(model.acall("large"))
        while len(model.requests) < 2:
            await asyncio.sleep(0.01)
        return await asyncio.gather(large, model.acall("small"))

    assert asyncio.run(main()) == ["x", "x"]


def test_fallback_takes_over_and_later_calls_skip_the_limited_model():
    first = ScriptedModel([refusal(60)], fallbacks=[ScriptedModel("spare", model="spare")])
    assert [first.call("hi") for _ in range(3)] == ["spare"] * 3
    assert len(first.requests) == 1


def test_call_goes_back_to_a_limited_model_if_its_fallback_fails(sql, monkeypatch):
    monkeypatch.setattr("clearcrew._runtime.model_call._BEFORE_FALLBACK", 0.001)
    broken = ScriptedModel(lambda asked: Answer("no", status=401), model="spare")
    assert ScriptedModel([refusal(0.2), "x"], fallbacks=[broken]).call("hi") == "x"
    assert sql("SELECT status FROM model_calls") == [("rate-limit",), ("auth",), ("ok",)]


def test_quota_is_not_retried_and_holds_nothing_back():
    model = ScriptedModel([refusal(200, "insufficient_quota"), "x"])
    with pytest.raises(RunFailed) as failed:
        model.call("first")
    assert (codes(failed.value), model.call("second")) == (["quota"], "x")


def test_own_model_that_raises_a_429_is_treated_alike():
    class TooMany(Exception):
        status_code = 429

    class Own(BaseLLM):
        calls = 0

        def call(self, messages):
            self.calls += 1
            if self.calls <= 6:
                raise TooMany("Please try again in 5ms.")
            return "x"

    assert solo(Own("own")).kickoff().raw == "x"


def test_timeout_must_be_a_number():
    with pytest.raises(SetupError, match="rate_limit_timeout"):
        LLM("gpt-4o", rate_limit_timeout="long")
