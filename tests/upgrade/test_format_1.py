"""Journals that the release of format 1 wrote still open, resume and replay as they did in that release."""

import gzip
import json
import math
import os
import shutil
from pathlib import Path

import pytest
from pydantic import create_model
from upgrade import programs, reading, rewording
from upgrade.programs import PROGRAMS
from upgrade.reading import FIXTURES

from clearcrew import Cluster, CrewOutput, Journal, UsageMetrics
from clearcrew.errors import RunChanged
from clearcrew.testing import replay

EXPECTED = json.loads(gzip.decompress((FIXTURES / "expected.json.gz").read_bytes()))
FINISHED = "ok", "degraded"
PROSE = {"message", "fix", "statement", "evidence", "caveat"}
REVISED = {"purpose"}  # of steps other than model calls, whose purposes the views test compares


def case(journal, *more):
    marker = pytest.mark.cluster if journal == "postgres" else pytest.mark.sqlite
    return pytest.param(journal, *more, marks=marker)


def runs(is_wanted):
    return [
        case(journal, name)
        for journal, expected in EXPECTED.items()
        for name in expected["runs"]
        if is_wanted(PROGRAMS[name])
    ]


JOURNALS = [case(journal) for journal in EXPECTED]


@pytest.fixture(params=["released", "reworded"])
def wording(request, monkeypatch):
    """The wording of the library's own prompts."""
    if request.param == "reworded":
        rewording.reword_prompts(monkeypatch.setattr)
        monkeypatch.setenv(rewording.VARIABLE, "1")


@pytest.fixture
def expected(journal, request, tmp_path, monkeypatch):
    """Makes a copy of the fixture the default journal, and gives what the release made of it."""
    if journal == "postgres":
        reading.load_dump(request.getfixturevalue("postgres_journal"))
    else:
        monkeypatch.setenv("CLEARCREW_JOURNAL", reading.copy_journal(journal, tmp_path))
    return EXPECTED[journal]


def narrowed(value, recorded, ignored=()):
    """`value` with only the keys that `recorded` has, at every depth, since a later release may add some."""
    if isinstance(value, dict) and isinstance(recorded, dict):
        return {
            key: narrowed(value[key], recorded[key], ignored)
            for key in recorded
            if key in value and key not in ignored
        }
    if isinstance(value, list) and isinstance(recorded, list) and len(value) == len(recorded):
        return [narrowed(item, old, ignored) for item, old in zip(value, recorded, strict=True)]
    if isinstance(value, float) and isinstance(recorded, float) and math.isclose(value, recorded):
        return recorded  # the last digit of a sum depends on Python's version
    return value


@pytest.mark.parametrize("journal", JOURNALS)
def test_every_row_of_every_view_is_kept(expected):
    views = reading.read_views()
    for view, rows in expected["views"].items():
        assert narrowed(views[view], rows) == rows, view


@pytest.mark.parametrize("journal", JOURNALS)
def test_commands_report_what_they_did_in_the_release(expected):
    for run_id, reports in expected["analysis"].items():
        assert narrowed(reading.analyse(run_id), reports, PROSE | REVISED) == narrowed(
            reports, reports, PROSE | REVISED
        ), run_id


@pytest.mark.parametrize(("journal", "name"), runs(lambda program: program.status in FINISHED))
def test_finished_run_replays_and_gives_its_stored_result_without_doing_anything(expected, name, wording):
    run = expected["runs"][name]
    assert reading.replay_offline(name, run["run_id"]) == run["replayed"]
    assert reading.take_activity() == []
    if PROGRAMS[name].has_run_id:
        assert reading.resume(name, run["run_id"]) == run["resumed"] | {"questions": [], "activity": []}


@pytest.mark.parametrize(("journal", "name"), runs(lambda program: program.status not in FINISHED))
def test_unfinished_run_resumes_without_repeating_anything_and_then_replays(expected, name, wording):
    run = expected["runs"][name]
    resumed = reading.resume(name, run["run_id"])
    assert not set(resumed["activity"]) & set(run["written"])
    assert resumed == run["resumed"]
    assert reading.replay_offline(name, run["run_id"]) == run["replayed"]
    assert reading.take_activity() == []


def test_the_release_refused_only_what_was_redacted_or_had_failed_for_good():
    refusals = {
        (name, action): outcome["error"]
        for expected in EXPECTED.values()
        for name, run in expected["runs"].items()
        for action, outcome in [
            ("resume", run.get("resumed", {}).get("outcome")),
            ("replay", run["replayed"]),
        ]
        if outcome and "error" in outcome
    }
    assert refusals == {
        ("never_valid", "resume"): "RunFailed",
        ("never_valid", "replay"): "RunFailed",
        ("redacted_result", "resume"): "SetupError",
        ("redacted_result", "replay"): "SetupError",
        ("redacted_input", "replay"): "SetupError",
        ("redacted_approval", "replay"): "SetupError",
    }


CHANGED = [
    case("finished", "hierarchical"),
    case("unfinished", "approval_already_answered"),
    case("unfinished", "killed_in_model_call"),
    case("unfinished", "over_budget"),
    case("redacted", "redacted_approval"),
    case("postgres", "approval_in_delegation"),
]


