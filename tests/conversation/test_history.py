"""What agents see of earlier turns, and what the journal keeps of that."""

import base64
import contextlib
import json
import sqlite3
from pathlib import Path

import pytest
from chat import said, talker
from crews import HOT, TWICE, agent, asked_of, codes, desk, desk_model, task

from clearcrew import LLM, Budget, Crew, Journal, Step, tool
from clearcrew.errors import BudgetExceeded, RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow, start
from clearcrew.hooks import before_llm_call, clear_all_global_hooks
from clearcrew.journal import JournalReader
from clearcrew.testing import Answer, ScriptedModel, call_tool, decide, replay
from clearcrew.tools import AskUser

PICTURE = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAQAAAAECAIAAAAmkwkpAAAADElEQVR4nGNgIB0AAAA0AAF2Xq7DAAAAAElFTkSuQmCC"  # noqa: E501


def talk(crew, *messages, session="s"):
    return [crew.kickoff({"message": text}, session=session) for text in messages]


def is_summary(asked):
    return asked.last.startswith("Sum up")


def test_manager_and_chosen_agent_see_earlier_turns_as_messages():
    model = desk_model(lambda asked: decide("technical" if HOT in asked.last else "billing"))
    crew = desk(model)
    for ticket in HOT, TWICE:
        crew.kickoff({"ticket": ticket}, session="s")
    earlier = [{"role": "user", "content": HOT}, {"role": "assistant", "content": "Clean the fan."}]
    assert model.requests[-2].is_decision and model.requests[-2].messages[1:3] == earlier
    assert asked_of(model, "BILLING")[0].messages[1:3] == earlier


def test_another_session_or_crew_sees_nothing():
    model = ScriptedModel("ok")
    talk(talker(model), "secret")
    talk(talker(model), "b", session="other")
    talk(talker(model, name="audit"), "c")
    talker(model).kickoff({"message": "d"})
    assert [said(asked) for asked in model.requests[1:]] == [["b"], ["c"], ["d"]]
    assert [turn["name"] for turn in Journal().history("s")] == ["crew", "audit"]
    assert Journal().history("nobody") == []


def test_input_reaches_only_those_who_read_it_and_a_constant_one_is_not_repeated():
    model = ScriptedModel({"BILLING": "noted", "": "reply"})
    tasks = [
        Step(lambda pin: "checked", name="check", read_only=True),
        task("billing", model, "{message} {card}"),
        task("writer", model, "{policy} {message}"),
    ]
    for n in "12":
        inputs = {"message": f"m{n}", "card": f"card{n}", "pin": f"pin{n}", "policy": "Be kind."}
        Crew(tasks=tasks).kickoff(inputs, session="s")
    assert said(asked_of(model, "BILLING")[1])[:2] == ["card: card1\nmessage: m1", "reply"]
    assert said(asked_of(model, "WRITER")[1])[:2] == ["m1", "reply"]
    assert "pin1" not in model.requests[-1].raw + model.requests[-2].raw


def test_coworker_sees_the_turns_that_its_delegator_saw():
    def lead(asked):
        is_back = asked.messages[-1]["role"] == "tool"
        return "done" if is_back else call_tool("delegate", task="Help", expected_output="Text")

    model = ScriptedModel({"LEAD": lead, "": "helped"})
    delegator = agent("LEAD", model, delegates_to=[agent("AIDE", model)])
    talk(Crew(tasks=[task("job", description="{message}", agent=delegator)]), "a", "b")
    assert said(asked_of(model, "AIDE")[1])[:2] == ["a", "done"]


