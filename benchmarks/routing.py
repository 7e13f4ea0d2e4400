"""How often a router picks the exact set of teams, on BANKING77 (PolyAI) and HWU64 (xliuhw), CC BY 4.0.

python benchmarks/routing.py --data FOLDER
"""

from __future__ import annotations

import argparse
import csv
import functools
import math
import random
import re
import statistics
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

Queries = dict[str, list[str]]  # by team
Route = Callable[[str], tuple[Iterable[str], bool]]  # from a ticket to its teams, and whether that is sure
Lesson = tuple[list[dict[str, float]], int | None]  # the features of some options, and the right one, if any

DESKS = {"banking": (2, "team"), "intents": (10, "intent"), "assistant": (10, "scenario")}  # teams, column
# Teams and examples a team, for seeds from 100. Small desks are few, as their errors would set the weights.
TUNING = {
    "banking": [(2, size) for size in [100] * 10 + [30, 30, 10]],
    "intents": [(10, size) for size in [100, 100, 30, 10]],
    "assistant": [(10, size) for size in [100] * 5 + [30, 10]]
    + [(3, size) for size in [100, 100, 40, 10, 4]],
}
REPORTED = list(range(1001, 1021))
HELD_OUT = 20  # the fewest queries that a team must have beyond its examples
MOST_EXAMPLES = 100
MOST_MISPLACED = 3  # words, for a division to count as the right one
ENTITY = re.compile(r"\[\w+ : ([^]]*)]")  # HWU64 marks some words, as in "[date : tomorrow]"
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
    topics: tuple[tuple[str, str], ...] = ()  # each team, and the query of it that the text holds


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
    """The distinct queries: of the bank by "team" or "intent", or of the home assistant by "scenario"."""
    groups: Queries = defaultdict(list)
    seen = set()
    name = "assistant_requests.csv" if column == "scenario" else "banking_queries.csv"
    with (folder / name).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            text = ENTITY.sub(r"\1", row["text"])
            if (words := tuple(re.findall(r"\w+", text.lower()))) and words not in seen:
                seen.add(words)
                groups[row[column]].append(" ".join(text.split()))
    return groups


def make_desk(folder: Path, teams: int, seed: int, column: str = "team") -> tuple[Queries, Queries]:
    """Examples and held-out queries: of technical and billing, or of random intents or scenarios."""
    rng = random.Random(seed)
    groups = read_queries(folder, column)
    if column == "team":
        names = ["technical", "billing"]
    else:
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
        kind = join if len(teams) == 2 else "single"
        tickets.append(Ticket(text, frozenset(teams), kind, tuple(zip(teams, topics, strict=True))))
    return tickets


def plain_tickets(queries: Queries, count: int) -> list[Ticket]:
    """Queries just as they were written, the same number of each team."""
    return [
        Ticket(text, frozenset([team]), "plain", ((team, text),))
        for team, texts in queries.items()
        for text in texts[: count // len(queries)]
    ]


def is_for_tuning(query: str) -> bool:
    """Half of the queries are never in a ticket that the router's weights are fitted on."""
    return zlib.crc32(query.encode()) % 2 == 0


def example_router(examples: Queries, embedder: str | None = None) -> Route:
    from clearcrew.routing import ExampleRouter

    router = ExampleRouter(on="ticket", examples=examples, embedder=embedder)

    def route(text: str) -> tuple[Iterable[str], bool]:
        match = router.match(text)
        return match.tasks, match.sure

    return route


def ridge_regression(examples: Queries, embedder: str | None = None) -> Route:
    """The baseline: the one team that ridge regression on the whole text's embedding scores highest."""
    import numpy as np

    from clearcrew._runtime.embedding import with_embedder
    from clearcrew.models._embed import as_embedder

    def embed(texts: list[str]) -> np.ndarray:
        vectors = with_embedder(as_embedder(embedder), "", "", lambda each: each.embed(texts, "query"))
        return np.array([np.frombuffer(vector, np.float32) for vector in vectors])

    names = list(examples)
    x = embed([text for texts in examples.values() for text in texts])
    y = np.repeat(np.eye(len(names)), [len(texts) for texts in examples.values()], axis=0)
    weights = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ y)
    return lambda text: ([names[int((embed([text]) @ weights).argmax())]], True)


METHODS = {"router": example_router, "ridge": ridge_regression}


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


