from desks import as_user, login
from services import until
from starlette.testclient import TestClient

from clearcrew.server import create_app


def test_a_mounted_app_sends_a_chats_turns_to_workers(shop, queue, worker, sql):
    process = worker().ready()
    client, messages = TestClient(create_app(shop.crew, queue=queue, login=login)), []
    for ticket in "ab":
        messages.append({"role": "user", "content": ticket})
        response = client.post("/v1/chat/completions", json={"messages": messages}, headers=as_user("ann"))
        messages.append(response.json()["choices"][0]["message"])
        until(lambda: f"Run {response.headers['X-Run-Id']} finished" in process.log)  # noqa: B023
    assert sql("SELECT count(*), count(DISTINCT session) FROM runs WHERE status = 'ok'") == [(2, 1)]
