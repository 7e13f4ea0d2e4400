"""The pacing on a simulated clock, which the benchmark supplies."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from clearcrew._runtime.pacing import Pacer

bench = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "rate_limits.py")))


@pytest.mark.parametrize("hint", bench.HINTS)
@pytest.mark.parametrize("counts", ["requests", "tokens"])
@pytest.mark.parametrize("kind", ["fixed", "sliding", "bucket"])
@pytest.mark.parametrize(("size", "window"), [(30, 60), (12, 5)])
def test_batch_ends_near_the_least_time(kind, counts, hint, size, window):
    work = bench.make_work(bench.Case(kind, counts, hint, size, window, size * 20, window / 30), seed=7)
    seconds, refused = bench.simulate(work, travel=window / 1000)
    assert seconds < 1.2 * work.least_time() and refused < work.case.calls


@pytest.mark.parametrize("hint", bench.HINTS)
def test_batch_keeps_to_a_limit_on_calls_at_once(hint):
    work = bench.make_work(bench.Case("concurrency", "requests", hint, 4, 60, 400, 5), seed=7)
    seconds, refused = bench.simulate(work)
    assert seconds < 1.2 * work.least_time() and refused < 40


def admit_all(pacer, now, most=1000):
    permits = []
    while len(permits) < most and not pacer.delay(now, most):
        pacer.note_sent(permit := pacer.issue(now))
        permits.append(permit)
    return permits


def test_calls_come_back_a_few_at_first_and_then_all():
    pacer = Pacer(0)
    for permit in admit_all(pacer, 0, most=100):
        pacer.note_refused(permit, 0.1, 30, 60)
    assert admit_all(pacer, 30) == []
    waves = [len(admit_all(pacer, 31 + step / 4)) for step in range(40)]
    assert waves[:3] == [1, 1, 1] and waves == sorted(waves) and waves[-1] == 1000


def test_limit_that_has_gone_is_forgotten():
    pacer = Pacer(0)
    pacer.note_refused(admit_all(pacer, 0, most=1)[0], 0.1, None, 60)
    assert len(admit_all(pacer, 200)) == 1000
