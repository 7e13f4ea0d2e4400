"""A model, as users name and call it."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast, overload

from clearcrew._agent import words
from clearcrew._agent.loop import Conversation
from clearcrew._agent.typed import M, read_value, validated
from clearcrew._json import outline, schema_of
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.calls import Route
from clearcrew._runtime.conduct import conduct, explained
from clearcrew._runtime.order import Order, surrounded, surroundings
from clearcrew._runtime.scope import Scope, enclosing
from clearcrew._values import Message, Role, suggest
from clearcrew.errors import ClearCrewWarning, SetupError
from clearcrew.journal._record import RunRecord
from clearcrew.models._providers import connect, default_model
from clearcrew.models._settings import Settings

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

    def _route(self) -> Route:
        from clearcrew._agent.custom import Custom

        if type(self).call is BaseLLM.call:
            raise SetupError(f"{type(self).__name__} needs a method call(self, messages) that returns text.")
        return Route([Custom(self.model, self.call, getattr(self, "api_key", None))], self.max_retries)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r})"


class LLM(BaseLLM):
    """A model and its settings: those of `docs/models.md`, and sampling settings such as `temperature`."""

    def __init__(self, model: str | None = None, **keywords: Any) -> None:
        replayed, instead = surroundings.get().replays, surroundings.get().model
        model = model or (instead and instead.model)
        self.model = model or (replayed and _default_of(replayed)) or default_model()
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
        self._connected: Route | None = None
        self.temperature = sampling.get("temperature")

    def _route(self) -> Route:
        if (instead := surroundings.get().model) and instead is not self:
            with surrounded(model=None):
                return cast(Route, instead._route())
        if self._connected is None:
            model = connect(self._settings)
            model.rpm, model.tpm, at_once = self._limits
            model.concurrency = at_once or model.concurrency
            others = [other for fallback in self._fallbacks for other in fallback._route().models]
            route = Route([model, *others], self.max_retries)
            if surroundings.get().replays:  # nothing will be sent, so no key is needed
                return route
            model.check()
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
        kind = response_model or (self._format if isinstance(self._format, type) else None)
        schema = schema_of(kind) if kind else None
        conversation = Conversation(self._route(), read_messages(messages), "direct", schema=schema)
        if schema:
            last = conversation.messages[-1]
            conversation.messages[-1] = replace(
                last, content=last.content + words.SHAPE.format(shape=outline(schema))
            )

        async def accept(text: str, call: Scope) -> Any:
            value = validated(kind, read_value(text, call)) if kind else None
            return value if response_model else text if value is None else value.model_dump_json()

        async def ask(scope: Scope) -> Any:
            key = scope.key_for("call", *(message.digest for message in conversation.messages))
            return await conversation.answer(scope, accept, f"{key}/")

        async def ask_alone(root: Scope) -> Any:
            value = await ask(root)
            root.finish(conversation.messages[-1].content)
            return value

        if scope := enclosing():
            with explained(scope.run):
                value = await scope.in_time(ask(scope))
            await scope.run.recorder.commit()  # before the caller can act on it
            return value
        return await conduct(Order("llm call"), ask_alone)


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


def _default_of(record: RunRecord) -> str | None:
    return record.details.get("model") or next((call.name for call in record.calls), None)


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
