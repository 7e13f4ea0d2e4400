import asyncio
import datetime
import json
import threading

import pytest
from crews import agent, asked_of, codes, example, items_in, results, solo, task

from clearcrew import Agent, Budget, Crew, Task, tool
from clearcrew.errors import BudgetExceeded, SetupError
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay
from clearcrew.tools import RunPython


def delegate(coworker, job, **more):
    return call_tool("delegate", coworker=coworker, task=job, expected_output="Text.", **more)


def together(*answers):
    return Answer(calls=[call for answer in answers for call in answer.calls])


def team(model, *agents, **more):
    agents = [agent(a, model) if isinstance(a, str) else a for a in agents]
    job = Task(name="job", description="Answer {question}", expected_output="Text.")
    return Crew(agents=agents, tasks=[job], process="hierarchical", manager_llm=model, **more)


QUESTION = {"question": "What is gold worth?"}


def test_manager_delegates_an_open_task_and_workers_get_inputs_and_named_results_verbatim():
    def search():
        return "2,000"

    manager = [
        delegate("FINDER", "Find the price."),
        delegate("WRITER", "Write it up.", use_results=["r1"], leave_alone="Sums."),
        "Done.",
    ]
    model = ScriptedModel({"FINDER": "It is 2,000.", "WRITER": "An essay.", "manager": manager})
    result = team(model, agent("FINDER", model, tools=[search]), "WRITER").kickoff(QUESTION)
    assert (result.raw, result.findings) == ("Done.", [])
    [spec] = [tool["function"] for tool in model.requests[0].body["tools"]]
    assert spec["parameters"]["properties"]["coworker"]["enum"] == ["FINDER", "WRITER"]
    assert "- FINDER: Do well (tools: search)" in spec["description"]
    [writer] = asked_of(model, "WRITER")
    assert all(
        words in writer.last for words in ("What is gold worth?", "It is 2,000.", "Leave alone: Sums.")
    )
    assert writer.tools == []


def test_three_delegations_overlap_and_show_draws_the_chain(cli):
    all_arrived = asyncio.Barrier(3)

    async def worker(asked):
        await asyncio.wait_for(all_arrived.wait(), 20)
        return "part"

    script = {"manager": [together(*(delegate(name, f"Do {name}") for name in ("LEAD", "B", "C"))), "Done."]}
    model = ScriptedModel(script | {"LEAD": [delegate("A", "Do A"), "led"], "": worker})
    lead = agent("LEAD", model, delegates_to=[agent("A", model)])
    team(model, lead, "B", "C").kickoff(QUESTION)
    assert [m["role"] for m in model.requests[-1].messages[-3:]] == ["tool"] * 3
    shown = cli("show").stdout
    assert shown.index("delegation to LEAD (depth 1)") < shown.index("delegation to A (depth 2)")


@pytest.mark.parametrize("depth", ["nested", "flat"])
def test_agents_who_delegate_to_each_other_for_ever_are_stopped(depth):
    def script(asked):
        other = "B" if asked.system.startswith("You are A") else "A"
        if depth == "flat" and "NOT_MY_ROLE" in asked.text and (other == "B" or asked.turn > 1):
            return "Not sure."
        return delegate(other, f"Look into point {len(model.requests)}")

    model = ScriptedModel(script)
    a, b = agent("A", model, allow_delegation=True), agent("B", model, allow_delegation=True)
    with pytest.raises(
        BudgetExceeded, match="A → B → A → B" if depth == "nested" else "A → B ×10, B → A ×10"
    ):
        Crew(agents=[a, b], tasks=[task("job", agent=a)]).kickoff()
    assert len(model.requests) <= 60


def test_manager_who_is_never_satisfied_is_stopped():
    model = ScriptedModel(
        {"WRITER": "A draft.", "manager": lambda asked: delegate("WRITER", f"Again, take {asked.turn}")}
    )
    with pytest.raises(BudgetExceeded, match="20 delegations"):
        team(model, "WRITER").kickoff(QUESTION)
    assert len(model.requests) == 41


def test_repeated_brief_is_not_paid_for_twice_and_then_ends_the_run():
    model = ScriptedModel(
        {"WRITER": "A draft.", "manager": delegate("WRITER", "Write.", use_results=["made up"])}
    )
    with pytest.raises(BudgetExceeded, match="same brief") as stopped:
        team(model, "WRITER").kickoff(QUESTION)
    assert (codes(stopped.value), len(asked_of(model, "WRITER"))) == (["loop"], 1)


