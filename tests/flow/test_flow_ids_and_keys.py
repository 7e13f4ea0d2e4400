"""What a flow is given reaches its state or its run, or is refused, and a saved state hides no payment."""

from dataclasses import dataclass

import pytest
from pydantic import BaseModel
from typing_extensions import TypedDict

from clearcrew import Journal
from clearcrew.errors import RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow, persist, start


@persist()
class Visits(Flow):
    @start()
    def count(self):
        self.state["visits"] = self.state.get("visits", 0) + 1
        return self.state["visits"], self.state.get("room")


def test_an_id_in_the_constructor_starts_from_the_saved_state():
    Visits().kickoff({"id": "ada", "room": 1})
    flow = Visits(id="ada", room=2)
    assert flow.kickoff() == (2, 2)
    assert Visits().kickoff({"id": "ada", "room": 3}) == (3, 3)
    assert flow.kickoff() == (4, 3)


@pytest.mark.parametrize("given", [{"run_id": "week-51"}, {"session": "ann"}, {"metadata": {"user": "u17"}}])
def test_a_keyword_of_kickoff_does_not_end_up_in_the_state(given):
    with pytest.raises(SetupError, match="Pass it to kickoff"):
        Visits(**given).kickoff()


def test_a_saved_state_goes_on_when_its_redacted_input_is_given_again():
    journal = Journal(redact=lambda text: text.replace("4000123412341234", "[card]"))
    for visits in 1, 2, 3:
        assert Visits(journal=journal).kickoff({"id": "ada", "card": "4000123412341234"})[0] == visits
    with pytest.raises(SetupError, match="Give the inputs"):
        Visits(journal=journal).kickoff({"id": "ada"})


def invoice(paid, stop):
    @persist()
    class Invoice(Flow):
        @start()
        def pay(self):
            paid.append(1)
            if len(paid) == 1:
                raise stop

    return Invoice


@pytest.mark.parametrize("stop", [KeyboardInterrupt, TimeoutError])
def test_a_new_run_of_an_id_waits_until_its_payment_is_no_longer_in_doubt(stop):
    flow = invoice(paid := [], stop)
    with pytest.raises((KeyboardInterrupt, RunFailed)):
        flow().kickoff({"id": "17"}, run_id="first")
    for _ in range(2):
        with pytest.raises(SetupError, match="run_id='first'"):
            flow().kickoff({"id": "17"})
        with pytest.raises(RunPaused):
            flow().kickoff(run_id="first")
    assert paid == [1]
    Journal().resolve("first", "retry")
    flow().kickoff(run_id="first")
    flow().kickoff({"id": "17"})


def test_an_ordinary_failure_does_not_hold_up_the_next_run_of_an_id():
    flow = invoice(paid := [], ValueError)
    with pytest.raises(RunFailed):
        flow().kickoff({"id": "17"})
    flow().kickoff({"id": "17"})
    assert paid == [1, 1]


def test_plain_code_that_was_held_safe_to_repeat_is_asked_about_once_it_is_not():
    """As in a run of format 1, where that was the default."""

    def shop(**marks):
        class Shop(Flow):
            @start(**marks)
            def pay(self):
                raise RuntimeError("no receipt")

        return Shop()

    with pytest.raises(RunFailed):
        shop(idempotent=True).kickoff(run_id="sale")
    with pytest.raises(RunPaused, match="may or may not have happened"):
        shop().kickoff(run_id="sale")


@dataclass
class Options:
    dry_run: bool = False


class Limits(TypedDict, total=False):
    most: int


class Card(BaseModel):
    number: str = ""


class Cash(BaseModel):
    coins: int = 0


class Order(BaseModel):
    options: Options = Options()
    limits: Limits = {}
    pay: Card | Cash | str = ""
    free: Card | dict = {}


class Ordering(Flow[Order]):
    @start()
    def look(self):
        return self.state.pay


@pytest.mark.parametrize(
    "inputs", [{"options": {"dryrun": True}}, {"limits": {"mots": 1}}, {"pay": {"coin": 1}}]
)
def test_a_key_that_a_dataclass_a_typed_dict_or_a_union_would_drop_is_refused(inputs):
    with pytest.raises(SetupError, match="has no field"):
        Ordering().kickoff(inputs)


def test_keys_that_they_keep_are_taken():
    inputs = {"options": {"dry_run": True}, "limits": {"most": 1}, "pay": {"coins": 2}, "free": {"any": 1}}
    assert Ordering().kickoff(inputs) == Cash(coins=2)
