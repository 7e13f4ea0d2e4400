"""A classifier is not meant to pass its text on, so it is blamed only where it was the text's only way."""

import json

import pytest
from crews import BOTH, agent, desk, items_in, results, task
from pydantic import BaseModel

from clearcrew import Crew, Journal, record
from clearcrew._analysis.doctor import diagnose
from clearcrew._analysis.follow import find_losses, follow_text
from clearcrew._matching import is_label
from clearcrew.journal import JournalReader
from clearcrew.testing import ScriptedModel, call_tool, decide

THREAT = "I am going to the regulator."
TICKET = {"ticket": ["I was charged twice for the same order.", THREAT]}
REPLY = "We refunded the charge."
LABELS = {"team": "billing", "urgency": "high", "tone": "angry", "channel": "email", "legal": True}


class Team(BaseModel):
    team: str


def last():
    return JournalReader(Journal()).find("last")


def blamed():
    return [vanishing.hand_off.name for vanishing in follow_text(last(), THREAT).vanished]


def losers():
    """The hand-offs for which `--lost` lists the threat."""
    return [
        losses.hand_off.name
        for losses in find_losses(last()).hand_offs
        for source in losses.sources
        if not source.only_labelled and any(THREAT in sentence.text for sentence in source.lost)
    ]


def classify(reply="billing", name="classify", **more):
    return task(name, ScriptedModel(reply), "Classify {ticket}", context=[], **more)


def write(name="reply", reply=REPLY, **more):
    return task(name, ScriptedModel(reply), **more)


CLASSIFIERS = {
    "typed": lambda: classify('{"team": "billing"}', output_pydantic=Team),
    "plain": lambda: classify("Billing dispute"),
    "boolean": lambda: classify("true"),
    "score": lambda: classify("0.85"),
    "each": lambda: classify(lambda asked: results((n, "fees") for n in items_in(asked)), for_each="ticket"),
}


@pytest.mark.parametrize(
    "text",
    [
        "billing",
        "Billing.",
        "Queue 2.",
        "4/5",
        "billing, refund, legal risk, urgent, card",
        "Team: billing\nUrgency: very high",
        "- fees\n- late delivery",
        "账单问题",
        '```json\n{"team": "billing"}\n```',
        json.dumps([LABELS, None]),
    ],
)
def test_label(text):
    assert is_label(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "null",
        "Glue it.",
        "Fees are high",
        "Customer wants the second charge back",
        "我们会给您退款。",
        json.dumps({"team": "billing", "why": "Charged twice."}),
    ],
)
def test_not_a_label(text):
    assert not is_label(text)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_task_that_had_the_text_is_blamed_and_not_the_classifier(kind):
    queue = write("queue", "Queue 2.", reads=[])
    Crew(tasks=[CLASSIFIERS[kind](), queue, write(reads=["ticket"])]).kickoff(TICKET)
    assert blamed() == losers() == ["reply"]


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_label_that_was_the_only_way_to_the_answer_is_named(kind):
    Crew(tasks=[CLASSIFIERS[kind](), write("draft"), write()]).kickoff(TICKET)
    assert blamed() == losers() == ["classify"]


def test_summary_is_blamed_and_not_the_label_beside_it():
    Crew(tasks=[classify(), write("summary", reads=["ticket"]), write()]).kickoff(TICKET)
    assert blamed() == losers() == ["summary"]


def test_nobody_is_blamed_if_the_answer_has_it():
    tasks = [classify(), write("note"), write(reply=THREAT, reads=["ticket"])]
    Crew(tasks=tasks).kickoff(TICKET)
    assert blamed() == losers() == []


def test_label_is_named_if_it_was_the_only_way_to_one_part_of_a_merged_answer():
    tasks = [classify(), write("billing", context=["classify"]), write("technical", reads=["ticket"])]
    manager = ScriptedModel(lambda asked: decide("billing", "technical"))
    Crew(tasks=tasks, process="hierarchical", manager_llm=manager, merge="sections").kickoff(TICKET)
    assert sorted(blamed()) == sorted(losers()) == ["classify", "technical"]


def test_classifier_in_a_crew_of_its_own_is_not_blamed():
    with record("job"):
        Crew(name="sorting", tasks=[classify()]).kickoff(TICKET)
        Crew(name="replying", tasks=[write(reads=["ticket"])]).kickoff(TICKET)
    assert blamed() == losers() == ["replying", "reply"]


@pytest.mark.parametrize(("order", "name"), [("label, reply", "call 2"), ("reply, label", "call 1")])
def test_plain_codes_classifier_is_not_blamed(order, name):
    model = ScriptedModel(lambda asked: "billing" if asked.last.startswith("label") else REPLY)
    with record("job"):
        for job in order.split(", "):
            model.call(f"{job}: {' '.join(TICKET['ticket'])}")
    assert blamed() == losers() == [name]


def test_plain_codes_label_is_named_if_nothing_else_had_the_text():
    model = ScriptedModel(["billing", REPLY])
    with record("job"):
        model.call(f"Reply for the team {model.call(THREAT)}")
    assert blamed() == losers() == ["call 1"]


def test_command_says_what_a_label_did(cli):
    Crew(tasks=[classify(), write(reads=["ticket"])]).kickoff(TICKET)
    assert "task classify (CLASSIFY) read it, and gave only a label" in cli("follow", "last", THREAT).stdout
    assert cli("follow", "last", "--lost").stdout.count(THREAT) == 1
    Crew(tasks=[classify(), write()]).kickoff(TICKET)
    assert "which gave only a label, so task reply (REPLY) never" in cli("follow", "last", THREAT).stdout


def test_doctor_does_not_look_for_a_label_in_a_merged_reply():
    def manage(asked):
        return decide("triage", "billing") if asked.is_decision else REPLY

    desk(ScriptedModel({"TRIAGE": json.dumps(LABELS), "BILLING": REPLY, "": manage})).kickoff(
        {"ticket": BOTH}
    )
    assert diagnose(last()).suspicions == []


def test_doctor_does_not_look_for_a_coworkers_label_in_the_answer():
    ask = call_tool("delegate", coworker="SORTER", task="Classify the duplicate charge ticket.")
    answer = "The duplicate payment was reversed and reaches your card on Friday."
    model = ScriptedModel({"LEAD": [ask, answer], "SORTER": json.dumps(LABELS)})
    Crew(tasks=[task("job", agent=agent("LEAD", model, delegates_to=[agent("SORTER", model)]))]).kickoff()
    assert diagnose(last()).suspicions == []
