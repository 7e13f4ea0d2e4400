import asyncio
import enum
import threading
import warnings
from pathlib import Path

import pytest
from crews import solo
from pydantic import BaseModel

from clearcrew import Budget
from clearcrew.errors import BudgetExceeded, RunFailed, SetupError
from clearcrew.flow import Flow, and_, listen, or_, persist, router, start
from clearcrew.testing import ScriptedModel


class Count(BaseModel):
    n: int = 0
    goal: int = 3


class Loop(Flow[Count]):
    @start("<again>")
    def add(self):
        self.state.n += 1

    @router(add)
    async def decide(self):
        return "<again>" if self.state.n < self.state.goal else "done"

    @listen("done")
    def finish(self):
        return self.state.n


def test_a_router_loops_until_it_says_done():
    flow = Loop()
    assert asyncio.run(flow.kickoff_async({"goal": "2"})) == 2
    assert flow.method_outputs == [None, "<again>", None, "done", 2]
    assert (flow.status, bool(flow.state.id)) == ("ok", True)


def test_an_endless_loop_is_stopped():
    flow = Loop()
    with pytest.raises(BudgetExceeded, match=r"loop.*add was called 100 times"):
        flow.kickoff({"goal": 1000})
    assert (flow.state.n, flow.status) == (100, "failed")


def test_listeners_run_at_once_and_or_fires_once_a_lap():
    meeting, seen = threading.Barrier(2, timeout=10), []

    class Diamond(Flow):
        @start("again")
        def top(self):
            return "top"

        @listen(top)
        def left(self, value):
            meeting.wait()
            return f"{value}!"

        @listen("top")
        def right(self):
            meeting.wait()
            return "top!"

        @listen(or_(left, right))
        def either(self, value):
            seen.append(value)

        @router(and_(left, right, or_(either, "top_never_comes_here")))
        def both(self):
            return "again" if len(seen) < 3 else "end"

    flow = Diamond()
    assert flow.kickoff() == "end"
    assert seen == ["top!"] * 3
    assert flow.method_outputs.count("top") == 3


@pytest.mark.parametrize("inner_laps", [1, 2])
def test_or_fires_once_a_lap_when_the_loop_passes_through_one_branch(inner_laps):
    class Lopsided(Flow):
        @start("again")
        async def top(self):
            self.state["laps"] = self.state.get("laps", 0) + 1
            self.state["inner"] = 0
            self.heard = asyncio.Event()

        @listen(top)
        def quick(self):
            pass

        @listen(or_(top, "inner"))
        async def slow(self):
            await self.heard.wait()
            self.state["inner"] += 1

        @listen(or_(quick, slow))
        async def either(self):
            self.state["fired"] = self.state.get("fired", 0) + 1
            self.heard.set()

        @router(slow)
        def onwards(self):
            if self.state["inner"] < inner_laps:
                return "inner"
            return "again" if self.state["laps"] < 3 else "end"

    flow = Lopsided()
    flow.kickoff()
    assert (flow.state["laps"], flow.state["fired"]) == (3, 3)


def test_a_labels_listeners_follow_the_branches_that_were_due_before():
    class Ordered(Flow):
        @start()
        def begin(self):
            return 1

        @listen("chosen")
        def last(self, label):
            return label

        @listen(begin)
        def log(self):
            return 2

        @listen(log)
        def log_more(self):
            return 3

        @router(begin)
        def choose(self):
            return "chosen"

    flow = Ordered()
    flow.kickoff()
    assert flow.method_outputs == [1, "chosen", 2, 3, "chosen"]


def test_flows_do_not_share_an_initial_state():
    class Seeded(Flow):
        @start()
        def add(self):
            self.state["seen"].append(self.state["lock"].locked())
            return self.state["seen"]

    Seeded.initial_state = {"seen": [], "lock": threading.Lock()}
    assert Seeded().kickoff() == Seeded().kickoff() == [False]


def test_a_flow_and_its_crews_are_one_run_under_one_budget(sql):
    class Writing(Flow):
        def __init__(self):
            self.model = ScriptedModel("A line.")

        @start()
        def draft(self):
            return solo(self.model).kickoff()

        @listen(draft)
        async def polish(self, draft):
            return draft.raw + (await solo(self.model).kickoff_async()).raw

    flow = Writing()
    assert flow.kickoff() == "A line.A line."
    assert sql("SELECT DISTINCT run_id FROM model_calls") == [(flow.run_id,)]
    assert flow.token_usage.total_tokens == flow.model.billed
    flow.budget = Budget(calls=1)
    with pytest.raises(BudgetExceeded):
        flow.kickoff()


def test_a_methods_exception_is_the_cause():
    class Broken(Flow):
        @start()
        def begin(self):
            return self.state["absent"]

    with pytest.raises(RunFailed, match="begin raised KeyError") as failed:
        Broken().kickoff()
    assert isinstance(failed.value.__cause__, KeyError)


def test_mistakes_are_named_before_any_call():
    class Typo(Flow):
        @start()
        def begin(self): ...

        @listen("begn")
        def follow(self): ...

    with pytest.raises(SetupError, match="Did you mean 'begin'"):
        Typo().kickoff()
    with pytest.raises(SetupError, match="Did you mean 'goal'"):
        Loop().kickoff({"gaol": 1})
    with pytest.raises(SetupError, match="goal: Input should be a valid integer"):
        Loop().kickoff({"goal": "many"})
    with pytest.raises(SetupError, match="nowhere to begin"):
        Flow().kickoff()


def test_persist_starts_a_new_run_from_the_last_state_of_an_id():
    @persist()
    class Kept(Loop): ...

    first = Kept()
    assert first.kickoff() == 3
    assert [Kept().kickoff({"id": first.state.id}) for _ in range(2)] == [4, 5]
    assert Kept().kickoff({"id": first.state.id, "n": 10}) == 11
    assert Kept().kickoff({"id": "another"}) == Loop().kickoff({"id": first.state.id}) == 3


def test_plot_is_one_page_with_names_escaped():
    page = Path(Loop().plot("loop")).read_text(encoding="utf-8")
    assert page.count("<rect") == page.count('class="edge') == 3
    assert "&lt;again&gt;" in page
    assert "<again>" not in page


def test_the_limit_on_a_methods_calls_can_be_raised_to_resume():
    with pytest.raises(BudgetExceeded, match="max_method_calls"):
        Loop(max_method_calls=2).kickoff(run_id="run")
    assert Loop().kickoff(run_id="run") == 3


class Verdict(enum.Enum):
    YES, NO, UNSURE = "approved", "no", "unsure"


STOP = "stop"


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        *((reply, "ok") for reply in ["approved", Verdict.YES, None, "end", STOP, Verdict.NO]),
        *(
            (reply, "degraded")
            for reply in ["Approved.", "", "archve", Verdict.UNSURE, {"label": "approved"}]
        ),
    ],
)
def test_a_label_that_nothing_hears_is_a_finding_unless_the_router_spells_it_out(reply, status):
    class Judging(Flow):
        @start()
        def begin(self): ...

        @router(begin)
        def judge(self):
            for ending in ["end", STOP, Verdict.NO, "archve"]:
                if reply == ending:
                    return ending
            return reply

        @listen(or_("approved", "archive"))
        def publish(self): ...

    for _ in ("live", "stored"):
        flow = Judging(accept=["unrouted"])
        with warnings.catch_warnings(action="ignore"):
            flow.kickoff(run_id="run")
        assert flow.status == status
