"""Documents that agents can draw on, and a memory of earlier runs."""

from typing import TYPE_CHECKING

from clearcrew._lazy import lazy_exports

if TYPE_CHECKING:
    from clearcrew.knowledge._knowledge import Knowledge
    from clearcrew.knowledge._memory import Memory
    from clearcrew.knowledge._memory_store import Remembered
    from clearcrew.knowledge._passages import Passage
    from clearcrew.knowledge._sources import (
        CSVKnowledgeSource,
        ExcelKnowledgeSource,
        JSONKnowledgeSource,
        PDFKnowledgeSource,
        StringKnowledgeSource,
        TextFileKnowledgeSource,
    )
    from clearcrew.knowledge._tool import KnowledgeSearch

__all__ = [
    "CSVKnowledgeSource",
    "ExcelKnowledgeSource",
    "JSONKnowledgeSource",
    "Knowledge",
    "KnowledgeSearch",
    "Memory",
    "PDFKnowledgeSource",
    "Passage",
    "Remembered",
    "StringKnowledgeSource",
    "TextFileKnowledgeSource",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "_knowledge": "Knowledge",
        "_memory": "Memory",
        "_memory_store": "Remembered",
        "_passages": "Passage",
        "_sources": "CSVKnowledgeSource ExcelKnowledgeSource JSONKnowledgeSource PDFKnowledgeSource "
        "StringKnowledgeSource TextFileKnowledgeSource",
        "_tool": "KnowledgeSearch",
    },
)
