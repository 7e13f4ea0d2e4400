"""The record of every run."""

from clearcrew.journal._journal import Journal

__all__ = ["Journal"]