def test_agent_kickoff_keeps_roles_and_images():
    model = ScriptedModel("ok")
    last = [{"type": "text", "text": "And this?"}, {"type": "image_url", "image_url": {"url": PICTURE}}]
    turns = [("system", "Speak French."), ("user", "Hi"), ("assistant", "Salut"), ("user", last)]
    agent("A", model).kickoff([{"role": role, "content": content} for role, content in turns])
    sent = model.requests[0].messages
    assert [each["role"] for each in sent] == ["system", "user", "assistant", "user"]
    assert sent[0]["content"].endswith("Speak French.") and sent[2]["content"] == "Salut"
    assert {"type": "image_url", "image_url": {"url": PICTURE}} in sent[3]["content"]
    with pytest.raises(SetupError, match="last message"):
        agent("A", model).kickoff([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yo"}])


def test_given_messages_stand_in_place_of_the_sessions():
    model = ScriptedModel("ok")
    clerk = agent("A", model)
    clerk.kickoff("a", session="s")
    turns = [("user", "a"), ("assistant", "ok"), ("user", "b")]
    clerk.kickoff([{"role": role, "content": text} for role, text in turns], session="s")
    clerk.kickoff("c", session="s")
    assert [said(asked) for asked in model.requests[1:]] == [["a", "ok", "b"], ["a", "ok", "b", "ok", "c"]]


@pytest.mark.parametrize("text", ["user", 'say "hi"\n\\', "\x03 \x01\x02 \x041\x04", "日本語 🙂"])
def test_record_has_exactly_what_was_sent(text):
    model = ScriptedModel(lambda a: "ok" if a.last == "seen" else call_tool("look"))
    crew = talker(model, tools=[tool(lambda: "seen", name="look", read_only=True)])
    run_id = talk(crew, text, PICTURE, "x" * 3000, text, "last")[-1].run_id
    record = JournalReader(Journal()).require(run_id)
    attempts = [attempt for call in record.calls for attempt in record.attempts_of[call.n]]
    assert [record.request(attempt) for attempt in attempts] == [asked.raw for asked in model.requests[-2:]]
    assert PICTURE in model.requests[-1].raw
    seen = Journal().sql("SELECT position, role FROM seen WHERE run_id = ? AND call = 2", [run_id])
    assert seen == [{"position": n, "role": m["role"]} for n, m in enumerate(model.requests[-1].messages)]


def test_turn_replays_from_a_saved_file_and_after_earlier_turns_are_pruned(tmp_path):
    model = ScriptedModel(lambda asked: f"reply {len(asked.messages)}")
    crew = talker(model)
    second = talk(crew, "first", "second", "third", "fourth")[1]
    Journal().save(second.run_id, tmp_path / "run.db")
    assert replay(crew, tmp_path / "run.db").raw == second.raw
    assert b"third" not in (tmp_path / "run.db").read_bytes()
    assert len(Journal().prune(keep=1)) == 3
    last = Journal().history("s")[-1]["run_id"]
    assert replay(crew, last).raw == "reply 8"
    talk(crew, "fifth")
    assert said(model.requests[-1]) == ["fourth", "reply 8", "fifth"]


def test_rerun_of_a_turn_sees_its_history_and_is_no_turn():
    model = ScriptedModel("ok")
    crew = talker(model)
    second = talk(crew, "a", "b", "c")[1]
    crew.replay("job", run_id=second.run_id)
    assert said(model.requests[-1]) == ["a", "ok", "b"] and len(Journal().history("s")) == 3


def stored_bytes():
    return b"".join(
        path.read_bytes() for path in Path(Journal().location).parent.glob("journal.db*") if path.is_file()
    )


@pytest.mark.sqlite
@pytest.mark.parametrize("what", ["the session", "one turn"])
def test_forgetting_leaves_no_byte_in_later_turns_or_summaries(what):
    model = ScriptedModel(lambda a: f"They told of {said(a)[0][-17:]}" if is_summary(a) else "ok")
    crew = talker(model, max_history=60)
    first, *_ = talk(crew, "I live at 9 Quince Crescent", *[f"message number {n}" for n in range(9)])
    assert b"Quince" in stored_bytes() and "Quince" in said(model.requests[-1])[0]
    Journal().forget(session="s") if what == "the session" else Journal().forget(first.run_id)
    assert b"Quince" not in stored_bytes()
    before = len(model.requests)
    talk(crew, "again")
    assert not any("Quince" in asked.raw or "forgotten" in asked.raw for asked in model.requests[before:])


def test_long_history_is_summed_up_on_record_with_watched_sentences():
    model = ScriptedModel(lambda asked: "They chatted." if is_summary(asked) else "Quite so. " * 5)
    crew = talker(model, max_history=400, watch=["lawyer"])
    results = talk(crew, "Hello. My lawyer is not involved yet. Bye.", *[f"message {n}" for n in range(30)])
    last = said(model.requests[-1])
    assert "They chatted." in last[0] and "user: My lawyer is not involved yet." in last[0]
    assert last[-3:] == ["message 28", ("Quite so. " * 5).strip(), "message 29"] and sum(map(len, last)) < 600
    summaries = [asked for asked in model.requests if is_summary(asked)]
    assert 3 <= len(summaries) <= 8 and {result.status for result in results} == {"ok"}
    assert len(Journal().sql("SELECT 1 FROM spans WHERE kind = 'compaction'")) == len(summaries)
    sent = {text for asked in summaries for text in said(asked)} | set(last)
    assert sent >= {f"message {n}" for n in range(30)}
    assert [replay(crew, result.run_id).raw for result in results[:12]] == [r.raw for r in results[:12]]


def test_summary_that_cannot_be_had_degrades_one_turn_and_an_outage_fails_it():
    trouble = [Answer(status=401), *[Answer("cut", finish_reason="length")] * 2]
    model = ScriptedModel(lambda a: trouble.pop(0) if any(t.startswith("Sum up") for t in said(a)) else "ok")
    crew = talker(model, max_history=100)
    talk(crew, "a" * 60, "b" * 60)
    with pytest.raises(RunFailed):
        crew.kickoff({"message": "c"}, "c", session="s")
    result = crew.kickoff(run_id="c")
    assert (
        result.status == "degraded" and "truncated" in codes(result) and "aaaa" in said(model.requests[-1])[0]
    )
    assert talk(crew, "d")[0].status == "ok"


def test_history_can_be_switched_off():
    model = ScriptedModel("ok")
    talk(talker(model, max_history=0), "a", "b")
    assert said(model.requests[-1]) == ["b"]


def test_stand_in_from_a_redacted_turn_reaches_no_tool():
    sent = []

    @tool
    def mail(to: str) -> str:
        """Mail."""
        sent.append(to)
        return "sent"

    model = ScriptedModel(["Noted.", call_tool("mail", to="[email]"), "What is your address?"])
    journal = Journal(redact=lambda text: text.replace("ann@example.com", "[email]"))
    talk(talker(model, tools=[mail], journal=journal), "I am ann@example.com", "Mail me.")
    assert said(model.requests[1])[0] == "I am [email]" and not sent


@pytest.mark.sqlite
@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_turn_stores_no_more_for_coming_later(provider):
    def size():
        with sqlite3.connect(Journal().location) as db:
            tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            return sum(len(json.dumps(db.execute(f"SELECT * FROM {name}").fetchall())) for name in tables)

    model = ScriptedModel("A reply of some length, as a desk would give it.")
    llm = (
        model
        if provider == "openai"
        else LLM("anthropic/m", base_url=model.base_url, api_key="none", max_retries=0)
    )
    crew, sizes = talker(llm, max_history=10**6), []
    for n in range(60):
        try:
            talk(crew, f"This is message number {n}, of about the usual length.")
        except RunFailed:  # the scripted server does not speak this API, but the request is on record
            assert provider == "anthropic"
        sizes.append(size())
    assert sizes[59] - sizes[49] < 1.1 * (sizes[14] - sizes[4])


@pytest.mark.parametrize("trouble", ["filtered", "too long", "stopped by code"])
def test_message_that_could_not_be_processed_is_not_sent_again(trouble):
    def moderate(inputs):
        if trouble == "stopped by code" and "NASTY" in inputs["message"]:
            raise ValueError("rejected")

    refusal = Answer("context_length_exceeded" if trouble == "too long" else "filtered", status=400)
    model = ScriptedModel(lambda asked: refusal if "NASTY" in asked.text else "ok")
    crew = talker(model, before_kickoff_callbacks=[moderate])
    with pytest.raises(RunFailed):
        talk(crew, "NASTY")
    assert talk(crew, "hello")[0].status == "ok" and "NASTY" not in model.requests[-1].raw


def test_history_that_outgrows_the_model_is_summed_up_in_the_next_turn():
    overflow = Answer("context_length_exceeded", status=400)
    crew, statuses = talker(ScriptedModel(lambda asked: overflow if len(asked.text) > 3000 else "ok")), ""
    for n in range(16):
        with contextlib.suppress(RunFailed):
            talk(crew, f"{n} " * 150)
        statuses += Journal().history("s")[-1]["status"][0]
    assert "fo" in statuses and "ff" not in statuses and "d" not in statuses


@pytest.mark.parametrize("max_history", [None, 24_000])
def test_history_does_not_outgrow_a_budget_for_good(max_history):
    crew = talker(ScriptedModel(lambda asked: "ok"), budget=Budget(tokens=2000), max_history=max_history)
    for n in range(30):
        with contextlib.suppress(BudgetExceeded):
            talk(crew, f"{n} " * 200)
    statuses = "".join(turn["status"][0] for turn in Journal().history("s"))
    assert "fff" not in statuses and ("f" in statuses) == bool(max_history)


def test_summary_that_is_too_long_is_not_kept():
    model = ScriptedModel(lambda asked: "ok" if asked.system else "Rambling. " * 1000)
    results = talk(talker(model, max_history=100), "a" * 60, "b" * 60, "c")
    assert results[-1].status == "degraded" and len(model.requests[-1].text) < 600


def test_repeated_message_stays_beside_an_input_that_changes():
    model = ScriptedModel("ok")
    crew = Crew(tasks=[task("job", model, "At {now}: {message}")])
    for now in "10:00", "10:01":
        crew.kickoff({"message": "yes", "now": now}, session="s")
    assert said(model.requests[-1])[0] == "message: yes\nnow: 10:00"


def test_what_a_flow_withheld_from_its_crew_stays_withheld():
    model = ScriptedModel("Hello.")

    class Desk(Flow):
        @start()
        def reply(self):
            masked = self.state["message"].replace("1234", "***")
            return {"reply": talker(model).kickoff({"message": masked}).raw, "risk": "high"}

    for message in "My PIN is 1234", "Thanks":
        Desk().kickoff({"message": message}, session="s")
    assert said(model.requests[-1]) == ["My PIN is ***", "Hello.", "Thanks"]


def test_photo_files_in_a_turn_and_in_an_answer_reach_later_turns():
    Path("photo.png").write_bytes(base64.b64decode(PICTURE.partition(",")[2]))
    model = ScriptedModel([call_tool("ask_user", question="And the back?"), "I see.", "Bye."])
    crew = talker(model, tools=[AskUser()])
    with pytest.raises(RunPaused):
        talk(crew, Path("photo.png"))
    Path("photo.png").rename("back.png")
    Path("photo.png").write_bytes(b"")
    talk(crew, Path("back.png"), "Thanks")
    assert [len(asked.images) for asked in model.requests] == [1, 2, 2]


def test_agents_hook_covers_the_summary():
    @before_llm_call(agents=["JOB"])
    def mask(context):
        for message in context.messages:
            message["content"] = message["content"].replace("4111", "****")

    model = ScriptedModel("ok")
    try:
        talk(talker(model, max_history=50), "My card is 4111. " * 3, "b" * 40, "c")
    finally:
        clear_all_global_hooks()
    assert any(map(is_summary, model.requests)) and not any("4111" in asked.raw for asked in model.requests)
