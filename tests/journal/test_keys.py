"""Keys reach nothing that is stored, printed or exported, and hiding them changes no resumed answer."""

import asyncio
import contextvars
import json
import os
import re
import subprocess
import sys
import traceback
from pathlib import Path
from urllib.parse import quote

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from crews import agent, solo, task
from pydantic import BaseModel, field_validator

from clearcrew import LLM, Crew, Journal, Step, _keys, record, tool
from clearcrew.errors import RunChanged, RunFailed, RunPaused
from clearcrew.events import ToolUsageErrorEvent, crewai_event_bus
from clearcrew.journal import JournalReader
from clearcrew.journal._rows import TABLES
from clearcrew.models import Model, Reply
from clearcrew.testing import ScriptedModel, call_tool

CARD = "4000123412341234"


@pytest.fixture
def key():
    """It is new each time, since a process never forgets a key."""
    return f"sk-{os.urandom(12).hex()}/x+y"


def stored():
    store = Journal()._store
    cells = [
        cell for table in TABLES.values() for row in store.query(f"SELECT * FROM {table}") for cell in row
    ]
    texts = repr([cell for cell in cells if isinstance(cell, str)])  # a duration's digits can be a card's
    files = [path for path in Path(".clearcrew").glob("*.db*") if path.is_file()]
    return texts + "".join(path.read_bytes().decode("latin-1") for path in files)


def holds(text, key):
    return key[3:15] in text or key[15:27] in text


def hide_cards(text):
    return re.sub(r"\b\d{16}\b", "[card]", text)


@pytest.mark.parametrize("source", ["model", "fallback", "environment"])
@pytest.mark.parametrize("padding", [0, 470])
def test_a_key_in_a_tools_error_or_result_goes_nowhere(source, padding, key, monkeypatch, capsys):
    def broken():
        """Break."""
        raise RuntimeError(f"{'x' * padding} 401 for /embed?key={quote(key, safe='')}")

    def settings():
        """Read the settings."""
        return {"key": key}

    script = [call_tool("broken"), call_tool("settings"), "Sorry."]
    options = {"api_key": key} if source == "model" else {}
    if source == "fallback":
        options = {"fallbacks": [LLM("spare", base_url="http://127.0.0.1:9/v1", api_key=key)]}
    if source == "environment":
        monkeypatch.setenv("GROQ_API_KEY", key)
    model, heard = ScriptedModel(script, **options), []
    crew = solo(model, [broken, settings])
    crew.verbose = True
    with crewai_event_bus.scoped_handlers():
        crewai_event_bus.on(ToolUsageErrorEvent)(lambda _, event: heard.append(event.output))
        result = crew.kickoff()
    assert json.loads(model.requests[-1].last) == {"key": "[hidden]"}
    assert heard and result.findings
    for text in (
        stored(),
        repr(model.requests[-1].body),
        repr(result.findings),
        repr(heard),
        *capsys.readouterr(),
    ):
        assert not holds(text, key)


def test_a_steps_error_shows_no_key_in_the_traceback(key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key)

    def fetch():
        raise OSError(f"refused: {key}")

    with pytest.raises(RunFailed, match=r"refused: \[hidden\]") as raised:
        Crew(tasks=[Step(fetch)]).kickoff()
    assert not holds("".join(traceback.format_exception(raised.value)) + stored(), key)


PAUSING = """
import os, sys
from clearcrew import *
from clearcrew.errors import *
from clearcrew.testing import ScriptedModel, call_tool
from crews import agent, task
@tool(approve=True)
def send(): return "sent"
def settings(given): return {"header": f"Bearer {given}", "half": "\\ud83d"}
model = ScriptedModel(lambda asked: call_tool("send") if asked.turn == 1 else "done")
first = Step(settings)
last = Step(lambda settings, given: ascii([settings, given]), name="last")
crew = Crew(tasks=[first, task("job", agent=agent("JOB", model, tools=[send])), last])
try:
    print(crew.kickoff({"given": sys.argv[1]} if sys.argv[1:] else None, run_id="r").raw)
except ClearCrewError as error:
    print(type(error).__name__, error)
"""


