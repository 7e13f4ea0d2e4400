"""The providers that a model's name can reach.

To add one, add an entry to `BUILT_IN`, and a row to the table in docs/providers.md. If the fields of `Provider`
cannot describe it, the entry is a subclass in `_vendors`. If OpenTelemetry has another name for it, add that in
`otel`. Its test is a row of `HOSTED` in tests/models/test_providers.py. Users call `register_provider`.
"""

from __future__ import annotations

from clearcrew.errors import SetupError
from clearcrew.models._providers import Provider, is_local_server
from clearcrew.models._settings import Quirks
from clearcrew.models._vendors.aws import BedrockProvider, MantleProvider
from clearcrew.models._vendors.google import GeminiProvider, VertexProvider
from clearcrew.models._vendors.openai import OPENAI_QUIRKS, AzureProvider, OpenAIProvider
from clearcrew.models._vendors.others import (
    AnthropicProvider,
    EmbeddedProvider,
    FireworksProvider,
    GroqProvider,
    HuggingFaceProvider,
    OllamaProvider,
    SnowflakeProvider,
)
from clearcrew.models._vendors.watsonx import WatsonxProvider

_WITH_MAKER = r"[^/]+/[^/]+$"
_BEDROCK_MAKERS = (
    "ai21|amazon|anthropic|cohere|deepseek|google|meta|minimax|mistral|moonshot(ai)?|nvidia|openai|qwen"
)
_BEDROCK_IDS = (
    rf"((us|us-gov|eu|apac|au|ca|jp|global)\.)?({_BEDROCK_MAKERS})\.[a-z]\w*-|arn:aws[\w-]*:bedrock:"
)

