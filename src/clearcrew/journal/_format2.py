"""Format 2: typed attributes, whole messages, and identities without the library's wording.

Format 1 kept some facts only inside prompt text. This is the one place that knows that text, so the rest of
the library is free to reword it. No id, path or value of a public view changes.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from clearcrew._json import Json, dumps, parse_if_json
from clearcrew._text import digest
from clearcrew._types import Message, Part, ToolCall
from clearcrew.journal._dedup import unfold
from clearcrew.journal._format1 import Database, highest_number
from clearcrew.journal._format2_findings import upgrade_findings
from clearcrew.journal._format2_flows import upgrade_flows
from clearcrew.journal._format2_replies import upgrade_replies
from clearcrew.journal._format2_service import add_crashes_and_heartbeats, upgrade_result
from clearcrew.journal._format2_texts import upgrade_texts
from clearcrew.journal._format2_tools import upgrade_tool_calls
from clearcrew.journal._format2_values import upgrade_values
from clearcrew.journal._identity import ABSENT, Identity, digest_chain, field_name, identify_messages

# The renames also stop a process of the older release that is still running: its next commit fails, so it
# cannot add a step that this release would misread.
_STATEMENTS = """
ALTER TABLE _runs RENAME COLUMN details TO attributes;
ALTER TABLE _runs ADD COLUMN queue {text};
ALTER TABLE _runs ADD COLUMN parent {text};
ALTER TABLE _runs ADD COLUMN origin {text} DEFAULT 'live';
ALTER TABLE _runs ADD COLUMN session {text};
ALTER TABLE _runs ADD COLUMN metadata {text};
ALTER TABLE _spans RENAME COLUMN length TO message_count;
ALTER TABLE _spans ADD COLUMN once {boolean} DEFAULT false;
ALTER TABLE _spans ADD COLUMN identity {integer};
ALTER TABLE _spans ADD COLUMN attributes {integer};
ALTER TABLE _attempts ADD COLUMN cache_written_tokens {integer};
ALTER TABLE _messages ADD COLUMN extra {integer};
ALTER TABLE _messages ADD COLUMN answers {integer};
ALTER TABLE _messages ADD COLUMN failed {boolean} DEFAULT false;
ALTER TABLE _messages ADD COLUMN thread {integer};
ALTER TABLE _messages ADD COLUMN thread_length {integer};
ALTER TABLE _findings ADD COLUMN degrades {boolean};
ALTER TABLE _findings ADD COLUMN resolved_by {text};
CREATE TABLE _queue (
    run {integer} PRIMARY KEY, run_id {text}, queue {text}, entry_id {text}, enqueued {real}, due {real},
    dispatched {real}, leases {integer}, cancelled {integer}
);
INSERT INTO _queue SELECT * FROM _tickets;
DROP TABLE _tickets;
CREATE TABLE _tombstones (key {text}, had_effect {boolean}, leads {text});
CREATE INDEX _tombstones_by_key ON _tombstones (key);
CREATE INDEX _runs_by_session ON _runs (session, run) WHERE session IS NOT NULL;
CREATE INDEX _paused_runs ON _runs (run) WHERE status = 'paused';
CREATE TABLE _turns (
    session {text}, crew {text}, number {integer}, message_id {text}, run {integer}, inputs {text},
    is_answer {boolean}, told {text}, PRIMARY KEY (session, crew, number)
){clustered};
CREATE INDEX _turns_by_run ON _turns (run);
CREATE INDEX _turns_by_message ON _turns (message_id);
CREATE TABLE _threads (
    thread {integer} PRIMARY KEY, session {text}, crew {text}, inputs {text}, covers {integer}, serial {integer}
);
CREATE INDEX _threads_by_session ON _threads (session, crew, inputs, covers);
CREATE TABLE _history (
    thread {integer}, position {integer}, turn {integer}, role {text}, content {text}, images {text},
    PRIMARY KEY (thread, position)
);
UPDATE _spans SET once = true, purpose = NULL WHERE purpose = 'once';
UPDATE _spans SET purpose = 'condition' WHERE kind = 'code' AND name LIKE 'when of %'
"""
# Statistics are off where their samples would outlive `forget`.
_POSTGRES_STATEMENTS = """
ALTER TABLE _memories ADD COLUMN session_key {text} NOT NULL DEFAULT '', ADD COLUMN session {text} NOT NULL DEFAULT '';
ALTER TABLE _memories ADD COLUMN shared {integer} NOT NULL DEFAULT 0;
ALTER TABLE _memories ALTER session SET STATISTICS 0, ALTER run_id SET STATISTICS 0;
ALTER TABLE _runs ALTER session SET STATISTICS 0, ALTER metadata SET STATISTICS 0, ALTER error SET STATISTICS 0;
ALTER TABLE _texts ALTER text SET STATISTICS 0;
ALTER TABLE _turns ALTER session SET STATISTICS 0, ALTER message_id SET STATISTICS 0;
ALTER TABLE _threads ALTER session SET STATISTICS 0;
ALTER TABLE _history ALTER content SET STATISTICS 0, ALTER images SET STATISTICS 0;
ALTER TABLE _spans ALTER reason SET STATISTICS 0;
ALTER TABLE _attempts ALTER error SET STATISTICS 0;
ALTER TABLE _findings ALTER message SET STATISTICS 0
"""
_RUN_ATTRIBUTES = {
    "inputs": "inputs",
    "outline": "fingerprint",
    "digest": "digest",
    "target": "target",
    "folder": "folder",
    "model": "default_model",
    "with_model": "model_override",
    "submitted": "submitted",
    "watch": "watch",
    "resumed": "resumed_at",
    "from": "rerun_from",
    "repeat_effects": "repeat_effects",
}

# Format 1's wording.
_REQUEST = re.compile(r"model: (.*?)\nsettings: (.*?)(?:\ntools: ((.*?)\nschema: (.*)))?", re.DOTALL)
_COWORKERS = "Calls run at once. Coworkers:"
_COWORKER = re.compile(r"- (.+?): (.*?)(?: \(tools: (.*)\))?")
_EXPECTED, _LEAVE_ALONE = "\n\nExpected output: ", "\nLeave alone: "
_MARKDOWN = "\nWrite it in Markdown."
_GOAL = "\nYour goal: "
_JSON_ONLY = "\nReply with JSON only: "


class _OldSpan(NamedTuple):
    n: int
    span_id: str
    parent_id: str | None
    path: str
    kind: str
    name: str
    agent: str | None
    status: str
    purpose: str | None
    digest: str | None
    request: int | None
    output: int | None
    data: int | None
    conversation: int | None
    message_count: int | None


def upgrade_to_format_2(db: Database) -> None:
    for statement in _STATEMENTS.format_map(db.types).split(";"):
        db.execute(statement)
    if db.dialect == "postgres":
        db.execute(_POSTGRES_STATEMENTS.format_map(db.types))
    add_crashes_and_heartbeats(db)
    for (run,) in db.execute("SELECT run FROM _runs"):
        upgrade_findings(db, run)
        _RunUpgrade(db, run).apply()
        upgrade_values(db, run)
        upgrade_result(db, run)
        upgrade_replies(db, run)
    upgrade_texts(db)  # the steps above insert texts of four columns
    upgrade_flows(db)


class _RunUpgrade:
    """Fills in the new columns of one run, from its stored rows alone."""

    def __init__(self, db: Database, run: int) -> None:
        self._db, self._run = db, run
        texts = self._select("n, text, redacted", "_texts")
        self._texts: dict[int | None, str] = {n: text for n, text, _ in texts}
        self._redacted = {n for n, _, redacted in texts if redacted}
        self._spans = [
            _OldSpan(*row) for row in self._select(", ".join(_OldSpan._fields), "_spans", "ORDER BY n")
        ]
        self._last_number = highest_number(db, run)
        self._task_ids = {span.span_id for span in self._spans if span.kind == "task"}
        self._new_texts: dict[str, int] = {}
        self._conversations = self._read_conversations()
        self._chains = {number: digest_chain(messages) for number, messages in self._conversations.items()}
        self._delegations: Counter[str | None] = Counter()  # so far, by the delegator's span
        self._key_suffixes: dict[str, int] = {}
        self._redacted_schemas: list[int] = []

    def apply(self) -> None:
        db, run = self._db, self._run
        upgrade_tool_calls(db, run, self._add_json)  # first, as it reads the delegations' old requests
        db.execute_many(
            "UPDATE _spans SET request = ?, identity = ?, attributes = ? WHERE run = ? AND n = ?",
            [(*columns, run, span.n) for span in self._spans if (columns := self._span_columns(span))],
        )
        db.execute_many(
            "UPDATE _messages SET extra = ?, answers = ?, failed = ? "
            "WHERE run = ? AND conversation = ? AND position = ?",
            self._message_columns(),
        )
        db.execute_many(
            "INSERT INTO _texts VALUES (?, ?, ?, ?)",
            [(run, n, text, False) for text, n in self._new_texts.items()],
        )
        [(stored,)] = self._select("attributes", "_runs")
        details = json.loads(stored)
        attributes = {new: details.get(old) for old, new in _RUN_ATTRIBUTES.items()}
        attributes["format"] = 1 if attributes["digest"] else None
        attributes["saved_states"] = {key: v for key, v in details.items() if key.startswith("state_")}
        attributes |= {"key_suffixes": self._key_suffixes, "redacted_schemas": self._redacted_schemas}
        db.execute(
            "UPDATE _runs SET attributes = ?, queue = ?, parent = ? WHERE run = ?",
            [
                dumps({k: v for k, v in attributes.items() if v}),
                details.get("queue"),
                details.get("parent"),
                run,
            ],
        )

    def _span_columns(self, span: _OldSpan) -> tuple[int | None, int | None, int | None] | None:
        """A span's request, identity and attributes, or None if it stays as it is."""
        if span.kind == "call":
            identity, attributes = self._describe_call(span)
            return span.request, self._add_json(identity), self._add_json(attributes) if attributes else None
        if span.kind in ("task", "merge", "delegation"):
            return self._describe_hand_off(span)
        is_search = span.kind == "retrieval" and span.name != "remember"
        is_step_callback = span.kind == "callback" and re.search(r"turn:\d+/callback$", span.path)
        # Their requests held the library's words, so the path alone matches.
        if is_search or is_step_callback:
            return span.request, self._add_json({}), None
        return None

    def _describe_hand_off(self, span: _OldSpan) -> tuple[int | None, None, int] | None:
        given = parse_if_json(self._texts.get(span.request))
        if not isinstance(given, dict):
            return None
        attributes = {"inputs": given.get("inputs", []), "context": given.get("context", [])}
        if span.kind != "delegation":
            return None, None, self._add_json(attributes)
        brief = str(given.get("brief", ""))
        wanted, _, leave_alone = brief.partition(_LEAVE_ALONE)
        task, _, expected_output = wanted.partition(_EXPECTED)
        self._delegations[span.parent_id] += 1
        attributes |= {
            "brief": [task, expected_output, leave_alone],
            "label": f"r{self._delegations[span.parent_id]}",
        }
        return self._add_text(brief), None, self._add_json(attributes)

    def _describe_call(self, call: _OldSpan) -> tuple[Identity, dict[str, Json]]:
        """A call's identity and attributes. What was redacted, or mixed with the library's words, gets no field."""
        request = self._text(call.request)
        messages = self._conversations[call.conversation][: call.message_count]
        is_task = call.parent_id in self._task_ids and call.purpose != "direct"
        identity: Identity = {}
        if messages and digest(request, self._chains[call.conversation][len(messages) - 1]) == call.digest:
            identity = _identify_text(messages, is_task)
            if call.purpose == "work":
                identity |= _identify_agent(messages[0], call.agent)
        if not (found := _REQUEST.fullmatch(request)):
            return identity, {}
        model, settings, schemas, listed_tools, answer_schema = found.groups("")
        tools = _read_tools(listed_tools)
        is_typed = answer_schema not in ("", "null")
        if call.request not in self._redacted:
            identity |= {"model": digest(model), "settings": digest(settings)} | _identify_tools(tools)
            if is_typed and is_task:
                identity["schema"] = digest(answer_schema)
        if is_typed and call.purpose == "direct" and messages:
            self._note_key_suffix(call, messages, digest(schemas))
        if not schemas:
            return identity, {}
        return identity, {
            "tools": [name for name, _, _ in tools],
            "coworkers": [
                each for name, text, _ in tools if name == "delegate" for each in _read_coworkers(text)
            ],
            "schema_size": len(schemas),
            "schema_digest": digest(schemas),
        }

    def _note_key_suffix(self, call: _OldSpan, messages: Sequence[Message], schema_digest: str) -> None:
        _, marker, shape = messages[-1].content.rpartition(_JSON_ONLY)
        if marker:
            self._key_suffixes[schema_digest] = self._add_text(marker + shape)
        if call.request in self._redacted:
            self._redacted_schemas.append(call.n)

    def _message_columns(self) -> list[tuple[Any, ...]]:
        """An assistant message gets its calls from the reply that it repeats, and tool messages follow those."""
        failed = {span.path for span in self._spans if span.status == "failed"}
        # By transcript, as a resumed run repeats them in a new conversation.
        replies: dict[str, tuple[_OldSpan, int]] = {}
        by_place = {}
        for span in self._spans:
            data = (
                parse_if_json(unfold(self._texts.get(span.data, ""), self._text))
                if span.kind == "call"
                else None
            )
            if isinstance(data, dict) and ("calls" in data or "native" in data):
                calls = [ToolCall(*call) for call in data.get("calls", ())]
                transcript = Message("assistant", self._text(span.output), calls=calls).transcript
                by_place[span.conversation, span.message_count, transcript] = replies[transcript] = (
                    span,
                    len(calls),
                )
        rows: list[tuple[Any, ...]] = []
        for number, messages in self._conversations.items():
            for position, message in enumerate(messages):
                reply = by_place.get((number, position, message.content)) or replies.get(message.content)
                if message.role != "assistant" or reply is None:
                    continue
                span, call_count = reply
                rows.append((span.data, None, False, self._run, number, position))
                for n in range(call_count):
                    has_failed = f"{span.path}/tool:{n}" in failed
                    rows.append((None, n, has_failed, self._run, number, position + 1 + n))
        return rows

    def _read_conversations(self) -> defaultdict[int | None, list[Message]]:
        """Each message's content is its transcript, which is what format 1 hashed."""
        conversations: defaultdict[int | None, list[Message]] = defaultdict(list)
        rows = self._select(
            "conversation, role, content, parts, tool, arguments",
            "_messages",
            "ORDER BY conversation, position",
        )
        for number, role, content, stored_parts, tool, arguments in rows:
            text, parts, start = self._text(content), [], 0
            for kind, source, length in json.loads(stored_parts or "[]"):
                parts.append(Part(kind, text[start : start + length], source))
                start += length
            calls = [] if tool is None else [ToolCall("", tool, self._text(arguments))]
            conversations[number].append(Message(role, Message(role, text, calls=calls).transcript, parts))
        return conversations

    def _select(self, columns: str, table: str, clauses: str = "") -> list[Any]:
        return self._db.execute(f"SELECT {columns} FROM {table} WHERE run = ?1 {clauses}", [self._run])

    def _text(self, number: int | None) -> str:
        return self._texts.get(number, "")

    def _add_text(self, text: str) -> int:
        return self._new_texts.setdefault(text, self._last_number + len(self._new_texts) + 1)

    def _add_json(self, value: Json) -> int:
        return self._add_text(dumps(value))


