"""`LLM` and `BaseLLM`: a model as users name, configure and call it."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from functools import cache, partial
from os import PathLike
from typing import Any, TypeVar, cast, overload
from urllib.parse import urlsplit

from pydantic import BaseModel

from clearcrew._agent.direct_call import call_directly
from clearcrew._agent.llm_keywords import (
    check_own_model,
    inherited_keywords,
    keyword_named,
    read_keywords,
    to_settings,
)
from clearcrew._agent.messages import Messages, read_messages
from clearcrew._keys import register_keys
from clearcrew._runtime.accept import read_accepted
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.config import (
    check_resources,
    current_overrides,
    override_runs,
    recorded_default_model,
    replayed_record,
)
from clearcrew.errors import SetupError
from clearcrew.models._catalog import FORMAT_1_DEFAULTS
from clearcrew.models._model import RATE_LIMIT_TIMEOUT, Model, ModelChain
from clearcrew.models._resolve import connect, default_model, is_sibling, named_default
from clearcrew.models._settings import ApiKey, ModelSettings, WireApi

M = TypeVar("M", bound=BaseModel)


class BaseLLM:
    """A model that takes messages and gives text. Subclass it and write `call`, sync or async.

    Tools and types reach it through the prompt. For native tool calls, usage, prices or streaming, subclass
    `clearcrew.models.Model`.

    Args:
        model: The model's name, for the journal.
        temperature: Kept as an attribute, for `call` to use.
        max_retries: How often a failed call is tried again. 3 by default.
        api_key: Kept as an attribute, for `call` to use, and removed from error messages.
        **attributes: Each is kept as an attribute.
    """

    model: str = "custom"
    max_retries: int = 3
    rate_limit_timeout: float = RATE_LIMIT_TIMEOUT
    api_key: Any = None

    def __init__(
        self,
        model: str = "custom",
        temperature: float | None = None,
        *,
        max_retries: int | None = None,
        api_key: str | None = None,
        **attributes: Any,
    ) -> None:
        self.model = model
        self.temperature = temperature
        # A subclass may have set these two already.
        if max_retries is not None:
            self.max_retries = max_retries
        if api_key is not None:
            self.api_key = api_key
        vars(self).update(attributes)
        if isinstance(self.api_key, str):
            register_keys(self.api_key)

    def call(self, messages: Any, /) -> Any:
        """Take a list of {'role', 'content'} dicts, and return the reply's text."""
        raise NotImplementedError

    def _chain(self) -> ModelChain:
        """The models that the runtime calls for this LLM."""
        from clearcrew.models._custom import TextModel

        if type(self).call is BaseLLM.call:
            raise SetupError(f"{type(self).__name__} needs a method call(self, messages) that returns text.")
        model = TextModel(self.model, self.call, self.api_key)
        return ModelChain([model], self.max_retries, rate_limit_timeout=self.rate_limit_timeout)

    def _each_alone(self) -> list[BaseLLM]:
        """This model and each of its fallbacks, with nothing to fall back on and little patience."""
        return [self]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r})"


def _chain_as_begun(chain: ModelChain, settings: ModelSettings, name: str | None) -> ModelChain:
    """The chain with the default model that a run began with. None means the default of the first release.

    A model at another host is not kept: the key or the address may be gone, or have become another's.
    """
    prefix, _, model = settings.model.partition("/")
    if name is None and (named_default() or (not settings.is_default and model)):
        return chain
    if name is None and prefix in FORMAT_1_DEFAULTS:
        name = f"{prefix}/{FORMAT_1_DEFAULTS[prefix]}"
    elif name is None or not settings.is_default or not is_sibling(name, settings.model):
        return chain
    current = chain.models[0]
    former = connect(dataclasses.replace(settings, model=name), makes_calls=not replayed_record())
    if former._is_in_process != current._is_in_process or not _is_same_host(former, current):
        return chain
    if not settings.is_default:  # it is the embedded model, named as "local"
        former.name = settings.model
    former.rpm, former.tpm, former.concurrency = current.rpm, current.tpm, current.concurrency
    return chain._replace(models=[former, *chain.models[1:]])


