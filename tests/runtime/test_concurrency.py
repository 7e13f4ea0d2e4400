import asyncio
import contextlib
import multiprocessing
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from crews import solo, task

from clearcrew import LLM, Crew, Step, tool
from clearcrew.errors import RunFailed, RunPaused, SetupError
from clearcrew.testing import Answer, ScriptedModel, call_tool


def echo_crew():
    model = ScriptedModel(lambda asked: " ".join(sorted(set(re.findall(r"user-\d+", asked.text)))))
    return model, Crew(tasks=[task("a", model, "Greet {who}"), task("b", model)])


@pytest.mark.parametrize("how", ["async", "threads", "for_each"])
def test_fifty_kickoffs_of_one_crew_never_mix_inputs(how):
    model, crew = echo_crew()
    inputs = [{"who": f"user-{n}"} for n in range(50)]

    async def at_once():
        return await asyncio.gather(*map(crew.kickoff_async, inputs))

    if how == "threads":
        with ThreadPoolExecutor(50) as pool:
            results = list(pool.map(crew.kickoff, inputs))
    else:
        results = asyncio.run(at_once()) if how == "async" else crew.kickoff_for_each(inputs, at_once=50)
    assert [result.raw for result in results] == [each["who"] for each in inputs]
    assert sum(result.token_usage.total_tokens for result in results) == model.billed


def test_for_each_checks_every_input_before_the_first_run():
    model, crew = echo_crew()
    with pytest.raises(SetupError):
        crew.kickoff_for_each([{"who": "user-1"}, {}])
    assert model.requests == []


def test_kickoff_works_inside_a_running_event_loop():
    async def notebook_cell():
        return echo_crew()[1].kickoff({"who": "user-7"})

    assert asyncio.run(notebook_cell()).raw == "user-7"


@pytest.mark.parametrize("is_async", [False, True])
def test_crew_kicked_off_in_a_tool_joins_the_run(is_async, sql):
    inner = echo_crew()[1]

    def ask():
        return inner.kickoff({"who": "user-3"}).raw

    async def ask_async():
        return ask()

    tool = ask_async if is_async else ask
    result = solo(ScriptedModel([call_tool(tool.__name__), lambda asked: asked.last]), [tool]).kickoff()
    assert (result.raw, result.token_usage.successful_requests) == ("user-3", 4)
    assert sql("SELECT count(*) FROM runs") == [(1,)]


def test_cancelled_kickoff_keeps_its_record(sql):
    async def main():
        loop, arrived = asyncio.get_running_loop(), asyncio.Event()

        async def hang(asked):
            loop.call_soon_threadsafe(arrived.set)
            await asyncio.Event().wait()

        with ScriptedModel(hang) as model:
            running = asyncio.create_task(solo(model).akickoff())
            await arrived.wait()
            running.cancel()
            with pytest.raises(asyncio.CancelledError):
                await running

    asyncio.run(main())
    assert sql("SELECT status FROM runs") == sql("SELECT status FROM model_calls") == [("interrupted",)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_forked_child_and_its_parent_both_go_on_working(sql):
    model = ScriptedModel("hello")
    llm = LLM("scripted", base_url=model.base_url)
    llm.call("before")
    child = multiprocessing.get_context("fork").Process(target=llm.call, args=["child"])
    child.start()
    child.join(60)
    assert (child.exitcode, llm.call("after")) == (0, "hello")
    assert sorted(sql("SELECT content FROM seen")) == [("after",), ("before",), ("child",)]


def test_failure_that_is_caught_does_not_hide_a_parallel_question():
    @tool(approve=True)
    def pay():
        """Pay."""

    fails = task("a", ScriptedModel(Answer("no", status=400)), async_execution=True)
    asks = task("b", ScriptedModel([call_tool("pay")]), tools=[pay], async_execution=True)

    def go_on_regardless():
        with contextlib.suppress(RunFailed):
            Crew(tasks=[fails, asks]).kickoff()

    with pytest.raises(RunPaused, match="pay"):
        Crew(tasks=[Step(go_on_regardless)]).kickoff()
