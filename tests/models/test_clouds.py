"""Gemini, Vertex and Bedrock: their addresses and credentials, with the real google-auth and botocore."""

import json
import re
from pathlib import Path

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from crews import solo
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from models.servers import KEY, hello

from clearcrew import LLM
from clearcrew.errors import RunFailed, SetupError
from clearcrew.models._vendors import aws, google
from clearcrew.testing import replay

pytestmark = pytest.mark.usefixtures("plain_environment")
TOKEN = "ya29.granted-0123456789"
ACCESS, SECRET, SESSION = "AKIAMADEUP0123456789", "made-up-secret-0123456789", "made-up-session-0123456789"
CLAUDE = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
PROFILE = "arn:aws:bedrock:eu-west-3:123456789012:application-inference-profile/a1b2"


@pytest.fixture(autouse=True)
def no_known_credentials():
    google._load.cache_clear()


@pytest.mark.parametrize(
    "model", ["gemini-x", "gemini/gemini-x", "google/gemini-x", "gemini/models/gemini-x"]
)
def test_gemini_is_called_over_its_own_api(model, hosted, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    request = hosted("generativelanguage.googleapis.com", model)
    assert (request.path, request.headers["x-goog-api-key"]) == (
        "/v1beta/models/gemini-x:generateContent",
        KEY,
    )


@pytest.fixture
def account(serve, monkeypatch):
    """A service account, whose tokens come from a server on loopback."""
    issuer = serve(lambda request: request.answer({"access_token": TOKEN, "expires_in": 3600}))
    pem = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    issuer.account = {
        "type": "service_account",
        "project_id": "shop",
        "client_email": "desk@shop.invalid",
        "private_key": pem.decode(),
        "token_uri": issuer.url,
    }
    Path("account.json").write_text(json.dumps(issuer.account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(Path("account.json").resolve()))
    return issuer


@pytest.mark.parametrize(
    ("model", "settings", "host", "path"),
    [
        (
            "vertex_ai/gemini-x",
            {},
            "aiplatform.googleapis.com",
            "/v1beta1/projects/shop/locations/global/publishers/google/models/gemini-x:generateContent",
        ),
        (
            "vertex_ai/gemini-x",
            {"vertex_project": "p", "vertex_location": "europe-west4"},
            "europe-west4-aiplatform.googleapis.com",
            "/v1beta1/projects/p/locations/europe-west4/publishers/google/models/gemini-x:generateContent",
        ),
        (
            "vertex_ai/claude-x@2025",
            {"location": "eu"},
            "aiplatform.eu.rep.googleapis.com",
            "/v1/projects/shop/locations/eu/publishers/anthropic/models/claude-x@2025:rawPredict",
        ),
        (
            "vertex_ai/meta/llama",
            {},
            "aiplatform.googleapis.com",
            "/v1beta1/projects/shop/locations/global/endpoints/openapi/chat/completions",
        ),
    ],
)
def test_vertex_takes_a_token_from_the_default_credentials(model, settings, host, path, account, hosted):
    for _ in range(2):
        request = hosted(host, model, **settings)
    assert (request.path, request.headers["Authorization"]) == (path, f"Bearer {TOKEN}")
    assert len(account.requests) == 1
    if "claude" in model:
        assert "model" not in request.body and request.body["anthropic_version"] == "vertex-2023-10-16"


@pytest.mark.parametrize("form", [Path, str, json.dumps, dict])
def test_vertex_credentials_in_any_form(form, account, hosted, monkeypatch):
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS")
    given = form("account.json" if form in (Path, str) else account.account)
    request = hosted("aiplatform.googleapis.com", "vertex_ai/gemini-x", credentials=given)
    assert request.headers["Authorization"] == f"Bearer {TOKEN}"


def test_googles_switch_sends_gemini_to_vertex(account, hosted, monkeypatch):
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "True")
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    with monkeypatch.context() as no_account:
        no_account.delenv("GOOGLE_APPLICATION_CREDENTIALS")
        express = hosted("aiplatform.googleapis.com", "gemini/gemini-x")
    assert express.path == "/v1beta1/publishers/google/models/gemini-x:generateContent"
    assert express.headers["x-goog-api-key"] == KEY
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "p")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "us-central1")
    request = hosted("us-central1-aiplatform.googleapis.com", "gemini/gemini-x")
    assert "/projects/p/locations/us-central1/" in request.path and KEY not in str(request.headers)


