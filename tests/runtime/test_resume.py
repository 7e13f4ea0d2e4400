import asyncio
import contextlib
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from crews import EXAMPLES, agent, any_reply, asked_of, codes, solo, task
from services import until

from clearcrew import Budget, Crew, Journal, Step, record, tool
from clearcrew.errors import BudgetExceeded, RunChanged, RunFailed, RunPaused, SetupError
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay

DOWN = Answer("no credit", status=401)


def two_tasks(model, second="Do the b.", **more):
    return Crew(tasks=[task("a", model, "On {topic} in winter."), task("b", model, second)], **more)


TOPIC = {"topic": "tides"}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_crew_killed_at_its_commits_resumes_to_the_same_result():
    command = [sys.executable, "-c", "import chaos; print(chaos.chaos(40, stride=5)['paused'])"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 0, "no kill landed inside a tool"


def test_resume_after_an_outage_pays_only_for_what_is_left(sql):
    model = ScriptedModel({"A": ["first"], "B": [DOWN, "second"]})
    with pytest.raises(RunFailed) as failed:
        two_tasks(model).kickoff(TOPIC)
    result = two_tasks(model).kickoff(run_id=failed.value.run_id)
    assert (result.raw, result.findings, result.token_usage.total_tokens) == ("second", [], model.billed)
    assert sql("SELECT task, call, attempt, status FROM model_calls") == [
        ("a", 1, 1, "ok"),
        ("b", 1, 1, "auth"),
        ("b", 1, 2, "ok"),
    ]
    assert sql("SELECT status, error FROM runs") == [("ok", None)]


def test_spent_budget_still_counts_until_it_is_raised():
    model = ScriptedModel("text")
    for _ in range(2):
        with pytest.raises(BudgetExceeded):
            two_tasks(model, budget=Budget(calls=1)).kickoff(TOPIC, run_id="r")
    assert two_tasks(model, budget=Budget(calls=2)).kickoff(TOPIC, run_id="r").status == "ok"
    assert len(model.requests) == 2


def test_finished_run_gives_its_stored_result_and_calls_nothing_again():
    called = []

    def inner():
        called.append("tool")
        return solo(ScriptedModel(Answer("half", finish_reason="length"))).kickoff().raw

    crew = solo(ScriptedModel([call_tool("inner"), "done"]), [inner], callback=called.append)
    crew.accept = ["truncated"]
    first, again = crew.kickoff(run_id="r"), crew.kickoff(run_id="r")
    assert (again, len(called)) == (first, 2)
    assert (again.status, codes(again)) == ("degraded", ["truncated"])


@pytest.mark.parametrize("finished", [False, True])
def test_changed_inputs_crew_or_model_stop_with_the_difference(finished, sql):
    model = ScriptedModel({"A": "first", "B": "second" if finished else DOWN})
    with pytest.raises(RunFailed) if not finished else contextlib.nullcontext():
        two_tasks(model).kickoff(TOPIC, run_id="r")
    with pytest.raises(RunChanged, match=r"input 'topic'(?s:.*)\[-tides-\]\{\+waves\+\}"):
        two_tasks(model).kickoff({"topic": "waves"}, run_id="r")
    with pytest.raises(RunChanged, match=r"\[-Do-\]\{\+Skip\+\} the b"):
        two_tasks(model, "Skip the b.").kickoff(TOPIC, run_id="r")
    with pytest.raises(RunChanged, match=r"\[-scripted-\]\{\+other\+\}"):
        two_tasks(ScriptedModel([], model="other")).kickoff(TOPIC, run_id="r")
    assert (len(model.requests), sql("SELECT status FROM runs")) == (2, [("ok" if finished else "failed",)])


def test_absorbed_failure_stays_a_failure_when_the_run_is_resumed():
    ask = call_tool("delegate", coworker="HELPER", task="Help.", expected_output="Text.")
    model = ScriptedModel({"HELPER": [DOWN], "BOSS": [ask, "alone"], "LAST": [DOWN, "end"]})
    crew = Crew(
        tasks=[
            task("boss", agent=agent("BOSS", model, delegates_to=[agent("HELPER", model)])),
            task("last", model),
        ]
    )
    with pytest.raises(RunFailed):
        crew.kickoff(run_id="r")
    assert codes(crew.kickoff(run_id="r")) == ["auth", "absorbed-failure"]


def test_run_has_one_owner_and_a_dead_one_is_noticed_at_once(cli, use_model):
    arrived = threading.Event()

    async def hang(asked):
        arrived.set()
        await asyncio.Event().wait()

    Path("job.py").write_text(
        "from crews import *\ncrew = solo(None)\nif __name__ == '__main__': crew.kickoff()"
    )
    with use_model(ScriptedModel([hang, "done"])), subprocess.Popen([sys.executable, "job.py"]) as owner:
        assert arrived.wait(60)
        assert "running now" in cli("resume", "last", code=2).stderr
        owner.kill()
        owner.wait()
        until(
            lambda: not Journal()._store.is_shared or not Journal().runs(1, "running")
        )  # a moment, on a server
        assert Journal().runs()[0]["status"] == "crashed"
        assert cli("resume", "last").stdout == "done\n"


def refunding(sent, **options):
    @tool(**options)
    def refund(amount: int):
        sent.append(amount)
        return f"sent {amount}"

    return refund


@pytest.mark.parametrize(
    ("decision", "value", "sent", "told"),
    [
        ("approve", None, [90], "sent 90"),
        ("edit", {"amount": 9}, [9], "sent 9"),
        ("deny", "Too much.", [], "Too much."),
    ],
)
def test_approval_pauses_the_run_until_a_person_answers(decision, value, sent, told):
    refunds = []
    crew = solo(
        ScriptedModel([call_tool("refund", amount=90), lambda a: a.last]), [refunding(refunds, approve=True)]
    )
    for _ in range(2):
        with pytest.raises(RunPaused):
            crew.kickoff(run_id="r")
    assert (refunds, [w["request"] for w in Journal().waiting("r")]) == ([], ['{"amount":90}'])
    with pytest.raises(SetupError, match="takes one of"):
        Journal().resolve("r", "retry")
    Journal().resolve("r", decision, value)
    result = crew.kickoff(run_id="r")
    assert (refunds, result.raw.endswith(told), result.status) == (sent, True, "ok")


def test_pause_passes_through_except_exception_and_siblings_finish():
    inner = solo(ScriptedModel([call_tool("refund", amount=1), "inner done"]), [refunding([], approve=True)])

    def careless():
        try:
            return inner.kickoff().raw
        except Exception:
            return "swallowed"

    model = ScriptedModel(["sibling"])
    crew = Crew(
        tasks=[
            Step(careless, async_execution=True, idempotent=True),
            task("b", model, async_execution=True),
            Step(lambda careless: careless),
        ]
    )
    with pytest.raises(RunPaused) as paused:
        crew.kickoff(run_id="r")
    assert [output.raw for output in paused.value.outputs] == ["sibling"]
    Journal().resolve("r", "approve")
    assert crew.kickoff(run_id="r").raw == "inner done"


HUMAN = "from crews import *\ncrew = solo(None, human_input=True)"


def test_human_input_on_the_command_line(cli, use_model):
    model = use_model(ScriptedModel(["draft one", "draft two"]))
    Path("crew.py").write_text(HUMAN)
    cli("run", ".", code=4)
    assert "draft one" in cli("resolve", "last").stdout
    cli("resolve", "last", "--deny", "Shorter.")
    cli("resume", "last", code=4)
    cli("resolve", "last", "--edit", "mine")
    assert cli("resume", "last").stdout == "mine\n"
    assert "Shorter." in model.requests[1].last


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_terminal_is_asked(use_model):
    use_model(ScriptedModel(["draft"]))
    Path("crew.py").write_text(HUMAN)
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "clearcrew", "run", "."]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as child:
        shown = b""
        while b"[y]es" not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, b"e\nbetter\n")
        assert child.communicate(timeout=60)[0] == b"better\n"
    os.close(ours)
    os.close(theirs)


