import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from crews import agent, desk, desk_model, task
from embedders import FACTS, KEY, TOPICS, as_served, by_topic
from pydantic import TypeAdapter

from clearcrew import LLM, Budget, Crew, Journal, record
from clearcrew._crew.retrieval import hosted_embedders
from clearcrew._runtime.embedding import try_embedder
from clearcrew.errors import BudgetExceeded, RunFailed, SetupError
from clearcrew.flow import Flow, start
from clearcrew.knowledge import Knowledge, KnowledgeSearch, Memory, StringKnowledgeSource
from clearcrew.project import load_crew
from clearcrew.routing import ExampleRouter
from clearcrew.testing import Answer, ScriptedModel, call_tool, replay

DOG = FACTS[2]


def files(facts=FACTS):
    for number, fact in enumerate(facts):
        Path(f"{number}.txt").write_text(fact, encoding="utf-8")
    return [f"{number}.txt" for number in range(len(facts))]


def found(embedder, query="puppy", facts=FACTS):
    return [passage.text for passage in Knowledge(files(facts), embedder=embedder).search(query)]


def pets(model, embedder, **more):
    job = task("job", model, "May I bring a puppy?")
    return Crew(name="pets", tasks=[job], knowledge=Knowledge(files(), results=1), embedder=embedder, **more)


def in_journal():
    return "\n".join(str(text) for (text,) in Journal()._store.query("SELECT text FROM _texts"))


VERTEX = "/v1beta1/projects/p/locations/global/publishers/google/models"
AZURE = "/openai/deployments/d/embeddings?api-version=2024-10-21"


@pytest.mark.parametrize(
    ("model", "options", "path", "header", "most", "sized"),
    [
        ("openai/text-embedding-3-small", {}, "/embeddings", "authorization", 256, "dimensions"),
        ("azure/d", {}, "/openai/v1/embeddings", "api-key", 32, "dimensions"),
        ("azure/d", {"api_version": "2024-10-21"}, AZURE, "api-key", 32, "dimensions"),
        ("mistral/mistral-embed", {}, "/embeddings", "authorization", 32, "output_dimension"),
        ("llamacpp/any", {}, "/v1/embeddings", "authorization", 32, "dimensions"),
        ("ollama/all-minilm", {}, "/api/embed", "authorization", 32, "dimensions"),
        (
            "gemini/gemini-embedding-001",
            {},
            "/v1beta/models/gemini-embedding-001:batchEmbedContents",
            "x-goog-api-key",
            100,
            "outputDimensionality",
        ),
        (
            "vertex_ai/text-embedding-005",
            {"project": "p"},
            f"{VERTEX}/text-embedding-005:predict",
            "x-goog-api-key",
            250,
            "outputDimensionality",
        ),
        (
            "vertex_ai/gemini-embedding-001",
            {"project": "p"},
            f"{VERTEX}/gemini-embedding-001:embedContent",
            "x-goog-api-key",
            1,
            "outputDimensionality",
        ),
        (
            "bedrock/amazon.titan-embed-text-v2:0",
            {},
            "/model/amazon.titan-embed-text-v2:0/invoke",
            "authorization",
            1,
            "dimensions",
        ),
        (
            "bedrock/cohere.embed-v4:0",
            {},
            "/model/cohere.embed-v4:0/invoke",
            "authorization",
            96,
            "output_dimension",
        ),
    ],
)
def test_each_api_is_asked_in_its_own_way(server, model, options, path, header, most, sized):
    facts = [*FACTS, *(f"Rule {number}." for number in range(most))]
    assert found(server.llm(model, extra_body={"dimensions": 6}, **options), facts=facts) == [DOG]
    assert {unquote(posted.path).removeprefix("/v1") for posted in server.posted} == {
        path.removeprefix("/v1")
    }
    assert max(len(posted.texts) for posted in server.posted) == most
    assert KEY in server.posted[0].headers[header]
    assert f'"{sized}": 6' in json.dumps(server.posted[0].body)


