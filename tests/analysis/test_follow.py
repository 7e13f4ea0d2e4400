import json
import re
import runpy
from pathlib import Path

import pytest
from crews import BOTH, HOT, agent, desk, desk_model, solo, task
from hypothesis import given, strategies as st
from pydantic import BaseModel

from clearcrew import Agent, Crew, Journal, Step, record
from clearcrew._analysis.follow import find_losses, follow_text
from clearcrew._analysis.graph import DataFlowGraph
from clearcrew._matching import normalize_text
from clearcrew.journal import JournalReader
from clearcrew.testing import ScriptedModel, call_tool, decide
from clearcrew.tools import tool

THREAT = "I'm going to the regulator."
FEE, QUEUE = "The fee was charged twice.", "Nobody answers the phone."
ROWS = [{"id": "007", "body": QUEUE}, {"id": "008", "body": f"{FEE} {THREAT}"}]


def last():
    return JournalReader(Journal()).find("last")


def weekly(reads=(), rows=ROWS, risk="No risk.", **more):
    model = ScriptedModel({"SUMMARY": FEE, "RISK": risk, "REPORT": risk})
    first = task("summary", model, reads=["complaints"])
    second = task("risk", model, context=[first], reads=list(reads))
    crew = Crew(tasks=[first, second, task("report", model, context=[second], reads=[])], **more)
    crew.kickoff({"complaints": rows, "memo": "Bring cake."})


def fates(trail):
    return {each.hand_off.name: each.fate for each in trail.hand_offs}


def test_follow_names_who_dropped_it_and_who_never_saw_it(cli, sql):
    weekly()
    printed = cli("follow", "last", "I\u2019M GOING to\nthe regulator").stdout
    assert "in the input complaints, at [1].body" in printed
    assert "vanished at task summary (SUMMARY), so task risk (RISK), task report (REPORT) never" in printed
    assert "It is not in the answer." in printed
    assert sql("SELECT DISTINCT task FROM seen WHERE content LIKE '%regulator%'") == [("summary",)]


def test_a_drop_that_reads_makes_good_is_not_a_vanishing(cli):
    weekly(reads=["complaints"], risk=THREAT)
    trail = json.loads(cli("follow", "last", THREAT, "--json").stdout)
    listed = {hand_off["name"]: hand_off["fate"] for hand_off in trail["hand_offs"]}
    assert listed == {"summary": "dropped", "risk": "kept", "report": "kept"}
    assert (trail["vanished"], trail["in_answer"]) == ([], True)


def test_text_that_is_nowhere_unread_or_blank_gets_a_clear_word(cli):
    weekly()
    assert "nowhere in this run" in cli("follow", "last", "zebra").stdout
    assert "no task read it" in cli("follow", "last", "bring cake").stdout
    assert "blank" in cli("follow", "last", " ", code=2).stderr
    assert "--lost" in cli("follow", "last", code=2).stderr


def test_text_may_enter_from_a_tool_a_model_or_a_prompt():
    @tool
    def look() -> str:
        """Look it up."""
        return THREAT

    solo(ScriptedModel([call_tool("look"), "All is calm."]), [look]).kickoff()
    entries = [follow_text(last(), text).entered for text in (THREAT, "all is calm", "do the job")]
    assert [[entry.kind for entry in some] for some in entries] == [["tool"], ["model"], ["prompt"]]
    trail = follow_text(last(), THREAT)
    assert [call.call for call in trail.calls] == [2]
    assert [work.hand_off.name for work in trail.vanished] == ["job"]


def test_a_persona_is_followed_across_its_fields():
    writer = Agent(role="Writer", goal="Write", backstory="Terse.", llm=ScriptedModel("Done."))
    Crew(tasks=[task("job", agent=writer)]).kickoff()
    [call] = follow_text(last(), "You are Writer. Terse.").calls
    assert [carrier.kind for carrier in call.through] == ["role"]


def test_a_managed_run_shows_skipped_tasks_and_the_merge():
    manager = ScriptedModel([decide("technical", "billing"), "Clean the fan, and we will refund you."])
    desk(desk_model(), manager_llm=manager).kickoff({"ticket": BOTH})
    trail = follow_text(last(), "clean the fan")
    assert fates(trail) == {
        "triage": "skipped",
        "technical": "wrote",
        "billing": "never saw",
        "merge technical, billing": "kept",
    }
    assert follow_text(last(), HOT).in_answer is False


def test_a_step_is_a_hand_off():
    def first_row(complaints):
        return complaints[:1]

    model = ScriptedModel("Fine.")
    writer = task("report", agent=agent("REPORT", model), reads=[])
    Crew(tasks=[Step(first_row), writer]).kickoff({"complaints": ROWS})
    [vanished] = follow_text(last(), THREAT).vanished
    assert (vanished.hand_off.name, vanished.never_saw[0].name) == ("first_row", "report")


