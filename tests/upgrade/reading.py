"""What a user can observe of a fixture. `make.py` records it with the release, and the tests compare."""

import contextlib
import json
import shutil
from pathlib import Path

from click.testing import CliRunner
from upgrade.programs import ADA, PROGRAMS, SERVED_TICKETS, activity_log

from clearcrew import Crew, CrewOutput, Journal
from clearcrew._cli import cli
from clearcrew.errors import ClearCrewError, RunFailed, RunPaused
from clearcrew.flow import Flow
from clearcrew.knowledge import Memory
from clearcrew.testing import replay

FIXTURES = Path(__file__).parent / "format-1"
VIEWS = "runs", "spans", "model_calls", "seen", "tool_calls", "findings"
COMMANDS = {
    "show": ["show"],
    "doctor": ["doctor"],
    "cost": ["cost"],
    "follow": ["follow", "charged twice"],
    "follow --lost": ["follow", "--lost"],
}


def copy_journal(name, folder):
    """Copies a journal with its memory file, and gives the copy's path."""
    for file in FIXTURES.glob(f"{name}.db*"):
        shutil.copy(file, folder)
    return str(Path(folder, f"{name}.db"))


def load_dump(url):
    import psycopg

    with psycopg.connect(url) as db:
        db.execute((FIXTURES / "postgres.sql").read_text(encoding="utf-8"))


def take_activity():
    """The model calls and side effects since the last look, sorted because branches run at once."""
    lines = activity_log().read_text(encoding="utf-8").splitlines() if activity_log().exists() else []
    activity_log().unlink(missing_ok=True)
    return sorted(lines)


def read_views():
    return {view: Journal().sql(f"SELECT * FROM {view}") for view in VIEWS}


def analyse(run_id):
    reports = {}
    for name, (command, *options) in COMMANDS.items():
        done = CliRunner().invoke(cli, [command, run_id, *options, "--json"], catch_exceptions=False)
        reports[name] = json.loads(done.stdout) if done.stdout else {"exit code": done.exit_code}
    return reports


def describe(subject, result):
    """A result as JSON. Values are given by their `repr`, so that a change of type shows."""
    if isinstance(subject, Flow):
        state = {name: value for name, value in dict(subject.state).items() if name != "id"}
        return {"status": subject.status, "value": repr(result), "state": repr(state)}
    if not isinstance(result, CrewOutput):
        return {"value": repr(result)}
    return {
        "status": result.status,
        "raw": result.raw,
        "value": repr([result.pydantic, result.json_dict, result.items]),
        "tasks": [[output.name, output.raw] for output in result.tasks_output],
        "skipped": list(result.skipped),
        "findings": sorted(finding.code for finding in result.findings),
    }


def kick_off(name, run_id, inputs=None):
    subject = PROGRAMS[name].build()
    if isinstance(subject, Crew | Flow):
        return describe(subject, subject.kickoff(inputs, run_id=run_id))
    return describe(subject, subject(run_id))


def write_run(name):
    """Takes a program to where a fixture holds it."""
    program = PROGRAMS[name]
    if not program.has_run_id:
        program.build()()
    elif program.rerun_from:
        kick_off(name, f"before_{name}", program.inputs)
        with contextlib.suppress(RunPaused):
            program.build().replay(program.rerun_from, {"ticket": "Be warm."}, run_id=f"before_{name}")
    else:
        for answer in [None, *program.answered]:
            if answer:
                Journal().resolve(name, *answer)
            with contextlib.suppress(RunPaused, RunFailed):
                kick_off(name, name, program.inputs)
        if program.answered_last:
            Journal().resolve(name, *program.answered_last)


def resume(name, run_id):
    """Takes a run to its end, giving the program's answers to its questions."""
    program = PROGRAMS[name]
    inputs = program.inputs if program.journal == "redacted" else None
    answers, questions = list(program.answers), []
    while True:
        try:
            outcome = kick_off(name, run_id, inputs)
        except RunPaused:
            [question] = Journal().waiting(run_id)
            questions.append([question[key] for key in ("for", "agent", "task", "decisions")])
            Journal().resolve(run_id, *answers.pop(0))
            continue
        except ClearCrewError as error:
            outcome = {"error": type(error).__name__}
        return {"outcome": outcome, "questions": questions, "activity": take_activity()}


def replay_offline(name, run):
    subject = PROGRAMS[name].build()
    try:
        return describe(subject, replay(subject, run))
    except ClearCrewError as error:
        return {"error": type(error).__name__}


def recall():
    """The stored memories, and what a search and a new run get from them."""
    memory = Memory()
    return {
        "listed": [[each.text, each.crew, each.scope, each.task, each.run_id] for each in memory.list()],
        "found": sorted(each.text for each in memory.search("vase", scope="ada")),
        "found by others": [each.text for each in memory.search("vase", scope="bob")],
        "new run": PROGRAMS["knowledge_and_memory"].build().kickoff(ADA).raw,
    }


def finish_served(server):
    """Finds each submitted run by its idempotency key, approves the paused one, and waits for them all."""
    finished = {}
    for status, ticket in SERVED_TICKETS.items():
        run = server.start(ticket, status=200, Idempotency_Key=status)
        if status == "paused":
            server.ask("POST", f"/runs/{run['run_id']}/resolve", {"decision": "approve"})
        run = server.settled(run)
        finished[status] = {key: run[key] for key in ("run_id", "status", "raw")}
    return {"runs": finished, "activity": take_activity()}
