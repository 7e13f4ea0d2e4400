import pytest
from crews import task

from clearcrew import Budget, Crew
from clearcrew.errors import BudgetExceeded
from clearcrew.testing import Answer, ScriptedModel


def cap_of(asked):
    return asked.body.get("max_tokens") or asked.body.get("max_completion_tokens")


def caps(model, tokens, calls=1):
    tasks = [task(f"t{n}", model, async_execution=calls > 1) for n in range(calls)]
    assert Crew(tasks=tasks, budget=Budget(tokens=tokens)).kickoff().status == "ok"
    return [cap_of(asked) for asked in model.requests]


@pytest.mark.parametrize(("name", "tokens"), [("unlisted", 200_000), ("gpt-4o", 20_000), ("o3", 110_000)])
def test_no_cap_is_sent_if_the_budget_covers_the_longest_reply(name, tokens):
    assert caps(ScriptedModel("x", model=name), tokens) == [None]


def test_cap_is_all_that_the_budget_has_left():
    [cap] = caps(ScriptedModel("word " * 16_000, model="gpt-5"), 50_000)
    assert 49_000 < cap < 50_000


def test_users_cap_stands():
    assert caps(ScriptedModel("x", max_tokens=500), 200_000) == [500]


def test_parallel_calls_share_the_budget():
    sent = caps(ScriptedModel("x"), 100_000, calls=4)
    assert len(sent) == 4 and min(sent) > 24_000 and sent[0] < 25_000


def test_reply_that_outgrows_its_share_is_asked_for_again():
    model = ScriptedModel(lambda asked: "word " * 24_000 if "t0" in asked.text else "x")
    sent = caps(model, 100_000, calls=4)
    assert len(sent) == 5 and sent[-1] > 70_000 and model.billed <= 100_000


def test_reply_that_outgrows_the_budget_ends_the_run():
    model = ScriptedModel("word " * 24_000)
    with pytest.raises(BudgetExceeded, match="cut off"):
        caps(model, 20_000)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("said", "then", "is_remembered"),
    [
        ("max_tokens is too large: 50000. This model supports at most 16384 completion tokens", None, True),
        ("This model's maximum context length is 32768 tokens. However, you requested more", None, True),
        ("input length and `max_tokens` exceed context limit: 180000 + 49000 > 200000", None, False),
        ("Too many tokens were asked for", 8192, False),
    ],
)
def test_cap_that_the_model_refuses_is_not_sent_again(said, then, is_remembered):
    def script(asked):
        return Answer(said, status=400) if (cap_of(asked) or 0) > 16_384 else "x"

    model = ScriptedModel(script, model=f"refuses-{len(said)}", max_retries=0)
    assert caps(model, 50_000)[1:] == [then]
    assert len(caps(model, 50_000)) == (3 if is_remembered else 4)


def test_cap_is_lowered_where_it_counts_against_a_rate_limit():
    refusal = Answer("slow down", status=429, headers={"retry-after-ms": "1"})
    assert caps(ScriptedModel(lambda asked: refusal if cap_of(asked) > 10_000 else "x"), 50_000)[3:] == [8192]
