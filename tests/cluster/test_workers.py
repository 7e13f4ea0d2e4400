import asyncio
import dataclasses
import json
import multiprocessing
import re
import runpy
import ssl
import subprocess
import sys
import threading
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from crews import solo
from pydantic import SecretStr
from services import PATIENCE, lines, until

from clearcrew import Cluster, Crew, Journal, Step
from clearcrew._service.service import NewRun
from clearcrew.errors import RunChanged, RunFailed, RunPaused, SetupError

pytestmark = pytest.mark.cluster


def with_temporal(temporal, ask):
    from temporalio.client import Client

    async def main():
        return await ask(await Client.connect(temporal.address))

    return asyncio.run(main())


def workflow_id(run_id):
    [(number,)] = Journal()._store.query("SELECT entry_id FROM _queue WHERE run_id = ?", [run_id])
    return f"{run_id}/{number}"


def test_a_worker_gives_what_kickoff_would_and_temporal_sees_only_the_id(cluster, worker, shop, temporal):
    run_id = cluster.submit({"ticket": "a secret"})
    workflow = workflow_id(run_id)
    with pytest.raises(TimeoutError, match="still queued"):
        cluster.result(run_id, timeout=0)
    worker()
    result, local = cluster.result(run_id, PATIENCE), shop.crew.kickoff({"ticket": "a secret"})
    assert type(result.pydantic).__name__ == "Reply"
    for output in (*result.tasks_output, *local.tasks_output):
        output.messages = []
    assert result.model_dump() == local.model_dump() | {"run_id": run_id}

    async def payloads(client):
        await (handle := client.get_workflow_handle(workflow)).result()
        return b"".join([event.SerializeToString() async for event in handle.fetch_history_events()])

    history = with_temporal(temporal, payloads)
    assert run_id.encode() in history and b"secret" not in history and b"refund" not in history


def test_for_each_checks_all_first_and_keeps_to_the_workers_limit(cluster, worker, shop_model):
    with pytest.raises(SetupError, match="ticket"):
        cluster.kickoff_for_each([{"ticket": "a"}, {}])
    assert Journal().runs() == []
    shop_model.seconds = 0.05
    worker("--at-once", 3)
    results = cluster.kickoff_for_each([{"ticket": str(n)} for n in range(20)])
    assert [result["text"] for result in results] == [f"Done: {n}" for n in range(20)]
    under_way = most = 0
    for _, call in shop_model.calls:
        under_way += {"act": 1, "acted": 0, "reply": -1}[call]
        most = max(most, under_way)
    assert 1 < most <= 3


def test_for_each_with_the_same_id_goes_on_where_it_stopped(cluster, worker, shop_model):
    worker()
    shop_model.broken.add(("b", "reply"))
    with pytest.raises(RunFailed, match="run_id='week'") as failure:
        cluster.kickoff_for_each([{"ticket": each} for each in "ab"], "week")
    assert [output["text"] for output in failure.value.outputs] == ["Done: a"]
    shop_model.broken.clear()
    with pytest.raises(RunChanged, match="other inputs"):
        cluster.kickoff_for_each([{"ticket": each} for each in "xbc"], "week")
    assert sorted(run["status"] for run in Journal().runs()) == ["failed", "ok"]
    results = cluster.kickoff_for_each([{"ticket": each} for each in "abc"], failure.value.run_id)
    assert [result["text"] for result in results] == ["Done: a", "Done: b", "Done: c"]
    assert sorted(lines("refunds")) == ["a", "b", "c"]


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_a_step_that_runs_again_finds_the_runs_that_it_submitted(cluster, in_a_thread):
    submitted = []

    def submit():
        submitted.append([cluster.submit({"ticket": "a"}) for _ in range(2)])

    def hand_over():
        if in_a_thread:
            (thread := threading.Thread(target=submit)).start()
            thread.join()
        else:
            submit()
        if len(submitted) == 1:
            raise ValueError("not yet")

    crew = Crew(tasks=[Step(hand_over, idempotent=True)])
    with pytest.raises(RunFailed, match="not yet"):
        crew.kickoff(run_id="outer")
    crew.kickoff(run_id="outer")
    assert submitted[0] == submitted[1] and len(Journal().runs(status="queued")) == 2


