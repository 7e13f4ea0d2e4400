"""IBM's watsonx.ai: Chat Completions under other names, with a token that is bought with the key."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import urlencode

from clearcrew._findings import Fault
from clearcrew._json import Json
from clearcrew._keys import register_token
from clearcrew.errors import SetupError
from clearcrew.models._model import RawResponse
from clearcrew.models._providers import Endpoint, HttpRequest, Provider, read_variable
from clearcrew.models._settings import ModelSettings

_VERSION = "2024-03-13"
_MARGIN = 300  # seconds before a token expires

_tokens: dict[tuple[str, str], tuple[str, float]] = {}  # and when to replace each, by its issuer and key


class WatsonxProvider(Provider):
    _cloud_keywords = ("project",)

    def _with_credentials(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        if callable(settings.api_key):
            return endpoint
        if not endpoint.key and (token := read_variable(["WATSONX_TOKEN"])):
            return replace(endpoint, key=token)
        if not endpoint.key:
            raise SetupError(f"{settings.model!r} needs {self.key_variables[0]} or LLM(api_key=).")
        return replace(endpoint, _credentials=settings)

    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        if not (project := settings.project or read_variable(["WATSONX_PROJECT_ID", "WX_PROJECT_ID"])):
            raise SetupError(f"{settings.model!r} needs WATSONX_PROJECT_ID or LLM(project=).")
        root = endpoint.base_url.partition("/ml/v1")[0].rstrip("/")
        query = urlencode({"version": settings.api_version or _VERSION})
        return replace(endpoint, base_url=f"{root}/ml/v1/text?{query}", _project=project)

    def build_url(self, endpoint: Endpoint, path: str, stream: bool) -> str:
        return super().build_url(endpoint, "/chat_stream" if stream else "/chat", stream)

    def _adapt_body(self, endpoint: Endpoint, body: dict[str, Json]) -> dict[str, Json]:
        names = {"model": "model_id", "tool_choice": "tool_choice_option"}
        fields = {names.get(name, name): value for name, value in body.items() if name != "stream"}
        return {"project_id": endpoint._project, **fields}

    def _forget_credentials(self, endpoint: Endpoint) -> None:
        _tokens.clear()

    async def authenticate(self, endpoint: Endpoint, request: HttpRequest) -> Mapping[str, str]:
        if endpoint._credentials is None or not endpoint.key:
            return await super().authenticate(endpoint, request)
        url = read_variable(["WATSONX_IAM_URL"]) or "https://iam.cloud.ibm.com/identity/token"
        if _tokens.get((url, endpoint.key), ("", 0))[1] <= time.time():
            _tokens[url, endpoint.key] = await _fetch_token(url, endpoint.key, endpoint._credentials)
        return {"Authorization": f"Bearer {_tokens[url, endpoint.key][0]}"}


async def _fetch_token(url: str, key: str, settings: ModelSettings) -> tuple[str, float]:
    from clearcrew.models._http import HttpTransport

    form = urlencode({"grant_type": "urn:ibm:params:oauth:grant-type:apikey", "apikey": key}).encode()
    raw, headers = RawResponse(), {"Content-Type": "application/x-www-form-urlencoded"}
    await HttpTransport(url, settings).post(headers, form, raw, None)
    if raw.status != 200:
        is_passing = (raw.status or 0) >= 500 or raw.status == 429
        message = f"IBM gave no token for the key: HTTP {raw.status}"
        raise Fault("unavailable" if is_passing else "auth", message, "Check the API key.", retry=is_passing)
    granted = json.loads(raw.body)
    register_token(granted["access_token"])
    return granted["access_token"], time.time() + granted["expires_in"] - _MARGIN
