import asyncio
import os

import pytest
from services import lines, until
from temporalio.client import Client

from clearcrew import Cluster, Journal, record
from clearcrew._runtime.config import TrialRules, override_runs
from clearcrew.errors import RunChanged, RunPaused, SetupError

pytestmark = pytest.mark.cluster


def test_a_run_id_stands_for_one_session_and_metadata(cluster):
    labels = {"session": "ann", "metadata": {"user": 17}}
    for inputs in ({"ticket": "a"}, {"ticket": "a"}, None):
        cluster.submit(inputs, "r", **labels)
    assert cluster.get("r").items() >= labels.items()
    for inputs in ({"ticket": "a"}, None):
        for change in ({"session": "bob"}, {"metadata": {"user": 18}}):
            with pytest.raises(RunChanged):
                cluster.submit(inputs, "r", **labels | change)


def test_a_trial_stays_one_on_a_worker_and_out_of_the_metrics(cluster, worker):
    with override_runs(trial=TrialRules("eval")):
        run_id = cluster.submit({"ticket": "a"})
    assert cluster._service.queue.stats(0).queued == 0
    worker()
    cluster.result(run_id)
    assert not lines("refunds") and not cluster._service.queue.stats(0).statuses


def test_redacted_inputs_reach_a_worker_encrypted(shop, queue, worker, temporal, monkeypatch, sql):
    cluster, inputs = Cluster(shop.discreet, queue=queue), {"ticket": "close 4242"}
    with pytest.raises(SetupError, match="CLEARCREW_SECRET_KEY"):
        cluster.submit(inputs)
    monkeypatch.setenv("CLEARCREW_SECRET_KEY", os.urandom(32).hex())
    worker(target="shop:discreet")
    with pytest.raises(RunPaused):
        cluster.kickoff(inputs, "r")
    Journal().resolve("r", "approve")
    assert cluster.kickoff(inputs, "r").pydantic.text == "Done: close 4242"
    with pytest.raises(SetupError, match="stand-ins"), record("outer"):
        cluster.result("r")
    assert lines("closed") == ["close 4242"]
    until(lambda: not sql("SELECT n FROM _texts WHERE gaps LIKE ?", "%sealed%"))
    assert not sql("SELECT n FROM _texts WHERE text LIKE ?", "%close 4242%")

    async def histories():
        client = await Client.connect(temporal.address)
        found = client.list_workflows(f"TaskQueue = '{queue}'")
        return [event.SerializeToString() async for each in found.map_histories() for event in each.events]

    assert b"close 4242" not in b"".join(until(lambda: asyncio.run(histories())))
