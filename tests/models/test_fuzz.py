"""Random replies, built from pieces whose meaning is known. CLEARCREW_FUZZ_CASES sets how many of each kind."""

import itertools
import json
import os
import random
import re
from contextlib import suppress

import pytest

from clearcrew._findings import Fault
from clearcrew._json import read_json
from clearcrew._types import Message, Reply, Request, ToolSpec
from clearcrew.models._codecs import CodecOptions, get_codec
from clearcrew.models._repair import repair_reply

CASES = int(os.environ.get("CLEARCREW_FUZZ_CASES", 400))

KEYS = ["total", "rows", "note", "名前"]
SCHEMA = {"type": "object", "properties": {key: {} for key in KEYS}}
AWKWARD = [
    *"\"'\\{}[],:#\n\t é😀\u201c\u201d",
    *(
        "```",
        "```json\n",
        "</think>",
        "<think>",
        "//",
        "...",
        "NaN",
        '{"total": 1}',
        "\nObservation: ",
        "Action: ",
    ),
    *("<tool_call>", "</tool_call>", "data: [DONE]\n\n", "For example: "),
]


def text_of(rng):
    return "".join(rng.choices([*AWKWARD, "word"], k=rng.randrange(5)))


def value_of(rng, leaf, depth=0):
    kind = rng.randrange(4) if 0 < depth < 3 else 3 * bool(depth)
    if kind == 0:
        return {key: value_of(rng, leaf, depth + 1) for key in rng.sample(KEYS, rng.randint(1, 3))}
    if kind == 1:
        return [value_of(rng, leaf, depth + 1) for _ in range(rng.randrange(4))]
    return leaf()


def any_object(rng):
    leaves = [
        lambda: text_of(rng),
        lambda: rng.randint(-(10**20), 10**20),
        rng.random,
        lambda: None,
        lambda: True,
    ]
    return value_of(rng, lambda: rng.choice(leaves)())


def tidy(rng, value):
    return json.dumps(value, ensure_ascii=rng.random() < 0.3, indent=rng.choice([None, 1]))


def untidy(rng, value):
    """The value with punctuation that is wrong, and leaves no doubt."""
    if isinstance(value, dict):
        members = [
            f"{rng.choice([key, untidy(rng, key)])}: {untidy(rng, each)}" for key, each in value.items()
        ]
        return "{" + ", ".join(members) + rng.choice(["", ","]) + "}"
    if isinstance(value, list):
        return (
            "[" + ",\n".join(untidy(rng, item) for item in value) + rng.choice(["", "," * bool(value)]) + "]"
        )
    return rng.choice([repr(value), json.dumps(value)])


BEFORE = [
    "",
    "Here it is: ",
    "See [1] and {this}.\n",
    "```sql\nselect a[1]\n```\n",
    '<think>{"total": 0}</think>',
]
AROUND = ["{}", "```json\n{}\n```", "````\r\n{}\r\n````", "`{}`"]
AFTER = ["", "\nI hope that helps.", " [2]", "\n```py\nprint(x[0])\n```"]


def wrapped(rng, text):
    return rng.choice(BEFORE) + rng.choice(AROUND).format(text) + rng.choice(AFTER)


def read(text):
    try:
        return read_json(text, repair=True, schema=SCHEMA)[0]
    except ValueError:
        return None


def one_value_is_read_exactly(rng):
    value = any_object(rng)
    text = wrapped(rng, rng.choice([tidy, untidy])(rng, value))
    assert json.dumps(read(text)) == json.dumps(value), text


def two_values_or_half_of_one_are_refused(rng):
    one, other = (rng.choice([tidy, untidy])(rng, any_object(rng) | {"total": n}) for n in (1, 2))
    half = other[: rng.randrange(1, len(other))]
    spoilt = rng.choice(
        ["1 + 2", "1,000", "NaN", "...", "two", "2 // or 3\n", "1.2.3", '2, "total": 3', "[1, ...]"]
    )
    for text in (
        wrapped(rng, one) + "\n" + wrapped(rng, other),
        rng.choice(BEFORE) + half,
        wrapped(rng, one) + "\n" + half,
        wrapped(rng, f'{{"rows": {one}, "total": {spoilt}}}'),
    ):
        assert read(text) is None, text


