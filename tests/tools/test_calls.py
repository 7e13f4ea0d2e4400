"""One form of a call serves approvals, repeats, doubt, reruns and recovery."""

import asyncio
import itertools
import json
import uuid
from decimal import Decimal

import pytest
from crews import agent, codes, solo
from pydantic import BaseModel, Field, field_validator

from clearcrew import Journal, tool
from clearcrew.errors import RunFailed, RunPaused, SetupError
from clearcrew.hooks import before_tool_call, clear_all_global_hooks
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay
from clearcrew.tools import ReadFile, RunPython
from clearcrew.tools._adapters import SchemaTool


def written(name, arguments):
    return Answer(calls=[(name, arguments)])


def pay(invoice: int, payee: str = "Ann"):
    if invoice == 13:
        raise ValueError("the bank sent no JSON")
    return "paid"


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        (call_tool("pay", invoice_id=2), {"invoice": 2}, "ok"),
        (call_tool("pay", invoice="2", to="Ann"), {"invoice": 2}, "ok"),
        (call_tool("pay", payee="Bo"), {"invoice": 2, "payee": "Bo"}, "ok"),
        (call_tool("pay", invoice=2, payee=1.10), {"invoice": 2, "payee": "1.10"}, "ok"),
        (call_tool("pay", invoice="1,200"), {"invoice": 1200}, "ok"),
        (call_tool("settle", invoice="2"), {"invoice": 2}, "ok"),
        (call_tool("pay_invoice"), {"invoice": 2}, "ok"),
        (written("pay", '{"invoice": 2'), {"invoice": 2}, "ok"),
        (call_tool("pay", invoice=13), {"invoice": 2}, "degraded"),
        (call_tool("pay", invoice_id=1), {"invoice": 2}, "degraded"),
        (call_tool("pay", invoice="A-1"), {"invoice": 2}, "degraded"),
        (call_tool("pay", invoice=2, currency="JPY"), {"invoice": 2}, "degraded"),
        (call_tool("pay", invoice=2, payee="3", note=None), {"invoice": 3, "payee": "2"}, "degraded"),
        (call_tool("settle", invoice=1), {"invoice": 2}, "degraded"),
        (call_tool("send_receipt"), {"invoice": 2}, "degraded"),
        (written("pay", '{"invoice": 1'), {"invoice": 12}, "degraded"),
    ],
)
def test_only_the_same_values_put_a_call_right(first, second, status):
    model = ScriptedModel([first, call_tool("pay", **second), "Done."])
    result = solo(model, [pay]).kickoff()
    assert (result.status, len(result.findings), model.requests[2].last) == (status, 1, "paid")


def status_after(used, argument, *turns):
    calls = [Answer(calls=[(used.name, {argument: value}) for value in turn.split("|")]) for turn in turns]
    crew = solo(ScriptedModel([*calls, "Done."]), [used])
    result = crew.kickoff()
    assert replay(crew, result.run_id).status == result.status
    return result.status


def test_a_missing_file_is_not_made_up_for_by_another(tmp_path):
    (tmp_path / "february.md").write_text("Tea.")
    assert status_after(ReadFile(tmp_path), "path", "january.md", "february.md") == "degraded"


def test_code_that_the_model_corrects_loses_nothing():
    assert status_after(RunPython(unsafe=True), "code", "print(totl)", "print(2)") == "ok"


def test_each_refusal_needs_its_own_correction():
    both = Answer(calls=[("pay", {"id": 1}), ("pay", {"id": 2})])
    crew = solo(ScriptedModel([both, call_tool("pay", invoice=2), "Done."]), [pay])
    crew.strict = True
    with pytest.raises(RunFailed, match="tool-arguments"):
        crew.kickoff()


SPELLINGS = [
    {"amount": "1.50", "to": "7"},
    {"to": 7, "amount": 1.5, "urgent": False},
    {"amount": "1.5", "to": "7", "tags": []},
    {"to": "7", "amount": "1.500"},
]


def transfer_tool(act, **options):
    async def transfer(
        amount: Decimal,
        to: str,
        urgent: bool = False,
        tags: list[str] = Field(default_factory=list),  # noqa: B008
        request_id: uuid.UUID = Field(default_factory=uuid.uuid4),  # noqa: B008
    ):
        return await act()

    return tool(transfer, **options)


def spelt(count):
    return ScriptedModel([*(call_tool("transfer", **each) for each in SPELLINGS[:count]), "Done."])


def test_failure_is_put_right_however_the_call_is_spelt():
    tries = itertools.count()

    async def act():
        return 1 / next(tries)

    result = solo(spelt(2), [transfer_tool(act)]).kickoff()
    assert (result.status, codes(result)) == ("ok", ["tool-error"])


def test_call_in_doubt_is_not_repeated_however_it_is_spelt():
    begun = []

    async def act():
        begun.append(1)
        await asyncio.Event().wait()

    result = solo(spelt(4), [transfer_tool(act, timeout=0.01)]).kickoff()
    assert (len(begun), result.status) == (1, "degraded")


def test_loop_is_seen_however_it_is_spelt():
    async def act():
        return "the same"

    assert codes(solo(spelt(4), [transfer_tool(act, idempotent=True)]).kickoff()) == ["loop"]


