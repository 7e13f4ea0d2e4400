"""What a redact hook removed, where it passes from one run to another."""

import os
import re
from pathlib import Path

import pytest
from crews import solo

from clearcrew import Journal, tool
from clearcrew.errors import RunPaused
from clearcrew.testing import ScriptedModel, call_tool

CARD = "4000123412341234"


def hide(text):
    return re.sub(r"\b\d{16}\b", "[card]", text)


def count_sealed(journal):
    return len(journal._store.query("SELECT n FROM _texts WHERE gaps LIKE '%sealed%'"))


@pytest.mark.parametrize("outer_hook", [hide, None])
def test_a_finished_nested_run_keeps_its_secrets_until_the_outer_one_ends(monkeypatch, outer_hook):
    monkeypatch.setenv("CLEARCREW_SECRET_KEY", os.urandom(32).hex())
    paid = []

    @tool(approve=True)
    def pay(card: str):
        paid.append(card)

    inner = solo(ScriptedModel(f"It is {CARD}."), description="Find {what}")
    inner.name, inner.journal = "finder", Journal("inner.db", redact=hide)
    model = ScriptedModel([call_tool("finder", what="card"), call_tool("pay", card=CARD), "Paid."])
    outer = solo(model, [inner.as_tool(), pay])
    outer.journal = Journal(redact=outer_hook)
    with pytest.raises(RunPaused):
        outer.kickoff({}, "r")
    outer.journal.resolve("r", "approve")
    assert outer.kickoff({}, "r").raw == "Paid."
    assert paid == [CARD]
    assert count_sealed(inner.journal) == count_sealed(outer.journal) == 0


def test_a_stand_in_that_is_recalled_from_memory_reaches_no_tool():
    paid = []

    @tool
    def pay(card: str):
        paid.append(card)

    model = ScriptedModel([f"The card to pay is {CARD}.", call_tool("pay", card="[card]"), "Which card?"])
    crew = solo(model, [pay], description="{ticket}")
    crew.name, crew.memory, crew.journal = "desk", True, Journal(redact=hide)
    crew.kickoff({"ticket": f"The card to pay is {CARD}."}, session="ann")
    crew.kickoff({"ticket": "Pay the same card."}, session="ann")
    assert not paid and "stands for redacted text" in model.requests[-1].last


def test_a_saved_run_has_no_encrypted_copy(monkeypatch):
    monkeypatch.setenv("CLEARCREW_SECRET_KEY", os.urandom(32).hex())
    crew = solo(ScriptedModel("Done."), description="Pay {card}", human_input=True)
    crew.journal = Journal(redact=hide)
    with pytest.raises(RunPaused):
        crew.kickoff({"card": CARD}, "r")
    crew.journal.save("r", "saved.db")
    assert count_sealed(crew.journal) and b'"sealed"' not in Path("saved.db").read_bytes()
