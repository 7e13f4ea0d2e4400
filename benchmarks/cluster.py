"""Runs a second on one, two and three workers against a slow scripted model, and the time to take a run over.

It starts its own PostgreSQL and Temporal on loopback, and is also the crew that its workers import.
"""

import argparse
import asyncio
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from clearcrew import Agent, Cluster, Crew, Task
from clearcrew._service.dev_cluster import PostgresServer, TemporalServer
from clearcrew.testing import Asked, ScriptedModel, call_tool


def look_up(order: str) -> str:
    """How an order stands."""
    return "shipped"


clerk = Agent(role="Clerk", goal="Answer tickets", backstory="You work in a shop.", tools=[look_up])
writer = Agent(role="Writer", goal="Write replies", backstory="You work in a shop.")
crew = Crew(
    name="bench",
    tasks=[
        Task(name="find", description="Look into: {ticket}", expected_output="The facts.", agent=clerk),
        Task(name="reply", description="Reply to: {ticket}", expected_output="A reply.", agent=writer),
    ],
)


def until(is_so: Callable[[], object]) -> None:
    while not is_so():
        time.sleep(0.01)


@contextlib.contextmanager
def workers(count: int, *options: object) -> Iterator[list[subprocess.Popen[str]]]:
    command = [sys.executable, "-m", "clearcrew", "worker", __file__, *map(str, options)]
    with contextlib.ExitStack() as stack:
        started = []
        for _ in range(count):
            log = stack.enter_context(tempfile.NamedTemporaryFile("w+"))
            started.append(process := subprocess.Popen(command, stderr=log, text=True))
            stack.callback(process.wait)
            stack.callback(process.terminate)
            until(lambda: "Working on" in Path(log.name).read_text())  # noqa: B023
        yield started


def cpu_seconds(*pids: int) -> float:
    family = [each for pid in pids for each in (psutil.Process(pid), *psutil.Process(pid).children())]
    return sum(sum(process.cpu_times()[:2]) for process in family)


def throughput(cluster: Cluster, count: int, at_once: int, runs: int, servers: list[int]) -> list[float]:
    """Runs a second, from the first submission to the last result, and then each part's CPU ms a run."""
    with workers(count, "--at-once", at_once) as started:
        parts = [[process.pid for process in started], *([pid] for pid in servers)]
        before, began = [cpu_seconds(*pids) for pids in parts], time.perf_counter()
        results = cluster.kickoff_for_each({"ticket": f"Where is order {n}?"} for n in range(runs))
        seconds = time.perf_counter() - began
        assert all(result.status == "ok" for result in results)
        spent = [cpu_seconds(*pids) - start for pids, start in zip(parts, before, strict=True)]
    return [runs / seconds, *(cpu * 1000 / runs for cpu in spent)]


def takeover(cluster: Cluster, model: ScriptedModel, silence: float) -> float:
    """Seconds from kill -9 in mid-call until the model gets that call again from another worker."""
    with workers(1, "--takeover", silence) as [victim]:
        model.requests.clear()
        run_id = cluster.submit({"ticket": "Hold on."})
        until(lambda: model.requests)
        with workers(1, "--takeover", silence):
            victim.kill()
            killed = time.perf_counter()
            until(lambda: len(model.requests) > 1)
            seconds = time.perf_counter() - killed
            cluster.cancel(run_id)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=2.0, help="Seconds a call. A run has three.")
    parser.add_argument("--at-once", type=int, default=20, help="Runs at a time on each worker.")
    parser.add_argument("--waves", type=int, default=8, help="Runs for each place on a worker.")
    parser.add_argument("--trials", type=int, default=5, help="Of each takeover.")
    options = parser.parse_args()

    async def script(asked: Asked) -> object:
        await asyncio.sleep(3600 if "Hold on." in asked.text else options.latency)
        return call_tool("look_up", order="7") if asked.tools and asked.turn == 1 else "It has shipped."

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o711)
        postgres = stack.enter_context(PostgresServer(folder))
        temporal = stack.enter_context(TemporalServer(folder))
        model = stack.enter_context(ScriptedModel(script))
        os.environ.update(CLEARCREW_JOURNAL=postgres.url, CLEARCREW_TEMPORAL=temporal.address)
        os.environ.update(MODEL=model.model, OPENAI_BASE_URL=model.base_url, OPENAI_API_KEY="scripted")
        cluster, servers, alone = Cluster(crew), [postgres.pid, temporal.pid], 0.0
        for count in (1, 2, 3):
            places = count * options.at_once
            rate, *cpu = throughput(cluster, count, options.at_once, places * options.waves, servers)
            alone, ideal = alone or rate, places / (3 * options.latency)
            print(
                f"{count} workers: {rate:.1f} runs/s, {rate / alone:.2f} times one worker, {rate / ideal:.0%} of "
                "what the model allows. CPU ms a run: workers {:.0f}, PostgreSQL {:.0f}, Temporal {:.0f}".format(
                    *cpu
                )
            )
        for silence in (10, 4) if options.trials else ():
            times = [takeover(cluster, model, silence) for _ in range(options.trials)]
            middle = statistics.median(times)
            print(
                f"--takeover {silence}: {middle:.1f} s, {middle / silence:.2f} times the setting "
                f"({min(times):.1f} to {max(times):.1f} s)"
            )


if __name__ == "__main__":
    main()