def test_a_known_id_is_the_same_run_and_resumes_after_a_failure(cluster, worker, shop_model):
    worker()
    shop_model.broken.add(("a", "reply"))
    with pytest.raises(RunFailed, match="bad-request") as failure:
        cluster.kickoff({"ticket": "a"}, "mine")
    assert [output.raw for output in failure.value.outputs] == ["refunded"]
    with pytest.raises(RunChanged, match="other inputs"):
        cluster.submit({"ticket": "b"}, "mine")
    shop_model.broken.clear()
    assert (
        cluster.kickoff(run_id="mine")["text"]
        == cluster.kickoff({"ticket": "a"}, "mine")["text"]
        == "Done: a"
    )
    assert lines("refunds") == ["a"] and len(shop_model.calls) == 4


def test_a_paused_run_holds_no_worker_and_goes_on_when_resolved(cluster, worker):
    worker("--at-once", 1)
    with pytest.raises(RunPaused) as pause:
        cluster.kickoff({"ticket": "close"})
    assert cluster.kickoff({"ticket": "b"}).status == "ok"
    Journal().resolve(pause.value.run_id, "approve")
    assert cluster.result(pause.value.run_id, PATIENCE).status == "ok"
    assert lines("closed") == ["close"]


def test_commands_submit_wait_and_cancel(cli, worker, queue, shop_model):
    submit = "submit", "shop:crew", "--queue", queue
    shop_model.held.add(("a", "act"))
    submitted = cli(*submit, "ticket=a")
    run_id = submitted.stdout.strip()
    assert "No worker is on the queue" in submitted.stderr
    assert "still queued" in cli("wait", run_id, "--timeout", 0, code=5).stderr
    assert "waits for a server or worker" in cli("doctor", run_id).stdout
    assert "queued" in cli("show", run_id, code=2).stderr
    worker()
    until(lambda: shop_model.calls)
    assert json.loads(cli("cancel", run_id, "--json").stdout)["status"] == "cancelled"
    shop_model.held.clear()
    assert lines("refunds") == []
    resumed = cli(*submit, "--run-id", run_id, "--wait")
    assert resumed.stdout == '{"text":"Done: a"}\n' and "warning" not in resumed.stderr
    assert "ended already" in cli("cancel", run_id, code=1).stderr
    cli(*submit, "ticket=close", "--wait", code=4)
    assert "clearcrew wait" in cli("resolve", "last", "--approve").stderr
    assert "Done: close" in cli("wait", "last").stdout


@pytest.mark.parametrize("action", ["cancel", "terminate"])
def test_stopping_a_workflow_in_temporal_cancels_its_run_wherever_it_is(
    action, cluster, worker, shop_model, temporal
):
    def stop(run_id):
        workflow = workflow_id(run_id)
        with_temporal(temporal, lambda client: getattr(client.get_workflow_handle(workflow), action)())
        if action == "terminate" and cluster.get(run_id)["status"] == "queued":
            Journal()._store.query("UPDATE _queue SET due = 0")  # spares the wait for the workers' next look

    def is_cancelled(run_id):
        with pytest.raises(RunFailed) as failure:
            cluster.result(run_id, PATIENCE)
        return "cancelled" in str(failure.value)

    shop_model.held.add(("running", "act"))
    stop(unseen := cluster.submit({"ticket": "unseen"}))
    worker("--at-once", 1)
    assert is_cancelled(unseen)
    running = cluster.submit({"ticket": "running"})
    until(lambda: shop_model.calls)
    stop(waiting := cluster.submit({"ticket": "waiting"}))
    assert is_cancelled(waiting)
    stop(running)
    assert is_cancelled(running) and shop_model.calls == [("running", "act")]
    assert cluster.kickoff(run_id=waiting).status == "ok"


def test_a_young_run_sends_no_heartbeat_and_is_cancelled_without_one(cluster, worker, shop_model, temporal):
    shop_model.held.add(("running", "act"))
    worker("--takeover", 3600).ready()
    workflow = workflow_id(run_id := cluster.submit({"ticket": "running"}))
    until(lambda: shop_model.calls)
    found = with_temporal(temporal, lambda client: client.get_workflow_handle(workflow).describe())
    [activity] = found.raw_description.pending_activities
    assert activity.HasField("last_started_time") and not activity.HasField("last_heartbeat_time")
    with_temporal(temporal, lambda client: client.get_workflow_handle(workflow).cancel())
    with pytest.raises(RunFailed, match="cancelled"):
        cluster.result(run_id, PATIENCE)


