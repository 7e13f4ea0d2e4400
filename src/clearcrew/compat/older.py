"""CrewAI's names that have no class of their own here, or that have another default."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel

import clearcrew
from clearcrew import Agent as BaseAgent, CrewOutput as LiteAgentOutput
from clearcrew._console import warn

__all__ = [
    "BaseAgent",
    "Crew",
    "EntityMemory",
    "EnvVar",
    "LTMSQLiteStorage",
    "LiteAgentOutput",
    "LongTermMemory",
    "RAGStorage",
    "ShortTermMemory",
]


class Crew(clearcrew.Crew):
    """`crewai.Crew`. Its tasks cannot say `reads=`, so an input that is passed on second-hand degrades the run."""

    def __init__(self, **keywords: Any) -> None:
        keywords.setdefault("accept", ["lost-input"])
        super().__init__(**keywords)


class EnvVar(BaseModel):
    """A tool's note of a variable that it reads."""

    name: str
    description: str = ""
    required: bool = True
    default: str | None = None


class _OlderMemory:
    def __init__(self, *settings: Any, **named: Any) -> None:
        warn(
            f"{type(self).__name__} and its settings are not used: a crew that is given one gets memory=True. "
            "To choose a scope, use clearcrew.knowledge.Memory.",
            stacklevel=2,
        )


class LongTermMemory(_OlderMemory):
    """Stands for `memory=True`."""


class ShortTermMemory(_OlderMemory):
    """Stands for `memory=True`."""


class EntityMemory(_OlderMemory):
    """Stands for `memory=True`."""


class RAGStorage(_OlderMemory):
    """Accepted, and not used."""


class LTMSQLiteStorage(_OlderMemory):
    """Accepted, and not used."""
