"""Turning a program's flow into a Flow class."""

import types
from collections import Counter
from typing import Any

from properties import programs
from properties.values import VALUES, describe
from pydantic import BaseModel

from clearcrew.flow import Flow, and_, listen, or_, router, start


class State(BaseModel):
    topic: str = ""
    value: Any = None
    log: list = []
    notes: dict = {}
    tally: Any = None
    total: int = 0
    best: int = 0
    orders: list = []
    current: Any = None
    rounds: dict = {}


def fields(flow):
    return flow.state if isinstance(flow.state, dict) else Attributes(flow.state)


class Attributes:
    """A typed state, written to as a dict is."""

    def __init__(self, state):
        self._state = state

    def __getitem__(self, name):
        return getattr(self._state, name)

    def __setitem__(self, name, value):
        setattr(self._state, name, value)


def append(flow, code):
    fields(flow)["log"].append(code.name)


def set_own_key(flow, code):
    fields(flow)["notes"][code.name] = VALUES[code.value]()


def add(flow, code):
    fields(flow)["total"] += len(code.value)


def keep_best(flow, code):
    fields(flow)["best"] = max(fields(flow)["best"], len(code.value))


def count(flow, code):
    fields(flow)["tally"].update({code.value[0]: 2})


def replace(flow, code):
    fields(flow)["value"] = VALUES[code.value]()


def share(flow, code):
    fields(flow)["orders"].append({"paid": 0})
    fields(flow)["current"] = fields(flow)["orders"][-1]


def change_shared(flow, code):
    fields(flow)["current"]["paid"] += 1


def remove(flow, code):
    fields(flow)["log"].sort()
    del fields(flow)["log"][:1]


def set_attribute(flow, code):
    flow.scratch = (*flow.scratch, code.name)


# Parallel methods make only the changes that give the same state in any order.
COMMUTING = {change.__name__: change for change in [append, set_own_key, add, keep_best, count]}
CHANGES = COMMUTING | {
    change.__name__: change for change in [replace, share, change_shared, remove, set_attribute]
}


def summary(flow):
    """The state, without the order in which parallel methods happened to end."""
    state = fields(flow)
    unordered = sorted(state["log"]), sorted(state["notes"].items()), sorted(state["tally"].items())
    ordered = [state[name] for name in ["topic", "value", "total", "best", "orders", "current"]]
    return [*unordered, *ordered, type(state["tally"]).__name__, flow.scratch]


class FlowBuilder:
    def __init__(self, builder, spec):
        self._builder, self._spec = builder, spec
        self._members = {"scratch": ()}

    def build(self, **options):
        def begin(flow):
            state, order = fields(flow), {"paid": 0}
            state["log"], state["notes"], state["tally"], state["rounds"] = [], {}, Counter(), {}
            state["total"], state["best"], state["orders"], state["current"] = 0, 0, [order], order

        last = self._define("begin", start(read_only=True), begin)
        for stage in self._spec.stages:
            last = self._add_stage(stage, last)
        self._define("end", listen(last, read_only=True), lambda flow, value: (value, summary(flow)))
        base = Flow[State] if self._spec.typed_state else Flow
        return types.new_class(self._spec.name, (base,), exec_body=lambda body: body.update(self._members))(
            **options
        )

    def _define(self, name, decorator, function):
        function.__name__ = name
        self._members[name] = decorator(function)
        return name

    def _add_stage(self, stage, after):
        """Add a stage's methods, and return what the next stage listens to."""
        match stage:
            case programs.Method():
                return self._add_method(stage, after)
            case programs.Fork(branches, join):
                ends = []
                for branch in branches:
                    last = after
                    for method in branch:
                        last = self._add_method(method, last, sees_state=False)
                    ends.append(last)
                return self._add_method(join, and_(*ends), sees_argument=False)
            case programs.Loop(body, times):
                return self._add_loop(body, times, after)
            case programs.Route(name, taken, other):

                def route(flow):
                    is_lost = self._builder.process.loses(name, "a label that nothing hears")
                    return f"{name} Yes." if is_lost else f"{name} yes"

                self._define(name, router(after, read_only=True), route)
                return or_(self._add_method(taken, f"{name} yes"), self._add_method(other, f"{name} no"))

    def _add_loop(self, body, times, after):
        name = f"after_{body.code.name}"

        def route(flow):
            rounds = fields(flow)["rounds"]
            rounds[name] = rounds.get(name, 0) + 1
            return f"{name} again" if rounds[name] < times else f"{name} done"

        self._define(name, router(self._add_method(body, or_(after, f"{name} again")), read_only=True), route)
        return f"{name} done"

    def _add_method(self, method, after, *, sees_state=True, sees_argument=True):
        code, builder = method.code, self._builder

        def prepare(flow, value):
            for change in method.before:
                CHANGES[change](flow, code)
            return describe(value if sees_argument else None) + describe(
                summary(flow) if sees_state else None
            )

        def finish(flow, result):
            for change in method.after:
                CHANGES[change](flow, code)
            return result

        def run(flow, value):
            return finish(flow, builder.run_code(code, prepare(flow, value)))

        async def arun(flow, value):
            return finish(flow, await builder.arun_code(code, prepare(flow, value)))

        return self._define(code.name, listen(after, **code.mark), arun if code.is_async else run)
