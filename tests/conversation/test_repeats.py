"""A side effect of one turn is not repeated by another without approval."""

import time

import pytest
from chat import talker
from crews import task

from clearcrew import Crew, Journal, Step, current, tool
from clearcrew.errors import RunFailed, RunPaused
from clearcrew.testing import Answer, ScriptedModel, call_tool

BROKEN = Answer(status=400)


def paused(crew, message, **options):
    with pytest.raises(RunPaused) as raised:
        crew.kickoff({"message": message}, session="s", **options)
    return raised.value


class Hotel:
    """A desk whose model is told its replies before each run."""

    def __init__(self, **options):
        self.booked, self.keys, self.errors, self.replies = [], [], [], []

        @tool(**options)
        def book(guest: str) -> str:
            """Book a room."""
            self.booked.append(guest)
            self.keys.append(current().idempotency_key)
            if self.errors:
                raise self.errors.pop()
            return "booked"

        model = ScriptedModel(lambda asked: self.replies.pop(0) if self.replies else "Done.")
        self.crew = talker(model, tools=[book])

    def turn(self, run_id, *replies):
        return self._status(replies, lambda: self.crew.kickoff({"message": "book"}, run_id, session="s"))

    def rerun(self, run_id, *replies):
        return self._status(replies, lambda: self.crew.replay(self.crew.tasks[0].name, run_id=run_id))

    def _status(self, replies, run):
        self.replies[:] = replies
        try:
            return run().status
        except RunPaused:
            return "paused"
        except RunFailed:
            return "failed"


def book(guest="Ann Lee"):
    return call_tool("book", guest=guest)


@pytest.mark.parametrize("setup", ["redacted", "no history", "resumed after a later turn"])
def test_repeat_needs_approval_whatever_the_agent_is_shown(setup, monkeypatch):
    monkeypatch.setenv("CLEARCREW_SECRET_KEY", "k" * 32)
    paid = []

    def charge(card: str) -> str:
        paid.append(card)
        return "charged"

    call, broken = call_tool("charge", card="4111"), Answer(status=400)
    is_late = setup == "resumed after a later turn"
    model = ScriptedModel([broken, call, "Paid.", call] if is_late else [call, broken, call])
    journal = Journal(redact=(lambda text: text.replace("4111", "[card]")) if setup == "redacted" else None)
    crew = talker(model, tools=[charge], journal=journal, max_history=0 if setup == "no history" else None)
    with pytest.raises(RunFailed):
        crew.kickoff({"message": "pay"}, "m1", session="s")
    if is_late:
        crew.kickoff({"message": "pay now"}, session="s")
    assert "in another turn" in str(paused(crew, "pay", run_id="m1" if is_late else None))
    assert paid == ["4111"]


def test_step_of_a_failed_turn_needs_approval_only_for_the_same_message():
    ran = []
    step = Step(lambda message: ran.append(message) or "done", name="charge")
    crew = Crew(tasks=[step, task("reply", ScriptedModel([Answer(status=400), "Hello."]))])
    with pytest.raises(RunFailed):
        crew.kickoff({"message": "pay"}, session="s")
    crew.kickoff({"message": "hi"}, session="s")
    paused(crew, "pay")
    assert ran == ["pay", "hi"]


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_two_failed_turns_that_are_resumed_book_once(order):
    hotel = Hotel()
    assert [hotel.turn(run_id, BROKEN) for run_id in "ab"] == ["failed", "failed"]
    assert [hotel.turn(run_id, book()) for run_id in order] == ["ok", "paused"]
    assert hotel.booked == ["Ann Lee"]


@pytest.mark.parametrize("first", ["a", "b"])
def test_rerun_does_not_repeat_another_turns_call(first):
    hotel = Hotel()
    hotel.turn("a", *([book()] if first == "a" else []), BROKEN)
    hotel.turn("b", *([book()] if first == "b" else []))
    assert hotel.rerun("b" if first == "a" else "a", book()) == "paused"
    assert hotel.booked == ["Ann Lee"]


def test_turn_does_not_repeat_a_reruns_call():
    hotel = Hotel()
    hotel.turn("a")
    assert hotel.rerun("a", book()) == "ok"
    assert (hotel.turn("b", book()), hotel.booked) == ("paused", ["Ann Lee"])


def test_call_that_the_user_was_told_of_may_be_made_again():
    hotel = Hotel()
    hotel.turn("a", book())
    hotel.turn("b", BROKEN)
    assert (hotel.turn("b", book()), hotel.turn("c", book()), len(hotel.booked)) == ("ok", "ok", 3)


def test_case_and_spacing_do_not_make_another_call():
    hotel = Hotel()
    hotel.turn("a", book(), BROKEN)
    assert hotel.turn("b", book("Bo")) == "ok"
    assert (hotel.turn("c", book("ann  lee")), hotel.booked) == ("paused", ["Ann Lee", "Bo"])


def test_approving_another_call_leaves_the_one_that_timed_out_in_doubt():
    hotel = Hotel()
    hotel.errors.append(TimeoutError())
    hotel.turn("a", book())
    assert hotel.turn("b", book("Bo")) == "paused"
    Journal().resolve("b", "approve")
    assert [hotel.turn("b"), hotel.turn("c", book("Cy")), hotel.turn("d", book())] == ["ok", "ok", "paused"]


def test_approval_of_a_repeat_expires_as_the_tool_says():
    hotel = Hotel(approve=lambda guest: False, expires_after=0.2)
    hotel.turn("a", book(), BROKEN)
    assert hotel.turn("b", book()) == "paused"
    time.sleep(0.25)
    assert (hotel.turn("c"), hotel.booked) == ("ok", ["Ann Lee"])


def test_idempotent_call_keeps_its_key_until_the_user_has_been_told():
    hotel = Hotel(idempotent=True)
    hotel.turn("a", book(), BROKEN)
    hotel.turn("b", book(), BROKEN)
    hotel.turn("a")
    hotel.turn("c", book())
    hotel.turn("d", book())
    hotel.rerun("b", book())
    a, b, c, d, rerun = hotel.keys
    assert a == b == c == rerun != d


def test_idempotent_step_keeps_its_key_for_the_same_message():
    keys = []
    step = Step(lambda message: keys.append(current().idempotency_key), name="charge", idempotent=True)
    crew = Crew(tasks=[step, task("reply", ScriptedModel([BROKEN, "Hello.", "Paid."]))])
    with pytest.raises(RunFailed):
        crew.kickoff({"message": "pay"}, session="s")
    for message in "hello", "pay":
        crew.kickoff({"message": message}, session="s")
    assert keys[0] == keys[2] != keys[1]
