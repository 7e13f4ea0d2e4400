import asyncio
import inspect
import json

import pytest
from crews import agent, asked_of, solo, task

from clearcrew import Agent, ConditionalTask, Crew, Task, events, hooks
from clearcrew.errors import ClearCrewWarning, RunFailed
from clearcrew.flow import Flow, start
from clearcrew.testing import Answer, ScriptedModel, call_tool


@pytest.fixture(autouse=True)
def no_hooks_left():
    yield
    hooks.clear_all_global_hooks()


def test_second_conditional_task_sees_the_last_task_that_ran():
    model, seen = ScriptedModel(["first", "third"]), []

    def maybe(verdict):
        return ConditionalTask(
            description="Go on.",
            expected_output="x",
            agent=agent("C", model),
            condition=lambda out: seen.append(out.raw) or verdict,
        )

    assert Crew(tasks=[task("a", model), maybe(False), maybe(True)]).kickoff().raw == "third"
    assert seen == ["first", "first"]


def test_planning_uses_the_crews_own_model_and_each_task_gets_its_plan():
    model = ScriptedModel([{"a": "plan A", "b": "plan B"}, "1", "2"])
    Crew(tasks=[task("a", model), task("b", model)], planning=True).kickoff()
    assert [("plan A" in asked.last, "plan B" in asked.last) for asked in model.requests[1:]] == [
        (True, False),
        (False, True),
    ]


def test_reasoning_plans_first_with_no_tools(sql):
    model = ScriptedModel(["my plan", "done"])
    Crew(tasks=[task("a", agent=agent("A", model, reasoning=True, tools=[lambda: 1]))]).kickoff()
    assert (model.requests[0].tools, "my plan" in model.requests[1].last) == ([], True)
    assert sql("SELECT purpose FROM model_calls") == [("reasoning",), ("work",)]


def test_task_executes_alone():
    model, job = ScriptedModel("done"), task("a", description="Keep {this}.", agent=None)
    assert job.execute_sync(agent("A", model), context="notes").raw == job.output.raw == "done"
    assert all(words in model.requests[0].last for words in ("Keep {this}.", "notes"))


def test_hooks_edit_and_block_calls_and_the_journal_has_what_was_sent(sql):
    def refund(amount: int):
        return f"sent {amount}"

    @hooks.before_llm_call(agents=["JOB"])
    def censor(context):
        context.messages[1]["content"] = context.messages[1]["content"].replace("secret", "***")

    @hooks.before_tool_call
    def cap(context):
        context.tool_input["amount"] //= 10
        return context.tool_input["amount"] < 100

    hooks.after_tool_call(lambda context: context.tool_result.upper())
    hooks.after_llm_call(lambda context: f"{context.agent.role}: {context.response}")
    model = ScriptedModel(
        [call_tool("refund", amount=5000), call_tool("refund", amount=50), lambda asked: asked.last]
    )
    assert solo(model, [refund], description="The secret.").kickoff().raw == "JOB: SENT 5"
    assert sql("SELECT arguments FROM tool_calls") == [('{"amount":5}',)]
    assert sql("SELECT count(*) FROM seen WHERE content LIKE '%secret%'") == [(0,)]

    hooks.before_llm_call(lambda context: False)
    with pytest.raises(RunFailed, match="blocked"):
        solo(model).kickoff()
    assert len(asked_of(model, "JOB")) == 3


def test_hooks_get_the_default_manager_as_an_agent():
    seen = []
    hooks.before_llm_call(lambda context: seen.append(context.agent))
    model = ScriptedModel("done")
    open_task = Task(description="Plan the day.", expected_output="A plan")
    Crew(agents=[agent("CLERK", model)], tasks=[open_task], process="hierarchical").kickoff()
    assert [(type(each), each.role) for each in seen] == [(Agent, "manager")]


def test_listeners_hear_the_common_events_in_order():
    heard = []
    with events.crewai_event_bus.scoped_handlers():
        events.crewai_event_bus.on(events.BaseEvent)(lambda source, event: heard.append(event))
        result = solo(ScriptedModel("done")).kickoff()
        with pytest.raises(RunFailed):
            solo(ScriptedModel(Answer("no", status=401))).kickoff()
    names = [type(event).__name__.removesuffix("Event") for event in heard]
    assert " ".join(names[:8]) == (
        "CrewKickoffStarted TaskStarted AgentExecutionStarted LLMCallStarted "
        "LLMCallCompleted AgentExecutionCompleted TaskCompleted CrewKickoffCompleted"
    )
    assert (heard[6].output.raw, heard[7].output is result) == ("done", True)
    assert names[-4:] == ["LLMCallFailed", "AgentExecutionError", "TaskFailed", "CrewKickoffFailed"]


def test_each_event_has_the_fields_that_its_class_declares():
    def ping():
        return "pong"

    async def stream(crew):
        return [event async for event in crew.stream()]

    heard = []
    with events.crewai_event_bus.scoped_handlers():
        events.crewai_event_bus.on(events.BaseEvent)(lambda source, event: heard.append(event))
        crew = solo(ScriptedModel([call_tool("ping"), "done"]), [ping])
        asyncio.run(stream(crew))
    for event in heard:
        declared = {name for base in type(event).__mro__ for name in inspect.get_annotations(base)}
        assert vars(event).keys() == declared
    chunks = [event for event in heard if isinstance(event, events.LLMStreamChunkEvent)]
    assert "".join(event.chunk for event in chunks) == "done"
    assert chunks[0].task is crew.tasks[0]


def test_task_events_are_for_tasks_and_not_for_a_flows_methods():
    class Asking(Flow):
        @start()
        def ask(self):
            return solo(ScriptedModel("done")).kickoff().raw

    heard = []
    with events.crewai_event_bus.scoped_handlers():
        events.crewai_event_bus.on(events.TaskCompletedEvent)(lambda source, event: heard.append(event))
        Asking().kickoff()
    assert [event.output.raw for event in heard] == ["done"]


def test_unsupported_keyword_names_what_to_use():
    with pytest.warns(ClearCrewWarning, match="clearcrew show"):
        Crew(tracing=True)


def test_tool_that_succeeded_is_not_run_again_after_a_500(no_pauses):
    refunds = []

    def refund():
        refunds.append(1)

    solo(ScriptedModel([call_tool("refund"), Answer("oops", status=500), "done"]), [refund]).kickoff()
    assert refunds == [1]


def test_usage_is_this_runs_own_although_agents_share_a_model():
    model = ScriptedModel("text")
    crew = Crew(tasks=[task(name, model) for name in "abcd"])
    totals = [crew.kickoff().token_usage.total_tokens for _ in range(3)]
    assert (totals, crew.usage_metrics.total_tokens) == ([model.billed // 3] * 3, totals[0])


def test_placeholder_with_no_inputs_is_an_error():
    with pytest.raises(ValueError, match="no inputs"):
        solo(ScriptedModel([]), description="On {topic}").kickoff()


def test_result_dumps_as_json():
    dumped = json.loads(solo(ScriptedModel("text")).kickoff().model_dump_json())
    assert (
        dumped["raw"],
        dumped["tasks_output"][0]["name"],
        dumped["token_usage"]["successful_requests"],
    ) == ("text", "job", 1)
