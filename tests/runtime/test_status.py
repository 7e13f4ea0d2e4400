"""A status is derived from the open findings beneath a span."""

import asyncio
import contextlib
import itertools
import json
from datetime import datetime
from decimal import Decimal
from typing import Annotated

import pytest
from crews import agent, codes, solo, task
from pydantic import AfterValidator

from clearcrew import Budget, Crew, Journal, Step, hooks, record, tool
from clearcrew.errors import BudgetExceeded, RunChanged, RunFailed, RunPaused
from clearcrew.flow import Flow, listen, start
from clearcrew.testing import Answer, ScriptedModel, call_tool

REFUSED = Answer("no", status=400)
CUT = Answer("half", finish_reason="length")


class Crash(BaseException):
    pass


def in_step(function, **more):
    return Crew(tasks=[Step(function, idempotent=True)], **more)


def attempt(work):
    try:
        return str(work())
    except RunFailed:
        return "fallback"


@pytest.mark.parametrize("ask", [lambda model: solo(model).kickoff(), lambda model: model.call("Hello")])
def test_a_failure_that_code_catches_degrades_the_run(ask):
    def job():
        return attempt(lambda: ask(ScriptedModel(REFUSED)))

    result = in_step(job).kickoff(run_id="r")
    assert (result.raw, result.status, codes(result)) == ("fallback", "degraded", ["bad-request"])
    assert in_step(job).kickoff(run_id="r").status == "degraded"
    with pytest.raises(RunFailed, match="strict"):
        in_step(job, strict=True).kickoff()


def test_asking_again_resolves_a_caught_failure_and_asking_something_else_does_not():
    def run(second):
        model = ScriptedModel([REFUSED, "fine"])

        def job():
            attempt(lambda: model.call("first"))
            return model.call(second)

        return in_step(job).kickoff()

    assert (run("first").status, codes(run("first"))) == ("ok", ["bad-request"])
    assert run("other").status == "degraded"


def test_a_cancelled_kickoff_degrades_the_run():
    async def job():
        slow = asyncio.create_task(solo(ScriptedModel("late")).akickoff())
        await asyncio.sleep(0)
        slow.cancel()
        await asyncio.gather(slow, return_exceptions=True)
        return "went on"

    result = in_step(job).kickoff()
    assert (result.status, codes(result)) == ("degraded", ["absorbed-failure"])


def test_an_error_that_leaves_a_record_block_and_is_caught_degrades_the_run():
    with record("job") as job, contextlib.suppress(KeyError), record("part"):
        raise KeyError("total")
    assert job.status == "degraded"
    assert "the block 'part' raised KeyError" in job.findings[0].message


def test_code_cannot_swallow_a_pause():
    paid = []
    pay = tool("pay", approve=True)(lambda: paid.append(1) or "paid")
    inner = solo(ScriptedModel(lambda asked: call_tool("pay") if asked.turn == 1 else "done"), [pay])

    async def job():
        [outcome] = await asyncio.gather(inner.akickoff(), return_exceptions=True)
        return getattr(outcome, "raw", "nothing")

    with pytest.raises(RunPaused):
        in_step(job).kickoff(run_id="r")
    Journal().resolve("r", "approve")
    result = in_step(job).kickoff(run_id="r")
    assert (result.raw, result.status, paid) == ("done", "ok", [1])


def test_code_cannot_swallow_a_change_of_the_run():
    model = ScriptedModel("fine")

    def run(description, *, crashes):
        def job():
            with contextlib.suppress(Exception):
                solo(model, description=description).kickoff()
            if crashes:
                raise Crash

        return in_step(job).kickoff(run_id="r")

    with pytest.raises(Crash):
        run("Old.", crashes=True)
    with pytest.raises(RunChanged):
        run("New.", crashes=False)


