"""The samples are one model-written sheet, as LibreOffice saves it in each format."""

import struct
import zipfile
from pathlib import Path

import pytest

from clearcrew.errors import SetupError
from clearcrew.files import read_file

python_calamine = pytest.importorskip("python_calamine")

SAMPLES = Path(__file__).with_name("samples")
CELLS, CHARACTERS = "5,000,000 cells", "128,000,000 characters"


def edited(sample, part, old, new):
    path = Path(f"edited-{Path(sample).name}").absolute()
    with zipfile.ZipFile(SAMPLES / sample) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            data = source.read(name)
            if name.endswith(part):
                assert old.encode() in data
                data = data.replace(old.encode(), new.encode(), 1)
            copy.writestr(name, data)
    return path


def ods_rows(rows, columns, content="x"):
    cell = f'<table:table-cell office:value-type="string" table:number-columns-repeated="{columns}">'
    if content:
        cell += f"<text:p>{content}</text:p>"
    else:
        cell = cell.replace(' office:value-type="string"', "")
    row = f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-cell></table:table-row>'
    return edited("orders.ods", "content.xml", "<table:table-row", f"{row}<table:table-row")


def xlsb(cells, shared="id"):
    """A workbook of one cell a row. Each is its row, column, record type and value. Style 1 is 00000."""

    def record(kind, data=b""):
        numbers = b""
        for number in (kind, len(data)):
            while number > 127:
                numbers, number = numbers + bytes([number & 127 | 128]), number >> 7
            numbers += bytes([number])
        return numbers + data

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def links(target):
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"
        return f'<Relationships><Relationship Id="r1" Type="{kind}" Target="{target}"/></Relationships>'

    rows = b"".join(
        record(0, struct.pack("<I13x", row)) + record(kind, struct.pack("<2I", column, 1) + value)
        for row, column, kind, value in cells
    )
    formats = record(615, struct.pack("<I", 1)) + record(44, b"\xa4\0" + wide("00000")) + record(616)
    styles = record(617, struct.pack("<I", 2)) + record(47, bytes(16)) + record(47, b"\0\0\xa4\0" + bytes(12))
    with zipfile.ZipFile("in.xlsb", "w") as archive:
        for name, data in {
            "_rels/.rels": links("xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": links("worksheets/sheet1.bin"),
            "xl/workbook.bin": record(156, bytes(8) + wide("r1") + wide("S")) + record(144) + record(132),
            "xl/sharedStrings.bin": record(159, struct.pack("<2I", 1, 1)) + record(19, b"\0" + wide(shared)),
            "xl/styles.bin": formats + styles + record(618),
            "xl/worksheets/sheet1.bin": record(148, bytes(16)) + record(145) + rows + record(146),
        }.items():
            archive.writestr(name, data)
    return "in.xlsb"


def far_xls():
    data = (SAMPLES / "orders.xls").read_bytes()
    cell = struct.pack("<4H", 0xFD, 10, 4, 7)
    assert cell in data
    Path("far.xls").write_bytes(data.replace(cell, struct.pack("<4H", 0xFD, 10, 65535, 255)))
    return "far.xls"


def shared_xlsx():
    path = edited("orders.xlsx", "sharedStrings.xml", "Orders in March", "x" * 200_000)
    rows = '<row><c t="s"><v>0</v></c></row>' * 1000
    return edited(path, "sheet1.xml", "</sheetData>", f"{rows}</sheetData>")


def sparse_sheets():
    book = pytest.importorskip("openpyxl").Workbook()
    for name in "abc":
        book.create_sheet(name)["D1000000"] = "stray"
    book.save("sparse.xlsx")
    return "sparse.xlsx"


@pytest.mark.parametrize("name", ["orders.xlsx", "orders.xls", "orders.ods"])
def test_every_format_gives_ids_and_errors_as_the_sheet_shows_them(name):
    assert [list(row.values()) for row in read_file(SAMPLES / name)] == [
        ["00123", "INV-007", "00501", "1.10", "2024-03-15", "2.5", "#N/A", "two  spaces\nand é"],
        ["04500", "INV-1234", "10001", "1e3", "2024-03-16", "17", "#DIV/0!", "日本語"],
    ]


def test_so_does_xlsb():
    path = xlsb([(0, 0, 7, bytes(4)), (1, 0, 5, struct.pack("<d", 123)), (2, 0, 3, b"\x2a")])
    assert read_file(path) == [{"id": "00123"}, {"id": "#N/A"}]


@pytest.mark.parametrize(
    ("sample", "part", "written"),
    [("orders.xlsx", "sheet1.xml", ">{}<"), ("orders.ods", "content.xml", '"{}"')],
)
def test_a_long_number_keeps_all_its_digits(sample, part, written):
    path = edited(sample, part, written.format(2.5), written.format(1234567890123456789))
    assert read_file(path)[0]["price"] == "1234567890123456789"


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        (r"\(000\)\ 000", "(000) 123"),
        ("0####", "00123"),
        ("[$-409]0000", "0123"),
        ("00.0", "123"),
        ("00%", "123"),
    ],
)
def test_only_formats_that_pad_change_a_number(code, shown):
    assert read_file(edited("orders.xlsx", "styles.xml", '"00000"', f'"{code}"'))[0]["id"] == shown