def _is_same_host(one: Model, other: Model) -> bool:
    return one._is_in_process or urlsplit(one.url or "").netloc == urlsplit(other.url or "").netloc


class LLM(BaseLLM):
    """A model and its settings. A sampling setting, from `temperature` on, is sent only if you give it.

    Args:
        model: A name such as "anthropic/claude-haiku-4-5", or None for the default model. It may also be a
            `clearcrew.models.Model`, which takes only `fallbacks`, `max_retries`, `rate_limit_timeout` and a
            pydantic `response_format`.
        provider: The provider's prefix, if `model` lacks it.
        base_url: The server's address, in place of the provider's or the environment's.
        api_key: The key, in place of the environment's. A function, sync or async, is called for a bearer
            token on each attempt.
        api: The wire API: "chat", "responses", "anthropic", "gemini", "converse" or "ollama". By default, the
            provider's.
        api_version: Azure's or Anthropic's API version.
        project: The project to call in, at Vertex AI, OpenAI or watsonx.
        location: The region, at Vertex AI or Bedrock.
        credentials: For Vertex AI, google-auth's credentials, or a key file's path or JSON. For Bedrock, a session
            of boto3 or botocore. By default, those that the cloud's own client would find.
        max_tokens: The cap on a reply.
        context_window: The model's context, in tokens. Ollama and the embedded model are loaded with this size.
        timeout: Seconds for one attempt. 600 by default.
        idle_timeout: Seconds that a stream may be silent. 300 by default.
        max_retries: How often a failed call is tried again, on each model. 3 by default.
        rate_limit_timeout: Seconds for which a call waits out a rate limit while no call to the model gets
            through. 300 by default.
        fallbacks: The models to try next, in order, when this one has failed. One that is only named, at the same
            provider, has this one's address, key, region and safeguards.
        max_rpm: The most requests in any minute.
        max_tpm: The most tokens, read and written, in any minute.
        max_concurrency: The most calls at once, over all runs in the process.
        stream: True streams every call. Otherwise a call streams when something listens.
        cache: Turns Anthropic's prompt caching on or off.
        native_tools: False describes tools in the prompt, for a model or server without tool calling.
        native_schema: False sends no JSON Schema. True sends one where the default is plain JSON mode.
        response_format: A pydantic model that the JSON from `call` must fit, or a dict in the form of
            Chat Completions.
        price: Dollars per million tokens: input, output and, if given, cached input.
        priced_as: The listed model whose prices apply, as for a deployment with a name of its own.
        proxy: An HTTP proxy's URL, or "" for none. By default, the environment's.
        ca_bundle: A PEM file of authorities to trust, besides the system's.
        extra_headers: Headers to add to each request. They override the library's.
        extra_body: Fields to merge into each request's JSON. They override the library's.
        temperature: How random the choice of each token is.
        top_p: Choose among the likeliest tokens that together have this probability.
        top_k: Choose among this many of the likeliest tokens.
        min_p: Leave out tokens with less than this share of the likeliest token's probability.
        stop: The text, or texts, at which a reply ends.
        seed: The seed for sampling.
        logit_bias: A bias for each token id.
        logprobs: Whether the provider adds log probabilities to its raw reply.
        top_logprobs: How many alternatives to each token it adds.
        presence_penalty: A penalty on tokens that have appeared.
        frequency_penalty: A penalty that grows with how often a token has appeared.
        repeat_penalty: The penalty on repetition of llama.cpp and Ollama.
        reasoning_effort: How long a reasoning model thinks, such as "low" or "high".
        thinking: Whether the model thinks first, a budget of tokens for it, or the provider's own object.
        verbosity: How long OpenAI's replies are: "low", "medium" or "high".
        service_tier: The provider's tier of service, such as "flex".
        parallel_tool_calls: Whether one reply may call several tools.
        user: An id for the end user, which the provider sees.
        safety_settings: Gemini's safety settings, as a list of dicts.
        guardrail_config: The guardrail that Bedrock is to apply, as Converse's `guardrailConfig`.
        **aliases: `aws_access_key_id`, `aws_secret_access_key`, `aws_session_token` and `aws_profile_name`, and
            other libraries' names for the keywords above, which docs/models.md lists. Any other keyword is an
            error: send it with `extra_body`.
    """

    def __init__(
        self,
        model: str | Model | None = None,
        *,
        provider: str | None = None,
        base_url: str | None = None,
        api_key: ApiKey | None = None,
        api: WireApi | None = None,
        api_version: str | None = None,
        project: str | None = None,
        location: str | None = None,
        credentials: Any = None,
        max_tokens: int | None = None,
        context_window: int | None = None,
        timeout: float | None = None,
        idle_timeout: float | None = None,
        max_retries: int | None = None,
        rate_limit_timeout: float | None = None,
        fallbacks: str | BaseLLM | Model | Sequence[str | BaseLLM | Model | Mapping[str, Any]] | None = None,
        max_rpm: int | None = None,
        max_tpm: int | None = None,
        max_concurrency: int | None = None,
        stream: bool | None = None,
        cache: bool | None = None,
        native_tools: bool | None = None,
        native_schema: bool | None = None,
        response_format: type[BaseModel] | Mapping[str, Any] | None = None,
        price: Sequence[float] | None = None,
        priced_as: str | None = None,
        proxy: str | None = None,
        ca_bundle: str | PathLike[str] | None = None,
        extra_headers: Mapping[str, str] | None = None,
        extra_body: Mapping[str, Any] | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        top_k: int | None = None,
        min_p: float | None = None,
        stop: str | Sequence[str] | None = None,
        seed: int | None = None,
        logit_bias: Mapping[int, float] | Mapping[str, float] | None = None,
        logprobs: bool | int | None = None,
        top_logprobs: int | None = None,
        presence_penalty: float | None = None,
        frequency_penalty: float | None = None,
        repeat_penalty: float | None = None,
        reasoning_effort: str | None = None,
        thinking: bool | int | Mapping[str, Any] | None = None,
        verbosity: str | None = None,
        service_tier: str | None = None,
        parallel_tool_calls: bool | None = None,
        user: str | None = None,
        safety_settings: Sequence[Mapping[str, Any]] | None = None,
        guardrail_config: Mapping[str, Any] | None = None,
        **aliases: Any,
    ) -> None:
        # Read before any other local exists, so that the keywords need not be listed a third time.
        keywords = dict(locals())
        for name in ("self", "model", "aliases"):
            del keywords[name]
        given = read_keywords(keywords, aliases)

        self.temperature = temperature
        self.max_retries = given.pop("max_retries", 3)
        self.rate_limit_timeout = given.pop("rate_limit_timeout", RATE_LIMIT_TIMEOUT)
        fallbacks, provider = given.pop("fallbacks", ()), given.get("provider")
        self._format = given.pop("response_format", None)
        self._connected: ModelChain | None = None
        self._source: Model | ModelSettings
        if isinstance(model, Model):
            check_own_model(model, given, self._format)
            self.model = model.name
            self._source, self._fallbacks = model, _read_fallbacks(fallbacks, None, {})
            return

        override = current_overrides().model
        if not model and override:
            model = override.model
        self.model = model or recorded_default_model() or default_model()
        if provider == "vertex_ai":
            self.model = self.model.removeprefix("gemini/")
        if provider and not self.model.startswith(f"{provider}/"):
            self.model = f"{provider}/{self.model}"
        self._max_rpm, self._max_tpm, self._max_concurrency = max_rpm, max_tpm, max_concurrency
        self._source = to_settings(self.model, given, self._format, is_default=not model)
        self._fallbacks = _read_fallbacks(fallbacks, self._source, given)
        self._keywords = {"model": model, "fallbacks": fallbacks, "response_format": self._format, **given}

    def __setattr__(self, name: str, value: Any) -> None:
        """To assign to a keyword's name changes the setting, as it does in CrewAI. A subclass owns its names."""
        keywords = vars(self).get("_keywords")
        if keywords and type(self) is LLM and (own := keyword_named(name, LLM.__init__)):
            limits = {"max_retries": self.max_retries, "rate_limit_timeout": self.rate_limit_timeout}
            vars(self).update(vars(LLM(**keywords | limits | {own: value})))
            if own == "model":
                return
        super().__setattr__(name, value)

    def _chain(self) -> ModelChain:
        override = current_overrides().model
        if override and override is not self:
            with override_runs(model=None):
                return cast(ModelChain, override._chain())
        if self._connected:
            return self._connected
        first = self._connect()
        others = [other for fallback in self._fallbacks for other in fallback._chain().models]
        chain = ModelChain([first, *others], self.max_retries, rate_limit_timeout=self.rate_limit_timeout)
        source = self._source
        if isinstance(source, ModelSettings) and (source.is_default or source.model in ("local", "local/")):
            as_begun = cache(partial(_chain_as_begun, chain, source))
            chain = chain._replace(as_begun=as_begun, is_default=source.is_default)
        if check_resources(first.check):  # a replay skips the check, so its chain must not serve a live run
            self._connected = chain
        return chain

    def _each_alone(self) -> list[BaseLLM]:
        alone = copy.copy(self)
        patience = {
            "max_retries": min(self.max_retries, 1),
            "rate_limit_timeout": min(self.rate_limit_timeout, 5),
        }
        vars(alone).update(patience, _fallbacks=[])
        return [alone, *(each for fallback in self._fallbacks for each in fallback._each_alone())]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_connected": None}  # which holds the key that was read from the environment

    def _connect(self) -> Model:
        if isinstance(self._source, Model):
            from clearcrew.models._custom import UserModel

            return UserModel(self._source)
        model = connect(self._source, makes_calls=not replayed_record())
        model.rpm = self._max_rpm
        model.tpm = self._max_tpm
        model.concurrency = self._max_concurrency or model.concurrency
        return model

    @overload
    def call(self, messages: Messages, *, accept: Sequence[str] = ()) -> str: ...
    @overload
    def call(self, messages: Messages, *, response_model: type[M], accept: Sequence[str] = ()) -> M: ...
    def call(self, messages: Messages, *, response_model: Any = None, accept: Sequence[str] = ()) -> Any:
        """The reply to a prompt or a list of messages. It is on record, in the run around it or its own.

        A reply that is cut off, refused or empty raises `RunFailed`, unless `accept` names that finding.
        """
        return run_sync(self.acall(messages, response_model=response_model, accept=accept))

    @overload
    async def acall(self, messages: Messages, *, accept: Sequence[str] = ()) -> str: ...
    @overload
    async def acall(
        self, messages: Messages, *, response_model: type[M], accept: Sequence[str] = ()
    ) -> M: ...
    async def acall(
        self, messages: Messages, *, response_model: Any = None, accept: Sequence[str] = ()
    ) -> Any:
        """The same as `call`, for async code."""
        output_type = response_model or (self._format if isinstance(self._format, type) else None)
        value = await call_directly(
            self._chain(), read_messages(messages), output_type, read_accepted(accept)
        )
        return value.model_dump_json() if output_type and not response_model else value


def _read_fallbacks(fallbacks: Any, first: ModelSettings | None, given: Mapping[str, Any]) -> list[BaseLLM]:
    """`first` and `given` are the settings and the keywords of the model that they stand behind."""
    read = []
    for each in fallbacks if isinstance(fallbacks, list | tuple) else [fallbacks]:
        keywords = dict(each) if isinstance(each, Mapping) else {"model": each}
        name = keywords.get("model")
        if isinstance(each, BaseLLM):
            read.append(each)
        elif first and isinstance(name, str) and is_sibling(first.model, name):
            sibling = LLM(**inherited_keywords(given, keywords))
            sibling._source = dataclasses.replace(cast(ModelSettings, sibling._source), first=first)
            read.append(sibling)
        elif isinstance(name, str | Model):
            read.append(LLM(**keywords))
        else:
            raise SetupError(
                "Each of LLM(fallbacks=) is a model's name, an LLM, a Model, or LLM's keywords as a mapping."
            )
    return read
