import subprocess
import sys
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers

from clearcrew import LLM
from clearcrew._cache import cache_folder
from clearcrew._types import Tokens
from clearcrew.errors import SetupError
from clearcrew.models import _prices
from clearcrew.models._catalog import PROVIDERS
from clearcrew.models._resolve import connect
from clearcrew.models._settings import ModelSettings

USED = Tokens(1000, 100, cached=400, cache_written=200)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("CLEARCREW_CACHE", str(tmp_path / "cache"))


def price(model, tokens=USED, **settings):
    return connect(ModelSettings(model=model, **settings)).price(tokens)


@pytest.mark.parametrize("name", ["openai", "anthropic", "gemini", "deepseek", "groq", "mistral", "together"])
def test_every_listed_model_costs_what_genai_prices_says(name, monkeypatch):
    listed = next(provider for provider in providers if provider.id == PROVIDERS[name].price_list)
    compared = 0
    for moment in datetime(2025, 1, 1, 2, tzinfo=UTC), datetime(2026, 12, 1, 20, tzinfo=UTC):
        monkeypatch.setattr(_prices, "time", SimpleNamespace(time=moment.timestamp))
        for model in (model for model in listed.models if model.is_match(model.id.lower())):
            for size in (1000, 200_000, 900_000):
                usage = Usage(
                    input_tokens=size, output_tokens=100, cache_read_tokens=400, cache_write_tokens=200
                )
                theirs = calc_price(usage, model.id, provider_id=listed.id, genai_request_timestamp=moment)
                ours = _prices.Prices.from_price_list(listed.id, model.id).cost(USED._replace(input=size))
                assert ours == pytest.approx(float(theirs.total_price)), model.id
                compared += 1
    assert compared > 20


@pytest.mark.parametrize("name", [name for name, provider in PROVIDERS.items() if provider.default_model])
def test_default_models_have_a_price(name):
    assert price(f"{name}/{PROVIDERS[name].default_model}") > 0


def test_users_price_comes_first_and_reaches_the_journal(serve, sql):
    assert price("gpt-4o", price=(2, 10, 1)) == pytest.approx((600 * 2 + 400 + 1000) / 1e6)
    LLM("m", base_url=serve().url, price=(2, 10)).call("Hi")
    assert sql("select usd from model_calls") == [(pytest.approx(0.003),)]


def test_own_hardware_is_free_and_the_unknown_has_no_price():
    assert price("ollama/llama3") == price("local/a/b") == 0
    assert price("ollama/big:120b-cloud") is None
    assert price("openai/never-heard-of") is None
    assert price("gpt-4o", base_url="http://127.0.0.1:1") is None
    assert price("azure/production") is None


def test_deployment_is_priced_as_its_model():
    assert price("azure/production", priced_as="gpt-4o") == price("gpt-4o") > 0
    through = price("m", base_url="http://127.0.0.1:1", priced_as="anthropic/claude-haiku-4-5")
    assert through == price("claude-haiku-4-5") > 0


@pytest.mark.parametrize("given", [3, (1,), (1, -2), ("1", "2"), (1, float("nan"))])
def test_bad_price_is_refused(given):
    with pytest.raises(SetupError, match="per million"):
        price("gpt-4o", price=given)


def test_price_list_is_loaded_only_when_the_cache_has_no_answer(serve, tmp_path):
    code = f"""
import sys
from clearcrew import LLM, Journal
LLM("gpt-4o", base_url={serve().url!r}, priced_as=sys.argv[1]).call("Hi")
print("genai_prices" in sys.modules, *{{row["usd"] for row in Journal().sql("select usd from model_calls")}} - {{None}})
"""

    def run(priced_as):
        return subprocess.check_output([sys.executable, "-c", code, priced_as], text=True).split()

    assert run("") == ["False"]
    assert run("gpt-4o") == ["True", "0.0035"]
    assert run("gpt-4o") == ["False", "0.0035"]
    (file,) = (tmp_path / "cache/prices").iterdir()
    file.write_text("[[1,")
    assert run("gpt-4o") == ["True", "0.0035"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have other cache folders")
def test_cache_folder_follows_the_system(monkeypatch, tmp_path):
    monkeypatch.delenv("CLEARCREW_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert cache_folder() == tmp_path / ".cache/clearcrew"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert cache_folder() == tmp_path / "xdg/clearcrew"
