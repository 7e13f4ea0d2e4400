"""The SDK's exporter, made to read the collector's answer. By itself it takes any status below 400 for success."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import entry_points
from typing import NamedTuple

import requests
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from clearcrew._console import warn
from clearcrew._secrets import Secrets, credentials_in, register_url_keys
from clearcrew._text import clip
from clearcrew.errors import SetupError
from clearcrew.models._providers import read_variable

_CREDENTIAL_PROVIDERS = (
    "OTEL_PYTHON_EXPORTER_OTLP_HTTP_CREDENTIAL_PROVIDER",
    "OTEL_PYTHON_EXPORTER_OTLP_HTTP_TRACES_CREDENTIAL_PROVIDER",
)
_PLAIN_HEADERS = "accept", "connection", "content-", "user-agent"
_CHECK_ADDRESS = "so it has not taken the spans. Give the final address of its OTLP/HTTP receiver."


class Complaint(NamedTuple):
    text: str  # follows "the collector"
    is_loss: bool


def new_exporter(url: str, on_complaint: Callable[[Complaint], None]) -> OTLPSpanExporter:
    """An exporter that has all its settings but `url` from the environment."""

    def read_answer(response: requests.Response, **_: object) -> None:
        if complaint := _complaint_in(response, url):
            on_complaint(complaint)

    register_url_keys(url)
    session = _new_session()
    session.hooks["response"].append(read_answer)
    header_parser = logging.getLogger("opentelemetry.util.re")
    header_parser.addFilter(_warn_without_header)
    try:
        return OTLPSpanExporter(url, session=session)
    finally:
        header_parser.removeFilter(_warn_without_header)


def _new_session() -> requests.Session:
    """An exporter that is given a session does not look for a credential provider's."""
    if not (name := read_variable(_CREDENTIAL_PROVIDERS)):
        return requests.Session()
    for provider in entry_points(group="opentelemetry_otlp_credential_provider", name=name):
        if isinstance(session := provider.load()(), requests.Session):
            return session
    raise SetupError(
        f"No installed package gives an HTTP session for the OTLP credential provider {name!r}. "
        f"Install it, or unset {' and '.join(_CREDENTIAL_PROVIDERS)}."
    )


def _warn_without_header(record: logging.LogRecord) -> bool:
    """The SDK would log a header that it cannot read, key and all."""
    warn("A header in OTEL_EXPORTER_OTLP_HEADERS is left out. Write each as name=value, URL-encoded.")
    return False


def _complaint_in(response: requests.Response, url: str) -> Complaint | None:
    content_type = response.headers.get("Content-Type", "")
    if response.status_code >= 400:  # the exporter retries or reports these
        return None
    if response.status_code >= 300:
        return Complaint(f"redirects (HTTP {response.status_code}), {_CHECK_ADDRESS}", is_loss=True)
    if "html" in content_type and b"<html" in response.content.lower():
        return Complaint(f"answers with a web page, {_CHECK_ADDRESS}", is_loss=True)

    answer = ExportTraceServiceResponse()
    with suppress(DecodeError, json_format.ParseError):  # some back ends answer in a form of their own
        if "json" in content_type:
            json_format.Parse(response.text, answer, ignore_unknown_fields=True)
        else:
            answer.ParseFromString(response.content)
    rejected = answer.partial_success.rejected_spans
    reason = clip(_secrets_of(response.request, url).scrub(answer.partial_success.error_message), 500)
    if rejected:
        return Complaint(f"rejected {rejected} of the spans: {reason or 'it gave no reason'}", is_loss=True)
    return Complaint(f"took the spans, and says: {reason}", is_loss=False) if reason else None


def _secrets_of(request: requests.PreparedRequest, url: str) -> Secrets:
    values = [
        str(value) for name, value in request.headers.items() if not name.lower().startswith(_PLAIN_HEADERS)
    ]
    tokens = [value.rpartition(" ")[2] for value in values]  # without a scheme such as Bearer
    return Secrets([*credentials_in(url), *values, *tokens])
