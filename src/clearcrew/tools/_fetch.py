"""Fetching a web page for a model, which may have been told by another page where to go."""

from __future__ import annotations

import asyncio
import codecs
import contextlib
import re
import socket
import zlib
from collections.abc import AsyncIterator, Callable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from pydantic import ConfigDict, Field
from yarl import URL

from clearcrew._help import document_fields
from clearcrew._text import clip
from clearcrew._threads import in_thread
from clearcrew._tls import ssl_context
from clearcrew.errors import SetupError
from clearcrew.files._file import InputFile, decode_text
from clearcrew.tools._base import BaseTool
from clearcrew.tools._html import html_to_text

HEADERS = {"User-Agent": "clearcrew", "Accept-Encoding": "gzip"}
_MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_TEXT_TYPE = re.compile(r"text/|.*[/+-](json|ndjson|xml|yaml|javascript)$|$")
_DECLARED = re.compile(rb"""(?:<meta[^<>]*charset|<\?xml[^<>]*encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
# Servers claim the first two by default, whatever they send. The others are Python's codecs, not charsets.
_IGNORED_CHARSETS = {"ascii", "iso8859-1", "idna", "punycode", "unicode-escape", "raw-unicode-escape"}

IPAddress = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Python's own tables differ between releases, so these are named here. The last is Azure's host service.
_RESERVED_NETWORKS = [
    ip_network(block)
    for block in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20", "168.63.129.16/32")
]
_NUMBER = re.compile(r"0x[0-9a-f]+|[0-9]+")


@document_fields
class FetchPage(BaseTool):
    """Reads a web page as text: any public one, or only `url` if that is given."""

    model_config = ConfigDict(extra="forbid")

    name: str = "fetch_page"
    description: str = "Read a web page as text."
    read_only: bool = True
    timeout: float | None = Field(default=30, gt=0)
    url: str | None = Field(default=None, description="The only page to read. By default the model chooses.")
    allow_private: bool = Field(
        default=False, description="Whether to read private, loopback and link-local addresses too."
    )
    max_bytes: int = Field(default=5_000_000, gt=0, description="The largest page, once decompressed.")

    def __init__(self, url: str | None = None, **options: Any) -> None:
        if url is not None:
            options["url"] = url
        super().__init__(**options)
        if url is not None:
            address = _redact_url(_parse_url(url))
            self._describe_target(f"Read {address} as text.", address)

    def _function(self) -> Callable[..., Any]:
        return self._run_fixed if self.url else self._run

    async def _run_fixed(self) -> str:
        return await self._run(self.url or "")

    async def _run(self, url: str) -> str:
        target = _parse_url(url)
        try:
            async with asyncio.timeout(self.timeout):
                return await self._follow_redirects(target)
        except TimeoutError:
            raise TimeoutError(f"{_redact_url(target)} did not answer in time.") from None
        except (aiohttp.ClientError, socket.gaierror) as error:
            problem = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
            raise ConnectionError(f"{_redact_url(target)} cannot be fetched: {clip(problem)}") from None

    async def _follow_redirects(self, url: URL) -> str:
        for _ in range(_MAX_REDIRECTS + 1):
            async with self._get(url) as response:
                if response.status not in _REDIRECTS or "Location" not in response.headers:
                    return await self._read_text(response, url)
                url = _parse_url(response.headers["Location"], url)
        raise ValueError(f"The page redirects more than {_MAX_REDIRECTS} times.")

    @contextlib.asynccontextmanager
    async def _get(self, url: URL) -> AsyncIterator[aiohttp.ClientResponse]:
        addresses = await _resolve_host(url.raw_host or "")
        if not all(map(self._allows, addresses)):
            raise PermissionError(
                f"{url.host} is not a public address, and only FetchPage(allow_private=True) reads those."
            )
        # No proxy is used: it would look the name up again, and might get another answer.
        async with (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(resolver=_PinnedResolver(addresses), ssl=ssl_context()),
                timeout=aiohttp.ClientTimeout(),
                auto_decompress=False,
            ) as session,
            session.get(url, headers=HEADERS, allow_redirects=False) as response,
        ):
            yield response

    def _allows(self, address: IPAddress) -> bool:
        return self.allow_private or is_public(address)

    async def _read_text(self, response: aiohttp.ClientResponse, url: URL) -> str:
        if response.status >= 300:
            raise ConnectionError(f"{_redact_url(url)} answered HTTP {response.status}.")
        kind = response.content_type if "Content-Type" in response.headers else ""
        if not _TEXT_TYPE.match(kind):
            raise ValueError(f"{_redact_url(url)} is {clip(kind, 60)}, not text. Look for an HTML version.")
        body = InputFile(_redact_url(url), await read_body(response, self.max_bytes))
        not_text = f"{_redact_url(url)} is not text. Look for an HTML version."
        charset = _usable_charset(response.charset) or _charset_in_markup(body.data, kind)
        try:
            text = await in_thread(decode_text, body, charset, lenient=True)
        except SetupError:
            raise ValueError(not_text) from None
        if not kind and "\0" in text:
            raise ValueError(not_text)
        if kind in _HTML_TYPES or (not kind and text.lstrip().startswith("<")):
            return await in_thread(html_to_text, text, str(url.with_user(None)))
        return text


class _PinnedResolver(AbstractResolver):
    """Answers with the addresses that were checked, so that a second look-up cannot swap them."""

    def __init__(self, addresses: list[IPAddress]) -> None:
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
    """The body, if it has at most `limit` bytes both as sent and decompressed.

    The session must have `auto_decompress` off.
    """
    body = bytearray()
    while len(body) <= limit and (chunk := await response.content.readany()):
        body += chunk
    compression = response.headers.get("Content-Encoding", "").lower()
    is_compressed = compression not in ("", "identity") and len(body) <= limit
    data = _decompress(bytes(body), compression, limit + 1) if is_compressed else bytes(body)
    if len(data) > limit:
        raise ValueError(f"The reply is larger than the limit of {limit:,} bytes.")
    return data


def _decompress(body: bytes, compression: str, most: int) -> bytes:
    decompressor = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with a gzip or a zlib header
    with contextlib.suppress(zlib.error):
        data = decompressor.decompress(body, most)
        if decompressor.eof or len(data) == most:
            return data
    raise ValueError(f"The reply is compressed as {clip(compression, 20)!r} and cannot be unpacked.")


def _parse_url(text: str, base: URL | None = None) -> URL:
    with contextlib.suppress(ValueError):
        url = base.join(URL(text)) if base else URL(text.strip())
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    raise ValueError(f"{clip(text)!r} is not a web address. Give one that starts with https:// or http://.")


def _redact_url(url: URL) -> str:
    """The URL without its user and query, which may hold a key."""
    return clip(str(url.with_user(None).with_query(None)))


async def _resolve_host(host: str) -> list[IPAddress]:
    if (address := parse_ip_literal(host)) is not None:
        return [address]
    found = await in_thread(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    return [ip_address(entry[4][0]) for entry in found]


def _charset_in_markup(data: bytes, kind: str) -> str | None:
    is_markup = not kind or kind.endswith(("html", "xml"))  # any other text only quotes a tag
    declared = _DECLARED.search(data[:2048]) if is_markup else None
    charset = _usable_charset(declared[1].decode()) if declared else None
    # The tag was just read as ASCII, so it is wrong if it names UTF-16, as .NET's often does.
    return charset if charset and b"<meta".decode(charset, "replace") == "<meta" else None


def _usable_charset(charset: str | None) -> str | None:
    """The charset that a response or a page declares, or None if the encoding is better detected."""
    with contextlib.suppress(LookupError, ValueError):
        if charset and codecs.lookup(charset).name not in _IGNORED_CHARSETS:
            b" ".decode(charset, "replace")  # raises for a codec that gives no text, such as base64
            return charset
    return None


def is_public(address: IPAddress) -> bool:
    """Whether an address belongs to the public internet."""
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped is not None or address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    return (
        address.is_global
        and not address.is_multicast
        and not any(address in block for block in _RESERVED_NETWORKS)
    )


def parse_ip_literal(host: str) -> IPAddress | None:
    """The address that a host spells out, or None for a name.

    Forms such as `0x7f.1` and `2130706433` raise ValueError, since systems disagree on what they mean.
    """
    try:
        return ip_address(host)
    except ValueError:
        if ":" in host or _NUMBER.fullmatch(host.lower().rstrip(".").rpartition(".")[2]):
            raise ValueError(
                f"{host!r} is not a usual address. Give a name, or four plain numbers."
            ) from None
        return None
