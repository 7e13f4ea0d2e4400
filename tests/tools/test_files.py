import os

import pytest

from clearcrew.errors import SetupError
from clearcrew.tools import ListFiles, ReadFile, SearchFiles, WriteFile

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "root"
    (root / "sub").mkdir(parents=True)
    (root / "a.txt").write_bytes(b"one\ntwo\nthree\n")
    (root / "sub/fruit.md").write_bytes(b"# Prices\n\nApples cost 3.\n\nPears grow slowly, unlike apples.")
    (tmp_path / "outside.txt").write_text("secret")
    return root


def test_a_file_is_read_whole_or_by_lines(root):
    assert ReadFile(root).run("a.txt") == "one\ntwo\nthree\n"
    fixed = ReadFile(root=root, path="a.txt")
    assert fixed.run(first_line=2, last_line=2) == "two\n"
    assert list(fixed._spec().parameters["properties"]) == ["first_line", "last_line"]
    with pytest.raises(ValueError, match="ends at line 3"):
        fixed.run(first_line=4)


@posix
@pytest.mark.parametrize(
    "path", ["../outside.txt", "{}/outside.txt", "link", "up/outside.txt", "loop/../link"]
)
def test_no_tool_leaves_its_root(root, path):
    (root / "link").symlink_to(root.parent / "outside.txt")
    (root / "up").symlink_to(root.parent)
    (root / "loop").symlink_to("loop")
    path = path.format(root.parent)
    for tool, more in [(ReadFile(root), ()), (ListFiles(root), ()), (WriteFile(root, True), ("x",))]:
        with pytest.raises(PermissionError, match="outside"):
            tool.run(path, *more)
    assert (root.parent / "outside.txt").read_text() == "secret"
    assert ListFiles(root).run() == "a.txt (14 bytes)\nsub/"
    assert SearchFiles(root).run("secret") == ""


@posix
def test_special_files_are_refused(root):
    os.mkfifo(root / "pipe")
    with pytest.raises(ValueError, match="special"):
        ReadFile(root).run("pipe")
    with pytest.raises(ValueError, match="special"):
        WriteFile(root, overwrite=True).run("pipe", "x")
    assert SearchFiles(root).run("pipe") == ""


def test_large_and_binary_files_are_refused_and_not_searched(root):
    (root / "big").write_bytes(b"x" * 10_000_001)
    (root / "doc.pdf").write_bytes(b"%PDF-1 kiwi")
    for name, problem in [("big", "limit"), ("doc.pdf", "^doc.pdf: this is not a text")]:
        with pytest.raises(ValueError, match=problem):
            ReadFile(root).run(name)
    assert (
        SearchFiles(root).run("kiwi big")
        == "(These could not be read as text, so were not searched: doc.pdf)"
    )


def test_writing_replaces_a_file_only_when_allowed(root):
    WriteFile(root).run("new/b.txt", "é")
    with pytest.raises(FileExistsError):
        WriteFile(root).run("new/b.txt", "other")
    assert (root / "new/b.txt").read_bytes() == "é".encode()
    WriteFile(root, overwrite=True).run("new/b.txt", "other")
    assert [file.read_text() for file in (root / "new").iterdir()] == ["other"]


def test_a_failed_write_leaves_the_old_file(root, monkeypatch):
    def full(_):
        raise OSError("disk full")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="disk full"):
        WriteFile(root, overwrite=True).run("a.txt", "new")
    assert (root / "a.txt").read_text() == "one\ntwo\nthree\n"
    assert sorted(os.listdir(root)) == ["a.txt", "sub"]


@pytest.mark.parametrize("query", ["apple price", 'apple" NOT (price* NEAR: “'])
def test_search_ranks_paragraphs_and_takes_the_query_as_words(root, query):
    assert SearchFiles(root).run(query).split("\n\n") == [
        "[sub/fruit.md]\n# Prices\nApples cost 3.",
        "[sub/fruit.md]\nPears grow slowly, unlike apples.",
    ]


def test_only_writing_can_start_without_its_root():
    with pytest.raises(SetupError, match="not a folder"):
        SearchFiles("missing")._check()
    WriteFile("missing")._check()
    assert WriteFile("missing").run("a", "b") == "Wrote 1 bytes to a."


@pytest.mark.parametrize("path", [".env", "app/.env.local", ".git/config", ".clearcrew/journal.db"])
def test_keys_and_the_journal_are_off_limits(tmp_path, path):
    with pytest.raises(PermissionError, match="off limits"):
        ReadFile(tmp_path).run(path=path)
