"""Where a call goes, given the names and variables that other clients take."""

import pytest
from crews import solo
from models.servers import KEY, chat

from clearcrew import LLM
from clearcrew.errors import SetupError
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