def test_rerun_reuses_a_side_effect_however_it_is_spelt():
    sent = []

    @tool
    def send(to: int, copy: bool = False):
        sent.append(to)

    first = solo(ScriptedModel([call_tool("send", to=1), "Done."]), [send]).kickoff()
    again = solo(ScriptedModel([call_tool("send", copy=False, to="1"), "Again."]), [send])
    assert (again.replay(task_id="job", run_id=first.run_id).raw, sent) == ("Again.", [1])


def test_default_of_a_json_schema_that_is_written_out_is_the_same_call():
    tries = itertools.count()

    class Remote(SchemaTool):
        def _run(self, /, **arguments):
            return 1 / next(tries)

    properties = {"id": {"type": "integer"}, "page": {"type": "integer", "default": 1}}
    remote = Remote(name="get", description="Gets.", parameters={"properties": properties})
    model = ScriptedModel([call_tool("get", id=7), call_tool("get", page=1, id="7"), "Done."])
    result = solo(model, [remote]).kickoff()
    assert (result.status, codes(result)) == ("ok", ["tool-error"])


def test_hook_sees_arguments_in_the_types_that_the_tool_gets():
    before_tool_call(lambda context: context.tool_input["payee"] != "666")
    try:
        model = ScriptedModel([call_tool("pay", invoice=1, payee=666), lambda asked: asked.last])
        assert "not allowed" in solo(model, [pay]).kickoff().raw
    finally:
        clear_all_global_hooks()


def test_approval_of_a_delegation_is_refused_and_not_ignored():
    helper = tool(agent("HELPER", ScriptedModel("Done.")).as_tool(), approve=True)
    with pytest.raises(SetupError, match="takes no approval"):
        solo(ScriptedModel("Done."), [helper]).kickoff()


class Refunds:
    """A tool whose validator and default factory give something else each time that they run."""

    def __init__(self):
        self.made, self.validated = [], []
        validated, numbers = self.validated, itertools.count(1)

        class Refund(BaseModel):
            cents: int
            reason: str = "goodwill"
            number: int = Field(default_factory=lambda: next(numbers))

            @field_validator("cents")
            @classmethod
            def from_euros(cls, euros):
                validated.append(euros)
                return euros * 100

        refund = tool("refund", args_schema=Refund, approve=True)(lambda **made: self.made.append(made))
        self.model = ScriptedModel([call_tool("refund", cents="2"), "Done."])
        self.crew = solo(self.model, [refund])

    def question(self):
        with pytest.raises(RunPaused):
            self.crew.kickoff(run_id="r")
        [question] = Journal().waiting("r")
        return json.loads(question["request"])


def test_person_approves_the_very_arguments_that_are_used():
    refunds = Refunds()
    shown = refunds.question()
    assert shown == {"cents": 200, "reason": "goodwill", "number": 1}
    Journal().resolve("r", "approve")
    assert refunds.crew.kickoff(run_id="r").status == "ok"
    assert replay(refunds.crew, "r").raw == "Done."
    assert (refunds.made, refunds.validated) == ([shown], [2])


@pytest.mark.parametrize("cents", ["2,50", True])
def test_invalid_edit_goes_back_to_the_person(cents):
    refunds = Refunds()
    shown = refunds.question()
    with pytest.raises(SetupError, match=r"The edit was not used\. cents "):
        Journal().resolve("r", "edit", {"cents": cents})
    assert refunds.question() == shown
    Journal().resolve("r", "approve")
    assert refunds.crew.kickoff(run_id="r").status == "ok"
    assert replay(refunds.crew, "r").raw == "Done."
    assert refunds.made == [shown]


def test_edit_that_a_validator_changes_is_shown_again():
    refunds = Refunds()
    Journal().resolve("r", "edit", refunds.question() | {"cents": 150})
    shown = refunds.question()
    assert (shown["cents"], refunds.made) == (15000, [])
    Journal().resolve("r", "approve")
    refunds.crew.kickoff(run_id="r")
    assert replay(refunds.crew, "r").raw == "Done."
    assert (refunds.made, refunds.validated) == ([shown], [2, 150])


@pytest.mark.parametrize("name", ["Price List", "prices.get", "цены"])
def test_tool_answers_to_its_authors_name(name):
    model = ScriptedModel([call_tool(name), lambda asked: asked.last])
    result = solo(model, [tool(name, description="Lists them.")(lambda: "tea: 3")]).kickoff()
    assert (result.raw, result.findings) == ("tea: 3", [])
    shown = model.requests[0].body["tools"][0]["function"]["description"]
    assert shown == ("Lists them." if name.isascii() else "цены: Lists them.")


def test_several_answers_of_tools_are_all_the_answer():
    weather = tool("weather", result_as_answer=True)(lambda city: f"{city}: rain")
    calls = Answer(calls=[("weather", {"city": city}) for city in ("Oslo", "Bern", "Oslo")])
    crew = solo(ScriptedModel([calls]), [weather])
    result = crew.kickoff()
    assert result.raw == replay(crew, result.run_id).raw == "Oslo: rain\n\nBern: rain"
