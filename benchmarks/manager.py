"""How often a model, as the support desk's only manager, picks the exact set of teams.

The tickets are made of BANKING77 queries (PolyAI, CC BY 4.0). The workers are scripted, so only the manager
takes time.

python benchmarks/manager.py --data FOLDER
"""

from __future__ import annotations

import argparse
import runpy
import statistics
import tempfile
from collections.abc import Iterable
from pathlib import Path

from routing import Route, make_desk, make_tickets, score, share

from clearcrew import Crew, Process
from clearcrew.errors import RunFailed
from clearcrew.testing import ScriptedModel

DESK = Path(__file__).parents[1] / "examples/support_desk/crew.py"


def manager_alone(model: str, journal: Path) -> Route:
    """A ticket's teams are the tasks whose outputs form its reply. A failed run has none."""
    desk = runpy.run_path(str(DESK))["crew"]
    for task in desk.tasks:
        task.agent.llm = ScriptedModel(task.name)
    crew = Crew(
        agents=desk.agents,
        tasks=desk.tasks,
        process=Process.hierarchical,
        manager_llm=model,
        merge=lambda answers: " ".join(answer.raw for answer in answers),
        journal=journal,
    )

    def route(text: str) -> tuple[Iterable[str], bool]:
        try:
            return crew.kickoff({"ticket": text}).raw.split(), True
        except RunFailed:
            return (), False

    return route


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with banking_queries.csv")
    parser.add_argument("--cases", type=int, default=36, help="half have one topic, and half two")
    parser.add_argument("--seed", type=int, default=1, help="tune on 100 and up")
    parser.add_argument("--model", default="local/HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--journal", type=Path, help="keep the runs here, to read the decisions")
    args = parser.parse_args()

    _, queries = make_desk(args.data, 2, args.seed)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        route = manager_alone(args.model, args.journal or Path(folder, "journal.db"))
        outcomes = score(route, make_tickets(queries, args.cases, args.seed))
    print(
        f"right {sum(o.right for o in outcomes)} of {len(outcomes)}"
        f" (one topic {share(o.right for o in outcomes if o.ticket.kind == 'single')},"
        f" two {share(o.right for o in outcomes if o.ticket.kind != 'single')}),"
        f" {sum(not o.sure for o in outcomes)} runs without a reply,"
        f" {statistics.median(o.ms for o in outcomes) / 1000:.1f} s a ticket (median)"
    )


if __name__ == "__main__":
    main()
