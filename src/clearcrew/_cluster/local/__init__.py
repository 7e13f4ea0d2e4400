"""PostgreSQL and Temporal's dev server on loopback, for trying things out and for tests."""

from clearcrew._cluster.local.postgres import Postgres
from clearcrew._cluster.local.server import write_private
from clearcrew._cluster.local.temporal import Temporal

__all__ = ["Postgres", "Temporal", "write_private"]
