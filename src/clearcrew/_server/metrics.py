"""Figures in Prometheus's text format. Those on runs come from the journal, so they cover every worker."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping

from clearcrew._dispatch.desk import Desk
from clearcrew._json import dumps
from clearcrew.journal._recorder import key_at

_RECENT_SECONDS = 900
_RECENT = "r.run >= ? AND substr(r.details, 1, ?) = ?"
_STATUSES = "queued", "running", "paused", "ok", "degraded", "failed", "cancelled"


def metrics(desk: Desk, answered: Mapping[tuple[str, int], int]) -> str:
    store, now = desk.store, time.time()
    mark = dumps({"queue": desk.queue}).removesuffix("}")  # how a submitted run's details begin
    recent = key_at(now - _RECENT_SECONDS), len(mark), mark
    waiting = "FROM _tickets t JOIN _runs r ON r.run = t.run WHERE queue = ? AND status"
    [(queued, oldest)] = store.query(f"SELECT count(*), min(issued) {waiting} = 'queued'", [desk.queue])
    [(running,)] = store.query(f"SELECT count(*) {waiting} = 'running'", [desk.queue])
    runs = dict.fromkeys(_STATUSES, 0) | dict(
        store.query(f"SELECT status, count(*) FROM _runs r WHERE {_RECENT} GROUP BY status", recent)
    )
    [(mean_ms,)] = store.query(
        f"SELECT avg(ms) FROM _runs r WHERE {_RECENT} AND status IN ('ok', 'degraded')", recent
    )
    calls = store.query(
        "SELECT a.status, count(*), sum(input_tokens + output_tokens), sum(usd) FROM _runs r "
        f"JOIN _attempts a ON a.run = r.run WHERE {_RECENT} AND model IS NOT NULL GROUP BY a.status",
        recent,
    )
    requests = {f'route="{route}",code="{code}"': count for (route, code), count in answered.items()}
    lately = f"in runs submitted in the last {_RECENT_SECONDS // 60} minutes"
    families: list[tuple[str, str, Mapping[str, float | None]]] = [
        ("runs_queued", "Runs that wait for their turn", {"": queued}),
        ("runs_running", "Runs that a process has taken", {"": running}),
        ("oldest_queued_seconds", "How long the first queued run has waited", {"": now - (oldest or now)}),
        ("recent_runs", f"Statuses {lately}", {f'status="{name}"': count for name, count in runs.items()}),
        ("recent_run_seconds", f"Mean time to an answer {lately}", {"": mean_ms and mean_ms / 1000}),
        ("recent_model_calls", f"Attempts {lately}", {f'status="{row[0]}"': row[1] for row in calls}),
        ("recent_tokens", f"Reported tokens {lately}", {"": sum(row[2] or 0 for row in calls)}),
        ("recent_usd", f"Known cost {lately}", {"": sum(row[3] or 0 for row in calls)}),
        ("http_requests_total", "Requests to this process", requests),
    ]
    return "".join(f"{line}\n" for family in families for line in _lines(*family))


def _lines(name: str, meaning: str, values: Mapping[str, float | None]) -> Iterator[str]:
    yield f"# HELP clearcrew_{name} {meaning}."
    yield f"# TYPE clearcrew_{name} {'counter' if name.endswith('_total') else 'gauge'}"
    for labels, value in values.items():
        if value is not None:
            yield f"clearcrew_{name}{labels and f'{{{labels}}}'} {value}"
