"""Where each of CrewAI's names lives in clearcrew, and the import hook that serves them.

`clearcrew migrate` reads the same table.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

from clearcrew import __version__
from clearcrew.errors import SetupError

PACKAGES = ("crewai", "crewai_tools")


class _Export(NamedTuple):
    """Some of CrewAI's names, and the modules that they are imported from."""

    home: str  # the clearcrew module that has them
    names: str
    modules: str  # CrewAI's; one that starts with a dot is under `crewai`


def _events(subject: str, stages: str = "Started Completed Failed") -> str:
    return " ".join(f"{subject}{stage}Event" for stage in stages.split())


def _event_modules(name: str) -> str:
    return f".events .events.event_types .utilities.events .events.types.{name} .utilities.events.{name}"


def _source(name: str, module: str) -> _Export:
    return _Export(
        "clearcrew.knowledge", f"{name}KnowledgeSource", f".knowledge.source.{module}_knowledge_source"
    )


def _tool(name: str, module: str) -> _Export:
    modules = f"crewai_tools crewai_tools.tools crewai_tools.tools.{module}.{module}"
    return _Export("clearcrew.compat.tools", name, modules)


_OLDER = "clearcrew.compat.older"
_EXPORTS = [
    _Export("clearcrew", "Agent", "crewai .agent .agent.core"),
    _Export("clearcrew", "Crew", "crewai .crew"),
    _Export("clearcrew", "Task", "crewai .task"),
    _Export("clearcrew", "Process", "crewai .process .crew"),
    _Export("clearcrew", "LLM", "crewai .llm"),
    _Export("clearcrew", "BaseLLM", "crewai .llm .llms.base_llm"),
    _Export("clearcrew", "CrewOutput", "crewai .crew .crews .crews.crew_output"),
    _Export("clearcrew", "TaskOutput", "crewai .task .tasks .tasks.task_output"),
    _Export("clearcrew", "ConditionalTask", ".tasks.conditional_task"),
    _Export("clearcrew", "UsageMetrics", ".types.usage_metrics"),
    _Export(_OLDER, "BaseAgent", ".agent .agents.agent_builder.base_agent"),
    _Export(_OLDER, "LiteAgentOutput", ".lite_agent .lite_agent_output"),
    _Export(
        "clearcrew.compat.tools",
        "BaseTool",
        ".tools .tools.base_tool crewai_tools crewai_tools.tools.base_tool",
    ),
    _Export("clearcrew", "tool", ".tools .tools.base_tool crewai_tools crewai_tools.tools.base_tool"),
    _Export(_OLDER, "EnvVar", ".tools .tools.base_tool"),
    _Export("clearcrew.tools", "MCPServerStdio MCPServerHTTP", ".mcp .mcp.config"),
    _Export("clearcrew.compat.mcp", "MCPServerSSE", ".mcp .mcp.config"),
    _Export(
        "clearcrew.compat.mcp",
        "StaticToolFilter ToolFilter ToolFilterContext create_static_tool_filter create_dynamic_tool_filter",
        ".mcp .mcp.filters",
    ),
    _Export("clearcrew.project", "CrewBase", ".project .project.crew_base"),
    _Export(
        "clearcrew.project",
        "agent task crew tool llm callback output_pydantic output_json before_kickoff after_kickoff cache_handler",
        ".project .project.annotations",
    ),
    _Export("clearcrew.flow", "Flow", "crewai .flow .flow.flow"),
    _Export("clearcrew.flow", "start listen router or_ and_", ".flow .flow.flow"),
    _Export("clearcrew.flow", "persist", ".flow .flow.persistence .flow.persistence.decorators"),
    _Export("clearcrew.knowledge", "Knowledge", "crewai .knowledge .knowledge.knowledge"),
    _Export("clearcrew.knowledge", "Memory", "crewai .memory .memory.unified_memory"),
    _source("String", "string"),
    _source("TextFile", "text_file"),
    _source("PDF", "pdf"),
    _source("CSV", "csv"),
    _source("Excel", "excel"),
    _source("JSON", "json"),
    _Export(_OLDER, "LongTermMemory", ".memory .memory.long_term.long_term_memory"),
    _Export(_OLDER, "ShortTermMemory", ".memory .memory.short_term.short_term_memory"),
    _Export(_OLDER, "EntityMemory", ".memory .memory.entity.entity_memory"),
    _Export(_OLDER, "RAGStorage", ".memory.storage.rag_storage"),
    _Export(_OLDER, "LTMSQLiteStorage", ".memory.storage.ltm_sqlite_storage"),
    _Export(
        "clearcrew.hooks",
        "before_llm_call after_llm_call before_tool_call after_tool_call clear_all_global_hooks",
        ".hooks .hooks.decorators",
    ),
    _Export(
        "clearcrew.hooks",
        "LLMCallHookContext register_before_llm_call_hook register_after_llm_call_hook",
        ".hooks .hooks.llm_hooks",
    ),
    _Export(
        "clearcrew.hooks",
        "ToolCallHookContext register_before_tool_call_hook register_after_tool_call_hook",
        ".hooks .hooks.tool_hooks",
    ),
    _Export("clearcrew.events", "crewai_event_bus", ".events .events.event_bus .utilities.events"),
    _Export("clearcrew.events", "BaseEvent", ".events .events.base_events .utilities.events.base_events"),
    _Export(
        "clearcrew.events",
        "BaseEventListener",
        ".events .events.base_event_listener .utilities.events .utilities.events.base_event_listener",
    ),
    _Export("clearcrew.events", _events("CrewKickoff"), _event_modules("crew_events")),
    _Export("clearcrew.events", _events("Task"), _event_modules("task_events")),
    _Export(
        "clearcrew.events",
        _events("ToolUsage", "Started Finished Error"),
        _event_modules("tool_usage_events"),
    ),
    _Export("clearcrew.events", f"{_events('LLMCall')} LLMStreamChunkEvent", _event_modules("llm_events")),
    _Export(
        "clearcrew.events",
        _events("AgentExecution", "Started Completed Error"),
        _event_modules("agent_events"),
    ),
    _tool("SerperDevTool", "serper_dev_tool"),
    _tool("ScrapeWebsiteTool", "scrape_website_tool"),
    _tool("FileReadTool", "file_read_tool"),
    _tool("FileWriterTool", "file_writer_tool"),
    _tool("DirectoryReadTool", "directory_read_tool"),
    _tool("CodeInterpreterTool", "code_interpreter_tool"),
    _tool("PDFSearchTool", "pdf_search_tool"),
    _tool("CSVSearchTool", "csv_search_tool"),
    _tool("JSONSearchTool", "json_search_tool"),
    _tool("TXTSearchTool", "txt_search_tool"),
    _tool("MDXSearchTool", "mdx_search_tool"),
    _tool("DirectorySearchTool", "directory_search_tool"),
    _Export(
        "clearcrew.compat.tools",
        "WebsiteSearchTool",
        "crewai_tools crewai_tools.tools crewai_tools.tools.website_search.website_search_tool",
    ),
    _Export("clearcrew.compat.tools", "MCPServerAdapter", "crewai_tools crewai_tools.adapters.mcp_adapter"),
]

