"""A whole run on a real model. It is too small to choose well, so this checks what the library guarantees."""

import json

import pytest

from clearcrew import LLM, Agent, Crew, Process, Task

pytest.importorskip("xllamacpp")

MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"
JOBS = {"cooking": "Answer this question about food", "travel": "Answer this question about a journey"}


@pytest.mark.real_model
@pytest.mark.timeout(900)  # the first run downloads and converts the model
def test_a_real_managers_decision_is_enforced_and_recorded(sql):
    llm = LLM(MODEL, max_tokens=200)
    agent = Agent(role="Adviser", goal="Give short advice", backstory="You are practical.", llm=llm)
    tasks = [
        Task(name=name, description=job + ": {question}", expected_output="One sentence.", agent=agent)
        for name, job in JOBS.items()
    ]
    crew = Crew(agents=[agent], tasks=tasks, process=Process.hierarchical, manager_llm=llm)

    result = crew.kickoff({"question": "How long should I boil an egg?"})

    decisions = [json.loads(text) for (text,) in sql("SELECT output FROM spans WHERE kind = 'decision'")]
    chosen = {name for decision in decisions for name in decision["run"]}
    assert chosen
    assert decisions[-1]["then"] == "finish"
    assert {task for (task,) in sql("SELECT task FROM model_calls WHERE task IS NOT NULL")} == chosen
    assert set(result.skipped) == JOBS.keys() - chosen
    assert "egg" in result.raw.lower()

    usage = sql("SELECT input_tokens, output_tokens FROM model_calls")
    assert all(read > 0 and written > 0 for read, written in usage)
    assert result.token_usage.total_tokens == sum(map(sum, usage))
