"""Serving the page on loopback."""

from __future__ import annotations

import asyncio
import dataclasses
import hmac
import secrets
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from aiohttp import web

from clearcrew._analysis.compare import compare
from clearcrew._threads import in_thread
from clearcrew._viewer.html import page, policy
from clearcrew._viewer.run_view import RunView
from clearcrew.errors import ClearCrewError, SetupError
from clearcrew.journal import Journal, JournalReader

_LISTED = 50
_OF_A_RUN = "head", "rows", "span", "messages", "raw", "text", "flow", "follow", "cost"


class Api:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._finished = lru_cache(maxsize=4)(self._fresh)

    def answer(self, name: str, query: Mapping[str, str]) -> Any:
        if name == "runs":
            return self._runs(**query)
        if name == "compare":
            return compare(self._view(query["run"]).record, self._view(query["other"]).record)
        if name not in _OF_A_RUN:
            raise LookupError(name)
        return getattr(self._view(query["run"]), name)(**{k: v for k, v in query.items() if k != "run"})

    def _view(self, run: str) -> RunView:
        record = JournalReader(self.journal).find(run)
        return (self._finished if record.status in ("ok", "degraded") else self._fresh)(record.run_id)

    def _fresh(self, run_id: str) -> RunView:
        return RunView(JournalReader(self.journal).find(run_id).snapshot())

    def _runs(self, search: str = "", status: str = "", before: str = "") -> dict[str, Any]:
        reader, records = JournalReader(self.journal), []
        if reader.exists():
            records = list(
                reader.runs(
                    status=status, text=search, before_key=int(before or 2**63 - 1), limit=_LISTED + 1
                )
            )
        runs = [dataclasses.asdict(record.summary()) for record in records[:_LISTED]]
        return {
            "journal": self.journal.location,
            "runs": [run for run in runs if status in ("", run["status"])],
            "older": str(records[_LISTED - 1].row.run) if len(records) > _LISTED else None,
        }


class Viewer:
    def __init__(self, journal: Journal) -> None:
        self._api = Api(journal)
        self._token = secrets.token_urlsafe(24)

    async def serve(self, port: int, ready: Callable[[str], None]) -> None:
        runner = web.ServerRunner(web.Server(self._handle, access_log=None), shutdown_timeout=0.1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, "127.0.0.1", port).start()
            except OSError as error:
                raise SetupError(
                    f"Cannot listen on port {port}: {error.strerror}. Choose another --port."
                ) from None
            ready(f"http://127.0.0.1:{runner.addresses[0][1]}/?token={self._token}")
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        response = await self._respond(request)
        response.headers.update(
            {
                "Content-Security-Policy": f"{policy(connects=True)}; frame-ancestors 'none'",
                "X-Content-Type-Options": "nosniff",
                "Referrer-Policy": "no-referrer",
                "Cache-Control": "no-store",
            }
        )
        return response

    async def _respond(self, request: web.BaseRequest) -> web.Response:
        # Another site can point its own name at loopback. It cannot make the browser send our name.
        if request.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            return web.Response(status=403, text="This page answers only to 127.0.0.1 and localhost.")
        query = dict(request.query)
        if not hmac.compare_digest(query.pop("token", "").encode(errors="replace"), self._token.encode()):
            return web.Response(status=403, text="Open the whole link that `clearcrew view` printed.")
        if request.method != "GET":
            return web.Response(status=405)
        if request.path == "/":
            return web.Response(text=page(), content_type="text/html")
        try:
            return web.json_response(
                await in_thread(self._api.answer, request.path.removeprefix("/api/"), query)
            )
        except ClearCrewError as error:  # the page shows it in place
            return web.json_response({"problem": str(error)})
        except (LookupError, TypeError, ValueError):
            return web.json_response({"problem": "There is nothing at this address."}, status=404)
