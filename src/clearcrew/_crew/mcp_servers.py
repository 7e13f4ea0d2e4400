"""Connecting to the agents' MCP servers for the length of a kickoff."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from clearcrew._crew.definitions import AgentDefinition
from clearcrew._crew.team import Team
from clearcrew._findings import Fault
from clearcrew._own_names import ServerId, letter_digest
from clearcrew._runtime.changes import run_changed
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import may_still_call
from clearcrew._runtime.user_code import call_recorded
from clearcrew.errors import SetupError
from clearcrew.tools._mcp import MCPFailure, MCPTool, Session
from clearcrew.tools._mcp.filters import ToolFilterContext, names_kept


@dataclass(eq=False)
class _Listing:
    """A server of the crew, and the tools that were listed in its place, perhaps before the run was resumed."""

    session: Session
    agents: list[AgentDefinition]
    key: str
    is_recorded: bool
    entries: list[dict[str, Any]]

    def __post_init__(self) -> None:
        self.then, self.now = self.session.listed_id(self.entries), self.session.server_id()

    @property
    def has_moved(self) -> bool:
        return not _fits(self.then, self.now)

    def shares_a_tool_with(self, other: _Listing) -> bool:
        names = {entry["name"] for entry in self.entries}
        has_same_agent = any(agent in other.agents for agent in self.agents)
        return has_same_agent and any(entry["name"] in names for entry in other.entries)


@asynccontextmanager
async def connect_servers(team: Team, scope: Scope) -> AsyncIterator[None]:
    agents = team.reachable_agents
    servers = {id(server): server for agent in agents for server in agent.mcps}
    sessions = [Session(server) for server in servers.values()]
    try:
        listings = []
        for n, session in enumerate(sessions):
            users = [agent for agent in agents if id(session.server) in map(id, agent.mcps)]
            key = _key(scope, n)
            is_recorded = scope.recorded_result(key) is not None
            listings.append(
                _Listing(session, users, key, is_recorded, await _list_tools(session, scope, key))
            )
        await _check_same_servers(listings, scope)
        tools = {
            id(each.session.server): await _tools_by_agent(each, _instance(each, listings, scope), scope)
            for each in listings
        }
        for agent in agents:
            keys = dict.fromkeys(map(id, agent.mcps))
            team.mcp_tools[agent] = [tool for key in keys for tool in tools[key][agent]]
        yield
    finally:
        await asyncio.gather(*(session.close() for session in sessions))


def _key(scope: Scope, position: int) -> str:
    """A rerun would take over the earlier run's list by its key, though another server may now be in that place."""
    key, row = f"mcp:{position}", scope.record.row if scope.record else scope.run.writer.row
    return f"{key}:{letter_digest(scope.run.id)}" if row.parent and not scope.has_recorded(key) else key


async def _list_tools(session: Session, scope: Scope, key: str) -> list[dict[str, Any]]:
    """Listing a server's tools is a step: one that is down shows before any call, and a replay never connects."""
    step = scope.child(key, "code", f"MCP server {session.server.label}")
    entries: list[dict[str, Any]] = await call_recorded(step, "", partial(_ask_for_tools, session))
    return entries


async def _ask_for_tools(session: Session) -> list[dict[str, Any]]:
    """What goes wrong here is no fault of a function of the user's."""
    try:
        return await session.list_tools()
    except SetupError as error:
        raise Fault("tool-error", str(error), "Put that right, then resume.") from error
    except MCPFailure as error:
        raise Fault("tool-error", str(error), "Check the server and its settings, then resume.") from error


async def _check_same_servers(listings: Sequence[_Listing], scope: Scope) -> None:
    """Lists are on record by position, so a resumed run's calls go to whichever server is in that place now."""
    record = scope.record
    if not record or not may_still_call(scope):
        return
    labels = Counter(each.then.label for each in listings)
    for each in listings:
        if labels[each.now.label] > 1:  # so it tells nothing
            each.now = each.now._replace(label="")
    moved = [each for each in listings if each.has_moved]
    went_to = [each for each in listings if each.has_moved or not each.is_recorded]
    for each in moved:
        label, then, now = str(each.session.server.label), each.then, each.now
        others = [other for other in moved if other is not each]
        if then.label and now.label:
            raise run_changed(record, f"the MCP server {label!r} is in the place of one with another label.")
        if any(_fits(other.then, now) for other in others) or any(
            _fits(then, other.now) for other in went_to
        ):
            raise run_changed(record, f"the MCP server {label!r} is in another's place in mcps=.")
        if rivals := [other for other in others if each.shares_a_tool_with(other)]:
            name = each.session.listed_id(await _ask_for_tools(each.session)).name
            if name != then.name or any(name == other.then.name for other in rivals):
                raise run_changed(
                    record,
                    f"the MCP server {label!r} and another with the same tools have both changed, and cannot "
                    "be told apart. Servers that have labels from the start may move.",
                )


def _fits(then: ServerId, now: ServerId) -> bool:
    return then.label == now.label if then.label and now.label else then.address == now.address


def _instance(listing: _Listing, listings: Sequence[_Listing], scope: Scope) -> str:
    """Servers that differ only in what is not stored, or that share a label, are told apart within one run."""
    targets = [each.session.server._target() for each in listings if each.then.is_same(listing.then)]
    own = listing.session.server._target()
    if all(target == own for target in targets):
        return ""
    return letter_digest(scope.run.id, str(targets.index(own)))


async def _tools_by_agent(
    listing: _Listing, instance: str, scope: Scope
) -> dict[AgentDefinition, list[MCPTool]]:
    session, agents, key, listed = listing.session, listing.agents, listing.key, listing.entries
    server, tools = session.server, session.tools(listed, instance=instance)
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
