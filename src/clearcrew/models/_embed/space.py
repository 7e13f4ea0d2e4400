"""Telling models apart by the vectors that they give, since a name may come to stand for another model."""

from __future__ import annotations

import math
import re
import struct
from array import array
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from clearcrew.errors import SetupError
from clearcrew.models._embed.base import FLOAT_BYTES, Embedder

# Texts with nothing in common. Their vectors show what "unrelated" looks like to an embedder, which is a cosine
# near 0 for some and 0.75 for others. They also tell two models apart that go by one name.
UNRELATED = (
    "How deep should tulip bulbs be planted?",
    "The violinist tuned her instrument before the overture.",
    "my kayak paddle has a crack near the blade",
    "Volcanoes form where tectonic plates meet.",
    "Can you explain castling in chess?",
    "I would like to learn pottery this winter",
    "The senate postponed its vote on the treaty.",
    "why does bread dough need to be kneaded",
    "Saturn has dozens of icy moons.",
    "Please hem these trousers by two inches.",
    "Our goalkeeper saved a penalty in extra time!",
    "What is the square root of 289?",
    "A sonnet has fourteen lines.",
    "tell me when the pyramids were built",
    "Octopuses change colour to hide from sharks.",
    "I keep sneezing whenever the birches flower.",
)
PROBE = UNRELATED[0]
"""Is sent beside the user's texts, to show that the same model has answered."""

_SAME_VECTOR = 0.02  # a squared distance, which is a cosine of 0.99. A service's answers vary a little
_SAME_SKETCH = 0.08  # the squared distance of two sketches is about the sum of their 16 vectors'
_SKETCH_NUMBERS = 31  # a prime, so that no usual size of a vector is a multiple
_SKETCH = struct.Struct(f"<{_SKETCH_NUMBERS}e")
_SKETCHED_NAME = re.compile(rf"(.*) ~([0-9a-f]{{{2 * _SKETCH.size}}})", re.DOTALL)
_SURELY_READ = 100  # characters at the start of a text


class VectorSpace(NamedTuple):
    """Vectors can be compared only if they are of one space."""

    name: str
    size: int  # of one vector, in bytes
    unrelated: bytes  # the vectors of `UNRELATED` as passages. Empty for the default model
    embedder: Embedder  # which keeps a function's id from being used again

    @classmethod
    def of(cls, embedder: Embedder, identity: str, sample: bytes) -> VectorSpace:
        """`sample` is the vectors of `UNRELATED`."""
        size = len(sample) // len(UNRELATED)
        sketch = f" ~{_sketch(sample)}" if embedder.may_change else ""
        return cls(f"{identity} {size // FLOAT_BYTES}{sketch}", size, sample, embedder)

    def name_among(self, names: Iterable[str]) -> str | None:
        """This space's name, or the slightly different one that another machine has for it."""
        return next((name for name in names if name == self.name or _is_alike(name, self.name)), None)


def split_sample(sample: bytes) -> list[bytes]:
    size = len(sample) // len(UNRELATED)
    return [sample[start : start + size] for start in range(0, len(sample), size or 1)]


def is_same_vector(one: bytes, other: bytes) -> bool:
    return len(one) == len(other) and math.dist(array("f", one), array("f", other)) ** 2 <= _SAME_VECTOR


def has_one_vector(vectors: Mapping[str, bytes]) -> bool:
    """Whether texts that any model tells apart have all got the same vector, other than zeros.

    A sound model may be blind to case, to digits, to another script, and to what lies past its limit.
    """
    distinct = set(vectors.values())
    if len(distinct) != 1 or not any(distinct.pop()):
        return False
    return len({tuple(re.findall("[a-z]+", text[:_SURELY_READ].lower())) for text in vectors}) > 1


def one_vector_error(embedder: Embedder) -> SetupError:
    return SetupError(
        f"The embedder {embedder.label} gave the same vector for different texts, so no search could be right. "
        "Check that it is an embedding model, and that it has loaded."
    )


def _sketch(sample: bytes) -> str:
    """A few sums of the sample's numbers. Unlike a digest, they change little if the numbers do."""
    numbers = array("f", sample)
    return _SKETCH.pack(*(sum(numbers[n::_SKETCH_NUMBERS]) for n in range(_SKETCH_NUMBERS))).hex()


def _is_alike(name: str, other_name: str) -> bool:
    one, other = _SKETCHED_NAME.fullmatch(name), _SKETCHED_NAME.fullmatch(other_name)
    if not (one and other and one[1] == other[1]):
        return False
    sketches = _SKETCH.unpack(bytes.fromhex(one[2])), _SKETCH.unpack(bytes.fromhex(other[2]))
    return math.dist(*sketches) ** 2 <= _SAME_SKETCH