def test_empty_cells_to_the_edge_of_the_sheet_do_not_count():
    assert len(read_file(ods_rows(1000, 16_384, ""))) == 2


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: ods_rows(900_000, 80), CELLS),
        (lambda: ods_rows(100_000, 8, "x" * 1000), CHARACTERS),
        (lambda: ods_rows(1, 1, '<text:s text:c="2000000000"/>'), CHARACTERS),
        (lambda: edited("orders.xlsx", "sheet1.xml", 'r="H5"', 'r="XFD1048576"'), CELLS),
        (lambda: edited("orders.xlsx", "sheet1.xml", "<sheetData>", "<a>" * 100_000), "200 levels"),
        (lambda: edited("orders.xlsx", "Strings.xml", 'uniqueCount="', 'uniqueCount="99999999'), "texts"),
        (
            lambda: edited("orders.xlsx", "Strings.xml", "<sst", '<!DOCTYPE a [<!ENTITY b "c">]><sst'),
            "entity",
        ),
        (shared_xlsx, CHARACTERS),
        (sparse_sheets, f"together .*{CELLS}"),
        (far_xls, CELLS),
        (lambda: xlsb([(0, 0, 7, bytes(4)), (1_000_000, 16_000, 7, bytes(4))]), CELLS),
        (lambda: xlsb([(row, 0, 7, bytes(4)) for row in range(5000)], "x" * 32_000), CHARACTERS),
    ],
)
def test_a_limit_is_checked_before_any_sheet_is_loaded(make, limit, monkeypatch):
    path, real = make(), python_calamine.CalamineWorkbook

    class Unloadable:
        @staticmethod
        def from_filelike(stream):
            assert str(path).endswith((".xlsx", ".xlsb")), "opening the other formats loads every sheet"
            return Unloadable(real.from_filelike(stream))

        def __init__(self, book):
            self.sheet_names, self.sheets_metadata = book.sheet_names, book.sheets_metadata

    monkeypatch.setattr(python_calamine, "CalamineWorkbook", Unloadable)
    with pytest.raises(SetupError, match=limit):
        read_file(path)


def test_an_xls_whose_sectors_form_a_loop_is_refused():
    data = bytearray((SAMPLES / "orders.xls").read_bytes())
    (directory,), (table,) = struct.unpack_from("<I", data, 48), struct.unpack_from("<I", data, 76)
    struct.pack_into("<I", data, 512 * (table + 1) + 4 * directory, directory)
    Path("loop.xls").write_bytes(data)
    with pytest.raises(SetupError, match="loop"):
        read_file("loop.xls")
