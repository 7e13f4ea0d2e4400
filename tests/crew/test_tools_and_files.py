"""Where tools give the answer or write the task's file, no part of it is lost."""

from pathlib import Path

import pytest

from clearcrew import Agent, Crew, Step, Task, tool
from clearcrew.compat.tools import FileWriterTool
from clearcrew.errors import RunFailed
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay
from clearcrew.tools import WriteFile


def crew_of(model, tools, **options):
    agent = Agent(role="Clerk", goal="Report", backstory="", llm=model, tools=tools)
    return Crew(tasks=[Task(description="Report.", expected_output="A report", agent=agent, **options)])


def regions(*names):
    return Answer("", calls=[("sales", {"region": name}) for name in names])


@pytest.mark.parametrize("again", [["south"], ["north", "south"]])
def test_an_answer_from_several_calls_waits_for_the_one_that_failed(again, monkeypatch):
    monkeypatch.setenv("SALES_API_KEY", key := "k9f3-77ab-0c1d-e5e5")
    errors = [ValueError("busy")]

    @tool(result_as_answer=True, read_only=True)
    def sales(region: str) -> str:
        """One region's part."""
        if region == "south" and errors:
            raise errors.pop()
        return f"{region} {key}"

    crew = crew_of(model := ScriptedModel([regions("north", "south"), regions(*again)]), [sales])
    result = crew.kickoff()
    assert (result.raw, result.status) == (f"north {key}\n\nsouth {key}", "ok")
    assert "busy" in str(model.requests[1].body) and key not in str(model.requests[1].body)
    assert replay(crew, result.run_id).raw == result.raw


def test_it_waits_for_each_one_that_failed():
    errors = {"south", "west"}

    @tool(result_as_answer=True, read_only=True)
    def sales(region: str) -> str:
        """One region's part."""
        if region in errors:
            errors.remove(region)
            raise ValueError("busy")
        return region

    model = ScriptedModel([regions("north", "south", "west"), regions("south"), regions("west")])
    assert crew_of(model, [sales]).kickoff().raw.split() == ["north", "south", "west"]


WRITES = [
    (WriteFile, call_tool("write_file", path="week.md", content="Sales rose.")),
    (
        lambda root: FileWriterTool(base_dir=root),
        call_tool("file_writer_tool", filename="week.md", content="Sales rose."),
    ),
]


@pytest.mark.parametrize(("writer", "write"), WRITES)
def test_a_remark_does_not_replace_the_report_that_the_agent_wrote(writer, write, tmp_path):
    model = ScriptedModel([write, "I wrote the file.", "# Week\nSales rose."])
    result = crew_of(model, [writer(tmp_path)], output_file=str(tmp_path / "week.md")).kickoff()
    assert result.raw == (tmp_path / "week.md").read_text() == "# Week\nSales rose."


def test_the_report_stays_if_the_agent_never_gives_it(tmp_path):
    model = ScriptedModel([WRITES[0][1], *["I wrote the file."] * 3])
    with pytest.raises(RunFailed, match="Remove the task's output_file"):
        crew_of(model, [WriteFile(tmp_path)], output_file=str(tmp_path / "week.md")).kickoff()
    assert (tmp_path / "week.md").read_text() == "Sales rose."


def test_a_guardrail_may_still_have_the_report_revised(tmp_path):
    model = ScriptedModel([WRITES[0][1], "Sales rose.", "Up by 3%."])
    options = {"guardrail": lambda output: (True, None) if "%" in output.raw else (False, "Give a figure.")}
    crew_of(model, [WriteFile(tmp_path)], output_file=str(tmp_path / "week.md"), **options).kickoff()
    assert (tmp_path / "week.md").read_text() == "Up by 3%."


@pytest.mark.parametrize("name", ["week.md", "week"])
def test_a_step_that_returns_none_does_not_empty_its_file(name, tmp_path):
    (file := Path(tmp_path, name)).write_text("Last week")
    with pytest.raises(RunFailed, match="its output is None"):
        Crew(tasks=[Step(lambda: None, name="report", output_file=str(file))]).kickoff()
    assert file.read_text() == "Last week"
