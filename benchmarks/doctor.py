"""How often `doctor` finds one planted fault, and how often it speaks of a healthy run.

    python benchmarks/doctor.py [--tuning] [--healthy JOURNAL[#RUN,RUN]]...

Models are scripted, faults are planted, and all wordings are model-written. Thresholds may be tuned on
--tuning only. Figures are reported from the other wordings.
"""

import argparse
import contextlib
import io
import itertools
import os
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from clearcrew import Agent, Budget, Crew, Journal, Task
from clearcrew._analysis.doctor import diagnose
from clearcrew.errors import RunFailed
from clearcrew.journal import JournalReader
from clearcrew.testing import Answer, ScriptedModel, call_tool, decide
from clearcrew.tools import tool


class Job(NamedTuple):
    role: str
    goal: str
    brief: str
    result: str
    retold: str  # the result in other words


class Wording(NamedTuple):
    request: str
    first: Job
    second: Job
    vague: str
    twin: str  # the first job's goal in other words


def wordings(name):
    """Blocks of thirteen lines: a request, two jobs, a vague brief and a twin goal."""
    blocks = (Path(__file__).parent / "doctor_wordings" / f"{name}.txt").read_text("utf-8").split("\n\n")
    return [Wording(b[0], Job(*b[1:6]), Job(*b[6:11]), *b[11:]) for b in map(str.splitlines, blocks)]


@tool(read_only=True)
def lookup(query: str) -> str:
    """Look something up."""
    if query == "down":
        raise ConnectionError("the service is down")
    return {"nothing": "", "number": 7}.get(query, f"Found: {query}")


@tool(timeout=0.02)
def slow(query: str) -> str:
    """Look something up in the archive."""
    time.sleep(0.3)
    return query


def agent(role, goal, script, **more):
    replies = itertools.chain(script, itertools.repeat(script[-1]))
    llm = ScriptedModel(lambda _: next(replies))
    return Agent(role=role, goal=goal, backstory="You are careful.", llm=llm, **more)


def worker(job, *script, **more):
    return agent(job.role, job.goal, script or [job.result], **more)


def task(name, by, description="Deal with: {request}", **more):
    return Task(name=name, description=description, expected_output="A short text.", agent=by, **more)


def ask(job, brief=None):
    return call_tool("delegate", coworker=job.role, task=brief or job.brief, expected_output="A short text.")


def both(w):
    return f"{w.first.retold} {w.second.retold}"


def led(w, script, team, depth=1, **more):
    """A lead and its team, under `depth - 1` heads who each had a choice of whom to ask."""
    lead = agent("Lead", "Coordinate the specialists", script, delegates_to=team, **more)
    for level in range(1, depth):
        idle = agent("Receptionist", "Greet visitors", ["Hello."])
        asks = call_tool("delegate", coworker=lead.role, task=w.request, expected_output="A short text.")
        lead = agent(f"Head {level}", "Oversee the office", [asks, script[-1]], delegates_to=[lead, idle])
    return [task("job", lead)]


def placed(shape, w, first, merged=None, **more):
    """A crew of the given shape, in which `first` does the first job."""
    second = worker(w.second)
    if shape == "sequential":
        return Crew(tasks=[task("first", first), task("second", second)], **more)
    if shape == "hierarchical":
        manager = ScriptedModel(lambda a: decide("first", "second") if a.is_decision else merged or both(w))
        tasks = [task("first", first), task("second", second)]
        return Crew(tasks=tasks, process="hierarchical", manager_llm=manager, **more)
    return Crew(tasks=led(w, [ask(w.first), ask(w.second), both(w)], [first, second], shape), **more)


def managed(w, *decisions, backstory="You are careful."):
    manager = agent("Manager", "Run the desk", decisions)
    manager.backstory = backstory
    tasks = [task("first", worker(w.first)), task("second", worker(w.second))]
    return Crew(tasks=tasks, process="hierarchical", manager_agent=manager, merge="sections")


SHAPES = ["sequential", "hierarchical", 1, 2, 3]
DEEP = {"budget": Budget(depth=5)}
HANDBOOK = "Follow the house rules on tone, escalation and record keeping. " * 150


def faults(w):
    """Each is a layer, a code, a crew, and the kind and agent of the span where the fault was planted."""
    one, two, done = w.first, w.second, w.first.result

    def look(query):
        return call_tool("lookup", query=query)

    in_one_agent = [
        ("tool", "tool-error", "tool", [look("down"), done]),
        ("tool", "tool-timeout", "tool", [call_tool("slow", query="x"), done]),
        ("tool", "tool-arguments", "tool", [call_tool("lookup", q=1), done]),
        ("tool", "tool-unavailable", "tool", [call_tool("browse", url="x"), done]),
        ("tool", "tool-empty", "tool", [look("nothing"), done]),
        ("tool", "tool-result", "tool", [look("number"), done]),
        ("agent", "empty-output", "call", [""]),
        ("agent", "truncated", "call", [Answer(done[:60], finish_reason="length")]),
        ("agent", "iteration-limit", None, [*map(look, "abcde"), done]),
        ("orchestration", "loop", "tool", [*map(look, "aaaa"), done]),
        ("provider", "auth", "call", [Answer("Invalid API key", status=401)]),
    ]
    for (layer, code, kind, script), shape in itertools.product(in_one_agent, SHAPES):
        first = worker(one, *script, tools=[lookup, slow], max_iter=5)
        work = "task" if isinstance(shape, str) else "delegation"
        yield layer, code, placed(shape, w, first, **DEEP), kind or work, one.role
    strict = task("first", worker(one), guardrail=lambda _: (False, "Cite a source."))
    yield "agent", "guardrail", Crew(tasks=[strict, task("second", worker(two))]), "call", one.role
    yield "agent", "invalid-output", managed(w, one.result), "call", "Manager"
    for code, crew, kind, who in orchestration_faults(w):
        yield "orchestration", code, crew, kind, who


