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
from clearcrew.models._model import Model
from clearcrew.models._settings import ApiKey
from clearcrew.testing._server import Answer, Asked, ScriptedServer, as_answer

Script = str | Sequence[Any] | Mapping[str, Any] | Callable[[Asked], Any]


class ScriptedModel(LLM):
    """An LLM whose replies you write. It is a real HTTP server on loopback, so the whole library runs.

    A script is one of:
    - a text, given every time;
    - a list of replies, given in order;
    - a function, sync or async, from an `Asked` to a reply;
    - a dict of scripts, chosen by the first key that is in the agent's role line; "" matches any.

    A reply is a text, an `Answer`, or a value to send as JSON. Four characters are billed as a token.

    Args:
        script: The replies, in one of the forms above.
        model: The name that the model has in requests and in the journal.
        api_key: The key that is sent to the server, which takes any.
        **settings: Any other keyword of `LLM`, apart from `base_url`.

    Attributes:
        base_url: The server's address, by which another process can use it.
        close: Stops the server. Leaving a `with` block does too.
    """

    def __init__(
        self, script: Script, *, model: str = "scripted", api_key: ApiKey | None = "scripted", **settings: Any
    ) -> None:
        self._player = _ScriptPlayer(script)
        self._server = ScriptedServer(self._player.answer)
        self.base_url = asyncio.run_coroutine_threadsafe(
            self._server.start(), _server_loop(os.getpid())
        ).result()
        self.close = weakref.finalize(self, _stop_server, self._server, os.getpid())
        super().__init__(model, base_url=self.base_url, api_key=api_key, **settings)

    @property
    def requests(self) -> list[Asked]:
        """The requests that have arrived, oldest first."""
        return self._player.requests

    @property
    def billed(self) -> int:
        """The total of the tokens that its replies reported."""
        return self._server.billed

    def _connect(self) -> Model:
        model = super()._connect()
        model._is_in_process = True
        return model

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if stopping := self.close():
            stopping.result()


class _ScriptPlayer:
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
            key = next((key for key in script if key in role_line), None)
            if key is None:
                raise LookupError(f"none of its keys is in {role_line!r}")
            return await self._play(script[key], asked)
        if isinstance(script, list | tuple):
            position = self._played[id(script)] = self._played.get(id(script), -1) + 1
            if position >= len(script):
                raise LookupError(f"all {len(script)} of its replies are used up")
            script = script[position]
        return await call_user(script, asked) if callable(script) else script


@cache
def _server_loop(pid: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="clearcrew-scripted", daemon=True).start()
    return loop


def _stop_server(server: ScriptedServer, pid: int) -> Any:
    if pid != os.getpid():  # a forked child must leave its parent's server alone
        return None
    return asyncio.run_coroutine_threadsafe(server.stop(), _server_loop(pid))