def test_plain_code_resumes_and_replays():
    model = ScriptedModel(["one", DOWN, "two"])

    def job(word="second", run_id=None):
        with record("job", run_id=run_id):
            return [model.call("the first call"), model.call(f"the {word} call")]

    with pytest.raises(RunFailed):
        job(run_id="r")
    assert job(run_id="r") == replay(job, "r") == ["one", "two"]
    with pytest.raises(RunChanged, match=r"\[-second-\]\{\+third\+\}"):
        replay(lambda: job("third"), "r")


def test_saved_run_replays_with_no_key_no_server_and_no_tool(use_model, monkeypatch):
    refunds = []
    with use_model(ScriptedModel([call_tool("refund", amount=5), "done"])):
        run_id = solo(None, [refunding(refunds)]).kickoff().run_id
    Journal().save(run_id, "case.db")
    monkeypatch.delenv("MODEL")
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert replay(solo(None, [refunding(refunds)]), "case.db").raw == "done"
    assert (refunds, len(Journal().runs())) == ([5], 1)


@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("brief", "staff"),
        ("complaints", "Classify"),
        ("research_team", "sums"),
        pytest.param("support_desk", "hardware", marks=pytest.mark.real_model),
    ],
)
def test_example_replays_offline_and_one_changed_word_fails_it(cli, use_model, name, word):
    crew_file = Path(shutil.copytree(EXAMPLES / name, name), "crew.py")
    crew_file.write_text(crew_file.read_text().replace("RunPython()", "RunPython(unsafe=True)"))
    briefs = [
        call_tool("delegate", coworker=who, task="Go.", expected_output="2")
        for who in ("Researcher", "Coder")
    ]
    searching = [call_tool("search_files", query="gold"), "1"]
    script = {
        "You are manager": [*briefs, "It is 2."],
        "Researcher": searching,
        "Planner": [call_tool("look_up", subject="returns"), "30 days."],
        "Coder": [call_tool("run_python", code="1 + 1"), "2"],
        "": any_reply,
    }
    with use_model(ScriptedModel(script)):
        output = cli("run", name).stdout
    assert cli("replay", "last").stdout == output
    crew_file.write_text(crew_file.read_text().replace(word, "altered"))
    assert f"[-{word}-]{{+altered+}}" in cli("replay", "last", code=1).stderr


