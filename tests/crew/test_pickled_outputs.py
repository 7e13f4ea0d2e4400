"""Results travel through caches, task queues and process pools."""

import copy
import dataclasses
import pickle
import subprocess
import sys

import pytest
from crews import agent, task
from pydantic import BaseModel

from clearcrew import LLM, Crew, Step
from clearcrew.errors import RunFailed
from clearcrew.testing import ScriptedModel

KEY = "sk-test-abcdefghijklmnop"


def typed_crew(*more):
    class Order(BaseModel):
        count: int

    def stock() -> str:
        """Counts."""
        return "7"

    clerk = agent("CLERK", ScriptedModel(lambda _: {"count": 7}, api_key=KEY), tools=[stock])
    return Crew(tasks=[task("order", agent=clerk, output_pydantic=Order, callback=lambda _: None), *more])


def test_an_output_holds_nothing_of_its_crew_and_copies_whole():
    crew = typed_crew()
    for result in crew.kickoff(), crew.tasks[0].output, crew.tasks[0].agent.kickoff("Count."):
        data = pickle.dumps(result)
        assert KEY.encode() not in data
        assert "Task(" not in repr(dataclasses.asdict(result))
        assert pickle.loads(data) == copy.deepcopy(result) == copy.copy(result) == result


def test_a_process_that_lacks_the_class_gets_the_values():
    program = (
        "import pickle, sys; r = pickle.load(sys.stdin.buffer); print(r.pydantic, r.json_dict, r['count'])"
    )
    data = pickle.dumps(typed_crew().kickoff())
    done = subprocess.run([sys.executable, "-c", program], input=data, capture_output=True, check=True)
    assert done.stdout.decode().strip() == "None {'count': 7} 7"


def test_an_error_pickles_with_the_outputs_that_it_holds():
    with pytest.raises(RunFailed) as caught:
        typed_crew(Step(lambda order: 1 / 0)).kickoff()
    data = pickle.dumps(caught.value)
    assert KEY.encode() not in data
    for twin in pickle.loads(data), copy.deepcopy(caught.value):
        assert (twin.run_id, twin.outputs) == (caught.value.run_id, caught.value.outputs)


def test_a_pickled_llm_does_not_take_the_environments_key_along(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model = ScriptedModel("Done.")
    llm = LLM("openai/m", base_url=model.base_url)
    llm.call("Go.")
    data = pickle.dumps(llm)
    assert KEY.encode() not in data
    assert pickle.loads(data).call("Go.") == "Done."


def test_a_printed_crew_shows_no_password():
    assert "hunter2" not in str(Crew(journal="postgresql://ann:hunter2@127.0.0.1/runs"))
