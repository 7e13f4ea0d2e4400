"""A reply that is not in its file's format, and a task that was named after a key."""

from pathlib import Path

import pytest
from crews import agent, task

from clearcrew import Crew, Journal, Task
from clearcrew.errors import RunFailed, RunPaused
from clearcrew.testing import ScriptedModel, replay


def test_a_reply_in_the_wrong_format_is_asked_for_again():
    model = ScriptedModel(["I paid them all.", '{"paid": 3}'])
    assert Crew(tasks=[task("pay", model, output_file="a.json")]).kickoff().status == "ok"
    assert "not valid JSON" in model.requests[-1].text
    assert Path("a.json").read_text() == '{"paid": 3}'


def test_a_reply_that_stays_wrong_fails_the_run():
    with pytest.raises(RunFailed, match="not valid JSON, after 3 tries"):
        Crew(tasks=[task("pay", ScriptedModel("I paid them all."), output_file="a.json")]).kickoff()
    assert not Path("a.json").exists()


def test_a_run_whose_task_was_named_after_a_key_goes_on():
    def build(name=None):
        clerk = agent("password=Zx9hunter clerk", ScriptedModel("Done."))
        return Crew(
            tasks=[Task(name=name, description="Go", expected_output="x", agent=clerk, human_input=True)]
        )

    with pytest.raises(RunPaused):
        build("password_zx9hunter_clerk").kickoff(run_id="old")
    Journal().resolve("old", "approve")
    assert build().kickoff(run_id="old").raw == replay(build(), "old").raw == "Done."
