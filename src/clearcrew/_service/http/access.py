"""Who is calling, and what they may see: staff everything, and a signed-in user only what is theirs."""

from __future__ import annotations

import hashlib
import hmac
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import Request

from clearcrew._hosts import is_loopback
from clearcrew._keys import register_keys
from clearcrew._service.http.exchange import ApiError
from clearcrew._service.results import RunState
from clearcrew._threads import call_user
from clearcrew.errors import SetupError
from clearcrew.journal import Labels, RunReader, label_keys, label_keys_of, read_labels

Login = Callable[[Request], Mapping[str, Any] | Awaitable[Mapping[str, Any] | None] | None]

_MAX_USER_SESSION = 160  # which leaves room for the user's prefix
_PROXY_HEADERS = "Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP"
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_BEARER = {"WWW-Authenticate": "Bearer"}


def session_word(seed: bytes) -> str:
    """A hash for a session's name. It has no digits, which a redact hook could take for a card or phone number."""
    return hashlib.sha256(seed).hexdigest()[:32].translate(_DIGITS_AS_LETTERS)


@dataclass(frozen=True, slots=True)
class Requester:
    """Staff, or else a user with the metadata that the login gave."""

    metadata: Mapping[str, Any] | None = None

    @property
    def is_staff(self) -> bool:
        return self.metadata is None

    @property
    def user(self) -> str | int | None:
        return None if self.metadata is None else self.metadata["user"]

    @property
    def _prefix(self) -> str:
        """What the names of this caller's sessions begin with in the journal."""
        return "" if self.is_staff else f"{session_word(json.dumps(self.user).encode())}:"

    def stored_session(self, session: str) -> str:
        if not self.is_staff and len(session) > _MAX_USER_SESSION:
            raise SetupError(f"A session has at most {_MAX_USER_SESSION} characters.")
        read_labels(session)
        return self._prefix + session

    def shown_session(self, stored: str) -> str:
        return stored.removeprefix(self._prefix)

    def labels(self, session: str | None, metadata: Mapping[str, Any] | None) -> Labels:
        """The labels of a run that this caller asks for."""
        if metadata and not self.is_staff:
            raise SetupError("A run's metadata comes from the login. Leave it out of the request.")
        return read_labels(
            None if session is None else self.stored_session(session), self.metadata or metadata
        )

    def may_see(self, record: RunReader) -> bool:
        """The stored metadata may be redacted, and then be the same for many users, so digests are compared."""
        if self.is_staff or (record.row.session or "").startswith(self._prefix):
            return True
        [key] = label_keys(None, json.dumps({"user": self.user}))
        return key in label_keys_of(record.row)

    def view(self, state: RunState) -> RunState:
        """A user sees the status, the answer and the questions that are put to them. The other fields are empty."""
        if self.is_staff:
            return state
        questions = [question for question in state.waiting if question.waits_for == "answer"]
        session = state.session and self.shown_session(state.session)
        hidden: dict[str, Any] = {"agent": None, "task": None, "session": session, "metadata": {}}
        return RunState(
            run_id=state.run_id,
            status=state.status,
            session=session,
            metadata={},
            raw=state.raw,
            value=state.value,
            tasks={},
            skipped=[],
            token_usage=None,
            error=None,
            waiting=[question.model_copy(update=hidden) for question in questions],
            findings=[],
        )

    def check_is_staff(self) -> None:
        if not self.is_staff:
            raise ApiError(403, "Only staff may do this, with the server's token.")


STAFF = Requester()


class Access:
    """Tells who sent a request, or refuses it. With neither token nor login, programs on this machine are staff."""

    def __init__(self, token: str | None, login: Login | None = None, origins: Sequence[str] = ()) -> None:
        if token is not None and not (isinstance(token, str) and token.isascii() and token.isprintable()):
            raise SetupError("A token must fit in an HTTP header. Use ASCII letters, digits and punctuation.")
        if login is not None and not callable(login):
            raise SetupError(f"login is a function that takes the request, not a {type(login).__name__}.")
        if isinstance(origins, str) or not all(map(_is_origin, origins)):
            raise SetupError(f'origins is a list such as ["https://shop.example.com"], not {origins!r}.')
        self.token = (token or "").strip() or None
        register_keys(self.token)
        self._login, self._origins = login, {origin.lower() for origin in origins}

    async def identify(self, request: Request) -> Requester:
        if self.token and hmac.compare_digest(_bearer(request).encode(), self.token.encode()):
            return STAFF
        if self._login:
            self._check_not_forged(request)
            return _signed_in(await call_user(self._login, request))
        if self.token:
            raise ApiError(401, "Send the header Authorization: Bearer TOKEN.", _BEARER)
        if not _is_local_program(request):
            raise ApiError(
                403,
                "Web pages, proxies, other machines and other host names need a token or a login. Start the "
                "server with CLEARCREW_TOKEN, or give create_app a token= or login=.",
            )
        return STAFF

    def _check_not_forged(self, request: Request) -> None:
        """A browser adds the user's cookies to a request that another site's page makes. It never adds a bearer."""
        if request.method == "GET" or (_bearer(request) and "Cookie" not in request.headers):
            return
        origin = request.headers.get("Origin", "").lower()
        if site := request.headers.get("Sec-Fetch-Site"):
            is_own_page = site in ("same-origin", "none")
        else:  # not a browser, or one on plain HTTP
            is_own_page = not origin or origin.partition("://")[2] == request.headers.get("Host", "").lower()
        if not is_own_page and origin not in self._origins:
            raise ApiError(
                403, "This request comes from another site. If that is yours, list it in origins=."
            )


def _is_origin(text: object) -> bool:
    if not isinstance(text, str):
        return False
    scheme, _, host = text.partition("://")
    return bool(scheme and host) and not set(host) & set("/*")


def _bearer(request: Request) -> str:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else ""


def _signed_in(metadata: object) -> Requester:
    """A login's mistake is the app's and not the client's, so it is a TypeError, which the server logs."""
    if metadata is None or metadata is False:
        raise ApiError(401, "Sign in first.", _BEARER)
    user = metadata.get("user") if isinstance(metadata, Mapping) else None
    if isinstance(user, bool) or not isinstance(user, str | int) or user == "":
        raise TypeError(
            'login must return None, or a dict such as {"user": "u17"} whose "user" is an integer or text '
            "that is not empty."
        )
    try:
        return Requester(json.loads(read_labels(None, metadata).metadata or "{}"))
    except SetupError as error:
        raise TypeError(f"What login returned cannot be recorded. {error}") from None


def _is_local_program(request: Request) -> bool:
    """A web page can post to loopback, or point its own host name at it, and a proxy connects from there.

    Their headers show all three. A test client opens no socket, so its addresses are names that it has made up.
    """
    if not request.client or any(name in request.headers for name in ("Origin", *_PROXY_HEADERS)):
        return False
    try:
        host = urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
    except ValueError:
        return False
    peer, own = request.client.host.removeprefix("::ffff:"), (request.scope.get("server") or [""])[0]
    is_made_up = bool(host) and host == own and not _is_ip_address(own)
    return (is_loopback(peer) or peer == "testclient") and (is_loopback(host) or is_made_up)


def _is_ip_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
