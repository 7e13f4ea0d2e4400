"""An agent asks the user, the run waits, and the answer is the call's result."""

import json
import os
import pickle
import re
import subprocess
import sys

import pytest
from crews import agent, codes, solo, task

from clearcrew import Crew, Journal, Step, hooks, tool
from clearcrew._runtime.config import TrialRules, override_runs
from clearcrew.errors import RunFailed, RunPaused, SetupError
from clearcrew.journal import JournalReader
from clearcrew.journal._resolve import answer_questions
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay
from clearcrew.tools import AskUser

WHICH = "Which laptop is it?"


def ask(question=WHICH):
    return call_tool("ask_user", question=question)


def together(*answers):
    return Answer(calls=[call for answer in answers for call in answer.calls])


def echo(asked):
    return f"Heard: {asked.last}"


def pause(crew, run_id="r"):
    with pytest.raises(RunPaused) as paused:
        crew.kickoff(run_id=run_id)
    return paused.value


def send(text, images=(), journal=None):
    """What a session's next message does."""
    journal = journal or Journal()
    with journal._store.transaction():
        return answer_questions(JournalReader(journal).require("r"), text, images, journal.redact)


def hide_emails(text):
    return re.sub(r"\w+@\w+\.com", "[email]", text)


def test_the_run_pauses_with_the_question_and_goes_on_with_the_answer(sql, cli):
    crew = solo(ScriptedModel([ask(), echo]), [AskUser()], must_use=["ask_user"])
    paused = pause(crew)
    assert paused.question == pickle.loads(pickle.dumps(paused)).question == WHICH
    assert "--answer TEXT" in str(paused)
    [entry] = Journal().waiting("r")
    assert (entry["for"], entry["request"], entry["decisions"]) == ("answer", WHICH, ["answer"])
    assert f"JOB asks the user:\n{WHICH}" in cli("resolve", "r").stdout
    for decision, value, said in [
        ("approve", None, "one of"),
        ("answer", " ", "text"),
        ("answer", None, "text"),
    ]:
        with pytest.raises(SetupError, match=said):
            Journal().resolve("r", decision, value)
    assert pause(crew).question == WHICH

    cli("resolve", "r", "--answer", "A Dell XPS 13", "--by", "dana")
    result = crew.kickoff(run_id="r")
    assert (result.raw, result.status) == ("Heard: A Dell XPS 13", "ok")
    [(output, reason)] = sql("SELECT output, reason FROM spans WHERE kind = 'approval'")
    assert json.loads(output) == {"decision": "answer", "value": "A Dell XPS 13"}
    assert re.fullmatch(r"a person's decision: answer, by dana, at \d{4}-\S+Z", reason)
    assert "by dana" in cli("show", "r").stdout
    diagnosis = json.loads(cli("doctor", "r", "--json").stdout)
    assert diagnosis["facts"] == diagnosis["suspicions"] == []
    Journal().save("r", "saved.db")
    assert replay(crew, "saved.db").raw == result.raw


def test_a_run_that_waits_only_for_staff_has_no_question_for_the_user():
    assert pause(solo(ScriptedModel("Sorry."), human_input=True)).question is None


def test_the_same_question_may_be_asked_until_the_same_answer_has_come_three_times():
    crew = solo(ScriptedModel(lambda asked: "Bye." if "No more tools" in asked.last else ask()), [AskUser()])
    for answer in ["a", "b", "c", "what?", "what?", "what?"]:
        pause(crew)
        Journal().resolve("r", "answer", answer)
    assert codes(crew.kickoff(run_id="r")) == ["loop"]


def test_an_empty_question_and_one_past_the_limit_reach_nobody():
    model = ScriptedModel([ask(" ? "), ask(), ask("And its age?"), echo])
    crew = solo(model, [AskUser(max_usage_count=1)])
    assert pause(crew).question == WHICH
    assert "question: It is empty" in model.requests[1].last
    Journal().resolve("r", "answer", "A Dell")
    assert "may be used only 1 times" in crew.kickoff(run_id="r").raw


def test_one_message_answers_every_question_and_no_approval():
    @tool(approve=True)
    def refund():
        return "refunded"

    model = ScriptedModel([together(call_tool("refund"), ask(), ask(), ask("How old?")), "Done."])
    crew = solo(model, [refund, AskUser()])
    assert pause(crew).question == f"{WHICH}\n\nHow old?"
    with pytest.raises(SetupError, match="Say which one"):
        Journal().resolve("r", "answer", "A Dell")
    image = "data:image/png;base64,aGVsbG8="
    assert send("A new Dell", [image])
    assert not send("Hello?")
    assert pause(crew).question is None
    Journal().resolve("r", "approve")
    assert crew.kickoff(run_id="r").status == "ok"
    sent = json.dumps(model.requests[-1].body)
    assert sent.count("A new Dell") == 2
    assert image in sent


@pytest.mark.parametrize("journal", [None, "inner.db"])
def test_a_question_of_a_nested_crew_is_the_outer_runs(journal):
    inner = Crew(tasks=solo(ScriptedModel([ask(), echo]), [AskUser()]).tasks, journal=journal)
    crew = Crew(tasks=[Step(lambda: inner.kickoff().raw, name="inner", read_only=True)])
    assert pause(crew).question == WHICH
    assert send("A Dell")
    assert crew.kickoff(run_id="r").raw == "Heard: A Dell"


def test_a_coworker_may_ask():
    model = ScriptedModel(
        {"BOSS": [call_tool("delegate", coworker="HELPER", task="Find out"), echo], "HELPER": [ask(), echo]}
    )
    boss, helper = agent("BOSS", model, allow_delegation=True), agent("HELPER", model, tools=[AskUser()])
    crew = Crew(agents=[boss, helper], tasks=[task("job", agent=boss)])
    assert pause(crew).question == WHICH
    Journal().resolve("r", "answer", "A Dell")
    assert "Heard: A Dell" in crew.kickoff(run_id="r").raw


