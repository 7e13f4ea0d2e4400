import json
import time

import pytest
from crews import BOTH, agent, desk, solo, task

from clearcrew import Agent, Crew, Journal
from clearcrew._analysis.doctor import diagnose
from clearcrew._analysis.patterns import find_patterns
from clearcrew.errors import RunFailed, RunPaused
from clearcrew.journal import JournalReader
from clearcrew.testing import Answer, ScriptedModel, call_tool, decide
from clearcrew.tools import tool

FAN = "Dust blocks the fan, so clean the vents with compressed air."
REFUND = "The duplicate payment was reversed and reaches your card on Friday."


@tool
def price(metal: str) -> str:
    """The price of a metal."""
    if metal == "gold":
        raise ConnectionError("the feed is [red]down")
    return "31"


def last():
    return diagnose(JournalReader(Journal()).find("last"))


def over_all():
    return find_patterns(JournalReader(Journal()).runs())


def ask(coworker, brief):
    return call_tool("delegate", coworker=coworker, task=brief, expected_output="Text.")


def team(lead, technician=FAN, clerk=REFUND, tools=()):
    llm = ScriptedModel({"LEAD": lead, "Technician": technician, "Clerk": clerk})
    coworkers = [
        Agent(role="Technician", goal="Diagnose laptop faults", backstory="", llm=llm),
        Agent(role="Clerk", goal="Refund charges on invoices", backstory="", llm=llm, tools=list(tools)),
    ]
    return Crew(tasks=[task("job", agent=agent("LEAD", llm, delegates_to=coworkers))])


def test_a_failed_tool_is_followed_to_the_answer_written_over_it(cli):
    llm = ScriptedModel({"FIND": [call_tool("price", metal="gold"), "About 2,000."], "WRITE": "It is 2,000."})
    Crew(tasks=[task("find", agent=agent("FIND", llm, tools=[price])), task("write", llm)]).kickoff()
    report = json.loads(cli("doctor", "--json").stdout)
    assert (report["origin"]["code"], report["outcome"]) == ("tool-error", "absorbed")
    assert [link["name"] for link in report["chain"]][:-1] == ["price", "find", "write"]
    printed = cli("doctor", "last").stdout
    assert "[red]down" in printed
    assert "tool price → task find → task write" in printed


def test_a_failure_that_ends_the_run_was_passed_up():
    with pytest.raises(RunFailed):
        solo(ScriptedModel([Answer("Invalid API key", status=401)])).kickoff()
    assert (last().origin.layer, last().outcome) == ("provider", "passed up")


def test_a_retry_that_succeeded_is_healthy():
    solo(ScriptedModel([call_tool("price"), call_tool("price", metal="tin"), "31"]), [price]).kickoff()
    report = last()
    assert (report.origin, report.outcome, report.facts) == (None, "recovered", [])


def test_what_was_put_right_is_not_the_origin_of_a_later_failure():
    script = [call_tool("price"), call_tool("price", metal="tin"), call_tool("price", metal="gold"), "31"]
    solo(ScriptedModel(script), [price]).kickoff()
    assert last().origin.code == "tool-error"
    assert [finding.code for finding in last().recovered] == ["tool-arguments"]


def test_the_failed_coworker_is_the_origin_and_not_the_lead_who_absorbed_it():
    team([ask("Technician", "Diagnose the laptop."), "All is well."], technician="").kickoff()
    origin = last().origin
    assert (origin.code, origin.agent, last().outcome) == ("empty-output", "Technician", "absorbed")


def test_of_two_failed_delegations_only_the_one_that_was_asked_again_is_put_right():
    technician = ["", "", FAN]
    lead = [
        ask("Technician", "Diagnose the laptop."),
        ask("Clerk", "Refund the charge."),
        ask("Technician", "Diagnose the laptop."),
        FAN,
    ]
    team(lead, technician, clerk="").kickoff()
    assert (last().origin.code, last().origin.agent) == ("empty-output", "Clerk")
    assert {finding.agent for finding in last().recovered} == {"Technician"}


def test_the_fix_names_the_coworker_who_has_the_missing_tool():
    reaches = [call_tool("price", metal="tin"), FAN]
    team([ask("Technician", "Diagnose the laptop."), FAN], reaches, tools=[price]).kickoff()
    assert "price is a tool of 'Clerk', not of 'Technician'" in last().origin.fix


