"""Deciding whether a reply's text calls tools.

A text tool call is one that a model wrote into its reply's text, and not through the provider's tool calling.
Text that has the form of one is one of three things:

- A call, if it can be read, and ends the reply or is followed only by a result that the model made up.
- Part of an answer, if it is quoted, or the words around it present it as an example.
- Unclear. No tool runs and the text is no answer: the model is asked again.

A call that the model has made already may be a recap, and one beside native calls may be an account of them.
Neither runs as it stands.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from typing import NamedTuple

from clearcrew._json import Json
from clearcrew._json_syntax import parse_at
from clearcrew._types import Reply, Request, ToolCall
from clearcrew.models import _prompts
from clearcrew.models._call_syntax import ACTION, MOST_CALLS, NAME_KEYS, TAG, CallReader, WrittenCall
from clearcrew.models._codecs.base import call_id
from clearcrew.models._written import calls_made, describes, repeats

_NEARBY = 300  # characters around a call that may say what it is

# Syntaxes that are known for calls, but are not read.
_OTHER = (
    r"<(?:\uff5cDSML\uff5c)?invoke name=|\bto=functions\."  # Claude, MiniMax, DeepSeek, gpt-oss
    r"|<[|\uff5c]tool[_\u2581]calls?(?:_section)?[_\u2581](?:begin|start)[|\uff5c]>"  # Kimi, DeepSeek, LFM
    r"|(?:<\|?(?:\w{1,16}:)?(?:tool_calls?|TOOLCALL|tool_use|tool_code|(?:start_)?function_calls?|START_ACTION)\|?>"
    r"|\[TOOL_(?:CALL|REQUEST)\]|```tool_(?:code|call)\b(?!\s*+[\[{]))(?=\s*+(?:[<\[{]|[\w.:]{1,128}+[({<]))"
    r"|\bprint\(default_api\.|^default_api\."  # Gemini
    r"""|\{\s{0,20}"recipient_name"\s{0,20}:\s{0,20}"functions\."""  # GPT
)
_START = re.compile(
    rf"(?P<tagged>{TAG}|<function=)|(?<![^\s])(?P<ReAct>{ACTION})"
    rf"|(?P<other>(?m:{_OTHER}))"
    r"|(?P<Python>\A\s*+(?:```\w*+\s*+)?\[?[\w.]{1,128}+\(|(?<=\n)\[?[\w.]{1,128}+\((?=\w++=.*+\s*+\Z))"
    r"""|(?P<JSON>(?:```(?:json|tool_call|tool_code)?\s{0,20})?(?:\[\s{0,20})?\{\s{0,20}["']"""
    r"""(?:name|tool|tool_name|action|function|type|id|arguments|parameters|args)["']\s{0,20}:)"""
)
_ACTION_NAME = re.compile(rf"{ACTION}([^\n(]*)")
_HAS_INPUT = re.compile(r"[^\n]*?(?:\n\s*+)?\**Action Input\b", re.I)
_HAS_RESULT = re.compile(r"\b(?:Observation|Final Answer)\b", re.I)
_PYTHON_CALL = re.compile(r"([\w.]+)\($")
_NEXT_PYTHON_CALL = re.compile(r"(?<=\))\s*+[,\n]\s*+(?=[\w.]{1,128}+\()")
_CALL_KEYS = {
    "arguments",
    "function",
    "tool_calls",
    "function_call",
    "functionCall",
    "tool_uses",
    "recipient_name",
}
_NAME = re.compile(r"""["'](?:name|tool|tool_name|action)["']\s*+:\s*+["']([^"'\n]{1,128})["']""")
_ARGUMENTS = re.compile(r"""["'](?:arguments|parameters|args|action_input|tool_input|input|tool)["']\s*+:""")
_ARGUMENTS_FIRST = re.compile(r"arguments|parameters|args")
_DEFINITION = re.compile(r'"parameters"\s*+:\s*+\{\s*+"(?:type"\s*+:\s*+"object"|properties")')
_OPENS_CALL = re.compile(
    r"(?:\s|```(?:json)?)*+"
    r"(?:[\[{]|<function=|[^\s<>(){}\[\]]{1,128}+(?:[({\[]|\s*+<arg)|[\w .-]{1,128}+(?:\[[AC]|\{)|\Z)"
)
_OPENS_DATA = re.compile(r"\s*+(?:```+(?:json)?\s*+)?(?=[{\[])")
_MADE_UP = re.compile(r"<tool_response>|\**(?i:Observation)(?: \d{1,3})?\**(?:[:\uff1a]|\Z)")
_SHOWS = re.compile(
    r"\b(examples?|e\.g|for instance|such as|like (this|so)|looks? like|format|syntax|you (can|could|would)"
    r"|you (should|need|must|may)|says|said|contains|wrote|final answer)\b",
    re.I,
)
_SHOWS_DATA = re.compile(r"\b(body|payload|entry|record)\b", re.I)
_EXPLAINS = re.compile(r"(That|This|The above) (is|shows) (how|an example|the format|what)\b")
_HESITATES = re.compile(
    r"\b(would|could|might|do not|don['’]t|never|not|won['’]t|cannot|if|shall|should I)\b", re.I
)
_INTENDS = re.compile(
    r"\b(I(['’]ll| will| need| should| am going|['’]m going)|let me|let['’]s|calling)\b|^\**Thought\**:", re.I
)
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?]\s+|\n")


