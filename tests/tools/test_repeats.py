"""A model that asks for a side effect again does not get it again."""

import threading

import pytest
from crews import agent, codes, solo, task

from clearcrew import Crew, Journal, tool
from clearcrew.errors import RunPaused
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay
from clearcrew.tools import ReadFile


def refunding(paid, **options):
    @tool(**options)
    def refund(order: int, urgent: bool = False):
        paid.append(order)
        return f"refund {len(paid)}"

    return refund


def reply(*arguments):
    return Answer(calls=[("refund", each) for each in arguments])


SEVEN = call_tool("refund", order=7)


@pytest.mark.parametrize(
    ("options", "times", "status"),
    [
        ({}, 1, "degraded"),
        ({"idempotent": True}, 1, "ok"),
        ({"allow_repeats": True}, 3, "ok"),
        ({"read_only": True}, 3, "ok"),
    ],
)
def test_equal_calls_in_one_reply(options, times, status):
    paid, calls = [], reply({"order": 7}, {"order": "7"}, {"urgent": False, "order": 7})
    crew = solo(ScriptedModel([calls, "Done."]), [refunding(paid, **options)])
    result = crew.kickoff()
    assert (len(paid), result.status, bool(result.findings)) == (times, status, times == 1)
    assert [message["role"] for message in result.tasks_output[0].messages].count("tool") == 3
    again = replay(crew, result.run_id)
    assert (again.status, codes(again)) == (status, codes(result))


def test_many_duplicates_are_one_question_and_one_finding():
    paid = []
    crew = solo(ScriptedModel([reply(*[{"order": 7}] * 150), "Done."]), [refunding(paid, approve=True)])
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "approve")
    assert (codes(crew.kickoff(run_id="r")), paid) == (["tool-unavailable"], [7])


def test_calls_past_the_limit_of_a_reply_run_when_they_are_made_again():
    paid, orders = [], [{"order": n} for n in range(103)]
    model = ScriptedModel([reply(*orders), reply(*orders[100:]), "Done."])
    result = solo(model, [refunding(paid)]).kickoff()
    assert "only 100 calls" in model.requests[1].last
    assert (sorted(paid), result.status) == (list(range(103)), "ok")


def test_twenty_calls_run_at_once():
    twenty, running, most = threading.Barrier(20), set(), []

    def refund(order: int):
        running.add(order)
        most.append(len(running))
        twenty.wait(60)
        running.remove(order)
        return "paid"

    solo(ScriptedModel([reply(*({"order": n} for n in range(40))), "Done."]), [refund]).kickoff()
    assert max(most) == 20


def test_a_tool_may_be_polled():
    paid = []
    assert solo(ScriptedModel([*[SEVEN] * 5, "Done."]), [refunding(paid)]).kickoff().findings == []
    assert len(paid) == 5


@pytest.mark.parametrize("between", ["A rude answer.", "", Answer("Half an", finish_reason="length")])
def test_side_effect_is_not_repeated_when_the_agent_is_asked_again(between):
    paid, model = [], ScriptedModel([SEVEN, between, SEVEN, "Done."])
    result = solo(model, [refunding(paid)], guardrail=lambda out: (out.raw == "Done.", out.raw)).kickoff()
    assert (paid, result.status) == ([7], "degraded")
    assert "carried out already" in model.requests[-1].last
    assert "read_only=True" in result.findings[-1].fix


def test_person_may_allow_the_same_call_again():
    paid = []
    crew = solo(ScriptedModel([SEVEN, SEVEN, "Done."]), [refunding(paid, approve=True)])
    for question in (r"call refund\?", "call refund again"):
        with pytest.raises(RunPaused, match=question):
            crew.kickoff(run_id="r")
        Journal().resolve("r", "approve")
    assert (crew.kickoff(run_id="r").status, paid) == ("ok", [7, 7])


def test_reworded_delegation_does_not_repeat_what_the_failed_one_did():
    paid = []
    briefs = [call_tool("delegate", task=words) for words in ("Refund order 7", "Please pay 7 back")]
    fails = ScriptedModel(lambda asked: SEVEN if asked.turn == 1 else Answer("no", status=401))
    clerk = agent("Clerk", fails, tools=[refunding(paid)])
    boss = agent("Boss", ScriptedModel([*briefs, "Done."]), delegates_to=[clerk])
    with pytest.raises(RunPaused, match="in a delegation that failed"):
        Crew(tasks=[task("job", agent=boss)]).kickoff()
    assert paid == [7]


@pytest.mark.parametrize(
    ("ranges", "status"),
    [([], "degraded"), ([(15, 20)], "degraded"), ([(10, 14), (15, 20)], "ok"), ([(5, 20), (13, 20)], "ok")],
)
def test_cut_result_is_a_loss_until_the_rest_is_read(tmp_path, ranges, status):
    (tmp_path / "ledger.txt").write_text("".join(f"entry {n:03}\n" for n in range(1, 21)))
    calls = [call_tool("read_file", first_line=first, last_line=last) for first, last in ranges]
    model = ScriptedModel([call_tool("read_file"), *calls, "Done."])
    crew = solo(model, [ReadFile(tmp_path, "ledger.txt", max_result_chars=95)])
    result = crew.kickoff()
    assert (result.status, codes(result)[0], replay(crew, result.run_id).status) == (
        status,
        "tool-result",
        status,
    )
