"""Teams of LLM agents, with a manager that really routes and a record of every call."""

from typing import TYPE_CHECKING

from clearcrew._lazy import lazy_exports

if TYPE_CHECKING:
    from clearcrew._agent.llm import LLM, BaseLLM
    from clearcrew._cluster.client import Cluster
    from clearcrew._crew.agent import Agent
    from clearcrew._crew.check import Check
    from clearcrew._crew.crew import Crew, Process
    from clearcrew._crew.outputs import CrewOutput, TaskOutput
    from clearcrew._crew.task import ConditionalTask, Step, Task
    from clearcrew._findings import Finding
    from clearcrew._runtime.budget import Budget
    from clearcrew._runtime.checks import Span
    from clearcrew._runtime.effects import current
    from clearcrew._runtime.events import Event
    from clearcrew._runtime.record import record
    from clearcrew._types import UsageMetrics
    from clearcrew.files import read_file
    from clearcrew.journal import Journal
    from clearcrew.tools import BaseTool, tool

__version__ = "0.1.0"
__all__ = [
    "LLM",
    "Agent",
    "BaseLLM",
    "BaseTool",
    "Budget",
    "Check",
    "Cluster",
    "ConditionalTask",
    "Crew",
    "CrewOutput",
    "Event",
    "Finding",
    "Journal",
    "Process",
    "Span",
    "Step",
    "Task",
    "TaskOutput",
    "UsageMetrics",
    "current",
    "read_file",
    "record",
    "tool",
]

# Loaded on first use, so that a command which only reads the journal does not wait for pydantic.
__getattr__ = lazy_exports(
    __name__,
    {
        "_cluster.client": "Cluster",
        "_crew.agent": "Agent",
        "_crew.crew": "Crew Process",
        "_crew.outputs": "CrewOutput TaskOutput",
        "_crew.check": "Check",
        "_crew.task": "ConditionalTask Step Task",
        "_runtime.record": "record",
        "files": "read_file",
        "_runtime.budget": "Budget",
        "_runtime.effects": "current",
        "_agent.llm": "BaseLLM LLM",
        "_runtime.checks": "Span",
        "_runtime.events": "Event",
        "_findings": "Finding",
        "_types": "UsageMetrics",
        "journal": "Journal",
        "tools": "BaseTool tool",
    },
)


def __dir__() -> list[str]:
    return __all__
