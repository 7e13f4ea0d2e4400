"""What a user writes: the fields of an agent, a task and a crew.

A definition holds no run state, so many runs can share it. The engine reads only these classes, and the
public classes in `api.py` add the methods that start the engine.
"""

from __future__ import annotations

import enum
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Protocol, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    GetPydanticSchema,
    InstanceOf,
    model_validator,
)

from clearcrew._agent.llm import BaseLLM
from clearcrew._agent.parts import placeholders
from clearcrew._crew.definition_base import Definition
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.latest import latest_of
from clearcrew._crew.outputs import CrewOutput, TaskOutput
from clearcrew._runtime.accept import read_accepted
from clearcrew._runtime.budget import Budget
from clearcrew._runtime.config import RunConfig
from clearcrew._runtime.scope import Scope
from clearcrew.journal import Journal
from clearcrew.knowledge._knowledge import Knowledge, KnowledgeSources
from clearcrew.knowledge._memory import Memory
from clearcrew.models._embed import EmbedderLike
from clearcrew.routing import Router
from clearcrew.tools._adapters import as_tool
from clearcrew.tools._base import BaseTool

if TYPE_CHECKING:
    from clearcrew.tools._mcp import MCPServer
else:
    MCPServer = object  # its module loads only when an agent has a server

OPEN_ANSWER = "Your answer."
"""The `expected_output` of a request that has none. Records hold it, so a prompt says `ANY_ANSWER` in its place."""

_OLDER_MEMORY = "long_term_memory", "short_term_memory", "entity_memory", "external_memory"

RouterFunction = Callable[[dict[str, Any]], Sequence[str] | Awaitable[Sequence[str] | None] | None]


def _to_llm(llm: Any) -> Any:
    if llm is None or isinstance(llm, str | BaseLLM):
        return llm
    from clearcrew._agent.foreign import as_llm

    return as_llm(llm)


def _to_server(server: Any) -> Any:
    from clearcrew.tools._mcp import as_server

    return as_server(server)


def _to_names(reads: Any) -> Any:
    return [reads] if isinstance(reads, str) else reads


def _to_tool_names(tools: Any) -> Any:
    given = tools if isinstance(tools, list | tuple) else [tools] if tools else []
    return list(dict.fromkeys(tool if isinstance(tool, str) else as_tool(tool).name for tool in given))


def _to_context(context: Any) -> Any:
    """Left out, `context` stays None and means every earlier output. Given as None, it means none, as in CrewAI."""
    if context is None:
        return []
    return [context] if isinstance(context, str | BaseTask) else context


T = TypeVar("T")
# The kickoff checks these fields. Pydantic's SkipValidation would still spend start-up time on their schemas.
_Unchecked = Annotated[T, GetPydanticSchema(lambda *_: {"type": "any"})]
_LLMField = Annotated[str | BaseLLM | None, BeforeValidator(_to_llm)]
_ToolsField = Annotated[
    list[Annotated[BaseTool, BeforeValidator(as_tool)]], BeforeValidator(lambda tools: tools or [])
]


