"""MCP servers whose life the program manages, not the run."""

from __future__ import annotations

import asyncio
import atexit
import threading
from collections.abc import Coroutine, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

from clearcrew._text import clip, format_list
from clearcrew.errors import SetupError
from clearcrew.tools._mcp import (
    MCPFailure,
    MCPServer,
    MCPTool,
    Session,
    server_from_parameters,
)
from clearcrew.tools._mcp.filters import ToolFilterContext, choose, names_kept

T = TypeVar("T")


class _AdapterTool(MCPTool):
    adapter: MCPServerAdapter

    async def _run(self, /, **arguments: Any) -> str:
        return await asyncio.wrap_future(self.adapter._submit(super()._run(**arguments)))


class _ToolList(list[MCPTool]):
    """A list that also takes a tool's name as an index."""

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if found := self.filter_by_names([key]):
            return found[0]
        raise KeyError(f"There is no tool {key!r}. Choose from {format_list(tool.name for tool in self)}.")

    def filter_by_names(self, names: Iterable[str]) -> _ToolList:
        wanted = choose([tool.name for tool in self], list(names), ())
        return _ToolList(tool for tool in self if tool.name in wanted)


class MCPServerAdapter:
    """Connects at once to MCP servers. `with` gives their tools, and stops the servers afterwards.

    Args:
        serverparams: StdioServerParameters, a dict with a `url` or a `command`, or a list of these.
        tool_names: The tools to offer. By default, all of them.
        connect_timeout: The most seconds for start-up and for each call. Less than 60 counts as 60.
    """

    def __init__(self, serverparams: Any, *tool_names: str, connect_timeout: float = 60) -> None:
        several = serverparams if isinstance(serverparams, list) else [serverparams]
        timeout = max(connect_timeout, MCPServer.timeout)  # it also limits each call
        self._servers = [server_from_parameters(each, timeout) for each in several]
        self._names = tool_names
        self._loop: asyncio.AbstractEventLoop | None = None
        self.start()

    def start(self) -> None:
        if self._loop:
            return
        # A connection belongs to one loop, and its tools may serve runs on any.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="clearcrew-mcp", daemon=True)
        self._thread.start()
        self._sessions = [Session(server) for server in self._servers]
        atexit.register(self.stop)
        try:
            offered = _ToolList(
                tool for session in self._sessions for tool in self._submit(self._tools_of(session)).result()
            )
            chosen = {name: offered.filter_by_names([name]) for name in self._names}
            if missing := [name for name, tools in chosen.items() if not tools]:
                raise SetupError(
                    f"No server of the MCPServerAdapter offers {format_list(missing)}. "
                    f"Choose from: {clip(format_list(tool.name for tool in offered), 1000)}."
                )
            self.tools = _ToolList(tool for tools in chosen.values() for tool in tools) or offered
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if not (loop := self._loop):
            return
        for closing in [self._submit(session.close()) for session in self._sessions]:
            closing.result()
        self._loop = None
        loop.call_soon_threadsafe(loop.stop)
        self._thread.join()
        loop.close()
        atexit.unregister(self.stop)

    async def _tools_of(self, session: Session) -> list[MCPTool]:
        listed, server = await session.list_tools(), session.server
        if listed and (function := server._filter_function):
            kept = await names_kept(function, ToolFilterContext(None, str(server.label)), listed)
            if not kept:
                raise server._none_left([entry["name"] for entry in listed])
            listed = [entry for entry in listed if entry["name"] in kept]
        return session.tools(listed, _AdapterTool, adapter=self)

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        if not self._loop:
            work.close()
            raise MCPFailure("The MCPServerAdapter has been stopped. Kick off inside its `with` block.")
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def __enter__(self) -> _ToolList:
        return self.tools

    def __exit__(self, *_: object) -> None:
        self.stop()
