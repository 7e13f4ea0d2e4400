"""The work to do."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, Field

from clearcrew._agent.prompt import placeholders
from clearcrew._crew.agent import Agent, Tools
from clearcrew._crew.definition import Definition
from clearcrew._crew.outputs import TaskOutput
from clearcrew._runtime.budget import Budget
from clearcrew._runtime.scope import enclosing
from clearcrew.tools._adapters import as_tool


def _as_list(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str | Work) else value


class Work(Definition):
    """Anything that can stand in a crew's list of tasks."""

    name: str | None = None
    reads: Annotated[list[str] | None, BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = None
    # Left out, it stays None and means every earlier output. Given as None, it means none, as in CrewAI.
    context: Annotated[list[Work | str] | None, BeforeValidator(_as_list)] = Field(default=None, repr=False)
    when: Callable[..., Any] | None = None
    required: bool = False
    async_execution: bool = False
    output_file: str | Path | None = None
    callback: Callable[..., Any] | None = None
    budget: Budget | None = None

    @property
    def output(self) -> TaskOutput | None:
        """Inside a run, its output in that run. Outside, its output in the run that ended last."""
        if scope := enclosing():
            return next((out for out in reversed(scope.run.outputs) if out._work is self), None)
        return self.__dict__.get("_latest")


class Task(Work):
    """A job for an agent."""

    _renamed: ClassVar[Mapping[str, str]] = {"max_retries": "guardrail_max_retries"}

    description: str
    expected_output: str
    agent: Agent | None = None
    tools: Tools = Field(default_factory=list)
    output_pydantic: type[BaseModel] | None = None
    output_json: type[BaseModel] | None = None
    human_input: bool = False
    markdown: bool = False
    guardrail: Callable[..., Any] | str | None = None
    guardrails: list[Callable[..., Any] | str] | None = None
    guardrail_max_retries: int = Field(default=3, ge=0)
    for_each: Work | str | None = Field(default=None, repr=False)
    batch_size: int = Field(default=20, ge=1)
    at_once: int = Field(default=16, ge=1)

    @property
    def _type(self) -> type[BaseModel] | None:
        return self.output_pydantic or self.output_json

    def execute_sync(
        self, agent: Agent | None = None, context: str | None = None, tools: Any = None
    ) -> TaskOutput:
        """Run this task alone, with its texts as they stand."""
        from clearcrew._crew.crew import Crew  # a crew is made of tasks, so this cannot come first

        alone = self.model_copy(
            update={"agent": agent or self.agent, "context": [], "reads": ["context"] if context else []}
        )
        alone.tools = [as_tool(tool) for tool in tools or self.tools]
        texts = [self.description, self.expected_output, alone.agent._persona if alone.agent else ""]
        inputs = {name: f"{{{name}}}" for name in placeholders(*texts)} | (
            {"context": context} if context else {}
        )
        [output] = Crew(tasks=[alone]).kickoff(inputs).tasks_output
        self.__dict__["_latest"] = output
        return output

    def __repr__(self) -> str:
        return f"Task({self.name or self.description.strip()[:40]!r})"


class ConditionalTask(Task):
    """It runs only if `condition` holds for the output of the last task that ran before it."""

    condition: Callable[[TaskOutput], Any]


class Step(Work):
    """A function, wherever a task can stand. Its parameters name the inputs and earlier outputs that it gets."""

    function: Callable[..., Any]
    description: str = ""
    idempotent: bool = True

    def __init__(self, function: Callable[..., Any], **keywords: Any) -> None:
        keywords.setdefault("description", (inspect.getdoc(function) or "").partition("\n\n")[0])
        super().__init__(function=function, **keywords)  # type: ignore[call-arg]

    def __repr__(self) -> str:
        return f"Step({self.name or getattr(self.function, '__name__', 'step')!r})"
