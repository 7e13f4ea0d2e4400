"""What each of OpenAI's models takes, at whichever host."""

from __future__ import annotations

import re
from collections.abc import Mapping

from clearcrew._json import Json

_NOT_WHILE_REASONING = (
    *("temperature", "top_p", "presence_penalty", "frequency_penalty"),
    *("logit_bias", "logprobs", "top_logprobs", "stop"),
)
_START = r"(?:^|[/.:])"  # as in "openai/gpt-5", "openai.gpt-5" and "ft:gpt-5"


def can_reason(model: str) -> bool:
    return bool(re.search(_START + r"(o[1-9](-|$)|gpt-[5-9](?!\d|-chat))", model))


def is_reasoning(model: str, sampling: Mapping[str, Json]) -> bool:
    """Whether the model reasons under these settings. From 5.1 to 5.4, the plain models do only if asked."""
    if not can_reason(model):
        return False
    if effort := sampling.get("reasoning_effort"):
        return bool(effort != "none") or _always_reasons(model)
    if sampling.get("thinking") is not None:
        return bool(sampling["thinking"]) or _always_reasons(model)
    return _always_reasons(model) or not re.search(r"gpt-5\.[1-4](?!\d)", model)


def _always_reasons(model: str) -> bool:
    return bool(
        re.search(_START + r"(o\d|gpt-5(-|$)|gpt-5\.1-codex|gpt-6\.[12]-sol)|-(pro|chat|astra)\b", model)
    )


def refused_settings(model: str, sampling: Mapping[str, Json]) -> dict[str, str]:
    """The settings that this model would refuse, each with the reason."""
    if re.search(_START + r"(chat)?gpt-(3\.?5|4)", model):
        return dict.fromkeys(["reasoning_effort", "thinking", "verbosity"], "the model does not reason")
    if not is_reasoning(model, sampling):
        return {}
    refused = dict.fromkeys(_NOT_WHILE_REASONING, "the model refuses it while it reasons")
    if sampling.get("reasoning_effort") == "none":
        refused["reasoning_effort"] = "the model always reasons"
    if sampling.get("thinking") is False:
        refused["thinking"] = "the model always reasons"
    return refused
