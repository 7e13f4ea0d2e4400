"""Under a manager, only an answer that has been accepted is delivered."""

from pathlib import Path

import pytest
from crews import BOTH, TWICE, agent, asked_of, codes, desk, desk_model, task

from clearcrew import Crew, Journal
from clearcrew.errors import RunFailed, RunPaused
from clearcrew.testing import Answer, ScriptedModel, decide, replay


def pipeline(manager, got, tools=(), **more):
    """`report` works from `facts`, whose first answer is wrong."""
    model = ScriptedModel(
        {
            "FACTS": lambda asked: "wrong" if asked.turn == 1 else "right",
            "REPORT": lambda asked: "good report" if "right" in asked.text else "bad report",
            "": lambda asked: manager[asked.turn - 1],
        }
    )
    writer = agent("REPORT", model, tools=list(tools))
    tasks = [task("facts", model), task("report", agent=writer, context=["facts"], output_file="report.txt")]
    return Crew(tasks=tasks, process="hierarchical", task_callback=lambda out: got.append(out.raw), **more)


FIRST = decide("facts", "report", then="review")
FACTS_AGAIN = decide("facts", answer=["report"], note="Check.")


def test_only_the_corrected_answers_are_delivered_and_only_once_across_a_pause():
    got = []
    crew = pipeline([FIRST, decide("facts", "report", note="Check.")], got)
    crew.tasks[1].human_input = True
    for _ in range(2):
        with pytest.raises(RunPaused):
            crew.kickoff(run_id="r")
        assert (got, Path("report.txt").exists()) == ([], False)
        Journal().resolve("r", "approve")
    assert crew.kickoff(run_id="r").status == replay(crew, "r").status == "ok"
    assert (got, Path("report.txt").read_text()) == (["right", "good report"], "good report")


def test_task_whose_input_was_replaced_runs_again():
    got = []
    result = pipeline([FIRST, FACTS_AGAIN], got).kickoff()
    assert (result.raw, result.status, got) == ("good report", "ok", ["right", "good report"])


def test_reviewing_manager_sees_the_task_that_ran_again():
    crew = pipeline([FIRST, FACTS_AGAIN, decide(answer=["report"])], [], review=True)
    assert crew.kickoff().raw == "good report"
    assert "good report" in crew.tasks[0].agent.llm.requests[-1].last


def test_stale_task_that_could_repeat_an_effect_fails_the_run():
    def send() -> str:
        """Send it."""
        return "sent"

    got = []
    crew = pipeline([FIRST, FACTS_AGAIN], got, [send])
    with pytest.raises(RunFailed, match="stale-context") as failed:
        crew.kickoff(run_id="r")
    assert (failed.value.partial, [out.raw for out in failed.value.outputs]) == ("bad report", ["right"])
    assert (got, crew.tasks[1].output, Path("report.txt").exists()) == ([], None, False)
    crew.accept = ["stale-context"]
    assert (crew.kickoff(run_id="r").status, got) == ("degraded", ["right", "bad report"])


def test_manager_reads_an_answer_before_it_may_drop_it():
    model = desk_model(
        [decide("technical", "billing", answer=["billing"]), decide(answer=["technical", "billing"])]
    )
    result = desk(model, merge="sections").kickoff({"ticket": TWICE})
    assert (result.answered_by, result.findings) == (["technical", "billing"], [])
    assert len(asked_of(model, "TECHNICAL")) == 1


def test_manager_that_keeps_dropping_an_unread_answer_fails_the_run():
    crew = desk(desk_model(lambda asked: decide("technical", "billing", answer=["billing"])))
    with pytest.raises(RunFailed, match="'technical' ran, but") as failed:
        crew.kickoff({"ticket": TWICE}, run_id="r")
    assert failed.value.partial == "We will refund you."
    crew.accept = ["dropped-answer"]
    result = crew.kickoff(run_id="r")
    assert (result.status, codes(result)) == ("degraded", ["dropped-answer"])


@pytest.mark.parametrize("guard", [{"guardrail": lambda output: (True, None)}, {"human_input": True}])
def test_no_model_rewrites_an_answer_that_was_checked(guard):
    model = desk_model()
    crew = desk(model)
    vars(crew.tasks[2]).update(guard)
    if "human_input" in guard:
        with pytest.raises(RunPaused):
            crew.kickoff({"ticket": BOTH}, run_id="r")
        Journal().resolve("r", "approve")
    result = crew.kickoff({"ticket": BOTH}, run_id="r")
    assert (result.raw, len(model.requests)) == ("Clean the fan.\n\nWe will refund you.", 3)


@pytest.mark.parametrize("merged", [Answer("We will refund", finish_reason="length"), "", "Clean the fan."])
def test_merge_that_is_cut_or_loses_a_watched_term_gives_way_to_the_answers_themselves(merged):
    manager = ScriptedModel(lambda asked: decide("technical", "billing") if asked.is_decision else merged)
    crew = desk(desk_model(), manager_llm=manager, watch=["refund"])
    result = crew.kickoff({"ticket": BOTH}, run_id="r")
    assert (result.raw, result.status) == ("Clean the fan.\n\nWe will refund you.", "ok")
    assert replay(crew, "r").raw == result.raw


def test_answers_that_the_manager_turns_down_reach_no_callback():
    got = []
    with pytest.raises(RunFailed, match="no task fits"):
        pipeline([FIRST, decide(answer=[])], got).kickoff()
    assert got == []


def test_answer_that_was_sent_back_is_not_on_the_error_if_its_second_try_fails():
    model = ScriptedModel({"A": ["wrong", "", ""], "": [decide("a", then="review"), decide("a", note="No.")]})
    crew = Crew(tasks=[task("a", model), task("b", model)], process="hierarchical")
    with pytest.raises(RunFailed, match="empty") as failed:
        crew.kickoff()
    assert (failed.value.outputs, crew.tasks[0].output) == ([], None)


def test_stale_answer_whose_when_has_become_false_is_not_the_result():
    crew = pipeline([FIRST, FACTS_AGAIN], [])
    crew.tasks[1].when = lambda facts: facts == "wrong"
    with pytest.raises(RunFailed, match="stale-context"):
        crew.kickoff()
