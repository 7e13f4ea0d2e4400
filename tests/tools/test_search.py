import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from clearcrew.errors import SetupError
from clearcrew.tools import WebSearch

KEY = "key-0123456789"
HIT = {"title": "Fruit", "url": "https://a.example", "content": "Apples."}
TEXT = "Fruit\nhttps://a.example\nApples."


@pytest.fixture(autouse=True)
def no_searxng(monkeypatch):
    monkeypatch.delenv("SEARXNG_URL", raising=False)


def search(provider, reply, status=200, **options):
    """The tool's result, and the headers and arguments that the server got."""
    seen = []

    async def handle(request):
        assert request.path == "/search"
        seen.extend(
            [request.headers, await request.json() if request.method == "POST" else dict(request.query)]
        )
        return web.json_response(reply, status=status)

    async def main():
        async with RawTestServer(handle) as server:
            return await WebSearch(provider, base_url=str(server.make_url("/")), **options).arun("a & b")

    return asyncio.run(main()), *seen


def test_serper_is_asked_with_the_key_from_the_environment(monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", KEY)
    hit = {"title": "Fruit", "link": "https://a.example", "snippet": "Apples."}
    text, headers, sent = search("serper", {"organic": [hit]})
    assert (text, headers["X-API-KEY"], sent) == (TEXT, KEY, {"q": "a & b", "num": 5})


def test_tavily_is_asked_with_a_bearer_token():
    text, headers, sent = search("tavily", {"results": [HIT]}, api_key=KEY)
    assert (text, sent) == (TEXT, {"query": "a & b", "max_results": 5})
    assert headers["Authorization"] == f"Bearer {KEY}"


def test_an_address_alone_means_searxng_and_gets_no_other_key(monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", KEY)
    text, headers, sent = search(None, {"results": [HIT] * 9}, results=2)
    assert (text, sent) == (f"{TEXT}\n\n{TEXT}", {"q": "a & b", "format": "json"})
    assert KEY not in str(headers)


def test_no_results_give_an_empty_string():
    assert search("searxng", {"results": []})[0] == ""


@pytest.mark.parametrize(
    ("reply", "status", "problem"),
    [
        ({}, 403, "search.formats"),
        ({"other": 1}, 200, "not a list"),
        ({"results": [], "unresponsive_engines": [["bing", "timeout"]]}, 200, "engines failed"),
    ],
)
def test_a_failure_does_not_pass_for_no_results(reply, status, problem):
    with pytest.raises((ValueError, ConnectionError), match=problem):
        search("searxng", reply, status)


def test_the_key_is_never_shown():
    tool = WebSearch("tavily", KEY)
    with pytest.raises(ConnectionError, match="Check the key") as caught:
        search("tavily", {"error": f"bad key {KEY}"}, 401, api_key=KEY)
    echoed = search("tavily", {"results": [HIT | {"content": KEY}]}, api_key=KEY)[0]
    assert KEY not in f"{tool!r} {tool.model_dump()} {caught.value} {echoed}"


@pytest.mark.parametrize("options", [{}, {"api_key": KEY}, {"provider": "bing"}, {"provider": "searxng"}])
def test_missing_settings_fail_the_check_and_not_construction(options):
    tool = WebSearch(**options)
    with pytest.raises(SetupError, match="WebSearch"):
        tool._check()


@pytest.mark.parametrize("variable", ["SERPER_API_KEY", "TAVILY_API_KEY", "SEARXNG_URL"])
def test_the_environment_chooses_the_provider(monkeypatch, variable):
    monkeypatch.setenv(variable, "http://search.test" if "URL" in variable else KEY)
    assert variable.lower().startswith(WebSearch()._service().name)
