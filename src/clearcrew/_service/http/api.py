"""What each route does."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import json
import os
import time
from dataclasses import dataclass, field

from aiohttp import web

from clearcrew._crew.api import Crew
from clearcrew._crew.plan import wanted_inputs
from clearcrew._service.desk import Desk
from clearcrew._service.hands import Hands
from clearcrew._service.http.door import Door, Refused, body_of, wait_of
from clearcrew._service.http.events import Follower
from clearcrew._service.http.metrics import metrics
from clearcrew._service.http.openapi import LONGEST_KEY, ROUTES, document
from clearcrew._service.http.shapes import Answer, Start
from clearcrew._service.results import cancel, reread, settled, state_of
from clearcrew._service.runner import TICK
from clearcrew._threads import in_thread
from clearcrew.errors import ClearCrewError, JournalError, SetupError
from clearcrew.journal import RunReader, has_been_answered

_HEALTH_SECONDS = 3
_KEEP_ALIVE_SECONDS = 15


@dataclass
class Api:
    desk: Desk
    hands: Hands
    token: str | None
    most_bytes: int
    most_pending: int
    _probe: asyncio.Future[bool] | None = field(default=None, init=False)

    def application(self) -> web.Application:
        self._door = Door(self.token)
        app = web.Application(middlewares=[self._door.middleware])
        for route in ROUTES:
            app.router.add_route(route.method, route.path, getattr(self, route.name), name=route.name)
        return app

    async def start(self, request: web.Request) -> web.Response:
        wait, run_id = wait_of(request), self._run_id_for(request.headers.get("Idempotency-Key"))
        given = (await body_of(request, Start, self.most_bytes)).inputs
        inputs = await in_thread(self.desk.checked, given)
        record, ticket = await self.hands.submit(inputs, run_id, self.most_pending)
        response = await self._standing(record, wait, 202 if ticket else 200)
        response.headers["Location"] = f"/runs/{run_id}"
        return response

    async def get(self, request: web.Request) -> web.Response:
        return await self._standing(await self._record(request), wait_of(request))

    async def events(self, request: web.Request) -> web.StreamResponse:
        follower = Follower(await self._record(request))
        headers = {
            "Content-Type": "text/event-stream",
            "Cache-Control": "no-store",
            "X-Accel-Buffering": "no",
        }
        response, spoke = web.StreamResponse(headers=headers), time.monotonic()
        with contextlib.suppress(
            ConnectionError, ClearCrewError
        ):  # a stream with no result says that it broke
            await response.prepare(request)
            while request.transport and not follower.has_ended:
                events = await in_thread(follower.news)
                if events or time.monotonic() - spoke > _KEEP_ALIVE_SECONDS:
                    text = "".join(
                        f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events
                    )
                    await response.write((text or ": waiting\n\n").encode())
                    spoke = time.monotonic()
                await asyncio.sleep(0 if follower.has_ended else TICK)
        return response

    async def cancel(self, request: web.Request) -> web.Response:
        record = await self._record(request)
        try:
            return await self._standing(await cancel(record))
        except SetupError as error:
            raise Refused(409, str(error)) from None

    async def resolve(self, request: web.Request) -> web.Response:
        wait, record = wait_of(request), await self._record(request)
        answer = await body_of(request, Answer, self.most_bytes)
        if not answer.span_id and await in_thread(
            has_been_answered, record
        ):  # this may be that one, sent again
            raise Refused(
                409, "The run has had an answer already. Say which question this is for, with span_id."
            )
        waiting = await in_thread(self.desk.journal.waiting, record.run_id)
        is_waiting = any(question["span_id"].startswith(answer.span_id or "") for question in waiting)
        try:
            await in_thread(
                self.desk.journal.resolve,
                record.run_id,
                answer.decision,
                answer.value,
                span_id=answer.span_id,
            )
        except SetupError as error:
            raise Refused(422 if is_waiting else 409, str(error)) from None
        return await self._standing(await in_thread(reread, record), wait)

    async def resume(self, request: web.Request) -> web.Response:
        wait, record = wait_of(request), await self._record(request)
        try:
            await self.hands.submit_again(record.run_id, self.most_pending)
        except SetupError as error:
            raise Refused(409, str(error)) from None
        return await self._standing(await in_thread(reread, record), wait)

    async def health(self, request: web.Request) -> web.Response:
        """It needs no token, so it says no more than yes or no, and all who ask share one probe."""
        if not self._probe or self._probe.done():
            self._probe = asyncio.ensure_future(self._is_up())
        done, _ = await asyncio.wait([self._probe], timeout=_HEALTH_SECONDS)
        is_up = any(probe.result() for probe in done)
        return web.json_response({"status": "ok" if is_up else "unavailable"}, status=200 if is_up else 503)

    async def metrics(self, request: web.Request) -> web.Response:
        text = await in_thread(metrics, self.desk, dict(self._door.answered))
        return web.Response(text=text, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    async def openapi(self, request: web.Request) -> web.Response:
        inputs = wanted_inputs(self.desk.crew) if isinstance(self.desk.crew, Crew) else []
        return web.json_response(document(self.desk.name, inputs, has_token=bool(self.token)))

    def _run_id_for(self, key: str | None) -> str:
        if key is None:
            return os.urandom(16).hex()
        if not 0 < len(key) <= LONGEST_KEY:
            raise Refused(400, f"An Idempotency-Key has 1 to {LONGEST_KEY} characters.")
        return hashlib.sha256(json.dumps([self.desk.queue.name, key]).encode()).hexdigest()[:32]

    async def _record(self, request: web.Request) -> RunReader:
        if not (record := await in_thread(self.desk.find, request.match_info["run_id"])):
            raise Refused(404, "There is no such run.")
        return record

    async def _standing(self, record: RunReader, wait: float = 0, status: int = 200) -> web.Response:
        record = await settled(record, wait) if wait else record
        return web.json_response(await in_thread(state_of, record), status=status)

    async def _is_up(self) -> bool:
        try:
            await in_thread(self.desk.queue.ping)
        except JournalError:
            return False
        return await self.hands.is_up()
