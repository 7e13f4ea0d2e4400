import csv
import datetime
import gzip
import io
import sys
from pathlib import Path

import pytest
from hypothesis import example, given, strategies as st

from clearcrew.errors import SetupError
from clearcrew.files import read_file
from clearcrew.files._read import read_argument

CLEAN = 'id,full name\n007,José\n012,"Lee,\nAnn"\n'
RECORDS = [{"id": "007", "full_name": "José"}, {"id": "012", "full_name": "Lee,\nAnn"}]


def saved(content, name="in.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def workbook(name="in.xlsx", formats=None, **sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell, code in (formats or {}).items():
            sheet[cell].number_format = code
    book.save(name)
    return name


@pytest.mark.parametrize(
    "content",
    [
        *(
            CLEAN.encode(name)
            for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32-le", "cp1252")
        ),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\r\r\n")),
        *(CLEAN.replace(",", mark, 3) for mark in (";", "\t", "|", ", ")),
        "sep=:\n" + CLEAN.replace(",", ":", 3),
        "Staff\n" + CLEAN,
        "Staff, by id\n\n" + CLEAN.replace(",", ";", 3),
        ',,,\n, ID ,FullName,\n\n,="007",José,\n,,,\n,012,"Lee,\nAnn",\n',
        CLEAN.replace("012", "id,full name\n012"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert read_file(saved(content)) == RECORDS


@pytest.mark.parametrize(
    ("content", "options", "records"),
    [
        ("Note\nfine; really\nok\n", {}, [{"note": "fine; really"}, {"note": "ok"}]),
        ("Name\nLee, Ann\n", {"delimiter": "none"}, [{"name": "Lee, Ann"}]),
        ("a,A,a_2\n1,2,3\n", {}, [{"a": "1", "a_3": "2", "a_2": "3"}]),
        (",a\n0,x\n", {}, [{"column_1": "0", "a": "x"}]),
        ("1,x\n", {"header_row": 0}, [{"column_1": "1", "column_2": "x"}]),
        ('"Draft\na,,c\n1,2,3\n', {"header_row": 2}, [{"a": "1", "column_2": "2", "c": "3"}]),
        ('a\tb\n1\t"No" he said\n', {}, [{"a": "1", "b": '"No" he said'}]),
        ("a;b\n1,5;2,5\n", {}, [{"a": "1,5", "b": "2,5"}]),
        ("Имя\nАнна\n".encode("cp1251"), {"encoding": "cp1251"}, [{"имя": "Анна"}]),
        ('[{"a": 1}]', {}, [{"a": 1}]),
        pytest.param("a\n" + "x" * 200_000, {}, [{"a": "x" * 200_000}], id="long cell"),
    ],
)
def test_unusual_tables_keep_all_their_data(content, options, records):
    assert read_file(saved(content), **options) == records


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'a,b\n1,"x\ny"\n2,p,q\n', "line 4: .* 3 cell.*double quotes"),
        ("a.csv", "a,b,c\n1,x,\n2,p,q,\n", "line 3: .* 4 cell"),
        ("a.csv", "a,b\n1,broken\nline\n2,x\n", "line 3: .* 1 cell"),
        ("a.csv", 'a,b\n1,"open\n2,x\n', "line 2: .*not closed"),
        ("a.csv", 'a,b\n1,"open\n2,"x"\n', "line 2: .*not closed"),
        ("a.csv", "1,x\n2,y\n", r"line 1: .*header_row=0 .*@a.csv\?header_row=0"),
        ("a.csv", "a,,c\n1,2,3\n", "column 2 has data but no name"),
        ("a.csv", "Full name\nLee, Ann\nChan, Bo\n", "title or the header.*delimiter='none'"),
        ("a.csv", "a,b;c\n1,2;3\n", "both comma and semicolon"),
        ("a.txt", "café\n".encode() + b"caf\xe9", "line 2: .*not valid utf-8"),
        ("a.txt", "one\ntw\0o", "NUL"),
        pytest.param("a.txt", "one\n" * 100 + "tw\0o", "line 101: .*NUL", id="late NUL"),
        ("a.txt", gzip.compress(b"text", mtime=0), "not a text file"),
        ("a.txt", bytes(range(256)), "not a text file"),
        ("a.txt", b"%PDF-1.4", "not a text file"),
        ("a.csv", "```csv\nnote\nfine\n```\n", "line 1: .*fence"),
        ("a.xls", "<html><table>", "HTML"),
        ("a.xlsx", b"PK\x03\x04cut", "cannot be read as text or as a workbook"),
        ("a.jsonl", '{"a": 1}\n{"a": }\n', "line 2: .*not valid JSON"),
        ("a.json", '{"a": 1, "a": 2}', "'a' twice"),
        ("a.json", "[NaN]", "finite"),
        pytest.param("a.json", "[" * 101 + "]" * 101, "100 levels", id="deep"),
        pytest.param("a.json", "[" * 200_000, "100 levels", id="very deep"),
        pytest.param("a.json", "[" + "1," * 10_000_001, "10,000,000 values", id="many values"),
        pytest.param("a.csv", "a,b\n" + "," * 5_000_001, "5,000,000 cells", id="wide"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_place_and_cause(name, content, message):
    with pytest.raises(SetupError, match=message):
        read_file(saved(content, name))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Łukasz\nGdańsk", "cp1250"),
        ("był", "cp1250"),
        ("José\nMüller", "mac_roman"),
        ("José\nMüller", "cp850"),
    ],
)
def test_a_file_with_two_likely_encodings_is_refused_until_one_is_named(text, encoding):
    file = saved(text.encode(encoding), "a.txt")
    with pytest.raises(SetupError, match=r"if it is .* but .* if it is .*encoding="):
        read_file(file)
    assert read_file(file, encoding=encoding) == text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("ok\nПривет", "cp1251"),
        ("日本語です", "cp932"),
        ("Příliš žluťoučký kůň", "cp1250"),
        ("naïve résumé", "cp1252"),
        ("a\nx\ny\ncrème\n", "cp1252"),
    ],
)
def test_a_file_with_one_likely_encoding_is_read(text, encoding):
    assert read_file(saved(text.encode(encoding), "a.txt")) == text


