"""What a request to a server may and may not take from elsewhere."""

import json
import os
from pathlib import Path

import pytest
from services import lines, until

from clearcrew import Journal
from clearcrew.testing import ScriptedModel

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends signals")

REFUNDS = """
from crews import solo
crew = solo(None, description="Refund {amount} to {account}")
inputs = {"amount": 1, "account": "SAMPLE"}
"""
INNER_FLOW = """
from clearcrew import Crew, Step
from clearcrew.flow import Flow, start
class Chat(Flow):
    @start()
    def talk(self):
        self.state["said"] = self.state.get("said", "") + self.state["text"]
        return self.state["said"]
chat = Chat()
crew = Crew(tasks=[Step(lambda text: chat.kickoff({"text": text}), name="talk")])
"""
SEVERAL_IDS = """
from desk import Crew, Flow, Step, chat, start
from clearcrew.flow import persist
@persist()
class Customer(Flow):
    @start()
    def talk(self):
        return chat.kickoff({"text": self.state["id"]})
crew = Crew(tasks=[Step(lambda: " ".join(Customer().kickoff({"id": who}) for who in ("ann", "bob")), name="all")])
"""
RELAY = """
from crews import task
from clearcrew import Crew
crew = Crew(tasks=[task("sum", description="Sum up {report}"), task("act")])
"""


@pytest.fixture
def serve(service, shop_model):
    return lambda target="shop:crew", *more: service("serve", target, "--port", 0, *more).ready()


def test_labels_are_stored_and_are_part_of_what_a_key_must_match(serve, sql):
    server, body = serve(), {"inputs": {"ticket": "a"}, "session": "ann", "metadata": {"user": 17}}
    run = server.settled(server.ask("POST", "/runs", body, status=202, Idempotency_Key="k"))
    assert (run["status"], run["session"], run["metadata"]) == ("ok", "ann", {"user": 17})
    assert sql("SELECT session, metadata FROM runs") == [("ann", '{"user":17}')]
    server.ask("POST", "/runs", body, Idempotency_Key="k")
    for change in [{"session": "bob"}, {"session": None}, {"metadata": {"user": 18}}]:
        server.ask("POST", "/runs", body | change, status=409, Idempotency_Key="k")
    server.ask("POST", "/runs", body | {"session": " "}, status=422)


def test_a_flow_that_requests_share_carries_nothing_between_them(serve):
    Path("desk.py").write_text(INNER_FLOW)
    server = serve("desk.py:crew")
    for text in "ann", "bob":
        run = server.settled(server.ask("POST", "/runs", {"inputs": {"text": text}}, status=202))
        assert run["raw"] == text


def test_a_flow_that_saved_states_share_carries_nothing_between_them_in_one_request(serve):
    Path("desk.py").write_text(INNER_FLOW)
    Path("several.py").write_text(SEVERAL_IDS)
    server = serve("several.py:crew")
    assert server.settled(server.ask("POST", "/runs", {}, status=202))["raw"] == "ann bob"


def test_samples_fill_no_request(serve, shop_model):
    Path("refunds.py").write_text(REFUNDS)
    server = serve("refunds.py")
    assert "account" in server.ask("POST", "/runs", {"inputs": {"amount": 900}}, status=422)["error"]
    server.ask("POST", "/runs", {}, status=422)
    assert not shop_model.requests


def test_run_uses_samples_alone_or_when_asked(cli, use_model, sql):
    model = use_model(ScriptedModel("Done."))
    Path("refunds.py").write_text(REFUNDS)
    assert "'account'" in cli("run", "refunds.py", "amount=900", code=2).stderr
    assert not model.requests
    cli("run", "refunds.py")
    cli("run", "refunds.py", "amount=900", "--with-samples", "--session", "ann", "--metadata", "a=b=c")
    assert ["900" in asked.text for asked in model.requests if "SAMPLE" in asked.text] == [False, True]
    assert sql("SELECT metadata FROM runs WHERE session = 'ann'") == [('{"a":"b=c"}',)]


def test_a_crew_that_would_refuse_a_long_input_is_not_served(cli, serve):
    Path("relay.py").write_text(RELAY)
    refusal = cli("serve", "relay.py", "--port", 0, code=2).stderr
    assert "reads=" in refusal and "--accept lost-input" in refusal
    server = serve("relay.py", "--accept", "lost-input")
    run = server.ask("POST", "/runs?wait=60", {"inputs": {"report": "A long line. " * 500}}, status=202)
    assert run["status"] in ("ok", "degraded")


@pytest.mark.sqlite  # there a server makes its own key
def test_a_redacted_run_outlives_its_server(serve, cli, sql):
    server = serve("shop:discreet")
    body = {"inputs": {"ticket": "close 4242"}, "metadata": {"card": "is 4242"}}
    run = server.ask("POST", "/runs?wait=60", body, status=202)
    assert json.loads(run["waiting"][0]["request"]) == {"ticket": "close #"}
    server.kill()
    cli("resolve", run["run_id"], "--deny", "close 4242 is mine", code=2)
    cli("resolve", run["run_id"], "--approve")
    assert serve("shop:discreet").settled(run)["status"] == "ok"
    assert lines("closed") == ["close 4242"]
    until(lambda: not sql("SELECT n FROM _texts WHERE gaps LIKE ?", "%sealed%"))
    stored = b"".join(path.read_bytes() for path in Path(".clearcrew").glob("*.db*") if path.is_file())
    assert b"close 4242" not in stored and b"is 4242" not in stored


def test_a_bad_answer_is_refused_and_a_second_one_conflicts(serve):
    server = serve()
    run = server.settled(server.start("close it"))
    path = f"/runs/{run['run_id']}/resolve"
    server.ask("POST", path, {"decision": "edit", "value": {"tiket": "a"}}, status=422)
    server.ask("POST", path, {"decision": "approve", "value": {"ticket": "a"}}, status=422)
    assert Journal().waiting(run["run_id"]) == run["waiting"]
    server.ask("POST", path, {"decision": "approve"})
    server.ask("POST", path, {"decision": "deny", "span_id": run["waiting"][0]["span_id"]}, status=409)


def test_unnamed_crews_with_one_file_name_have_queues_of_their_own(serve):
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "crew.py").write_text(REFUNDS)
    first, second = serve("a/crew.py"), serve("b/crew.py")
    run = first.ask("POST", "/runs", {"inputs": {"amount": 1, "account": "a"}}, status=202)
    second.ask("GET", f"/runs/{run['run_id']}", status=404)
