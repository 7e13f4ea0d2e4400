"""What a resumed or replayed flow has of its state, its attributes and its methods' values."""

import asyncio
import dataclasses
import datetime
import functools
import queue
import sqlite3
import sys
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from contextlib import closing
from decimal import Decimal
from typing import NamedTuple

import pytest
from pydantic import BaseModel, Field, PrivateAttr, field_validator, model_validator

from clearcrew import Journal
from clearcrew.errors import ClearCrewWarning, RunChanged, RunFailed, SetupError
from clearcrew.flow import Flow, listen, persist, router, start
from clearcrew.testing import ScriptedModel, replay


def in_two_steps(first, second, base=Flow):
    """A flow's class. Its second method fails once, so `resumed` gets there through the journal."""
    errors = [OSError()]

    class Steps(base):
        @start()
        def one(self):
            return first(self)

        @listen(one, idempotent=True)
        def two(self, value):
            if errors:
                raise errors.pop()
            return second(self, value)

    return Steps


def resumed(kind, inputs=None):
    with pytest.raises(RunFailed, match="two raised OSError"):
        kind().kickoff(inputs, run_id="run")
    return kind().kickoff(run_id="run")


class Pair(NamedTuple):
    left: list
    right: int


@dataclasses.dataclass(slots=True)
class Box:
    items: list


class Tags(list):
    pass


class Note(BaseModel):
    text: str = ""
    _seen: list = PrivateAttr(default_factory=list)


def awkward_values():
    tags, note, ordered = Tags("a"), Note(), OrderedDict(a=1, b=2)
    tags.owner = "ada"
    note._seen.append(1)
    ordered.move_to_end("a")
    containers = [
        Counter("aab"),
        defaultdict(list, a=[1]),
        deque([1, 2], 2),
        {1, "a"},
        {(1, 2): 1.0},
        bytearray(b"a"),
    ]
    return [*containers, ordered, tags, note, Pair([1], 2), Box([True]), Decimal("1.10"), float("inf")]


def test_types_come_back_exactly():
    values = resumed(
        in_two_steps(lambda flow: flow.state.update(v=awkward_values()), lambda flow, _: flow.state["v"])
    )
    assert repr(values[:3] + values[4:]) == repr(awkward_values()[:3] + awkward_values()[4:])
    assert values == awkward_values()
    assert (type(values[7]), values[7].owner, values[8]._seen, values[8].model_fields_set) == (
        Tags,
        "ada",
        [1],
        set(),
    )


def test_what_was_one_object_is_one_object():
    def first(flow):
        order = {"paid": False}
        flow.state.update(orders=[order], pair=(order, 1))
        flow.current = order["itself"] = order
        return order

    def second(flow, order):
        return [
            order is each
            for each in (flow.state["orders"][0], flow.state["pair"][0], flow.current, order["itself"])
        ]

    assert resumed(in_two_steps(first, second)) == [True] * 4


