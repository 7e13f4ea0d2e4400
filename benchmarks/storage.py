"""Bytes on disk for a 200-turn conversation, against its unique text, on a scripted model."""

import json
import os
import random
import tempfile

from clearcrew import Agent, Budget, Crew, Journal, Task
from clearcrew.journal import JournalReader
from clearcrew.testing import Answer, ScriptedModel

PLACES = ["tool results", "tool arguments", "assistant text"]
TURNS, SIZE = 200, 1024


def passage(turn: int) -> str:
    """Random letters, with spaces, line breaks and quotation marks for JSON to escape."""
    return "".join(random.Random(turn).choices("abcdefghijklmnopqrstuvwxyz" * 3 + " " * 15 + '\n"', k=SIZE))


def converse(place: str, path: str) -> tuple[float, bool]:
    """The journal's size over that of the unique text, and whether every request is rebuilt exactly."""

    def note(turn: int, text: str = "") -> str:
        """Take a note."""
        return passage(turn) if place == "tool results" else f"Noted {turn}."

    def answer(turn: int) -> Answer:
        arguments = {"turn": turn} | ({"text": passage(turn)} if place == "tool arguments" else {})
        said = passage(turn) if place == "assistant text" else ""
        return Answer(said, calls=[("note", json.dumps(arguments))])  # with spaces, as many models write

    with ScriptedModel([*map(answer, range(TURNS)), "Done."]) as model:
        agent = Agent(role="Clerk", goal="Take notes", backstory="", llm=model, tools=[note], max_iter=250)
        task = Task(description="Take notes.", expected_output="A word.", agent=agent)
        run_id = Crew(tasks=[task], journal=path, budget=Budget(calls=250)).kickoff().run_id
    record = JournalReader(Journal(path)).find(run_id)
    rebuilt = [record.request(attempt) for attempt in record.attempts.values() if attempt.body]
    Journal(path)._store.close()
    is_exact = len(rebuilt) == TURNS + 1 and rebuilt == [asked.raw for asked in model.requests]
    return os.path.getsize(path) / (TURNS * SIZE), is_exact


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for place in PLACES:
            ratio, is_exact = converse(place, f"{scratch}/{place}.db")
            print(f"{place}: {ratio:.2f} times the unique text; rebuilt byte for byte: {is_exact}")
