import os
from pathlib import Path

import pytest
from crews import results

from clearcrew.testing import ScriptedModel

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends signals")


@pytest.mark.parametrize("rule", ["for_each='words'", "guardrail=lambda output: ('A' in output.raw, None)"])
def test_served_resume_asks_again_for_what_failed_the_run(service, use_model, rule):
    reply = "nothing"
    use_model(ScriptedModel(lambda asked: reply))
    Path("job.py").write_text(f"from crews import *\ncrew = solo(None, description='On {{topic}}', {rule})")
    server = service("serve", "job.py", "--port", 0).ready()
    inputs = {"topic": "tides"} | ({"words": ["a"]} if "for_each" in rule else {})
    run = server.ask("POST", "/runs?wait=60", {"inputs": inputs}, status=202)
    assert (run["status"], run["tasks"]) == ("failed", {})
    reply = results([(0, "A")])
    assert server.ask("POST", f"/runs/{run['run_id']}/resume?wait=60")["status"] == "ok"
