"""A batch under a provider's rate limit: its time against the least that the limit allows, and the share refused.

By default the library's pacing runs on a simulated clock, against limits a minute. With --http the whole library
runs, with default settings, against a server on loopback whose windows last seconds.
"""

import argparse
import asyncio
import heapq
import itertools
import math
import random
import re
import statistics
import tempfile
import time
from collections import deque
from typing import NamedTuple

from clearcrew import Agent, Crew, Task
from clearcrew._runtime.pacing import Pacer
from clearcrew.testing import Answer, ScriptedModel

AT_ONCE = 16
HINTS = "exact", "seconds", "none"  # "seconds" is rounded up, as Retry-After is


class Case(NamedTuple):
    kind: str  # "fixed", "sliding", "bucket" or "concurrency"
    counts: str  # "requests", "tokens", or "refused too"
    hint: str
    size: int  # calls in a window, or at once
    window: float
    calls: int
    reply: float  # seconds, on average
    at_once: int = AT_ONCE


class Limit:
    def __init__(self, case: Case, phase: float) -> None:
        self._case, self._phase = case, phase
        self._held: deque[tuple[float, float]] = deque()  # until when, and how much
        self._level, self._filled = float(case.size), 0.0

    def ask(self, now: float, cost: float, reply: float) -> float:
        """0 if the call is accepted, and else the seconds until it would be."""
        case = self._case
        is_charged = case.counts == "refused too"
        if case.kind == "bucket":
            rate = case.size / case.window
            self._level, self._filled = min(case.size, self._level + (now - self._filled) * rate), now
            if self._level >= cost - 1e-9:
                self._level -= cost
                return 0
            self._level = max(self._level - cost * is_charged, -case.size)
            return (cost - self._level) / rate

        self._held = deque(each for each in self._held if each[0] > now + 1e-9)
        fits = sum(size for _, size in self._held) + cost <= case.size
        if fits or is_charged:
            window_ends = (
                math.floor((now + self._phase) / case.window + 1e-9) + 1
            ) * case.window - self._phase
            until = {"fixed": window_ends, "sliding": now + case.window, "concurrency": now + reply}
            self._held.append((until[case.kind], cost))
        if fits:
            return 0
        held = sorted(self._held)
        while sum(size for _, size in held) + cost > case.size:
            frees, _ = held.pop(0)
        return frees - now


class Work(NamedTuple):
    case: Case
    phase: float
    costs: list[float]
    replies: list[float]

    def least_time(self) -> float:
        """The time of a client that knows the limit, sends in order, and is never refused."""
        limit = Limit(self.case._replace(counts="requests"), self.phase)
        free, now = [0.0] * self.case.at_once, 0.0
        for cost, reply in zip(self.costs, self.replies, strict=True):
            now = max(now, heapq.heappop(free))
            while wait := limit.ask(now, cost, reply):
                now += wait
            heapq.heappush(free, now + reply)
        return max(free)


def make_work(case: Case, seed: int) -> Work:
    chance = random.Random(seed)
    costs = [chance.uniform(0.3, 1.7) if case.counts == "tokens" else 1 for _ in range(case.calls)]
    replies = [case.reply * chance.uniform(0.7, 1.3) for _ in range(case.calls)]
    return Work(case, chance.uniform(0, 0.8 * case.window), costs, replies)


def hint_for(case: Case, wait: float) -> float | None:
    return {"exact": wait, "seconds": math.ceil(wait), "none": None}[case.hint]


def simulate(work: Work, travel: float = 0.05) -> tuple[float, int]:
    """The time and the refusals. A request and its response each take about `travel` seconds."""
    case, chance, order = work.case, random.Random(0), itertools.count()
    limit, pacer = Limit(case, work.phase), Pacer(0)
    unstarted = iter(range(case.calls))
    line, events, now, refused = list(itertools.islice(unstarted, case.at_once)), [], 0.0, 0
    while line or events:
        while line and not (delay := pacer.delay(now, len(line))):
            pacer.note_sent(permit := pacer.issue(now))
            arrives = now + travel * chance.uniform(0.8, 1.2)
            heapq.heappush(events, (arrives, next(order), heapq.heappop(line), permit, None))
        if line and not (events and events[0][0] <= now + delay):
            now += delay + 1e-4
            continue
        now, _, call, permit, wait = heapq.heappop(events)
        if wait is None:
            wait = limit.ask(now, work.costs[call], work.replies[call])
            returns = now + travel + (0 if wait else work.replies[call])
            heapq.heappush(events, (returns, next(order), call, permit, wait))
        elif wait:
            refused += 1
            pacer.note_refused(permit, now, hint_for(case, wait), 60)
            heapq.heappush(line, call)
        else:
            pacer.note_ended(permit)
            line += itertools.islice(unstarted, 1)
    return now, refused