def test_requests_fit_the_official_types(server):
    from ollama._types import EmbedRequest
    from openai.types import EmbeddingCreateParams

    found(server.llm("openai/text-embedding-3-small"))
    body = server.posted[-1].body
    assert TypeAdapter(EmbeddingCreateParams).validate_python(body).keys() == body.keys()
    found(server.llm("ollama/all-minilm"))
    body = server.posted[-1].body
    assert EmbedRequest(**body).model_dump(exclude_none=True) == body
    assert body["truncate"] is False


@pytest.mark.parametrize(
    "model", ["gemini/gemini-embedding-001", "vertex_ai/text-embedding-005", "vertex_ai/gemini-embedding-001"]
)
def test_a_query_is_sent_as_googles_client_sends_it(server, model):
    genai = pytest.importorskip("google.genai")
    found(server.llm(model))
    ours, (provider, name) = server.posted[-1], model.split("/")
    config = {"task_type": "RETRIEVAL_QUERY"} | ({"auto_truncate": False} if "005" in name else {})
    client = genai.Client(
        vertexai=provider == "vertex_ai", api_key=KEY, http_options={"base_url": server.url}
    )
    reply = client.models.embed_content(model=name, contents="puppy", config=config)
    assert reply.embeddings[0].values == as_served(["puppy"])[0]
    theirs = server.posted[-1]
    assert theirs.path.rpartition("/")[2] == ours.path.rpartition("/")[2]
    assert theirs.body == ours.body


@pytest.mark.parametrize(
    ("embedder", "message"),
    [
        ("anthropic/claude-haiku-4-5", "has no embeddings API"),
        ("openai/text-embedding-3-small", "needs OPENAI_API_KEY"),
        ("nowhere/model", "not a known provider"),
        ("all-minilm", "names no provider"),
        ({"provider": "openai", "config": {"modle": "m"}}, "Did you mean 'model'"),
        ({"provider": "ollama"}, "names no model"),
        ({"model": "m"}, "has a provider and a config"),
        ({"provider": "openai", "config": {"dimensions": "big"}}, "whole number"),
        (
            {"provider": "amazon-bedrock", "config": {"model": "amazon.nova", "api_key": KEY}},
            "Pass a function",
        ),
        (LLM("openai/text-embedding-3-small", fallbacks="mistral/mistral-embed"), "no fallbacks"),
        (7, "not int"),
    ],
)
def test_an_embedder_that_cannot_work_stops_the_run_before_any_call(embedder, message):
    model = ScriptedModel("Done.")
    late = task("late", agent=agent("LATE", model, memory=True, embedder=embedder))
    with pytest.raises(SetupError, match=message):
        Crew(tasks=[task("early", model), late]).kickoff()
    assert model.requests == []


def test_crewais_dict_reaches_knowledge_and_memory(server):
    config = {"model_name": "toy", "url": f"{server.url}/api/embeddings"}
    model = ScriptedModel("Bring your dog.")
    crew = pets(model, {"provider": "ollama", "config": config}, memory=True)
    crew.kickoff(), crew.kickoff()
    assert DOG in model.requests[0].text
    assert "Bring your dog." in model.requests[1].text
    assert {posted.path for posted in server.posted} == {"/api/embed"}


def test_an_agents_embedder_gets_only_its_own_knowledge(server):
    own = Knowledge([StringKnowledgeSource(content=f"Note {n}.") for n in range(2)], results=1)
    clerk = agent("CLERK", ScriptedModel("Done."), knowledge=own, embedder=server.llm())
    Crew(tasks=[task("job", agent=clerk)], knowledge=Knowledge(files(), results=1), memory=True).kickoff()
    assert "Note 1." in server.texts
    assert not {DOG, "Done."} & set(server.texts)


