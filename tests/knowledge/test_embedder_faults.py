"""Embedders that give false vectors, change their model or hold up their callers."""

import random
import socket
import sqlite3
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import trustme
from crews import agent, task
from embedders import FACTS, as_served, by_topic

from clearcrew import Budget, Crew
from clearcrew._runtime import embedding
from clearcrew.errors import BudgetExceeded, RunFailed, RunPaused, SetupError
from clearcrew.knowledge import Knowledge, KnowledgeSearch, Memory
from clearcrew.models._embed import as_embedder
from clearcrew.models._embed.space import UNRELATED
from clearcrew.routing import ExampleRouter
from clearcrew.testing import ScriptedModel, call_tool, replay
from clearcrew.tools import tool

DOG = FACTS[2]
TITAN = "bedrock/amazon.titan-embed-text-v2:0"  # which takes one text a request
MODELS = ["vllm/toy", "gemini/gemini-embedding-001", TITAN]
LIMITED = 429, {"error": "Rate limit reached"}
WAIT = 30  # seconds, after which a test has hung


@pytest.fixture
def files():
    for number, fact in enumerate(FACTS):
        Path(f"{number}.txt").write_text(fact, encoding="utf-8")
    return [f"{number}.txt" for number in range(len(FACTS))]


@pytest.fixture
def found(files):
    return lambda embedder: [passage.text for passage in Knowledge(files, embedder=embedder).search("puppy")]


def constant(texts):
    return [[0.5] * 6 for _ in texts]


def another_model(texts):
    return [each[::-1] for each in as_served(texts)]


def stored(cache):
    with closing(sqlite3.connect(cache / "knowledge/vectors.db")) as db:
        return db.execute("SELECT count(*) FROM vectors").fetchone()[0]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("was_sound", [False, True])
def test_one_vector_for_all_texts_is_an_error_and_is_not_stored(server, own_cache, found, model, was_sound):
    if was_sound:
        Memory(embedder=server.llm(model)).add("A note.")
    server.embed = constant
    with pytest.raises(SetupError, match="same vector for different texts"):
        found(server.llm(model))
    assert stored(own_cache) == was_sound  # the sample of the sound model
    server.embed = as_served
    assert found(server.llm(model)) == [DOG]


def test_one_vector_for_all_texts_is_noticed_in_a_lone_query_or_memory(server, found):
    found(server.llm())
    server.embed = constant
    for use in (found, lambda embedder: Memory(embedder=embedder).add(DOG)):
        with pytest.raises(SetupError, match="same vector"):
            use(server.llm())
    assert Memory().list() == []


def test_texts_that_a_sound_model_cannot_tell_apart_are_no_error(server):
    for name, text in {"a.txt": "A dog", "b.txt": "A  DOG 2"}.items():
        Path(name).write_text(text)
    server.embed = lambda texts: as_served(["dog" if "dog" in text.lower() else text for text in texts])
    assert len(Knowledge(["a.txt", "b.txt"], embedder=server.llm(TITAN)).search("puppy")) == 2


def test_a_function_that_gives_one_vector_is_an_error(own_cache, found):
    with pytest.raises(SetupError, match="same vector"):
        found(constant)
    with pytest.raises(SetupError, match="same vector"):
        found(lambda texts: constant(texts) if DOG in texts else as_served(texts))


@pytest.mark.parametrize("model", MODELS)
def test_a_new_process_notices_another_model_of_the_same_size(server, files, model):
    code = (
        "from clearcrew import LLM; from clearcrew.knowledge import Knowledge\n"
        f"embedder = LLM({model!r}, base_url={server.url!r}, api_key='k')\n"
        f"print([passage.text for passage in Knowledge({files}, embedder=embedder).search('puppy')])"
    )
    for server.embed in (as_served, another_model, as_served):
        server.posted.clear()
        assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str([DOG])
    assert server.texts == ["puppy"]  # the first model's vectors were kept


def test_a_running_process_notices_another_model(server, found):
    pytest.importorskip("numpy")
    memory = Memory(embedder=server.llm())
    router = ExampleRouter("t", {"a": ["A refund"], "b": ["A dog"]}, embedder=server.llm())
    for fact in FACTS:
        memory.add(fact)
    uses = [
        lambda: found(server.llm()) == [DOG],
        lambda: [each.text for each in memory.search("puppy")] == [DOG],
        lambda: router.match("puppy").tasks == ["b"],
    ]
    for is_right in uses:
        for server.embed in (as_served, another_model):
            assert is_right()


