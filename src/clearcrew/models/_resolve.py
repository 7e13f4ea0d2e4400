"""From a model's name and settings to a `Model`: find its provider, endpoint, key and prices."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache
from typing import NamedTuple
from urllib.parse import urlsplit

from clearcrew._console import tell
from clearcrew._text import clip, suggest
from clearcrew.errors import SetupError
from clearcrew.models import _local
from clearcrew.models._catalog import DEFAULT_PROVIDER, PROVIDERS, find_provider, provider_of_host
from clearcrew.models._model import Model
from clearcrew.models._prices import FREE, Prices, parse_prices
from clearcrew.models._providers import Endpoint, Provider, is_true, read_variable
from clearcrew.models._settings import APIS, ModelSettings
from clearcrew.models._vendors.google import GeminiProvider, wants_vertex

_MODEL_VARIABLES = ["MODEL", "MODEL_NAME", "OPENAI_MODEL_NAME"]


class Route(NamedTuple):
    """Where a model's calls go. `problem` says why none could succeed, or is empty."""

    provider: Provider
    endpoint: Endpoint
    prices: Prices | None
    problem: str


def connect(settings: ModelSettings, *, makes_calls: bool = True) -> Model:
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
    from clearcrew.models._http_model import HttpModel  # loads aiohttp, which reading a journal never needs

    try:
        return HttpModel(settings, *resolve(settings, makes_calls=makes_calls))
    except SetupError:
        raise
    except ValueError:
        raise _invalid_url_error(settings) from None


def _invalid_url_error(settings: ModelSettings) -> SetupError:
    """It stands for an error whose text may quote the URL, credentials and all."""
    return SetupError(f"The base URL or proxy of {settings.model!r} is not a valid URL.")


def named_default() -> str | None:
    return read_variable(_MODEL_VARIABLES)


def default_model() -> str:
    """The name of the model for an agent that names none."""
    if named := named_default():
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


def resolve(settings: ModelSettings, *, makes_calls: bool = True) -> Route:
    """The route to a model that is served over HTTP. Only if it `makes_calls` are credentials looked for."""
    own_prices = None if settings.price is None else parse_prices(settings.price)
    try:
        route = _find_route(settings, makes_calls)
    except SetupError as error:
        route = Route(DEFAULT_PROVIDER, Endpoint(model=settings.model, api="chat"), None, str(error))
    except ValueError:
        raise _invalid_url_error(settings) from None
    return route._replace(prices=own_prices or route.prices)


def _find_route(settings: ModelSettings, makes_calls: bool) -> Route:
    placed, model = _place_name(settings)
    if is_true(["USE_LITELLM_PROXY"]) and not settings.base_url:
        placed, model = PROVIDERS["litellm_proxy"], settings.model.removeprefix("litellm_proxy/")
    provider = placed or DEFAULT_PROVIDER
    if provider.api == "responses" and model.startswith("responses/"):  # LiteLLM's way to choose the API
        settings, model = replace(settings, api=settings.api or "responses"), model.removeprefix("responses/")
    if isinstance(provider, GeminiProvider) and wants_vertex(settings):
        provider = PROVIDERS["vertex_ai"]
    general_url = _general_base_url(settings, provider, model)
    base_url = provider._find_base_url(replace(settings, base_url=general_url) if general_url else settings)
    host = urlsplit(base_url).hostname or ""
    owner = provider if provider._owns_host(host) else provider_of_host(host)
    if (
        owner
        and owner is not provider
        and owner._whole_names
        and re.match(owner._whole_names, settings.model)
    ):
        model = settings.model  # there, what looks like our prefix names the model's maker
    provider = provider._for_host(owner, settings, model, base_url)

    # A key from the environment never goes to the host of another provider.
    key = settings.api_key if isinstance(settings.api_key, str) else None
    wants_no_key = settings.api_key == "" and settings.base_url and owner is None
    if not key and not wants_no_key and not urlsplit(base_url).username:
        key = read_variable((owner or provider).key_variables)
    endpoint = Endpoint(model=model, api=settings.api or provider.api, base_url=base_url, key=key or None)
    problem = _setup_problem(settings, provider, owner, endpoint)
    if not placed and not (settings.base_url or general_url or _gateway()):
        problem = _unplaced_message(model)  # OpenAI would get the prompt, only to refuse it
    if base_url and not problem and makes_calls:
        endpoint = provider._with_credentials(endpoint, settings)
    if base_url:
        endpoint = provider._route(endpoint, settings)
    prices = _find_prices(settings, provider, endpoint, model)
    return Route(provider, endpoint, prices, problem)


