"""Sending spans to an OTLP collector: in the background for live runs, and waited on for an export."""

from __future__ import annotations

import atexit
import logging
import threading
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult

from clearcrew._console import tell, warn
from clearcrew._secrets import Secrets, credentials_in, without_user
from clearcrew.errors import ClearCrewError, SetupError
from clearcrew.models._providers import read_variable
from clearcrew.otel._exporter import Complaint, new_exporter

_EXIT_SECONDS = 2
_PATH = "/v1/traces"


def service_resource() -> Resource:
    found = Resource.create()
    is_named = not str(found.attributes[SERVICE_NAME]).startswith("unknown_service")
    return found if is_named else found.merge(Resource({SERVICE_NAME: "clearcrew"}))


def background_provider() -> TracerProvider:
    provider = TracerProvider(resource=service_resource(), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(new_exporter(_collector_url(None), _tell_once())))
    _flush_at_exit(provider)
    return provider


def _tell_once() -> Callable[[Complaint], None]:
    """A collector that rejects one batch is likely to reject every batch."""
    told: set[bool] = set()

    def report(complaint: Complaint) -> None:
        if complaint.is_loss not in told:
            told.add(complaint.is_loss)
            tell(f"warning: the collector {complaint.text}")

    return report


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
        self._complaints: list[Complaint] = []
        self._exporter = new_exporter(self._url, self._complaints.append)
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

    def raise_if_rejected(self) -> None:
        """Asked at the end, so that a few rejected spans do not keep back all the others."""
        collector = f"The collector at {Secrets(credentials_in(self._url)).scrub(without_user(self._url))}"
        if losses := [complaint.text for complaint in self._complaints if complaint.is_loss]:
            others = f"\n  Of the other requests, {len(losses) - 1} lost spans too." if losses[1:] else ""
            raise ClearCrewError(f"{collector} {losses[0]}{others}")
        if self._complaints:
            warn(f"{collector} {self._complaints[0].text}", stacklevel=4)

    def shutdown(self) -> None:
        self._exporter.shutdown()  # type: ignore[no-untyped-call]


def _collector_url(endpoint: str | None) -> str:
    """As in the standard, the setting for traces is a whole URL, and the general one is a base."""
    whole = None if endpoint else read_variable(["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"])
    url = whole or endpoint or read_variable(["OTEL_EXPORTER_OTLP_ENDPOINT"]) or "http://localhost:4318"
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise SetupError("A collector's address is an http or https URL, such as http://localhost:4318.")
    return whole or parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()
