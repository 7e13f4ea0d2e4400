"""Searching the web through Serper, Tavily or SearXNG."""

from __future__ import annotations

import contextlib
import os
from typing import Any, NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
from pydantic import ConfigDict, Field, SecretStr
from yarl import URL

from clearcrew._help import document_fields
from clearcrew._hosts import is_loopback
from clearcrew._keys import register_keys
from clearcrew._text import clip
from clearcrew._tls import ssl_context
from clearcrew.errors import SetupError
from clearcrew.tools._base import BaseTool
from clearcrew.tools._fetch import HEADERS, read_body
from clearcrew.tools._search_replies import QueryError, read_reply, refusal

_MAX_BYTES = 5_000_000


class _SearchProvider(NamedTuple):
    """A provider's environment variable and address."""

    variable: str
    url: str = ""


_PROVIDERS = {
    "serper": _SearchProvider("SERPER_API_KEY", "https://google.serper.dev"),
    "tavily": _SearchProvider("TAVILY_API_KEY", "https://api.tavily.com"),
    "searxng": _SearchProvider("SEARXNG_URL"),
}


class _SearchService(NamedTuple):
    """A provider with the address and key that one WebSearch uses."""

    name: str
    url: URL
    key: SecretStr

    def request(self, query: str, count: int, include_answer: bool) -> dict[str, Any]:
        key = self.key.get_secret_value()
        headers = HEADERS | ({"Authorization": f"Bearer {key}"} if key else {})
        if self.name == "serper":
            return {
                "method": "POST",
                "headers": HEADERS | {"X-API-KEY": key},
                "json": {"q": query, "num": count},
            }
        if self.name == "tavily":
            body = {"query": query, "max_results": count} | (
                {"include_answer": True} if include_answer else {}
            )
            return {"method": "POST", "headers": headers, "json": body}
        return {"method": "GET", "headers": headers, "params": {"q": query, "format": "json"}}

    def scrub(self, text: str) -> str:
        for secret in filter(None, (self.key.get_secret_value(), self.url.password, self.url.raw_password)):
            text = text.replace(secret, "***")
        return text


@document_fields
class WebSearch(BaseTool):
    """Searches the web through Serper, Tavily or SearXNG."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    name: str = "web_search"
    description: str = "Search the web. Gives each result's title, address and an excerpt."
    read_only: bool = True
    timeout: float | None = Field(default=30, gt=0)
    provider: str | None = Field(
        default=None,
        description='"serper", "tavily" or "searxng". By default, the first for which '
        "SERPER_API_KEY, TAVILY_API_KEY or SEARXNG_URL is set.",
    )
    api_key: SecretStr | None = Field(
        default=None, repr=False, exclude=True, description="The provider's key. It needs `provider`."
    )
    base_url: str | None = Field(  # hidden, as it may hold a password
        default=None, repr=False, exclude=True, description="The service's address. Alone, it means SearXNG."
    )
    results: int = Field(default=5, ge=1, le=20, description="The most results of one search.")
    include_answer: bool = Field(
        default=False, description="Whether Tavily is asked for a summary, which a model of its own writes."
    )

    def __init__(
        self,
        provider: str | None = None,
        api_key: str | SecretStr | None = None,
        base_url: str | None = None,
        results: int = 5,
        **options: Any,
    ) -> None:
        options.update(provider=provider, api_key=api_key, base_url=base_url, results=results)
        super().__init__(**options)

    def _check(self) -> None:
        """Raises SetupError unless there is a service to ask."""
        self._service()

    def _is_miss(self, error: BaseException) -> bool:
        return isinstance(error, QueryError)

    async def _run(self, query: str) -> str:
        service = self._service()
        if not query.strip():
            raise QueryError("The query is empty. Give some words to search for.")
        return read_reply(service.name, await self._send_query(service, query), self.results, service.scrub)

    async def _send_query(self, service: _SearchService, query: str) -> bytes:
        request = service.request(query, self.results, self.include_answer)
        timeout = aiohttp.ClientTimeout(total=self.timeout)
        try:
            async with (
                aiohttp.ClientSession(
                    connector=aiohttp.TCPConnector(ssl=ssl_context()), timeout=timeout, auto_decompress=False
                ) as session,
                # A redirect could carry the key to another host.
                session.request(
                    url=service.url, proxy=_proxy_for(service.url), allow_redirects=False, **request
                ) as response,
            ):
                body = await read_body(response, _MAX_BYTES)
        except TimeoutError:
            raise TimeoutError(f"{service.name} did not answer in time.") from None
        except aiohttp.ClientError as error:
            problem = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
            raise ConnectionError(
                f"{service.name} cannot be reached: {clip(service.scrub(problem))}"
            ) from None
        if response.status != 200:
            raise refusal(service.name, response.status, service.scrub(body.decode(errors="replace")))
        return body

    def _service(self) -> _SearchService:
        name = self._provider_name()
        provider = _PROVIDERS[name]
        setting = os.environ.get(provider.variable, "").strip()
        key = self.api_key.get_secret_value().strip() if self.api_key else ""
        if name == "searxng":
            return _SearchService(name, _search_url(self.base_url or setting), _check_key(key))
        if not (key or setting):
            raise SetupError(f"WebSearch has no key for {name}. Set {provider.variable}, or pass api_key=.")
        return _SearchService(name, _search_url(self.base_url or provider.url), _check_key(key or setting))

    def _provider_name(self) -> str:
        if self.provider and self.provider.lower() in _PROVIDERS:
            return self.provider.lower()
        if self.provider or self.api_key:  # a guess could hand the key to the wrong company
            raise SetupError('WebSearch needs provider="serper", "tavily" or "searxng".')
        if self.base_url:
            return "searxng"
        for name, provider in _PROVIDERS.items():
            if os.environ.get(provider.variable, "").strip():
                return name
        raise SetupError(
            "WebSearch has no service to ask. Set SERPER_API_KEY, TAVILY_API_KEY or SEARXNG_URL."
        )


def _check_key(key: str) -> SecretStr:
    if not (key.isascii() and key.isprintable()):
        raise SetupError("WebSearch's key has a line break or an unusual character in it. Copy it again.")
    register_keys(key)
    return SecretStr(key)


def _search_url(base: str) -> URL:
    with contextlib.suppress(ValueError):
        url = URL(base)
        if url.scheme in ("http", "https") and url.host:
            return url.with_path(url.path.rstrip("/").removesuffix("/search") + "/search")
    raise SetupError(
        "WebSearch needs an http:// or https:// address in base_url=, or for searxng in SEARXNG_URL."
    )


def _proxy_for(url: URL) -> str | None:
    host = url.host or ""
    if is_loopback(host) or proxy_bypass(host):
        return None
    return getproxies().get(url.scheme)
