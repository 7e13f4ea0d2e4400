"""What an `output_file` may hold, and what becomes of runs that began under older rules."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from crews import task

from clearcrew import Crew, Journal, Step, read_file
from clearcrew.errors import RunFailed, RunPaused
from clearcrew.testing import ScriptedModel


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("a.csv", 'who,note\nann,"paid in pa'),
        ("a.csv", None),
        ("a.json", [{"mean": float("nan")}]),
        ("a.jsonl", [{"mean": float("inf")}]),
        ("a.py", "Here:\n```python\nx = 1\n```\nand\n```python\ny = 2\n```"),
        ("a.sql", "Here:\n```sql\nSELECT 1;\n```\nand\n```sql\nSELECT 2;\n```"),
    ],
)
def test_what_is_not_in_the_files_format_leaves_the_old_file(name, value):
    Path(name).write_text("old")
    with pytest.raises(RunFailed, match="was not written"):
        Crew(tasks=[Step(lambda: value, output_file=name)]).kickoff()
    assert Path(name).read_text() == "old"


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", 'item,size\nnail,2" long\n'), ("a.py", 'HELP = """\n```\nrun\n```\n"""\n')]
)
def test_a_quote_or_a_fence_may_be_part_of_the_file(name, text):
    Crew(tasks=[Step(lambda: text, output_file=name)]).kickoff()
    assert Path(name).read_text() == text


def test_a_number_in_text_is_no_formula():
    rows = [{"who": "ann", "amount": "-5.00"}, {"who": "bob", "amount": "-1+cmd"}]
    Crew(tasks=[Step(lambda: rows, output_file="a.csv")]).kickoff()
    assert [row["amount"] for row in read_file("a.csv")] == ["-5.00", "'-1+cmd"]


def test_a_report_is_replaced_where_files_have_no_extended_attributes(monkeypatch):
    monkeypatch.delattr("os.setxattr", raising=False)
    for text in ("a,b\n1,2\n", "a,b\n3,4\n"):
        Crew(tasks=[Step(lambda text: text, output_file="{name}.csv")]).kickoff({"name": "r", "text": text})
        assert Path("r.csv").read_text() == text


@pytest.mark.sqlite
@pytest.mark.parametrize("name", ["a.xlsx", "a.json"])
def test_a_run_of_format_1_writes_its_text_whatever_the_suffix(name, capsys):
    def build(output_file):
        write = task("write", ScriptedModel("All paid."), human_input=True, output_file=output_file)
        return Crew(tasks=[write])

    with pytest.raises(RunPaused):
        build(None).kickoff(run_id="old")
    with closing(sqlite3.connect(Journal().location)) as db, db:
        db.execute("UPDATE _runs SET attributes = json_set(attributes, '$.format', 1)")
    Journal().resolve("old", "approve")
    assert build(name).kickoff(run_id="old").status == "ok"
    assert Path(name).read_text() == "All paid."
    assert "plain text" in capsys.readouterr().err
