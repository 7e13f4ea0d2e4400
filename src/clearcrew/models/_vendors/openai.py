"""OpenAI, Azure, and the compatible servers that OpenAI's prefix also stands for."""

from __future__ import annotations

import re
from dataclasses import replace
from urllib.parse import urlsplit

from clearcrew.models._codecs import gpt
from clearcrew.models._providers import Endpoint, Provider, read_variable
from clearcrew.models._settings import ModelSettings, Quirks, WireApi

OPENAI_QUIRKS = Quirks(
    max_tokens_field="max_completion_tokens",
    refused_settings=["top_k", "min_p", "repeat_penalty", "thinking"],
)
_ONLY_OVER_CHAT = {"stop", "seed", "logit_bias", "presence_penalty", "frequency_penalty"}
_ACCOUNT_HEADERS = {
    "OpenAI-Organization": ["OPENAI_ORG_ID", "OPENAI_ORGANIZATION"],
    "OpenAI-Project": ["OPENAI_PROJECT_ID"],
}
_LITELLM_ADDRESSES = ["AZURE_API_BASE", "AZURE_ENDPOINT"]
_INFERENCE_VERSION = "2024-05-01-preview"  # of Azure's route for other makers' models


def _api_for(model: str, settings: ModelSettings) -> WireApi:
    """Responses, unless a setting that only Chat has would be lost, and the model takes tools over Chat."""
    model = settings.priced_as or model
    has_no_chat = re.search("codex|computer-use|deep-research", model)
    needs_chat = _ONLY_OVER_CHAT & settings.sampling.keys() and not has_no_chat
    return "chat" if needs_chat and not gpt.is_reasoning(model, settings.sampling) else "responses"


class OpenAIProvider(Provider):
    """Its prefix also stands for any compatible server, so the host says more than the prefix does."""

    _cloud_keywords = ("project",)

    def _for_host(self, owner: Provider | None, settings: ModelSettings, model: str, url: str) -> Provider:
        if owner:
            return owner._as_compatible()
        is_openais = re.match(self.model_pattern, model)
        return Provider(
            self.name,
            # A server that the code names, for a model that is not OpenAI's, is somebody else's.
            key_variables=self.key_variables if is_openais or not settings.base_url else (),
            base_url_variables=self.base_url_variables,
            quirks=OPENAI_QUIRKS if gpt.can_reason(model) else Quirks(),
        )

    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        headers = {name: read_variable(variables) for name, variables in _ACCOUNT_HEADERS.items()}
        if settings.api_key:  # which may be of another account
            headers = {}
        headers["OpenAI-Project"] = settings.project or headers.get("OpenAI-Project")
        endpoint = replace(
            endpoint,
            api=settings.api or _api_for(endpoint.model, settings),
            _headers={name: value for name, value in headers.items() if value},
        )
        return super()._route(endpoint, settings)


class AzureProvider(Provider):
    """OpenAI's SDK and LiteLLM each have a pair of variables, and a key belongs to the address of its own pair."""

    def _find_base_url(self, settings: ModelSettings) -> str:
        has_litellms_key = read_variable(["AZURE_API_KEY"]) and not read_variable(["AZURE_OPENAI_API_KEY"])
        if self.name == "azure" and has_litellms_key and not (settings.base_url or settings.api_key):
            return read_variable(_LITELLM_ADDRESSES) or super()._find_base_url(settings)
        return super()._find_base_url(settings)

    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        is_litellms = (
            read_variable(_LITELLM_ADDRESSES) == endpoint.base_url != read_variable(["AZURE_OPENAI_ENDPOINT"])
        )
        if is_litellms and not settings.api_key:
            endpoint = replace(endpoint, key=read_variable(["AZURE_API_KEY"]) or endpoint.key)
        parts = urlsplit(endpoint.base_url)
        if re.search(r"/anthropic(/|$)", parts.path):
            endpoint = replace(endpoint, api=settings.api or "anthropic")
        endpoint = super()._route(endpoint, settings)
        if endpoint.api == "anthropic":
            return endpoint
        parts = urlsplit(endpoint.base_url)
        query = dict(pair.partition("=")[::2] for pair in parts.query.split("&") if pair)
        version = settings.api_version or query.pop("api-version", None)
        host = parts.hostname or ""
        if parts.path.endswith("/models") or host.endswith(
            (".models.ai.azure.com", ".inference.ai.azure.com")
        ):
            path, version = parts.path, version or _INFERENCE_VERSION
            endpoint = replace(endpoint, api="chat")
        else:
            version = version or read_variable(
                ["AZURE_API_VERSION", "AZURE_OPENAI_API_VERSION", "OPENAI_API_VERSION"]
            )
            endpoint, path, version = self._openai_route(endpoint, settings, parts.path, version)
        query.pop("api-version", None)
        query |= {"api-version": version} if version else {}
        url = parts._replace(path=path, query="&".join(map("=".join, query.items()))).geturl()
        if endpoint.key:
            return replace(endpoint, base_url=url, key_header="api-key")
        return replace(endpoint, base_url=url, key=read_variable(["AZURE_OPENAI_AD_TOKEN", "AZURE_AD_TOKEN"]))

    def _openai_route(
        self, endpoint: Endpoint, settings: ModelSettings, path: str, version: str | None
    ) -> tuple[Endpoint, str, str | None]:
        """An API version means the classic route, by deployment. The v1 route refuses a version."""
        root, _, route = path.partition("/openai")
        deployment = route.partition("/deployments/")[2].partition("/")[0] or endpoint.model
        model = settings.priced_as or endpoint.model
        # The classic route speaks Chat, where newer models take no tools while they reason.
        needs_responses = gpt.is_reasoning(model, settings.sampling) and re.search(
            r"gpt-(5\.[4-9]|[6-9])", model
        )
        if route == "/v1" or version in (None, "v1", "preview") or (needs_responses and not settings.api):
            api = settings.api or (
                _api_for(endpoint.model, settings) if self.api == "responses" else self.api
            )
            return replace(endpoint, api=api, model=deployment), f"{root}/openai/v1", None
        if settings.api == "responses":
            return replace(endpoint, model=deployment), f"{root}/openai", version
        return (
            replace(endpoint, api=settings.api or "chat"),
            f"{root}/openai/deployments/{deployment}",
            version,
        )
