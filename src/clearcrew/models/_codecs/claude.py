"""What each generation of Claude takes, on Anthropic's API and on Bedrock's."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from clearcrew._json import Json

SMALLEST_BUDGET = 1024  # tokens of thinking
LONGEST_UNSTREAMED = 21_000  # output tokens; Anthropic asks that longer replies be streamed
LONG_PREFIX = 4096  # characters: about the fewest tokens that any model caches
_BUDGETS = {"minimal": SMALLEST_BUDGET, "low": 2048, "medium": 8192, "high": 16_384}
_LARGEST_BUDGET = 24_576
_UNKNOWN = (0, 0)  # another model behind this API, which is sent what the user wrote


@lru_cache(maxsize=256)
def generation(model: str) -> tuple[int, int]:
    """(4, 5) for Claude Haiku 4.5, however a host spells it, and (0, 0) if the name does not say."""
    if "claude-mythos-preview" in model:
        return 5, 0
    found = re.search(r"claude-(?:[a-z]+-)?(\d)(?!\d)(?:[-.](\d)(?!\d))?", model)
    return (int(found[1]), int(found[2] or 0)) if found else _UNKNOWN


def takes_schema(model: str) -> bool:
    return not _UNKNOWN < generation(model) < (4, 1)


def _takes_only_budget(model: str) -> bool:
    return _UNKNOWN < generation(model) < (4, 6)


def _always_thinks(model: str) -> bool:
    if "fable" in model or "mythos" in model:
        return True
    return generation(model) >= ((5, 5) if "opus" in model else (5, 6))


def thinking_settings(model: str, sampling: Mapping[str, Json]) -> dict[str, Json]:
    """The fields `thinking` and `output_config` that say `thinking=` and `reasoning_effort=` to this model."""
    thinking, effort = sampling.get("thinking"), sampling.get("reasoning_effort")
    fields: dict[str, Json] = {}
    if effort == "none":
        thinking = False if thinking is None else thinking
    elif effort and _takes_only_budget(model):
        thinking = _BUDGETS.get(effort, _LARGEST_BUDGET) if thinking in (None, True) else thinking
    elif effort:
        fields["output_config"] = {"effort": "low" if effort == "minimal" else effort}

    if thinking is True and _takes_only_budget(model):
        thinking = _BUDGETS["medium"]
    if isinstance(thinking, Mapping):
        fields["thinking"] = dict(thinking)
    elif thinking is True:
        fields["thinking"] = {"type": "adaptive"}
    elif thinking:
        fields["thinking"] = {"type": "enabled", "budget_tokens": max(thinking, SMALLEST_BUDGET)}
    elif thinking is not None:
        is_sonnet_5_5 = "sonnet" in model and generation(model) == (5, 5)
        fields["thinking"] = {"type": "between_tools" if is_sonnet_5_5 else "disabled"}
    return fields


def fit_thinking(thinking: Json, max_tokens: int, *, is_mid_turn: bool) -> Json:
    """A budget must be below the cap on the reply, which a run's own budget may have lowered.

    With a budget, a turn must begin with thinking, so it cannot be switched on in the middle of another model's.
    """
    if is_mid_turn and thinking.get("type") == "enabled":
        return {"type": "disabled"}
    if thinking.get("budget_tokens", 0) < max_tokens:
        return thinking
    if max_tokens <= SMALLEST_BUDGET:
        return {"type": "disabled"}
    return thinking | {"budget_tokens": max(max_tokens // 2, SMALLEST_BUDGET)}


def default_max_tokens(model: str, thinking: Json = None) -> int:
    """The API demands a cap, and thinking counts toward it."""
    version, thinking = generation(model), thinking or {}
    budget: int = thinking.get("budget_tokens", 0)
    if version >= (5, 0) or (version >= (4, 5) and _is_on(thinking)):
        return max(64_000, budget + 4096)
    if version >= (4, 5):
        return LONGEST_UNSTREAMED
    if version == (3, 0):
        return 4096
    return 8192 + budget  # before 4.5, the input and the cap together must fit the context


def _is_on(thinking: Mapping[str, Json]) -> bool:
    return thinking.get("type") in ("enabled", "adaptive")


def refused_settings(model: str, sampling: Mapping[str, Json], max_tokens: int | None) -> dict[str, str]:
    """The settings that this model would refuse, each with the reason."""
    version, refused = generation(model), {}
    if version == _UNKNOWN:
        return {}
    thinking = thinking_settings(model, sampling).get("thinking", {})
    of_thinking = ["thinking", *(["reasoning_effort"] if _takes_only_budget(model) else [])]
    if version < (3, 7):
        refused = dict.fromkeys(of_thinking, "the model cannot think")
    elif thinking.get("type") == "disabled" and _always_thinks(model):
        named = ["thinking", *(["reasoning_effort"] if sampling.get("reasoning_effort") == "none" else [])]
        refused = dict.fromkeys(named, "the model always thinks")
    elif thinking.get("type") == "enabled" and version >= (4, 7):
        refused = {"thinking": "the model takes no budget, but thinking=True and reasoning_effort="}
    elif thinking.get("type") == "enabled" and (max_tokens or _LARGEST_BUDGET) <= SMALLEST_BUDGET:
        refused = dict.fromkeys(of_thinking, f"thinking needs max_tokens above {SMALLEST_BUDGET:,}")
    elif _is_on(thinking):
        refused = dict.fromkeys(["temperature", "top_p", "top_k"], "the model refuses it while it thinks")

    if version >= (4, 7):
        refused |= dict.fromkeys(["temperature", "top_p", "top_k"], "the model takes no sampling settings")
    elif version >= (4, 1) and "temperature" in sampling:
        refused.setdefault("top_p", "the model takes temperature or top_p, and not both")
    return refused
