"""Functions and local models as embedders, and the names that stored vectors keep."""

import functools
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from embedders import FACTS, TOPICS, by_topic, vector

from clearcrew import Journal
from clearcrew._cache import cache_folder
from clearcrew.errors import SetupError
from clearcrew.knowledge import Knowledge, Memory, StringKnowledgeSource
from clearcrew.models._embed import as_embedder
from clearcrew.routing import ExampleRouter

DOG = FACTS[2]
FILLER = "Pallets stand in numbered rows and get counted every quarter. "


def found(embedder, query="puppy", facts=FACTS, **options):
    sources = [StringKnowledgeSource(content=fact, **options) for fact in facts]
    return [passage.text for passage in Knowledge(sources, embedder=embedder).search(query)]


def recalled(embedder, query="puppy"):
    return [memory.text for memory in Memory(embedder=embedder).search(query)]


class Opaque:
    """Stands for weights, which no reading of a function's code can tell apart."""

    __slots__ = "seen", "topics"

    def __init__(self, topics):
        self.topics, self.seen = topics, []

    def encode(self, texts):
        self.seen += texts
        return [vector(text, self.topics) for text in texts]


async def by_topic_later(texts):
    return by_topic(texts)


def as_array(texts):
    return pytest.importorskip("numpy").array(by_topic(texts), dtype="float16")


class Embeddings:
    def embed_documents(self, texts):
        return by_topic(texts)

    def embed_query(self, text):
        return vector(text.replace("hound", "dog"))


@pytest.mark.parametrize(
    ("embedder", "query"),
    [
        (by_topic, "puppy"),
        (by_topic_later, "puppy"),
        (as_array, "puppy"),
        (functools.partial(map, vector), "puppy"),
        (Embeddings(), "hound"),
        ({"provider": "custom", "config": {"embedding_callable": by_topic}}, "puppy"),
        ({"provider": "custom", "config": {"embedding_callable": Embeddings}}, "hound"),
    ],
)
def test_a_function_finds_what_is_near_and_nothing_else(own_cache, embedder, query):
    assert found(embedder, query) == [DOG]


@pytest.mark.parametrize(
    ("embedder", "message"),
    [
        (lambda texts: None, "NoneType in place of a list"),
        (lambda texts: [[1.0]], "1 vectors for 16 texts"),
        (lambda texts: [1.0 for _ in texts], "float in place of a list"),
        (lambda texts: [[float("inf")] for _ in texts], "infinity"),
        (lambda texts: [[] for _ in texts], "an empty vector"),
        (lambda texts: [[1.0] * len(texts) for _ in texts], "different sizes"),
        (Embeddings, "not the class Embeddings"),
    ],
)
def test_a_function_that_gives_no_vectors_is_an_error(own_cache, embedder, message):
    with pytest.raises(SetupError, match=message):
        found(embedder)


def test_an_embedder_that_is_turned_off_is_an_error():
    with pytest.raises(SetupError, match="Remove one"):
        Memory(embeddings=False, embedder=by_topic)


def looking_for(topics):
    return lambda texts: [vector(text, topics) for text in texts]


@pytest.mark.parametrize(
    "pair",
    [
        lambda: (looking_for(TOPICS), looking_for(TOPICS[::-1])),
        lambda: (
            lambda ts: [vector(t, TOPICS) for t in ts],
            lambda ts: [vector(t, TOPICS[::-1]) for t in ts],
        ),
        lambda: (Opaque([*TOPICS, "violin"]).encode, Opaque(["violin", *TOPICS]).encode),
    ],
    ids=["closure", "code", "weights"],
)
def test_two_functions_never_share_vectors(own_cache, pair):
    one, other = pair()
    for number, fact in enumerate(FACTS):
        Memory(embedder=one).add(fact)
        Path(f"{number}.txt").write_text(fact)
    for embedder in (one, other, one):
        assert recalled(embedder) == [DOG]
        assert [
            p.text for p in Knowledge([f"{n}.txt" for n in range(4)], embedder=embedder).search("puppy")
        ] == [DOG]


def test_two_embedders_on_one_store_each_embed_a_memory_once(own_cache):
    one, other = Opaque(TOPICS), Opaque(["violin", *TOPICS])
    Memory(embedder=one.encode).add(DOG)
    Memory().add("A dog, stored by its words alone.")
    for model in (other, one, other, one):
        assert len(recalled(model.encode)) == 2
    assert [model.seen.count(DOG) for model in (one, other)] == [1, 1]


PROGRAM = """
import random, sys
from embedders import vector
from clearcrew.knowledge import Knowledge

def embed(texts):
    print(*texts, sep="\\n")
    return [[number + random.random() / 1000 for number in vector(text)] for text in texts]

Knowledge("dog.txt", embedder=embed).search("puppy")
"""


def test_a_function_embeds_a_file_again_only_when_it_is_edited(own_cache):
    Path("dog.txt").write_text(DOG)
    programs = [PROGRAM, f"# A comment\n{PROGRAM}", PROGRAM.replace("vector(text)", "vector(text.strip())")]
    printed = [subprocess.check_output([sys.executable, "-c", each], text=True) for each in programs]
    assert [DOG in each for each in printed] == [True, False, True]