def test_repeated_brief_does_not_escape_by_naming_its_own_last_result():
    twice_each = [delegate("WRITER", "Write.", use_results=[f"r{n}"]) for n in (1, 1, 2, 2, 4, 4)]
    manager = [delegate("WRITER", "Begin."), *twice_each, "Done."]
    model = ScriptedModel({"WRITER": "A draft.", "manager": manager})
    with pytest.raises(BudgetExceeded, match="same brief") as stopped:
        team(model, "WRITER").kickoff(QUESTION)
    assert (codes(stopped.value), len(asked_of(model, "WRITER"))) == (["loop"], 3)


def test_one_brief_on_a_new_result_each_time_is_no_loop():
    chapters = [delegate("WRITER", "Write the next chapter.", use_results=[f"r{n}"]) for n in range(1, 15)]
    model = ScriptedModel(
        {"WRITER": "Text.", "manager": [delegate("WRITER", "Begin."), *chapters, "A book."]}
    )
    assert team(model, "WRITER").kickoff(QUESTION).status == "ok"
    assert len(asked_of(model, "WRITER")) == 15


def test_depth_limit_shows_the_chain():
    model = ScriptedModel(
        lambda asked: call_tool(asked.tools[0], task="Pass it on.") if asked.tools else "end"
    )
    first = agent("L3", model)
    for n in (2, 1, 0):
        first = agent(f"L{n}", model, tools=[first.as_tool()])
    with pytest.raises(BudgetExceeded, match="deeper than 2: L0 → L1 → L2 → L3"):
        Crew(tasks=[task("job", agent=first)], budget=Budget(depth=2)).kickoff()


def test_honest_job_with_fifteen_delegations_is_not_stopped():
    manager = [*(delegate("WRITER", f"Write chapter {n}") for n in range(15)), "A book."]
    assert (
        team(ScriptedModel({"WRITER": "Text.", "manager": manager}), "WRITER").kickoff(QUESTION).status
        == "ok"
    )


def test_hundred_batches_with_a_delegation_each_are_not_stopped():
    def boss(asked):
        return (
            delegate("HELPER", "Shout it.")
            if asked.turn == 1
            else results((n, asked.last.split()[2]) for n in items_in(asked))
        )

    model = ScriptedModel({"HELPER": lambda asked: "".join(items_in(asked).values()).upper(), "BOSS": boss})
    each = task(
        "each",
        agent=agent("BOSS", model, delegates_to=[agent("HELPER", model)]),
        for_each="rows",
        batch_size=1,
    )
    assert Crew(tasks=[each]).kickoff({"rows": [f"w{n}" for n in range(100)]}).items == [
        f"W{n}" for n in range(100)
    ]


def test_answer_written_over_a_failed_worker_is_degraded():
    manager = [
        delegate("FINDER", "Find the price of gold."),
        delegate("WRITER", "Find the price of tin."),
        "It is 2,000.",
    ]
    model = ScriptedModel({"FINDER": Answer("no", status=401), "WRITER": "Text.", "manager": manager})
    result = team(model, "FINDER", "WRITER").kickoff(QUESTION)
    assert (result.status, codes(result)) == ("degraded", ["auth", "absorbed-failure"])
    assert asked_of(model, "manager")[1].last.startswith("Error: FINDER failed")


def test_declined_brief_that_another_takes_leaves_the_run_ok():
    manager = [delegate("WRITER", "Find the price."), delegate("FINDER", "Find the price."), "2,000."]
    model = ScriptedModel({"WRITER": "NOT_MY_ROLE: I only write.", "FINDER": "2,000", "manager": manager})
    result = team(model, "FINDER", "WRITER").kickoff(QUESTION)
    assert (result.status, codes(result)) == ("ok", ["role-mismatch"])


def test_loose_name_and_wrapped_brief_are_mended_on_record(sql):
    loose = delegate("the writer", {"description": "Write it.", "type": "str"})
    model = ScriptedModel(
        {"Senior Writer": "Text.", "manager": [loose, delegate("the cook", "Cook."), "Done."]}
    )
    team(model, "Senior Writer", "FINDER").kickoff(QUESTION)
    assert asked_of(model, "Senior Writer")[0].last.startswith("Write it.\n")
    [(reason,)] = sql("SELECT reason FROM spans WHERE kind = 'delegation'")
    assert ("took 'the writer'" in reason, "unwrapped task" in reason) == (True, True)
    assert "must be one of 'Senior Writer' and 'FINDER'" in model.requests[-1].last


