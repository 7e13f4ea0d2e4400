"""CPU time, peak memory and journal size of a job at ten times its usual size, on a scripted model.

python benchmarks/growth.py [JOB...]

Redaction, `watch` and a listener are always on. docs/performance.md has the method.
"""

import asyncio
import gc
import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import tracemalloc
import types
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from clearcrew import LLM, Agent, Crew, Journal, Task
from clearcrew._cli import cli
from clearcrew.events import BaseEvent, crewai_event_bus
from clearcrew.flow import Flow, listen, start
from clearcrew.testing import Asked, ScriptedModel, call_tool

TERM = "Ombudsman"
TICKET = f"Card 4000123412341234 was charged twice. I shall write to the {TERM}."
CLIENTS = 4  # that follow each served run
RUNS_AT_ONCE = 20


def passage(length: int) -> str:
    """Text that no two calls share, so that the journal cannot store it once for both."""
    return " ".join(re.findall(".{1,7}", os.urandom(length * 7 // 16).hex()))


# The jobs. Each gives a crew or a flow's class, and its inputs.


def journal() -> Journal:
    return Journal("journal.db", redact=lambda text: re.sub(r"\b\d{16}\b", "[card]", text))


def clerk(**options: Any) -> Agent:
    return Agent(role="Clerk", goal="Help", backstory="You are careful.", llm=LLM(), **options)


def crew_of(tasks: list[Task]) -> Crew:
    return Crew(name="growth", tasks=tasks, journal=journal(), watch=[TERM])


def rows(size: int) -> tuple[Crew, dict[str, Any]]:
    description = "Label each, by this policy: {policy}"
    label = Task(description=description, expected_output="A label.", agent=clerk(), for_each="rows")
    report = Task(description="Sum up the labels.", expected_output="A line.", agent=clerk(), reads=[])
    inputs = {"rows": [f"{TICKET} {passage(400)}" for _ in range(size)], "policy": passage(20_000)}
    return crew_of([label, report]), inputs


def turns(size: int) -> tuple[Crew, dict[str, Any]]:
    def read(page: int) -> str:
        """Read a page."""
        return passage(1000)

    agent = clerk(tools=[read], max_iter=size + 1)
    task = Task(description=f"Read {size} pages on: {{ticket}}", expected_output="A line.", agent=agent)
    return crew_of([task]), {"ticket": TICKET}


def tasks(size: int) -> tuple[Crew, dict[str, Any]]:
    agent, chain = clerk(), []
    for n in range(size):
        description = "Go on from there." if chain else "Answer: {ticket}"
        chain.append(
            Task(
                name=f"task{n}",
                description=description,
                expected_output="A line.",
                agent=agent,
                context=chain[-1:],
                reads=[] if chain else None,
            )
        )
    return crew_of(chain), {"ticket": TICKET}


def flow_steps(size: int) -> tuple[type[Flow], dict[str, Any]]:
    """Each method kicks off a crew, and adds its answer to a list in the state."""
    crew, _ = tasks(1)

    def method(name: str) -> Callable[[Flow], None]:
        def answer(self: Flow) -> None:
            reply = crew.kickoff({"ticket": f"{name}: {TICKET}"}).raw
            self.state.setdefault("replies", []).append({"by": name, "text": reply})

        answer.__name__ = name
        return answer

    members = {"journal": journal(), "step0": start()(method("step0"))}
    members |= {f"step{n}": listen(f"step{n - 1}")(method(f"step{n}")) for n in range(1, size)}
    return types.new_class("Growth", (Flow,), exec_body=lambda body: body.update(members)), {}


class Job(NamedTuple):
    build: Callable[[int], tuple[Any, dict[str, Any]]]
    usual_size: int
    is_many_runs: bool = False


JOBS = {
    "rows": Job(rows, 1_000),
    "turns": Job(turns, 25),
    "tasks": Job(tasks, 50),
    "flow steps": Job(flow_steps, 50),
    "runs": Job(lambda size: tasks(2), 30, is_many_runs=True),
}


# The measured process


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    journal_bytes: int
    passes: int


def journal_bytes() -> int:
    with closing(sqlite3.connect("journal.db")) as db:
        return db.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()[0]


def measure(work: Callable[[], None]) -> Cost:
    """The first pass pays for start-up. Memory has a pass of its own, since tracing it is slow."""
    work()
    before, times = journal_bytes(), []
    while len(times) < 5 and sum(times) < 2:
        gc.collect()
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    stored = (journal_bytes() - before) // len(times)
    gc.collect()
    tracemalloc.start()
    work()
    return Cost(sum(times) / len(times), tracemalloc.get_traced_memory()[1], stored, len(times) + 2)


def repeat(run: Callable[[], None], job: Job, size: int) -> None:
    if not job.is_many_runs:
        run()
        return

    def run_and_list(_: int) -> None:
        run()
        assert journal().runs()

    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        list(pool.map(run_and_list, range(size)))


def run_in_program(target: Any, inputs: dict[str, Any]) -> None:
    async def stream() -> str:
        async for event in target.stream(inputs):
            last = event
        return last.result.status

    if isinstance(target, Crew):
        assert asyncio.run(stream()) == "ok"
    else:  # a flow has no stream()
        flow = target()
        flow.kickoff(inputs)
        assert flow.status == "ok"


def run_on_server(url: str, inputs: dict[str, Any]) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    body, headers = json.dumps({"inputs": inputs}).encode(), {"Content-Type": "application/json"}
    with opener.open(urllib.request.Request(f"{url}/runs", body, headers)) as response:
        run_id = json.load(response)["run_id"]

    def follow(_: int) -> str:
        with opener.open(f"{url}/runs/{run_id}/events") as events:
            for line in events:
                if line.startswith(b"data:"):
                    last = line
        return json.loads(last.removeprefix(b"data:"))["status"]

    with ThreadPoolExecutor(CLIENTS) as pool:
        assert set(pool.map(follow, range(CLIENTS))) == {"ok"}


def measure_here(name: str, way: str, size: int) -> None:
    job = JOBS[name]
    target, inputs = job.build(size)
    crewai_event_bus.on(BaseEvent)(lambda source, event: None)
    if way == "program":
        print(json.dumps(measure(lambda: repeat(lambda: run_in_program(target, inputs), job, size))))
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def be_the_clients() -> None:
        try:
            wait_for_port(port)
            url = f"http://127.0.0.1:{port}"
            cost = measure(lambda: repeat(lambda: run_on_server(url, inputs), job, size))
            print(json.dumps(cost), file=sys.__stdout__, flush=True)
        except Exception:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    sys.modules["growth_target"] = types.SimpleNamespace(crew=target)
    Path("served.py").write_text("from growth_target import crew\n")
    threading.Thread(target=be_the_clients, daemon=True).start()
    cli(["serve", "served.py:crew", "--port", str(port), "--max-body", str(2**26)])


def wait_for_port(port: int) -> None:
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port)).close()
        except ConnectionRefusedError:
            time.sleep(0.02)


# The parent: the model, and the table


class Provider:
    def __init__(self) -> None:
        self.model = ScriptedModel(self.reply)
        self.bytes_received = 0

    async def reply(self, asked: Asked) -> Any:
        self.model.requests.clear()
        self.bytes_received += len(asked.raw)
        if asked.schema:
            return {
                "items": [{"id": int(n), "result": TERM} for n in re.findall(r'<item id="(\d+)', asked.last)]
            }
        if asked.tools and asked.turn <= int(re.search(r"Read (\d+)", asked.messages[1]["content"])[1]):
            return call_tool("read", page=asked.turn)
        return f"{TERM} {passage(500)}"

    def sample(self, name: str, way: str, size: int) -> list[float]:
        """Bytes sent to the model, CPU seconds, peak bytes and journal bytes, for one pass in a fresh process."""
        self.bytes_received = 0
        settings = {"MODEL": "scripted", "OPENAI_BASE_URL": self.model.base_url, "OPENAI_API_KEY": "scripted"}
        environment = {key: value for key, value in os.environ.items() if not key.startswith("CLEARCREW_")}
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, os.path.abspath(__file__), "--measure", name, way, str(size)]
            done = subprocess.run(
                command, cwd=scratch, env=environment | settings, capture_output=True, text=True
            )
        if done.returncode:
            sys.exit(f"{name} at {size} failed:\n{done.stderr[-3000:]}")
        cost = Cost(*json.loads(done.stdout.splitlines()[-1]))
        return [self.bytes_received / cost.passes, cost.seconds, cost.peak_bytes, cost.journal_bytes]


def print_table(names: list[str]) -> None:
    provider = Provider()
    print("| Job | Size | Run by | Sent to the model | CPU time | Peak memory | Journal |")
    print("| --- | --- | --- | ---: | ---: | ---: | ---: |")
    for name in names:
        usual = JOBS[name].usual_size
        for way in "program", "serve":
            small, large = (provider.sample(name, way, size) for size in (usual, usual * 10))
            totals = (
                f"{large[0] / 1e6:.1f} MB",
                f"{large[1]:.2f} s",
                *(f"{n / 1e6:.1f} MB" for n in large[2:]),
            )
            cells = [f"{b / a:.1f}× ({total})" for a, b, total in zip(small, large, totals, strict=True)]
            print(f"| {name} | {usual:,} to {usual * 10:,} | {way} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure_here(sys.argv[2], sys.argv[3], int(sys.argv[4]))
    elif unknown := set(sys.argv[1:]) - set(JOBS):
        sys.exit(f"There is no job {min(unknown)!r}. The jobs are: {', '.join(JOBS)}.")
    else:
        print_table(sys.argv[1:] or list(JOBS))
