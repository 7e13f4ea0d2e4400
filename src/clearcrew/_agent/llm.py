"""A model, as users name and call it."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast, overload

from pydantic import BaseModel

from clearcrew._agent.direct_call import call_directly
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.config import check_resources, override_run, recorded_default_model, run_overrides
from clearcrew._text import suggest
from clearcrew._types import Message, Role
from clearcrew.errors import ClearCrewWarning, SetupError
from clearcrew.models._model import ModelChain
from clearcrew.models._providers import connect, default_model
from clearcrew.models._settings import Settings

M = TypeVar("M", bound=BaseModel)
Messages = str | Sequence[Mapping[str, Any]]


_SAMPLING = (
    *("temperature", "top_p", "top_k", "min_p", "stop", "seed", "logit_bias", "logprobs", "top_logprobs"),
    *("presence_penalty", "frequency_penalty", "repeat_penalty", "reasoning_effort", "thinking", "verbosity"),
    *("service_tier", "parallel_tool_calls", "user"),
)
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
}


class BaseLLM:
    """For a model that `LLM` cannot reach. Subclass it and write `call`, sync or async."""

    model: str = "custom"
    max_retries: int = 3

    def __init__(self, model: str = "custom", temperature: float | None = None, **settings: Any) -> None:
        self.model, self.temperature = model, temperature
        vars(self).update(settings)

    def call(self, messages: Any, /) -> Any:
        """Take a list of {'role', 'content'} dicts, and return the reply's text."""
        raise NotImplementedError

    def _chain(self) -> ModelChain:
        from clearcrew._agent.custom import Custom

        if type(self).call is BaseLLM.call:
            raise SetupError(f"{type(self).__name__} needs a method call(self, messages) that returns text.")
        return ModelChain([Custom(self.model, self.call, getattr(self, "api_key", None))], self.max_retries)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r})"


class LLM(BaseLLM):
    """A model and its settings: those of `docs/models.md`, and sampling settings such as `temperature`."""

    def __init__(self, model: str | None = None, **keywords: Any) -> None:
        instead = run_overrides.get().model
        model = model or (instead and instead.model)
        self.model = model or recorded_default_model() or default_model()
        given = {_ALIASES.get(name, name): value for name, value in keywords.items() if value is not None}
        _check_numbers(given)
        if (provider := given.pop("provider", None)) and not self.model.startswith(f"{provider}/"):
            self.model = f"{provider}/{self.model}"
        self.max_retries = given.pop("max_retries", 3)
        self._limits = [given.pop(name, None) for name in ("max_rpm", "max_tpm", "max_concurrency")]
        self._format = given.pop("response_format", None)
        if isinstance(self._format, Mapping):
            given["extra_body"] = {"response_format": self._format, **given.get("extra_body", {})}
        fallbacks = given.pop("fallbacks", ())
        fallbacks = fallbacks if isinstance(fallbacks, list | tuple) else [fallbacks]
        self._fallbacks = [each if isinstance(each, BaseLLM) else LLM(each) for each in fallbacks]
        sampling = {name: given.pop(name) for name in _SAMPLING if name in given}
        for name in [name for name in given if name not in _SETTINGS]:
            del given[name]
            hint = (
                suggest(name, [*_SETTINGS, *_SAMPLING, *_NUMBERS]) or " To send it anyway, use extra_body=."
            )
            warnings.warn(
                f"LLM has no keyword {name!r}, so it is ignored.{hint}", ClearCrewWarning, stacklevel=2
            )
        self._settings = Settings(model=self.model, sampling=sampling, **given)
        self._connected: ModelChain | None = None
        self.temperature = sampling.get("temperature")

    def _chain(self) -> ModelChain:
        if (instead := run_overrides.get().model) and instead is not self:
            with override_run(model=None):
                return cast(ModelChain, instead._chain())
        if self._connected is None:
            model = connect(self._settings)
            model.rpm, model.tpm, at_once = self._limits
            model.concurrency = at_once or model.concurrency
            others = [other for fallback in self._fallbacks for other in fallback._chain().models]
            route = ModelChain([model, *others], self.max_retries)
            if not check_resources(model.check):
                return route
            self._connected = route
        return self._connected

    @overload
    def call(self, messages: Messages) -> str: ...
    @overload
    def call(self, messages: Messages, *, response_model: type[M]) -> M: ...
    def call(self, messages: Messages, *, response_model: Any = None) -> Any:
        """The reply to a prompt or a list of messages. It is on record, in the run around it or its own."""
        return run_sync(self.acall(messages, response_model=response_model))

    @overload
    async def acall(self, messages: Messages) -> str: ...
    @overload
    async def acall(self, messages: Messages, *, response_model: type[M]) -> M: ...
    async def acall(self, messages: Messages, *, response_model: Any = None) -> Any:
        output_type = response_model or (self._format if isinstance(self._format, type) else None)
        value = await call_directly(self._chain(), read_messages(messages), output_type)
        return value.model_dump_json() if output_type and not response_model else value


_SETTINGS = Settings.__dataclass_fields__.keys() - {"model", "sampling"}
_NUMBERS = {
    "max_retries": 0,
    "max_rpm": 1,
    "max_tpm": 1,
    "max_concurrency": 1,
    "max_tokens": 1,
    "context_window": 1,
    "timeout": 0.001,
    "idle_timeout": 0.001,
}


def _check_numbers(given: Mapping[str, Any]) -> None:
    for name, least in _NUMBERS.items():
        if name in given and not (type(given[name]) in (int, type(least)) and given[name] >= least):
            raise SetupError(f"LLM({name}=) takes a number from {least} up, not {given[name]!r}.")


def read_messages(messages: Messages) -> list[Message]:
    if isinstance(messages, str):
        return [Message("user", messages)]
    try:
        read = [_message(message["role"], message["content"]) for message in messages]
    except (KeyError, TypeError):
        read = []
    if not read or any(message.role not in ("system", "user", "assistant") for message in read):
        raise SetupError(
            "Messages are a string, or a list of {'role': 'system'|'user'|'assistant', 'content': ...}, "
            "where content is text, or a list of 'text' and 'image_url' parts."
        )
    return read


def _message(role: Role, content: Any) -> Message:
    if isinstance(content, str):
        return Message(role, content)
    text = "\n".join(part["text"] for part in content if part["type"] != "image_url")
    return Message(
        role, text, images=[part["image_url"]["url"] for part in content if part["type"] == "image_url"]
    )