def test_crew_as_a_tool_nests_in_the_same_run(sql):
    inner_model = ScriptedModel(lambda asked: asked.last.partition("\n")[0])
    inner = Crew(name="essays", tasks=[task("essay", inner_model, "On {topic}")])
    model = ScriptedModel([call_tool("essays"), call_tool("essays", topic="tides"), lambda asked: asked.last])
    result = solo(model, [inner.as_tool()]).kickoff()
    assert ("On tides" in result.raw, result.status) == (True, "ok")
    assert model.requests[0].body["tools"][0]["function"]["parameters"]["required"] == ["topic"]
    assert sql("SELECT depth FROM spans WHERE task = 'essay'") == [(1,), (1,)]


def test_coworkers_missing_key_or_input_shows_before_any_call():
    model = ScriptedModel("x")
    for other, message in [
        (agent("B", "anthropic/claude-x"), "ANTHROPIC_API_KEY"),
        (agent("B of {team}", model), "{team}"),
    ]:
        with pytest.raises(SetupError, match=message):
            Crew(tasks=[task("a", agent=agent("A", model, delegates_to=[other]))]).kickoff()
    assert model.requests == []


def test_agent_answers_without_a_crew():
    model = ScriptedModel(lambda asked: asked.last)
    assert (
        Agent(role="A", goal="g", backstory="b", llm=model).kickoff("Say {this}").raw.startswith("Say {this}")
    )


def test_bad_date_gets_a_message_that_the_model_can_act_on():
    def book(day: datetime.date):
        return day.strftime("%A")

    model = ScriptedModel(
        [call_tool("book", day="May 11"), call_tool("book", day="2026-05-11"), lambda a: a.last]
    )
    assert solo(model, [book]).kickoff().raw == "Monday"
    assert all(words in model.requests[1].last for words in ("day", "May 11", "YYYY-MM-DD"))


def test_call_that_timed_out_is_not_repeated():
    release, refunds = threading.Event(), []

    @tool(timeout=0.05)
    def refund(order: int):
        refunds.append(order)
        release.wait(30)

    result = solo(ScriptedModel([call_tool("refund", order=1)] * 2 + ["Sorry."]), [refund]).kickoff()
    release.set()
    assert (refunds, result.status, set(codes(result))) == ([1], "degraded", {"tool-timeout"})


def test_repeated_call_is_a_loop_but_polling_is_not():
    def script(asked):
        return "done" if asked.body.get("tool_choice") == "none" or asked.last == "8" else call_tool("status")

    result = solo(ScriptedModel(script), [tool("status", read_only=True)(lambda: "the same")]).kickoff()
    assert (result.status, codes(result), result.token_usage.successful_requests) == ("degraded", ["loop"], 5)
    ticks = iter(range(99))
    assert (
        solo(ScriptedModel(script), [tool("status", read_only=True)(lambda: next(ticks))]).kickoff().findings
        == []
    )


def test_oversized_result_is_capped_on_record(sql):
    model = ScriptedModel([call_tool("dump"), "ok"])
    solo(model, [tool("dump", max_result_chars=100)(lambda: json.dumps(list(range(999))))]).kickoff()
    assert model.requests[1].last.endswith("[the rest was cut]")
    [(reason, length)] = sql("SELECT reason, length(output) FROM spans WHERE kind = 'tool'")
    assert (f"first 100 of {length:,}" in reason, length > 4000) == (True, True)


def test_research_example_gets_its_figure_from_code_that_ran(use_model, sql):
    try:
        RunPython()._check()
    except SetupError as error:
        pytest.skip(str(error))
    script = {
        "Researcher": [lambda asked: call_tool(asked.tools[0], query="gold price"), lambda asked: asked.last],
        "Coder": [call_tool("run_python", code="1000 * 2730 / 1820"), lambda asked: asked.last],
        "Writer": lambda asked: asked.last,
        "": [
            delegate("Researcher", "Find"),
            delegate("Coder", "Sum", use_results=["r1"]),
            delegate("Writer", "Write", use_results=["r2"]),
            lambda asked: asked.last,
        ],
    }
    model, research = use_model(ScriptedModel(script)), example("research_team")
    assert "1500.0" in research["crew"].kickoff(research["inputs"]).raw
    assert "1820" in asked_of(model, "Coder")[0].last
    assert sql("SELECT trim(result, ?) FROM tool_calls WHERE tool = 'run_python'", "\n") == [("1500.0",)]