def report(label: str, outcomes: list[Outcome], plain: list[Outcome], strays: list[bool]) -> None:
    times = sorted(o.ms for o in outcomes)
    joins = (f"{join} {share(o.right for o in outcomes if o.ticket.kind == join)}" for join in JOINS)

    def right_if_untuned(some: list[Outcome], topics: int) -> str:
        tickets = (o for o in some if len(o.ticket.topics) == topics)
        return share(o.right for o in tickets if not any(is_for_tuning(q) for _, q in o.ticket.topics))

    print(
        f"{label}: right {share(o.right for o in outcomes)} of {len(outcomes)}"
        f" (one topic {share(o.right for o in outcomes if o.ticket.kind == 'single')},"
        f" two {share(o.right for o in outcomes if o.ticket.kind != 'single')}),"
        f" sure {share(o.sure for o in outcomes)},"
        f" right when sure {share(o.right for o in outcomes if o.sure)},"
        f" {statistics.mean(times):.1f} ms (95th percentile {times[len(times) * 95 // 100]:.1f}),"
        f" {statistics.mean(o.cpu_ms for o in outcomes):.1f} ms of CPU"
        f"\n    {', '.join(joins)}"
        f"\n    plain queries {share(o.right for o in plain)} of {len(plain)};"
        f" sure of off-topic queries {share(strays)}"
        f"\n    queries never tuned on: one topic {right_if_untuned(outcomes, 1)},"
        f" two {right_if_untuned(outcomes, 2)}, plain {right_if_untuned(plain, 1)}",
        flush=True,
    )


def report_parts(folder: Path, desk: str, seeds: list[int], count: int) -> None:
    """How often a ticket of two topics, rightly routed, gets parts, and each part holds its whole query."""
    from clearcrew.routing import ExampleRouter

    teams, column = DESKS[desk]
    given, exact = [], []
    for seed in seeds:
        examples, held_out = make_desk(folder, teams, seed, column)
        router = ExampleRouter(on="ticket", examples=examples)
        for ticket in make_tickets(held_out, count, seed)[1::2]:
            match = router.match(ticket.text)
            if set(match.tasks) == ticket.teams:
                given.append(bool(match.parts))
                if match.parts:
                    exact.append(all(letters(q) in letters(match.parts[team]) for team, q in ticket.topics))
    print(f"{desk}: parts given {share(given)} of {len(given)}, exact {share(exact)}", flush=True)


def letters(text: str) -> str:
    return re.sub(r"\W", "", text.lower())


def off_topic(folder: Path, column: str, teams: Iterable[str], count: int, seed: int) -> list[str]:
    """Queries of the same data set that belong to none of these teams: a hard kind of off-topic text."""
    names = set(teams)
    groups = read_queries(folder, column)
    return random.Random(seed).sample([q for n in groups if n not in names for q in groups[n]], count)


def other_tickets(queries: Queries, count: int, seed: int) -> list[Ticket]:
    """Two queries of one team, or three of three. Without them, weights would learn that long means two."""
    rng = random.Random(seed)
    tickets = []
    for number in range(count):
        three = number % 2 and len(queries) > 2
        teams = rng.sample(list(queries), 3) if three else [rng.choice(list(queries))] * 2
        topics = [rng.choice(queries[team]) for team in teams]
        text = functools.reduce(rng.choice(list(JOINS.values())), topics)
        tickets.append(Ticket(text, frozenset(teams), "other", tuple(zip(teams, topics, strict=True))))
    return tickets


def misplaced(ticket: Ticket, sides: list[str]) -> float:
    """How many words a division takes from their query. Infinite if it leaves every query on one side."""
    bags = [Counter(re.findall(r"\w+", side.lower())) for side in sides]
    queries = [Counter(re.findall(r"\w+", query.lower())) for _, query in ticket.topics]
    found = [[(query & bag).total() for bag in bags] for query in queries]
    if len({first > second for first, second in found}) == 1:
        return math.inf
    return sum((query & (bags[0] + bags[1])).total() for query in queries) - sum(map(max, found))


