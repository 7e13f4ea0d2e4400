"""The `answer` events of `Crew.stream`, and closing a stream."""

import asyncio
import threading

import pytest
from chat import talker
from crews import BOTH, HOT, agent, desk, desk_model, task

from clearcrew import Crew, Journal, tool
from clearcrew.errors import RunPaused
from clearcrew.models import Model, Reply
from clearcrew.testing import Answer, ScriptedModel, call_tool
from clearcrew.tools import AskUser

HI = {"message": "hi"}


def events_of(crew, inputs=HI, events=None, **options):
    events = [] if events is None else events

    async def main():
        async for event in crew.stream(inputs, **options):
            events.append(event)

    asyncio.run(main())
    return events


def pieces(events, type="answer"):
    return [event.text for event in events if event.type == type]


class Pieces(Model):
    """Writes these pieces, one reply after another."""

    name = "pieces"

    def __init__(self, *replies):
        super().__init__()
        self.replies = list(replies)

    async def complete(self, request):
        return await self.stream(request, lambda text: None)

    async def stream(self, request, on_text):
        for piece in (written := self.replies.pop(0)):
            on_text(piece)
        return Reply("".join(written))


def test_only_the_last_tasks_words_are_the_answer_and_they_come_as_written():
    model = ScriptedModel({"DRAFT": "A rough draft.", "": "Here is the final word."})
    events = events_of(Crew(tasks=[task("draft", model, "{message}"), task("final", model)]))
    assert "".join(pieces(events)) == events[-1].text == "Here is the final word." and len(pieces(events)) > 2
    kinds = [(event.type, event.kind) for event in events]
    assert kinds.index(("answer", "run")) < len(kinds) - 1 - kinds[::-1].index(("end", "call"))


@pytest.mark.parametrize(("ticket", "is_whole"), [(HOT, False), (BOTH, True)])
def test_lone_specialist_streams_and_a_merge_waits(ticket, is_whole):
    events = events_of(desk(desk_model()), {"ticket": ticket})
    assert "".join(pieces(events)) == events[-1].text and (len(pieces(events)) == 1) == is_whole


def shout(output):
    output.raw = output.raw.upper()


@pytest.mark.parametrize(
    ("on_task", "on_crew"),
    [
        ({"guardrail": lambda output: (True, output.raw.upper())}, {}),
        ({"callback": shout}, {}),
        ({}, {"task_callback": shout}),
        ({}, {"after_kickoff_callbacks": [shout]}),
    ],
)
def test_text_that_may_be_changed_waits(on_task, on_crew):
    crew = Crew(tasks=[task("job", ScriptedModel("quiet little words"), "{message}", **on_task)], **on_crew)
    assert pieces(events_of(crew)) == ["QUIET LITTLE WORDS"]


def test_rejected_text_is_in_no_event():
    model = ScriptedModel(["The card is 4000.", "I cannot say."])
    job = task("job", model, "{message}")
    job.guardrail = lambda out: (False, "No.") if "4000" in out.raw else (True, out.raw)
    events = events_of(Crew(tasks=[job]))
    assert pieces(events) == pieces(events, "text") == ["I cannot say."]


def test_words_before_a_tool_call_are_not_the_answer():
    model = ScriptedModel([Answer("Let me look.", calls=call_tool("look").calls), "It is late."])
    crew = talker(model, tools=[tool(lambda: "seen", name="look")])
    assert pieces(events_of(crew)) == ["It is late."]


def test_think_block_is_not_the_answer():
    events = events_of(talker(ScriptedModel("<think>They will not like it.</think>\n\nIt is late today.")))
    assert "".join(pieces(events)) == "It is late today." and len(pieces(events)) > 1


def test_key_that_is_cut_across_pieces_is_hidden(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-abcdefghijklmnopqrstuvwx")
    events = events_of(talker(Pieces(["It is sk-abcd", "efghijklmnop", "qrstuvwx, you know."])))
    assert "".join(pieces(events)) == "It is [hidden], you know."


def test_reply_that_is_cut_off_at_once_is_not_given_out():
    cut = Answer("It is late and", finish_reason="length")
    events = events_of(talker(ScriptedModel([cut, "\n\nLate."])))
    assert "".join(pieces(events)) == "\n\nLate." and not pieces(events, "retract")


@pytest.mark.parametrize(
    ("second", "shown"),
    [("It is late and dark.", "It is late and dark."), ("Late.", "It is late<retract>Late.")],
)
def test_second_try_goes_on_from_the_words_given_out_or_retracts_them(second, shown):
    class Cut(Pieces):
        async def stream(self, request, on_text):
            reply = await super().stream(request, on_text)
            await was_read.wait()
            return Reply(reply.text, stop="truncated" if self.replies else "end")

    async def main():
        text = ""
        async for event in talker(Cut(["It is", " late"], [second])).stream(HI):
            if event.type in ("answer", "retract"):
                text += event.text or "<retract>"
                was_read.set()
        return text

    was_read = asyncio.Event()
    assert asyncio.run(main()) == shown


def test_finished_run_gives_its_answer_again():
    crew = talker(ScriptedModel("Once only."))
    crew.kickoff(HI, "r")
    assert pieces(events_of(crew, run_id="r")) == ["Once only."]


def test_pause_is_an_event_with_the_question_and_the_answer_goes_on_with_that_run():
    crew = talker(ScriptedModel([call_tool("ask_user", question="Which?"), "That one."]), tools=[AskUser()])
    events = []
    with pytest.raises(RunPaused):
        events_of(crew, events=events, session="s")
    assert (events[-1].type, events[-1].text) == ("paused", "Which?")
    later = events_of(crew, session="s")
    assert pieces(later) == ["That one."] and later[-1].run_id == events[-1].run_id


@pytest.mark.parametrize("how", ["closed", "cancelled"])
def test_stopping_a_stream_records_the_tool_and_starts_nothing_more(how):
    began, go, paid = threading.Event(), threading.Event(), []

    @tool
    def pay() -> str:
        """Pay."""
        began.set()
        go.wait(30)
        paid.append(1)
        return "receipt 881"

    model = ScriptedModel([call_tool("pay"), "Paid."])
    crew = Crew(tasks=[task("job", agent=agent("JOB", model, tools=[pay]))])

    async def read():
        events = crew.stream(run_id="r")
        async for event in events:
            if how == "closed" and (event.type, event.kind) == ("start", "tool"):
                await asyncio.to_thread(began.wait)
                await events.aclose()

    async def main():
        reading = asyncio.create_task(read())
        await asyncio.to_thread(began.wait)
        if how == "cancelled":
            reading.cancel()
        await asyncio.sleep(0.1)
        go.set()
        await asyncio.wait([reading])

    asyncio.run(main())
    assert Journal().sql("SELECT result FROM tool_calls") == [{"result": "receipt 881"}]
    assert len(model.requests) == 1 and Journal().runs()[0]["status"] == "interrupted"
    assert crew.kickoff(run_id="r").raw == "Paid." and paid == [1]
