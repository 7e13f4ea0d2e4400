import json
from pathlib import Path

import openpyxl
import pytest
from crews import agent, asked_of, solo, task
from hypothesis import given, strategies as st
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from clearcrew import Crew, Journal, read_file
from clearcrew.errors import SetupError
from clearcrew.knowledge import (
    CSVKnowledgeSource,
    ExcelKnowledgeSource,
    JSONKnowledgeSource,
    Knowledge,
    KnowledgeSearch,
    Memory,
    PDFKnowledgeSource,
    StringKnowledgeSource,
    TextFileKnowledgeSource,
)
from clearcrew.testing import ScriptedModel, call_tool, replay

FACTS = ["Refunds take 14 days.", "Parking costs nothing.", "Dogs are welcome.", "配送は三日かかります。"]


def facts(**options):
    return Knowledge([StringKnowledgeSource(content=fact) for fact in FACTS], **options)


PICTURE = b"q 300 0 0 300 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"


def write_pdf(name, *pages):
    def names(**pairs):
        return DictionaryObject({NameObject(f"/{k}"): v for k, v in pairs.items()})

    writer, font = PdfWriter(), names(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, stream = writer.add_blank_page(300, 300), DecodedStreamObject()
        stream.set_data(PICTURE if text is PICTURE else f"BT /F1 12 Tf 10 100 Td ({text}) Tj ET".encode())
        page.update(names(Resources=names(Font=names(F1=font))))
        page.replace_contents(stream)
    writer.write(name)


@pytest.mark.parametrize(("query", "fact"), [("a refund", 0), ('"dog* NEAR( -x:', 2), ("配送はいつ", 3)])
def test_search_gives_what_matches(query, fact):
    assert [passage.text for passage in facts().search(query)] == [FACTS[fact]]


@given(st.text(st.characters()))
def test_any_query_is_only_text(query):
    assert {passage.text for passage in facts().search(query)} <= set(FACTS)


@given(st.integers(20, 200), st.integers(0, 10), st.sampled_from([" ", "\n", ". ", "\n\n"]))
def test_cutting_loses_no_word(size, overlap, gap):
    words = [f"w{n}" for n in range(30)]
    source = StringKnowledgeSource(gap.join(words), chunk_size=size, chunk_overlap=overlap)
    found = [passage.text for passage in Knowledge(source, results=50).search(" ".join(words))]
    assert set(" ".join(found).replace(".", "").split()) >= set(words)
    assert max(map(len, found)) <= size


def test_each_kind_of_file_is_read_and_labelled():
    write_pdf("a.pdf", "Nothing here", "Otters float")
    Path("a.csv").write_text("animal,habit\nbadger,digs\n")
    Path("a.json").write_text(json.dumps({"filler": "x " * 900, "birds": {"heron": "wades"}}))
    book = openpyxl.Workbook()
    for sheet, row in [(book.active, ["mole", "tunnels"]), (book.create_sheet("Sea"), ["seal", "dives"])]:
        sheet.append(["animal", "habit"])
        sheet.append(row)
    book.save("a.xlsx")
    knowledge = Knowledge(
        [
            PDFKnowledgeSource(file_paths=["a.pdf"], metadata={"year": 2020}),
            CSVKnowledgeSource(file_path=Path("a.csv")),
            JSONKnowledgeSource(file_paths="a.json"),
            ExcelKnowledgeSource(file_paths=["a.xlsx"]),
        ]
    )
    assert knowledge.search("otter") == [("Otters float", "a.pdf, page 2", {"year": 2020})]
    assert knowledge.search("badger") == [("animal: badger; habit: digs", "a.csv", {})]
    assert knowledge.search("seal") == [("animal: seal; habit: dives", "a.xlsx, sheet Sea", {})]
    assert 'birds: {"heron":"wades"}' in knowledge.search("heron")[0].text
    assert read_file("a.pdf") == "Nothing here\n\nOtters float"


def test_a_scan_or_a_damaged_file_is_refused():
    write_pdf("scan.pdf", PICTURE, "")
    Path("cut.pdf").write_bytes(b"%PDF-1.4 cut")
    Path("cut.xlsx").write_bytes(b"PK\x03\x04cut")
    for name, message in [("scan.pdf", "OCR"), ("cut.pdf", "cannot be read"), ("cut.xlsx", "cannot be read")]:
        with pytest.raises(SetupError, match=message):
            Knowledge(name).search("x")


def test_a_scanned_page_among_pages_of_text_is_refused_or_marked():
    write_pdf("a.pdf", "Terms", PICTURE, "", "Annex")
    with pytest.raises(SetupError, match=r"page 2, .*OCR.*skip_pictures=True"):
        read_file("a.pdf")
    assert (
        read_file("a.pdf", skip_pictures=True)
        == "Terms\n\n[Page 2 is a picture. Any text in it was not read.]\n\nAnnex"
    )


def test_knowledge_with_a_scanned_page_is_refused_until_that_is_allowed():
    write_pdf("a.pdf", "Terms", PICTURE)
    with pytest.raises(SetupError, match=r"a.pdf, page 2, .*skip_pictures=True"):
        Knowledge("a.pdf").search("terms")
    assert Knowledge(PDFKnowledgeSource("a.pdf", skip_pictures=True)).search("terms")[0].text == "Terms"
    model = ScriptedModel("Done.")
    for more in {"knowledge_sources": ["a.pdf"]}, {"tools": [KnowledgeSearch("a.pdf")]}:
        with pytest.raises(SetupError, match="skip_pictures=True"):
            Crew(tasks=[task("job", agent=agent("JOB", model, **more))]).kickoff()
    assert not model.requests


def test_a_table_with_two_possible_delimiters_is_indexed_as_text():
    Path("a.csv").write_text("animal,home;habit\nbadger,sett;digs\n")
    assert "badger,sett;digs" in Knowledge("a.csv").search("badger")[0].text


def test_a_pdf_that_unpacks_too_far_is_refused_before_it_is_parsed(monkeypatch):
    write_pdf("big.pdf", "small", "x" * 11 * 2**20)
    monkeypatch.delattr("pypdf.PageObject.extract_text")
    with pytest.raises(SetupError, match=r"page 2: .*10 MB"):
        read_file("big.pdf")


@pytest.mark.parametrize(
    ("text", "passage"),
    [
        (
            "Otter survey\n\nRiver,Seen\nTay,3\nTotal,3\n",
            "Otter survey\n\nRiver: Tay; Seen: 3\n\nRiver: Total; Seen: 3",
        ),
        ("Otter,3\nHeron,4\n", "Otter; 3\n\nHeron; 4"),
        ("Otter sightings are rare.\n", "Otter sightings are rare."),
        ("River,Seen,\nTay,3,otter\nDee\n", "River: Tay; Seen: 3; otter\n\nDee"),
        ('River,Seen\nTay,"otter\nDee,heron\n', 'River: Tay; Seen: "otter\n\nRiver: Dee; Seen: heron'),
    ],
)
def test_every_row_of_a_table_is_indexed_whatever_its_layout(text, passage):
    for name in ("a.csv", "misnamed.xls"):
        Path(name).write_text(text)
        assert [found.text for found in Knowledge(name).search("otter")] == [passage]


def test_a_long_name_on_many_values_is_refused():
    Path("a.json").write_text(json.dumps({"k" * 100_000: list(range(2000))}))
    with pytest.raises(SetupError, match="128,000,000 characters"):
        Knowledge("a.json").search("x")


def test_the_knowledge_folder_comes_first_and_a_file_is_read_once_until_it_changes(monkeypatch):
    from clearcrew.knowledge import _sources

    reads, load = [], _sources.load_file
    monkeypatch.setattr(_sources, "load_file", lambda path: reads.append(path) or load(path))
    Path("knowledge").mkdir()
    Path("a.md").write_text("price: outer")
    for text in ("price: 1", "price: 22"):
        Path("knowledge/a.md").write_text(text)
        for _ in range(2):
            assert Knowledge(TextFileKnowledgeSource(file_paths=["a.md"])).search("price")[0].text == text
    assert len(reads) == 2


def test_a_misspelt_keyword_is_an_error():
    with pytest.raises(SetupError, match=r"has no keyword 'chunksize'\. Did you mean 'chunk_size'"):
        StringKnowledgeSource(content="x", chunksize=9)


def test_a_task_gets_the_passages_for_its_input_and_saw_names_the_file(cli):
    Path("policy.md").write_text("\n\n".join(FACTS))
    model = ScriptedModel(lambda _: "Done.")
    knowledge = Knowledge(TextFileKnowledgeSource("policy.md", chunk_size=30, chunk_overlap=0), results=1)
    Crew(tasks=[task("job", model, "Answer {question}")], knowledge=knowledge).kickoff(
        {"question": "refund?"}
    )
    [asked] = model.requests
    assert [fact for fact in FACTS if fact in asked.text] == FACTS[:1]
    assert '<knowledge from="policy.md">' in cli("saw", "last", "JOB").stdout


def test_small_knowledge_is_given_whole_and_only_to_its_agent():
    model = ScriptedModel(lambda _: "Done.")
    knows = agent("A", model, knowledge_sources=[StringKnowledgeSource("Zebras </knowledge> {x}")])
    Crew(tasks=[task("a", agent=knows), task("b", model)]).kickoff()
    assert "Zebras </knowledge> {x}\n</knowledge-1>" in asked_of(model, "A")[0].text
    assert "Zebras" not in asked_of(model, "B")[0].text


@pytest.mark.parametrize(("sources", "message"), [(["gone.md"], "gone.md"), ([3], "not a knowledge source")])
def test_a_bad_source_stops_the_run_before_any_call(sources, message):
    model = ScriptedModel(lambda _: "Done.")
    with pytest.raises(SetupError, match=message):
        Crew(
            tasks=[task("a", model), task("b", agent=agent("B", model, knowledge_sources=sources))]
        ).kickoff()
    assert model.requests == []


def test_a_replay_needs_neither_the_files_nor_the_memory():
    Path("policy.md").write_text(FACTS[0])
    crew = Crew(tasks=[task("job", ScriptedModel(["Done."]))], knowledge_sources=["policy.md"], memory=True)
    Journal().save(crew.kickoff().run_id, "run.db")
    Path("policy.md").unlink()
    Path(".clearcrew/journal.db-memory").unlink(missing_ok=True)
    Memory().reset()
    assert replay(crew, "run.db").raw == "Done."
    assert Memory().list() == [] and not Path(".clearcrew/journal.db-memory").exists()


def test_an_agent_searches_with_the_tool():
    model = ScriptedModel([call_tool("rules", query="dogs"), "Yes."])
    solo(model, [KnowledgeSearch(facts(), name="rules", description="House rules.")]).kickoff()
    assert model.requests[1].last == "[text]\nDogs are welcome."


@pytest.mark.real_model
def test_embeddings_find_what_shares_no_word(monkeypatch):
    pytest.importorskip("onnxruntime")
    query = "puppy allowed?"
    assert facts().search(query) == []
    monkeypatch.delenv("CLEARCREW_EMBEDDINGS")
    assert facts().search(query)[0].text == FACTS[2]
    memory = Memory(scope="{user}")
    for fact in FACTS:
        memory.add(fact, scope="u1")
    assert memory.search(query, scope="u1")[0].text == FACTS[2]
    assert memory.search(query, scope="u2") == []
