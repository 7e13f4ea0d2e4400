"""The providers: where each one is, which API it speaks, and how a request is authenticated.

To add a provider, add one entry to `_BUILT_IN` below, and a row to the table in docs/models.md. If the
fields of `Provider` cannot describe it, the entry is a subclass that overrides `build_url` or `authenticate`.
If OpenTelemetry has another name for it, add that to `otel/_conventions.py`. Its tests go beside `HOSTED` in
tests/models/test_providers.py. A new wire API is a module in `_codecs`. Users call `register_provider`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import ClassVar
from urllib.parse import urlsplit

from clearcrew._hosts import is_loopback
from clearcrew._text import format_list
from clearcrew.errors import SetupError
from clearcrew.models._model import Model
from clearcrew.models._settings import APIS, ModelSettings, Quirks, WireApi


@dataclass(frozen=True, slots=True, kw_only=True)
class Endpoint:
    """Where one model is served, once the user's settings and the environment have been read.

    Attributes:
        model: The model's name at its provider, without the provider's prefix.
        api: The wire API that is spoken there.
        base_url: The URL that the API's path is added to.
        key: The API key, if there is one.
        key_header: The header that carries the key.
    """

    model: str
    api: WireApi
    base_url: str = field(default="", repr=False)
    key: str | None = field(default=None, repr=False)
    key_header: str = "Authorization"
    _headers: Sequence[tuple[str, str]] = field(default=(), repr=False)  # the account's, and no secret


@dataclass(slots=True)
class HttpRequest:
    """A POST that is about to be sent, for `Provider.authenticate` to sign.

    Attributes:
        url: The whole URL.
        headers: The headers so far, including the user's `extra_headers`.
        body: The exact bytes of the body.
    """

    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)


@dataclass(frozen=True)
class Provider:
    """A service that serves models over HTTP. After `register_provider`, `LLM("name/model")` reaches it.

    Subclass it to override `build_url` or `authenticate`.

    Attributes:
        name: The prefix of its models' names.
        api: The wire API that it speaks: "chat" (OpenAI's Chat Completions), "responses", "anthropic" or "ollama".
        base_url: Its address. Empty if each user has their own.
        key_variables: The environment variables that may hold its key. The first that is set counts.
        base_url_variables: The environment variables that may name another address.
        requires_key: Whether a call to its own host is refused at setup for want of a key.
        aliases: Other prefixes that mean this provider.
        model_pattern: A regular expression for the start of model names that need no prefix.
        default_model: The model for an agent that names none, when the first of `key_variables` is set.
        host_suffixes: The endings of its hosts' names, if it has more than the one in `base_url`.
        default_path: The path to add to a base URL that has none.
        concurrency: The most calls at once to one of its models, unless the user says otherwise.
        schema_with_tools: Whether one request may have both tools and the schema of an answer. Where a schema
            constrains every token, no tool could be called.
        price_list: Its id in the genai-prices package, if it is listed there.
        quirks: How it departs from its API.
    """

    name: str
    _: KW_ONLY
    api: WireApi = "chat"
    base_url: str = field(default="", repr=False)
    key_variables: Sequence[str] = ()
    base_url_variables: Sequence[str] = ()
    requires_key: bool = True
    aliases: Sequence[str] = ()
    model_pattern: str = ""
    default_model: str = ""
    host_suffixes: Sequence[str] = ()
    default_path: str = ""
    concurrency: int = Model.concurrency
    schema_with_tools: bool = False
    price_list: str = ""
    quirks: Quirks = field(default_factory=Quirks)

    _is_embedded: ClassVar[bool] = False
    _plain_headers: ClassVar[Sequence[str]] = ()  # those from `authenticate` that are no secret

    def __post_init__(self) -> None:
        for name in ("key_variables", "base_url_variables", "aliases", "host_suffixes"):
            if isinstance(getattr(self, name), str):
                raise SetupError(f"Provider({name}=) takes a list of names, not one text. Put it in a list.")
        for prefix in (self.name, *self.aliases):
            if not re.fullmatch(r"[\w.-]+", prefix):
                raise SetupError(f"{prefix!r} cannot name a provider. Use letters, digits, '-', '_' and '.'.")
        if self.api not in APIS:
            raise SetupError(f"Provider(api=) is one of {format_list(APIS)}, not {self.api!r}.")

    def build_url(self, endpoint: Endpoint, path: str, stream: bool) -> str:
        """The URL to post to. `path` is the API's own, such as "/chat/completions".

        It is asked once for streamed requests and once for the rest, and not for each request.
        """
        parts = urlsplit(endpoint.base_url)
        path, _, query = path.partition("?")
        query = "&".join(filter(None, [parts.query, query]))
        return parts._replace(path=parts.path + path, query=query, fragment="").geturl()

    async def authenticate(self, endpoint: Endpoint, request: HttpRequest) -> Mapping[str, str]:
        """The headers that authenticate one attempt. Their values are kept out of errors and the journal."""
        if not endpoint.key:
            return {}
        if endpoint.key_header == "Authorization":
            return {"Authorization": f"Bearer {endpoint.key}"}
        return {endpoint.key_header: endpoint.key}

    # The steps of `_resolve.py` that the built-in providers below vary.

    def _find_base_url(self, settings: ModelSettings) -> str:
        return settings.base_url or read_variable(self.base_url_variables) or self.base_url

    def _owns_host(self, host: str) -> bool:
        return host == urlsplit(self.base_url).hostname or host.endswith(tuple(self.host_suffixes))

    def _for_host(self, owner: Provider | None, settings: ModelSettings, model: str) -> Provider:
        """This provider, adjusted to the host that its requests go to, as when `base_url=` names a gateway.

        `owner` is the provider that the host belongs to, or None for an unknown host.
        """
        if owner is not self and self.base_url and self.price_list:
            return replace(self, price_list="")  # a gateway has prices of its own
        return self

    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        return endpoint

    def _is_free(self, endpoint: Endpoint) -> bool:
        return False


class _OpenAI(Provider):
    """Its prefix also stands for any compatible server, so the host says more than the prefix does."""

    def _for_host(self, owner: Provider | None, settings: ModelSettings, model: str) -> Provider:
        if owner:
            return owner
        key_variables = self.key_variables
        if settings.base_url and not re.match(self.model_pattern, model):
            key_variables = ()  # not a gateway to OpenAI, but somebody else's server
        return Provider(self.name, key_variables=key_variables, base_url_variables=self.base_url_variables)


class _Azure(Provider):
    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        """An API version means the classic route, by deployment. The v1 route refuses a version."""
        if endpoint.api == "anthropic":
            return endpoint
        parts = urlsplit(endpoint.base_url)
        root, _, route = parts.path.partition("/openai")
        query = dict(pair.partition("=")[::2] for pair in parts.query.split("&") if pair)
        version_in_url = query.pop("api-version", None)
        version = (
            settings.api_version
            or version_in_url
            or read_variable(["AZURE_API_VERSION", "AZURE_OPENAI_API_VERSION", "OPENAI_API_VERSION"])
        )
        if route == "/v1" or not version or version in ("v1", "preview"):
            route = "/v1"
        else:
            query["api-version"] = version
            endpoint = replace(endpoint, api=settings.api or "chat")
            if endpoint.api != "chat":
                route = ""
            elif not route:
                route = f"/deployments/{endpoint.model}"
        parts = parts._replace(path=f"{root}/openai{route}", query="&".join(map("=".join, query.items())))
        endpoint = replace(endpoint, base_url=parts.geturl())
        if endpoint.key:
            return replace(endpoint, key_header="api-key")
        return replace(endpoint, key=read_variable(["AZURE_OPENAI_AD_TOKEN", "AZURE_AD_TOKEN"]))


class _Ollama(Provider):
    def _find_base_url(self, settings: ModelSettings) -> str:
        """OLLAMA_HOST is often the bare address that the server listens on."""
        address = super()._find_base_url(settings)
        if "://" in address:
            return address
        if not re.search(r":\d+/?$", address):
            address += ":11434"
        return "http://" + address.replace("0.0.0.0", "127.0.0.1")

    def _is_free(self, endpoint: Endpoint) -> bool:
        return urlsplit(endpoint.base_url).hostname != "ollama.com" and not endpoint.model.endswith("cloud")


class _Embedded(Provider):
    _is_embedded = True


_BUILT_IN = (
    _OpenAI(
        "openai",
        api="responses",
        base_url="https://api.openai.com/v1",
        key_variables=["OPENAI_API_KEY"],
        base_url_variables=["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        model_pattern=r"ft:|gpt-(?!oss)|chatgpt-|chat-latest|codex-|computer-use-|o\d+(-|$)",
        default_model="gpt-4.1-mini",
        schema_with_tools=True,
        price_list="openai",
        quirks=Quirks(max_tokens_field="max_completion_tokens"),
    ),
    Provider(
        "anthropic",
        api="anthropic",
        base_url="https://api.anthropic.com/v1",
        key_variables=["ANTHROPIC_API_KEY"],
        base_url_variables=["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"],
        model_pattern="claude-",
        default_model="claude-haiku-4-5",
        schema_with_tools=True,
        price_list="anthropic",
    ),
    Provider(
        "gemini",
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables=["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        model_pattern="gemini-",
        default_model="gemini-3.5-flash",
        price_list="google",
        quirks=Quirks(simple_schemas=True, thought_signatures=True),
    ),
    Provider(
        "groq",
        base_url="https://api.groq.com/openai/v1",
        key_variables=["GROQ_API_KEY"],
        default_model="openai/gpt-oss-120b",
        price_list="groq",
        # Few of its models take a schema.
        quirks=Quirks(max_tokens_field="max_completion_tokens", response_format="json_object"),
    ),
    Provider(
        "openrouter",
        base_url="https://openrouter.ai/api/v1",
        key_variables=["OPENROUTER_API_KEY"],
        default_model="openai/gpt-4.1-mini",
        price_list="openrouter",
    ),
    Provider(
        "deepseek",
        base_url="https://api.deepseek.com",
        key_variables=["DEEPSEEK_API_KEY"],
        default_model="deepseek-flash",
        price_list="deepseek",
        quirks=Quirks(response_format="json_object"),
    ),
    Provider(
        "mistral",
        base_url="https://api.mistral.ai/v1",
        key_variables=["MISTRAL_API_KEY"],
        default_model="mistral-small-latest",
        price_list="mistral",
        quirks=Quirks(stream_options=False),
    ),
    Provider(
        "together",
        aliases=["together_ai"],
        base_url="https://api.together.xyz/v1",
        key_variables=["TOGETHER_API_KEY", "TOGETHERAI_API_KEY"],
        default_model="openai/gpt-oss-120b",
        price_list="together",
    ),
    _Azure(
        "azure",
        aliases=["azure_openai"],
        api="responses",
        key_variables=["AZURE_OPENAI_API_KEY", "AZURE_API_KEY"],
        base_url_variables=["AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE", "AZURE_ENDPOINT"],
        host_suffixes=[".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"],
        schema_with_tools=True,
        price_list="azure",
        quirks=Quirks(max_tokens_field="max_completion_tokens"),
    ),
    _Ollama(
        "ollama",
        aliases=["ollama_chat"],
        api="ollama",
        base_url="http://localhost:11434",
        key_variables=["OLLAMA_API_KEY"],
        base_url_variables=["OLLAMA_API_BASE", "OLLAMA_BASE_URL", "OLLAMA_HOST"],
        requires_key=False,
        default_path="/v1",
        concurrency=2,  # it serves one request at a time, and the rest would spend their timeout in its queue
    ),
    Provider(
        "vllm",
        aliases=["hosted_vllm"],
        key_variables=["VLLM_API_KEY", "HOSTED_VLLM_API_KEY"],
        base_url_variables=["VLLM_BASE_URL", "HOSTED_VLLM_API_BASE"],
        default_path="/v1",
    ),
    Provider(
        "llamacpp",
        key_variables=["LLAMA_API_KEY"],
        base_url_variables=["LLAMACPP_BASE_URL"],
        default_path="/v1",
        concurrency=4,
    ),
    _Embedded("local", concurrency=1, schema_with_tools=True),
)

PROVIDERS: dict[str, Provider] = {provider.name: provider for provider in _BUILT_IN}
DEFAULT_PROVIDER = PROVIDERS["openai"]
"""The provider of a model whose name has no prefix and fits no `model_pattern`."""


def register_provider(provider: Provider) -> None:
    """Make `LLM("name/model")` reach this provider, anywhere in this process.

    It replaces a provider that was registered under the same name. Built-in providers cannot be replaced.
    """
    for prefix in (provider.name, *provider.aliases):
        holder = find_provider(prefix)
        if holder and (holder in _BUILT_IN or holder.name != provider.name):
            kind = "built-in" if holder in _BUILT_IN else "registered"
            raise SetupError(
                f"{prefix!r} is taken by the {kind} provider {holder.name!r}. Choose another name."
            )
    PROVIDERS[provider.name] = provider


def find_provider(prefix: str) -> Provider | None:
    for provider in PROVIDERS.values():
        if prefix == provider.name or prefix in provider.aliases:
            return provider
    return None


def read_variable(names: Sequence[str]) -> str | None:
    """The value of the first of these environment variables that is not blank."""
    for name in names:
        if value := os.environ.get(name, "").strip():
            return value
    return None


def is_local_server(host: str) -> bool:
    return is_loopback(host) or host.endswith(".localhost")
