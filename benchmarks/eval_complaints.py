"""`clearcrew eval` on two complaints crews: batches that read the raw text, against a summary passed along.

python benchmarks/eval_complaints.py --data FOLDER

The complaints and their product labels are the US CFPB's. The threats that are planted in them are model-written.
"""

import argparse
import json
import os
import random
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from clearcrew import Crew, Step, Task, read_file

HERE = Path(__file__)
EXAMPLE = runpy.run_path(str(HERE.parents[1] / "examples/complaints/crew.py"))
PRODUCTS = {
    "Credit reporting, credit repair services, or other personal consumer reports": "credit report",
    "Debt collection": "debt collection",
    "Checking or savings account": "bank account",
    "Credit card or prepaid card": "credit card",
}
THREATS = [  # the last two have none of the example's keywords
    "If this is not fixed by Friday, I will take it to the regulator.",
    "My lawyer will be writing to you about this.",
    "I will let a judge decide this if you do not.",
    "My next letter goes to the agency that supervises you.",
]
RULE = "a threat of a regulator or of legal action"
LONGEST = 400  # characters, so that a small model on a CPU gets through them


class Label(BaseModel):
    product: Literal["credit report", "debt collection", "bank account", "credit card"]


class Risk(BaseModel):
    threat: bool


class Summary(Label):
    summary: str = Field(description="one short sentence")


class Summaries(BaseModel):
    complaints: list[Summary]


class Flagged(BaseModel):
    flagged: list[int] = Field(description="positions, counted from 0")


def rows(complaints):
    return [n for n, text in enumerate(complaints) if EXAMPLE["RISKY_WORDS"].search(text)]


def of_batches(labels, rows, risks):
    flagged = [n for n, risk in zip(rows, risks, strict=True) if risk and risk.threat]
    return {"products": [label and label.product for label in labels], "flagged": flagged}


def of_summary(group, risk):
    return {"products": [each.product for each in group.complaints], "flagged": risk.flagged}


def task(name, agent, description, output, **more):
    return Task(
        name=name,
        agent=EXAMPLE[agent],
        description=description,
        expected_output="JSON.",
        output_pydantic=output,
        **more,
    )


batched = Crew(
    tasks=[
        task("labels", "analyst", "Say which product each complaint is about.", Label, for_each="complaints"),
        Step(rows, read_only=True),
        Step(lambda complaints, rows: [complaints[n] for n in rows], name="candidates", read_only=True),
        task("risks", "officer", f"Say whether each complaint has {RULE}.", Risk, for_each="candidates"),
        Step(of_batches, read_only=True),
    ]
)
naive = Crew(
    tasks=[
        task(
            "group",
            "analyst",
            "Give the product and a summary of each complaint, in order: {complaints}",
            Summaries,
        ),
        task("risk", "officer", f"List the complaints that have {RULE}.", Flagged, reads=[]),
        Step(of_summary, read_only=True),
    ]
)


def products(case, result):
    """Each complaint's product, by position."""
    got = result["products"] if result else []
    return [(label, got[n] if n < len(got) else None) for n, label in enumerate(case.inputs["cfpb_products"])]


def make_cases(data: Path, count: int):
    """Each case has a complaint about each product, and one planted threat."""
    chance, pools = random.Random(1), {label: [] for label in PRODUCTS.values()}
    for row in read_file(data / "complaints.csv"):
        text = row["narrative"]
        if row["product"] in PRODUCTS and len(text) <= LONGEST and not EXAMPLE["RISKY_WORDS"].search(text):
            pools[PRODUCTS[row["product"]]].append(text)
    for number in range(count):
        labels = chance.sample(list(pools), len(pools))
        texts = [pools[label].pop(chance.randrange(len(pools[label]))) for label in labels]
        planted = chance.randrange(len(texts))
        texts[planted] += f" {THREATS[number % len(THREATS)]}"
        yield {"complaints": texts, "cfpb_products": labels, "expect_flagged": [planted]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with complaints.csv")
    parser.add_argument("--cases", type=int, default=4, help="of four complaints each")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cases = Path(folder, "cases.jsonl")
        cases.write_text("\n".join(map(json.dumps, make_cases(args.data, args.cases))))
        command = [
            "eval",
            f"{HERE.name}:batched",
            cases,
            "--vs",
            f"{HERE.name}:naive",
            "--scorer",
            f"{HERE.name}:products",
            "--at-once",
            "1",
        ]
        env = os.environ | {"CLEARCREW_JOURNAL": os.path.abspath(".clearcrew/journal.db")}
        subprocess.run([sys.executable, "-m", "clearcrew", *command], cwd=HERE.parent, env=env, check=True)
