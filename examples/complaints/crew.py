"""The weekly complaints report. Models judge, code counts, and risk is assessed on the customer's own words.

clearcrew run examples/complaints                          # the model-written sample beside this file
clearcrew run examples/complaints complaints=@week.csv     # any table with a column of complaints
"""

import re
from collections import Counter
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from clearcrew import Agent, Crew, Step, Task, read_file

RISKY_CATEGORIES = {"fraud", "harassment"}
RISKY_WORDS = re.compile(
    r"regulat|ombuds|lawyer|attorney|solicitor|law ?suit|litigat|legal (action|counsel)|\bcourt(?!e)|\bsu(e|ed|ing)\b"
    r"|\b(cfpb|ftc|fdic|occ|fca)\b|consumer financial|federal trade|comptroller",
    re.IGNORECASE,
)


class Label(BaseModel):
    category: Literal[
        "fees", "credit report", "debt collection", "loan", "account", "fraud", "harassment", "other"
    ]


class Risk(BaseModel):
    reason: str = Field(description="a few words")
    level: Literal["low", "high"]


def texts(complaints):
    """The complaints' words: from a table, its wordiest column."""
    if isinstance(complaints, str):
        return [line for line in complaints.splitlines() if line.strip()]
    if not complaints or isinstance(complaints[0], str):
        return complaints
    column = max(complaints[0], key=lambda name: sum(len(str(row.get(name, ""))) for row in complaints))
    return [str(row.get(column, "")) for row in complaints]


def risky_rows(texts, labels):
    """A complaint that could not be labelled is assessed too."""
    pairs = enumerate(zip(texts, labels, strict=True))
    return [
        n
        for n, (text, label) in pairs
        if not label or label.category in RISKY_CATEGORIES or RISKY_WORDS.search(text)
    ]


def candidates(texts, risky_rows):
    return [texts[n] for n in risky_rows]


def figures(labels, risky_rows, risks):
    counts = Counter(label.category if label else "not labelled" for label in labels)
    flagged = [
        f"- Complaint {n + 1}: {risk.reason if risk else 'could not be assessed'}"
        for n, risk in zip(risky_rows, risks, strict=True)
        if not risk or risk.level == "high"
    ]
    return "\n".join(
        [
            f"## {len(labels)} complaints",
            *(f"- {category}: {count}" for category, count in counts.most_common()),
            f"\n## {len(flagged)} with regulatory risk, of {len(risks)} assessed",
            *flagged,
        ]
    )


def report(summary, figures):
    return f"# Weekly complaints\n\n{summary.strip()}\n\n{figures}"


analyst = Agent(role="Analyst", goal="Sort complaints", backstory="You work at a bank.")
officer = Agent(role="Compliance Officer", goal="Spot regulatory risk", backstory="You work at a bank.")
writer = Agent(role="Writer", goal="Brief the management", backstory="You work at a bank.")

crew = Crew(
    name="weekly complaints",
    # A complaint that gets no valid result, or is too long, is None, and the report counts and flags it.
    accept=["invalid-output", "context-overflow"],
    tasks=[
        Step(texts, read_only=True),
        Task(
            name="labels",
            description="Classify each complaint.",
            expected_output="Its category.",
            agent=analyst,
            for_each="texts",
            batch_size=20,
            output_pydantic=Label,
        ),
        Step(risky_rows, read_only=True),
        Step(candidates, read_only=True),
        Task(
            name="risks",
            description="Assess each complaint's regulatory risk.",
            expected_output="high if it threatens a regulator or legal action, or alleges a broken law; else low.",
            agent=officer,
            for_each="candidates",
            batch_size=10,
            output_pydantic=Risk,
        ),
        Step(figures, read_only=True),
        Task(
            name="summary",
            description="Sum up this week's complaints for the management, from these figures alone.",
            expected_output="One short paragraph.",
            agent=writer,
            context=["figures"],
            reads=[],  # it is meant to work from the figures, not from the complaints
        ),
        Step(report, read_only=True),
    ],
)

inputs = {"complaints": read_file(Path(__file__).with_name("sample.csv"))}

if __name__ == "__main__":
    print(crew.kickoff(inputs))
