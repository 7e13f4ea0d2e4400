"""Knowledge that an agent searches when it chooses to."""

from __future__ import annotations

from typing import Any

from pydantic import ConfigDict

from clearcrew.knowledge._knowledge import Knowledge
from clearcrew.tools import BaseTool


class KnowledgeSearch(BaseTool):
    """Searches `sources`: knowledge sources, paths of files, or a `Knowledge`."""

    model_config = ConfigDict(extra="forbid")

    name: str = "search_knowledge"
    description: str = "Search the reference documents. Gives the best passages, each with its source."
    idempotent: bool = True
    knowledge: Knowledge

    def __init__(
        self, sources: Any, results: int = 5, embeddings: bool | None = None, **options: Any
    ) -> None:
        is_whole = isinstance(sources, Knowledge)
        options["knowledge"] = sources if is_whole else Knowledge(sources, results, embeddings)
        super().__init__(**options)

    def _check(self) -> None:
        self.knowledge._check()

    def _run(self, query: str) -> str:
        found = self.knowledge.search(query)
        return "\n\n".join(f"[{p.source}]\n{p.text}" for p in found) or "Nothing matches. Try other words."
