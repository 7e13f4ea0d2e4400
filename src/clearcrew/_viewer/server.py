"""Serving the page on loopback."""

from __future__ import annotations

import asyncio
import dataclasses
import hmac
import secrets
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache

from aiohttp import web

from clearcrew._analysis.compare import compare_runs
from clearcrew._json import Json
from clearcrew._keys import scrub_json
from clearcrew._threads import in_thread
from clearcrew._viewer.html import content_policy, render_page
from clearcrew._viewer.run_view import RunView
from clearcrew.errors import ClearCrewError, SetupError
from clearcrew.journal import FINISHED, Journal, JournalReader

_RUNS_PER_PAGE = 50
_RUN_ENDPOINTS: dict[str, Callable[..., Json]] = {
    "head": RunView.head,
    "rows": RunView.rows,
    "span": RunView.span,
    "messages": RunView.messages,
    "raw": RunView.raw,
    "text": RunView.text,
    "flow": RunView.flow,
    "follow": RunView.follow,
    "cost": RunView.cost,
}


class ViewerApi:
    """Answers the page's requests for `/api/NAME?QUERY`."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._cached_view = lru_cache(maxsize=4)(self._read_view)

    def answer(self, name: str, query: Mapping[str, str]) -> Json:
        if name == "runs":
            return self._runs(**query)
        if name == "compare":
            before, after = self._view(query["run"]), self._view(query["other"])
            return dataclasses.asdict(compare_runs(before.record, after.record))
        endpoint, arguments = _RUN_ENDPOINTS[name], dict(query)
        return endpoint(self._view(arguments.pop("run")), **arguments)

    def _view(self, run: str) -> RunView:
        record = JournalReader(self._journal).find(run)
        if record.status in FINISHED:  # so only `forget` changes it, by blanking texts or freeing its id
            return self._cached_view(record.run_id, record.row.run, record.row.attributes.blankings)
        return RunView(record.snapshot())

    def _read_view(self, run_id: str, *_version: int) -> RunView:
        return RunView(JournalReader(self._journal).require(run_id).snapshot())

    def _runs(self, search: str = "", status: str = "", before: str = "") -> dict[str, Json]:
        reader, records = JournalReader(self._journal), []
        if reader.exists():
            before_key = int(before or sys.maxsize)
            records = list(
                reader.runs(status=status, text=search, before_key=before_key, limit=_RUNS_PER_PAGE + 1)
            )
        page, has_older = records[:_RUNS_PER_PAGE], len(records) > _RUNS_PER_PAGE
        summaries = [record.summary() for record in page]
        return {
            "journal": self._journal.location,
            # The journal stores a crashed run as running, so the status is checked again.
            "runs": [dataclasses.asdict(summary) for summary in summaries if status in ("", summary.status)],
            "older": str(page[-1].row.run) if has_older else None,
        }


class ViewerServer:
    """Serves the page and its API on loopback, to whoever has the link's token."""

    def __init__(self, journal: Journal) -> None:
        self._api = ViewerApi(journal)
        self._token = secrets.token_urlsafe(24)
        self._tickets: set[str] = set()

    def single_use_link(self, link: str) -> str:
        """For starting a browser, whose command line other users of the machine can read."""
        self._tickets.add(ticket := secrets.token_urlsafe(24))
        return link.replace(f"token={self._token}", f"ticket={ticket}")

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
                "Content-Security-Policy": f"{content_policy(has_server=True)}; frame-ancestors 'none'",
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
        if query.get("ticket") in self._tickets:
            self._tickets.remove(query["ticket"])
            return web.Response(status=303, headers={"Location": f"/?token={self._token}"})
        if not hmac.compare_digest(query.pop("token", "").encode(errors="replace"), self._token.encode()):
            return web.Response(status=403, text="Open the whole link that `clearcrew view` printed.")
        if request.method != "GET":
            return web.Response(status=405)
        if request.path == "/":
            return web.Response(text=render_page(), content_type="text/html")
        try:
            answer = await in_thread(self._api.answer, request.path.removeprefix("/api/"), query)
            return web.json_response(scrub_json(answer))  # a run of format 1 may hold a key
        except ClearCrewError as error:  # the page shows it in place
            return web.json_response({"problem": str(error)})
        except (LookupError, TypeError, ValueError):
            return web.json_response({"problem": "There is nothing at this address."}, status=404)
