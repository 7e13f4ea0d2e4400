"""Widths, folding and tables."""

import pytest
from hypothesis import given, settings, strategies as st
from screens import Screen

from clearcrew import record
from clearcrew._display.styles import text, to_html
from clearcrew._layout import display_width, format_columns, unstyle, wrap

WIDTHS = {
    "a": 1,
    "日": 2,
    "Ａ": 2,
    "e\u0301": 1,
    "\u1112\u1161\u11ab": 2,
    "กี้": 1,
    "🙂": 2,
    "❤": 1,
    "❤\ufe0f": 2,
    "👍🏽": 2,
    "👩\u200d👩\u200d👧": 2,
    "🏳\ufe0f\u200d🌈": 2,
    "🇯🇵": 2,
    "1\ufe0f\u20e3": 2,
}
words = st.lists(st.sampled_from([*WIDTHS, " ", "word", "\n"]), max_size=25).map("".join)


def ink(lines):
    return "".join(unstyle("".join(lines)).split())


@pytest.mark.parametrize(("character", "width"), WIDTHS.items())
def test_a_character_has_its_width_on_a_terminal_and_is_never_split(character, width):
    assert display_width(text(character, "red")) == width
    assert wrap(character * 3, width) == [character] * 3


def test_lines_fold_between_words_and_inside_long_ones():
    assert wrap("  one two three\n\nabcdefghijkl", 9) == ["  one two", "three", "", "abcdefghi", "jkl"]


def test_a_style_goes_on_after_a_fold_and_spreads_to_no_other_cell():
    lines = format_columns([[text("aaaa bbbb", "red"), "cccc dddd"]], width=10)
    assert lines == ["\x1b[31maaaa\x1b[0m  cccc", "\x1b[31mbbbb\x1b[0m  dddd"]


@settings(deadline=None, database=None)
@given(st.lists(words, min_size=1, max_size=12), st.integers(10, 80))
def test_a_table_fits_and_loses_no_character(cells, width):
    lines = format_columns([["h"] * len(cells), [text(cell, "dim") for cell in cells]], width=width)
    assert max(map(display_width, lines)) <= width
    assert sorted(ink(lines)) == sorted(ink(["h" * len(cells), *cells]))


def test_columns_are_straight_beside_wide_characters():
    rows = [["name", "n"], ["日本", "10"], ["e\u0301", "5"]]
    assert format_columns(rows, right=[1]) == ["name   n", "日本  10", "e\u0301      5"]


def test_an_id_and_the_headings_are_not_broken_to_make_room():
    rows = [["run", "findings", "note"], ["0123456789abcdef", "1", "x" * 24]]
    assert format_columns(rows, width=40) == [
        "run               findings  note",
        "0123456789abcdef  1         " + "x" * 12,
        " " * 28 + "x" * 12,
    ]


@pytest.mark.parametrize("columns", [50, 80, 200])
@pytest.mark.parametrize(
    "run_id", ["0123456789abcdef", "ticket 12 of May", "123e4567-e89b-12d3-a456-426614174000"]
)
def test_a_listed_run_can_be_copied(run_id, columns):
    with record("the help desk", run_id=run_id, session="s" * 60, metadata={"user": "u" * 60}):
        pass
    with Screen("-m", "clearcrew", "runs", columns=columns) as screen:
        lines = screen.finish()
    assert max(map(len, lines)) <= columns
    assert run_id in screen.text
    assert {"run", "name", "status", "started", "session", "metadata"} <= set(screen.text.split())
    assert "calls" in screen.text.replace(",", "").replace(".", "").split()  # or is said to be left out


def test_too_many_columns_are_listed_downwards():
    rows = [["first", "second", "third"], ["1", "2", "3"], ["4", "5", "6"]]
    listed = ["first   1", "second  2", "third   3", "", "first   4", "second  5", "third   6"]
    assert format_columns(rows, width=15) == listed


@pytest.mark.parametrize("width", [None, 80])
def test_a_huge_cell_does_not_widen_a_hundred_thousand_rows(width):
    lines = format_columns([["x" * 1_000_000, "end"], *[["a", "b"]] * 100_000], width=width)
    assert "".join(lines).count("x") == 1_000_000
    assert len(lines[-1]) <= 80


def test_plain_text_that_is_added_to_styled_text_stays_text():
    line = text("<a>", "bold") + "\x1b[31m<b>"
    assert unstyle(line) == "<a>\\x1b[31m<b>"
    assert to_html(line) == '<span style="font-weight: bold">&lt;a&gt;</span>\\x1b[31m&lt;b&gt;'
