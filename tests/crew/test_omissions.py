"""No specialist's answer, and no step of a pipeline, is left out in silence."""

import pytest
from crews import BOTH, HOT, TWICE, agent, asked_of, codes, desk, desk_model, task

from clearcrew import Agent, Crew, Journal, Step
from clearcrew.errors import RunFailed, RunPaused, SetupError
from clearcrew.routing import Match
from clearcrew.testing import ScriptedModel, decide, replay

FAN, REFUND = "Clean the fan.", "We will refund you."
IN_TURN = [decide("technical", then="review"), decide("billing", answer=["billing"])]


def findings(result):
    return [(finding.code, finding.task) for finding in result.findings]


def decisions(model):
    return [asked for asked in model.requests if asked.is_decision]


def test_manager_that_runs_specialists_in_turn_is_reminded_of_the_first():
    model = desk_model([*IN_TURN, decide(answer=["technical", "billing"])])
    crew = desk(model, merge="sections")
    result = crew.kickoff({"ticket": BOTH}, run_id="r")
    assert (result.answered_by, result.status, result.findings) == (["technical", "billing"], "ok", [])
    assert "leaves out the output of technical" in decisions(model)[2].last
    assert replay(crew, "r").raw == result.raw


def test_answer_that_a_later_task_saw_is_a_finding_if_the_manager_insists():
    model = desk_model([*IN_TURN, decide("billing")])
    result = desk(model).kickoff({"ticket": BOTH})
    assert (result.raw, findings(result)) == (REFUND, [("dropped-answer", "technical")])
    assert len(asked_of(model, "BILLING")) == 1


def test_answer_that_only_the_manager_read_degrades_the_run_if_it_insists():
    manager = [decide("technical", "billing", then="review"), *[decide(answer=["technical"])] * 2]
    result = desk(desk_model(manager)).kickoff({"ticket": BOTH})
    assert (result.raw, result.status, findings(result)) == (FAN, "degraded", [("dropped-answer", "billing")])


@pytest.mark.parametrize(
    ("label", "found"),
    [("technical", []), ('{"team": "technical"}', []), ("This is a technical matter.", ["dropped-answer"])],
)
def test_unmarked_triage_costs_no_further_decision(label, found):
    manager = [decide("triage", then="review"), decide("technical")]
    result = desk(ScriptedModel({"TRIAGE": label, "TECHNICAL": FAN, "": manager})).kickoff({"ticket": HOT})
    assert (result.raw, result.status, codes(result)) == (FAN, "ok", found)


def pipeline(manager, *, linked=True, **more):
    model = ScriptedModel({"NOTES": "Raw notes.", "WRITE": "A draft.", "EDIT": "An article.", "": manager})
    tasks = [task("notes", model, "Look into {topic}")]
    for name in ("write", "edit"):
        tasks.append(task(name, model, **{"context": [tasks[-1]]} if linked else {}))
    return Crew(tasks=tasks, process="hierarchical", **more)


@pytest.mark.parametrize("linked", [True, False])
def test_manager_that_stops_a_pipeline_early_is_reminded_of_the_rest(linked):
    result = pipeline([decide("notes"), decide("write", "edit")], linked=linked).kickoff({"topic": "tides"})
    assert (result.raw, result.status, result.findings) == ("An article.", "ok", [])


@pytest.mark.parametrize("second", [decide("notes"), decide(answer=["notes"]), decide("write")])
def test_pipeline_that_stays_unfinished_degrades_the_run(second):
    result = pipeline([decide("notes"), second]).kickoff({"topic": "tides"})
    assert (result.status, codes(result), result.skipped[-1]) == ("degraded", ["dropped-answer"], "edit")


def test_step_with_a_condition_may_be_left_out_with_a_finding_only():
    crew = pipeline([decide("write"), decide(answer=["write"])])
    crew.tasks[2].when = lambda: True
    result = crew.kickoff({"topic": "tides"})
    assert (result.raw, result.status, codes(result)) == ("A draft.", "ok", ["dropped-answer"])


def test_router_that_stops_a_pipeline_early_leaves_a_finding():
    result = pipeline([], router=lambda inputs: ["notes"]).kickoff({"topic": "tides"})
    assert (result.status, codes(result)) == ("ok", ["dropped-answer"])


def test_merge_that_keeps_only_one_answer_gives_way_to_both():
    manager = ScriptedModel([decide("technical", "billing"), "Please clean the fan."])
    assert desk(desk_model(), manager_llm=manager).kickoff({"ticket": BOTH}).raw == f"{FAN}\n\n{REFUND}"


