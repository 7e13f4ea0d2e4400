"""From a model's name to the endpoint that serves it."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass, field, replace
from functools import cache
from urllib.parse import urlsplit

from clearcrew._text import clip, suggest
from clearcrew.errors import SetupError
from clearcrew.models import _local
from clearcrew.models._model import Model
from clearcrew.models._prices import FREE, Prices, given_prices
from clearcrew.models._settings import Settings


@dataclass(frozen=True, slots=True)
class Provider:
    endpoint: str = ""  # empty where each user has their own
    keys: str = ""  # environment variables, in order of precedence
    bases: str = ""  # variables that name another endpoint
    api: str = "chat"
    default: str = ""
    concurrency: int = Model.concurrency
    quirks: str = ""
    schema_with_tools: bool = False  # where a schema constrains every token, no tool could be called
    price_list: str = ""  # the provider's name in genai-prices


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL OPENAI_API_BASE",
        api="responses",
        default="gpt-4.1-mini",
        quirks="max_completion_tokens",
        schema_with_tools=True,
        price_list="openai",
    ),
    "anthropic": Provider(
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL ANTHROPIC_API_BASE",
        api="anthropic",
        default="claude-haiku-4-5",
        schema_with_tools=True,
        price_list="anthropic",
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY GOOGLE_API_KEY",
        default="gemini-3.5-flash",
        quirks="gemini",
        price_list="google",
    ),
    "groq": Provider(
        "https://api.groq.com/openai/v1",
        "GROQ_API_KEY",
        default="openai/gpt-oss-120b",
        quirks="max_completion_tokens json_object",  # few of its models take a schema
        price_list="groq",
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        default="openai/gpt-4.1-mini",
        price_list="openrouter",
    ),
    "deepseek": Provider(
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        default="deepseek-flash",
        quirks="json_object",
        price_list="deepseek",
    ),
    "mistral": Provider(
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        default="mistral-small-latest",
        quirks="no_stream_options",
        price_list="mistral",
    ),
    "together": Provider(
        "https://api.together.xyz/v1",
        "TOGETHER_API_KEY TOGETHERAI_API_KEY",
        default="openai/gpt-oss-120b",
        price_list="together",
    ),
    "azure": Provider(
        keys="AZURE_OPENAI_API_KEY AZURE_API_KEY",
        bases="AZURE_OPENAI_ENDPOINT AZURE_API_BASE AZURE_ENDPOINT",
        api="responses",
        quirks="max_completion_tokens",
        schema_with_tools=True,
        price_list="azure",
    ),
    # It serves one request at a time, and the rest would spend their timeout in its queue.
    "ollama": Provider(
        "http://localhost:11434",
        "OLLAMA_API_KEY",
        "OLLAMA_API_BASE OLLAMA_BASE_URL OLLAMA_HOST",
        api="ollama",
        concurrency=2,
    ),
    "vllm": Provider(keys="VLLM_API_KEY HOSTED_VLLM_API_KEY", bases="VLLM_BASE_URL HOSTED_VLLM_API_BASE"),
    "llamacpp": Provider(keys="LLAMA_API_KEY", bases="LLAMACPP_BASE_URL", concurrency=4),
    "local": Provider(concurrency=1, schema_with_tools=True),
}
_ALIASES = {
    "ollama_chat": "ollama",
    "hosted_vllm": "vllm",
    "together_ai": "together",
    "azure_openai": "azure",
}
_FAMILIES = re.compile(
    r"(?P<openai>(ft:)?(gpt-(?!oss)|chatgpt-|o\d+(-|$)))|(?P<anthropic>claude-)|(?P<gemini>gemini-)"
)
_HOSTS = {urlsplit(p.endpoint).hostname: name for name, p in PROVIDERS.items() if p.default}
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
_ANTHROPIC_VERSION = "2023-06-01"  # later ones drop sampling settings, and gateways may not know them


@dataclass(frozen=True, slots=True)
class Address:
    """Where a model is, and how to be let in."""

    provider: Provider
    model: str
    base_url: str = field(default="", repr=False)  # the codec's path is added to it
    key: str | None = field(default=None, repr=False)
    key_header: str = "Authorization"
    headers: dict[str, str] = field(default_factory=dict)
    prices: Prices | None = None
    problem: str = ""  # why no call can succeed; replaying a run makes none, so it is not raised yet


def connect(settings: Settings) -> Model:
    from clearcrew.models._codecs import APIS
    from clearcrew.models._endpoint import Endpoint  # loads aiohttp, which reading a journal never needs

    if settings.api and settings.api not in APIS:
        raise SetupError(f"LLM(api=) is one of {', '.join(APIS)}, not {settings.api!r}.")
    name, model = _split(settings.model)
    if name == "local":
        from clearcrew.models._embedded import Embedded

        return Embedded(settings, Address(PROVIDERS[name], model or _local.DEFAULT_MODEL, prices=FREE))
    try:
        return Endpoint(settings, _locate(settings, name, model))
    except SetupError:
        raise
    except ValueError:  # its text may quote the URL, credentials and all
        raise SetupError(f"The base URL or proxy of {settings.model!r} is not a valid URL.") from None


def _split(full_name: str) -> tuple[str | None, str]:
    """The provider that the prefix names, if any, and the model's name there."""
    prefix, slash, rest = full_name.partition("/")
    name = _ALIASES.get(prefix, prefix)
    return (name, rest) if name in PROVIDERS and (slash or name == "local") else (None, full_name)


