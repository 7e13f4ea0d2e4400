"""A rerun never starts from another caller's run."""

import pytest
from crews import solo

from clearcrew.errors import SetupError
from clearcrew.testing import ScriptedModel


@pytest.mark.parametrize("labels", [{"session": "bob"}, {"metadata": {"user": "bob"}}])
def test_a_rerun_does_not_guess_which_callers_run_is_meant(labels):
    crew = solo(ScriptedModel("Done."), description="Answer {ticket}")
    bobs = crew.kickoff({"ticket": "Bob's."}, **labels)
    with pytest.raises(SetupError, match="Name one with run_id="):
        crew.replay("job", {"ticket": "Ann's."})
    assert crew.replay("job", run_id=bobs.run_id).status == "ok"
