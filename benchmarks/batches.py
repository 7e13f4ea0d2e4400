"""Time and memory of a `for_each` task as its list grows, on a scripted model in the same process."""

import re
import tempfile
import time
import tracemalloc

from clearcrew import Agent, Crew, Task
from clearcrew.testing import ScriptedModel


def measure(size: int, folder: str, *, memory: bool) -> float:
    model = ScriptedModel(
        lambda asked: {
            "items": [{"id": int(n), "result": "ok"} for n in re.findall(r'id="(\d+)"', asked.last)]
        }
    )
    agent = Agent(role="Analyst", goal="Label", backstory="", llm=model)
    task = Task(description="Label each.", expected_output="A label.", agent=agent, for_each="rows")
    rows = [f"Complaint {n}. " + "The fee was too high. " * 40 for n in range(size)]
    if memory:
        tracemalloc.start()
    began = time.process_time()
    assert Crew(tasks=[task], journal=f"{folder}/journal.db").kickoff({"rows": rows}).items == ["ok"] * size
    figure = tracemalloc.get_traced_memory()[1] / 1e6 if memory else time.process_time() - began
    tracemalloc.stop()
    return figure


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(100, scratch, memory=False)
        for name, memory in [("CPU seconds", False), ("peak MB", True)]:
            small, large = (
                min(measure(n, scratch, memory=memory) for _ in range(3)) for n in (1_000, 10_000)
            )
            print(f"{name}: {small:.2f} for 1,000 items, {large:.2f} for 10,000: {large / small:.1f} times")