def test_hooks_see_the_question_and_the_answer():
    def polite(context):
        context.tool_input["question"] = f"Please: {context.tool_input['question']}"

    hooks.register_before_tool_call_hook(polite)
    hooks.register_after_tool_call_hook(lambda context: context.tool_result.upper())
    try:
        crew = solo(ScriptedModel([ask(), echo]), [AskUser()])
        assert pause(crew).question == f"Please: {WHICH}"
        Journal().resolve("r", "answer", "a dell")
        assert crew.kickoff(run_id="r").raw == "Heard: A DELL"
    finally:
        hooks.clear_all_global_hooks()


def test_a_rejected_answer_does_not_ask_the_user_again():
    model = ScriptedModel([ask(), "Hm.", "It is a Dell."])
    crew = solo(model, [AskUser()], guardrail=lambda output: ("Dell" in output.raw, output.raw))
    pause(crew)
    Journal().resolve("r", "answer", "A Dell")
    assert crew.kickoff(run_id="r").raw == "It is a Dell."


def test_an_answer_that_the_model_sees_only_in_part_is_a_finding():
    crew = solo(ScriptedModel([ask(), "Done."]), [AskUser(max_result_chars=10)])
    pause(crew)
    Journal().resolve("r", "answer", "word " * 10)
    result = crew.kickoff(run_id="r")
    assert (result.status, codes(result)) == ("degraded", ["tool-result"])


def test_in_a_trial_nobody_is_asked():
    crew = solo(ScriptedModel([ask(), echo]), [AskUser()], must_use=["ask_user"])
    with override_runs(trial=TrialRules("eval", approves=True)):
        assert "nobody is here to answer" in crew.kickoff().raw


def test_a_rerun_keeps_the_answers_from_before_its_start():
    model = ScriptedModel({"FIRST": [ask(), echo], "SECOND": "Bye."})
    crew = Crew(tasks=[task("first", agent=agent("FIRST", model, tools=[AskUser()])), task("second", model)])
    pause(crew)
    Journal().resolve("r", "answer", "A Dell")
    crew.kickoff(run_id="r")
    assert crew.replay("second", run_id="r").tasks_output[0].raw == "Heard: A Dell"


def test_an_unanswered_question_does_not_count_as_used(monkeypatch):
    crew = solo(ScriptedModel([ask(), "Done."]), [AskUser(expires_after=60)], must_use=["ask_user"])
    pause(crew)
    monkeypatch.setattr("clearcrew._decisions.time", type("Later", (), {"time": lambda: 5e9}))
    with pytest.raises(RunFailed, match="no successful call"):
        crew.kickoff(run_id="r")


@pytest.mark.sqlite
def test_an_answer_with_a_secret_is_stored_redacted_and_reaches_the_model_whole(tmp_path, monkeypatch):
    pytest.importorskip("cryptography")
    journal, model = Journal(redact=hide_emails), ScriptedModel([ask(), "Thanks."])
    crew = Crew(tasks=solo(model, [AskUser()]).tasks, journal=journal)
    pause(crew)
    with pytest.raises(SetupError, match="redact hook"):
        Journal().resolve("r", "answer", "I am ann@shop.com")
    with monkeypatch.context() as without_key:
        without_key.setattr("clearcrew.journal._seal.find_spec", lambda name: None)
        with pytest.raises(SetupError, match="CLEARCREW_SECRET_KEY"):
            journal.resolve("r", "answer", "I am ann@shop.com")
    journal.resolve("r", "answer", "I am ann@shop.com", by="dana@shop.com")
    crew.kickoff(run_id="r")
    assert model.requests[-1].last == "I am ann@shop.com"
    [row] = journal.sql("SELECT output, reason FROM spans WHERE kind = 'approval'")
    assert "I am [email]" in row["output"]
    assert "by [email]" in row["reason"]
    assert not any(
        b"@shop.com" in file.read_bytes() for file in tmp_path.rglob("journal.db*") if file.is_file()
    )


def test_a_subclass_may_ask_in_its_own_way():
    class ByPhone(AskUser):
        def _run(self, question: str) -> str:
            return "A Dell"

    assert solo(ScriptedModel([ask(), echo]), [ByPhone()]).kickoff().raw == "Heard: A Dell"


ON_A_TERMINAL = """
import sys
from crews import solo
from clearcrew.errors import RunPaused
from clearcrew.testing import ScriptedModel, call_tool
from clearcrew.tools import AskUser

script = [call_tool("ask_user", question="Which laptop?"), lambda asked: f"Heard: {asked.last}"]
try:
    print(solo(ScriptedModel(script), [AskUser()]).kickoff(session=sys.argv[1] or None).raw)
except RunPaused as paused:
    print("Paused:", paused.question)
"""


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("session", "printed"), [("", "Heard: A Dell"), ("ann", "Paused: Which laptop?")])
def test_on_a_terminal_it_asks_at_once_unless_the_run_is_a_turn(session, printed):
    ours, theirs = os.openpty()
    command = [sys.executable, "-c", ON_A_TERMINAL, session]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, text=True) as child:
        os.close(theirs)
        try:
            for typed in [] if session else [b"\n", b"A Dell\n"]:
                shown = b""
                while b"Your answer" not in shown:
                    shown += os.read(ours, 4096)
                os.write(ours, typed)
            assert child.communicate(timeout=30)[0].strip() == printed
        finally:
            child.kill()
            os.close(ours)