def test_rerun_from_a_task_reuses_what_came_before_even_with_another_model(cli, sql):
    first = two_tasks(ScriptedModel(["kept", "old"])).kickoff(TOPIC)
    model = ScriptedModel(["new"], model="other")
    crew = two_tasks(model, "Do it better.")
    result = crew.replay(crew.tasks[1])
    assert ([o.raw for o in result.tasks_output], result.token_usage.successful_requests) == (
        ["kept", "new"],
        1,
    )
    assert "kept" in asked_of(model, "B")[0].last
    assert result.run_id != first.run_id
    assert json.loads(cli("saw", result.run_id, "a", "--json").stdout)[0]["reply"] == "kept"


def test_rerun_repeats_no_side_effect_unasked():
    refunds = []

    def crew(amount):
        return solo(
            ScriptedModel(lambda a: call_tool("refund", amount=amount) if a.turn == 1 else a.last),
            [refunding(refunds)],
        )

    crew(5).kickoff()
    assert (crew(5).replay("job").raw, refunds) == ("sent 5", [5])
    with pytest.raises(RunPaused, match="Run it again") as paused:
        crew(6).replay("job")
    Journal().resolve(paused.value.run_id, "approve")
    assert (crew(6).kickoff(run_id=paused.value.run_id).raw, refunds) == ("sent 6", [5, 6])
    crew(6).replay("job", repeat_effects=True)
    assert refunds == [5, 6, 6]


