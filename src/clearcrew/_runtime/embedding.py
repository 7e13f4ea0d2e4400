"""Embedding texts with any embedder: whole, in batches, once, and under the name that their vectors keep."""

from __future__ import annotations

import contextlib
import copy
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, TypeVar, cast
from weakref import WeakValueDictionary

from clearcrew._findings import Fault
from clearcrew._forks import cached_property, module_lock
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.config import JournalLike
from clearcrew._runtime.current import current_scope
from clearcrew._runtime.scope import Scope
from clearcrew.errors import SetupError
from clearcrew.models._embed import FLOAT_BYTES, Embedder, TextRole
from clearcrew.models._embed.cache import load_all_vectors, load_vectors, save_vectors
from clearcrew.models._embed.space import (
    PROBE,
    UNRELATED,
    VectorSpace,
    has_one_vector,
    is_same_vector,
    one_vector_error,
    split_sample,
)

if TYPE_CHECKING:
    from clearcrew.models._embed.hosted import HostedEmbedder

T = TypeVar("T")

_DEFAULT_SIZE = 384 * FLOAT_BYTES
_BATCHES_AT_ONCE = 4
_SAVED_TOGETHER = 1024  # texts
_KNOWN_SPACES = 32
_CHECK_PATIENCE = 5  # seconds for which `try_embedder` waits out a rate limit


class _ModelChanged(SetupError):
    """Another model has taken the embedder's name."""


