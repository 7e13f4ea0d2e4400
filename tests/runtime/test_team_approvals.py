"""Approvals for a team: a rule for which calls need one, the list of all that waits, expiry and cancelling."""

import getpass
import json
import re
import time
from datetime import timedelta
from functools import partial
from types import SimpleNamespace

import pytest
from crews import codes, solo
from pydantic import BaseModel

from clearcrew import Crew, Journal, Step, current, tool
from clearcrew.errors import RunPaused, SetupError
from clearcrew.testing import ScriptedModel, call_tool, replay
from clearcrew.tools import AskUser, BaseTool
from clearcrew.tools._adapters import SchemaTool

DAY = 86400


def echo(asked):
    return f"Heard: {asked.last}"


def refunder(paid=None, **options):
    @tool(**options)
    def refund(amount: int, currency: str = "USD"):
        (paid if paid is not None else []).append(amount)
        return "refunded"

    return refund


def crew_with(refund, journal=None, **arguments):
    call = call_tool("refund", **arguments or {"amount": 80})
    model = ScriptedModel(lambda asked: call if asked.turn == 1 else echo(asked))
    return Crew(tasks=solo(model, [refund]).tasks, journal=journal)


def pause(crew, run_id="r", **labels):
    with pytest.raises(RunPaused) as paused:
        crew.kickoff(run_id=run_id, **labels)
    return paused.value


def asks(refund, **arguments):
    try:
        crew_with(refund, **arguments).kickoff()
    except RunPaused:
        return True
    return False


def around(inner):
    return Crew(tasks=[Step(lambda: inner.kickoff(session="inner").raw, name="inner", read_only=True)])


@pytest.fixture
def let_pass(monkeypatch):
    """Moves the clock by which deadlines are judged."""

    def let_pass(seconds):
        later = SimpleNamespace(time=lambda: time.time() + seconds)
        for module in ("_decisions", "journal._waiting"):
            monkeypatch.setattr(f"clearcrew.{module}.time", later)

    return let_pass


# A function as `approve`


async def is_large(amount):
    return amount > 50


class ByMethod(BaseTool):
    name: str = "refund"
    description: str = "Pay back."
    limit: int = 50

    def approve(self, amount):
        return amount > self.limit

    def _run(self, amount: int):
        return "refunded"


class Amount(BaseModel):
    amount: int
    currency: str = "USD"


class ByAttribute(BaseTool):
    name: str = "refund"
    description: str = "Pay back."
    args_schema: type[BaseModel] = Amount
    approve = lambda amount, currency: amount > 50 and currency == "USD"  # noqa: E731

    def _run(self, **arguments):
        return "refunded"


class BySchema(SchemaTool):
    name: str = "refund"
    description: str = "Pay back."
    parameters: dict = {"properties": {"amount": {"type": "integer"}, "limit": {"default": 50}}}  # noqa: RUF012

    def _run(self, /, **arguments):
        return "refunded"


class Shop:
    limit = 50

    @tool(approve=lambda self, amount: amount > self.limit)
    def refund(self, amount: int):
        return "refunded"


@pytest.mark.parametrize(
    "make",
    [
        lambda: refunder(approve=lambda amount: amount > 50),
        lambda: refunder(approve=is_large),
        lambda: refunder(approve=lambda amount, /, limit=50: amount > limit),
        lambda: refunder(approve=lambda **call: call == {"amount": 80, "currency": "USD"}),
        lambda: tool(refunder(approve=is_large), name="refund", timeout=5),
        lambda: tool(
            partial(
                refunder(approve=lambda amount, currency: (amount, currency) == (80, "EUR")), currency="EUR"
            )
        ),
        ByMethod,
        lambda: ByMethod(limit=1000).model_copy(update={"limit": 50}),
        ByAttribute,
        lambda: BySchema(approve=lambda amount, limit: amount > limit),
        lambda: Shop().refund,
    ],
)
def test_only_the_calls_that_the_function_picks_need_approval(make):
    assert not asks(make(), amount="20")
    assert asks(make(), amount="80")


