"""A kickoff that only its journal or session keeps out of a run is as safe as one that joins the run."""

import contextlib

import pytest
from crews import task

from clearcrew import Budget, Crew, Journal, Step, current, record, tool
from clearcrew._runtime.config import TrialRules, override_runs
from clearcrew.errors import BudgetExceeded, RunChanged, RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow, start
from clearcrew.testing import Answer, ScriptedModel, call_tool

DOWN = Answer(status=401)
SECRET = "a weak heart"
journals = pytest.mark.parametrize("journal", [None, "bank.db"])


class Bank:
    """A crew that pays, and then gives each of `endings` in turn."""

    def __init__(self, journal, *endings, error=None, approve=False, **more):
        self.paid, endings = [], list(endings)

        @tool(approve=approve)
        def pay() -> str:
            """Pay."""
            self.paid.append(1)
            if error:
                raise error
            return "sent"

        def reply(asked):
            return call_tool("pay") if asked.turn == 1 else endings.pop(0) if endings else "Paid."

        self.model = ScriptedModel(reply)
        job = task("job", self.model, tools=[pay], description="{order}")
        self.crew = Crew(name="bank", tasks=[job], journal=journal, **more)

    def kickoff(self, **more):
        return self.crew.kickoff({"order": "Pay Ann."}, **more).raw


def around(function, *tasks, **more):
    return Crew(tasks=[Step(function, name="ask", idempotent=True), *tasks], **more)


def desk(bank, *orders):
    """A task whose agent gives the bank each order, and then answers."""
    calls = [call_tool("bank", order=order) for order in orders]
    model = ScriptedModel(lambda asked: calls[asked.turn - 1] if asked.turn <= len(calls) else "Done.")
    return task("desk", model, tools=[bank.crew.as_tool(description="Pays.")])


def failing_once():
    return task("report", ScriptedModel([DOWN, "Reported.", "Reported."]))


def holds(text):
    return bool(Journal().sql("SELECT 1 FROM _texts WHERE text LIKE ?", [f"%{text}%"])) or any(
        text in str(row)
        for table in ("findings", "runs", "spans")
        for row in Journal().sql(f"SELECT * FROM {table}")
    )


@pytest.mark.parametrize(("journal", "labels"), [("bank.db", {}), ("memory", {}), (None, {"session": "ann"})])
def test_code_that_tries_again_pays_once(journal, labels):
    bank = Bank(journal, DOWN, DOWN)

    def ask():
        for _ in range(3):
            with contextlib.suppress(RunFailed):
                return bank.kickoff(**labels)
        return None

    result = around(ask).kickoff(run_id=f"retry-{journal}")
    assert (result.raw, result.status, bank.paid) == ("Paid.", "ok", [1])


def test_one_sessions_payment_does_not_stand_for_anothers():
    bank = Bank(None, DOWN)
    with record("batch"):
        for session in "ann", "bob":
            with contextlib.suppress(RunFailed):
                bank.kickoff(session=session)
    assert bank.paid == [1, 1]


@journals
def test_an_equal_kickoff_after_one_that_ended_is_no_retry(journal):
    bank = Bank(journal, error=ValueError("no receipt"))
    around(lambda: [bank.kickoff(), bank.kickoff()]).kickoff()
    assert bank.paid == [1, 1]


@journals
def test_an_agent_that_asks_again_pays_once(journal):
    bank = Bank(journal, DOWN)
    assert Crew(tasks=[desk(bank, "Pay.", "Pay.")]).kickoff().status == "ok" and bank.paid == [1]


@journals
@pytest.mark.parametrize(("endings", "error"), [([DOWN], None), ([], TimeoutError())])
def test_an_agent_that_asks_again_in_other_words_needs_approval(journal, endings, error):
    bank = Bank(journal, *endings, error=error)
    for _ in range(2):
        with pytest.raises(RunPaused):
            Crew(tasks=[desk(bank, "Pay.", "Pay, please.")]).kickoff(run_id="order")
    assert bank.paid == [1]


