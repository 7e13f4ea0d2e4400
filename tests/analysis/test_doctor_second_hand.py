"""However a run came to have a long second-hand input, `doctor` gives the task, the input and the fix."""

import contextlib
import dataclasses
import shutil

import pytest
from click.testing import CliRunner
from crews import agent, solo, task
from upgrade import incomplete

from clearcrew import Crew, Journal, Step, record, tool
from clearcrew._analysis.doctor import diagnose
from clearcrew._cli import cli
from clearcrew.compat.older import Crew as CompatCrew
from clearcrew.errors import ClearCrewError
from clearcrew.flow import Flow, start
from clearcrew.journal import JournalReader
from clearcrew.testing import ScriptedModel, call_tool, decide

LONG = {"notes": "The fee is too high. " * 30}
ACCEPT = {"accept": ["lost-input"]}


def doctor(*arguments):
    return " ".join(CliRunner().invoke(cli, ["doctor", *arguments], catch_exceptions=False).stdout.split())


def chain(kind=Crew, risk=None, **more):
    model = ScriptedModel("Fees are high.")
    tasks = [task("sum", model, "Sum up {notes}"), task("risk", model, **risk or {})]
    return kind(name="chain", tasks=tasks, **more)


def accepted():
    chain(**ACCEPT).kickoff(LONG)


def by_crewais_name():
    chain(CompatCrew).kickoff(LONG)


def in_a_block():
    with record("job", **ACCEPT):
        chain().kickoff(LONG)


def refused_in_a_block():
    with record("job"):
        chain().kickoff(LONG)


def in_a_flow():
    class Weekly(Flow):
        @start()
        def report(self):
            return chain(**ACCEPT).kickoff(LONG).raw

    Weekly().kickoff()


def as_a_tool():
    solo(ScriptedModel([call_tool("chain", **LONG), "Done."]), [chain(**ACCEPT).as_tool()]).kickoff()


def refused_as_a_tool():
    solo(ScriptedModel([call_tool("chain", **LONG), "Done."]), [chain().as_tool()]).kickoff()


def refused_after_a_callback():
    chain(before_kickoff_callbacks=[lambda inputs: LONG]).kickoff({"notes": "Short."})


def paused():
    chain(risk={"human_input": True}, **ACCEPT).kickoff(LONG, run_id="r")


def resumed():
    with contextlib.suppress(ClearCrewError):
        paused()
    Journal().resolve("r", "approve")
    chain(risk={"human_input": True}).kickoff(run_id="r")


def rerun():
    crew = chain(**ACCEPT)
    crew.replay("risk", run_id=crew.kickoff(LONG).run_id)


def managed(**more):
    manager = ScriptedModel([decide("sum", then="review"), decide("risk")])
    crew = chain(risk={"description": "For {team}"}, process="hierarchical", manager_llm=manager, **more)
    crew.kickoff(LONG | {"team": "legal"})


def managed_and_accepted():
    managed(**ACCEPT)


def after_another_fault():
    @tool
    def look() -> str:
        """Look it up."""
        raise ConnectionError("the feed is down")

    crew = chain(**ACCEPT)
    crew.tasks[0].agent = agent("SUM", ScriptedModel([call_tool("look"), "Fees are high."]), tools=[look])
    crew.kickoff(LONG)


@pytest.mark.parametrize(
    "run",
    [
        accepted,
        by_crewais_name,
        in_a_block,
        refused_in_a_block,
        in_a_flow,
        as_a_tool,
        refused_as_a_tool,
        refused_after_a_callback,
        paused,
        resumed,
        rerun,
        managed,
        managed_and_accepted,
        after_another_fault,
    ],
)
def test_doctor_gives_the_task_the_input_and_the_fix(run):
    with contextlib.suppress(ClearCrewError):
        run()
    printed = doctor("last")
    assert "task 'risk' gets 'notes' (630 characters) only through the output of 'sum'" in printed
    assert "Add reads=['notes']" in printed


def test_doctor_counts_it_over_many_runs():
    accepted()
    accepted()
    assert "A fact in 2 of 2 runs. Fix: Add reads=['notes']" in doctor("--runs", "5")


def test_task_that_says_it_is_meant_gets_no_word():
    chain(risk={"reads": []}).kickoff(LONG)
    assert "Nothing is wrong" in doctor("last")


@pytest.mark.sqlite
def test_run_of_format_1_gets_the_warning_that_its_kickoff_gave(tmp_path, monkeypatch):
    monkeypatch.setenv("CLEARCREW_JOURNAL", shutil.copy(incomplete.FIXTURE, tmp_path))
    warning = "task 'last' gets 'notes' (680 characters) only through the output of 'first'"
    assert warning in doctor("second-hand")
    Journal().resolve("second-hand", "approve")
    incomplete.build("second-hand").kickoff(run_id="second-hand")
    assert warning in doctor("second-hand")
    assert "Fix: Add reads=['notes']" in doctor("second-hand")
    assert warning not in doctor("cut")  # its last task has `reads`


def test_run_of_format_1_is_not_warned_of_an_input_that_code_passed_on():
    def tidy(notes):
        return notes.strip()

    Crew(tasks=[Step(tidy), task("risk", ScriptedModel("Fees are high."))]).kickoff(LONG)
    run = JournalReader(Journal()).find("last")
    run.row.attributes = dataclasses.replace(run.row.attributes, format=1)
    assert diagnose(run).suspicions == []
