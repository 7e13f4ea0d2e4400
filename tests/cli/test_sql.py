import csv
import io
import json
import re
from pathlib import Path

import pytest
from crews import solo

from clearcrew import Journal
from clearcrew.files._sheets import safe_cell
from clearcrew.testing import ScriptedModel, call_tool

PAGE = (Path(__file__).parents[2] / "docs/queries.md").read_text(encoding="utf-8")
REPLY = "=1+1 [bold]\x1b[2J, é"


@pytest.fixture
def run():
    def refund() -> str:
        """Pay a refund."""
        raise ValueError("the refund was declined")

    return solo(ScriptedModel([call_tool("refund"), "", REPLY]), [refund]).kickoff()


@pytest.mark.parametrize("query", re.findall(r"^```sql\n(.*?)^```", PAGE, re.M | re.S))
def test_each_query_in_the_docs_finds_rows(run, query):
    assert Journal().sql(query)


def test_json_is_exact_while_tables_and_csv_are_safe(run, cli):
    blob = "decode('ff', 'hex')" if Journal()._store.is_shared else "x'ff'"
    query = f"SELECT output, -2 AS n, NULL AS \"@none\", {blob} AS b FROM spans WHERE kind = 'task'"
    exact = [{"output": REPLY, "n": -2, "@none": None, "b": "ff"}]
    assert json.loads(cli("sql", "-", "--json", input=query).stdout) == exact
    assert "=1+1 [bold]\\x1b[2J, é  -2   NULL  ff" in cli("sql", query).stdout
    assert list(csv.reader(io.StringIO(cli("sql", query, "--format", "csv").stdout))) == [
        ["output", "n", "'@none", "b"],
        ["'=1+1 [bold]\\x1b[2J, é", "-2", "", "ff"],
    ]


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("+1", "'+1"),
        ("-A1", "'-A1"),
        (" \t=A1", " \t'=A1"),
        ("a;=A1", "a;'=A1"),
        ("a-b", "a-b"),
        (-1.5, "-1.5"),
    ],
)
def test_only_what_could_be_a_formula_is_marked(value, cell):
    assert safe_cell(value) == cell


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("DELETE FROM _runs", "one SELECT"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("SELECT nothing_here FROM runs", "nothing_here"),
        ("SELECT 1 AS a, 2 AS a", "Rename one"),
        ("COMMIT; DELETE FROM _runs", "one SELECT"),
        ("WITH gone AS (DELETE FROM _runs RETURNING 1) SELECT * FROM gone", "one SELECT"),
        (" ", "empty"),
        pytest.param(" " * 1_000_001, "longer than", id="long"),
    ],
)
def test_a_bad_query_is_explained_and_changes_nothing(run, cli, sql, query, said):
    assert said in cli("sql", "-", "--json", input=query, code=2).stderr
    assert sql("SELECT run_id FROM runs") == [(run.run_id,)]