async def serve(work: Work, shape: str, journal: str) -> tuple[float, int]:
    """The same, over HTTP. The clock starts with the first request."""
    case, limit, times = work.case, Limit(work.case, work.phase), []

    async def script(asked):
        times.append(time.monotonic())
        call = int(re.findall(r"row-(\d+)", asked.last)[-1])
        if wait := limit.ask(times[-1] - times[0], work.costs[call], work.replies[call]):
            hint = hint_for(case, wait)
            return Answer("Slow down", status=429, headers={"retry-after": str(hint)} if hint else {})
        await asyncio.sleep(work.replies[call])
        ids = re.findall(r'id="(\d+)"', asked.last)
        return {"items": [{"id": int(n), "result": "ok"} for n in ids]} if ids else "ok"

    rows = [f"row-{n}" for n in range(case.calls)]
    with ScriptedModel(script) as model:
        agent = Agent(role="Analyst", goal="Label", backstory="", llm=model)
        if shape == "for_each":
            task = Task(
                description="Label.", expected_output="A label.", agent=agent, for_each="rows", batch_size=1
            )
            await Crew(tasks=[task], journal=journal).akickoff({"rows": rows})
        else:
            crew = Crew(
                tasks=[Task(description="{row}", expected_output="A label.", agent=agent)], journal=journal
            )
            if shape == "kickoff_for_each":
                await crew.akickoff_for_each([{"row": row} for row in rows])
            else:
                await asyncio.gather(*(crew.akickoff({"row": row}) for row in rows))
        return time.monotonic() - times[0], len(times) - case.calls


def cell(outcomes: list[tuple[Work, float, int]]) -> str:
    ratios = [seconds / work.least_time() for work, seconds, _ in outcomes]
    refused = statistics.mean(n / (n + work.case.calls) for work, _, n in outcomes)
    return f"{statistics.mean(ratios):.2f} ({max(ratios):.2f}), {refused:.0%}"


def rows() -> list[tuple[str, str]]:
    kinds = itertools.product(["fixed", "sliding", "bucket"], ["requests", "tokens", "refused too"])
    return [*kinds, ("concurrency", "requests")]


def simulated_cell(kind: str, counts: str, hint: str) -> str:
    sizes = [2, 4, 8] if kind == "concurrency" else [15, 60, 200]
    outcomes = []
    for seed, (size, reply, at_once) in enumerate(itertools.product(sizes, [1, 4, 10], [AT_ONCE, 64])):
        calls = size * (100 if kind == "concurrency" else 10)
        work = make_work(Case(kind, counts, hint, size, 60, calls, reply, at_once), seed)
        outcomes.append((work, *simulate(work)))
    return cell(outcomes)


async def http_cell(kind: str, counts: str, hint: str, journal: str) -> str:
    async def run(seed: int, shape: str, reply: float) -> tuple[Work, float, int]:
        case = Case(kind, counts, hint, 8, 4, 56, reply)
        if kind == "concurrency":
            case = case._replace(size=3, reply=1 + reply)
        work = make_work(case._replace(at_once=AT_ONCE if shape == "for_each" else case.calls), seed)
        await asyncio.sleep(seed * 0.7)  # so that the starts do not compete for the processor
        return work, *await serve(work, shape, journal)

    runs = [run(0, "for_each", 0), run(1, "kickoff_for_each", 1), run(2, "kickoffs", 0.3)]
    return cell(await asyncio.gather(*runs))


async def http_row(kind: str, counts: str, journal: str) -> list[str]:
    async def later(position: int, hint: str) -> str:
        await asyncio.sleep(position * 2.3)
        return await http_cell(kind, counts, hint, journal)

    return await asyncio.gather(*itertools.starmap(later, enumerate(HINTS)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--http", action="store_true")
    is_http = parser.parse_args().http
    print("Mean (worst) of time / least time, and the share of requests refused")
    print("| Limit | Counts | Exact hint | Hint in whole seconds | No hint |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for kind, counts in rows():
            if is_http:
                cells = asyncio.run(http_row(kind, counts, f"{scratch}/journal.db"))
            else:
                cells = [simulated_cell(kind, counts, hint) for hint in HINTS]
            print(f"| {kind} | {counts} | {' | '.join(cells)} |", flush=True)
