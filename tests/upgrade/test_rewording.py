"""Runs of today's format survive new wording in every built-in prompt, and a user's edits are still noticed."""

import gzip
import json
from functools import partial

import pytest
from crews import agent, items_in, results, task
from pydantic import BaseModel, Field
from upgrade import programs, reading, rewording
from upgrade.programs import PROGRAMS

from clearcrew import LLM, Crew, Journal, _prompts, record, tool
from clearcrew.errors import RunChanged, RunPaused
from clearcrew.hooks import after_tool_call, before_llm_call, before_tool_call, clear_all_global_hooks
from clearcrew.knowledge import Memory
from clearcrew.testing import ScriptedModel, call_tool, replay
from clearcrew.tools import FetchPage, ListFiles, ReadFile

EXPECTED = json.loads(gzip.decompress((reading.FIXTURES / "expected.json.gz").read_bytes()))


@pytest.fixture
def reword(monkeypatch):
    yield lambda: rewording.reword_prompts(monkeypatch.setattr)
    clear_all_global_hooks()


def test_the_rewording_changes_every_prompt(reword):
    before = {name: wording for name, wording in vars(_prompts).items() if name.isupper()}
    reword()
    assert [name for name, wording in before.items() if getattr(_prompts, name) == wording] == ["COWORKER"]


# The release let another call make up for a failed one, and let a cut or a compaction pass.
DEGRADED_TODAY = {
    "delegation": ["absorbed-failure"],
    **{name: ["tool-result"] for name in ("tools", "approval_after_tool_errors", "redacted_input")},
    **{name: [] for name in ("compaction", "approval_after_compaction")},
}


# It also said nothing of an unmarked triage, or of a task that follows the answer and did not run.
OMITS_TODAY = "hierarchical", "batch_sent_back", "approval_in_delegation"


def as_judged_today(name, outcome):
    if name in OMITS_TODAY and "status" in outcome:
        return outcome | {"findings": ["dropped-answer"]}
    if name not in DEGRADED_TODAY or "status" not in outcome:
        return outcome
    return outcome | {"status": "degraded", "findings": sorted(outcome["findings"] + DEGRADED_TODAY[name])}


@pytest.mark.parametrize("name", [name for name, program in PROGRAMS.items() if program.status != "crashed"])
def test_run_goes_on_and_replays_after_rewording(name, reword, monkeypatch):
    program = PROGRAMS[name]
    expected = EXPECTED[program.journal]["runs"][name]
    for decorator in ("start", "listen", "router"):  # the upgrade step, which new runs of a flow need
        monkeypatch.setattr(programs, decorator, partial(getattr(programs, decorator), idempotent=True))
    if program.journal == "memory":
        Memory().add(programs.NOTE, scope="ada")
    with monkeypatch.context() as writing:
        writing.setenv("UPGRADE_WRITING", "1")
        if name == "approval_with_memory":  # it recalls what this run leaves
            reading.write_run("knowledge_and_memory")
            reading.take_activity()
        reading.write_run(name)
    run_id, written = Journal().runs(1)[0]["run_id"], reading.take_activity()
    reword()
    if program.has_run_id:
        resumed = reading.resume(name, run_id)
        assert not set(resumed["activity"]) & set(written)
        assert resumed["outcome"] == as_judged_today(name, expected["resumed"]["outcome"])
    assert reading.replay_offline(name, run_id) == as_judged_today(name, expected["replayed"])
    flow_methods = "gather", "publish", "schedule", "close"  # a replay runs them again
    assert set(reading.take_activity()) <= {f"effect: {method}" for method in flow_methods}


def refund(order: int):
    """Refund an order."""
    return "refunded"


def test_conversation_under_way_keeps_its_wording_and_a_new_one_gets_todays(reword):
    model = ScriptedModel(
        {"CLERK": [call_tool("missing"), call_tool("refund", order=7), "Done."], "": "Sent."}
    )
    clerk = agent("CLERK", model, tools=[tool(refund, approve=True)])
    crew = Crew(tasks=[task("pay", agent=clerk), task("mail", model)])
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="run")
    before = model.requests[-1].messages
    reword()
    Journal().resolve("run", "approve")
    crew.kickoff(run_id="run")
    continued, new = model.requests[2:]
    assert continued.messages[: len(before)] == before
    assert _prompts.EXPECTED in new.text and _prompts.EXPECTED not in continued.text
    assert replay(crew, "run").raw == "Sent."


def test_format_1_conversation_keeps_its_wording(reword, tmp_path, monkeypatch, sql):
    monkeypatch.setenv("CLEARCREW_JOURNAL", reading.copy_journal("unfinished", tmp_path))
    name = "approval_already_answered"
    seen = "SELECT call, role, content FROM seen WHERE run_id = ? AND position < 2 ORDER BY call, position"
    first = [row[1:] for row in sql(seen, name)[:2]]
    calls = len(sql(seen, name))
    reword()
    reading.resume(name, name)
    assert [row[1:] for row in sql(seen, name)[calls : calls + 2]] == first


class Label(BaseModel):
    label: str


class DescribedLabel(BaseModel):
    label: str = Field(description="One word.")


def desk(model, *, look="Look up an order.", llm=None, **options):
    options = {"guardrail": "Be polite.", "reads": [], **options}
    clerk = agent("CLERK", llm or model, tools=[tool(refund, description=look), ListFiles(".")])
    return Crew(tasks=[task("answer", agent=clerk, **options)])


