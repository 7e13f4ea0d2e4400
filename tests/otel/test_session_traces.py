import json

import pytest
from crews import agent, task
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from clearcrew import Crew, otel
from clearcrew.errors import RunPaused
from clearcrew.otel import _messages
from clearcrew.testing import ScriptedModel, call_tool
from clearcrew.tools import AskUser


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("content", [False, True])
def test_a_turn_is_traced_with_its_task_and_only_the_content_asked_for(
    receiver, monkeypatch, is_live, content
):
    monkeypatch.setattr(_messages, "_MOST_MESSAGES", 4)
    script = ["private one", "private two", call_tool("ask_user", question="private question"), "private end"]
    model = ScriptedModel({"REPLY": script, "": "private summary"})
    reply = task("reply", description="Answer {message}", agent=agent("REPLY", model, tools=[AskUser()]))
    crew = Crew(tasks=[reply], max_history=60)
    for message in "private parcel " * 3, "private fan":
        crew.kickoff({"message": message}, session="c17")
    if is_live:
        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{receiver.url}/v1/traces")))
        otel.instrument(provider, content=content)
    with pytest.raises(RunPaused):
        crew.kickoff({"message": "private request"}, session="c17")
    crew.kickoff({"message": "private answer"}, session="c17")
    if not is_live:
        otel.export("last", endpoint=receiver.url, content=content)
    spans = [{a.key: a.value.string_value for a in span.attributes} for span in receiver.spans]
    kinds = {(span["clearcrew.kind"], span.get("clearcrew.purpose")) for span in spans}
    assert kinds >= {("history", None), ("compaction", None), ("call", "summary"), ("approval", "question")}
    assert (b"private" in receiver.raw) == content
    if content:
        *_, last = (span["gen_ai.input.messages"] for span in spans if "gen_ai.input.messages" in span)
        persona, request, _, answer = (message["parts"][0] for message in json.loads(last))
        assert (persona["content"][:13], request["content"][:22], answer["response"]) == (
            "You are REPLY",
            "Answer private request",
            "private answer",
        )
