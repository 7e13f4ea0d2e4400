"""What an editor, a type checker and `help()` show of the public names."""

import dataclasses
import importlib
import inspect
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from clearcrew import Agent, Crew, Step, Task, events
from clearcrew._crew import keywords

MODULES = ["", ".events", ".flow", ".hooks", ".knowledge", ".models", ".routing", ".testing", ".tools"]
CLASSES = {
    value: None
    for module in (importlib.import_module(f"clearcrew{name}") for name in MODULES)
    for name in module.__all__
    if inspect.isclass(value := getattr(module, name))
}


def fields_of(kind):
    if issubclass(kind, BaseModel):
        names = [name for name, field in kind.model_fields.items() if not field.exclude]
    elif dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    elif issubclass(kind, events.BaseEvent):
        names = [name for base in kind.__mro__ for name in inspect.get_annotations(base)]
    elif issubclass(kind, tuple):
        names = kind._fields
    else:
        parameters = inspect.signature(kind.__init__).parameters.values()
        names = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return [name for name in names if name != "self" and not name.startswith("_")]


@pytest.mark.parametrize("kind", CLASSES, ids=lambda kind: kind.__name__)
def test_help_describes_every_field(kind):
    shown = pydoc.render_doc(kind, renderer=pydoc.plaintext)
    assert [
        name for name in fields_of(kind) if not re.search(rf"^ \| +{name}: +\S", shown, re.MULTILINE)
    ] == []


@pytest.mark.parametrize("kind", CLASSES, ids=lambda kind: kind.__name__)
def test_help_describes_every_class_and_method(kind):
    methods = [
        name
        for name, member in vars(kind).items()
        if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, property))
    ]
    undescribed = {name for name in methods if not inspect.getdoc(getattr(kind, name))}
    assert kind.__doc__
    assert undescribed == set()


@pytest.mark.parametrize("kind", [Agent, Task, Step, Crew])
def test_type_checkers_know_every_keyword(kind):
    typed = getattr(keywords, f"{kind.__name__}Keywords").__annotations__.keys()
    assert typed == kind.model_fields.keys() - {"ignored_keywords", "function"}


PROGRAM = """
from typing import Any, assert_type

from pydantic import BaseModel

from clearcrew import LLM, Agent, BaseLLM, BaseTool, Budget, ConditionalTask, Crew, Span, Step, Task, TaskOutput, tool
from clearcrew.events import *
from clearcrew.flow import Flow, listen, start
from clearcrew.knowledge import Memory, StringKnowledgeSource
from clearcrew.models import Model, Reply, Request
from clearcrew.routing import ExampleRouter, Match, Router
from clearcrew.tools import WebSearch


class Report(BaseModel):
    title: str


class Echo(Model):
    name = "echo"

    def complete(self, request: Request) -> Reply:
        return Reply(request.messages[-1].content)


class Keywords:
    on = "ticket"

    def match(self, text: str) -> Match:
        return Match(["billing"], "charge" in text, "by keyword")


@tool(idempotent=True)
def stock(part: str) -> int:
    return 3


@tool("Price")
async def price(part: str, count: int) -> float:
    return 1.5


def refund(order: int) -> str:
    return "done"


def polite(output: TaskOutput) -> tuple[bool, Any]:
    return True, output.raw


def short(span: Span) -> bool:
    return len(span.output) < 99


clerk = Agent(role="a", goal="b", backstory="c", llm="gpt-4.1", tools=[stock, refund, WebSearch()], memory=Memory())
expert = Agent(role="a", goal="b", backstory="c", llm=Echo(), knowledge_sources=[StringKnowledgeSource("x"), "a.pdf"])
first = Task(description="a", expected_output="b", agent=clerk, output_pydantic=Report, guardrail=polite)
tasks = [first, Task(description="a", expected_output="b", agent=expert, context=[first])]
last = ConditionalTask(description="a", expected_output="b", agent=clerk, condition=lambda output: bool(output.raw))
router: Router = Keywords()
crew = Crew(agents=[clerk], tasks=tasks, process="hierarchical", router=router, checks=[short], budget=Budget(usd=1))
Crew(tasks=[Step(refund, idempotent=False), last], manager_llm=LLM("x"), router=ExampleRouter("ticket", {}))
Crew(tasks=tasks, router=lambda inputs: ["billing"] if inputs else None, merge="sections")

own_tools = [stock, price]
mixed_tools = [stock, price, WebSearch()]
Agent(role="a", goal="b", backstory="c", tools=own_tools)
Agent(role="a", goal="b", backstory="c", tools=mixed_tools)
assert_type(stock(part="bolt"), int)


def hear(task: TaskCompletedEvent, tool: ToolUsageStartedEvent, piece: LLMStreamChunkEvent) -> None:
    assert_type(task.output, TaskOutput)
    assert_type(task.task_name, str)
    assert_type(tool.tool_name, str)
    assert_type(piece.chunk, str)
    task.tool_name  # type: ignore[attr-defined]


report: Report = crew.kickoff({"ticket": "Late."}).pydantic
assert_type(clerk.kickoff("Write.", response_format=Report).pydantic, Report)
assert_type(LLM().call("Write.", response_model=Report), Report)
assert_type(clerk.llm, str | BaseLLM | None)
assert_type(clerk.memory, Memory | bool | None)
assert_type(clerk.tools, list[BaseTool])
assert_type(crew.agents[0], Agent)


class Writing(Flow[Report]):
    @start()
    def begin(self) -> str:
        return self.state.title

    @listen(begin)
    def end(self, title: str) -> str:
        return title


# Strict mode reports an ignore that is not needed, so each of these mistakes must be caught.
stock(3)  # type: ignore[arg-type]
Crew(tasks=tasks, process="parallel")  # type: ignore[arg-type]
Crew(tasks=tasks, router=3)  # type: ignore[arg-type]
Agent(role="a", goal="b", backstory="c", llm=3)  # type: ignore[arg-type]
Agent(role="a", goal="b", backstory="c", memory="yes")  # type: ignore[arg-type]
Agent(role="a", goal="b", backstory="c", knowledge=3)  # type: ignore[arg-type]
Task(description="a", expected_output="b", agnet=clerk)  # type: ignore[call-arg]
"""


def test_a_users_program_and_the_typed_pages_of_the_docs_pass_strict_mypy():
    Path("program.py").write_text(PROGRAM)
    for page in ("hooks", "projects"):
        text = (Path(__file__).parents[1] / f"docs/{page}.md").read_text(encoding="utf-8")
        examples = re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        assert examples
        Path(f"{page}_page.py").write_text("\n".join(examples))
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "."]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