def test_two_models_that_take_turns_are_an_error(server, found):
    server.embed = lambda texts: (another_model if DOG in texts else as_served)(texts)
    with pytest.raises(SetupError, match="only one model answers"):
        found(server.llm())


def test_machines_share_a_memorys_vectors_though_a_service_varies(server, monkeypatch, tmp_path):
    noise = random.Random(1)
    server.embed = lambda texts: [[x + noise.gauss(0, 0.05) for x in each] for each in as_served(texts)]
    Memory(embedder=server.llm()).add(DOG)
    monkeypatch.setenv("CLEARCREW_CACHE", str(tmp_path / "another machine"))
    assert [each.text for each in Memory(embedder=server.llm()).search("puppy")] == [DOG]
    assert server.texts.count(DOG) == 1


@pytest.mark.parametrize("kind", ["function", "model", "key"])
def test_a_held_embedder_holds_up_no_other(server, found, kind):
    is_held, may_go = threading.Event(), threading.Event()

    def hold(posted):
        if DOG in posted.texts and not is_held.is_set():
            is_held.set()
            may_go.wait()

    server.answer = hold
    other = {"function": by_topic, "model": server.llm("vllm/other"), "key": server.llm(api_key="another")}
    with ThreadPoolExecutor() as pool:
        try:
            held = pool.submit(found, server.llm())
            assert is_held.wait(WAIT)
            assert pool.submit(found, other[kind]).result(WAIT) == [DOG]
        finally:
            may_go.set()
    assert held.result() == [DOG]


@pytest.mark.parametrize("status", [200, 500])
def test_runs_that_start_together_share_the_work_and_an_outage(server, files, monkeypatch, status):
    arrived, real = threading.Barrier(3), embedding._SharedWork.__init__

    class Turnstile:
        """Lets one in only when all three have come."""

        lock = threading.Lock()

        def __enter__(self):
            arrived.wait(WAIT)
            self.lock.acquire()

        def __exit__(self, *_):
            self.lock.release()

    def init(self):
        real(self)
        self.lock = Turnstile()

    monkeypatch.setattr(embedding._SharedWork, "__init__", init)
    server.answer = lambda posted: (500, {}) if status == 500 and DOG in posted.texts else None
    knowledge = Knowledge(files, embedder=server.llm(max_retries=0))
    with ThreadPoolExecutor(3) as pool:
        searches = [pool.submit(knowledge.search, "puppy") for _ in range(3)]
    assert ["HTTP 500" in str(each.exception()) for each in searches] == [status == 500] * 3
    assert (server.texts.count(UNRELATED[1]), server.texts.count(DOG)) == (1, 1)


def test_a_rate_limit_is_waited_out_only_for_so_long_and_only_by_its_key(server, found):
    server.answer = lambda posted: LIMITED if "another" not in posted.headers["authorization"] else None
    with pytest.raises(RunFailed, match="rate_limit_timeout"):
        found(server.llm(rate_limit_timeout=0.05))
    assert found(server.llm(api_key="another", rate_limit_timeout=0)) == [DOG]


def test_a_check_has_little_patience(server, no_pauses):
    server.answer = lambda _: (500, {})
    with pytest.raises(RunFailed, match="failed 2 times"):
        embedding.try_embedder(as_embedder(server.llm(max_retries=9)))


@pytest.mark.parametrize("retries", [0, 2])
def test_max_retries_holds_and_the_advice_fits_an_embedder(server, found, no_pauses, retries):
    server.answer = lambda _: (500, {})
    with pytest.raises(RunFailed, match="Check the embedder's server") as caught:
        found(server.llm(max_retries=retries))
    assert "fallback" not in str(caught.value)
    assert len(server.posted) == retries + 1


def test_timeout_holds(server, found):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(RunFailed, match=r"(?s)no reply within 0.05 s.*LLM\(timeout=\)"):
            found(server.llm(base_url=url, timeout=0.05, max_retries=0))


@pytest.mark.parametrize("limit", [{"max_rpm": 1}, {"max_tpm": 170}])
def test_a_limit_a_minute_holds(server, files, limit):
    job, embedder = task("job", ScriptedModel("Yes.")), server.llm(**limit)
    crew = Crew(tasks=[job], knowledge=Knowledge(files, 1, embedder=embedder), budget=Budget(seconds=1))
    with pytest.raises(BudgetExceeded):
        crew.kickoff()
    assert DOG not in server.texts


