"""`resume` and `replay` find the crew or flow that made a run, in a script that has several."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import os
from clearcrew import Crew, Step
from clearcrew.flow import Flow, start

def greet(who):
    return f"Hello, {who}"

def check(who):
    assert os.path.exists("up")
    return "checked"

class Weekly(Flow):
    @start(read_only=True)
    def first(self):
        return check("")

def hidden():
    return Crew(name="hidden", tasks=[Step(check, read_only=True)])

crew = Crew(tasks=[Step(greet)])
other = Crew(tasks=[Step(check, read_only=True)])
ann = {"who": "Ann"}

if __name__ == "__main__":
    %s
"""


def fail(call):
    Path("job.py").write_text(SCRIPT % call)
    assert subprocess.run([sys.executable, "job.py"], capture_output=True, check=False).returncode
    Path("up").touch()


@pytest.mark.parametrize("call", ["crew.kickoff(ann); other.kickoff(ann)", "Weekly().kickoff()"])
def test_the_maker_of_the_run_is_loaded(cli, call):
    fail(call)
    assert cli("resume", "last").stdout == cli("replay", "last").stdout == "checked\n"


def test_a_crew_that_is_out_of_sight_is_asked_for(cli):
    fail("hidden().kickoff(ann)")
    assert "--target" in cli("resume", "last", code=1).stderr
    assert cli("resume", "last", "--target", "job.py:hidden").stdout == "checked\n"


def test_resuming_an_item_says_how_to_finish_its_batch(cli):
    fail("other.kickoff_for_each([ann, {'who': 'Bob'}], run_id='week')")
    assert "run_id='week'" in cli("resume", "week.item-0", "--quiet").stderr
