"""A random program, as plain data. `generate` makes one, and `build` turns it into crews and flows.

Every part has a name of its own, such as `tool7`, by which effects, losses and failure reports refer to it.
"""

from __future__ import annotations

from dataclasses import MISSING, dataclass, field, fields, is_dataclass


@dataclass
class Program:
    main: Crew | Flow | Record | ForEach
    value: str = "text"  # of the input `value`: a name in `values.VALUES`
    hooks: list[str] = field(default_factory=list)
    mischief: float = 0  # how often a model misbehaves
    wire: str = ""  # "http" or "stream". Otherwise its models are called in process
    is_careful: bool = False  # nothing in it fails for good, so it ends ok
    accepts: bool = False  # it takes incomplete outputs, which otherwise fail it
    is_unmarked: bool = (
        False  # nothing is marked as safe to repeat, and code has an effect before its actions too
    )


# What a user's code can do. A Crew, a Flow and an Agent are actions too: the code kicks them off.


@dataclass
class Ask:
    """`LLM.call`."""

    name: str
    typed: bool = False


@dataclass
class Record:
    name: str
    actions: list = field(default_factory=list)


@dataclass
class Parallel:
    how: str  # "carry", "pool", "threads" or "gather". "pool" and "threads" do not use `current().carry`
    actions: list = field(default_factory=list)


@dataclass
class Catch:
    """`try: ... except Exception`."""

    actions: list = field(default_factory=list)
    tries: int = 1


@dataclass
class ForEach:
    """`kickoff_for_each`."""

    crew: Crew
    count: int = 1
    at_once: int = 1


@dataclass
class Code:
    """The body of a tool, a Step or a flow's method: its actions, then its side effect, then its value."""

    name: str
    actions: list = field(default_factory=list)
    value: str = "text"
    is_bare: bool = False  # it returns the value alone, without a digest of what it saw
    idempotent: bool = False
    is_async: bool = False
    raises: bool = False  # in place of its effect

    @property
    def mark(self):
        """No keyword unless it is idempotent, so that the library's default is what is tested."""
        return {"idempotent": True} if self.idempotent else {}


# Crews


@dataclass
class Tool:
    code: Code
    calls: int = 1  # how many the model makes, each with other arguments
    approve: bool = False
    is_function: bool = False  # `@tool`, and not a subclass of BaseTool
    is_answer: bool = False


@dataclass
class Agent:
    name: str
    tools: list[Tool | Crew | Agent] = field(default_factory=list)
    coworkers: list[Agent] = field(default_factory=list)
    calls_at_once: bool = False
    reasoning: bool = False
    step_callback: bool = False


@dataclass
class Task:
    name: str
    agent: Agent
    output: str = "text"  # or "pydantic" or "json"
    guardrail: str = ""  # "passes", "rewrites", "rejects once" or "sentence"
    batch_size: int = 0  # with one, it is a `for_each` task
    batches_at_once: bool = False
    human_input: bool = False
    callback: bool = False
    is_async: bool = False
    is_open: bool = False  # the manager delegates it to `agent`
    when: bool | None = None


@dataclass
class Step:
    code: Code
    callback: bool = False
    is_async: bool = False

    @property
    def name(self):
        return self.code.name


@dataclass
class Crew:
    name: str
    tasks: list[Task | Step] = field(default_factory=list)
    manager: str = ""  # hierarchical, with one of: "all at once", "one by one" or "sends back"
    merge: str = "sections"
    callbacks: list[str] = field(
        default_factory=list
    )  # "before", "after", "after, with a new answer" or "task"
    planning: bool = False
    strict: bool = False


# Flows


@dataclass
class Method:
    code: Code
    before: list[str] = field(
        default_factory=list
    )  # changes to the state before the code: names in `flows.CHANGES`
    after: list[str] = field(default_factory=list)


@dataclass
class Fork:
    """Chains of methods that run at once, and then the method that waits for them all."""

    branches: list[list[Method]]
    join: Method


@dataclass
class Loop:
    body: Method
    times: int = 1


@dataclass
class Route:
    """A router, and a listener for each of its two labels."""

    name: str
    taken: Method
    other: Method


@dataclass
class Flow:
    name: str
    stages: list[Method | Fork | Loop | Route] = field(default_factory=list)
    typed_state: bool = False


def parts_of(part):
    """A part of a program, and all that is inside it."""
    if is_dataclass(part):
        yield part
        yield from parts_of(list(vars(part).values()))
    elif isinstance(part, list):
        for member in part:
            yield from parts_of(member)


def show(part, indent=""):
    """A program as Python, without the fields that have their defaults."""
    if is_dataclass(part):
        members = [
            f"{f.name}={show(getattr(part, f.name), indent + '  ')}"
            for f in fields(part)
            if getattr(part, f.name) != (f.default if f.default_factory is MISSING else [])
        ]
        opening, closing = f"{type(part).__name__}(", ")"
    elif isinstance(part, list):
        members, opening, closing = [show(member, indent + "  ") for member in part], "[", "]"
    else:
        return repr(part)
    line = opening + ", ".join(members) + closing
    if len(indent + line) <= 100 and "\n" not in line:
        return line
    return opening + "".join(f"\n{indent}  {member}," for member in members) + f"\n{indent}{closing}"
