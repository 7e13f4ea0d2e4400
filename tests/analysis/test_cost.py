import json

import pytest
from crews import BOTH, agent, desk, desk_model, solo, task
from hypothesis import given, strategies as st

from clearcrew import LLM, Agent, Budget, Crew, Journal
from clearcrew._analysis.cost import apportion, measure_cost
from clearcrew.journal import JournalReader
from clearcrew.testing import Answer, ScriptedModel, _server, call_tool


def cost_of(run="last"):
    return measure_cost([JournalReader(Journal()).find(run)])


def look(n: int) -> str:
    """Look up a page."""
    return f"Page {n}. " * 100


def rewrite_usage(monkeypatch, change):
    completion = _server._completion
    monkeypatch.setattr(_server, "_completion", lambda *given: change(completion(*given)))


def test_every_breakdown_adds_up_to_the_runs_usage():
    usage = desk(desk_model()).kickoff({"ticket": BOTH}).token_usage
    report = cost_of()
    for rows in [[report.total], report.by_agent, report.by_task, report.by_model, report.by_purpose]:
        assert sum(sum(row.input_split.values()) for row in rows) == usage.prompt_tokens > 0
        assert sum(row.input_tokens for row in rows) == usage.prompt_tokens
        assert sum(row.output_tokens for row in rows) == usage.completion_tokens
        assert sum(row.calls for row in rows) == usage.successful_requests


@given(st.integers(0, 10**9), st.dictionaries(st.text(max_size=2), st.integers(1, 10**7), min_size=1))
def test_shares_add_up_and_are_within_a_token_of_exact(total, weights):
    shares = apportion(total, weights)
    assert sum(shares.values()) == total
    whole = sum(weights.values())
    assert all(abs(shares[name] * whole - total * weight) < whole for name, weight in weights.items())


def test_input_is_split_by_where_it_came_from():
    model = ScriptedModel({"FIRST": "word " * 800, "SECOND": [call_tool("look", n=1), "Done."]})
    second = task("second", agent=agent("SECOND", model, tools=[look]), reads=[])
    Crew(tasks=[task("first", model, "Read {text}"), second]).kickoff({"text": "long " * 800})
    first, second = (row.input_split for row in sorted(cost_of().by_task, key=lambda row: row.name))
    assert max(first, key=first.get) == "input"
    assert first["tools"] == first["context"] == first["history"] == 0
    assert second["context"] > second["history"] > second["tools"] > 0


def test_a_conversation_repeats_all_but_its_last_prompt_and_is_read_once(monkeypatch, sql):
    model = ScriptedModel([*(call_tool("look", n=n) for n in range(60)), "Done."])
    job = task("job", agent=agent("JOB", model, tools=[look], max_iter=70))
    Crew(tasks=[job], budget=Budget(calls=70)).kickoff()
    record, read = JournalReader(Journal()).find("last"), []
    text = record.text
    monkeypatch.setattr(record, "text", lambda n: read.append(n) or text(n))
    total = measure_cost([record]).total
    [(last,)] = sql("SELECT max(input_tokens) FROM model_calls")
    assert total.input_tokens - total.repeated_tokens == pytest.approx(last, rel=0.05)
    assert len(read) < 5 * 61


def test_retries_and_corrections_are_set_apart(no_pauses, sql, cli):
    solo(ScriptedModel([Answer("busy", status=503), "", "Done."], price=(1, 2))).kickoff()
    report = cost_of()
    [(corrected,)] = sql("SELECT input_tokens FROM model_calls WHERE purpose = 'correction'")
    assert (report.retries.calls, report.retries.input_tokens) == (1, None)
    assert (report.corrections.calls, report.corrections.input_tokens) == (1, corrected)
    total = report.total
    assert total.usd == pytest.approx((total.input_tokens + 2 * total.output_tokens) / 1e6)
    assert f"{total.input_tokens}+ in" in cli("cost").stdout


def test_cached_tokens_are_those_that_the_provider_reported(monkeypatch):
    cached = {"prompt_tokens_details": {"cached_tokens": 7}}
    rewrite_usage(monkeypatch, lambda reply: reply | {"usage": reply["usage"] | cached})
    usage = solo(ScriptedModel("Done.")).kickoff().token_usage
    assert cost_of().total.cached_tokens == usage.cached_prompt_tokens == 7


def test_unknown_usage_is_never_zero(monkeypatch, cli):
    known = solo(ScriptedModel("Done.")).kickoff().run_id
    rewrite_usage(monkeypatch, lambda reply: reply | {"usage": {"total_tokens": 0}})
    solo(ScriptedModel("Done.")).kickoff()
    total = cost_of().total
    assert {
        total.input_tokens,
        total.usd,
        total.repeated_tokens,
        *total.input_split.values(),
    } == {None}
    assert "unknown in, unknown out · cost unknown" in cli("cost").stdout
    assert {row["change"] for row in json.loads(cli("cost", "--vs", known, "--json").stdout)["growth"]} == {
        None
    }


def test_three_paragraphs_in_a_backstory_are_named_as_the_cause(cli):
    def run(backstory):
        model = ScriptedModel("Done.")
        writer = Agent(role="Writer", goal="Write", backstory=backstory, llm=model)
        return Crew(tasks=[task("plan", model), task("write", agent=writer)]).kickoff().run_id

    before = run("You write.")
    after = run(
        "You write." + "\n\nYou spent years at a newspaper, and check each fact twice before print." * 3
    )
    assert "What grew most: the role text of Writer" in cli("cost", after, "--vs", before).stdout
    report = json.loads(cli("cost", after, "--vs", before, "--json").stdout)
    rise = report["total"]["input_tokens"] - report["vs"]["total"]["input_tokens"]
    assert sum(row["change"] for row in report["growth"]) == rise


def test_a_period_sums_its_runs(cli, use_model):
    model = use_model(ScriptedModel("Done."))
    runs = [Crew(name=name, tasks=[task("job", model)]).kickoff().run_id for name in ("a", "b")]
    LLM().call("Hello")
    total = json.loads(cli("cost", "--since", "7d", "--json").stdout)["total"]
    assert total["input_tokens"] + total["output_tokens"] == model.billed
    assert (
        json.loads(cli("cost", "--since", "2020-01-01", "--crew", "b", "--json").stdout)["runs"] == runs[1:]
    )
    assert "No run" in cli("cost", "--until", "1d").stderr


def test_a_name_cannot_steer_the_terminal(cli):
    Crew(tasks=[task("job", agent=agent("[red]\x1b[2J", ScriptedModel("Done.")))]).kickoff()
    printed = cli("cost").stdout
    assert "[red]\\x1b[2J" in printed
    assert "estimate" in printed
    assert "1 call had no price" in printed


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--since soon", "such as 12h"),
        ("last --since 1d", "either a run"),
        ("--since 1d --until 2d", "later"),
    ],
)
def test_a_bad_period_is_explained(cli, arguments, said):
    assert said in cli("cost", *arguments.split(), code=2).stderr
