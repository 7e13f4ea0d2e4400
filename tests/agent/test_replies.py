import asyncio
from pathlib import Path

import pytest
from crews import codes, solo, task

from clearcrew import BaseLLM, Crew, read_file
from clearcrew.errors import RunFailed
from clearcrew.testing import Answer, ScriptedModel, call_tool

TOO_LONG = Answer("This model's maximum context length is 8192 tokens", status=400)


def test_overflow_says_what_was_too_large():
    with pytest.raises(RunFailed, match="largest parts, in characters: input 'book' 50,000") as failed:
        solo(ScriptedModel([TOO_LONG]), reads=["book"]).kickoff({"book": "x" * 50_000})
    assert codes(failed.value) == ["context-overflow"]


def test_long_tool_loop_is_compacted_on_record_and_keeps_its_inputs(sql):
    read = []

    def page(n: int):
        read.append(n)
        return f"page {n} " + "x" * 1000

    def script(asked):
        return (
            TOO_LONG
            if len(asked.text) > 5000
            else call_tool("page", n=len(read))
            if len(read) < 8
            else "done"
        )

    model, notes = ScriptedModel(script), "Keep this. " * 50
    result = solo(model, [page], reads=["notes"]).kickoff({"notes": notes})
    assert (result.raw, result.status, read) == ("done", "degraded", list(range(8)))
    assert all(words in model.requests[-1].text for words in [notes, *(f"page {n}" for n in read)])
    assert sql("SELECT count(*) > 0 FROM spans WHERE kind = 'compaction'") == [(1,)]


def test_result_cut_before_it_was_read_degrades_the_run():
    def dump():
        return "x" * 20_000

    model = ScriptedModel(
        lambda a: TOO_LONG if len(a.text) > 5000 else "done" if "xxx" in a.text else call_tool("dump")
    )
    assert solo(model, [dump]).kickoff().status == "degraded"


@pytest.mark.parametrize(("ending", "status"), [("stop", "ok"), ("length", "degraded")])
def test_cut_off_answer_is_put_right_by_a_whole_one(ending, status):
    model = ScriptedModel(
        [Answer("It is", finish_reason="length"), Answer("It is paid.", finish_reason=ending)]
    )
    crew = solo(model, guardrail=lambda output: (output.raw.endswith("."), output.raw))
    crew.accept = ["truncated"]
    result = crew.kickoff()
    assert (result.raw, result.status) == ("It is paid.", status)


def test_filtered_reply_is_named():
    with pytest.raises(RunFailed, match="filter") as failed:
        solo(ScriptedModel(Answer("", finish_reason="content_filter"))).kickoff()
    assert codes(failed.value) == ["refused"]


def test_tool_call_written_as_text_runs_the_real_tool(sql):
    def price(item: str):
        return "12 euros"

    written = 'Action: price\nAction Input: {"item": "tea"}\nObservation: 99 euros\nFinal Answer: 99 euros'
    assert solo(ScriptedModel([written, lambda asked: asked.last]), [price]).kickoff().raw == "12 euros"
    assert sql("SELECT count(repairs) FROM model_calls") == [(1,)]


def test_image_input_reaches_only_the_task_that_reads_it():
    Path("photo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(20))
    model = ScriptedModel("A cat.")
    Crew(tasks=[task("a", model, "Describe {photo}"), task("b", model)]).kickoff(
        {"photo": read_file("photo.png")}
    )
    text, image = model.requests[0].messages[-1]["content"]
    assert text["text"].startswith("Describe [image: photo]")
    assert image["image_url"]["url"].startswith("data:image/png;base64,iVBOR")
    assert "base64" not in model.requests[1].raw


def test_stream_gives_text_as_it_comes_and_then_the_result():
    model = ScriptedModel("one two three")

    async def main():
        return [event async for event in solo(model).stream()]

    events = asyncio.run(main())
    assert [(e.text, e.task) for e in events if e.type == "text"] == [
        ("one", "job"),
        (" two", "job"),
        (" three", "job"),
    ]
    assert (events[-1].type, events[-1].result.token_usage.total_tokens) == ("result", model.billed)


def test_parallel_streams_do_not_interleave_on_the_terminal(capsys):
    model = ScriptedModel(lambda asked: f"{asked.system[8]} " * 50, stream=True)
    Crew(tasks=[task(name, model, async_execution=True) for name in "ab"], verbose=True).kickoff()
    shown = capsys.readouterr().err
    assert ("A " * 50 in shown, "B " * 50 in shown) == (True, True)


def test_own_model_class_gets_tools_and_the_retry_policy(no_pauses, sql):
    def price(item: str):
        return "12 euros"

    class Mine(BaseLLM):
        calls = 0

        def call(self, messages, tools=None, callbacks=None):
            self.calls += 1
            if self.calls == 1:
                raise ConnectionError(f"reset, key {self.api_key}")
            assert "price" in messages[0]["content"]
            return (
                '{"name": "price", "arguments": {"item": "tea"}}'
                if self.calls == 2
                else messages[-1]["content"]
            )

    assert "12 euros" in solo(Mine("mine", api_key="hush-hush"), [price]).kickoff().raw
    assert sql("SELECT error, input_tokens FROM model_calls")[0] == (
        "ConnectionError: reset, key [key]",
        None,
    )
