"""Rows that sum a table up are not taken for data, whatever they are called."""

from pathlib import Path

import pytest

from clearcrew.errors import SetupError
from clearcrew.files import read_file

ROWS = "Ann,5\nBob,6\nCy,7\n"


def read(text, **options):
    Path("in.csv").write_text(text, encoding="utf-8")
    return read_file("in.csv", **options)


@pytest.mark.parametrize(
    "last",
    [
        "All regions,18",
        "Overall,18",
        "Σ,18",
        "Total due,21.6",
        "Median,6",
        "Total,",
        "(3 rows),",
        "Source: till,",
    ],
)
def test_a_footer_is_refused_until_it_is_skipped(last):
    with pytest.raises(SetupError, match=r"skip_rows=\[-1\]"):
        read(text := f"name,amount\n{ROWS}{last}\n")
    assert len(read(text, skip_rows=[-1])) == 3


@pytest.mark.parametrize(
    "text",
    [
        "amount,name\n5,Ann\n6,Bob\n11,Total\n",
        f"name,amount\ntext,EUR\n{ROWS}",
        f"name,amount\n---,---\n{ROWS}",
    ],
)
def test_totals_and_units_are_found_in_any_layout(text):
    with pytest.raises(SetupError, match="may be data, or"):
        read(text)


@pytest.mark.parametrize("last", ["All Saints,4", "Net Ltd,20", "Total Energies,3", "Dee,"])
def test_a_row_that_cannot_be_a_total_is_data(last):
    assert len(read(f"name,amount\n{ROWS}{last}\n")) == 4
