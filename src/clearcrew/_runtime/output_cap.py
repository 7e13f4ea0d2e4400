"""The cap that a budget puts on a reply, where the user has set no `max_tokens`."""

from __future__ import annotations

import re
from functools import lru_cache

from clearcrew._findings import Fault
from clearcrew.models._model import Model

SAFE_CAP = 8192  # nearly every model takes it
_LARGEST_USUAL = 128_000  # assumed of a model that is not listed

# The most that a model writes, with its thinking. The first match counts.
_LARGEST = {
    r"gpt-3\.?5|gpt-4(-|$)|gpt-4o-2024-05-13|claude-3-(haiku|sonnet|opus)": 4096,
    r"claude-3[-.]5|gemini-(1\.5|2\.0)": 8192,
    r"gpt-4o|gpt-5[.\d]*-chat": 16_384,
    r"claude-opus-4([-.][01])?(-20|@|$)": 32_000,
    r"gpt-4\.1": 32_768,
    r"claude-3[-.]7|claude-[a-z]+-4([-.][05])?(-20|@|$)": 64_000,
    r"gemini-(2\.5|3)": 65_536,
    r"(^|/)o[134](-|$)": 100_000,
    r"gpt-5-pro": 272_000,
    r"deepseek-(v4|flash)": 393_216,
    r"gemini-4": 1_048_576,
}
_ABOUT_THE_CAP = r"max\w*[ _]?(\w+[ _])?tokens"
_ABOUT_THE_CONTEXT = r"context[ _](length|window|limit|size)"

_learned: dict[tuple[str | None, str], int] = {}


@lru_cache(maxsize=256)
def _listed(name: str) -> int:
    return next((most for names, most in _LARGEST.items() if re.search(names, name.lower())), _LARGEST_USUAL)


class OutputCap:
    """What one call knows about the size of one model's reply."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._largest: int | None = None
        self.highest_sent: int | None = None  # the highest cap that may be sent, after a refusal
        self.needs_all = False  # its share of the budget was too little

    @property
    def largest(self) -> int:
        """The most that the model can write. A budget with this much room needs no cap."""
        model = self._model
        known = _learned.get((model.url, model.name)) or _listed(model.name)
        return min(known, self._largest or known, model.context_window or known)

    def adapt(self, fault: Fault, cap: int) -> bool:
        """If the fault may be a refusal of the budget's cap, do without that cap, and return True."""
        said = fault.message.lower()
        if fault.code not in ("bad-request", "context-overflow", "quota") or "token" not in said:
            return False
        numbers = [int(n) for n in re.findall(r"\b\d{4,7}\b", said.replace(",", "")) if 2048 <= int(n) < cap]
        if cap > SAFE_CAP and re.search(_ABOUT_THE_CONTEXT, said):
            self._largest = cap - 1  # the context leaves less than the cap
            if size := re.search(r"maximum context length is (\d{4,7})", said):
                _learned[self._model.url, self._model.name] = int(size[1])
        elif numbers and fault.code == "bad-request" and re.search(_ABOUT_THE_CAP, said):
            self._largest = _learned[self._model.url, self._model.name] = max(numbers)
        elif cap > SAFE_CAP:
            self.highest_sent = SAFE_CAP
        else:
            return False
        return True
