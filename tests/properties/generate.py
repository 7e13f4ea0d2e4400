"""Making a random program from a seed.

A program's outcome must not depend on timing, or there would be nothing to compare a resumed run with. What
starts after a failure does depend on it, so the generator keeps failures away from such races.
"""

import itertools
import random

from properties.flows import CHANGES, COMMUTING
from properties.programs import (
    Agent,
    Ask,
    Catch,
    Code,
    Crew,
    Flow,
    ForEach,
    Fork,
    Loop,
    Method,
    Parallel,
    Program,
    Record,
    Route,
    Step,
    Task,
    Tool,
    parts_of,
)
from properties.values import VALUES

HOOKS = ["before model", "after model", "before tool", "after tool"]
CALLBACKS = ["before", "after", "after, with a new answer", "task"]


def generate(seed, *, is_careful=False):
    return Generator(seed, is_careful).program()


class Generator:
    def __init__(self, seed, is_careful):
        self.random = random.Random(seed)
        self.is_careful = is_careful
        self.mischief = self.pick(0, 0.1, 0.3)
        self.numbers = itertools.count(1)
        self.room = self.random.choice([2, 4, 6, 6, 10])  # for named parts. After that, nothing nests

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *options):
        return self.random.choice(options)

    def some(self, options, probability):
        return [option for option in options if self.chance(probability)]

    def several(self, make, least, most):
        count = self.random.randint(least, most)
        return [make() for n in range(count) if n < least or self.room > 0]

    def name(self, kind):
        self.room -= 1
        return f"{kind}{next(self.numbers)}"

    def value(self):
        return self.pick(*VALUES) if self.chance(0.6) else "text"

    def program(self):
        main = self.pick(*[self.crew] * 5, *[self.flow] * 3, self.record, self.for_each)()
        hooks = self.some(HOOKS, 0.5) if self.chance(0.25) else []
        wire = self.pick("http", "stream") if self.chance(0.06) else ""
        return Program(main, self.value(), hooks, self.mischief, wire, self.is_careful, self.chance(0.4))

    # Code

    def code(self, kind):
        return Code(
            self.name(kind),
            self.several(self.action, 0, 2),
            self.value(),
            is_bare=self.chance(0.2),
            idempotent=self.chance(0.4 if kind == "tool" else 0.7),
            is_async=self.chance(0.3),
            raises=not self.is_careful and self.chance(0.15 if kind == "tool" else 0.03),
        )

    def action(self):
        if self.room <= 0:
            return self.ask()
        simple = [self.ask, self.ask, self.crew, self.crew, self.agent, self.flow, self.for_each]
        return self.pick(*simple, self.record, self.parallel, self.parallel, self.catch, self.catch)()

    def ask(self):
        return Ask(self.name("ask"), typed=self.chance(0.4))

    def record(self):
        return Record(self.name("record"), self.several(self.action, 1, 3))

    def parallel(self):
        actions = self.several(self.action, 1, 2)
        # Equal requests need keys of their own. But one that starts after the other has failed counts as its retry.
        may_repeat = isinstance(actions[0], Ask) or not any(map(self.may_fail, parts_of(actions[0])))
        actions.append(actions[0] if self.chance(0.3) and may_repeat else self.ask())
        how = self.pick("carry", "pool", "threads", "gather")
        for part in parts_of(actions):
            if how == "threads" and isinstance(part, Parallel) and part.how == "carry":
                part.how = "pool"  # a bare thread is in no run, so it has no `current()`
        return Parallel(how, actions)

    def may_fail(self, part):
        has_mischief = self.mischief and not self.is_careful
        return has_mischief or getattr(part, "raises", False) or getattr(part, "strict", False)

    def catch(self):
        return Catch([self.action()], tries=self.pick(1, 1, 2))

    def for_each(self):
        count = self.pick(1, 2, 3)
        return ForEach(self.crew(), count, at_once=self.pick(1, count))

    # Crews

    def crew(self):
        crew = Crew(self.name("crew"), callbacks=self.some(CALLBACKS, 0.1))
        crew.tasks = self.several(lambda: self.step() if self.chance(0.35) else self.task(), 1, 4)
        if self.chance(0.3):
            crew.manager = self.pick("all at once", "one by one", "sends back")
            crew.merge = self.pick("sections", "model", "function")
        for task in crew.tasks:
            task.is_async = not crew.manager and self.chance(0.25)
            if isinstance(task, Task):
                task.is_open = bool(crew.manager) and not task.batch_size and self.chance(0.15)
                if task is not crew.tasks[0] and not task.is_async and self.chance(0.15):
                    task.when = self.pick(True, False)
        crew.planning = self.chance(0.05)
        crew.strict = self.chance(0.3) and not any(map(has_races, parts_of(crew)))
        return crew

    def step(self):
        return Step(self.code("step"), callback=self.chance(0.1))

    def task(self):
        task = Task(self.name("task"), self.agent(), self.pick("text", "text", "pydantic", "json"))
        task.callback = self.chance(0.15)
        if self.chance(0.25):
            task.guardrail = self.pick("passes", "rewrites", "rejects once", "sentence")
        if self.chance(0.2):
            task.batch_size, task.batches_at_once = self.pick(1, 2, 3), self.chance(0.7)
        else:
            task.human_input = self.chance(0.12)
        return task

    def agent(self):
        agent = Agent(self.name("agent"), calls_at_once=self.chance(0.5))
        agent.reasoning, agent.step_callback = self.chance(0.05), self.chance(0.08)
        self.room += 1  # an agent comes with its task, which has paid
        if self.chance(0.6):
            agent.tools = self.several(self.tool, 1, 2)
        if self.room > 0 and self.chance(0.25):
            self.room -= 1
            agent.coworkers = self.several(self.agent, 1, 2)
        return agent

    def tool(self):
        if self.room > 0 and self.chance(0.15):
            self.room -= 1
            return self.pick(self.crew, self.agent)()
        return Tool(
            self.code("tool"),
            calls=self.pick(1, 1, 2),
            approve=self.chance(0.15),
            is_function=self.chance(0.2),
            is_answer=self.chance(0.04),
        )

    # Flows

    def flow(self):
        name = self.name("flow")
        stages = self.several(lambda: self.pick(self.method, self.fork, self.loop, self.route)(), 1, 3)
        return Flow(name, stages, typed_state=self.chance(0.5))

    def method(self, changes=CHANGES):
        method = Method(self.code("method"))
        if method.code.idempotent:  # a person who says "it happened" cannot say how it changed the state
            method.before, method.after = self.some(changes, 0.15), self.some(changes, 0.15)
        return method

    def fork(self):
        branches = self.several(lambda: self.several(lambda: self.method(COMMUTING), 1, 2), 2, 3)
        if any(len(branch) > 1 for branch in branches):
            for method in itertools.chain(*branches):
                method.code.raises = False
                method.code.actions = [Catch([action]) for action in method.code.actions]
        return Fork(branches, self.method())

    def loop(self):
        return Loop(self.method(), times=self.pick(1, 2, 3))

    def route(self):
        return Route(self.name("router"), self.method(), Method(Code(f"method{next(self.numbers)}")))


def has_races(part):
    """Whether it runs things at once. A strict crew would stop them wherever they happened to be."""
    match part:
        case Parallel() | Fork() | Agent(calls_at_once=True) | Crew(manager="all at once"):
            return True
        case Task(is_async=True) | Task(batches_at_once=True) | Step(is_async=True):
            return True
    return isinstance(part, ForEach) and part.at_once > 1
