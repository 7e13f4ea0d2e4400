import json
import socket
import subprocess
import sys
import threading

import pytest
from crews import agent, solo, task
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased

from clearcrew import Crew, Journal, otel
from clearcrew.errors import ClearCrewWarning
from clearcrew.testing import Answer, ScriptedModel, call_tool

PROGRAM = """
from crews import solo
from clearcrew import otel
from clearcrew.testing import ScriptedModel
print(otel.instrument_from_environment(), solo(ScriptedModel(["Done."])).kickoff().raw)
"""


def attributes(item):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in item.attributes}


def events(spans, name):
    return [attributes(event) for span in spans for event in span.events if event.name == name]


def lineages(spans):
    """Each span's names from the root down. It fails unless they are one tree."""
    by_id = {span.span_id: span for span in spans}
    assert len(by_id) == len(spans)
    assert len({span.trace_id for span in spans}) == sum(not span.parent_span_id for span in spans) == 1

    def names(span):
        return [*(names(by_id[span.parent_span_id]) if span.parent_span_id else []), span.name]

    return sorted(" > ".join(names(span)) for span in spans)


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)


def busy_crew():
    """Two tasks that can only finish side by side, one of which delegates."""
    both = threading.Barrier(2, timeout=30)

    def meet(word: str) -> str:
        """Wait for the other."""
        both.wait()
        return "private result"

    meeting = call_tool("meet", word="private argument")
    brief = call_tool("delegate", coworker="HELPER", task="Find the private price.", expected_output="Text.")
    model = ScriptedModel(
        {"LEFT": [meeting, brief, "private left"], "RIGHT": [meeting, "private right"], "": "private reply"}
    )
    left, right = (
        agent("LEFT", model, tools=[meet], allow_delegation=True),
        agent("RIGHT", model, tools=[meet]),
    )
    tasks = [task(a.role.lower(), agent=a, async_execution=True) for a in (left, right)]
    return Crew(agents=[left, right, agent("HELPER", model)], tasks=tasks)


def test_parallel_tasks_and_delegation_make_one_tree_with_each_token_once(traced, sql):
    spans = traced(busy_crew())
    tree = lineages(spans)
    assert any("invoke_agent LEFT > invoke_agent HELPER > " in line and "chat " in line for line in tree)
    assert sum(line.endswith(("LEFT > execute_tool meet", "RIGHT > execute_tool meet")) for line in tree) == 2
    assert len(spans) == sql("SELECT count(*) FROM _spans")[0][0]
    for side in ("input_tokens", "output_tokens"):
        counts = [(s.name, attributes(s).get(f"gen_ai.usage.{side}")) for s in spans]
        assert all(name.startswith("chat ") == bool(count) for name, count in counts)
        assert [(sum(count or 0 for _, count in counts),)] == sql(f"SELECT sum({side}) FROM _attempts")


def test_live_trace_hangs_under_the_current_span_and_matches_the_export(receiver, provider):
    otel.instrument(provider)
    otel.instrument(provider)
    with provider.get_tracer("app").start_as_current_span("request"):
        busy_crew().kickoff()
    otel.uninstrument()
    solo(ScriptedModel(["Untraced."])).kickoff()
    provider.shutdown()
    live, receiver.spans = lineages(receiver.spans), []
    otel.export(Journal().runs()[1]["run_id"], endpoint=receiver.url)
    assert live == ["request", *(f"request > {line}" for line in lineages(receiver.spans))]


@pytest.mark.parametrize("how", ["off", "argument", "setting"])
def test_content_leaves_only_by_opt_in(traced, receiver, monkeypatch, how):
    if how == "setting":
        monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    found = [attributes(s) for s in traced(busy_crew(), content=how == "argument" or None)]
    assert (b"private" in receiver.raw) == (how != "off")
    if how != "off":
        assert any("private argument" in a.get("gen_ai.tool.call.arguments", "") for a in found)
        assert any(a.get("gen_ai.tool.call.result") == "private result" for a in found)
        sent = next(json.loads(a["gen_ai.input.messages"]) for a in found if "gen_ai.input.messages" in a)
        assert [message["role"] for message in sent] == ["system", "user"]


