import pytest
from hypothesis import given, strategies as st

from clearcrew.models._codecs import classify_error

# The provider's clock is years behind this one, so only a time that is read against its Date comes out right.
DATE = {"Date": "Wed, 01 Jan 2020 00:00:00 GMT"}
EPOCH = 1577836800


def wait(error, headers):
    return classify_error(429, {"error": error}, headers).wait


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("Limit 30000, Used 29000. Please try again in 14.2s. Visit the docs.", 14.2),
        ("Please try again in 1m3.5s.", 63.5),
        ("Please try again in 350ms.", 0.35),
        ("Please try again in 2m", 120),
        ("Please retry in 1h2m3s", 3723),
        ("Please retry after 6 seconds.", 6),
        ("Rate limit is exceeded. Try again in 1 minute.", 60),
        ("Too many requests, please wait before trying again.", None),
        ("Please try again in 3 steps", None),
    ],
)
def test_wait_in_a_message(message, seconds):
    assert wait({"message": message}, {}) == pytest.approx(seconds)


def test_geminis_message_is_more_exact_than_its_delay():
    assert wait({"message": "Please retry in 7.9s.", "details": [{"retryDelay": "7s"}]}, {}) == 7.9


def openai(requests_left, tokens_left):
    return {
        "x-ratelimit-remaining-requests": requests_left,
        "x-ratelimit-reset-requests": "2m59.5s",
        "x-ratelimit-remaining-tokens": tokens_left,
        "x-ratelimit-reset-tokens": "820ms",
    }


ANTHROPIC = {
    "anthropic-ratelimit-requests-remaining": "40",
    "anthropic-ratelimit-requests-reset": "2020-01-01T00:00:50Z",
    "anthropic-ratelimit-input-tokens-remaining": "0",
    "anthropic-ratelimit-input-tokens-reset": "2020-01-01T00:00:12Z",
}


@pytest.mark.parametrize(
    ("headers", "message", "seconds"),
    [
        (openai("0", "0"), "", 179.5),
        (openai("9", "0"), "", 0.82),
        (openai("9", "200"), "Too many tokens", 0.82),
        (openai("9", "200"), "Busy", None),
        (openai("0", "0") | {"Retry-After": "3"}, "", 3),
        ({"x-ratelimit-remaining-tokens": "-1", "x-ratelimit-reset-tokens": "0"}, "tokens", None),
        ({"x-rate-limit-reset-tokens": "55"}, "", 55),
        (ANTHROPIC, "", 12),
        ({"X-RateLimit-Reset": str((EPOCH + 20) * 1000)}, "", 20),
        ({"X-RateLimit-Reset": str(EPOCH + 20)}, "", 20),
        ({"X-RateLimit-Reset": str(EPOCH - 20)}, "", None),
        ({"Retry-After": "Wed, 01 Jan 2020 00:00:30 GMT"}, "", 30),
    ],
)
def test_wait_in_the_headers(headers, message, seconds):
    assert wait({"message": message}, DATE | headers) == pytest.approx(seconds)


def test_openrouter_puts_its_headers_in_the_body():
    inner = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str((EPOCH + 41) * 1000)}
    assert wait({"message": "Rate limit exceeded", "metadata": {"headers": inner}}, DATE) == 41


@given(st.sampled_from(["retry-after", "date", "x-ratelimit-reset"]), st.text("0123456789.:-+TZmsh e"))
def test_any_header_gives_a_wait_or_none(name, value):
    assert (wait({"message": f"try again in {value}"}, {name: value}) or 0) >= 0
