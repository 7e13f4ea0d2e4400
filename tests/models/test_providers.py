"""Hosted providers are named here but never reached: their requests end at a proxy on loopback."""

import itertools

import pytest
from models.servers import KEY, chat, hello, tunnel
from pydantic import BaseModel

from clearcrew import LLM
from clearcrew.errors import ClearCrewError, SetupError
from clearcrew.models._catalog import PROVIDERS
from clearcrew.models._resolve import connect
from clearcrew.models._settings import ModelSettings

pytestmark = pytest.mark.usefixtures("plain_environment")
BEARER = {"Authorization": f"Bearer {KEY}"}


HOSTED = [
    ("gpt-4o", "OPENAI", "api.openai.com", "/v1/responses", BEARER),
    ("openai/o3", "OPENAI", "api.openai.com", "/v1/responses", BEARER),
    ("claude-haiku-4-5", "ANTHROPIC", "api.anthropic.com", "/v1/messages", {"x-api-key": KEY}),
    ("groq/openai/m", "GROQ", "api.groq.com", "/openai/v1/chat/completions", BEARER),
    ("openrouter/a/m", "OPENROUTER", "openrouter.ai", "/api/v1/chat/completions", BEARER),
    ("deepseek/m", "DEEPSEEK", "api.deepseek.com", "/chat/completions", BEARER),
    ("mistral/m", "MISTRAL", "api.mistral.ai", "/v1/chat/completions", BEARER),
    ("together_ai/a/m", "TOGETHER", "api.together.xyz", "/v1/chat/completions", BEARER),
    ("claude/claude-x", "ANTHROPIC", "api.anthropic.com", "/v1/messages", {"x-api-key": KEY}),
    ("OpenAI/gpt-4o", "OPENAI", "api.openai.com", "/v1/responses", BEARER),
    ("cerebras/m", "CEREBRAS", "api.cerebras.ai", "/v1/chat/completions", BEARER),
    ("cohere/m", "COHERE", "api.cohere.ai", "/compatibility/v1/chat/completions", BEARER),
    (
        "dashscope/m",
        "DASHSCOPE",
        "dashscope-intl.aliyuncs.com",
        "/compatible-mode/v1/chat/completions",
        BEARER,
    ),
    ("deepinfra/a/m", "DEEPINFRA", "api.deepinfra.com", "/v1/openai/chat/completions", BEARER),
    ("fireworks_ai/accounts/a/m", "FIREWORKS", "api.fireworks.ai", "/inference/v1/chat/completions", BEARER),
    ("huggingface/a/m", "HUGGINGFACE", "router.huggingface.co", "/v1/chat/completions", BEARER),
    ("nvidia_nim/a/m", "NVIDIA_NIM", "integrate.api.nvidia.com", "/v1/chat/completions", BEARER),
    ("perplexity/m", "PERPLEXITYAI", "api.perplexity.ai", "/chat/completions", BEARER),
    ("sambanova/m", "SAMBANOVA", "api.sambanova.ai", "/v1/chat/completions", BEARER),
    ("xai/m", "XAI", "api.x.ai", "/v1/chat/completions", BEARER),
]


