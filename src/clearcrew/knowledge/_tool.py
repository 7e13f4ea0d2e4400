"""Knowledge that an agent searches when it chooses to."""

from __future__ import annotations

from typing import Any

from pydantic import ConfigDict, Field

from clearcrew._help import document_fields
from clearcrew.errors import SetupError
from clearcrew.knowledge._knowledge import Knowledge
from clearcrew.knowledge._vectors import inherited_embedder
from clearcrew.models._embed import EmbedderLike
from clearcrew.tools._base import BaseTool


@document_fields
class KnowledgeSearch(BaseTool):
    """A tool that searches knowledge when the agent chooses to.

    Args:
        sources: Knowledge sources or paths of files, or a `Knowledge`, which keeps its own settings.
        results: The most passages of one search.
        embeddings: Whether to search by meaning as well as by keywords. By default, where possible.
        embedder: What gives texts their vectors: "local", "provider/model", an `LLM` or a function. By default,
            the agent's, or else the crew's.
    """

    model_config = ConfigDict(extra="forbid")

    name: str = "search_knowledge"
    description: str = "Search the reference documents. Gives the best passages, each with its source."
    read_only: bool = True
    knowledge: Knowledge = Field(description="What is searched. It is made from `sources`.")

    def __init__(
        self,
        sources: Any,
        results: int = 5,
        embeddings: bool | None = None,
        *,
        embedder: EmbedderLike | None = None,
        **options: Any,
    ) -> None:
        if isinstance(sources, Knowledge):
            if embedder is not None:
                raise SetupError("A Knowledge keeps its own settings, so give embedder= to it.")
            options["knowledge"] = sources
        else:
            options["knowledge"] = Knowledge(sources, results, embeddings, embedder=embedder)
        super().__init__(**options)

    def _check(self) -> None:
        self.knowledge._check()

    def _run(self, query: str) -> str:
        found = self.knowledge._search_whole(query, inherited_embedder(self.knowledge, is_of_tool=True))
        return "\n\n".join(f"[{p.source}]\n{p.text}" for p in found) or "Nothing matches. Try other words."
