"""The journal's format in PostgreSQL: SQLite's tables and views, and what machines share besides."""

import re

from clearcrew.journal._schema import FIRST_TABLES, first_views

_TYPES = {
    "(redacted|certain) INTEGER": r"\1 boolean",
    "INTEGER": "bigint",
    "REAL": "double precision",
    "TEXT": 'text COLLATE "C"',  # sorts as SQLite does, and lets an index find a prefix
    " WITHOUT ROWID": "",
}
_WHEN = """to_char(to_timestamp({}) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')"""

# A function, so that its lock is never held while the server waits for a client.
_BOOKINGS = """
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
_MEMORIES = """
CREATE TABLE _memories (
    id INTEGER GENERATED ALWAYS AS IDENTITY PRIMARY KEY, crew_key TEXT, scope_key TEXT, key TEXT,
    text TEXT, crew TEXT, scope TEXT, task TEXT, agent TEXT, run_id TEXT, created_at TEXT,
    UNIQUE (scope_key, crew_key, key)
);
CREATE TABLE _passages (
    owner INTEGER NOT NULL REFERENCES _memories ON DELETE CASCADE, text TEXT, words tsvector, vector bytea
);
CREATE INDEX _passages_by_owner ON _passages (owner);
ALTER TABLE _memories ALTER text SET STATISTICS 0, ALTER scope SET STATISTICS 0;
ALTER TABLE _passages ALTER text SET STATISTICS 0, ALTER words SET STATISTICS 0;
CREATE FUNCTION _stems(words text) RETURNS tsvector LANGUAGE sql STABLE AS $$
    SELECT string_agg(coalesce((ts_lexize('english_stem', word))[1], word) || ':' || n, ' ')::tsvector
    FROM unnest(string_to_array(words, ' ')) WITH ORDINALITY AS w (word, n)
$$
"""


def _translated(tables: str) -> str:
    for pattern, replacement in _TYPES.items():
        tables = re.sub(pattern, replacement, tables)
    return tables


_FIRST = [
    "CREATE TABLE _clearcrew AS SELECT 0 AS format",
    _translated(FIRST_TABLES),
    first_views(when=_WHEN, newline="chr(10)", order=" ORDER BY {}"),
    _BOOKINGS,
    _translated(_MEMORIES),
]

MIGRATIONS = [";".join(_FIRST)]
"""Entry N takes a journal from format N to format N + 1. Released entries never change."""
