"""The API's routes and schemas, and the OpenAPI document that describes them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from clearcrew import __version__
from clearcrew._service.results import DecisionName, QuestionState, RunState

MAX_WAIT_SECONDS = 60
MAX_KEY_LENGTH = 255
_JSON = "application/json"


class StartRequest(BaseModel):
    """The inputs and labels of a new run."""

    model_config = ConfigDict(title="Start", extra="forbid")

    inputs: dict[str, Any] = Field(default={}, description="The crew's inputs, by name.")
    session: str | None = Field(
        default=None, description="Whose run it is. Runs share memory only within one session."
    )
    metadata: dict[str, Any] | None = Field(
        default=None, description="Values that label the run in the journal. No model sees them."
    )


class ResolveRequest(BaseModel):
    """A person's answer to one question of a paused run."""

    model_config = ConfigDict(title="Answer", extra="forbid")

    decision: DecisionName = Field(description="One of the decisions that the question lists.")
    value: Any = Field(
        default=None,
        description="The edited value for `edit`, the reason for `deny`, or the result for `happened`. "
        "The other decisions take none.",
    )
    span_id: str | None = Field(
        default=None,
        description="The whole ID of the pending question. Optional only if it is the first and only question "
        "that the run has asked.",
    )


class HealthResponse(BaseModel):
    """Whether the server can accept runs."""

    model_config = ConfigDict(title="Health")

    status: Literal["ok", "unavailable"] = Field(
        description="`unavailable` if the journal or Temporal cannot be reached."
    )


class ErrorResponse(BaseModel):
    """The body of a refused request's response."""

    model_config = ConfigDict(title="Problem")

    error: str = Field(description="Why the request was refused.")


_MODELS: list[type[BaseModel]] = [
    StartRequest,
    ResolveRequest,
    RunState,
    QuestionState,
    HealthResponse,
    ErrorResponse,
]
# Generated clients name their types after the schemas, so a schema's name is its title and not its class's.
_SCHEMA_NAMES = {model.__name__: str(model.model_config["title"]) for model in _MODELS}

_STATUS_DESCRIPTIONS = {
    200: "The request succeeded.",
    202: "The run was queued.",
    400: "The request cannot be read.",
    401: "The token is missing or wrong.",
    403: "A server with no token answers only programs on its own machine.",
    404: "There is no such run.",
    409: "The request conflicts with the run's status, or with the body first sent with its Idempotency-Key.",
    413: "The body is too large.",
    415: "The body is not sent as JSON.",
    422: "The body's fields are not valid for this crew or this question.",
    429: "The queue is full. Try again after Retry-After seconds.",
    503: "The journal or Temporal is unavailable, or too many clients are waiting.",
}
_RUN_ID = {"name": "run_id", "in": "path", "required": True, "schema": {"type": "string"}}
_WAIT = {
    "name": "wait",
    "in": "query",
    "description": "Hold the response until the run ends or pauses, for at most this many seconds.",
    "schema": {"type": "number", "minimum": 0, "maximum": MAX_WAIT_SECONDS},
}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A request that repeats a key gets the run that the first request started.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_LENGTH},
}


class ApiRoute(NamedTuple):
    method: str
    path: str
    name: str  # the operation's id, and the method of `ApiServer` that handles it
    summary: str
    response: type[BaseModel] | str = RunState  # a schema, or a media type
    statuses: Sequence[int] = (200, 404)  # besides those that come from the middleware or from a body
    parameters: Sequence[dict[str, Any]] = (_RUN_ID,)
    body: type[BaseModel] | None = None


ROUTES = [
    ApiRoute(
        "post",
        "/runs",
        "start",
        "Start a run",
        statuses=(200, 202, 409, 429),
        parameters=(_KEY, _WAIT),
        body=StartRequest,
    ),
    ApiRoute("get", "/runs/{run_id}", "get", "Get a run", parameters=(_RUN_ID, _WAIT)),
    ApiRoute("get", "/runs/{run_id}/events", "events", "Stream a run's events", "text/event-stream"),
    ApiRoute("post", "/runs/{run_id}/cancel", "cancel", "Cancel a run", statuses=(200, 404, 409)),
    ApiRoute(
        "post",
        "/runs/{run_id}/resolve",
        "resolve",
        "Answer a paused run's question",
        statuses=(200, 404, 409),
        parameters=(_RUN_ID, _WAIT),
        body=ResolveRequest,
    ),
    ApiRoute(
        "post",
        "/runs/{run_id}/resume",
        "resume",
        "Resume a failed or cancelled run",
        statuses=(200, 404, 409, 429),
        parameters=(_RUN_ID, _WAIT),
    ),
    ApiRoute(
        "get", "/health", "health", "Check that the server can accept runs", HealthResponse, (200, 503), ()
    ),
    ApiRoute("get", "/metrics", "metrics", "Get metrics for Prometheus", "text/plain", (200,), ()),
    ApiRoute("get", "/openapi.json", "openapi", "Get this OpenAPI document", _JSON, (200,), ()),
]


class _NamedByTitle(GenerateJsonSchema):
    def normalize_name(self, name: str) -> str:
        return _SCHEMA_NAMES.get(name) or super().normalize_name(name)


def openapi_document(title: str, input_names: Sequence[str], *, has_token: bool) -> dict[str, Any]:
    _, definitions = models_json_schema(
        [(model, "validation") for model in _MODELS],
        ref_template="#/components/schemas/{model}",
        schema_generator=_NamedByTitle,
    )
    schemas = definitions["$defs"]
    schemas["Start"]["properties"]["inputs"]["properties"] = {name: {} for name in input_names}
    schemas["Start"]["examples"] = [{"inputs": dict.fromkeys(input_names, "text")}]
    paths: dict[str, Any] = {}
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.method] = _operation(route)
    return {
        "openapi": "3.1.0",
        "info": {"title": title, "version": __version__},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] if has_token else [],
    }


def _operation(route: ApiRoute) -> dict[str, Any]:
    operation: dict[str, Any] = {
        "operationId": route.name,
        "summary": route.summary,
        "parameters": route.parameters,
    }
    responses = dict.fromkeys(route.statuses, route.response)
    if route.name == "health":
        operation["security"] = []
    else:
        errors = [400, 401, 403, 503, *(status for status in route.statuses if status >= 400)]
        responses |= dict.fromkeys(errors, ErrorResponse)
    if route.body:
        operation["requestBody"] = {"required": True, "content": _content(route.body)}
        responses |= dict.fromkeys((413, 415, 422), ErrorResponse)
    operation["responses"] = {
        str(status): {"description": _STATUS_DESCRIPTIONS[status], "content": _content(responses[status])}
        for status in sorted(responses)
    }
    return operation


def _content(schema: type[BaseModel] | str) -> dict[str, Any]:
    if isinstance(schema, str):
        return {schema: {}}
    return {_JSON: {"schema": {"$ref": f"#/components/schemas/{_SCHEMA_NAMES[schema.__name__]}"}}}
