"""A file is replaced whole or not at all."""

import errno
import os
import stat
import subprocess
import sys

import pytest

from clearcrew._atomic import replace_file


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def report(tmp_path):
    (tmp_path / "out").mkdir()
    path = tmp_path / "out" / "report.md"
    path.write_bytes(b"old")
    return path


def test_a_full_disk_leaves_the_old_file_and_nothing_else(report, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*report\.md"):
        replace_file(report, b"new")
    assert report.read_bytes() == b"old"
    assert list(report.parent.iterdir()) == [report]


def test_a_link_and_a_mode_are_kept(report):
    report.chmod(0o640)
    link = report.with_name("latest.md")
    link.symlink_to(report)
    replace_file(link, b"new")
    assert link.is_symlink()
    assert (report.read_bytes(), mode_of(report)) == (b"new", 0o640)


def test_a_private_file_is_for_its_owner_alone(report):
    report.chmod(0o644)
    replace_file(report, b"new", private=True)
    assert mode_of(report) == 0o600


def test_without_overwrite_an_existing_file_is_left(report):
    with pytest.raises(FileExistsError):
        replace_file(report, b"new", overwrite=False)
    assert report.read_bytes() == b"old"
    assert list(report.parent.iterdir()) == [report]


def test_stdout_that_is_appended_to_a_file_loses_nothing(report):
    code = "from clearcrew._atomic import replace_file; replace_file('/dev/stdout', b' new'); print(' end')"
    with report.open("ab") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert report.read_bytes() == b"old new end\n"
