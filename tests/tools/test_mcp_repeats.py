"""A server's tool is known by its own name and its server, whatever the model calls it."""

import contextlib
import sys
from pathlib import Path

import pytest
from crews import agent, solo, task
from starlette.responses import Response

from clearcrew import Crew, Journal, Step, tool
from clearcrew.compat.tools import MCPServerAdapter
from clearcrew.errors import RunChanged, RunFailed, RunPaused, SetupError
from clearcrew.project import load_crew
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay
from clearcrew.tools import MCPServerHTTP, MCPServerStdio

REFUND = [("refund", {"order": "7"})]


def refunding(name="crm_refund", then="Done."):
    def reply(asked):
        if asked.messages[-1]["role"] == "tool":
            return then
        return call_tool(name if name in asked.tools else "refund", order="7")

    return ScriptedModel(reply)


def desk(*servers, model=None):
    return Crew(
        name="desk", tasks=[task("job", agent=agent("JOB", model or refunding(), mcps=list(servers)))]
    )


def failing():
    return refunding(then=Answer("No.", status=400))


@pytest.fixture
def crm(serve):
    return serve("crm", ["refund"])


@pytest.fixture
def wiki(serve):
    return serve("wiki", ["refund"])


@pytest.mark.parametrize("is_first", [False, True])
def test_a_rerun_with_a_second_server_gets_the_recorded_result(crm, wiki, is_first):
    desk(crm()).kickoff(run_id="r")
    crew = desk(wiki(), crm()) if is_first else desk(crm(), wiki())
    rerun = crew.replay("job", run_id="r")
    assert (rerun.status, replay(crew, rerun.run_id).status) == ("ok", "ok")
    assert desk(crm(label="sales")).replay("job", run_id=rerun.run_id).status == "ok"
    assert (crm.calls, wiki.calls) == (REFUND, [])


def test_a_rerun_does_not_take_one_servers_call_for_anothers(serve, crm, wiki):
    desk(crm()).kickoff(run_id="r")
    assert desk(wiki()).replay("job", run_id="r").status == "ok"
    assert wiki.calls == REFUND
    other = serve("crm", ["refund"])
    with pytest.raises(RunPaused, match="may have had its effect in run"):
        desk(other()).replay("job", run_id="r")
    assert other.calls == []


def test_a_label_stands_for_a_server_that_has_moved(serve, crm):
    desk(crm(label="eu")).kickoff(run_id="r")
    moved = serve("crm", ["refund"])
    assert (desk(moved(label="eu")).replay("job", run_id="r").status, moved.calls) == ("ok", [])


def test_a_record_that_names_no_server_still_matches(crm, wiki):
    @tool
    def refund(order: str):
        """Refund."""
        return "Refunded."

    Crew(name="desk", tasks=[task("job", agent=agent("JOB", refunding(), tools=[refund]))]).kickoff(
        run_id="r"
    )
    with pytest.raises(RunPaused, match="crm_refund may have had its effect"):
        desk(crm(), wiki()).replay("job", run_id="r")
    assert (desk(crm()).replay("job", run_id="r").status, crm.calls) == ("ok", [])


def test_a_later_turn_asks_once_before_it_repeats_a_renamed_tool(crm, wiki):
    with pytest.raises(RunFailed):
        desk(crm(), model=failing()).kickoff(session="s")
    crew = desk(crm(), wiki())
    with pytest.raises(RunPaused, match="in another turn") as paused:
        crew.kickoff(session="s")
    assert crm.calls == REFUND
    Journal().resolve(paused.value.run_id, "approve")
    crew.kickoff(run_id=paused.value.run_id)
    assert (crew.kickoff(session="s").status, crm.calls) == ("ok", REFUND * 3)


@pytest.mark.parametrize("second", ["crm_refund", "wiki_refund"])
def test_a_call_without_an_answer_holds_up_that_servers_tool_for_every_agent(crm, wiki, second):
    crm.intercept = lambda message, _: (
        Response(status_code=504) if message.get("method") == "tools/call" else None
    )
    agents = agent("A", refunding(), mcps=[crm()]), agent("B", refunding(second), mcps=[crm(), wiki()])
    crew = Crew(tasks=[task(each.role, agent=each) for each in agents])
    if second == "wiki_refund":
        crew.kickoff()
        assert wiki.calls == REFUND
    for _ in range(2 if second == "crm_refund" else 0):
        with pytest.raises(RunPaused, match="gave no answer"):
            crew.kickoff(run_id="r")
    assert crm.count("tools/call") == 1


