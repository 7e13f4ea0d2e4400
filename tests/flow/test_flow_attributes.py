"""What a flow keeps on `self`: it does no harm live, and on resume it is right or refused by name."""

import copy
import datetime
import functools
import itertools
import os
import re
import sys
import sysconfig
import threading
import time
import types
import uuid
import weakref
from pathlib import Path

import numpy
import pytest
from flow.test_flow_state import in_two_steps, resumed

from clearcrew import Journal
from clearcrew.errors import RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow, and_, listen, start
from clearcrew.tools import BaseTool


def stored():
    Journal().save("run", "saved.db")
    return Path("saved.db").read_bytes()


class Client:
    def __init__(self):
        self.lock, self.calls = threading.Lock(), 0


class Lazy(Flow):
    client = None

    def inline(self):
        if self.client is None:
            self.client = Client()
        return self.client

    def by_helper(self):
        if not self.client:
            self.connect()
        return self.client

    def connect(self):
        self.client = Client()

    def by_hasattr(self):
        if not hasattr(self, "other"):
            self.other = Client()
        return self.other

    @functools.cached_property
    def made_once(self):
        return Client()

    def cached(self):
        return self.made_once


WAYS = [Lazy.inline, Lazy.by_helper, Lazy.by_hasattr, Lazy.cached]


@pytest.mark.parametrize("client", WAYS)
def test_a_client_that_is_made_on_first_use_is_made_again(client):
    kind = in_two_steps(lambda flow: client(flow).calls, lambda flow, _: client(flow) is client(flow), Lazy)
    assert resumed(kind) is True


@pytest.mark.parametrize("client", WAYS)
def test_it_is_named_if_it_had_changed(client):
    def count(flow, _=None):
        client(flow).calls += 1

    with pytest.raises(SetupError, match="needs the attribute"):
        resumed(in_two_steps(count, count, Lazy))


@pytest.mark.parametrize("may_connect", [False, True])
def test_code_that_tests_a_lost_client_and_makes_none_is_refused(may_connect):
    def only_tests(flow, _):
        return "offline" if flow.client is None else "online"

    def makes_none(flow, is_allowed):
        if flow.client is None and is_allowed:
            flow.connect()
        return "went on"

    with pytest.raises(SetupError, match="needs the attribute 'client'"):
        resumed(
            in_two_steps(lambda flow: flow.inline().calls, makes_none if may_connect else only_tests, Lazy)
        )


def test_a_client_from_init_makes_its_own_connection_and_token_again():
    class Api:
        connection = token = None
        calls = 0

        def get(self):
            if self.connection is None or self.token is None:
                self.connection, self.token = threading.Lock(), "open sesame 42"
            self.calls += 1
            return self.calls, self.token == "open sesame 42"

    class Base(Flow):
        def __init__(self):
            self.api = Api()

    assert resumed(in_two_steps(lambda flow: flow.api.get(), lambda flow, _: flow.api.get(), Base)) == (
        2,
        True,
    )
    assert b"open sesame" not in stored()


def test_a_key_that_a_method_puts_on_self_is_not_stored():
    def log_in(flow):
        flow.password, flow.headers = "open sesame 1", {"Authorization": "Bearer open sesame 2"}
        flow.state["token"], flow.next_page_token = "a word of a text", "page 2 of 20"

    with pytest.raises(SetupError, match="needs the attribute 'headers'"):
        resumed(
            in_two_steps(log_in, lambda flow, _: (flow.state["token"], flow.next_page_token, flow.headers))
        )
    assert b"open sesame" not in stored()


def test_the_redact_hook_sees_text_in_an_array_and_text_that_is_added_under_its_key():
    def hide(text):
        return re.sub(r'"notes": ?"[^"]*"', '"notes":""', text).replace("Lovelace", "-")

    class Noting(Flow):
        @start(idempotent=True)
        def begin(self):
            self.names, self.notes = numpy.array(["Lovelace"]), "." * 300

        @listen(begin, idempotent=True)
        def add(self):
            self.notes += "Babbage"

    Noting(journal=Journal(redact=hide)).kickoff(run_id="run")
    assert not re.search(rb"Babbage|Lovelace|L\\u0000", stored())