def test_another_process_resumes_with_the_real_values_if_it_knows_the_key(key):
    def run(*arguments, **variables):
        command = [sys.executable, "-c", PAUSING, *arguments]
        return subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, check=True
        ).stdout

    assert run(key, SHOP_API_KEY=key).startswith("RunPaused")
    Journal().resolve("r", "approve")
    assert "a key that this process has not been given" in run()
    assert run(SHOP_API_KEY=key).strip() == ascii([{"header": f"Bearer {key}", "half": "\ud83d"}, key])
    assert not holds(stored(), key)


def test_a_key_that_a_streamed_reply_repeats_is_in_no_event_and_not_stored(key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    crew = solo(ScriptedModel(f"It is {key} for sure."), description="Repeat {key}")

    async def watch():
        return [event.text async for event in crew.stream({"key": key}) if event.type == "text"]

    assert "".join(asyncio.run(watch())) == "It is [hidden] for sure."
    assert not holds(stored(), key)


def test_a_persons_answer_is_stored_without_its_key(key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    sent = []

    @tool(approve=True)
    def send(header: str):
        sent.append(header)

    crew = solo(ScriptedModel([call_tool("send", header="none"), "Done."]), [send])
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "edit", {"header": key})
    assert crew.kickoff(run_id="r").raw == "Done."
    assert sent == [key] and not holds(stored(), key)


@pytest.mark.parametrize("word", ["ollama", "lm-studio", "not-needed", "12345678"])
def test_a_word_that_stands_in_for_a_key_is_left_in_results(word):
    def look():
        """Look."""
        return f"see {word} here"

    model = ScriptedModel([call_tool("look"), "Done."], api_key=word)
    solo(model, [look]).kickoff()
    assert model.requests[-1].last == f"see {word} here"


def test_each_of_many_keys_is_found_at_any_place(monkeypatch):
    for name, empty in {"_keys": set(), "_spellings": {}, "_index": {}}.items():
        monkeypatch.setattr(_keys, name, empty)
    keys = [f"k{n:07d}" + "z" * (n % 9) for n in range(300)]
    _keys.register_keys(*keys)
    for n, each in enumerate(keys):
        assert _keys.scrub(f"{'.' * (n % 11)}{each}") == f"{'.' * (n % 11)}[hidden]"


@pytest.mark.parametrize("padding", [70, 185, 385, 485, 1985])
def test_the_hook_sees_a_secret_before_it_is_cut(padding):
    text = f"{'x' * padding} {CARD} declined"

    def charge():
        """Charge."""
        raise RuntimeError(text)

    @tool(max_result_chars=padding + 12)
    def statement():
        return text

    model = ScriptedModel([call_tool("charge"), call_tool("statement"), call_tool(text), "Sorry."])
    Crew(
        tasks=[task("job", agent=agent("JOB", model, tools=[charge, statement]))],
        journal=Journal(redact=hide_cards),
    ).kickoff()
    assert "[card]" in stored() and CARD[:6] not in stored()


def test_a_validators_refusal_shows_no_key_to_the_model_and_no_half_secret_to_the_journal(key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key)

    class Payment(BaseModel):
        memo: str

        @field_validator("memo")
        @classmethod
        def refuse(cls, memo):
            raise ValueError(f"the checker refused {key}")

    model = ScriptedModel(json.dumps({"memo": f"{'y' * 68} {CARD}"}))
    crew = solo(model, output_pydantic=Payment)
    crew.journal = Journal(redact=hide_cards)
    with pytest.raises(RunFailed):
        crew.kickoff()
    assert "refused [hidden]" in model.requests[-1].last
    assert CARD[:6] not in stored() and not holds(stored(), key)


def test_the_hook_sees_a_secret_before_its_lines_are_joined():
    def load():
        raise ValueError("bad:\nBEGIN\nqz81\nEND")

    journal = Journal(redact=lambda text: re.sub(r"BEGIN\n\w+\nEND", "[pem]", text))
    with pytest.raises(RunFailed):
        Crew(tasks=[Step(load)], journal=journal).kickoff()
    assert "[pem]" in stored() and "qz81" not in stored()


NOT_KEYS = [
    ("DB_PASSWORD", "/run/secrets/db_password"),
    ("GOOGLE_TOKEN", "./token.json"),
    ("CLIENT_SECRET", "C:\\Users\\dana\\client_secret.json"),
    ("EOS_TOKEN", "<|endoftext|>"),
    ("MASK_TOKEN", "[REDACTED]"),
    ("SHOP_API_KEY", "${SHOP_KEY}"),
    ("SHOWN_PASSWORD", "--------"),
    ("URL_OF_TOKEN", "https://login.example.com/oauth2/v2.0/token"),
    ("ROTATED_SECRET", "2026-01-31"),
    ("USD_PER_TOKEN", "0.0000025"),
    ("NEXT_PAGE_TOKEN", "CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA"),
]
KEYS_THAT_LOOK_ALIKE = [
    ("AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
    ("SLACK_SECRET", "https://hooks.example.com/services/T0A1/B0C2/x7Kq29dLmZ"),
    ("HOOK_SECRET", "https://hooks.example.com/3f9a1c77b2e04d58"),
    ("ADMIN_PASSWORD", "correct-horse-battery"),
    ("HOMEPAGE_TOKEN", "<x7Kq29dLmZ>"),
]


@pytest.mark.parametrize(("name", "value"), NOT_KEYS + KEYS_THAT_LOOK_ALIKE)
def test_a_variable_that_is_only_named_like_a_key_is_left_in_results(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    model = ScriptedModel([call_tool("look"), "Done."])
    solo(model, [tool("look")(lambda: f"see {value} here")]).kickoff()
    assert model.requests[-1].last == f"see {value if (name, value) in NOT_KEYS else '[hidden]'} here"


def test_a_variable_that_another_thread_deletes_fails_no_run(key, monkeypatch):
    decode = os.environ.decodevalue

    def decode_and_delete(value):
        monkeypatch.delenv("ZZ_PASSING", raising=False)
        return decode(value)

    monkeypatch.setenv("SHOP_API_KEY", key)
    monkeypatch.setenv("ZZ_PASSING", "1")
    monkeypatch.setattr(os.environ, "decodevalue", decode_and_delete)
    assert _keys.scrub(key) == "[hidden]"


@pytest.mark.parametrize("limit", [60, 100])
def test_a_result_that_is_cut_reaches_the_model_in_its_real_words(limit):
    text = f"From a@b.io {'x' * 40} {CARD} {'y' * 99}"  # the first limit falls in the number
    model = ScriptedModel([call_tool("page"), "Done."])
    crew = solo(model, [tool("page", max_result_chars=limit)(lambda: text)])
    crew.journal = Journal(redact=lambda text: hide_cards(text).replace("a@b.io", "[the address of someone]"))
    crew.kickoff()
    assert model.requests[-1].last.startswith(text[: 50 if limit == 60 else limit])
    assert f"x {CARD[0]}" not in stored() and "a@b.io" not in stored()


def test_half_an_emoji_that_a_prompt_held_before_is_kept_for_a_resume():
    class Cut(Model):
        name = "cut"

        async def complete(self, request, *_, **__):
            return Reply("good \ud83d")

    with record("job", run_id="r"):
        LLM(Cut()).call("good \ud83d")
    exact = JournalReader(Journal()).find("r").exact()
    assert exact.text(exact.calls[0].output) == "good \ud83d"


def test_a_hidden_key_is_not_passed_on_to_another_tool(key, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", key)
    written = []
    read, write = tool("read")(lambda: f"token={key}"), tool("write")(lambda text: written.append(text))
    script = [
        call_tool("write", text="a[hidden]"),
        call_tool("read"),
        call_tool("write", text="token=[hidden]"),
    ]
    result = solo(ScriptedModel([*script, "Done."]), [read, write]).kickoff()
    assert (written, result.status) == (["a[hidden]"], "degraded")


def test_a_tool_whose_result_is_the_answer_gives_the_real_key(key, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", key)
    crew = solo(ScriptedModel([call_tool("fetch")]), [tool("fetch", result_as_answer=True)(lambda: key)])
    assert [crew.kickoff(run_id="r").raw for _ in range(2)] == [key, key]
    assert not holds(stored(), key)


def test_a_changed_input_is_shown_without_its_key(key, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", key)
    monkeypatch.setenv("NEW_TOKEN", new := f"sk-{os.urandom(12).hex()}/x+y")
    crew = solo(ScriptedModel("Done."), description="Use {given}")
    crew.kickoff({"given": f"{key} {'x' * 40} now"}, run_id="r")
    for given in (f"{new} {'x' * 40} now", f"{key} {'x' * 40} later"):
        with pytest.raises(RunChanged) as raised:
            crew.kickoff({"given": given}, run_id="r")
        assert not holds(str(raised.value), key) and not holds(str(raised.value), new)


@pytest.mark.parametrize("start", ['é"', "a/"])
def test_a_key_is_hidden_in_json_that_a_step_gives_to_a_task(start, key, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", start + key)
    body = json.dumps({"password": start + key}, ensure_ascii=False).replace(
        "/", "\\/" if "/" in start else "/"
    )
    Crew(tasks=[Step(lambda: {"body": body}, name="fetch"), task("job", ScriptedModel("Done."))]).kickoff()
    assert not holds(stored(), key)


def test_a_block_that_ends_inside_another_run_leaves_that_runs_hook_on():
    def lines():
        with record("reading"):
            yield "first"

    async def charge():
        reader.close()
        raise RuntimeError(f"{'x' * 485} {CARD} declined")

    reader = lines()
    contextvars.copy_context().run(next, reader)
    with pytest.raises(RunFailed):
        Crew(tasks=[Step(charge)], journal=Journal(redact=hide_cards)).kickoff()
    assert CARD[:6] not in stored()


@pytest.mark.parametrize("length", [20, 40])
def test_a_key_in_a_stream_that_breaks_off_is_in_no_event_and_not_stored(key, length):
    echo = f"Got {key} now"[:length]
    streams = [[(echo[n : n + 3], None) for n in range(0, length, 3)], [("Yes", None), (" it is", "stop")]]

    async def complete(request):
        choices = ({"delta": {"content": text}, "finish_reason": stop} for text, stop in streams.pop(0))
        body = "".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices)
        return web.Response(text=body, content_type="text/event-stream")

    async def watch():
        async with RawTestServer(complete) as server:
            crew = solo(LLM("m", base_url=str(server.make_url("/v1")), api_key=key))
            return [event.text async for event in crew.stream() if event.type == "text"]

    pieces = asyncio.run(watch())
    assert pieces[0] == "Got" and pieces[-2:] == ["Yes", " it is"] and not holds("".join(pieces), key)
    run = JournalReader(Journal()).find("last")
    bodies = "".join(run.document(attempt.reply) for attempt in run.attempts.values())
    assert "".join(re.findall(r'"content": "(.*?)"', bodies)) == "Yes it is"


def test_the_password_in_a_variable_s_url_is_a_key_unless_it_names_the_database_too(key, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", url := f"postgresql://app:{quote(key, safe='')}@db/clinic")
    monkeypatch.setenv("TEST_URL", "postgresql://app:clinic_dev_17@db/clinic_dev_17")

    def health():
        """Check the database."""
        return f"{url} with {key}, and clinic_dev_17"

    model = ScriptedModel([call_tool("health"), "Fine."])
    solo(model, [health]).kickoff()
    told = str(model.requests[-1].body)
    assert not holds(told + stored(), key) and "clinic_dev_17" in told
