"""An authenticated route to one URL of a provider. Chat models and embedders both post through it."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar
from urllib.parse import urlsplit

from clearcrew._findings import Fault
from clearcrew._keys import register_keys, register_token
from clearcrew._secrets import Secrets, basic_token, credentials_in, register_url_keys, without_user
from clearcrew._text import clip
from clearcrew._threads import call_user
from clearcrew.errors import SetupError
from clearcrew.models._codecs import classify_error
from clearcrew.models._http import HttpTransport
from clearcrew.models._model import RawResponse
from clearcrew.models._providers import Endpoint, HttpRequest, Provider
from clearcrew.models._settings import ModelSettings

T = TypeVar("T")

_MALFORMED = ValueError, LookupError, TypeError, AttributeError, RecursionError
_LONGEST_PLAIN_HEADER = 4  # characters; a value such as "1" or "true" is no secret


class ProviderConnection:
    """Everything that is the same for each attempt is worked out once: the URL, fixed headers and secrets.

    `path` follows the endpoint's base URL, and `headers` are the API's own. Raises SetupError.
    """

    def __init__(
        self,
        settings: ModelSettings,
        provider: Provider,
        endpoint: Endpoint,
        path: str,
        headers: Mapping[str, str],
        *,
        stream: bool = False,
    ) -> None:
        self._settings, self._provider = settings, provider
        base_url = endpoint.base_url
        endpoint = replace(endpoint, base_url=without_user(base_url))
        url = self._build_url(endpoint, path, stream)
        self._transport = HttpTransport(url, settings)
        self.url = without_user(url).partition("?")[0]

        if endpoint.key and not callable(settings.api_key):
            key = _check_header_value(endpoint.key, f"The API key of {settings.model!r}")
            endpoint = replace(endpoint, key=key)
        self._endpoint = endpoint
        headers = {"Content-Type": "application/json", **headers}
        if basic := basic_token(base_url):
            headers["Authorization"] = f"Basic {basic}"
        extra = _merge_headers(_check_headers(endpoint._headers), _check_headers(settings.extra_headers))
        self._headers = _merge_headers(headers, extra)
        # The user's own headers win over a key, but a token function wins over them.
        self._final_headers = {} if callable(settings.api_key) else extra

        secrets = [endpoint.key, *(value for value in extra.values() if len(value) > _LONGEST_PLAIN_HEADER)]
        register_keys(endpoint.key)
        for address in filter(None, [base_url, url, self._transport.proxy]):
            secrets += credentials_in(address)
            register_url_keys(address)
        self._secrets = Secrets(secrets)

    def _build_url(self, endpoint: Endpoint, path: str, stream: bool) -> str:
        method, name = f"{type(self._provider).__name__}.build_url", self._settings.model
        if inspect.iscoroutinefunction(self._provider.build_url):
            raise SetupError(f"{method} must not be async. Write it with a plain def.")
        try:
            url = self._provider.build_url(endpoint, path, stream)
        except SetupError:
            raise
        except Exception as error:  # its text may hold credentials
            raise SetupError(
                f"{method} raised {type(error).__name__} for {name!r}. Check it, and the base URL."
            ) from None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise SetupError(f"The base URL of {name!r} must begin with http:// or https://.")
        return url

    async def exchange(
        self,
        body: bytes,
        raw: RawResponse,
        read: Callable[[str], T],
        *,
        on_chunk: Callable[[bytes], None] | None = None,
        read_error: Callable[[int, str], T | None] | None = None,
    ) -> T:
        """Post `body`, fill `raw`, and return what `read` makes of the response's text.

        Every failure is a `Fault`, and no secret is left in it or in `raw`. A stream's bytes go to `on_chunk`.
        `read_error` may find a result in a response whose status is an error.
        """
        secrets = self._secrets
        try:
            headers, secrets = await self._authenticate(HttpRequest(self._transport.url, self._headers, body))
            response_headers = await self._transport.post(headers, body, raw, on_chunk)
            if raw.status == 200:
                result = read(raw.body)
            else:
                status, raw.body = raw.status or 0, secrets.scrub(raw.body)
                if (found := read_error and read_error(status, raw.body)) is None:
                    raise _status_fault(status, raw.body, response_headers)
                result = found
        except BaseException as error:
            raw.body = secrets.scrub(raw.body)
            if isinstance(error, Fault):
                fault = error
            elif raw.status and isinstance(error, _MALFORMED):
                fault = _malformed_fault(raw.body)
            else:
                raise
            fault.message = secrets.scrub(fault.message)
            if fault.code == "auth" and raw.status and self._endpoint._credentials:
                self._provider._forget_credentials(self._endpoint)
                fault.retry = raw.status == 401 or "expired" in fault.message
            raise fault from None
        raw.body = secrets.scrub_reply(raw.body)
        return result

    async def _authenticate(self, request: HttpRequest) -> tuple[dict[str, str], Secrets]:
        """All the headers of one attempt, and the secrets that its response might quote."""
        endpoint, secrets = self._endpoint, self._secrets
        if callable(self._settings.api_key):
            token = await _fetch_token(self._settings.api_key)
            register_token(token)
            endpoint = replace(endpoint, key=token, key_header="Authorization")
            secrets = secrets.plus(token)
        try:
            credentials = _check_headers(await self._provider.authenticate(endpoint, request))
        except Fault as fault:
            raise replace(fault, message=secrets.scrub(fault.message), fix=secrets.scrub(fault.fix)) from None
        except Exception as error:  # its text may hold credentials that are not known here
            method = f"{type(self._provider).__name__}.authenticate"
            if isinstance(error, TypeError) and not inspect.iscoroutinefunction(self._provider.authenticate):
                raise Fault("auth", f"{method} must be async", "Write it with `async def`.") from None
            fix = f"Check {method}, which returns headers of plain ASCII."
            raise Fault("auth", f"authenticating the request raised {type(error).__name__}", fix) from None
        for name, value in credentials.items():
            is_plain = len(value) <= _LONGEST_PLAIN_HEADER or name.lower() in self._provider._plain_headers
            if not is_plain and value.removeprefix("Bearer ") != endpoint.key:
                secrets = secrets.plus(value)
        return _merge_headers(_merge_headers(self._headers, credentials), self._final_headers), secrets


def _merge_headers(headers: dict[str, str], overrides: dict[str, str]) -> dict[str, str]:
    if not overrides:
        return headers
    names = {name.lower() for name in overrides}
    return {name: value for name, value in headers.items() if name.lower() not in names} | overrides


def _check_headers(headers: Mapping[str, str]) -> dict[str, str]:
    if not all(isinstance(name, str) and re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in headers):
        raise SetupError("The names in LLM(extra_headers=) may hold only letters, digits, '-', '_' and '.'.")
    return {name: _check_header_value(value, f"The header {name!r}") for name, value in headers.items()}


def _check_header_value(value: object, label: str) -> str:
    """The value without surrounding space, or a SetupError if it cannot go in a header."""
    if not isinstance(value, str):
        raise SetupError(f"{label} must be text, not {type(value).__name__}.")
    value = value.strip()
    if not (value.isascii() and value.isprintable()):
        raise SetupError(f"{label} holds a line break or a character that is not plain ASCII. Copy it again.")
    return value


async def _fetch_token(source: Callable[[], object]) -> str:
    fix = "Check the function given as LLM(api_key=)."
    try:
        token = await call_user(source)
    except Exception as error:  # its text may hold credentials that are not known here
        raise Fault("auth", f"the token function raised {type(error).__name__}", fix) from None
    try:
        return _check_header_value(token, "The token")
    except SetupError as error:
        raise Fault("auth", str(error), fix) from None


def _status_fault(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    if 300 <= status < 400:
        message = f"HTTP {status}: the server redirects, which is not followed"
        return Fault("bad-request", message, "Give the API's final address as the base URL.")
    return classify_error(status, body, headers)


def _malformed_fault(body: str) -> Fault:
    fix = "Check that the base URL leads to the API."
    return Fault("unavailable", f"unreadable reply: {clip(body) or 'it is empty'}", fix, retry=True)
