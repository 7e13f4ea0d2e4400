"""The providers' embedding APIs: each one's path, limits, request and reply. Nothing here knows a socket."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote

from clearcrew._json import Json
from clearcrew.errors import SetupError
from clearcrew.models._embed.base import PIECE_BYTES, TextRole
from clearcrew.models._providers import Endpoint, Provider

_WITHOUT_EMBEDDINGS = "cerebras", "deepseek", "groq"


class EmbeddingApi:
    """OpenAI's API as other servers speak it, with limits that small servers take. The others derive from it.

    A token has at least one byte, so a limit in bytes is safe for a model that reads as many tokens.
    """

    PATH = "/embeddings"
    PIECE_BYTES = PIECE_BYTES
    BATCH_TEXTS = 32
    BATCH_BYTES = 32_000

    def __init__(self, model: str, dimensions: int | None) -> None:
        self.model, self.dimensions = model, dimensions

    @property
    def path(self) -> str:
        return self.PATH.format(model=quote(self.model, safe=""))

    def encode(self, texts: Sequence[str], role: TextRole) -> dict[str, Json]:
        return {"model": self.model, "input": texts, "encoding_format": "float", **self._sized("dimensions")}

    def decode(self, reply: Json) -> Json:
        """The vectors, in the order of the texts."""
        items = reply["data"]
        if all(item.get("index") is None for item in items):
            return [item["embedding"] for item in items]
        by_index = {item.get("index") or 0: item["embedding"] for item in items}  # protobuf leaves out a 0
        if set(by_index) != set(range(len(items))):
            raise ValueError("vectors whose indexes are not those of the texts")
        return [by_index[index] for index in range(len(items))]

    def tokens(self, reply: Json) -> Json:
        return reply["usage"].get("prompt_tokens") or reply["usage"]["total_tokens"]

    def _sized(self, field: str) -> dict[str, Json]:
        return {field: self.dimensions} if self.dimensions else {}


class _OpenAIEmbeddings(EmbeddingApi):
    PIECE_BYTES = 8_000
    BATCH_TEXTS = 256  # it takes 2,048, but their vectors would pass the limit on a reply's size
    BATCH_BYTES = 250_000


class _MistralEmbeddings(EmbeddingApi):
    def encode(self, texts: Sequence[str], role: TextRole) -> dict[str, Json]:
        return {"model": self.model, "input": texts, **self._sized("output_dimension")}


class _OllamaEmbeddings(EmbeddingApi):
    PATH = "/api/embed"

    def encode(self, texts: Sequence[str], role: TextRole) -> dict[str, Json]:
        return {"model": self.model, "input": texts, "truncate": False, **self._sized("dimensions")}

    def decode(self, reply: Json) -> Json:
        return reply["embeddings"]

    def tokens(self, reply: Json) -> Json:
        return reply["prompt_eval_count"]


class _GeminiEmbeddings(EmbeddingApi):
    """It cuts a text at 2,048 tokens, and cannot be told not to."""

    PATH = "/models/{model}:batchEmbedContents"
    BATCH_TEXTS = 100
    BATCH_BYTES = 64_000

    def encode(self, texts: Sequence[str], role: TextRole) -> dict[str, Json]:
        shared = {"model": f"models/{self.model}", **self._config(role)}
        return {"requests": [{"content": _content(text), **shared} for text in texts]}

    def decode(self, reply: Json) -> Json:
        return [item["values"] for item in reply["embeddings"]]

    def tokens(self, reply: Json) -> Json:
        return reply["usageMetadata"]["promptTokenCount"]

    def _config(self, role: TextRole) -> dict[str, Json]:
        return {"taskType": _task_type(role), **self._sized("outputDimensionality")}


class _VertexGeminiEmbeddings(_GeminiEmbeddings):
    PATH = "/models/{model}:embedContent"
    BATCH_TEXTS = 1

    def encode(self, texts: Sequence[str], role: TextRole) -> dict[str, Json]:
        return {"content": _content(texts[0]), "embedContentConfig": self._config(role)}

    def decode(self, reply: Json) -> Json:
        return [reply["embedding"]["values"]]


class _VertexEmbeddings(EmbeddingApi):
    PATH = "/models/{model}:predict"
    BATCH_TEXTS = 250
    BATCH_BYTES = 20_000

    def encode(self, texts: Sequence[str], role: TextRole) -> dict[str, Json]:
        return {
            "instances": [{"content": text, "task_type": _task_type(role)} for text in texts],
            "parameters": {"autoTruncate": False, **self._sized("outputDimensionality")},
        }

    def decode(self, reply: Json) -> Json:
        return [item["embeddings"]["values"] for item in reply["predictions"]]

    def tokens(self, reply: Json) -> Json:
        return sum(item["embeddings"]["statistics"]["token_count"] for item in reply["predictions"])


class _TitanEmbeddings(EmbeddingApi):
    PATH = "/model/{model}/invoke"
    PIECE_BYTES = 8_000
    BATCH_TEXTS = 1

    def encode(self, texts: Sequence[str], role: TextRole) -> dict[str, Json]:
        return {"inputText": texts[0], **self._sized("dimensions")}

    def decode(self, reply: Json) -> Json:
        return [reply["embedding"]]

    def tokens(self, reply: Json) -> Json:
        return reply["inputTextTokenCount"]


class _CohereEmbeddings(EmbeddingApi):
    PATH = "/model/{model}/invoke"
    BATCH_TEXTS = 96
    BATCH_BYTES = 192_000

    def encode(self, texts: Sequence[str], role: TextRole) -> dict[str, Json]:
        kind = "search_query" if role == "query" else "search_document"
        return {"texts": texts, "input_type": kind, "truncate": "NONE", **self._sized("output_dimension")}

    def decode(self, reply: Json) -> Json:
        found = reply["embeddings"]
        return found["float"] if isinstance(found, dict) else found


def _content(text: str) -> Json:
    return {"role": "user", "parts": [{"text": text}]}


def _task_type(role: TextRole) -> str:
    return "RETRIEVAL_QUERY" if role == "query" else "RETRIEVAL_DOCUMENT"


def refuse_without_embeddings(provider: Provider, name: str) -> None:
    if provider.name in _WITHOUT_EMBEDDINGS or provider.api == "anthropic":
        raise SetupError(
            f"{name!r} cannot be an embedder, as {provider.name} has no embeddings API. "
            'Use "local", or a model such as "openai/text-embedding-3-small".'
        )


def api_for(provider: Provider, endpoint: Endpoint, dimensions: int | None) -> EmbeddingApi:
    """Raises SetupError for a provider that embeds nothing."""
    refuse_without_embeddings(replace(provider, api=endpoint.api), endpoint.model)
    return _api_class(provider, endpoint)(endpoint.model, dimensions)


def _api_class(provider: Provider, endpoint: Endpoint) -> type[EmbeddingApi]:
    model = endpoint.model
    if endpoint.api == "converse":
        if "titan-embed-text" not in model and "cohere.embed" not in model:
            raise SetupError(
                f"Of Bedrock's embedders, amazon.titan-embed-text and cohere.embed are known, and not {model!r}. "
                "Pass a function that calls it."
            )
        return _TitanEmbeddings if "titan" in model else _CohereEmbeddings
    if endpoint.api == "gemini" and provider.name == "vertex_ai":
        return _VertexGeminiEmbeddings if "gemini" in model else _VertexEmbeddings
    if endpoint.api == "gemini":
        return _GeminiEmbeddings
    if endpoint.api == "ollama":
        return _OllamaEmbeddings
    if provider.name == "mistral":
        return _MistralEmbeddings
    is_openai = model.startswith(("text-embedding-3", "text-embedding-ada"))
    return _OpenAIEmbeddings if is_openai else EmbeddingApi
