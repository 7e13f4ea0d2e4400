"""The safe defaults hold when another machine executes the run."""

import importlib
from pathlib import Path

import pytest
from services import lines

from clearcrew import Cluster, Journal, record
from clearcrew._runtime.config import TrialRules, override_runs
from clearcrew.errors import RunPaused

pytestmark = pytest.mark.cluster

VARIANTS = """
import shop
from clearcrew import Crew, Journal, Step
inner = Crew(name="inner", tasks=shop.crew.tasks, journal=Journal("inner.db"))
def pass_on(ticket):
    return inner.kickoff({"ticket": ticket}).raw
nested = Crew(name="outer", tasks=[Step(pass_on, idempotent=True)])
mindful = Crew(name="mindful", tasks=shop.crew.tasks, memory=True)
"""


@pytest.fixture
def variants(shop, monkeypatch):
    Path("variants.py").write_text(VARIANTS)
    monkeypatch.syspath_prepend(Path.cwd())
    return importlib.reload(importlib.import_module("variants"))


def test_a_question_in_a_nested_crews_journal_is_answered_by_the_outer_id(variants, queue, worker):
    cluster = Cluster(variants.nested, queue=queue)
    worker(target="variants:nested")
    with pytest.raises(RunPaused):
        cluster.kickoff({"ticket": "close it"}, "r")
    [question] = cluster.get("r")["waiting"]
    Journal().resolve("r", "approve", span_id=question["span_id"])
    cluster.result("r")
    assert lines("closed") == ["close it"]


def test_memory_stays_in_its_session(variants, queue, worker, shop_model):
    cluster = Cluster(variants.mindful, queue=queue)
    worker(target="variants:mindful")
    cluster.kickoff({"ticket": "parcel of Ann"}, session="ann")
    cluster.kickoff({"ticket": "parcel of Nobody"})
    for session, recalls_ann in [("bob", False), (None, False), ("ann", True)]:
        before = len(shop_model.requests)
        cluster.kickoff({"ticket": "my parcel"}, session=session)
        seen = "".join(asked.text for asked in shop_model.requests[before:])
        assert ("of Ann" in seen, "of Nobody" in seen) == (recalls_ann, False)


def test_an_evaluation_on_workers_has_no_effect_and_no_metrics(cli, cluster, queue, worker):
    Path("cases.csv").write_text("ticket,expect_text\na,Done: a\nclose b,Done: close b\n")
    worker()
    cli("eval", "shop:crew", "cases.csv", "--workers", "--queue", queue)
    assert not lines("entered") and not lines("closing")
    assert not cluster._service.queue.stats(0).statuses and not Journal().runs()


def test_a_run_submitted_by_a_resumed_one_is_forgotten_by_its_real_metadata(shop, queue):
    cluster, card = Cluster(shop.discreet, queue=queue), {"card": "is 4242"}
    with pytest.raises(KeyError), record("outer", run_id="r", journal=cluster.journal, metadata=card):
        raise KeyError
    with record("outer", run_id="r", journal=cluster.journal):
        submitted = cluster.submit({"ticket": "a"})
    cluster.cancel(submitted)
    assert submitted in Journal().forget(metadata=card)


def test_an_evaluation_neither_takes_nor_cancels_a_live_run(cluster):
    cluster.submit({"ticket": "live"}, "other")
    with override_runs(trial=TrialRules("eval")), record("case"):
        assert cluster.submit({"ticket": "made up"}, "pay-51") != "pay-51"
        assert cluster.cancel("pay-51") == "cancelled"
        assert cluster.cancel("other") == "queued"
    assert cluster.submit({"ticket": "real"}, "pay-51") == "pay-51"
