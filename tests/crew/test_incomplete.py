"""An output that is known to be incomplete reaches nobody, unless accept= asks for it."""

import asyncio
import contextlib
import pickle
from pathlib import Path

import pytest
from crews import agent, asked_of, codes, items_in, results, solo, task
from pydantic import BaseModel

from clearcrew import LLM, Crew, Step, record, tool
from clearcrew.errors import RunFailed, RunPaused, SetupError
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay

HALF = "Take up to 40"
CUT = Answer(HALF, finish_reason="length")
BROKEN = {"truncated": CUT, "refused": Answer(HALF, finish_reason="content_filter"), "empty-output": " "}


def failure_of(call, *args, **keywords):
    with pytest.raises(RunFailed) as failed:
        call(*args, **keywords)
    return failed.value


@pytest.mark.parametrize("code", BROKEN)
def test_incomplete_reply_reaches_nothing_but_the_error(code):
    model, got = ScriptedModel({"DOSE": BROKEN[code]}), []
    dose = task("dose", model, output_file="dose.txt", callback=got.append)
    crew = Crew(tasks=[dose, task("label", model)], after_kickoff_callbacks=[got.append])
    crew.step_callback = lambda turn: turn.text.strip() and got.append(turn)
    error = pickle.loads(pickle.dumps(failure_of(crew.kickoff)))
    assert (codes(error)[-1], error.partial) == (code, None if code == "empty-output" else HALF)
    assert f"accept=[{code!r}]" in str(error) and HALF not in str(error)
    assert (got, error.outputs, dose.output, Path("dose.txt").exists()) == ([], [], None, False)
    assert len(model.requests) <= 2


@pytest.mark.parametrize("code", BROKEN)
def test_resume_asks_again_and_repeats_no_effect(code):
    paid, reply = [], BROKEN[code]

    def pay() -> str:
        """Pay."""
        paid.append(1)
        return "paid"

    crew = solo(
        ScriptedModel(lambda asked: call_tool("pay") if asked.turn == 1 and not paid else reply), [pay]
    )
    for _ in range(2):
        failure_of(crew.kickoff, run_id="r")
    reply = "Take up to 40 drops."
    result = crew.kickoff(run_id="r")
    assert (result.raw, result.status, paid) == (reply, "ok", [1])
    assert crew.kickoff(run_id="r") == result


@pytest.mark.parametrize("code", BROKEN)
def test_resume_with_accept_gives_what_there_is(code):
    crew = solo(ScriptedModel(BROKEN[code]))
    failure_of(crew.kickoff, run_id="r")
    crew.accept = [code]
    result = crew.kickoff(run_id="r")
    assert (result.raw.strip(), result.status) == ("" if code == "empty-output" else HALF, "degraded")


def test_cut_text_is_asked_for_again_and_a_stream_is_told_to_drop_it():
    async def events():
        return [event async for event in solo(ScriptedModel([CUT, "40 drops."])).stream()]

    seen = asyncio.run(events())
    assert (seen[-1].text, seen[-1].status) == ("40 drops.", "ok")
    first = next(event for event in seen if event.type == "text")
    assert [event.span_id for event in seen if event.type == "retry"] == [first.span_id]
    assert not any(HALF in event.text for event in seen if event.type != "text")


def test_direct_call_raises_and_accept_holds_for_that_call_or_block():
    model = ScriptedModel(CUT)
    assert failure_of(model.call, "Dose?").partial == HALF
    assert asyncio.run(model.acall("Dose?", accept=["truncated"])) == HALF
    with record("job") as job:
        assert model.call("Dose?", accept=["truncated"]) == HALF
        failure_of(model.call, "Again?")
    assert job.status == "degraded"
    with record("job", accept=["truncated"]):
        assert agent("A", model).kickoff("Dose?").raw == HALF


def test_half_a_typed_value_is_never_accepted():
    class Dose(BaseModel):
        drops: int

    model = ScriptedModel(Answer('{"drops": 4', finish_reason="length"))
    error = failure_of(model.call, "Dose?", response_model=Dose, accept=["truncated"])
    assert error.partial == '{"drops": 4'


