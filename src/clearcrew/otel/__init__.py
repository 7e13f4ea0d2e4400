"""Runs as OpenTelemetry traces, live or from the journal. Needs the `otel` extra."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from clearcrew._console import warn
from clearcrew._runtime.config import JournalLike
from clearcrew._runtime.events import listener_factories
from clearcrew.errors import SetupError
from clearcrew.journal import Journal, JournalReader

if TYPE_CHECKING:
    from collections.abc import Callable

    from opentelemetry.trace import TracerProvider

    from clearcrew._runtime.events import Listener

__all__ = ["export", "instrument", "instrument_from_environment", "uninstrument"]

_installed: list[Callable[[], Listener]] = []


def instrument(tracer_provider: TracerProvider | None = None, *, content: bool | None = None) -> None:
    """Trace each run from now on, under the span that is current when it starts. Replaces an earlier call.

    Args:
        tracer_provider: Where spans go. Default: OpenTelemetry's global provider.
        content: Whether spans carry prompts, replies and results. Default: no, unless
            OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT says so.
    """
    with _require_extra():
        from clearcrew.otel._conventions import get_tracer
        from clearcrew.otel._live import TraceListener
    factory = functools.partial(
        TraceListener, get_tracer(tracer_provider), with_content=_wants_content(content)
    )
    uninstrument()
    _installed.append(factory)
    listener_factories.append(factory)


def uninstrument() -> None:
    """Trace no new runs. Those under way are traced to their end."""
    while _installed:
        listener_factories.remove(_installed.pop())


def instrument_from_environment() -> bool:
    """Trace to the collector that the `OTEL_*` settings name, and say whether tracing is on.

    Those settings may be meant for other programs, so one that cannot be followed only gives a warning.
    """
    if not _otlp_setting("ENDPOINT") or _is_on("OTEL_SDK_DISABLED"):
        return False
    exporters = {name.strip() for name in (_setting("OTEL_TRACES_EXPORTER") or "otlp").split(",")}
    if not exporters & {"otlp", "otlp_proto_http", "otlp_proto_grpc"}:
        return False
    try:
        is_grpc = "otlp" not in exporters or _otlp_setting("PROTOCOL") == "grpc"
        if is_grpc and "otlp_proto_http" not in exporters:
            raise SetupError(
                "Traces go over HTTP only. Set OTEL_TRACES_EXPORTER=otlp and "
                "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf."
            )
        with _require_extra():
            from clearcrew.otel._collector import background_provider
        instrument(background_provider())
    except (ValueError, OSError) as error:
        warn(f"Runs are not traced. {error}", stacklevel=2)
        return False
    return True


def export(
    run: str, journal: JournalLike = None, *, endpoint: str | None = None, content: bool | None = None
) -> str:
    """Send a recorded run over OTLP/HTTP, and return its trace id.

    Args:
        run: A run's id, a unique prefix of one, or "last".
        journal: The journal that holds the run. Default: CLEARCREW_JOURNAL, or .clearcrew/journal.db.
        endpoint: The collector's address. Default: the one in the `OTEL_*` settings, or localhost:4318.
        content: Whether spans carry prompts, replies and results. The default is that of `instrument`.
    """
    if _is_on("OTEL_SDK_DISABLED"):
        raise SetupError("OTEL_SDK_DISABLED is true, so nothing was sent. Unset it to export a run.")
    with _require_extra():
        from clearcrew.otel._recorded import send_run
    record = JournalReader(journal if isinstance(journal, Journal) else Journal(journal)).find(run)
    return send_run(record, endpoint, _wants_content(content))


def _wants_content(content: bool | None) -> bool:
    if content is not None:
        return content
    return _is_on("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "span_only", "span_and_event")


def _is_on(name: str, *also: str) -> bool:
    return _setting(name) in ("true", *also)


def _otlp_setting(name: str) -> str:
    return _setting(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or _setting(f"OTEL_EXPORTER_OTLP_{name}")


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip().lower()


@contextmanager
def _require_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise SetupError('OpenTelemetry needs the otel extra. In a clone: pip install ".[otel]"') from error
