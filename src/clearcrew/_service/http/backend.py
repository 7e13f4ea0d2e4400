"""What all of an app's routes work with."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from typing import Any

from clearcrew._crew.api import Crew
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.plan import wanted_inputs
from clearcrew._service.http.access import Requester
from clearcrew._service.http.connections import max_connections
from clearcrew._service.http.events import EventFeeds
from clearcrew._service.http.exchange import HeldRequests
from clearcrew._service.http.host import ExecutorHost
from clearcrew._service.http.watcher import QueueWatcher
from clearcrew._service.log import warn_sparingly
from clearcrew._text import format_list
from clearcrew.errors import SetupError


class Backend:
    """An app's executor, its limits, and the polls that its waiting clients share."""

    def __init__(self, host: ExecutorHost, *, max_body: int, max_pending: int) -> None:
        self.host, self.service = host, host.service
        self.max_body, self.max_pending = max_body, max_pending
        self.held = HeldRequests(max_connections() * 3 // 4)
        self._feeds: tuple[asyncio.AbstractEventLoop, EventFeeds] | None = None

    @property
    def feeds(self) -> EventFeeds:
        """Those of the running event loop. A server has one loop, but a test client has one for each request."""
        loop, latest = asyncio.get_running_loop(), self._feeds
        if not latest or latest[0] is not loop:
            latest = self._feeds = loop, EventFeeds(QueueWatcher(self.service.queue))
        return latest[1]

    @property
    def watcher(self) -> QueueWatcher:
        return self.feeds.watcher

    @property
    def input_names(self) -> list[str]:
        crew = self.service.crew
        return list(wanted_inputs(crew)) if isinstance(crew, Crew) else []

    def validate_inputs(self, given: Mapping[str, Any], caller: Requester) -> Inputs:
        """The reason for a refusal may name tasks and files, so for a user's request it goes to the log."""
        try:
            return self.service.validate_inputs(given)
        except SetupError as error:
            if caller.is_staff:
                raise
            reason = self.service.redact(str(error)).partition("\n")[0]
            warn_sparingly(f"A user's inputs were refused: {reason}")
        wanted = f" The crew takes {format_list(names)}." if (names := self.input_names) else ""
        raise SetupError(f"These inputs cannot be used.{wanted} The server's log says why.")
