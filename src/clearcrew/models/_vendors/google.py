"""Gemini's own API, and Vertex AI, whose credentials come from google-auth."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from clearcrew._exceptions import error_text
from clearcrew._findings import Fault
from clearcrew._forks import module_lock
from clearcrew._json import Json
from clearcrew._keys import register_token
from clearcrew._text import clip
from clearcrew._threads import in_thread
from clearcrew.errors import SetupError
from clearcrew.models._providers import Endpoint, HttpRequest, Provider, check_region, is_true, read_variable
from clearcrew.models._settings import ModelSettings, Quirks

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_PROJECT_VARIABLES = [
    "VERTEXAI_PROJECT",
    "VERTEX_PROJECT",
    "GOOGLE_CLOUD_PROJECT",
    "ANTHROPIC_VERTEX_PROJECT_ID",
]
_LOCATION_VARIABLES = ["VERTEXAI_LOCATION", "VERTEX_LOCATION", "GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"]
_HOW_TO_LOG_IN = (
    "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS, "
    "or give LLM(credentials=)."
)
_OVER_CHAT = Quirks(
    simple_schemas=True,
    thought_signatures=True,
    format_beside_tools=False,
    refused_settings=[
        "top_k",
        "min_p",
        "repeat_penalty",
        "thinking",
        "logit_bias",
        "verbosity",
        "presence_penalty",
        "frequency_penalty",
    ],
)

_refresh_lock = module_lock()


def wants_vertex(settings: ModelSettings) -> bool:
    """Whether a Gemini model is meant to be called at Vertex AI. Gemini's own API has no projects or regions."""
    is_chosen = settings.credentials or settings.project or settings.location
    return bool(is_chosen) or is_true(["GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI"])


def _with_version(path: str, usual: str) -> str:
    if re.search(r"/v1(alpha|beta)?1?(/|$)", path):
        return path
    version = read_variable(["GOOGLE_GENAI_API_VERSION"])
    return f"{path}/{usual if version in (None, 'beta') else version}"


class GeminiProvider(Provider):
    def _for_host(self, owner: Provider | None, settings: ModelSettings, model: str, url: str) -> Provider:
        if owner and owner is not self:
            return owner._as_compatible()
        provider = super()._for_host(owner, settings, model, url)
        route = r"/(openai|chat/completions)/?$" if owner else r"/(openai|chat/completions|v1)/?$"
        if settings.api == "chat" or (not settings.api and re.search(route, urlsplit(url).path)):
            return provider._as_compatible()
        return provider

    def _as_compatible(self) -> Provider:
        return replace(self, api="chat", quirks=_OVER_CHAT)

    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        endpoint = super()._route(replace(endpoint, model=endpoint.model.removeprefix("models/")), settings)
        parts = urlsplit(endpoint.base_url)
        if endpoint.api == "gemini":
            path = _with_version(parts.path.removesuffix("/openai").removesuffix("/models"), "v1beta")
        elif self._owns_host(parts.hostname or ""):
            path = _with_version(parts.path.removesuffix("/openai"), "v1beta") + "/openai"
        else:
            return endpoint
        return replace(endpoint, base_url=parts._replace(path=path).geturl())