@pytest.mark.parametrize(
    ("figures", "is_kept"),
    [
        ("1200.00 and 12.50, case H-991", True),
        ("1200 and 12.50", False),
        ("1200 and 1,250, case H-991", False),
        ("1200.99 and 12.50, case H-991", False),
        ("1200 and 12.50, case K-991", False),
    ],
)
def test_merge_that_loses_a_figure_gives_way_to_the_answers(figures, is_kept):
    refund, merged = f"{REFUND} $1,200 and $12.50, case H-991.", f"{FAN} {REFUND} ${figures}."
    model = ScriptedModel({"TECHNICAL": FAN, "BILLING": refund, "": [decide("technical", "billing"), merged]})
    assert desk(model).kickoff({"ticket": BOTH}).raw == (merged if is_kept else f"{FAN}\n\n{refund}")


# internal=


def triaged(manager, **triage):
    model = desk_model(manager)
    crew = desk(model)
    crew.tasks[0] = task("triage", model, "Label {ticket}", internal=True, **triage)
    return crew, model


@pytest.mark.parametrize("first", [decide("triage"), decide("triage", answer=["triage"])])
def test_internal_output_goes_back_to_the_manager_and_is_never_the_reply(first):
    crew, model = triaged([first, decide("technical", answer=["triage", "technical"])])
    result = crew.kickoff({"ticket": HOT})
    assert (result.raw, result.findings) == (FAN, [])
    assert "a label" in decisions(model)[1].last and "a label" in asked_of(model, "TECHNICAL")[0].last
    assert decisions(model)[0].schema["properties"]["answer"]["items"]["enum"] == ["technical", "billing"]


@pytest.mark.parametrize("second", [decide("triage"), decide(answer=["triage"]), decide()])
def test_manager_that_offers_only_an_internal_output_has_routed_nothing(second):
    crew, model = triaged([decide("triage"), second])
    with pytest.raises(RunFailed, match=r"(?s)unrouted.*fallback=True"):
        crew.kickoff({"ticket": HOT})
    assert len(asked_of(model, "TRIAGE")) == 1


@pytest.mark.parametrize("decision", [decide("technical"), decide("triage", "technical")])
def test_required_internal_task_that_is_listed_first_informs_the_first_decision(decision):
    crew, model = triaged([decision], required=True)
    assert crew.kickoff({"ticket": HOT}, run_id="r").raw == replay(crew, "r").raw == FAN
    assert len(model.requests) == 3 and "a label" in decisions(model)[0].last


def test_internal_task_that_works_from_the_answer_does_not_replace_it():
    model = ScriptedModel({"REPLY": "Dear Sam.", "AUDIT": "Fine.", "": [decide("reply", "audit")]})
    tasks = [task("reply", model), task("audit", model, context=["reply"], internal=True)]
    for process in ("sequential", "hierarchical"):
        result = Crew(tasks=tasks, process=process).kickoff()
        assert (result.raw, result.answered_by, result.findings) == ("Dear Sam.", ["reply"], [])


# fallback=


def with_fallback(manager, **more):
    crew = desk(desk_model(manager), **more)
    crew.tasks.insert(1, task("other", ScriptedModel("You are welcome."), "Reply to {ticket}", fallback=True))
    return crew


@pytest.mark.parametrize(
    "manager", [[decide()], [decide("other")], [decide("triage", then="review"), decide(answer=[])]]
)
def test_fallback_answers_what_no_task_fits(manager):
    crew = with_fallback(manager)
    crew.tasks[0].internal = True
    result = crew.kickoff({"ticket": "Thanks, that fixed it!"}, run_id="r")
    assert (result.raw, result.answered_by, result.findings) == ("You are welcome.", ["other"], [])
    assert replay(crew, "r").raw == result.raw


def test_fallback_answers_when_a_router_finds_no_task_and_not_otherwise():
    crew = with_fallback([], router=lambda inputs: ["billing"] if "charged" in inputs["ticket"] else [])
    assert crew.kickoff({"ticket": "Hello"}).answered_by == ["other"]
    assert "other" in crew.kickoff({"ticket": TWICE}).skipped


def test_fallback_of_a_sequence_runs_only_if_every_reply_was_skipped():
    steps = [
        Step(lambda: "sorry", name="other", fallback=True),
        Step(lambda: "noted", name="note", internal=True),
        Step(lambda: "refunded", name="refund", when=lambda ticket: "charged" in ticket),
    ]
    crew = Crew(tasks=steps)
    assert (crew.kickoff({"ticket": HOT}).raw, crew.kickoff({"ticket": TWICE}).skipped) == (
        "sorry",
        ["other"],
    )


