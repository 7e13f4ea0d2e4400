"""Files that only resemble those that are refused."""

from pathlib import Path

import pytest

from clearcrew import read_file
from clearcrew.errors import SetupError
from clearcrew.tools import ReadFile


def write_pdf(subtype):
    """A page of text, and one that only draws an object."""
    pypdf = pytest.importorskip("pypdf")
    generic, writer = pypdf.generic, pypdf.PdfWriter()
    name = generic.NameObject

    def entries(**values):
        return generic.DictionaryObject({name(f"/{key}"): value for key, value in values.items()})

    def stream(data, **values):
        made = generic.DecodedStreamObject()
        made.set_data(data)
        made.update(entries(**values))
        return writer._add_object(made)

    font = entries(Subtype=name("/Type1"), BaseFont=name("/Helvetica"))
    drawn = stream(b"0 0 m 9 9 l S", Subtype=name(subtype))
    for content in (b"BT /F 12 Tf (Five days.) Tj ET", b"/X Do"):
        resources = entries(Font=entries(F=font), XObject=entries(X=drawn))
        writer.add_blank_page(600, 800).update(entries(Contents=stream(content), Resources=resources))
    writer.write("a.pdf")
    return "a.pdf"


def test_a_page_with_only_a_rule_is_no_picture():
    assert read_file(write_pdf("/Form")) == "Five days."
    with pytest.raises(SetupError, match="only a picture"):
        read_file(write_pdf("/Image"))


def test_a_cedilla_is_not_taken_for_latvian():
    Path("a.txt").write_bytes("Price in £pounds, naïve façade".encode("cp1252"))
    assert read_file("a.txt") == "Price in £pounds, naïve façade"


def test_source_is_read_unless_it_is_named_for_keys():
    for name in ("secrets.py", "secrets_test.py"):
        Path(name).write_text("x = 1")
    assert "x = 1" in ReadFile(".").run(path="secrets_test.py")
    with pytest.raises(PermissionError):
        ReadFile(".").run(path="secrets.py")
