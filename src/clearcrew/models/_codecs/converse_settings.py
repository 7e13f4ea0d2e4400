"""A request's settings under Converse's names, and what each family of Bedrock's models takes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from clearcrew._json import Json
from clearcrew.models._codecs.base import CodecOptions, as_list
from clearcrew.models._codecs.claude import thinking_settings
from clearcrew.models._codecs.cloud_common import camel_case

_STRUCTURED = (
    r"claude-(haiku-4-5|(sonnet|opus)-4-[56])|magistral-small|ministral-3|mistral-large-3|voxtral|qwen3"
    r"|gemma-3-(12|27)b|minimax-m2|nemotron-nano|zai\.glm|kimi-k2"
)
_UNCACHED_CLAUDE = r"claude-(instant|v\d|3-(haiku|sonnet|opus|5-sonnet))"
_NEAREST_EFFORT = {"none": "low", "minimal": "low", "xhigh": "high", "max": "high"}


@dataclass(frozen=True, slots=True)
class ModelFamily:
    """What a model takes over Converse. Every model takes what is sent when all of these are false.

    Attributes:
        is_claude: It has Anthropic's settings, among them a way to forbid tool calls.
        is_unnamed: Its id, such as an application inference profile's ARN, does not say what model it is.
        has_rich_results: A tool's result may have a status, and a user's text may follow it in one message.
        has_result_images: A tool's result may hold images.
        has_schemas: Bedrock can hold its answer to a schema.
        has_cache: It takes cache points.
        takes_unsigned_reasoning: Its reasoning may go back to it with no signature.
    """

    is_claude: bool
    is_unnamed: bool
    has_rich_results: bool
    has_result_images: bool
    has_schemas: bool
    has_cache: bool
    takes_unsigned_reasoning: bool


@lru_cache(maxsize=256)
def family_of(model: str) -> ModelFamily:
    is_claude, is_nova = "claude" in model, "amazon.nova" in model
    is_unnamed = not is_claude and "." not in model.rpartition("/")[2]
    return ModelFamily(
        is_claude=is_claude,
        is_unnamed=is_unnamed,
        has_rich_results=is_claude or is_nova,
        has_result_images=is_claude or is_nova or "meta.llama" in model,
        has_schemas=bool(re.search(_STRUCTURED, model)),
        has_cache=is_claude and not re.search(_UNCACHED_CLAUDE, model),
        takes_unsigned_reasoning=not (is_claude or is_unnamed or "deepseek" in model),
    )


def translate_settings(options: CodecOptions, *, stream: bool) -> dict[str, Json]:
    """The user's settings as fields of a request. Those that Converse lacks go to the model in its own form."""
    rest = dict(options.sampling)
    body: dict[str, Json] = {}
    if guardrail := rest.pop("guardrail_config", None):
        body["guardrailConfig"] = camel_case(guardrail)
        if not stream:
            body["guardrailConfig"].pop("streamProcessingMode", None)
    if (tier := rest.pop("service_tier", "auto")) != "auto":
        body["serviceTier"] = tier if isinstance(tier, Mapping) else {"type": tier}

    inference = camel_case({name: rest.pop(name) for name in ("temperature", "top_p") if name in rest})
    if "stop" in rest:
        inference["stopSequences"] = as_list(rest.pop("stop"))
    body["inferenceConfig"] = inference

    if "top_k" in rest and "amazon.nova" in options.model:
        rest["inferenceConfig"] = {"topK": rest.pop("top_k")}
    reasoning: dict[str, Json] = {
        name: rest.pop(name) for name in ("thinking", "reasoning_effort") if name in rest
    }
    body["additionalModelRequestFields"] = rest | (_reasoning(options.model, reasoning) if reasoning else {})
    return body


def _reasoning(model: str, given: dict[str, Json]) -> dict[str, Json]:
    family, thinking = family_of(model), given.get("thinking")
    if family.is_claude:
        return thinking_settings(model, given)
    if family.is_unnamed and thinking and thinking is not True:  # only Claude has a budget
        return thinking_settings(model, {"thinking": thinking})

    effort = given.get("reasoning_effort") or "medium"
    if thinking is not None and not thinking:
        effort = "none"
    is_off, plain = effort == "none", _NEAREST_EFFORT.get(effort, effort)
    value: Json
    if "amazon.nova" in model:
        name, value = "reasoningConfig", None if is_off else {"type": "enabled", "maxReasoningEffort": plain}
    elif "gpt-oss" in model or "glm-5.3" in model:  # they always reason
        name, value = "reasoning_effort", plain
    elif "xai.grok" in model:
        name, value = "reasoning", {"effort": "xhigh" if effort in ("xhigh", "max") else plain}
    elif "openai.gpt" in model:
        name, value = "reasoning", {"effort": "low" if effort == "minimal" else effort}
    elif "qwen" in model:
        name, value = "reasoning_config", None if is_off else plain
    elif "deepseek.v3" in model or "zai.glm" in model:  # no lower effort makes them reason
        name, value = "reasoning_effort", None if is_off else "high"
    else:
        name, value = "reasoning_effort", None if is_off else effort
    if isinstance(thinking, Mapping):
        return {name if isinstance(value, dict) else "thinking": thinking}
    return {name: value} if value else {}
