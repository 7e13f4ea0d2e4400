"""Agent, Task and Crew as users get them: the definitions, with the methods that run them."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, overload

from pydantic import BaseModel, Field

import clearcrew._prompts as prompts
from clearcrew._agent.llm import LLM
from clearcrew._agent.messages import Messages, read_messages
from clearcrew._agent.parts import placeholders, tag_placeholders
from clearcrew._crew.chat import with_messages
from clearcrew._crew.definitions import (
    OPEN_ANSWER,
    AgentDefinition,
    AgentTool,
    BaseTask,
    CrewDefinition,
    CrewTool,
    StepDefinition,
    TaskDefinition,
)
from clearcrew._crew.for_each import run_each
from clearcrew._crew.kickoff import CrewKickoff
from clearcrew._crew.latest import latest_of, start_latest
from clearcrew._crew.outputs import AgentOutput, CrewOutput, TaskOutput
from clearcrew._crew.plan import task_names
from clearcrew._crew.retrieval import reset_memories
from clearcrew._help import document_fields
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.config import (
    RerunFrom,
    current_overrides,
    override_runs,
    replayed_record,
    resolve_journal,
)
from clearcrew._runtime.current import current_scope
from clearcrew._runtime.deps import require_deps
from clearcrew._runtime.stream import Event
from clearcrew._runtime.user_code import function_name
from clearcrew._text import clip
from clearcrew._types import UsageMetrics
from clearcrew.errors import SetupError
from clearcrew.journal import NO_LABELS, JournalReader, Labels, read_labels
from clearcrew.tools._adapters import as_tool
from clearcrew.tools._base import BaseTool

if TYPE_CHECKING:
    from clearcrew._crew.check import Check
    from clearcrew._crew.keywords import (
        AgentKeywords,
        AskOptions,
        CrewKeywords,
        StepKeywords,
        TaskKeywords,
        ToolLike,
    )

M = TypeVar("M", bound=BaseModel)
InputValues = Mapping[str, Any] | None
Metadata = Mapping[str, Any] | None


@document_fields
class Agent(AgentDefinition):
    """A role, with its own model and tools."""

    if TYPE_CHECKING:

        def __init__(self, **keywords: Unpack[AgentKeywords]) -> None: ...

    def as_tool(self, name: str | None = None, description: str | None = None) -> BaseTool:
        """This agent as a tool for another. Calling it is a delegation."""
        role = tag_placeholders(self.role)
        return AgentTool(
            name=name or role,
            description=description or prompts.ASK_AGENT.format(role=role, goal=self.goal.strip()),
            has_default_description=not description,
            agent=self,
            ask=lambda request: self.kickoff(request).raw,
        )

    @overload
    def kickoff(
        self, messages: Messages, response_format: None = None, **options: Unpack[AskOptions]
    ) -> AgentOutput[None]: ...
    @overload
    def kickoff(
        self, messages: Messages, response_format: type[M], **options: Unpack[AskOptions]
    ) -> AgentOutput[M]: ...
    def kickoff(
        self,
        messages: Messages,
        response_format: type[BaseModel] | None = None,
        **options: Unpack[AskOptions],
    ) -> AgentOutput[Any]:
        """Put a request to this agent, with no crew. With `response_format`, `.pydantic` has that type.

        `accept` is as for a `Crew`, and `session`, `metadata` and `deps` are as for its `kickoff`.
        """
        return run_sync(self._ask(messages, response_format, **options))

    @overload
    async def akickoff(
        self, messages: Messages, response_format: None = None, **options: Unpack[AskOptions]
    ) -> AgentOutput[None]: ...
    @overload
    async def akickoff(
        self, messages: Messages, response_format: type[M], **options: Unpack[AskOptions]
    ) -> AgentOutput[M]: ...
    async def akickoff(
        self,
        messages: Messages,
        response_format: type[BaseModel] | None = None,
        **options: Unpack[AskOptions],
    ) -> AgentOutput[Any]:
        """As `kickoff`, without blocking the event loop."""
        return await self._ask(messages, response_format, **options)

    kickoff_async = akickoff

    def execute_task(
        self, task: Task, context: str | None = None, tools: Sequence[ToolLike] | None = None
    ) -> str:
        """Do one task alone, and return the output's text."""
        return task.execute_sync(self, context, tools).raw

    async def _ask(
        self,
        messages: Messages,
        response_format: type[BaseModel] | None,
        *,
        accept: Sequence[str] = (),
        session: str | None = None,
        metadata: Metadata = None,
        deps: Any = None,
    ) -> AgentOutput[Any]:
        task = Task(
            description="{request}", expected_output=OPEN_ANSWER, agent=self, output_pydantic=response_format
        )
        crew = Crew(name=tag_placeholders(self.role), tasks=[task], accept=accept)
        output = await crew.akickoff(_request_inputs(messages), session=session, metadata=metadata, deps=deps)
        return AgentOutput(**vars(output), agent_role=self.role)