def test_same_bad_call_again_and_again_is_a_loop():
    model = ScriptedModel(
        lambda asked: "no luck" if asked.body.get("tool_choice") == "none" else call_tool("nope")
    )
    result = solo(model, [tool("status")(lambda: "x")]).kickoff()
    assert (codes(result)[-1], len(model.requests)) == ("loop", 4)


def test_brief_that_names_an_unknown_result_gets_them_all():
    manager = [
        delegate("FINDER", "Find it."),
        delegate("WRITER", "Write.", use_results=["the price"]),
        "Done.",
    ]
    model = ScriptedModel({"FINDER": "It is 2,000.", "WRITER": "Text.", "manager": manager})
    team(model, "FINDER", "WRITER").kickoff(QUESTION)
    assert "It is 2,000." in asked_of(model, "WRITER")[0].last


GOLD = {
    "coworker": "B",
    "task": "Find the price of gold.",
    "expected_output": "A figure",
    "context": "In May",
}


@pytest.mark.parametrize("failure", [Answer("no", status=401), "NOT_MY_ROLE: I do not deal in metals."])
@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, "ok"),
        ({"task": "find the price  of gold"}, "ok"),
        ({"task": "Find the price of silver."}, "degraded"),
        ({"task": "Find the price of gold leaf."}, "degraded"),
        ({"context": "In June"}, "degraded"),
        ({"expected_output": "A figure for 1990"}, "degraded"),
        ({"use_results": ["r1"]}, "degraded"),
    ],
)
def test_only_the_same_job_makes_up_for_a_failed_delegation(failure, change, status, sql):
    again = call_tool("delegate", **GOLD | {"coworker": "C"} | change)
    asks = [delegate("C", "Say hello."), call_tool("delegate", **GOLD), again, "Done."]
    model = ScriptedModel({"A": asks, "B": failure, "C": "31"})
    boss = agent("A", model, delegates_to=[agent("B", model), agent("C", model)])
    outcome = Crew(tasks=[task("a", agent=boss)]).kickoff()
    absorbed = [(finding.span_id,) for finding in outcome.findings if finding.code == "absorbed-failure"]
    failed = sql("SELECT span_id FROM spans WHERE kind = 'delegation' AND name = 'B'")
    assert (outcome.status, absorbed) == (status, [] if status == "ok" else failed)


@pytest.mark.parametrize(("job", "status"), [("Write it.", "ok"), ("Write another.", "degraded")])
def test_brief_for_an_unknown_coworker_is_put_right_only_by_that_brief(job, status):
    model = ScriptedModel(
        {"WRITER": "Text.", "": [delegate("Cook", "Write it."), delegate("WRITER", job), "Done."]}
    )
    assert team(model, "WRITER").kickoff(QUESTION).status == status


def test_no_part_of_a_brief_is_dropped():
    asks = [
        delegate("WRITER", "Write.", tone="Stern"),
        delegate("WRITER", "Write.", context="Stern"),
        "Done.",
    ]
    model = ScriptedModel({"WRITER": "Text.", "manager": asks})
    assert team(model, "WRITER").kickoff(QUESTION).status == "ok"
    assert ["Stern" in asked.last for asked in asked_of(model, "WRITER")] == [True]


def test_crew_as_a_tool_stands_in_for_no_other_crew_and_no_other_inputs():
    def crew(name, reply):
        return Crew(name=name, tasks=[task(name, ScriptedModel(reply), "{code}")]).as_tool()

    tools = [crew("bill", Answer("no", status=401)), crew("echo", lambda asked: asked.last.split()[0])]
    calls = [call_tool("bill", code="aB"), call_tool("echo", code="aB"), call_tool("echo", code="Ab")]
    result = solo(ScriptedModel([*calls, lambda asked: asked.last]), tools).kickoff()
    assert (result.status, "Ab" in result.raw) == ("degraded", True)


def test_equal_delegations_in_one_reply_run_once_and_replay():
    twice = together(delegate("WRITER", "Write."), delegate("WRITER", "Write."))
    model = ScriptedModel({"WRITER": "Text.", "manager": [twice, lambda asked: asked.last]})
    crew = team(model, "WRITER")
    live = crew.kickoff(QUESTION)
    again = replay(crew, live.run_id)
    assert again.tasks_output[0].messages == live.tasks_output[0].messages
    assert (len(asked_of(model, "WRITER")), codes(live)) == (1, ["tool-unavailable"])
