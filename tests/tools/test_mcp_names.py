"""Which of a server's tools an agent gets, and under what names."""

import re
from pathlib import Path

import pytest
from crews import agent, solo, task

from clearcrew import Crew, Journal, tool
from clearcrew.compat.mcp import MCPServerSSE, create_dynamic_tool_filter, create_static_tool_filter
from clearcrew.compat.tools import MCPServerAdapter
from clearcrew.errors import ClearCrewError, RunChanged, RunPaused, SetupError
from clearcrew.project import load_crew
from clearcrew.testing import ScriptedModel, call_tool, replay
from clearcrew.tools import MCPServerHTTP


@tool
def search():
    """Search here."""
    return "local"


def crew_of(model, servers, tools=(), **more):
    return Crew(tasks=[task("job", agent=agent("JOB", model, mcps=servers, tools=list(tools)), **more)])


def call_each(asked):
    return call_tool(asked.tools[asked.turn - 1]) if asked.turn <= len(asked.tools) else "Done."


def offered(*servers, tools=()):
    model = ScriptedModel("Done.")
    crew_of(model, list(servers), tools).kickoff()
    return model.requests[0].tools


def test_only_tools_that_share_a_name_get_their_servers(serve):
    wiki, desk = serve("Team wiki", ["search", "edit"]), serve("desk", ["search"])
    model = ScriptedModel(call_each)
    assert crew_of(model, [wiki(), desk(label="tickets")], [search]).kickoff().findings == []
    assert model.requests[0].tools == ["search", "Team_wiki_search", "edit", "tickets_search"]
    assert [asked.last for asked in model.requests[1:]] == [
        "local",
        "Team wiki ran search",
        "Team wiki ran edit",
        "desk ran search",
    ]


@pytest.mark.parametrize(
    "lists",
    [
        [["a.b", "a_b", "a/b"]],
        [["search"], ["search"], ["search", "s_search", "s_search_2"]],
        [["x" * 64], ["x" * 64]],
        [["поиск"], ["поиск"]],
    ],
)
def test_each_tool_is_reached_by_a_name_that_providers_take(serve, lists):
    servers, model = [serve("s", names) for names in lists], ScriptedModel(call_each)
    assert crew_of(model, [served() for served in servers]).kickoff().findings == []
    assert all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{,63}", name) for name in model.requests[0].tools)
    assert [[name for name, _ in served.calls] for served in servers] == lists


def test_names_do_not_follow_the_order_in_which_a_server_lists(serve):
    assert offered(serve("s", ["a.b", "a_b"])()) == offered(serve("s", ["a_b", "a.b"])())[::-1]


def test_a_servers_tool_may_be_called_delegate(serve):
    model = ScriptedModel("Done.")
    boss = agent("BOSS", model, mcps=[serve("hr", ["delegate"])()], delegates_to=[agent("AIDE", model)])
    Crew(tasks=[task("job", agent=boss)]).kickoff()
    assert model.requests[0].tools == ["delegate", "hr_delegate"]


def test_a_renamed_tool_is_approved_required_resumed_and_replayed(serve):
    wiki, desk = serve("wiki", ["delete"]), serve("desk", ["delete"])
    model = ScriptedModel(call_each)

    def crew():
        return crew_of(model, [wiki(), desk(approve=["delete"])], must_use=["desk_delete"])

    with pytest.raises(RunPaused, match="desk_delete"):
        crew().kickoff(run_id="r")
    assert (len(wiki.calls), len(desk.calls)) == (1, 0)
    desk = serve("desk, version 2", ["delete"])  # at another port, too
    Journal().resolve("r", "approve")
    assert crew().kickoff(run_id="r").findings == []
    assert (len(wiki.calls), len(desk.calls)) == (1, 1)
    seen = len(wiki.messages), len(desk.messages)
    assert replay(crew(), "r").raw == "Done."
    assert (len(wiki.messages), len(desk.messages)) == seen


def test_must_use_of_a_shared_name_says_the_new_one(serve):
    model = ScriptedModel("Done.")
    crew = crew_of(model, [serve("wiki", ["search"])(), serve("desk", ["search"])()], must_use=["search"])
    with pytest.raises(SetupError, match=r"Did you mean '(wiki|desk)_search'"):
        crew.kickoff()
    assert model.requests == []


def test_an_evaluation_allows_one_of_the_tools_that_share_a_name(serve):
    wiki, desk = serve("wiki", ["delete"]), serve("desk", ["delete"])
    judge = ScriptedModel(lambda asked: {"reason": "Fine.", "passed": True})
    report = crew_of(ScriptedModel(call_each), [wiki(), desk()]).test(1, judge, allow=["desk_delete"])
    assert report["sides"][0]["withheld"] == {"wiki_delete": 1}
    assert (len(wiki.calls), len(desk.calls)) == (0, 1)


def test_an_adapters_tools_may_share_a_name_but_one_tool_cannot_come_twice(serve):
    wiki, desk = serve("wiki", ["searchAll", "edit"]), serve("desk", ["searchAll"], transport="sse")
    with MCPServerAdapter([{"url": wiki.url}, {"url": desk.url, "transport": "sse"}], "search_all") as tools:
        model = ScriptedModel(call_each)
        assert solo(model, tools).kickoff().findings == []
        assert model.requests[0].tools == ["wiki_searchAll", "desk_searchAll"]
        with pytest.raises(SetupError, match="both called"):
            solo(model, [tools[0], tool(tools[0], approve=True)]).kickoff()
    assert wiki.calls == desk.calls == [("searchAll", {})]
    with pytest.raises(SetupError, match=r"offers 'serch'.*'searchAll'"):
        MCPServerAdapter({"url": wiki.url}, "serch")


