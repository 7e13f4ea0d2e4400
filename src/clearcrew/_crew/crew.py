"""A team and its tasks."""

from __future__ import annotations

import enum
import os
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field, InstanceOf, model_validator

from clearcrew._agent.prompt import unfilled
from clearcrew._crew.agent import Agent, Llm
from clearcrew._crew.check import Check, check, wanted
from clearcrew._crew.definition import Definition
from clearcrew._crew.kickoff import Kickoff
from clearcrew._crew.outputs import CrewOutput
from clearcrew._crew.plan import names_of
from clearcrew._crew.task import Task, Work
from clearcrew._crew.team_tools import CrewTool
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.budget import Budget
from clearcrew._runtime.config import journal_of, override_run, run_overrides
from clearcrew._runtime.events import Event, events_of
from clearcrew._runtime.opening import recorded_inputs
from clearcrew._runtime.together import together
from clearcrew._text import clip
from clearcrew._types import UsageMetrics
from clearcrew.errors import SetupError
from clearcrew.journal import Journal
from clearcrew.tools import BaseTool

Given = Mapping[str, Any] | None

_OLDER_MEMORY = "long_term_memory", "short_term_memory", "entity_memory", "external_memory"


class Process(enum.StrEnum):
    sequential = "sequential"
    hierarchical = "hierarchical"