def test_a_project_names_its_embedders(server, cli):
    Path("config").mkdir()
    Path("config/agents.yaml").write_text("clerk: {role: Clerk, goal: g, backstory: b}")
    Path("config/tasks.yaml").write_text("job: {description: A puppy, expected_output: x, agent: clerk}")
    Path("config/crew.yaml").write_text(
        f"embedder: {{provider: vllm, config: {{model: 7, api_base: '{server.url}', dimensions: 6}}}}\n"
        "memory: {embedder: {python: 'embedders:by_topic'}}\n"
        f"knowledge: {{sources: {files()}, results: 1, embedder: {{model: vllm/b, base_url: '{server.url}'}}}}"
    )
    crew = load_crew(".")
    assert crew.memory.embedder is by_topic
    assert [passage.text for passage in crew.knowledge.search("puppy")] == [DOG]
    assert found(crew.embedder) == [DOG]
    assert (server.posted[-1].body["model"], server.posted[-1].body["dimensions"]) == ("7", 6)
    server.posted.clear()
    cli("check", ".")
    assert server.posted == []


def test_calls_are_on_record_and_in_the_cost_without_texts_or_vectors(server, cli):
    result = pets(ScriptedModel("Yes."), server.llm(price=(1000, 0))).kickoff()
    assert (result.status, result.findings) == ("ok", [])
    rows = {row["name"]: row for row in json.loads(cli("cost", "last", "--json").stdout)["by_purpose"]}
    tokens = sum(len(text) // 4 for posted in server.posted for text in posted.texts)
    assert (rows["embedding"]["calls"], rows["embedding"]["input_tokens"]) == (len(server.posted), tokens)
    assert rows["embedding"]["usd"] == pytest.approx(tokens / 1000)
    assert [text for text in (KEY, FACTS[0], "4.0") if text in in_journal()] == []
    assert DOG in cli("saw", "last", "JOB").stdout
    for command in (
        ["show", "last"],
        ["doctor", "last"],
        ["follow", "last", "puppy"],
        ["export", "last", "--html", "run.html"],
    ):
        cli(*command)


def test_a_budget_stops_a_batch_before_it_is_sent(server):
    crew = pets(ScriptedModel("Yes."), server.llm(), budget=Budget(tokens=1000))
    Path("0.txt").write_text(" ".join(f"Rule {number}." for number in range(2000)))
    with pytest.raises(BudgetExceeded, match="tokens=1,000"):
        crew.kickoff()
    assert sum(len(text) // 4 for text in server.texts) < 1000


def test_a_budget_in_dollars_needs_the_embedders_price(server):
    with pytest.raises(SetupError, match="'vllm/toy' has no known price"):
        pets(ScriptedModel("Yes.", price=(1, 1)), server.llm(), budget=Budget(usd=1)).kickoff()
    assert server.posted == []


def test_a_429_is_tried_again(server, no_pauses):
    server.answer = lambda _: (429, {"error": "Rate limit reached"}) if len(server.posted) < 3 else None
    assert pets(ScriptedModel("Yes."), server.llm()).kickoff().status == "ok"
    assert server.posted[0].texts == server.posted[2].texts


def test_an_error_names_the_embedder_and_hides_the_key(server):
    server.answer = lambda _: (401, {"error": {"message": f"Incorrect API key provided: {KEY}"}})
    with pytest.raises(RunFailed, match="vllm/toy") as caught:
        pets(ScriptedModel("Yes."), server.llm()).kickoff()
    assert [finding.code for finding in caught.value.findings] == ["auth"]
    assert KEY not in str(caught.value) + in_journal()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda vectors: vectors[1:], "15 vectors for 16 texts"),
        (lambda vectors: [[1.0], *vectors[1:]], "different sizes"),
        (lambda vectors: [[float("nan")] * 6, *vectors[1:]], "NaN"),
        (lambda vectors: [[None] * 6, *vectors[1:]], "not a list of numbers"),
        (lambda vectors: [[0] * 6, *vectors[1:]], "zeros"),
        (lambda vectors: [[*each, 1] for each in vectors], "not of the 6 asked for"),
    ],
)
def test_vectors_that_cannot_be_right_are_refused(server, spoil, message):
    server.embed = lambda texts: spoil(by_topic(texts))
    with pytest.raises(RunFailed, match=message):
        found(server.llm(extra_body={"dimensions": 6}))


