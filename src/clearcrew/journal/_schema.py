"""The journal's format: private tables, and the public views over them."""

APPLICATION_ID = 0x636C6372  # "clcr"

FIRST_TABLES = """
CREATE TABLE _runs (
    run INTEGER PRIMARY KEY, run_id TEXT NOT NULL UNIQUE, name TEXT, status TEXT, started REAL, ms REAL,
    owner TEXT, error TEXT, details TEXT
);
CREATE TABLE _spans (
    run INTEGER, n INTEGER, span_id TEXT, parent_id TEXT, path TEXT, kind TEXT, name TEXT, agent TEXT,
    task TEXT, depth INTEGER, started REAL, status TEXT, ms REAL, layer TEXT, reason TEXT, digest TEXT,
    request INTEGER, output INTEGER, data INTEGER, call INTEGER, purpose TEXT, conversation INTEGER,
    length INTEGER, PRIMARY KEY (run, n)
) WITHOUT ROWID;
CREATE TABLE _attempts (
    run INTEGER, n INTEGER, span INTEGER, attempt INTEGER, started REAL, status TEXT, ms REAL, error TEXT,
    model TEXT, endpoint INTEGER, http_status INTEGER, base INTEGER, kept INTEGER, body INTEGER, body_digest TEXT,
    reply INTEGER, repairs TEXT, input_tokens INTEGER, output_tokens INTEGER, cached_tokens INTEGER,
    reasoning_tokens INTEGER, usd REAL, PRIMARY KEY (run, n)
) WITHOUT ROWID;
CREATE TABLE _messages (
    run INTEGER, conversation INTEGER, position INTEGER, role TEXT, content INTEGER, parts TEXT,
    tool TEXT, arguments INTEGER, PRIMARY KEY (run, conversation, position)
) WITHOUT ROWID;
CREATE TABLE _texts (run INTEGER, n INTEGER, text TEXT, redacted INTEGER, PRIMARY KEY (run, n));
CREATE TABLE _findings (
    run INTEGER, n INTEGER, layer TEXT, code TEXT, agent TEXT, task TEXT, span_id TEXT, message TEXT,
    fix TEXT, certain INTEGER, PRIMARY KEY (run, n)
) WITHOUT ROWID;
CREATE TABLE _tickets (
    run INTEGER PRIMARY KEY, run_id TEXT, queue TEXT, number TEXT, issued REAL, due REAL, taken REAL,
    turns INTEGER, cancelled INTEGER
)
"""


def _text(column: str) -> str:
    return f"(SELECT t.text FROM _texts t WHERE t.run = s.run AND t.n = {column})"


def first_views(*, when: str, newline: str, order: str = "") -> str:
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


_WHEN = "strftime('%Y-%m-%dT%H:%M:%fZ', {}, 'unixepoch')"

MIGRATIONS = [f"{FIRST_TABLES};{first_views(when=_WHEN, newline='char(10)')}"]
"""Entry N takes a journal from format N to format N + 1. Released entries never change."""
