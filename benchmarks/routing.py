"""How often a router picks the exact set of teams, on BANKING77 queries (PolyAI, CC BY 4.0).

python benchmarks/routing.py --data FOLDER
"""

from __future__ import annotations

import argparse
import csv
import random
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

Queries = dict[str, list[str]]  # by team
Route = Callable[[str], tuple[Iterable[str], bool]]  # from a ticket to its teams, and whether that is sure
Lesson = tuple[dict[str, float], bool]  # a team's features, and whether it belonged

# Examples a team, and seed. Small desks are few, as their many errors would set the weights for all.
TUNING = list(zip([100] * 30 + [30, 30, 10, 4], range(100, 134), strict=True))
REPORTED = list(range(1001, 1021))
HELD_OUT = 20  # the fewest queries that a team must have beyond its examples
MOST_EXAMPLES = 100
GREETINGS = [
    "Hi team,\n",
    "Good evening. ",
    "Hello, hope your week is going well. ",
    "Dear Sir or Madam,\n\n",
]
ENDINGS = [
    "\nThanks a lot,\nSam",
    " Cheers!",
    "\n\nYours faithfully,\nA. Customer",
    " Hope to hear back soon.",
]


class Ticket(NamedTuple):
    text: str
    teams: frozenset[str]
    kind: str


class Outcome(NamedTuple):
    ticket: Ticket
    right: bool
    sure: bool
    ms: float
    cpu_ms: float


def bare(query: str) -> str:
    return query.rstrip(".?! ")


def closed(query: str) -> str:
    return query if query[-1] in ".?!" else query + "."


def lowered(query: str) -> str:
    return query if re.match(r"I\b", query) else query[0].lower() + query[1:]


JOINS: dict[str, Callable[[str, str], str]] = {
    "new sentence": lambda a, b: f"{closed(a)} {b}",
    "also": lambda a, b: f"{closed(a)} Also, {lowered(b)}",
    "and": lambda a, b: f"{bare(a)} and {lowered(b)}",
    "comma": lambda a, b: f"{bare(a)}, {lowered(b)}",
    "no punctuation": lambda a, b: re.sub(r"[.,?!]", "", f"{a} {b}").lower(),
    "line break": lambda a, b: f"{bare(a)}\n{b}",
    "with greeting": lambda a, b: f"{closed(a)} {b}",
}