def _request_inputs(messages: Messages) -> dict[str, Any]:
    """Format 1 recorded several messages as one text, and without their images."""
    scope = current_scope()
    record = scope.record if scope else replayed_record()
    if not (record and record.row.attributes.format == 1):
        return with_messages("request", messages)
    read = read_messages(messages)
    return {"request": "\n\n".join(f"{m.role}: {m.content}" for m in read) if read[1:] else read[0].content}


@document_fields
class Task(TaskDefinition):
    """A job for an agent."""

    if TYPE_CHECKING:
        agent: Agent | None

        def __init__(self, **keywords: Unpack[TaskKeywords]) -> None: ...

    def execute_sync(
        self, agent: Agent | None = None, context: str | None = None, tools: Sequence[ToolLike] | None = None
    ) -> TaskOutput:
        """Run this task alone, with its texts as they stand."""
        alone = self.model_copy(
            update={"agent": agent or self.agent, "context": [], "reads": ["context"] if context else []}
        )
        alone.tools = [as_tool(tool) for tool in tools or self.tools]
        names = placeholders(self.description, self.expected_output) + (
            alone.agent._placeholders if alone.agent else []
        )
        inputs = {name: f"{{{name}}}" for name in names}
        if context:
            inputs["context"] = context
        [output] = Crew(tasks=[alone]).kickoff(inputs).tasks_output
        start_latest([self], names={self: output.name}, outputs={output.name: output})
        return output


@document_fields
class ConditionalTask(Task):
    """A task that runs only if its `condition` holds."""

    condition: Callable[[TaskOutput], Any] = Field(
        description="A function of the output of the last task that ran."
    )

    if TYPE_CHECKING:

        def __init__(
            self, *, condition: Callable[[TaskOutput], Any], **keywords: Unpack[TaskKeywords]
        ) -> None: ...

    @property
    def _condition(self) -> Callable[[TaskOutput], Any]:
        return self.condition


@document_fields
class Step(StepDefinition):
    """A function, wherever a task can stand. Its parameters name the inputs and earlier outputs that it gets."""

    def __init__(self, function: Callable[..., Any], **keywords: Unpack[StepKeywords]) -> None:
        keywords.setdefault("description", (inspect.getdoc(function) or "").partition("\n\n")[0])
        given: dict[str, Any] = {"function": function, **keywords}
        super().__init__(**given)


