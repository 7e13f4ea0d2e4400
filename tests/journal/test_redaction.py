import asyncio
import json
import re
from pathlib import Path

import pytest
from crews import agent, solo, task

from clearcrew import Crew, Journal
from clearcrew.errors import JournalError, RunFailed, RunPaused, SetupError
from clearcrew.journal import JournalReader
from clearcrew.journal._redact import Redactor
from clearcrew.journal._rows import TABLES
from clearcrew.testing import Answer, ScriptedModel, call_tool

SECRET = 'zq7x"é\\\nkw9v'  # JSON spells it differently at each level of nesting
PADDED = f"A sentence that is long enough to be stored apart from its body: {SECRET}."


def hide(text):
    return text.replace(SECRET, "[hidden]")


def redacted(crew, hook=hide):
    crew.journal = Journal(redact=hook)
    return crew


def assert_no_trace():
    stored = b"".join(path.read_bytes() for path in Path(".clearcrew").glob("*.db*") if path.is_file())
    if Journal()._store.is_shared:
        stored = repr(
            [Journal()._store.query(f"SELECT * FROM {table}") for table in TABLES.values()]
        ).encode()
    assert stored
    assert not re.findall(rb".{0,80}(?:zq7x|kw9v).{0,20}", stored)


def echo(text: str):
    """Echo."""
    return {"echo": text}


def test_no_trace_is_left_and_the_run_still_reads(cli, no_pauses):
    model = ScriptedModel(
        [
            Answer(PADDED, calls=[("echo", {"text": PADDED})]),
            Answer(calls=[("echo", json.dumps({"text": SECRET})), ("echo", {"text": f"2 {SECRET}"})]),
            PADDED,
        ]
    )
    crew = redacted(solo(model, [echo], description="Use {x} on the parcel"))
    crew.name, crew.watch = SECRET, [SECRET]
    assert crew.kickoff({"x": PADDED}).raw == PADDED
    assert PADDED in model.requests[0].text
    assert_no_trace()
    record = JournalReader(Journal()).find("last")
    assert record.inputs == {"x": hide(PADDED)}
    with pytest.raises(SetupError, match="were redacted"):
        record.given_inputs()
    assert all(map(record.is_redacted, record.calls))
    prompt = record.messages(record.calls[0])[-1]
    assert "".join(part.text for part in prompt.parts) == prompt.content
    assert [part.text for part in prompt.parts if part.kind == "input"] == [hide(PADDED)]
    last = json.loads(record.request(record.attempts_of[record.calls[-1].n][0]))
    assert len(last["messages"]) == len(model.requests[-1].messages)
    for command in [("show", "last"), ("saw", "last", "JOB"), ("saw", "last", "JOB", "--raw")]:
        assert "[hidden]" in cli(*command).stdout
    assert "job" in cli("follow", "last", "long enough").stdout.lower()


def test_results_that_the_hook_left_alone_can_be_reused():
    model = ScriptedModel("Fine.")
    named = task("for zq7x", description="Use {x}", agent=agent("Agent zq7x", model))
    crew = redacted(Crew(tasks=[named]), lambda text: hide(text).replace("zq7x", "*"))
    for _ in range(2):
        assert crew.kickoff({"x": SECRET}, run_id="one").raw == "Fine."
    assert len(model.requests) == 1
    assert_no_trace()


def test_a_secret_cut_across_stream_events_is_not_kept():
    model = ScriptedModel("the word zq7x kw9v")

    async def watch():
        async for _ in redacted(solo(model), lambda text: text.replace("zq7x kw9v", "*")).stream():
            pass

    asyncio.run(watch())
    assert model.requests[0].body["stream"]
    assert JournalReader(Journal()).find("last").output == "the word *"
    assert_no_trace()


def test_errors_and_findings_are_redacted(sql):
    def broken():
        """Break."""
        raise ValueError("zq7x")

    model = ScriptedModel([call_tool("broken"), Answer("no zq7x", status=400)])
    with pytest.raises(RunFailed, match="zq7x"):
        redacted(solo(model, [broken]), lambda text: text.replace("zq7x", "*")).kickoff()
    assert sql("SELECT count(*) FROM findings")[0][0] >= 2
    assert_no_trace()


@pytest.mark.parametrize("in_reply", [False, True])
def test_a_hook_that_raises_fails_the_run_and_stores_nothing_raw(in_reply, sql):
    def hook(text):
        if "zq7x" in text:
            raise ValueError(text)
        return text

    model = ScriptedModel(PADDED)
    with pytest.raises(JournalError, match="hook raised ValueError"):
        redacted(solo(model, description="Use {x}"), hook).kickoff({"x": "it" if in_reply else PADDED})
    assert len(model.requests) == in_reply
    assert sql("SELECT status FROM runs") == [("failed",)]
    assert_no_trace()


def test_a_secret_that_runs_across_parts_leaves_them_aligned():
    crew = solo(ScriptedModel("ok"), description="Use zq7x{x} and {y}")
    redacted(crew, lambda text: text.replace("zq7xabc", "*")).kickoff({"x": "abc", "y": "this"})
    record = JournalReader(Journal()).find("last")
    prompt = record.messages(record.calls[0])[-1]
    assert "Use * and this" in prompt.content
    assert "".join(part.text for part in prompt.parts) == prompt.content
    assert ("input", "this", "y") in prompt.parts


def test_json_stays_json_when_a_number_or_a_keyed_value_goes():
    redactor = Redactor(lambda text: re.sub(r'\d{16}|(?<="pin": ")\w+', "*", text))
    clean = redactor.text('{"card": 4000123412341234, "pin": "abc", "n": 1}')
    assert json.loads(clean) == {"card": "*", "pin": "*", "n": 1}


def test_a_decision_that_the_hook_would_change_is_refused():
    with pytest.raises(RunPaused):
        redacted(solo(ScriptedModel("A draft."), human_input=True)).kickoff(run_id="r")
    with pytest.raises(SetupError, match="redact hook changes"):
        Journal(redact=hide).resolve("r", "edit", {"to": SECRET})
