"""Teams of LLM agents, with a manager that really routes and a record of every call."""

from typing import TYPE_CHECKING

from clearcrew._lazy import lazy_exports

if TYPE_CHECKING:
    from clearcrew._agent.llm import LLM, BaseLLM
    from clearcrew._crew.api import Agent, ConditionalTask, Crew, Step, Task
    from clearcrew._crew.check import Check
    from clearcrew._crew.definitions import Process
    from clearcrew._crew.outputs import CrewOutput, TaskOutput
    from clearcrew._findings import Finding
    from clearcrew._runtime.budget import Budget
    from clearcrew._runtime.current import current
    from clearcrew._runtime.hooks import Span
    from clearcrew._runtime.record import record
    from clearcrew._runtime.stream import Event
    from clearcrew._service.client import Cluster
    from clearcrew._types import UsageMetrics
    from clearcrew._values import Image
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
    "Image",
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
        "_service.client": "Cluster",
        "_crew.api": "Agent ConditionalTask Crew Step Task",
        "_crew.definitions": "Process",
        "_crew.outputs": "CrewOutput TaskOutput",
        "_crew.check": "Check",
        "files": "read_file",
        "_runtime.budget": "Budget",
        "_runtime.hooks": "Span",
        "_runtime.record": "record",
        "_runtime.current": "current",
        "_runtime.stream": "Event",
        "_agent.llm": "BaseLLM LLM",
        "_findings": "Finding",
        "_types": "UsageMetrics",
        "_values": "Image",
        "journal": "Journal",
        "tools": "BaseTool tool",
    },
)


def __dir__() -> list[str]:
    return __all__
