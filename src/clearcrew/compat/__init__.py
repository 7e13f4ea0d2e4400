"""Running programs that were written for CrewAI."""

from clearcrew.compat._imports import install

__all__ = ["install"]
