import subprocess
import sys
import threading
from pathlib import Path

import pytest
from crews import solo

from clearcrew import Journal
from clearcrew.errors import ClearCrewWarning, RunChanged, RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow, listen, start
from clearcrew.testing import ScriptedModel, call_tool, replay

KILLED = """
import datetime, os, sys, threading
from crews import solo
from pydantic import BaseModel
from clearcrew import CrewOutput
from clearcrew.flow import Flow, and_, listen, or_, start

class Note(BaseModel):
    day: datetime.date

class State(BaseModel):
    topic: str
    count: int = 0
    log: list[str] = []
    note: Note | None = None

slow_began, quick_won = threading.Event(), threading.Event()

class Job(Flow[State]):
    @start()
    def begin(self):
        self.state.note = Note(day=datetime.date(2020, 1, 2))

    @listen(begin, idempotent=True)
    def slow(self):
        self.state.count += 1
        self.state.log.append("slow")
        solo(None).kickoff()
        slow_began.set()
        if sys.argv[1] == "die":
            quick_won.wait()
            os.kill(os.getpid(), 9)

    @listen(begin, idempotent=True)
    def quick(self):
        slow_began.wait()
        self.state.count += 10
        self.state.log.append("quick")
        return solo(None).kickoff()

    @listen(or_(slow, quick), idempotent=True)
    def first(self, output):
        quick_won.set()
        if sys.argv[1] == "die":
            threading.Event().wait()
        assert isinstance(output, CrewOutput)
        self.state.topic += output.tasks_output[0].raw

    @listen(and_(slow, first))
    def end(self):
        return self.state.topic, self.state.count, sorted(self.state.log), self.state.note.day.year

print(Job().kickoff({"topic": "tides"} if sys.argv[1] == "die" else None, run_id="job"))
"""


def test_a_killed_flow_resumes_with_each_change_and_call_made_once(use_model):
    model = use_model(ScriptedModel("!"))
    Path("job.py").write_text(KILLED, encoding="utf-8")

    def run(mode):
        command = [sys.executable, "job.py", mode]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)

    assert run("die").returncode != 0
    for done in run("resume"), run("stored"):
        assert done.stdout == "('tides!', 11, ['quick', 'slow'], 2020)\n", done.stderr
    assert len(model.requests) == 2


def test_a_pause_inside_a_crew_pauses_the_flow_and_it_replays_offline():
    model, ran = ScriptedModel("Sorry."), []

    class Desk(Flow):
        @start()
        def read(self):
            ran.append("read")
            self.state["name"] = "Ada"

        @listen(read, idempotent=True)
        def answer(self):
            return f"{self.state['name']}: {solo(model, human_input=True).kickoff()}"

    flow = Desk()
    with pytest.raises(RunPaused):
        flow.kickoff()
    assert flow.status == "paused"
    Journal().resolve(flow.run_id, "approve")
    again = Desk()
    assert again.kickoff(run_id=flow.run_id) == "Ada: Sorry."
    assert again.state == flow.state
    assert Desk().kickoff(run_id=flow.run_id) == "Ada: Sorry."
    assert ran == ["read"]
    assert replay(Desk().kickoff, flow.run_id) == "Ada: Sorry."
    assert len(model.requests) == 1


def test_a_method_that_is_not_idempotent_waits_for_a_person():
    class Pay(Flow):
        @start(idempotent=False)
        def pay(self):
            raise TimeoutError

        @listen(pay)
        def thank(self, receipt):
            return f"Paid: {receipt}"

    with pytest.raises(RunFailed):
        Pay().kickoff(run_id="pay")
    with pytest.raises(RunPaused):
        Pay().kickoff(run_id="pay")
    Journal().resolve("pay", "happened", "r-1")
    assert Pay().kickoff(run_id="pay") == Pay().kickoff(run_id="pay") == "Paid: r-1"


def test_what_cannot_be_recorded_works_live_and_is_refused_only_when_needed():
    class Locking(Flow):
        @start()
        def make(self):
            return threading.Lock()

        @listen(make, idempotent=True)
        def use(self, lock):
            return lock.acquire() / self.state["by"]

    with pytest.warns(ClearCrewWarning, match="cannot be recorded"):
        assert Locking().kickoff({"by": 1}, run_id="whole") == 1
    assert Locking().kickoff(run_id="whole") == 1
    with pytest.warns(ClearCrewWarning), pytest.raises(RunFailed):
        Locking().kickoff({"by": 0}, run_id="half")
    with pytest.raises(SetupError, match="needs the value of make"):
        Locking().kickoff(run_id="half")


def test_renaming_a_methods_crew_does_not_repeat_its_side_effect():
    paid = []

    def pay():
        paid.append(True)
        return "paid"

    crew = solo(
        ScriptedModel(lambda asked: call_tool("pay") if asked.turn == 1 else "x"), [pay], human_input=True
    )

    class Paying(Flow):
        @start(idempotent=True)
        def only(self):
            return crew.kickoff().raw

    with pytest.raises(RunPaused):
        Paying().kickoff(run_id="run")
    crew.name = "renamed"
    with pytest.raises(RunChanged, match="ran pay, and now 'renamed' would"):
        Paying().kickoff(run_id="run")
    assert paid == [True]


def test_catching_an_inner_flows_failure_does_not_drop_its_other_branchs_question():
    model = ScriptedModel("Sorry.")

    class Inner(Flow):
        @start(idempotent=True)
        def ask(self):
            solo(model, human_input=True).kickoff()

        @start(idempotent=True)
        def fail(self):
            raise OSError

    class Outer(Flow):
        @start(idempotent=True)
        def attempt(self):
            with pytest.raises(RunFailed):
                Inner().kickoff()
            return "went on"

    with pytest.raises(RunPaused):
        Outer().kickoff(run_id="run")
    Journal().resolve("run", "approve")
    assert Outer().kickoff(run_id="run") == "went on"


@pytest.mark.parametrize("is_in_state", [False, True])
def test_a_list_that_an_inner_flow_fills_for_its_caller_is_filled_or_named(is_in_state):
    crew = solo(ScriptedModel("Sorry."), human_input=True)

    class Inner(Flow):
        @start(idempotent=True)
        def ask(self):
            answer = crew.kickoff().raw
            self.state["answers"].append(answer)

    class Outer(Flow):
        @start(idempotent=True)
        def collect(self):
            answers = self.state.setdefault("answers", []) if is_in_state else []
            Inner().kickoff({"answers": answers})
            return answers

    with pytest.raises(RunPaused):
        Outer().kickoff(run_id="run")
    Journal().resolve("run", "approve")
    if is_in_state:
        with pytest.raises(SetupError, match="Inner changes its input 'answers'"):
            Outer().kickoff(run_id="run")
    else:
        assert Outer().kickoff(run_id="run") == ["Sorry."]
