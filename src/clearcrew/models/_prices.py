"""What tokens cost.

genai-prices has the figures, but is slow to load and to ask. So a model's rates are copied from it once, to
a small file in the user's cache folder, and the sum is done here.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Sequence
from datetime import UTC, date, datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from clearcrew._cache import cache_folder
from clearcrew._json import Json, dumps
from clearcrew._text import digest
from clearcrew._types import Tokens
from clearcrew.errors import SetupError
from clearcrew.models._usage import is_price

_DAY = 86400
_NO_CACHE = (OSError, RuntimeError)  # a folder that cannot be used, and a user with no home folder


class Rates(NamedTuple):
    """Dollars per million tokens, and when they apply."""

    input: float
    output: float
    cached: float
    cache_written: float
    above: float = -1  # input tokens; a tier's rates apply to the whole of a request that reaches it
    since: float = 0  # Unix time
    opens: float = 0  # seconds after midnight, UTC
    lasts: float = _DAY

    def applies_to(self, tokens: Tokens, now: float) -> bool:
        return tokens.input > self.above and now >= self.since and (now - self.opens) % _DAY < self.lasts

    def cost(self, tokens: Tokens) -> float:
        fresh = max(tokens.input - tokens.cached - tokens.cache_written, 0)
        from_cache = tokens.cached * self.cached + tokens.cache_written * self.cache_written
        return (fresh * self.input + from_cache + tokens.output * self.output) / 1e6


class Prices:
    """A model's rates. Of those that apply to a request, the last one counts."""

    def __init__(self, rates: Sequence[Rates] | None, provider: str = "", model: str = "") -> None:
        self._rates, self._provider, self._model = rates, provider, model

    @staticmethod
    @cache
    def from_price_list(provider: str, model: str) -> Prices:
        return Prices(_read_cache(provider, model), provider, model)

    @property
    def is_loaded(self) -> bool:
        return self._rates is not None

    def load(self) -> Sequence[Rates]:
        if self._rates is None:
            self._rates = _look_up(self._provider, self._model)
            _write_cache(self._provider, self._model, self._rates)
        return self._rates

    def cost(self, tokens: Tokens) -> float | None:
        now = time.time()
        for rates in reversed(self.load()):
            if rates.applies_to(tokens, now):
                return rates.cost(tokens)
        return None


FREE = Prices([Rates(0, 0, 0, 0)])


def parse_prices(price: Sequence[float]) -> Prices:
    if not (
        isinstance(price, list | tuple) and len(price) in (2, 3) and all(is_price(rate) for rate in price)
    ):
        raise SetupError(
            "LLM(price=) takes (input, output) or (input, output, cached input), "
            f"in dollars per million tokens, not {price!r}."
        )
    return Prices([Rates(price[0], price[1], price[2] if len(price) == 3 else price[0], price[0])])


def _look_up(provider: str, model: str) -> list[Rates]:
    # The bundled snapshot. Nothing here starts the package's updater, which would reach the network.
    from genai_prices.data_snapshot import get_snapshot

    try:
        prices = get_snapshot().find_provider_model(model, None, provider or None, None)[1].prices
    except LookupError:
        return []
    if not isinstance(prices, list):
        return _tiers(prices)
    return [rates._replace(**_period(p.constraint)) for p in prices for rates in _tiers(p.prices)]


def _tiers(prices: Json) -> list[Rates]:
    read, written = (
        prices.input_mtok if rate is None else rate
        for rate in (prices.cache_read_mtok, prices.cache_write_mtok)
    )
    columns = prices.input_mtok, prices.output_mtok, read, written
    starts = {tier.start for column in columns for tier in getattr(column, "tiers", ())}
    return [
        Rates._make([*(_rate(column, start) for column in columns), start, 0, 0, _DAY])
        for start in sorted({-1, *starts})
    ]


def _rate(column: Json, start: int) -> float:
    reached = [tier.price for tier in getattr(column, "tiers", ()) if tier.start <= start]
    if reached:
        return float(reached[-1])
    return float(getattr(column, "base", column) or 0)


def _period(constraint: Json) -> dict[str, float]:
    if constraint is None:
        return {}
    if day := getattr(constraint, "start_date", None):
        return {"since": datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()}
    opens, closes = (
        datetime.combine(date(1970, 1, 2), moment, moment.tzinfo or UTC).timestamp() % _DAY
        for moment in (constraint.start_time, constraint.end_time)
    )
    return {"opens": opens, "lasts": (closes - opens) % _DAY}


def _cache_file(provider: str, model: str) -> Path:
    # The size and date of its data tell one version of the package from another, without importing it.
    spec = find_spec("genai_prices")
    data = Path((spec and spec.origin) or "").with_name("data.py").stat()
    name = digest(provider, model, str(data.st_size), str(data.st_mtime_ns), *Rates._fields)
    return cache_folder() / "prices" / f"{name}.json"


def _read_cache(provider: str, model: str) -> list[Rates] | None:
    try:
        return [Rates._make(map(float, row)) for row in json.loads(_cache_file(provider, model).read_bytes())]
    except (*_NO_CACHE, ValueError, TypeError):
        return None


def _write_cache(provider: str, model: str, rates: Sequence[Rates]) -> None:
    with contextlib.suppress(*_NO_CACHE):  # without the file, the next start is only slower
        file = _cache_file(provider, model)
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}")
        partial.write_text(dumps(rates), encoding="utf-8")
        partial.replace(file)
