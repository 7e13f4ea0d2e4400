"""The MCP servers of one kickoff."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from clearcrew._crew.code import recorded
from clearcrew._crew.staff import Staff
from clearcrew._runtime.scope import Scope
from clearcrew.tools._mcp import Session


@asynccontextmanager
async def serving(staff: Staff, scope: Scope) -> AsyncIterator[None]:
    """Listing the tools is a step: a server that is down shows before any call, and a replay never connects."""
    servers = {id(server): server for agent in staff.working for server in agent.mcps}
    sessions = {key: Session(server) for key, server in servers.items()}
    try:
        tools = {}
        for n, (key, session) in enumerate(sessions.items()):
            here = scope.child(f"mcp:{n}", "code", f"MCP server {servers[key].label}")
            tools[key] = [session.tool(listed) for listed in await recorded(here, "", session.list_tools)]
        for agent in staff.working:
            staff.served[agent] = [tool for server in agent.mcps for tool in tools[id(server)]]
        yield
    finally:
        await asyncio.gather(*(session.close() for session in sessions.values()))