def damage(rng, text, marks):
    """Adds or removes a mark or two, but never inside a word or number."""
    for _ in range(rng.randint(1, 2)):
        at = rng.choice([found.start() for found in re.finditer(r"\W", text)] or [0])
        text = text[:at] + rng.choice(marks) + text[at + rng.randrange(2) :]
    return text


def damaged_json_loses_no_value(rng):
    numbers = itertools.count(1001)
    whole = tidy(rng, value_of(rng, lambda: rng.choice([int, "w{}".format])(next(numbers))))
    text = damage(rng, whole, ["", *"\"'{}[],: \n"])
    if (value := read(text)) is not None:
        assert re.findall(r"10\d\d", json.dumps(value)) == re.findall(r"10\d\d", whole), text


TOOLS = [ToolSpec(name, "", SCHEMA) for name in ("find", "stock_lookup")]
NAMES = ["find", "Stock Lookup", "stock.lookup"]
SYNTAXES = [
    '{{"name": "{}", "arguments": {}}}',
    '```json\n{{"tool": "{}", "parameters": {}}}\n```',
    '<tool_call>\n{{"name": "{}", "arguments": {}}}\n</tool_call>',
    "<function={}>{}</function>",
    "[TOOL_CALLS]{}[ARGS]{}",
    "Action: {}\nAction Input: {}",
]
MADE_UP = "\nObservation: 9\nFinal Answer: 9"


def reply_to(text):
    return repair_reply(Reply(text), Request([Message("user", "Go.")], TOOLS))


def calls_in(reply):
    return [(call.name, json.loads(call.arguments, strict=False)) for call in reply.calls]


def a_written_call_is_read_exactly(rng):
    name, arguments = rng.choice(NAMES), any_object(rng)
    call = rng.choice(SYNTAXES).format(name, tidy(rng, arguments))
    text = rng.choice(["", "I'll look.\n", "Thought: I need it.\n", "<think>Hm.</think>"]) + call
    assert calls_in(reply_to(text + rng.choice(["", "\n", MADE_UP]))) == [(name, arguments)], text
    for before, after in [("For example:\n", ""), ("The page says: ", ""), ("", "\nOr perhaps not.")]:
        assert not reply_to(before + call + after).calls, before + call + after
    answer = Reply(tidy(rng, {"note": call}))
    assert reply_to(answer.text) == answer


def a_damaged_call_loses_no_argument(rng):
    numbers = itertools.count(1001)
    arguments = tidy(rng, value_of(rng, lambda: rng.choice([int, "w{}".format])(next(numbers))))
    text = rng.choice(SYNTAXES[2:]).format("find", damage(rng, arguments, ["", *"\"'{}[],: \n"])) + MADE_UP
    reply = reply_to(text)
    assert reply.calls or reply._unclear, text
    for call in calls_in(reply):
        assert re.findall(r"10\d\d", json.dumps(call)) == re.findall(r"10\d\d", arguments), text


def any_text_is_read_or_refused(rng):
    pieces = [
        *AWKWARD,
        *SYNTAXES,
        *BEFORE,
        MADE_UP,
        '"name": "find"',
        '"arguments":',
        "1e999",
        "-0",
        "\ud83d",
    ]
    text = "".join(rng.choices(pieces, k=rng.randrange(12)))
    json.dumps(read(text), allow_nan=False)
    reply = reply_to(text)
    assert not (reply.calls and reply._unclear)


def split(rng, text):
    edges = sorted({0, len(text), *(rng.randint(0, len(text)) for _ in range(rng.randrange(4)))})
    return [text[start:end] for start, end in itertools.pairwise(edges)]


