"""One branch changes the state and is stopped, after another has ended and so committed that state."""

import asyncio
import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from crews import solo
from pydantic import BaseModel

from clearcrew import Crew, Journal, Step
from clearcrew.errors import RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow, and_, listen, or_, start
from clearcrew.testing import ScriptedModel, call_tool, replay


class Stopped(BaseException):
    pass


class Ledger(BaseModel):
    n: int = 1
    text: str = ""
    log: list = []
    notes: dict = {}


def race(slow_work, quick_work, *, stops=False, resumed=False):
    """`slow_work(flow, pause)` calls `pause` where the quick branch is to run, and where it is then stopped."""
    may_go, has_ended = threading.Event(), threading.Event()

    def pause():
        may_go.set()
        assert resumed or has_ended.wait(10)
        if stops:
            raise Stopped

    class Race(Flow[Ledger]):
        def __init__(self):
            self.total, self.seen = 0, []

        @start(idempotent=True)
        def slow(self):
            return slow_work(self, pause)

        @start(idempotent=True)
        def quick(self):
            assert may_go.wait(10)
            quick_work(self)

        @listen(quick, idempotent=True)
        def after_quick(self):
            has_ended.set()

        @listen(and_(slow, after_quick), idempotent=True)
        def end(self):
            return self.state.model_dump(exclude={"id"}), self.total, self.seen

    return Race()


def stop(slow_work, quick_work):
    with pytest.raises(Stopped):
        race(slow_work, quick_work, stops=True).kickoff(run_id="run")


def resume(slow_work, quick_work):
    flow = race(slow_work, quick_work, resumed=True)
    value = flow.kickoff(run_id="run")
    assert flow.status == "ok"
    assert race(slow_work, quick_work).kickoff(run_id="run") == value
    return value


def add(flow, k):
    flow.state.n += k


def multiply(flow, k):
    flow.state.n *= k


def keep_best(flow, k):
    flow.state.n = max(flow.state.n, k)


def overwrite(flow, k):
    flow.state.text = f"by {k}"


def concatenate(flow, k):
    flow.state.text += str(k) * 300


def append(flow, k):
    flow.state.log.append({"by": [k]})


def copy_and_append(flow, k):
    flow.state.log = [*flow.state.log, *range(k * 10)]


def take_a_ticket(flow, k):
    ticket = flow.state.n
    flow.state.n += 1
    flow.state.notes[k] = ticket


def tally(flow, k):
    flow.state.notes.setdefault("tally", Counter()).update({"all": k})


def use_attributes(flow, k):
    flow.total += k
    flow.seen.append(k)


@pytest.mark.parametrize(
    "change",
    [
        add,
        multiply,
        keep_best,
        overwrite,
        concatenate,
        append,
        copy_and_append,
        take_a_ticket,
        tally,
        use_attributes,
    ],
)
def test_changes_to_one_field_are_each_made_once_and_in_their_order(change):
    def slow(flow, pause):
        change(flow, 5)
        pause()
        change(flow, 2)

    def quick(flow):
        change(flow, 7)

    whole = race(slow, quick).kickoff()
    stop(slow, quick)
    assert resume(slow, quick) == whole


def test_an_object_that_the_stopped_branch_made_is_still_the_one_in_the_state():
    def slow(flow, pause):
        flow.state.notes["found"] = found = ["first"]
        pause()
        found.append("last")

    def quick(flow):
        flow.state.notes["found"].append("quick")

    stop(slow, quick)
    assert sorted(resume(slow, quick)[0]["notes"]["found"]) == ["first", "last", "quick"]


def test_an_append_whose_work_had_not_ended_is_made_on_resume():
    def slow(flow, pause):
        flow.state.log.append(pause() or "slow")

    def quick(flow):
        flow.state.log.append("quick")

    stop(slow, quick)
    assert sorted(resume(slow, quick)[0]["log"]) == ["quick", "slow"]


def test_a_value_that_differs_each_time_is_replaced_if_nothing_built_on_it():
    clock = itertools.count()

    def slow(flow, pause):
        now = flow.state.notes["began"] = next(clock)
        flow.state.log.append(now)
        flow.state.n += 1
        pause()

    def quick(flow):
        flow.state.log.append("quick")
        flow.state.n += 10

    stop(slow, quick)
    assert resume(slow, quick)[0] == {"n": 12, "text": "", "log": [1, "quick"], "notes": {"began": 1}}


def test_a_change_that_differs_after_another_built_on_it_is_refused():
    stop(lambda flow, pause: (add(flow, 5), pause()), lambda flow: add(flow, 7))
    with pytest.raises(SetupError, match="slow now changes the state's 'n' otherwise"):
        resume(lambda flow, pause: add(flow, 6), None)
    assert resume(lambda flow, pause: add(flow, 5), None)[0]["n"] == 13


