"""Sessions on workers."""

import asyncio
import importlib

import pytest
from chat import CROWDS
from services import until

from clearcrew import Cluster, Journal
from clearcrew.errors import RunPaused

pytestmark = pytest.mark.cluster


@pytest.fixture
def talking_shop(crowd_model, queue):
    return importlib.reload(importlib.import_module("talking_shop"))


@pytest.mark.parametrize(("sessions", "turns"), CROWDS)
def test_crowd_while_workers_are_killed(crowd_model, talking_shop, queue, worker, sessions, turns):
    def start():
        return worker("--takeover", 3, target="talking_shop:crew")

    async def send(session):
        for n in range(turns):
            labels = {"session": f"s{session}", "metadata": {"user": f"u{session}"}}
            await cluster.asubmit({"message": f"{session}.{n}"}, **labels)

    async def send_all():
        await asyncio.gather(*map(send, range(sessions)))

    cluster = Cluster(talking_shop.crew, queue=queue)
    asyncio.run(send_all())
    workers = [start().ready(), start().ready()]
    for share in (0.1, 0.4, 0.7):
        until(lambda share=share: crowd_model.replies >= share * sessions * turns, 600)
        workers.pop(0).kill()
        workers.append(start())
    until(lambda: not Journal().sql("SELECT 1 FROM runs WHERE status IN ('queued', 'running')"), 600)
    crowd_model.check(sessions, turns)


def test_next_message_answers_a_workers_question(crowd_model, talking_shop, queue, worker):
    worker(target="talking_shop:asking").ready()
    cluster = Cluster(talking_shop.asking, queue=queue)
    with pytest.raises(RunPaused) as raised:
        cluster.kickoff({"message": "hot"}, session="s")
    assert raised.value.question == "Which one?"
    for _ in range(2):  # the second is a client's retry
        result = cluster.kickoff({"message": "XPS"}, "m2", session="s")
        assert (result.raw, result.run_id) == ("re hot for XPS", raised.value.run_id)
    assert len(Journal().history("s")) == 1