class VertexProvider(Provider):
    """Gemini, Claude and the open models on Vertex AI. A key, with no project, is its express mode."""

    _cloud_keywords = "project", "location", "credentials"
    _plain_headers = ("x-goog-user-project", "x-goog-api-client")

    def _find_base_url(self, settings: ModelSettings) -> str:
        if named := super()._find_base_url(settings):
            return named
        location = _location(settings)
        if location in ("us", "eu"):
            return f"https://aiplatform.{location}.rep.googleapis.com"
        return f"https://{'' if location == 'global' else location + '-'}aiplatform.googleapis.com"

    def _owns_host(self, host: str) -> bool:
        return bool(re.fullmatch(r"([\w-]+-)?aiplatform\.([\w.]+\.)?googleapis\.com", host))

    def _as_compatible(self) -> Provider:
        return replace(self, api="chat")

    def _with_credentials(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        source = settings.credentials or read_variable(["VERTEXAI_CREDENTIALS", "VERTEX_CREDENTIALS"])
        default_file = read_variable(["GOOGLE_APPLICATION_CREDENTIALS"])
        has_account = source or default_file or _project(settings) or settings.location
        if settings.api_key or (endpoint.key and not has_account):
            return endpoint
        if isinstance(source, Mapping):
            source = json.dumps(dict(source))
        if hasattr(source, "before_request"):
            credentials, project = source, getattr(source, "project_id", None)
        else:
            credentials, project = _load(source, default_file)
        project = project or getattr(credentials, "quota_project_id", None)
        return replace(endpoint, key=None, _credentials=credentials, _project=project)

    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        model = re.sub(r"^(publishers/)?(google|anthropic)/(models/)?|^models/", "", endpoint.model)
        api = settings.api or self.api
        if api == "gemini" and not settings.api:
            api = "anthropic" if model.startswith("claude") else "chat" if "/" in model else api
        parts = urlsplit(endpoint.base_url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        path = _with_version(path, "v1" if api == "anthropic" else "v1beta1")
        is_token = callable(settings.api_key) or (endpoint.key or "").startswith("ya29.")
        is_express = endpoint.key and not is_token and not settings.project
        if "/projects/" not in path and not is_express:
            if not (project := _project(settings) or endpoint._project):
                raise SetupError(f"{settings.model!r} needs GOOGLE_CLOUD_PROJECT or LLM(project=).")
            path += f"/projects/{quote(project, safe='')}/locations/{_location(settings)}"
        if not re.search("/(publishers|endpoints)/", path):
            publisher = "anthropic" if api == "anthropic" else "google"
            path += "/endpoints/openapi" if api == "chat" else f"/publishers/{publisher}"
        return replace(
            endpoint,
            api=api,
            model=endpoint.model if api == "chat" else model,
            base_url=parts._replace(path=path).geturl(),
            key_header="Authorization" if is_token else "x-goog-api-key",
        )

    def build_url(self, endpoint: Endpoint, path: str, stream: bool) -> str:
        if endpoint.api == "anthropic":
            path = (
                f"/models/{quote(endpoint.model, safe='@')}:{'streamRawPredict' if stream else 'rawPredict'}"
            )
        return super().build_url(endpoint, path, stream)

    def _adapt_body(self, endpoint: Endpoint, body: dict[str, Json]) -> dict[str, Json]:
        if endpoint.api != "anthropic":
            return body
        del body["model"]
        return {"anthropic_version": "vertex-2023-10-16", **body}

    def _forget_credentials(self, endpoint: Endpoint) -> None:
        endpoint._credentials.expiry = datetime(2000, 1, 1)
        _load.cache_clear()

    async def authenticate(self, endpoint: Endpoint, request: HttpRequest) -> Mapping[str, str]:
        credentials = endpoint._credentials
        if credentials is None:
            return await super().authenticate(endpoint, request)
        if not credentials.valid:
            await in_thread(lambda: _refresh(credentials))
        headers: dict[str, str] = {}
        credentials.apply(headers)
        return headers


def _project(settings: ModelSettings) -> str | None:
    return settings.project or read_variable(_PROJECT_VARIABLES)


def _location(settings: ModelSettings) -> str:
    return check_region(settings.location or read_variable(_LOCATION_VARIABLES) or "global")


@lru_cache(maxsize=32)  # so that a token outlives the LLM of one kickoff
def _load(source: str | os.PathLike[str] | None, default_file: str | None) -> tuple[Any, str | None]:
    """A service account's key, as a file or JSON, or else the application's default ones, and their project."""
    try:
        import google.auth
        import google.auth.transport.requests
        from google.oauth2 import service_account
    except ImportError:
        raise SetupError(
            'Vertex AI needs google-auth: run `pip install ".[vertex]"` in a clone of clearcrew. '
            "Or give a key, or a function that returns a token, as LLM(api_key=)."
        ) from None
    try:
        if source is None:
            return google.auth.default(scopes=_SCOPES)
        is_text = isinstance(source, str) and source.lstrip().startswith("{")
        info = json.loads(str(source) if is_text else Path(source).expanduser().read_bytes())
        accounts: Any = service_account.Credentials
        return accounts.from_service_account_info(info, scopes=_SCOPES), info.get("project_id")
    except Exception as error:  # its text may quote the credentials
        what = "GOOGLE_APPLICATION_CREDENTIALS names no file of them" if default_file else "none were found"
        if source:
            what = "those given are no file or JSON text of a service account's key"
        raise SetupError(
            f"Vertex AI needs Google credentials, and {what} ({type(error).__name__}). {_HOW_TO_LOG_IN}"
        ) from None


def _refresh(credentials: Any) -> None:
    from google.auth.exceptions import GoogleAuthError, TransportError
    from google.auth.transport.requests import Request

    with _refresh_lock:
        if credentials.valid:  # another call has just done it
            return
        try:
            credentials.refresh(Request())
        except GoogleAuthError as error:
            message = f"Google gave no token: {clip(error_text(error), 300)}"
            if isinstance(error, TransportError) or error.retryable:
                raise Fault("unavailable", message, "Check the network.", retry=True) from None
            raise Fault("auth", message, _HOW_TO_LOG_IN) from None
        register_token(credentials.token)