def read_queries(folder: Path, column: str) -> Queries:
    """The distinct queries, grouped by "team" or "intent"."""
    groups: Queries = defaultdict(list)
    seen = set()
    with (folder / "banking_queries.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if (words := tuple(re.findall(r"\w+", row["text"].lower()))) not in seen:
                seen.add(words)
                groups[row[column]].append(" ".join(row["text"].split()))
    return groups


def make_desk(folder: Path, teams: int, seed: int) -> tuple[Queries, Queries]:
    """Examples and held-out queries: of technical and billing for two teams, else of random intents."""
    rng = random.Random(seed)
    if teams == 2:
        groups, names = read_queries(folder, "team"), ["technical", "billing"]
    else:
        groups = read_queries(folder, "intent")
        names = rng.sample([n for n in sorted(groups) if len(groups[n]) >= MOST_EXAMPLES + HELD_OUT], teams)
    for name in names:
        rng.shuffle(groups[name])
    return {n: groups[n][:MOST_EXAMPLES] for n in names}, {n: groups[n][MOST_EXAMPLES:] for n in names}


def make_tickets(queries: Queries, count: int, seed: int) -> list[Ticket]:
    """Tickets of one topic and of two, by turns. One in seven of each has a greeting and an ending."""
    rng = random.Random(seed)
    tickets = []
    for number in range(count):
        teams = rng.sample(list(queries), 1 + number % 2)
        topics = [rng.choice(queries[team]) for team in teams]
        join = list(JOINS)[number // 2 % len(JOINS)]
        text = JOINS[join](*topics) if len(teams) == 2 else topics[0]
        if join == "with greeting":
            text = rng.choice(GREETINGS) + closed(text) + rng.choice(ENDINGS)
        tickets.append(Ticket(text, frozenset(teams), join if len(teams) == 2 else "single"))
    return tickets


def example_router(examples: Queries) -> Route:
    from clearcrew.routing import ExampleRouter

    router = ExampleRouter(on="ticket", examples=examples)

    def route(text: str) -> tuple[Iterable[str], bool]:
        match = router.match(text)
        return match.tasks, match.sure

    return route


def nearest_neighbours(examples: Queries) -> Route:
    """The baseline: a sentence goes to the team of its three nearest examples, unless far below the best."""
    import numpy as np

    from clearcrew.models._embed import embed

    vectors = {team: embed(texts) for team, texts in examples.items()}

    def route(text: str) -> tuple[Iterable[str], bool]:
        sentences = embed([s for s in re.split(r"(?<=[.?!])\s+|\n", text) if s.strip()])
        scores = np.array([np.sort(sentences @ v.T)[:, -3:].mean(axis=1) for v in vectors.values()]).T
        return [list(vectors)[row.argmax()] for row in scores if row.max() > 0.7 * scores.max()], True

    return route


METHODS = {"router": example_router, "neighbours": nearest_neighbours}


def score(route: Route, tickets: list[Ticket]) -> list[Outcome]:
    route(tickets[0].text)  # Loading and training are not part of a ticket's time.
    outcomes = []
    for ticket in tickets:
        start, cpu_start = time.perf_counter(), time.process_time()
        teams, sure = route(ticket.text)
        ms, cpu_ms = (time.perf_counter() - start) * 1000, (time.process_time() - cpu_start) * 1000
        outcomes.append(Outcome(ticket, set(teams) == ticket.teams, sure, ms, cpu_ms))
    return outcomes


def share(flags: Iterable[bool]) -> str:
    values = list(flags)
    return f"{statistics.mean(values):.1%}" if values else "-"


def report(label: str, outcomes: list[Outcome], strays: list[bool]) -> None:
    times = sorted(o.ms for o in outcomes)
    joins = (f"{join} {share(o.right for o in outcomes if o.ticket.kind == join)}" for join in JOINS)
    print(
        f"{label}: right {share(o.right for o in outcomes)} of {len(outcomes)}"
        f" (one topic {share(o.right for o in outcomes if o.ticket.kind == 'single')},"
        f" two {share(o.right for o in outcomes if o.ticket.kind != 'single')}),"
        f" sure {share(o.sure for o in outcomes)},"
        f" right when sure {share(o.right for o in outcomes if o.sure)},"
        f" {statistics.mean(times):.1f} ms (95th percentile {times[len(times) * 95 // 100]:.1f}),"
        f" {statistics.mean(o.cpu_ms for o in outcomes):.1f} ms of CPU"
        f"\n    {', '.join(joins)}; sure of off-topic queries {share(strays)}",
        flush=True,
    )


def off_topic(folder: Path, teams: Iterable[str], count: int, seed: int) -> list[str]:
    """Banking queries that belong to none of these teams: a hard kind of off-topic text."""
    names = set(teams)
    groups = read_queries(folder, "team" if "billing" in names else "intent")
    return random.Random(seed).sample([q for n in groups if n not in names for q in groups[n]], count)


def three_topics(queries: Queries, count: int, seed: int) -> list[Ticket]:
    rng = random.Random(seed)
    trios = [rng.sample(list(queries), 3) for _ in range(count if len(queries) > 2 else 0)]
    return [
        Ticket(" ".join(closed(rng.choice(queries[team])) for team in trio), frozenset(trio), "three")
        for trio in trios
    ]


def lessons(folder: Path, teams: int, size: int, seed: int) -> tuple[list[Lesson], list[Lesson]]:
    """From one desk: the features of leading teams and of further ones, and whether each team belonged."""
    from clearcrew.routing._decide import ScoredText
    from clearcrew.routing._scorer import TeamScorer

    examples, held_out = make_desk(folder, teams, seed)
    scorer = TeamScorer([texts[:size] for texts in examples.values()])
    strays = [Ticket(text, frozenset(), "") for text in off_topic(folder, examples, 40, seed)]
    leads, joins = [], []
    # Without tickets of three topics, the weights would learn to stop at two.
    for ticket in make_tickets(held_out, 280, seed) + three_topics(held_out, 20, seed) + strays:
        scored = ScoredText(scorer, ticket.text)
        right = [team for team, name in enumerate(examples) if name in ticket.teams]
        features = scored.leader_features()
        leads.append(({name: features[name][scored.leader] for name in features}, scored.leader in right))
        order = list(dict.fromkeys([scored.leader, *right])) if right else []
        for chosen in (order[: count + 1] for count in range(len(order))):
            features = scored.joiner_features(chosen)
            others = (team for team in range(teams) if team not in chosen)
            joins += [({name: features[name][team] for name in features}, team in right) for team in others]
    return leads, joins


def fit(rows: list[Lesson]) -> dict[str, float]:
    """Logistic regression, by Newton's method."""
    import numpy as np

    x, y = np.array([list(features.values()) for features, _ in rows]), np.array([right for _, right in rows])
    weights, ridge = np.zeros(x.shape[1]), 0.05
    for _ in range(15):
        p = 1 / (1 + np.exp(-x @ weights))
        curve = (x.T * p * (1 - p)) @ x + ridge * np.eye(len(weights))
        weights += np.linalg.solve(curve, x.T @ (y - p) - ridge * weights)
    return dict(zip(rows[0][0], weights.round(2).tolist(), strict=True))


def calibrate(folder: Path) -> None:
    """Print the router's logistic weights, fitted on seeds that are never reported."""
    desks = [lessons(folder, teams, size, seed) for teams in (2, 10) for size, seed in TUNING]
    print("LEADER_WEIGHTS =", fit([row for leads, _ in desks for row in leads]))
    print("JOINER_WEIGHTS =", fit([row for _, joins in desks for row in joins]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with banking_queries.csv")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--teams", nargs="+", type=int, default=[2, 10])
    parser.add_argument("--examples", nargs="+", type=int, default=[100, 30, 10], help="for each team")
    parser.add_argument("--seeds", nargs="+", type=int, default=REPORTED, help="tune on seeds below 1000")
    parser.add_argument("--tickets", type=int, default=210, help="for each seed")
    parser.add_argument("--calibrate", action="store_true", help="print the router's weights, fitted afresh")
    args = parser.parse_args()
    if args.calibrate:
        calibrate(args.data)
        return

    for teams in args.teams:
        for size in args.examples:
            for method in args.methods:
                outcomes, strays = [], []
                for seed in args.seeds:
                    examples, held_out = make_desk(args.data, teams, seed)
                    route = METHODS[method]({team: texts[:size] for team, texts in examples.items()})
                    outcomes += score(route, make_tickets(held_out, args.tickets, seed))
                    strays += [route(text)[1] for text in off_topic(args.data, examples, 20, seed)]
                report(f"{teams} teams, {size} examples, {method}", outcomes, strays)


if __name__ == "__main__":
    main()
