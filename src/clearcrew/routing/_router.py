"""The `Router` protocol, and `ExampleRouter`, which imports numpy and its model only at the first match."""

from __future__ import annotations

from collections.abc import Awaitable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Never, Protocol, runtime_checkable

from clearcrew._keywords import refuse_unknown
from clearcrew._runtime.embedding import Vectorizer, one_at_a_time, with_embedder
from clearcrew._text import clip, format_list, has_words, suggest
from clearcrew.errors import SetupError
from clearcrew.models._embed import EmbedderLike, as_embedder

if TYPE_CHECKING:
    from clearcrew.routing._scorer import TeamScorer

MAX_CHARACTERS = 2_000
MAX_EXAMPLES = 5_000  # Training takes memory by the square of this.


@dataclass(frozen=True, slots=True)
class Match:
    """Where a text belongs.

    Attributes:
        tasks: The names of the tasks to run. It is the best guess even when the router is unsure.
        sure: Whether to act on `tasks`. If not, the manager decides.
        reason: Why, for the journal.
        parts: If there are several tasks, the words of the text that each is to answer.
    """

    tasks: list[str]
    sure: bool
    reason: str
    parts: Mapping[str, str] = field(default_factory=dict)


@runtime_checkable
class Router(Protocol):
    """Chooses a hierarchical crew's tasks before the manager is asked. Pass one as `Crew(router=)`.

    Any object with `on` and `match` is a router. It need not extend this class.

    Attributes:
        on: The name of the input to read.
    """

    if TYPE_CHECKING:  # At run time, a property would stop a subclass from setting `self.on`.

        @property
        def on(self) -> str: ...

    else:
        on: str

    def match(self, text: str, /) -> Match | Awaitable[Match]:
        """Choose tasks for that input's text. It may be async. A resumed run does not call it again."""
        ...


class ExampleRouter:
    """Sends a text to the tasks whose examples it resembles, and asks no language model.

    The first match embeds the examples and trains on them. It needs the `local` extra, or with another
    embedder only numpy.

    Args:
        on: The name of the input to read.
        examples: For each task's name, texts that belong to that task alone.
        embedder: What gives texts their vectors: "local", "provider/model", an `LLM` or a function.
    """

    def __init__(
        self,
        on: str,
        examples: Mapping[str, Iterable[str]],
        *,
        embedder: EmbedderLike | None = None,
        **unknown: Never,
    ) -> None:
        refuse_unknown(ExampleRouter, unknown)
        if not isinstance(on, str) or not on:
            raise SetupError(
                f"ExampleRouter's `on` must name an input, such as 'ticket', not {clip(repr(on))}."
            )
        self.on = on
        self.examples = _read_examples(examples)
        self.embedder = embedder
        as_embedder(embedder)
        self._scorer: TeamScorer | None = None

    def __repr__(self) -> str:
        return f"<ExampleRouter on {self.on!r} to {format_list(self.examples)}>"

    def __call__(self, inputs: Mapping[str, object]) -> list[str] | None:
        """The tasks to run, or None to leave the choice to the manager's model."""
        if self.on not in inputs:
            raise SetupError(
                f"the router reads {self.on!r}, but the inputs are {format_list(inputs)}."
                f"{suggest(self.on, inputs)}"
            )
        match = self.match(str(inputs[self.on]))
        return match.tasks if match.sure else None

    def match(self, text: str) -> Match:
        """Choose tasks for `text`, in the examples' order. Blocks, and may be called from many threads."""
        if not isinstance(text, str):
            raise SetupError(f"ExampleRouter matches text, not {type(text).__name__}. Pass a str.")
        if not has_words(text[:MAX_CHARACTERS]):
            return Match(list(self.examples)[:1], False, "unsure: there are no words to route by")
        embedder = as_embedder(self.embedder)
        return Match(
            *with_embedder(embedder, "match", text, lambda vectorizer: self._match(vectorizer, text))
        )

    def _match(self, vectorizer: Vectorizer, text: str) -> tuple[list[str], bool, str, dict[str, str]]:
        scorer, names = self._ensure_trained(vectorizer), list(self.examples)
        from clearcrew.routing._decide import choose_teams

        choices, doubt, shares = choose_teams(scorer, vectorizer, text[:MAX_CHARACTERS])
        if len(text) > MAX_CHARACTERS:
            doubt = f"only the first {MAX_CHARACTERS:,} of {len(text):,} characters were read"
            shares = {}  # The rest of the text would be in no part.
        reason = "; ".join(f"{clip(c.words, 50)!r} -> {names[c.team]} ({c.chance:.2f})" for c in choices)
        tasks = [names[choice.team] for choice in choices]
        parts = {names[team]: share for team, share in shares.items()}
        return tasks, not doubt, f"unsure, {doubt}: {reason}" if doubt else reason, parts

    def _ensure_trained(self, vectorizer: Vectorizer) -> TeamScorer:
        with one_at_a_time(self, vectorizer.embedder):
            if self._scorer is None or self._scorer.space_name != vectorizer.space.name:
                require_numpy()
                from clearcrew.routing._scorer import TeamScorer

                self._scorer = TeamScorer(list(self.examples.values()), vectorizer)
            return self._scorer


def require_numpy() -> None:
    try:
        import numpy  # noqa: F401
    except ImportError:
        raise SetupError(
            "ExampleRouter needs numpy. Run `pip install numpy`, or for the local embedder too, "
            '`pip install ".[local]"` in a clone of clearcrew.'
        ) from None


def _read_examples(examples: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    if not isinstance(examples, Mapping) or not examples:
        raise SetupError(
            "ExampleRouter's `examples` must map task names to lists of texts, "
            "such as {'billing': ['I was charged twice', ...]}."
        )
    by_task = {name: _read_texts(name, texts) for name, texts in examples.items()}
    count = sum(map(len, by_task.values()))
    if count > MAX_EXAMPLES:
        raise SetupError(
            f"ExampleRouter takes {MAX_EXAMPLES:,} examples at most, not {count:,}. Pass a sample."
        )
    return by_task


def _read_texts(name: str, given: Iterable[str]) -> list[str]:
    if not isinstance(name, str) or not name:
        raise SetupError(
            f"the keys of ExampleRouter's `examples` must be task names, not {clip(repr(name))}."
        )
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise SetupError(f"the examples for {name!r} must be a list of texts, not {type(given).__name__}.")
    texts = list(given)
    if not texts:
        raise SetupError(f"there are no examples for {name!r}. Give it some; ten or more work best.")
    for number, text in enumerate(texts, 1):
        where = f"example {number} for {name!r}"
        if not isinstance(text, str) or not has_words(text):
            raise SetupError(f"{where} must be text with words in it, not {clip(repr(text), 60)}.")
        if len(text) > MAX_CHARACTERS:
            raise SetupError(
                f"{where} has {len(text):,} characters. Shorten it to {MAX_CHARACTERS:,} at most."
            )
    return texts
