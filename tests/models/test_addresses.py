"""Where a call goes, given the names and variables that other clients take."""

import pytest
from crews import solo
from models.servers import KEY, chat, hello
from pydantic import HttpUrl, SecretStr

from clearcrew import LLM
from clearcrew.errors import RunFailed, SetupError
from clearcrew.models._resolve import connect
from clearcrew.models._settings import ModelSettings

pytestmark = pytest.mark.usefixtures("plain_environment")


def url_of(model, **settings):
    connected = connect(ModelSettings(model=model, **settings))
    connected.check()
    return connected.url


@pytest.mark.parametrize("variable", ["BASE_URL", "API_BASE"])
@pytest.mark.parametrize(
    ("model", "path"),
    [
        (None, "/gateway/chat/completions"),
        ("openai/my", "/gateway/chat/completions"),
        ("gpt-4o", "/gateway/chat/completions"),
        ("my", "/gateway/chat/completions"),
        ("ollama/my", "/gateway/api/chat"),
        ("anthropic/my", "/gateway/v1/messages"),
    ],
)
def test_general_base_url_goes_with_the_default_model(variable, model, path, serve, monkeypatch):
    server = serve()
    monkeypatch.setenv("HTTPS_PROXY", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv(variable, f"{server.url}/gateway")
    monkeypatch.setenv("MODEL", model or "")
    solo(None).kickoff()
    (request,) = server.requests
    assert request.path == path
    assert (request.headers["Authorization"] == f"Bearer {KEY}") == path.endswith("completions")


def test_base_url_of_a_web_app_takes_no_model_that_the_code_names(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("BASE_URL", "https://shop.invalid")
    assert url_of("gpt-4o") == "https://api.openai.com/v1/responses"
    assert url_of("claude-haiku-4-5") == "https://api.anthropic.com/v1/messages"
    assert url_of("openai/my") == "https://shop.invalid/chat/completions"
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.invalid/v1")
    assert url_of("gpt-4o", is_default=True) == "https://gateway.invalid/v1/chat/completions"


def test_base_url_without_a_scheme_is_an_error_and_a_path_is_not_an_address(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("BASE_URL", "gateway.invalid:4000")
    with pytest.raises(SetupError, match="must begin with http"):
        url_of("gpt-4o", is_default=True)
    monkeypatch.setenv("BASE_URL", "/")
    assert url_of("gpt-4o", is_default=True) == "https://api.openai.com/v1/responses"


@pytest.mark.parametrize(
    ("variable", "value", "model", "url"),
    [
        (
            "OPENAI_BASE_URL",
            "https://eu.api.openai.com/v1",
            "gpt-4o",
            "https://eu.api.openai.com/v1/responses",
        ),
        ("OPENAI_BASE_URL", '"https://g.invalid/v1" ', "gpt-4o", "https://g.invalid/v1/chat/completions"),
        ("GROQ_BASE_URL", "https://g.invalid/q/", "groq/m", "https://g.invalid/q/openai/v1/chat/completions"),
        (
            "GROQ_BASE_URL",
            "https://g.invalid/openai/v1",
            "groq/m",
            "https://g.invalid/openai/v1/chat/completions",
        ),
        ("GROQ_API_BASE", "https://g.invalid/q", "groq/m", "https://g.invalid/q/chat/completions"),
        (
            "OPENROUTER_BASE_URL",
            "https://g.invalid/v1",
            "openrouter/a/m",
            "https://g.invalid/v1/chat/completions",
        ),
        ("DEEPSEEK_BASE_URL", "https://g.invalid/v1", "deepseek/m", "https://g.invalid/v1/chat/completions"),
        (
            "GOOGLE_GEMINI_BASE_URL",
            "https://g.invalid/",
            "gemini/m",
            "https://g.invalid/v1beta/models/m:generateContent",
        ),
        (
            "SNOWFLAKE_ACCOUNT",
            "a-b",
            "snowflake/m",
            "https://a-b.snowflakecomputing.com/api/v2/cortex/v1/chat/completions",
        ),
    ],
)
def test_variable_is_read_as_its_own_client_reads_it(variable, value, model, url, monkeypatch):
    monkeypatch.setenv(variable, value)
    assert url_of(model, api_key=KEY) == url


@pytest.mark.parametrize(
    "host",
    [
        *("1.2.3.4", ":56789", "1.2.3.4:56789", "http://1.2.3.4", "https://h.invalid", "h.invalid/"),
        *(
            "h.invalid/path",
            "h.invalid:56789/path/",
            "https://h.invalid:56789/path",
            "[1:2::3]",
            "[1:2::3]:5/a",
        ),
        "10.0.0.0",
    ],
)
def test_ollama_host_means_what_it_means_to_ollamas_client(host, monkeypatch):
    from ollama._client import _parse_host
    from yarl import URL

    monkeypatch.setenv("OLLAMA_HOST", host)
    assert str(URL(url_of("ollama/m"))) == str(URL(_parse_host(host) + "/api/chat"))


@pytest.mark.parametrize("host", ["0.0.0.0", "0.0.0.0:11434", "http://0.0.0.0:11434", "[::]:11434", "::"])
def test_address_that_ollama_listens_on_is_reached_over_loopback(host, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert url_of("ollama/m") == "http://127.0.0.1:11434/api/chat"


@pytest.mark.parametrize(
    ("model", "host", "sent"),
    [
        ("openai/gpt-oss-120b", "api.groq.com", "openai/gpt-oss-120b"),
        ("openai/llama-3.3-70b", "api.groq.com", "llama-3.3-70b"),
        ("openai/openai/gpt-oss-120b", "api.groq.com", "openai/gpt-oss-120b"),
        ("deepseek/deepseek-r1", "openrouter.ai", "deepseek/deepseek-r1"),
        ("google/gemini-2.5-flash", "openrouter.ai", "google/gemini-2.5-flash"),
        ("openai/meta-llama/llama-4", "openrouter.ai", "meta-llama/llama-4"),
        ("google/gemma-3-27b-it", "vllm.invalid", "google/gemma-3-27b-it"),
        ("us.anthropic.claude-x-v1:0", "proxy.invalid", "us.anthropic.claude-x-v1:0"),
        ("huggingface/together/a/m", "router.huggingface.co", "a/m:together"),
        ("fireworks_ai/m", "api.fireworks.ai", "accounts/fireworks/models/m"),
    ],
)
def test_host_gets_the_name_that_it_knows_the_model_by(model, host, sent, hosted):
    request = hosted(host, model, base_url=f"https://{host}/v1", api_key=KEY)
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", sent)


@pytest.mark.parametrize("model", ["databricks/m", "us.unknown.model-v1", "us.anthropic.claude-x-v1:0"])
def test_name_that_is_not_openais_never_goes_there(model, serve, monkeypatch):
    proxy = serve()
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(SetupError, match=r"provider|AWS credentials"):
        LLM(model, proxy=proxy.url).call("Hi")
    assert proxy.requests == []


def test_accounts_headers_come_from_the_environment(hosted, monkeypatch):
    for name, value in {
        "OPENAI_API_KEY": KEY,
        "OPENAI_ORG_ID": "org-1234",
        "OPENAI_PROJECT_ID": "proj_1234",
        "ANTHROPIC_AUTH_TOKEN": KEY,
        "ANTHROPIC_CUSTOM_HEADERS": "X-Team: support\r\nX-Site: a:b",
    }.items():
        monkeypatch.setenv(name, value)
    headers = hosted("api.openai.com", "gpt-4o").headers
    assert (headers["OpenAI-Organization"], headers["OpenAI-Project"]) == ("org-1234", "proj_1234")
    headers = hosted("api.anthropic.com", "claude-haiku-4-5").headers
    assert (headers["Authorization"], headers["x-api-key"]) == (f"Bearer {KEY}", None)
    assert (headers["X-Team"], headers["X-Site"]) == ("support", "a:b")


def test_regional_host_keeps_its_price(hosted, sql):
    hosted("eu.api.openai.com", "gpt-4o", base_url="https://eu.api.openai.com/v1", api_key=KEY)
    assert sql("select usd > 0 from model_calls") == [(1,)]


@pytest.mark.parametrize(
    ("usage", "usd"),
    [
        ({"cost": 0.25}, 0.25),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost": -1}, None),
    ],
)
def test_openrouters_own_figure_is_the_cost(usage, usd, hosted, sql):
    reply = chat() | {"usage": chat()["usage"] | usage}
    hosted("openrouter.ai", "openrouter/a/m", lambda request: request.answer(reply), api_key=KEY)
    assert sql("select usd from model_calls") == [(usd,)]


def test_watsonx_buys_one_token_with_its_key(serve, monkeypatch):
    issuer = serve(lambda request: request.answer({"access_token": "granted-4417-token", "expires_in": 3600}))
    server = serve()
    for name, value in {"IAM_URL": issuer.url, "URL": server.url, "APIKEY": KEY, "PROJECT_ID": "p1"}.items():
        monkeypatch.setenv(f"WATSONX_{name}", value)
    assert [LLM("watsonx/ibm/granite").call("Hi") for _ in range(2)] == ["Hello."] * 2
    assert [request.body["apikey"] for request in issuer.requests] == [KEY]
    request = server.requests[0]
    assert request.path == "/ml/v1/text/chat?version=2024-03-13"
    assert request.headers["Authorization"] == "Bearer granted-4417-token"
    assert (request.body["model_id"], request.body["project_id"]) == ("ibm/granite", "p1")


@pytest.mark.parametrize(
    ("platform", "module"), [("darwin", "truststore"), ("win32", "truststore"), ("linux", "ssl")]
)
def test_certificates_come_from_the_systems_store(platform, module, monkeypatch):
    import truststore  # noqa: F401  # which picks its back end on import

    from clearcrew import _tls

    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", platform)
        context = _tls.ssl_context.__wrapped__()
    assert type(context).__module__.partition(".")[0] == module
    assert context.check_hostname


@pytest.mark.parametrize("fallback", ["gpt-4o-mini", {"model": "openai/gpt-4o-mini", "temperature": 0}])
def test_named_fallback_stays_behind_the_same_gateway(fallback, serve):
    gateway = serve(lambda request: request.answer("", 404), hello)
    assert LLM("gpt-4o", base_url=gateway.url, api_key=KEY, fallbacks=[fallback]).call("Hi") == "Hello."
    sent = [(request.body["model"], request.headers["Authorization"]) for request in gateway.requests]
    assert sent == [("gpt-4o", f"Bearer {KEY}"), ("gpt-4o-mini", f"Bearer {KEY}")]


def test_named_fallback_keeps_the_guardrail(serve):
    server, guardrail = serve(lambda request: request.answer("", 404), hello), {"guardrailIdentifier": "g"}
    settings = {"base_url": server.url, "api_key": KEY, "guardrail_config": guardrail}
    LLM("bedrock/a", fallbacks=["bedrock/b"], **settings).call("Hi")
    assert [request.body["guardrailConfig"] for request in server.requests] == [guardrail] * 2


@pytest.mark.parametrize("model", ["gpt-4o", "vllm/m", "my-other"])
def test_fallback_elsewhere_gets_no_key(model, serve, monkeypatch):
    first, other = serve(lambda request: request.answer("", 404)), serve()
    monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    monkeypatch.setenv("VLLM_BASE_URL", other.url)
    fallback = {"model": model, "api_base": other.url} if model == "my-other" else model
    LLM("openai/my", base_url=first.url, api_key=KEY, fallbacks=[fallback]).call("Hi")
    assert (len(first.requests), other.requests[0].headers["Authorization"]) == (1, None)


def test_litellms_switch_sends_every_model_to_its_proxy(serve, monkeypatch):
    proxy = serve()
    monkeypatch.setenv("USE_LITELLM_PROXY", "True")
    monkeypatch.setenv("LITELLM_PROXY_API_BASE", proxy.url)
    LLM("anthropic/claude-x").call("Hi")
    assert proxy.requests[0].body["model"] == "anthropic/claude-x"


@pytest.mark.parametrize("stale", ["AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"])
def test_azures_key_goes_with_the_address_of_its_own_pair(stale, serve, monkeypatch):
    server = serve()
    monkeypatch.setenv("AZURE_API_BASE", server.url)
    monkeypatch.setenv("AZURE_API_KEY", KEY)
    monkeypatch.setenv(stale, "http://127.0.0.1:1")
    LLM("azure/responses/m", max_retries=0).call("Hi")
    assert [(r.headers["api-key"], r.body["model"]) for r in server.requests] == [(KEY, "m")]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"location": "eu"}, "means nothing"),
        ({"api_key": "${GROQ_API_KEY}"}, "not expanded"),
        ({"aws_role_name": "desk"}, "AWS profile"),
        ({"fallbacks": [3]}, "Each of"),
    ],
)
def test_keyword_that_would_do_nothing_is_refused(keywords, words, serve):
    with pytest.raises(SetupError, match=words):
        LLM("groq/m", base_url=serve().url, **keywords).call("Hi")