class AgentDefinition(Definition):
    _needless: ClassVar[Mapping[str, str]] = {
        "cache": "A tool runs each time that it is called; cache inside the tool.",
        "function_calling_llm": "The agent's own llm calls its tools.",
        "max_reasoning_attempts": "reasoning=True plans once.",
        "multimodal": "Any agent gets the images that its task reads.",
        "guardrail_max_retries": "Put it on the task.",
    }
    _unsupported: ClassVar[Mapping[str, str]] = {
        "inject_date": "Pass the date as an input, so that the run can be replayed.",
        **dict.fromkeys(
            ["system_template", "prompt_template", "response_template"], "Put the words in the backstory."
        ),
        "guardrail": "Put the guardrail on the task.",
        "max_tokens": "Use LLM(max_tokens=).",
    }

    role: str = Field(description="The agent's job title, which also names it in the journal.")
    goal: str = Field(description="What the agent is for. Coworkers read it to decide whom to ask.")
    backstory: str = Field(description="What the agent knows, and how it works.")
    llm: _LLMField = Field(
        default=None, description="A model's name, an LLM, a Model or a LangChain chat model."
    )
    tools: _ToolsField = Field(
        default_factory=list, description="Functions and tools that the agent may call."
    )
    allow_delegation: bool = Field(
        default=False, description="Whether the agent may ask any other member of its crew."
    )
    delegates_to: list[AgentDefinition | str] | None = Field(
        default=None, repr=False, description="The only agents, or roles, that the agent may ask."
    )
    mcps: list[Annotated[MCPServer, BeforeValidator(_to_server)]] = Field(
        default_factory=list, description="MCP servers, or their URLs, whose tools the agent may call."
    )
    allow_code_execution: bool = Field(
        default=False, description="Whether the agent gets the RunPython tool."
    )
    code_execution_mode: Literal["safe", "unsafe"] = Field(
        default="safe", description='"unsafe" runs code with no sandbox.'
    )
    reasoning: bool = Field(
        default=False, description="Whether the agent writes a plan before it starts, in one more call."
    )
    memory: _Unchecked[Memory | bool | None] = Field(
        default=False, description="True or a Memory, to recall earlier runs. The default is the crew's."
    )
    knowledge: _Unchecked[Knowledge | KnowledgeSources | None] = Field(
        default=None, description="A Knowledge to search for each task, besides the crew's."
    )
    knowledge_sources: _Unchecked[KnowledgeSources | None] = Field(
        default=None, description="Knowledge sources or file paths to search for each task."
    )
    embedder: _Unchecked[EmbedderLike | None] = Field(
        default=None,
        exclude=True,
        repr=False,
        description="For the agent's own knowledge and memory. The default is the crew's.",
    )
    max_iter: int = Field(
        default=25, ge=1, description="How many turns may call tools before the agent must answer."
    )
    max_retry_limit: int | None = Field(
        default=None,
        ge=0,
        description="How often a failed model call is retried. The default is the LLM's max_retries.",
    )
    max_rpm: int | None = Field(
        default=None, ge=1, description="The most requests a minute to the agent's model."
    )
    respect_context_window: bool = Field(
        default=True, description="Whether old tool results are shortened when the model's context is full."
    )
    max_execution_time: float | None = Field(
        default=None, gt=0, description="The most seconds for one task or delegation."
    )
    step_callback: Callable[..., Any] | None = Field(
        default=None, description="Is called after each of the agent's replies."
    )
    verbose: bool | int = Field(default=False, description="Whether to show the run's progress on stderr.")

    def model_post_init(self, _: Any) -> None:
        if self.allow_code_execution and not any(tool.name == "run_python" for tool in self.tools):
            from clearcrew.tools import RunPython

            self.tools.append(RunPython(unsafe=self.code_execution_mode == "unsafe"))

    @property
    def _placeholders(self) -> list[str]:
        """The inputs that the agent's own texts name."""
        return placeholders(self.role, self.backstory, self.goal)

    def __repr__(self) -> str:
        return f"Agent(role={self.role.strip()!r})"


class BaseTask(Definition):
    """Anything that can stand in a crew's list of tasks."""

    name: str | None = Field(
        default=None, description="The name in the journal, in `context` and for the manager."
    )
    description: str = Field(default="", description="What the task does. The manager chooses tasks by it.")
    reads: Annotated[list[str] | None, BeforeValidator(_to_names)] = Field(
        default=None, description="Inputs that the task gets whole, besides those that its text names."
    )
    context: Annotated[list[BaseTask | str] | None, BeforeValidator(_to_context)] = Field(
        default=None,
        repr=False,
        description="The tasks whose outputs it gets. The default is every earlier output.",
    )
    when: Callable[..., Any] | None = Field(
        default=None,
        description="A function of inputs and earlier outputs, by name. If it is false, the task is skipped.",
    )
    required: bool = Field(
        default=False, description="Whether the task runs even if the manager does not choose it."
    )
    internal: bool = Field(
        default=False,
        description="Whether the output is only for the manager and other tasks, not the reply.",
    )
    fallback: bool = Field(default=False, description="Whether the task runs only when no other task fits.")
    async_execution: bool = Field(
        default=False, description="Whether the task runs at once with its async neighbours."
    )
    output_file: str | Path | None = Field(
        default=None, description="A file to write the output to. It may name inputs."
    )
    callback: Callable[..., Any] | None = Field(default=None, description="Is called with the TaskOutput.")
    budget: Budget | None = Field(default=None, description="Limits on this task, within the crew's.")

    @property
    def output(self) -> TaskOutput | None:
        """What the caller's own latest kickoff gave for this task."""
        return latest_of(self).output_of(self)


