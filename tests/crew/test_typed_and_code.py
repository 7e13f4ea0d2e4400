import asyncio
import datetime
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from crews import codes, example, solo, task
from pydantic import BaseModel

from clearcrew import Budget, Crew, Step, TaskOutput, record
from clearcrew.errors import BudgetExceeded, RunFailed, SetupError
from clearcrew.testing import Answer, ScriptedModel, call_tool, decide


class Refund(BaseModel):
    amount: int
    note: str = ""


@pytest.mark.parametrize(
    "reply",
    [
        '{"amount": 12}',
        'Sure [1]:\n```json\n{"amount": 12}\n```',
        '<think>maybe {"amount": 999999}</think>{"amount": 12}',
        'Here it is: {"amount": 12}. Bye {name}.',
        "{'amount': 12,}",
    ],
)
def test_typed_output_is_read_tolerantly_in_one_call(reply):
    model = ScriptedModel([reply])
    result = solo(model, output_pydantic=Refund).kickoff()
    assert (result.pydantic, result["amount"]) == (Refund(amount=12), 12)
    assert Refund.model_validate_json(result.raw) == result.pydantic
    assert "amount" in model.requests[0].schema["properties"]


def test_invalid_value_is_asked_for_again_with_the_error_and_then_raises():
    model = ScriptedModel(['{"amount": "lots"}', '{"amount": 3}'])
    assert solo(model, output_json=Refund).kickoff().json_dict == {"amount": 3, "note": ""}
    assert "amount: Input should be a valid integer" in model.requests[1].last
    with pytest.raises(RunFailed, match="invalid-output"):
        solo(ScriptedModel("no idea"), output_pydantic=Refund).kickoff()


def test_cut_off_json_is_never_repaired_into_a_value():
    with pytest.raises(RunFailed, match="truncated"):
        solo(ScriptedModel(Answer('{"amount": 12', finish_reason="length")), output_pydantic=Refund).kickoff()


def test_guardrail_retry_goes_on_with_the_conversation_and_reruns_no_tool():
    refunds = []

    def refund():
        refunds.append(1)
        return "sent"

    def polite(output):
        return (True, output.raw.upper()) if "sorry" in output.raw else (False, "Apologise.")

    model = ScriptedModel([call_tool("refund"), "done", "sorry, done"])
    assert solo(model, [refund], guardrail=polite).kickoff().raw == "SORRY, DONE"
    assert (refunds, "Apologise." in model.requests[2].last) == ([1], True)


def test_guardrail_that_never_passes_fails_the_run():
    model = ScriptedModel("text")
    with pytest.raises(RunFailed, match="too dull") as failed:
        solo(model, guardrails=[lambda out: (False, "too dull")]).kickoff()
    assert (codes(failed.value), len(model.requests)) == (["guardrail"], 4)


def test_guardrail_in_words_is_judged_by_the_model():
    model = ScriptedModel(
        ["long", {"feedback": "Too long.", "passed": False}, "short", {"feedback": "", "passed": True}]
    )
    assert solo(model, guardrail="Be brief").kickoff().raw == "short"
    assert "Be brief" in model.requests[1].last


def test_output_file_takes_placeholders_that_cannot_climb_out(tmp_path):
    model = ScriptedModel("café")
    crew = solo(model, output_file=str(tmp_path / "out" / "{name}.md"))
    crew.kickoff({"name": "a/b"})
    assert Path("out/a/b.md").read_text(encoding="utf-8") == "café"
    with pytest.raises(SetupError, match="outside"):
        crew.kickoff({"name": "../escape"})
    with pytest.raises(SetupError, match="outside"):
        solo(model, output_file="{name}").kickoff({"name": str(tmp_path.parent / "x")})
    assert len(model.requests) == 1


def test_step_gets_inputs_and_outputs_by_name_and_its_value_keeps_its_types():
    def total(refund, extra):
        return {"sum": refund.amount + extra, "on": datetime.date(2026, 1, 2), "all": (refund,)}

    def last(total, refund: TaskOutput):
        assert total == {"sum": 15, "on": datetime.date(2026, 1, 2), "all": (Refund(amount=12),)}
        return refund.agent

    tasks = [
        task("refund", ScriptedModel({"": '{"amount": 12}'}), output_pydantic=Refund),
        Step(total),
        Step(last),
    ]
    assert Crew(tasks=tasks).kickoff({"extra": 3}).raw == "REFUND"