def test_a_forked_child_submits_through_its_parents_cluster_and_through_a_new_one(
    cluster, worker, shop, queue
):
    def submit():
        from temporalio.client import Client

        # Temporal's native code crashes now and then in such a child. Here, to reach it fails every time.
        Client.connect = Client.start_workflow = None
        cluster.submit({"ticket": "a"}, "inherited")
        Cluster(shop.crew, queue=queue).submit({"ticket": "a"}, "new")

    cluster.submit({"ticket": "a"}, "before")
    child = multiprocessing.get_context("fork").Process(target=submit, daemon=True)
    child.start()
    child.join(PATIENCE)
    cluster.submit({"ticket": "a"}, "after")
    assert child.exitcode == 0
    assert {run["run_id"] for run in Journal().runs()} == {"before", "inherited", "new", "after"}
    worker()
    assert [cluster.result(run_id, PATIENCE).status for run_id in ("inherited", "new")] == ["ok", "ok"]


def test_a_forked_child_never_frees_its_parents_connection_to_temporal(shop, queue):
    program = f"""
import gc, os, sys, weakref, shop, clearcrew
from temporalio.bridge.client import Client

cluster = clearcrew.Cluster(shop.crew, queue={queue!r})
cluster.submit({{"ticket": "a"}})
[connection] = [weakref.ref(each) for each in gc.get_objects() if type(each) is Client]
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
del cluster
gc.collect()
assert connection() is not None
"""
    subprocess.run(
        [sys.executable, "-c", program], cwd=Path(shop.__file__).parent, check=True, timeout=PATIENCE
    )


def test_a_child_that_is_forked_before_any_submission_reaches_temporal_itself(shop, queue, temporal):
    program = (
        "import os, shop, clearcrew\n"
        f"cluster = clearcrew.Cluster(shop.crew, queue={queue!r})\n"
        "os.wait() if os.fork() else cluster.submit({'ticket': 'a'}, 'preloaded')"
    )
    subprocess.run(
        [sys.executable, "-c", program], cwd=Path(shop.__file__).parent, check=True, timeout=PATIENCE
    )
    found = with_temporal(
        temporal, lambda client: client.get_workflow_handle(workflow_id("preloaded")).describe()
    )
    assert found.status.name == "RUNNING"


def test_a_run_that_temporal_never_got_is_handed_over_by_a_worker(cluster, worker):
    cluster._service.enqueue(NewRun("orphan", cluster._validate_inputs({"ticket": "a"})))
    worker()
    assert cluster.result("orphan", PATIENCE).status == "ok"


def test_a_drained_worker_finishes_its_tool_and_another_does_the_rest(cluster, worker, shop_model):
    Path("hold a").touch()
    first, run_id = worker(), cluster.submit({"ticket": "a"})
    until(lambda: lines("entered"))
    first.drain()
    Path("hold a").unlink()
    assert first.process.wait(PATIENCE) == 0 and shop_model.calls_for("a") == ["act"]
    worker()
    assert cluster.result(run_id, PATIENCE).status == "ok"
    assert shop_model.calls_for("a") == ["act", "acted", "reply"] and lines("refunds") == ["a"]


@pytest.mark.parametrize("change", [{"SHOP_WORDS": "Write to"}, {"seed": "9"}], ids=["prompt", "setting"])
def test_a_worker_with_changed_code_leaves_a_run_under_way_alone(cluster, worker, shop_model, change, sql):
    shop_model.held.add(("a", "acted"))
    old, run_id = worker("--takeover", 2), cluster.submit({"ticket": "a"})
    until(lambda: "acted" in shop_model.calls_for("a"))
    old.kill()
    shop_model.held.clear()
    record = "SELECT * FROM spans WHERE run_id = ?"
    before = sql(record, run_id)
    changed = worker(env=change)
    until(lambda: "code that began it" in (cluster.get(run_id)["error"] or ""))
    assert cluster.kickoff({"ticket": "new"}).status == "ok"
    assert sql(record, run_id) == before and shop_model.calls_for("a") == ["act", "acted"]
    changed.drain()
    worker()
    assert cluster.result(run_id, PATIENCE).status == "ok"
    assert lines("refunds") == ["a", "new"]


