"""Programs whose tool calls and delegations the release of format 1 judged by other rules than today's.

The replies are model-written. Run it with that release to write the fixture, which then never changes:

    cd tests && python -m upgrade.calls
"""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, field_validator

from clearcrew import Agent, Crew, Journal, Step, Task, tool
from clearcrew.errors import RunPaused
from clearcrew.testing import Answer, ScriptedModel, call_tool

FIXTURE = Path(__file__).resolve().parent / "format-1" / "calls.db"

effects = []


class Payment(BaseModel):
    cents: int

    @field_validator("cents")
    @classmethod
    def from_euros(cls, value):
        return value * 100


@tool(args_schema=Payment, approve=True)
def pay(cents):
    """Pays."""
    effects.append(cents)
    return f"Paid {cents}."


@tool(args_schema=Payment)
def reserve(cents):
    """Reserves."""
    effects.append(cents)
    return "Reserved."


def order(number: Annotated[str, "The order's number"], copies: int = 1):
    """Orders."""
    effects.append(number)
    return "Ordered."


@tool(result_as_answer=True)
def close(note: str):
    """Closes the case."""
    return note


def spell(code: str):
    effects.append(code)
    return code


def ask(coworker, task):
    return call_tool("delegate", coworker=coworker, task=task, expected_output="A price.")


PAY = Answer(calls=[("pay", '{"cents": "2", "memo": 5}')])
CLOSE = Answer(calls=[("close", {"note": "Closed."}), ("close", {"note": "Closed again."})])
EARLIER = {  # the replies before PAY, at which each run pauses
    "waiting": [],
    "approved": [],
    "edited": [],
    "finished": [],
    "refused": [call_tool("order", number=4471), call_tool("order", number="4471")],
    "lax": [call_tool("reserve", cents=True, memo="now")],
    "spellings": [call_tool("order", number="1", copies=copies) for copies in (1, "1", 1.0, 1)],
    "reworded": [ask("Lawyer", "Find the price of tea"), ask("Buyer", "Find the price of green tea")],
    "case": [call_tool("spelling", code="ab"), call_tool("spelling", code="AB")],
}


def build(name):
    replies = [*EARLIER[name], PAY, CLOSE]

    def member(role, script, **keywords):
        return Agent(role=role, goal="Help", backstory="Careful.", llm=ScriptedModel(script), **keywords)

    speller = Crew(tasks=[Step(spell)]).as_tool("spelling", "Spells a code.")
    coworkers = [member("Lawyer", "NOT_MY_ROLE I do contracts."), member("Buyer", "Two euros.")]
    tools = [pay, reserve, order, close, speller]
    clerk = member("Clerk", lambda asked: replies[asked.turn - 1], tools=tools, delegates_to=coworkers)
    return Crew(tasks=[Task(description="Settle it.", expected_output="A note.", agent=clerk)], strict=True)


def main():
    assert not FIXTURE.exists()
    os.environ |= {"CLEARCREW_EMBEDDINGS": "0", "CLEARCREW_JOURNAL": os.path.abspath("calls.db")}
    for name in EARLIER:
        with contextlib.suppress(RunPaused):
            build(name).kickoff(run_id=name)
    Journal().resolve("approved", "approve")
    Journal().resolve("edited", "edit", {"cents": 7})
    Journal().resolve("finished", "approve")
    build("finished").kickoff(run_id="finished")
    with contextlib.closing(sqlite3.connect("calls.db")) as db:
        db.execute("VACUUM INTO 'paused.db'")
    shutil.copyfile("paused.db", FIXTURE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
