"""The API's routes and schemas, and the OpenAPI document that describes them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from clearcrew import __version__
from clearcrew._service.http.chat_protocol import ChatRequest
from clearcrew._service.results import DecisionName, QuestionState, RunState

MAX_WAIT_SECONDS = 60
MAX_KEY_LENGTH = 255
_JSON = "application/json"
_EVENT_STREAM = "text/event-stream"


class StartRequest(BaseModel):
    """The inputs and labels of a new run."""

    model_config = ConfigDict(title="Start", extra="forbid")

    inputs: dict[str, Any] = Field(default={}, description="The crew's inputs, by name.")
    session: str | None = Field(
        default=None,
        description="The conversation that the run is a turn of. Runs share memory only within one.",
    )
    metadata: dict[str, Any] | None = Field(
        default=None,
        description="Values that label the run in the journal. No model sees them. A login sets them.",
    )
    stream: bool | None = Field(
        default=None,
        description="Whether `answer` events come while the answer is written. The default is true in a session.",
    )


class ResolveRequest(BaseModel):
    """A person's answer to one question of a paused run."""

    model_config = ConfigDict(title="Answer", extra="forbid")

    decision: DecisionName = Field(description="One of the decisions that the question lists.")
    value: Any = Field(
        default=None,
        description="The edited value for `edit`, the reason for `deny`, the result for `happened`, or the text "
        "for `answer`. The other decisions take none.",
    )
    span_id: str | None = Field(
        default=None,
        description="The whole ID of the pending question. Optional only if it is the first and only question "
        "that the run has asked.",
    )
    by: str | None = Field(
        default=None, description="Who decided, for the record. Under a login, it is the user."
    )


class TurnResponse(BaseModel):
    """One turn of a session."""

    model_config = ConfigDict(title="Turn")

    run_id: str = Field(description="The run's ID.")
    name: str = Field(description="The crew's name.")
    status: str = Field(description="The run's status.")
    started_at: str = Field(description="When the turn began.")
    inputs: dict[str, Any] = Field(description="The run's inputs.")
    answer: str | None = Field(description="The answer, once there is one.")
    metadata: dict[str, Any] = Field(description="The run's metadata. It is empty for a signed-in user.")
    questions: list[dict[str, str | None]] = Field(
        description="Each `question` to the user, with its `answer`."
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
    TurnResponse,
    ChatRequest,
    HealthResponse,
    ErrorResponse,
]
# Generated clients name their types after the schemas, so a schema's name is its title and not its class's.
_SCHEMA_NAMES = {model.__name__: str(model.model_config["title"]) for model in _MODELS}

_STATUS_DESCRIPTIONS = {
    200: "The request succeeded.",
    202: "The run was queued.",
    400: "The request cannot be read.",
    401: "The token is missing or wrong, or the caller is not signed in.",
    403: "The caller may not do this, or the request comes from a site or machine that is not admitted.",
    404: "There is no such run.",
    409: "The request conflicts with the run's status, or with the body first sent with its Idempotency-Key.",
    413: "The body is too large.",
    415: "The body is not sent as JSON.",
    422: "The body's fields are not valid for this crew or this question.",
    424: "The run failed or was cancelled. Do not send the request again.",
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
_SESSION = {"name": "session", "in": "path", "required": True, "schema": {"type": "string"}}
_SESSION_HEADER = {
    "name": "X-Session-Id",
    "in": "header",
    "description": "The session. Only the last message is then read, as the session has the earlier ones.",
    "schema": {"type": "string"},
}


class ApiRoute(NamedTuple):
    method: str
    path: str
    name: str  # the operation's id, and the name of the method that handles it
    summary: str
    response: type[BaseModel] | str = RunState  # a schema, or a media type
    statuses: Sequence[int] = (200, 404)  # besides those that come from the middleware or from a body
    parameters: Sequence[dict[str, Any]] = (_RUN_ID,)
    body: type[BaseModel] | None = None
    is_list: bool = False  # whether the response is a list of its schema

    @property
    def is_chat(self) -> bool:
        """Whether the route is one of OpenAI's API, which also has its own form of errors."""
        return self.path.startswith("/v1/")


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
    ApiRoute("get", "/runs/{run_id}/events", "events", "Stream a run's events", _EVENT_STREAM),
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
        "get",
        "/sessions/{session}",
        "history",
        "List a session's turns",
        TurnResponse,
        (200, 422),
        (_SESSION,),
        is_list=True,
    ),
    ApiRoute(
        "get",
        "/waiting",
        "waiting",
        "List all that waits for a person",
        QuestionState,
        (200,),
        (),
        is_list=True,
    ),
    ApiRoute(
        "get", "/v1/models", "models", "List the crew as a model, as OpenAI's API does", _JSON, (200,), ()
    ),
    ApiRoute(
        "post",
        "/v1/chat/completions",
        "chat",
        "Reply to a chat, as OpenAI's API does",
        _JSON,
        statuses=(200, 409, 424, 429),
        parameters=(_KEY, _SESSION_HEADER),
        body=ChatRequest,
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


def openapi_document(
    title: str, input_names: Sequence[str], *, has_token: bool, prefix: str
) -> dict[str, Any]:
    """`prefix` is the path at which the app is mounted."""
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
        **({"servers": [{"url": prefix}]} if prefix else {}),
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
    responses = {status: _content(route.response, route.is_list) for status in route.statuses}
    refusal = _content(_JSON if route.is_chat else ErrorResponse)
    if route.name == "health":
        operation["security"] = []
    else:
        errors = [400, 401, 403, 503, *(status for status in route.statuses if status >= 400)]
        responses |= dict.fromkeys(errors, refusal)
    if route.body:
        operation["requestBody"] = {"required": True, "content": _content(route.body)}
        responses |= dict.fromkeys((413, 415) if route.is_chat else (413, 415, 422), refusal)
    if route.name == "chat":
        responses[200] |= _content(_EVENT_STREAM)
    operation["responses"] = {
        str(status): {"description": _STATUS_DESCRIPTIONS[status], "content": responses[status]}
        for status in sorted(responses)
    }
    return operation


def _content(schema: type[BaseModel] | str, is_list: bool = False) -> dict[str, Any]:
    if isinstance(schema, str):
        return {schema: {}}
    reference = {"$ref": f"#/components/schemas/{_SCHEMA_NAMES[schema.__name__]}"}
    return {_JSON: {"schema": {"type": "array", "items": reference} if is_list else reference}}