@pytest.mark.parametrize(
    ("brief", "answer", "codes"),
    [
        ("Diagnose the laptop.", FAN, []),
        ("Please handle it.", FAN, ["vague-brief"]),
        ("Refund the second charge.", FAN, ["role-mismatch"]),
        ("Diagnose the laptop.", "Our shop opens daily at nine, except on holidays.", ["unused-output"]),
    ],
)
def test_briefs_and_their_results_raise_only_suspicions(brief, answer, codes):
    team([ask("Technician", brief), answer]).kickoff()
    assert [finding.code for finding in last().suspicions] == codes
    assert (last().status, last().facts) == ("ok", [])


@pytest.mark.parametrize(
    ("merged", "codes"), [(f"{FAN} {REFUND}", []), (REFUND, []), ("All is well.", ["lost-input"] * 2)]
)
def test_a_merge_is_suspected_only_if_a_part_stays_dropped(merged, codes):
    script = {"TECHNICAL": FAN, "BILLING": REFUND, "": [decide("technical", "billing"), merged]}
    desk(ScriptedModel(script)).kickoff({"ticket": BOTH})
    assert [finding.code for finding in last().suspicions] == codes


def test_a_paused_run_says_so_and_its_context_ages(monkeypatch):
    llm = ScriptedModel({"QUOTE": "It costs 31.", "ORDER": "Ordered."})
    crew = Crew(tasks=[task("quote", llm, human_input=True), task("order", llm)])
    with pytest.raises(RunPaused) as paused:
        crew.kickoff()
    assert "waits for a person" in last().statement
    Journal().resolve(Journal().runs()[0]["run_id"], "approve")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 48 * 3600)
    crew.kickoff(run_id=paused.value.run_id)
    assert (last().origin.code, last().origin.task) == ("stale-context", "order")


def test_a_finding_that_survives_prompts_and_models_points_at_the_design(cli):
    def run(model, description, metal):
        llm = ScriptedModel([call_tool("price", metal="gold"), "2,000"], model=model)
        solo(llm, [price], description=description).kickoff({"metal": metal})

    run("small", "Price {metal}.", "gold")
    run("large", "Price {metal}.", "bullion")
    [found] = over_all().recurring
    assert (found.runs, found.prompts, found.points_at_design) == (2, 1, False)
    run("large", "Price {metal}, with care.", "gold")
    assert "survived 2 prompts and 2 models" in cli("doctor", "--since", "7d").stdout
    [listed] = json.loads(cli("doctor", "--runs", "9", "--json").stdout)["recurring"]
    assert (listed["code"], listed["task"], listed["runs"], listed["of"]) == ("tool-error", "job", 3, 3)
    assert "No run fits" in cli("doctor", "--crew", "another").stdout
    assert "either one RUN" in cli("doctor", "last", "--runs", "2", code=2).stderr


def test_rewording_the_librarys_prompts_is_not_a_new_prompt(monkeypatch):
    for wording in "\n\nExpected output: ", "\n\nDeliver this: ":
        monkeypatch.setattr("clearcrew._prompts.EXPECTED", wording)
        solo(ScriptedModel([call_tool("price", metal="gold"), "2,000"]), [price]).kickoff()
    [found] = over_all().recurring
    assert (found.runs, found.prompts) == (2, 1)


def test_constant_and_copying_tasks_could_be_code():
    for n in range(5):
        assert not n or not over_all().could_be_code
        llm = ScriptedModel({"SAME": "fine", "COPY": f"ticket {n}", "REAL": f"reply {n}"})
        tasks = [task(name, llm, "Read {ticket}") for name in ("same", "copy", "real")]
        Crew(tasks=tasks).kickoff({"ticket": f"ticket {n}"})
    assert [pattern.finding.task for pattern in over_all().could_be_code] == ["same", "copy"]


def test_a_brief_with_the_same_words_in_another_order_does_not_put_a_failure_right():
    jobs = {"FIRST": "Convert dollars to euros", "SECOND": "Convert euros to dollars"}
    asks = [
        call_tool("delegate", coworker=who, task=job, expected_output="Text.") for who, job in jobs.items()
    ]
    model = ScriptedModel({"LEAD": [*asks, "Done."], "FIRST": Answer("no", status=400), "SECOND": "1.08"})
    lead = agent("LEAD", model, delegates_to=[agent(who, model) for who in jobs])
    assert Crew(tasks=[task("job", agent=lead)]).kickoff().status == "degraded"
    assert last().origin.code == "bad-request"
