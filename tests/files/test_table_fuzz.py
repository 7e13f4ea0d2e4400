"""Random tables, saved in random ways. CLEARCREW_FUZZ_CASES sets how many."""

import csv
import io
import os
import random
import re
from collections import Counter

from clearcrew.errors import SetupError
from clearcrew.files._file import InputFile
from clearcrew.files._read import parse_file
from clearcrew.knowledge._sources import _table_documents

CASES = int(os.environ.get("CLEARCREW_FUZZ_CASES", 1000))
OPTION = re.compile(r"(header_row|delimiter|skip_rows|quote)=")
NAMES = ["Shop", "Owner", "Order no", "Price", "Note", "Area", "Größe", "名前"]
WORDS = ["Kim", "Hull", "José", "NO", "yes", "Null", "Total", "Москва", "Red wine", "O'Hara", "#top"]
COLUMNS = [
    lambda rng: rng.choice(WORDS),
    lambda rng: f"{rng.randrange(999):05}",
    lambda rng: rng.choice(
        ["1.10", "1e3", "0o17", "12:30", "2024-03-01", "1,50", "12345678901234567890", ""]
    ),
    lambda rng: f"INV-{rng.randrange(99)}",
    lambda rng: (
        rng.choice(WORDS) + rng.choice([",", ", ", ";", "|", "\t", "\n", ' "', '"\n']) + rng.choice(WORDS)
    ),
]
PIECES = [*',,,;|\t\n\n\n"" #=', "\r\n", '="', "sep=", "Total", "7", "1.5", "2024", "ab", "Cd", "é", "\ufeff"]


def random_table(rng):
    """The lines of a file, the rows that it holds, and the options that say so."""
    width = rng.randint(1, 4)
    header = [name.lower() if rng.random() < 0.3 else name for name in rng.sample(NAMES, width)]
    kinds = rng.choices(COLUMNS, k=width)
    rows = [row for _ in range(rng.randint(2, 7)) if any(row := [kind(rng) for kind in kinds])]
    above = rng.choice([[], [], [["Sales in March"], []], [["Source", "Till"], ["Day", "Monday"], []]])
    if width > 1 and rng.random() < 0.2:
        above = [["Sales in March"]]
    body = [line for row in rows for line in ([[], row] if rng.random() < 0.1 else [row])]
    if width == 1 and body[:1] == [[]]:
        del body[0]  # A lone cell above a blank row is a title, as the manual says.
    lines = [*above, header, *body]
    has_total = width > 1 and rng.random() < 0.2 and bool(rows)
    if has_total:
        lines.append(["Total", *[""] * (width - 2), str(10**21)])
    if rng.random() < 0.4:  # as a spreadsheet saves it
        lines = [line + [""] * (max(map(len, lines)) - len(line)) for line in lines]
    return lines, rows, {"header_row": len(above) + 1, "skip_rows": [-1] if has_total else []}


def saved(rng, lines, delimiter):
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ending = rng.choice(["\n", "\r\n"])
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending).writerows(lines)
    return InputFile("in.csv", text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))


def values(file, **options):
    return [list(row.values()) for row in parse_file(file, **options)]


def test_a_table_gives_its_own_rows_or_an_error_that_names_an_option():
    outcomes = Counter()
    for seed in range(CASES):
        rng = random.Random(seed)
        lines, rows, options = random_table(rng)
        delimiter = rng.choice(",;\t|")
        file = saved(rng, lines, delimiter)
        assert values(file, delimiter=delimiter, quote="double", keep_rows=True, **options) == rows, seed
        try:
            assert values(file) == rows, (seed, lines, delimiter)
            outcomes["read"] += 1
        except SetupError as error:
            assert OPTION.search(str(error)), seed
    print(f"{outcomes['read']} of {CASES} tables needed no option")
    assert outcomes["read"] > CASES / 3


def test_any_text_is_read_or_refused_and_knowledge_keeps_every_word():
    for seed in range(CASES):
        rng = random.Random(seed)
        text = "".join(rng.choices(PIECES, k=rng.randrange(40)))
        file = InputFile("in.csv", text.encode())
        options = rng.choice([{}, {}, {"header_row": rng.randrange(3)}, {"skip_rows": [rng.randint(-2, 2)]}])
        try:
            [(_, indexed)] = _table_documents(file, None, None)
            if "sep=" not in text:
                assert set(re.findall(r"\w+", text)) <= set(re.findall(r"\w+", indexed)), seed
            records = parse_file(file, **options)
        except SetupError as error:
            assert str(error).startswith("in.csv"), seed
            continue
        assert len({tuple(record) for record in records}) <= 1, seed
        written = re.sub(r'["\s]', "", text)
        assert all(re.sub(r'["\s]', "", cell) in written for row in records for cell in row.values()), seed
