"""What every embedder is, and the vectors that it gives: unit length, as the bytes of 32-bit floats."""

from __future__ import annotations

import math
from array import array
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Protocol

TextRole = Literal["query", "passage"]
"""Many models embed a question differently from the text that answers it."""

FLOAT_BYTES = 4
PIECE_BYTES = 2_000  # for a model whose limit is unknown: about 500 tokens of English
_LONGEST_CUT = 1_500  # characters. In a longer piece of a text, one fact is drowned by the rest


class LangChainEmbeddings(Protocol):
    def embed_documents(self, texts: list[str], /) -> Any: ...

    def embed_query(self, text: str, /) -> Any: ...


class NamedModel(Protocol):
    """An `LLM`."""

    model: str


EmbedderLike = str | NamedModel | Mapping[str, Any] | Callable[[list[str]], Any] | LangChainEmbeddings


class Embedder:
    """Turns texts into vectors. Making one loads nothing, and sends nothing."""

    label: str  # for messages
    is_default = False
    is_hosted = False  # so its calls are a run's model calls
    may_change = False  # whether another model could be behind the same `identity`
    like_role: TextRole = "query"  # for texts that are compared with their own kind

    @property
    def key(self) -> Hashable:
        """Equal for two embedders that are the same one in this process."""
        return self.identity()

    @property
    def call_key(self) -> Hashable:
        """Equal only if their calls are made alike too, so that what holds up one would hold up the other."""
        return self.key

    def identity(self) -> str:
        """The name that is stored with its vectors. It holds no credentials."""
        raise NotImplementedError

    def batch_limits(self) -> tuple[int, int]:
        """The most texts, and the most bytes, to embed at once."""
        return 64, 128_000

    def check(self) -> None:
        """Raise SetupError if nothing could be embedded."""

    def fits(self, text: str, role: TextRole) -> bool:
        """Whether the model reads all of this text."""
        return len(text.encode()) <= PIECE_BYTES

    def embed(self, texts: list[str], role: TextRole) -> list[bytes] | Awaitable[list[bytes]]:
        """One vector for each text of a batch. The runtime calls a hosted embedder in its own way."""
        raise NotImplementedError

    def pieces(self, text: str, role: TextRole, *, is_cut: bool = False) -> Iterator[str]:
        """The text, halved until the model reads each piece whole."""
        is_long = is_cut and len(text) > _LONGEST_CUT
        if len(text) < 2 or (not is_long and self.fits(text, role)):
            yield text
            return
        for half in halves(text):
            if half.strip():  # providers refuse a blank input
                yield from self.pieces(half, role, is_cut=True)


def halves(text: str) -> tuple[str, str]:
    """Cut at the strongest break near the middle."""
    middle, reach = len(text) // 2, len(text) // 8
    for separator in ("\n", ". ", "。", " "):
        if (found := text.find(separator, middle - reach, middle + reach)) >= 0:
            middle = found + len(separator)
            break
    return text[:middle], text[middle:]


def read_vectors(rows: Any, count: int) -> list[bytes]:
    """Rows of numbers as unit vectors. Raises ValueError, in words that follow "it gave"."""
    rows = _as_list(rows)
    if len(rows) != count:
        raise ValueError(f"{len(rows):,} vectors for {count:,} texts")
    vectors = [unit_vector(_as_list(row)) for row in rows]
    if len(set(map(len, vectors))) > 1:
        raise ValueError("vectors of different sizes")
    return vectors


def _as_list(given: Any) -> list[Any]:
    given = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise ValueError(f"a {type(given).__name__} in place of a list")
    return list(given)


def unit_vector(numbers: Sequence[float]) -> bytes:
    """A vector of zeros stays as it is, and is like no other."""
    try:
        length = math.hypot(*numbers)
    except (TypeError, OverflowError):
        raise ValueError("a vector that is not a list of numbers") from None
    if not numbers or not math.isfinite(length):
        raise ValueError("a vector with NaN or infinity in it" if numbers else "an empty vector")
    return array("f", [float(number) / (length or 1) for number in numbers]).tobytes()
