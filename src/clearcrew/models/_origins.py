"""Where a model's key and address came from, for whoever has to put them right."""

from __future__ import annotations

from clearcrew.models._providers import Endpoint, Provider, read_variable
from clearcrew.models._settings import ModelSettings


def key_origin(settings: ModelSettings, provider: Provider, endpoint: Endpoint) -> str | None:
    if settings.api_key:
        return "LLM(api_key=)"
    if not endpoint.key:
        return "the cloud's credentials" if endpoint._credentials else None
    return next(
        (name for name in provider.key_variables if read_variable([name]) == endpoint.key), "the environment"
    )


def address_origin(settings: ModelSettings, provider: Provider, endpoint: Endpoint) -> str | None:
    """None for the provider's own address."""
    if settings.base_url:
        return "LLM(base_url=)"
    for name in (*provider.base_url_variables, "BASE_URL", "API_BASE"):
        address = (read_variable([name]) or "").rstrip("/")
        if address and (name in provider.base_url_variables or endpoint.base_url.startswith(address)):
            return name
    return None


def auth_advice(settings: ModelSettings, provider: Provider, endpoint: Endpoint) -> str:
    key, address = key_origin(settings, provider, endpoint), address_origin(settings, provider, endpoint)
    if endpoint._credentials and not endpoint.key:
        advice = "Check that the cloud's credentials are current, and may call this model in this project or region."
    elif key:
        advice = f"Check the API key from {key}, and that it may use this model."
    elif settings.extra_headers:
        advice = "Check LLM(extra_headers=), or give the API key as LLM(api_key=)."
    else:
        advice = (
            f"No API key was sent. Give {' or set '.join(['LLM(api_key=)', *provider.key_variables[:1]])}."
        )
    return f"{advice} The address is from {address}." if address else advice
