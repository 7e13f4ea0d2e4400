import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from clearcrew import Journal

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")

ROOT = Path(__file__).parents[1]
DATA = os.environ.get("CLEARCREW_DATA") and Path(os.environ["CLEARCREW_DATA"]).resolve()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder and journal, and no way to reach a real provider."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLEARCREW_EMBEDDINGS", "0")
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "_API_BASE")) or name.startswith(
            ("OPENAI_", "AZURE_", "OLLAMA_")
        ):
            monkeypatch.delenv(name)
    for name in ("MODEL", "MODEL_NAME", "CLEARCREW_JOURNAL", "CLEARCREW_DEBUG"):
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
    monkeypatch.setattr("clearcrew._runtime.calls._FIRST_PAUSE", 0.001)