def tried_again(first, second):
    def job():
        try:
            desk(*first, model=failing()).kickoff()
        except RunFailed:
            return desk(*second).kickoff().raw

    return Crew(tasks=[Step(job, idempotent=True)])


def test_a_kickoff_that_is_tried_again_knows_a_renamed_tool(crm, wiki):
    assert tried_again([crm()], [crm(), wiki()]).kickoff().raw == "Done."
    assert crm.calls == REFUND


def test_a_kickoff_that_is_tried_again_on_another_server_asks(serve, crm):
    other = serve("crm", ["refund"])
    with pytest.raises(RunPaused, match="in an earlier try"):
        tried_again([crm()], [other()]).kickoff()
    assert other.calls == []


def test_a_failed_kickoff_that_another_step_makes_again_knows_a_renamed_tool(crm, wiki):
    def first():
        with contextlib.suppress(RunFailed):
            desk(crm(), model=failing()).kickoff()

    def second():
        return desk(crm(), wiki()).kickoff().raw

    with pytest.raises(RunPaused, match="in a kickoff that failed"):
        Crew(tasks=[Step(first, idempotent=True), Step(second, idempotent=True)]).kickoff()
    assert crm.calls == REFUND


def approved(crew):
    with pytest.raises(RunPaused, match="May JOB call"):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "approve")


@pytest.mark.parametrize("labels", [("", ""), ("crm", "crm"), ("crm", "us")])
def test_an_approved_call_does_not_go_to_a_server_that_took_its_place(serve, labels):
    served = [serve("crm", ["refund"]) for _ in labels]
    eu, us = (each(approve=["refund"], label=label) for each, label in zip(served, labels, strict=True))
    approved(desk(eu, us))
    for servers in [us, eu], [us]:
        with pytest.raises(RunChanged):
            desk(*servers).kickoff(run_id="r")
    assert desk(eu, us).kickoff(run_id="r").status == "ok"
    assert [each.calls for each in served] == [REFUND, []]


def test_nor_does_an_adapters(serve):
    eu, us = serve("crm", ["refund"]), serve("crm", ["refund"])
    with MCPServerAdapter([eu(approve=["refund"]), us(approve=["refund"])]) as tools:
        model = refunding()
        with pytest.raises(RunPaused):
            solo(model, tools).kickoff(run_id="r")
        Journal().resolve("r", "approve")
        with pytest.raises(RunChanged, match="other settings"):
            solo(model, tools[::-1]).kickoff(run_id="r")
        solo(model, tools).kickoff(run_id="r")
    assert (eu.calls, us.calls) == (REFUND, [])


def test_servers_that_have_all_moved_are_known_by_their_names(serve, crm, wiki):
    approved(desk(crm(approve=["refund"]), wiki()))
    crm, wiki = serve("crm", ["refund"]), serve("wiki", ["refund"])
    with pytest.raises(RunChanged, match="cannot be told apart"):
        desk(wiki(), crm(approve=["refund"])).kickoff(run_id="r")
    assert desk(crm(approve=["refund"]), wiki()).kickoff(run_id="r").status == "ok"
    assert (crm.calls, wiki.calls) == (REFUND, [])


@pytest.mark.parametrize("clash", [False, True])
def test_servers_of_one_name_may_move_unless_they_share_a_tool(serve, clash):
    def crew():
        return desk(
            serve("crm", ["refund"])(approve=["refund"]), serve("crm", ["refund" if clash else "look"])()
        )

    approved(crew())
    if clash:
        with pytest.raises(RunChanged, match="cannot be told apart"):
            crew().kickoff(run_id="r")
    else:
        assert crew().kickoff(run_id="r").status == "ok"