@pytest.mark.parametrize(
    "text", ["item,price\nTea,£5\n", "Hélène", "½ cup", "it’s", "Ærø,Malmö", "Peña", "café", "José"]
)
def test_short_western_text_keeps_its_letters(text):
    assert read_file(saved(text.encode("cp1252"), "a.txt")) == text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", ["José", "Müller, Köln", "£5 at 20°C"])
def test_western_text_with_one_likely_reading_gives_no_warning(text):
    assert read_file(saved(text.encode("cp1252"), "a.txt")) == text


@pytest.mark.parametrize("rows", [1, 20, 200])
@pytest.mark.parametrize(
    ("cell", "encoding"),
    [
        *(
            (cell, "cp1252")
            for cell in ["£{}.50", "{}°C", "{} µg/m³", "§ {}", "Nº {}", "ÖBB {}", "Å", "ÉCOLE ÉTÉ"]
        ),
        ("Москва {}", "cp1251"),
        ("Łódź", "cp1250"),
        ("こんにちは", "cp932"),
    ],
)
def test_a_word_that_every_row_repeats_does_not_sway_the_encoding(cell, encoding, rows):
    cells = [cell.format(n) for n in range(rows)]
    content = "id,name,value,note\n" + "".join(f"{n},S{n},{n * 3},{cell}\n" for n, cell in enumerate(cells))
    assert [row["note"] for row in read_file(saved(content.encode(encoding)))] == cells


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_file_is_read(encoding):
    text = "Smith\n" * 100_000 + "José"
    assert read_file(saved(text.encode(encoding), "a.txt")) == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff\x1a")))