def test_code_that_took_the_partial_gets_it_again_on_resume():
    model, taken = ScriptedModel(CUT), []
    for _ in range(2):
        with contextlib.suppress(RunPaused), record("job", run_id="r"):
            taken.append(failure_of(model.call, "Dose?").partial)
            solo(ScriptedModel("fine"), human_input=True).kickoff()
    assert (taken, len(model.requests)) == ([HALF, HALF], 2)


def test_partial_passes_through_a_step():
    def inner():
        return solo(ScriptedModel(CUT)).kickoff().raw

    assert failure_of(Crew(tasks=[Step(inner)]).kickoff).partial == HALF


def test_cut_answer_of_a_coworker_is_a_failure_that_its_delegator_is_told_of():
    ask = call_tool("chemist", task="Find the dose", expected_output="A line")
    model = ScriptedModel({"chemist": CUT, "JOB": [ask, "I could not find out."]})
    result = solo(model, [agent("chemist", model).as_tool()]).kickoff()
    assert result.status == "degraded"
    assert HALF not in asked_of(model, "JOB")[-1].text


@pytest.mark.parametrize("given", [["auth"], ["truncatd"], True])
def test_accept_refuses_what_it_cannot_honour(given):
    with pytest.raises(SetupError, match="accept= takes"):
        ScriptedModel("x").call("Hi", accept=given)


def test_missing_item_fails_the_run_and_each_resume_asks_only_for_it():
    lost, got = {1, 3}, []
    model = ScriptedModel(
        lambda asked: results((n, t.upper()) for n, t in items_in(asked).items() if n not in lost)
    )
    crew = Crew(tasks=[task("each", model, for_each="words", batch_size=2, callback=got.append)])
    error = failure_of(crew.kickoff, {"words": list("abcd")}, run_id="r")
    assert (error.partial, error.outputs, got) == (["A", None, "C", None], [], [])
    lost.remove(1)
    assert failure_of(crew.kickoff, run_id="r").partial == ["A", "B", "C", None]
    crew.accept, before = ["invalid-output"], len(model.requests)
    result = crew.kickoff(run_id="r")
    assert (result.items, result.status, len(got)) == (["A", "B", "C", None], "degraded", 1)
    assert len(model.requests) == before


def test_items_that_were_cut_are_put_right_on_resume_without_running_a_tool_again():
    paid, is_cut = [], True

    @tool
    def pay() -> str:
        """Pay."""
        paid.append(1)
        return "paid"

    def script(asked):
        if "paid" not in asked.text:
            return call_tool("pay")
        return CUT if is_cut else results([(0, "A"), (1, "B")])

    crew = Crew(tasks=[task("each", agent=agent("E", ScriptedModel(script), tools=[pay]), for_each="words")])
    assert failure_of(crew.kickoff, {"words": ["a", "b"]}, run_id="r").partial == [None, None]
    is_cut = False
    result = crew.kickoff(run_id="r")
    assert (result.items, result.status, paid) == (["A", "B"], "ok", [1])
    assert replay(crew, "r").items == ["A", "B"]


def test_lost_watched_term_stops_the_task_until_it_reads_the_input():
    model = ScriptedModel("Fees.")
    risk = task("risk", model)
    crew = Crew(tasks=[task("group", model, "Group {notes}"), risk], watch=["regulator"])
    error = failure_of(crew.kickoff, {"notes": "I will call the regulator."}, run_id="r")
    assert (codes(error), asked_of(model, "RISK")) == (["lost-input"], [])
    risk.reads = ["notes"]
    assert (crew.kickoff(run_id="r").status, len(model.requests)) == ("ok", 2)


def test_unknown_keyword_of_llm_is_an_error_that_says_how_to_send_it():
    with pytest.raises(SetupError, match="Did you mean 'max_tokens'"):
        LLM("openai/gpt-4o", max_token=10)
    with pytest.raises(SetupError, match=r"extra_body=\{'safe_prompt'"):
        LLM("openai/gpt-4o", safe_prompt=True)
