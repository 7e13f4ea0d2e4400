import gzip
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from services import lines, until

from clearcrew import Journal

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends signals")
TOKEN = "a-token-for-tests"


@pytest.fixture
def serve(service, shop_model):
    return lambda *more, target="shop:crew", **options: service(
        "serve", target, "--port", 0, *more, **options
    ).ready()


def events_of(response):
    return (json.loads(line[6:]) for line in response if line.startswith(b"data: "))


def test_a_run_is_started_and_fetched_with_its_typed_result(serve, cli):
    server = serve()
    with server.open("POST", "/runs?wait=60", {"inputs": {"ticket": "a\0é"}}) as response:
        run = json.load(response)
    assert (response.status, run["status"], run["value"]) == (202, "ok", {"text": "Done: a\0é"})
    assert run["tasks"]["act"] == "refunded" and run["token_usage"]["successful_requests"] == 3
    assert server.ask("GET", response.headers["Location"]) == run
    assert json.loads(cli("wait", run["run_id"], "--json").stdout) == run
    assert "Done" in cli("replay", run["run_id"]).stdout
    for other in ("last", run["run_id"][:8]):
        server.ask("GET", f"/runs/{other}", status=404)


def test_one_key_is_one_run_however_many_send_it_at_once(serve):
    server = serve()

    def send(_):
        with server.open("POST", "/runs", {"inputs": {"ticket": "a"}}, Idempotency_Key="order 7") as response:
            return response.status, json.load(response)["run_id"]

    with ThreadPoolExecutor(8) as pool:
        statuses, run_ids = zip(*pool.map(send, range(8)), strict=True)
    assert sorted(statuses) == [200] * 7 + [202] and len(set(run_ids)) == 1
    assert server.settled({"run_id": run_ids[0]})["status"] == "ok"
    assert server.start("a", status=200, Idempotency_Key="order 7")["status"] == "ok"
    assert "other inputs" in server.start("b", status=409, Idempotency_Key="order 7")["error"]
    assert lines("refunds") == ["a"]


def test_events_come_while_the_run_goes_on_and_end_with_its_result(serve, shop_model):
    server = serve()
    shop_model.held.add(("a", "reply"))
    path = f"/runs/{server.start('a')['run_id']}/events"
    with server.open("GET", path) as response:
        events, seen = events_of(response), []
        while ("start", "reply") not in [(event["type"], event["name"]) for event in seen]:
            seen.append(next(events))
        shop_model.held.clear()
        seen += events
    told = [(e["type"], e["name"], e["text"]) for e in seen if e.get("kind") in ("task", "tool")]
    assert told == [
        ("start", "act", ""),
        ("start", "refund", ""),
        ("end", "refund", ""),
        ("end", "act", "refunded"),
        ("start", "reply", ""),
        ("end", "reply", '{"text":"Done: a"}'),
    ]
    assert (seen[-1]["type"], seen[-1]["status"]) == ("result", "ok")
    with server.open("GET", path) as response:
        assert list(events_of(response)) == seen


def test_a_paused_run_gives_up_its_place_and_goes_on_when_resolved(serve, cli):
    server = serve("--at-once", 1)
    first, second = server.settled(server.start("close 1")), server.settled(server.start("close 2"))
    assert first["status"] == second["status"] == "paused"
    assert [question["for"] for question in first["waiting"]] == ["approval"]
    resolve = f"/runs/{first['run_id']}/resolve?wait=60"
    assert "takes one of" in server.ask("POST", resolve, {"decision": "retry"}, status=422)["error"]
    assert server.ask("POST", resolve, {"decision": "approve"})["status"] == "ok"
    server.ask("POST", resolve, {"decision": "approve"}, status=409)
    cli("resolve", second["run_id"], "--deny", "Not today.")
    assert "Not today." in server.settled(second)["tasks"]["act"]
    assert lines("closed") == ["close 1"]


def test_running_queued_and_paused_runs_can_be_cancelled_and_resumed(serve, shop_model, cli):
    server = serve("--at-once", 1)
    shop_model.held.add(("a", "acted"))
    paused, running = server.settled(server.start("close")), server.start("a")
    until(lambda: "acted" in shop_model.calls_for("a"))
    queued = server.start("b")
    assert "clearcrew cancel" in cli("resume", queued["run_id"], "--target", "shop:crew", code=2).stderr
    assert Journal().prune(keep=0) == []
    for run in (queued, paused, running):
        assert server.ask("POST", f"/runs/{run['run_id']}/cancel")["status"] == "cancelled"
    assert "cancelled" in cli("show", running["run_id"]).stdout
    assert "cancelled" in cli("wait", queued["run_id"], code=1).stderr
    shop_model.held.clear()
    cli("resume", running["run_id"])
    assert server.ask("POST", f"/runs/{running['run_id']}/cancel")["value"] == {"text": "Done: a"}
    assert lines("refunds") == ["a"] and shop_model.calls_for("b") == []