def test_an_async_tool_that_blocks_does_not_look_like_a_dead_worker(cluster, worker):
    worker("--takeover", 4, env={"SHOP_BLOCKS": "6"})
    with pytest.raises(RunPaused) as pause:
        cluster.kickoff({"ticket": "close"})
    Journal().resolve(pause.value.run_id, "approve")
    until(lambda: lines("closing"))
    worker()
    assert cluster.result(pause.value.run_id, PATIENCE).status == "ok"


@pytest.mark.parametrize("mistake", ["crew", "journal"])
def test_a_worker_with_the_wrong_crew_or_journal_says_so_and_leaves_the_run(
    mistake, cluster, worker, postgres
):
    run_id = cluster.submit({"ticket": "a"})
    wrong = worker(target="shop:discreet") if mistake == "crew" else worker("--journal", postgres.url)
    until(lambda: {"crew": "is a run of 'shop'", "journal": "same journal"}[mistake] in wrong.log)
    wrong.drain()
    assert lines("entered") == []
    worker()
    assert cluster.result(run_id, PATIENCE).status == "ok"


def test_crews_with_no_names_have_queues_of_their_own(queue):
    queues = [Cluster(solo(None, description=words)).queue for words in ("Sum up.", "Translate.", "Sum up.")]
    assert queues[0] == queues[2] != queues[1]


def test_a_flow_gives_its_typed_value(shop, queue, worker):
    worker(target="shop:flow")
    value = Cluster(shop.flow, queue=queue).kickoff({"ticket": "a"})
    assert (value["reply"].text, value["seen"]) == ("Done: a", ["a"])


TYPED = """
import os
from crews import task
from shop import Reply, llm
from clearcrew import Crew, Step
from clearcrew.flow import Flow, start

def echo(order):
    return {"seen": repr(order), "order": order}

crew = Crew(name="typed", tasks=[task("reply", llm, "Reply to <{ticket}>", output_pydantic=Reply), Step(echo)])

class Echo(Flow):
    @start()
    def first(self):
        return echo(self.state["order"])

flow = Echo()

class Late(Flow):
    @start(read_only=True)
    def first(self):
        assert os.path.exists("ready")
        return echo(self.state["order"])

late = Late()
"""


@pytest.fixture
def typed(shop):
    Path("typed.py").write_text(TYPED)
    return runpy.run_path("typed.py")


@pytest.mark.parametrize("name", ["crew", "flow"])
def test_inputs_and_results_keep_their_types_on_the_way_to_a_worker_and_back(
    name, typed, shop, queue, worker
):
    order = {"on": date(2026, 3, 1), "sum": Decimal("1.10"), 7: (1, {2}), "reply": shop.Reply(text="x")}
    worker(target=f"typed.py:{name}")
    result = Cluster(typed[name], queue=queue).kickoff({"ticket": "a", "order": order})
    value = result.tasks_output[-1]._value if name == "crew" else result
    assert value["seen"] == repr(value["order"]) == repr(order)


def test_a_resumed_flow_still_has_its_inputs_types(typed, queue, worker):
    order, cluster = {"on": date(2026, 3, 1), 7: (1, {2})}, Cluster(typed["late"], queue=queue)
    worker(target="typed.py:late")
    with pytest.raises(RunFailed, match="AssertionError"):
        cluster.kickoff({"order": order}, "r")
    Path("ready").touch()
    assert cluster.kickoff(run_id="r") == {"seen": repr(order), "order": order}


def test_an_input_that_a_workers_code_cannot_get_is_refused_before_any_call(typed, queue, worker, shop_model):
    cluster = Cluster(typed["crew"], queue=queue)
    of_a_script = dataclasses.make_dataclass("ScriptOrder", ["n"])
    of_a_script.__module__ = "__main__"
    for order, said in [([SecretStr("x")], "cannot"), ([of_a_script(1)], "class of this script")]:
        with pytest.raises(SetupError, match=said):
            cluster.submit({"ticket": "a", "order": order})
    assert Journal().runs() == []
    worker(target="typed.py:crew")
    with pytest.raises(RunFailed, match="has not imported"):
        cluster.kickoff({"ticket": "a", "order": dataclasses.make_dataclass("Unheard", ["n"])(1)})
    assert shop_model.calls == []
    assert cluster.kickoff({"ticket": of_a_script(1), "order": 1}).status == "ok"  # a prompt needs no class


