"""Format 2's texts: one may be stored as pieces, or with gaps. The views give the same columns and values."""

from __future__ import annotations

from clearcrew.journal._format1 import Database

_SQLITE_TIME = "strftime('%Y-%m-%dT%H:%M:%fZ', {}, 'unixepoch')"
_POSTGRES_TIME = """to_char(to_timestamp({}) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')"""
_SQLITE_PIECES = """SELECT group_concat((SELECT p.text FROM _texts p WHERE p.run = t.run AND p.n = e.value), '')
    FROM json_each(t.pieces) e"""
_POSTGRES_PIECES = """SELECT string_agg(
        (SELECT p.text FROM _texts p WHERE p.run = t.run AND p.n = e.value::bigint), '' ORDER BY e.place)
    FROM json_array_elements_text(t.pieces::json) WITH ORDINALITY e (value, place)"""


def upgrade_texts(db: Database) -> None:
    for column in ("pieces", "gaps"):
        db.execute(f"ALTER TABLE _texts ADD COLUMN {column} {db.types['text']}")
    for name, query in _views(db.dialect == "sqlite").items():
        if db.dialect == "sqlite":
            db.execute(f"DROP VIEW {name}")
            db.execute(f"CREATE VIEW {name} AS {query}")
        else:  # which keeps its grants, and users' own views over it
            db.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")


def _views(is_sqlite: bool) -> dict[str, str]:
    """The views that show texts."""
    when, pieces = (_SQLITE_TIME, _SQLITE_PIECES) if is_sqlite else (_POSTGRES_TIME, _POSTGRES_PIECES)
    newline = "char(10)" if is_sqlite else "chr(10)"
    order = "" if is_sqlite else " ORDER BY {}"  # the columns by which SQLite gives the rows unasked

    def text(column: str) -> str:
        return f"(SELECT coalesce(t.text, ({pieces})) FROM _texts t WHERE t.run = s.run AND t.n = {column})"

    return {
        "spans": f"""
    SELECT r.run_id, s.span_id, s.parent_id, s.path, s.kind, s.name, s.agent, s.task, s.depth, s.status,
        s.layer, s.reason, {when.format("s.started")} AS started_at, s.ms, {text("s.output")} AS output
    FROM _runs r JOIN _spans s ON s.run = r.run{order.format("r.run, s.n")}""",
        "seen": f"""
    SELECT r.run_id, s.span_id, s.agent, s.task, s.call, m.position, m.role,
        CASE WHEN m.tool IS NULL THEN {text("m.content")}
        ELSE coalesce(nullif({text("m.content")}, '') || {newline}, '')
            || m.tool || '(' || {text("m.arguments")} || ')' END AS content
    FROM _runs r JOIN _spans s ON s.run = r.run
    JOIN _messages m ON m.run = s.run AND m.conversation = s.conversation AND m.position < s.message_count
    {order.format("r.run, s.n, m.position")}""",
        "tool_calls": f"""
    SELECT r.run_id, s.span_id, s.agent, s.task, s.name AS tool, {text("s.request")} AS arguments,
        CASE WHEN a.status = 'ok' THEN {text("s.output")} END AS result, a.error, a.ms,
        a.attempt, a.status, {when.format("a.started")} AS started_at
    FROM _runs r JOIN _attempts a ON a.run = r.run JOIN _spans s ON s.run = a.run AND s.n = a.span
    WHERE s.kind = 'tool'{order.format("r.run, a.n")}""",
    }