def test_a_cancelled_flows_crew_neither_goes_on_nor_writes_over_the_resumed_run(serve, shop_model, sql):
    server = serve(target="shop:flow")
    shop_model.held.add(("a", "act"))
    run = server.start("a")
    until(lambda: shop_model.calls)
    server.ask("POST", f"/runs/{run['run_id']}/cancel")
    assert server.settled(run)["status"] == "cancelled"
    before = sql("SELECT * FROM spans"), sql("SELECT * FROM model_calls")
    shop_model.held.clear()
    assert server.settled(server.start("b"))["status"] == "ok"
    mine = f"WHERE run_id = '{run['run_id']}'"
    assert (sql(f"SELECT * FROM spans {mine}"), sql(f"SELECT * FROM model_calls {mine}")) == before
    assert server.ask("POST", f"/runs/{run['run_id']}/resume?wait=60")["status"] == "ok"
    assert lines("refunds") == ["b", "a"]


def test_a_tool_under_way_when_its_run_is_cancelled_is_recorded(serve, shop_model):
    server = serve(env={"SHOP_TOOL_SECONDS": "0.6"})
    shop_model.held.add(("a", "acted"))
    run = server.start("a")
    until(lambda: lines("entered"))
    assert server.ask("POST", f"/runs/{run['run_id']}/cancel")["status"] == "cancelled"
    shop_model.held.clear()
    assert server.ask("POST", f"/runs/{run['run_id']}/resume?wait=60")["status"] == "ok"
    assert lines("refunds") == ["a"]


ODD = """
import asyncio
from crews import *
from clearcrew import Step

async def give_up(ticket):
    raise asyncio.CancelledError

twice = Crew(tasks=[task(name, description="On {ticket}", human_input=True) for name in "ab"])
broken = Crew(tasks=[Step(give_up)])

def ask(ticket):
    return twice.kickoff({"ticket": ticket}, run_id="inner").raw

def ask_two_crews(ticket):
    for name in "ab":
        Crew(tasks=[task(name, human_input=True)]).kickoff(run_id=name)

linked = Crew(tasks=[Step(ask, idempotent=True)])
linked_in_turn = Crew(tasks=[Step(ask_two_crews, idempotent=True)])
"""


@pytest.mark.parametrize("crew", ["twice", "linked", "linked_in_turn"])
def test_an_answer_sent_twice_does_not_approve_the_next_question(crew, serve, cli):
    Path("odd.py").write_text(ODD)
    server = serve(target=f"odd.py:{crew}")
    first = server.settled(server.start("a"))
    path, approve = f"/runs/{first['run_id']}", {"decision": "approve"}
    second = server.ask("POST", f"{path}/resolve?wait=60", approve)
    for again in (approve, approve | {"span_id": first["waiting"][0]["span_id"]}):
        server.ask("POST", f"{path}/resolve", again, status=409)
    assert server.ask("GET", path)["waiting"] == second["waiting"] != []
    server.ask("POST", f"{path}/cancel")
    assert "cancelled" in cli("resolve", first["run_id"], "--approve", code=2).stderr


def test_a_crew_with_no_name_keeps_its_keys_when_its_roles_change(serve):
    Path("odd.py").write_text(ODD)
    server = serve(target="odd.py:twice")
    server.settled(server.start("a", Idempotency_Key="k"))
    Path("odd.py").write_text(ODD.replace('"ab"', '"abc"'))
    serve(target="odd.py:twice").start("a", status=200, Idempotency_Key="k")


def test_a_crew_that_cancels_itself_fails(serve):
    Path("odd.py").write_text(ODD)
    server = serve(target="odd.py:broken")
    assert "CancelledError" in server.settled(server.start("a"))["error"]