def test_refused_account_is_an_auth_fault(account, serve):
    account.script = [lambda request: request.answer({"error": "invalid_grant"}, 400)]
    server = serve()
    with pytest.raises(RunFailed, match=r"provider/auth.*invalid_grant"):
        LLM("vertex_ai/gemini-x", base_url=server.url).call("Hi")
    assert server.requests == []


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        ("vertex_ai/gemini-x", {}, "gcloud auth application-default login"),
        ("vertex_ai/gemini-x", {"credentials": '{"private_key": "made-up-4417"}'}, "no file or JSON text"),
        ("vertex_ai/gemini-x", {"api_key": TOKEN}, "GOOGLE_CLOUD_PROJECT"),
        ("vertex_ai/gemini-x", {"location": "other.invalid/"}, "not the name of a region"),
        (f"bedrock/{CLAUDE}", {}, "AWS_BEARER_TOKEN_BEDROCK"),
        (f"bedrock/{CLAUDE}", {"aws_profile_name": "absent"}, "absent"),
        (f"bedrock/{CLAUDE}", {"aws_access_key_id": ACCESS}, "both"),
        (f"bedrock/{CLAUDE}", {"region_name": "x.invalid#"}, "not the name of a region"),
    ],
)
def test_what_is_missing_is_named_before_any_call(model, settings, words, serve):
    proxy = serve()
    with pytest.raises(SetupError, match=words) as raised:
        LLM(model, proxy=proxy.url, **settings).call("Hi")
    assert proxy.requests == [] and "made-up-4417" not in str(raised.value)


@pytest.mark.parametrize(
    ("model", "region"),
    [
        (CLAUDE, "us-west-2"),
        (f"aws/{CLAUDE}", "us-west-2"),
        (f"bedrock/converse/eu-west-1/{CLAUDE}", "eu-west-1"),
    ],
)
def test_bedrock_with_a_bearer_token(model, region, hosted, monkeypatch, sql):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    monkeypatch.setenv("AWS_REGION_NAME", "us-west-2")
    request = hosted(f"bedrock-runtime.{region}.amazonaws.com", model)
    assert (request.path, request.headers["Authorization"]) == (f"/model/{CLAUDE}/converse", f"Bearer {KEY}")
    assert sql("select usd > 0 from model_calls") == [(1,)]


def assert_signed(request, service, region):
    """Work the signature out again, as the server would, from what arrived."""
    names = re.search("SignedHeaders=([^,]+)", request.headers["Authorization"])[1].split(";")
    url = f"https://{request.headers['Host']}{request.path}"
    arrived = AWSRequest("POST", url, {name: request.headers[name] for name in names}, request.data)
    arrived.context["timestamp"] = request.headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials(ACCESS, SECRET), service, region)
    signature = signer.signature(signer.string_to_sign(arrived, signer.canonical_request(arrived)), arrived)
    assert request.headers["Authorization"].endswith(f"Signature={signature}")


@pytest.mark.parametrize(
    ("model", "host", "path"),
    [
        (f"bedrock/{CLAUDE}", "bedrock-runtime.ap-south-1.amazonaws.com", f"/model/{CLAUDE}/converse"),
        (
            f"bedrock/{PROFILE}",
            "bedrock-runtime.eu-west-3.amazonaws.com",
            f"/model/{PROFILE.replace('/', '%2F')}/converse",
        ),
        ("bedrock_mantle/openai.gpt-oss-20b", "bedrock-mantle.ap-south-1.api.aws", "/v1/responses"),
        ("bedrock_mantle/anthropic.claude-x", "bedrock-mantle.ap-south-1.api.aws", "/anthropic/v1/messages"),
    ],
)
def test_bedrock_signs_with_a_profile(model, host, path, hosted, monkeypatch):
    keys = f"aws_access_key_id={ACCESS}\naws_secret_access_key={SECRET}\naws_session_token={SESSION}"
    Path("aws_config_file").write_text(f"[profile desk]\nregion=ap-south-1\n{keys}\n")
    monkeypatch.setenv("AWS_PROFILE", "desk")
    request = hosted(host, model)
    assert (request.path, request.headers["X-Amz-Security-Token"]) == (path, SESSION)
    assert_signed(request, "bedrock-mantle" if "mantle" in model else "bedrock", host.split(".")[1])


