"""Reading the keywords of `LLM`, under their own names and under those of other libraries."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pydantic import BaseModel

from clearcrew._console import warn
from clearcrew._keys import register_keys
from clearcrew._text import format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.models._model import Model
from clearcrew.models._settings import SAMPLING, ModelSettings, read_key

_ALIASES = {
    "api_base": "base_url",
    "endpoint": "base_url",
    "azure_endpoint": "base_url",
    "azure_ad_token_provider": "api_key",
    "max_completion_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "default_headers": "extra_headers",
    "additional_params": "extra_body",
    "num_retries": "max_retries",
    "num_ctx": "context_window",
    "stop_sequences": "stop",
    "random_seed": "seed",
    "repetition_penalty": "repeat_penalty",
    "account_url": "base_url",
    "aws_bedrock_runtime_endpoint": "base_url",
    "thinking_config": "thinking",
    "vertex_project": "project",
    "project_id": "project",
    "vertex_location": "location",
    "region_name": "location",
    "aws_region_name": "location",
    "vertex_credentials": "credentials",
}
# Keywords that become part of another: each gives that keyword's name, and its value.
_CONVERTED: dict[str, Callable[[Any], tuple[str, Any]]] = {
    "azure_ad_token": lambda token: ("api_key", partial(str, token)),  # a function gives a bearer token
    "organization": lambda name: ("extra_headers", {"OpenAI-Organization": name}),
    "additional_model_request_fields": lambda fields: (
        "extra_body",
        {"additionalModelRequestFields": fields},
    ),
    "use_vertexai": lambda _: ("provider", "vertex_ai"),
}
_AWS = "aws_access_key_id", "aws_secret_access_key", "aws_session_token", "aws_profile_name"
# Keywords of CrewAI and LiteLLM without which a reply is the same.
_NEEDLESS = "callbacks", "is_litellm", "drop_params", "additional_drop_params", "verbose", "streaming"
_MODEL_SETTINGS = ModelSettings.__dataclass_fields__.keys() - {
    "model",
    "sampling",
    "aws",
    "is_default",
    "first",
}
# Where a call goes, and under which safeguards. A fallback at the same provider takes these over.
_OF_AN_ACCOUNT = (
    *("base_url", "api_key", "api_version", "project", "location", "credentials", *_AWS),
    *("proxy", "ca_bundle", "extra_headers", "extra_body", "safety_settings", "guardrail_config"),
)
_ADVICE = {
    "aws_role_name": "Name the role in an AWS profile, or pass a session that has assumed it as credentials=.",
    "client_params": "Use base_url=, extra_headers=, proxy= and ca_bundle=.",
}
# What a user's `Model` has in place of a keyword of `LLM`.
_MODEL_MEMBERS = {
    "max_tokens": "attribute `max_tokens`",
    "context_window": "attribute `context_window`",
    "max_rpm": "attribute `rpm`",
    "max_tpm": "attribute `tpm`",
    "max_concurrency": "attribute `concurrency`",
    "price": "method `price`",
    "priced_as": "method `price`",
}
_TYPES: list[tuple[str, Any, str]] = [
    ("temperature top_p min_p presence_penalty frequency_penalty repeat_penalty", int | float, "a number"),
    ("top_k seed top_logprobs", int, "a whole number"),
    ("stream cache native_tools native_schema parallel_tool_calls", int, "True or False"),
    ("base_url project location proxy priced_as reasoning_effort verbosity service_tier user", str, "text"),
    ("extra_body extra_headers logit_bias guardrail_config", Mapping, "a mapping"),
    ("stop", str | list | tuple, "text, or a list of texts"),
    ("thinking", int | Mapping, "True or False, a number of tokens, or the provider's own object"),
    ("response_format", type | Mapping, 'a pydantic model, or a mapping such as {"type": "json_object"}'),
]
_MINIMUMS = {
    "max_retries": 0,
    "rate_limit_timeout": 0.0,
    "max_rpm": 1,
    "max_tpm": 1,
    "max_concurrency": 1,
    "max_tokens": 1,
    "context_window": 1,
    "timeout": 0.001,
    "idle_timeout": 0.001,
}


def read_keywords(keywords: Mapping[str, Any], aliases: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that were given, checked, and under their own names."""
    given = {name: value for name, value in keywords.items() if value is not None}
    for name, value in aliases.items():
        if name not in (*_ALIASES, *_CONVERTED, *_AWS, *_NEEDLESS):
            raise _unknown_keyword_error(name, keywords)
        if name in _NEEDLESS and value:
            warn(f"LLM({name}=) has no effect here. Remove it.", stacklevel=3)
        elif name in _CONVERTED and value:
            own, converted = _CONVERTED[name](value)
            is_part = isinstance(converted, dict)
            given[own] = converted | dict(given.get(own, {})) if is_part else given.get(own, converted)
        elif (name in _ALIASES or name in _AWS) and value is not None:
            given.setdefault(_ALIASES.get(name, name), value)
    for name in given.keys() & {"thinking", "safety_settings"}:
        given[name] = _as_json(given[name])
    if "api_key" in given:
        given["api_key"] = read_key(given["api_key"])
    if hasattr(given.get("base_url"), "scheme"):  # a URL of pydantic, httpx or yarl
        given["base_url"] = str(given["base_url"])
    _check_numbers(given)
    _check_types(given)
    register_keys(aliases.get("azure_ad_token"))
    if isinstance(key := given.get("api_key"), str):
        if re.fullmatch(r"\$\{[A-Z_0-9]+\}|\$[A-Z_]+KEY|os\.environ/\w+", key):
            raise SetupError(
                f"LLM(api_key=) is {key!r}, which is not expanded. Leave it out, and set the provider's own variable."
            )
        register_keys(key)
    return given


