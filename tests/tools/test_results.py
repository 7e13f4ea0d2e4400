"""What a model is told of whatever a tool returns or raises."""

import asyncio
import itertools
import sqlite3
from typing import Annotated

import pytest
from crews import codes, solo
from pydantic import BaseModel, field_validator

from clearcrew import Journal, tool
from clearcrew.errors import RunPaused
from clearcrew.testing import ScriptedModel, call_tool, replay


def run(function, **options):
    """The result of a run whose answer is what the model was told."""
    model = ScriptedModel([call_tool("act"), lambda asked: asked.last])
    return solo(model, [tool("act", **options)(function)]).kickoff()


def steps():
    yield "packed"
    return "sent"


async def async_steps():
    yield "packed"
    await asyncio.sleep(0)
    yield "sent"


async def later():
    return steps()


async def much_later():
    return asyncio.create_task(later())


def cursor():
    db = sqlite3.connect(":memory:")
    db.row_factory = sqlite3.Row
    return db.execute("SELECT 'Bo' AS name")


@pytest.mark.parametrize(
    ("function", "told"),
    [
        (steps, '["packed","sent"]'),
        (async_steps, '["packed","sent"]'),
        (lambda: async_steps(), '["packed","sent"]'),
        (much_later, '["packed","sent"]'),
        (cursor, '[{"name":"Bo"}]'),
        (lambda: {"scan": b"\x89P"}, '{"scan":"base64:iVA="}'),
        (lambda: "cut \ud83d", "cut \\ud83d"),
    ],
)
def test_result_reaches_the_model_whole(function, told):
    result = run(function)
    assert (result.raw, result.findings) == (told, [])


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError("no text")


@pytest.mark.parametrize("value", [object(), {"receipt": Unprintable()}])
@pytest.mark.parametrize("is_answer", [False, True])
def test_result_that_cannot_be_shown_is_no_failure_of_the_call(value, is_answer, sql):
    result = run(lambda: value, result_as_answer=is_answer)
    assert result.raw.startswith("The call succeeded")
    assert (result.status, codes(result)) == ("degraded", ["tool-result"])
    assert sql("SELECT status FROM spans WHERE kind = 'tool'") == [("ok",)]


def test_endless_generator_is_stopped(monkeypatch):
    monkeypatch.setattr("clearcrew._agent.tool_results.MAX_ITEMS", 50)
    numbers = itertools.count()
    result = run(lambda: (number for number in numbers))
    assert (result.status, codes(result), next(numbers)) == ("degraded", ["tool-result"], 51)


def failing_midway():
    yield 1
    raise OSError("line down")


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (Unprintable(), "Unprintable"),
        (asyncio.CancelledError(), "CancelledError"),
        (
            ExceptionGroup("two", [OSError("no disk"), ExceptionGroup("one", [KeyError("sku")])]),
            "KeyError: 'sku'",
        ),
        (BaseExceptionGroup("one", [SystemExit(3)]), "SystemExit: 3"),
    ],
)
def test_whatever_a_tool_raises_is_its_failure(error, told):
    def fail():
        raise error

    async def fail_async():
        raise error

    for function in (fail, fail_async):
        result = run(function)
        assert (told in result.raw, result.status, codes(result)) == (True, "degraded", ["tool-error"])


def test_generator_that_fails_is_a_failed_tool():
    result = run(failing_midway)
    assert (result.raw, codes(result)) == ("Error: OSError: line down", ["tool-error"])


async def stubborn():
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        return "half of it"


def test_tool_that_catches_its_timeout_has_still_timed_out():
    result = run(stubborn, timeout=0.01)
    assert ("returned: half of it" in result.raw, codes(result)) == (True, ["tool-timeout"])


def test_tool_that_catches_the_end_of_the_run_is_in_doubt():
    async def main():
        begun = asyncio.Event()

        async def act():
            begun.set()
            return await stubborn()

        crew = solo(ScriptedModel([call_tool("act"), "Done."]), [act])
        kickoff = asyncio.create_task(crew.akickoff(run_id="r"))
        await begun.wait()
        kickoff.cancel()
        await asyncio.wait([kickoff])
        return kickoff.cancelled()

    assert asyncio.run(main())
    assert [question["for"] for question in Journal().waiting("r")] == ["doubt"]


@pytest.mark.parametrize("is_async", [False, True])
def test_keyboard_interrupt_in_a_tool_stops_only_that_run(is_async):
    def stop():
        raise KeyboardInterrupt

    async def stop_async():
        stop()

    with pytest.raises(KeyboardInterrupt):
        run(stop_async if is_async else stop)
    assert run(lambda: "fine").raw == "fine"


def test_pause_passes_through_a_task_group():
    inner = solo(ScriptedModel([call_tool("pay"), "Paid."]), [tool("pay", approve=True)(lambda: "paid")])

    async def fan_out():
        async with asyncio.TaskGroup() as group:
            group.create_task(inner.akickoff())

    with pytest.raises(RunPaused):
        run(fan_out, idempotent=True)


def test_typed_result_is_the_typed_answer_and_is_not_validated_again():
    class Quote(BaseModel):
        cents: int

        @field_validator("cents")
        @classmethod
        def from_euros(cls, euros):
            return euros * 100

    quote = tool("quote", result_as_answer=True)(lambda: Quote(cents=5))
    crew = solo(ScriptedModel([call_tool("quote")]), [quote], output_pydantic=Quote)
    result = crew.kickoff()
    assert result.pydantic.cents == replay(crew, result.run_id).pydantic.cents == 500


@pytest.mark.parametrize(("returned", "found"), [("sent", []), (5, ["tool-result"])])
def test_annotated_result_is_checked_against_the_type_inside(returned, found):
    def send() -> Annotated[str, "The parcel's state"]:
        return returned

    assert codes(run(send)) == found
