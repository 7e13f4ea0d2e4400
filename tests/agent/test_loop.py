import datetime
import functools
import sys

import pytest
from crews import agent, codes, solo, task
from pydantic import BaseModel

from clearcrew import BaseTool, Crew, tool
from clearcrew.errors import RunFailed, SetupError
from clearcrew.testing import Answer, ScriptedModel, call_tool


@tool
def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b


def test_tool_result_goes_back_to_the_model(sql):
    model = ScriptedModel([call_tool("add", a=2, b=3), lambda asked: f"It is {asked.last}."])
    assert solo(model, [add]).kickoff().raw == "It is 5."
    assert model.requests[0].body["tools"][0]["function"]["description"] == "Add two numbers."
    assert sql("SELECT tool, arguments, result, error FROM tool_calls") == [
        ("add", '{"a":2,"b":3}', "5", None)
    ]


def test_class_tool_with_a_schema_and_a_name_that_providers_refuse():
    class Query(BaseModel):
        day: datetime.date

    class Weekday(BaseTool):
        name: str = "Day of week?"
        description: str = "Names the day."
        args_schema: type[BaseModel] = Query
        result_as_answer: bool = True

        async def _run(self, day):
            return day.strftime("%A")

    model = ScriptedModel([call_tool("Day_of_week", day="2026-05-11")])
    assert solo(model, [Weekday()]).kickoff().raw == "Monday"


def test_each_agent_has_its_own_model_and_tools_and_a_tasks_tools_replace_them():
    @tool("other")
    def unnamed(schema: str, copy: bool = False):
        return schema

    first, second = ScriptedModel("1"), ScriptedModel("2")
    adder = agent("A", first, tools=[add])
    Crew(tasks=[task("a", agent=adder), task("b", second), task("c", agent=adder, tools=[unnamed])]).kickoff()
    assert [asked.tools for asked in first.requests + second.requests] == [["add"], ["other"], []]
    assert list(first.requests[1].body["tools"][0]["function"]["parameters"]["properties"]) == [
        "schema",
        "copy",
    ]


def test_answer_written_over_a_failed_tool_is_degraded(capsys):
    def broken():
        raise OSError("disk on fire")

    model = ScriptedModel([call_tool("broken"), "All is well."])
    result = solo(model, [broken]).kickoff()
    assert "disk on fire" in model.requests[1].last
    assert (result.status, codes(result)) == ("degraded", ["tool-error"])
    assert "degraded" in capsys.readouterr().err


def test_mistake_that_the_model_corrects_leaves_the_run_ok():
    model = ScriptedModel([call_tool("sum", a=1), call_tool("add", a="one"), call_tool("add", a=1), "2"])
    result = solo(model, [add]).kickoff()
    assert (result.status, codes(result)) == ("ok", ["tool-unavailable", "tool-arguments"])
    assert "'add'" in model.requests[1].last
    assert "a: Input should be a valid integer" in model.requests[2].last


def test_iteration_limit_forces_an_answer():
    model = ScriptedModel(
        lambda asked: "my best" if asked.body.get("tool_choice") == "none" else call_tool("add", a=asked.turn)
    )
    result = Crew(tasks=[task("a", agent=agent("A", model, tools=[add], max_iter=3))]).kickoff()
    assert (result.raw, result.status, codes(result)) == ("my best", "degraded", ["iteration-limit"])
    assert len(model.requests) == 4


def test_cut_off_reply_never_passes_for_success():
    crew = solo(ScriptedModel(Answer("Half a sen", finish_reason="length")))
    crew.accept = ["truncated"]
    result = crew.kickoff()
    assert (result.status, codes(result)) == ("degraded", ["truncated"])
    crew.strict = True
    with pytest.raises(RunFailed, match="truncated"):
        crew.kickoff()


def test_empty_reply_is_asked_for_once_more():
    assert solo(ScriptedModel(["", "there"])).kickoff().raw == "there"
    with pytest.raises(RunFailed, match="empty-output"):
        solo(ScriptedModel(["", " "])).kickoff()


def test_what_is_not_a_tool_is_refused():
    with pytest.raises(SetupError, match="is not a tool"):
        agent("A", tools=["search"])


def test_tool_that_exits_is_a_failed_tool():
    assert codes(
        solo(ScriptedModel([call_tool("leave"), "x"]), [tool("leave")(lambda: sys.exit(0))]).kickoff()
    ) == ["tool-error"]


def test_partial_keeps_its_fixed_arguments_from_the_model():
    model = ScriptedModel([call_tool("add", a=1, b=2), call_tool("add", a=1), lambda asked: asked.last])
    assert solo(model, [functools.partial(add.func, b=10)]).kickoff().raw == "11"
