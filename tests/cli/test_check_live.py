import json
import re
from pathlib import Path

import pytest

from clearcrew.testing import Answer, ScriptedModel, call_tool

KEY = "sk-made-up-0123456789"
CREW = """
from clearcrew import LLM, Agent, Crew, Task
writer = Agent(role="W", goal="g", backstory="", llm=LLM({first}))
tasks = [Task(description="Write about {{topic}}.", expected_output="x", agent=writer, name=n) for n in "ab"]
crew = Crew(tasks=tasks, {more})
"""


def able(asked):
    if degrees := re.search(r"It is (\d+) degrees", asked.last):
        return f"It is {degrees[1]} degrees."
    if "get_weather" in asked.text:
        return call_tool("get_weather", city="Paris")
    return (
        '{"country": "France", "city": "Paris"}' if "capital" in asked.text else "Monday, Tuesday and so on."
    )


def outcomes(model):
    return {probe["check"]: probe["status"] for probe in model["checks"]}


def test_working_model_passes_every_check_and_leaves_no_run(cli, use_model):
    model = use_model(ScriptedModel(able))
    Path("desk.py").write_text(CREW.format(first="", more=""))
    printed = cli("check", "desk.py", "--live").stdout
    for name in ("key", "text", "tools", "typed output", "streaming"):
        assert len(re.findall(rf"^  {name} +ok\b", printed, re.M)) == 1, printed
    assert len(model.requests) == 5 and not Path(".clearcrew").exists()


def test_every_model_is_checked_alone_and_no_key_is_shown(cli):
    good, locked = (
        ScriptedModel(able),
        ScriptedModel(lambda asked: Answer(f"Incorrect API key: {KEY}", status=401)),
    )
    spare = f"LLM('spare', base_url={good.base_url!r})"
    first = f"'main', base_url={locked.base_url!r}, api_key={KEY!r}, fallbacks=[{spare}]"
    Path("desk.py").write_text(CREW.format(first=first, more="process='hierarchical', manager_llm='groq/m'"))
    done = cli("check", "desk.py", "--live", "--json", code=1)
    report = json.loads(done.stdout)
    main, fallback, manager = report["live"]["models"]
    assert (report["ok"], main["ok"], fallback["ok"], manager["ok"]) == (False, False, True, False)
    assert outcomes(main)["key"] == "failed" and outcomes(main)["tools"] == "skipped"
    assert "GROQ_API_KEY" in manager["checks"][0]["message"]
    assert KEY not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("script", "check", "status", "fix"),
    [
        (
            lambda asked: "No." if "get_weather" in asked.text else able(asked),
            "tools",
            "failed",
            "native_tools=False",
        ),
        (
            lambda asked: "Rain." if "degrees" in asked.last else able(asked),
            "tools",
            "warning",
            "chat template",
        ),
        (lambda asked: "Paris." if "capital" in asked.text else able(asked), "typed output", "failed", ""),
        (lambda asked: "", "text", "failed", "another model"),
    ],
)
def test_failure_is_named_with_its_fix(script, check, status, fix, cli, use_model):
    use_model(ScriptedModel(script))
    done = cli("check", "--live", "--json", code=int(status == "failed"))
    [model] = json.loads(done.stdout)["live"]["models"]
    [probe] = [probe for probe in model["checks"] if probe["status"] not in ("ok", "skipped")]
    assert (probe["check"], probe["status"]) == (check, status)
    assert probe["message"] and probe["fix"] and fix in probe["fix"]


def test_model_alone_needs_live(cli):
    assert "--live" in cli("check", "--model", "groq/m", code=2).stderr


def test_model_class_in_the_docs_passes_every_check(cli, use_model):
    use_model(ScriptedModel(able))
    page = (Path(__file__).parents[2] / "docs/own-models.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)).partition("\nprint(")[0]
    Path("desk.py").write_text(code + CREW.format(first="VendorModel('small', api_key='k')", more=""))
    [model] = json.loads(cli("check", "desk.py", "--live", "--json").stdout)["live"]["models"]
    assert set(outcomes(model).values()) == {"ok"} and model["usd"] > 0


def test_hosted_embedder_is_checked_too(cli, use_model):
    locked = ScriptedModel(lambda asked: Answer("No", status=401))
    use_model(ScriptedModel(able))
    more = f"memory=True, embedder=LLM('vllm/vectors', base_url={locked.base_url!r}, max_retries=0)"
    Path("desk.py").write_text(CREW.format(first="", more=more))
    _, embedder = json.loads(cli("check", "desk.py", "--live", "--json", code=1).stdout)["live"]["models"]
    assert outcomes(embedder) == {"embedding": "failed"} and "vllm/vectors" in embedder["model"]
