"""Telling apart an agent's tools when a server has given one the name of another."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, count

from clearcrew._tool_names import wire_name
from clearcrew.errors import SetupError
from clearcrew.tools._base import BaseTool, ToolSource

_MAX_PREFIX = 24  # characters, of the 64 that providers take


def with_distinct_names(tools: Sequence[BaseTool], reserved: Collection[str] = ()) -> list[BaseTool]:
    """Only a server's tool is renamed, and only if a provider would get its name twice: to `server_tool`.

    Names are part of a run's identity, so this rule cannot change.
    """
    wanted = Counter([*reserved, *(wire_name(tool.name) for tool in tools)])
    sources = {n: source for n, tool in enumerate(tools) if (source := tool._server_source)}
    # One tool that is given twice stays an error, since its other copy may lack a guard.
    copies = Counter(sources.values())
    shared = [
        n for n, source in sources.items() if wanted[wire_name(tools[n].name)] > 1 and copies[source] == 1
    ]
    sessions = [source.session for source in sources.values()]
    named, taken = list(tools), set(wanted)
    # Sorted, as a server may list its tools in any order.
    for n in sorted(shared, key=lambda n: (sessions.index(sources[n].session), tools[n].name)):
        plain = _plain_name(tools[n], sources[n])
        names = chain([plain], (f"{plain}_{number}" for number in count(2)))
        name = next(name for name in map(wire_name, names) if name not in taken)
        taken.add(name)
        twins = [
            sources[other]
            for other in shared
            if sources[other].session is not sources[n].session
            and wire_name(_plain_name(tools[other], sources[other])) == wire_name(plain)
        ]
        _check_told_apart(sources[n], twins)
        source = replace(sources[n], shared_name=tools[n].name, is_numbered=bool(twins))
        named[n] = tools[n].model_copy(update={"name": name, "source": source})
    return named


def _plain_name(tool: BaseTool, source: ToolSource) -> str:
    prefix = re.sub(r"[^\w-]+", "_", source.server).strip("_")[:_MAX_PREFIX] or "mcp"
    return f"{prefix}_{tool.name}"


def _check_told_apart(source: ToolSource, twins: Sequence[ToolSource]) -> None:
    """No credential is stored, so a resumed run could not tell that two such servers had changed places."""
    own = source.server_id
    if any((twin.server_id.address, twin.server_id.label) == (own.address, own.label) for twin in twins):
        raise SetupError(
            f"Two MCP servers of one agent are both called {source.server!r}, both offer {source.tool!r}, "
            "and differ at most in their credentials. Give each a label of its own."
        )