@pytest.mark.parametrize(("ticket", "reply"), [(HOT, "Sorry."), (TWICE, REFUND)])
def test_closing_task_of_a_sequence_works_on_the_fallbacks_reply_too(ticket, reply):
    model = ScriptedModel({"BILLING": REFUND, "OTHER": "Sorry.", "POLISH": "Polished."})
    billing = task("billing", model, "Answer {ticket}", when=lambda ticket: "charged" in ticket)
    other = task("other", model, "Answer {ticket}", fallback=True)
    crew = Crew(tasks=[billing, task("polish", model, "Polish the reply."), other])
    assert crew.kickoff({"ticket": ticket}).raw == "Polished."
    assert reply in model.requests[1].last and len(model.requests) == 2


@pytest.mark.parametrize(
    ("last", "reply"),
    [
        (Step(lambda ticket: "logged", name="log", internal=True), "Polished."),
        (Step(lambda polish: f"{polish} Ann", name="sign"), "Polished. Ann"),
        (Step(lambda billing: f"{billing} Ann", name="sign"), "Polished."),
        (task("translate", ScriptedModel("Poli."), "Translate it.", when=lambda: False), "Polished."),
    ],
)
def test_no_closing_task_takes_the_fallbacks_place(last, reply):
    model = ScriptedModel({"OTHER": "Sorry.", "POLISH": "Polished."})
    billing = task("billing", model, "Answer {ticket}", when=lambda: False)
    other = task("other", model, "Answer {ticket}", fallback=True)
    crew = Crew(tasks=[billing, other, task("polish", model, "Polish the reply."), last])
    assert crew.kickoff({"ticket": HOT}).raw == reply and "Sorry." in model.requests[-1].last


def test_editor_whose_specialist_was_skipped_gives_way_to_the_fallback():
    crew = with_fallback([], router=lambda _: ["billing", "polish"])
    next(each for each in crew.tasks if each.name == "billing").when = lambda: False
    crew.tasks.append(task("polish", ScriptedModel("Polished."), "Polish the reply."))
    assert crew.kickoff({"ticket": HOT}).raw == "You are welcome."


def test_required_log_sees_the_fallbacks_reply():
    crew, model = with_fallback([decide()]), ScriptedModel("Logged.")
    crew.tasks.append(task("log", model, "Log the reply.", internal=True, required=True))
    assert crew.kickoff({"ticket": "Thanks!"}).raw == "You are welcome."
    assert "You are welcome." in model.requests[0].last


def test_fallback_that_waits_for_a_person_resumes():
    crew = with_fallback([decide()])
    crew.tasks[1].human_input = True
    with pytest.raises(RunPaused):
        crew.kickoff({"ticket": "Thanks!"}, run_id="r")
    Journal().resolve("r", "approve")
    assert crew.kickoff(run_id="r").raw == "You are welcome."


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"internal": True}, {"internal": True}, "Every task is internal"),
        ({}, {"fallback": True, "required": True}, "cannot be required"),
        ({}, {"fallback": True, "internal": True}, "cannot be internal"),
        ({"fallback": True}, {"context": ["a"]}, "only when no other task fits"),
    ],
)
def test_marks_that_contradict_each_other_are_refused(first, second, message):
    model = ScriptedModel("x")
    with pytest.raises(SetupError, match=message):
        Crew(tasks=[task("a", model, **first), task("b", model, **second)]).kickoff()


# What the manager and the specialists are told


def test_note_reaches_a_task_on_its_first_run():
    model = desk_model([decide("billing", note="Order 7 is the one.")])
    desk(model).kickoff({"ticket": TWICE})
    assert "Order 7 is the one." in asked_of(model, "BILLING")[0].last


def test_notes_by_task_reach_only_their_own():
    model = desk_model([decide("technical", "billing", note={"technical": "heat", "billing": "money"})])
    desk(model).kickoff({"ticket": BOTH})
    prompt = asked_of(model, "BILLING")[0].last
    assert "note: money" in prompt and "note: heat" not in prompt


def test_each_specialist_of_a_mixed_ticket_is_told_who_has_the_rest():
    model = desk_model()
    desk(model).kickoff({"ticket": BOTH})
    assert "Other parts go to 'billing'" in asked_of(model, "TECHNICAL")[0].last
    assert BOTH in model.requests[-1].last and "someone else will answer" in model.requests[-1].last
    desk(model).kickoff({"ticket": HOT})
    assert "Other parts" not in model.requests[-1].last


class Splitter:
    on = "ticket"

    def __init__(self, parts):
        self.parts = parts

    def match(self, text):
        return Match(["technical", "billing"], True, "both", self.parts)