BUILT_IN = (
    OpenAIProvider(
        "openai",
        aliases=["custom_openai"],
        api="responses",
        base_url="https://api.openai.com/v1",
        key_variables=["OPENAI_API_KEY"],
        base_url_variables=["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        model_pattern=r"ft:|gpt-(?!oss)|chatgpt-|chat-latest|codex-|computer-use-|o\d+(-|$)|text-embedding-(3|ada)",
        default_model="gpt-5.4-mini",
        host_suffixes=[".api.openai.com"],
        default_path="/v1",
        schema_with_tools=True,
        price_list="openai",
        quirks=OPENAI_QUIRKS,
    ),
    AnthropicProvider(
        "anthropic",
        aliases=["claude"],
        api="anthropic",
        base_url="https://api.anthropic.com/v1",
        key_variables=["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
        base_url_variables=["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"],
        model_pattern="claude-",
        default_model="claude-haiku-4-5",
        schema_with_tools=True,
        price_list="anthropic",
        _headers_variable="ANTHROPIC_CUSTOM_HEADERS",
    ),
    GeminiProvider(
        "gemini",
        aliases=["google"],
        api="gemini",
        base_url="https://generativelanguage.googleapis.com",
        key_variables=["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        base_url_variables=["GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"],
        model_pattern="(models/)?gemini-",
        default_model="gemini-3.5-flash",
        price_list="google",
        quirks=Quirks(refused_settings=["presence_penalty", "frequency_penalty"]),
    ),
    GroqProvider(
        "groq",
        base_url="https://api.groq.com/openai/v1",
        key_variables=["GROQ_API_KEY"],
        base_url_variables=["GROQ_BASE_URL", "GROQ_API_BASE"],
        default_model="openai/gpt-oss-120b",
        price_list="groq",
        quirks=Quirks(
            max_tokens_field="max_completion_tokens",
            response_format="json_object",  # few of its models take a schema
            stream_options=False,
            format_beside_tools=False,
            reasoning_fields=["reasoning"],
            refused_settings=[
                *OPENAI_QUIRKS.refused_settings,
                "verbosity",
                "logit_bias",
                "logprobs",
                "top_logprobs",
            ],
        ),
        _root_variable="GROQ_BASE_URL",
        _headers_variable="GROQ_CUSTOM_HEADERS",
        _whole_names="openai/gpt-oss",
    ),
    Provider(
        "openrouter",
        base_url="https://openrouter.ai/api/v1",
        key_variables=["OPENROUTER_API_KEY", "OR_API_KEY"],
        base_url_variables=["OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"],
        default_model="openai/gpt-5.4-mini",
        price_list="openrouter",
        quirks=Quirks(
            reports_cost=True,
            refused_settings=["thinking"],
            renamed_settings={"repeat_penalty": "repetition_penalty"},
        ),
        _whole_names=_WITH_MAKER,
    ),
    Provider(
        "deepseek",
        base_url="https://api.deepseek.com",
        key_variables=["DEEPSEEK_API_KEY"],
        base_url_variables=["DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE"],
        default_model="deepseek-flash",
        price_list="deepseek",
        quirks=Quirks(response_format="json_object", requires_reasoning=True),
    ),
    Provider(
        "mistral",
        base_url="https://api.mistral.ai/v1",
        key_variables=["MISTRAL_API_KEY"],
        base_url_variables=["MISTRAL_API_BASE"],
        default_model="mistral-small-latest",
        price_list="mistral",
        quirks=Quirks(
            stream_options=False,
            format_beside_tools=False,
            reasoning_fields=[],
            refused_settings=["min_p", "logit_bias", "thinking", "verbosity", "user"],
            renamed_settings={"seed": "random_seed", "repeat_penalty": "repetition_penalty"},
        ),
        _root_variable="MISTRAL_API_BASE",
    ),
    Provider(
        "together",
        aliases=["together_ai"],
        base_url="https://api.together.xyz/v1",
        key_variables=["TOGETHER_API_KEY", "TOGETHERAI_API_KEY", "TOGETHER_AI_API_KEY"],
        base_url_variables=["TOGETHER_BASE_URL", "TOGETHER_AI_API_BASE"],
        default_model="deepseek-ai/DeepSeek-V4.1-Flash",
        host_suffixes=[".together.ai"],
        price_list="together",
        quirks=Quirks(renamed_settings={"repeat_penalty": "repetition_penalty"}),
        _root_variable="TOGETHER_BASE_URL",
        _headers_variable="TOGETHER_CUSTOM_HEADERS",
        _whole_names=_WITH_MAKER,
    ),
    AzureProvider(
        "azure",
        aliases=["azure_openai"],
        api="responses",
        key_variables=["AZURE_OPENAI_API_KEY", "AZURE_API_KEY"],
        base_url_variables=["AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE", "AZURE_ENDPOINT"],
        host_suffixes=[".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"],
        schema_with_tools=True,
        price_list="azure",
        quirks=OPENAI_QUIRKS,
    ),
    AzureProvider(
        "azure_ai",
        key_variables=["AZURE_AI_API_KEY", "AZURE_API_KEY"],
        base_url_variables=["AZURE_AI_API_BASE"],
        host_suffixes=[".services.ai.azure.com", ".models.ai.azure.com", ".inference.ai.azure.com"],
        price_list="azure",
    ),
    VertexProvider(
        "vertex_ai",
        aliases=["vertex", "vertex_ai_beta"],
        api="gemini",
        key_variables=["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        base_url_variables=["GOOGLE_VERTEX_BASE_URL", "VERTEXAI_API_BASE", "VERTEX_API_BASE"],
        requires_key=False,
        price_list="google",
        quirks=Quirks(refused_settings=["service_tier"]),  # it is a header there
        _whole_names=r"google/",
    ),
    BedrockProvider(
        "bedrock",
        aliases=["aws", "bedrock_converse"],
        api="converse",
        key_variables=["AWS_BEARER_TOKEN_BEDROCK"],
        base_url_variables=[
            "AWS_BEDROCK_RUNTIME_ENDPOINT",
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
            "AWS_ENDPOINT_URL",
        ],
        requires_key=False,
        model_pattern=_BEDROCK_IDS,
        price_list="aws",
    ),
    MantleProvider(
        "bedrock_mantle", key_variables=["AWS_BEARER_TOKEN_BEDROCK"], requires_key=False, price_list="aws"
    ),
    Provider(
        "cerebras",
        base_url="https://api.cerebras.ai/v1",
        key_variables=["CEREBRAS_API_KEY"],
        base_url_variables=["CEREBRAS_BASE_URL", "CEREBRAS_API_BASE"],
        default_path="/v1",
        price_list="cerebras",
        quirks=Quirks(
            format_beside_tools=False,
            reasoning_fields=["reasoning"],
            refused_settings=[*OPENAI_QUIRKS.refused_settings, "verbosity"],
        ),
    ),
    Provider(
        "cohere",
        aliases=["cohere_chat"],
        base_url="https://api.cohere.ai/compatibility/v1",
        key_variables=["COHERE_API_KEY", "CO_API_KEY"],
        host_suffixes=[".cohere.com"],
        price_list="cohere",
    ),
    Provider(
        "dashscope",
        base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        key_variables=["DASHSCOPE_API_KEY"],
        base_url_variables=["DASHSCOPE_BASE_URL", "DASHSCOPE_API_BASE"],
    ),
    Provider(
        "deepinfra",
        base_url="https://api.deepinfra.com/v1/openai",
        key_variables=["DEEPINFRA_API_KEY"],
        base_url_variables=["DEEPINFRA_BASE_URL", "DEEPINFRA_API_BASE"],
        _whole_names=_WITH_MAKER,
    ),
    FireworksProvider(
        "fireworks_ai",
        aliases=["fireworks"],
        base_url="https://api.fireworks.ai/inference/v1",
        key_variables=["FIREWORKS_API_KEY", "FIREWORKS_AI_API_KEY"],
        base_url_variables=["FIREWORKS_API_BASE"],
        price_list="fireworks",
        quirks=Quirks(format_beside_tools=False),
    ),
    HuggingFaceProvider(
        "huggingface",
        base_url="https://router.huggingface.co/v1",
        key_variables=["HF_TOKEN", "HUGGINGFACE_API_KEY"],
        default_path="/v1",
        _whole_names=_WITH_MAKER,
    ),
    Provider(
        "nvidia_nim",
        base_url="https://integrate.api.nvidia.com/v1",
        key_variables=["NVIDIA_NIM_API_KEY", "NVIDIA_API_KEY"],
        base_url_variables=["NVIDIA_NIM_API_BASE"],
        default_path="/v1",
        _whole_names=_WITH_MAKER,
    ),
    Provider(
        "perplexity",
        base_url="https://api.perplexity.ai",
        key_variables=["PERPLEXITY_API_KEY", "PERPLEXITYAI_API_KEY"],
        base_url_variables=["PERPLEXITY_API_BASE"],
        price_list="perplexity",
    ),
    Provider(
        "sambanova",
        base_url="https://api.sambanova.ai/v1",
        key_variables=["SAMBANOVA_API_KEY"],
        base_url_variables=["SAMBANOVA_BASE_URL", "SAMBANOVA_API_BASE"],
    ),
    SnowflakeProvider(
        "snowflake",
        key_variables=["SNOWFLAKE_PAT", "SNOWFLAKE_TOKEN", "SNOWFLAKE_JWT"],
        base_url_variables=["SNOWFLAKE_ACCOUNT_URL"],
        host_suffixes=[".snowflakecomputing.com"],
        default_path="/api/v2/cortex/v1",
        quirks=Quirks(max_tokens_field="max_completion_tokens"),
    ),
    WatsonxProvider(
        "watsonx",
        key_variables=["WATSONX_APIKEY", "WATSONX_API_KEY", "WX_API_KEY"],
        base_url_variables=["WATSONX_URL", "WATSONX_API_BASE"],
        quirks=Quirks(stream_options=False),
    ),
    Provider(
        "xai",
        base_url="https://api.x.ai/v1",
        key_variables=["XAI_API_KEY"],
        base_url_variables=["XAI_API_BASE"],
        default_path="/v1",
        price_list="x-ai",
    ),
    Provider(
        "litellm_proxy",
        key_variables=["LITELLM_PROXY_API_KEY"],
        base_url_variables=["LITELLM_PROXY_API_BASE"],
    ),
    OllamaProvider(
        "ollama",
        aliases=["ollama_chat"],
        api="ollama",
        base_url="http://localhost:11434",
        key_variables=["OLLAMA_API_KEY"],
        base_url_variables=["OLLAMA_API_BASE", "OLLAMA_BASE_URL", "OLLAMA_HOST"],
        requires_key=False,
        default_path="/v1",
        concurrency=2,  # it serves one request at a time, and the rest would spend their timeout in its queue
    ),
    Provider(
        "vllm",
        aliases=["hosted_vllm"],
        base_url="http://localhost:8000/v1",
        key_variables=["VLLM_API_KEY", "HOSTED_VLLM_API_KEY"],
        base_url_variables=["VLLM_BASE_URL", "HOSTED_VLLM_API_BASE"],
        requires_key=False,
        default_path="/v1",
        quirks=Quirks(renamed_settings={"repeat_penalty": "repetition_penalty"}),
    ),
    Provider(
        "llamacpp",
        key_variables=["LLAMA_API_KEY"],
        base_url_variables=["LLAMACPP_BASE_URL"],
        default_path="/v1",
        concurrency=4,
    ),
    Provider(
        "lm_studio",
        base_url="http://localhost:1234/v1",
        key_variables=["LM_STUDIO_API_KEY"],
        base_url_variables=["LM_STUDIO_API_BASE"],
        requires_key=False,
        default_path="/v1",
        concurrency=4,
    ),
    EmbeddedProvider("local", concurrency=1, schema_with_tools=True),
)

PROVIDERS: dict[str, Provider] = {provider.name: provider for provider in BUILT_IN}
DEFAULT_PROVIDER = PROVIDERS["openai"]
"""The provider of a model whose name has no prefix and fits no `model_pattern`."""

FORMAT_1_DEFAULTS = {
    "openai": "gpt-4.1-mini",
    "openrouter": "openai/gpt-4.1-mini",
    "together": "openai/gpt-oss-120b",
    "local": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
}
"""The default models of the first release, whose journals do not always say which one a run had."""


def register_provider(provider: Provider) -> None:
    """Make `LLM("name/model")` reach this provider, anywhere in this process.

    It replaces a provider that was registered under the same name. Built-in providers cannot be replaced.
    """
    for prefix in (provider.name, *provider.aliases):
        holder = find_provider(prefix)
        if holder and (holder in BUILT_IN or holder.name != provider.name):
            kind = "built-in" if holder in BUILT_IN else "registered"
            raise SetupError(
                f"{prefix!r} is taken by the {kind} provider {holder.name!r}. Choose another name."
            )
    PROVIDERS[provider.name] = provider


def find_provider(prefix: str) -> Provider | None:
    for provider in PROVIDERS.values():
        if prefix == provider.name or prefix in provider.aliases:
            return provider
    return None


def provider_of_host(host: str) -> Provider | None:
    """The provider whose host this is. Any server may be on loopback."""
    if is_local_server(host):
        return None
    return next((provider for provider in PROVIDERS.values() if provider._owns_host(host)), None)
