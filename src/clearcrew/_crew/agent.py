"""Who does the work."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from clearcrew._agent import words
from clearcrew._agent.llm import BaseLLM
from clearcrew._crew.definition import Definition
from clearcrew.tools._base import BaseTool, as_tool

Tools = Annotated[
    list[Annotated[BaseTool, BeforeValidator(as_tool)]], BeforeValidator(lambda tools: tools or [])
]


class Agent(Definition):
    """A role, with its own model and tools."""

    _unsupported: ClassVar[Mapping[str, str]] = {
        "cache": "A tool runs each time that it is called; cache inside the tool.",
        "function_calling_llm": "The agent's own llm calls its tools.",
        "memory": "Pass what the agent should know as an input.",
        "reasoning": "Add a planning task, or use a model that reasons.",
    }

    role: str
    goal: str
    backstory: str
    llm: BaseLLM | str | None = None
    tools: Tools = Field(default_factory=list)
    allow_delegation: bool = False
    max_iter: int = Field(default=25, ge=1)
    max_retry_limit: int | None = Field(default=None, ge=0)
    max_rpm: int | None = Field(default=None, ge=1)
    respect_context_window: bool = True
    max_execution_time: float | None = Field(default=None, gt=0)
    step_callback: Callable[..., Any] | None = None
    verbose: bool | int = False

    @property
    def _persona(self) -> str:
        """A template for the system message."""
        return words.ROLE.format(
            role=self.role.strip(), goal=self.goal.strip(), backstory=self.backstory.strip()
        )

    def __repr__(self) -> str:
        return f"Agent(role={self.role.strip()!r})"