@journals
@pytest.mark.parametrize("idempotent", [False, True])
def test_an_agent_whose_answer_is_sent_back_does_not_pay_again(journal, idempotent):
    keys, verdicts = [], [(False, "Be polite.")]
    pay = tool("pay", description="Pay.", idempotent=idempotent)(
        lambda: keys.append(current().idempotency_key)
    )
    clerk = ScriptedModel(lambda asked: call_tool("pay") if asked.turn == 1 else "Paid.")
    bank = Crew(name="bank", tasks=[task("job", clerk, tools=[pay], description="{order}")], journal=journal)
    boss = ScriptedModel(
        [call_tool("bank", order="Pay."), "Done.", call_tool("bank", order="Do pay."), "Done."]
    )
    guardrail = lambda output: verdicts.pop() if verdicts else (True, output)  # noqa: E731
    Crew(tasks=[task("desk", boss, tools=[bank.as_tool(description="Pays.")], guardrail=guardrail)]).kickoff()
    assert len(boss.requests) == 4 and len(set(keys)) == 1


@journals
def test_a_timeout_in_a_finished_step_is_still_in_doubt_on_resume(journal):
    bank = Bank(journal, error=TimeoutError())
    crew = around(bank.kickoff, failing_once(), desk(bank, "Pay."))
    with pytest.raises(RunFailed):
        crew.kickoff(run_id="order")
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="order")
    assert bank.paid == [1]


@journals
def test_a_failure_that_an_agent_went_on_from_stands_on_resume(journal):
    bank = Bank(journal, DOWN)
    crew = Crew(tasks=[desk(bank, "Pay."), failing_once()])
    with pytest.raises(RunFailed):
        crew.kickoff(run_id="order")
    assert crew.kickoff(run_id="order").status == "degraded" and len(bank.model.requests) == 2


@journals
def test_a_failure_that_code_went_on_from_stands_on_resume(journal):
    bank, other, seen = Bank(journal, DOWN), Bank(None, approve=True, verbose=False), []

    def ask():
        with contextlib.suppress(RunFailed):
            seen.append(bank.kickoff())
        return other.crew.kickoff({"order": "Send a cheque."}).raw

    for _ in range(2):
        with pytest.raises(RunPaused):
            around(ask).kickoff(run_id="order")
    assert not seen


@journals
def test_a_failure_that_ended_the_run_is_tried_again_on_resume(journal):
    bank = Bank(journal, DOWN)
    with pytest.raises(RunFailed):
        around(bank.kickoff).kickoff(run_id="order")
    assert around(bank.kickoff).kickoff(run_id="order").status == "ok" and bank.paid == [1]


@journals
@pytest.mark.parametrize(("start_at", "calls"), [("desk", 4), ("report", 2)])
def test_a_rerun_reuses_the_payment(journal, start_at, calls):
    bank = Bank(journal)
    crew = Crew(tasks=[desk(bank, "Pay."), task("report", ScriptedModel("Reported."))])
    again = crew.replay(start_at, run_id=crew.kickoff().run_id)
    assert (again.status, bank.paid, len(bank.model.requests)) == ("ok", [1], calls)
    assert crew.replay("desk", run_id=again.run_id).status == "ok" and bank.paid == [1]
    assert crew.replay("desk", run_id=again.run_id, repeat_effects=True) and bank.paid == [1, 1]


def test_a_crew_that_was_joined_goes_on_there_and_does_not_pay_again_in_a_rerun():
    joined, apart = Bank(None, DOWN), Bank("bank.db")
    with pytest.raises(RunFailed):
        around(joined.kickoff).kickoff(run_id="order")
    assert around(apart.kickoff).kickoff(run_id="order").status == "ok"
    with pytest.raises(RunChanged):
        around(apart.kickoff).replay("ask", run_id="order")
    assert not apart.paid


@journals
def test_a_pause_and_a_spent_budget_pass_through_except_exception(journal):
    def careless(bank):
        def ask():
            with contextlib.suppress(Exception):
                return bank.kickoff()

        return ask

    with pytest.raises(RunPaused):
        around(careless(Bank(journal, approve=True))).kickoff()
    with pytest.raises(BudgetExceeded):
        around(careless(Bank(journal)), budget=Budget(calls=1)).kickoff()
    with pytest.raises(BudgetExceeded):
        Crew(tasks=[desk(Bank(journal), "Pay.")], budget=Budget(calls=2)).kickoff()


@journals
def test_the_outer_runs_checks_and_strictness_hold_inside(journal):
    judged, bank = [], Bank(journal, error=ValueError("declined"))
    around(Bank(journal).kickoff, checks=[lambda *seen: judged.append(str(seen))]).kickoff()
    assert any("Pay Ann." in seen for seen in judged)
    with pytest.raises(RunFailed):
        around(lambda: judged.append(("got", bank.kickoff())), strict=True).kickoff()
    assert ("got", "Paid.") not in judged


