"""The model that answers both libraries. It obeys the markers in a request, and reads none of its wording."""

import json
import re

from clearcrew.testing import Answer, decide

MARKER = re.compile(r"\[\[(\w+) ?(.*?)\]\](?!\])")
SETTINGS = ("model", "temperature", "top_p", "seed", "max_tokens", "presence_penalty", "stream")


def reply(asked):
    markers = list(dict.fromkeys(MARKER.findall(asked.text)))  # a prompt may quote its task twice
    if asked.is_decision:
        return decide(*dict(markers)["route"].split())
    results = [message["content"] for message in asked.messages if message["role"] == "tool"]
    calls = [argument for verb, argument in markers if verb == "call"]
    if len(results) < len(calls):
        return _call(calls[len(results)], asked.tools)
    [(verb, argument)] = [marker for marker in markers if marker[0] not in ("call", "route")]
    match verb:
        case "say":
            return argument
        case "tags":
            return f"#{argument} saw {_tags(asked.text, but=argument)}"
        case "results":
            return " | ".join(results)
        case "offered":
            return ", ".join(sorted(asked.tools)) or "no tools"
        case "settings":
            return {name: asked.body[name] for name in SETTINGS if name in asked.body}
        case "refuse":
            return Answer("turned away", status=int(argument))
    raise ValueError(f"unknown marker {verb!r}")


def _call(marker, offered):
    name, arguments = marker.split(" ", 1)
    if name == "*":
        [name] = offered
    return Answer(calls=[(name, json.loads(arguments))])


def _tags(text, but):
    return ", ".join(sorted(set(re.findall(r"#([a-z]+)", text)) - {but})) or "nothing"
