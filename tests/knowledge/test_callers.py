"""One caller's text does not reach another through a memory, by whatever road."""

import asyncio
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from wsgiref.handlers import SimpleHandler

import pytest
from crews import agent, task

from clearcrew import Crew, Journal, Step, record, tool
from clearcrew.errors import RunFailed, SetupError
from clearcrew.knowledge import Memory
from clearcrew.testing import ScriptedModel, call_tool

REFUSAL = r"session=.*Memory\(shared=True\)"
SERVED = """
from clearcrew import Agent, Crew, Task
from clearcrew.knowledge import Memory

clerk = Agent(role="Clerk", goal="Help", backstory="Brief.")
answer = Task(description="Refund request from {who}!", expected_output="Text.", agent=clerk)
memory = Memory(scope="support")
answer.callback = lambda output: memory.add(output.raw)
crew = Crew(name="desk", tasks=[answer], memory=memory)
"""


@pytest.fixture
def model():
    return ScriptedModel(lambda asked: f"Refund <{re.findall('from (.+)!', asked.text)[0]}>")


def desk(model, memory=True, **more):
    return Crew(
        name="desk", tasks=[task("answer", model, "Refund request from {who}!")], memory=memory, **more
    )


def recalled(model):
    return sorted(re.findall(r"Refund <(\w+)>", model.requests[-1].last))


def in_thread(handler):
    with ThreadPoolExecutor() as pool:
        pool.submit(handler).result()


def under_wsgi(handler):
    class Server(SimpleHandler):
        def handle_error(self):
            raise

    Server(None, None, None, {}).run(lambda *_: handler())


@pytest.mark.parametrize("server", [in_thread, under_wsgi])
@pytest.mark.parametrize("style", ["plain", "async", "recorded", "agent"])
def test_a_web_request_is_refused_though_it_is_the_first_of_its_process(model, server, style):
    def handler():
        if style == "async":
            asyncio.run(desk(model).akickoff({"who": "bob"}))
        elif style == "agent":
            agent("Clerk", model, memory=True).kickoff("Refund request from bob!")
        elif style == "recorded":
            with record("request"):
                desk(model).kickoff({"who": "bob"})
        else:
            desk(model).kickoff({"who": "bob"})

    with pytest.raises(SetupError, match=REFUSAL):
        server(handler)
    assert not model.requests


@pytest.mark.parametrize("is_async", [False, True])
def test_a_scripts_step_may_kick_off_a_crew_in_a_pool(model, is_async):
    def hand_on():
        in_thread(lambda: desk(model).kickoff({"who": "ann"}))
        return "Done"

    crew = Crew(tasks=[Step(hand_on)])
    assert (asyncio.run(crew.akickoff()) if is_async else crew.kickoff()).status == "ok"


def test_a_reused_agent_is_refused(model):
    clerk = agent("Clerk", model, memory=True)
    clerk.kickoff("Refund request from ann!")
    with pytest.raises(SetupError, match=REFUSAL):
        clerk.kickoff("Refund request from bob!")


def test_a_crew_that_a_reused_crew_builds_is_refused(model):
    outer = Crew(tasks=[Step(lambda who: desk(model).kickoff({"who": who}).raw)])
    outer.kickoff({"who": "ann"})
    with pytest.raises((SetupError, RunFailed), match=REFUSAL):
        outer.kickoff({"who": "bob"})
    assert len(model.requests) == 1


def test_a_crew_that_is_scoped_by_person_has_no_common_memory_inside_it(model):
    step = Step(lambda who: desk(model).kickoff({"who": who}).raw)
    lead = task("lead", description="Help {who}", agent=agent("BOSS", model, tools=[desk(model).as_tool()]))
    for inner in (step, lead):
        with pytest.raises((SetupError, RunFailed), match=REFUSAL):
            Crew(tasks=[inner], memory=Memory(scope="{who}")).kickoff({"who": "ann"})
    assert not model.requests


def test_runs_with_different_metadata_share_only_a_session(model):
    def ask(who, user, session=None):
        desk(model).kickoff({"who": who}, metadata=user and {"user": user}, session=session)
        return recalled(model)

    assert [ask("ann", 1), ask("bob", 2), ask("ann2", 1), ask("script", None)] == [[], [], ["ann"], []]
    assert [ask("cy", 3, "s"), ask("di", 4, "s")] == [[], ["cy"]]


@pytest.mark.skipif(os.name == "nt", reason="sends signals")
def test_a_fixed_scope_does_not_make_a_servers_callers_one(model, service):
    Path("served.py").write_text(SERVED)
    settings = {"MODEL": "openai/m", "OPENAI_BASE_URL": model.base_url, "OPENAI_API_KEY": "none"}
    server = service("serve", "served.py", "--port", 0, env=settings).ready()
    for who in ("ann", "bob"):
        server.ask("POST", "/runs?wait=60", {"inputs": {"who": who}}, status=202)
    assert (len(model.requests), recalled(model)) == (2, [])


@pytest.mark.parametrize("path", [None, "own.db"])
@pytest.mark.parametrize("label", ["session", "metadata"])
def test_a_note_that_a_tool_adds_belongs_to_its_run(model, path, label):
    memory, journal = Memory(path), Journal("runs.db", redact=lambda text: text.replace("4000", "[card]"))

    def labels(who):
        return {label: who if label == "session" else {"user": who}}

    @tool
    def note() -> str:
        """Take a note."""
        memory.add("Refund <annabelle> to 4000")
        return f"{len(memory.search('refund'))} found"

    noter = ScriptedModel([call_tool("note"), "Noted."])
    tasks = [task("take", description="Take a note", agent=agent("NOTER", noter, tools=[note]))]
    Crew(tasks=tasks, journal=journal).kickoff(**labels("ann"))
    assert "1 found" in noter.requests[-1].text

    desk(model, memory, journal=journal).kickoff({"who": "bob"}, **labels("bob"))
    assert recalled(model) == []
    desk(model, memory, journal=journal).kickoff({"who": "ann"}, **labels("ann"))
    assert "Refund <annabelle> to [card]" in model.requests[-1].text
    journal.forget(**labels("ann"))
    assert [each.text for each in Memory(path, journal=journal).list()] == ["Refund <bob>"]
