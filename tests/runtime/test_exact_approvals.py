"""An answer to a run's question is used exactly as it was meant, or is refused."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal

import pytest
from crews import solo
from pydantic import BaseModel, Field, field_validator

from clearcrew import Journal, tool
from clearcrew.errors import RunPaused, SetupError
from clearcrew.testing import Answer, ScriptedModel, call_tool


def pause(crew):
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    return Journal().waiting("r")


def refunding(paid, first=None):
    @tool(approve=True)
    def refund(amount: Annotated[int, Field(gt=0)], how: Literal["card", "cash"] = "card", note: str = ""):
        """Pay back."""
        paid.append((amount, note))

    return solo(ScriptedModel([first or call_tool("refund", amount=50), "Done."]), [refund])


class Price(BaseModel):
    cents: int

    @field_validator("cents")
    @classmethod
    def is_round(cls, cents):
        if cents % 5:
            raise ValueError("there is no such coin")
        return cents


def test_a_bad_edit_of_a_call_is_refused_and_the_question_stays_open():
    crew = refunding(paid := [])
    waiting = pause(crew)
    for edit, said in [
        (None, "JSON object"),
        ({}, "JSON object"),
        ("{amount: 5", "JSON object"),
        ({"how": "cash"}, "amount is missing"),
        ({"amount": 5, "hwo": "cash"}, "Did you mean 'how'"),
        ({"amount": "five"}, "type integer"),
        ({"amount": True}, "type integer"),
        ({"amount": 5.5}, "type integer"),
        ({"amount": -5}, "more than 0"),
        ({"amount": 5, "how": "gold"}, "one of"),
    ]:
        with pytest.raises(SetupError, match=said):
            Journal().resolve("r", "edit", edit)
    with pytest.raises(SetupError, match="takes no value"):
        Journal().resolve("r", "approve", {"amount": 5})
    assert Journal().waiting("r") == waiting
    Journal().resolve("r", "edit", '{"amount": "5"}')
    crew.kickoff(run_id="r")
    assert paid == [(5, "")]


def test_a_bad_edit_of_an_output_costs_no_call():
    crew = solo(model := ScriptedModel([{"cents": 50}]), output_pydantic=Price, human_input=True)
    pause(crew)
    for edit in [" \n", "fifty", '{"cent": 55}', {"cents": "lots"}]:
        with pytest.raises(SetupError):
            Journal().resolve("r", "edit", edit)
    Journal().resolve("r", "edit", {"cents": 52})
    assert "no such coin" in pause(crew)[0]["name"]
    Journal().resolve("r", "edit", {"cents": 55})
    assert crew.kickoff(run_id="r").pydantic.cents == 55
    assert len(model.requests) == 1


def test_of_two_answers_at_once_one_is_refused():
    pause(refunding([]))
    with ThreadPoolExecutor(2) as pool:
        answers = [pool.submit(Journal().resolve, "r", decision) for decision in ("approve", "deny")]
    assert sorted(isinstance(answer.exception(), SetupError) for answer in answers) == [False, True]


def test_an_answer_does_not_slide_to_the_question_beside_its_own():
    first, second = pause(
        refunding([], Answer(calls=[("refund", {"amount": 1}), ("refund", {"amount": 900})]))
    )
    Journal().resolve("r", "approve", span_id=first["span_id"])
    for span_id in (first["span_id"], None, "", second["span_id"][:4]):
        with pytest.raises(SetupError):
            Journal().resolve("r", "approve", span_id=span_id)
    assert Journal().waiting("r") == [second]


def test_nothing_in_a_question_is_invisible(cli):
    note = "ok\x1b[8m\u200b\u202e\U000e0041\x7f" + "x" * 5000 + "tail"
    [question] = pause(refunding([], call_tool("refund", amount=5, note=note)))
    assert question["request"].isascii() and question["request"].isprintable()
    assert json.loads(question["request"])["note"] == note
    assert question["request"] in cli("resolve", "r").stdout


PROGRAM = """
from crews import agent, task
from clearcrew import Crew, tool
from clearcrew.testing import ScriptedModel, call_tool

@tool(approve=True)
def send():
    "Send."
    open("sent", "w").close()

mailer = agent("MAIL", ScriptedModel([call_tool("send"), "Done."]), tools=[send])
draft = task("draft", ScriptedModel("A draft."), human_input=True, output_file="draft.txt")
Crew(tasks=[draft, task("mail", agent=mailer)]).kickoff(run_id="r")
"""


@pytest.fixture
def terminal():
    """Starts the program on a terminal. Each call waits for some words, and then types."""
    if os.name == "nt":
        pytest.skip("needs a pseudo-terminal")
    ours, theirs = os.openpty()
    os.write(ours, b"y\ny")  # before any question
    child = subprocess.Popen([sys.executable, "-c", PROGRAM], stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)

    def answer(words, typed):
        shown = b""
        while words.encode() not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, typed.encode())

    yield answer
    child.kill()
    child.wait()
    os.close(ours)


def test_a_paste_is_taken_whole_and_answers_no_other_question(terminal):
    terminal("[y]es", "Yes\nIt left today.\n")
    terminal("[y]es", "e\n")
    terminal("new text", "x" * 5000 + "\n")
    terminal("[y]es", "e\n")
    terminal("new text", "Has it left?\n\nYes\nIt left today.\n")
    terminal("[y]es", "\x04")
    terminal("RunPaused", "")
    assert Path("draft.txt").read_text() == "Has it left?\n\nYes\nIt left today."
    assert not Path("sent").exists()