class _Found(NamedTuple):
    """Text in the form of calls. `calls` is empty if it cannot be read."""

    form: str
    start: int
    end: int
    calls: list[WrittenCall]


def with_text_tool_calls(reply: Reply, request: Request, *, is_prompted: bool = False) -> Reply:
    """`is_prompted` says that the prompt told the model to call tools in JSON text."""
    if reply.calls:
        is_lost = find_unmade_calls(reply, request, is_prompted=False)
        return replace(reply, _unclear=_prompts.CALL_BESIDE_CALLS) if is_lost else reply
    text, has_shown = reply.text, False
    for found in _find_calls(text, request, is_prompted):
        if _is_shown(found, text):
            has_shown = True
            continue
        before, after = text[: found.start].strip(), text[found.end : found.end + _NEARBY]
        if request.must_answer:
            feedback = _prompts.ANSWER_NOW
        elif _may_be_recap(found, reply, request, is_prompted):
            feedback = _prompts.REPEATED_CALL
        elif has_shown or not _is_meant(found, before, after, is_prompted):
            feedback = _prompts.UNCLEAR_CALL if found.calls else _prompts.UNREADABLE_CALL
        else:
            return _with_calls(reply, request, found)
        return replace(reply, _unclear=feedback)
    return reply


def find_unmade_calls(reply: Reply, request: Request, *, is_prompted: bool = True) -> list[str]:
    """The text of each call that the reply writes, and that the model has not made, in this reply or before."""
    text, tools = reply.text, {tool.name: tool.parameters for tool in request.tools}
    all_found = list(islice(_find_calls(text, request, is_prompted), MOST_CALLS + 1))
    made = [*calls_made(request), *reply.calls] if all_found else []
    unmade: list[str] = []
    for found, following in zip_longest(all_found, all_found[1:]):
        if _is_shown(found, text):
            continue
        end = following.start if following and following.start else len(text)
        if found.calls:
            unmade += [" ".join(call) for call in found.calls if not _is_made(call, made, request)]
        elif not following or re.search(r"\w", text[found.end : end]):  # else it only opens the next one
            pieces = _NEXT_PYTHON_CALL.split(text[found.start : end], MOST_CALLS)
            unmade += [piece for piece in pieces if not any(describes(piece, call, tools) for call in made)]
    return unmade


def _is_made(call: WrittenCall, made: Sequence[ToolCall], request: Request) -> bool:
    tools = {tool.name: tool.parameters for tool in request.tools}
    return any(repeats(*call, earlier, tools) for earlier in made)


def _may_be_recap(found: _Found, reply: Reply, request: Request, is_prompted: bool) -> bool:
    """A call runs a second time only if it stands alone, and the model has been told that this makes a call."""
    made = calls_made(request)
    if not found.calls:
        return bool(made) and not find_unmade_calls(reply, request)
    if not any(_is_made(call, made, request) for call in found.calls):
        return False
    before, after = reply.text[: found.start].strip(), reply.text[found.end :]
    if request.messages[-1].content.endswith(_prompts.REPEATED_CALL):
        return bool(after or (before and not _INTENDS.search(before)))
    return bool(before or after or not is_prompted)


def _with_calls(reply: Reply, request: Request, found: _Found) -> Reply:
    calls = [
        ToolCall(call_id(len(request.messages), position), name, arguments)
        for position, (name, arguments) in enumerate(found.calls)
    ]
    repairs = (*reply.repairs, f"read a tool call written as text ({found.form})")
    # The provider's own form of the turn has no calls for the results to answer.
    text = reply.text[: found.start].strip()
    return replace(reply, text=text, calls=calls, stop="tools", native=(), repairs=repairs, _unclear="")