# Advice for an unsupported name: the first entry with a word that is in its dotted name, in any case.
_ALTERNATIVES = {
    "tavily exasearch bravesearch serpapi serply": "Use SerperDevTool, or clearcrew.tools.WebSearch.",
    "scrap crawl": "Use ScrapeWebsiteTool, or clearcrew.tools.FetchPage.",
    "ragtool": "Use clearcrew.knowledge.KnowledgeSearch.",
    "crewai_tools": "Write a function with @tool, or use an MCP server with Agent(mcps=).",
    "mcp": "Use MCPServerStdio or MCPServerHTTP, whose tools= chooses among a server's tools.",
    "guardrail": "Give Task(guardrail=) a function or a sentence.",
    "telemetry tracing": "No telemetry is sent. For traces of your own, use clearcrew.otel.",
    "event": "Use the events of clearcrew.events, or Crew(watch=).",
    "hook": "Use the hooks of clearcrew.hooks.",
    "memory": "Use Crew(memory=True), or clearcrew.knowledge.Memory.",
    "knowledge .rag": "Use the sources of clearcrew.knowledge. StringKnowledgeSource takes any text.",
    "persistence": "Use @persist() with no argument: the state is kept in the journal.",
    "human_feedback": "Use Task(human_input=True).",
    ".llm": "Use LLM('provider/model'), or subclass BaseLLM.",
    ".tools": "Use BaseTool or @tool.",
}


def _by_module() -> dict[str, dict[str, str]]:
    modules: dict[str, dict[str, str]] = {}
    for row in _EXPORTS:
        for written in row.modules.split():
            module = f"crewai{written}" if written.startswith(".") else written
            modules.setdefault(module, {}).update(dict.fromkeys(row.names.split(), row.home))
            while module := module.rpartition(".")[0]:
                modules.setdefault(module, {})
    return modules


MODULES = _by_module()  # each of CrewAI's modules, with the home of each name in it


def is_crewai(module: str) -> bool:
    return module.partition(".")[0] in PACKAGES


def unsupported_message(dotted: str) -> str:
    """Says that a module or a name is not supported, and what to use."""
    name = dotted.rpartition(".")[2]
    if home := next((names[name] for names in MODULES.values() if name in names), None):
        return f"clearcrew does not support {dotted}. Use: from {home} import {name}"
    instead = next(
        (
            advice
            for words, advice in _ALTERNATIVES.items()
            if any(word in dotted.lower() for word in words.split())
        ),
        "docs/crewai.md lists what there is.",
    )
    return f"clearcrew does not support {dotted}. {instead}"


class _AliasModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        dotted = f"{self.__name__}.{name}"
        if home := MODULES[self.__name__].get(name):
            return getattr(import_module(_OLDER if name == "Crew" else home), name)
        if dotted in MODULES:
            return import_module(dotted)
        # `hasattr` needs this error. `from ... import` then looks for a submodule, and the finder answers.
        raise AttributeError(unsupported_message(dotted))

    def __dir__(self) -> list[str]:
        return list(MODULES[self.__name__])


class _AliasFinder(Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not is_crewai(name):
            return None
        if name not in MODULES:
            # Python would reword a ModuleNotFoundError.
            raise ImportError(unsupported_message(name), name=name)
        return ModuleSpec(name, self, is_package=True)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _AliasModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(__all__=dir(module), __version__=f"{__version__}+clearcrew")


_FINDER = _AliasFinder()


def install() -> None:
    """Make `crewai` and `crewai_tools` imports resolve to clearcrew, in this process. Call it before them."""
    for package in PACKAGES:
        if (loaded := sys.modules.get(package)) and not isinstance(loaded, _AliasModule):
            raise SetupError(
                f"The real {package} is already imported, so clearcrew cannot stand in for it. "
                f"Call clearcrew.compat.install() before anything imports {package}."
            )
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
