"""Ranking passages by their vectors, and storing a passage's vectors with the names of their embedders."""

from __future__ import annotations

import os
import struct
from array import array
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from operator import mul
from statistics import fmean
from typing import Any

from clearcrew._console import warn
from clearcrew._runtime.current import current_scope
from clearcrew._runtime.embedding import Vectorizer
from clearcrew._runtime.step import is_format_1
from clearcrew.errors import SetupError
from clearcrew.knowledge._passages import CANDIDATES, MAX_QUERY_CHARACTERS, Hit
from clearcrew.models._embed import FLOAT_BYTES, Embedder, EmbedderLike, as_embedder
from clearcrew.models._embed.space import one_vector_error, split_sample

_MIN_SIMILARITY = 0.25  # for the default model
# For any other, this much of the way from an unrelated text's similarity to 1. It is set low, since a passage
# that is missed costs more than one too many.
_MIN_LEAD = 0.15
_ROUNDING = 1e-5
_MARK = b"v1\xff\xff"  # a NaN, with which no vector begins
_SIZES = struct.Struct("<HI")  # of an embedder's name, and of its vectors
_MOST_EMBEDDERS = 4  # for one passage
FIRST_RELEASE = "local, first 512 tokens"
"""The name for a vector that has none. The first release stored those, and read no further."""

_model_failed = False


def check_embedder_options(embeddings: Any, embedder: Any) -> None:
    if embeddings is not None and not isinstance(embeddings, bool):
        raise SetupError("embeddings is True, False or None. Give a model or a function as embedder=.")
    if embedder is not None:
        as_embedder(embedder)
        if embeddings is False:
            raise SetupError("embeddings=False turns the embedder off. Remove one of the two.")


def choose_embedder(embeddings: bool | None, *given: Any) -> Embedder | None:
    """The first that is given, or else the default model if it loads. None is for a search by words alone."""
    global _model_failed
    named = next((each for each in given if each is not None), None)
    if embeddings is False:
        return None
    embedder = as_embedder(named)
    if embeddings or named is not None:
        return embedder
    if _model_failed or os.environ.get("CLEARCREW_EMBEDDINGS") == "0" or not find_spec("onnxruntime"):
        return None
    try:
        embedder.check()
    except SetupError as error:
        _model_failed = True
        warn(f"Searching by words alone, as {error}", stacklevel=2)
        return None
    return embedder


def inherited_embedder(store: object, *, is_of_tool: bool = False) -> EmbedderLike | None:
    """In a run, the embedder of the crew or the working agent whose knowledge or memory this is."""
    scope = current_scope()
    if scope is None or is_format_1(scope):  # the first release ignored those embedders
        return None
    return embedder_for(store, scope.definitions.get("crew"), scope.definitions.get("agent"), is_of_tool)


def embedder_for(store: object, crew: Any, agent: Any, is_of_tool: bool) -> EmbedderLike | None:
    """An agent's embedder is for its own stores and its tools', and never gets the crew's."""
    owners = []
    if crew and (store is crew.knowledge or store is crew.memory):
        owners = [crew]
    elif agent and (is_of_tool or store is agent.knowledge or store is agent.memory):
        owners = [agent, crew]
    return next((each.embedder for each in owners if each and each.embedder is not None), None)


def has_model_failed() -> bool:
    return _model_failed


def rank_by_meaning(
    vectorizer: Vectorizer, query: str, passages: Sequence[Hit], vectors: Sequence[bytes]
) -> list[Hit]:
    """The passages that are near enough, best first. A long text is as near as its nearest piece."""
    if not passages:
        return []
    space = vectorizer.space
    asked = vectorizer.embed([query[:MAX_QUERY_CHARACTERS]], "query")[0]
    is_constant = {*split_sample(space.unrelated)} == {asked} and {*vectors} == {asked}
    if is_constant and any(asked) and len(passages) > 1:
        raise one_vector_error(space.embedder)
    owners = [n for n, own in enumerate(vectors) for _ in range(len(own) // space.size)]
    every, leads = b"".join(vectors), dict[int, float]()
    for start in range(0, len(asked), space.size):
        piece, least = asked[start : start + space.size], _MIN_SIMILARITY
        if space.unrelated:
            usual = fmean(_similarities(space.unrelated, piece))
            least = usual + _MIN_LEAD * (1 - usual) - _ROUNDING
        for n, similarity in zip(owners, _similarities(every, piece), strict=True):
            if similarity >= least:
                leads[n] = max(similarity - least, leads.get(n, 0))
    return [passages[n] for n in sorted(leads, key=lambda n: -leads[n])[:CANDIDATES]]


def _similarities(vectors: bytes, vector: bytes) -> list[float]:
    size = len(vector) // FLOAT_BYTES
    try:
        import numpy as np
    except ImportError:  # the core install has none
        rows, asked = memoryview(vectors).cast("f"), array("f", vector).tolist()
        return [sum(map(mul, rows[start : start + size], asked)) for start in range(0, len(rows), size)]
    return list(
        (np.frombuffer(vectors, np.float32).reshape(-1, size) @ np.frombuffer(vector, np.float32)).tolist()
    )


def pack_vectors(by_embedder: Mapping[str, bytes]) -> bytes:
    """What a memory's passage stores. Only the last few embedders are kept."""
    parts = [_MARK]
    for embedder, vectors in list(by_embedder.items())[-_MOST_EMBEDDERS:]:
        name = embedder.encode()
        parts += _SIZES.pack(len(name), len(vectors)), name, vectors
    return b"".join(parts)


def unpack_vectors(stored: bytes | None) -> dict[str, bytes]:
    if not stored or not stored.startswith(_MARK):
        return {FIRST_RELEASE: stored} if stored else {}
    by_embedder, at = {}, len(_MARK)
    while at < len(stored):
        name, vectors = _SIZES.unpack_from(stored, at)
        at += _SIZES.size + name + vectors
        by_embedder[stored[at - vectors - name : at - vectors].decode()] = stored[at - vectors : at]
    return by_embedder
