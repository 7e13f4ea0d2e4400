"""Providers that differ from a plain one in an address, a name or a header."""

from __future__ import annotations

import re
from dataclasses import replace
from urllib.parse import urlsplit

from clearcrew.models._providers import Endpoint, Provider, read_variable
from clearcrew.models._settings import ModelSettings


class AnthropicProvider(Provider):
    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        endpoint = super()._route(endpoint, settings)
        is_token = endpoint.key and endpoint.key == read_variable(["ANTHROPIC_AUTH_TOKEN"])
        return replace(endpoint, key_header="Authorization") if is_token else endpoint


class GroqProvider(Provider):
    def _for_host(self, owner: Provider | None, settings: ModelSettings, model: str, url: str) -> Provider:
        provider = super()._for_host(owner, settings, model, url)
        takes_schema = re.search("gpt-oss|kimi-k2|llama-4", model) and not settings.stream
        if takes_schema and provider.name == self.name:
            return replace(provider, quirks=replace(self.quirks, response_format="json_schema"))
        return provider


class OllamaProvider(Provider):
    def _find_base_url(self, settings: ModelSettings) -> str:
        """OLLAMA_HOST is the address that the server listens on, so any part of it may be missing."""
        address = super()._find_base_url(settings)
        if address.count(":") > 1 and not re.search(r"[\[/]", address):
            address = f"[{address}]"
        parts = urlsplit(address if "://" in address else f"http://{address}")
        user, at, host = parts.netloc.rpartition("@")
        host = re.sub(r"^(0\.0\.0\.0|\[::\]|)(?=:\d*$|$)", "127.0.0.1", host).removesuffix(":")
        if "://" not in address and not parts.port:
            host += ":11434"
        return parts._replace(
            netloc=user + at + host, path=re.sub("/api(/chat)?/?$", "", parts.path)
        ).geturl()

    def _is_free(self, endpoint: Endpoint) -> bool:
        return urlsplit(endpoint.base_url).hostname != "ollama.com" and not endpoint.model.endswith("cloud")


class SnowflakeProvider(Provider):
    def _find_base_url(self, settings: ModelSettings) -> str:
        address = super()._find_base_url(settings)
        account = read_variable(["SNOWFLAKE_ACCOUNT", "SNOWFLAKE_ACCOUNT_ID", "SNOWFLAKE_ACCOUNT_IDENTIFIER"])
        if not address and account:
            address = f"{account}.snowflakecomputing.com"
        return f"https://{address}" if address and "://" not in address else address

    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        key = endpoint.key and endpoint.key.removeprefix("pat/")
        return super()._route(replace(endpoint, key=key), settings)


class FireworksProvider(Provider):
    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        if "/" not in endpoint.model:
            endpoint = replace(endpoint, model=f"accounts/fireworks/models/{endpoint.model}")
        return super()._route(endpoint, settings)


class HuggingFaceProvider(Provider):
    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        """LiteLLM writes host/organisation/model, where the router takes organisation/model:host."""
        model = re.sub(r"^([\w-]+)/([^/]+/[^/:]+)$", r"\2:\1", endpoint.model)
        return super()._route(replace(endpoint, model=model), settings)


class EmbeddedProvider(Provider):
    _is_embedded = True
