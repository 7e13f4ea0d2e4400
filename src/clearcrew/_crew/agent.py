"""Who does the work."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from clearcrew._agent import words
from clearcrew._agent.llm import BaseLLM, Messages, read_messages
from clearcrew._agent.prompt import unfilled
from clearcrew._crew.definition import Definition
from clearcrew._crew.outputs import AgentOutput
from clearcrew._crew.team_tools import AgentTool
from clearcrew._runtime.bridge import run_sync
from clearcrew.tools._adapters import as_tool
from clearcrew.tools._base import BaseTool

Tools = Annotated[
    list[Annotated[BaseTool, BeforeValidator(as_tool)]], BeforeValidator(lambda tools: tools or [])
]


def _as_llm(llm: Any) -> Any:
    if llm is None or isinstance(llm, str | BaseLLM):
        return llm
    from clearcrew._agent.foreign import as_llm

    return as_llm(llm)


Llm = Annotated[Any, AfterValidator(_as_llm)]


def _as_server(server: Any) -> Any:
    from clearcrew.tools._mcp import MCPServer, MCPServerHTTP

    if isinstance(server, str):
        return MCPServerHTTP(server)
    if not isinstance(server, MCPServer):
        raise ValueError("give a URL, or an MCPServerStdio or MCPServerHTTP from clearcrew.tools")
    return server


class Agent(Definition):
    """A role, with its own model and tools."""

    _unsupported: ClassVar[Mapping[str, str]] = {
        "cache": "A tool runs each time that it is called; cache inside the tool.",
        "function_calling_llm": "The agent's own llm calls its tools.",
        "embedder": "Knowledge and memory use the local embedding model, or full-text search.",
        "max_reasoning_attempts": "reasoning=True plans once.",
        "multimodal": "Any agent gets the images that its task reads.",
        "inject_date": "Pass the date as an input, so that the run can be replayed.",
        **dict.fromkeys(
            ["system_template", "prompt_template", "response_template"], "Put the words in the backstory."
        ),
        **dict.fromkeys(["guardrail", "guardrail_max_retries"], "Put the guardrail on the task."),
        "max_tokens": "Use LLM(max_tokens=).",
    }

    role: str
    goal: str
    backstory: str
    llm: Llm = None
    tools: Tools = Field(default_factory=list)
    allow_delegation: bool = False
    delegates_to: list[Agent | str] | None = Field(default=None, repr=False)
    mcps: list[Annotated[Any, AfterValidator(_as_server)]] = Field(default_factory=list)
    allow_code_execution: bool = False
    code_execution_mode: Literal["safe", "unsafe"] = "safe"
    reasoning: bool = False
    memory: Any = False
    knowledge: Any = None
    knowledge_sources: Any = None
    max_iter: int = Field(default=25, ge=1)
    max_retry_limit: int | None = Field(default=None, ge=0)
    max_rpm: int | None = Field(default=None, ge=1)
    respect_context_window: bool = True
    max_execution_time: float | None = Field(default=None, gt=0)
    step_callback: Callable[..., Any] | None = None
    verbose: bool | int = False

    def model_post_init(self, _: Any) -> None:
        if self.allow_code_execution and not any(tool.name == "run_python" for tool in self.tools):
            from clearcrew.tools import RunPython

            self.tools.append(RunPython(unsafe=self.code_execution_mode == "unsafe"))

    def as_tool(self, name: str | None = None, description: str | None = None) -> BaseTool:
        """This agent as a tool for another. Calling it is a delegation."""
        role = unfilled(self.role)
        return AgentTool(
            agent=self, name=name or role, description=description or f"Ask the {role}: {self.goal.strip()}"
        )

    def kickoff(self, messages: Messages, response_format: type[BaseModel] | None = None) -> AgentOutput:
        """Put a request to this agent, with no crew."""
        return run_sync(self.akickoff(messages, response_format))

    async def akickoff(
        self, messages: Messages, response_format: type[BaseModel] | None = None
    ) -> AgentOutput:
        from clearcrew._crew.crew import Crew  # a crew is made of agents, so this cannot come first
        from clearcrew._crew.task import Task

        read = read_messages(messages)
        request = "\n\n".join(m.content if len(read) == 1 else f"{m.role}: {m.content}" for m in read)
        task = Task(
            description="{request}",
            expected_output="Your answer.",
            agent=self,
            output_pydantic=response_format,
        )
        output = await Crew(name=unfilled(self.role), tasks=[task]).akickoff({"request": request})
        return AgentOutput(**vars(output), agent_role=self.role)

    def execute_task(self, task: Any, context: str | None = None, tools: Any = None) -> str:
        return str(task.execute_sync(self, context, tools).raw)

    kickoff_async = akickoff

    @property
    def _persona(self) -> str:
        """A template for the system message."""
        return _persona_of(self.role, self.goal, self.backstory)

    def __repr__(self) -> str:
        return f"Agent(role={self.role.strip()!r})"


@lru_cache(maxsize=1024)
def _persona_of(role: str, goal: str, backstory: str) -> str:
    return words.ROLE.format(role=role.strip(), goal=goal.strip(), backstory=backstory.strip())
