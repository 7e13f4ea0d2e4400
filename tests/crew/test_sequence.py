import asyncio

import pytest
from crews import agent, asked_of, solo, task

from clearcrew import Agent, Crew, Task
from clearcrew.errors import RunFailed, SetupError
from clearcrew.testing import ScriptedModel


def by_role():
    return ScriptedModel(lambda asked: f"from {asked.system.split()[2]}")


def test_each_task_sees_all_earlier_outputs_unless_it_says_otherwise():
    model = by_role()
    a, b = task("a", model), task("b", model)
    tasks = [
        a,
        b,
        task("c", model),
        task("d", model, context=[b]),
        task("e", model, context=[]),
        task("f", model, context=None),
    ]
    result = Crew(tasks=tasks).kickoff()
    assert [[r for r in "ABCDE" if f"from {r}." in asked.last] for asked in model.requests] == [
        [],
        ["A"],
        ["A", "B"],
        ["B"],
        [],
        [],
    ]
    assert '<output of="b">\nfrom B.\n</output>' in model.requests[3].last
    assert (result.raw, a.output.raw) == ("from F.", "from A.")


def test_async_tasks_overlap_until_one_is_needed():
    all_arrived = asyncio.Barrier(3)

    async def branch(asked):
        await asyncio.wait_for(all_arrived.wait(), 20)
        return f"from {asked.system.split()[2]}"

    model = ScriptedModel({"FIRST": "the plan", "LAST": "done", "": branch})
    branches = [task(name, model, async_execution=True) for name in "abc"]
    Crew(tasks=[task("first", model), *branches, task("last", model)]).kickoff()
    assert all("the plan" in asked.last for asked in model.requests[1:4])
    last = model.requests[4].last
    assert last.index("from A") < last.index("from B") < last.index("from C")


def test_when_reads_an_earlier_output_and_the_result_is_the_last_task_that_ran():
    model = by_role()
    tasks = [
        task("a", model),
        task("b", model, when=lambda a: "A" in a),
        task("c", model, when=lambda b: not b),
    ]
    result = Crew(tasks=tasks).kickoff()
    assert (result.raw, result.skipped) == ("from B.", ["c"])


def test_callbacks_come_in_crewais_order():
    order = []
    model = ScriptedModel("text")
    crew = Crew(
        tasks=[
            task("a", model, "On {topic}", callback=lambda output: order.append(f"callback {output.raw}"))
        ],
        step_callback=lambda turn: order.append("step"),
        task_callback=lambda output: order.append("task"),
        before_kickoff_callbacks=[lambda inputs: order.append("before") or {"topic": "tides"}],
        after_kickoff_callbacks=[lambda output: order.append("after") or output],
    )
    assert crew.kickoff().raw == "text"
    assert order == ["before", "step", "callback text", "task", "after"]
    assert "On tides" in model.requests[0].last


def test_failure_keeps_the_finished_outputs_and_starts_nothing_more():
    model = ScriptedModel({"A": "first", "B": []})
    with pytest.raises(RunFailed) as failed:
        Crew(tasks=[task("a", model), task("b", model), task("c", model)]).kickoff()
    assert [output.raw for output in failed.value.outputs] == ["first"]
    assert [(f.layer, f.task) for f in failed.value.findings] == [("provider", "b")]
    assert not asked_of(model, "C")


def cycle(model):
    a = task("a", model)
    b = task("b", model, context=[a])
    a.context = [b]
    return [a, b]


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        (lambda m: [task("a", m), task("b", m, "On {topik}")], r"\{topik\}.*Did you mean 'topic'"),
        (lambda m: [task("a", m), task("b", m, reads=["week"])], "reads 'week', but the inputs are 'topic'"),
        (lambda m: [task("a", m), task("b", agent=None)], "'b' has no agent"),
        (cycle, "cycle: 'a' needs 'b' needs 'a'"),
        (lambda m: [task("a", m, context=["b"]), task("b", m)], "runs after it"),
        (lambda m: [task("a", m, context=[task("z", m)])], "not in the crew"),
        (lambda m: [task("a", m), task("a", m)], "Two tasks are called 'a'"),
        (lambda m: [task("a", m), task("b", m, when=lambda topi: True)], "Did you mean 'topic'"),
        (lambda m: [task("a", m), task("b", "openai/gpt-5")], "OPENAI_API_KEY"),
        (lambda m: [], "no tasks"),
    ],
)
def test_bad_definition_is_refused_before_any_call(tasks, message):
    model = ScriptedModel("x")
    with pytest.raises(SetupError, match=message):
        Crew(tasks=tasks(model)).kickoff({"topic": "tides"})
    assert model.requests == []


def test_misspelt_keyword_is_refused_with_the_nearest_name():
    with pytest.raises(SetupError, match="Did you mean 'max_iter'"):
        agent("A", max_itter=3)


def test_missing_or_mistyped_keyword_names_itself():
    with pytest.raises(SetupError, match="Agent: backstory: Field required"):
        Agent(role="a", goal="b")
    with pytest.raises(SetupError, match="process"):
        Crew(process="parallel")


def test_keywords_win_over_config():
    made = Task(config={"description": "from config", "expected_output": "x"}, description="given")
    assert (made.description, made.expected_output) == ("given", "x")


def test_inputs_that_cannot_be_recorded_are_refused():
    with pytest.raises(SetupError, match="'thing' cannot be recorded"):
        solo(ScriptedModel("x")).kickoff({"thing": object()})
