"""`must_use`: no answer counts until the named tools have succeeded."""

import pytest
from crews import agent, codes, items_in, results, solo, task

from clearcrew import Crew, Journal, tool
from clearcrew.errors import RunFailed, RunPaused, SetupError
from clearcrew.testing import ScriptedModel, call_tool, replay


@tool(read_only=True)
def price(item: str) -> str:
    """Look up a price."""
    if item == "unicorn":
        raise LookupError("no such item")
    return "7 euros"


LOOK = call_tool("price", item="tea")


@pytest.mark.parametrize("named", [[price], ["price"], "price", price])
def test_answer_from_memory_is_asked_for_again(named):
    model = ScriptedModel(["About 5.", LOOK, "7 euros."])
    crew = solo(model, [price], must_use=named)
    result = crew.kickoff(run_id="r")
    assert (result.raw, result.findings, replay(crew, "r").raw) == ("7 euros.", [], "7 euros.")
    assert "use price" in model.requests[0].last and "no call of price" in model.requests[1].last


def test_agent_that_never_uses_the_tool_fails_the_run_and_a_resume_asks_again():
    crew = solo(ScriptedModel([*["About 5."] * 3, LOOK, "7 euros."]), [price], must_use=[price])
    with pytest.raises(RunFailed, match="agent/tool-unused"):
        crew.kickoff(run_id="r")
    assert crew.kickoff(run_id="r").raw == "7 euros."


def test_call_that_failed_does_not_count():
    model = ScriptedModel([call_tool("price", item="unicorn"), *["About 5."] * 3])
    with pytest.raises(RunFailed, match="tool-unused"):
        solo(model, [price], must_use=[price]).kickoff()


def test_accepted_answer_without_the_tool_is_degraded():
    crew = solo(ScriptedModel("About 5."), [price], must_use=[price])
    crew.accept = ["tool-unused"]
    result = crew.kickoff()
    assert (result.raw, result.status, codes(result)) == ("About 5.", "degraded", ["tool-unused"])


def test_person_who_denied_the_call_is_not_asked_again():
    pay = tool("pay", approve=True)(lambda: "paid")
    model = ScriptedModel([call_tool("pay"), "I could not pay."])
    crew = solo(model, [pay], must_use=[pay])
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "deny")
    with pytest.raises(RunFailed, match=r"(?s)tool-unused.*denied"):
        crew.kickoff(run_id="r")
    assert len(model.requests) == 2


def test_use_by_a_coworker_counts_also_after_a_pause():
    ask = call_tool("delegate", coworker="CLERK", task="Price tea.", expected_output="A price.")
    model = ScriptedModel({"CLERK": [LOOK, "7 euros."], "BOSS": ["About 5.", ask, "7 euros."]})
    boss = agent("BOSS", model, delegates_to=[agent("CLERK", model, tools=[price])])
    crew = Crew(tasks=[task("job", agent=boss, must_use=[price], human_input=True)])
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "approve")
    assert (crew.kickoff(run_id="r").raw, len(model.requests)) == ("7 euros.", 5)


def test_crew_as_a_tool_counts_and_so_do_its_own_tools():
    inner = solo(ScriptedModel([LOOK, "7 euros."]), [price]).as_tool("shop")
    outer = solo(ScriptedModel([call_tool("shop"), "Done."]), [inner], must_use=[inner, price])
    assert outer.kickoff().status == "ok"


def test_use_by_an_earlier_task_does_not_count():
    model = ScriptedModel({"A": [LOOK, "7 euros."], "B": "About 5."})
    first, second = (agent(role, model, tools=[price]) for role in "AB")
    with pytest.raises(RunFailed, match="tool-unused in task 'b'"):
        Crew(tasks=[task("a", agent=first), task("b", agent=second, must_use=[price])]).kickoff()


def test_each_batch_must_use_the_tool():
    def work(asked):
        return LOOK if asked.turn == 2 else results((n, "done") for n in items_in(asked))

    model = ScriptedModel(work)
    crew = solo(model, [price], must_use=[price], for_each="items", batch_size=1)
    assert (crew.kickoff({"items": ["a", "b"]}).items, len(model.requests)) == (["done", "done"], 6)


def test_tool_that_nobody_has_is_refused_before_any_call():
    model = ScriptedModel("x")
    with pytest.raises(SetupError, match="Did you mean 'price'"):
        solo(model, [price], must_use=["prices"]).kickoff()
    assert not model.requests


def test_answer_that_a_tool_gave_early_stands_once_the_other_tool_is_used():
    letter = tool("letter", result_as_answer=True)(lambda: "Dear Sam.")
    model = ScriptedModel([call_tool("letter"), LOOK, "All done."])
    assert solo(model, [letter, price], must_use=[price]).kickoff().raw == "Dear Sam."
