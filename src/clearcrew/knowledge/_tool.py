"""Knowledge that an agent searches when it chooses to."""

from __future__ import annotations

from typing import Any

from pydantic import ConfigDict, Field

from clearcrew._help import document_fields
from clearcrew.knowledge._knowledge import Knowledge
from clearcrew.tools._base import BaseTool


@document_fields
class KnowledgeSearch(BaseTool):
    """A tool that searches knowledge when the agent chooses to.

    Args:
        sources: Knowledge sources or paths of files, or a `Knowledge`, which keeps its own settings.
        results: The most passages of one search.
        embeddings: Whether to search by meaning as well as by keywords. By default, where possible.
    """

    model_config = ConfigDict(extra="forbid")

    name: str = "search_knowledge"
    description: str = "Search the reference documents. Gives the best passages, each with its source."
    read_only: bool = True
    knowledge: Knowledge = Field(description="What is searched. It is made from `sources`.")

    def __init__(
        self, sources: Any, results: int = 5, embeddings: bool | None = None, **options: Any
    ) -> None:
        if isinstance(sources, Knowledge):
            options["knowledge"] = sources
        else:
            options["knowledge"] = Knowledge(sources, results, embeddings)
        super().__init__(**options)

    def _check(self) -> None:
        self.knowledge._check()

    def _run(self, query: str) -> str:
        found = self.knowledge.search(query)
        return "\n\n".join(f"[{p.source}]\n{p.text}" for p in found) or "Nothing matches. Try other words."
