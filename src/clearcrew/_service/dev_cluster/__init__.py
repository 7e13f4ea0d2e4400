"""PostgreSQL and Temporal's dev server on loopback, for trying things out and for tests."""

from clearcrew._service.dev_cluster.postgres import Postgres
from clearcrew._service.dev_cluster.server import write_private
from clearcrew._service.dev_cluster.temporal import Temporal

__all__ = ["Postgres", "Temporal", "write_private"]