@pytest.mark.parametrize("strict", [False, True])
def test_no_finding_or_error_takes_its_text_to_the_outer_journal(strict):
    bank = Bank("bank.db", error=ValueError(SECRET), strict=strict)
    with contextlib.suppress(RunFailed):
        around(bank.kickoff).kickoff()
    Crew(tasks=[desk(bank, "Pay.")]).kickoff()
    assert holds("--journal") and not holds(SECRET)


def hide(text):
    return text.replace(SECRET, "[health]")


@pytest.mark.parametrize(("named", "moved_to"), [("shop.db", None), (None, "shop.db")])
def test_the_outer_hook_holds_for_a_linked_run_in_the_same_journal(named, moved_to, capsys):
    bank = Bank(named, error=ValueError(SECRET))
    with override_runs(journal=moved_to):
        around(lambda: bank.kickoff(session="ann"), journal=Journal("shop.db", redact=hide)).kickoff()
    assert not Journal("shop.db").sql("SELECT 1 FROM seen WHERE content LIKE ?", [f"%{SECRET}%"])
    printed = capsys.readouterr().err
    assert "[health]" in printed and SECRET not in printed


def test_a_block_does_not_lose_its_hook_by_joining_a_run():
    inner = record("inner", journal=Journal(redact=hide))
    with pytest.raises(SetupError, match="redacts its journal"), record("outer"), inner:
        pass


@journals
def test_what_its_tool_wrote_to_a_flows_state_comes_back(journal):
    stops = [RuntimeError("stopped")]

    class Shop(Flow):
        @start(read_only=True)
        def sell(self):
            self.state["sold"] = []
            note = tool("note", description="Note.")(lambda: self.state["sold"].append("hat"))
            model = ScriptedModel(lambda asked: call_tool("note") if asked.turn == 1 else "Noted.")
            Crew(tasks=[task("job", model, tools=[note])], journal=journal).kickoff()
            if stops:
                raise stops.pop()
            return self.state["sold"]

    with pytest.raises(RunFailed):
        Shop().kickoff(run_id="sale")
    assert Shop().kickoff(run_id="sale") == ["hat"]


@journals
def test_a_flow_that_is_tried_again_does_not_pay_twice(journal):
    paid = []

    class Refund(Flow):
        @start()
        def pay(self):
            paid.append(1)
            raise RuntimeError("no receipt")

    def ask():
        for _ in range(2):
            with contextlib.suppress(RunFailed):
                Refund(journal=journal).kickoff()

    with contextlib.suppress(RunPaused):
        around(ask).kickoff()
    assert paid == [1]


@journals
def test_what_a_flow_did_to_its_input_comes_back(journal):
    stops = [RuntimeError("stopped")]

    class Basket(Flow):
        @start(read_only=True)
        def add(self):
            self.state["items"].append("hat")

    def ask():
        Basket(journal=journal).kickoff({"items": (items := [])})
        if stops:
            raise stops.pop()
        return ", ".join(items)

    with pytest.raises(RunFailed):
        around(ask).kickoff(run_id="sale")
    assert around(ask).kickoff(run_id="sale").raw == "hat"


def test_each_of_a_list_goes_on_where_it_stopped():
    bank = Bank("bank.db", "Paid.", DOWN)
    orders = [{"order": "Pay Ann."}, {"order": "Pay Bob."}]
    crew = around(lambda: [each.raw for each in bank.crew.kickoff_for_each(orders)])
    with pytest.raises(RunFailed):
        crew.kickoff(run_id="week")
    assert crew.kickoff(run_id="week").status == "ok" and bank.paid == [1, 1]


def test_a_trial_and_a_live_run_do_not_share_a_chosen_id():
    bank = Bank(None, "Made up.", DOWN)
    crew = Crew(tasks=[Step(lambda: bank.kickoff(run_id="pay-51"), name="ask", read_only=True)])
    with override_runs(trial=TrialRules("eval")):
        assert crew.kickoff().raw == "Made up." and not bank.paid
    with pytest.raises(RunFailed):
        crew.kickoff()
    with override_runs(trial=TrialRules("eval")):
        crew.kickoff()
        bank.kickoff(run_id="pay-52")
    assert bank.paid == [1] and Journal().sql(
        "SELECT 1 FROM runs WHERE run_id = 'pay-51' AND status = 'failed'"
    )
    with pytest.raises(RunChanged, match="origin"), record("live"):
        bank.kickoff(run_id="pay-52")