class TaskDefinition(BaseTask):
    _renamed: ClassVar[Mapping[str, str]] = {"max_retries": "guardrail_max_retries"}

    description: str = Field(description="What to do. `{name}` stands for an input.")
    expected_output: str = Field(description="What a good answer looks like.")
    agent: AgentDefinition | None = Field(
        default=None, description="Who does the task. Without one, the manager delegates it."
    )
    tools: _ToolsField = Field(
        default_factory=list, description="Tools for this task, in place of the agent's."
    )
    must_use: Annotated[list[str], BeforeValidator(_to_tool_names)] = Field(
        default_factory=list,
        description="Tools, or their names, that must succeed, here or in a delegation, before an answer counts.",
    )
    output_pydantic: type[BaseModel] | None = Field(
        default=None, description="The answer's type, given as `.pydantic`."
    )
    output_json: type[BaseModel] | None = Field(
        default=None, description="The answer's type, given as `.json_dict`."
    )
    human_input: bool = Field(default=False, description="Whether a person must approve the output.")
    markdown: bool = Field(default=False, description="Whether to ask for Markdown.")
    guardrail: Callable[..., Any] | str | None = Field(
        default=None,
        description="A rule in words, or a function from the TaskOutput to (True, value) or (False, feedback).",
    )
    guardrails: list[Callable[..., Any] | str] | None = Field(
        default=None, description="Several guardrails, in order."
    )
    guardrail_max_retries: int = Field(
        default=3, ge=0, description="How often a rejected answer is asked for again."
    )
    for_each: BaseTask | str | None = Field(
        default=None,
        repr=False,
        description="An input or task with a list. The task gives one result for each item.",
    )
    batch_size: int = Field(default=20, ge=1, description="With `for_each`: items in one model call.")
    at_once: int = Field(default=16, ge=1, description="With `for_each`: batches that run at the same time.")

    @property
    def _output_type(self) -> type[BaseModel] | None:
        return self.output_pydantic or self.output_json

    @property
    def _condition(self) -> Callable[[TaskOutput], Any] | None:
        """That of a ConditionalTask."""
        return None

    def __repr__(self) -> str:
        return f"Task({self.name or self.description.strip()[:40]!r})"


class StepDefinition(BaseTask):
    function: Callable[..., Any] = Field(
        description="Sync or async. Its parameters name inputs and earlier tasks."
    )
    idempotent: bool = Field(
        default=False, description="Whether the function may run again, unasked, after a crash."
    )
    read_only: bool = Field(
        default=False,
        description="Whether the function has no side effect, so it may run again, and in `eval`.",
    )

    def __repr__(self) -> str:
        return f"Step({self.name or getattr(self.function, '__name__', 'step')!r})"


class Process(enum.StrEnum):
    """How a crew's tasks are chosen.

    Attributes:
        sequential: Every task runs, in order.
        hierarchical: A manager chooses the tasks that a request needs.
    """

    sequential = "sequential"
    hierarchical = "hierarchical"


