"""The weekly complaints report. Models judge, code counts, and every complaint is read in full for a threat.

clearcrew run examples/complaints                          # the model-written sample beside this file
clearcrew run examples/complaints complaints=@week.csv     # any table with a column of complaints
"""

import re
from collections import Counter
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from clearcrew import LLM, Agent, Crew, Step, Task, read_file

UNASSESSED = "could not be assessed"
# A last net, under the model's: it can add a flag, and never takes one away.
LEGAL_WORDS = re.compile(
    r"\b(lawyer|attorney|solicitor|law ?suit|legal action|court|sue|suing|regulator|ombudsman)s?\b", re.I
)


class Label(BaseModel):
    # The commonest comes first, as a small model leans to the first option.
    category: Literal[
        "credit report",
        "debt collection",
        "loan or mortgage",
        "bank account",
        "credit card",
        "money transfer",
    ]


class Risk(BaseModel):
    answer: Literal["yes", "maybe", "no"]


class Mention(BaseModel):
    answer: Literal["yes", "no"]


def texts(complaints):
    """The complaints' words: from a table, its wordiest column, or the wordiest that is named for them."""
    if isinstance(complaints, str):
        return [line for line in complaints.splitlines() if line.strip()]
    if not complaints or not isinstance(complaints[0], dict):
        return [text or "" for text in complaints]
    words = {name: sum(len(str(row.get(name, "")).split()) for row in complaints) for name in complaints[0]}
    named = [name for name in words if re.search(r"(complaint|narrative|text)s?$", name, re.I)]
    column = max([name for name in named if words[name] > len(complaints)] or words, key=words.get)
    return [str(row.get(column, "")) for row in complaints]


def split(text):
    return [
        sentence
        for sentence in re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", text)
        if re.search(r"\w", sentence)
    ]


def excerpt(text):
    line = " ".join(text.split())
    return line if len(line) <= 200 else f"{line[:200]}..."


def sentences(texts):
    """The embedded model overlooks one sentence of a long text, so it also looks at each alone."""
    if not LLM().model.startswith("local/"):
        return []
    return list(dict.fromkeys(sentence for text in texts for sentence in split(text)))


def flags(texts, risks, sentences, mentions):
    """For each complaint, the reasons why a person should read it."""
    mention_in = dict(zip(sentences, mentions, strict=True))

    def why(text, risk):
        found = {sentence: mention_in.get(sentence, Mention(answer="no")) for sentence in split(text)}
        reasons = [] if risk and all(found.values()) else [UNASSESSED]
        if risk and risk.answer != "no":
            reasons.append("may escalate")
        for sentence, mention in found.items():
            if (mention and mention.answer == "yes") or LEGAL_WORDS.search(sentence):
                reasons.append(f'says "{excerpt(sentence)}"')
        return reasons

    return list(map(why, texts, risks))


def figures(labels, flags):
    counts = Counter(label.category if label else "not labelled" for label in labels)
    assessed = sum(UNASSESSED not in reasons for reasons in flags)
    return "\n".join(
        [
            f"## {len(labels)} complaints",
            *(f"- {category}: {count}" for category, count in counts.most_common()),
            f"\n## {sum(map(bool, flags))} flagged for risk of escalation",
            f"{assessed} of the {len(flags)} complaints were assessed in full.",
        ]
    )


def report(summary, figures, texts, flags):
    flagged = [
        f"- Complaint {n} {', and '.join(reasons)}. It begins: {excerpt(text)}"
        for n, (text, reasons) in enumerate(zip(texts, flags, strict=True), 1)
        if reasons
    ]
    return "\n".join([f"# Weekly complaints\n\n{summary.strip()}\n\n{figures}", *flagged])


analyst = Agent(role="Analyst", goal="Sort complaints", backstory="You work at a bank.")
officer = Agent(role="Compliance Officer", goal="Miss no threat to escalate", backstory="You work at a bank.")
writer = Agent(role="Writer", goal="Brief the management", backstory="You work at a bank.")

crew = Crew(
    name="weekly complaints",
    # A complaint that gets no valid result, or is too long, is None, and the report counts and flags it.
    accept=["invalid-output", "context-overflow", "refused", "truncated", "empty-output"],
    tasks=[
        Step(texts, read_only=True),
        Task(
            name="labels",
            description="Classify the complaint by the product that it is about.",
            expected_output="Its category.",
            agent=analyst,
            for_each="texts",
            output_pydantic=Label,
        ),
        # No keyword decides who is asked: a threat need not have one.
        Task(
            name="risks",
            description="Does the customer say or hint that they will take this to someone outside the company, "
            "such as a lawyer, judge, regulator, politician or journalist?",
            expected_output="yes, maybe or no.",
            agent=officer,
            for_each="texts",
            output_pydantic=Risk,
        ),
        Step(sentences, read_only=True),
        Task(
            name="mentions",
            description="Does this refer, even indirectly, to a lawyer, a court, a regulator, a politician "
            "or the media?",
            expected_output="yes or no.",
            agent=officer,
            for_each="sentences",
            output_pydantic=Mention,
        ),
        Step(flags, read_only=True),
        Step(figures, read_only=True),
        Task(
            name="summary",
            description="Sum up this week's complaints for the management, from these figures alone.",
            expected_output="Two sentences: the commonest products, and how many complaints are flagged.",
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