def test_edits_of_every_kind_come_back():
    def edit(state, n):
        state["list"] = [*state["list"][1:], n] if n % 2 else state["list"]
        state["list"].insert(n, [n])
        state["list"].reverse()
        state["dict"][n % 3] = state["dict"].pop(n % 3, n)
        state["set"] ^= {n, n + 1}
        state["one"] = [1, True, 1.0][n % 3]

    class Editing(Flow):
        @start("again")
        def change(self):
            edit(self.state, len(self.method_outputs) // 2)

        @router(change)
        def decide(self):
            return "again" if len(self.method_outputs) < 17 else None

    def initial():
        return {"id": "a", "list": list(range(20)), "dict": {}, "set": set()}

    expected = initial()
    for n in range(9):
        edit(expected, n)
    Editing().kickoff(initial(), run_id="run")
    stored = Editing()
    stored.kickoff(run_id="run")
    assert stored.state == expected
    assert repr(stored.state | {"set": 0}) == repr(expected | {"set": 0})


@pytest.mark.parametrize(
    "edit",
    [
        lambda state: state["rows"][5].update(b=True),
        lambda state: state["rows"][5].update(a=state["rows"][5].pop("a")),
        lambda state: state["rows"][5].update(c=state["rows"][5].pop("b")),
        lambda state: state["lists"][6].append(state["lists"][5].pop()),
        lambda state: setattr(state["notes"][5], "text", "new"),
        lambda state: state["notes"][5]._seen.append(1),
    ],
)
def test_a_small_edit_among_many_objects_that_were_left_alone_comes_back(edit):
    def many():
        rows = [{"a": 1, "b": 1} for _ in range(300)]
        return {"id": "a", "rows": rows, "lists": [[1] for _ in rows], "notes": [Note() for _ in rows]}

    expected = many()
    edit(expected)

    class Editing(Flow):
        @start()
        def wait(self):
            pass

        @listen(wait, idempotent=True)
        def change(self):
            edit(self.state)

    Editing().kickoff(many(), run_id="run")
    stored = Editing()
    stored.kickoff(run_id="run")
    assert (stored.state, repr(stored.state["rows"])) == (expected, repr(expected["rows"]))


def test_a_listeners_change_to_its_argument_is_recorded():
    class Passing(Flow):
        @start()
        def make(self):
            return ["made"]

        @listen(make, idempotent=True)
        def change(self, items):
            items.append("changed")

    Passing().kickoff(run_id="run")
    stored = Passing()
    stored.kickoff(run_id="run")
    assert stored.method_outputs == [["made", "changed"], None]


def test_attributes_are_filled_where_they_are_and_only_changes_are_stored():
    class Client:
        def __init__(self):
            self.password, self.calls, self.lock = "open sesame", [], threading.Lock()

    class Base(Flow):
        def __init__(self):
            self.client, self.counts = Client(), defaultdict(lambda: 10)
            self.note_call = self.client.calls.append

        @functools.cached_property
        def lock(self):
            return threading.Lock()

    def first(flow):
        with flow.lock, flow.client.lock:
            flow.note_call("one")
            flow.counts["a"] += 1

    def second(flow, _):
        first(flow)
        return flow.client.calls, flow.counts

    assert resumed(in_two_steps(first, second, Base)) == (["one", "one"], {"a": 12})
    Journal().save("run", "saved.db")
    with open("saved.db", "rb") as saved:
        assert b"open sesame" not in saved.read()


def test_a_live_object_that_a_method_put_on_self_is_named_when_it_is_needed():
    def second(flow, _):
        try:
            return flow.database
        except Exception:
            return "a guess"

    kind = in_two_steps(lambda flow: setattr(flow, "database", threading.Lock()), second)
    with pytest.raises(SetupError, match="needs the attribute 'database'"):
        resumed(kind)


def test_a_live_object_that_a_method_put_in_the_state_is_named():
    kind = in_two_steps(lambda flow: flow.state.update(locks=[threading.Lock()]), None)
    with (
        pytest.warns(ClearCrewWarning, match="'locks'"),
        pytest.raises(SetupError, match="the state's 'locks'"),
    ):
        resumed(kind)


@pytest.mark.parametrize("base", [Exception, str])
def test_a_dataclass_that_its_fields_cannot_make_again_is_named(base):
    @dataclasses.dataclass
    class Fault(base):
        code: int

    kind = in_two_steps(lambda flow: flow.state.update(fault=Fault(3)), lambda flow, _: flow.state["fault"])
    with (
        pytest.warns(ClearCrewWarning, match="'fault'"),
        pytest.raises(SetupError, match="the state's 'fault'"),
    ):
        resumed(kind)


def test_a_change_to_a_dataclass_with_both_slots_and_a_dict_comes_back():
    @dataclasses.dataclass
    class Crate(Box):
        label: str = ""

    class Base(Flow):
        def __init__(self):
            self.crate = Crate([])

    def fill(flow):
        flow.crate.items = ["pear"]

    assert resumed(in_two_steps(fill, lambda flow, _: flow.crate.items, Base)) == ["pear"]


def test_a_live_input_is_passed_again():
    kind = in_two_steps(
        lambda flow: flow.state.update(n=1), lambda flow, _: (flow.state["lock"], flow.state["n"])
    )
    with pytest.raises(SetupError, match=r"input 'lock' .* Pass the inputs again"):
        resumed(kind, {"lock": threading.Lock()})
    lock = threading.Lock()
    assert kind().kickoff({"lock": lock}, run_id="run") == (lock, 1)


def test_the_same_instance_resumes_from_where_its_run_began_and_leaves_shared_objects_alone():
    cache = []

    class Retrying(Flow):
        def __init__(self):
            self.total, self.seen, self.cache, self.is_broken = 0, [], cache, True

        @start()
        def one(self):
            self.total += 1
            self.state["log"] = ["one"]
            self.cache.append("one")

        @listen(one, idempotent=True)
        def two(self):
            self.total += 10
            self.seen.append("two")
            self.state["log"].append("two")
            assert not self.is_broken

    flow = Retrying()
    state = flow.state
    with pytest.raises(RunFailed):
        flow.kickoff()
    flow.is_broken = False
    cache.append("another run's")
    flow.kickoff(run_id=flow.run_id)
    assert (flow.total, flow.seen, state["log"], cache) == (
        11,
        ["two"],
        ["one", "two"],
        ["one", "another run's"],
    )


def test_validators_and_default_factories_run_once_and_inputs_keep_their_types():
    ran = Counter()

    class Order(BaseModel):
        cents: int
        due: object = None
        label: str = ""
        number: int = Field(default_factory=lambda: ran.update(["factory"]) or 7)

        @field_validator("cents")
        @classmethod
        def to_cents(cls, euros):
            ran["validator"] += 1
            return euros * 100

        @model_validator(mode="after")
        def name_it(self):
            self.label += f"due {self.due}"
            return self

    kind = in_two_steps(lambda flow: None, lambda flow, _: flow.state.model_dump(exclude={"id"}), Flow[Order])
    due = datetime.date(2020, 1, 2)
    assert resumed(kind, {"cents": 2, "due": due}) == {
        "cents": 200,
        "due": due,
        "label": "due 2020-01-02",
        "number": 7,
    }
    assert ran == {"factory": 1, "validator": 1}


@pytest.mark.filterwarnings("ignore:This replay does not check")
def test_a_replay_enters_only_routers_and_methods_that_ask_a_model():
    model, words, routes, ran = ScriptedModel("A line."), ["Write on"], ["good"], []

    class Writing(Flow):
        @start()
        def plan(self):
            ran.append("plan")
            self.state["topic"], self.notes = "tides", ["short"]

        @listen(plan, idempotent=True)
        def write(self):
            self.state["noise"] = object.__hash__(object())
            self.notes.append(model.call(f"{words[0]} {self.state['topic']}: {self.notes}"))

        @router(write, idempotent=True)
        def judge(self):
            return routes[0]

        @listen("good", idempotent=False)
        def publish(self):
            ran.append(model.call("Publish."))

        @listen(publish)
        def send(self):
            ran.append("send")
            return self.notes

    Writing().kickoff(run_id="run")
    with pytest.warns(ClearCrewWarning, match="does not check inside 'publish'"):
        assert replay(Writing(), "run") == ["short", "A line."]
    routes[0] = None
    with pytest.raises(RunChanged, match="judge chose 'good'"):
        replay(Writing(), "run")
    words[0] = "Sing of"
    with pytest.raises(RunChanged, match="Sing"):
        replay(Writing(), "run")
    assert Writing().kickoff(run_id="run") == ["short", "A line."]
    assert (ran, len(model.requests)) == (["plan", "A line.", "send"], 2)


@pytest.mark.filterwarnings("ignore:After connect")
def test_a_replay_names_a_live_object_from_a_method_that_it_did_not_enter():
    class Asking(Flow):
        @start()
        def connect(self):
            self.state["model"] = ScriptedModel("A line.")

        @listen(connect, idempotent=True)
        def ask(self):
            return self.state["model"].call("Write.")

    Asking().kickoff(run_id="run")
    with pytest.raises(SetupError, match="needs the state's 'model'"):
        replay(Asking(), "run")


@pytest.mark.sqlite
@pytest.mark.parametrize("style", ["append", "copy", "text", "keys"])
def test_the_journal_and_the_lines_of_python_grow_with_the_changes(style):
    @persist()
    class Growing(Flow):
        initial_state = {"n": 0, "items": [], "text": "", "by_key": {}}  # noqa: RUF012
        max_method_calls = 1000

        @start("again")
        async def grow(self):
            state, item = self.state, f"{self.state['n']:0500}"
            state["n"] += 1
            if style == "append":
                state["items"].append({"text": item})
            state["items"] = [*state["items"], item] if style == "copy" else state["items"]
            state["text"] += item * (style == "text")
            state["by_key"] |= {item: [1]} if style == "keys" else {}

        @router(grow)
        async def decide(self):
            return "again" if self.state["n"] < self.state["steps"] else None

    def cost(steps):
        lines = 0

        def count(frame, event, _):
            nonlocal lines
            lines += 1
            return count if "flow" in frame.f_code.co_filename else None

        async def run():
            previous = sys.gettrace()
            sys.settrace(count)
            try:
                await Growing(journal=f"{steps}.db").akickoff({"steps": steps})
            finally:
                sys.settrace(previous)

        asyncio.run(run())
        with closing(sqlite3.connect(f"{steps}.db")) as db:
            return lines, db.execute("SELECT sum(length(text)) FROM _texts").fetchone()[0]

    (few_lines, few_bytes), (lines, size) = cost(20), cost(200)
    assert lines < 11.5 * few_lines
    assert size < 11.5 * few_bytes


def test_a_queue_is_named_unless_it_is_as_empty_as_it_began():
    class Base(Flow):
        def __init__(self):
            self.sent, self.waiting = queue.Queue(), queue.Queue()

    def first(flow):
        flow.sent.put(1)
        flow.sent.get()
        flow.waiting.put(1)

    with pytest.raises(SetupError, match="needs the attribute 'waiting'"):
        resumed(in_two_steps(first, lambda flow, _: flow.sent.qsize() + flow.waiting.qsize(), Base))
