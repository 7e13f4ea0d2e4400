import os
import random
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from services import PATIENCE, lines, until

from clearcrew import Cluster, Journal
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._service.dev_cluster import PostgresServer, TemporalServer
from clearcrew.errors import RunFailed, RunPaused
from clearcrew.journal._rows import TABLES

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(600)]
QUICK = "--takeover", 5


def submit_all(cluster, tickets):
    run_sync(gather_limited(lambda ticket: cluster.asubmit({"ticket": ticket}, ticket), tickets, at_once=8))


def statuses():
    rows = Journal().sql("SELECT status, count(*) AS n FROM runs GROUP BY status")
    return Counter({row["status"]: row["n"] for row in rows})


def see_all_through(tickets, model):
    """Decides each doubt as a person would, by looking whether it happened. Gives how many there were."""
    doubts, deadline = 0, time.monotonic() + 400
    while statuses()["ok"] < len(tickets):
        assert time.monotonic() < deadline and not statuses()["failed"], (
            statuses(),
            Journal().runs(3, "failed"),
        )
        time.sleep(0.5)
        for run in Journal().runs(len(tickets), "paused"):
            [question], ticket = Journal().waiting(run["run_id"]), run["run_id"]
            assert question["for"] == "doubt"
            if any(
                psutil.pid_exists(int(pid))
                for whose, pid in map(str.split, lines("entered"))
                if whose == ticket
            ):
                until(lambda: ticket in lines("refunds"))  # noqa: B023  # its worker lives, and will finish it
            Journal().resolve(ticket, "happened" if ticket in lines("refunds") else "retry", "refunded")
            doubts += 1
    assert sorted(lines("refunds")) == sorted(tickets), "each side effect happens once"
    attempts = Journal().sql("SELECT run_id, status FROM model_calls")
    answered = Counter(row["run_id"] for row in attempts if row["status"] == "ok")
    in_flight = Counter(row["run_id"] for row in attempts if row["status"] != "ok")
    assert answered == dict.fromkeys(tickets, 3), "each call has one recorded reply"
    received = Counter(ticket for ticket, _ in model.calls)
    assert not received - answered - in_flight, "a call is repeated only if it was cut off in flight"
    until(lambda: not Journal()._store.query("SELECT 1 FROM _queue"))
    return doubts, sum((received - answered).values())