def lessons(folder: Path, column: str, teams: int, size: int, seed: int) -> tuple[list[Lesson], list[Lesson]]:
    """From one desk: whether each topic had the right team, and which division of each ticket was right."""
    from clearcrew._runtime.embedding import Vectorizer
    from clearcrew.models._embed import as_embedder
    from clearcrew.routing._decide import CUTS
    from clearcrew.routing._scorer import TeamScorer
    from clearcrew.routing._topics import TopicReader

    examples, held_out = make_desk(folder, teams, seed, column)
    queries = {team: list(filter(is_for_tuning, texts)) for team, texts in held_out.items()}
    vectorizer = Vectorizer(as_embedder(None))
    scorer, names = TeamScorer([texts[:size] for texts in examples.values()], vectorizer), list(examples)
    count = 560 if size == MOST_EXAMPLES else 280
    off = filter(is_for_tuning, off_topic(folder, column, examples, count // 2, seed))
    strays = [Ticket(text, frozenset(), "stray") for text in off]

    of_teams: list[Lesson] = []
    of_divisions: list[Lesson] = []
    for ticket in make_tickets(queries, count, seed) + other_tickets(queries, count // 4, seed) + strays:
        reader = TopicReader(scorer, vectorizer, ticket.text)
        topics = [reader.whole()]
        divisions = reader.divisions(topics[0], *CUTS[-1])
        right = None
        if len(ticket.teams) > 1:
            errors = [misplaced(ticket, [side.text for side in division.sides]) for division in divisions]
            if min(errors, default=math.inf) > MOST_MISPLACED:
                continue
            right = errors.index(min(errors))
            topics = list(divisions[right].sides)
        if divisions and ticket.teams:
            of_divisions.append(([division.features for division in divisions], right))
        if right is not None and len(ticket.teams) == 2:  # The router goes on to ask this of each side.
            for side in topics:
                if further := reader.divisions(side, *CUTS[-1]):
                    of_divisions.append(([division.features for division in further], None))
        for topic in topics:
            of_teams.append(([reader.team_features(topic)], 0 if names[topic.team] in ticket.teams else None))
    return of_teams, of_divisions


def fit(rows: list[Lesson]) -> dict[str, float]:
    """Logistic regression by Newton's method. A lesson's options compete, and "none of them" has odds of 1."""
    import numpy as np

    x = np.array([list(features.values()) for options, _ in rows for features in options])
    y = np.array([at == right for options, right in rows for at in range(len(options))])
    sizes = [len(options) for options, _ in rows]
    starts = np.cumsum([0, *sizes[:-1]])
    weights, ridge = np.zeros(x.shape[1]), 0.1
    for _ in range(15):
        odds = np.exp(x @ weights)
        p = odds / np.repeat(1 + np.add.reduceat(odds, starts), sizes)
        means = np.add.reduceat(x * p[:, None], starts)
        curve = (x.T * p) @ x - means.T @ means + ridge * np.eye(len(weights))
        weights += np.linalg.solve(curve, x.T @ (y - p) - ridge * weights)
    return dict(zip(rows[0][0][0], weights.round(2).tolist(), strict=True))


def calibrate(folder: Path, desks: list[str]) -> None:
    """Fit the router's weights on seeds that are never reported, print them, and use them in this process."""
    from clearcrew.routing._decide import DIVISION_WEIGHTS, TEAM_WEIGHTS

    learnt = [
        lessons(folder, DESKS[desk][1], teams, size, seed)
        for desk in desks
        for seed, (teams, size) in enumerate(TUNING[desk], 100)
    ]
    TEAM_WEIGHTS.update(fit([row for rows, _ in learnt for row in rows]))
    DIVISION_WEIGHTS.update(fit([row for _, rows in learnt for row in rows]))
    print(f"{TEAM_WEIGHTS = }\n{DIVISION_WEIGHTS = }", flush=True)


def measure(
    folder: Path, desk: str, size: int, method: str, seeds: list[int], count: int, embedder: str | None
) -> None:
    teams, column = DESKS[desk]
    outcomes, plain, strays = [], [], []
    for seed in seeds:
        examples, held_out = make_desk(folder, teams, seed, column)
        route = METHODS[method]({team: texts[:size] for team, texts in examples.items()}, embedder)
        outcomes += score(route, make_tickets(held_out, count, seed))
        plain += score(route, plain_tickets(held_out, 200))
        strays += [route(text)[1] for text in off_topic(folder, column, examples, 20, seed)]
    report(f"{desk}, {size} examples, {method}", outcomes, plain, strays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with the two CSV files")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--desks", nargs="+", choices=DESKS, default=list(DESKS))
    parser.add_argument("--examples", nargs="+", type=int, default=[100, 30, 10], help="for each team")
    parser.add_argument("--seeds", nargs="+", type=int, default=REPORTED, help="tune on seeds below 1000")
    parser.add_argument("--tickets", type=int, default=210, help="for each seed")
    parser.add_argument(
        "--calibrate", nargs="+", choices=DESKS, help="first refit the weights on these desks"
    )
    parser.add_argument("--parts", action="store_true", help="measure Match.parts instead")
    parser.add_argument("--embedder", help="in place of the default model")
    args = parser.parse_args()
    if args.calibrate:
        calibrate(args.data, args.calibrate)

    for desk in args.desks:
        if args.parts:
            report_parts(args.data, desk, args.seeds, args.tickets)
            continue
        for size in args.examples:
            for method in args.methods:
                measure(args.data, desk, size, method, args.seeds, args.tickets, args.embedder)


if __name__ == "__main__":
    main()