def test_a_failed_run_says_why_and_is_tried_again_only_when_asked(serve, shop_model):
    server = serve()
    shop_model.broken.add(("a", "reply"))
    run = server.settled(server.start("a", Idempotency_Key="k"))
    assert (run["status"], run["tasks"], run["findings"][0]["layer"]) == (
        "failed",
        {"act": "refunded"},
        "provider",
    )
    shop_model.broken.clear()
    assert server.start("a", status=200, Idempotency_Key="k") == run
    assert server.ask("POST", f"/runs/{run['run_id']}/resume?wait=60")["status"] == "ok"
    assert shop_model.calls_for("a") == ["act", "acted", "reply", "reply"]


def test_after_a_kill_unfinished_runs_go_on_and_a_tool_in_doubt_pauses(serve, shop_model):
    server = serve("--at-once", 2)
    shop_model.held.add(("calling", "reply"))
    Path("hold paying").touch()
    runs = [server.start(ticket) for ticket in ("calling", "paying", "queued")]
    until(lambda: "reply" in shop_model.calls_for("calling") and len(lines("entered")) == 2)
    server.kill()
    shop_model.held.clear()
    Path("hold paying").unlink()
    server = serve()
    assert [server.settled(run)["status"] for run in runs] == ["ok", "paused", "ok"]
    answer = {"decision": "retry"}
    assert server.ask("POST", f"/runs/{runs[1]['run_id']}/resolve?wait=60", answer)["status"] == "ok"
    assert lines("refunds") == ["calling", "queued", "paying"]
    assert shop_model.calls_for("calling") == ["act", "acted", "reply", "reply"]


def test_a_drain_lets_a_tool_finish_starts_nothing_more_and_repeats_nothing(serve, shop_model):
    server = serve()
    Path("hold a").touch()
    run = server.start("a")
    until(lambda: lines("entered"))
    server.drain()
    server.ask("GET", "/health")
    Path("hold a").unlink()
    assert server.process.wait(60) == 0
    assert shop_model.calls_for("a") == ["act"] and Journal().runs()[0]["status"] == "queued"
    assert serve().settled(run)["status"] == "ok"
    assert shop_model.calls_for("a") == ["act", "acted", "reply"] and lines("refunds") == ["a"]


def test_a_restart_with_changed_code_fails_the_run_and_keeps_its_record(serve, shop_model):
    server = serve("--drain", 0)
    shop_model.held.add(("a", "acted"))
    run = server.start("a")
    until(lambda: "acted" in shop_model.calls_for("a"))
    server.signal(signal.SIGTERM)
    assert server.process.wait(60) == 0
    shop_model.held.clear()
    changed = serve(env={"SHOP_WORDS": "Write to"})
    assert "code that began it" in changed.settled(run)["error"]
    changed.kill()
    assert serve().ask("POST", f"/runs/{run['run_id']}/resume?wait=60")["status"] == "ok"
    assert lines("refunds") == ["a"]


def test_each_run_of_a_flow_has_its_own_state(serve):
    server = serve(target="shop:flow")
    runs = [server.start(ticket) for ticket in "ab"]
    assert [server.settled(run)["value"] for run in runs] == [
        {"reply": {"text": f"Done: {ticket}"}, "seen": [ticket]} for ticket in "ab"
    ]


def test_redacted_inputs_reach_the_run_but_not_the_journal(serve, sql):
    server = serve(target="shop:discreet")
    assert server.settled(server.start("card 4242"))["value"] == {"text": "Done: card #"}
    assert lines("refunds") == ["card 4242"]
    assert sql("SELECT text FROM _texts WHERE text LIKE '%card 4242%'") == []


def test_bad_requests_are_refused_before_anything_is_recorded(serve, shop_model):
    server = serve("--max-body", 1000, "--max-pending", 2)
    for body, status, said in [
        ({"inputs": {"tiket": "a"}}, 422, "Did you mean"),
        ({"ticket": "a"}, 422, "inputs"),
        ({"inputs": {"ticket": "a" * 1000}}, 413, "1,000 bytes"),
        (b"[" * 900, 400, "JSON"),
        (b"\xff", 400, "JSON"),
    ]:
        assert said in server.ask("POST", "/runs", body, status=status)["error"]
    server.ask("POST", "/runs", b"{}", status=415, Content_Type="text/plain")
    server.ask("POST", "/runs", b"not gzip", status=400, Content_Encoding="gzip")
    server.ask("POST", "/runs?wait=nan", {"inputs": {"ticket": "a"}}, status=400)
    server.start("a", status=403, Origin="https://example.com")
    server.start("a", status=403, Host="example.com")
    assert Journal().runs() == []
    shop_model.held |= {("a", "act"), ("b", "act")}
    first, _ = server.start("a", Idempotency_Key="a"), server.start("b")
    with server.open("POST", "/runs", {"inputs": {"ticket": "c"}}) as response:
        assert (response.status, response.headers["Retry-After"]) == (429, "5")
    server.start("a", status=200, Idempotency_Key="a")
    assert len(Journal().runs()) == 2
    server.ask("POST", f"/runs/{first['run_id']}/cancel")
    server.start("c")


