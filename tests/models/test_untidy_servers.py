"""Servers that number, end and bill their replies badly. The replies are model-written."""

import json
import math
from decimal import Decimal

import pytest
from crews import solo
from models.servers import KEY, chat, delta

from clearcrew import LLM
from clearcrew.errors import RunFailed
from clearcrew.models import Fault, Model, Reply, Tokens


def llm(server, api="chat", **more):
    return LLM("m", base_url=server.url, api_key=KEY, api=api, max_retries=0, **more)


def sse(*events):
    """A stream of these events and [DONE]. Bytes are sent as they are."""
    lines = [e if isinstance(e, bytes) else f"data: {json.dumps(e)}\n\n".encode() for e in events]

    def answer(request):
        request.begin(kind="text/event-stream")
        request.wfile.write(b"".join(lines) + b"data: [DONE]\n\n")

    return answer


def piece(index, arguments, id_=None, name=None):
    call = {"index": index, "id": id_, "function": {"name": name, "arguments": arguments}}
    return {"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]}


def head(index, arguments, id_=None):
    return piece(index, arguments, id_, "find")


def found_by(serve, *events, api="chat", then=None):
    found = []

    def find(q: str):
        found.append(q)
        return q

    server = serve(sse(*events), then or sse(delta("Done.", "stop")))
    assert solo(llm(server, api, stream=True), [find]).kickoff().status == "ok"
    return sorted(found)


A, B, OPEN, END = '{"q":"a"}', '{"q":"b"}', '{"q":', delta("", "tool_calls")


@pytest.mark.parametrize(
    ("pieces", "queries"),
    [
        ([head(0, A, "x"), head(0, "", "y"), piece(1, OPEN), piece(1, '"b"}')], "ab"),
        ([head(0, A), head(0, ""), piece(0, B)], "ab"),
        ([head(0, A, "x"), head(0, B, "x")], "ab"),
        ([head(0, OPEN, "x"), head(0, OPEN, "y"), piece(0, '"a"}', "x"), piece(0, '"b"}', "y")], "ab"),
        ([head(0, "", "x"), piece(1, OPEN), piece(2, '"a"}')], "a"),
        ([head(None, OPEN), head(None, '"a"}'), head(None, "")], "a"),
        ([head(0, OPEN, "x"), head(0, '"a"}', "x"), head(0, A, "x")], "a"),
        ([piece(0, "", "x", "fi"), piece(0, A, None, "nd")], "a"),
        ([head(0, '{"q":"\ud83d', "x"), piece(0, '\ude00"}')], "\U0001f600"),
    ],
)
def test_pieces_of_calls_find_their_call(serve, pieces, queries):
    assert found_by(serve, *pieces, END) == list(queries)


@pytest.mark.parametrize(
    "pieces",
    [
        [head(0, OPEN, "x"), head(0, OPEN, "y"), piece(0, '"a"}'), piece(0, '"b"}')],
        [head(0, "", "x"), head(0, "", "y"), piece(0, A), piece(1, B)],
        [head(0, OPEN), piece(0, '"a"}'), head(0, A)],
    ],
)
def test_pieces_that_fit_two_ways_run_no_tool(serve, pieces):
    with pytest.raises(RunFailed, match=r"which of its tool calls|unreadable reply"):
        found_by(serve, *pieces, END)


def block(index, kind, **fields):
    return {"type": "content_block_start", "index": index, "content_block": {"type": kind, **fields}}


def more(index, **fields):
    return {"type": "content_block_delta", "index": index, "delta": fields}


def stop(reason):
    return {"type": "message_delta", "delta": {"stop_reason": reason}}


START, STOP = {"type": "message_start", "message": {}}, {"type": "message_stop"}
HALF = [START, block(0, "text", text=""), more(0, text="The sum is 1")]


def test_anthropic_blocks_with_one_index_stay_apart(serve):
    uses = [
        [block(0, "tool_use", id=id_, name="find"), more(0, partial_json=q)]
        for id_, q in [("x", A), ("y", B)]
    ]
    events = [START, *uses[0], *uses[1], stop("tool_use")]
    assert found_by(serve, *events, api="anthropic", then=sse(*HALF, stop("end_turn"))) == ["a", "b"]


MESSAGE = {"type": "message", "content": [{"type": "output_text", "text": "I'll look."}]}
SECOND_CHOICE = {"choices": [{"index": 1, "delta": {"content": "2"}}]}
UNENDED = {"choices": [{"delta": {"content": "The sum is 1"}}]}


@pytest.mark.parametrize(
    ("api", "events", "why"),
    [
        ("chat", [delta("The sum is 1")], "ended before"),
        ("chat", [delta("I'll look."), END], "has no call"),
        ("chat", [delta("1"), SECOND_CHOICE, delta("", "stop")], "several choices"),
        ("chat", [UNENDED, {"object": "error", "message": "Out of memory"}], "Out of memory"),
        ("chat", [UNENDED, {"detail": "Upstream failed"}], "ended before"),
        ("chat", [UNENDED, b'{"error": {"message": "Overloaded"}}\n\n'], "Overloaded"),
        ("chat", [UNENDED, b"event: error\n\n"], "reported an error"),
        ("chat", [delta("1", "stop"), b"data: [DONE]\n\n", delta("2", "stop")], "unreadable"),
        ("chat", [b'data: {"choices": [{"delta": {"content": "caf\xe9"}}]}\n\n'], "unreadable"),
        ("anthropic", [*HALF, STOP], "ended before"),
        ("anthropic", [*HALF, stop("tool_use"), STOP], "has no call"),
        ("anthropic", [*HALF, *HALF, stop("end_turn")], "unreadable"),
        ("anthropic", [*HALF, more(0, partial_json=A), stop("end_turn")], "unreadable"),
        (
            "responses",
            [
                {"type": "response.output_item.added", "item": {"type": "function_call"}},
                {"type": "response.completed", "response": {"output": [MESSAGE]}},
            ],
            "ended before",
        ),
    ],
)
def test_a_stream_that_lost_something_is_no_answer(serve, api, events, why):
    with pytest.raises(RunFailed, match=why):
        found_by(serve, *events, api=api)


@pytest.mark.parametrize(
    ("events", "settings"),
    [
        ([UNENDED], {}),
        ([delta("The sum is 1"), {"choices": [], "usage": {"prompt_tokens": 1}}], {}),
        ([delta("The sum is 1", "stop"), SECOND_CHOICE], {"extra_body": {"n": 2}}),
    ],
)
def test_a_whole_stream_needs_no_finish_reason_and_may_have_the_choices_asked_for(serve, events, settings):
    assert llm(serve(sse(*events)), stream=True, **settings).call("Add.") == "The sum is 1"


def test_a_closing_stop_does_not_hide_a_cut(serve):
    server = serve(sse(delta("The sum is 1", "length"), delta("", "stop")))
    with pytest.raises(RunFailed, match="truncated"):
        solo(llm(server, stream=True)).kickoff()


def test_a_call_in_a_second_choice_is_not_dropped(serve):
    call = {"id": "x", "function": {"name": "find", "arguments": A}}
    body = {"choices": chat("I'll look.")["choices"] + chat(None, tool_calls=[call])["choices"]}
    with pytest.raises(RunFailed, match="several choices"):
        llm(serve(lambda request: request.answer(body))).call("Find a.")


def test_arguments_that_come_as_an_object_keep_their_digits(serve, sql):
    digits = "0.12345678901234567890123"
    use = f'{{"type": "tool_use", "id": "x", "name": "find", "input": {{"q": {digits}}}}}'
    server = serve(
        lambda request: request.answer(f'{{"content": [{use}], "stop_reason": "tool_use"}}'),
        lambda request: request.answer({"content": [{"type": "text", "text": "Done."}]}),
    )

    def find(q: Decimal):
        return "Found."

    solo(llm(server, "anthropic"), [find]).kickoff()
    assert digits in sql("SELECT arguments FROM tool_calls")[0][0]


ABSURD = [2**64 - 1, 2**32 - 1, 10**400, -1, math.nan, math.inf, 1.5, True, "many", [3]]
BODIES = {
    "chat": lambda n: chat() | {"usage": {"prompt_tokens": 5, "completion_tokens": n}},
    "responses": lambda n: {"output": [MESSAGE], "usage": {"input_tokens": n, "output_tokens": 5}},
    "anthropic": lambda n: {
        "content": [{"type": "text", "text": "Hello."}],
        "usage": {"input_tokens": 5, "cache_read_input_tokens": n},
    },
    "ollama": lambda n: {"message": {"content": "Hello."}, "prompt_eval_count": 5, "eval_count": n},
}
USAGE = "SELECT DISTINCT status, input_tokens, output_tokens, usd FROM model_calls"


@pytest.mark.parametrize("api", BODIES)
def test_absurd_usage_is_unknown(serve, sql, api):
    server = serve(*[lambda request, n=n: request.answer(BODIES[api](n)) for n in ABSURD])
    crew = solo(llm(server, api, price=(1, 1)))
    assert {crew.kickoff().status for _ in ABSURD} == {"ok"}
    assert sql(USAGE) == [("ok", None, None, None)]


class Own(Model):
    name = "own"

    def __init__(self, outcome, usd=None):
        self.outcome, self.usd = outcome, usd

    def complete(self, request):
        if isinstance(self.outcome, Fault):
            raise self.outcome
        return self.outcome

    def price(self, tokens):
        return self.usd if tokens.input > 1 else 0.0


def test_absurd_usage_of_your_own_model_is_unknown(sql):
    assert {solo(Own(Reply("Hi", tokens=Tokens(5, n)))).kickoff().status for n in ABSURD} == {"ok"}
    with pytest.raises(RunFailed, match="quota"):
        solo(Own(Fault("quota", "Pay.", tokens=Tokens(2**64, 1)))).kickoff()
    assert sorted(sql(USAGE)) == [("ok", None, None, None), ("quota", None, None, None)]


def test_an_absurd_cost_is_unknown(sql):
    for usd in (math.nan, math.inf, -1.0, 1e308, 10**400):
        assert solo(Own(Reply("Hi", tokens=Tokens(5, 2)), usd)).kickoff().status == "ok"
    assert sql(USAGE) == [("ok", 5, 2, None)]
