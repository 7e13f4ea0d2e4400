"""Fetching a web page for a model, which may have been told by another page where to go."""

from __future__ import annotations

import asyncio
import codecs
import contextlib
import re
import socket
import zlib
from collections.abc import AsyncIterator, Callable
from ipaddress import ip_address
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from pydantic import ConfigDict, Field
from yarl import URL

from clearcrew._text import clip
from clearcrew._threads import in_thread
from clearcrew.errors import SetupError
from clearcrew.files._file import InputFile, decode_text
from clearcrew.tools._addresses import Address, is_public, literal
from clearcrew.tools._base import BaseTool
from clearcrew.tools._readable import readable

HEADERS = {"User-Agent": "clearcrew", "Accept-Encoding": "gzip"}
_MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_HTML = ("text/html", "application/xhtml+xml")
_TEXT = re.compile(r"text/|.*[/+-](json|ndjson|xml|yaml|javascript)$|$")
# Servers claim the first two by default, whatever they send. The others are Python's codecs, not charsets.
_IGNORED_CHARSETS = {"ascii", "iso8859-1", "idna", "punycode", "unicode-escape", "raw-unicode-escape"}


class FetchPage(BaseTool):
    """Reads a web page as text: any public one, or only `url` if that is given."""

    model_config = ConfigDict(extra="forbid")

    name: str = "fetch_page"
    description: str = "Read a web page as text."
    idempotent: bool = True
    timeout: float | None = Field(default=30, gt=0)
    url: str | None = None
    allow_private: bool = False
    max_bytes: int = Field(default=5_000_000, gt=0)

    def __init__(self, url: str | None = None, **options: Any) -> None:
        if url is not None:
            options["url"] = url
            options.setdefault("description", f"Read {_shown(_checked(url))} as text.")
        super().__init__(**options)

    def _function(self) -> Callable[..., Any]:
        return self._run_fixed if self.url else self._run

    async def _run_fixed(self) -> str:
        return await self._run(self.url or "")

    async def _run(self, url: str) -> str:
        target = _checked(url)
        try:
            async with asyncio.timeout(self.timeout):
                return await self._follow(target)
        except TimeoutError:
            raise TimeoutError(f"{_shown(target)} did not answer in time.") from None
        except (aiohttp.ClientError, socket.gaierror) as error:
            problem = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
            raise ConnectionError(f"{_shown(target)} cannot be fetched: {clip(problem)}") from None

    async def _follow(self, url: URL) -> str:
        for _ in range(_MAX_REDIRECTS + 1):
            async with self._get(url) as response:
                if response.status not in _REDIRECTS or "Location" not in response.headers:
                    return await self._text(response, url)
                url = _checked(response.headers["Location"], url)
        raise ValueError(f"The page redirects more than {_MAX_REDIRECTS} times.")

    @contextlib.asynccontextmanager
    async def _get(self, url: URL) -> AsyncIterator[aiohttp.ClientResponse]:
        addresses = await _addresses_of(url.raw_host or "")
        if not all(map(self._allows, addresses)):
            raise PermissionError(
                f"{url.host} is not a public address, and only FetchPage(allow_private=True) reads those."
            )
        # No proxy is used: it would look the name up again, and might get another answer.
        async with (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(resolver=_Pinned(addresses)),
                timeout=aiohttp.ClientTimeout(),
                auto_decompress=False,
            ) as session,
            session.get(url, headers=HEADERS, allow_redirects=False) as response,
        ):
            yield response

    def _allows(self, address: Address) -> bool:
        return self.allow_private or is_public(address)

    async def _text(self, response: aiohttp.ClientResponse, url: URL) -> str:
        if response.status >= 300:
            raise ConnectionError(f"{_shown(url)} answered HTTP {response.status}.")
        kind = response.content_type if "Content-Type" in response.headers else ""
        if not _TEXT.match(kind):
            raise ValueError(f"{_shown(url)} is {clip(kind, 60)}, not text. Look for an HTML version.")
        body = InputFile(_shown(url), await read_body(response, self.max_bytes))
        not_text = f"{_shown(url)} is not text. Look for an HTML version."
        try:
            text = await in_thread(decode_text, body, _usable_charset(response.charset), lenient=True)
        except SetupError:
            raise ValueError(not_text) from None
        if not kind and "\0" in text:
            raise ValueError(not_text)
        if kind in _HTML or (not kind and text.lstrip().startswith("<")):
            return await in_thread(readable, text, str(url.with_user(None)))
        return text


class _Pinned(AbstractResolver):
    """Answers with the addresses that were checked, so that a second look-up cannot swap them."""

    def __init__(self, addresses: list[Address]) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET if address.version == 4 else socket.AF_INET6,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        """There is nothing to release."""


async def read_body(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """At most `limit` bytes, as sent and as unpacked. The session must have `auto_decompress` off."""
    body = bytearray()
    while len(body) <= limit and (chunk := await response.content.readany()):
        body += chunk
    packing = response.headers.get("Content-Encoding", "").lower()
    is_packed = packing not in ("", "identity") and len(body) <= limit
    data = _unpacked(bytes(body), packing, limit + 1) if is_packed else bytes(body)
    if len(data) > limit:
        raise ValueError(f"The reply is larger than the limit of {limit:,} bytes.")
    return data


def _unpacked(body: bytes, packing: str, most: int) -> bytes:
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with a gzip or a zlib header
    with contextlib.suppress(zlib.error):
        data = unpacker.decompress(body, most)
        if unpacker.eof or len(data) == most:
            return data
    raise ValueError(f"The reply is compressed as {clip(packing, 20)!r} and cannot be unpacked.")


def _checked(text: str, base: URL | None = None) -> URL:
    with contextlib.suppress(ValueError):
        url = base.join(URL(text)) if base else URL(text.strip())
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    raise ValueError(f"{clip(text)!r} is not a web address. Give one that starts with https:// or http://.")


def _shown(url: URL) -> str:
    """Without the parts that may hold a key."""
    return clip(str(url.with_user(None).with_query(None)))


async def _addresses_of(host: str) -> list[Address]:
    if (address := literal(host)) is not None:
        return [address]
    found = await in_thread(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    return [ip_address(entry[4][0]) for entry in found]


def _usable_charset(charset: str | None) -> str | None:
    """The charset of a Content-Type header, or None if the encoding is better detected."""
    with contextlib.suppress(LookupError, ValueError):
        if charset and codecs.lookup(charset).name not in _IGNORED_CHARSETS:
            b" ".decode(charset, "replace")  # raises for a codec that gives no text, such as base64
            return charset
    return None
