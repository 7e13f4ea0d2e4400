"""Model-written errors, and what each means."""

import time
from email.utils import formatdate

import pytest
from hypothesis import given, strategies as st

from clearcrew._json import dumps
from clearcrew.models._codecs import classify_error


@pytest.mark.parametrize(
    ("status", "error", "code"),
    [
        (401, "No.", "auth"),
        (400, {"message": "Bad.", "details": [{"reason": "API_KEY_INVALID"}]}, "auth"),
        (429, {"type": "insufficient_quota"}, "quota"),
        (429, {"code": "project_spend_limit_exceeded"}, "quota"),
        (
            429,
            {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}},
            "quota",
        ),
        (400, {"message": "The credit balance is too low."}, "quota"),
        (402, {}, "quota"),
        (429, {"message": "Quota exceeded for this minute.", "status": "RESOURCE_EXHAUSTED"}, "rate-limit"),
        (429, {"code": "rate_limit_exceeded", "message": "Request too large for m."}, "context-overflow"),
        (500, {"type": "exceed_context_size_error"}, "context-overflow"),
        (500, {"type": "server_error", "message": "Context size has been exceeded."}, "context-overflow"),
        (400, "the input length exceeds the context length", "context-overflow"),
        (413, "", "context-overflow"),
        (400, {"code": "content_filter"}, "refused"),
        (400, {"message": "The tool's name is too long."}, "bad-request"),
        (400, {"message": "Bad.", "input": "my credit balance"}, "bad-request"),
        (404, "model 'm' not found", "bad-request"),
        (500, "", "unavailable"),
        (529, {"type": "overloaded_error"}, "unavailable"),
    ],
)
def test_the_body_decides_before_the_status(status, error, code):
    for body in ({"error": error}, dumps({"error": error}), [{"error": error}]):
        fault = classify_error(status, body, {})
        assert (fault.code, fault.retry) == (code, code in ("rate-limit", "unavailable"))


def test_an_overflow_gives_the_sizes():
    error = {
        "type": "exceed_context_size_error",
        "message": "Too big.",
        "n_prompt_tokens": 9000,
        "n_ctx": 4096,
    }
    assert "9,000 tokens, and the limit is 4,096" in classify_error(400, {"error": error}, {}).message


def test_a_proxy_page_becomes_one_line():
    page = "<!DOCTYPE html>\n<title>Bad Gateway</title>" + "<p>context length exceeded</p>\n" * 9999
    fault = classify_error(502, page, {})
    assert (fault.code, fault.message) == ("unavailable", "HTTP 502: an HTML page (Bad Gateway)")


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"Retry-After-Ms": "250", "Retry-After": "9"}, 0.25),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "-3"}, 0),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon"}, None),
    ],
)
def test_wait_hints_are_read_in_order(headers, wait):
    assert classify_error(429, "", headers).wait == wait


def test_a_wait_may_be_a_date_or_in_the_body():
    assert (
        500 < classify_error(503, "", {"Retry-After": formatdate(time.time() + 600, usegmt=True)}).wait <= 600
    )
    assert classify_error(429, {"error": {"details": [{"retryDelay": "7s"}]}}, {}).wait == 7


def test_the_server_may_overrule_a_status_but_not_an_empty_purse():
    assert not classify_error(500, "", {"x-should-retry": "false"}).retry
    assert classify_error(400, "", {"x-should-retry": "true"}).retry
    assert not classify_error(429, "insufficient_quota", {"x-should-retry": "true"}).retry


@given(st.integers(200, 599), st.text(), st.text())
def test_any_error_gives_one_short_line_and_a_fix(status, body, hint):
    fault = classify_error(status, body * 50, {"retry-after": hint})
    assert fault.fix
    assert len(fault.message) < 500
    assert "\n" not in fault.message
