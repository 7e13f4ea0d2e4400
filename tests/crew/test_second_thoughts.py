"""What a manager's later decisions, a callback's edits and a resume do to answers that are already written."""

import asyncio
from dataclasses import replace

import pytest
from crews import BOTH, TWICE, agent, asked_of, codes, desk, desk_model, items_in, results, solo, task
from pydantic import BaseModel

from clearcrew import Crew, Journal, Step
from clearcrew.errors import RunFailed, RunPaused
from clearcrew.events import TaskCompletedEvent, crewai_event_bus
from clearcrew.testing import Answer, ScriptedModel, call_tool, decide, replay

DROP = decide("technical", "billing", answer=["billing"])


def send() -> str:
    """Send it."""
    return "sent"


def test_manager_that_repeats_its_decision_runs_nothing_twice():
    model = desk_model(lambda asked: DROP)
    with pytest.raises(RunFailed, match="'technical' ran, but"):
        desk(model).kickoff({"ticket": TWICE})
    assert (len(asked_of(model, "TECHNICAL")), len(asked_of(model, "BILLING"))) == (1, 1)


def test_manager_that_mends_only_its_answer_runs_nothing_twice():
    model = desk_model([DROP, decide("technical", "billing")])
    crew = desk(model, merge="sections")
    result = crew.kickoff({"ticket": TWICE}, run_id="r")
    assert (result.answered_by, result.findings, len(model.requests)) == (["technical", "billing"], [], 4)
    assert replay(crew, "r").raw == result.raw


def test_manager_that_was_shown_a_dropped_answer_may_still_send_one_back_with_a_note():
    model = desk_model([DROP, decide("technical", answer=["technical", "billing"], note="Say more.")])
    assert desk(model, merge="sections").kickoff({"ticket": TWICE}).status == "ok"
    assert "Say more." in asked_of(model, "TECHNICAL")[1].last


def test_batch_that_is_sent_back_repeats_no_effect_even_across_a_pause():
    paid = []

    def pay(item: str) -> str:
        """Pay."""
        paid.append(item)
        return "paid"

    def work(asked):
        ((n, item),) = items_in(asked).items()
        return results([(n, "done")]) if asked.turn > 1 else call_tool("pay", item=item)

    manager = [decide("each", then="review"), decide("ask", then="review")]
    manager += [decide("each", then="review", note="Redo."), decide("each", note="Again.")]
    model = ScriptedModel({"EACH": work, "ASK": "Fine.", "": manager})
    each = task("each", agent=agent("EACH", model, tools=[pay]), for_each="words", batch_size=1)
    crew = Crew(
        tasks=[each, task("ask", model, context=[], human_input=True, internal=True)], process="hierarchical"
    )
    with pytest.raises(RunPaused):
        crew.kickoff({"words": ["a", "b"]}, run_id="r")
    Journal().resolve("r", "approve")
    assert crew.kickoff(run_id="r").status == replay(crew, "r").status == "ok"
    assert sorted(paid) == ["a", "b"]


def test_answer_that_is_dropped_once_read_leaves_a_finding():
    result = desk(desk_model([DROP, decide(answer=["billing"])])).kickoff({"ticket": TWICE})
    assert (result.status, [(f.code, f.task) for f in result.findings]) == (
        "degraded",
        [("dropped-answer", "technical")],
    )


def test_callback_that_every_task_has_is_no_reason_to_drop_an_answer():
    crew, got = desk(desk_model(lambda asked: DROP)), []
    for each in crew.tasks:
        each.callback = lambda output: got.append(output.raw)
    with pytest.raises(RunFailed, match="dropped-answer"):
        crew.kickoff({"ticket": TWICE})
    assert got == []


def test_task_with_a_callback_of_its_own_needs_no_reader():
    crew, got = desk(desk_model([DROP])), []
    crew.tasks[1].callback, crew.tasks[2].callback = got.append, lambda output: None
    assert (crew.kickoff({"ticket": TWICE}).findings, len(got)) == ([], 1)


