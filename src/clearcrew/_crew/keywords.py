"""What Agent, Task, Step and Crew accept, for type checkers only.

A keyword takes more than its field holds: `tools=` takes any sequence of functions, and `.tools` is a list of
tools. `definitions.py` describes each one, and a test checks that the two files name the same keywords.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypedDict

from pydantic import BaseModel

from clearcrew._agent.llm import BaseLLM
from clearcrew._crew.definitions import AgentDefinition, BaseTask, Process, RouterFunction
from clearcrew._runtime.budget import Budget
from clearcrew._runtime.config import JournalLike
from clearcrew._runtime.hooks import Span
from clearcrew.knowledge._knowledge import Knowledge, KnowledgeSources
from clearcrew.knowledge._memory import Memory
from clearcrew.models._embed import EmbedderLike
from clearcrew.models._model import Model
from clearcrew.routing import Router
from clearcrew.tools._base import BaseTool
from clearcrew.tools._mcp import MCPServer


class LangChainModel(Protocol):
    def invoke(self, input: Any, /) -> Any: ...


class ForeignTool(Protocol):
    """A tool of LangChain's or CrewAI's."""

    name: str
    description: str


LLMLike = str | BaseLLM | Model | LangChainModel
ToolLike = BaseTool | Callable[..., Any] | ForeignTool


class AgentKeywords(TypedDict, total=False):
    role: str
    goal: str
    backstory: str
    llm: LLMLike | None
    tools: Sequence[ToolLike] | None
    allow_delegation: bool
    delegates_to: Sequence[AgentDefinition | str] | None
    mcps: Sequence[MCPServer | str]
    allow_code_execution: bool
    code_execution_mode: Literal["safe", "unsafe"]
    reasoning: bool
    memory: Memory | bool | None
    knowledge: Knowledge | KnowledgeSources | None
    knowledge_sources: KnowledgeSources | None
    embedder: EmbedderLike | None
    max_iter: int
    max_retry_limit: int | None
    max_rpm: int | None
    respect_context_window: bool
    max_execution_time: float | None
    step_callback: Callable[[Any], Any] | None
    verbose: bool | int
    config: Mapping[str, Any] | None


class AskOptions(TypedDict, total=False):
    accept: Sequence[str]
    session: str | None
    metadata: Mapping[str, Any] | None
    deps: Any


class _BaseTaskKeywords(TypedDict, total=False):
    name: str | None
    description: str
    reads: Sequence[str] | None
    context: Sequence[BaseTask | str] | BaseTask | None
    when: Callable[..., Any] | None
    required: bool
    internal: bool
    fallback: bool
    async_execution: bool
    output_file: str | Path | None
    callback: Callable[[Any], Any] | None
    budget: Budget | None
    config: Mapping[str, Any] | None


class TaskKeywords(_BaseTaskKeywords, total=False):
    expected_output: str
    agent: AgentDefinition | None
    tools: Sequence[ToolLike] | None
    must_use: Sequence[ToolLike | str]
    output_pydantic: type[BaseModel] | None
    output_json: type[BaseModel] | None
    human_input: bool
    markdown: bool
    guardrail: Callable[[Any], Any] | str | None
    guardrails: Sequence[Callable[[Any], Any] | str] | None
    guardrail_max_retries: int
    for_each: BaseTask | str | None
    batch_size: int
    at_once: int


class StepKeywords(_BaseTaskKeywords, total=False):
    idempotent: bool
    read_only: bool


class CrewKeywords(TypedDict, total=False):
    name: str | None
    agents: Sequence[AgentDefinition]
    tasks: Sequence[BaseTask]
    process: Process | Literal["sequential", "hierarchical"]
    manager_llm: LLMLike | None
    manager_agent: AgentDefinition | None
    router: Router | RouterFunction | None
    merge: Literal["model", "sections"] | Callable[[Any], Any]
    review: bool
    budget: Budget
    max_rpm: int | None
    planning: bool
    planning_llm: LLMLike | None
    memory: Memory | bool | None
    knowledge: Knowledge | KnowledgeSources | None
    knowledge_sources: KnowledgeSources | None
    embedder: EmbedderLike | None
    watch: Sequence[str]
    deps: Any
    max_history: int | None
    checks: Sequence[Callable[[Span], Any]]
    strict: bool
    accept: Sequence[str]
    journal: JournalLike
    verbose: bool | int
    step_callback: Callable[[Any], Any] | None
    task_callback: Callable[[Any], Any] | None
    before_kickoff_callbacks: Sequence[Callable[[Any], Any]]
    after_kickoff_callbacks: Sequence[Callable[[Any], Any]]
    config: Mapping[str, Any] | None
