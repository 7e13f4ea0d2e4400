"""A provider that a user registers."""

import hmac
import json
from pathlib import Path

import pytest
from models.servers import KEY, hello

from clearcrew import LLM
from clearcrew.errors import RunFailed, SetupError
from clearcrew.models import Provider, Quirks, register_provider
from clearcrew.models._catalog import PROVIDERS


@pytest.fixture(autouse=True)
def unregister():
    built_in = set(PROVIDERS)
    yield
    for name in PROVIDERS.keys() - built_in:
        del PROVIDERS[name]


class Signed(Provider):
    def build_url(self, endpoint, path, stream):
        return f"{endpoint.base_url}/{endpoint.model}/{'stream' if stream else 'invoke'}"

    async def authenticate(self, endpoint, request):
        return {"X-Signature": signature(endpoint.key, request.url, request.body)}


def signature(key, url, body):
    return hmac.new(key.encode(), url.encode() + body, "sha256").hexdigest()


def test_a_description_is_enough(serve, monkeypatch):
    server = serve()
    quirks = Quirks(max_tokens_field="max_completion_tokens")
    register_provider(
        Provider(
            "acme", base_url=f"{server.url}/v2", key_variables=["ACME_KEY"], default_model="x", quirks=quirks
        )
    )
    with pytest.raises(SetupError, match="needs ACME_KEY"):
        LLM("acme/x").call("Hi")
    monkeypatch.setenv("ACME_KEY", KEY)
    assert LLM("acme/x", max_tokens=9).call("Hi") == "Hello."
    (request,) = server.requests
    assert (request.path, request.headers["Authorization"]) == ("/v2/chat/completions", f"Bearer {KEY}")
    assert (request.body["model"], request.body["max_completion_tokens"]) == ("x", 9)
    assert LLM().model == "acme/x"


def test_it_may_speak_another_api(serve):
    server = serve()
    register_provider(Provider("acme", api="anthropic", base_url=server.url))
    assert LLM("acme/x", api_key=KEY).call("Hi") == "Hello."
    assert [(r.path, r.headers["x-api-key"]) for r in server.requests] == [("/v1/messages", KEY)]


def test_a_subclass_builds_the_url_and_signs_the_exact_body(serve):
    server = serve(lambda r: r.answer({"choices": [{"message": {"content": "Hello."}}]}))
    register_provider(Signed("acme", base_url=server.url))
    for stream in (False, True):
        assert LLM("acme/x", api_key=KEY, stream=stream).call("Grüß dich") == "Hello."
    assert [request.path for request in server.requests] == ["/x/invoke", "/x/stream"]
    for request in server.requests:
        body = json.dumps(request.body, separators=(",", ":"), ensure_ascii=False).encode()
        assert request.headers["X-Signature"] == signature(KEY, server.url + request.path, body)
        assert KEY not in str(request.headers)


def test_a_signature_that_the_server_quotes_is_not_kept(serve):
    server = serve(lambda r: r.answer({"error": f"bad {r.headers['X-Signature']}"}, 403))
    register_provider(Signed("acme", base_url=server.url))
    with pytest.raises(RunFailed, match=r"bad \[hidden\]"):
        LLM("acme/x", api_key=KEY).call("Hi")
    sent = server.requests[0].headers["X-Signature"].encode()
    assert not any(sent in file.read_bytes() for file in Path().rglob("*") if file.is_file())


def test_a_failure_to_sign_is_an_auth_finding_that_quotes_nothing(serve, sql):
    class Broken(Provider):
        async def authenticate(self, endpoint, request):
            raise OSError("cannot read private-words")

    server = serve(hello)
    register_provider(Broken("acme", base_url=server.url))
    with pytest.raises(RunFailed, match="raised OSError") as raised:
        LLM("acme/x").call("Hi")
    assert "private-words" not in str(raised.value)
    assert (sql("select layer, code from findings"), server.requests) == ([("provider", "auth")], [])


def test_a_plain_authenticate_is_told_to_be_async(serve):
    class Plain(Provider):
        def authenticate(self, endpoint, request):
            return {"X-Key": "k"}

    register_provider(Plain("acme", base_url=serve(hello).url))
    with pytest.raises(RunFailed, match=r"Plain\.authenticate must be async"):
        LLM("acme/x").call("Hi")


def test_a_failure_to_build_the_url_is_a_setup_error_that_quotes_nothing(serve):
    class Broken(Provider):
        def build_url(self, endpoint, path, stream):
            raise KeyError("private-words")

    register_provider(Broken("acme", base_url=serve(hello).url))
    with pytest.raises(SetupError, match=r"Broken\.build_url raised KeyError for 'acme/x'\. Check"):
        LLM("acme/x").call("Hi")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": "openai"}, "is taken by"),
        ({"name": "acme", "aliases": ["hosted_vllm"]}, "taken by the built-in provider 'vllm'"),
        ({"name": "a/b"}, "cannot name a provider"),
        ({"name": "acme", "api": "soap"}, "is one of"),
        ({"name": "acme", "key_variables": "ACME_KEY"}, "list of names"),
    ],
)
def test_a_bad_description_is_refused(fields, words):
    with pytest.raises(SetupError, match=words):
        register_provider(Provider(**fields))