def test_text_that_a_program_passes_in_is_not_cached(own_cache):
    model = Opaque(TOPICS)
    found(model.encode)
    with closing(sqlite3.connect(own_cache / "knowledge/vectors.db")) as db:
        assert db.execute("SELECT count(*) FROM vectors").fetchone() == (1,)  # the embedder's own sample


def test_a_damaged_cache_is_made_anew(own_cache):
    (own_cache / "knowledge").mkdir(parents=True)
    (own_cache / "knowledge/vectors.db").write_text("not a database " * 100)
    assert found(by_topic) == [DOG]
    assert (own_cache / "knowledge/vectors.db").read_bytes().startswith(b"SQLite")


def test_the_end_of_a_long_passage_query_or_ticket_is_read(own_cache):
    def short_sighted(texts):
        return by_topic([text.encode()[:2000].decode(errors="ignore") for text in texts])

    long = FILLER * 60 + DOG
    assert found(short_sighted, facts=[long, FACTS[0]], chunk_size=4000) == [long]
    assert DOG in found(short_sighted, FILLER * 100 + "puppy")
    Memory(embedder=short_sighted).add(russian := "Поддоны стоят рядами. " * 60 + DOG)
    assert recalled(short_sighted) == [russian]
    pytest.importorskip("numpy")
    router = ExampleRouter("t", {"a": ["A refund"], "b": ["A dog"]}, embedder=short_sighted)
    assert router.match("поддоны стоят рядами " * 80 + "puppy").tasks == ["b"]


def real_model(test):
    return pytest.mark.smoke(pytest.mark.real_model(test))


def local_vector(embedder, text, role="query"):
    return as_embedder(embedder).embed([text], role)[0]


@real_model
def test_the_default_model_reads_past_512_tokens():
    long = FILLER * 45 + "Employees may bring their dogs to work on Fridays. Animals must be leashed. " * 14
    assert found("local", "pet policy", [long], chunk_size=4000) == [long.strip()]


@real_model
def test_the_first_releases_vectors_are_the_default_models():
    rows = "數" * 600 + " Dogs, puppies and other pets are welcome here." * 18
    for text in (FACTS[0], rows):
        Memory().add(text)
    # The first is another text's vector, which shows that it is used as it is. The second missed the end.
    old = local_vector("local", DOG), local_vector("local", "數" * 510)
    for text, stored in zip((FACTS[0], rows), old, strict=True):
        if Journal()._store.is_shared:
            Journal()._store.query("UPDATE _passages SET vector = ? WHERE text = ?", [stored, text])
        else:
            with closing(sqlite3.connect(".clearcrew/journal.db-memory")) as db, db:
                db.execute("UPDATE passages SET vector = ? WHERE text = ?", [stored, text])
    assert recalled(by_topic, "money") == [FACTS[0]]
    assert set(recalled("local", "canine")) == {FACTS[0], rows}


@pytest.fixture
def folder():
    """The default model's files, as a folder of the user's own."""
    as_embedder("local").check()
    return Path(shutil.copytree(cache_folder() / "embeddings/Xenova--all-MiniLM-L6-v2", "mine"))


def configure(folder, name, content):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(content))


@real_model
def test_a_folder_gives_its_prefixes_and_length(folder):
    configure(
        folder, "config_sentence_transformers.json", {"prompts": {"query": "ask: ", "document": "doc: "}}
    )
    configure(folder, "sentence_bert_config.json", {"max_seq_length": 16})
    assert local_vector("local/mine", "dogs") == local_vector("local", "ask: dogs")
    assert local_vector("local/mine", "dogs", "passage") == local_vector("local", "doc: dogs")
    assert len(list(as_embedder("local/mine").pieces("dog " * 20, "query"))) == 2
    assert found("local/mine")[0] == DOG


@real_model
def test_a_folder_gives_its_pooling_and_that_is_part_of_its_name(folder):
    shutil.copytree(folder, "other")
    configure(
        folder, "1_Pooling/config.json", {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    )
    assert local_vector("local/mine", DOG) != local_vector("local/other", DOG) == local_vector("local", DOG)
    assert len({as_embedder(f"local/{name}").identity().split()[1] for name in ("mine", "other")}) == 2


@real_model
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("modules.json", [{"type": "sentence_transformers.models.Dense"}], "dense layer"),
        ("1_Pooling/config.json", {"pooling_mode_weightedmean_tokens": True}, "its pooling is"),
        ("tokenizer.json", {}, "cannot be loaded"),
    ],
)
def test_a_model_that_would_give_wrong_vectors_is_refused(folder, name, content, message):
    configure(folder, name, content)
    with pytest.raises(SetupError, match=message):
        found("local/mine")


@pytest.mark.parametrize(
    ("name", "message"), [("local/.", "needs a tokenizer.json"), ("local/nothing", "not a folder")]
)
def test_a_folder_without_a_model_is_an_error(name, message):
    pytest.importorskip("onnxruntime")
    with pytest.raises(SetupError, match=message):
        found(name)