@pytest.mark.parametrize("content", [False, True])
def test_retries_and_findings_are_events_whose_words_are_content(traced, receiver, no_pauses, content):
    spans = traced(solo(ScriptedModel([Answer("private", status=s) for s in (500, 400)])), content=content)
    assert [e["http.response.status_code"] for e in events(spans, "clearcrew.failed_attempt")] == [500, 400]
    assert [e["clearcrew.layer"] for e in events(spans, "clearcrew.finding")] == ["provider"]
    assert all(s.status.code == s.status.STATUS_CODE_ERROR and attributes(s)["error.type"] for s in spans)
    assert (b"private" in receiver.raw) == content


def test_long_or_broken_text_is_cut_and_still_arrives(traced):
    spans = traced(solo(ScriptedModel(["Done."]), description="\ud800" + "word " * 10_000), content=True)
    [chat] = [attributes(span) for span in spans if span.name.startswith("chat")]
    assert len(json.loads(chat["gen_ai.input.messages"])[1]["parts"][0]["content"]) == 16_000


def test_export_has_the_recorded_times_and_ids_every_time(cli, receiver, sql, monkeypatch):
    solo(ScriptedModel(["Done."])).kickoff()
    printed = cli("export", "last", "--otlp", receiver.url).stdout
    first, receiver.spans = receiver.spans, []
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"{receiver.url}/base")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=blue")
    cli("export", "last", "--otlp")
    assert receiver.spans == first
    assert first[0].trace_id.hex() in printed
    assert [(path, headers["x-team"]) for path, headers in receiver.requests] == [
        ("/v1/traces", None),
        ("/base/v1/traces", "blue"),
    ]
    recorded = sql("SELECT span_id, started FROM _spans")
    assert {s.span_id.hex(): s.start_time_unix_nano for s in first} == {
        i: round(t * 1e9) for i, t in recorded
    }


def test_export_says_why_it_failed(cli, receiver, monkeypatch):
    solo(ScriptedModel(["Done."])).kickoff()
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "1")
    receiver.status = 401
    said = cli("export", "last", "--otlp", receiver.url.replace("//", "//me:hunter2222@"), code=1).stderr
    assert "401" in said and "hunter2222" not in said
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{dead.getsockname()[1]}"
        assert f"{url}/v1/traces did not take" in cli("export", "last", "--otlp", url, code=1).stderr
    assert "http or https URL" in cli("export", "last", "--otlp", "nonsense", code=2).stderr
    assert "--otlp" in cli("export", "last", code=2).stderr


def test_run_goes_on_while_the_collector_hangs(receiver, provider):
    def pause() -> str:
        """Wait until the collector holds a request."""
        return str(receiver.asked.wait(30))

    receiver.answering.clear()
    otel.instrument(provider)
    model = ScriptedModel([call_tool("pause"), "Done."])
    assert solo(model, [pause]).kickoff().raw == "Done."
    assert model.requests[-1].last == "True"
    assert len(receiver.requests) == 1


def test_broken_sampler_does_not_fail_the_run(caplog):
    class Broken(TraceIdRatioBased):
        def should_sample(self, *_, **__):
            raise RuntimeError("broken")

    otel.instrument(TracerProvider(Broken(1), shutdown_on_exit=False))
    assert solo(ScriptedModel(["Done."])).kickoff().raw == "Done."
    assert caplog.text.count("is incomplete") == 1


@pytest.mark.parametrize("collector", ["well", "hanging", "dead", "disabled"])
def test_program_traced_from_the_environment_ends_whatever_the_collector_does(
    receiver, monkeypatch, collector
):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "100000")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "help-desk")
    monkeypatch.setenv("OTEL_SDK_DISABLED", str(collector == "disabled"))
    if collector == "hanging":
        receiver.answering.clear()
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        port = dead.getsockname()[1] if collector == "dead" else receiver.server_port
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{port}")
        done = python(PROGRAM)
    assert (done.returncode, done.stdout.split()) == (0, [str(collector != "disabled"), "Done."])
    assert (b"help-desk" in receiver.raw) == (collector in ("well", "hanging"))
    assert ("has not taken the trace" in done.stderr) == (collector in ("hanging", "dead"))


def test_setting_that_cannot_be_followed_only_warns(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    with pytest.warns(ClearCrewWarning, match="http/protobuf"):
        assert not otel.instrument_from_environment()


def test_missing_extra_says_what_to_install():
    done = python(
        "import sys; sys.modules['opentelemetry'] = None; import clearcrew.otel as o; o.instrument()"
    )
    assert 'pip install ".[otel]"' in done.stderr.splitlines()[-1]
