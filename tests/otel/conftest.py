import gzip
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from clearcrew import Journal, otel
from clearcrew.errors import RunFailed


class Receiver(ThreadingHTTPServer):
    """An OTLP/HTTP collector. It answers only while `answering` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.status, self.spans, self.requests, self.raw = 200, [], [], b""
        self.answer, self.content_type = b"", "application/x-protobuf"
        self.asked, self.answering = threading.Event(), threading.Event()
        self.answering.set()

    def handle_error(self, *_):
        """A client that gave up has closed its connection."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        server.raw += body
        server.requests.append((self.path, self.headers))
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            server.spans += [span for scope in resource.scope_spans for span in scope.spans]
        server.asked.set()
        server.answering.wait()
        self.send_response(server.status)
        self.send_header("Content-Type", server.content_type)
        self.send_header("Content-Length", str(len(server.answer)))
        self.end_headers()
        self.wfile.write(server.answer)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def untraced(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield
    otel.uninstrument()


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture
def provider(receiver):
    made = TracerProvider(shutdown_on_exit=False)
    exporter = OTLPSpanExporter(f"{receiver.url}/v1/traces", timeout=600)
    made.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=1))
    yield made
    receiver.answering.set()
    made.shutdown()


@pytest.fixture(params=["live", "past"])
def traced(request, receiver, provider):
    """Runs a crew, to success or failure, and gives the spans that the receiver got."""

    def run(crew, **options):
        if request.param == "live":
            otel.instrument(provider, **options)
        try:
            crew.kickoff()
        except RunFailed:
            assert Journal().runs()[0]["status"] == "failed"
        if request.param == "past":
            otel.export("last", endpoint=receiver.url, **options)
        provider.shutdown()
        return receiver.spans

    return run
