"""What a provider is: where it is, which API it speaks, and how a request is authenticated."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar
from urllib.parse import urlsplit

from clearcrew._hosts import is_loopback
from clearcrew._json import Json
from clearcrew._text import clip, format_list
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
    _headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # from the environment
    _credentials: Any = field(default=None, repr=False)  # a cloud's, in place of a key
    _project: str | None = None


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
        api: The wire API that it speaks: "chat" (OpenAI's Chat Completions), "responses", "anthropic", "gemini",
            "converse" (Bedrock's) or "ollama".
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
    _root_variable: str = (
        ""  # one of `base_url_variables`, to whose value the provider's own client adds the path
    )
    _headers_variable: str = ""  # which holds lines of the form "Name: value"
    _whole_names: str = (
        ""  # a regular expression for its models' names that begin with their maker and a slash
    )

    _is_embedded: ClassVar[bool] = False
    _cloud_keywords: ClassVar[
        Sequence[str]
    ] = ()  # those of `project`, `location` and their like that it reads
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

    # The steps that the built-in providers in `_vendors` vary, in the order in which they are taken.

    def _find_base_url(self, settings: ModelSettings) -> str:
        if settings.base_url:
            return settings.base_url
        address = read_variable(self.base_url_variables)
        if address and address == read_variable([self._root_variable]):
            path = urlsplit(self.base_url).path
            return address.rstrip("/").removesuffix(path) + path
        return address or self.base_url

    def _owns_host(self, host: str) -> bool:
        return host == urlsplit(self.base_url).hostname or host.endswith(tuple(self.host_suffixes))

    def _for_host(self, owner: Provider | None, settings: ModelSettings, model: str, url: str) -> Provider:
        """This provider, adjusted to the host that its requests go to, as when `base_url=` names a gateway.

        `owner` is the provider that the host belongs to, or None for an unknown host.
        """
        if owner and owner is not self and owner.api == self.api:
            return owner
        if owner is not self and self.base_url and self.price_list:
            return replace(self, price_list="")  # a gateway has prices of its own
        return self

    def _as_compatible(self) -> Provider:
        """This provider, for a user who has given its address as that of an OpenAI-compatible server."""
        return self

    def _with_credentials(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        """Find what `authenticate` needs besides a key. A replay does not call this."""
        return endpoint

    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        """The endpoint with the base path and the headers that its API needs."""
        from clearcrew.models._codecs import get_codec

        codec, parts = get_codec(endpoint.api), urlsplit(endpoint.base_url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
        url = parts._replace(path=codec.base_path(path or self.default_path)).geturl()
        lines = "" if settings.base_url else read_variable([self._headers_variable]) or ""
        headers = dict(re.findall(r"(?m)^\s*([^:\s]+)\s*:(.*)$", lines)) | dict(endpoint._headers)
        return replace(endpoint, base_url=url, key_header=codec.KEY_HEADER, _headers=headers)

    def _forget_credentials(self, endpoint: Endpoint) -> None:
        """Have the next attempt fetch the cloud's credentials again, since these were refused."""

    def _adapt_body(self, endpoint: Endpoint, body: dict[str, Json]) -> dict[str, Json]:
        return body

    def _is_free(self, endpoint: Endpoint) -> bool:
        return False


def read_variable(names: Sequence[str]) -> str | None:
    """The value of the first of these environment variables that is not blank.

    Windows' `set` and Docker's `--env-file` keep the quotes around a value.
    """
    for name in names:
        if name and (value := os.environ.get(name, "").strip().strip("\"'").strip()):
            return value
    return None


def is_true(names: Sequence[str]) -> bool:
    return (read_variable(names) or "").lower() in ("true", "1")


def check_region(region: str) -> str:
    """A cloud's region becomes part of a host's name."""
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,40}", region):
        raise SetupError(
            f"{clip(region, 60)!r} is not the name of a region, such as us-east-1 or europe-west4."
        )
    return region


def is_local_server(host: str) -> bool:
    return is_loopback(host) or host.endswith(".localhost")
