"""Model-written errors, and what each means."""

import time
from email.utils import formatdate

import pytest
from hypothesis import given, strategies as st

from clearcrew._json import dumps
from clearcrew.models._codecs import classify_error


def gemini_quota(*ids):
    details = [{"violations": [{"quotaId": id_} for id_ in ids]}, {"retryDelay": "45s"}]
    message = "You exceeded your current quota, please check your plan and billing details."
    return {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}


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
        (429, {"message": "Your prepayment credits are depleted.", "status": "RESOURCE_EXHAUSTED"}, "quota"),
        (403, {"status": "PERMISSION_DENIED", "details": [{"reason": "BILLING_DISABLED"}]}, "quota"),
        (404, {"Message": "Model use case details have not been submitted for this account."}, "auth"),
        (400, {"message": "Number of input tokens exceeds maximum length."}, "context-overflow"),
        (400, {"message": "too many total text bytes: 9000001 > 9000000"}, "context-overflow"),
        (400, {"message": "Output blocked by content filtering policy"}, "refused"),
        (424, {"message": "Model produced invalid sequence as part of ToolUse."}, "unavailable"),
        (429, {"message": "Model is not ready for inference."}, "unavailable"),
        (499, {"message": "The operation was cancelled.", "status": "CANCELLED"}, "unavailable"),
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
        (498, {"code": "capacity_exceeded"}, "unavailable"),
        (400, {"message": "The total length of all messages is too long."}, "context-overflow"),
        (429, gemini_quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier"), "rate-limit"),
        (429, gemini_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), "quota"),
        (429, gemini_quota("GenerateRequestsPerMinute", "GenerateRequestsPerDay"), "quota"),
        (
            429,
            {"message": "Quota exceeded for metric: a.com/free_tier_requests, limit: 0, model: m"},
            "quota",
        ),
        (429, {"message": "Quota exceeded for metric: a.com/free_tier_requests, limit: 5"}, "rate-limit"),
        (429, {"message": "Rate limit reached for `m` on tokens per day (TPD): Limit 100000"}, "quota"),
        (429, {"message": "Rate limit reached for `m` on tokens per minute (TPM): Limit 6000"}, "rate-limit"),
        (429, {"message": "Rate limit exceeded: free-models-per-day."}, "quota"),
        (429, {"message": "You may send 20 requests per minute, and 200 per day."}, "rate-limit"),
    ],
)
def test_the_body_decides_before_the_status(status, error, code):
    for body in ({"error": error}, dumps({"error": error}), [{"error": error}]):
        fault = classify_error(status, body, {})
        assert (fault.code, fault.retry) == (code, code in ("rate-limit", "unavailable"))


@pytest.mark.parametrize(
    "words", ["insufficient funds", "invalid API key", "rate limit", "prompt is too long", "content_filter"]
)
@pytest.mark.parametrize(
    ("status", "error", "code"),
    [
        (500, """error parsing tool call: raw='{"text":"WORDS"}]', err=invalid character""", "unavailable"),
        (500, {"message": "Failed to parse input at pos 9: <tool_call>WORDS"}, "unavailable"),
        (500, {"message": "parse error: missing closing quote; last read: '\"WORDS'"}, "unavailable"),
        (400, {"message": "[{'msg': 'Bad.', 'input': {'content': 'WORDS'}}]"}, "bad-request"),
        (422, {"detail": [{"input": "WORDS", "msg": "Extra inputs are not permitted"}]}, "bad-request"),
        (400, {"message": "Bad.", "metadata": {"raw": '{"failed_generation":"WORDS"}'}}, "bad-request"),
    ],
)
def test_what_an_error_quotes_does_not_class_it(status, error, code, words):
    fault = classify_error(status, dumps({"error": error}).replace("WORDS", words), {})
    assert fault.code == code
    assert words not in fault.message


def test_the_name_of_a_tool_does_not_class_an_error():
    said = "Invalid schema for function 'credit_balance': In context=('properties', 'rate_limit'), no type."
    fault = classify_error(400, {"error": {"message": said}}, {})
    assert (fault.code, fault.message) == ("bad-request", f"HTTP 400: {said}")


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
