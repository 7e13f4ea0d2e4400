"""One run's trouble, or one client's, stays its own."""

import asyncio
import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from crews import solo
from services import PATIENCE, lines, until

from clearcrew import Journal, record
from clearcrew._service.http.events import EventFeeds, EventPoller
from clearcrew._service.http.watcher import QueueWatcher
from clearcrew.journal import JournalReader, NeedsIsolation, RunQueue, RunRequest, RunRow, submit_run
from clearcrew.testing import ScriptedModel

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends signals")

RISKY = """
import asyncio, multiprocessing, os, signal, time
from clearcrew import Crew, Step
from clearcrew.flow import Flow, start

def work(ticket):
    print(ticket, os.getpid(), file=open("entered", "a"), flush=True)
    while os.path.exists(f"hold {ticket}"):
        time.sleep(0.01)
    if ticket == "poison":
        os.kill(os.getpid(), signal.SIGKILL)
    if ticket == "fork":
        child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[20])
        child.start()
        time.sleep(0.3)
        child.terminate()
        child.join()
        return f"exit code {child.exitcode}"
    return ticket

crew = Crew(name="risky", tasks=[Step(work, idempotent=True)])

async def leave():
    raise SystemExit

class Quitter(Flow):
    @start()
    async def first(self):
        kind = {"exit": SystemExit, "interrupt": KeyboardInterrupt, "odd": BaseException}.get(self.state["ticket"])
        if kind:
            raise kind("no more")
        if self.state["ticket"] == "exit in a task":
            await asyncio.create_task(leave())
        return "stayed"

flow = Quitter()
"""


@pytest.fixture
def serve(service):
    Path("risky.py").write_text(RISKY)
    return lambda *more, target="risky.py:crew", **options: service(
        "serve", target, "--port", 0, *more, **options
    ).ready()


def processes_of(ticket):
    return [int(pid) for whose, pid in map(str.split, lines("entered")) if whose == ticket]


def test_a_run_that_kills_the_server_gets_its_own_process_and_fails_alone(serve):
    for ticket in ("sound", "poison"):
        Path(f"hold {ticket}").touch()
    server = serve()
    sound, poison = server.start("sound"), server.start("poison")
    for tries in (1, 2):
        until(lambda: len(lines("entered")) == 2 * tries)  # noqa: B023
        Path("hold poison").unlink()
        server.process.wait(PATIENCE)
        Path("hold poison").touch()
        server = serve()
    Path("hold sound").unlink()
    assert server.settled(sound)["status"] == "ok"
    assert server.settled(server.start("new"))["raw"] == "new"
    Path("hold poison").unlink()
    failed = server.settled(poison)
    assert failed["status"] == "failed" and "killed by SIGKILL" in failed["error"]
    assert (len(processes_of("sound")), len(processes_of("poison"))) == (3, 5)
    assert processes_of("new") == [server.process.pid]

    # Resumed, it is kept apart from the start, and its process stops with the server.
    Path("hold poison").touch()
    server.ask("POST", f"/runs/{poison['run_id']}/resume")
    [child] = until(lambda: processes_of("poison")[5:])
    assert psutil.Process(child).ppid() == server.process.pid
    assert server.ask("POST", f"/runs/{poison['run_id']}/cancel")["status"] == "cancelled"
    server.drain()
    assert server.process.wait(PATIENCE) == 0 and not psutil.pid_exists(child)


MOUNTED = """
import sys, time
from starlette.testclient import TestClient
from clearcrew import Journal
from clearcrew.server import create_app
from risky import crew

with TestClient(create_app(crew)) as client:
    for ticket in sys.argv[1:]:
        client.post("/runs", json={"inputs": {"ticket": ticket}})
    while any(run["status"] not in ("ok", "failed") for run in Journal().runs()):
        time.sleep(0.02)
"""


def test_in_a_mounted_app_a_run_that_kills_the_server_fails_alone():
    Path("risky.py").write_text(RISKY)
    Path("mounted.py").write_text(MOUNTED)
    Path("hold sound").touch()
    for tries, tickets in [(1, ["sound", "poison"]), (2, [])]:
        Path("hold poison").touch()
        server = subprocess.Popen([sys.executable, "mounted.py", *tickets])
        until(lambda: len(lines("entered")) == 2 * tries)  # noqa: B023
        Path("hold poison").unlink()
        server.wait(PATIENCE)
    Path("hold sound").unlink()
    codes = [subprocess.run([sys.executable, "mounted.py"], check=False).returncode for _ in range(4)]
    assert codes == [-9, -9, -9, 0]
    assert [run["status"] for run in Journal().runs()] == ["failed", "ok"]


def test_a_run_that_gets_further_between_crashes_is_isolated_but_not_failed():
    queue = RunQueue(Journal(), "q")
    entry = submit_run(queue, RunRequest(RunRow(0, "run", "crew", "queued", 0), "{}", ""), None).entry
    for n in range(10):
        queue.drop(queue.acquire("run", entry.entry_id, is_isolated=True))
        step = "INSERT INTO _spans (run, n, digest, output) VALUES (?, ?, 'd', 1)"
        Journal()._store.query(step, [entry.run, n])
    with pytest.raises(NeedsIsolation):
        queue.acquire("run", entry.entry_id)


def test_the_cause_of_a_crash_is_kept_though_the_dead_process_s_claim_outlasts_it():
    queue = RunQueue(Journal(), "q")
    entry = submit_run(queue, RunRequest(RunRow(0, "run", "crew", "queued", 0), "{}", ""), None).entry
    while lease := queue.acquire("run", entry.entry_id, is_isolated=True):
        assert queue.record_crash("run", entry.entry_id, "It was killed.")
        queue.drop(lease)
    assert "It was killed." in queue.find("run").row.error


