"""How well the embedded model uses tools that are given to it as text.

    python benchmarks/local_tools.py --data FOLDER [--model NAME] [--cases 30] [--skip 0]

FOLDER holds tool_calls.jsonl and tool_calls_expected.jsonl: the "multiple" set of the Berkeley Function
Calling Leaderboard v4 (Apache-2.0). The conversations below are model-written.
"""

import argparse
import json
import re
import time
import urllib.request
from pathlib import Path

from clearcrew._types import Message, Reply, Request, ToolSpec
from clearcrew.models import _local, _text_tools

TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
SYSTEM = Message("system", "You are a support agent.")


def spec(name, description, argument):
    properties = {argument: {"type": "string"}}
    return ToolSpec(name, description, {"type": "object", "properties": properties, "required": [argument]})


DESK = [
    spec("order_status", "Look up where an order is.", "order_id"),
    spec("get_weather", "Get today's weather in a city.", "city"),
    spec("account_balance", "Get a customer's balance.", "email"),
]
NEEDS_A_TOOL = [  # the question, what the tool returns, and what the answer must mention
    ("Where is my order A-1042?", "Shipped, arrives on Friday", "friday"),
    ("What is the weather in Oslo?", '{"celsius": -7, "sky": "snow"}', "7"),
    ("How much does kim@example.com owe?", "84.50 EUR", "84.5"),
    ("Has order 7731 been sent yet?", '{"status": "cancelled"}', "cancel"),
    ("Do I need an umbrella in Lima today?", "Sunny, 24 C", "sun"),
    ("Check the balance of lee@example.com and write a polite reply.", '{"balance": 312}', "312"),
]
NEEDS_NONE = [
    "Hello!",
    "Thanks, that is all for today.",
    "What is the capital of France?",
    "My laptop overheats. Give me one tip.",
    "Translate 'good morning' into Spanish.",
    "Write one sentence that apologises for a slow reply.",
]


def ask(model, messages, tools):
    request = Request(messages, tools)
    sent = _text_tools.describe_tools(request, constrained=True)
    body = {
        "messages": [{"role": message.role, "content": message.content} for message in sent.messages],
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": sent.schema}},
        "temperature": 0,
        "max_tokens": 200,
    }
    url, key = _local.serve(model)
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    post = urllib.request.Request(f"{url}/chat/completions", json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(post) as response:
        choice = json.load(response)["choices"][0]
    stop = "truncated" if choice["finish_reason"] == "length" else "end"
    return _text_tools.read_tool_call(
        Reply(choice["message"]["content"], stop=stop), request, constrained=True
    )


def standard(node):
    """The leaderboard's schemas, with JSON Schema's names for types."""
    if not isinstance(node, dict):
        return node
    return {
        k: TYPES.get(v, v) if k == "type" and isinstance(v, str) else standard(v) for k, v in node.items()
    }


def matches(value, expected):
    """An expected object lists the accepted values of each key, and "" where it may be left out."""
    if isinstance(expected, dict):
        return (
            isinstance(value, dict)
            and value.keys() <= expected.keys()
            and all(any(matches(value.get(key, ""), one) for one in ones) for key, ones in expected.items())
        )
    if isinstance(expected, list):
        return isinstance(value, list) and len(value) == len(expected) and all(map(matches, value, expected))
    if isinstance(expected, str) and isinstance(value, str):
        return re.sub(r"[ ,./_*^-]", "", value).lower() == re.sub(r"[ ,./_*^-]", "", expected).lower()
    return value == expected


def leaderboard(model, folder, count, skip):
    files = [folder / "tool_calls.jsonl", folder / "tool_calls_expected.jsonl"]
    rows = list(zip(*(map(json.loads, f.read_text("utf-8").splitlines()) for f in files), strict=True))
    rows = rows[skip :: max(1, len(rows) // count)][:count]
    right_tool = right_call = 0
    started = time.perf_counter()
    for case, truth in rows:
        tools = [ToolSpec(f["name"], f["description"], standard(f["parameters"])) for f in case["function"]]
        reply = ask(model, [Message(m["role"], m["content"]) for m in case["question"][0]], tools)
        [(name, arguments)] = truth["ground_truth"][0].items()
        chosen = bool(reply.calls) and reply.calls[0].name == name
        right = chosen and matches(json.loads(reply.calls[0].arguments), arguments)
        right_tool, right_call = right_tool + chosen, right_call + right
        if not right:
            print(f"  missed {case['id']}: {reply.message.transcript[:150]!r}")
    each = (time.perf_counter() - started) / len(rows)
    print(f"right tool {right_tool}/{len(rows)}, and arguments {right_call}/{len(rows)}, {each:.1f} s each")


def conversations(model):
    answered = abstained = 0
    for question, result, fact in NEEDS_A_TOOL:
        messages = [SYSTEM, Message("user", question)]
        reply = ask(model, messages, DESK)
        if reply.calls:
            messages += [reply.message, Message("tool", result, answers=reply.calls[0])]
            reply = ask(model, messages, DESK)
            answered += not reply.calls and fact in reply.text.lower()
        print(f"  {question} -> {reply.message.transcript[:150]!r}")
    for question in NEEDS_NONE:
        reply = ask(model, [SYSTEM, Message("user", question)], DESK)
        abstained += not reply.calls
        print(f"  {question} -> {reply.message.transcript[:150]!r}")
    print(f"calls once, then answers with the result {answered}/{len(NEEDS_A_TOOL)}")
    print(f"calls nothing when no tool is needed {abstained}/{len(NEEDS_NONE)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Score the embedded model's tool calls.")
    parser.add_argument("--data", type=Path, help="without it, only the conversations are run")
    parser.add_argument("--model", default=_local.DEFAULT_MODEL)
    parser.add_argument("--cases", type=int, default=30, help="how many, spread evenly over the set")
    parser.add_argument("--skip", type=int, default=0, help="start here, for a different sample")
    options = parser.parse_args()
    conversations(options.model)
    if options.data:
        leaderboard(options.model, options.data, options.cases, options.skip)
