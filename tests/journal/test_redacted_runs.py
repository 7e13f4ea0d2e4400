"""A run whose redact hook changes what it has to reuse."""

import json
import re
from pathlib import Path

import pytest
from crews import solo
from hypothesis import given, strategies as st

from clearcrew import Journal, tool
from clearcrew.errors import RunChanged, RunPaused, SetupError
from clearcrew.journal._gaps import HookGaps, fill_gaps
from clearcrew.journal._redact import Redactor
from clearcrew.testing import ScriptedModel, call_tool

CARD, OTHER = "4000123412341234", "5500987698769876"
INPUTS = {"ticket": f'Ann said "refund it",\nso pay é {CARD} back.'}


def hide(text):
    return re.sub(r"\b\d{16}\b", "[card]", text)


def stored():
    return b"".join(path.read_bytes() for path in Path(".clearcrew").glob("*.db*") if path.is_file())


class Desk:
    def __init__(self, card=CARD, hook=hide):
        self.paid = []

        @tool
        def look_up():
            """Find the card."""
            return {"card": card}

        @tool(approve=True)
        def refund(card: str, amount: int):
            """Pay back."""
            self.paid.append((card, amount))
            return f"paid to {card}"

        self.model = ScriptedModel(
            [call_tool("look_up"), call_tool("refund", card=card, amount=50), f"To {card}."]
        )
        self.crew = solo(self.model, [look_up, refund], description="Handle {ticket}")
        self.journal = self.crew.journal = Journal(redact=hook)

    def pause(self):
        with pytest.raises(RunPaused):
            self.crew.kickoff(INPUTS, "r")
        return self


def test_an_approved_run_goes_on_with_the_real_text_from_its_inputs():
    desk = Desk().pause()
    assert json.loads(Journal().waiting("r")[0]["request"]) == {"card": "[card]", "amount": 50}
    Journal().resolve("r", "approve")
    with pytest.raises(SetupError, match="Pass them again"):
        desk.crew.kickoff(run_id="r")
    with pytest.raises(RunChanged):
        desk.crew.kickoff({"ticket": INPUTS["ticket"].replace(CARD, OTHER)}, "r")
    for _ in range(2):
        assert desk.crew.kickoff(INPUTS, "r").raw == f"To {CARD}."
    assert desk.paid == [(CARD, 50)] and len(desk.model.requests) == 3
    assert not any("[card]" in json.dumps(asked.body) for asked in desk.model.requests)
    assert CARD.encode() not in stored()


def test_an_edit_never_turns_a_stand_in_into_an_argument():
    desk = Desk().pause()
    with pytest.raises(SetupError, match="stands for redacted text"):
        desk.journal.resolve("r", "edit", {"card": "not [card]", "amount": 5})
    desk.journal.resolve("r", "edit", {"card": "[card]", "amount": 5})
    desk.crew.kickoff(INPUTS, "r")
    assert desk.paid == [(CARD, 5)]
    assert not any("[card]" in json.dumps(asked.body) for asked in desk.model.requests)


def test_nobody_is_asked_for_an_answer_that_the_run_could_not_use():
    desk = Desk(card=OTHER)
    with pytest.raises(SetupError, match=r"'look_up' was redacted.*CLEARCREW_SECRET_KEY"):
        desk.crew.kickoff(INPUTS, "r")
    with pytest.raises(SetupError, match="could not go on"):
        Journal().resolve("r", "approve")


@pytest.mark.sqlite
def test_with_a_key_any_redacted_text_is_kept_until_the_run_has_finished(monkeypatch, sql):
    monkeypatch.setenv("CLEARCREW_SECRET_KEY", "k3" * 20)
    desk = Desk(card=OTHER).pause()
    Journal().resolve("r", "approve")
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("CLEARCREW_SECRET_KEY", "z9" * 20)
        with pytest.raises(SetupError, match="CLEARCREW_SECRET_KEY"):
            desk.crew.kickoff(run_id="r")
    assert desk.crew.kickoff(run_id="r").raw == f"To {OTHER}."
    assert desk.paid == [(OTHER, 50)] and CARD in desk.model.requests[-1].text
    assert sql("SELECT n FROM _texts WHERE gaps LIKE ?", "%sealed%") == []
    assert CARD.encode() not in stored() and OTHER.encode() not in stored()


def test_nothing_writes_to_the_run_without_its_hook():
    desk = Desk().pause()
    with pytest.raises(SetupError, match="redact hook"):
        Journal().resolve("r", "deny", f"{CARD} is stolen")
    Journal().resolve("r", "approve")
    desk.crew.journal = None
    with pytest.raises(RunChanged, match="redact hook"):
        desk.crew.kickoff(INPUTS, "r")
    assert not desk.paid and CARD.encode() not in stored()


def test_the_hook_covers_metadata_and_refuses_a_session_that_it_would_change(sql):
    crew = solo(model := ScriptedModel("Done."))
    crew.journal = Journal(redact=hide)
    with pytest.raises(SetupError, match="session"):
        crew.kickoff(session=CARD)
    assert not model.requests
    crew.kickoff(metadata={"card": CARD, "number": int(CARD)})
    [(metadata,)] = sql("SELECT metadata FROM runs")
    assert json.loads(metadata) == {"card": "[card]", "number": "[card]"}
    assert CARD.encode() not in stored()


@pytest.mark.parametrize(
    ("pattern", "stand_in", "secret"),
    [
        (r"\d{4}( \d{4}){3}", "[card number]", "4000 1234 1234 1234"),
        (r"\d{12}(?=\d{4})", "*" * 12, CARD),
        (r"[\w.]+@[\w.]+\w", "someone@example.org", "ann.é@example.com"),
        (r"\d{16}", "", CARD),
    ],
)
@pytest.mark.parametrize("padding", [0, 3000])
def test_hooks_of_many_kinds_are_undone(pattern, stand_in, secret, padding):
    def hook(text):
        return re.sub(pattern, stand_in, text)

    prose = "and so on, " * padding
    inputs = json.dumps({"t": f"Use {secret} {prose}{secret}.\nOrder 1234"}, ensure_ascii=False)
    gaps = HookGaps(Redactor(hook).text, inputs, None)
    real = f"Order 1234 of example.com goes to {secret}, yes {secret}"
    assert fill_gaps(hook(real), gaps.of(real, hook(real), None), inputs) == real


def test_secrets_that_lie_side_by_side_are_found_apart_and_in_any_spelling():
    redact = Redactor(lambda text: hide(text).replace('é"x', "[word]")).text
    gaps = HookGaps(redact, inputs := json.dumps({"t": f'{OTHER}, é"x {CARD}'}, ensure_ascii=False), None)
    for real in (CARD, json.dumps([int(CARD), OTHER]), json.dumps({"a": json.dumps([CARD, 'é"x'])})):
        assert fill_gaps(redact(real), gaps.of(real, redact(real), None), inputs) == real


@given(*[st.text('ab1 "\n\\é', max_size=20)] * 2, st.sampled_from(["", "a", "[1 b]"]))
def test_a_text_comes_back_exactly_or_not_at_all(ticket, real, stand_in):
    def hook(text):
        return re.sub("1[ab1é]*", stand_in, text)

    inputs = json.dumps({"t": ticket}, ensure_ascii=False)
    if gaps := HookGaps(lambda _: json.dumps({"t": hook(ticket)}), inputs, None).of(real, hook(real), None):
        assert fill_gaps(hook(real), gaps, inputs) == real
