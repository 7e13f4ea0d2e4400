"""`create_app`: in other people's apps, and behind their logins."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from desks import QUESTION, STAFF, TOKEN, Desk, as_user, events_in, login
from fastapi import FastAPI, HTTPException
from services import until
from starlette.testclient import TestClient

from clearcrew import Journal, server
from clearcrew.errors import SetupError
from clearcrew.flow import Flow, persist, start

ANN, BOB = as_user("ann"), as_user("bob")
APPS = []


def create_app(*arguments, **options):
    APPS.append(app := server.create_app(*arguments, **options))
    return app


@pytest.fixture(autouse=True)
def stop_apps(chosen_journal):
    """An app that has had no lifespan would poll its queue all through the later tests."""
    yield
    while APPS:
        with TestClient(APPS.pop()):
            pass


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def client(desk):
    with TestClient(create_app(desk.crew, login=login, token=TOKEN)) as client:
        yield client


def say(client, message, headers=None, at="", **body):
    response = client.post(
        f"{at}/runs?wait=60", json={"inputs": {"message": message}, **body}, headers=headers
    )
    assert response.status_code in (200, 202), response.text
    return response.json()


def test_a_mounted_app_starts_by_itself_though_each_request_has_a_new_event_loop(desk):
    outer = FastAPI()
    outer.mount("/help/desk", create_app(desk.crew))
    client = TestClient(outer)
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda text: say(client, text, at="/help/desk"), "abcd"))
    assert [run["raw"] for run in runs] == [f"You said {text}." for text in "abcd"]
    location = client.post("/help/desk/runs", json={"inputs": {"message": "e"}}).headers["Location"]
    assert events_in(client.get(f"{location}/events"))[-1]["raw"] == "You said e."
    assert client.get("/help/desk/openapi.json").json()["servers"] == [{"url": "/help/desk"}]
    assert client.get("/help/desk/health").json() == {"status": "ok"}
    assert client.get("/help/desk/runs").headers["Allow"] == "POST"


def test_an_app_serves_again_after_its_lifespan_and_over_httpx(desk):
    app = create_app(desk.crew)
    for _ in range(2):
        with TestClient(app) as client:
            assert say(client, "a")["status"] == "ok"

    async def post():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://test") as client:
            return await client.post("/runs?wait=60", json={"inputs": {"message": "b"}})

    assert asyncio.run(post()).json()["raw"] == "You said b."


def test_an_earlier_app_on_the_queue_takes_no_run_of_a_later_one():
    old, new = Desk(), Desk()
    say(TestClient(create_app(old.crew)), "old")
    client = TestClient(create_app(new.crew, at_once=1))
    runs = [client.post("/runs", json={"inputs": {"message": "hold"}}).json() for _ in range(2)]
    until(lambda: new.model.requests)
    new.go_on.set()
    assert [client.get(f"/runs/{run['run_id']}?wait=60").json()["status"] for run in runs] == ["ok", "ok"]
    assert len(old.model.requests) == 1


def test_the_lifespan_drains_and_the_next_one_resumes_with_no_request(desk):
    with TestClient(create_app(desk.crew, drain=0)) as client:
        client.post("/runs", json={"inputs": {"message": "hold"}})
        until(lambda: desk.model.requests)
    assert Journal().runs()[0]["status"] == "queued"
    desk.go_on.set()
    with TestClient(create_app(desk.crew)):
        until(lambda: Journal().runs()[0]["status"] == "ok")


@pytest.mark.parametrize(
    ("peer", "address", "headers", "status"),
    [
        ("127.0.0.1", "127.0.0.1", {"Host": "localhost:8000"}, 200),
        ("::ffff:127.0.0.1", "127.0.0.1", {}, 200),
        ("192.0.2.7", "127.0.0.1", {"Host": "localhost"}, 403),
        ("127.0.0.1", "127.0.0.1", {"Host": "shop.example"}, 403),
        ("127.0.0.1", "127.0.0.1", {"Origin": "http://shop.example"}, 403),
        ("127.0.0.1", "127.0.0.1", {"X-Forwarded-For": "192.0.2.7"}, 403),
        ("unknown", "testserver", {}, 403),
    ],
)
def test_with_no_login_and_no_token_only_local_programs_are_answered(desk, peer, address, headers, status):
    client = TestClient(create_app(desk.crew), f"http://{address}", client=(peer, 5000))
    assert client.get("/v1/models", headers=headers).status_code == status


def test_the_login_supplies_the_metadata_and_the_caller_cannot(client, desk):
    assert client.post("/runs", json={"inputs": {"message": "a"}}).status_code == 401
    for more, status in [({"metadata": {"user": "bob"}}, 422), ({"inputs": {"_messages": []}}, 403)]:
        body = {"inputs": {"message": "a"}} | more
        assert client.post("/runs", json=body, headers=ANN).status_code == status
    assert Journal().runs() == []
    run = say(client, "refund 5", ANN)
    assert desk.refunds == [("ann", 5)]
    assert client.get(f"/runs/{run['run_id']}", headers=STAFF).json()["metadata"] == {
        "user": "ann",
        "plan": "gold",
    }


def test_a_logins_exception_reaches_the_client_and_its_mistake_admits_nobody(desk):
    async def refuse(request):
        raise HTTPException(402, "Pay first.", {"X-Why": "unpaid"})

    app, outer = create_app(desk.crew, login=refuse), FastAPI()
    outer.mount("/desk", app)
    alone, mounted = TestClient(app).get("/waiting"), TestClient(outer).get("/desk/waiting")
    assert (alone.status_code, alone.json(), alone.headers["X-Why"]) == (
        402,
        {"error": "Pay first."},
        "unpaid",
    )
    assert (mounted.status_code, mounted.json()) == (402, {"detail": "Pay first."})
    for mistake in ({}, {"user": None}, {"user": ""}, True, "ann"):
        with pytest.raises(TypeError, match="login must return"):
            TestClient(create_app(desk.crew, login=lambda _, given=mistake: given)).get("/waiting")


@pytest.mark.parametrize("hook", [None, lambda text: text.replace("ann", "#").replace("bob", "#")])
def test_users_share_no_run_session_or_key(hook):
    desk = Desk(journal=Journal(redact=hook))
    client, key = TestClient(create_app(desk.crew, login=login)), {"Idempotency-Key": "1"}
    hers, his = (
        say(client, "secret", ANN | key, session="a/b"),
        say(client, "hello", BOB | key, session="a/b"),
    )
    assert (hers["session"], his["session"], his["raw"]) == ("a/b", "a/b", "You said hello.")
    assert "secret" not in desk.model.requests[-1].text
    assert say(client, "secret", ANN | key, session="a/b") == hers
    for run in hers, say(client, "with no session", ANN):
        path = f"/runs/{run['run_id']}"
        assert client.get(path, headers=ANN).json() == run
        for method, end in [("GET", ""), ("GET", "/events"), ("POST", "/cancel"), ("POST", "/resolve")]:
            assert client.request(method, path + end, headers=BOB).status_code == 404
    [turn] = client.get("/sessions/a/b", headers=BOB).json()
    assert (turn["inputs"], turn["answer"], turn["metadata"]) == ({"message": "hello"}, "You said hello.", {})
    [(stored,)] = [
        row.values() for row in Journal().sql("SELECT session FROM runs WHERE run_id = ?", [hers["run_id"]])
    ]
    assert client.get(f"/sessions/{stored}", headers=BOB).json() == []


def test_a_user_cannot_approve_their_refund_or_see_inside_the_run(client, desk):
    run = say(client, "refund 900", ANN)
    path = f"/runs/{run['run_id']}"
    assert (run["status"], run["waiting"], run["metadata"]) == ("paused", [], {})
    events = events_in(client.get(f"{path}/events", headers=ANN))
    assert events == [{"run_id": run["run_id"], "type": "paused", "text": ""}, {"type": "result", **run}]
    [waiting] = client.get("/waiting", headers=STAFF).json()
    assert (waiting["run_id"], json.loads(waiting["request"])) == (run["run_id"], {"amount": 900})
    for decision in ("approve", "edit", "deny", "happened", "retry"):
        assert client.post(f"{path}/resolve", json={"decision": decision}, headers=ANN).status_code == 403
    answer = {"decision": "answer", "value": "approve", "span_id": waiting["span_id"]}
    refusal = client.post(f"{path}/resolve", json=answer, headers=ANN)
    assert refusal.status_code == 422 and "refund" not in refusal.text
    for method, route in [("POST", f"{path}/resume"), ("GET", "/waiting"), ("GET", "/metrics")]:
        assert client.request(method, route, headers=ANN).status_code == 403
    assert desk.refunds == []
    client.post(f"{path}/resolve?wait=60", json={"decision": "approve", "by": "dana"}, headers=STAFF)
    done = client.get(path, headers=ANN).json()
    assert (done["raw"], done["tasks"], done["token_usage"]) == ("Refunded 900.", {}, None)
    assert desk.refunds == [("ann", 900)] and Journal().sql("SELECT 1 FROM spans WHERE reason LIKE '%dana%'")


def test_a_user_is_not_told_why_a_run_failed_and_may_cancel_their_own(client):
    run = say(client, "break", ANN)
    assert (run["status"], run["error"], run["findings"]) == ("failed", None, [])
    assert "inner detail" in client.get(f"/runs/{run['run_id']}", headers=STAFF).json()["error"]
    run = say(client, "refund 900", ANN)
    assert client.post(f"/runs/{run['run_id']}/cancel", headers=ANN).json()["status"] == "cancelled"


def test_a_user_answers_a_question_by_resolve_or_by_the_next_message(client):
    run = say(client, "ask", ANN)
    [question] = run["waiting"]
    assert (question["for"], question["request"], question["agent"]) == ("answer", QUESTION, None)
    assert "gold" not in json.dumps(run)
    assert events_in(client.get(f"/runs/{run['run_id']}/events", headers=ANN))[0]["text"] == QUESTION
    answer = {"decision": "answer", "value": "The XPS", "by": "dana"}
    assert (
        client.post(f"/runs/{run['run_id']}/resolve?wait=60", json=answer, headers=ANN).json()["raw"]
        == "The XPS"
    )
    [(reason,)] = [row.values() for row in Journal().sql("SELECT reason FROM spans WHERE kind = 'approval'")]
    assert "ann" in reason and "dana" not in reason
    run = say(client, "ask", ANN, session="s")
    response = client.post(
        "/runs?wait=60", json={"inputs": {"message": "The Air"}, "session": "s"}, headers=ANN
    )
    assert (response.headers["Location"], response.json()["raw"]) == (f"/runs/{run['run_id']}", "The Air")


def test_lists_hold_only_this_crews_turns_and_questions(client):
    other = TestClient(create_app(Desk(name="other").crew))
    say(other, "refund 700", session="s")
    mine = say(client, "refund 900", STAFF, session="s")
    assert client.get("/waiting", headers=STAFF).json() == mine["waiting"]
    assert [turn["run_id"] for turn in client.get("/sessions/s", headers=STAFF).json()] == [mine["run_id"]]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "https://other.example", "Authorization": "Bearer x"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "https://blog.testserver", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://testserver"}, 202),
        ({"Origin": "https://public.example", "Sec-Fetch-Site": "same-origin"}, 202),
        ({"Origin": "https://shop.example", "Sec-Fetch-Site": "cross-site"}, 202),
    ],
)
def test_another_sites_page_cannot_post_with_a_users_cookie(desk, headers, status):
    app = create_app(
        desk.crew, login=lambda request: {"user": request.cookies["user"]}, origins=["https://shop.example"]
    )
    with TestClient(app, cookies={"user": "ann"}) as client:
        assert client.post("/runs", json={"inputs": {"message": "a"}}, headers=headers).status_code == status


def test_a_user_cannot_name_the_state_that_a_flow_loads():
    @persist()
    class Notes(Flow):
        @start()
        def note(self):
            return self.state["message"]

    client = TestClient(create_app(Notes(), login=login))
    assert say(client, "mine", ANN)["raw"] == "mine"
    assert client.post("/runs", json={"inputs": {"id": "of-ann"}}, headers=BOB).status_code == 403


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"input": "mesage"}, "Did you mean"),
        ({"login": "ann"}, "login is a function"),
        ({"origins": "https://shop.example"}, "origins is a list"),
        ({"origins": ["*"]}, "origins is a list"),
        ({"token": "é"}, "HTTP header"),
        ({"at_once": 0}, "at least 1"),
        ({"temporal": "localhost:7233"}, "PostgreSQL"),
    ],
)
@pytest.mark.sqlite
def test_a_bad_option_is_refused_when_the_app_is_made(desk, options, said):
    with pytest.raises(SetupError, match=said):
        create_app(desk.crew, **options)
