"""What a collector answers, and the standard settings that lead to it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from crews import solo
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from clearcrew import otel
from clearcrew.errors import ClearCrewError, ClearCrewWarning, SetupError
from clearcrew.testing import ScriptedModel

TRACED = """
from crews import solo
from clearcrew import otel
from clearcrew.testing import ScriptedModel
assert otel.instrument_from_environment()
solo(ScriptedModel(["Done."])).kickoff()
"""


def partial_success(rejected, message):
    partial = {"rejected_spans": rejected, "error_message": message}
    return ExportTraceServiceResponse(partial_success=partial).SerializeToString()


def run_traced():
    return subprocess.run([sys.executable, "-c", TRACED], capture_output=True, text=True, check=True).stderr


@pytest.fixture
def export(receiver):
    solo(ScriptedModel(["Done."])).kickoff()
    return lambda: otel.export("last", endpoint=receiver.url)


@pytest.mark.parametrize("form", ["protobuf", "json"])
def test_rejected_spans_are_an_error_once_all_have_been_sent(receiver, export, monkeypatch, form):
    monkeypatch.setattr("clearcrew.otel._recorded._BATCH_SPANS", 1)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20hunter2222")
    receiver.answer = partial_success(1, reason := "too old for hunter2222")
    if form == "json":
        receiver.content_type = "application/json"
        receiver.answer = json.dumps(
            {"partialSuccess": {"rejectedSpans": "1", "errorMessage": reason}}
        ).encode()
    with pytest.raises(ClearCrewError, match="rejected 1 of the spans: too old") as refusal:
        export()
    assert "hunter2222" not in str(refusal.value) and len(receiver.spans) == len(receiver.requests) == 3


def test_a_remark_with_nothing_rejected_is_a_warning(receiver, export):
    receiver.answer = partial_success(0, "this route is deprecated")
    with pytest.warns(ClearCrewWarning, match="deprecated"):
        assert export() == receiver.spans[0].trace_id.hex()


@pytest.mark.parametrize(
    ("content_type", "answer"),
    [("application/json", b'{"id": 1}'), ("application/json", b""), ("text/html", b"OK")],
)
def test_an_answer_in_a_back_ends_own_form_is_success(receiver, export, content_type, answer):
    receiver.content_type, receiver.answer = content_type, answer
    assert export() == receiver.spans[0].trace_id.hex()


@pytest.mark.parametrize(("status", "said"), [(302, "redirects"), (200, "web page")])
def test_a_login_page_is_not_taken_for_a_collector(receiver, export, status, said):
    receiver.status, receiver.content_type, receiver.answer = status, "text/html", b"<html>Sign in</html>"
    with pytest.raises(ClearCrewError, match=said):
        export()


def test_a_live_trace_tells_of_rejected_spans_once(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    monkeypatch.setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "1")
    receiver.answer = partial_success(1, "over quota")
    assert run_traced().count("over quota") == 1 < len(receiver.requests)


def test_the_settings_for_traces_come_before_the_general_ones(receiver, monkeypatch):
    settings = {
        "TRACES_EXPORTER": "console, OTLP",
        "EXPORTER_OTLP_ENDPOINT": f"{receiver.url}/general",
        "EXPORTER_OTLP_TRACES_ENDPOINT": f"{receiver.url}/own?team=1 ",
        "EXPORTER_OTLP_PROTOCOL": "grpc",
        "EXPORTER_OTLP_TRACES_PROTOCOL": " http/protobuf",
        "EXPORTER_OTLP_HEADERS": "x-team=general",
        "EXPORTER_OTLP_TRACES_HEADERS": "X-Team = a%20b, Authorization=Basic abc==,broken hunter2222",
        "EXPORTER_OTLP_TRACES_COMPRESSION": " GZIP",
        "EXPORTER_OTLP_TRACES_TIMEOUT": "60.5",
        "RESOURCE_ATTRIBUTES": "service.name=help%20desk",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"OTEL_{name}", value)
    said = run_traced()
    path, headers = receiver.requests[0]
    assert (path, headers["x-team"], headers["Authorization"]) == ("/own?team=1", "a b", "Basic abc==")
    assert headers["Content-Encoding"] == "gzip" and b"help desk" in receiver.raw
    assert "is left out" in said and "hunter2222" not in said


@pytest.mark.parametrize(
    ("name", "value"),
    [("OTEL_TRACES_EXPORTER", "otlp_proto_grpc"), ("OTEL_EXPORTER_OTLP_PROTOCOL", " GRPC ")],
)
def test_grpc_is_told_in_any_spelling(receiver, monkeypatch, name, value):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    monkeypatch.setenv(name, value)
    with pytest.warns(ClearCrewWarning, match="HTTP only"):
        assert not otel.instrument_from_environment()


def test_a_credential_provider_signs_the_requests(receiver, export, monkeypatch):
    monkeypatch.setenv("OTEL_PYTHON_EXPORTER_OTLP_HTTP_TRACES_CREDENTIAL_PROVIDER", "signer")
    with pytest.raises(SetupError, match="'signer'"):
        export()
    (info := Path("plugins/signer-1.dist-info")).mkdir(parents=True)
    (info / "METADATA").write_text("Name: signer\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[opentelemetry_otlp_credential_provider]\nsigner = signer:session\n"
    )
    Path("plugins/signer.py").write_text(
        "import requests\ndef session():\n    made = requests.Session()\n"
        "    made.headers['x-signed'] = 'yes'\n    return made\n"
    )
    monkeypatch.syspath_prepend(Path("plugins").absolute())
    export()
    assert receiver.requests[0][1]["x-signed"] == "yes"
