"""Tools: what an agent can do besides writing."""

from clearcrew.tools._base import BaseTool, tool

__all__ = ["BaseTool", "tool"]
