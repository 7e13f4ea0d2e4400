"""Embedding texts with any embedder: whole, in batches, once, and under the name that their vectors keep."""

from __future__ import annotations

import inspect
import math
import os
from array import array
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from clearcrew._forks import cached_property, module_lock
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.config import JournalLike
from clearcrew._runtime.current import current_scope
from clearcrew._runtime.scope import Scope
from clearcrew.errors import SetupError
from clearcrew.models._embed import FLOAT_BYTES, Embedder, TextRole
from clearcrew.models._embed.cache import delete_vectors, load_all_vectors, load_vectors, save_vectors

if TYPE_CHECKING:
    from clearcrew.models._embed.hosted import HostedEmbedder

T = TypeVar("T")

# Texts with nothing in common. Their vectors show what "unrelated" looks like to an embedder, which is a cosine
# near 0 for some and 0.75 for others. They also tell two models apart that go by one name.
_UNRELATED = (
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
_DEFAULT_SIZE = 384 * FLOAT_BYTES
_SAME_MODEL = 0.002  # a squared distance between two vectors of one text; a service's answers vary a little
_BATCHES_AT_ONCE = 4
_SAVED_TOGETHER = 1024  # texts
_KNOWN_SPACES = 32


class VectorSpace(NamedTuple):
    """Vectors can be compared only if they have the same `name`."""

    name: str
    size: int  # of one vector, in bytes
    unrelated: bytes  # the vectors of `_UNRELATED` as passages. Empty for the default model
    embedder: Embedder  # which keeps a function's id from being used again


class _SizeChanged(SetupError):
    """Another model has taken the embedder's name."""


_lock = module_lock()
_spaces: dict[Hashable, VectorSpace] = {}


def with_embedder(
    embedder: Embedder, name: str, request: str, work: Callable[[Vectorizer], T], journal: JournalLike = None
) -> T:
    """Do a search, or other `work` with vectors. Blocks.

    With a hosted embedder it is a step called `name`, so its value must be JSON, or a run in `journal`.
    """

    def attempt() -> T:
        try:
            return work(Vectorizer(embedder))
        except _SizeChanged:
            return work(Vectorizer(embedder))

    scope = current_scope()
    if not embedder.is_hosted or (scope and scope.span.kind == "retrieval"):
        return attempt()
    from clearcrew._runtime.embedding_call import as_own_run, as_step

    if scope is None:
        embedder.check()
        return run_sync(as_own_run(attempt, journal))
    return run_sync(as_step(scope, name, request, attempt))


def check_embedder(embedder: Embedder, scope: Scope) -> None:
    """Raise if a run could not use it. Nothing is sent."""
    embedder.check()
    if embedder.is_hosted:
        from clearcrew._runtime.embedding_call import check_price

        check_price(scope, cast("HostedEmbedder", embedder))


def try_embedder(embedder: Embedder) -> int:
    """Embed one short text, past any cache, and return its vector's number of dimensions. Blocks."""
    size = with_embedder(embedder, "check", "", lambda each: len(each.embed(["Hello"], "query")[0]))
    return size // FLOAT_BYTES


class Vectorizer:
    """An embedder at work for one search. A text that it cannot read at once gets several vectors, joined."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder, self._scope = embedder, current_scope()

    @cached_property
    def space(self) -> VectorSpace:
        embedder = self.embedder
        if embedder.is_default:
            return VectorSpace(embedder.identity(), _DEFAULT_SIZE, b"", embedder)
        if space := _spaces.get(self._key):
            return space
        space = self._find_space()
        with _lock:
            if len(_spaces) >= _KNOWN_SPACES:
                del _spaces[next(iter(_spaces))]
            return _spaces.setdefault(self._key, space)

    @property
    def _key(self) -> Hashable:
        return os.environ.get("CLEARCREW_CACHE"), self.embedder.key

    def embed(self, texts: Sequence[str], role: TextRole, *, cached: bool = False) -> list[bytes]:
        """With `cached`, the vectors are kept on disk, where `Journal.forget` would not find them."""
        space = self.space
        texts = [text.encode(errors="replace").decode() for text in texts]  # without lone surrogates
        vectors = load_vectors(space.name, role, texts) if cached else {}
        missing = (text for text in dict.fromkeys(texts) if text not in vectors)
        while group := list(islice(missing, _SAVED_TOGETHER)):
            done: dict[str, list[bytes]] = {}
            try:
                self._embed_whole(group, role, done)
            finally:  # what was paid for is kept
                new = {text: b"".join(own) for text, own in done.items() if {*map(len, own)} == {space.size}}
                if cached:
                    save_vectors(space.name, role, new)
            if len(new) < len(group):
                raise self._size_changed()
            vectors |= new
        return [vectors[text] for text in texts]

    def unrelated(self, role: TextRole) -> bytes:
        """The vectors of some texts that have nothing to do with the user's."""
        if role == "passage":
            return self.space.unrelated
        return b"".join(self.embed(_UNRELATED, role, cached=True))

    def _find_space(self) -> VectorSpace:
        embedder, identity = self.embedder, self.embedder.identity()
        known = load_all_vectors(identity)  # of each model that has had this identity
        if known and not embedder.may_change():
            sample = known[0]
        else:
            done: dict[str, list[bytes]] = {}
            self._embed_whole(_UNRELATED, "passage", done)
            vectors = [done[text][0] for text in _UNRELATED]
            if len({*map(len, vectors)}) > 1:
                raise self._size_changed()
            fresh = b"".join(vectors)
            sample = next((each for each in known if _is_same_model(each, fresh)), fresh)
            save_vectors(identity, "passage", {_fingerprint(sample): sample})
        size = len(sample) // len(_UNRELATED)
        version = _fingerprint(sample) if embedder.may_change() else size // FLOAT_BYTES
        return VectorSpace(f"{identity} {version}", size, sample, embedder)

    def _size_changed(self) -> _SizeChanged:
        with _lock:
            _spaces.pop(self._key, None)
        delete_vectors(self.embedder.identity())
        return _SizeChanged(
            f"The embedder {self.embedder.label} gave vectors of different sizes. Make them all one size."
        )

    def _embed_whole(self, texts: Sequence[str], role: TextRole, done: dict[str, list[bytes]]) -> None:
        """Put the vectors of each text's pieces in `done`. A server's refusal makes the pieces shorter."""
        embedder, found = self.embedder, dict[str, bytes]()
        pieces = {text: [text] for text in texts}
        try:
            while True:
                for text, own in pieces.items():
                    cut = ([each] if each in found else embedder.pieces(each, role) for each in own)
                    pieces[text] = [piece for each in cut for piece in each]
                missing = dict.fromkeys(
                    piece for own in pieces.values() for piece in own if piece not in found
                )
                if not missing:
                    return
                self._send(_batches(missing, *embedder.batch_limits()), role, found)
        finally:
            for text, own in pieces.items():
                if all(piece in found for piece in own):
                    done[text] = [found[piece] for piece in own]

    def _send(self, batches: Iterator[list[str]], role: TextRole, found: dict[str, bytes]) -> None:
        if self.embedder.is_hosted:
            from clearcrew._runtime.embedding_call import send_batches

            assert self._scope
            embedder, first = cast("HostedEmbedder", self.embedder), list(islice(batches, _BATCHES_AT_ONCE))
            run_sync(send_batches(self._scope, embedder, first, role, found))
            return
        for batch in batches:
            vectors = self.embedder.embed(batch, role)
            if inspect.isawaitable(vectors):
                vectors = run_sync(_wait_for(vectors))
            found.update(zip(batch, vectors, strict=True))


async def _wait_for(value: Awaitable[T]) -> T:
    return await value


def _batches(texts: Iterable[str], most_texts: int, most_bytes: int) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        length = len(text.encode())
        if batch and (len(batch) == most_texts or size + length > most_bytes):
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += length
    yield batch


def _fingerprint(sample: bytes) -> str:
    return blake2b(sample, digest_size=8).hexdigest()


def _is_same_model(one: bytes, other: bytes) -> bool:
    if len(one) != len(other):
        return False
    return math.dist(array("f", one), array("f", other)) ** 2 <= _SAME_MODEL * len(_UNRELATED)
