"""Crews that are written in files: a class beside its YAML, a folder of YAML, or a `crew.jsonc`."""

from clearcrew.project._crew_base import (
    CrewBase,
    after_kickoff,
    agent,
    before_kickoff,
    cache_handler,
    callback,
    crew,
    llm,
    output_json,
    output_pydantic,
    task,
    tool,
)
from clearcrew.project._folder import load_crew

__all__ = [
    "CrewBase",
    "after_kickoff",
    "agent",
    "before_kickoff",
    "cache_handler",
    "callback",
    "crew",
    "llm",
    "load_crew",
    "output_json",
    "output_pydantic",
    "task",
    "tool",
]
