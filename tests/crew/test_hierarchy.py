import asyncio

import pytest
from crews import BOTH, HOT, TWICE, agent, asked_of, codes, desk, desk_model, task, teams_for

from clearcrew import Agent, Budget, Crew, Task
from clearcrew.errors import BudgetExceeded, RunFailed, SetupError
from clearcrew.testing import ScriptedModel, decide


def test_technical_ticket_never_reaches_billing():
    model = desk_model()
    result = desk(model).kickoff({"ticket": HOT})
    assert result.raw == "Clean the fan."
    assert result.skipped == ["triage", "billing"]
    assert (result.status, result.findings) == ("ok", [])
    assert not asked_of(model, "BILLING")
    assert HOT in asked_of(model, "TECHNICAL")[0].last


def consulting_triage(asked):
    return decide("triage", then="review") if asked.turn == 1 else decide(*teams_for(asked.text))


@pytest.mark.parametrize(
    ("how", "ticket", "calls"),
    [
        ("triage", TWICE, 4),
        ("triage", BOTH, 6),
        ("direct", TWICE, 2),
        ("direct", BOTH, 4),
        ("router", TWICE, 1),
        ("router", BOTH, 3),
    ],
)
def test_calls_for_a_ticket(how, ticket, calls):
    model = desk_model(consulting_triage) if how == "triage" else desk_model()
    router = (lambda inputs: teams_for(inputs["ticket"])) if how == "router" else None
    result = desk(model, router=router).kickoff({"ticket": ticket})
    assert len(model.requests) == calls
    assert "refund" in result.raw
    assert ("fan" in result.raw) == (ticket == BOTH)
    assert "label" not in result.raw
    assert result.token_usage.total_tokens == model.billed
    assert result.token_usage.successful_requests == calls


def test_chosen_tasks_run_at_once_and_do_not_see_each_other():
    both_arrived = asyncio.Barrier(2)

    async def specialist(asked):
        await asyncio.wait_for(both_arrived.wait(), 20)
        return f"answer of {asked.system[8:12]}"

    model = ScriptedModel({"You manage": decide("billing", "technical"), "": specialist})
    result = desk(model, merge="sections").kickoff({"ticket": BOTH})
    assert result.raw == "## Technical\n\nanswer of TECH\n\n## Billing\n\nanswer of BILL"
    assert len(model.requests) == 3
    assert not any("answer of" in asked.text for asked in model.requests)


def test_specialists_of_separate_rounds_are_both_in_the_reply():
    model = desk_model(
        [decide("technical", then="review"), decide("billing", answer=["technical", "billing"])]
    )
    result = desk(model).kickoff({"ticket": BOTH})
    assert "fan" in result.raw
    assert "refund" in result.raw
    assert "Clean the fan." in asked_of(model, "BILLING")[0].last


def test_pipeline_declared_as_hierarchical_runs_in_order():
    model = ScriptedModel(
        {"RESEARCH": "notes", "WRITE": "draft", "EDIT": "final", "": decide("edit", "research", "write")}
    )
    tasks = [task("research", model, "Research {topic}."), task("write", model), task("edit", model)]
    result = Crew(tasks=tasks, process="hierarchical").kickoff({"topic": "tides"})
    assert result.raw == "final"
    assert "notes" in model.requests[2].last
    assert "draft" in model.requests[3].last
    assert result.findings == []


def test_what_a_chosen_task_depends_on_runs_first():
    model = ScriptedModel({"LOOKUP": "order 7", "REFUND": "refunded", "": decide("refund")})
    lookup = task("lookup", model, "Find {ticket}")
    tasks = [task("refund", model, context=[lookup]), lookup, task("other", model, "On {ticket}")]
    result = Crew(tasks=tasks, process="hierarchical").kickoff({"ticket": TWICE})
    assert (result.raw, result.skipped) == ("refunded", ["other"])
    assert "order 7" in model.requests[-1].last


def test_task_is_sent_back_with_the_note():
    manager = [
        decide("write", then="review"),
        decide("write", then="review", note="Shorter."),
        decide(answer=["write"]),
    ]
    model = ScriptedModel({"WRITE": ["long", "short"], "": manager})
    result = Crew(tasks=[task("write", model), task("other", model)], process="hierarchical").kickoff()
    assert result.raw == "short"
    again = asked_of(model, "WRITE")[1]
    assert "Shorter." in again.last
    assert again.messages[-2]["content"] == "long"


def test_review_shows_the_manager_every_answer_before_finishing():
    model = desk_model([decide("technical"), decide()])
    assert desk(model, review=True).kickoff({"ticket": HOT}).raw == "Clean the fan."
    assert "Clean the fan." in model.requests[-1].last
    assert len(model.requests) == 3


def test_merge_by_function_makes_no_call():
    model = desk_model()
    result = desk(model, merge=lambda outputs: " | ".join(o.raw for o in outputs)).kickoff({"ticket": BOTH})
    assert result.raw == "Clean the fan. | We will refund you."
    assert len(model.requests) == 3


