"""Routers, which choose a hierarchical crew's tasks without a call to the manager's model."""

from clearcrew.routing._router import ExampleRouter, Match, Router

__all__ = ["ExampleRouter", "Match", "Router"]