@pytest.mark.parametrize(("runs", "kills"), [(150, 3), pytest.param(1000, 10, marks=pytest.mark.slow)])
def test_runs_survive_workers_killed_at_random(runs, kills, cluster, worker, shop_model):
    shop_model.seconds, chance, at_once = 0.2, random.Random(1), 20
    tickets = [f"t{n}" for n in range(runs)]

    def start():
        return worker(*QUICK, "--at-once", at_once, env={"SHOP_TOOL_SECONDS": "0.2"})

    def replace(victim):
        victim.kill()
        workers[workers.index(victim)] = start()

    workers = [start() for _ in range(3)]
    shop_model.held.add(("t0", "acted"))
    submitting = threading.Thread(target=submit_all, args=(cluster, tickets))
    submitting.start()
    # A few random kills may miss every model call, so one more is aimed at a call that is held open.
    until(lambda: "acted" in shop_model.calls_for("t0"))
    replace(next(each for each in workers if f"t0 {each.process.pid}" in lines("entered")))
    shop_model.held.clear()
    for progress in sorted(chance.sample(range(20, runs * 4 // 5), kills)):
        until(lambda: len(lines("entered")) >= progress)  # noqa: B023
        busy = {int(line.split()[1]) for line in lines("entered")[-2:]}
        replace(chance.choice([each for each in workers if each.process.pid in busy] or workers))
    submitting.join()
    doubts, repeats = see_all_through(tickets, shop_model)
    print(f"{kills} random kills, {repeats} calls repeated, {doubts} tools in doubt")
    assert doubts > 0 and repeats > 0


POISONED = """
import os
from crews import agent, task
from clearcrew import LLM, Crew, tool

@tool(idempotent=True)
def refund(ticket: str):
    if ticket == "poison":
        os._exit(0)
    return "refunded"

crew = Crew(name="shop", tasks=[task("act", description="Act on <{ticket}>", agent=agent("A", LLM(), tools=[refund]))])
"""


@pytest.mark.slow
def test_a_run_that_kills_its_workers_fails_alone(cluster, worker, shop_model):
    Path("poisoned.py").write_text(POISONED)
    shop_model.held |= {("sound", "act"), ("poison", "act")}
    submit_all(cluster, ["sound", "poison"])
    for tries in (1, 2):
        victim = worker("--takeover", 3, target="poisoned.py")
        until(lambda: len(shop_model.calls) == 2 * tries)  # noqa: B023
        victim.kill()
    shop_model.held.clear()
    survivor = worker(target="poisoned.py")
    assert cluster.result("sound", PATIENCE).status == "ok"
    with pytest.raises(RunFailed, match="keeps killing its process"):
        cluster.result("poison", PATIENCE)
    assert survivor.process.poll() is None


def everything():
    return [Journal()._store.query(f"SELECT * FROM {table} ORDER BY 1, 2, 3") for table in TABLES.values()]


def test_a_worker_that_is_frozen_replaced_and_woken_can_neither_write_nor_start_a_tool(
    cluster, worker, shop_model
):
    shop_model.held |= {("calling", "act"), ("calling", "acted")}
    Path("hold paying").touch()
    frozen = worker(*QUICK)
    submit_all(cluster, ["calling", "paying"])
    until(lambda: shop_model.calls_for("calling") and lines("entered"))
    frozen.signal(signal.SIGSTOP)
    os.waitpid(frozen.process.pid, os.WUNTRACED)
    shop_model.held.remove(("calling", "act"))  # its reply, which asks for a refund, waits in the socket
    successor = worker()
    with pytest.raises(RunPaused, match="may or may not"):
        cluster.result("paying", PATIENCE)
    until(lambda: "acted" in shop_model.calls_for("calling"))
    until(lambda: len(Journal()._store.query("SELECT 1 FROM _queue")) == 1)
    before, calls = everything(), list(shop_model.calls)
    Path("hold paying").unlink()
    assert frozen.process.poll() is None
    frozen.signal(signal.SIGCONT)
    until(lambda: "paying" in lines("refunds") and "Run calling" in frozen.log and "Run paying" in frozen.log)
    frozen.drain()
    assert frozen.process.wait(PATIENCE) == 0
    assert everything() == before and shop_model.calls == calls
    assert sorted(lines("entered")) == [f"calling {successor.process.pid}", f"paying {frozen.process.pid}"]
    shop_model.held.clear()
    assert cluster.result("calling", PATIENCE).status == "ok"


@pytest.fixture
def other_host():
    """A network namespace, joined to this one by a cable that can be pulled."""
    name, net = f"cc{os.getpid()}", f"198.18.{os.getpid() % 256}"  # a range that is reserved for tests

    def ip(command):
        subprocess.run(["ip", *command.split()], check=True, capture_output=True)

    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
        pytest.skip("a network namespace needs root and iproute2")
    try:
        ip(f"link add {name} type veth peer name cable netns {name}")
        ip(f"addr add {net}.1/30 dev {name}")
        ip(f"-n {name} addr add {net}.2/30 dev cable")
        ip(f"-n {name} link set cable up")
        ip(f"link set {name} up")
        yield ["ip", "netns", "exec", name], f"{net}.1", lambda state: ip(f"link set {name} {state}")
    finally:
        subprocess.run(["ip", "link", "delete", name], capture_output=True)
        ip(f"netns delete {name}")


def test_a_worker_cut_off_from_the_network_is_replaced(
    other_host, relay, cluster, worker, shop_model, monkeypatch
):
    inside, host, set_cable = other_host

    def relayed(name, prefix=""):
        port = urlsplit(prefix + os.environ[name]).port
        return os.environ[name].replace(f"127.0.0.1:{port}", f"{host}:{relay(host, port)}")

    env = {name: relayed(name) for name in ("CLEARCREW_JOURNAL", "OPENAI_BASE_URL")}
    env |= {"CLEARCREW_TEMPORAL": relayed("CLEARCREW_TEMPORAL", "//"), "no_proxy": "*", "NO_PROXY": "*"}
    shop_model.held.add(("a", "act"))
    remote = worker(*QUICK, inside=inside, env=env).ready()
    run_id = cluster.submit({"ticket": "a"})
    until(lambda: shop_model.calls)
    set_cable("down")
    shop_model.held.clear()
    successor = worker()
    assert cluster.result(run_id, PATIENCE).status == "ok"
    assert remote.process.poll() is None
    before = everything()
    set_cable("up")
    until(lambda: f"Run {run_id}" in remote.log)
    remote.drain()
    assert remote.process.wait(PATIENCE) == 0
    assert everything() == before and lines("entered") == [f"a {successor.process.pid}"]


@pytest.mark.parametrize("runs", [60, pytest.param(150, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", [PostgresServer, TemporalServer])
def test_a_server_that_crashes_under_load_loses_no_run(
    kind, runs, start_server, shop, queue, worker, shop_model, monkeypatch
):
    shop_model.seconds, tickets = 0.1, [f"t{n}" for n in range(runs)]
    with start_server(kind) as server:
        monkeypatch.setenv(
            *(
                ("CLEARCREW_JOURNAL", server.url)
                if kind is PostgresServer
                else ("CLEARCREW_TEMPORAL", server.address)
            )
        )
        cluster = Cluster(shop.crew, queue=queue)
        submit_all(cluster, tickets[:-10])  # before any worker starts, so that the crash finds a backlog
        workers = [worker(*QUICK, "--at-once", 10) for _ in range(2)]
        for each in workers:
            each.ready()
        until(lambda: len(lines("refunds")) >= 20)
        server.stop(abruptly=True)
        late = threading.Thread(target=submit_all, args=(cluster, tickets[-10:]))
        late.start()
        time.sleep(6)  # an outage that outlasts the takeover time
        server.start()
        late.join()
        see_all_through(tickets, shop_model)
        assert [each.process.poll() for each in workers] == [None, None]


@pytest.mark.parametrize("limit", ["max_rpm", "max_tpm"])
def test_a_rate_limit_holds_across_workers_as_the_model_server_counts(limit, cluster, worker, shop_model):
    minute, most = 2, {"max_rpm": 12, "max_tpm": 1000}[limit]
    env = {"SHOP_MINUTE": str(minute), limit: str(most), "max_tokens": "80"}
    for each in [worker("--at-once", 2, env=env) for _ in range(3)]:
        each.ready()
    cluster.kickoff_for_each({"ticket": f"{n} " + "word " * 40} for n in range(14))
    assert len({line.split()[-1] for line in lines("entered")}) > 1
    arrivals = [(at, 1 if limit == "max_rpm" else tokens) for at, tokens in shop_model.arrivals]
    busiest = max(sum(n for at, n in arrivals if start <= at < start + minute) for start, _ in arrivals)
    assert most / 4 < busiest <= most < sum(n for _, n in arrivals) / 3