def test_an_index_that_is_given_twice_is_refused(server):
    server.answer = lambda posted: (200, {"data": [{"index": 0, "embedding": [1]} for _ in posted.texts]})
    with pytest.raises(RunFailed, match="indexes"):
        found(server.llm())


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, "the input length exceeds the context length"),
        (500, "input (702 tokens) is too large to process. increase the physical batch size"),
        (400, "This model's maximum context length is 512 tokens."),
    ],
)
def test_a_text_that_is_too_long_for_the_server_is_sent_in_pieces(server, status, error):
    server.answer = lambda posted: (status, {"error": error}) if max(map(len, posted.texts)) > 300 else None
    long = "Pallets stand in rows. " * 50 + DOG
    model = ScriptedModel("Yes.")
    crew = pets(model, server.llm())
    Path("2.txt").write_text(long)
    assert crew.kickoff().status == "ok"
    assert long in model.requests[0].text


def test_a_batch_that_is_too_large_for_the_server_is_halved(server):
    server.answer = lambda posted: (
        (400, {"message": "Too many inputs in request"}) if posted.texts[5:] else None
    )
    assert found(server.llm()) == [DOG]


def test_a_resumed_run_embeds_only_what_it_had_not(server, cli):
    facts = [*FACTS, *(f"Rule {number}." for number in range(60))]
    server.answer = lambda posted: (400, {"error": "Try later"}) if "Rule 59." in posted.texts else None
    model = ScriptedModel([Answer("No.", status=400), "Yes."])
    crew = Crew(tasks=[task("job", model, "A puppy?")], knowledge_sources=files(facts), embedder=server.llm())
    with pytest.raises(RunFailed, match="Try later"):
        crew.kickoff(run_id="r")
    server.answer = lambda _: None
    with pytest.raises(RunFailed, match="HTTP 400: No"):
        crew.kickoff(run_id="r")
    assert (server.texts.count(DOG), server.texts.count("Rule 59.")) == (1, 2)

    server.posted.clear()
    crew.embedder = "openai/text-embedding-3-small"  # which has no key
    result = crew.kickoff(run_id="r")
    assert (result.status, result.findings) == ("ok", [])
    assert replay(crew, "r").raw == "Yes."
    assert server.posted == []


def test_a_query_that_was_embedded_before_a_failure_is_embedded_again(server):
    router = ExampleRouter(
        "ticket", {"technical": ["It crashes"], "billing": ["A refund"]}, embedder=server.llm()
    )
    server.answer = lambda posted: (
        (400, {"error": "Try later"})
        if "It overheats and freezes. It crashes badly." in posted.texts
        else None
    )
    crew, inputs = (
        desk(desk_model(), router=router),
        {"ticket": "It overheats and freezes. It crashes badly."},
    )
    with pytest.raises(RunFailed, match="Try later"):
        crew.kickoff(inputs, run_id="r")
    server.answer = lambda _: None
    assert crew.kickoff(inputs, run_id="r").status == "ok"
    assert server.texts.count("It crashes") == 1


def test_searches_in_your_own_code_are_replayed(server):
    knowledge, memory = Knowledge(files(), embedder=server.llm()), Memory(embedder=server.llm())

    class Desk(Flow):
        @start(read_only=True)
        def answer(self):
            memory.add("A dog barks.")
            texts = [each.text for each in [*knowledge.search("puppy"), *memory.search("puppy")]]
            return LLM("m", base_url=model.base_url).call(" ".join(texts))

    model = ScriptedModel(lambda asked: asked.last)
    assert Desk().kickoff(run_id="f") == f"{DOG} A dog barks."
    server.posted.clear()
    assert replay(Desk(), "f") == f"{DOG} A dog barks."
    for _ in range(2):
        with record("block", run_id="b"):
            assert [each.text for each in memory.search("puppy")] == ["A dog barks."]
    assert server.texts == ["puppy"]


