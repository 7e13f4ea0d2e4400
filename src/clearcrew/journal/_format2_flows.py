"""Format 2 for flows: the table of saved states."""

from __future__ import annotations

import json
from collections import defaultdict

from clearcrew._json import dumps
from clearcrew.journal._format1 import Database

_TABLE = "CREATE TABLE _flow_states (key {text} PRIMARY KEY, claim {text}, waits_for {text}, runs {text})"


def upgrade_flows(db: Database) -> None:
    """It runs last, when the runs have their new attributes."""
    db.execute(_TABLE.format_map(db.types))
    savers = defaultdict(list)
    for run, attributes in db.execute("SELECT run, attributes FROM _runs"):
        for key in json.loads(attributes).get("saved_states", ()):
            savers[key].append(run)
    db.execute_many(
        "INSERT INTO _flow_states (key, runs) VALUES (?, ?)",
        [(key, dumps(runs)) for key, runs in savers.items()],
    )