def test_an_exception_that_would_end_a_program_ends_only_its_run(serve):
    server = serve(target="risky.py:flow")
    statuses = [
        server.settled(server.start(each))["status"]
        for each in ("exit", "interrupt", "odd", "exit in a task", "sound")
    ]
    assert statuses == ["failed"] * 4 + ["ok"]


def test_a_step_can_terminate_a_process_that_it_has_forked(serve):
    server = serve()
    assert server.settled(server.start("fork"))["raw"] == "exit code -15"


@pytest.mark.sqlite
def test_a_server_whose_journal_is_deleted_refuses_runs_and_says_so(serve):
    server = serve()
    assert server.settled(server.start("before"))["status"] == "ok"
    shutil.rmtree(".clearcrew")
    for _ in range(5):
        server.start("after", status=503)
    assert server.ask("GET", "/health", status=503) == {"status": "unavailable"}
    assert processes_of("after") == [] and server.log.count("deleted") == 1


def test_a_queued_run_is_due_although_the_clock_was_set_back(monkeypatch):
    queue = RunQueue(Journal(), "q")
    submit_run(queue, RunRequest(RunRow(0, "run", "crew", "queued", 0), "{}", ""), None, delay=10)
    assert queue.due(1, longest_delay=10) == []
    monkeypatch.setattr("time.time", lambda now=time.time: now() - 3600)
    assert [entry.run_id for entry in queue.due(1, longest_delay=10)] == ["run"]


def test_clients_beyond_the_limit_on_open_files_neither_fail_a_run_nor_lock_others_out(service, shop_model):
    limited = ["sh", "-c", 'ulimit -n 128 && exec "$@"', "sh"]
    server = service("serve", "shop:crew", "--port", 0, inside=limited).ready()
    address = urlsplit(server.url)
    shop_model.held.add(("held", "act"))
    held = server.start("held")
    with contextlib.ExitStack() as stack:

        def connect(path=None):
            client = stack.enter_context(socket.create_connection((address.hostname, address.port), PATIENCE))
            if path:
                client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            return stack.enter_context(client.makefile("rb"))

        streams = [connect(f"/runs/{held['run_id']}/events") for _ in range(130)]
        codes = [stream.readline().split()[1] for stream in streams]
        assert (codes.count(b"200"), codes.count(b"503")) == (48, 82)
        server.ask("POST", "/runs?wait=60", {"inputs": {"ticket": "refused"}}, status=503)
        for _ in range(20):
            connect()  # and says nothing
        assert server.ask("GET", "/health") == {"status": "ok"}
        run = server.start("new")
        until(lambda: server.ask("GET", f"/runs/{run['run_id']}")["status"] == "ok")
        shop_model.held.clear()
        last = next(line for line in streams[codes.index(b"200")] if b'"type": "result"' in line)
    assert json.loads(last.removeprefix(b"data: "))["status"] == "ok"
    assert len(Journal().runs()) == 2 and len(server.log) < 2000


@pytest.fixture
def rows_read(monkeypatch):
    """How many rows each query on the journal has given."""
    store, counts = Journal()._store, []
    query = store.query

    def count(*arguments):
        counts.append(len(rows := query(*arguments)))
        return rows

    monkeypatch.setattr(store, "query", count)
    return counts


def add_spans(run, numbers, status="ok"):
    store = Journal()._store
    with store.transaction():
        for n in numbers:
            store.query(
                "INSERT INTO _spans (run, n, span_id, parent_id, kind, name, started, status) "
                "VALUES (?, ?, ?, 'root', 'call', 'model', 0, ?)",
                [run.row.run, n, str(n), status],
            )


def test_following_a_run_costs_no_more_as_the_run_grows_and_misses_nothing(rows_read):
    def most_rows_for_one_event(first):
        costs = []
        for n in range(first, first + 12):
            add_spans(run, [n])
            rows_read.clear()
            assert [event.span_id for event in poller.poll()[0]] == [str(n), str(n)]
            costs.append(sum(rows_read))
        return max(costs)

    with record("job", run_id="run"):
        run = JournalReader(Journal()).find("run")
        poller = EventPoller(run)
        add_spans(run, [100], "running")
        add_spans(run, range(1000, 1200))
        poller.poll()
        small = most_rows_for_one_event(2000)
        add_spans(run, range(3000, 5000))
        poller.poll()
        assert most_rows_for_one_event(6000) == small
        add_spans(run, [2500])  # committed after spans that were numbered later
        assert [event.span_id for _ in range(12) for event in poller.poll()[0]] == ["2500", "2500"]
        add_spans(run, [5500])
    events, result = poller.poll()
    assert [event.span_id for event in events] == ["5500", "5500"] and result.status == "ok"


def test_the_clients_of_one_run_share_their_reads(rows_read):
    solo(ScriptedModel("x")).kickoff(run_id="run")
    run = JournalReader(Journal()).find("run")

    async def follow(clients):
        feeds = EventFeeds(QueueWatcher(RunQueue(Journal(), "q")))

        async def read():
            return b"".join([chunk async for chunk in feeds.stream(run)])

        rows_read.clear()
        return set(await asyncio.gather(*(read() for _ in range(clients)))), len(rows_read)

    [stream], _ = alone = asyncio.run(follow(1))
    assert asyncio.run(follow(30)) == alone and b"event: result" in stream