def orchestration_faults(w):
    one, two = w.first, w.second
    for depth in 1, 2, 3:
        lead = "task" if depth == 1 else "delegation"

        def crew(*script, team=None, depth=depth, **more):
            return Crew(tasks=led(w, script, team or [worker(one), worker(two)], depth, **more), **DEEP)

        yield "vague-brief", crew(ask(one, w.vague), ask(two), both(w)), "delegation", one.role
        yield "role-mismatch", crew(ask(two, one.brief), two.retold), "delegation", two.role
        team = [worker(one), worker(two), agent("Associate", w.twin, ["Hello."])]
        yield "role-mismatch", crew(ask(one), ask(two), both(w), team=team), lead, "Lead"
        yield "unused-output", crew(ask(one), ask(two), two.retold), "delegation", one.role
        script = call_tool("figure"), ask(one, f"{one.brief} The figure is 4,120."), call_tool("figure")
        yield "stale-context", crew(*script, one.retold, tools=[changing()]), "delegation", one.role
        passes_on = crew(ask(one, w.request), one.result, team=[worker(one)])
        yield "over-delegation", passes_on, lead, "Lead"
    unread = [task("first", worker(one)), task("second", worker(two), context=[])]
    yield "unused-output", Crew(tasks=unread), "task", one.role
    for kept in one, two:
        yield "lost-input", placed("hierarchical", w, worker(one), kept.retold), "merge", "manager"
    rounds = decide("first", then="review"), decide("second", answer=["first", "second"])
    yield "over-delegation", managed(w, *rounds, backstory=HANDBOOK), "decision", "Manager"
    yield "unrouted", managed(w, decide(answer=[])), "run", None


def changing():
    readings = iter(["4,120", "3,875"])

    @tool(read_only=True)
    def figure() -> str:
        """The current figure."""
        return next(readings)

    return figure


def healthy(w):
    one = w.first
    scripts = [
        [one.result],
        [call_tool("lookup", query="a"), one.result],
        [call_tool("lookup", q="a"), call_tool("lookup", query="a"), one.result],
        [call_tool("lookup", query="nothing"), call_tool("lookup", query="a"), one.result],
        ["", one.result],
    ]
    for script, shape in itertools.product(scripts, SHAPES):
        yield placed(shape, w, worker(one, *script, tools=[lookup]), **DEEP)
    yield Crew(tasks=[task("label", worker(one, "urgent"), "Label in one word: {request}")])
    yield managed(w, decide("first"))
    yield managed(w, decide("first", then="review"), decide("second", answer=["first", "second"]))
    yield Crew(tasks=led(w, [ask(one), one.result], [worker(one), worker(w.second)]))


def run(crew, w):
    try:
        run_id = crew.kickoff({"request": w.request}).run_id
    except RunFailed as failed:
        run_id = failed.run_id
    return JournalReader(Journal()).find(run_id)


def alarms(record):
    diagnosis = diagnose(record)
    return [finding.code for finding in diagnosis.facts + diagnosis.suspicions]


def real_runs(given):
    """The runs named, or else all that ended ok."""
    path, _, ids = given.partition("#")
    journal = Journal(path)
    return map(
        JournalReader(journal).find,
        ids.split(",") if ids else [r["run_id"] for r in journal.runs(10**6, "ok")],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tuning", action="store_true", help="use the wordings that are for tuning")
    parser.add_argument("--healthy", action="append", default=[], metavar="JOURNAL[#RUN,RUN]")
    options = parser.parse_args()
    planted, right, false, well = Counter(), Counter(), Counter(), []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["CLEARCREW_JOURNAL"] = str(Path(folder) / "journal.db")
        for w in wordings("tuning" if options.tuning else "reported"):
            with contextlib.redirect_stderr(io.StringIO()):  # each degraded run warns
                for layer, code, crew, kind, who in faults(w):
                    record = run(crew, w)
                    origin = diagnose(record).origin
                    span = origin and record.by_id[origin.span_id]
                    said = origin and (origin.layer, origin.code, span.kind, span.agent)
                    planted[code] += 1
                    right[code] += said == (layer, code, kind, who)
                    if said != (layer, code, kind, who):
                        print(f"missed {code} at the {kind} of {who} ({w.first.role}): said {said}")
                well += [alarms(run(crew, w)) for crew in healthy(w)]
    real = [alarms(record) for given in options.healthy for record in real_runs(given)]
    false.update(code for codes in well + real for code in set(codes))
    print("| Code | Planted | Found | False alarms |\n|---|---|---|---|")
    for code in planted | false:
        print(f"| `{code}` | {planted[code]} | {right[code]} | {false[code]} |")
    print(
        f"Right layer, code and span: {right.total()} of {planted.total()} ({right.total() / planted.total():.1%})"
    )
    for name, runs in ("scripted", well), ("real", real):
        print(f"Healthy {name} runs with a finding: {sum(map(bool, runs))} of {len(runs)}")


if __name__ == "__main__":
    main()
