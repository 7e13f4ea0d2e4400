"""A long input that a task gets only as a summary."""

import pytest
from crews import codes, solo, task

from clearcrew import Crew, Journal, Step, record
from clearcrew._crew.second_hand import check_open_inputs
from clearcrew.errors import RunPaused, SetupError
from clearcrew.testing import ScriptedModel, call_tool, decide

LONG = {"notes": "The fee is too high. " * 30}


def chain(model, **more):
    return Crew(name="chain", tasks=[task("sum", model, "Sum up {notes}"), task("risk", model)], **more)


def test_no_item_of_a_list_runs_if_one_is_refused():
    model = ScriptedModel("x")
    with pytest.raises(SetupError, match="reads="):
        chain(model).kickoff_for_each([{"notes": "short"}, LONG])
    assert model.requests == []


def test_accept_holds_for_a_nested_crew_and_for_one_that_is_a_tool():
    model = ScriptedModel(
        {"JOB": lambda asked: call_tool("chain", **LONG) if asked.turn == 1 else "done", "": "x"}
    )
    with record("job", accept=["lost-input"]):
        assert codes(chain(model).kickoff(LONG)) == ["lost-input"]
    outer = solo(model, [chain(model).as_tool()])
    with pytest.raises(SetupError, match="reads="):
        outer.kickoff()
    outer.accept = ["lost-input"]
    assert codes(outer.kickoff()) == ["lost-input"]


def test_run_on_record_is_not_refused():
    crew = chain(ScriptedModel("x"), accept=["lost-input"])
    crew.tasks[0].human_input = True
    with pytest.raises(RunPaused):
        crew.kickoff(LONG, run_id="r")
    Journal().resolve("r", "approve")
    crew.accept = []
    assert crew.kickoff(run_id="r").status == "degraded"


def test_summary_that_only_a_later_round_shows_degrades_a_run_that_accepts_it():
    model = ScriptedModel({"SUM": "x", "RISK": "y", "": [decide("sum", then="review"), decide("risk")]})
    tasks = [
        task("sum", model, "Sum up {notes}", internal=True),
        task("risk", model, "Flag the risks for {team}"),
    ]
    result = Crew(tasks=tasks, process="hierarchical", accept=["lost-input"]).kickoff(
        LONG | {"team": "legal"}
    )
    assert (result.status, codes(result)) == ("degraded", ["lost-input"])


def test_open_crew_is_refused_with_no_inputs_at_hand():
    model = ScriptedModel("x")
    for crew in chain(model), solo(model, [chain(model).as_tool()]):
        with pytest.raises(SetupError, match="'notes', which may be long"):
            check_open_inputs(crew)
    check_open_inputs(chain(model, accept=["lost-input"]))


def test_open_crew_may_summarise_a_number():
    def double(notes: int):
        return notes * 2

    crew = chain(ScriptedModel("x"))
    crew.tasks.append(Step(double))
    check_open_inputs(crew)
