"""Serving the page on loopback."""

from __future__ import annotations

import asyncio
import dataclasses
import hmac
import json
import secrets
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from clearcrew._analysis.compare import compare_runs
from clearcrew._json import Json
from clearcrew._keys import scrub_json
from clearcrew._service.http.connections import serving
from clearcrew._threads import in_thread
from clearcrew._viewer.html import content_policy, render_page
from clearcrew._viewer.run_view import RunView
from clearcrew.errors import ClearCrewError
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
        async with serving(self._handle, "127.0.0.1", port) as url:
            ready(f"{url}/?token={self._token}")
            await asyncio.Event().wait()

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._respond(Request(scope))
        response.headers.update(
            {
                "Content-Security-Policy": f"{content_policy(has_server=True)}; frame-ancestors 'none'",
                "X-Content-Type-Options": "nosniff",
                "Referrer-Policy": "no-referrer",
                "Cache-Control": "no-store",
            }
        )
        await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        # Another site can point its own name at loopback. It cannot make the browser send our name.
        if request.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            return PlainTextResponse("This page answers only to 127.0.0.1 and localhost.", 403)
        path, query = request.scope["path"], dict(request.query_params)
        if query.get("ticket") in self._tickets:
            self._tickets.remove(query["ticket"])
            return RedirectResponse(f"/?token={self._token}", 303)
        if not hmac.compare_digest(query.pop("token", "").encode(errors="replace"), self._token.encode()):
            return PlainTextResponse("Open the whole link that `clearcrew view` printed.", 403)
        if request.method != "GET":
            return Response(status_code=405)
        if path == "/":
            return HTMLResponse(render_page())
        try:
            answer = await in_thread(self._api.answer, path.removeprefix("/api/"), query)
            return _json_response(scrub_json(answer))  # a run of format 1 may hold a key
        except ClearCrewError as error:  # the page shows it in place
            return _json_response({"problem": str(error)})
        except (LookupError, TypeError, ValueError):
            return _json_response({"problem": "There is nothing at this address."}, 404)


def _json_response(content: Json, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")
