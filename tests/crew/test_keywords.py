"""A keyword that would do nothing is refused, unless nothing depends on it."""

import subprocess
import sys

import pytest
from crews import agent, task

from clearcrew import Crew, Step
from clearcrew.errors import ClearCrewWarning, SetupError


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: task("job", guardrial=print), "Did you mean 'guardrail'"),
        (lambda: task("job", config={"human_imput": True}), "Did you mean 'human_input'"),
        (lambda: task("job", approve=True), "no keyword 'approve'. Remove it"),
        (lambda: Step(print, readonly=True), "Did you mean 'read_only'"),
        (lambda: Crew(budgte=None), "Did you mean 'budget'"),
        (lambda: Crew(accept=["trunkated"]), "Did you mean 'truncated'"),
        (lambda: agent("Clerk", guardrail=print), "Put the guardrail on the task"),
        (lambda: agent("Clerk", system_template="Never name a price."), "Put the words in the backstory"),
    ],
)
def test_a_keyword_that_would_be_lost_is_an_error(make, advice):
    with pytest.raises(SetupError, match=advice):
        make()


def test_a_keyword_of_crewais_that_changes_no_result_only_warns():
    with pytest.warns(ClearCrewWarning, match="has no effect here"):
        Crew(tracing=True)


CREWAI_PROGRAM = """
import clearcrew.compat
clearcrew.compat.install()
from crewai import Agent, Crew, Task
from clearcrew.testing import ScriptedModel

analyst = Agent(role="Analyst", goal="Report", backstory="At a bank.", llm=ScriptedModel("Fees."), name="stray")
first = Task(description="Sum up: {complaints}", expected_output="Themes", agent=analyst, verbose=True)
second = Task(description="Flag legal risk.", expected_output="A list", agent=analyst)
result = Crew(tasks=[first, second]).kickoff({"complaints": "The fee is too high. " * 40})
print(result.status, result.findings[0].code)
for kind, keywords in [(Task, {"human_imput": True}), (Task, {"guardrial": print}), (Agent, {"lmm": analyst.llm})]:
    try:
        kind(**keywords)
    except ValueError as error:
        print(str(error).rpartition(" ")[2])
"""


def test_a_crewai_program_goes_on_with_strays_and_a_summary_but_not_without_its_guard():
    done = subprocess.run([sys.executable, "-c", CREWAI_PROGRAM], capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["degraded", "lost-input", "'human_input'?", "'guardrail'?", "'llm'?"]
    assert "no keyword 'verbose'" in done.stderr