def _family(model: str) -> str | None:
    return found.lastgroup if (found := _FAMILIES.match(model)) else None


def _locate(settings: Settings, prefix: str | None, model: str) -> Address:
    name = prefix or _provider_of_bare(model)
    provider = PROVIDERS[name]
    base = settings.base_url or _variable(provider.bases) or provider.endpoint
    if name == "ollama":
        base = _with_scheme(base)
    parts = urlsplit(base)
    host = parts.hostname or ""
    owner = "azure" if host.endswith(_AZURE_HOSTS) else _HOSTS.get(host)
    if name == "openai":  # the prefix of any compatible server, so the host says more
        name = owner or name
        provider = PROVIDERS[name] if owner else Provider(keys=provider.keys, bases=provider.bases)

    keys = PROVIDERS[owner].keys if owner else provider.keys
    if name == "openai" and not owner and settings.base_url and _family(model) != "openai":
        keys = ""  # not a gateway to OpenAI, but somebody else's server
    key = settings.api_key if isinstance(settings.api_key, str) else None
    key = key or (None if parts.username else _variable(keys))
    provider = replace(provider, api=settings.api or provider.api)
    listed_at = provider.price_list if name in (owner, "azure") else ""
    prices = _prices(settings, listed_at, model)
    if name == "ollama" and host != "ollama.com" and not model.endswith("cloud"):
        prices = prices or FREE
    address = _routed(Address(provider, model, base, key, prices=prices), name, settings)

    if not prefix and not _family(model) and base == PROVIDERS["openai"].endpoint and "/" in model:
        return replace(address, problem=_unknown_prefix(model))
    return replace(address, problem=_problem(settings, address, keys if owner else ""))


def _provider_of_bare(model: str) -> str:
    name = _family(model) or "openai"
    only_a_gateway = _variable(PROVIDERS["openai"].bases) and not _variable(PROVIDERS[name].keys)
    return "openai" if only_a_gateway else name


def _with_scheme(host: str) -> str:
    """OLLAMA_HOST is often the bare address that the server listens on."""
    if "://" in host:
        return host
    return (
        "http://" + host.replace("0.0.0.0", "127.0.0.1") + ("" if re.search(r":\d+/?$", host) else ":11434")
    )


