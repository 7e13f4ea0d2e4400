"""The journal's work and size grow no faster than the job."""

import itertools
import json
import random
import re
import sqlite3
from contextlib import closing

import pytest
from crews import items_in, results, solo, task
from hypothesis import given, strategies as st

from clearcrew import Crew, Journal, Step, record
from clearcrew.events import LLMCallStartedEvent, crewai_event_bus
from clearcrew.journal import JournalReader, _writer
from clearcrew.journal._dedup import SharedStretches, fold, unfold
from clearcrew.testing import Answer, ScriptedModel, call_tool

POLICY = 'Rule "é\0":\n' + random.Random(1).randbytes(20_000).hex() + " card 4000123412341234 ends."
VIEWS = "spans", "model_calls", "tool_calls", "findings", "seen"
JOINS = [
    *(
        f"SELECT count(*) FROM {a} a {side} JOIN {b} b USING ({columns})"
        for a, b, side, columns in itertools.product(
            VIEWS[:4], VIEWS[:4], ["", "LEFT"], ["span_id", "run_id, span_id"]
        )
    ),
    "SELECT count(*) FROM spans c JOIN spans p ON p.span_id = c.parent_id",
    "SELECT (SELECT count(*) FROM spans c WHERE c.parent_id = p.span_id) FROM spans p",
]


def hide_cards(text):
    return re.sub(r"\b\d{16}\b", "[card]", text)


def converse(turns, journal):
    def look(page: int):
        """Look."""
        if page % 2:
            raise OSError("no such page")
        return f"{page} " + "words " * 100

    model = ScriptedModel(
        lambda asked: call_tool("look", page=asked.turn) if asked.turn <= turns else "Done."
    )
    crew = solo(model, [look])
    crew.journal, crew.tasks[0].agent.max_iter = journal, turns + 5
    crew.kickoff()


def stored_characters():
    return sum(len(text or "") for (text,) in Journal()._store.query("SELECT text FROM _texts"))


@pytest.mark.sqlite
@pytest.mark.parametrize(("runs", "turns"), [(6, 6), (1, 36)])
def test_joins_of_the_views_take_work_in_step_with_the_rows(runs, turns):
    def work(file, query):
        ticks = itertools.count()
        with closing(sqlite3.connect(file)) as db:
            db.execute("SELECT 1 FROM runs")
            db.set_progress_handler(lambda: next(ticks) < 0, 10)
            assert db.execute(query).fetchall()
        return next(ticks)

    converse(6, "small.db")
    for _ in range(runs):
        converse(turns, "large.db")
    assert [query for query in JOINS if work("large.db", query) > 9 * work("small.db", query)] == []


def test_the_hook_is_shown_a_conversation_once_however_long_it_grows():
    def characters_shown(turns):
        shown = []
        converse(turns, Journal(redact=lambda text: shown.append(len(text)) or text))
        return sum(shown)

    with crewai_event_bus.scoped_handlers():
        crewai_event_bus.on(LLMCallStartedEvent)(lambda *_: None)
        assert characters_shown(40) < 10 * characters_shown(4)


@pytest.mark.parametrize("hook", [None, hide_cards])
@pytest.mark.parametrize("how", [{"reads": ["policy"]}, {"description": "Follow {policy} closely."}])
def test_an_input_that_every_batch_reads_is_stored_a_few_times_and_read_whole(how, hook, sql):
    model = ScriptedModel(lambda asked: results((n, "ok") for n in items_in(asked)))
    crew = Crew(
        tasks=[task("each", model, for_each="rows", batch_size=1, **how)], journal=Journal(redact=hook)
    )
    crew.kickoff({"rows": [f"row {n}" for n in range(30)], "policy": POLICY})
    assert stored_characters() < 8 * len(POLICY)
    sent = sorted((hook or str)(asked.last) for asked in model.requests)
    assert sorted(content for (content,) in sql("SELECT content FROM seen WHERE role = 'user'")) == sent
    run = JournalReader(Journal()).find("last")
    assert all(POLICY[20:-30] in run.request(attempt) for attempt in run.attempts.values())


def test_text_that_plain_code_puts_in_every_call_and_kickoff_is_stored_a_few_times():
    model, inner = ScriptedModel("ok"), Crew(tasks=[Step(lambda n, policy: f"{n}{policy}{n}", name="echo")])

    def job():
        with record("job", run_id="r"):
            return [
                (model.call(f"Row {n}. {POLICY} Row {n}."), inner.kickoff({"n": n, "policy": POLICY}).raw)
                for n in range(15)
            ]

    assert job() == job() == [("ok", f"{n}{POLICY}{n}") for n in range(15)]
    assert len(model.requests) == 15 and stored_characters() < 9 * len(POLICY)


BLOCKS = [POLICY[:1700], POLICY[900:4000], "x" * 2000, "ab" * 900, "x", "\n"]


@given(st.lists(st.lists(st.sampled_from(BLOCKS), max_size=6).map("".join), max_size=14))
def test_pieces_always_add_up_to_their_text(texts):
    stretches, stored = SharedStretches(), [""]

    def store(piece):
        stored.append(piece)
        return len(stored) - 1

    for text in texts:
        numbers = stretches.split(text, store) or [store(text)]
        stretches.remember(stored[numbers[0]], numbers[0])
        assert "".join(stored[n] for n in numbers) == text


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Özil", "Özil"),
        ("ИВАН", "иван"),
        ("E\u0301mile", "émile"),
        ("Straße", "STRASSE"),
        ("İzmir", "izmir"),
        ('a "b"', 'A "B"'),
    ],
)
def test_search_finds_a_word_in_any_case(written, typed):
    crew = Crew(tasks=[Step(lambda ticket: 1, name="read")])
    found = crew.kickoff({"ticket": f"{written} was charged twice"}).run_id
    crew.kickoff({"ticket": "Smith was charged twice"})
    assert [run.run_id for run in JournalReader(Journal()).runs(text=typed)] == [found]


def test_a_reply_with_many_calls_is_stored_with_work_in_step_with_them(monkeypatch):
    scanned, last_assistant = [], _writer._last_assistant

    def count(messages, before):
        scanned.append(before - (found := last_assistant(messages, before)))
        return found

    def look(page: int):
        """Look."""
        return f"page {page}"

    monkeypatch.setattr(_writer, "_last_assistant", count)
    solo(ScriptedModel([Answer(calls=[("look", {"page": n}) for n in range(30)]), "Done."]), [look]).kickoff()
    run = JournalReader(Journal()).find("last")
    answered = [message.answers.arguments for message in run.messages(run.calls[-1]) if message.answers]
    assert [re.sub(r"\D", "", arguments) for arguments in answered] == [str(n) for n in range(30)]
    assert sum(scanned) < 3 * 30


def test_many_strings_are_folded_out_of_a_body_without_a_search_for_each():
    class Watched(str):
        searches = 0

        def replace(self, *_):
            return self

        def split(self, separator):
            Watched.searches += 1
            return str.split(self, separator)

    strings = [f'result "{n}"\n{"x" * 60}\\' for n in range(200)]
    body = json.dumps([{"content": string} for string in strings])[5:]  # a request's new part begins anywhere
    folded = fold(Watched(body), [*(f"absent {string}" for string in strings), *strings], strings.index)
    assert Watched.searches == 0 and "result" not in folded
    assert unfold(folded, strings.__getitem__) == body
