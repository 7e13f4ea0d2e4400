"""A model behind an HTTP endpoint."""

from __future__ import annotations

import json
import re
from urllib.parse import urlsplit

from clearcrew._values import Fault, Reply, Request, clip, dumps
from clearcrew.errors import SetupError
from clearcrew.models import _http
from clearcrew.models._codecs import Target, codec
from clearcrew.models._model import Model, Wire
from clearcrew.models._settings import Settings

DEFAULT_TIMEOUT = 600.0


class Endpoint(Model):
    schema_with_tools = False

    def __init__(self, settings: Settings, model: str, base_url: str, key: str | None) -> None:
        self.name = settings.model
        self.settings = dumps(settings.sampling)
        self.max_tokens = settings.max_tokens
        self.context_window = settings.context_window
        self._given = settings
        self._model = model
        self._connect(base_url, key)

    def _connect(self, base_url: str, key: str | None) -> None:
        parts = urlsplit(base_url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise SetupError(f"The base URL of {self.name!r} must begin with http:// or https://.")
        parts = parts._replace(path=parts.path.rstrip("/") + codec("chat").PATH)
        self._url = parts.geturl()
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
        self._key = key
        self._headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {key}"} if key else {}
        )

    def encode(self, request: Request) -> str:
        return dumps(codec("chat").encode(request, Target(self._model, self._given.sampling)))

    async def send(self, body: str, request: Request, wire: Wire) -> Reply:
        await _http.post(self._url, self._headers, body, self._given.timeout or DEFAULT_TIMEOUT, wire)
        if wire.status != 200:
            if self._key:
                wire.body = wire.body.replace(self._key, "[key]")
            raise _refusal(wire.status or 0, wire.body)
        try:
            return codec("chat").decode(json.loads(wire.body), Target(self._model))
        except (ValueError, LookupError, TypeError, AttributeError):
            fix = "Check that the base URL leads to the API."
            raise Fault("unavailable", f"unreadable reply: {clip(wire.body)}", fix, retry=True) from None


def _refusal(status: int, body: str) -> Fault:
    message = f"HTTP {status}: {clip(body)}"
    if re.search(r"context[ _](length|size|window)|too long", body):
        return Fault("context-overflow", message, "Send less, or use a model with a larger context.")
    if status in (401, 403):
        return Fault("auth", message, "Check the API key.")
    if status == 429:
        return Fault("rate-limit", message, "Wait, or make fewer calls at once.", retry=True)
    if status >= 500 or status == 408:
        return Fault("unavailable", message, "Try again later.", retry=True)
    return Fault("bad-request", message, "Check the model's name and settings.")
