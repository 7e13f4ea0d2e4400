"""An embedder behind a provider's API. Each batch is a `Model`, which the runtime's retry loop sends."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from clearcrew._findings import Fault
from clearcrew._forks import cached_property
from clearcrew._json import Json, dumps
from clearcrew._text import clip, digest
from clearcrew._threads import in_thread
from clearcrew._types import Reply, Request, Tokens
from clearcrew.errors import SetupError
from clearcrew.models._catalog import find_provider
from clearcrew.models._codecs import classify_error
from clearcrew.models._codecs.framing import decode_json
from clearcrew.models._connection import ProviderConnection
from clearcrew.models._embed.apis import EmbeddingApi, api_for, refuse_without_embeddings
from clearcrew.models._embed.base import FLOAT_BYTES, Embedder, TextRole, read_vectors
from clearcrew.models._model import RATE_LIMIT_TIMEOUT, RawModel, RawResponse
from clearcrew.models._resolve import Route, resolve
from clearcrew.models._settings import ModelSettings
from clearcrew.models._usage import read_count

_SHORTEST_PIECE = 64  # bytes. A refusal of less is not about length
_SPECIAL_TOKENS = 8  # those that a server puts around a text
_LONGEST_ERROR = 2_000  # characters
_PATH = re.compile(r"/(api/embed(dings)?|embeddings)/?(?=\?|$)")
_TOO_MANY = (
    r"(?i)too many (inputs|tokens overall)|tokens per request|max_tokens_per_request|in one batch"
    r"|batch size \d+ >|maximum allowed batch size|(entity|payload|content|body|request) too large"
)
_TOO_LONG = (
    r"(?i)too (long|large)|too many (input )?tokens|(less|fewer) than \d+ tokens|maxLength|input length"
    r"|maximum (input|number of tokens)|exceeding max|longer than the max|larger than the max"
    r"|token count is \d+ but"
)

_learnt: dict[tuple[str, str], int] = {}  # limits that a server's refusals have shown, by identity and name


class CallLimits(NamedTuple):
    """The keywords of `LLM` that bear on how its calls are made."""

    retries: int = 3
    rate_limit_timeout: float = RATE_LIMIT_TIMEOUT
    rpm: int | None = None
    tpm: int | None = None
    concurrency: int | None = None


class HostedEmbedder(Embedder):
    """Its key and address are looked for only when it is used, since a replay needs neither."""

    is_hosted = may_change = True

    def __init__(self, settings: ModelSettings, limits: CallLimits) -> None:
        self.label, self.limits = settings.model, limits
        if named := find_provider(settings.model.partition("/")[0]):
            refuse_without_embeddings(named, settings.model)
        self.account = settings.account
        self.extra_body = dict(settings.extra_body)
        self._dimensions = size = self.extra_body.pop("dimensions", None)
        if size is not None and not (type(size) is int and size > 0):
            raise SetupError(f"An embedder's dimensions are a whole number from 1 up, not {size!r}.")
        # People copy the whole address from a server's documentation.
        self._settings = replace(settings, base_url=settings.base_url and _PATH.sub("", settings.base_url))

    @cached_property
    def route(self) -> Route:
        return resolve(self._settings)

    @cached_property
    def api(self) -> EmbeddingApi:
        return api_for(self.route.provider, self.route.endpoint, self._dimensions)

    @cached_property
    def connection(self) -> ProviderConnection:
        path = self.api.path
        if self.route.problem:
            raise SetupError(f"The embedder cannot be used: {self.route.problem}")
        return ProviderConnection(self._settings, self.route.provider, self.route.endpoint, path, {})

    @cached_property
    def _identity(self) -> str:
        settings = digest(self.connection.url, dumps(self._settings.extra_body))
        return f"{self.route.provider.name}/{self.api.model} {settings}"

    def identity(self) -> str:
        return self._identity

    @property
    def call_key(self) -> Hashable:
        connection = self._settings.timeout, self._settings.proxy, str(self._settings.ca_bundle)
        return self._identity, self.account, self.limits, connection

    def takes_probe(self, role: TextRole) -> bool:
        """Whether a request has room for one more text, and embeds it as it would a passage."""
        return self.batch_limits()[0] > 1 and self.api.encode([""], role) == self.api.encode([""], "passage")

    def check(self) -> None:
        self.identity()

    def batch_limits(self) -> tuple[int, int]:
        return _learnt.get((self._identity, "texts"), self.api.BATCH_TEXTS), self.api.BATCH_BYTES

    def fits(self, text: str, role: TextRole) -> bool:
        window = self._settings.context_window
        limit = max(window - _SPECIAL_TOKENS, _SHORTEST_PIECE) if window else self.api.PIECE_BYTES
        return len(text.encode()) <= min(limit, _learnt.get((self._identity, "bytes"), limit))

    def lower_limits(self, texts: list[str], status: int, error: str) -> bool:
        """If an error says that a batch or one of its texts is too large, send less from now on."""
        code = classify_error(status, error, {}).code
        if code != "context-overflow" and (
            status in (401, 403, 429) or code in ("auth", "quota", "rate-limit")
        ):
            return False
        longest = max(len(text.encode()) for text in texts)
        is_long = code == "context-overflow" or re.search(_TOO_LONG, error)
        if re.search(_TOO_MANY, error) and len(texts) > 1:
            name, limit = "texts", len(texts) // 2
        elif is_long and longest > _SHORTEST_PIECE:
            name, limit = "bytes", longest * 2 // 3
        elif status == 413 and len(texts) > 1:
            name, limit = "texts", len(texts) // 2
        else:
            return False
        _learnt[self._identity, name] = min(limit, _learnt.get((self._identity, name), limit))
        return True


class EmbeddingBatch(RawModel):
    """One request. It holds the texts and their vectors itself, so that the journal gets only their sizes."""

    max_tokens = 1  # a budget reserves this much for the reply

    def __init__(self, embedder: HostedEmbedder, texts: list[str], role: TextRole) -> None:
        self._embedder, self._texts, self._role = embedder, texts, role
        self._prices, limits = embedder.route.prices, embedder.limits
        self.name, self.url = embedder.label, embedder.connection.url
        self.rpm, self.tpm, self._account = limits.rpm, limits.tpm, embedder.account
        self.concurrency = limits.concurrency or embedder.route.provider.concurrency
        self.is_ready = self._prices is None or self._prices.is_loaded
        self.input_tokens = sum(len(text.encode()) // 4 + 1 for text in texts)
        self.was_sent = False
        self.vectors: list[bytes] = []  # stays empty if the batch was too large

    async def prepare(self) -> None:
        if self._prices:
            await in_thread(self._prices.load)
        self.is_ready = True

    def price(self, tokens: Tokens, /) -> float | None:
        return self._prices.cost(Tokens(tokens.input, 0)) if self._prices else None

    def encode(self, request: Request) -> str:
        sizes = {"texts": len(self._texts), "characters": sum(map(len, self._texts))}
        return dumps({"model": self.name, "role": self._role, **sizes})

    async def send(self, body: str, request: Request, raw: RawResponse) -> Reply:
        embedder, self.was_sent = self._embedder, True
        payload = dumps(embedder.api.encode(self._texts, self._role) | embedder.extra_body)
        try:
            return await embedder.connection.exchange(
                payload.encode(), raw, self._read, read_error=self._read_refusal
            )
        except Fault as fault:
            fault.fix = _advice_for(fault, raw.status)
            raise
        finally:  # an error may quote the texts, and a reply that cannot be used holds vectors
            raw.body = "" if raw.status == 200 else clip(raw.body, _LONGEST_ERROR)

    def _read(self, text: str) -> Reply:
        api, reply = self._embedder.api, decode_json(text)
        if reply.get("error"):
            raise classify_error(200, reply, {})
        tokens = self._usage(reply)
        try:
            vectors = read_vectors(api.decode(reply), len(self._texts))
            size = len(vectors[0]) // FLOAT_BYTES
            if api.dimensions not in (None, size):
                raise ValueError(f"vectors of {size:,} numbers, and not of the {api.dimensions:,} asked for")
            if bytes(len(vectors[0])) in vectors:
                raise ValueError("a vector of zeros")
        except ValueError as error:
            raise Fault("unavailable", f"it gave {error}", "", tokens=tokens) from None
        self.vectors = vectors
        return Reply(f"vectors: {len(vectors):,}, of {size:,} numbers each", tokens=tokens)

    def _usage(self, reply: Json) -> Tokens | None:
        try:
            return Tokens(read_count(self._embedder.api.tokens(reply)), 0)
        except (LookupError, TypeError, ValueError, AttributeError):
            return None

    def _read_refusal(self, status: int, error: str) -> Reply | None:
        if not self._embedder.lower_limits(self._texts, status, error[:_LONGEST_ERROR]):
            return None
        return Reply("too large for the server, so it is sent again in pieces", tokens=Tokens(0, 0))


def _advice_for(fault: Fault, status: int | None) -> str:
    """Some of the usual advice is for chat models. That about the connection holds as it is."""
    if status is None or 300 <= status < 400:
        return fault.fix
    if fault.code == "context-overflow":
        return (
            "It refuses even a few words. Check the limits on size of the server, and of any proxy before it."
        )
    if fault.code in ("bad-request", "unavailable") and not fault.retry:
        return "Check the embedder's name and base URL, and that it is an embedding model."
    if "fallback" in fault.fix:
        return (
            "Check the embedder's server, or try again later. LLM(max_retries=) sets how often it is tried."
        )
    if fault.code == "refused":
        return "The provider's filter blocked a text. Remove it, or change the filter's settings."
    return fault.fix