def test_servers_that_differ_only_in_a_key_need_labels_and_are_not_confused(crm):
    eu, us = ({"Authorization": f"Bearer key-of-{name}-0123"} for name in ("eu", "us"))
    model = refunding()
    with pytest.raises(SetupError, match="Give each a label"):
        desk(crm(headers=eu), crm(headers=us), model=model).kickoff()
    assert model.requests == []

    def crew(*keys):
        return Crew(
            tasks=[
                task(f"t{n}", agent=agent(f"A{n}", model, mcps=[crm(headers=k)])) for n, k in enumerate(keys)
            ]
        )

    crew(eu, us).kickoff(run_id="r")
    with pytest.raises(RunPaused):
        crew(us, eu).replay("t1", run_id="r")
    assert crm.calls == REFUND * 2


@pytest.mark.parametrize(
    "make",
    [
        lambda key: MCPServerHTTP(f"http://me:{key}@localhost/mcp"),
        lambda key: MCPServerHTTP(f"http://localhost/mcp?key={key}"),
        lambda key: MCPServerHTTP("http://localhost/mcp", {"Authorization": f"Bearer {key}"}),
        lambda key: MCPServerStdio("crm", env={"DB_PASS": key}),
        lambda key: MCPServerStdio("crm", ["--password", key]),
        lambda key: MCPServerStdio("crm", [f"--token={key}"]),
        lambda key: MCPServerStdio("crm", [f"postgres://me:{key}@db/shop"]),
    ],
)
def test_what_is_stored_of_a_server_does_not_depend_on_its_key(make):
    assert make("hunter2")._address() == make("tiger77")._address()


def test_a_persons_edit_is_checked_against_a_pattern_in_bounded_time(serve):
    crm = serve("crm", {"refund": {"properties": {"order": {"pattern": r"^(\w+\s?)*$"}}}})
    crew = desk(crm(approve=["refund"]))
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    Journal().resolve(
        "r", "edit", {"order": "the one that came in late yesterday evening from the old portal!"}
    )
    with pytest.raises(RunPaused, match="The edit was not used"):
        crew.kickoff(run_id="r")


def project(servers):
    Path("agents.yaml").write_text(f"clerk: {{role: Clerk, goal: Help, backstory: Calm, mcps: [{servers}]}}")
    Path("tasks.yaml").write_text("job: {description: Go, expected_output: Text, agent: clerk}")
    return load_crew(".")


def test_yaml_takes_a_url_and_headers_from_the_environment(crm, use_model, monkeypatch):
    seen = []
    crm.intercept = lambda _, headers: seen.append(headers.get("authorization"))
    use_model(refunding())
    monkeypatch.setenv("CRM_URL", crm.url)
    monkeypatch.setenv("CRM", "pass-${word}-1")
    project("{url: '${CRM_URL}', headers: {Authorization: 'Bearer ${CRM}'}}").kickoff()
    assert (set(seen), crm.calls) == ({"Bearer pass-${word}-1"}, REFUND)
    assert project("'${CRM_URL}#refund'").agents[0].mcps[0].url == crm.url


def test_a_value_from_the_environment_stays_a_secret(use_model, monkeypatch):
    use_model(model := ScriptedModel([call_tool("environment"), "Done."]))
    monkeypatch.setenv("CRM", "open-sesame-4471")
    monkeypatch.setenv("CRM_REGION", "eu-west-1")
    script = Path(__file__).with_name("mcp_server.py")
    env = "{A: '${CRM}', B: '${CRM_REGION}', C: '${NOT_SET_HERE:-plain}', D: '$${CRM} $5', E: 1.10}"
    crew = project(f"{{command: '{sys.executable}', args: ['{script}', stdio], env: {env}}}")
    wanted = {"A": "open-sesame-4471", "B": "eu-west-1", "C": "plain", "D": "${CRM} $5", "E": "1.10"}
    assert crew.agents[0].mcps[0].env == wanted
    crew.kickoff()
    stored = "".join(file.read_text("latin-1") for file in Path().rglob("*.db*") if file.is_file())
    assert "eu-west-1" in model.requests[-1].last
    assert "eu-west-1" in stored
    assert "open-sesame-4471" not in model.requests[-1].last + stored


@pytest.mark.parametrize(
    ("value", "said"), [("${NOT_SET_HERE}", "NOT_SET_HERE, which is not set"), ("${a b}", "is not")]
)
def test_a_variable_that_cannot_be_read_is_an_error(value, said):
    with pytest.raises(SetupError, match=rf"(?s)env\['A'\].*{said}.*agents.yaml, line 1"):
        project(f"{{command: crm, env: {{A: '{value}'}}}}")
