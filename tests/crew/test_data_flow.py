import json
from pathlib import Path

import pytest
from crews import agent, asked_of, codes, desk, solo, task

from clearcrew import Crew, Step
from clearcrew.errors import RunFailed, SetupError
from clearcrew.testing import ScriptedModel

THREAT = "I will go to the Regulator."
COMPLAINTS = {"complaints": "The fee is too high. " * 30 + THREAT}


def naive(model, reads=None, **more):
    tasks = [
        task("group", model, "Group {complaints}"),
        task("risk", model, reads=reads),
        task("report", model, reads=[]),
    ]
    return Crew(tasks=tasks, **more)


def test_second_hand_input_is_refused_before_the_first_call_and_seen_proves_the_loss(sql):
    model = ScriptedModel("Fees are high.")
    with pytest.raises(SetupError, match=r"'risk' gets 'complaints'.* 'group'.*reads=\['complaints'\]"):
        naive(model).kickoff(COMPLAINTS)
    assert model.requests == []
    result = naive(model, accept=["lost-input"]).kickoff(COMPLAINTS)
    assert (result.status, codes(result)) == ("degraded", ["lost-input"])
    assert sql("SELECT DISTINCT task FROM seen WHERE lower(content) LIKE '%regulator%'") == [("group",)]


@pytest.mark.filterwarnings("error")
def test_reads_gives_the_input_verbatim():
    model = ScriptedModel("Fees are high.")
    assert naive(model, ["complaints"], watch=["regulator"]).kickoff(COMPLAINTS).findings == []
    assert COMPLAINTS["complaints"] in asked_of(model, "RISK")[0].last


def test_watched_term_that_is_lost_is_a_finding_even_in_a_short_input():
    crew = naive(ScriptedModel("Fees."), watch=["regulator", "lawyer"], accept=["lost-input"])
    result = crew.kickoff({"complaints": THREAT})
    assert [(f.code, f.task) for f in result.findings] == [("lost-input", "risk")]
    assert result.status == "degraded"
    assert (
        naive(ScriptedModel("A regulator."), watch=["regulator"]).kickoff({"complaints": THREAT}).findings
        == []
    )


def test_strict_turns_the_warning_and_the_loss_into_errors():
    model = ScriptedModel("Fees.")
    with pytest.raises(SetupError, match="only through"):
        naive(model, strict=True).kickoff(COMPLAINTS)
    with pytest.raises(RunFailed) as failed:
        naive(model, strict=True, watch=["regulator"]).kickoff({"complaints": THREAT})
    assert (codes(failed.value), len(model.requests)) == (["lost-input"], 1)


@pytest.mark.parametrize(
    ("description", "sent"),
    [
        ("{a} and {b}", "{b} and B"),
        ("{{name}} {b}", "{name} B"),
        ('{"x": {"y": 1}} {} { b }', '{"x": {"y": 1}} {} { b }'),
        ("{n}", "[1,2]"),
    ],
)
def test_placeholders_are_filled_in_one_pass(description, sent):
    model = ScriptedModel("x")
    solo(model, description=description).kickoff({"a": "{b}", "b": "B", "n": [1, 2]})
    assert model.requests[0].last.startswith(f"{sent}\n")


def test_check_says_who_sees_what_and_makes_no_call():
    model = ScriptedModel("x")
    report = naive(model).check(COMPLAINTS | {"week": 7})
    assert [(s.task, s.first_hand, s.second_hand, s.outputs) for s in report.tasks] == [
        ("group", ["complaints"], {}, []),
        ("risk", [], {"complaints": ["group"]}, ["group"]),
        ("report", [], {"complaints": ["group", "risk"]}, ["group", "risk"]),
    ]
    assert (report.calls, report.ok, model.requests) == (3, False, [])
    assert ["'risk' gets" in report.errors[0], "'week'" in report.warnings[0]] == [True, True]
    assert "i0 -. second-hand .-> t1" in report.mermaid


def test_check_predicts_the_calls_and_tokens_of_batches():
    model = ScriptedModel({"": lambda asked: {"items": [{"id": n, "result": "x"} for n in range(45)]}})
    crew, inputs = Crew(tasks=[task("each", model, for_each="rows")]), {"rows": ["some words " * 30] * 45}
    report, usage = crew.check(inputs), crew.kickoff(inputs).token_usage
    assert report.calls == usage.successful_requests == 3
    assert report.input_tokens == pytest.approx(usage.prompt_tokens, rel=0.05)


def test_check_needs_no_inputs_and_no_model():
    crew = Crew(
        tasks=[task("a", "openai/gpt-5", for_each="rows"), task("b", context=[]), Step(lambda b, week: b)]
    )
    report = crew.check()
    assert report.inputs == ["rows", "week"]
    assert any("nothing uses the output of 'a'" in warning for warning in report.warnings)


def test_check_points_out_a_file_that_may_never_be_written():
    crew = desk(None)
    crew.tasks[1].output_file = "fix.md"
    assert "'technical' has an output_file, but may be skipped" in str(crew.check({"ticket": "x"}))


def test_check_command_fails_on_a_misspelt_keyword_or_a_second_hand_input(cli):
    Path("crew.py").write_text(
        "from crews import *\ncrew = Crew(tasks=[task('a', None, 'On {notes}', contxt=[])])"
    )
    Path("notes.txt").write_text("word " * 400)
    assert "Did you mean 'context'" in cli("check", ".", code=2).stderr
    Path("crew.py").write_text(
        "from crews import *\ncrew = Crew(tasks=[task('a', None, 'On {notes}'), task('summary')])"
    )
    assert json.loads(cli("check", ".", "notes=@notes.txt", "--json", code=2).stdout)["input_tokens"] > 500


def test_agents_placeholder_counts_as_first_hand():
    reader = agent("Reader of {complaints}")
    assert Crew(tasks=[task("a", agent=reader), task("b", agent=reader)]).check(COMPLAINTS).warnings == []
