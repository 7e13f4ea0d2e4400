"""An evaluation leaves the world, and production's figures, as they were."""

import json
from pathlib import Path

import pytest
from crews import solo

from clearcrew import Journal, tool
from clearcrew.testing import ScriptedModel, call_tool

CODE = """
import threading
from crews import *
from clearcrew import Step, tool
from clearcrew.events import TaskCompletedEvent, crewai_event_bus
from clearcrew.flow import Flow, persist, start

def did(what):
    with open("done", "a") as file:
        print(what, file=file)
    return what

def make(name, **options):
    return tool(name, description=name, **options)(lambda: did(name))

def mail(output): did("mail")
def audit(output): did("audit")
def pay(ticket): return did("pay")
def shout(ticket): return ticket.upper()

@crewai_event_bus.on(TaskCompletedEvent)
def listen(source, event): did("listener")

tools = [make("refund"), make("upsert", idempotent=True), make("look", read_only=True)]
job = task("job", description="Answer {ticket}", tools=tools, callback=mail, output_file="reply.txt")
crew = Crew(name="desk", tasks=[job], memory=True, after_kickoff_callbacks=[audit])
guarded = solo(None, [make("refund", approve=True)], description="Answer {ticket}", human_input=True)
paying = Crew(tasks=[task("job", description="Answer {ticket}"), Step(pay)])
pure = Crew(tasks=[Step(shout, read_only=True)])
hidden = solo(None, [Crew(name="payer", tasks=[Step(pay)]).as_tool()], description="Answer {ticket}")

@tool(read_only=True)
def elsewhere() -> str:
    "Asks another crew, on a bare thread."
    thread = threading.Thread(target=solo(None, [make("refund")]).kickoff)
    thread.start()
    thread.join()
    return "asked"

threaded = solo(None, [elsewhere], description="Answer {ticket}")

class Paying(Flow):
    @start()
    def pay(self): return did("pay")

@persist()
class Counting(Flow):
    @start(read_only=True)
    def count(self):
        self.state["count"] = self.state.get("count", 0) + 1
        return self.state["count"]
"""


def call_everything(asked):
    if asked.turn > len(asked.tools):
        return "Settled."
    name = asked.tools[asked.turn - 1]
    return call_tool(name, **({"ticket": "x"} if name == "payer" else {}))


@pytest.fixture(autouse=True)
def model(isolated, use_model):
    Path("desk.py").write_text(CODE)
    Path("cases.csv").write_text("ticket,expect_contains\nIt broke.,settled\n")
    return use_model(ScriptedModel(call_everything))


def done():
    return Path("done").read_text().split() if Path("done").exists() else []


@pytest.fixture
def evaluate(cli):
    return lambda name, *more: json.loads(cli("eval", f"desk.py:{name}", "cases.csv", "--json", *more).stdout)


def test_only_what_is_read_only_runs_and_the_report_names_the_rest(evaluate, cli, model, sql):
    [side] = evaluate("crew")["sides"]
    assert done() == ["look"] and not Path("reply.txt").exists()
    assert side["withheld"] == dict.fromkeys(
        ["refund", "upsert", "memory", "mail", "output_file", "audit"], 1
    )
    assert side["statuses"] == {"ok": 1} and "was not carried out" in model.requests[1].last
    assert sql("SELECT tool FROM tool_calls") == [("look",)]
    assert json.loads(cli("memory", "list", "--json").stdout) == []
    assert "did not carry out: refund (1 time)" in cli("eval", "desk.py:crew", "cases.csv").stdout


def test_allow_lets_through_only_what_it_names(evaluate):
    evaluate("crew", "--allow", "refund,output_file", "--allow", "listeners")
    assert done() == ["refund", "look", "listener"] and Path("reply.txt").read_text() == "Settled."


def test_its_runs_stay_out_of_lists_and_costs(evaluate, cli, sql):
    cli("run", "desk.py:crew", "ticket=A real one.")
    [real] = Journal().runs()
    cost = cli("cost", "--since", "1d", "--json").stdout
    evaluate("crew", "--repeats", "2")
    assert Journal().runs() == [real] and real["run_id"] in cli("show", "last").stdout
    assert json.loads(cli("cost", "--since", "1d", "--json").stdout)["total"] == json.loads(cost)["total"]
    assert len(json.loads(cli("runs", "--origin", "eval", "--json").stdout)) == 2
    assert sql("SELECT origin, count(*) FROM runs GROUP BY 1 ORDER BY 1") == [("eval", 2), ("live", 1)]


@pytest.mark.parametrize(
    ("options", "refunds", "questions"),
    [
        ([], 0, 1),
        (["--approve"], 0, 1),
        (["--allow", "refund"], 0, 2),
        (["--allow", "all", "--approve"], 1, 2),
    ],
)
def test_a_call_that_needs_approval_runs_only_if_allowed_and_approved(evaluate, options, refunds, questions):
    [side] = evaluate("guarded", *options)["sides"]
    assert (done().count("refund"), side["questions"], side["statuses"]) == (refunds, questions, {"ok": 1})


@pytest.mark.parametrize("target", ["paying", "Paying"])
def test_code_whose_value_is_needed_is_refused_before_any_call(cli, model, evaluate, target):
    error = cli("eval", f"desk.py:{target}", "cases.csv", code=2).stderr
    assert "read_only=True" in error and "--allow pay" in error and not model.requests and not done()
    evaluate(target, "--allow", "pay")
    assert done() == ["pay"]


def test_a_read_only_step_runs(evaluate):
    assert evaluate("pure")["sides"][0]["statuses"] == {"ok": 1}


@pytest.mark.parametrize("target", ["hidden", "threaded"])
def test_a_nested_or_linked_crew_is_held_to_the_same_rules(evaluate, model, target):
    evaluate(target)
    assert len(model.requests) > 1 and not done() and Journal().runs() == []


def test_a_persisted_state_is_not_saved(evaluate, cli):
    Path("cases.csv").write_text("id,expect_answer\nann,1\n")
    evaluate("Counting", "--repeats", "2")
    assert cli("run", "desk.py:Counting", "id=ann").stdout.strip() == "1"


def test_a_rerun_of_a_case_is_a_trial_too(evaluate, cli, sql):
    evaluate("crew")
    [(run_id,)] = sql("SELECT run_id FROM runs")
    cli("replay", run_id, "--from", "job", "--target", "desk.py:crew")
    assert done() == ["look", "look"]


def test_crew_test_has_no_side_effect_either():
    paid = []
    refund = tool("refund", description="Refund.")(lambda: paid.append(1))
    judge = ScriptedModel(lambda asked: {"reason": "Fine.", "passed": True})
    crew = solo(ScriptedModel(call_everything), [refund])
    assert crew.test(1, judge)["sides"][0]["withheld"] == {"refund": 1} and not paid
    crew.test(1, judge, allow=["refund"])
    assert paid == [1] and Journal().runs() == []