class CrewDefinition(Definition):
    _agent_class: ClassVar[type[AgentDefinition]]  # the public one, as hooks get to see the default manager
    _needless: ClassVar[Mapping[str, str]] = {
        "cache": "A tool runs each time that it is called; cache inside the tool.",
        **dict.fromkeys(_OLDER_MEMORY, "It turns on memory=True, which is one store, kept with the journal."),
        "function_calling_llm": "Each agent's own llm calls its tools.",
        "output_log_file": "Every run is in the journal: see `clearcrew show last`.",
        "share_crew": "Nothing is ever sent to anyone.",
        "stream": "Use `async for event in crew.stream(inputs)`.",
        "chat_llm": "There is no chat command.",
        "full_output": "The result always has every task's output.",
        "tracing": "Every run is in the journal: see `clearcrew show last`.",
    }

    name: str | None = Field(
        default=None, description="The name of the crew's runs in the journal, and of its queue."
    )
    agents: list[AgentDefinition] = Field(
        default_factory=list, description="Agents who can be asked, besides those that the tasks name."
    )
    tasks: list[InstanceOf[BaseTask]] = Field(default_factory=list, description="Tasks and Steps, in order.")
    process: Process = Field(default=Process.sequential, description='"sequential" or "hierarchical".')
    manager_llm: _LLMField = Field(
        default=None,
        description="The manager's model. The default is the first agent's, where that is safe.",
    )
    manager_agent: AgentDefinition | None = Field(
        default=None, description="An agent of your own to be the manager."
    )
    router: InstanceOf[Router] | RouterFunction | None = Field(
        default=None,
        description="Chooses tasks before the manager is asked: a Router, or a function of the inputs.",
    )
    merge: Literal["model", "sections"] | Callable[..., Any] = Field(
        default="model",
        description="How several answers become one: by a model, under headings, or by a function.",
    )
    review: bool = Field(
        default=False, description="Whether the manager reads the answers, and may send them back."
    )
    budget: Budget = Field(default_factory=Budget, description="Limits on a run.")
    max_rpm: int | None = Field(default=None, ge=1, description="The most requests a minute to each model.")
    planning: bool = Field(default=False, description="Whether one call first writes a plan for each task.")
    planning_llm: _LLMField = Field(
        default=None, description="The planner's model. The default is the manager's."
    )
    memory: _Unchecked[Memory | bool | None] = Field(
        default=False, description="True or a Memory, to keep outputs and recall them in later runs."
    )
    knowledge: _Unchecked[Knowledge | KnowledgeSources | None] = Field(
        default=None, description="A Knowledge that every agent searches."
    )
    knowledge_sources: _Unchecked[KnowledgeSources | None] = Field(
        default=None, description="Knowledge sources or file paths that every agent searches."
    )
    embedder: _Unchecked[EmbedderLike | None] = Field(
        default=None,
        exclude=True,
        repr=False,
        description="For knowledge and memory that name no embedder of their own.",
    )
    watch: list[str] = Field(default_factory=list, description="Terms that must not be lost between tasks.")
    deps: Any = Field(
        default=None,
        exclude=True,
        description="Live objects for `current().deps`, or a function that makes them from a run's metadata.",
    )
    max_history: int | None = Field(
        default=None,
        ge=0,
        description="The most characters of a session's earlier turns that agents get word for word. Older ones "
        "are summed up. The default is 24,000, or 4,000 for the embedded model. With 0, agents get none.",
    )
    checks: list[Callable[..., Any]] = Field(
        default_factory=list, description="Functions that are given each Span, and may return an objection."
    )
    strict: bool = Field(default=False, description="Whether warnings and degrading findings are errors.")
    accept: Annotated[list[str], BeforeValidator(read_accepted)] = Field(
        default_factory=list, description="Findings that give `degraded` and a result, and not an error."
    )
    journal: Journal | str | os.PathLike[str] | None = Field(
        default=None,
        description="A Journal or its location. The default is CLEARCREW_JOURNAL, or a local file.",
    )
    verbose: bool | int = Field(default=False, description="Whether to show the run's progress on stderr.")
    step_callback: Callable[..., Any] | None = Field(
        default=None,
        description="Is called after each reply of an agent that has no step_callback of its own.",
    )
    task_callback: Callable[..., Any] | None = Field(
        default=None, description="Is called with each TaskOutput."
    )
    before_kickoff_callbacks: list[Callable[..., Any]] = Field(
        default_factory=list, description="Functions that are given the inputs, and may return new ones."
    )
    after_kickoff_callbacks: list[Callable[..., Any]] = Field(
        default_factory=list, description="Functions that are given the CrewOutput, and may return a new one."
    )

    @model_validator(mode="before")
    @classmethod
    def _turn_on_older_memory(cls, given: Any) -> Any:
        if any(map(given.get, _OLDER_MEMORY)):
            return given | {"memory": given.get("memory") or True}
        return given

    @property
    def _all_agents(self) -> list[AgentDefinition]:
        assigned = [task.agent for task in self.tasks if isinstance(task, TaskDefinition)]
        return list(dict.fromkeys(filter(None, [*self.agents, *assigned, self.manager_agent])))

    def __repr__(self) -> str:
        return f"Crew({self.name or 'crew'!r}, {self.process}, {len(self.tasks)} tasks)"


class PreparedKickoff(Protocol):
    """A crew with its inputs, checked and ready to run."""

    inputs: Inputs
    config: RunConfig

    async def run_within(self, scope: Scope) -> CrewOutput: ...


class AgentTool(BaseTool):
    """An agent, offered as a tool. In a run, calling it is a delegation. Outside a run, `ask` is called."""

    agent: InstanceOf[AgentDefinition]
    ask: Callable[[str], str]
    has_default_description: bool = False

    def _run(self, task: str, expected_output: str = OPEN_ANSWER) -> str:
        return self.ask(f"{task}\n{expected_output}")


class CrewTool(BaseTool):
    """A crew, offered as a tool. In a run, calling it is a delegation. Outside a run, `ask` is called."""

    crew: InstanceOf[CrewDefinition]
    prepare: Callable[[Mapping[str, Any]], PreparedKickoff]
    ask: Callable[[Mapping[str, Any]], str]

    def _run(self, **inputs: Any) -> str:
        return self.ask(inputs)
