"""The API's routes, and their OpenAPI document."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from clearcrew import __version__
from clearcrew._service.http.shapes import Answer, Health, Problem, Run, Start

LONGEST_WAIT = 60
LONGEST_KEY = 255
_JSON = "application/json"
_PROBLEMS = {
    400: "The request cannot be read.",
    401: "The token is missing or wrong.",
    403: "A server with no token answers only programs on its own machine.",
    404: "There is no such run.",
    409: "This conflicts with how the run stands, or with the inputs that the key was first used with.",
    413: "The body is too large.",
    415: "The body is not sent as JSON.",
    422: "The crew cannot work with this.",
    429: "The queue is full. Try again after Retry-After seconds.",
    503: "The journal cannot be used just now.",
}
_ID = {"name": "run_id", "in": "path", "required": True, "schema": {"type": "string"}}
_WAIT = {
    "name": "wait",
    "in": "query",
    "description": "Hold the reply until the run ends or pauses, for at most this many seconds.",
    "schema": {"type": "number", "minimum": 0, "maximum": LONGEST_WAIT},
}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A request that repeats a key gets the first one's run.",
    "schema": {"type": "string", "minLength": 1, "maxLength": LONGEST_KEY},
}


class Route(NamedTuple):
    method: str
    path: str
    name: str  # of its handler
    summary: str
    gives: type[BaseModel] | str = Run  # a shape, or a media type
    statuses: Sequence[int] = (200,)
    parameters: Sequence[dict[str, Any]] = ()
    takes: type[BaseModel] | None = None


_RUN = "/runs/{run_id}"
ROUTES = [
    Route("post", "/runs", "start", "Start a run", Run, (202, 200, 409, 429), (_KEY, _WAIT), Start),
    Route("get", _RUN, "get", "Get a run", Run, (200, 404), (_ID, _WAIT)),
    Route("get", f"{_RUN}/events", "events", "Follow a run", "text/event-stream", (200, 404), (_ID,)),
    Route("post", f"{_RUN}/cancel", "cancel", "Stop a run", Run, (200, 404, 409), (_ID,)),
    Route(
        "post",
        f"{_RUN}/resolve",
        "resolve",
        "Answer a paused run",
        Run,
        (200, 404, 409),
        (_ID, _WAIT),
        Answer,
    ),
    Route("post", f"{_RUN}/resume", "resume", "Retry a stopped run", Run, (200, 404, 409, 429), (_ID, _WAIT)),
    Route("get", "/health", "health", "Whether the server can take runs", Health, (200, 503)),
    Route("get", "/metrics", "metrics", "Figures for Prometheus", "text/plain"),
    Route("get", "/openapi.json", "openapi", "This document", _JSON),
]


def document(name: str, inputs: Sequence[str], *, has_token: bool) -> dict[str, Any]:
    shapes = [(shape, "validation") for shape in (Start, Answer, Run, Health, Problem)]
    schemas = models_json_schema(shapes, ref_template="#/components/schemas/{model}")[1]["$defs"]  # type: ignore[arg-type]
    schemas["Start"]["properties"]["inputs"]["properties"] = {name: {} for name in inputs}
    schemas["Start"]["examples"] = [{"inputs": dict.fromkeys(inputs, "text")}]
    paths: dict[str, Any] = {}
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.method] = _operation(route)
    return {
        "openapi": "3.1.0",
        "info": {"title": name, "version": __version__},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] if has_token else [],
    }


def _operation(route: Route) -> dict[str, Any]:
    is_open = route.gives is Health
    statuses = [
        *route.statuses,
        *(() if is_open else (400, 401, 403, 503)),
        *((413, 415, 422) if route.takes else ()),
    ]
    operation: dict[str, Any] = {
        "operationId": route.name,
        "summary": route.summary,
        "parameters": route.parameters,
        "responses": {
            str(status): {
                "description": _PROBLEMS.get(status, "Queued." if status == 202 else "Done."),
                "content": _content(route.gives if status < 400 or is_open else Problem),
            }
            for status in sorted(statuses)
        },
    }
    if route.takes:
        operation["requestBody"] = {"required": True, "content": _content(route.takes)}
    return operation | ({"security": []} if is_open else {})


def _content(shape: type[BaseModel] | str) -> dict[str, Any]:
    if isinstance(shape, str):
        return {shape: {}}
    return {_JSON: {"schema": {"$ref": f"#/components/schemas/{shape.__name__}"}}}