def test_a_body_may_be_compressed_and_a_client_that_sends_too_much_hears_why(serve):
    server = serve()
    body = gzip.compress(b'{"inputs": {"ticket": "a"}}')
    assert server.ask("POST", "/runs?wait=60", body, status=202, Content_Encoding="gzip")["status"] == "ok"
    server.ask("POST", "/runs", gzip.compress(bytes(2**21)), status=413, Content_Encoding="gzip")
    server.ask("POST", "/runs", bytes(2**24), status=413)


def test_a_server_stops_cleanly_while_clients_wait(serve, shop_model):
    server = serve("--drain", 0)
    shop_model.held.add(("a", "act"))
    with server.open("GET", f"/runs/{server.start('a')['run_id']}/events"):
        server.drain()
        assert server.process.wait(60) == 0


def test_metrics_are_what_prometheus_reads(serve, shop_model):
    server = serve("--at-once", 1)
    server.settled(server.start("a"))
    shop_model.held.add(("b", "act"))
    server.start("b"), server.start("c")
    until(lambda: shop_model.calls_for("b"))
    families = text_string_to_metric_families(server.ask("GET", "/metrics"))
    figures = {
        (s.name.removeprefix("clearcrew_"), *s.labels.values()): s.value for f in families for s in f.samples
    }
    assert figures["runs_queued",] == figures["runs_running",] == figures["recent_runs", "ok"] == 1
    assert (figures["recent_model_calls", "ok"], figures["recent_tokens",]) == (3, shop_model.billed)
    assert figures["http_requests_total", "start", "202"] == 3


def test_an_open_address_needs_a_token_and_a_model_needs_its_key(cli, shop_model, monkeypatch):
    assert "CLEARCREW_TOKEN" in cli("serve", "shop:crew", "--host", "0.0.0.0", code=2).stderr
    monkeypatch.setenv("MODEL", "anthropic/claude-sonnet-4-5")
    assert "ANTHROPIC_API_KEY" in cli("serve", "shop:crew", "--port", 0, code=2).stderr


def test_no_route_but_health_answers_without_the_token(serve):
    server = serve(env={"CLEARCREW_TOKEN": TOKEN})
    right = f"Bearer {TOKEN}"
    run = server.start("a", Authorization=right)
    paths = server.ask("GET", "/openapi.json", Authorization=right)["paths"]
    assert server.ask("GET", "/health") == {"status": "ok"} and len(paths) == 13
    for path in [*paths.keys() - {"/health"}, "/", "/health/../metrics"]:
        for method in ("GET", "POST", "OPTIONS"):
            for wrong in ("", "Bearer ", right + "x", right[:-1], f"Basic {TOKEN}", "Bearer é"):
                server.ask(
                    method, path.format(run_id=run["run_id"], session="s"), status=401, Authorization=wrong
                )
    assert TOKEN not in server.log


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_document(serve):
    pytest.importorskip("schemathesis")
    server = serve(env={"CLEARCREW_TOKEN": TOKEN})
    server.headers = {"Authorization": f"Bearer {TOKEN}"}
    document = server.ask("GET", "/openapi.json")
    known = [
        server.settled(server.start(ticket))["run_id"] for ticket in ("a", "close 1", "close 2", "close 3")
    ]
    for operation in (each for path in document["paths"].values() for each in path.values()):
        for parameter in operation["parameters"]:
            if parameter["name"] == "run_id":  # so that it gets past the 404
                parameter["schema"] = {"anyOf": [{"enum": known}, parameter["schema"]]}
    Path("api.json").write_text(json.dumps(document))
    checks = "not_a_server_error,ignored_auth,"
    checks += "status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", "api.json", "--url", server.url]
    command += ["--checks", checks, "--seed", "1", "--max-examples", "50", "--suppress-health-check", "all"]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--request-timeout", "90"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert 'route="events",code="200"' in server.ask("GET", "/metrics")
