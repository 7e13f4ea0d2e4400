"""A crew class's `mcp_server_params`, as servers that each run starts and stops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from clearcrew._crew.agent import Agent
from clearcrew._crew.task import Task
from clearcrew._runtime.bridge import run_sync
from clearcrew._text import format_list
from clearcrew.errors import SetupError
from clearcrew.tools import BaseTool


class _ToolsOf(BaseTool):
    """Stands for a server in `tools=`, until `hand_over` moves it to the agent's `mcps`."""

    name: str = "mcp_server"
    description: str = "The tools of an MCP server."
    server: Any

    def _run(self) -> str:
        raise SetupError("get_mcp_tools() is for what an @agent or @task method returns. Use Agent(mcps=).")


def tools_of(parameters: Any, names: Sequence[str]) -> list[BaseTool]:
    from clearcrew.tools._mcp import server_from_parameters

    several = parameters if isinstance(parameters, list) else [parameters]
    servers = [server_from_parameters(each) for each in several]
    if names and len(servers) == 1:
        servers = [replace(servers[0], tools=names)]
    elif names:
        offers = [[name for name in run_sync(_offered(server)) if name in names] for server in servers]
        if missing := set(names).difference(*offers):
            raise SetupError(f"No server in mcp_server_params offers {format_list(sorted(missing))}.")
        servers = [replace(s, tools=offer) for s, offer in zip(servers, offers, strict=True) if offer]
    return [_ToolsOf(server=server) for server in servers]


def hand_over(made: Agent | Task) -> None:
    agent = made if isinstance(made, Agent) else made.agent
    if agent and (servers := [tool.server for tool in made.tools if isinstance(tool, _ToolsOf)]):
        agent.mcps = [*agent.mcps, *servers]
        made.tools = [tool for tool in made.tools if not isinstance(tool, _ToolsOf)]


async def _offered(server: Any) -> list[str]:
    from clearcrew.tools._mcp import Session

    session = Session(server)
    try:
        return [tool["name"] for tool in await session.list_tools()]
    finally:
        await session.close()
