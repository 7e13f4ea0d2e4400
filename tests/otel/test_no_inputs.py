"""With content off, traces and log records hold no input."""

import logging
import re

import pytest
from crews import agent, task
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from clearcrew import Crew, Journal, Step, otel
from clearcrew.errors import RunPaused
from clearcrew.testing import ScriptedModel, call_tool

INPUTS = {"customer": "Ann \n Larchwood", "tier": 7}


def run_busy_crew(**more):
    """The inputs reach roles, a coworker, a made-up tool, an inner crew, a path, a question and the labels."""
    brief = call_tool("delegate", coworker="Helper", task="Look.", expected_output="Text.")
    model = ScriptedModel({"Adviser": [call_tool("find_Larchwood"), brief, "Done."], "": "Done."})

    def inner(customer):
        lone = task("inner", agent=agent(f"Friend of {customer} in {{town}}", model))
        return Crew(tasks=[lone]).kickoff({"town": "Larchville"}).raw

    helper = agent("Helper of {account}", model)
    tasks = [
        task("advise", agent=agent("Adviser{tier} to {customer}", model, delegates_to=[helper])),
        Step(inner, output_file="{account}.txt"),
        task("last", model, human_input=True),
    ]
    crew = Crew(tasks=tasks, before_kickoff_callbacks=[lambda given: given | {"account": "Larch-1"}], **more)
    with pytest.raises(RunPaused):
        crew.kickoff(INPUTS, session="Larchwood", metadata={"user": "Larchwood"})


@pytest.mark.parametrize("is_live", [True, False])
def test_no_span_holds_an_input(receiver, is_live):
    if is_live:
        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{receiver.url}/v1/traces")))
        otel.instrument(provider)
    run_busy_crew()
    if not is_live:
        otel.export("last", endpoint=receiver.url)
    assert "invoke_agent Adviser{tier} to {customer}" in [span.name for span in receiver.spans]
    assert b"larch" not in receiver.raw.lower()


def test_an_export_holds_no_input_that_a_hook_hid_only_among_the_inputs(receiver):
    run_busy_crew(journal=Journal(redact=lambda text: re.sub(r"Ann \\?n?\n? Larchwood", "[name]", text)))
    otel.export("last", endpoint=receiver.url)
    assert b"larch" not in receiver.raw.lower()


def test_no_log_record_holds_an_input(caplog):
    with caplog.at_level(logging.INFO, "clearcrew"):
        run_busy_crew()
    assert "Helper of {account}" in caplog.text
    assert "larch" not in caplog.text.lower()
