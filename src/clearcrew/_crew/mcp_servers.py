"""Connecting to the agents' MCP servers for the length of a kickoff."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from clearcrew._crew.definitions import AgentDefinition
from clearcrew._crew.team import Team
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.user_code import call_recorded
from clearcrew.tools._mcp import MCPTool, Session
from clearcrew.tools._mcp.filters import ToolFilterContext, names_kept


@asynccontextmanager
async def connect_servers(team: Team, scope: Scope) -> AsyncIterator[None]:
    agents = team.reachable_agents
    servers = {id(server): server for agent in agents for server in agent.mcps}
    sessions = {key: Session(server) for key, server in servers.items()}
    try:
        tools = {}
        for n, (key, session) in enumerate(sessions.items()):
            users = [agent for agent in agents if key in map(id, agent.mcps)]
            tools[key] = await _tools_by_agent(session, users, scope, f"mcp:{n}")
        for agent in agents:
            keys = dict.fromkeys(map(id, agent.mcps))
            team.mcp_tools[agent] = [tool for key in keys for tool in tools[key][agent]]
        yield
    finally:
        await asyncio.gather(*(session.close() for session in sessions.values()))


async def _tools_by_agent(
    session: Session, agents: list[AgentDefinition], scope: Scope, key: str
) -> dict[AgentDefinition, list[MCPTool]]:
    """Listing a server's tools is a step: one that is down shows before any call, and a replay never connects."""
    server = session.server
    listed = await call_recorded(
        scope.child(key, "code", f"MCP server {server.label}"), "", session.list_tools
    )
    tools = session.tools(listed)
    if not (function := server._filter_function):
        return dict.fromkeys(agents, tools)
    by_agent = {}
    for position, agent in enumerate(agents):
        step = scope.child(f"{key}:filter:{position}", "code", f"tool_filter of {server.label}")
        context = ToolFilterContext(agent, str(server.label))
        kept = await call_recorded(step, "", partial(names_kept, function, context, listed))
        by_agent[agent] = [tool for tool in tools if tool.name in kept]
    if tools and not any(by_agent.values()):
        raise server._none_left([tool.name for tool in tools])
    return by_agent
