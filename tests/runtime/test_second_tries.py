"""Whatever makes a run come back to a side effect, it does not happen twice unasked."""

import pytest
from crews import codes, solo, task

from clearcrew import Budget, Crew, Journal, Step, current, record, tool
from clearcrew.errors import BudgetExceeded, RunChanged, RunFailed, RunPaused
from clearcrew.testing import Answer, ScriptedModel, call_tool, decide, replay

PAY = call_tool("pay", note="ab1")
REFUSED = Answer("", finish_reason="content_filter")


def only_good(output):
    return output.raw == "good", output.raw


def paying(paid, error=None, **options):
    """A tool that notes its idempotency keys. Its first call raises `error`, after it has paid."""

    @tool(**options)
    def pay(note: str):
        paid.append(current().idempotency_key)
        if error and len(paid) == 1:
            raise error
        return f"receipt {len(paid)}"

    return pay


def pays_once():
    return ScriptedModel(lambda asked: PAY if asked.turn == 1 else "Done.")


def guarded(model, *tools, **options):
    return Crew(tasks=[task("job", model, tools=tools, guardrail=only_good, **options)])


@pytest.mark.parametrize(
    ("between", "error"),
    [
        ([], TimeoutError()),
        ([], KeyError()),
        (["bad"], None),
        ([Answer("I ha", finish_reason="length")], None),
    ],
    ids=["timeout", "failure", "rejected", "cut"],
)
def test_second_try_has_the_first_ones_key(between, error):
    keys = []
    guarded(ScriptedModel([PAY, *between, PAY, PAY, "good"]), paying(keys, error, idempotent=True)).kickoff()
    assert keys[0] == keys[1] != keys[2]


def test_key_of_a_second_try_outlasts_a_resume():
    keys = []
    model = ScriptedModel([PAY, Answer(status=400), PAY, "good"])
    crew = guarded(model, paying(keys, TimeoutError(), idempotent=True))
    with pytest.raises(RunFailed):
        crew.kickoff(run_id="r")
    crew.kickoff(run_id="r")
    assert keys == [keys[0]] * 2


def test_reworded_delegation_keeps_the_key():
    keys = []
    inner = solo(
        ScriptedModel([PAY, REFUSED, PAY, "Done."]), [paying(keys, idempotent=True)], description="{q}"
    )
    boss = ScriptedModel([call_tool("payer", q="Pay"), call_tool("payer", q="Do pay"), "good"])
    guarded(boss, inner.as_tool(name="payer")).kickoff()
    assert keys == [keys[0]] * 2


def test_step_of_a_retried_kickoff_keeps_its_key_and_a_new_kickoff_has_another():
    keys = []
    step = Step(lambda: keys.append(current().idempotency_key), name="pay", idempotent=True)
    crew = Crew(tasks=[step, task("job", ScriptedModel([REFUSED, "a", "b"]))])
    with record("job"):
        with pytest.raises(RunFailed):
            crew.kickoff()
        crew.kickoff()
        crew.kickoff()
    assert keys[0] == keys[1] != keys[2]


def test_respelt_call_is_refused_after_a_rejection():
    paid = []
    model = ScriptedModel([PAY, "bad", call_tool("pay", note=" AB1"), call_tool("pay", note="ab2"), "good"])
    result = guarded(model, paying(paid)).kickoff()
    assert (len(paid), codes(result)) == (2, ["tool-unavailable"])


def test_coworker_gets_the_result_of_a_call_made_before_the_rejection():
    paid, worker = [], pays_once()
    inner = solo(worker, [paying(paid)], description="{q}")
    boss = ScriptedModel([call_tool("payer", q="Pay"), "bad", call_tool("payer", q="Do pay"), "good"])
    crew = guarded(boss, inner.as_tool(name="payer"))
    result = crew.kickoff()
    assert (len(paid), result.status) == (1, "degraded")
    assert "receipt 1" in worker.requests[-1].last and "receipt" not in str(result.findings)
    assert replay(crew, result.run_id).raw == "good"