ISSUES = ["getIssue", "delete-issue", "getHTMLPage"]


async def spares_pages(context, tool):
    return context.agent.role == "JOB" and tool["name"] != "get_html_page"


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"tools": ["getIssue"]}, ["getIssue"]),
        ({"exclude_tools": ["delete-issue"]}, ["getIssue", "getHTMLPage"]),
        (
            {"tool_filter": create_static_tool_filter(["get_issue", "delete_issue"], ["delete_issue"])},
            ["getIssue"],
        ),
        ({"tool_filter": create_static_tool_filter(blocked_tool_names=["get_html_page"])}, ISSUES[:2]),
        ({"tool_filter": lambda tool: tool["original_name"].startswith("get")}, ["getIssue", "getHTMLPage"]),
        ({"tool_filter": create_dynamic_tool_filter(spares_pages), "cache_tools_list": True}, ISSUES[:2]),
    ],
)
def test_tools_are_filtered(serve, options, kept):
    assert offered(serve("s", ISSUES)(**options)) == kept


def test_a_url_may_name_one_tool(serve):
    url = serve("s", ISSUES).url
    assert offered(f"{url}#get_issue", {"url": url, "tools": ["getHTMLPage"]}) == ["getIssue", "getHTMLPage"]


def test_crewais_sse_server_is_asked_by_sse_first(serve):
    served = serve("s", ISSUES, transport="sse")
    assert offered(MCPServerSSE(url=served.url, tools=["getIssue"])) == ["getIssue"]
    assert served.count("server/discover") == 1


def test_yaml_filters_tools(serve, use_model):
    url, model = serve("s", ISSUES).url, ScriptedModel("Done.")
    use_model(model)
    servers = (
        f"['{url}#getIssue', {{url: '{url}', exclude_tools: [getIssue, delete-issue], streamable: false}}]"
    )
    Path("agents.yaml").write_text(f"clerk: {{role: Clerk, goal: Help, backstory: Calm, mcps: {servers}}}")
    Path("tasks.yaml").write_text("job: {description: Go, expected_output: Text, agent: clerk}")
    crew = load_crew(".")
    crew.kickoff()
    assert crew.agents[0].mcps[1].streamable is False
    assert model.requests[0].tools == ["getIssue", "getHTMLPage"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"tools": ["getIsue"]}, "does not offer 'getIsue'"),
        ({"exclude_tools": ["delete"]}, "does not offer 'delete'"),
        ({"tool_filter": create_static_tool_filter(blocked_tool_names=["drop"])}, "does not offer 'drop'"),
        ({"approve": ["getIsue"]}, r"in its approve=\. Did you mean 'getIssue'\?.*\n  Put that right"),
        ({"exclude_tools": ISSUES}, "leaves none"),
        ({"tool_filter": lambda tool: None}, "leaves none"),
        ({"tool_filter": lambda tool: tool["title"]}, "KeyError"),
    ],
)
def test_a_filter_that_misses_is_an_error_before_any_call(serve, options, said):
    model = ScriptedModel("Done.")
    with pytest.raises(ClearCrewError, match=said):
        crew_of(model, [serve("s", ISSUES)(**options)]).kickoff()
    assert model.requests == []


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: MCPServerHTTP("http://localhost/mcp#a", tools=["b"]), "both"),
        (lambda: MCPServerHTTP("http://localhost/mcp", tool_filter=["a"]), "function of"),
        (lambda: create_static_tool_filter("read"), "list of texts"),
        (lambda: agent("A", mcps=[{"url": "http://localhost/mcp", "exlude_tools": ["a"]}]), "exclude_tools"),
    ],
)
def test_a_filter_of_the_wrong_form_is_refused(make, said):
    with pytest.raises(SetupError, match=said):
        make()


def test_a_function_filters_for_each_agent_once(serve):
    seen, model = [], ScriptedModel("Done.")

    def only_admins_delete(context, tool):
        seen.append(tool["name"])
        return context.agent.role == "ADMIN" or tool["name"] == "read"

    server = serve("s", ["read", "delete"])(tool_filter=only_admins_delete)
    crew = Crew(
        tasks=[task(role, agent=agent(role.upper(), model, mcps=[server])) for role in ("guest", "admin")]
    )
    replay(crew, crew.kickoff().run_id)
    assert [asked.tools for asked in model.requests] == [["read"], ["read", "delete"]]
    assert len(seen) == 4


def test_a_tool_that_was_excluded_during_a_pause_does_not_run(serve):
    served, model = serve("s", ["delete", "read"]), ScriptedModel(call_each)
    with pytest.raises(RunPaused):
        crew_of(model, [served(approve=["delete"])]).kickoff(run_id="r")
    Journal().resolve("r", "approve")
    with pytest.raises(RunChanged):
        crew_of(model, [served(exclude_tools=["delete"])]).kickoff(run_id="r")
    assert served.calls == []
