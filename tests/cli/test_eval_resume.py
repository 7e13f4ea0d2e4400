"""An evaluation that goes on, or runs inside something else, keeps its rules and repeats nothing."""

from pathlib import Path

import pytest
from crews import solo, task

from clearcrew import Crew, Journal, Step, record, tool
from clearcrew.testing import ScriptedModel, call_tool

CODE = """
from crews import solo
from clearcrew import Crew, Step, tool
from clearcrew.testing import ScriptedModel, call_tool

def pay(who):
    with open("ledger", "a") as file:
        print(who, file=file)
    return "paid"

def settle(who):
    model = ScriptedModel(lambda asked: call_tool("pay", who=who) if asked.turn == 1 else "paid")
    return solo(model, [tool(pay)]).kickoff(run_id=f"order-{who}").raw

crew = Crew(tasks=[Step(pay)])
ordering = Crew(tasks=[Step(settle, read_only=True)])
"""


def write_cases(*people):
    Path("cases.csv").write_text("who,expect_contains\n" + "".join(f"{who},paid\n" for who in people))


@pytest.fixture(autouse=True)
def files(isolated):
    Path("desk.py").write_text(CODE)
    write_cases("ann", "bob")


@pytest.fixture
def begun(cli):
    told = cli("eval", "desk.py:crew", "cases.csv", "--allow", "pay").stderr
    return ["eval", "desk.py:crew", "cases.csv", "--resume", told.partition("--resume ")[2].split()[0]]


def test_case_that_has_moved_keeps_its_run(cli, begun):
    write_cases("cat", "bob", "ann", "ann")
    for _ in range(2):
        assert "4 of 4" in cli(*begun, "--allow", "pay").stdout
    assert sorted(Path("ledger").read_text().split()) == ["ann", "ann", "bob", "cat"]


def test_resume_under_other_rules_is_refused(cli, begun):
    assert "began with --allow pay" in cli(*begun, "--allow", "all", code=2).stderr


def test_report_names_an_allowance_that_nothing_used(cli):
    report = cli("eval", "desk.py:crew", "cases.csv", "--allow", "pay,output_fil,memory").stdout
    assert "--allow names 'output_fil', which" in report


def test_case_leaves_a_nested_runs_own_id_to_production(cli):
    assert "did not carry out: pay (2 times)" in cli("eval", "desk.py:ordering", "cases.csv").stdout
    cli("run", "desk.py:ordering", "who=ann")
    assert Path("ledger").read_text() == "ann\n"


def trying(paid):
    pay = tool("pay", description="Pay.")(lambda: paid.append(1))
    judge = ScriptedModel(lambda asked: {"reason": "Fine.", "passed": True})
    return lambda: solo(ScriptedModel([call_tool("pay"), "Done."]), [pay]).test(1, judge)


def test_evaluation_inside_a_live_run_has_no_side_effect():
    paid = []
    with record("nightly"):
        trying(paid)()
    assert not paid and len(Journal().runs()) == 1


def test_evaluation_inside_another_is_refused():
    paid = []
    outer = Crew(
        tasks=[Step(lambda: trying(paid)(), name="try", read_only=True), task("job", ScriptedModel("x"))]
    )
    [miss] = outer.test(1, ScriptedModel("{}"))["sides"][0]["misses"]
    assert "cannot run inside another" in miss["finding"] and not paid


def test_scorer_cannot_hide_an_expectation(cli):
    Path("scorers.py").write_text("def contains(case, result): return True")
    refused = cli("eval", "desk.py:ordering", "cases.csv", "--scorer", "scorers.py:contains", code=2)
    assert "Two metrics are called 'contains'" in refused.stderr