@document_fields
class Crew(CrewDefinition):
    """A team and its tasks. No run changes it, so one crew can serve many kickoffs at once."""

    _agent_class = Agent

    if TYPE_CHECKING:
        agents: list[Agent]  # type: ignore[assignment]
        manager_agent: Agent | None

        def __init__(self, **keywords: Unpack[CrewKeywords]) -> None: ...

    def kickoff(
        self,
        inputs: InputValues = None,
        run_id: str | None = None,
        *,
        session: str | None = None,
        metadata: Metadata = None,
        deps: Any = None,
    ) -> CrewOutput:
        """Run the crew. A known `run_id` resumes that run, or gives its stored result.

        With a `session`, the run is a turn of that conversation, and agents see the earlier turns. `metadata`
        holds JSON values that say whose run it is. `deps` are live objects for `current().deps`, or a function
        that makes them from the metadata. No model sees any of the three.
        """
        return run_sync(self._prepare(inputs, run_id, read_labels(session, metadata), deps).run())

    async def akickoff(
        self,
        inputs: InputValues = None,
        run_id: str | None = None,
        *,
        session: str | None = None,
        metadata: Metadata = None,
        deps: Any = None,
    ) -> CrewOutput:
        """As `kickoff`, without blocking the event loop."""
        return await self._prepare(inputs, run_id, read_labels(session, metadata), deps).run()

    def stream(
        self,
        inputs: InputValues = None,
        run_id: str | None = None,
        *,
        session: str | None = None,
        metadata: Metadata = None,
        deps: Any = None,
    ) -> AsyncGenerator[Event]:
        """Run the crew, and give its events as they happen, with the answer in pieces. The last has the result."""
        return self._prepare(inputs, run_id, read_labels(session, metadata), deps).stream()

    def kickoff_for_each(
        self,
        inputs: Iterable[InputValues],
        run_id: str | None = None,
        *,
        at_once: int = 1,
        session: str | None = None,
        metadata: Metadata = None,
        deps: Any = None,
    ) -> list[CrewOutput]:
        """A run for each set of inputs, all checked first. The same `run_id` again goes on where it stopped."""
        labels = read_labels(session, metadata)
        return run_sync(
            self._run_each([self._prepare(each, None, labels, deps) for each in inputs], run_id, at_once)
        )

    async def akickoff_for_each(
        self,
        inputs: Iterable[InputValues],
        run_id: str | None = None,
        *,
        at_once: int = 64,
        session: str | None = None,
        metadata: Metadata = None,
        deps: Any = None,
    ) -> list[CrewOutput]:
        """As `kickoff_for_each`, without blocking the event loop."""
        labels = read_labels(session, metadata)
        return await self._run_each(
            [self._prepare(each, None, labels, deps) for each in inputs], run_id, at_once
        )

    async def _run_each(
        self, kickoffs: list[CrewKickoff], run_id: str | None, at_once: int
    ) -> list[CrewOutput]:
        outputs = await run_each(kickoffs, run_id, max(at_once, 1))
        totals = zip(*(output.token_usage.model_dump().values() for output in outputs), strict=True)
        if kickoffs:
            kickoffs[-1].latest.usage = UsageMetrics(*map(sum, totals))
        return outputs

    kickoff_async = akickoff
    kickoff_for_each_async = akickoff_for_each

    def replay(
        self,
        task_id: BaseTask | object,
        inputs: InputValues = None,
        *,
        run_id: str | None = None,
        repeat_effects: bool = False,
        deps: Any = None,
    ) -> CrewOutput:
        """A new run that reuses what came before a task in `run_id`, or in this crew's latest run to reach it."""
        journal = resolve_journal(self.journal)
        start = str(task_id)
        for name, task in zip(task_names(self.tasks), self.tasks, strict=True):
            if task_id is task or str(task_id) == str(task.id):
                start = name
        reader = JournalReader(journal)
        earlier = reader.require(run_id) if run_id else reader.latest_with_task(self.name or "crew", start)
        if earlier is None:
            raise SetupError(f"{journal.location} has no run of this crew to replay. Name one with run_id=.")
        if not run_id and (earlier.row.session or earlier.row.metadata or earlier.row.queue):
            raise SetupError(
                "This crew serves several callers, so its latest run may be anyone's. Name one with run_id=."
            )
        given = dict(inputs or {})
        if not given.keys() >= earlier.inputs.keys():  # the journal may not have those that were redacted
            given = earlier.given_inputs() | given
        kickoff = self._prepare(given, None, Labels(earlier.row.session, earlier.row.metadata), deps)
        require_deps(earlier.row, kickoff.config.deps)
        kickoff.config.rerun = RerunFrom(earlier.run_id, start, repeat_effects)
        return run_sync(kickoff.run())

    def check(self, inputs: InputValues = None) -> Check:
        """Who will see what, and what it should cost. No call is made. Print the result, or read its fields."""
        from clearcrew._crew.check import check_crew

        return check_crew(self, inputs)

    def test(
        self,
        n_iterations: int = 1,
        eval_llm: LLM | str | None = None,
        inputs: InputValues = None,
        *,
        allow: Sequence[str] = (),
    ) -> dict[str, Any]:
        """Run the crew, have a model judge each task's output by its `expected_output`, and print the report.

        The runs have no side effect, except those that `allow` names.
        """
        from clearcrew._eval.evaluation import Evaluation, Variant
        from clearcrew._eval.report import format_report
        from clearcrew._eval.scoring import EvalCase, Judge

        llm = eval_llm or next((agent.llm for agent in self._all_agents), None)
        judges = [
            Judge(tag_placeholders(f"{task.description} {task.expected_output}"), llm, task=name)
            for name, task in zip(task_names(self.tasks), self.tasks, strict=True)
            if isinstance(task, Task)
        ]
        cases = [EvalCase(1, dict(inputs or {}), {})]
        variant = Variant(self.name or "crew", self, check_inputs=self._prepare)
        with override_runs(journal=resolve_journal(self.journal)):
            report = run_sync(Evaluation([variant], cases, judges, n_iterations, allow=allow).run())
        print(format_report(report))
        return report

    def reset_memories(self, command_type: str = "all") -> None:
        """Remove what this crew remembers."""
        reset_memories(self)

    def train(self, *_: Any, **__: Any) -> None:
        """CrewAI's training is not supported. This raises an error that says what to do instead."""
        raise SetupError(
            "There is no training. Put what was learnt in the backstories, or use human_input=True."
        )

    def as_tool(self, name: str | None = None, description: str | None = None) -> BaseTool:
        """This crew as a tool for an agent of another. Its arguments are the crew's inputs."""
        jobs = " ".join(tag_placeholders(task.description) for task in self.tasks)
        return CrewTool(
            name=name or self.name or "crew",
            description=description or clip(jobs, 500),
            crew=self,
            prepare=self._prepare,
            ask=lambda inputs: self.kickoff(inputs).raw,
        )

    @property
    def usage_metrics(self) -> UsageMetrics | None:
        """The usage of the caller's own latest kickoff."""
        return latest_of(self).usage

    def calculate_usage_metrics(self) -> UsageMetrics:
        """As `usage_metrics`, but zero before the first kickoff."""
        return self.usage_metrics or UsageMetrics()

    def _needed_effects(self) -> list[list[str]]:
        steps = [
            (name, task)
            for name, task in zip(task_names(self.tasks), self.tasks, strict=True)
            if isinstance(task, Step)
        ]
        return [[function_name(callback)] for callback in self.before_kickoff_callbacks] + [
            [name, function_name(step.function)] for name, step in steps if not step.read_only
        ]

    def _for_new_run(self) -> Self:
        return self

    def _to_output(self, value: CrewOutput) -> CrewOutput:
        return value

    def _prepare(
        self, inputs: InputValues, run_id: str | None = None, labels: Labels = NO_LABELS, deps: Any = None
    ) -> CrewKickoff:
        if on_kickoff := current_overrides().on_kickoff:
            on_kickoff(self, inputs)
        return CrewKickoff(self, inputs, run_id, labels, deps)
