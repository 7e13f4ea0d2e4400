"""Programs whose model writes JSON that the release of format 1 read one way, and that is now read another.

The replies are model-written. Run it with that release to write the fixture, which then never changes:

    cd tests && python -m upgrade.untidy
"""

import contextlib
import json
import os
import shutil
import sqlite3
import tempfile
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel

from clearcrew import LLM, Agent, Crew, Journal, Step, Task
from clearcrew.errors import RunPaused
from clearcrew.testing import Answer, ScriptedModel

FIXTURE = Path(__file__).resolve().parent / "format-1" / "untidy.db"
OUTPUTS = FIXTURE.with_suffix(".json")


class Bill(BaseModel):
    amount: Decimal
    refund: float = 0


def over_100(output):
    return (True, output) if output.pydantic.amount > 100 else (False, "Too low.")


def pay(amount: int):
    """Pays."""
    return f"Paid {amount}."


TWO = '```json\n{"amount": 1}\n```\nSorry:\n```json\n{"amount": 2}\n```'
TYPED = {"output_pydantic": Bill}
PROGRAMS = {  # the replies, and the first task's keywords
    "first_fence": ([TWO], TYPED),
    "repaired_value": (['{"amount": 100 // or so\n, "refund": 2'], TYPED),
    "repeated_key": (['{"amount": 1, "amount": 2}'], TYPED),
    "long_number": (['{"amount": 0.12345678901234567890123}'], TYPED),
    "misnamed_key": (['{"amount": 1, "Refund": 5}'], TYPED),
    "asked_again": (['```sql\nselect 1\n```\nSo:\n```json\n{"amount": 1}\n```', '{"amount": 2}'], TYPED),
    "guardrail": (
        ['{"amount": 5, "refund": 1', '{"amount": 500} {"amount": 6}'],
        TYPED | {"guardrail": over_100},
    ),
    "batch": (
        [
            '{"items": [{"id": 0, "result": "{\\"amount\\": 1"}, {"id": 1, "result": {"amount": 2, "Refund": 1}}'
        ],
        TYPED | {"for_each": "rows"},
    ),
    "arguments": ([Answer(calls=[("pay", '{"amount": 10}{"amount": 2}')]), "It is paid."], {}),
    "manager": (['{"reason": "so", "run": ["first", "last"], "then": "finish", "answer": ["last"]'], {}),
    "direct_call": ([TWO], {}),
}


def build(name):
    """The crew, which pauses in its last task, and its model."""
    replies, keywords = PROGRAMS[name]

    def script(asked):
        if asked.system.startswith("You are Reporter"):
            return "It is added up."
        if name == "manager" and not asked.is_decision:
            return "Added."
        return replies[asked.turn - 1]

    model = ScriptedModel(script)
    clerk = Agent(
        role="Clerk", goal="Add", backstory="Careful.", llm=model, tools=[pay] * (name == "arguments")
    )
    writer = Agent(role="Reporter", goal="Tell", backstory="Brief.", llm=model)
    first = Task(name="first", description="Add it up.", expected_output="A sum.", agent=clerk, **keywords)
    if name == "direct_call":
        first = Step(
            lambda: LLM("m", base_url=model.base_url, response_format=Bill).call("Add it up."), name="first"
        )
    last = Task(
        name="last",
        description="Tell.",
        expected_output="A line.",
        agent=writer,
        context=[first],
        human_input=True,
    )
    managed = {"process": "hierarchical", "manager_llm": model} if name == "manager" else {}
    return Crew(tasks=[first, last], **managed), model


def finish(name):
    """Approves the paused run and resumes it. Gives what it made, and how often it called the model."""
    crew, model = build(name)
    Journal().resolve(name, "approve")
    result = crew.kickoff(run_id=name)
    return [result.status, [output.raw for output in result.tasks_output], len(model.requests)]


def main():
    assert not FIXTURE.exists()
    os.environ |= {"CLEARCREW_EMBEDDINGS": "0", "CLEARCREW_JOURNAL": os.path.abspath("untidy.db")}
    for name in PROGRAMS:
        with contextlib.suppress(RunPaused):
            build(name)[0].kickoff({"rows": ["a", "b"]} if name == "batch" else {}, run_id=name)
    with contextlib.closing(sqlite3.connect("untidy.db")) as db:
        db.execute("VACUUM INTO 'paused.db'")
    OUTPUTS.write_text(json.dumps({name: finish(name) for name in PROGRAMS}, indent=1) + "\n")
    shutil.copyfile("paused.db", FIXTURE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
