"""Sending spans to an OTLP collector: in the background for live runs, and waited on for an export."""

from __future__ import annotations

import atexit
import logging
import os
import threading
from collections.abc import Sequence
from urllib.parse import urlsplit

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult

from clearcrew._console import tell
from clearcrew._secrets import Secrets, credentials_in, register_url_keys, without_user
from clearcrew.errors import ClearCrewError, SetupError

_EXIT_SECONDS = 2
_PATH = "/v1/traces"


def service_resource() -> Resource:
    found = Resource.create()
    is_named = not str(found.attributes[SERVICE_NAME]).startswith("unknown_service")
    return found if is_named else found.merge(Resource({SERVICE_NAME: "clearcrew"}))


def background_provider() -> TracerProvider:
    provider = TracerProvider(resource=service_resource(), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(_collector_url(None))))
    _flush_at_exit(provider)
    return provider


def _flush_at_exit(provider: TracerProvider) -> None:
    """The SDK's own shutdown waits up to 30 seconds for a collector that hangs."""
    exiting = threading.Event()

    def flush() -> None:
        exiting.wait()
        provider.shutdown()

    # Started now, since Python 3.12 starts no thread at exit.
    thread = threading.Thread(target=flush, name="clearcrew-otel", daemon=True)
    thread.start()

    @atexit.register
    def wait() -> None:
        exiting.set()
        thread.join(_EXIT_SECONDS)
        if thread.is_alive():
            tell("warning: the collector has not taken the trace. Send it with: clearcrew export RUN --otlp")


class CollectorClient(logging.Handler):
    """Sends spans or raises. The exporter tells why it failed only to its logger, so this listens there."""

    def __init__(self, endpoint: str | None) -> None:
        super().__init__(logging.WARNING)
        self._url = _collector_url(endpoint)
        register_url_keys(self._url)
        self._exporter = OTLPSpanExporter(self._url)
        self._warnings: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._warnings.append(record.getMessage())

    def send(self, spans: Sequence[ReadableSpan]) -> None:
        logger = logging.getLogger("opentelemetry.exporter")
        self._warnings.clear()
        logger.addHandler(self)
        try:
            result = self._exporter.export(spans)
        finally:
            logger.removeHandler(self)
        if result is not SpanExportResult.SUCCESS:
            why = f"{without_user(self._url)} did not take the trace. {' '.join(self._warnings[:1])}"
            raise ClearCrewError(
                f"The collector at {Secrets(credentials_in(self._url)).scrub(why)}\n  Check that it is running, "
                "that this is its OTLP/HTTP address, and any key in OTEL_EXPORTER_OTLP_HEADERS."
            )

    def shutdown(self) -> None:
        self._exporter.shutdown()  # type: ignore[no-untyped-call]


def _collector_url(endpoint: str | None) -> str:
    """As in the standard, the setting for traces is a whole URL, and the general one is a base."""
    whole = None if endpoint else os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    url = whole or endpoint or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or "http://localhost:4318"
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise SetupError("A collector's address is an http or https URL, such as http://localhost:4318.")
    return whole or parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()
