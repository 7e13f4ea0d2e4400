"""Whose memories a run recalls."""

import asyncio
import os
import re
from pathlib import Path

import pytest
from crews import agent, codes, task

from clearcrew import Crew, Journal, record
from clearcrew.errors import RunPaused, SetupError
from clearcrew.knowledge import Knowledge, Memory
from clearcrew.routing import ExampleRouter
from clearcrew.testing import ScriptedModel, call_tool

REFUSAL = r"session=.*Memory\(shared=True\)"
SERVED = """
from clearcrew import Agent, Crew, Step, Task

def hand_on(who):
    clerk = Agent(role="Clerk", goal="Help", backstory="Brief.")
    answer = Task(description="Refund request from {who}!", expected_output="Text.", agent=clerk)
    return Crew(name="desk", tasks=[answer], memory=True).kickoff({"who": who}, run_id=who).raw

crew = Crew(tasks=[Step(hand_on)])
"""


@pytest.fixture
def model():
    """Its answer names who asked, so a later prompt shows whose answers it recalls."""
    return ScriptedModel(lambda asked: f"Refund <{re.findall('from (.+)!', asked.last)[0]}>")


def desk(model, text="Refund", **more):
    tasks = [task("answer", model, text + " request from {who}!", **more.pop("task", {}))]
    return Crew(tasks=tasks, **{"name": "desk", "memory": True} | more)


def recalled(model):
    return sorted(re.findall(r"Refund <(\w+)>", model.requests[-1].last))


def ask(model, who, session=None, **more):
    desk(model, **more).kickoff({"who": who}, session=session)
    return recalled(model)


def test_a_script_that_builds_its_crew_again_recalls_its_earlier_runs(model):
    assert [ask(model, who, name=None) for who in ("ann", "bob")] == [[], ["ann"]]


def test_crews_share_nothing_though_they_have_no_name_or_one_memory_object(model):
    memory = Memory()
    ask(model, "ann", name=None, memory=memory)
    assert ask(model, "bob", name=None, memory=memory, text="Another refund") == []
    assert ask(model, "cy", name="crew", memory=memory) == []


def test_two_agents_with_one_role_each_keep_their_own(model):
    first, second = (agent("Clerk", model, memory=True) for _ in range(2))
    second.backstory = "You work elsewhere."
    first.kickoff("Refund request from ann!", session="s")
    second.kickoff("Refund request from bob!", session="s")
    assert recalled(model) == []
    first.kickoff("Refund request from cy!", session="s")
    assert recalled(model) == ["ann"]


def test_a_session_recalls_its_own_outputs_and_the_notes_for_all(model):
    Memory().add("Refund <all>")
    Memory().add("Refund <vip>", session="s1")
    ask(model, "script")
    assert ask(model, "ann", "s1") == ["all", "vip"]
    assert ask(model, "bob", "s2") == ["all"]
    assert ask(model, "ann2", "s1") == ["all", "ann", "vip"]
    assert ask(model, "nobody") == ["all", "script"]
    assert [memory.session for memory in Memory().list(session="s2")] == ["s2"]
    assert Memory().reset(session="s1") == 3


def test_a_shared_memory_crosses_crews_and_sessions_but_takes_nothing_private(model):
    ask(model, "private", "s0")
    ask(model, "ann", "s1", name="other", memory=Memory(shared=True))
    assert ask(model, "bob", "s2", memory=Memory(shared=True)) == ["ann"]
    assert ask(model, "cy", "s3") == []


def test_a_crew_that_is_a_tool_goes_by_the_runs_session(model):
    boss = ScriptedModel(
        lambda asked: call_tool("desk", who=asked.text.split("#")[1]) if asked.turn == 1 else "Ok"
    )
    tools = [desk(model).as_tool()]
    crew = Crew(tasks=[task("lead", description="Help #{who}#", agent=agent("BOSS", boss, tools=tools))])
    for who in ("ann", "bob"):
        crew.kickoff({"who": who}, session=who)
        assert recalled(model) == []
    crew.kickoff({"who": "cy"})
    with pytest.raises(SetupError, match=REFUSAL):
        crew.kickoff({"who": "di"})


