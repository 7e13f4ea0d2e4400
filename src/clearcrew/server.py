"""A crew or flow as an ASGI app, to mount in FastAPI or Starlette, or to run with uvicorn."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from clearcrew._crew.api import Crew
from clearcrew._runtime.config import JournalLike
from clearcrew._service.http.access import Access, Login
from clearcrew._service.http.app import CrewApp
from clearcrew._service.http.backend import Backend
from clearcrew._service.http.chat import ChatRoutes
from clearcrew._service.http.host import ExecutorHost, make_mounted_runner
from clearcrew._service.service import CrewService
from clearcrew.errors import SetupError
from clearcrew.flow import Flow

__all__ = ["create_app"]


def create_app(
    crew: Crew | Flow[Any],
    *,
    login: Login | None = None,
    token: str | None = None,
    origins: Sequence[str] = (),
    input: str | None = None,
    holding_reply: str | None = None,
    journal: JournalLike = None,
    queue: str | None = None,
    temporal: str | None = None,
    at_once: int = 50,
    max_pending: int = 1000,
    max_body: int = 2**20,
    drain: float = 25,
) -> CrewApp:
    """The app that `clearcrew serve` runs. With no `login` and no `token`, it answers only this machine's programs.

    It starts executing runs with its first request. To resume runs at start-up and drain them at the end, give its
    `lifespan` to the app that mounts it.

    Args:
        crew: The crew or flow to serve.
        login: A function, sync or async, from Starlette's request to the metadata of the caller's runs, which
            must have "user". It returns None if the caller is not signed in.
        token: The bearer token of staff, who can see and decide everything. The default is CLEARCREW_TOKEN.
        origins: The other sites whose pages may post with a user's cookies, such as "https://shop.example.com".
        input: The input that takes a chat's message, if the crew has several.
        holding_reply: What a chat's user is told while their turn waits for staff.
        journal: A `Journal`, a path or a PostgreSQL URL. The default is the crew's own.
        queue: The name of the queue. The default is the crew's name, or the flow's class name.
        temporal: Temporal's address as host:port, to send runs to workers. The default is CLEARCREW_TEMPORAL.
        at_once: The most runs that this process executes at a time.
        max_pending: The most queued and running runs. Further requests get 429.
        max_body: The most bytes in a request's body.
        drain: At the lifespan's end, the seconds that calls and tools under way may take to finish.
    """
    for name, limit in ("at_once", at_once), ("max_pending", max_pending), ("max_body", max_body):
        if not isinstance(limit, int) or limit < 1:
            raise SetupError(f"{name} is a whole number of at least 1, not {limit!r}.")
    if not isinstance(drain, int | float) or not drain >= 0:
        raise SetupError(f"drain is a number of seconds, not {drain!r}.")
    access = Access(token or os.environ.get("CLEARCREW_TOKEN"), login, origins)
    service = CrewService(crew, journal, queue)
    service.check_takes_any_inputs()
    temporal = temporal or os.environ.get("CLEARCREW_TEMPORAL")
    host = ExecutorHost(service, partial(make_mounted_runner, service), temporal=temporal, at_once=at_once)
    backend = Backend(host, max_body=max_body, max_pending=max_pending)
    return CrewApp(backend, access, ChatRoutes(backend, input, holding_reply), drain=drain)
