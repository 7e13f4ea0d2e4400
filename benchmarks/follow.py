"""Plants sentences in real complaints, has a scripted crew drop them, and checks what `follow` says.

python benchmarks/follow.py --data FOLDER
"""

import argparse
import csv
import json
import random
import re
import textwrap
import time
from collections import Counter
from pathlib import Path

from clearcrew import Agent, Crew, Journal, Task
from clearcrew._analysis.follow import find_losses, follow_text
from clearcrew.journal import JournalReader
from clearcrew.testing import ScriptedModel

# Model-written. Some are far from the complaints' vocabulary, and some are made of it.
PLANTS = [
    "If this is not fixed by Friday I am going to the regulator.",
    "My daughter's insulin spoiled while the card was frozen.",
    'The clerk said "nobody reads these" and hung up.',
    "A reporter from the evening paper has asked to interview me.",
    "Our café in São Paulo lost €4,200 that week.",
    "The well-known branch on the harbour has no wheelchair ramp.",
    "I saved the recording as D:\\notes\\tuesday on my laptop.",
    "My late father’s pension was paid to a stranger.",
    "I have not received the letter about my boat.",
    "This account on my credit report belongs to my twin.",
    "Smoke came out of the cash machine 🔥 as I stood there.",
    "Моя бабушка осталась без отопления зимой.",
    "我已经把这件事告诉了我的律师。",
    "Bees got in.",
]
STAGES = ["group", "assess", "report"]
STYLES = [
    str,
    str.upper,
    str.lower,
    lambda text: textwrap.fill(text, 37, break_long_words=False),
    lambda text: text.replace("'", "\u2019").replace('"', "\u201d"),
    lambda text: json.dumps({"text": text}),
    lambda text: json.dumps({"result": json.dumps([text])}),
]


def complaints_in(folder):
    with (Path(folder) / "complaints.csv").open(encoding="utf-8", newline="") as file:
        return [row["narrative"] for row in csv.DictReader(file)]


def planted(complaints, plants, rng):
    """Each complaint as its pieces, with every plant at the start, the end or a full stop of one."""
    pieces = [re.split(r"(?<=\.)\s+", complaint) for complaint in complaints]
    for plant in plants:
        chosen = rng.choice(pieces)
        chosen.insert(rng.randint(0, len(chosen)), plant)
    return pieces


def run(replies, rows):
    tasks = []
    with ScriptedModel(replies, context_window=10**9) as model:
        for name in STAGES:
            agent = Agent(role=name, goal="Pass it on", backstory="Careful.", llm=model)
            handed = {"context": tasks[-1:], "reads": [] if tasks else ["complaints"]}
            tasks.append(
                Task(name=name, description="Go on.", expected_output="Text.", agent=agent, **handed)
            )
        output = Crew(tasks=tasks, journal="memory").kickoff({"complaints": rows})
    return JournalReader(Journal("memory")).find(output.run_id)


def trial(complaints, rng):
    """One run. Each plant is dropped at a stage of its own, or never, along with a tenth of the rest."""
    drops = {plant: rng.choice([*STAGES, None]) for plant in rng.sample(PLANTS, 6)}
    pieces = planted(rng.sample(complaints, 12), drops, rng)
    rows = [{"id": n, "narrative": " ".join(some)} for n, some in enumerate(pieces)]
    replies = []
    for stage in STAGES:
        pieces = [
            [p for p in ps if (drops[p] != stage if p in drops else rng.random() > 0.1)] for ps in pieces
        ]
        replies.append(rng.choice(STYLES)("\n\n".join(" ".join(some) for some in pieces)))
    record = run(replies, rows)
    listed = {
        losses.hand_off.name: [letters(sentence.text) for sentence in losses.sources[0].lost]
        for losses in find_losses(record).hand_offs
    }
    score = Counter()
    for plant, stage in drops.items():
        trail = follow_text(record, plant)
        named = [vanishing.hand_off.name for vanishing in trail.vanished]
        score["followed"] += 1
        score["named"] += named == ([stage] if stage else []) and trail.in_answer == (stage is None)
        for name in STAGES[: STAGES.index(stage) + 1 if stage else None]:
            fate = "dropped" if name == stage else "kept"
            score[fate] += 1
            score[f"{fate} and listed"] += any(letters(plant) in text for text in listed[name])
    return score


def letters(text):
    """A comparison that shares no code with the one being measured."""
    return "".join(filter(str.isalnum, text.casefold()))


def accuracy(complaints, runs, seed=0):
    rng = random.Random(seed)
    return sum((trial(complaints, rng) for _ in range(runs)), Counter())


def seconds(complaints, items):
    rows = [{"id": n, "narrative": complaints[n % len(complaints)][:400]} for n in range(items)]
    record = run([json.dumps(rows[::2]), json.dumps(rows[::4]), "A report."], rows)
    start = time.process_time()
    follow_text(record, PLANTS[0])
    middle = time.process_time()
    find_losses(record)
    return middle - start, time.process_time() - middle


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="a folder with complaints.csv")
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    complaints = complaints_in(options.data)
    score = accuracy(complaints, options.runs, options.seed)
    print(f"follow named the right hand-off: {score['named']} of {score['followed']}")
    for fate in ("dropped", "kept"):
        print(f"{fate}, and listed by --lost: {score[f'{fate} and listed']} of {score[fate]}")
    few, many = seconds(complaints, 1_000), seconds(complaints, 10_000)
    for name, short, long in zip(("follow", "--lost"), few, many, strict=True):
        print(f"{name}: 10,000 items take {long / short:.1f} times the CPU time of 1,000 ({long:.1f} s)")


if __name__ == "__main__":
    main()
