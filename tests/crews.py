"""Crews and scripts that many tests share."""

import json
import re
import runpy
from pathlib import Path

from clearcrew import Agent, Crew, Task
from clearcrew.testing import ScriptedModel, decide

EXAMPLES = Path(__file__).parents[1] / "examples"
HOT, TWICE = "My laptop overheats.", "I was charged twice."
BOTH = f"{HOT} {TWICE}"


def agent(role, llm=None, **more):
    return Agent(role=role, goal="Do well", backstory="You are careful.", llm=llm, **more)


def task(name, llm=None, description=None, **more):
    """A task whose agent's role is its name, in capitals, which makes a key for a script."""
    more.setdefault("agent", agent(name.upper(), llm))
    return Task(name=name, description=description or f"Do the {name}.", expected_output="Text.", **more)


def solo(llm, tools=(), **more):
    """A crew of one task."""
    return Crew(tasks=[task("job", agent=agent("JOB", llm, tools=list(tools)), **more)])


def teams_for(text):
    return [team for team, word in [("technical", "overheats"), ("billing", "charged")] if word in text]


def desk_model(manager=lambda asked: decide(*teams_for(asked.text))):
    def manage(asked):
        if not asked.is_decision:
            return f"Merged: {asked.last}"
        if isinstance(manager, list):
            return manager[asked.turn - 1]
        return manager(asked)

    return ScriptedModel(
        {"TRIAGE": "a label", "TECHNICAL": "Clean the fan.", "BILLING": "We will refund you.", "": manage}
    )


def desk(llm, **more):
    tasks = [task(name, llm, f"Do the {name} for: {{ticket}}") for name in ("triage", "technical", "billing")]
    return Crew(
        agents=[t.agent for t in tasks], tasks=tasks, process="hierarchical", **{"manager_llm": llm} | more
    )


def asked_of(model, role):
    return [asked for asked in model.requests if asked.system.startswith(f"You are {role}.")]


def codes(outcome):
    return [finding.code for finding in outcome.findings]


def items_in(asked):
    """The items of a batch, by id."""
    found = re.findall(r'<(item\S*) id="(\d+)">\n(.*?)\n</\1>', asked.text, re.DOTALL)
    return {int(n): text for _, n, text in found}


def results(pairs):
    return {"items": [{"id": n, "result": result} for n, result in pairs]}


def example(name):
    """The variables of an example's crew.py."""
    return runpy.run_path(str(EXAMPLES / name / "crew.py"))


def example_of(schema, root):
    """The plainest value that fits a schema."""
    if "$ref" in schema:
        return example_of(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if options := schema.get("anyOf"):
        return example_of(options[0], root)
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: example_of(member, root) for name, member in schema.get("properties", {}).items()}
    if schema.get("type") == "array":
        return [example_of(schema["items"], root)]
    return {"integer": 1, "number": 1.0, "boolean": True}.get(schema.get("type"), "text")


def any_reply(asked):
    if not asked.schema:
        return "A reply."
    value = example_of(asked.schema, asked.schema)
    if ids := re.findall(r'<item\S* id="(\d+)">', asked.text):
        value = {"items": [value["items"][0] | {"id": int(n)} for n in ids]}
    return json.dumps(value)