def test_a_tools_search_counts_in_its_run(server, sql):
    model = ScriptedModel([call_tool("search_knowledge", query="puppy"), "Yes."])
    clerk = agent("CLERK", model, tools=[KnowledgeSearch(files(), embedder=server.llm())])
    result = Crew(tasks=[task("job", agent=clerk)]).kickoff()
    assert DOG in model.requests[1].last
    assert result.token_usage.successful_requests == 2 + len(server.posted)
    assert sql("SELECT count(*) FROM runs") == [(1,)]


def test_a_new_process_with_no_numpy_embeds_only_what_has_changed(server):
    found(server.llm())
    server.posted.clear()
    code = (
        "import sys; sys.modules['numpy'] = None\n"
        "from clearcrew import LLM; from clearcrew.knowledge import Knowledge\n"
        f"knowledge = Knowledge({files([*FACTS, 'Cats purr.'])}, embedder=LLM('vllm/toy', base_url={server.url!r}))\n"
        "print([passage.text for passage in knowledge.search('puppy')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str([DOG])
    assert server.texts == ["Cats purr.", "puppy"]


def test_a_model_of_another_size_under_the_same_name_embeds_all_again(server):
    assert found(server.llm()) == [DOG]
    server.embed = lambda texts: as_served(texts, ["violin", *TOPICS])
    assert found(server.llm()) == [DOG]
    assert server.texts.count(DOG) == 2


def test_a_memory_is_redacted_before_it_is_embedded(server):
    journal = Journal(redact=lambda text: text.replace("4111", "[card]"))
    Memory(embedder=server.llm(), journal=journal).add("The dog ate card 4111.")
    assert server.texts[-1].startswith("The dog ate card [card")
    assert "4111" not in "".join(server.texts) + in_journal()


def test_forget_reaches_a_memory_that_your_own_code_recalled(server):
    memory = Memory(shared=True, embedder=server.llm())
    Crew(tasks=[task("job", ScriptedModel("Ada's dog is called Byron."))], memory=memory).kickoff(
        session="ada-17"
    )

    def recall():
        with record("block", run_id="b"):
            return memory.search("puppy")

    assert [each.session for each in recall()] == ["ada-17"]
    Journal().forget(session="ada-17")
    assert "Byron" not in in_journal()
    assert "ada-17" not in in_journal()
    assert [set(each.text) for each in recall()] == [{"#"}]


def test_a_router_asks_in_few_requests_and_not_again_on_replay(server):
    pytest.importorskip("numpy")
    examples = {
        "technical": [f"My {thing} crashes" for thing in ("laptop", "phone", "app", "tablet")],
        "billing": [f"I want a refund for the {thing}" for thing in ("order", "plan", "fee", "ticket")],
    }
    crew = desk(desk_model(), router=ExampleRouter("ticket", examples, embedder=server.llm()))
    assert crew.kickoff({"ticket": "My laptop crashes"}).answered_by == ["technical"]
    server.posted.clear()
    ticket = {"ticket": "My phone crashes. I want a refund for the order. The app crashes too."}
    assert crew.router.match(ticket["ticket"]).tasks == ["technical", "billing"]
    assert len(server.posted) <= 3
    assert not crew.router.match("What a lovely sunset").sure
    result = crew.kickoff({"ticket": "I want a refund"})
    server.posted.clear()
    assert replay(crew, result.run_id).answered_by == ["billing"]
    assert server.posted == []


def test_each_hosted_embedder_of_a_crew_can_be_tried(server):
    crew = pets(ScriptedModel("Yes."), server.llm(), memory=True)
    assert [(each.label, try_embedder(each)) for each in hosted_embedders(crew)] == [("vllm/toy", 6)]