def test_a_resumed_run_meets_the_failure_that_the_code_went_on_from():
    first, second, crashes = ScriptedModel([REFUSED, "first"]), ScriptedModel("second"), [True]

    def job():
        try:
            return first.call("Hello")
        except RunFailed:
            answer = second.call("Help")
        if crashes.pop():
            raise Crash
        return answer

    with pytest.raises(Crash):
        in_step(job).kickoff(run_id="r")
    crashes.append(False)
    result = in_step(job).kickoff(run_id="r")
    assert (result.raw, result.status, len(first.requests)) == ("second", "degraded", 1)


def test_a_failure_that_the_code_reports_and_raises_again_is_tried_again_on_resume():
    model, alarm = ScriptedModel([REFUSED, "fine"]), ScriptedModel("noted")

    def job():
        try:
            return model.call("Hello")
        finally:
            alarm.call("It ended")

    with pytest.raises(RunFailed):
        in_step(job).kickoff(run_id="r")
    result = in_step(job).kickoff(run_id="r")
    assert (result.raw, result.status) == ("fine", "ok")


def test_each_nested_run_has_its_own_status_and_findings():
    with record("job", accept=["truncated"]) as job:
        cut = solo(ScriptedModel(CUT)).kickoff()
        with record("healthy") as part:
            healthy = Crew(name="other", strict=True, tasks=[task("job", ScriptedModel("fine"))]).kickoff()
    assert (cut.status, codes(cut)) == ("degraded", ["truncated"])
    assert (healthy.status, healthy.findings, part.status) == ("ok", [], "ok")
    assert job.status == "degraded"


def test_a_nested_strict_crew_fails_before_its_callback():
    delivered = []
    strict = Crew(strict=True, tasks=[task("job", ScriptedModel(CUT), callback=delivered.append)])
    with record("job", accept=["truncated"]), pytest.raises(RunFailed, match="strict"):
        strict.kickoff()
    assert delivered == []


@pytest.mark.parametrize("block", [contextlib.nullcontext, record])
def test_a_budget_that_code_catches_can_be_raised_for_a_resume(block):
    model = ScriptedModel("fine")

    def ask(text):
        with block(text):
            return model.call(text)

    def job():
        return [attempt(lambda text=text: ask(text)) for text in "ab"]

    with pytest.raises(BudgetExceeded):
        in_step(job, budget=Budget(calls=1)).kickoff(run_id="r")
    result = in_step(job).kickoff(run_id="r")
    assert (result.items, result.status) == (["fine", "fine"], "ok")


def retried_in_a_step(inner, _):
    def job():
        attempt(inner.kickoff)
        return inner.kickoff().raw

    return in_step(job)


def retried_as_a_tool(inner, boss):
    return solo(boss("inner"), [inner.as_tool()])


def retried_inside_a_tool(inner, boss):
    return solo(boss("inner"), [tool("inner")(lambda: inner.kickoff().raw)])


def retried_as_a_delegation(inner, boss):
    worker = inner.tasks[0].agent
    model = boss("delegate", coworker="JOB", task="Pay the invoice", expected_output="A receipt")
    return Crew(agents=[worker], tasks=[task("lead", agent=agent("LEAD", model, delegates_to=[worker]))])


@pytest.mark.parametrize("crashes", [False, True])
@pytest.mark.parametrize(
    "build", [retried_in_a_step, retried_as_a_tool, retried_inside_a_tool, retried_as_a_delegation]
)
def test_a_job_that_is_tried_again_does_not_repeat_its_side_effects(build, crashes):
    paid, stops = [], [Crash] * crashes
    pay = tool("pay")(lambda: paid.append(1) or "receipt 7")
    worker = ScriptedModel([call_tool("pay"), REFUSED, call_tool("pay"), lambda asked: asked.last])

    def boss(name, **arguments):
        return ScriptedModel([call_tool(name, **arguments)] * 2 + [lambda asked: asked.last])

    @hooks.before_llm_call
    def crash_before_the_second_try(context):
        if stops and len(worker.requests) == 2:
            raise stops.pop()

    crew = build(Crew(name="inner", tasks=solo(worker, [pay]).tasks), boss)
    try:
        with contextlib.suppress(Crash):
            crew.kickoff(run_id="r")
        result = crew.kickoff(run_id="r")
    finally:
        hooks.clear_all_global_hooks()
    assert (paid, result.status, "receipt 7" in result.raw) == ([1], "ok", True)


