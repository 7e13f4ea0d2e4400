"""What the manager and the planner are shown, and which model they use."""

import sqlite3
from contextlib import closing

import pytest
from crews import BOTH, HOT, agent, desk, desk_model, task

from clearcrew import LLM, Crew, Journal, Step
from clearcrew.errors import SetupError
from clearcrew.testing import ScriptedModel, decide

CARD = "4111222233334444"


def sent(model):
    return "".join(asked.raw for asked in model.requests)


def fix(ticket):
    return "Clean the fan."


def charge(card):
    return "Charged."


def lookup() -> str:
    """Reads the patient's record."""
    return "A record."


@pytest.fixture
def default_model(monkeypatch):
    model = ScriptedModel(lambda asked: decide("fix"))
    for name, value in {
        "MODEL": "openai/m",
        "OPENAI_BASE_URL": model.base_url,
        "OPENAI_API_KEY": "k",
    }.items():
        monkeypatch.setenv(name, value)
    return model


def test_an_input_that_only_code_takes_reaches_no_model():
    model = desk_model()
    crew = desk(model, review=True)
    crew.tasks[0].when = lambda pin: True
    crew.tasks += [Step(charge, required=True), Step(lambda value: "ok", name="log", reads=["iban"])]
    inputs = {"ticket": BOTH, "card": CARD, "pin": "pin-7731", "iban": "DE4450", "spare": "unnamed"}
    model = crew.manager_llm = desk_model(
        [decide("technical", "billing"), decide(answer=["technical", "billing"])]
    )
    assert crew.kickoff(inputs).raw.startswith("Merged")
    assert [value for value in inputs.values() if value in sent(model)] == [BOTH]
    assert crew.check(inputs).tasks[0].first_hand == ["ticket"]


def test_the_manager_sees_what_a_task_reads_and_what_an_agent_or_a_steps_description_names():
    manager, worker = ScriptedModel(lambda _: decide("fix")), ScriptedModel("Done.")
    tasks = [
        task("advise", agent=agent("Adviser to {customer}", worker), reads=["history"]),
        Step(fix, description="Fix {ticket}"),
    ]
    inputs = {"customer": "Ann Larch", "history": "Two returns.", "ticket": HOT}
    Crew(tasks=tasks, process="hierarchical", manager_llm=manager).kickoff(inputs)
    assert all(value in sent(manager) for value in inputs.values())


@pytest.mark.parametrize("router", [None, lambda inputs: None])
@pytest.mark.parametrize("opening", [[], [Step(lambda: "noted", name="log", internal=True, required=True)]])
def test_a_manager_never_chooses_without_the_request(router, opening):
    manager = ScriptedModel(lambda _: decide("fix"))
    crew = Crew(
        tasks=[*opening, Step(fix), Step(charge)], process="hierarchical", manager_llm=manager, router=router
    )
    with pytest.raises(SetupError, match=r"without the request.*as in \{ticket\}"):
        crew.kickoff({"ticket": HOT, "card": CARD})
    assert not manager.requests


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"router": lambda _: None},
        {"router": lambda _: "fix", "review": True},
        {"agents": [agent("IDLE")]},
    ],
)
def test_a_crew_of_steps_never_falls_back_to_the_default_model(default_model, more):
    crew = Crew(tasks=[Step(fix, description="Fix {ticket}"), Step(charge)], process="hierarchical", **more)
    with pytest.raises(SetupError, match="manager_llm="):
        crew.kickoff({"ticket": HOT, "card": CARD})
    assert not default_model.requests


def test_a_router_and_steps_need_no_model_even_to_merge_or_plan(default_model, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    crew = Crew(
        tasks=[Step(fix), Step(charge)],
        process="hierarchical",
        router=lambda _: ["fix", "charge"],
        planning=True,
    )
    assert (
        crew.kickoff({"ticket": HOT, "card": CARD}).raw == "## Fix\n\nClean the fan.\n\n## Charge\n\nCharged."
    )


def test_an_idle_agent_does_not_lend_the_default_model(default_model):
    model = desk_model()
    crew = desk(model, manager_llm=None)
    crew.agents.insert(0, agent("IDLE"))
    assert crew.kickoff({"ticket": HOT}).raw == "Clean the fan."
    assert not default_model.requests


def two_providers(text="Bill: {ticket}", tools=(), **more):
    cloud, local = desk_model(), desk_model()
    tasks = [
        task("technical", LLM("m", base_url=cloud.base_url), "Fix: {ticket}"),
        task(
            "billing",
            description=text,
            agent=agent("BILLING", LLM("m", base_url=local.base_url), tools=list(tools)),
        ),
    ]
    return cloud, local, Crew(tasks=tasks, **{"process": "hierarchical"} | more)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"text": "Bill {card}: {ticket}"}, "the input 'card'.*manager_llm="),
        ({"tools": [lookup]}, "'BILLING' looks up.*manager_llm="),
        ({"text": "Bill {card}", "process": "sequential", "planning": True}, "planning_llm="),
    ],
)
def test_nothing_private_is_carried_to_another_workers_provider(options, problem):
    cloud, local, crew = two_providers(**options)
    with pytest.raises(SetupError, match=problem):
        crew.kickoff({"ticket": BOTH, "card": CARD})
    assert not cloud.requests + local.requests


def test_scripted_models_are_not_several_providers():
    tasks = [task("technical", desk_model(), "Fix: {ticket}"), task("billing", desk_model(), "Bill: {card}")]
    assert Crew(tasks=tasks, process="hierarchical").kickoff({"ticket": HOT, "card": CARD}).status == "ok"


def test_a_private_answer_is_merged_without_another_workers_provider():
    cloud, _, crew = two_providers(tools=[lookup], router=lambda _: ["technical", "billing"])
    assert "We will refund you." in crew.kickoff({"ticket": BOTH}).raw
    assert "refund" not in sent(cloud)


def test_several_providers_work_if_all_get_the_same_or_the_managers_is_named():
    cloud, local, crew = two_providers()
    assert crew.kickoff({"ticket": HOT}).status == "ok"
    cloud, local, crew = two_providers("Bill {card}: {ticket}")
    crew.manager_llm = local
    assert crew.kickoff({"ticket": HOT, "card": CARD}).status == "ok"
    assert CARD not in sent(cloud)


def test_a_run_that_the_first_release_began_is_not_refused_and_replays(default_model):
    crew = Crew(tasks=[Step(fix), Step(charge)], process="hierarchical")
    with pytest.raises(SetupError, match="manager_llm="):
        crew.kickoff({"ticket": HOT, "card": CARD}, run_id="old")
    with closing(sqlite3.connect(Journal().location)) as db, db:
        db.execute("UPDATE _runs SET attributes = json_set(attributes, '$.format', 1)")
    assert crew.kickoff(run_id="old").raw == crew.kickoff(run_id="old").raw == "Clean the fan."
    assert len(default_model.requests) == 1
