import asyncio
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pydantic import BaseModel, Field, PrivateAttr

from clearcrew import Journal
from clearcrew.errors import RunFailed, SetupError
from clearcrew.flow import Flow, listen, persist, start

VISITS = """
import os, sys
from clearcrew.flow import Flow, persist, start

@persist()
class Visits(Flow):
    @start(read_only=True)
    def count(self):
        if sys.argv[1] == "hang":
            print("holding", flush=True)
            sys.stdin.read()
        self.state["n"] = self.state.get("n", 0) + 1

for _ in range(5):
    Visits().kickoff({"id": "ada"})
"""


@persist()
class Visits(Flow):
    def __init__(self, meanwhile=lambda: None):
        self.meanwhile = meanwhile

    @start()
    def count(self):
        self.state["n"] = self.state.get("n", 0) + 1

    @listen(count, idempotent=True)
    def report(self):
        self.meanwhile()
        return self.state["n"]


def visit(name="ada", meanwhile=lambda: None, **options):
    return Visits(meanwhile).kickoff({"id": name}, **options)


def test_threads_and_tasks_with_one_id_take_turns():
    async def visits():
        return await asyncio.gather(*(Visits().akickoff({"id": "ada"}) for _ in range(4)))

    with ThreadPoolExecutor(4) as pool:
        in_threads = pool.map(lambda _: visit(), range(4))
        assert sorted([*asyncio.run(visits()), *in_threads]) == list(range(1, 9))


def test_processes_take_turns_and_a_killed_one_leaves_no_lease():
    Path("visits.py").write_text(VISITS, encoding="utf-8")
    command = [sys.executable, "visits.py"]
    with subprocess.Popen([*command, "hang"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"holding"
        others = [subprocess.Popen([*command, "count"]) for _ in range(2)]
        assert visit("bo") == 1
        holder.kill()
    assert [other.wait(60) for other in others] == [0, 0]
    assert visit() == 11


def test_the_latest_state_does_not_depend_on_the_clock(monkeypatch):
    now = time.time
    assert visit() == 1
    monkeypatch.setattr(time, "time", lambda: now() - 3600)
    assert [visit(), visit()] == [2, 3]


@pytest.mark.parametrize("way", ["joined", "own run", "thread"])
def test_a_flow_inside_the_holder_does_not_wait_for_it(way):
    seen = []

    def inner():
        seen.append(visit(run_id="inner" if way == "own run" else None))

    def in_a_thread():
        thread = threading.Thread(target=inner, daemon=True)
        thread.start()
        thread.join(10)

    assert (visit(meanwhile=in_a_thread if way == "thread" else inner), seen) == (1, [2])


def test_two_runs_that_need_each_others_state_do_not_wait_for_ever():
    meeting = threading.Barrier(2, timeout=10)

    def cross(names):
        try:
            return visit(names[0], lambda: (meeting.wait(), visit(names[1])))
        except RunFailed as error:
            return str(error)

    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(cross, ["ab", "ba"]))
    assert any("each hold a saved state that the other needs" in str(outcome) for outcome in outcomes)


def test_a_stopped_run_goes_on_only_if_no_other_has_saved_since():
    for run_id in ("overtaken", "latest"):
        with pytest.raises(RunFailed):
            visit(meanwhile=lambda: 1 / 0, run_id=run_id)
    with pytest.raises(SetupError, match="Run latest has saved the state 'ada' since"):
        visit(run_id="overtaken")
    assert [visit(run_id="latest"), visit()] == [2, 3]


def test_a_saved_state_keeps_its_types_and_shared_objects_after_its_first_run_is_pruned():
    class Cart(BaseModel):
        items: list = []
        last: dict | None = None
        _visits: int = PrivateAttr(0)

    @persist()
    class Shopping(Flow[Cart]):
        @start()
        def add(self):
            self.state._visits += 1
            if self.state.last:
                self.state.last["sizes"].add(2)
            self.state.last = {"sizes": {1}}
            self.state.items.append(self.state.last)
            return self.state.items, self.state._visits

    for _ in range(2):
        Shopping().kickoff({"id": "ada"})
    Journal().prune(keep=1)
    assert Shopping().kickoff({"id": "ada"}) == ([{"sizes": {1, 2}}, {"sizes": {1, 2}}, {"sizes": {1}}], 3)


def test_an_instance_that_is_used_again_gives_no_id_the_state_of_another():
    class Talk(BaseModel):
        said: str = ""
        history: list[str] = []

    @persist()
    class Chat(Flow[Talk]):
        @start()
        def answer(self):
            self.state.history.append(self.state.said)
            return " ".join(self.state.history)

    for run, (chat, opening) in enumerate([(Chat(), ""), (Chat(history=["Hello"]), "Hello ")]):
        turns = [("ann", "a1"), ("bob", "b1"), ("ann", "a2"), ("cy", "c1")]
        answers = [chat.kickoff({"id": f"{name}{run}", "said": said}) for name, said in turns]
        assert answers == [opening + history for history in ("a1", "b1", "a1 a2", "c1")]


@pytest.mark.parametrize("field", [Field("", alias="userName"), Field(validation_alias="userName")])
def test_an_input_under_a_fields_alias_replaces_what_the_state_had(field):
    class Chat(BaseModel, extra="allow"):
        user_name: str = field

    @persist()
    class Greeting(Flow[Chat]):
        @start()
        def greet(self):
            return self.state.user_name

    assert Greeting().kickoff({"id": "chat", "userName": "ada"}) == "ada"
    assert Greeting().kickoff({"id": "chat", "userName": "bob"}) == "bob"
    assert Greeting(user_name="ada").kickoff({"userName": "eve"}) == "eve"
