"""Served runs whose nested crew keeps its own journal, and servers that redact."""

import os
import re
from pathlib import Path

import pytest
from services import lines, until

from clearcrew import Journal

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends signals")

NESTED = """
import shop
from clearcrew import Crew, Journal, Step
inner = Crew(name="inner", tasks=shop.crew.tasks, journal=Journal("inner.db"))
def pass_on(ticket):
    return inner.kickoff({"ticket": ticket}).raw
crew = Crew(name="outer", tasks=[Step(pass_on, idempotent=True)])

from crews import solo
from clearcrew.testing import ScriptedModel, call_tool
model = ScriptedModel([call_tool("inner", ticket="close it"), "Done."])
by_agent = solo(model, [inner.as_tool()], description="Pass on {ticket}")
"""
CUT_OFF = """
from crews import solo
from clearcrew.testing import Answer, ScriptedModel
crew = solo(ScriptedModel(lambda _: Answer("Take one pill, but", finish_reason="length")))
"""
CORE_INSTALL = """
import sys
sys.modules["cryptography"] = None
from shop import discreet as crew
"""
BLIND = """
from crews import task
from clearcrew import Crew, Step
def look_up(account):
    return account
crew = Crew(process="hierarchical", tasks=[Step(look_up), task("greet", description="Say hello")])
"""


@pytest.fixture
def serve(service, shop_model):
    return lambda target: service("serve", target, "--port", 0).ready()


def paused(server, ticket, status=202):
    body = {"inputs": {"ticket": ticket}}
    run = server.ask("POST", "/runs?wait=60", body, status=status, Idempotency_Key=ticket)
    assert run["status"] == "paused"
    return run


def answer(server, run, **body):
    return server.ask("POST", f"/runs/{run['run_id']}/resolve?wait=60", {"decision": "approve"} | body)


@pytest.mark.parametrize("name", ["crew", "by_agent"])
def test_a_question_in_a_nested_crews_journal_is_answered_by_the_outer_id(serve, name):
    Path("nested.py").write_text(NESTED)
    server = serve(f"nested.py:{name}")
    run = paused(server, "close it")
    assert "close_account" in run["waiting"][0]["name"]
    assert Journal().waiting(run["run_id"]) == run["waiting"]
    assert answer(server, run, decision="edit", value={"ticket": "close that"})["status"] == "ok"
    assert lines("closed") == ["close that"]


def test_a_doubt_in_a_nested_crews_journal_is_answered_by_the_outer_id(serve):
    Path("nested.py").write_text(NESTED)
    Path("hold a").touch()
    server = serve("nested.py")
    run = server.start("a")
    until(lambda: lines("entered"))
    server.kill()
    server = serve("nested.py")
    assert [question["for"] for question in server.settled(run)["waiting"]] == ["doubt"]
    assert answer(server, run, decision="happened", value="refunded")["status"] == "ok"
    assert len(lines("entered")) == 1


def test_a_server_with_no_key_holds_redacted_inputs_in_memory(serve, sql):
    Path("core.py").write_text(CORE_INSTALL)
    server = serve("core.py")
    assert answer(server, paused(server, "close 4242"))["status"] == "ok"
    later = paused(server, "close 4242 too")
    assert not sql("SELECT n FROM _texts WHERE gaps LIKE '%sealed%' OR text LIKE '%close 4242%'")
    server.kill()
    server = serve("core.py")
    assert "same Idempotency-Key" in answer(server, later)["error"]
    server.start("close 4242 too", status=200, Idempotency_Key="close 4242 too")
    assert server.ask("POST", f"/runs/{later['run_id']}/resume?wait=60", {})["status"] == "ok"
    assert lines("closed") == ["close 4242", "close 4242 too"]


@pytest.mark.sqlite  # there a server makes its own key
def test_a_rerun_of_a_served_run_goes_on_without_its_redacted_inputs(serve, cli):
    run = paused(serve("shop:discreet"), "close 4242")
    rerun = re.search(r"resolve (\w+)", cli("replay", run["run_id"], "--from", "act", code=4).stderr)[1]
    cli("resolve", rerun, "--approve")
    cli("resume", rerun)
    assert lines("closed") == ["close 4242"]


def test_a_crew_whose_manager_would_be_refused_is_not_served(cli, shop_model):
    Path("blind.py").write_text(BLIND)
    assert "without the request" in cli("serve", "blind.py", "--port", 0, code=2).stderr


def test_an_incomplete_answer_is_in_no_response_or_event(serve):
    Path("cut.py").write_text(CUT_OFF)
    server = serve("cut.py")
    run = server.ask("POST", "/runs?wait=60", {}, status=202)
    assert run["status"] == "failed"
    assert "one pill" not in str(run) + server.ask("GET", f"/runs/{run['run_id']}/events")