def chat_events(rng, text, calls):
    """Each server has one way to give indexes, ids and names."""
    places = itertools.count()
    index = rng.choice(
        [lambda n, _: n, lambda *_: 0, lambda *_: None, lambda n, k: n * bool(k), lambda *_: next(places)]
    )
    id_ = rng.choice([lambda n, k: None if k else f"c{n}", lambda n, _: f"c{n}", lambda *_: ""])
    deltas = [{"content": piece} for piece in split(rng, text)]
    for n, (name, arguments) in enumerate(calls):
        for k, piece in enumerate([""] * rng.randrange(2) + split(rng, arguments)):
            function = {"name": None if k else name, "arguments": piece}
            deltas.append({"tool_calls": [{"index": index(n, k), "id": id_(n, k), "function": function}]})
    ends = [None] * len(deltas) + ["stop"]
    return [
        {"choices": [{"delta": d, "finish_reason": end}]} for d, end in zip([*deltas, {}], ends, strict=True)
    ]


def anthropic_events(rng, text, calls):
    blocks = [({"type": "text", "text": ""}, "text", text)]
    blocks += [
        ({"type": "tool_use", "name": name, "input": {}}, "partial_json", each) for name, each in calls
    ]
    events, step = [{"type": "message_start", "message": {}}], rng.randrange(2)
    for n, (block, key, whole) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": n * step, "content_block": block})
        events += [
            {"type": "content_block_delta", "index": n * step, "delta": {key: p}} for p in split(rng, whole)
        ]
    return [*events, {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}]


def responses_events(rng, text, calls):
    items = [{"type": "message", "content": [{"type": "output_text", "text": text}]}]
    items += [{"type": "function_call", "name": name, "arguments": arguments} for name, arguments in calls]
    events = [{"type": "response.output_text.delta", "delta": piece} for piece in split(rng, text)]
    events += [
        {"type": f"response.output_item.{step}", "item": item} for item in items for step in ("added", "done")
    ]
    return [*events, {"type": "response.completed", "response": {"output": items[: rng.randrange(5)]}}]


def ollama_events(rng, text, calls):
    messages = [{"content": piece} for piece in split(rng, text)]
    messages += [
        {"tool_calls": [{"function": {"name": name, "arguments": json.loads(each)}}]} for name, each in calls
    ]
    return [*({"message": message, "done": False} for message in messages), {"done": True}]


EVENTS = {
    "chat": chat_events,
    "anthropic": anthropic_events,
    "responses": responses_events,
    "ollama": ollama_events,
}


def framed(rng, api, events):
    end = rng.choice(["\n", "\r\n", "\r"])
    head = "" if api == "ollama" else rng.choice(["data: ", "data:", f": ping{end}event: e{end}data: "])
    return "".join(f"{head}{json.dumps(event, ensure_ascii=False)}{end}{end}" for event in events).encode()


def played(rng, api, raw):
    parser, assembler = get_codec(api).stream_parser(), get_codec(api).assembler(CodecOptions("m"))
    with suppress(Fault):
        for chunk in split(rng, raw):
            for event in parser.feed(chunk):
                assembler.feed(event)
        for event in parser.close():
            assembler.feed(event)
        reply = assembler.finish()
        return reply.text, calls_in(reply)


def a_stream_gives_all_of_its_reply_or_nothing(rng):
    api, text = rng.choice(list(EVENTS)), text_of(rng)
    calls = [(rng.choice(["find", "run"]), any_object(rng) | {"n": n}) for n in range(rng.randrange(4))]
    events = EVENTS[api](rng, text, [(name, tidy(rng, arguments)) for name, arguments in calls])
    raw = framed(rng, api, events)
    assert played(rng, api, raw) == (text, calls), raw
    assert played(rng, api, raw[: rng.randrange(len(raw.rstrip()))]) is None, raw
    early = events[: rng.randrange(len(events))]
    assert played(rng, api, framed(rng, api, early) + b"data: [DONE]\n\n") is None, early
    assert played(rng, api, framed(rng, api, [*early, {"error": "no"}, *events[len(early) :]])) is None, early


CHECKS = [
    one_value_is_read_exactly,
    two_values_or_half_of_one_are_refused,
    damaged_json_loses_no_value,
    a_written_call_is_read_exactly,
    a_damaged_call_loses_no_argument,
    any_text_is_read_or_refused,
    a_stream_gives_all_of_its_reply_or_nothing,
]


@pytest.mark.parametrize("check", CHECKS)
def test_random_replies(check):
    for seed in range(CASES):
        check(random.Random(seed))
