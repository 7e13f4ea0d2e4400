"""Whose run it is, and where the record of a crew inside another run goes."""

import json
import threading
from pathlib import Path

import pytest
from crews import agent, solo, task

from clearcrew import LLM, Crew, Journal, Step, record, tool
from clearcrew._runtime.config import override_runs
from clearcrew.errors import RunChanged, RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow, start
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay

DIAGNOSIS = "a weak heart"


def labels(sql):
    rows = sql("SELECT name, session, metadata FROM runs")
    return {name: (session, metadata and json.loads(metadata)) for name, session, metadata in rows}


def holds(journal, text):
    return bool(journal.sql("SELECT 1 FROM seen WHERE content LIKE ?", [f"%{text}%"]))


def test_labels_are_stored_and_no_model_sees_them(sql):
    model, given = ScriptedModel("Done."), {"session": "customer-17", "metadata": {"user": "u17"}}
    solo(model).kickoff(**given)
    solo(model).kickoff_for_each([{}], **given)
    agent("Clerk", model).kickoff("Hello.", **given)
    with record("block", **given):
        model.call("Hello.")
    assert sql("SELECT session, metadata FROM runs") == [("customer-17", '{"user":"u17"}')] * 4
    assert not any("customer-17" in asked.raw or "u17" in asked.raw for asked in model.requests)


@pytest.mark.parametrize(
    "given", [{"session": ""}, {"session": 17}, {"metadata": "u17"}, {"metadata": {"at": object()}}]
)
def test_bad_labels_are_refused_before_any_call(given):
    model = ScriptedModel("Done.")
    with pytest.raises(SetupError, match=next(iter(given))):
        solo(model).kickoff(**given)
    assert not model.requests


def test_another_session_does_not_get_a_runs_result_by_its_id():
    crew = solo(ScriptedModel("For Ann."))
    crew.kickoff(run_id="order-1", session="ann")
    with pytest.raises(RunChanged, match="not started in the session 'bob'"):
        crew.kickoff(run_id="order-1", session="bob")
    assert crew.kickoff(run_id="order-1", session="ann").raw == "For Ann."


def test_a_rerun_and_a_linked_run_take_the_labels_of_their_run(sql):
    inner = Crew(name="inner", tasks=[task("job", ScriptedModel("Done."))])

    def hand_out():
        thread = threading.Thread(target=inner.kickoff)
        thread.start()
        thread.join()

    crew = Crew(name="outer", tasks=[Step(hand_out, read_only=True)])
    first = crew.kickoff(session="ann")
    crew.replay("hand_out", run_id=first.run_id)
    assert sql("SELECT session FROM runs") == [("ann",)] * 4


def test_a_kickoff_for_another_person_inside_a_run_has_its_own_record(sql):
    inner = Crew(name="inner", tasks=[task("job", ScriptedModel("Done."))])
    with record("batch", metadata={"week": 51}) as block:
        inner.kickoff(session="ann")
    assert labels(sql) == {"batch": (None, {"week": 51}), "inner": ("ann", {"week": 51})}
    assert block.status == "ok" and block.token_usage.successful_requests == 1


def clinic(journal="clinic.db", tools=(), script=None):
    model = ScriptedModel(script or "Rest.")
    job = task("job", agent=agent("JOB", model, tools=list(tools)), description=f"Treat {DIAGNOSIS}.")
    return Crew(name="clinic", tasks=[job], journal=journal), model


def in_a_step(inner, **more):
    return Crew(tasks=[Step(lambda: inner.kickoff().raw, name="ask", read_only=True)], **more)


def as_a_tool(inner, **more):
    model = ScriptedModel(lambda asked: call_tool("clinic") if asked.turn == 1 else asked.last)
    return Crew(tasks=[task("desk", model, tools=[inner.as_tool(description="Advises.")])], **more)


def in_a_flow(inner, **more):
    class Visit(Flow):
        @start(read_only=True)
        def ask(self):
            return inner.kickoff().raw

    return Visit(**more)


nestings = pytest.mark.parametrize("nest", [in_a_step, as_a_tool, in_a_flow])


@nestings
@pytest.mark.parametrize("moved_to", [None, "moved.db"])
def test_a_nested_crews_journal_holds(nest, moved_to):
    inner, model = clinic()
    with override_runs(journal=moved_to):
        assert "Rest." in str(nest(inner).kickoff(run_id="visit"))
        assert "Rest." in str(nest(inner).kickoff(run_id="visit"))
    assert holds(Journal("clinic.db"), DIAGNOSIS) and not holds(Journal(moved_to), DIAGNOSIS)
    assert len(model.requests) == 1


@nestings
def test_a_run_with_such_a_crew_replays_offline(nest):
    inner, model = clinic()
    nest(inner).kickoff(run_id="visit")
    Journal().save("visit", "saved.db")
    assert "Rest." in str(replay(nest(inner), "saved.db")) and len(model.requests) == 1


@nestings
def test_a_crew_that_names_the_outer_journal_moves_with_it(nest):
    with override_runs(journal="moved.db"):
        nest(clinic("shop.db")[0], journal="shop.db").kickoff()
    assert len(Journal("moved.db").runs()) == 1 and not Path("shop.db").exists()


@nestings
def test_a_nested_crew_pauses_in_its_own_journal_and_pays_once(nest):
    paid = []
    pay = tool("pay", description="Pay.", approve=True)(lambda: paid.append(1))
    inner, _ = clinic(tools=[pay], script=lambda asked: call_tool("pay") if asked.turn == 1 else "Rest.")
    with pytest.raises(RunPaused, match=r"--journal \S*clinic.db"):
        nest(inner).kickoff(run_id="visit")
    [waiting] = Journal("clinic.db").runs()
    Journal("clinic.db").resolve(waiting["run_id"], "approve")
    assert "Rest." in str(nest(inner).kickoff(run_id="visit")) and paid == [1]


def test_a_nested_crews_failure_counts_for_the_outer_run():
    inner, _ = clinic(script=lambda asked: Answer(status=401))
    assert as_a_tool(inner).kickoff().status == "degraded"
    with pytest.raises(RunFailed):
        in_a_step(inner).kickoff()


def test_a_side_effect_is_not_repeated_when_the_nested_record_has_gone():
    paid = []
    pay = tool("pay", description="Pay.")(lambda: paid.append(1))
    script = lambda asked: call_tool("pay") if asked.turn == 1 else Answer(status=401)  # noqa: E731
    with pytest.raises(RunFailed):
        in_a_step(clinic(tools=[pay], script=script)[0]).kickoff(run_id="visit")
    with pytest.raises(RunChanged, match="could happen twice"):
        in_a_step(clinic("other.db", tools=[pay], script=script)[0]).kickoff(run_id="visit")
    assert paid == [1]


def test_both_redact_hooks_apply_to_a_nested_crew():
    inner, _ = clinic(Journal(redact=lambda text: text.replace("heart", "[organ]")))
    in_a_step(inner, journal=Journal(redact=lambda text: text.replace("weak", "[state]"))).kickoff()
    assert holds(Journal(), "a [state] [organ]") and not holds(Journal(), "heart")


def test_a_nested_blocks_journal_holds(use_model):
    use_model(ScriptedModel("Rest."))
    with record("outer"), record("inner", journal="clinic.db"):
        LLM().call(DIAGNOSIS)
    assert holds(Journal("clinic.db"), DIAGNOSIS) and not holds(Journal(), DIAGNOSIS)
