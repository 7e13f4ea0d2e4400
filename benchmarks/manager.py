"""How often a model, as a bank's only manager, picks the exact set of teams.

The tickets are made of BANKING77 queries (PolyAI, CC BY 4.0). The workers are scripted, so only the manager takes time.

python benchmarks/manager.py --data FOLDER
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from collections.abc import Iterable
from pathlib import Path

from routing import Route, make_desk, make_tickets, score, share

from clearcrew import Agent, Crew, Process, Task
from clearcrew.errors import RunFailed
from clearcrew.testing import ScriptedModel

DESKS = {  # each team's task
    "described": {
        "technical": "Help with the card, PIN, login or app problem in {ticket}",
        "billing": "Help with the charge, fee or refund in {ticket}",
    },
    "bare": {
        "technical": "Solve the technical problem in {ticket}",
        "billing": "Solve the billing problem in {ticket}",
    },
}


def manager_alone(desk: dict[str, str], model: str, journal: Path) -> Route:
    """A ticket's teams are the tasks whose outputs form its reply. A failed run has none."""
    worker, tasks = ScriptedModel("Here is what to do."), []
    for name, job in desk.items():
        agent = Agent(
            role=f"{name.title()} specialist", goal="Help", backstory="You work at a bank.", llm=worker
        )
        tasks.append(Task(name=name, description=job, expected_output="A short reply.", agent=agent))
    crew = Crew(
        tasks=tasks, process=Process.hierarchical, manager_llm=model, merge="sections", journal=journal
    )

    def route(text: str) -> tuple[Iterable[str], bool]:
        try:
            return crew.kickoff({"ticket": text}).answered_by, True
        except RunFailed:
            return (), False

    return route


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with banking_queries.csv")
    parser.add_argument("--cases", type=int, default=63, help="a third have two topics")
    parser.add_argument("--seed", type=int, default=1, help="tune on 100 and up")
    parser.add_argument("--desk", choices=DESKS, default="described")
    parser.add_argument("--model", default="local/")
    parser.add_argument("--journal", type=Path, help="keep the runs here, to read the decisions")
    args = parser.parse_args()

    tickets = make_tickets(make_desk(args.data, 2, args.seed)[1], args.cases * 2, args.seed)
    tickets = tickets[::2][: args.cases - args.cases // 3] + tickets[1::2][: args.cases // 3]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        route = manager_alone(DESKS[args.desk], args.model, args.journal or Path(folder, "journal.db"))
        outcomes = score(route, tickets)
    print(
        f"right {sum(o.right for o in outcomes)} of {len(outcomes)}"
        f" (one topic {share(o.right for o in outcomes if o.ticket.kind == 'single')},"
        f" two {share(o.right for o in outcomes if o.ticket.kind != 'single')}),"
        f" {sum(not o.sure for o in outcomes)} runs without a reply,"
        f" {statistics.median(o.ms for o in outcomes) / 1000:.1f} s a ticket (median)"
    )


if __name__ == "__main__":
    main()