def test_crew_inside_code_with_changed_inputs_does_not_repeat_its_effect():
    refunds = []
    model = ScriptedModel(lambda asked: call_tool("refund", amount=5) if asked.turn == 1 else DOWN)
    for now, error in [("monday", RunFailed), ("tuesday", RunChanged)]:
        with pytest.raises(error), record("job", run_id="r"):
            solo(model, [refunding(refunds)], description="On {day}").kickoff({"day": now})
    assert refunds == [5]


def test_rerun_runs_the_effects_that_never_happened():
    heard, model = [], ScriptedModel({"A": "same", "B": [DOWN, "same"]})
    crew = Crew(tasks=[task(name, model, callback=lambda output: heard.append(output.name)) for name in "ab"])
    with pytest.raises(RunFailed):
        crew.kickoff()
    assert (crew.replay(task_id=crew.tasks[0].id).status, heard) == ("ok", ["a", "b"])


def test_rerun_asks_before_trying_a_failed_tool_again():
    def pay():
        raise OSError("down")

    crew = solo(ScriptedModel(lambda asked: call_tool("pay") if asked.turn == 1 else "done"), [pay])
    crew.kickoff()
    with pytest.raises(RunPaused, match="Run it again"):
        crew.replay("job")


def test_failure_of_a_crew_inside_a_step_keeps_its_layer():
    inner = solo(ScriptedModel(DOWN))
    with pytest.raises(RunFailed, match="provider/auth") as failed:
        Crew(tasks=[Step(lambda: inner.kickoff().raw)]).kickoff()
    assert codes(failed.value) == ["auth"]


def test_redacting_crew_refuses_to_join_a_run_that_does_not_redact(sql):
    model = ScriptedModel("x")
    crew = solo(model, description="On {card}")
    crew.journal = Journal(redact=lambda text: text.replace("4111", "####"))
    with pytest.raises(SetupError, match="redacts its journal"), record("outer"):
        crew.kickoff({"card": "4111"})
    assert (model.requests, sql("SELECT count(*) FROM _texts WHERE text LIKE '%4111%'")) == ([], [(0,)])
    with record("outer", journal=crew.journal):
        assert crew.kickoff({"card": "4111"}).raw == "x"


def test_a_rerun_that_was_refused_for_redaction_is_refused_again_on_resume():
    journal = Journal(redact=lambda text: text.replace("SECRET", "[x]"))

    def one():
        return "code SECRET"

    def two(one):
        return f"got {one}"

    crew = Crew(tasks=[Step(one, idempotent=True), Step(two, idempotent=True)], journal=journal)
    crew.kickoff(run_id="first")
    with pytest.raises(SetupError, match="redacted"):
        crew.replay("two", run_id="first")
    [rerun] = {run["run_id"] for run in journal.runs()} - {"first"}
    with pytest.raises(SetupError, match="redacted"):
        crew.kickoff(run_id=rerun)


def test_a_finding_inside_nested_steps_outlives_every_resume():
    model, outages = ScriptedModel(Answer("half a", finish_reason="length")), [OSError("down")]

    def ask():
        return model.call("Hi", accept=["truncated"])

    def flaky(ask):
        if outages:
            raise outages.pop()
        return ask

    def outer():
        return Crew(tasks=[Step(ask, idempotent=True), Step(flaky, idempotent=True)]).kickoff().raw

    crew = Crew(tasks=[Step(outer, idempotent=True)])
    with pytest.raises(RunFailed):
        crew.kickoff(run_id="nested")
    for _ in range(2):
        outcome = crew.kickoff(run_id="nested")
        assert (outcome.status, codes(outcome)) == ("degraded", ["truncated"])