def test_step_parameters_that_name_nothing_take_its_reads_and_context():
    async def join(text, earlier):
        return text + earlier

    first = Step(lambda: "!")
    assert (
        Crew(tasks=[first, Step(join, reads=["topic"], context=[first])]).kickoff({"topic": "hi"}).raw
        == "hi!"
    )


def test_manager_can_choose_a_step():
    def hours():
        """Give the opening hours."""
        return "9 to 5"

    model = ScriptedModel([decide("hours")])
    assert Crew(tasks=[task("a", model), Step(hours)], process="hierarchical").kickoff().raw == "9 to 5"
    assert "- hours: Give the opening hours." in model.requests[0].system


@pytest.mark.parametrize(("function", "code"), [(lambda: 1 / 0, "tool-error"), (object, "tool-result")])
def test_failing_step_is_pinned_to_the_tool_layer(function, code):
    with pytest.raises(RunFailed) as failed:
        Crew(tasks=[Step(lambda: function(), name="bad")]).kickoff()
    assert [(f.code, f.task) for f in failed.value.findings] == [(code, "bad")]


def test_record_puts_plain_code_in_one_run(sql):
    model = ScriptedModel({"": lambda asked: '{"amount": 1}' if asked.schema else "text"})
    with record("weekly") as run, ThreadPoolExecutor(4) as pool:
        assert model.call("Amount?", response_model=Refund) == Refund(amount=1)
        assert list(pool.map(run.carry(model.call), "abcd")) == ["text"] * 4
        solo(model).kickoff()
    assert sql("SELECT name, status, (SELECT count(*) FROM model_calls) FROM runs") == [("weekly", "ok", 6)]
    assert run.token_usage.total_tokens == model.billed


def test_record_holds_plain_code_to_its_budget_even_if_it_swallows_the_error(sql):
    model = ScriptedModel("text")

    async def job():
        async with record("greedy", budget=Budget(calls=3)):
            await asyncio.gather(*(model.acall(str(n)) for n in range(9)), return_exceptions=True)

    with pytest.raises(BudgetExceeded):
        asyncio.run(job())
    assert (len(model.requests), sql("SELECT status FROM runs")) == (3, [("failed",)])


def test_brief_example_gives_only_the_planner_the_tool_and_the_reviewer_both_outputs(use_model):
    script = {
        "Planner": [call_tool("look_up", subject="returns"), lambda asked: asked.last],
        "Drafter": [{"title": "Returns", "body": "Thirty days."}],
        "Reviewer": [{"comment": "Fine.", "approved": True}],
    }
    model, brief = use_model(ScriptedModel(script)), example("brief")
    assert brief["crew"].kickoff(brief["inputs"]).raw == "# Returns\n\nThirty days.\n\nApproved: Fine."
    assert [bool(asked.tools) for asked in model.requests] == [True, True, False, False]
    assert all(words in model.requests[3].last for words in ("within 30 days", "Thirty days."))


def test_guardrails_edit_in_place_reaches_later_tasks():
    def cap(output):
        output.pydantic.amount = 5
        return True, output

    first = task("a", ScriptedModel(['{"amount": 99}']), output_pydantic=Refund, guardrail=cap)
    result = Crew(tasks=[first, Step(lambda a: a.amount)]).kickoff()
    assert (result.raw, "99" in first.output.raw) == ("5", False)


def test_defaults_do_not_pass_for_an_answer():
    class Risk(BaseModel):
        risky: bool = False

    model = ScriptedModel(['{"Risk": {"risky": true}}', '{"risky": true}'])
    assert solo(model, output_pydantic=Risk).kickoff().pydantic.risky


def test_step_cannot_change_what_another_gets():
    rows = [1, 2]
    tasks = [
        Step(lambda rows: rows.pop(), name="a"),
        Step(lambda rows, *earlier: [rows, earlier], context=["a"]),
    ]
    assert (Crew(tasks=tasks).kickoff({"rows": rows}).items, rows) == ([[1, 2], (2,)], [1, 2])


def test_no_task_starts_after_another_has_failed():
    failed, shipped = asyncio.Event(), []

    async def charge():
        failed.set()
        raise ValueError("declined")

    async def pack():
        await failed.wait()

    with pytest.raises(RunFailed, match="declined"):
        Crew(
            tasks=[Step(charge, async_execution=True), Step(pack), Step(lambda: shipped.append(1))]
        ).kickoff()
    assert shipped == []