@pytest.mark.parametrize(("key", "words"), [("", "No API key was sent"), (KEY, "key from OPENAI_API_KEY")])
def test_refused_key_is_traced_to_its_variable(key, words, serve, monkeypatch):
    monkeypatch.setenv("BASE_URL", serve(lambda request: request.answer("", 401)).url)
    monkeypatch.setenv("MODEL", "gpt-4o")
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(RunFailed, match=f"{words}.*The address is from BASE_URL"):
        LLM().call("Hi")


def test_named_fallback_stays_behind_the_environments_gateway(serve, monkeypatch):
    gateway = serve(lambda request: request.answer("", 404), hello)
    for name, value in {"MODEL": "gpt-4o", "BASE_URL": gateway.url, "HTTPS_PROXY": gateway.url}.items():
        monkeypatch.setenv(name, value)
    LLM(fallbacks=["gpt-4o-mini"], extra_body={"zdr": True}, api_key=KEY).call("Hi")
    assert [(request.path, request.body["zdr"]) for request in gateway.requests] == [
        ("/chat/completions", True)
    ] * 2


@pytest.mark.parametrize(("key", "sent"), [(SecretStr(KEY), KEY), ("", None)])
def test_environments_key_never_stands_in_for_a_tenants(key, sent, serve, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "my-own-0123456789")
    server = serve()
    LLM("anthropic/m", base_url=HttpUrl(server.url), api_key=key).call("Hi")
    assert server.requests[0].headers["x-api-key"] == sent


