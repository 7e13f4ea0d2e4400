import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from clearcrew._service.dev_cluster import PostgresServer, TemporalServer, find_free_port
from clearcrew.errors import SetupError

psycopg = pytest.importorskip("psycopg")
pytestmark = pytest.mark.cluster


@pytest.fixture
def folder():
    if reason := PostgresServer.missing_reason() or TemporalServer.missing_reason():
        pytest.skip(reason)
    # Not tmp_path, which is closed to the user that root's PostgreSQL runs as.
    with tempfile.TemporaryDirectory(dir="/tmp") as parent:
        os.chmod(parent, 0o711)
        yield Path(parent, "my cluster")


def query(url, statement):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def workflow(address, *arguments):
    program = os.path.expanduser(os.environ.get("CLEARCREW_TEMPORAL_CLI") or "temporal")
    command = [program, "workflow", *arguments, "--address", address]
    command += ["--disable-config-env", "--disable-config-file"]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def cluster(folder):
    """The command once it is ready, what it said, and the two values in its env file."""
    command = [sys.executable, "-m", "clearcrew", "cluster", "--folder", folder]
    command += [] if folder.exists() else ["--temporal-port", str(find_free_port())]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while "Ctrl-C" not in said:
                line = process.stderr.readline()
                assert line, said
                said += line
            script = '. "$0"; printenv CLEARCREW_JOURNAL; printenv CLEARCREW_TEMPORAL'
            yield (
                process,
                said,
                *subprocess.check_output(["sh", "-c", script, folder / "env"], text=True).split(),
            )
        finally:
            process.terminate()


def test_postgres_keeps_its_rows_and_url_through_a_crash(folder):
    with PostgresServer(folder) as postgres:
        url = postgres.url
        query(url, "CREATE TABLE kept AS SELECT 'é' AS word")
        postgres.stop(abruptly=True)
        assert not listening(postgres.port)
        postgres.start()
        assert query(url, "SELECT word, length(word) FROM kept") == [("é", 1)]
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            query(url.replace(urlsplit(url).password, "wrong"), "SELECT 1")


def test_temporal_keeps_its_workflows_and_address_through_a_crash(folder):
    with TemporalServer(folder) as temporal:
        address = temporal.address
        workflow(address, "start", "--workflow-id", "kept", "--type", "Waits", "--task-queue", "nobody")
        temporal.stop(abruptly=True)
        assert not listening(temporal.port)
        temporal.start()
        assert "Waits" in workflow(address, "describe", "--workflow-id", "kept")


def test_a_second_start_of_the_command_has_the_same_data_and_urls(folder, cli):
    with cluster(folder) as (process, said, url, address):
        query(url, "CREATE TABLE kept AS SELECT 1")
        assert "clearcrew worker TARGET" in said
        assert urlsplit(url).password not in said
        assert (folder / "env").stat().st_mode & 0o777 == 0o600
        assert (folder / ".gitignore").read_text() == "*\n"
        assert "in use by a running" in cli("cluster", "--folder", folder, code=2).stderr
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 0
    with cluster(folder) as (process, _, *again):
        assert again == [url, address]
        assert query(url, "SELECT * FROM kept") == [(1,)]
        process.terminate()
        assert process.wait(120) == 0
    assert not listening(urlsplit(url).port)
    assert not listening(int(address.split(":")[1]))


def test_the_command_says_which_server_died_and_stops_the_other(folder):
    with cluster(folder) as (process, _, url, _):
        os.kill(int((folder / "temporal.lock").read_text()), signal.SIGKILL)
        assert process.wait(120) == 1
        assert "Temporal was ended by signal 9" in process.stderr.read()
    assert not listening(urlsplit(url).port)


@pytest.mark.parametrize("server", [PostgresServer, TemporalServer])
def test_a_taken_port_is_named(folder, server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SetupError, match=f"Port {port} is taken"):
            server(folder, port).start()


def test_a_server_that_cannot_start_is_quoted(folder):
    (folder / "temporal").mkdir(parents=True)
    (folder / "temporal" / "state.db").write_text("These are only words. " * 100)
    with pytest.raises(SetupError, match=r"(?s)temporal\.log.*not a database"), TemporalServer(folder):
        pass


def test_nothing_starts_while_a_program_is_missing(folder, cli, monkeypatch):
    monkeypatch.setenv("CLEARCREW_TEMPORAL_CLI", str(folder / "absent"))
    assert "temporalio-cli" in cli("cluster", "--folder", folder, code=2).stderr
    assert not folder.exists()


def test_root_is_told_of_a_folder_that_postgres_cannot_reach(folder, cli, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("only root runs PostgreSQL as another user")
    tmp_path.chmod(0o700)
    assert "--folder" in cli("cluster", code=2, timeout=120).stderr
    assert tmp_path.stat().st_mode & 0o777 == 0o700
