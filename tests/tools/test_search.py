import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from crews import solo

from clearcrew.compat.tools import SerperDevTool
from clearcrew.errors import SetupError
from clearcrew.testing import ScriptedModel, call_tool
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


INFOBOX = {
    "infobox": "Lake Orm",
    "id": "https://wiki.example/Orm",
    "content": "A lake.",
    "attributes": [{"label": "Depth", "value": "412 m"}, {"label": "Map", "image": {"src": "m.png"}}],
}
GRAPH = {"title": "Lake Orm", "type": "Lake", "description": "Cold.", "attributes": {"Depth": "412 m"}}
SERPER = {"searchParameters": {"q": "q"}}


@pytest.mark.parametrize(
    ("provider", "reply", "text"),
    [
        ("searxng", {"results": [HIT], "answers": ["412 m"]}, f"412 m\n\n{TEXT}"),
        ("searxng", {"results": [], "answers": [{"answer": "0", "url": None}]}, "0"),
        ("searxng", {"results": [], "answers": [{"translations": [{"text": "See"}]}]}, "See"),
        ("searxng", {"results": [], "answers": [{"current": {"summary": "Oslo: 3 °C"}}]}, "Oslo: 3 °C"),
        (
            "searxng",
            {"results": [], "infoboxes": [INFOBOX], "unresponsive_engines": [["bing", "timeout"]]},
            "Lake Orm\nhttps://wiki.example/Orm\nA lake.\nDepth: 412 m",
        ),
        ("serper", SERPER | {"answerBox": {"title": "5 - 5", "answer": 0}}, "5 - 5\n0"),
        (
            "serper",
            SERPER | {"answerBox": {"snippet": "It is deep.", "snippetHighlighted": ["deep"]}},
            "It is deep.",
        ),
        ("serper", SERPER | {"knowledgeGraph": GRAPH}, "Lake Orm\nLake\nCold.\nDepth: 412 m"),
        ("tavily", {"results": [HIT], "answer": f"412 m {KEY}"}, f"Tavily's summary: 412 m ***\n\n{TEXT}"),
        ("tavily", {"results": [HIT], "answer": None}, TEXT),
    ],
)
def test_direct_answers_come_before_the_hits(provider, reply, text):
    assert search(provider, reply, api_key=KEY)[0] == text


def test_tavily_is_asked_for_a_summary_on_request():
    assert search("tavily", {"results": []}, api_key=KEY, include_answer=True)[2]["include_answer"] is True


@pytest.mark.parametrize(
    ("provider", "status", "said", "advice"),
    [
        ("tavily", 400, "Query is too long. Max query length is 400 characters.", "shorter"),
        ("searxng", 414, "", "shorter"),
        ("tavily", 400, "Invalid topic.", "did not take"),
        ("tavily", 432, "", "quota"),
        ("tavily", 433, "", "quota"),
        ("serper", 400, "Not enough credits", "quota"),
        ("serper", 403, "Unauthorized.", "Check the key"),
        ("serper", 429, "", "too many searches"),
        ("searxng", 429, "", "limiter"),
        ("tavily", 503, "", "is failing"),
    ],
)
def test_each_status_is_told_as_what_it_is(provider, status, said, advice):
    with pytest.raises((ValueError, ConnectionError), match=f"HTTP {status}.*{advice}") as caught:
        search(provider, {"message": said}, status, api_key=KEY)
    assert ("quota" in str(caught.value)) == (advice == "quota")


@pytest.mark.parametrize("is_crewais", [False, True])
@pytest.mark.parametrize(
    ("said", "status"), [("Query is too long", "ok"), ("Not enough credits", "degraded")]
)
def test_another_query_puts_right_only_what_was_the_querys_fault(monkeypatch, is_crewais, said, status):
    monkeypatch.setenv("SERPER_API_KEY", KEY)

    async def handle(request):
        is_long = len((await request.json())["q"]) > 400
        reply = {"message": said} if is_long else SERPER | {"answerBox": {"answer": "412 m"}}
        return web.json_response(reply, status=400 if is_long else 200)

    async def main():
        async with RawTestServer(handle) as server:
            options = {"name": "find", "base_url": str(server.make_url("/"))}
            tool = SerperDevTool(**options) if is_crewais else WebSearch("serper", **options)
            argument = "search_query" if is_crewais else "query"
            calls = [call_tool("find", **{argument: query}) for query in ("lake " * 100, "lake")]
            return await solo(ScriptedModel([*calls, "Done."]), [tool]).akickoff()

    assert asyncio.run(main()).status == status