def _find_calls(text: str, request: Request, is_prompted: bool) -> Iterator[_Found]:
    reader = CallReader(text, {tool.name: tool.parameters for tool in request.tools})
    answer_fields = set((request.schema or {}).get("properties", ()))
    position, tries = _end_of_data(text, reader, answer_fields), 0
    names_tool = any(map(reader.is_offered, set(_NAME.findall(text))))
    while start := _START.search(text, position):
        position, form = start.end(), start.lastgroup or ""
        may_name_later = names_tool and form == "JSON" and _ARGUMENTS_FIRST.search(start[0])
        if not may_name_later and not _has_form_of_call(text, start, reader, is_prompted):
            continue
        tries += 1
        if tries > MOST_CALLS:  # each may read far ahead
            yield _Found(form, 0, 0, [])
        try:
            if form == "ReAct":
                calls, position = reader.read_action(start.start())
            else:
                calls, position = reader.read_calls(start.start(), answer_fields if form == "JSON" else set())
        except ValueError:
            calls = []
        if calls or form != "JSON" or answer_fields.isdisjoint(NAME_KEYS):
            yield _Found(form, start.start(), position, calls)


def _has_form_of_call(text: str, start: re.Match[str], reader: CallReader, is_prompted: bool) -> bool:
    """Tags and ReAct's labels are a call whatever they name. Bare JSON is data, unless it nearly names a tool."""
    nearby = text[start.start() : start.start() + _NEARBY]
    if start["ReAct"]:
        name = _ACTION_NAME.findall(nearby)[0].strip("`*\r ")
        return bool(_HAS_INPUT.match(nearby) or (reader.is_offered(name) and _HAS_RESULT.search(nearby)))
    if start["other"]:
        return True
    if start["Python"]:
        return reader.is_offered(_PYTHON_CALL.findall(start[0])[0]) and text.rstrip("`] \n").endswith(")")
    if start["tagged"]:
        return start[0] == "<function=" or bool(_OPENS_CALL.match(nearby, len(start[0])))
    named = _NAME.search(nearby)
    if not named or not _ARGUMENTS.search(nearby) or _DEFINITION.search(nearby):
        return False
    return (is_prompted and '"arguments"' in nearby) or reader.is_near(named[1])


def _end_of_data(text: str, reader: CallReader, answer_fields: set[str]) -> int:
    """Where JSON that opens the reply ends, if it is an answer. A call inside it, or in its strings, is data."""
    opening = _OPENS_DATA.match(text)
    if not opening:
        return 0
    try:
        value, end, _ = parse_at(text, opening.end())
    except ValueError:
        return 0
    outermost = value if isinstance(value, list) else [value]
    members = [each for each in outermost if isinstance(each, dict)]
    if all(member.keys() <= answer_fields for member in members):
        return end
    return 0 if any(_may_be_call(member, reader) for member in members) else end


def _may_be_call(value: dict[str, Json], reader: CallReader) -> bool:
    names = [value[key] for key in NAME_KEYS if isinstance(value.get(key), str)]
    is_bare = len(value) == 2 and any(isinstance(member, dict) for member in value.values())
    return bool(value.keys() & _CALL_KEYS) or any(
        map(reader.is_near if is_bare else reader.is_offered, names)
    )


def _is_shown(found: _Found, text: str) -> bool:
    before, after = text[max(found.start - _NEARBY, 0) : found.start], text[found.end : found.end + _NEARBY]
    return _is_quoted(before) or _is_example(found, before, after)


def _is_quoted(before: str) -> bool:
    line = before.rpartition("\n")[2]
    is_in_code = line.replace("```", "").count("`") % 2 == 1
    return is_in_code or line.lstrip().startswith(">") or line.endswith(('"', "'", "\u201c"))


def _is_example(found: _Found, before: str, after: str) -> bool:
    """Whether the words beside it show it to the reader, and nothing suggests that the model waits for a result."""
    if _INTENDS.search(before.strip()) or _MADE_UP.match(after):
        return False
    words = _introduction(before)
    leads_to_it = words.endswith(":") or not before.rstrip(" ").endswith(("\n", ".", "!", "?"))
    if leads_to_it and (_SHOWS.search(words) or (found.form == "JSON" and _SHOWS_DATA.search(words))):
        return True
    return bool(found.form == "JSON" and found.calls and _EXPLAINS.match(after))


def _is_meant(found: _Found, before: str, after: str, is_prompted: bool) -> bool:
    if not found.calls or (after and not _MADE_UP.match(after)):
        return False
    if found.form == "ReAct" and "Thought" in before and not _introduction(before).endswith(":"):
        return "Final Answer" not in before  # a thought may weigh anything, and the action is its outcome
    words = _introduction(before)
    if _SHOWS.search(before) or _HESITATES.search(words):
        return False
    if not before or re.fullmatch(ACTION, words):
        return True
    # In any language, words that end in a colon may introduce an example.
    is_open_to_doubt = words.endswith((":", "\uff1a")) or (found.form == "JSON" and not is_prompted)
    return not is_open_to_doubt or (len(before) <= _NEARBY and bool(_INTENDS.search(before)))


def _introduction(before: str) -> str:
    """The last sentence before a call."""
    before = re.sub(r"```\w*\Z", "", before[-_NEARBY:].rstrip()).rstrip()
    return _SENTENCE_END.split(before)[-1]