def test_a_tool_made_of_another_tools_method_always_asks():
    assert asks(tool(ByMethod()._run, name="refund"), amount=20)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"approve": lambda amout: True}, "takes 'amout'.*Did you mean 'amount'"),
        ({"approve": lambda amout=0: True}, "Did you mean 'amount'"),
        ({"approve": lambda call: True}, "has only 'amount'"),
        ({"approve": lambda *args: True}, "by name"),
        ({"expires_after": 60}, "asks nobody"),
        ({"approve": True, "expires_after": 0}, "more than 0"),
        ({"approve": True, "expires_after": float("inf")}, "ten years"),
    ],
)
def test_options_that_cannot_work_are_refused_before_any_call(options, said):
    model = ScriptedModel("Done.")
    with pytest.raises(SetupError, match=said):
        solo(model, [refunder(**options)]).kickoff()
    assert not model.requests


def test_a_function_under_another_librarys_name_is_refused():
    class Refund(ByAttribute):
        def needs_approval(self, amount):
            return True

    with pytest.raises(SetupError, match="Did you mean 'approve'"):
        Refund()


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        (lambda: None, "it returned None"),
        (lambda: 0, "it returned int"),
        (lambda: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_function_without_a_verdict_asks_a_person(rule, reason, sql):
    crew = crew_with(refunder(paid := [], approve=rule))
    pause(crew)
    assert paid == []
    assert reason in sql("SELECT reason FROM spans WHERE kind = 'code'")[0][0]
    Journal().resolve("r", "approve")
    result = crew.kickoff(run_id="r")
    assert (paid, result.status, codes(result)) == ([80], "ok", ["tool-error"])


def test_the_verdict_is_made_once_and_stands_on_resume():
    seen, paid = [], []

    def rule(amount):
        seen.append(current().run_id)
        return len(seen) > 1

    crew = solo(
        ScriptedModel([call_tool("refund", amount=5), "Done."]),
        [refunder(paid, approve=rule)],
        human_input=True,
    )
    pause(crew)
    Journal().resolve("r", "approve")
    crew.kickoff(run_id="r")
    Journal().save("r", "saved.db")
    assert replay(crew, "saved.db").raw == "Done."
    assert (seen, paid) == (["r"], [5])


def test_a_question_stands_when_the_tool_is_given_a_function():
    pause(crew_with(refunder(approve=True)))
    pause(crew_with(refunder(approve=lambda: False)))


def test_a_call_that_needs_no_approval_is_not_repeated_when_the_model_is_asked_again():
    call, paid = call_tool("refund", amount=20), []
    model = ScriptedModel([call, "Hm.", call, "Done."])
    guardrail = lambda output: (output.raw == "Done.", output.raw)  # noqa: E731
    solo(model, [refunder(paid, approve=is_large)], guardrail=guardrail).kickoff()
    assert paid == [20]
    assert "carried out already" in model.requests[-1].last


# All that waits


def test_one_list_has_all_that_waits_oldest_first(cli):
    assert Journal().waiting() == []
    asking = solo(ScriptedModel([call_tool("ask_user", question="Which?")]), [AskUser()])
    pause(crew_with(refunder(approve=True)), "b", session="ann", metadata={"team": "eu", "user": 1})
    crew_with(refunder()).kickoff(run_id="done")
    pause(asking, "a", session="bob", metadata={"team": "us"})
    pause(around(crew_with(refunder(approve=True))), "outer")
    entries = Journal().waiting()
    assert [(e["run_id"], e["for"], e["session"], e["metadata"], e["expires_at"]) for e in entries] == [
        ("b", "approval", "ann", {"team": "eu", "user": 1}, None),
        ("a", "answer", "bob", {"team": "us"}, None),
        ("outer", "approval", None, {}, None),
    ]
    assert Journal().waiting(session="bob") == Journal().waiting("a") == entries[1:2]
    assert Journal().waiting(metadata={"team": "eu"}) == entries[:1]
    assert Journal().waiting(session="bob", metadata={"team": "eu"}) == []
    assert json.loads(cli("waiting", "--json", "--metadata", "team=eu").stdout) == entries[:1]
    assert f"clearcrew resolve a --span {entries[1]['span_id'][:8]} --answer TEXT" in cli("waiting").stdout

    assert Journal().cancel("outer")
    cli("cancel", "a")
    cli("resolve", "b", "--approve")
    assert Journal().waiting() == []
    assert not Journal().cancel("done")


def test_a_crashed_runs_effect_in_doubt_is_listed_until_the_run_is_cancelled(tmp_path, cli):
    (tmp_path / "crew.py").write_text(
        "import os\nfrom clearcrew import Crew, Step\ncrew = Crew(tasks=[Step(lambda: os._exit(9), name='pay')])"
    )
    cli("run", "crew.py", "--run-id", "r", code=9)
    assert [(entry["run_id"], entry["for"]) for entry in Journal().waiting()] == [("r", "doubt")]
    assert Journal().cancel("r")
    assert Journal().waiting() == []


def test_who_decided_is_on_record(cli, sql):
    for run_id in "ab":
        pause(crew_with(refunder(approve=True)), run_id)
    with pytest.raises(SetupError, match="by is a name"):
        Journal().resolve("a", "approve", by="dana\nroot")
    Journal().resolve("a", "deny", "Too much", by="dana")
    cli("resolve", "b", "--approve")
    reasons = [
        reason for (reason,) in sql("SELECT reason FROM spans WHERE kind = 'approval' ORDER BY run_id")
    ]
    assert [re.fullmatch(r"a person's decision: (.*), at \S+Z", reason)[1] for reason in reasons] == [
        "deny, by dana",
        f"approve, by {getpass.getuser()}",
    ]


def test_a_name_is_not_stored_unseen_by_the_runs_hook():
    pause(crew_with(refunder(approve=True), Journal(redact=str)))
    with pytest.raises(SetupError, match="must see this name"):
        Journal().resolve("r", "approve", by="dana@shop.com")


# Expiry


@pytest.mark.parametrize("look", ["waiting", "one", "resolve", "resume", "sweep"])
@pytest.mark.parametrize("is_linked", [False, True])
def test_a_call_that_nobody_approves_in_time_is_denied(look, is_linked, let_pass, sql):
    journal = Journal(redact=lambda text: re.sub(r"\d{4}-\d\d-\d\d", "[date]", text))
    crew = crew_with(refunder(paid := [], approve=True, expires_after=timedelta(days=1)))
    crew = Crew(tasks=(around(crew) if is_linked else crew).tasks, journal=journal)
    pause(crew)
    [entry] = journal.waiting()
    assert entry["expires_at"][:10] > entry["asked_at"][:10]
    let_pass(DAY - 600)
    pause(crew)
    assert journal.waiting() == [entry]

    let_pass(DAY + 1)
    if look == "resolve":
        with pytest.raises(SetupError, match="has expired"):
            journal.resolve("r", "approve")
    elif look == "sweep":
        journal._expire_questions()
    elif look != "resume":
        assert journal.waiting("r" if look == "one" else None) == []
    if look != "resume":
        reason = f"no answer in time: deny, by expiry, at {entry['expires_at']}"
        assert sql("SELECT reason FROM spans WHERE kind = 'approval'") == [(reason,)]
    assert "Nobody approved this call in time" in crew.kickoff(run_id="r").raw
    assert paid == []


def test_an_approval_in_time_holds_however_late_the_run_is_resumed(let_pass):
    crew = crew_with(refunder(paid := [], approve=True, expires_after=60))
    pause(crew)
    Journal().resolve("r", "edit", {"amount": 7})
    let_pass(DAY)
    crew.kickoff(run_id="r")
    assert paid == [7]


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_submitted_run_rejoins_its_queue_when_its_question_expires(is_linked, let_pass):
    crew = solo(ScriptedModel([call_tool("ask_user", question="Which?")]), [AskUser(expires_after=60)])
    pause(around(crew) if is_linked else crew)
    journal = Journal()
    journal._store.query("UPDATE _runs SET queue = 'desk' WHERE run_id = 'r'")
    journal._expire_questions()
    assert [run["run_id"] for run in journal.runs(status="queued")] == []
    let_pass(61)
    journal._expire_questions()
    assert [run["run_id"] for run in journal.runs(status="queued")] == ["r"]