def test_eval_fans_out_with_the_models_that_it_compares(cli, worker, queue, sql):
    Path("cases.csv").write_text("ticket,expect_text\na,Done: a\nb,Done: b\nc,other\n")
    evaluate = "eval", "shop:crew", "cases.csv", "--workers", "--queue", queue
    assert "share a --budget" in cli(*evaluate, "--budget", "calls=5", code=2).stderr
    assert "same workers" in cli(*evaluate, "--vs", "shop:discreet", code=2).stderr
    pid = worker().process.pid
    report = json.loads(cli(*evaluate, "--vs", "model=other", "--allow", "refund", "--json").stdout)
    assert [round(side["metrics"]["text"]["accuracy"]["value"], 2) for side in report["sides"]] == [
        0.67,
        0.67,
    ]
    assert sorted(lines("entered")) == [f"{ticket} {pid}" for ticket in "aabbcc"]
    assert sql("SELECT model, count(*) FROM model_calls GROUP BY 1 ORDER BY 1") == [
        ("other", 9),
        ("scripted", 9),
    ]


def test_a_server_with_temporal_hands_its_runs_to_workers_and_needs_no_key(service, worker, queue):
    keyless = {"MODEL": "anthropic/claude-sonnet-4-5"}
    server = service("serve", "shop:crew", "--port", 0, "--queue", queue, env=keyless).ready()
    assert server.ask("GET", "/health") == {"status": "ok"}
    run, pid = server.start("a"), worker().process.pid
    with server.open("GET", f"/runs/{run['run_id']}/events") as response:
        result = json.loads(response.read().rpartition(b"data: ")[2])
    assert (result["type"], result["status"]) == ("result", "ok")
    paused = server.settled(server.start("close"))
    answer = {"decision": "approve"}
    assert server.ask("POST", f"/runs/{paused['run_id']}/resolve?wait=60", answer)["status"] == "ok"
    assert lines("entered") == [f"a {pid}"]


def test_the_code_in_the_docs_runs(service, queue, shop_model):
    page = (Path(__file__).parents[2] / "docs/workers.md").read_text(encoding="utf-8")
    Path("desk.py").write_text(f"from shop import crew\ncrew.name = {queue!r}")
    Path("page.py").write_text("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)))
    service("worker", "desk.py")
    done = subprocess.run([sys.executable, "page.py"], capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "Done" in done.stdout, done.stderr


def header_values(stream, name):
    """From what a client sent over one HTTP/2 connection."""
    import hpack

    decoder, at = hpack.Decoder(), 24
    while at + 9 <= len(stream):
        size, kind = int.from_bytes(stream[at : at + 3]), stream[at + 3]
        if kind == 1:
            yield dict(decoder.decode(bytes(stream[at + 9 : at + 9 + size]))).get(name)
        at += 9 + size


def test_temporal_is_reached_over_tls_with_an_api_key(cluster, worker, temporal, relay, cli):
    import trustme

    authority, context, sent = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    context.set_alpn_protocols(["h2"])
    address = f"localhost:{relay('127.0.0.1', temporal.port, ssl=context, sent=sent)}"
    env = {"CLEARCREW_TEMPORAL": address, "TEMPORAL_API_KEY": "the-temporal-key"}
    distrustful = worker(env=env)
    assert distrustful.process.wait(PATIENCE) == 2 and "Cannot use Temporal" in distrustful.log
    trusting = worker(env=env | {"TEMPORAL_TLS_SERVER_CA_CERT_PATH": "ca.pem"}).ready()
    assert cluster.kickoff({"ticket": "a"}).status == "ok"
    trusting.kill()
    assert {value for stream in sent for value in header_values(stream, "authorization")} == {
        "Bearer the-temporal-key"
    }
    assert "the-temporal-key" not in trusting.log + distrustful.log


def test_what_cannot_work_is_refused_before_a_run_is_recorded(shop, queue, cli, monkeypatch):
    assert "postgresql://" in cli("worker", "shop:crew", "--journal", "file.db", code=2).stderr
    with pytest.raises(SetupError, match="redact hook"):
        Cluster(shop.discreet, queue=queue).submit({"ticket": "card 4242"})
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "missing")
    assert "missing" in cli("submit", "shop:crew", "ticket=a", code=2).stderr
    assert Journal().runs() == []