class Crew(Definition):
    """A definition that no run changes, so one crew can serve many kickoffs at once."""

    _unsupported: ClassVar[Mapping[str, str]] = {
        "cache": "A tool runs each time that it is called; cache inside the tool.",
        **dict.fromkeys(_OLDER_MEMORY, "It turns on memory=True, which is one store, kept with the journal."),
        "embedder": "Knowledge and memory use the local embedding model, or full-text search.",
        "function_calling_llm": "Each agent's own llm calls its tools.",
        "output_log_file": "Every run is in the journal: see `clearcrew show last`.",
        "share_crew": "Nothing is ever sent to anyone.",
        "stream": "Use `async for event in crew.stream(inputs)`.",
        "chat_llm": "There is no chat command.",
        "full_output": "The result always has every task's output.",
        "tracing": "Every run is in the journal: see `clearcrew show last`.",
    }

    @model_validator(mode="before")
    @classmethod
    def _older_memory(cls, given: Any) -> Any:
        return (
            given | {"memory": given.get("memory") or True} if any(map(given.get, _OLDER_MEMORY)) else given
        )

    name: str | None = None
    agents: list[Agent] = Field(default_factory=list)
    tasks: list[InstanceOf[Work]] = Field(default_factory=list)
    process: Process = Process.sequential
    manager_llm: Llm = None
    manager_agent: Agent | None = None
    router: Callable[..., Any] | None = None
    merge: Literal["model", "sections"] | Callable[..., Any] = "model"
    review: bool = False
    budget: Budget = Field(default_factory=Budget)
    max_rpm: int | None = Field(default=None, ge=1)
    planning: bool = False
    planning_llm: Llm = None
    memory: Any = False
    knowledge: Any = None
    knowledge_sources: Any = None
    watch: list[str] = Field(default_factory=list)
    checks: list[Callable[..., Any]] = Field(default_factory=list)
    strict: bool = False
    journal: Journal | str | os.PathLike[str] | None = None
    verbose: bool | int = False
    step_callback: Callable[..., Any] | None = None
    task_callback: Callable[..., Any] | None = None
    before_kickoff_callbacks: list[Callable[..., Any]] = Field(default_factory=list)
    after_kickoff_callbacks: list[Callable[..., Any]] = Field(default_factory=list)

    def kickoff(self, inputs: Given = None, run_id: str | None = None) -> CrewOutput:
        """Run the crew. A known `run_id` resumes that run, or gives its stored result."""
        return run_sync(self._prepare(inputs, run_id).run())

    async def akickoff(self, inputs: Given = None, run_id: str | None = None) -> CrewOutput:
        return await self._prepare(inputs, run_id).run()

    def stream(self, inputs: Given = None, run_id: str | None = None) -> AsyncGenerator[Event]:
        """Run the crew, and give its events as they happen: replies' text too. The last one has the result."""
        return events_of(self._prepare(inputs, run_id).run)

    def kickoff_for_each(self, inputs: Iterable[Given], *, at_once: int = 1) -> list[CrewOutput]:
        """A run for each set of inputs. All are checked before the first begins."""
        return run_sync(self.akickoff_for_each(inputs, at_once=at_once))

    async def akickoff_for_each(self, inputs: Iterable[Given], *, at_once: int = 64) -> list[CrewOutput]:
        kickoffs = [self._prepare(each, None) for each in inputs]
        outputs = await together(Kickoff.run, kickoffs, at_once=max(at_once, 1))
        totals = zip(*(output.token_usage.model_dump().values() for output in outputs), strict=True)
        self.__dict__["_usage"] = UsageMetrics(*map(sum, totals))
        return outputs

    kickoff_async = akickoff
    kickoff_for_each_async = akickoff_for_each

    def replay(
        self,
        task_id: Any,
        inputs: Given = None,
        *,
        run_id: str | None = None,
        repeat_effects: bool = False,
    ) -> CrewOutput:
        """A new run that reuses what came before a task in `run_id`, or in this crew's latest run to reach it."""
        journal = journal_of(self.journal)
        named = zip(names_of(self.tasks), self.tasks, strict=True)
        task = next(
            (name for name, work in named if task_id is work or str(task_id) == str(work.id)), str(task_id)
        )
        latest = """SELECT r.run_id FROM runs r WHERE r.name = ? ORDER BY EXISTS (SELECT 1 FROM spans s WHERE
            s.run_id = r.run_id AND s.kind = 'task' AND ? IN (s.name, s.span_id)) DESC, started_at DESC LIMIT 1"""
        if not run_id and not (found := journal.sql(latest, [self.name or "crew", task])):
            raise SetupError(f"{journal.location} has no run of this crew to replay. Name one with run_id=.")
        parent = journal._find(run_id or found[0]["run_id"])
        kickoff = self._prepare(recorded_inputs(parent) | dict(inputs or {}), None)
        kickoff.order.details |= {"parent": parent.run_id, "from": task, "repeat_effects": repeat_effects}
        return run_sync(kickoff.run())

    def check(self, inputs: Given = None) -> Check:
        """Who will see what, and what it should cost. No call is made. Print the result, or read its fields."""
        return check(self, inputs)

    def test(self, n_iterations: int = 1, eval_llm: Any = None, inputs: Given = None) -> dict[str, Any]:
        """Run the crew, have a model judge each task's output by its `expected_output`, and print the report."""
        from clearcrew._eval.cases import Case
        from clearcrew._eval.evaluation import Evaluation, Side
        from clearcrew._eval.judge import Judge
        from clearcrew._eval.report import as_text

        tasks = {
            n: work
            for n, work in zip(names_of(self.tasks), self.tasks, strict=True)
            if isinstance(work, Task)
        }
        llm = eval_llm or next((agent.llm for agent in self._everyone()), None)
        judges = [
            Judge(unfilled(f"{task.description} {task.expected_output}"), llm, task=name)
            for name, task in tasks.items()
        ]
        with override_run(journal=journal_of(self.journal)):
            report = run_sync(
                Evaluation(
                    [Side(self.name or "crew", self)], [Case(1, dict(inputs or {}), {})], judges, n_iterations
                ).run()
            )
        print(as_text(report))
        return report

    def reset_memories(self, command_type: str = "all") -> None:
        from clearcrew._crew.recall import reset

        reset(self)

    def train(self, *_: Any, **__: Any) -> None:
        raise SetupError(
            "There is no training. Put what was learnt in the backstories, or use human_input=True."
        )

    def as_tool(self, name: str | None = None, description: str | None = None) -> BaseTool:
        """This crew as a tool for an agent of another. Its arguments are the crew's inputs."""
        jobs = " ".join(unfilled(getattr(work, "description", "")) for work in self.tasks)
        return CrewTool(
            crew=self, name=name or self.name or "crew", description=description or clip(jobs, 500)
        )

    @property
    def usage_metrics(self) -> UsageMetrics | None:
        """The usage of the kickoff that ended last."""
        return self.__dict__.get("_usage")

    def calculate_usage_metrics(self) -> UsageMetrics:
        return self.usage_metrics or UsageMetrics()

    def _wanted(self) -> list[str]:
        return list(dict.fromkeys(wanted(self)))

    def _everyone(self) -> list[Agent]:
        workers = [task.agent for task in self.tasks if isinstance(task, Task)]
        return list(dict.fromkeys(filter(None, [*self.agents, *workers, self.manager_agent])))

    def _prepare(self, inputs: Given, run_id: str | None) -> Kickoff:
        if intercept := run_overrides.get().instead_of_kickoff:
            intercept(self, inputs)
        return Kickoff(self, inputs, run_id)

    def __repr__(self) -> str:
        return f"Crew({self.name or 'crew'!r}, {self.process}, {len(self.tasks)} tasks)"
