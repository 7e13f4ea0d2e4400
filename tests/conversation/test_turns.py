"""The order of a session's turns, and what happens to a message that cannot run at once."""

import asyncio
import contextlib
import multiprocessing
import os
import threading

import pytest
from chat import said, talker
from crews import agent, task

from clearcrew import Budget, Crew, Journal, Step, current, tool
from clearcrew.errors import BudgetExceeded, RunChanged, RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow, start
from clearcrew.testing import Answer, ScriptedModel, call_tool
from clearcrew.tools import AskUser


def echo(asked):
    return f"re {said(asked)[-1]}"


def refunding(refunds, **options):
    @tool(**options)
    def refund(order: int) -> str:
        """Refund."""
        refunds.append(order)
        return "refunded"

    def reply(asked):
        if asked.messages[-1]["role"] == "tool":
            return f"done: {asked.last}"
        return call_tool("refund", order=7) if said(asked)[-1] == "refund" else echo(asked)

    model = ScriptedModel(reply)
    return model, talker(model, tools=[refund])


def paused(crew, message, **options):
    with pytest.raises(RunPaused) as raised:
        crew.kickoff({"message": message}, session="s", **options)
    return raised.value


def outcomes(session="s"):
    return [
        (turn["inputs"]["message"], turn["status"], turn["answer"]) for turn in Journal().history(session)
    ]


def test_messages_sent_at_once_are_answered_in_the_order_of_the_calls():
    model = ScriptedModel(echo)
    crew = talker(model)

    async def main():
        calls = [crew.akickoff({"message": f"{s}{n}"}, session=s) for n in range(8) for s in "ab"]
        return await asyncio.gather(*calls)

    assert [result.raw for result in asyncio.run(main())] == [f"re {s}{n}" for n in range(8) for s in "ab"]
    for asked in model.requests:
        session, number = said(asked)[-1]
        assert said(asked)[::2] == [f"{session}{n}" for n in range(int(number) + 1)]


def send_some(url, name):
    from clearcrew import LLM

    crew = talker(LLM("openai/m", base_url=url, api_key="none"))
    for n in range(5):
        crew.kickoff({"message": f"{name}{n}"}, session="s")


