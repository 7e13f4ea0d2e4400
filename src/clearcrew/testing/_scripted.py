"""The scripted model."""

from __future__ import annotations

import asyncio
import os
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Self

from clearcrew._agent.llm import LLM
from clearcrew._text import clip
from clearcrew._threads import call_user
from clearcrew.testing._server import Answer, Asked, Server, as_answer

Script = str | Sequence[Any] | Mapping[str, Any] | Callable[[Asked], Any]


class ScriptedModel(LLM):
    """An LLM whose replies you write. It is a real HTTP server on loopback, so the whole library runs.

    A script is one of:
    - a text, given every time;
    - a list of replies, given in order;
    - a function, sync or async, from an `Asked` to a reply;
    - a dict of scripts, chosen by the first key that is in the agent's role line; "" matches any.

    A reply is a text, an `Answer`, or a value to send as JSON. Four characters are billed as a token.
    """

    def __init__(self, script: Script, *, model: str = "scripted", **settings: Any) -> None:
        self._player = _Player(script)
        self._server = Server(self._player.answer)
        self.base_url = asyncio.run_coroutine_threadsafe(self._server.start(), _loop(os.getpid())).result()
        self.close = weakref.finalize(self, _stop, self._server, os.getpid())
        settings.setdefault("api_key", "scripted")
        super().__init__(model, base_url=self.base_url, **settings)

    @property
    def requests(self) -> list[Asked]:
        return self._player.requests

    @property
    def billed(self) -> int:
        """The total of the tokens that its replies reported."""
        return self._server.billed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if stopping := self.close():
            stopping.result()


class _Player:
    def __init__(self, script: Script) -> None:
        self.requests: list[Asked] = []
        self._script = script
        self._played: dict[int, int] = {}

    async def answer(self, asked: Asked) -> Answer:
        self.requests.append(asked)
        try:
            return as_answer(await self._play(self._script, asked))
        except Exception as error:  # a 400 is not retried, so a mistake in the script shows at once
            return Answer(f"the script failed on {clip(asked.last, 80)!r}: {error!r}", status=400)

    async def _play(self, script: Any, asked: Asked) -> Any:
        if isinstance(script, Mapping):
            role_line = asked.system.partition("\n")[0]
            if (key := next((key for key in script if key in role_line), None)) is None:
                raise LookupError(f"none of its keys is in {role_line!r}")
            return await self._play(script[key], asked)
        if isinstance(script, list | tuple):
            position = self._played[id(script)] = self._played.get(id(script), -1) + 1
            if position >= len(script):
                raise LookupError(f"all {len(script)} of its replies are used up")
            script = script[position]
        return await call_user(script, asked) if callable(script) else script


@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="clearcrew-scripted", daemon=True).start()
    return loop


def _stop(server: Server, pid: int) -> Any:
    return asyncio.run_coroutine_threadsafe(server.stop(), _loop(pid)) if pid == os.getpid() else None