@pytest.mark.parametrize(("journal", "name"), CHANGED)
def test_edited_task_is_refused(expected, name, wording, monkeypatch):
    def edited_task(name, description, *more, **options):
        return task(name, f"{description} Be quick.", *more, **options)

    task = programs.task
    monkeypatch.setattr(programs, "task", edited_task)
    with pytest.raises(RunChanged, match="Be quick"):
        reading.kick_off(name, name, PROGRAMS[name].inputs)
    assert reading.take_activity() == []


@pytest.mark.parametrize("field", ["description", "expected_output"])
def test_saved_run_still_catches_an_edited_task(field, wording):
    crew = PROGRAMS["hierarchical"].build()
    for task in crew.tasks:
        setattr(task, field, f"{getattr(task, field)} Be quick.")
    with pytest.raises(RunChanged, match="Be quick"):
        replay(crew, FIXTURES / "saved-hierarchical.db")


@pytest.mark.parametrize("journal", [case("finished")])
@pytest.mark.parametrize("name", ["summary", "risk"])
def test_switching_markdown_is_refused(expected, name, wording):
    crew = PROGRAMS["sequential"].build()
    [task] = [task for task in crew.tasks if task.name == name]
    task.markdown = not task.markdown
    with pytest.raises(RunChanged):
        replay(crew, "sequential")


@pytest.mark.parametrize("journal", [case("finished")])
@pytest.mark.parametrize("field", ["goal", "backstory"])
def test_edited_agent_that_is_reached_only_as_a_tool_is_refused(expected, field, wording):
    crew = PROGRAMS["nested"].build()
    setattr(crew.tasks[0].agent.tools[1].agent, field, "Be quick.")
    with pytest.raises(RunChanged, match="quick"):
        replay(crew, "nested")


@pytest.mark.parametrize("journal", [case("unfinished")])
def test_edited_description_of_a_tool_is_refused(expected, wording):
    crew = PROGRAMS["approval_already_answered"].build()
    tools = crew.tasks[0].agent.tools
    tools[0] = tools[0].model_copy(update={"description": "Does something else."})
    with pytest.raises(RunChanged, match="something"):
        crew.kickoff(run_id="approval_already_answered")


@pytest.mark.parametrize(("journal", "name"), [*CHANGED, case("flows", "flow_paused")])
def test_changed_input_is_refused(expected, name, wording):
    with pytest.raises(RunChanged, match="ticket"):
        reading.kick_off(name, name, {"ticket": "Order 18 is late."})
    assert reading.take_activity() == []


@pytest.mark.parametrize("journal", [case("finished"), case("postgres")])
def test_rerun_from_a_task_reuses_earlier_tasks_and_side_effects(expected, wording):
    result = programs.rerun().replay("reply", run_id="before_rerun")
    assert result.raw == "Sent. [mailed an apology]"
    assert [line for line in reading.take_activity() if not line.startswith("call: Clerk")] == []


@pytest.mark.skipif(os.name == "nt", reason="sends signals")
@pytest.mark.parametrize("target", ["named_crew", "nameless_crew"])
@pytest.mark.parametrize("journal", [case("served"), case("postgres")])
def test_server_finishes_the_runs_that_were_left_in_its_queue(expected, target, service, wording):
    served = expected["served"][target]
    finished = reading.finish_served(service("serve", f"upgrade.programs:{target}", "--port", 0).ready())
    assert not set(finished["activity"]) & set(served["written"])
    assert finished == served["finished"]
    assert {run["status"] for run in finished["runs"].values()} == {"ok"}


@pytest.mark.cluster
def test_nameless_crew_keeps_its_queue_for_workers(postgres_journal, wording):
    assert Cluster(programs.nameless_crew()).queue == EXPECTED["postgres"]["queue of the nameless crew"]


@pytest.mark.parametrize("name", ["hierarchical", "plain_code"])
def test_saved_run_is_replayed_and_read_but_never_changed(name, wording, tmp_path):
    original, folder = FIXTURES / f"saved-{name}.db", tmp_path / "saved"
    folder.mkdir()
    saved = Path(shutil.copy(original, folder))
    assert reading.replay_offline(name, saved) == EXPECTED["finished"]["runs"][name]["replayed"]
    assert reading.take_activity() == []
    spans = [row for row in EXPECTED["finished"]["views"]["spans"] if row["run_id"] == name]
    assert narrowed(Journal(saved).sql("SELECT * FROM spans"), spans) == spans
    assert saved.read_bytes() == original.read_bytes()
    assert list(folder.iterdir()) == [saved]


@pytest.mark.parametrize("journal", [case("memory"), case("postgres")])
def test_memories_are_listed_found_and_recalled(expected, wording):
    memories = reading.recall()
    assert memories == expected["memories"]
    assert "prefers a refund" in memories["new run"] and memories["found"] and not memories["found by others"]


@pytest.mark.parametrize("journal", [case("flows")])
def test_recorded_value_of_a_class_that_has_moved_is_not_taken_for_a_users_class(expected, monkeypatch):
    namesake = create_model("UsageMetrics")
    flow = PROGRAMS["flow"].build()
    flow.kickoff(run_id="flow")
    [usage] = [output.token_usage for output in flow.method_outputs if isinstance(output, CrewOutput)]
    assert type(usage) is UsageMetrics is not namesake and usage.total_tokens > 0


@pytest.mark.parametrize("journal", [case("flows"), case("postgres")])
def test_persisted_flow_starts_from_its_saved_state(expected):
    first_day, second_day = programs.flow_persisted().kickoff({"id": "ada"})
    assert first_day == second_day