def test_routers_parts_reach_the_specialists_and_stay_out_of_its_record(sql):
    model = desk_model()
    crew = desk(model, router=Splitter({"technical": HOT, "billing": TWICE}), merge="sections")
    crew.kickoff({"ticket": BOTH}, run_id="r")
    prompt = asked_of(model, "BILLING")[0].last
    assert BOTH in prompt and prompt.endswith(f"only this part:\n{TWICE}")
    assert not sql("SELECT 1 FROM spans WHERE kind IN ('code', 'decision') AND output LIKE '%twice%'")
    assert replay(crew, "r").status == "ok"


@pytest.mark.parametrize("parts", [{"billing": "a paraphrase"}, {"triage": HOT}, {"billing": 3}, [HOT]])
def test_parts_that_are_not_the_tickets_words_are_refused(parts):
    model = desk_model()
    with pytest.raises((SetupError, RunFailed), match="as they are written"):
        desk(model, router=Splitter(parts)).kickoff({"ticket": BOTH})
    assert not model.requests


def test_list_of_tasks_has_roles_and_expected_outputs_and_no_placeholder():
    model = desk_model()
    desk(model).kickoff({"ticket": HOT})
    assert "- billing (BILLING): Do the billing for: the ticket Gives: Text." in model.requests[0].system


def test_request_that_only_the_managers_backstory_names_is_in_its_turn_and_in_the_merge():
    model = desk_model([decide("technical", "billing")])
    boss = Agent(role="Boss", goal="Route", backstory="Today's ticket: {ticket}", llm=model)
    tasks = [task(name, agent=agent(name.upper(), model)) for name in ("technical", "billing")]
    result = Crew(tasks=tasks, process="hierarchical", manager_agent=boss).kickoff({"ticket": BOTH})
    assert result.answered_by == ["technical", "billing"]
    assert BOTH in model.requests[0].last and BOTH in model.requests[-1].last
    assert "only from your note" in model.requests[0].system


# Combined with other marks


@pytest.mark.parametrize("mark", ["internal", "required"])
def test_audit_that_read_a_dropped_answer_does_not_excuse_it(mark):
    first = decide("technical", "billing", "audit", answer=["technical"])
    model = desk_model([first, decide(answer=["technical"])])
    crew = desk(model)
    crew.tasks.append(task("audit", ScriptedModel("Fine."), context=["billing"], **{mark: True}))
    result = crew.kickoff({"ticket": BOTH})
    assert (result.status, findings(result)) == ("degraded", [("dropped-answer", "billing")])


def test_fallback_does_not_quietly_replace_a_finished_answer():
    manager = [decide("billing", then="review"), decide(answer=[])]
    assert with_fallback([*manager, decide(answer=["billing"])]).kickoff({"ticket": TWICE}).raw == REFUND
    assert with_fallback([*manager, decide(answer=[])]).kickoff({"ticket": TWICE}).status == "degraded"


def test_sending_one_specialist_back_keeps_the_others_answer():
    manager = [decide("technical", "billing", then="review"), decide("technical", note="Say more.")]
    assert desk(desk_model(manager)).kickoff({"ticket": BOTH}).answered_by == ["technical", "billing"]


def test_short_answer_from_the_same_round_is_not_taken_for_a_triage():
    manager = [decide("technical", "billing", then="review"), *[decide(answer=["technical"])] * 2]
    model = ScriptedModel({"TECHNICAL": FAN, "BILLING": "Refund denied", "": manager})
    assert desk(model).kickoff({"ticket": BOTH}).status == "degraded"


def test_no_part_is_left_to_a_colleague_who_is_skipped_or_to_nobody():
    model = desk_model()
    crew = desk(model, router=Splitter({"technical": HOT, "billing": TWICE}), merge="sections")
    crew.kickoff({"ticket": f"{BOTH} My lawyer will call."})
    assert "only this part" not in asked_of(model, "TECHNICAL")[-1].last
    crew.tasks[2].when = lambda: False
    crew.kickoff({"ticket": BOTH})
    assert "do not mention" not in asked_of(model, "TECHNICAL")[-1].last


def test_merge_gets_no_input_that_only_an_internal_task_reads():
    crew, model = triaged([decide("technical", "billing")], required=True, reads=["fraud_file"])
    inputs = {"ticket": BOTH, "fraud_file": "Suspect 12"}
    crew.kickoff(inputs)
    assert BOTH in model.requests[-1].text and "Suspect 12" not in model.requests[-1].text
    assert [each.outputs for each in crew.check(inputs).tasks if each.task == "billing"] == [["triage"]]
