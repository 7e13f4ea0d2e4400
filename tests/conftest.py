import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from chat import CrowdModel
from hypothesis import HealthCheck, settings
from services import Service, ShopModel

from clearcrew import Journal
from clearcrew._runtime import throttle
from clearcrew._service.dev_cluster import PostgresServer
from clearcrew.models import _http_model, _sampling

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")
# A shell starts a background job deaf to Ctrl-C, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Many container images switch bytecode off. Each of the hundreds of processes that tests start would then
# compile all that it imports, which takes several times longer than the command that it runs.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["NO_GCE_CHECK"] = "true"  # google-auth reads it on import
sys.dont_write_bytecode = False

ROOT = Path(__file__).parents[1]
DATA = os.environ.get("CLEARCREW_DATA") and Path(os.environ["CLEARCREW_DATA"]).resolve()

# With --no-skips, a test may skip only for want of a peer library, or because no data folder was named.
EXCUSES = ["'crewai", "'langchain_openai'"]
if not DATA:
    EXCUSES.append("CLEARCREW_DATA")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Keep each test's journal in PostgreSQL.")
    parser.addoption("--no-skips", action="store_true", help="Fail a test that lacks a program or an extra.")


@pytest.hookimpl(tryfirst=True)  # before -m selects by marker
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("real_model") and not item.get_closest_marker("smoke"):
            item.add_marker(pytest.mark.slow)
    if config.option.postgres:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("sqlite")])
        items[:] = [item for item in items if not item.get_closest_marker("sqlite")]


def fail_unexcused_skip(report, config):
    if report.skipped and config.option.no_skips and not any(e in report.longrepr[2] for e in EXCUSES):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]} (and --no-skips is set)"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return fail_unexcused_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_unexcused_skip((yield), collector.config)


@contextlib.contextmanager
def running(kind, **options):
    if reason := kind.missing_reason():
        pytest.skip(reason)
    pytest.importorskip("psycopg")
    pytest.importorskip("temporalio")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o711)  # under root, PostgreSQL runs as another user, who must reach it
        with kind(Path(folder), **options) as server:
            yield server


@pytest.fixture(scope="session")
def start_server():
    """A context manager that runs a `PostgresServer` or a `TemporalServer`, or skips the test."""
    return running


@pytest.fixture(scope="session")
def postgres():
    with running(PostgresServer) as server:
        yield server


@pytest.fixture
def postgres_journal(isolated, postgres, monkeypatch):
    """Makes an empty schema the default journal, and gives its URL."""
    import psycopg

    schema = f"test_{os.urandom(4).hex()}"
    with psycopg.connect(postgres.url, autocommit=True) as db:
        db.execute(f"CREATE SCHEMA {schema}")
    monkeypatch.setenv("CLEARCREW_JOURNAL", url := f"{postgres.url}?options=-csearch_path%3D{schema}")
    yield url
    Journal(url)._store.close()


@pytest.fixture(autouse=True)
def chosen_journal(isolated, request):
    if request.config.option.postgres:
        request.getfixturevalue("postgres_journal")


@pytest.fixture
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder and journal, and no way to reach a real provider."""
    monkeypatch.chdir(tmp_path)
    for learnt in (
        throttle._throttles,
        _sampling._learnt,
        _http_model._lacking,
    ):  # by address, and ports recur
        learnt.clear()
    monkeypatch.setenv("CLEARCREW_EMBEDDINGS", "0")
    monkeypatch.setenv("XDG_STATE_HOME", f"{tmp_path}-state")
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "BASE_URL", "API_BASE")) or name.startswith(
            ("OPENAI_", "ANTHROPIC_", "AZURE_", "AWS_", "GOOGLE_", "VERTEX", "OLLAMA_", "TEMPORAL_")
        ):
            monkeypatch.delenv(name)
    # The clouds' libraries would look for credentials in the home folder, and at a metadata address.
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "CLOUDSDK_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in (
        "MODEL",
        "MODEL_NAME",
        "CLEARCREW_JOURNAL",
        "CLEARCREW_DEBUG",
        "CLEARCREW_TEMPORAL",
        "CLEARCREW_TOKEN",
        "CLEARCREW_SECRET_KEY",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(
        "PYTHONPATH", os.pathsep.join(filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")]))
    )


@pytest.fixture
def data():
    if not DATA or not DATA.is_dir():
        pytest.skip("CLEARCREW_DATA does not name a folder of real data")
    return DATA


@pytest.fixture
def sql():
    """Rows of a query on this test's journal, as tuples."""
    return lambda query, *parameters: [tuple(row.values()) for row in Journal().sql(query, parameters)]


@pytest.fixture
def cli():
    """Runs the command line in a process of its own, and checks the exit code and that there is no traceback."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "clearcrew", *map(str, arguments)]
        options.setdefault("input", "")
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def use_model(monkeypatch):
    """Makes a scripted model the default, here and in child processes."""
    kept = []

    def use(model):
        kept.append(model)
        monkeypatch.setenv("MODEL", model.model)
        monkeypatch.setenv("OPENAI_BASE_URL", model.base_url)
        return model

    return use


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr("clearcrew._runtime.model_call._FIRST_PAUSE", 0.001)


@pytest.fixture
def shop_model(use_model):
    with ShopModel() as model:
        yield use_model(model)


@pytest.fixture
def service(isolated):
    """Starts servers and workers, and at the end kills them and checks that none had a traceback."""
    started = []

    def start(*arguments, **options):
        started.append(Service(*arguments, **options))
        return started[-1]

    yield start
    for each in started:
        each.kill()
    for each in started:
        print(each.log[-3000:])
        assert "Traceback" not in each.log, each.log


@pytest.fixture
def crowd_model(shop_model, monkeypatch):
    """In the shop model's place, for `talking_shop`."""
    model = CrowdModel()
    for name, value in os.environ.items():
        if value == shop_model.base_url:
            monkeypatch.setenv(name, model.base_url)
    return model