def test_two_processes_take_turns():
    model = ScriptedModel(echo)
    processes = [
        multiprocessing.get_context("fork").Process(target=send_some, args=[model.base_url, name])
        for name in "ab"
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    messages = [message for message, _, _ in outcomes()]
    assert sorted(messages) == [f"{name}{n}" for name in "ab" for n in range(5)]
    assert [said(asked)[::2] for asked in model.requests] == [messages[: n + 1] for n in range(10)]


def test_message_during_an_approval_is_kept_and_answered_after_it():
    refunds = []
    model, crew = refunding(refunds, approve=True)
    first, kept = paused(crew, "refund"), paused(crew, "any news?")
    assert first.run_id in str(kept) and kept.run_id != first.run_id and len(model.requests) == 1
    assert outcomes() == [("refund", "paused", None), ("any news?", "queued", None)]

    Journal().resolve(first.run_id, "approve")
    assert crew.kickoff(run_id=first.run_id).raw == "done: refunded"
    assert outcomes() == [("refund", "ok", "done: refunded"), ("any news?", "ok", "re any news?")]
    assert said(model.requests[-1]) == ["refund", "done: refunded", "any news?"]
    assert crew.kickoff(run_id=kept.run_id).raw == "re any news?" and refunds == [7]


@pytest.mark.parametrize("how", ["a new message", "the kept id"])
def test_later_turn_finishes_those_that_were_left(how):
    refunds = []
    model, crew = refunding(refunds, approve=True)
    first, kept = paused(crew, "refund"), paused(crew, "hello?")
    with pytest.raises(RunPaused):
        crew.kickoff(run_id=kept.run_id)
    Journal().resolve(first.run_id, "approve")
    if how == "the kept id":
        assert crew.kickoff(run_id=kept.run_id).raw == crew.tasks[0].output.raw == "re hello?"
    assert crew.kickoff({"message": "bye"}, session="s").raw == crew.tasks[0].output.raw == "re bye"
    assert said(model.requests[-1]) == ["refund", "done: refunded", "hello?", "re hello?", "bye"]
    assert refunds == [7]


def test_kept_message_that_is_sent_again_under_its_id_is_one_turn():
    _, crew = refunding([], approve=True)
    paused(crew, "refund")
    assert {paused(crew, "hello?", run_id="m2").run_id for _ in range(2)} == {"m2"}
    with pytest.raises(RunChanged):
        crew.kickoff({"message": "other"}, "m2", session="s")
    with pytest.raises(RunChanged):
        crew.kickoff({"message": "hello?"}, "m2", session="another")
    assert [status for _, status, _ in outcomes()] == ["paused", "queued"]


def test_cancelling_a_paused_turn_frees_its_session():
    refunds = []
    model, crew = refunding(refunds, approve=True)
    Journal().cancel(paused(crew, "refund").run_id)
    assert crew.kickoff({"message": "hi"}, session="s").raw == "re hi"
    assert said(model.requests[-1]) == ["refund", "(This message got no reply.)", "hi"] and not refunds


def test_turn_that_was_killed_is_finished_by_the_next():
    def die():
        talker(ScriptedModel(lambda _: os._exit(1))).kickoff({"message": "first"}, session="s")

    model = ScriptedModel(echo)
    crew = talker(model)
    (child := multiprocessing.get_context("fork").Process(target=die)).start()
    child.join()
    assert crew.kickoff({"message": "second"}, session="s").raw == "re second"
    assert outcomes() == [("first", "ok", "re first"), ("second", "ok", "re second")]


def test_next_turn_knows_what_a_failed_turn_had_done():
    refunds = []

    @tool
    def refund(order: int) -> str:
        """Refund."""
        refunds.append(order)
        return "refunded"

    model = ScriptedModel([call_tool("refund", order=7), Answer(status=400), "It was refunded."])
    crew = talker(model, tools=[refund])
    with pytest.raises(RunFailed):
        crew.kickoff({"message": "refund"}, session="s")
    crew.kickoff({"message": "well?"}, session="s")
    assert 'carried out for it, and must not be repeated: refund({"order":7})' in said(model.requests[-1])[1]


def test_failed_turn_that_is_resumed_later_has_its_answer_in_the_history():
    model = ScriptedModel([Answer(status=500), "two", "one", "three"], max_retries=0)
    crew = talker(model)
    with pytest.raises(RunFailed):
        crew.kickoff({"message": "a"}, "a", session="s")
    crew.kickoff({"message": "b"}, "b", session="s")
    crew.kickoff(run_id="a")
    crew.kickoff({"message": "c"}, session="s")
    assert said(model.requests[-2]) == ["a"] and said(model.requests[-1]) == ["a", "one", "b", "two", "c"]
    seen = Journal().sql("SELECT content FROM seen WHERE run_id = 'b' AND role = 'assistant'")
    assert seen == [{"content": "(This message got no reply.)"}]


def test_left_turn_that_cannot_go_on_fails_and_does_not_block_its_session(capsys):
    _, crew = refunding([], approve=True)
    first = paused(crew, "refund")
    Journal().resolve(first.run_id, "approve")
    crew.tasks[0].expected_output = "Something else."
    assert crew.kickoff({"message": "hi"}, session="s").raw == "re hi"
    assert [status for _, status, _ in outcomes()] == ["failed", "ok"]
    assert first.run_id in capsys.readouterr().err


@pytest.mark.parametrize("how", ["cancelled", "out of time"])
def test_caller_that_stops_waiting_leaves_no_turn_behind(how):
    began, go = threading.Event(), threading.Event()

    async def reply(asked):
        began.set()
        await asyncio.to_thread(go.wait)
        return echo(asked)

    model = ScriptedModel(reply)

    async def main():
        first = asyncio.create_task(talker(model).akickoff({"message": "a"}, session="s"))
        await asyncio.to_thread(began.wait)
        hasty = talker(model, budget=Budget(seconds=0.1) if how == "out of time" else Budget())
        with pytest.raises(BudgetExceeded if how == "out of time" else TimeoutError):
            await asyncio.wait_for(hasty.akickoff({"message": "b"}, session="s"), 1)
        go.set()
        await first

    asyncio.run(main())
    assert [status for _, status, _ in outcomes()] == ["ok", "cancelled"]


def asking(**more):
    def reply(asked):
        if asked.messages[-1]["role"] == "tool":
            return f"Clean the {asked.last}."
        return call_tool("ask_user", question="Which laptop?") if "hot" in said(asked)[-1] else echo(asked)

    model = ScriptedModel(reply)
    return model, talker(model, tools=[AskUser()], **more)


def test_next_message_answers_the_question_and_the_exchange_is_history():
    model, crew = asking()
    pause = paused(crew, "It is hot.")
    assert pause.question == "Which laptop?"
    result = crew.kickoff({"message": "XPS"}, "m2", session="s")
    assert (result.raw, result.run_id) == ("Clean the XPS.", pause.run_id)
    assert crew.kickoff({"message": "XPS"}, "m2", session="s").run_id == pause.run_id  # a client's retry
    with pytest.raises(RunChanged):
        crew.kickoff({"message": "another"}, "m2", session="s")
    crew.kickoff({"message": "Thanks"}, session="s")
    assert said(model.requests[-1]) == ["It is hot.", "Which laptop?", "XPS", "Clean the XPS.", "Thanks"]
    first, second = Journal().history("s")
    assert first["questions"] == [{"question": "Which laptop?", "answer": "XPS"}] and not second["questions"]


def test_message_that_came_before_a_question_is_not_its_answer():
    _, crew = asking()

    async def main():
        calls = [crew.akickoff({"message": text}, session="s") for text in ("It is hot.", "yes")]
        return await asyncio.gather(*calls, return_exceptions=True)

    assert [pause.question for pause in asyncio.run(main())] == ["Which laptop?"] * 2
    assert crew.kickoff({"message": "XPS"}, session="s").raw == "Clean the XPS."


def test_answer_holds_no_input_that_is_for_code_or_unchanged():
    model = ScriptedModel([call_tool("ask_user", question="Which?"), "Fine."])
    asker = task("job", description="{policy} {ticket}", agent=agent("JOB", model, tools=[AskUser()]))
    crew = Crew(tasks=[asker])
    with pytest.raises(RunPaused):
        crew.kickoff({"ticket": "hot", "policy": "Be kind.", "card": "4111"}, session="s")
    crew.kickoff({"ticket": "XPS", "policy": "Be kind.", "card": "4222"}, session="s")
    assert model.requests[-1].last == "XPS"


def test_question_and_kept_message_work_under_a_redact_hook(monkeypatch):
    monkeypatch.setenv("CLEARCREW_SECRET_KEY", "k" * 32)
    journal = Journal(redact=lambda text: text.replace("ann@example.com", "[email]"))
    _, crew = asking(journal=journal)
    paused(crew, "It is hot. I am ann@example.com")
    assert crew.kickoff({"message": "ann@example.com"}, session="s").raw == "Clean the ann@example.com."
    assert "ann@" not in str(journal.history("s")) + str(journal.sql("SELECT content FROM seen"))


def test_flow_takes_turns_and_its_crews_see_them():
    model, crew = asking()

    class Desk(Flow):
        @start(idempotent=True)
        def reply(self):
            assert current().session == "s"
            return crew.kickoff({"message": self.state["text"]}).raw

    with pytest.raises(RunPaused):
        Desk().kickoff({"text": "It is hot.", "pin": "1234"}, session="s")
    assert Desk().kickoff({"text": "XPS", "pin": "1234"}, session="s") == "Clean the XPS."
    assert Desk().kickoff({"text": "Thanks", "pin": "9999"}, session="s") == "re Thanks"
    assert said(model.requests[-1]) == ["It is hot.", "Which laptop?", "XPS", "Clean the XPS.", "Thanks"]
    assert "1234" not in str([asked.raw for asked in model.requests])


def test_items_of_a_batch_and_kickoffs_in_tools_are_no_turns():
    inner_model = ScriptedModel("inner")

    @tool
    def look() -> str:
        """Look."""
        return talker(inner_model).kickoff({"message": "x"}, f"{current().run_id}-in", session="s").raw

    crew = talker(ScriptedModel(lambda a: "ok" if a.last == "inner" else call_tool("look")), tools=[look])
    crew.kickoff_for_each([{"message": "a"}, {"message": "b"}], session="s")
    for text in "cd":
        crew.kickoff({"message": text}, session="s")
    assert [message for message, _, _ in outcomes()] == ["c", "d"]
    assert [said(asked) for asked in inner_model.requests] == [["x"]] * 4


@pytest.mark.parametrize("error", [Answer(status=400), TimeoutError])
def test_call_that_the_user_was_not_told_of_needs_approval_to_be_made_again(error):
    paid = []

    @tool
    def pay(order: int) -> str:
        """Pay."""
        paid.append(order)
        if error is TimeoutError and len(paid) == 1:
            raise TimeoutError
        return "paid"

    after = "Wait." if error is TimeoutError else error
    model = ScriptedModel([call_tool("pay", order=7), after, *[call_tool("pay", order=7), "Paid."] * 2])
    crew = talker(model, tools=[pay])
    with contextlib.suppress(RunFailed):
        crew.kickoff({"message": "pay"}, session="s")
    again = paused(crew, "well?")
    assert "in another turn" in str(again) and "pay(" in said(model.requests[-1])[1] and paid == [7]
    Journal().resolve(again.run_id, "approve")
    crew.kickoff(run_id=again.run_id)
    assert crew.kickoff({"message": "once more"}, session="s").raw == "Paid." and paid == [7, 7, 7]


def test_kept_message_never_runs_with_another_users_deps():
    model, crew = refunding([], approve=True)
    first = paused(crew, "refund", metadata={"user": "ann"}, deps="ann's")
    paused(crew, "b", metadata={"user": "ann", "request": 2}, deps="ann's")
    paused(crew, "c", metadata={"user": "bob"}, deps="bob's")
    Journal().resolve(first.run_id, "approve")
    crew.kickoff(run_id=first.run_id, deps="ann's")
    assert [status for _, status, _ in outcomes()] == ["ok", "ok", "queued"]
    assert said(model.requests[-1])[-1] == "b"


def test_another_users_message_is_no_answer():
    _, crew = asking()
    paused(crew, "It is hot.", metadata={"user": "ann"})
    paused(crew, "bob's", metadata={"user": "bob"})
    assert crew.kickoff({"message": "XPS"}, session="s", metadata={"user": "ann"}).raw == "Clean the XPS."
    assert outcomes()[1] == ("bob's", "ok", "re bob's")


def test_question_that_nobody_was_shown_is_put_before_it_takes_an_answer():
    _, crew = asking()

    async def main():
        calls = [
            crew.akickoff({"message": text}, session="s") for text in ("It is hot.", "The other is hot.")
        ]
        await asyncio.gather(*calls, return_exceptions=True)

    asyncio.run(main())
    crew.kickoff({"message": "XPS"}, session="s")
    assert paused(crew, "thanks").question == "Which laptop?"
    assert crew.kickoff({"message": "Mac"}, session="s").raw == "Clean the Mac."


def test_answer_to_a_run_that_cannot_go_on_is_a_turn():
    model, crew = asking()
    paused(crew, "It is hot.")
    crew.tasks[0].expected_output = "Something else."
    assert crew.kickoff({"message": "XPS"}, session="s").raw == "re XPS"
    assert said(model.requests[-1])[:2] == ["It is hot.", "Which laptop?"]


def test_passing_error_in_the_deps_does_not_drop_an_approved_turn():
    refunds, errors = [], [None, ConnectionError(), None, None]

    def connect(metadata):
        if error := errors.pop(0):
            raise error

    _, crew = refunding(refunds, approve=True)
    crew.deps = connect
    Journal().resolve(paused(crew, "refund").run_id, "approve")
    with pytest.raises(ConnectionError):
        crew.kickoff({"message": "hi"}, session="s")
    assert crew.kickoff({"message": "hi"}, session="s").raw == "re hi" and refunds == [7]


def test_pruned_answer_that_led_to_a_side_effect_is_not_taken_again():
    model = ScriptedModel([call_tool("ask_user", question="Which?"), call_tool("pay"), "Paid."])
    crew = talker(model, tools=[AskUser(), tool(lambda: "paid", name="pay")])
    paused(crew, "pay")
    crew.kickoff({"message": "7"}, "m2", session="s")
    Journal().prune(keep=0)
    with pytest.raises(RunChanged, match="pruned"):
        crew.kickoff({"message": "7"}, "m2", session="s")


def test_kept_turn_of_a_flow_runs_only_on_one_that_was_made_alike():
    _, crew = refunding([], approve=True)

    class Desk(Flow):
        @start(idempotent=True)
        def reply(self):
            return f"{self.state.get('who')}: {crew.kickoff({'message': self.state['message']})}"

    first, kept = paused(Desk(who="ann"), "refund"), paused(Desk(who="ann"), "hi")
    Journal().resolve(first.run_id, "approve")
    Desk().kickoff(run_id=first.run_id)
    assert outcomes()[1] == ("hi", "queued", None)
    assert Desk(who="ann").kickoff(run_id=kept.run_id) == "ann: re hi"


def test_linked_crews_question_is_in_the_history():
    _, inner = asking()
    step = Step(
        lambda message: inner.kickoff({"message": message}, metadata={"n": 1}).raw, name="on", read_only=True
    )
    paused(Crew(tasks=[step]), "It is hot.")
    assert Crew(tasks=[step]).kickoff({"message": "XPS"}, session="s").raw == "Clean the XPS."
    assert Journal().history("s")[0]["questions"] == [{"question": "Which laptop?", "answer": "XPS"}]


def test_answer_holds_no_input_of_another_task():
    model = ScriptedModel({"BACK": "checked", "": [call_tool("ask_user", question="Which?"), "Fine."]})
    front = task("front", description="{text}", agent=agent("FRONT", model, tools=[AskUser()]), context=[])
    crew = Crew(tasks=[task("back", model, "{risk}", internal=True), front])
    with pytest.raises(RunPaused):
        crew.kickoff({"text": "hot", "risk": "low"}, session="s")
    crew.kickoff({"text": "XPS", "risk": "high"}, session="s")
    assert model.requests[-1].last == "XPS"


def test_kickoff_that_lacks_the_deps_leaves_an_approved_turn_open():
    refunds = []
    _, crew = refunding(refunds, approve=True)
    Journal().resolve(paused(crew, "refund", deps="db").run_id, "approve")
    with pytest.raises(SetupError, match="deps"):
        crew.kickoff({"message": "hi"}, session="s")
    assert crew.kickoff({"message": "hi"}, session="s", deps="db").raw == "re hi" and refunds == [7]


def test_answers_id_is_refused_in_another_session():
    _, crew = asking()
    paused(crew, "It is hot.")
    crew.kickoff({"message": "XPS"}, "m2", session="s")
    with pytest.raises(RunChanged):
        crew.kickoff({"message": "XPS"}, "m2", session="other")


def test_flows_answer_is_the_input_that_it_handed_on_and_its_instance_keeps_a_kept_turns_state():
    _, crew = asking()

    class Desk(Flow):
        @start(idempotent=True)
        def reply(self):
            self.state.setdefault("said", []).append(self.state["text"])
            return crew.kickoff({"message": self.state["text"]}).raw

    async def at_once():
        texts = "It is hot.", "hello"
        calls = [Desk().akickoff({"text": text, "token": "t1"}, session="s") for text in texts]
        await asyncio.gather(*calls, return_exceptions=True)

    asyncio.run(at_once())
    desk = Desk()
    assert desk.kickoff({"text": "XPS", "token": "t2"}, session="s") == "Clean the XPS."
    assert (
        desk.state["said"] == ["It is hot.", "hello"] and desk.run_id == Journal().history("s")[0]["run_id"]
    )