@pytest.mark.parametrize(
    ("failure", "times"), [(REFUSED, 1), (Answer(status=400), 2)], ids=["refusal", "outage"]
)
def test_resume_counts_as_asking_again_only_if_a_reply_was_lost(failure, times):
    paid = []
    crew = solo(ScriptedModel([PAY, failure, PAY, "Done."]), [paying(paid)])
    with pytest.raises(RunFailed):
        crew.kickoff(run_id="r")
    crew.kickoff(run_id="r")
    assert len(paid) == times


def managed(step, *again):
    decisions = [decide("pay", then="review"), decide(*again, note="Again"), *[decide(answer=["pay"])] * 2]
    draft = task("draft", ScriptedModel(["first", "second"]))
    return Crew(tasks=[draft, step], process="hierarchical", manager_llm=ScriptedModel(decisions))


def test_step_that_is_sent_back_unchanged_gives_its_result():
    paid = []
    crew = managed(Step(lambda draft: paid.append(draft) or "paid", name="pay", description="Pay"), "pay")
    result = crew.kickoff()
    assert (paid, result.raw) == (["first"], "paid")
    assert replay(crew, result.run_id).raw == "paid"


def test_step_that_is_sent_back_with_other_arguments_needs_approval():
    paid = []
    step = Step(lambda draft: paid.append(draft) or "paid", name="pay", description="Pay")
    crew = managed(step, "draft", "pay")
    with pytest.raises(RunPaused, match="before it was sent back"):
        crew.kickoff(run_id="r")
    assert paid == ["first"]
    Journal().resolve("r", "approve")
    crew.kickoff(run_id="r")
    assert paid == ["first", "second"]


def test_step_that_raised_needs_approval_when_its_crew_is_tried_again():
    paid = []

    def pay():
        paid.append(1)
        return {}["receipt"] if len(paid) == 1 else "paid"

    def job():
        with record("job", run_id="r"):
            try:
                return Crew(tasks=[Step(pay)]).kickoff()
            except RunFailed:
                Crew(tasks=[Step(pay)]).kickoff()
                return Crew(tasks=[Step(pay)]).kickoff()  # a new job, which asks nobody

    with pytest.raises(RunPaused, match="in a try that raised"):
        job()
    assert paid == [1]
    Journal().resolve("r", "approve")
    assert (job().raw, paid) == ("paid", [1, 1, 1])


def test_denial_stands_when_the_tool_no_longer_asks():
    paid = []
    with pytest.raises(RunPaused):
        solo(pays_once(), [paying(paid, approve=True)]).kickoff(run_id="r")
    Journal().resolve("r", "deny", "Fraud.")
    solo(pays_once(), [paying(paid)]).kickoff(run_id="r")
    assert not paid


def test_denied_repeat_stands_when_the_tool_is_marked():
    paid, model = [], ScriptedModel([PAY, call_tool("pay", note="other"), "Done."])
    with pytest.raises(RunPaused):
        solo(model, [paying(paid, TimeoutError())]).kickoff(run_id="r")
    Journal().resolve("r", "deny", "It was paid.")
    solo(model, [paying(paid, idempotent=True)]).kickoff(run_id="r")
    assert len(paid) == 1


def test_question_tells_of_an_earlier_timeout():
    model = ScriptedModel([PAY, call_tool("pay", note="other"), "Done."])
    crew = solo(model, [paying([], TimeoutError(), approve=True)])
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "approve")
    with pytest.raises(RunPaused, match="may have had its effect in a call that gave no answer"):
        crew.kickoff(run_id="r")


@pytest.mark.parametrize("idempotent", [False, True])
def test_reruns_and_the_run_itself_know_each_others_effects(idempotent):
    keys, broken = [], [True]

    def check():
        assert not broken

    def pay():
        keys.append(current().idempotency_key)

    first = task("first", ScriptedModel("x"))
    crew = Crew(tasks=[first, Step(check, read_only=True), Step(pay, idempotent=idempotent)])
    with pytest.raises(RunFailed):
        crew.kickoff(run_id="r")
    broken.clear()
    crew.replay("first", run_id="r")
    crew.replay("first", run_id="r")
    crew.kickoff(run_id="r")
    crew.replay("first", run_id="r")
    assert keys == [keys[0]] * (4 if idempotent else 1)
    assert replay(crew, "r").status == "ok"