@pytest.mark.parametrize("writer", ["slow", "quick"])
def test_a_count_that_either_branch_may_have_made_through_a_variable_is_refused(writer):
    """The two records are alike, so nothing can tell whether the slow branch has counted."""
    has_state, is_counted = threading.Event(), threading.Event()

    def count(state, name):
        assert has_state.wait(10)
        state.n += name == writer
        if name == writer:
            is_counted.set()

    def slow(flow, pause):
        state = flow.state
        thread = threading.Thread(target=count, args=(state, "slow"))
        thread.start()
        pause()
        thread.join()
        state.n += writer != "slow"

    def quick(flow):
        state = flow.state
        has_state.set()
        count(state, "quick")
        assert is_counted.wait(10)

    stop(slow, quick)
    with pytest.raises(SetupError, match="could both change the state's 'n'"):
        resume(slow, quick)


def test_a_pools_changes_are_made_once():
    lock = threading.Lock()

    def slow(flow, pause):
        def work(k):
            with lock:
                flow.state.n += k

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(work, [10, 20, 30]))
        pause()

    stop(slow, lambda flow: append(flow, 7))
    assert resume(slow, None)[0] == {"n": 61, "text": "", "log": [{"by": [7]}], "notes": {}}


def test_two_stopped_branches_catch_up_and_can_be_stopped_again():
    model, stops = ScriptedModel(lambda asked: asked.last), {"a": 2, "b": 1}

    class Fan(Flow[Ledger]):
        async def work(self, name, k):
            self.state.n = self.state.n * 10 + k
            self.state.log.append(await model.acall(f"{name} saw {self.state.n}"))
            await asyncio.sleep(0)
            while len(self.state.log) < 3:
                await asyncio.sleep(0.001)
            if stops.get(name):
                stops[name] -= 1
                raise Stopped

        @start(idempotent=True)
        async def a(self):
            await self.work("a", 2)

        @start(idempotent=True)
        async def b(self):
            await self.work("b", 3)

        @start(idempotent=True)
        async def c(self):
            await self.work("c", 4)

    for _ in range(2):
        with pytest.raises(Stopped):
            Fan().kickoff(run_id="run")
    flow = Fan()
    flow.kickoff(run_id="run")
    assert (flow.state.n, sorted(flow.state.log)) == (1234, ["a saw 12", "b saw 123", "c saw 1234"])
    again = Fan()
    replay(again, "run")
    assert (again.state, len(model.requests)) == (flow.state, 3)


def test_a_paused_branch_appends_its_crews_answer_after_the_others():
    model, is_asked = ScriptedModel(lambda asked: is_asked.set() or "yes"), threading.Event()

    class Desk(Flow[Ledger]):
        @start(idempotent=True)
        def ask(self):
            self.state.n += 1
            self.state.log.append(solo(model, human_input=True).kickoff().raw)

        @start(idempotent=True)
        def note(self):
            assert is_asked.wait(10)
            self.state.n *= 10
            self.state.log.append("noted")
            return "note"

        @listen(or_(ask, note), idempotent=True)
        def first(self, value):
            self.state.text = value

    with pytest.raises(RunPaused):
        Desk().kickoff(run_id="run")
    Journal().resolve("run", "approve")
    flow = Desk()
    flow.kickoff(run_id="run")
    assert (flow.state.n, flow.state.log, flow.state.text) == (20, ["noted", "yes"], "note")


@pytest.mark.parametrize("reaches", ["the flow", "a list"])
def test_what_a_tool_wrote_is_kept_though_the_tool_does_not_run_again(reaches):
    model = ScriptedModel(lambda asked: call_tool("note") if asked.turn == 1 else "done")
    noted, errors = [], [OSError()]

    class Noting(Flow[Ledger]):
        @start(idempotent=True)
        def work(self):
            log = self.state.log

            def note():
                noted.append(True)
                (self.state.log if reaches == "the flow" else log).append("tool")
                return "noted"

            log.append("before")
            solo(model, [note]).kickoff()
            log.append(f"after {len(log)}")
            if errors:
                raise errors.pop()
            return log

    with pytest.raises(RunFailed):
        Noting().kickoff(run_id="run")
    assert Noting().kickoff(run_id="run") == replay(Noting(), "run") == ["before", "tool", "after 2"]
    assert noted == [True]


def test_what_a_failed_step_wrote_is_kept_if_the_method_went_on():
    model, errors = ScriptedModel("Sorry."), [OSError()]

    class Trying(Flow[Ledger]):
        @start(idempotent=True)
        def work(self):
            def charge():
                self.state.n += 1
                raise ValueError

            with pytest.raises(RunFailed):
                Crew(tasks=[Step(charge)]).kickoff()
            model.call("Apologise.")
            if errors and errors.pop():
                raise Stopped
            return self.state.n

    with pytest.raises(Stopped):
        Trying().kickoff(run_id="run")
    assert Trying().kickoff(run_id="run") == 2