def test_only_the_batch_with_the_item_sees_it():
    class Label(BaseModel):
        topic: str

    def label(asked):
        return {
            "items": [{"id": int(n), "topic": "fees"} for n in re.findall(r'<item id="(\d+)"', asked.text)]
        }

    each = task("label", ScriptedModel(label), for_each="complaints", batch_size=1, output_pydantic=Label)
    Crew(tasks=[each]).kickoff({"complaints": ROWS})
    trail = follow_text(last(), THREAT)
    assert (len(last().calls), len(trail.calls), fates(trail)) == (2, 1, {"label": "dropped"})
    assert THREAT in [s.text for s in find_losses(last()).hand_offs[0].sources[0].lost]


def test_a_task_sent_back_is_judged_by_its_later_turn():
    def manage(asked):
        return decide("technical", then="review") if asked.turn < 3 else decide(answer=["technical"])

    model = ScriptedModel({"TECHNICAL": ["Clean the fan.", HOT], "": manage})
    desk(model, review=True).kickoff({"ticket": HOT})
    trail = follow_text(last(), HOT)
    assert [w.fate for w in trail.hand_offs if w.hand_off.name == "technical"] == ["dropped", "kept"]
    assert (trail.vanished, trail.in_answer) == ([], True)


def test_each_call_of_plain_code_is_a_hand_off():
    model = ScriptedModel([f"{FEE} {THREAT}", FEE, "Done."])
    with record("job"):
        model.call(model.call(model.call(f"{QUEUE} {FEE} {THREAT}")))
    assert [work.hand_off.name for work in follow_text(last(), THREAT).vanished] == ["call 2"]
    losses = [[s.text for s in work.sources[0].lost] for work in find_losses(last()).hand_offs]
    assert losses == [[QUEUE], [THREAT], [FEE]]


def test_the_graph_joins_inputs_and_tasks():
    weekly()
    edges = [(source.name, work.name) for work in DataFlowGraph(last()).hand_offs for source in work.sources]
    assert edges == [("complaints", "summary"), ("summary", "risk"), ("risk", "report")]


def test_lost_lists_watched_terms_first_and_not_what_was_kept():
    weekly(watch=["Regulator"])
    [source] = find_losses(last()).hand_offs[0].sources
    assert [(s.position, s.text) for s in source.lost] == [("[1].body", THREAT), ("[0].body", QUEUE)]
    assert source.survived == 3 / 9


def test_long_lists_are_cut_and_terminal_codes_stay_text(cli):
    weekly(rows=[f"Parcel {n} is \x1b[2J late." for n in range(40)])
    printed = cli("follow", "last", "--lost").stdout
    assert "words, not meaning" in printed
    assert "and 25 more (--all" in printed
    assert r"[39] Parcel 39 is \x1b[2J late." in cli("follow", "last", "--lost", "--all").stdout


def test_ask_marks_a_models_picks_and_leaves_last_alone(cli, use_model):
    def pick(asked):
        numbers = re.findall(r"^(\d+)\. .*regulator", asked.text, re.M)
        return {"needed": [999] if asked.turn == 1 and numbers else list(map(int, numbers))}

    weekly(rows=[f"Parcel {n} {'is very late and ' * 40}wet." for n in range(50)] + [THREAT])
    run_id, judge = last().run_id, use_model(ScriptedModel(pick))
    printed = cli("follow", "last", "--lost", "--ask").stdout
    assert "opinion of a model" in printed
    assert re.findall(r"\] \[needed\] (.*)", printed) == [THREAT]
    assert any("Do the risk" in asked.text and THREAT in asked.text for asked in judge.requests)
    assert max(len(asked.text) for asked in judge.requests) < 13_000
    assert last().run_id == run_id


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]) | st.sampled_from('\\"\nnu')))
def test_escaping_never_changes_what_a_text_matches(text):
    once = json.dumps(text)[1:-1]
    assert normalize_text(text) == normalize_text(once) == normalize_text(json.dumps(once)[1:-1])


@pytest.mark.parametrize(("text", "wrapped"), [("well-known", "well-\nknown"), ("我的律师", "我的\n律师")])
def test_a_line_may_break_where_there_was_no_space(text, wrapped):
    assert normalize_text(text) == normalize_text(wrapped)


def test_sentences_planted_in_real_complaints_are_traced(data):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/follow.py"))
    score = benchmark["accuracy"](benchmark["complaints_in"](data), runs=5)
    assert score["named"] == score["followed"] == 30
    assert score["dropped and listed"] == score["dropped"] > 0
    assert score["kept and listed"] == 0 < score["kept"]