def test_callback_that_is_put_first_does_not_push_a_payment_into_a_new_step():
    ran = []

    def pay(inputs):
        ran.append("pay")

    def log(inputs):
        ran.append("log")

    tasks = [task("job", ScriptedModel([REFUSED, "Done."]))]
    with pytest.raises(RunFailed):
        Crew(tasks=tasks, before_kickoff_callbacks=[pay]).kickoff(run_id="r")
    with pytest.raises(RunChanged, match="'pay' has given its place to 'log'"):
        Crew(tasks=tasks, before_kickoff_callbacks=[log, pay]).kickoff(run_id="r")
    Crew(tasks=tasks, before_kickoff_callbacks=[pay, log]).kickoff(run_id="r")
    assert ran == ["pay", "log"]


def test_denied_draft_stays_denied_when_the_task_no_longer_asks():
    model = ScriptedModel(["rude", "polite"])
    with pytest.raises(RunPaused):
        solo(model, human_input=True).kickoff(run_id="r")
    Journal().resolve("r", "deny", "Rude.")
    assert solo(model).kickoff(run_id="r").raw == "polite"


def test_compacted_conversation_does_not_pay_again():
    paid = []
    pay = tool("pay", description="Pay.")(lambda note: paid.append(note) or "receipt " * 500)
    overflow = Answer("This model's maximum context length is 100 tokens.", status=400)
    solo(ScriptedModel([PAY, overflow, PAY, "Done."]), [pay]).kickoff()
    assert paid == ["ab1"]


def test_budget_that_is_spent_inside_a_step_says_that_the_resume_will_ask():
    def work():
        return solo(pays_once(), [paying([])]).kickoff().raw

    with pytest.raises(BudgetExceeded, match="so a resume asks before it runs again"):
        Crew(tasks=[Step(work)], budget=Budget(calls=1)).kickoff()


def test_key_from_inside_a_finished_step_outlasts_a_resume():
    keys = []
    inner = solo(pays_once(), [paying(keys, idempotent=True)])
    step = Step(lambda: inner.kickoff().raw, name="settle", idempotent=True)
    crew = Crew(tasks=[step, task("job", ScriptedModel([REFUSED, "Done."]))])
    gate = solo(ScriptedModel("Again?"), human_input=True)

    def job():
        with record("job", run_id="r"):
            try:
                crew.kickoff()
            except RunFailed:
                gate.kickoff()
                crew.kickoff()

    with pytest.raises(RunPaused):
        job()
    Journal().resolve("r", "approve")
    job()
    assert keys == [keys[0]] * 2


@pytest.mark.parametrize("idempotent", [False, True])
def test_tool_that_only_kicks_off_a_crew_repeats_nothing_after_a_denial(idempotent):
    keys = []
    inner = solo(pays_once(), [paying(keys, idempotent=idempotent)])
    settle = tool("settle", description="Settle.", idempotent=True)(lambda: inner.kickoff().raw)
    crew = solo(ScriptedModel([call_tool("settle"), "Draft."] * 2), [settle], human_input=True)
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    Journal().resolve("r", "deny", "Too short.")
    with pytest.raises(RunPaused, match="Is this output"):
        crew.kickoff(run_id="r")
    assert keys == [keys[0]] * (2 if idempotent else 1)


def test_step_that_only_kicks_off_a_crew_repeats_nothing_when_sent_back():
    paid = []
    inner = solo(pays_once(), [paying(paid)])
    step = Step(lambda: inner.kickoff().raw, name="pay", description="Pay", idempotent=True)
    assert (managed(step, "pay").kickoff().status, len(paid)) == ("ok", 1)
