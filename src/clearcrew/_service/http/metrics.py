"""Figures in Prometheus's text format. Those on runs come from the journal, so they cover every worker."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping

from clearcrew._service.desk import Desk

_RECENT_SECONDS = 900
_STATUSES = "queued", "running", "paused", "ok", "degraded", "failed", "cancelled"


def metrics(desk: Desk, answered: Mapping[tuple[str, int], int]) -> str:
    now = time.time()
    stats = desk.queue.stats(now - _RECENT_SECONDS)
    queued, running, oldest, mean_ms = stats.queued, stats.running, stats.oldest_enqueued, stats.mean_ms
    runs = dict.fromkeys(_STATUSES, 0) | stats.statuses
    requests = {f'route="{route}",code="{code}"': count for (route, code), count in answered.items()}
    lately = f"in runs submitted in the last {_RECENT_SECONDS // 60} minutes"
    families: list[tuple[str, str, Mapping[str, float | None]]] = [
        ("runs_queued", "Runs that wait for their turn", {"": queued}),
        ("runs_running", "Runs that a process has taken", {"": running}),
        ("oldest_queued_seconds", "How long the first queued run has waited", {"": now - (oldest or now)}),
        ("recent_runs", f"Statuses {lately}", {f'status="{name}"': count for name, count in runs.items()}),
        ("recent_run_seconds", f"Mean time to an answer {lately}", {"": mean_ms and mean_ms / 1000}),
        (
            "recent_model_calls",
            f"Attempts {lately}",
            {f'status="{name}"': count for name, count in stats.attempts.items()},
        ),
        ("recent_tokens", f"Reported tokens {lately}", {"": stats.tokens}),
        ("recent_usd", f"Known cost {lately}", {"": stats.usd}),
        ("http_requests_total", "Requests to this process", requests),
    ]
    return "".join(f"{line}\n" for family in families for line in _lines(*family))


def _lines(name: str, meaning: str, values: Mapping[str, float | None]) -> Iterator[str]:
    yield f"# HELP clearcrew_{name} {meaning}."
    yield f"# TYPE clearcrew_{name} {'counter' if name.endswith('_total') else 'gauge'}"
    for labels, value in values.items():
        if value is not None:
            yield f"clearcrew_{name}{labels and f'{{{labels}}}'} {value}"