def keyword_named(name: str, constructor: Callable[..., None]) -> str | None:
    """The keyword that an attribute's name stands for, if any."""
    is_own = name == "model" or name in _AWS or name in (constructor.__kwdefaults__ or ())
    return name if is_own else _ALIASES.get(name)


def _unknown_keyword_error(name: str, keywords: Mapping[str, Any]) -> SetupError:
    hint = suggest(name, [*keywords, *_ALIASES]) or " Remove it."
    advice = (
        f" {_ADVICE[name]}"
        if name in _ADVICE
        else f"{hint} If the provider takes it, use extra_body={{{name!r}: ...}}."
    )
    return SetupError(f"LLM has no keyword {name!r}.{advice}")


def _as_json(value: Any) -> Any:
    """Google's SDK has pydantic models for these settings."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_none=True)
    return [_as_json(each) for each in value] if isinstance(value, list | tuple) else value


def to_settings(
    model: str, given: Mapping[str, Any], response_format: object, *, is_default: bool
) -> ModelSettings:
    return ModelSettings(
        model=model,
        sampling={name: given[name] for name in SAMPLING if name in given},
        aws={name: given[name] for name in _AWS if name in given},
        response_format=response_format if isinstance(response_format, Mapping) else None,
        is_default=is_default,
        **{name: given[name] for name in _MODEL_SETTINGS if name in given},
    )


def inherited_keywords(first: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """A fallback's keywords. One that names an address of its own takes over nothing, and least of all a key."""
    named = {_ALIASES.get(name, name) for name in own}
    shared = () if "base_url" in named else _OF_AN_ACCOUNT
    return {name: first[name] for name in shared if name in first and name not in named} | dict(own)


def check_own_model(model: Model, keywords: Mapping[str, Any], response_format: object) -> None:
    kind, name = type(model).__name__, getattr(model, "name", None)
    if not name or not isinstance(name, str):
        raise SetupError(
            f'{kind} has no name. Give the class or the instance one, such as name = "acme/small".'
        )
    if isinstance(response_format, Mapping):
        raise SetupError(
            f"LLM cannot send a dict as `response_format` for {kind}, which makes its own requests. "
            f"Give a pydantic model, or send the dict in {kind}.complete."
        )
    if not keywords:
        return
    fixes = [f"For {k!r}, give {kind} the {_MODEL_MEMBERS[k]}." for k in keywords if k in _MODEL_MEMBERS]
    if others := [keyword for keyword in keywords if keyword not in _MODEL_MEMBERS]:
        fixes.append(f"Apply {format_list(others)} yourself, in {kind}.complete.")
    raise SetupError(
        f"LLM cannot apply {format_list(keywords)} to {kind}, which makes its own requests. {' '.join(fixes)}"
    )


def _check_types(given: Mapping[str, Any]) -> None:
    """A provider would refuse a sampling setting of the wrong type, which would then be dropped."""
    for names, kind, described in _TYPES:
        for name in given.keys() & names.split():
            value = given[name]
            if not isinstance(value, kind) or (name == "stop" and not all(isinstance(s, str) for s in value)):
                raise SetupError(f"LLM({name}=) takes {described}, not this {type(value).__name__}.")
    for name in given.keys() & {*SAMPLING, "extra_body"}:
        try:
            json.dumps(given[name], allow_nan=False, default=_as_dict)
        except (TypeError, ValueError) as error:
            raise SetupError(f"LLM({name}=) cannot be sent as JSON: {error}.") from None


def _as_dict(value: object) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def _check_numbers(given: Mapping[str, Any]) -> None:
    for name, least in _MINIMUMS.items():
        if name in given and not (type(given[name]) in (int, type(least)) and given[name] >= least):
            raise SetupError(f"LLM({name}=) takes a number from {least} up, not {given[name]!r}.")