@example("~{<:Ky2;S{#,NpJ)l6HK!#~}")
@example("\x1b$B$3$s\x1b(B")
@example('<meta charset="iso-8859-1">café')
def test_valid_utf8_is_never_read_as_anything_else(text):
    assert read_file(saved(f" {text}", "a.txt")) == f" {text}"


def test_a_byte_order_mark_overrides_the_encoding_option():
    for encoding in ("utf-8-sig", "utf-16", "utf-32"):
        assert read_file(saved("é".encode(encoding), "a.txt"), encoding="cp1251") == "é"


def test_folders_missing_files_and_huge_files_are_refused():
    with open("orders.csv", "wb") as file:
        file.truncate(65 * 2**20)
    for path, message in {
        ".": "folder",
        "order.csv": "Did you mean 'orders.csv'",
        "orders.csv": "64 MB",
    }.items():
        with pytest.raises(SetupError, match=message):
            read_file(path)


def test_text_and_json_give_their_values():
    assert read_file(saved("a,b\r\n".encode("utf-16"), "notes.md")) == "a,b\n"
    assert read_file(saved('\ufeff{"id": "007"}', "a.JSON")) == {"id": "007"}
    assert read_file(saved('{"a": "x\u2028y"}\n\n2\n', "a.jsonl")) == [{"a": "x\u2028y"}, 2]


@given(st.lists(st.tuples(*[st.text('xé0,;|\t"\n ').map(str.strip)] * 2)), st.sampled_from(",;\t|"))
def test_any_cells_survive_a_round_trip(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("id", "a", "b"), *(("01", *row) for row in rows)])
    assert read_file(saved(text.getvalue()), quote="double") == [
        {"id": "01", "a": a, "b": b} for a, b in rows
    ]


def test_spreadsheet_cells_read_as_they_are_shown():
    cells = [
        42,
        1234,
        17.0,
        0.1 + 0.2,
        datetime.date(2024, 3, 15),
        datetime.datetime(2024, 3, 15, 9),
        True,
        "#N/A",
    ]
    rows = [["Orders"], [], [None, *"abcdefgh"], [None, *cells]]
    [record] = read_file(workbook("misnamed.csv", {"B4": "00000", "C4": '"INV-"000'}, Orders=rows))
    assert " ".join(record.values()) == "00042 INV-1234 17 0.3 2024-03-15 2024-03-15T09:00:00 TRUE #N/A"


def test_a_formula_without_a_result_is_not_read_as_empty():
    with pytest.raises(SetupError, match=r"row 2: .*no saved result"):
        read_file(workbook(Sums=[["a"], ["=1+1"]]))


def test_a_stray_far_cell_is_refused_before_the_sheet_is_allocated():
    with pytest.raises(SetupError, match="5,000,000 cells"):
        read_file(workbook(Far=[["a"], *[[]] * 400, {"XFD": 1}]))


def test_several_sheets_need_a_choice():
    path = workbook(Orders=[["a"], [1]], **{"R&D": [["b"], [2]]})
    with pytest.raises(SetupError, match=r"sheet='Orders'.*@in.xlsx\?sheet=Orders"):
        read_file(path)
    assert read_argument(f"{path}?sheet=r%26d&header_row=1") == [{"b": "2"}]
    with pytest.raises(SetupError, match="Did you mean 'sheet'"):
        read_argument(f"{path}?shet=Orders")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(SetupError, match=r"\[files\]"):
        read_file(workbook())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no ? in a name")
def test_an_existing_name_wins_over_options():
    assert read_argument(saved("text", "why?sheet=1")) == "text"


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("é,b\r\n".encode("utf-16"))))
    assert read_argument("-") == "é,b\n"


def test_real_complaints_are_read_whole(data):
    with open(data / "complaints.csv", encoding="utf-8") as file:
        expected = [{key: cell.strip() for key, cell in row.items()} for row in csv.DictReader(file)]
    assert read_file(data / "complaints.csv") == expected