class _SharedWork:
    """Texts that several runs need embedded."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.outage: Fault | None = None


_lock = module_lock()
_spaces: dict[Hashable, VectorSpace] = {}
_shared_work: WeakValueDictionary[Hashable, _SharedWork] = WeakValueDictionary()


def with_embedder(
    embedder: Embedder, name: str, request: str, work: Callable[[Vectorizer], T], journal: JournalLike = None
) -> T:
    """Do a search, or other `work` with vectors. Blocks.

    With a hosted embedder it is a step called `name`, so its value must be JSON, or a run in `journal`.
    """

    def attempt() -> T:
        try:
            return work(Vectorizer(embedder))
        except _ModelChanged:
            return work(Vectorizer(embedder))

    scope = current_scope()
    if not embedder.is_hosted or (scope and scope.span.kind == "retrieval"):
        return attempt()
    from clearcrew._runtime.embedding_call import as_own_run, as_step

    if scope is None:
        embedder.check()
        return run_sync(as_own_run(attempt, journal))
    return run_sync(as_step(scope, name, request, attempt))


@contextlib.contextmanager
def one_at_a_time(owner: object, embedder: Embedder) -> Iterator[None]:
    """Around embedding the texts of `owner`, so that runs which start together pay for them once.

    A run waits only for one with an equal embedder. If that one gives up on the server, so do those that
    waited, or each would wait as long again in its turn.
    """
    key = os.getpid(), id(owner), embedder.call_key
    with _lock:
        work = _shared_work.get(key)
        if work is None or work.outage:
            work = _shared_work[key] = _SharedWork()
    with work.lock:
        if work.outage:
            raise Fault(work.outage.code, work.outage.message, work.outage.fix)
        try:
            yield
        except Fault as fault:
            if fault.code in ("rate-limit", "unavailable"):
                work.outage = Fault(fault.code, fault.message, fault.fix)
            raise


def check_embedder(embedder: Embedder, scope: Scope) -> None:
    """Raise if a run could not use it. Nothing is sent."""
    embedder.check()
    if embedder.is_hosted:
        from clearcrew._runtime.embedding_call import check_price

        check_price(scope, cast("HostedEmbedder", embedder))


def try_embedder(embedder: Embedder) -> int:
    """Embed one short text, past any cache, and return its vector's number of dimensions. Blocks."""
    if embedder.is_hosted:
        embedder = hosted = copy.copy(cast("HostedEmbedder", embedder))
        retries, patience = hosted.limits.retries, hosted.limits.rate_limit_timeout
        hosted.limits = hosted.limits._replace(
            retries=min(retries, 1), rate_limit_timeout=min(patience, _CHECK_PATIENCE)
        )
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
                self._embed_whole(group, role, done, space)
            finally:  # what was paid for is kept
                new = {text: b"".join(own) for text, own in done.items() if {*map(len, own)} == {space.size}}
                if cached:
                    save_vectors(space.name, role, new)
            if len(new) < len(group):
                raise self._model_changed("vectors of different sizes")
            vectors |= new
        return [vectors[text] for text in texts]

    def unrelated(self, role: TextRole) -> bytes:
        """The vectors of some texts that have nothing to do with the user's."""
        if role == "passage":
            return self.space.unrelated
        return b"".join(self.embed(UNRELATED, role, cached=True))

    def _find_space(self) -> VectorSpace:
        embedder, identity = self.embedder, self.embedder.identity()
        known = load_all_vectors(identity)  # a sample of each model that has had this identity
        sample = known[0] if known and not embedder.may_change else None
        if known and embedder.is_hosted:  # one sentence costs less than all
            sample = _matching(known, self._embed_sentences([PROBE]))
        if sample is None:
            vectors = self._embed_sentences(UNRELATED)
            if len({*map(len, vectors)}) > 1:
                raise self._model_changed("vectors of different sizes")
            if embedder.is_hosted and len(set(vectors)) < len(vectors):  # a function may only count keywords
                raise one_vector_error(embedder)
            sample = _matching(known, vectors) or b"".join(vectors)
        space = VectorSpace.of(embedder, identity, sample)
        if sample not in known:
            save_vectors(identity, "passage", {space.name: sample})
        return space

    def _embed_sentences(self, sentences: Sequence[str]) -> list[bytes]:
        done: dict[str, list[bytes]] = {}
        self._embed_whole(sentences, "passage", done, None)
        return [done[sentence][0] for sentence in sentences]

    def _model_changed(self, what: str) -> _ModelChanged:
        with _lock:
            _spaces.pop(self._key, None)
        return _ModelChanged(
            f"The embedder {self.embedder.label} gave {what}. Check that only one model answers to its name."
        )

    def _embed_whole(
        self, texts: Sequence[str], role: TextRole, done: dict[str, list[bytes]], space: VectorSpace | None
    ) -> None:
        """Put the vectors of each text's pieces in `done`. A server's refusal makes the pieces shorter.

        They are checked against `space`, once that is known.
        """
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
                send = self._send_hosted if embedder.is_hosted else self._send_local
                send(missing, role, found, space)
        finally:
            for text, own in pieces.items():
                if all(piece in found for piece in own):
                    done[text] = [found[piece] for piece in own]

    def _send_hosted(
        self, texts: Iterable[str], role: TextRole, found: dict[str, bytes], space: VectorSpace | None
    ) -> None:
        """Send the first few batches. Only vectors that can be trusted reach `found`."""
        from clearcrew._runtime.embedding_call import send_batches

        assert self._scope
        embedder = cast("HostedEmbedder", self.embedder)
        most_texts, most_bytes = embedder.batch_limits()
        expected = space.unrelated[: space.size] if space and embedder.takes_probe(role) else None
        probes = [PROBE] if expected else []
        batches = (
            probes + each for each in _batches(texts, most_texts - len(probes), most_bytes - len(PROBE))
        )
        replies: list[dict[str, bytes]] = []
        try:
            run_sync(send_batches(self._scope, embedder, [*islice(batches, _BATCHES_AT_ONCE)], role, replies))
        finally:  # what was paid for is kept
            vectors = {text: vector for reply in replies for text, vector in reply.items()}
            is_constant = any(map(has_one_vector, [vectors, *replies]))
            has_changed = expected and not all(is_same_vector(reply[PROBE], expected) for reply in replies)
            if not (is_constant or has_changed):
                found.update(vectors)
        if is_constant:
            raise one_vector_error(embedder)
        if has_changed:
            raise self._model_changed("vectors of different models")

    def _send_local(
        self, texts: Iterable[str], role: TextRole, found: dict[str, bytes], space: VectorSpace | None
    ) -> None:
        # A function that only counts keywords gives many texts one vector, and the fixed sentences too.
        is_model = space and len(set(split_sample(space.unrelated))) == len(UNRELATED)
        for batch in _batches(texts, *self.embedder.batch_limits()):
            vectors = self.embedder.embed(batch, role)
            if inspect.isawaitable(vectors):
                vectors = run_sync(_wait_for(vectors))
            reply = dict(zip(batch, vectors, strict=True))
            if is_model and has_one_vector(reply):
                raise one_vector_error(self.embedder)
            found.update(reply)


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


def _matching(samples: Sequence[bytes], vectors: Sequence[bytes]) -> bytes | None:
    """The first sample that begins with these vectors, or very nearly."""
    return next((each for each in samples if all(map(is_same_vector, split_sample(each), vectors))), None)
