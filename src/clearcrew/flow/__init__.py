"""Flows: methods that start one another, with a shared state, recorded as one run."""

from clearcrew.flow._flow import Flow
from clearcrew.flow._wiring import and_, listen, or_, persist, router, start

__all__ = ["Flow", "and_", "listen", "or_", "persist", "router", "start"]
