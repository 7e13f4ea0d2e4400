import runpy
from pathlib import Path

import pytest

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "storage.py"))


@pytest.mark.parametrize("place", BENCHMARK["PLACES"])
@pytest.mark.sqlite
def test_200_turns_take_at_most_three_times_their_text_and_are_rebuilt_exactly(place):
    ratio, is_exact = BENCHMARK["converse"](place, "journal.db")
    assert is_exact
    assert 1 < ratio <= 3