def test_no_model_rewrites_what_a_callback_added():
    def sign(output):
        output.raw += " No advice is given."

    crew = desk(desk_model(), manager_llm=ScriptedModel([decide("technical", "billing"), "All is well."]))
    crew.tasks[2].callback = sign
    result = crew.kickoff({"ticket": BOTH}, run_id="r")
    assert result.raw == replay(crew, "r").raw == "Clean the fan.\n\nWe will refund you. No advice is given."


@pytest.mark.parametrize(
    ("code", "merged"),
    [
        ("truncated", Answer("We", finish_reason="length")),
        ("refused", Answer("No", finish_reason="content_filter")),
        ("empty-output", ""),
    ],
)
def test_broken_merge_gives_way_to_the_answers_whatever_is_accepted(code, merged):
    manager = ScriptedModel(lambda asked: decide("technical", "billing") if asked.is_decision else merged)
    result = desk(desk_model(), manager_llm=manager, accept=[code]).kickoff({"ticket": BOTH})
    assert (result.raw, result.status) == ("Clean the fan.\n\nWe will refund you.", "ok")


def masked_pipeline(got, tools=()):
    """The callback of `facts` hides a number, but only once the manager has reviewed `report`."""

    def mask(output):
        output.raw = output.raw.replace("4111", "****")

    model = ScriptedModel(
        {
            "FACTS": "Card 4111.",
            "REPORT": lambda asked: "Report on " + ("4111" if "4111" in asked.last else "****"),
            "": [decide("facts", "report", then="review"), decide(answer=["report"])],
        }
    )
    writer = agent("REPORT", model, tools=list(tools))
    report = task("report", agent=writer, context=["facts"], callback=lambda output: got.append(output.raw))
    return Crew(tasks=[task("facts", model, callback=mask), report], process="hierarchical")


def test_task_runs_again_if_a_callback_edits_what_it_worked_from():
    crew = masked_pipeline(got := [])
    result = crew.kickoff(run_id="r")
    assert (result.raw, result.status, got) == ("Report on ****", "ok", ["Report on ****"])
    assert replay(crew, "r").raw == result.raw


def test_late_edit_fails_the_run_if_its_reader_could_repeat_an_effect():
    crew = masked_pipeline(got := [], [send])
    with pytest.raises(RunFailed, match="Edit in a guardrail") as failed:
        crew.kickoff(run_id="r")
    assert (got, [output.name for output in failed.value.outputs]) == ([], ["facts"])
    crew.accept = ["stale-context"]
    assert (crew.kickoff(run_id="r").status, got) == ("degraded", ["Report on 4111"])


def test_listener_hears_only_of_the_answer_that_the_manager_accepted():
    manager = [decide("a", then="review"), decide("a", note="No.")]
    model, heard = ScriptedModel({"A": ["wrong", "right"], "": manager}), []
    with crewai_event_bus.scoped_handlers():
        crewai_event_bus.on(TaskCompletedEvent)(lambda _, event: heard.append(event.output.raw))
        Crew(tasks=[task("a", model), task("b", model)], process="hierarchical").kickoff()
    assert heard == ["right"]


def test_held_answer_adds_no_type_of_event_to_a_stream():
    async def types():
        crew = desk(desk_model([decide("billing", then="review"), decide(answer=["billing"])]))
        return {event.type async for event in crew.stream({"ticket": TWICE})}

    assert asyncio.run(types()) == {"start", "end", "text", "answer", "result"}


def test_long_input_that_a_later_round_hands_on_as_a_summary_stops_its_task():
    manager = [decide("digest", then="review"), decide("risk")]
    model = ScriptedModel({"DIGEST": "Fees.", "RISK": "Low.", "": manager})
    risk = task("risk", model, "Rate the risk for {bank}.")
    crew = Crew(tasks=[task("digest", model, "Sum up {notes}"), risk], process="hierarchical")
    with pytest.raises(RunFailed, match=r"Add reads=\['notes'\]"):
        crew.kickoff({"notes": "Too dear. " * 60, "bank": "Acme"}, run_id="r")
    assert asked_of(model, "RISK") == []
    risk.reads = ["notes"]
    assert crew.kickoff(run_id="r").status == "ok"


class Count(BaseModel):
    n: int


