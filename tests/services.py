"""Servers and workers as processes, and the model that they talk to."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

from clearcrew.testing import Answer, ScriptedModel, call_tool

PATIENCE = 120


def until(look, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def lines(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


class ShopModel(ScriptedModel):
    """A run has three calls: `act`, `acted` and `reply`. Those named in `held`, with their ticket, wait."""

    def __init__(self, seconds=0):
        super().__init__(self.answer)
        self.seconds, self.held, self.broken = seconds, set(), set()
        self.calls, self.arrivals = [], []

    async def answer(self, asked):
        ticket = "".join(re.findall(r"(?:on|to) <(.*?)>", asked.text, re.DOTALL)[:1])
        call = "reply" if asked.schema else "act" if asked.turn == 1 else "acted"
        self.calls.append((ticket, call))
        self.arrivals.append((time.monotonic(), len(asked.text) // 4 + 1))
        await asyncio.sleep(self.seconds)
        while (ticket, call) in self.held:
            await asyncio.sleep(0.01)
        if (ticket, call) in self.broken:
            return Answer("no", status=400)
        if call == "act":
            return call_tool("close_account" if "close" in ticket else "refund", ticket=ticket)
        return {"text": f"Done: {ticket}"} if call == "reply" else asked.last

    def calls_for(self, ticket):
        return [call for whose, call in self.calls if whose == ticket]


class Service:
    """`clearcrew serve` or `clearcrew worker`. Making one starts it, and `ready` waits until it is up."""

    def __init__(self, *arguments, env=None, inside=()):
        self._log = Path(f"service-{os.urandom(4).hex()}.log").absolute()
        command = [*inside, sys.executable, "-m", "clearcrew", *map(str, arguments)]
        with open(self._log, "w") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=os.environ | (env or {})
            )
        self.headers = {}

    @property
    def log(self):
        return self._log.read_text()

    @property
    def url(self):
        return re.search(r"^http://\S+", self.log, re.MULTILINE)[0]

    def ready(self):
        until(lambda: "Ctrl-C stops it" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def drain(self):
        self.signal(signal.SIGTERM)
        until(lambda: "Stopping" in self.log)

    def open(self, method, path, body=None, **headers):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **self.headers} | {
            name.replace("_", "-"): value for name, value in headers.items()
        }
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=PATIENCE
            )
        except urllib.error.HTTPError as refusal:
            return refusal

    def ask(self, method, path, body=None, *, status=200, **headers):
        with self.open(method, path, body, **headers) as response:
            text = response.read().decode()
        assert response.status == status, text
        return json.loads(text) if "json" in response.headers["Content-Type"] else text

    def start(self, ticket, *, status=202, **headers):
        return self.ask("POST", "/runs", {"inputs": {"ticket": ticket}}, status=status, **headers)

    def settled(self, run):
        return self.ask("GET", f"/runs/{run['run_id']}?wait=60")