@pytest.mark.parametrize(
    "keywords",
    [
        *({"api_key": b"key"}, {"temperature": "0.2"}, {"temperature": float("nan")}, {"stop": [1]}),
        *(
            {"stream": "false"},
            {"thinking": "false"},
            {"response_format": "json"},
            {"extra_body": {"a": {1}}},
        ),
    ],
)
def test_value_of_the_wrong_type_is_refused(keywords):
    with pytest.raises(SetupError, match=next(iter(keywords))):
        LLM("groq/m", **keywords)


def test_assigning_to_a_keyword_takes_effect(serve):
    first, second = serve(), serve()
    llm = LLM("m", base_url=first.url, top_p=0.5)
    llm.call("Hi")
    llm.api_base, llm.api_key, llm.temperature, llm.model = second.url, KEY, 0.1, "n"
    llm.call("Hi")
    (request,) = second.requests
    assert [request.body[name] for name in ("model", "temperature", "top_p")] == ["n", 0.1, 0.5]
    assert (request.headers["Authorization"], llm.api_key) == (f"Bearer {KEY}", KEY)


@pytest.mark.parametrize(
    "credentials", [lambda n: {"api_key": lambda: n}, lambda n: {"extra_headers": {"X-Key": n}}]
)
def test_one_tenants_rate_limit_holds_no_other(credentials, serve):
    server = serve(lambda request: request.answer("Slow down", 429, Retry_After="60"), hello)
    one, other = (
        LLM("m", base_url=server.url, max_retries=0, rate_limit_timeout=1, **credentials(n)) for n in "ab"
    )
    with pytest.raises(RunFailed, match="rate-limit"):
        one.call("Hi")
    assert other.call("Hi") == "Hello."
