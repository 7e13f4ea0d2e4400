"""`clearcrew eval` on the support desk: a router with the model behind it, against the model alone.

python benchmarks/eval_desk.py --data FOLDER

The tickets are made of BANKING77 queries (PolyAI, CC BY 4.0). The workers are scripted, so only routing is scored.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

from routing import make_desk, make_tickets

from clearcrew import Crew
from clearcrew.routing import ExampleRouter
from clearcrew.testing import ScriptedModel

HERE = Path(__file__)
SEED = 2001


def desk(router: ExampleRouter | None) -> Crew:
    crew = runpy.run_path(str(HERE.parents[1] / "examples/support_desk/crew.py"))["crew"]
    for task in crew.tasks:
        task.agent.llm = ScriptedModel(task.name)
    crew.router, crew.manager_llm = router, os.environ.get("MODEL", "local/")
    return crew


def router() -> Crew:
    return desk(
        ExampleRouter(on="ticket", examples=make_desk(Path(os.environ["CLEARCREW_DATA"]), 2, SEED)[0])
    )


def model() -> Crew:
    return desk(None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with banking_queries.csv")
    parser.add_argument("--cases", type=int, default=24, help="half have one topic, and half two")
    args = parser.parse_args()
    tickets = make_tickets(make_desk(args.data, 2, SEED)[1], args.cases, SEED)
    with tempfile.TemporaryDirectory() as folder:
        cases = Path(folder, "cases.jsonl")
        cases.write_text(
            "\n".join(json.dumps({"ticket": t.text, "expect_tasks": sorted(t.teams)}) for t in tickets)
        )
        command = ["eval", f"{HERE.name}:router", cases, "--vs", f"{HERE.name}:model", "--at-once", "1"]
        env = os.environ | {
            "CLEARCREW_DATA": str(args.data.resolve()),
            "CLEARCREW_JOURNAL": os.path.abspath(".clearcrew/journal.db"),
        }
        subprocess.run([sys.executable, "-m", "clearcrew", *command], cwd=HERE.parent, env=env, check=True)
