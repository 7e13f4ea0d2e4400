"""Metrics in Prometheus's text format. Those about runs come from the journal, so they cover every worker."""

from __future__ import annotations

import time
from collections.abc import Mapping

from clearcrew.journal import RunQueue

_RECENT_SECONDS = 900
_STATUSES = "queued", "running", "paused", "ok", "degraded", "failed", "cancelled"


def render_metrics(queue: RunQueue, responses: Mapping[tuple[str, int], int]) -> str:
    """`responses` counts this process's responses, by route and status code."""
    now = time.time()
    stats = queue.stats(now - _RECENT_SECONDS)
    longest_wait = max(now - (stats.oldest_enqueued or now), 0)
    mean_seconds = None if stats.mean_ms is None else stats.mean_ms / 1000
    runs = _by_status(dict.fromkeys(_STATUSES, 0) | stats.statuses)
    requests = {f'{{route="{route}",code="{code}"}}': count for (route, code), count in responses.items()}
    recent = f"runs submitted in the last {_RECENT_SECONDS // 60} minutes"
    families = [
        _family("runs_queued", "Runs that wait in the queue", {"": stats.queued}),
        _family("runs_running", "Runs that a process is executing", {"": stats.running}),
        _family("oldest_queued_seconds", "How long the oldest queued run has waited", {"": longest_wait}),
        _family("recent_runs", f"Statuses of {recent}", runs),
        _family("recent_run_seconds", f"Mean time to an answer in {recent}", {"": mean_seconds}),
        _family("recent_model_calls", f"Attempts at model calls in {recent}", _by_status(stats.attempts)),
        _family("recent_tokens", f"Reported tokens in {recent}", {"": stats.tokens}),
        _family("recent_usd", f"Known cost of {recent}", {"": stats.usd}),
        _family("http_requests_total", "Requests to this process", requests),
    ]
    return "".join(families)


def _by_status(counts: Mapping[str, int]) -> dict[str, int]:
    return {f'{{status="{status}"}}': count for status, count in counts.items()}


def _family(name: str, description: str, samples: Mapping[str, float | None]) -> str:
    """One metric. `samples` is keyed by label set, and a value that is not known is left out."""
    kind = "counter" if name.endswith("_total") else "gauge"
    lines = [f"# HELP clearcrew_{name} {description}.", f"# TYPE clearcrew_{name} {kind}"]
    lines += [f"clearcrew_{name}{labels} {value}" for labels, value in samples.items() if value is not None]
    return "\n".join(lines) + "\n"