def test_manager_and_merge_use_the_cheaper_model():
    workers, cheap = desk_model(), desk_model()
    desk(workers, manager_llm=cheap).kickoff({"ticket": BOTH})
    assert [asked.is_decision for asked in cheap.requests] == [True, False]
    assert len(workers.requests) == 2


def test_managers_backstory_is_filled_and_the_ticket_sent_once():
    model = desk_model()
    boss = Agent(role="Boss", goal="Route", backstory="Today's ticket: {ticket}", llm=model)
    desk(model, manager_agent=boss).kickoff({"ticket": HOT})
    assert model.requests[0].text.count(HOT) == 1
    assert "{ticket}" not in model.requests[0].text


def test_task_whose_when_is_false_is_not_offered():
    model = desk_model()
    crew = desk(model)
    crew.tasks[2].when = lambda ticket: "charged" in ticket
    assert "billing" in crew.kickoff({"ticket": HOT}).skipped
    assert model.requests[0].schema["properties"]["run"]["items"]["enum"] == ["triage", "technical"]
    assert "billing" not in model.requests[0].text


def test_required_task_runs_but_stays_out_of_the_answer():
    model = desk_model()
    crew = desk(model)
    crew.tasks[0].required = True
    result = crew.kickoff({"ticket": HOT})
    assert (result.raw, result.skipped, result.findings) == ("Clean the fan.", ["billing"], [])
    assert len(asked_of(model, "TRIAGE")) == 1


@pytest.mark.parametrize(
    "manager", [[decide(answer=[])], [decide("triage", then="review"), decide(answer=[])]]
)
def test_request_that_fits_no_task_gets_no_invented_answer(manager):
    with pytest.raises(RunFailed, match="no task fits") as failed:
        desk(desk_model(manager)).kickoff({"ticket": "Nice weather."})
    assert codes(failed.value) == ["unrouted"]


def test_unknown_task_is_asked_again_and_then_an_error():
    model = desk_model([decide("shipping"), decide("billing")])
    assert desk(model).kickoff({"ticket": TWICE}).raw == "We will refund you."
    assert "unknown task 'shipping'" in model.requests[1].last

    model = desk_model(lambda asked: decide("shipping"))
    with pytest.raises(RunFailed, match="unknown task 'shipping'"):
        desk(model).kickoff({"ticket": TWICE})
    assert len(model.requests) == 3


def test_manager_that_is_never_satisfied_is_stopped():
    model = desk_model(lambda asked: decide("technical", then="review"))
    with pytest.raises(BudgetExceeded, match="after 3 rounds: technical → technical → technical") as failed:
        desk(model, budget=Budget(rounds=3)).kickoff({"ticket": HOT})
    assert len(model.requests) == 6
    assert failed.value.outputs[-1].raw == "Clean the fan."


def test_unsure_router_leaves_it_to_the_manager(sql):
    assert desk(desk_model(), router=lambda inputs: None).kickoff({"ticket": HOT}).raw == "Clean the fan."
    assert sql("SELECT name FROM spans WHERE kind = 'decision'") == [
        ("left to the manager",),
        ("run technical, then finish",),
    ]


def test_router_that_names_an_unknown_task_is_an_error():
    with pytest.raises(SetupError, match="Did you mean 'billing'"):
        desk(desk_model(), router=lambda inputs: ["biling"]).kickoff({"ticket": HOT})


def test_lone_task_needs_no_choosing():
    model = ScriptedModel("done")
    assert Crew(tasks=[task("only", model)], process="hierarchical").kickoff().raw == "done"
    assert len(model.requests) == 1


def test_tasks_without_a_name_get_readable_ones():
    model, busy = ScriptedModel("x"), agent("Writer")
    busy.llm = model
    tasks = [
        Task(description="Sort {topic}", expected_output="x", agent=agent("Senior {topic} Analyst", model))
    ]
    tasks += [Task(description=f"Write the first draft {n}", expected_output="x", agent=busy) for n in (1, 2)]
    names = [output.name for output in Crew(tasks=tasks).kickoff({"topic": "t"}).tasks_output]
    assert names == ["senior_analyst", "write_first_draft", "write_first_draft_2"]


def test_review_can_reject_or_replace_the_answer():
    with pytest.raises(RunFailed, match="no task fits"):
        desk(desk_model([decide("technical"), decide(answer=[])]), review=True).kickoff({"ticket": HOT})
    replacing = desk_model([decide("technical"), decide("billing"), decide()])
    assert desk(replacing, review=True).kickoff({"ticket": HOT}).raw == "We will refund you."


def test_corrected_output_can_bring_a_skipped_task_back():
    manager = [decide("triage", then="review"), decide("triage", then="review"), decide("billing")]
    model = ScriptedModel({"TRIAGE": ["no", "yes"], "BILLING": "Refunded.", "": manager})
    tasks = [task("triage", model), task("billing", model, when=lambda triage: triage == "yes")]
    result = Crew(tasks=tasks, process="hierarchical").kickoff()
    assert (result.raw, result.skipped) == ("Refunded.", [])