def _routed(address: Address, name: str, settings: Settings) -> Address:
    """With the path and headers that its API needs. Base URLs are commonly written with and without /v1."""
    if not address.base_url:
        return address
    api, parts = address.provider.api, urlsplit(address.base_url)
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    if api == "anthropic":
        path = path.removesuffix("/messages").removesuffix("/v1") + "/v1"
        version = {"anthropic-version": settings.api_version or _ANTHROPIC_VERSION}
        address = replace(address, key_header="x-api-key", headers=version)
    elif name == "azure":
        return _at_azure(replace(address, base_url=parts._replace(path=path).geturl()), settings)
    elif api == "ollama":
        path = path.removesuffix("/v1")
    elif not path and name in ("ollama", "vllm", "llamacpp"):
        path = "/v1"
    return replace(address, base_url=parts._replace(path=path).geturl())


def _at_azure(address: Address, settings: Settings) -> Address:
    """An API version means the classic route, by deployment. The v1 route refuses one."""
    parts = urlsplit(address.base_url)
    root, _, route = parts.path.partition("/openai")
    query = dict(pair.partition("=")[::2] for pair in parts.query.split("&") if pair)
    in_url = query.pop("api-version", None)
    version = settings.api_version or in_url
    version = version or _variable("AZURE_API_VERSION AZURE_OPENAI_API_VERSION OPENAI_API_VERSION")
    if route == "/v1" or version in (None, "v1", "preview"):
        route = "/v1"
    else:
        query["api-version"] = version or ""
        address = replace(address, provider=replace(address.provider, api=settings.api or "chat"))
        route = (route or f"/deployments/{address.model}") if address.provider.api == "chat" else ""
    parts = parts._replace(path=f"{root}/openai{route}", query="&".join(map("=".join, query.items())))
    address = replace(address, base_url=parts.geturl())
    if address.key:
        return replace(address, key_header="api-key")
    return replace(address, key=_variable("AZURE_OPENAI_AD_TOKEN AZURE_AD_TOKEN"))


def _prices(settings: Settings, price_list: str, model: str) -> Prices | None:
    if settings.price is not None:
        return given_prices(settings.price)
    if settings.priced_as:
        name, model = _split(settings.priced_as)
        return Prices.listed(PROVIDERS[name].price_list if name else price_list, model)
    return Prices.listed(price_list, model) if price_list else None


def _problem(settings: Settings, address: Address, needed_keys: str) -> str:
    if not address.model:
        return f"{settings.model!r} names no model. Write it as provider/model."
    if not address.base_url:
        return f"{settings.model!r} needs LLM(base_url=) or {address.provider.bases.split()[0]}."
    if needed_keys and not (address.key or settings.api_key or settings.extra_headers):
        elsewhere = ", or a base URL (OPENAI_BASE_URL)" if "OPENAI_BASE_URL" in address.provider.bases else ""
        return f"{settings.model!r} needs {needed_keys.split()[0]} or LLM(api_key=){elsewhere}."
    return ""


def _unknown_prefix(model: str) -> str:
    prefix = clip(model.partition("/")[0])
    return (
        f"{prefix!r} is not a known provider.{suggest(prefix.lower(), PROVIDERS)} "
        f"Use one of {', '.join(PROVIDERS)}, or give LLM(base_url=) for a compatible server."
    )


def default_model() -> str:
    """The model for an agent that names none."""
    if named := _variable("MODEL MODEL_NAME OPENAI_MODEL_NAME"):
        return named
    for name, provider in PROVIDERS.items():
        # Only the first variable counts: GOOGLE_API_KEY is as likely to be for maps or search.
        if provider.default and _variable(provider.keys.split()[0]):
            return f"{name}/{provider.default}"
    if _local.installed():
        return _embedded_by_default()
    raise SetupError(
        "No model is configured. Pass llm= to the agent, or set MODEL, or set a provider's key such as "
        'OPENAI_API_KEY, or install the embedded model with: pip install ".[local]"'
    )


@cache
def _embedded_by_default() -> str:
    name = f"local/{_local.DEFAULT_MODEL}"
    print(f"No model is configured, so the embedded one will answer: {name}", file=sys.stderr)
    return name


def _variable(names: str) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names.split())), None)