def test_max_concurrency_holds(server, found):
    serving, overlaps = threading.Lock(), []

    def note(_):
        if serving.acquire(blocking=False):
            threading.Event().wait(0.01)
            serving.release()
        else:
            overlaps.append(True)

    server.answer = note
    assert found(server.llm(TITAN, max_concurrency=1)) == [DOG]
    assert overlaps == []


def test_a_proxy_is_used(server, found):
    assert found(server.llm(base_url="http://127.0.0.1:1/v1", proxy=server.url)) == [DOG]
    assert {posted.path for posted in server.posted} == {"http://127.0.0.1:1/v1/embeddings"}


def test_a_private_authority_needs_ca_bundle(server, found):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    server.use_tls(context)
    with pytest.raises(RunFailed, match="ca_bundle"):
        found(server.llm())
    assert found(server.llm(ca_bundle="ca.pem")) == [DOG]


@pytest.mark.parametrize(
    "refusal", [(413, "Request Entity Too Large"), (413, ""), (429, {"error": "Request too large for toy"})]
)
def test_a_request_that_is_too_large_is_sent_in_parts(server, found, refusal):
    server.answer = lambda posted: refusal if posted.texts[3:] else None
    assert found(server.llm()) == [DOG]


def test_a_server_that_refuses_any_size_gets_advice_for_an_embedder(server, found):
    server.answer = lambda _: (413, "too large")
    with pytest.raises(RunFailed, match="refuses even a few words"):
        found(server.llm())
    assert server.posted[-1].texts in ([each] for each in UNRELATED)


def test_an_embedding_outside_a_run_is_not_the_last_run(server, cli):
    @tool(approve=True)
    def pay() -> str:
        """Pay."""
        return "paid"

    memory = Memory(embedder=server.llm())
    memory.add("A note.")
    assert "(embedding)" in cli("show", "last").stdout  # for want of any other
    clerk = agent("CLERK", ScriptedModel([call_tool("pay"), "Paid."]), tools=[pay])
    crew = Crew(name="embedding", tasks=[task("job", agent=clerk)])
    with pytest.raises(RunPaused):
        crew.kickoff(run_id="r")
    memory.add("Another.")
    cli("resolve", "last", "--approve")
    assert crew.kickoff(run_id="r").raw == "Paid."


@pytest.mark.parametrize(
    ("given", "used"), [(["crew"], "crew"), (["crew", "agent"], "agent"), (["crew", "agent", "tool"], "tool")]
)
def test_a_search_tool_takes_the_nearest_embedder(server, files, given, used):
    named = {name: server.llm(f"vllm/{name}") for name in given}
    model = ScriptedModel([call_tool("search_knowledge", query="puppy"), "Yes."])
    search = KnowledgeSearch(files, embedder=named.get("tool"))
    clerk = agent("CLERK", model, tools=[search], embedder=named.get("agent"))
    crew = Crew(tasks=[task("job", agent=clerk)], embedder=named["crew"])
    crew.kickoff(run_id="r")
    assert DOG in model.requests[1].last
    assert {posted.body["model"] for posted in server.posted} == {used}
    assert replay(crew, "r").raw == "Yes."


def test_a_search_tools_inherited_embedder_is_checked_before_any_call(files):
    model = ScriptedModel("Yes.")
    clerk = agent("CLERK", model, tools=[KnowledgeSearch(files)])
    with pytest.raises(SetupError, match="OPENAI_API_KEY"):
        Crew(tasks=[task("job", agent=clerk)], embedder="openai/text-embedding-3-small").kickoff()
    assert model.requests == []


def test_your_own_code_searches_a_crews_stores_with_its_embedder(server, files):
    knowledge, memory = Knowledge(files), Memory()

    @tool
    def look() -> str:
        """Look."""
        memory.add("A dog barks.")
        return " ".join(each.text for each in [*knowledge.search("puppy"), *memory.search("puppy")])

    model = ScriptedModel([call_tool("look"), "Yes."])
    job = task("job", agent=agent("CLERK", model, tools=[look], embedder=server.llm("vllm/agent")))
    Crew(tasks=[job], knowledge=knowledge, memory=memory, embedder=server.llm("vllm/crew")).kickoff()
    assert f"{DOG} A dog barks." in model.requests[1].last
    assert {posted.body["model"] for posted in server.posted} == {"crew"}