@pytest.mark.parametrize(
    "rule", [{"output_pydantic": Count}, {"guardrail": lambda output: ("7" in output.raw, None)}]
)
def test_resume_gives_a_rejected_answer_new_tries_and_repeats_no_effect(rule):
    paid, reply = [], "many"

    def pay() -> str:
        """Pay."""
        paid.append(1)
        return "paid"

    model = ScriptedModel({"JOB": lambda asked: reply if paid else call_tool("pay"), "": "Done."})
    crew = Crew(tasks=[task("job", agent=agent("JOB", model, tools=[pay]), **rule), task("last", model)])
    for _ in range(2):
        before = len(model.requests)
        with pytest.raises(RunFailed, match=r"after \d tries"):
            crew.kickoff(run_id="r")
        assert len(model.requests) > before
    with pytest.raises(RunFailed, match=r"after \d tries"):
        replay(crew, "r")
    reply = '{"n": 7}'
    result = crew.kickoff(run_id="r")
    assert (result.status, paid) == ("ok", [1])
    assert replay(crew, "r").tasks_output[0].raw == result.tasks_output[0].raw
    before = len(model.requests)
    assert (crew.replay("last", run_id="r").status, len(model.requests)) == ("ok", before + 1)


def test_rejected_answer_that_a_delegator_went_on_from_is_not_asked_for_again():
    inner_model, reply = ScriptedModel("many"), ""
    inner = Crew(name="count", tasks=[task("count", inner_model, output_pydantic=Count)])
    model = ScriptedModel(lambda asked: call_tool("count") if asked.turn == 1 else reply)
    crew = solo(model, [inner.as_tool(description="Count.")])
    with pytest.raises(RunFailed, match="empty"):
        crew.kickoff(run_id="r")
    reply = "I could not count."
    assert (crew.kickoff(run_id="r").status, len(inner_model.requests)) == ("degraded", 3)


def test_rejected_answer_that_code_caught_stands_across_a_pause():
    model = ScriptedModel("many")

    def count():
        with pytest.raises(RunFailed):
            solo(model, output_pydantic=Count).kickoff()
        return solo(ScriptedModel("fine"), human_input=True).kickoff().raw

    crew = Crew(tasks=[Step(count, read_only=True)])
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "approve")
    assert (crew.kickoff(run_id="r").raw, len(model.requests)) == ("fine", 3)


def test_cut_tool_call_is_not_made_whatever_is_accepted():
    cut = replace(call_tool("send"), finish_reason="length")
    crew = solo(ScriptedModel(cut), [send])
    crew.accept = ["truncated"]
    with pytest.raises(RunFailed) as failed:
        crew.kickoff()
    assert (codes(failed.value), failed.value.partial) == (["truncated"], None)


def test_partial_list_holds_no_key_that_a_model_repeated():
    key = "sk-live-0123456789abcdefghij"

    def script(asked):
        return results([(0, f"Use {key}")]) if 0 in items_in(asked) else f"It is {key}"

    model = ScriptedModel(script, api_key=key)
    crew = Crew(tasks=[task("each", model, for_each="words")])
    with pytest.raises(RunFailed) as failed:
        crew.kickoff({"words": ["a", "b"]})
    assert failed.value.partial == ["Use [hidden]", None]
    assert key not in str(failed.value)


def test_blank_item_is_asked_for_again():
    model = ScriptedModel([results([(0, " \n")]), results([(0, "A")])])
    assert solo(model, for_each="words").kickoff({"words": ["a"]}).items == ["A"]


def test_watched_term_that_a_step_loaded_may_not_get_lost():
    def load():
        return "DO NOT PAY Acme."

    model = ScriptedModel("An invoice.")
    pay = task("pay", model, context=["digest"])
    crew = Crew(tasks=[Step(load), task("digest", model), pay], watch=["do not pay"])
    with pytest.raises(RunFailed, match="Add 'load' to the task's context"):
        crew.kickoff(run_id="r")
    assert asked_of(model, "PAY") == []
    pay.context = ["load", "digest"]
    assert crew.kickoff(run_id="r").status == "ok"
