"""From a model's name and settings to a `Model`: find its provider, endpoint, key and prices."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache
from urllib.parse import urlsplit

from clearcrew._console import tell
from clearcrew._text import clip, suggest
from clearcrew.errors import SetupError
from clearcrew.models import _local
from clearcrew.models._model import Model
from clearcrew.models._prices import FREE, Prices, parse_prices
from clearcrew.models._providers import (
    DEFAULT_PROVIDER,
    PROVIDERS,
    Endpoint,
    Provider,
    find_provider,
    is_local_server,
    read_variable,
)
from clearcrew.models._settings import APIS, ModelSettings


def connect(settings: ModelSettings) -> Model:
    """The model that these settings describe.

    A missing key or address is raised by the model's `check` and not here, since a replay needs neither.
    """
    if settings.api and settings.api not in APIS:
        raise SetupError(f"LLM(api=) is one of {', '.join(APIS)}, not {settings.api!r}.")
    provider, model = _split_name(settings.model)
    if provider and provider._is_embedded:
        from clearcrew.models._local._model import EmbeddedModel

        return EmbeddedModel(
            settings, provider, Endpoint(model=model or _local.DEFAULT_MODEL, api=provider.api)
        )
    try:
        return _connect_over_http(settings, provider, model)
    except SetupError:
        raise
    except ValueError:  # its text may quote the URL, credentials and all
        raise SetupError(f"The base URL or proxy of {settings.model!r} is not a valid URL.") from None


def default_model() -> str:
    """The name of the model for an agent that names none."""
    if named := read_variable(["MODEL", "MODEL_NAME", "OPENAI_MODEL_NAME"]):
        return named
    for provider in PROVIDERS.values():
        # Only the first variable counts: GOOGLE_API_KEY is as likely to be for maps or search.
        if provider.default_model and read_variable(provider.key_variables[:1]):
            return f"{provider.name}/{provider.default_model}"
    if _local.is_installed():
        return _announce_embedded_model()
    raise SetupError(
        "No model is configured. Pass llm= to the agent, or set MODEL, or set a provider's key such as "
        'OPENAI_API_KEY, or install the embedded model with: pip install ".[local]"'
    )


@cache  # so that it is said once
def _announce_embedded_model() -> str:
    name = f"local/{_local.DEFAULT_MODEL}"
    tell(f"No model is configured, so the embedded one will answer: {name}")
    return name


def _connect_over_http(settings: ModelSettings, prefixed: Provider | None, model: str) -> Model:
    from clearcrew.models._http_model import HttpModel  # loads aiohttp, which reading a journal never needs

    provider = prefixed or _provider_of_bare_name(model)
    base_url = provider._find_base_url(settings)
    owner = _owner_of_host(urlsplit(base_url).hostname or "", provider)
    provider = provider._for_host(owner, settings, model)

    # A key from the environment never goes to the host of another provider.
    key_variables = (owner or provider).key_variables
    key = settings.api_key if isinstance(settings.api_key, str) else None
    if not key and not urlsplit(base_url).username:
        key = read_variable(key_variables)
    endpoint = Endpoint(model=model, api=settings.api or provider.api, base_url=base_url, key=key or None)
    if base_url:
        endpoint = provider._route(_adapt_to_api(endpoint, provider), settings)

    has_prefix = prefixed or _provider_by_pattern(model)
    is_guess = not has_prefix and base_url == DEFAULT_PROVIDER.base_url
    names_address = settings.base_url or read_variable(DEFAULT_PROVIDER.base_url_variables)
    problem = _setup_problem(settings, provider, owner, endpoint)
    if is_guess and "/" in model:
        problem = _unknown_prefix_message(model)
    elif is_guess and not problem and not names_address:  # OpenAI would get the prompt, only to refuse it
        problem = (
            f"{clip(model)!r} names no provider. Write one before it, as in ollama/{clip(model)} or "
            f"openai/{clip(model)}, or give LLM(base_url=)."
        )
    return HttpModel(settings, provider, endpoint, _find_prices(settings, provider, endpoint), problem)


def _split_name(full_name: str) -> tuple[Provider | None, str]:
    """The provider that the name's prefix stands for, if any, and the model's name at that provider."""
    prefix, slash, model = full_name.partition("/")
    provider = find_provider(prefix)
    if provider and (slash or provider._is_embedded):
        return provider, model
    return None, full_name


def _provider_by_pattern(model: str) -> Provider | None:
    for provider in PROVIDERS.values():
        if provider.model_pattern and re.match(provider.model_pattern, model):
            return provider
    return None


def _provider_of_bare_name(model: str) -> Provider:
    provider = _provider_by_pattern(model) or DEFAULT_PROVIDER
    has_gateway = read_variable(DEFAULT_PROVIDER.base_url_variables)
    if has_gateway and not read_variable(provider.key_variables):
        return DEFAULT_PROVIDER
    return provider


def _owner_of_host(host: str, named: Provider) -> Provider | None:
    """The provider whose host this is. Any server may be on loopback, so there only the prefix can tell."""
    if named._owns_host(host):
        return named
    if is_local_server(host):
        return None
    return next((provider for provider in PROVIDERS.values() if provider._owns_host(host)), None)


def _adapt_to_api(endpoint: Endpoint, provider: Provider) -> Endpoint:
    """The endpoint with the base path and the key's header that its API needs."""
    from clearcrew.models._codecs import get_codec

    codec, parts = get_codec(endpoint.api), urlsplit(endpoint.base_url)
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    path = codec.base_path(path or provider.default_path)
    return replace(endpoint, base_url=parts._replace(path=path).geturl(), key_header=codec.KEY_HEADER)


def _find_prices(settings: ModelSettings, provider: Provider, endpoint: Endpoint) -> Prices | None:
    if settings.price is not None:
        return parse_prices(settings.price)
    if settings.priced_as:
        named, model = _split_name(settings.priced_as)
        return Prices.from_price_list((named or provider).price_list, model)
    if provider.price_list:
        return Prices.from_price_list(provider.price_list, endpoint.model)
    return FREE if provider._is_free(endpoint) else None


def _setup_problem(
    settings: ModelSettings, provider: Provider, owner: Provider | None, endpoint: Endpoint
) -> str:
    """Why no call to this endpoint could succeed, or "" if nothing is missing."""
    if not endpoint.model:
        return f"{settings.model!r} names no model. Write it as provider/model."
    if not endpoint.base_url:
        ways = ["LLM(base_url=)", *provider.base_url_variables[:1]]
        return f"{settings.model!r} needs {' or '.join(ways)}."
    has_credentials = endpoint.key or settings.api_key or settings.extra_headers
    if has_credentials or not owner or not owner.requires_key or not owner.key_variables:
        return ""
    problem = f"{settings.model!r} needs {owner.key_variables[0]} or LLM(api_key=)"
    if provider.name == DEFAULT_PROVIDER.name:
        problem += f", or a base URL ({provider.base_url_variables[0]})"
    return problem + "."


def _unknown_prefix_message(model: str) -> str:
    prefix = clip(model.partition("/")[0])
    return (
        f"{prefix!r} is not a known provider.{suggest(prefix.lower(), PROVIDERS)} "
        f"Use one of {', '.join(PROVIDERS)}, or give LLM(base_url=) for a compatible server."
    )
