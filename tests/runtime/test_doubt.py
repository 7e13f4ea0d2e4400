"""A side effect that may have happened is repeated only at a person's word."""

import asyncio
import subprocess
import urllib.error

import aiohttp
import pytest
from crews import agent, codes, solo, task

from clearcrew import Crew, Journal, Step, current, tool
from clearcrew.errors import RunChanged, RunFailed, RunPaused
from clearcrew.testing import ScriptedModel, call_tool, replay


def caused_by(cause):
    error = RuntimeError("The bank is in trouble.")
    error.__cause__ = cause
    return error


def paying(paid, error=None, **options):
    """A tool whose first call raises `error`, after it has paid."""

    @tool(**options)
    def pay(note: str):
        paid.append(note)
        if error and len(paid) == 1:
            raise error
        return "paid"

    return pay


def payer(*notes):
    replies = [*(call_tool("pay", note=note) for note in notes), "Done."]
    return ScriptedModel(lambda asked: replies[asked.turn - 1])


@pytest.mark.parametrize(
    "error",
    [
        TimeoutError(),
        subprocess.TimeoutExpired("pay", 1),
        urllib.error.URLError(TimeoutError()),
        urllib.error.HTTPError("http://bank.invalid", 504, "", {}, None),
        aiohttp.ServerDisconnectedError(),
        type("ReadTimeout", (Exception,), {})(),
        caused_by(ConnectionResetError()),
        ExceptionGroup("several", [KeyError(), TimeoutError()]),
    ],
    ids=lambda error: type(error).__name__,
)
def test_tools_own_timeout_is_in_doubt(error):
    paid, model = [], payer("a", "a")
    result = solo(model, [paying(paid, error)]).kickoff()
    assert (paid, result.status, set(codes(result))) == (["a"], "degraded", {"tool-timeout"})
    assert "may have taken effect" in model.requests[1].last


@pytest.mark.parametrize(
    ("error", "options"), [(ConnectionRefusedError(), {}), (TimeoutError(), {"idempotent": True})]
)
def test_call_that_cannot_pay_twice_is_tried_again(error, options):
    assert solo(payer("a", "a"), [paying([], error, **options)]).kickoff().status == "ok"


@pytest.mark.parametrize(("decision", "notes"), [("approve", ["a", "b"]), ("deny", ["a"])])
@pytest.mark.parametrize("tasks", [[("a", "b")], [("a",), ("b",)]], ids=["one task", "two tasks"])
def test_any_call_after_a_timeout_needs_approval(tasks, decision, notes):
    paid = []
    pay = paying(paid, TimeoutError())
    crew = Crew(tasks=[task(each[0], agent=agent("Clerk", payer(*each), tools=[pay])) for each in tasks])
    for _ in range(2):
        with pytest.raises(RunPaused, match="gave no answer"):
            crew.kickoff(run_id="r")
    Journal().resolve("r", decision)
    assert (crew.kickoff(run_id="r").status, replay(crew, "r").status, paid) == (
        "degraded",
        "degraded",
        notes,
    )


def test_timeout_inside_a_finished_step_is_remembered_on_resume():
    paid = []
    pay = paying(paid, TimeoutError())
    first = Step(lambda: solo(payer("a"), [pay]).kickoff().raw, name="first")
    crew = Crew(tasks=[first, task("wait", payer(), human_input=True), *solo(payer("b"), [pay]).tasks])
    with pytest.raises(RunPaused, match="right"):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "approve")
    with pytest.raises(RunPaused, match="gave no answer"):
        crew.kickoff(run_id="r")
    assert paid == ["a"]


def test_step_that_timed_out_is_not_repeated_by_a_retried_delegation():
    paid = []

    def pay():
        paid.append(1)
        raise TimeoutError

    model = ScriptedModel([call_tool("till"), call_tool("till"), "Done."])
    with pytest.raises(RunPaused, match="gave no answer"):
        solo(model, [Crew(tasks=[Step(pay)]).as_tool("till", "Pays.")]).kickoff()
    assert paid == [1]


def test_call_that_its_caller_gave_up_on_is_not_repeated():
    paid, begun = [], []

    async def pay(note: str):
        paid.append(note)
        begun[0].set()
        await asyncio.Event().wait()

    async def impatient():
        begun.append(asyncio.Event())
        crew = solo(payer("a"), [pay])
        first = asyncio.create_task(crew.akickoff())
        await begun[0].wait()
        first.cancel()
        await asyncio.wait([first])
        await crew.akickoff()

    with pytest.raises(RunPaused, match="gave no answer"):
        Crew(tasks=[Step(impatient, idempotent=True)]).kickoff()
    assert paid == ["a"]


