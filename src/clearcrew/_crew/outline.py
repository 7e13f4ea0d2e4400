"""A crew's definition in words, by which a resumed run tells whether it is still the same crew."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clearcrew._crew.plan import names_of
from clearcrew._crew.task import Task

if TYPE_CHECKING:
    from clearcrew._crew.crew import Crew


def outline(crew: Crew) -> str:
    """Budgets and the bodies of functions are left out: raising one and fixing one are reasons to resume."""
    lines = [f"process: {crew.process}"]
    for name, work in zip(names_of(crew.tasks), crew.tasks, strict=True):
        lines.append(f"task {name}")
        if isinstance(work, Task):
            lines += [
                work.description,
                work.expected_output,
                f"by {work.agent.role if work.agent else 'the manager'}",
            ]
    for agent in crew._everyone():
        lines += [agent._persona, f"tools: {', '.join(tool.name for tool in agent.tools)}"]
    return "\n".join(lines)