def desk_model(**settings):
    def answer(asked):
        if "passed" in json.dumps(asked.schema):
            return {"feedback": "", "passed": True}
        return call_tool("refund", order=7) if asked.turn == 1 else {"label": "done"}

    return ScriptedModel(answer, **settings)


EDITS = {
    "a tool's description": lambda model: desk(model, look="Find an order."),
    "a guardrail's rule": lambda model: desk(model, guardrail="Be brief."),
    "the inputs that a task reads": lambda model: desk(model, reads=["ticket"]),
    "markdown": lambda model: desk(model, markdown=True),
    "the output's type": lambda model: desk(model, output_pydantic=DescribedLabel),
    "the model": lambda model: desk(model, llm=desk_model(model="other")),
    "a setting": lambda model: desk(model, llm=desk_model(temperature=0.5)),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_edit_is_noticed_although_the_wording_has_changed_too(edit, reword):
    model = desk_model()
    run_id = desk(model).kickoff({"ticket": "Late."}).run_id
    reword()
    assert replay(desk(model), run_id).status == "ok"
    with pytest.raises(RunChanged):
        replay(edit(model), run_id)


def test_the_difference_shown_is_the_users_and_not_the_librarys(reword):
    model = desk_model()
    run_id = desk(model).kickoff({"ticket": "Late."}).run_id
    reword()
    with pytest.raises(RunChanged, match=r"Be \[-polite-\]\{\+brief\+\}"):
        replay(desk(model, guardrail="Be brief."), run_id)


def test_a_built_in_tools_description_may_change(monkeypatch):
    model = desk_model()
    run_id = desk(model).kickoff({"ticket": "Late."}).run_id
    crew = desk(model)
    crew.tasks[0].agent.tools[1].description = "Name the files of a folder."
    monkeypatch.setattr(ListFiles.model_fields["description"], "default", "Name the files of a folder.")
    assert replay(crew, run_id).status == "ok"


def clerk_with(*tools, limit=1000, **options):
    tools = [tool(refund, description="Refund.", max_result_chars=limit), *tools]
    return Crew(tasks=[task("answer", agent=agent("CLERK", desk_model(), tools=tools, **options))])


def with_blocked_tools(crew):
    before_tool_call(lambda context: False)
    return crew


# Each of these changes the prompt only through text that the library writes.
OPTION_EDITS = {
    "a built-in tool's description": lambda edited: clerk_with(ListFiles(".", description=f"List {edited}")),
    "a built-in tool's file": lambda edited: clerk_with(ReadFile(".", path="b.txt" if edited else "a.txt")),
    "a built-in tool's address": lambda edited: clerk_with(FetchPage(f"http://127.0.0.1/{edited}")),
    "a result is cut": lambda edited: clerk_with(limit=2 if edited else 1000),
    "a result is no longer cut": lambda edited: clerk_with(limit=1000 if edited else 2),
    "a result is cut elsewhere": lambda edited: clerk_with(limit=3 if edited else 2),
    "max_iter": lambda edited: clerk_with(max_iter=1 if edited else 5),
    "a hook blocks a tool": lambda edited: with_blocked_tools(clerk_with()) if edited else clerk_with(),
}


@pytest.mark.parametrize("build", OPTION_EDITS.values(), ids=OPTION_EDITS)
def test_option_that_changes_what_the_model_is_told_is_noticed(build, reword):
    run_id = build(edited=False).kickoff().run_id
    reword()
    assert replay(build(edited=False), run_id).status in ("ok", "degraded")
    with pytest.raises(RunChanged):
        replay(build(edited=True), run_id)


def hook_prompt(suffix):
    @before_llm_call
    def extend(context):
        if context.iterations == 0:
            context.messages[-1]["content"] += suffix


def hook_result(suffix):
    after_tool_call(lambda context: context.tool_result + suffix)


@pytest.mark.parametrize("add_hook", [hook_prompt, hook_result])
def test_hooks_words_count_as_the_users(add_hook, reword):
    model = desk_model()
    add_hook(" In French.")
    run_id = desk(model).kickoff({"ticket": "Late."}).run_id
    reword()
    assert replay(desk(model), run_id).status == "ok"
    clear_all_global_hooks()
    add_hook(" In German.")
    with pytest.raises(RunChanged, match="German"):
        replay(desk(model), run_id)


@pytest.mark.parametrize("was_split", [False, True])
def test_batch_is_split_as_it_was_whatever_the_wording_now_weighs(was_split, monkeypatch):
    short, long = _prompts.EACH_ITEM, _prompts.EACH_ITEM * 100
    model = ScriptedModel(lambda asked: results((n, "ok") for n in items_in(asked)), context_window=1000)
    crew = Crew(tasks=[task("label", model, for_each="rows")])
    monkeypatch.setattr(_prompts, "EACH_ITEM", long if was_split else short)
    run_id = crew.kickoff({"rows": ["a", "b"]}).run_id
    assert len(model.requests) == (2 if was_split else 1)
    monkeypatch.setattr(_prompts, "EACH_ITEM", short if was_split else long)
    assert replay(crew, run_id).items == ["ok", "ok"]


def test_typed_call_is_not_paid_for_again(reword):
    model = ScriptedModel({"": lambda asked: {"label": "fees"}})

    def job():
        with record("job", run_id="run"):
            return LLM.call(model, "Label this.", response_model=Label)

    first = job()
    reword()
    assert job() == first and len(model.requests) == 1