def test_keys_in_the_code_come_before_a_token_and_stay_out_of_the_journal(serve, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    server = serve(lambda request: request.answer({"message": f"No: {request.headers} {SECRET}"}, 403))
    keys = {"aws_access_key_id": ACCESS, "aws_secret_access_key": SECRET, "aws_session_token": SESSION}
    with pytest.raises(RunFailed, match="provider/auth") as raised:
        LLM(f"bedrock/{CLAUDE}", base_url=server.url, region_name="eu-west-1", **keys).call("Hi")
    assert_signed(server.requests[0], "bedrock", "eu-west-1")
    stored = b"".join(file.read_bytes() for file in Path(".clearcrew").iterdir() if file.is_file())
    assert not [key for key in keys.values() if key.encode() in stored or key in str(raised.value)]


def test_replay_needs_no_credentials(account, serve, monkeypatch):
    server = serve()
    run_id = solo(LLM("vertex_ai/gemini-x", base_url=server.url)).kickoff().run_id
    monkeypatch.setattr(google, "_load", None)
    assert replay(solo(LLM("vertex_ai/gemini-x", base_url=server.url)), run_id).raw == "Hello."


@pytest.mark.parametrize("has_botocore", [True, False])
@pytest.mark.parametrize(
    ("variables", "host"),
    [
        ({"AWS_USE_FIPS_ENDPOINT": "true"}, "bedrock-runtime-fips.us-east-1.amazonaws.com"),
        ({"AWS_ENDPOINT_URL": "https://own.invalid"}, "own.invalid"),
        (
            {"AWS_ENDPOINT_URL": "https://own.invalid", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true"},
            "bedrock-runtime.us-east-1.amazonaws.com",
        ),
    ],
)
def test_bedrocks_address_is_the_one_that_botocore_would_use(
    variables, host, has_botocore, hosted, monkeypatch
):
    monkeypatch.setattr(aws, "find_spec", lambda name: has_botocore)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert hosted(host, f"bedrock/{CLAUDE}", api_key=KEY).headers["Host"] == host


def test_gemini_with_a_location_stays_in_it(account, hosted, monkeypatch):
    from google.genai.types import SafetySetting, ThinkingConfig

    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    safety = SafetySetting(category="HARM_CATEGORY_HARASSMENT", threshold="BLOCK_NONE")
    settings = {"safety_settings": [safety], "thinking_config": ThinkingConfig(thinking_budget=200)}
    body = hosted(
        "europe-west4-aiplatform.googleapis.com", "gemini/gemini-x", location="europe-west4", **settings
    ).body
    assert body["safetySettings"] == [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "BLOCK_NONE"}]
    assert body["generationConfig"]["thinkingConfig"] == {"thinkingBudget": 200}


def test_vertex_token_that_is_refused_is_replaced(account, serve, no_pauses):
    server = serve(lambda request: request.answer({"error": {"status": "UNAUTHENTICATED"}}, 401), hello)
    assert LLM("vertex_ai/gemini-x", base_url=server.url).call("Hi") == "Hello."
    assert len(account.requests) == 2


def test_aws_keys_that_have_expired_are_read_again(serve, no_pauses):
    def write(access):
        keys = f"[default]\naws_access_key_id={access}\naws_secret_access_key={SECRET}\n"
        Path("aws_shared_credentials_file").write_text(keys)

    def expired(request):
        write(ACCESS)
        request.answer({"message": "The security token included in the request is expired"}, 403)

    write("AKIAOLD0123456789012")
    server = serve(expired, hello)
    assert LLM(f"bedrock/{CLAUDE}", base_url=server.url).call("Hi") == "Hello."
    assert [ACCESS in request.headers["Authorization"] for request in server.requests] == [False, True]