LONG = {"order": {"note": "x" * 300}}
STAMPS = itertools.count()


@pytest.mark.parametrize(
    ("kind", "first", "second", "payments"),
    [
        pytest.param(dict, '{"order": {"a": 1, "b": 2}}', '{"order": {"b": 2, "a": 1}}', 1, id="key order"),
        pytest.param(dict, json.dumps(LONG), json.dumps(LONG, indent=1), 1, id="spacing"),
        pytest.param(dict, '{"order": {"a": 1}}', '{"order": {"a": 1.0}}', 1, id="a whole float"),
        pytest.param(Decimal, '{"order": "5.5"}', '{"order": "5.50"}', 1, id="a decimal"),
        pytest.param(
            datetime, '{"order": "2026-05-11T10:00Z"}', '{"order": "2026-05-11T12:00+02:00"}', 1, id="a time"
        ),
        pytest.param(
            Annotated[str, AfterValidator(str.lower)], '{"order": "A7"}', '{"order": "a7"}', 1, id="tidied"
        ),
        pytest.param(
            Annotated[str, AfterValidator(lambda text: f"{text} {next(STAMPS)}")],
            '{"order": "a7"}',
            '{"order": "a7"}',
            1,
            id="stamped",
        ),
        pytest.param(dict, '{"order": {"a": 1}}', '{"order": {"a": "1"}}', 2, id="another type"),
        pytest.param(dict, '{"order": {"a": 1}}', '{"order": {"a": true}}', 2, id="a bool"),
        pytest.param(list[int], '{"order": [1, 2]}', '{"order": [2, 1]}', 2, id="another order"),
        pytest.param(int, f'{{"order": {10**40}}}', f'{{"order": {10**40 + 1}}}', 2, id="a long id"),
    ],
)
def test_a_retry_knows_a_call_however_it_is_written(kind, first, second, payments):
    paid = []

    def pay(order: kind):
        paid.append(order)
        return "paid"

    model = ScriptedModel([Answer(calls=[("pay", first)]), REFUSED, Answer(calls=[("pay", second)]), "Done."])
    result = retried_in_a_step(solo(model, [pay]), None).kickoff()
    assert (len(paid), result.status) == (payments, "ok")


def test_a_retry_gives_each_nested_crew_its_own_earlier_result():
    paid, orders = [], iter(["ab", "bc"])

    def pay(invoice):
        paid.append(invoice)
        return f"receipt {invoice}"

    payer, model = Crew(tasks=[Step(pay, idempotent=False)]), ScriptedModel([REFUSED, "fine"])

    def pay_all():
        receipts = [payer.kickoff({"invoice": invoice}).raw for invoice in next(orders)]
        model.call("Check them")
        return receipts

    result = retried_in_a_step(in_step(pay_all), None).kickoff()
    assert (result.raw, paid) == ('["receipt b","receipt c"]', list("abc"))


def test_a_retried_flow_does_not_repeat_a_method_with_a_side_effect():
    paid = []

    class Order(Flow):
        @start(idempotent=False)
        def pay(self):
            paid.append(1)

        @listen(pay)
        def confirm(self):
            return ScriptedModel(REFUSED).call("Confirm it")

    def job():
        attempt(Order().kickoff)
        return Order().kickoff()

    with pytest.raises(RunFailed, match="had its effect in an earlier try"):
        in_step(job).kickoff()
    assert paid == [1]


def test_a_kickoff_that_waits_for_a_person_is_no_failed_try():
    paid = []
    pay = tool("pay")(lambda: paid.append(1) or "paid")
    model = ScriptedModel(lambda asked: call_tool("pay") if asked.turn == 1 else "done")
    inner = solo(model, [pay], human_input=True)

    async def job():
        for _ in range(2):
            await asyncio.gather(inner.akickoff(), return_exceptions=True)

    with pytest.raises(RunPaused):
        in_step(job).kickoff()
    assert paid == [1, 1]