def waiting_step(begun, **marks):
    def ask():
        begun.append(1)
        return solo(payer(), human_input=True).kickoff().raw

    return Crew(tasks=[Step(ask, **marks)])


def test_step_around_an_approval_says_how_to_mark_it_and_the_mark_is_honoured():
    begun = []
    with pytest.raises(RunPaused, match="only kicks off crews is idempotent"):
        waiting_step(begun).kickoff(run_id="r")
    [approval] = [question for question in Journal().waiting("r") if question["for"] == "approval"]
    Journal().resolve("r", "approve", span_id=approval["span_id"])
    with pytest.raises(RunPaused, match=r"may or may not have happened\. Mark it read_only=True"):
        waiting_step(begun).kickoff(run_id="r")
    assert begun == [1]
    assert waiting_step(begun, idempotent=True).kickoff(run_id="r").raw == "Done."


def test_step_that_paused_while_it_was_held_safe_goes_on():
    with pytest.raises(RunPaused):
        waiting_step([], idempotent=True).kickoff(run_id="r")
    Journal().resolve("r", "approve")
    assert waiting_step([]).kickoff(run_id="r").raw == "Done."


@pytest.mark.parametrize("marks", [{}, {"idempotent": True}], ids=["unmarked", "once held safe"])
def test_step_that_raised_is_in_doubt(marks):
    paid = []

    def pay():
        paid.append(1)
        raise KeyError

    with pytest.raises(RunFailed):
        Crew(tasks=[Step(pay, **marks)]).kickoff(run_id="r")
    with pytest.raises(RunPaused):
        Crew(tasks=[Step(pay)]).kickoff(run_id="r")
    Journal().resolve("r", "happened", "receipt 8")
    assert (Crew(tasks=[Step(pay)]).kickoff(run_id="r").raw, paid) == ("receipt 8", [1])


# An edited crew


def edited(name, note, pay):
    return Crew(tasks=[task(name, agent=agent(name, payer(note), tools=[pay])), task("thank", payer())])


@pytest.mark.parametrize("start", ["settle", "thank"])
def test_rerun_knows_an_effect_whose_task_was_renamed(start):
    paid = []
    pay = paying(paid)
    edited("settle", "a", pay).kickoff(run_id="r")
    assert edited("repay", "a", pay).replay(start, run_id="r").status == "ok"
    with pytest.raises(RunPaused, match="in run r"):
        edited("repay", "b", pay).replay(start, run_id="r")
    assert paid == ["a"]


def test_rerun_reuses_a_step_only_for_the_same_inputs():
    paid = []

    def pay(order):
        paid.append(order)
        return order

    Crew(tasks=[Step(pay, name="old")]).kickoff({"order": 7}, run_id="r")
    crew = Crew(tasks=[Step(pay, name="new")])
    assert crew.replay("old", run_id="r").raw == "7"
    with pytest.raises(RunPaused, match="read_only=True") as paused:
        crew.replay("old", {"order": 8}, run_id="r")
    Journal().resolve(paused.value.run_id, "deny")
    assert [crew.kickoff(run_id=paused.value.run_id).status for _ in range(2)] == ["degraded"] * 2
    assert paid == [7]


def test_rerun_gives_an_idempotent_call_the_key_that_it_had():
    keys = []

    @tool(idempotent=True)
    def pay(note: str):
        keys.append(current().idempotency_key)
        return "paid"

    edited("settle", "a", pay).kickoff(run_id="r")
    second = edited("repay", "a", pay).replay("settle", run_id="r")
    edited("repay", "a", pay).replay("repay", run_id=second.run_id)
    with pytest.raises(RunChanged, match="new idempotency key"):
        edited("repay", "b", pay).replay("settle", run_id="r")
    assert keys == [keys[0]] * 3


def test_refusal_of_an_edited_crew_names_its_effects():
    edited("settle", "a", paying([])).kickoff(run_id="r")
    with pytest.raises(RunChanged, match=r"It has run pay\. Starting afresh would repeat"):
        edited("repay", "a", paying([])).kickoff(run_id="r")