def test_slots_are_filled():
    class Tally:
        __slots__ = "count", "last"

    class Base(Flow):
        __slots__ = "laps", "tally"

        def __init__(self):
            self.tally, self.laps = Tally(), 0
            self.tally.count = 0

    def count(flow, _=None):
        flow.tally.count += 1
        flow.laps += 1
        return flow.tally.count, flow.laps

    assert resumed(in_two_steps(count, count, Base)) == (2, 2)


@pytest.mark.parametrize(
    "make",
    [
        lambda: iter("abc"),
        lambda: itertools.cycle("abc"),
        lambda: (n for n in "abc"),
        lambda: zip("ab", "cd", strict=True),
    ],
)
def test_an_iterator_that_was_advanced_is_named(make):
    class Base(Flow):
        def __init__(self):
            self.unused, self.letters = make(), make()

    kind = in_two_steps(lambda flow: next(flow.letters), lambda flow, _: (flow.unused, flow.letters), Base)
    with pytest.raises(SetupError, match="needs the attribute 'letters'"):
        resumed(kind)


def test_ids_and_times_from_init_are_the_runs_own_and_settings_are_todays():
    models = iter(["old", "new"])

    class Base(Flow):
        def __init__(self):
            self.batch_id, self.began = uuid.uuid4().hex, datetime.datetime.now()
            self.folder, self.model = Path("out", self.batch_id), next(models)

    def stamps(flow):
        return flow.batch_id, flow.began, flow.folder

    assert resumed(in_two_steps(stamps, lambda flow, first: (stamps(flow) == first, flow.model), Base)) == (
        True,
        "new",
    )


def big_table():
    return [{"n": n, "text": "a row"} for n in range(40_000)]


@pytest.mark.parametrize("make", [big_table, lambda: numpy.zeros((1000, 768))])
def test_a_large_attribute_is_not_stored_and_is_named_once_it_has_changed(make):
    class Base(Flow):
        def __init__(self):
            self.read, self.changed = make(), make()

    def first(flow):
        flow.made, flow.text = make(), "word " * 1_100_000
        flow.changed[5][0] = 1

    with pytest.raises(SetupError, match="needs the attribute 'changed'"):
        resumed(in_two_steps(first, lambda flow, _: (flow.read, flow.changed), Base))
    assert len(stored()) < 500_000


def test_a_large_attribute_that_is_put_in_the_state_is_recorded():
    class Base(Flow):
        def __init__(self):
            self.numbers = list(range(101_000))

    def first(flow):
        flow.state["numbers"] = flow.numbers
        flow.numbers.append(-1)

    def second(flow, _):
        return flow.state["numbers"] is flow.numbers, flow.numbers[-2:]

    assert resumed(in_two_steps(first, second, Base)) == (True, [100_999, -1])


@pytest.mark.filterwarnings("ignore:After")
def test_objects_that_raise_when_they_are_looked_at_do_no_harm():
    class Record(dict):
        __getattr__ = dict.__getitem__

    class Keeping(Flow):
        def __init__(self):
            self.gone = weakref.proxy(Client())

        @start()
        def keep(self):
            return Record(a=1)

    assert Keeping().kickoff() == {"a": 1}


def test_a_method_that_was_answered_for_and_writes_the_state_fails_the_run_unless_that_is_accepted():
    class Paying(Flow):
        @start(idempotent=False)
        def pay(self):
            self.state["receipt"] = 1 / 0

    with pytest.raises(RunFailed):
        Paying().kickoff(run_id="run")
    with pytest.raises(RunPaused):
        Paying().kickoff(run_id="run")
    Journal().resolve("run", "happened")
    with pytest.raises(RunFailed, match="a person gave only its value"):
        Paying().kickoff(run_id="run")
    flow = Paying(accept=["diverged"])
    flow.kickoff(run_id="run")
    assert flow.status == "degraded"


