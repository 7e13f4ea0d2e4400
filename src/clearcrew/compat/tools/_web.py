"""The tools for the web. Their `_run` is sync, because users' subclasses call it."""

from __future__ import annotations

from typing import ClassVar

from pydantic import Field

from clearcrew.compat.tools._base import Aimed, BaseTool
from clearcrew.tools import FetchPage, WebSearch


class SerperDevTool(BaseTool):
    name: str = "Search the internet with Serper"
    description: str = WebSearch.model_fields["description"].default
    idempotent: bool = True
    base_url: str | None = Field(default=None, repr=False)
    n_results: int = Field(default=10, ge=1)

    def _run(self, search_query: str) -> str:
        search = WebSearch("serper", base_url=self.base_url, results=min(self.n_results, 20))
        return str(search.run(search_query))


class OnTheWeb(Aimed):
    """It reaches only public addresses, unless `allow_private` is set."""

    allow_private: bool = False

    def _page(self, asked: str | None) -> FetchPage:
        return FetchPage(self._target(asked), allow_private=self.allow_private)


class ScrapeWebsiteTool(OnTheWeb):
    _aim: ClassVar[str] = "website_url"

    name: str = "Read website content"
    description: str = "Read a web page as text."
    website_url: str | None = None

    def _run(self, website_url: str | None = None) -> str:
        return str(self._page(website_url).run())