def test_a_reused_crew_is_refused_before_any_call(model):
    crew = desk(model)
    crew.kickoff({"who": "ann"})
    crew.kickoff({"who": "ann"})
    for _ in range(2):
        with pytest.raises(SetupError, match=REFUSAL):
            crew.kickoff({"who": "bob"}, run_id="bob")
    with pytest.raises(SetupError, match=REFUSAL):
        desk(model).kickoff_for_each([{"who": "bob"}, {"who": "cy"}])
    with pytest.raises(SetupError, match=REFUSAL), record("request"):
        crew.kickoff({"who": "bob"})
    assert len(model.requests) == 2


def test_one_run_may_kick_a_crew_off_many_times(model):
    crew = desk(model)
    with record("book"):
        for who in ("ann", "bob"):
            crew.kickoff({"who": who})
    assert recalled(model) == []


def test_an_event_loop_is_refused_its_second_request(model):
    async def handler(who):
        await desk(model).akickoff({"who": who})

    asyncio.run(handler("ann"))
    with pytest.raises(SetupError, match=REFUSAL):
        asyncio.run(handler("bob"))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_is_refused_its_first_request(model):
    if not (child := os.fork()):
        try:
            desk(model).kickoff({"who": "ann"})
        except SetupError:
            os._exit(7)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


def test_with_lost_input_accepted_the_run_is_isolated_and_stays_so_on_resume(model):
    crew = desk(model, accept=["lost-input"], task={"human_input": True})
    for who in ("ann", "bob"):
        with pytest.raises(RunPaused):
            crew.kickoff({"who": who}, run_id=who)
        Journal().resolve(who, "approve")
        result = crew.kickoff(run_id=who)
    assert (result.status, codes(result), recalled(model)) == ("degraded", ["lost-input"], [])
    assert [memory.text for memory in Memory().list()] == ["Refund <ann>"]
    assert crew.kickoff(run_id="bob").status == "degraded"


@pytest.mark.skipif(os.name == "nt", reason="sends signals")
def test_a_served_run_recalls_only_its_session_and_so_does_a_run_linked_to_it(model, service):
    Path("served.py").write_text(SERVED)
    Memory().add("Refund <all>")
    ask(model, "script")
    settings = {"MODEL": "openai/m", "OPENAI_BASE_URL": model.base_url, "OPENAI_API_KEY": "none"}
    server = service("serve", "served.py", "--port", 0, env=settings).ready()

    def request(who, **labels):
        assert (
            server.ask("POST", "/runs?wait=60", {"inputs": {"who": who}, **labels}, status=202)["status"]
            == "ok"
        )
        return recalled(model)

    assert request("ann") == request("bob") == request("cy", session="s") == ["all"]
    assert request("di", session="s") == ["all", "cy"]
    assert ask(model, "script2") == ["all", "script"]


def test_a_rerun_is_not_refused(model):
    crew = desk(model)
    first = crew.kickoff({"who": "ann"})
    assert crew.replay("answer", {"who": "bob"}, run_id=first.run_id).status == "ok"


def test_forgetting_a_session_leaves_no_byte_in_a_memorys_own_file(model):
    for who in ("annabelle", "bob"):
        ask(model, who, who, memory=Memory("notes/own.db"))
    Journal().forget(session="annabelle")
    assert [memory.session for memory in Memory("notes/own.db").list()] == ["bob"]
    assert not [file for file in Path("notes").iterdir() if b"annabel" in file.read_bytes()]


@pytest.mark.parametrize(
    ("make", "hint"),
    [
        (lambda: Memory(scop="{user}"), "Did you mean 'scope'"),
        (lambda: Knowledge([], result=3), "Did you mean 'results'"),
        (lambda: ExampleRouter("ticket", {}, threshold=1), "Remove it"),
    ],
)
def test_an_unknown_keyword_is_an_error(make, hint):
    with pytest.raises(SetupError, match=f"has no keyword .*{hint}"):
        make()


def test_reruns_of_people_whose_metadata_is_redacted_alike_stay_apart(model):
    journal = Journal(redact=lambda text: re.sub(r"\w+@example\.com", "[email]", text))
    for who in ("ann", "bob"):
        desk(model, journal=journal).kickoff(
            {"who": who}, run_id=who, metadata={"email": f"{who}@example.com"}
        )
    anns = desk(model, journal=journal).replay("answer", run_id="ann")
    bobs = desk(model, journal=journal).replay("answer", run_id="bob")

    assert "<ann>" not in model.requests[-1].text
    assert set(journal.forget(metadata={"email": "ann@example.com"})) == {"ann", anns.run_id}
    assert set(journal.forget(metadata={"email": "bob@example.com"})) == {"bob", bobs.run_id}