def test_parallel_methods_catch_up_although_one_makes_the_client_again():
    has_counted, errors = threading.Event(), [OSError()]

    class Counting(Lazy):
        initial_state = {"n": 0}  # noqa: RUF012

        @start(idempotent=True)
        def begin(self):
            self.inline()

        @listen(begin, idempotent=True)
        def slow(self):
            self.inline()
            self.state["n"] += 1
            has_counted.set()
            while errors and len(self.method_outputs) < 2:
                time.sleep(0.001)
            if errors:
                raise errors.pop()

        @listen(begin, idempotent=True)
        def quick(self):
            has_counted.wait(10)
            self.inline()
            self.state["n"] += 10

        @listen(and_(slow, quick), idempotent=True)
        def end(self):
            return self.state["n"]

    with pytest.raises(RunFailed):
        Counting().kickoff(run_id="run")
    assert Counting().kickoff(run_id="run") == 11


def test_a_client_that_a_method_chose_is_not_replaced_by_the_default_one():
    with pytest.raises(SetupError, match="needs the attribute 'client'"):
        resumed(in_two_steps(Lazy.connect, lambda flow, _: flow.inline(), Lazy))


def test_a_copy_of_a_flow_and_a_mixins_setattr_work_as_in_any_class():
    class Shouting:
        def __setattr__(self, name, value):
            super().__setattr__(name, value.upper() if name == "word" else value)

    class Copying(Flow, Shouting):
        @start(idempotent=True)
        def speak(self):
            self.word = "one"
            other = copy.copy(self)
            other.word = "two"
            return self.word, other.word

    assert Copying().kickoff() == ("ONE", "TWO")


def test_a_live_object_that_was_replaced_is_let_go():
    made = []

    class Replacing(Flow):
        @start(idempotent=True)
        def first(self):
            self.client = Client()
            made.append(weakref.ref(self.client))

        @listen(first, idempotent=True)
        def second(self):
            self.client = Client()

        @listen(second, idempotent=True)
        def third(self):
            return made[0]() is None

    assert Replacing().kickoff()


@pytest.mark.parametrize("is_needed", [False, True])
def test_what_the_redact_hook_hides_on_self_stops_a_resume_only_if_it_is_needed(is_needed):
    def first(flow):
        flow.mail, flow.mails, flow.count = "ann@example.org", ["ann@example.org"], 1

    kind = in_two_steps(first, lambda flow, _: flow.mails if is_needed else flow.count)
    kind.journal = Journal(redact=lambda text: text.replace("ann@", "-"))
    if is_needed:
        with pytest.raises(SetupError, match="needs the attribute 'mails'"):
            resumed(kind)
    else:
        assert resumed(kind) == 1


def test_what_a_users_own_tool_has_collected_comes_back():
    class Collector(BaseTool):
        name: str = "collect"
        description: str = "Keep a note."
        passphrase: str = "open sesame"
        notes: list[str] = []  # noqa: RUF012
        _count: int = 0

        def _run(self, note: str):
            self.notes.append(note)
            self._count += 1
            return self.notes, self._count

    class Base(Flow):
        def __init__(self):
            self.tool = Collector()

    kind = in_two_steps(lambda flow: flow.tool.run("a"), lambda flow, _: flow.tool.run("b"), Base)
    assert resumed(kind) == (["a", "b"], 2)
    assert b"open sesame" not in stored()


def test_a_flow_in_an_installed_package_gets_back_the_changes_to_its_own_objects(monkeypatch):
    app = types.ModuleType("shop.orders")
    app.__file__ = os.path.join(sysconfig.get_path("purelib"), "shop", "orders.py")
    monkeypatch.setitem(sys.modules, app.__name__, app)

    class Basket:
        __module__ = app.__name__
        total = 0

    class Shop(Flow):
        __module__ = app.__name__

        def __init__(self):
            self.basket = Basket()

    def add(flow):
        flow.basket.total += 5

    assert resumed(in_two_steps(add, lambda flow, _: flow.basket.total, Shop)) == 5