def _split_name(full_name: str) -> tuple[Provider | None, str]:
    """The provider that the name's prefix stands for, if any, and the model's name at that provider."""
    prefix, slash, model = full_name.partition("/")
    provider = find_provider(prefix)
    if provider and (slash or provider._is_embedded):
        return provider, model
    return None, full_name


def _place_name(settings: ModelSettings) -> tuple[Provider | None, str]:
    """The provider that a name means, or None if it is for whichever compatible server the user has named."""
    name, address = settings.model, settings.base_url or _gateway()
    prefix, slash, rest = name.partition("/")
    provider, model = _split_name(name if address else prefix.lower() + slash + rest)
    if provider and prefix == "google" and address:  # also the maker of Gemma
        has_key = read_variable(provider.key_variables)
        is_compatible = address.rstrip("/").endswith("/v1") if settings.base_url else not has_key
        if is_compatible or not model.startswith("gemini"):
            return None, name
    if provider:
        return provider, model

    provider = next(
        (p for p in PROVIDERS.values() if p.model_pattern and re.match(p.model_pattern, name)), None
    )
    if provider is None or provider is DEFAULT_PROVIDER:
        return provider, name
    if _gateway() and not read_variable(provider.key_variables):
        return None, name
    is_elsewhere = settings.base_url and not provider._owns_host(urlsplit(settings.base_url).hostname or "")
    return (None if is_elsewhere and provider.api == "converse" else provider), name


def is_sibling(name: str, other: str) -> bool:
    """Whether two models are at one provider. OpenAI's prefix covers both its own models and any server's."""

    def place(full_name: str) -> tuple[str, bool]:
        provider, model = _place_name(ModelSettings(model=full_name))
        provider = provider or DEFAULT_PROVIDER
        return provider.name, provider is DEFAULT_PROVIDER and bool(re.match(provider.model_pattern, model))

    return place(name) == place(other)


def _gateway() -> str | None:
    return read_variable(DEFAULT_PROVIDER.base_url_variables)


def _general_base_url(settings: ModelSettings, provider: Provider, model: str) -> str | None:
    """BASE_URL or API_BASE, if it is meant for this model. Other programs give those names other meanings.

    As in CrewAI, they go with the model that the environment chose. They also place a name that is not OpenAI's.
    """
    address = read_variable(["BASE_URL", "API_BASE"])
    if (
        not address
        or address.startswith("/")
        or settings.base_url
        or read_variable(provider.base_url_variables)
    ):
        return None
    if settings.first:
        return _general_base_url(settings.first, provider, _split_name(settings.first.model)[1])
    named = named_default()
    if provider is DEFAULT_PROVIDER:
        is_meant = settings.is_default or not re.match(provider.model_pattern, model)
    else:
        is_meant = settings.is_default and bool(named)
    return address if is_meant or settings.model == named else None


def _find_prices(
    settings: ModelSettings, provider: Provider, endpoint: Endpoint, model: str
) -> Prices | None:
    if settings.priced_as:
        named, model = _split_name(settings.priced_as)
        return Prices.from_price_list((named or provider).price_list, model)
    if provider.price_list:
        # Azure's endpoint has the deployment that its URL names, where the list has the model.
        return Prices.from_price_list(
            provider.price_list, model if provider.price_list == "azure" else endpoint.model
        )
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
    for keyword in ("project", "location", "credentials", "aws"):
        if getattr(settings, keyword) and keyword not in provider._cloud_keywords:
            name = min(settings.aws) if keyword == "aws" else keyword
            return (
                f"LLM({name}=) means nothing to {settings.model!r}. Remove it, or check the model's prefix."
            )
    has_credentials = endpoint.key or settings.api_key or settings.extra_headers
    if has_credentials or not owner or not owner.requires_key or not owner.key_variables:
        return ""
    if owner.price_list == "azure" and read_variable(["AZURE_OPENAI_AD_TOKEN", "AZURE_AD_TOKEN"]):
        return ""
    problem = f"{settings.model!r} needs {owner.key_variables[0]} or LLM(api_key=)"
    if provider.name == DEFAULT_PROVIDER.name:
        problem += f", or a base URL ({provider.base_url_variables[0]})"
    return problem + "."


def _unplaced_message(model: str) -> str:
    prefix, slash, _ = clip(model).partition("/")
    if not slash:
        return (
            f"{prefix!r} names no provider. Write one before it, as in ollama/{prefix} or openai/{prefix}, "
            "or give LLM(base_url=)."
        )
    return (
        f"{prefix!r} is not a known provider.{suggest(prefix.lower(), PROVIDERS)} "
        f"Use one of {', '.join(PROVIDERS)}, or give LLM(base_url=) for a compatible server."
    )
