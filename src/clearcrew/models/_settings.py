"""Plain descriptions of a model: the settings that a user gives, and the quirks of its provider."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal, cast, get_args

from clearcrew._json import Json
from clearcrew._keys import register_keys, register_named_keys
from clearcrew.errors import SetupError

WireApi = Literal["chat", "responses", "anthropic", "ollama", "gemini", "converse"]
"""The wire APIs. Each is the name of a module in `_codecs`."""
APIS: tuple[WireApi, ...] = get_args(WireApi)

# In this order they are part of `Model.settings`, which journals hold and a resumed run compares.
SAMPLING = (
    *("temperature", "top_p", "top_k", "min_p", "stop", "seed", "logit_bias", "logprobs", "top_logprobs"),
    *("presence_penalty", "frequency_penalty", "repeat_penalty", "reasoning_effort", "thinking", "verbosity"),
    *("service_tier", "parallel_tool_calls", "user", "safety_settings", "guardrail_config"),
)

ApiKey = str | Callable[[], str | Awaitable[str]]
"""A key, or a function that gives a bearer token for each attempt."""


def read_key(key: Any) -> ApiKey | None:
    """One that could not be read must not give way to the environment's, which may be another account's."""
    key = key.get_secret_value() if hasattr(key, "get_secret_value") else key
    if key is None or isinstance(key, str) or callable(key):
        return cast("ApiKey | None", key)
    raise SetupError(
        f"api_key is text, a SecretStr or a function that gives a token, not {type(key).__name__}."
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class Quirks:
    """How a provider departs from the API that it speaks.

    Attributes:
        max_tokens_field: The name that its Chat Completions route gives the cap on a reply.
        response_format: How a typed answer is asked for: by its schema, by plain JSON mode, or not at all.
        strict_schemas: Whether an answer's schema may be marked as strict.
        simple_schemas: Whether `const`, titles and exclusive bounds must be taken out of schemas.
        stream_options: Whether a streamed request may ask for usage with `stream_options`.
        format_beside_tools: Whether a Chat request that lists tools may have a `response_format` at all.
        reasoning_fields: The only fields of reasoning that a past Chat turn may have. None allows any.
        requires_reasoning: Whether every past Chat turn must have `reasoning_content`, as for DeepSeek.
        thought_signatures: Whether past tool calls must carry Gemini's thought signature, or its waiver.
        reports_cost: Whether `usage.cost` in a reply is what it was billed, in dollars.
        refused_settings: The keywords of `LLM` that it does not take, such as "seed". They are left out, on record.
        renamed_settings: Its own names for keywords of `LLM`, as in {"seed": "random_seed"}. Only for Chat.
    """

    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    response_format: Literal["json_schema", "json_object", "none"] = "json_schema"
    strict_schemas: bool = True
    simple_schemas: bool = False
    stream_options: bool = True
    format_beside_tools: bool = True
    reasoning_fields: Sequence[str] | None = None
    requires_reasoning: bool = False
    thought_signatures: bool = False
    reports_cost: bool = False
    refused_settings: Sequence[str] = ()
    renamed_settings: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelSettings:
    """The keywords of `LLM` that bear on one model. The docstring of `LLM` describes each."""

    model: str
    base_url: str | None = field(default=None, repr=False)
    api_key: ApiKey | None = field(default=None, repr=False)
    api: WireApi | None = None
    api_version: str | None = None
    project: str | None = None
    location: str | None = None
    credentials: Any = field(default=None, repr=False)
    aws: Mapping[str, str] = field(default_factory=dict, repr=False)  # the keywords that begin `aws_`
    timeout: float | None = None
    idle_timeout: float | None = None
    max_tokens: int | None = None
    context_window: int | None = None
    stream: bool | None = None
    cache: bool | None = None
    native_tools: bool | None = None
    native_schema: bool | None = None
    price: Sequence[float] | None = None
    priced_as: str | None = None
    proxy: str | None = field(default=None, repr=False)
    ca_bundle: str | PathLike[str] | None = None
    extra_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    extra_body: Mapping[str, Json] = field(default_factory=dict)
    response_format: Mapping[str, Json] | None = None
    sampling: dict[str, Json] = field(default_factory=dict)  # only the settings that the user gave
    is_default: bool = False  # the user's code did not name the model
    first: ModelSettings | None = None  # of the model that this one is a fallback for, at the same provider

    @property
    def account(self) -> int:
        """Tells apart the credentials that a user's code gives, since each may have a rate limit of its own."""
        key = self.api_key if isinstance(self.api_key, str | None) else id(self.api_key)
        return hash((key, id(self.credentials), self.project, *self.aws.items(), str(self.extra_headers)))

    def __post_init__(self) -> None:
        object.__setattr__(self, "api_key", read_key(self.api_key))
        register_keys(self.api_key if isinstance(self.api_key, str) else None)
        register_keys(*(value for name, value in self.aws.items() if name != "aws_profile_name"))
        headers = self.extra_headers.items() if isinstance(self.extra_headers, Mapping) else ()
        register_named_keys(
            {n: value for n, value in headers if isinstance(n, str) and isinstance(value, str)}
        )
