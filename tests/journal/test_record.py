import json
import os
import sqlite3
from contextlib import closing

import pytest
from crews import BOTH, HOT, desk, desk_model, solo
from hypothesis import given, settings, strategies as st

from clearcrew import Journal
from clearcrew.errors import JournalError, SetupError
from clearcrew.journal import JournalReader
from clearcrew.models import Request
from clearcrew.testing import Answer, ScriptedModel, call_tool

VIEWS = {
    "runs": "run_id name status started_at ms",
    "spans": "run_id span_id parent_id path kind agent task depth status layer reason started_at ms",
    "model_calls": "run_id span_id agent task call attempt purpose model status"
    " input_tokens output_tokens cached_tokens usd ms",
    "seen": "run_id span_id agent task call position role content",
    "tool_calls": "run_id span_id agent task tool arguments result error ms",
    "findings": "run_id span_id layer code agent task message fix",
}


@pytest.mark.sqlite
def test_views_work_in_a_stock_sqlite():
    model = desk_model()
    desk(model).kickoff({"ticket": BOTH})
    with closing(sqlite3.connect(".clearcrew/journal.db")) as db:
        for view, columns in VIEWS.items():
            db.execute(f"SELECT {', '.join(columns.split())} FROM {view}").fetchall()
        assert db.execute(
            "SELECT sum(input_tokens + output_tokens), sum(usd) FROM model_calls"
        ).fetchone() == (model.billed, None)
        seen = [content for (content,) in db.execute("SELECT content FROM seen")]
    assert sorted(seen) == sorted(m["content"] for asked in model.requests for m in asked.messages)


def test_decisions_and_skips_are_on_record_under_structural_paths(sql):
    desk(desk_model()).kickoff({"ticket": HOT})
    assert sql("SELECT path, status, reason FROM spans WHERE kind != 'run'") == [
        ("decision:1", "ok", "as scripted"),
        ("decision:1/turn:1", "ok", None),
        ("task:technical", "ok", None),
        ("task:technical/turn:1", "ok", None),
        ("skip:triage", "skipped", "not chosen"),
        ("skip:billing", "skipped", "not chosen"),
    ]


def test_every_attempt_is_a_row(sql, no_pauses):
    assert solo(ScriptedModel([Answer("busy", status=500), "fine"])).kickoff().status == "ok"
    rows = sql("SELECT call, attempt, status, input_tokens IS NULL FROM model_calls")
    assert rows == [(1, 1, "unavailable", 1), (1, 2, "ok", 0)]


AWKWARD = st.text(st.sampled_from('ab 1"\\\n\x00\x01\x02é😀{}\u2400\uffffu0'), min_size=1, max_size=120)


@settings(max_examples=40)
@given(st.lists(AWKWARD, min_size=1, max_size=4))
def test_each_request_is_rebuilt_byte_for_byte(texts):
    def echo(text: str, turn: int):
        return text * 2

    with ScriptedModel([*(call_tool("echo", text=t, turn=n) for n, t in enumerate(texts)), "end"]) as model:
        run_id = solo(model, [echo], description="Use {x}").kickoff({"x": texts[0] * 3}).run_id
    record = JournalReader(Journal()).find(run_id)
    rebuilt = [record.request(attempt) for attempt in record.attempts.values() if attempt.body]
    assert rebuilt == [asked.raw for asked in model.requests]


def test_half_an_emoji_does_not_lose_the_run(sql):
    solo(ScriptedModel("ok"), description="On {x}").kickoff({"x": "half \ud83d"})
    assert sql("SELECT status FROM runs") == [("ok",)]


@pytest.mark.sqlite
def test_journal_is_private_ignored_by_git_and_holds_no_key(tmp_path, no_pauses):
    model = ScriptedModel(
        [Answer("bad key sk-very-secret-123", status=500), "fine"], api_key="sk-very-secret-123"
    )
    solo(model).kickoff()
    folder = tmp_path / ".clearcrew"
    assert "journal.db*" in (folder / ".gitignore").read_text()
    assert os.name == "nt" or (folder / "journal.db").stat().st_mode & 0o777 == 0o600
    assert not any(b"very-secret" in path.read_bytes() for path in folder.glob("*.db*") if path.is_file())


def test_memory_journal_leaves_no_file(tmp_path):
    crew = solo(ScriptedModel("x"))
    crew.journal = "memory"
    run_id = crew.kickoff().run_id
    assert Journal("memory").runs(1)[0]["run_id"] == run_id
    assert list(tmp_path.iterdir()) == []


def test_someone_elses_database_is_left_alone():
    with closing(sqlite3.connect("shop.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    model = ScriptedModel("x")
    crew = solo(model)
    crew.journal = "shop.db"
    with pytest.raises(JournalError, match="not a clearcrew journal"):
        crew.kickoff()
    assert model.requests == []


@pytest.mark.parametrize("query", ["DELETE FROM _runs", "ATTACH 'x.db' AS x", "PRAGMA user_version = 9"])
def test_queries_cannot_write(query):
    solo(ScriptedModel("x")).kickoff()
    with pytest.raises(SetupError, match="SELECT"):
        Journal().sql(query)


def test_stored_messages_can_be_sent_again_byte_for_byte():
    def look(order: int):
        if order == 2:
            raise ValueError("no such order")
        return f"order {order} " * 20

    both = Answer("Let me see.", calls=[("look", {"order": 1}), ("look", {"order": 2})])
    model = ScriptedModel([both, call_tool("look", order=3), "Done."])
    image = "data:image/png;base64," + "A" * 80
    solo(model, [look], description="See {photo}.").kickoff({"photo": image})
    record = JournalReader(Journal()).find("last")
    last, encoder = record.calls[-1], model._chain().models[0]
    messages = record.messages(last)
    sent_again = json.loads(encoder.encode(Request(messages)))
    assert sent_again["messages"] == json.loads(model.requests[-1].raw)["messages"]
    assert [(m.role, m.failed) for m in messages[3:5]] == [("tool", False), ("tool", True)]
    assert messages[1].images == [image] and messages[2].content == "Let me see."
    assert record.messages(last, 4, 5) == messages[4:5]
