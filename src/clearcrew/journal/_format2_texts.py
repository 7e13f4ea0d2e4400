"""Format 2's texts: one may be stored as pieces, or with gaps. The views keep their values, and gain indexes."""

from __future__ import annotations

from clearcrew.journal._format1 import Database

_SQLITE_TIME = "strftime('%Y-%m-%dT%H:%M:%fZ', {}, 'unixepoch')"
_POSTGRES_TIME = """to_char(to_timestamp({}) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')"""
_SQLITE_PIECES = """SELECT group_concat((SELECT p.text FROM _texts p WHERE p.run = t.run AND p.n = e.value), '')
    FROM json_each(t.pieces) e"""
_POSTGRES_PIECES = """SELECT string_agg(
        (SELECT p.text FROM _texts p WHERE p.run = t.run AND p.n = e.value::bigint), '' ORDER BY e.place)
    FROM json_array_elements_text(t.pieces::json) WITH ORDINALITY e (value, place)"""
_SQLITE_INPUTS = "json_extract(r.attributes, '$.inputs')"
# Not a cast to json, which refuses some of the escapes that another attribute may hold.
_POSTGRES_INPUTS = """substring(r.attributes FROM '"inputs": *([0-9]+)')::bigint"""
# The sizes are sqlite_stat1's: the rows in all, and then those that share the first column, the first two...
# A partial index is used only for a look-up, so a plain SELECT still gives rows in the order they were made.
_INDEXES = [
    ("_spans_by_id", "_spans (span_id, run) WHERE span_id IS NOT NULL", "1000000 1 1"),
    ("_spans_by_parent", "_spans (parent_id, run) WHERE parent_id IS NOT NULL", "1000000 3 3"),
    ("_attempts_by_span", "_attempts (run, span)", "1000000 30 1"),
    ("_findings_by_span", "_findings (span_id, run) WHERE span_id IS NOT NULL", "100000 1 1"),
]
_KEY_SIZES = [
    ("_queue", None, "100"),
    ("_runs", "_runs_by_session", "1000000 10 1"),
    ("_runs", "_paused_runs", "100 1"),
    ("_turns", "_turns", "1000000 10 10 1"),
    ("_turns", "_turns_by_run", "1000000 1"),
    ("_turns", "_turns_by_message", "1000000 1"),
    ("_history", "sqlite_autoindex__history_1", "1000000 20 1"),
    ("_runs", "sqlite_autoindex__runs_1", "2000000 1"),
    ("_spans", "_spans", "1000000 100 1"),
    ("_attempts", "_attempts", "1000000 30 1"),
    ("_findings", "_findings", "100000 100 1"),
    ("_messages", "_messages", "1000000 100 10 1"),
    ("_texts", "sqlite_autoindex__texts_1", "3000000 300 1"),
]


def upgrade_texts(db: Database) -> None:
    for column in ("pieces", "gaps"):
        db.execute(f"ALTER TABLE _texts ADD COLUMN {column} {db.types['text']}")
    for name, query in _views(db.dialect == "sqlite").items():
        if db.dialect == "sqlite":
            db.execute(f"DROP VIEW {name}")
            db.execute(f"CREATE VIEW {name} AS {query}")
        else:  # which keeps its grants, and users' own views over it
            db.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")
    if db.dialect == "sqlite":
        _index_joins(db)


def _index_joins(db: Database) -> None:
    """PostgreSQL joins by hashing. SQLite needs indexes, and must be told that a run may have many rows."""
    for name, columns, _ in _INDEXES:
        db.execute(f"CREATE INDEX {name} ON {columns}")
    db.execute("ANALYZE sqlite_master")  # makes the table of statistics, and later reloads it
    db.execute_many(
        "INSERT INTO sqlite_stat1 VALUES (?, ?, ?)",
        [(columns.split()[0], name, sizes) for name, columns, sizes in _INDEXES] + _KEY_SIZES,
    )
    db.execute("ANALYZE sqlite_master")


def _views(is_sqlite: bool) -> dict[str, str]:
    """The views that show texts."""
    when, pieces = (_SQLITE_TIME, _SQLITE_PIECES) if is_sqlite else (_POSTGRES_TIME, _POSTGRES_PIECES)
    newline = "char(10)" if is_sqlite else "chr(10)"
    order = "" if is_sqlite else " ORDER BY {}"  # the columns by which SQLite gives the rows unasked

    def text(column: str) -> str:
        return f"(SELECT coalesce(t.text, ({pieces})) FROM _texts t WHERE t.run = s.run AND t.n = {column})"

    def run_text(number: str) -> str:
        return f"(SELECT coalesce(t.text, ({pieces})) FROM _texts t WHERE t.run = r.run AND t.n = {number})"

    answer = "(SELECT s.output FROM _spans s WHERE s.run = r.run ORDER BY s.n LIMIT 1)"
    return {
        "runs": f"""
    SELECT run_id, name, status, {when.format("started")} AS started_at, ms, error,
        {run_text(_SQLITE_INPUTS if is_sqlite else _POSTGRES_INPUTS)} AS inputs, {run_text(answer)} AS answer,
        session, metadata, origin
    FROM _runs r{order.format("run")}""",
        "spans": f"""
    SELECT r.run_id, s.span_id, s.parent_id, s.path, s.kind, s.name, s.agent, s.task, s.depth, s.status,
        s.layer, s.reason, {when.format("s.started")} AS started_at, s.ms, {text("s.output")} AS output
    FROM _runs r JOIN _spans s ON s.run = r.run{order.format("r.run, s.n")}""",
        "seen": f"""
    SELECT r.run_id, s.span_id, s.agent, s.task, s.call, m.position + coalesce(h.position, 0) AS position,
        coalesce(h.role, m.role) AS role,
        CASE WHEN m.thread IS NOT NULL THEN h.content WHEN m.tool IS NULL THEN {text("m.content")}
        ELSE coalesce(nullif({text("m.content")}, '') || {newline}, '')
            || m.tool || '(' || {text("m.arguments")} || ')' END AS content
    FROM _runs r JOIN _spans s ON s.run = r.run
    JOIN _messages m ON m.run = s.run AND m.conversation = s.conversation AND m.position < s.message_count
    LEFT JOIN _history h ON h.thread = m.thread AND h.position < m.thread_length
    {order.format("r.run, s.n, m.position, h.position")}""",
        "tool_calls": f"""
    SELECT r.run_id, s.span_id, s.agent, s.task, s.name AS tool, {text("s.request")} AS arguments,
        CASE WHEN a.status = 'ok' THEN {text("s.output")} END AS result, a.error, a.ms,
        a.attempt, a.status, {when.format("a.started")} AS started_at
    FROM _runs r JOIN _attempts a ON a.run = r.run JOIN _spans s ON s.run = a.run AND s.n = a.span
    WHERE s.kind = 'tool'{order.format("r.run, a.n")}""",
    }
