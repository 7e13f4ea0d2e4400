"""Runs the workloads, a fresh process for each sample, and checks the calls that the server received."""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from environments import CACHE, FLOOR, HERE, NO_TELEMETRY, OURS, PEERS, installed, python
from texts import TICKETS

OUR_DESKS = {  # each row's options
    OURS: {},
    f"{OURS}, with sections": {"merge": "sections"},
    f"{OURS}, unmarked triage": {"marked": False},
}
LATENCY = 0.2


class Sizes(NamedTuple):
    rounds: int
    chains: int
    load: int
    soak: int


FULL, QUICK = Sizes(3, 100, 500, 20_000), Sizes(1, 5, 10, 200)


class Failed(Exception):
    """A sample crashed, or did other work than it was given."""


@contextmanager
def scripted_server():
    with subprocess.Popen([python(FLOOR), HERE / "server.py"], stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.terminate()


def runs_on_record(folder):
    with closing(sqlite3.connect(folder / ".clearcrew" / "journal.db")) as journal:
        return journal.execute("SELECT count(*) FROM runs WHERE status = 'ok'").fetchone()[0]


class Bench:
    def __init__(self, url, names, sizes):
        self.url, self.names, self.sizes = url, names, sizes
        self.samples = defaultdict(lambda: defaultdict(list))
        self.failures = []

    def medians(self):
        return {
            name: {key: statistics.median(values) for key, values in figures.items()}
            for name, figures in self.samples.items()
        }

    def turns(self):
        """CrewAI is far from setting any target, and slow, so it has one turn."""
        return self.names + [name for name in self.names if name != "crewai"] * (self.sizes.rounds - 1)

    def install(self):
        for name in self.names:
            figures = installed(name)
            self.keep(name, {key: figures[key] for key in ("packages", "install_mb")})

    def cold(self):
        for name in self.turns():
            with self.attempt(name, "cold"):
                self.keep(name, self.chains(name, "cold", {"started": time.time()}, total=1, steps=1))

    def call(self):
        for name in self.turns():
            runs = self.sizes.chains // (5 if name == "crewai" else 1)
            with self.attempt(name, "call"):
                self.keep(name, self.chains(name, "call", {"warm_up": 5, "runs": runs}, total=5 + runs))

    def load(self):
        """Slow peers take minutes here, so only those that the target rests on are run again."""
        names = self.names
        for _ in range(self.sizes.rounds):
            for name in names:
                with self.attempt(name, "load"):
                    self.keep(name, self.at_once(name, self.sizes.load))
            times = {name: row["load_s"] for name, row in self.medians().items() if "load_s" in row}
            fastest = min((name for name in times if name in PEERS), key=times.get, default=None)
            names = [name for name in names if name in (OURS, FLOOR, fastest)]

    def scale(self):
        if OURS in self.names:
            with self.attempt(OURS, "scale"):
                small, large = (self.at_once(OURS, self.sizes.load * times) for times in (1, 10))
                self.keep(OURS, {f"small_{key}": value for key, value in small.items()})
                self.keep(OURS, {f"large_{key}": value for key, value in large.items()})

    def soak(self):
        if OURS in self.names:
            runs = self.sizes.soak
            with self.attempt(OURS, "soak"):
                self.keep(OURS, self.chains(OURS, "soak", {"runs": runs, "at_once": 20}, total=runs, steps=1))

    def desk(self):
        rows = [
            (name, row)
            for name in self.names
            if name != FLOOR
            for row in (OUR_DESKS if name == OURS else [name])
        ]
        for name, row in rows:
            for ticket in TICKETS:
                with self.attempt(row, f"desk, {ticket}"):
                    self.keep(row, self.answer(name, ticket, OUR_DESKS.get(row, {})))

    def answer(self, name, ticket, options):
        text, teams = TICKETS[ticket]
        figures, tally = self.sample(name, "desk", {"ticket": text, **options}, {"ticket": ticket}, 1)
        workers = {who: count for who, count in tally["calls"].items() if who != "manager"}
        if workers != dict.fromkeys(["triage", *teams], 1):
            raise Failed(f"unexpected calls: {tally['calls']}")
        # CrewAI answers with its last task's output, whichever tasks were needed.
        if name != "crewai" and not all(f"{team} step" in figures["answer"] for team in teams):
            raise Failed(f"unexpected answer: {figures['answer']!r}")
        return {f"{ticket}_calls": sum(tally["calls"].values()), f"{ticket}_characters": tally["characters"]}

    def at_once(self, name, runs):
        return self.chains(name, "load", {"runs": runs}, total=1 + runs, latency=LATENCY)

    def chains(self, name, workload, arguments, total, steps=3, latency=0):
        figures, tally = self.sample(name, workload, arguments, {"latency": latency}, total)
        if tally["calls"] != {str(step + 1): total for step in range(steps)}:
            raise Failed(f"expected {total} calls for each of {steps} steps, but got {tally['calls']}")
        return figures

    def sample(self, name, workload, arguments, script, runs):
        self.ask("/script", script)
        # Under the cache, because the system's temporary folder may be held in memory.
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            # Built from nothing, so that no key, proxy or setting of the user's reaches a library.
            # The home folder is another, since a program that starts there uses its script's journal.
            env = {"PATH": os.defpath, "HOME": tempfile.mkdtemp(dir=folder), "TMPDIR": folder, **NO_TELEMETRY}
            env |= {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": "scripted"}
            command = [python(name), HERE / "worker.py", name, workload, json.dumps(arguments)]
            done = subprocess.run(
                command, cwd=folder, env=env, input="", capture_output=True, text=True, timeout=600
            )
            if done.returncode:
                raise Failed(done.stderr[-2000:] or f"exit code {done.returncode}")
            if name == OURS and (recorded := runs_on_record(Path(folder))) != runs:
                raise Failed(f"the journal holds {recorded} good runs of {runs}")
            return json.loads(Path(folder, "figures.json").read_text()), self.ask("/tally", {})

    def ask(self, path, body):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url + path, json.dumps(body).encode()) as response:
            return json.load(response)

    def keep(self, name, figures):
        for key, value in figures.items():
            self.samples[name][key].append(value)

    @contextmanager
    def attempt(self, name, workload):
        before = time.perf_counter()
        try:
            yield
        except (Failed, subprocess.TimeoutExpired) as error:
            self.failures.append(f"{name} ({workload})")
            print(f"{workload}: {name} FAILED: {error}", file=sys.stderr)
        else:
            print(f"{workload}: {name} took {time.perf_counter() - before:.1f} s", file=sys.stderr)
