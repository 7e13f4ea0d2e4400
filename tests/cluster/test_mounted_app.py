from desks import as_user, login
from services import until
from starlette.testclient import TestClient

from clearcrew.server import create_app


def test_a_mounted_app_sends_a_chats_turns_to_workers(shop, queue, worker, sql):
    process = worker().ready()
    messages, run_ids = [], []
    with TestClient(create_app(shop.crew, queue=queue, login=login), headers=as_user("ann")) as client:
        for ticket in "ab":
            messages.append({"role": "user", "content": ticket})
            response = client.post("/v1/chat/completions", json={"messages": messages})
            messages.append(response.json()["choices"][0]["message"])
            run_ids.append(response.headers["X-Run-Id"])
    until(lambda: all(f"Run {run_id} finished" in process.log for run_id in run_ids))
    assert sql("SELECT count(*) AS turns FROM runs WHERE status = 'ok' GROUP BY session") == [(2,)]