@pytest.mark.parametrize(("model", "variable", "host", "path", "headers"), HOSTED)
def test_hosted_provider_gets_its_own_key(
    model, variable, host, path, headers, serve, authority, monkeypatch
):
    monkeypatch.delenv("HF_TOKEN", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-others")
    monkeypatch.setenv(f"{variable}_API_KEY", KEY)
    bundle, context = authority
    proxy = serve(tunnel(context(host)), hello)
    assert LLM(model, proxy=proxy.url, ca_bundle=bundle).call("Hi") == "Hello."
    opening, request = proxy.requests
    assert opening.path == f"{host}:443" and KEY not in str(opening.headers)
    assert (request.path, request.body["model"]) == (path, model.split("/", 1)[-1])
    assert {name: request.headers[name] for name in headers} == headers
    assert "not-for-others" not in str(request.headers)


CLASSIC = "/openai/deployments/m/chat/completions?api-version=2024-10-21"
VERSION = {"api_version": "2024-10-21"}
ROUTES = [
    ("openai/m", "/v1/", {}, "/v1/chat/completions", BEARER),
    ("openai/m", "/v1", {"api": "responses"}, "/v1/responses", BEARER),
    ("azure/m", "/", {}, "/openai/v1/responses", {"api-key": KEY, "Authorization": None}),
    ("azure/m", "", VERSION, CLASSIC, {"api-key": KEY}),
    ("azure/m", CLASSIC, {}, CLASSIC, {"api-key": KEY}),
    ("azure/m", "/openai/v1/", VERSION | {"api": "chat"}, "/openai/v1/chat/completions", {}),
    ("azure/m", "", VERSION | {"api": "responses"}, "/openai/responses?api-version=2024-10-21", {}),
    ("azure/x", "/openai/deployments/m", {}, "/openai/v1/responses", {"api-key": KEY}),
    ("azure/m", "/models", {}, "/models/chat/completions?api-version=2024-05-01-preview", {"api-key": KEY}),
    ("azure/m", "", VERSION | {"priced_as": "gpt-5.6-luna"}, "/openai/v1/responses", {}),
    ("azure_ai/m", "", {}, "/openai/v1/chat/completions", {"api-key": KEY}),
    ("azure_ai/m", "/anthropic", {}, "/anthropic/v1/messages", {"x-api-key": KEY}),
    ("gemini/m", "/v1beta/openai/", {}, "/v1beta/openai/chat/completions", BEARER),
    ("litellm_proxy/m", "", {}, "/chat/completions", BEARER),
    ("lm_studio/m", "", {}, "/v1/chat/completions", BEARER),
    ("snowflake/m", "", {}, "/api/v2/cortex/v1/chat/completions", BEARER),
    ("cerebras/m", "/v1", {}, "/v1/chat/completions", BEARER),
    ("anthropic/m", "", {}, "/v1/messages", {"anthropic-version": "2023-06-01"}),
    (
        "anthropic/m",
        "/v1",
        {"api_version": "2026-10-21"},
        "/v1/messages",
        {"anthropic-version": "2026-10-21"},
    ),
    ("ollama/m", "", {}, "/api/chat", {}),
    ("ollama_chat/m", "/v1", {}, "/api/chat", {}),
    ("ollama/m", "", {"api": "chat"}, "/v1/chat/completions", {}),
    ("hosted_vllm/m", "", {}, "/v1/chat/completions", BEARER),
    ("llamacpp/m", "/v1", {}, "/v1/chat/completions", BEARER),
]


@pytest.mark.parametrize(("model", "base", "settings", "path", "headers"), ROUTES)
def test_route_and_headers(model, base, settings, path, headers, serve):
    server = serve()
    assert LLM(model, base_url=server.url + base, api_key=KEY, **settings).call("Hi") == "Hello."
    (request,) = server.requests
    assert (request.path, request.body["model"]) == (path, "m")
    assert {name: request.headers[name] for name in headers} == headers


def test_azure_from_the_variables_that_crewai_users_have(serve, monkeypatch):
    server = serve()
    for name, value in {"KEY": KEY, "BASE": server.url, "VERSION": "2024-10-21"}.items():
        monkeypatch.setenv(f"AZURE_API_{name}", value)
    LLM("azure/m").call("Hi")
    assert [(r.path, r.headers["api-key"]) for r in server.requests] == [(CLASSIC, KEY)]


def test_ollama_host_needs_no_scheme(serve, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", serve().url.removeprefix("http://"))
    assert LLM("ollama/m").call("Hi") == "Hello."


@pytest.mark.parametrize("is_async", [False, True])
def test_each_attempt_gets_a_fresh_token(is_async, serve, no_pauses):
    tokens = (f"token-{n}" for n in itertools.count())

    async def later():
        return next(tokens)

    server = serve(lambda r: r.answer("", 500), hello)
    LLM("azure/m", base_url=server.url, api_key=later if is_async else lambda: next(tokens)).call("Hi")
    sent = [(r.headers["Authorization"], r.headers["api-key"]) for r in server.requests]
    assert sent == [("Bearer token-0", None), ("Bearer token-1", None)]


@pytest.mark.parametrize(
    ("model", "sent"), [("gpt-4o", f"Bearer {KEY}"), ("openai/llama", None), ("a/b", None)]
)
def test_openai_key_follows_only_openai_models_to_a_base_url(model, sent, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = serve()
    LLM(model, base_url=server.url).call("Hi")
    assert server.requests[0].headers["Authorization"] == sent


@pytest.mark.parametrize("model", ["gpt-4o", "anthropic/m"])
def test_key_never_goes_to_another_providers_host(model, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    proxy = serve()
    with pytest.raises(SetupError, match="DEEPSEEK_API_KEY"):
        LLM(model, base_url="https://api.deepseek.com", proxy=proxy.url).call("Hi")
    assert proxy.requests == []


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        ("antropic/claude-x", {}, "Did you mean 'anthropic'"),
        ("groq/m", {}, "GROQ_API_KEY"),
        ("gpt-4o", {}, "OPENAI_API_KEY"),
        ("azure/m", {}, "AZURE_OPENAI_ENDPOINT"),
        ("llamacpp/m", {}, "LLAMACPP_BASE_URL"),
        ("ollama/", {}, "names no model"),
        ("m", {"base_url": "localhost:1"}, "must begin with http"),
        ("m", {"base_url": "http://127.0.0.1:1", "ca_bundle": "absent.pem"}, "PEM"),
        ("m", {"base_url": "http://127.0.0.1:1", "proxy": "socks5://127.0.0.1:1"}, "proxies"),
    ],
)
def test_what_is_missing_is_named_by_the_check_and_not_before(model, settings, words):
    connected = connect(ModelSettings(model=model, **settings))
    with pytest.raises(SetupError, match=words):
        connected.check()


@pytest.mark.parametrize("name", [name for name, provider in PROVIDERS.items() if provider.default_model])
def test_a_key_alone_chooses_a_model(name, monkeypatch):
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    assert LLM().model.startswith(f"{name}/")
    monkeypatch.setenv("MODEL", "ollama/m")
    assert LLM().model == "ollama/m"


def test_extra_headers_override_and_extra_body_merges(serve):
    server = serve()
    extras = {"extra_headers": {"authorization": "Custom 1"}, "extra_body": {"options": {"mirostat": 1}}}
    LLM("ollama/m", base_url=server.url, api_key=KEY, temperature=0.5, **extras).call("Hi")
    (request,) = server.requests
    assert request.headers.get_all("Authorization") == ["Custom 1"]
    assert request.body["options"].items() >= {"mirostat": 1, "temperature": 0.5}.items()


def test_schema_can_be_kept_out_of_the_request(serve):
    class Count(BaseModel):
        n: int

    server = serve(lambda r: r.answer(chat('{"n": 2}')))
    assert LLM("m", base_url=server.url, native_schema=False).call("Hi", response_model=Count).n == 2
    assert "response_format" not in server.requests[0].body


def test_anthropic_streams_only_a_long_reply(serve):
    server = serve()
    for cap in (1000, 64000):
        LLM("anthropic/m", base_url=server.url, max_tokens=cap).call("Hi")
    assert [bool(request.body.get("stream")) for request in server.requests] == [False, True]


def test_proxy_of_the_environment_is_used_but_not_for_loopback(serve, monkeypatch):
    proxy, server = serve(), serve()
    monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//ann:secret@"))
    LLM("m", base_url="http://models.invalid/v1").call("Hi")
    LLM("m", base_url=server.url).call("Hi")
    (request,) = proxy.requests
    assert request.path == "http://models.invalid/v1/chat/completions"
    assert request.headers["Proxy-Authorization"] == "Basic YW5uOnNlY3JldA=="
    assert len(server.requests) == 1


def test_no_proxy_exempts_a_host(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", "other.invalid,.inside.invalid")
    links = [
        connect(ModelSettings(model="m", base_url=f"http://a.{n}.invalid"))._connection._transport
        for n in ("inside", "out")
    ]
    assert [link.proxy for link in links] == [None, "http://127.0.0.1:1"]


def test_private_authority_must_be_named_and_is_not_retried(serve, authority, sql):
    bundle, context = authority
    server = serve(tls=context("127.0.0.1"))
    with pytest.raises(ClearCrewError, match="ca_bundle"):
        LLM("m", base_url=server.url).call("Hi")
    assert sql("select count(*) from model_calls") == [(1,)]
    assert LLM("m", base_url=server.url, ca_bundle=bundle).call("Hi") == "Hello."