def _identify_text(messages: Sequence[Message], is_task: bool) -> Identity:
    """Inputs and earlier outputs were labelled. Of the user's instructions, only a task's description stood apart."""
    parts = [part for message in messages for part in message.parts if part.kind in ("input", "context")]
    prompt = list(messages[1].parts) if is_task and len(messages) > 1 else []
    absent: Identity = {}
    heading = Part("instructions", _EXPECTED)
    if heading in prompt:
        description = prompt[: prompt.index(heading)]
        parts += [part._replace(source="description") for part in description if part.kind == "instructions"]
        options = ("library", "markdown"), ("context", "planning"), ("context", "reasoning")
        absent = {field_name(*option): ABSENT for option in options}
        if Part("instructions", _MARKDOWN) in prompt:
            parts.append(Part("library", _MARKDOWN, "markdown"))
    return absent | identify_messages([Message("user", "", parts)]) if parts else {}


def _identify_agent(system: Message, role: str | None) -> Identity:
    """An agent's texts, where its system message can be split in only one way. The default manager had none."""
    opening, parts = f"You are {role}. ", system.parts
    if role == "manager" or not system.content.startswith(opening) or "\0" in system.content:
        return {}
    if not all(part.text and part.kind in ("role", "input") for part in parts):
        return {}
    masked = "".join(part.text if part.kind == "role" else "\0" * len(part.text) for part in parts)
    texts = masked[len(opening) :].split(_GOAL)
    if len(texts) != 2:
        return {}
    identity = {}
    for name, text in zip(["backstory", "goal"], texts, strict=True):
        pieces = dict.fromkeys(filter(None, text.split("\0")))  # the user's words between the inputs
        identity[field_name("role", name)] = digest(*pieces) if pieces else ABSENT
    return identity


def _read_tools(listing: str) -> list[Json]:
    """Each tool's name, description and parameters. A redaction hook may have left anything in their place."""
    tools = parse_if_json(listing)
    if not isinstance(tools, list):
        return []
    return [tool for tool in tools if isinstance(tool, list) and list(map(type, tool)) == [str, str, dict]]


def _identify_tools(tools: list[Json]) -> Identity:
    identity = {"tools": digest(*(name for name, _, _ in tools))}
    for name, description, parameters in tools:
        if "use_results" not in parameters.get("properties", ()):  # else the library wrote it, for delegation
            identity[field_name("tool", name)] = digest(dumps([name, description, parameters]))
    return identity


def _read_coworkers(description: str) -> list[tuple[str, str, list[str]]]:
    entries = filter(None, map(_COWORKER.fullmatch, description.partition(_COWORKERS)[2].splitlines()))
    return [(entry[1], entry[2], entry[3].split(", ") if entry[3] else []) for entry in entries]
