"""Format 1: the first tables, and the public views over them. It is released, so it never changes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol


class Database(Protocol):
    """What a migration needs: a connection inside a transaction. Parameters are written `?` or `?1`."""

    dialect: Literal["sqlite", "postgres"]
    types: Mapping[str, str]  # the dialect's words for the slots in a table's definition

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None: ...


_TABLES = """
CREATE TABLE _runs (
    run {integer} PRIMARY KEY, run_id {text} NOT NULL UNIQUE, name {text}, status {text}, started {real},
    ms {real}, owner {text}, error {text}, details {text}
);
CREATE TABLE _spans (
    run {integer}, n {integer}, span_id {text}, parent_id {text}, path {text}, kind {text}, name {text},
    agent {text}, task {text}, depth {integer}, started {real}, status {text}, ms {real}, layer {text},
    reason {text}, digest {text}, request {integer}, output {integer}, data {integer}, call {integer},
    purpose {text}, conversation {integer}, length {integer}, PRIMARY KEY (run, n)
){clustered};
CREATE TABLE _attempts (
    run {integer}, n {integer}, span {integer}, attempt {integer}, started {real}, status {text}, ms {real},
    error {text}, model {text}, endpoint {integer}, http_status {integer}, base {integer}, kept {integer},
    body {integer}, body_digest {text}, reply {integer}, repairs {text}, input_tokens {integer},
    output_tokens {integer}, cached_tokens {integer}, reasoning_tokens {integer}, usd {real},
    PRIMARY KEY (run, n)
){clustered};
CREATE TABLE _messages (
    run {integer}, conversation {integer}, position {integer}, role {text}, content {integer}, parts {text},
    tool {text}, arguments {integer}, PRIMARY KEY (run, conversation, position)
){clustered};
CREATE TABLE _texts (run {integer}, n {integer}, text {text}, redacted {boolean}, PRIMARY KEY (run, n));
CREATE TABLE _findings (
    run {integer}, n {integer}, layer {text}, code {text}, agent {text}, task {text}, span_id {text},
    message {text}, fix {text}, certain {boolean}, PRIMARY KEY (run, n)
){clustered};
CREATE TABLE _tickets (
    run {integer} PRIMARY KEY, run_id {text}, queue {text}, number {text}, issued {real}, due {real},
    taken {real}, turns {integer}, cancelled {integer}
)
"""
_SQLITE_TIME = "strftime('%Y-%m-%dT%H:%M:%fZ', {}, 'unixepoch')"
_POSTGRES_TIME = """to_char(to_timestamp({}) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')"""

# A function, so that its lock is never held while the server waits for a client.
_POSTGRES_RATE_LIMITS = """
CREATE TABLE _bookings (gate text, id text, until double precision, tokens bigint, PRIMARY KEY (gate, id));
CREATE FUNCTION _book(
    the_gate text, the_id text, rpm bigint, tpm bigint, wanted bigint, seconds double precision
) RETURNS double precision LANGUAGE plpgsql AS $$
DECLARE
    moment double precision;
    taken record;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(the_gate, 0));
    moment := extract(epoch FROM clock_timestamp());
    DELETE FROM _bookings WHERE gate = the_gate AND (until <= moment OR id = the_id);
    SELECT count(*) AS calls, sum(tokens) AS tokens, min(until) AS first INTO taken
        FROM _bookings WHERE gate = the_gate;
    IF taken.calls >= rpm OR taken.tokens + wanted > tpm THEN
        RETURN taken.first - moment;
    END IF;
    INSERT INTO _bookings VALUES (the_gate, the_id, moment + seconds, wanted);
    RETURN 0;
END $$
"""

# _stems takes plain words with spaces between. It is not to_tsvector, whose parser goes by the locale and
# which drops words such as "Will" and "IT". Statistics are off where their samples would outlive a reset.
_POSTGRES_MEMORIES = """
CREATE TABLE _memories (
    id {integer} GENERATED ALWAYS AS IDENTITY PRIMARY KEY, crew_key {text}, scope_key {text}, key {text},
    text {text}, crew {text}, scope {text}, task {text}, agent {text}, run_id {text}, created_at {text},
    UNIQUE (scope_key, crew_key, key)
);
CREATE TABLE _passages (
    owner {integer} NOT NULL REFERENCES _memories ON DELETE CASCADE, text {text}, words tsvector,
    vector bytea
);
CREATE INDEX _passages_by_owner ON _passages (owner);
ALTER TABLE _memories ALTER text SET STATISTICS 0, ALTER scope SET STATISTICS 0;
ALTER TABLE _passages ALTER text SET STATISTICS 0, ALTER words SET STATISTICS 0;
CREATE FUNCTION _stems(words text) RETURNS tsvector LANGUAGE sql STABLE AS $$
    SELECT string_agg(coalesce((ts_lexize('english_stem', word))[1], word) || ':' || n, ' ')::tsvector
    FROM unnest(string_to_array(words, ' ')) WITH ORDINALITY AS w (word, n)
$$
"""


def create_format_1(db: Database) -> None:
    tables = _TABLES.format_map(db.types)
    if db.dialect == "sqlite":
        for statement in f"{tables};{_views(when=_SQLITE_TIME, newline='char(10)')}".split(";"):
            db.execute(statement)
        return
    db.execute("CREATE TABLE _clearcrew AS SELECT 0 AS format")
    db.execute(tables)
    db.execute(_views(when=_POSTGRES_TIME, newline="chr(10)", order=" ORDER BY {}"))
    db.execute(_POSTGRES_RATE_LIMITS)
    db.execute(_POSTGRES_MEMORIES.format_map(db.types))


def _text(column: str) -> str:
    return f"(SELECT t.text FROM _texts t WHERE t.run = s.run AND t.n = {column})"


def _views(*, when: str, newline: str, order: str = "") -> str:
    """`order` has a slot for the columns by which SQLite gives a view's rows unasked."""
    return f"""
CREATE VIEW runs AS
    SELECT run_id, name, status, {when.format("started")} AS started_at, ms, error FROM _runs{order.format("run")};
CREATE VIEW spans AS
    SELECT r.run_id, s.span_id, s.parent_id, s.path, s.kind, s.name, s.agent, s.task, s.depth, s.status,
        s.layer, s.reason, {when.format("s.started")} AS started_at, s.ms, {_text("s.output")} AS output
    FROM _runs r JOIN _spans s ON s.run = r.run{order.format("r.run, s.n")};
CREATE VIEW model_calls AS
    SELECT r.run_id, s.span_id, s.agent, s.task, s.call, a.attempt, s.purpose, a.model, a.status,
        a.input_tokens, a.output_tokens, a.cached_tokens, a.reasoning_tokens, a.usd, a.ms,
        {when.format("a.started")} AS started_at, a.http_status, a.error, a.repairs
    FROM _runs r JOIN _attempts a ON a.run = r.run JOIN _spans s ON s.run = a.run AND s.n = a.span
    WHERE s.kind = 'call'{order.format("r.run, a.n")};
CREATE VIEW seen AS
    SELECT r.run_id, s.span_id, s.agent, s.task, s.call, m.position, m.role,
        CASE WHEN m.tool IS NULL THEN {_text("m.content")}
        ELSE coalesce(nullif({_text("m.content")}, '') || {newline}, '')
            || m.tool || '(' || {_text("m.arguments")} || ')' END AS content
    FROM _runs r JOIN _spans s ON s.run = r.run
    JOIN _messages m ON m.run = s.run AND m.conversation = s.conversation AND m.position < s.length
    {order.format("r.run, s.n, m.position")};
CREATE VIEW tool_calls AS
    SELECT r.run_id, s.span_id, s.agent, s.task, s.name AS tool, {_text("s.request")} AS arguments,
        CASE WHEN a.status = 'ok' THEN {_text("s.output")} END AS result, a.error, a.ms,
        a.attempt, a.status, {when.format("a.started")} AS started_at
    FROM _runs r JOIN _attempts a ON a.run = r.run JOIN _spans s ON s.run = a.run AND s.n = a.span
    WHERE s.kind = 'tool'{order.format("r.run, a.n")};
CREATE VIEW findings AS
    SELECT r.run_id, f.span_id, f.layer, f.code, f.agent, f.task, f.message, f.fix,
        CAST(f.certain AS INTEGER) AS certain
    FROM _runs r JOIN _findings f ON f.run = r.run{order.format("r.run, f.n")}
"""


def stored_text(db: Database, run: int, number: int | None) -> str:
    """One of a run's texts, or "" if it has none of that number."""
    rows = db.execute("SELECT text FROM _texts WHERE run = ? AND n = ?", [run, number])
    return str(rows[0][0]) if rows else ""


def highest_number(db: Database, run: int) -> int:
    """The highest number that a run's rows have taken, for a migration that adds texts after it."""
    columns = {"_spans": "n", "_attempts": "n", "_texts": "n", "_findings": "n", "_messages": "conversation"}
    highest = ", ".join(f"(SELECT max({c}) FROM {table} WHERE run = ?1)" for table, c in columns.items())
    return max(number or 0 for number in db.execute(f"SELECT {highest}", [run])[0])
