"""Where each of CrewAI's names lives here. Both the import hook and `clearcrew migrate` read it."""

from __future__ import annotations

from typing import NamedTuple

PACKAGES = ("crewai", "crewai_tools")


class _Row(NamedTuple):
    home: str
    names: str
    modules: str  # CrewAI's; one that starts with a dot is under `crewai`


def _events(subject: str, stages: str = "Started Completed Failed") -> str:
    return " ".join(f"{subject}{stage}Event" for stage in stages.split())


def _event_modules(name: str) -> str:
    return f".events .events.event_types .utilities.events .events.types.{name} .utilities.events.{name}"


def _source(name: str, module: str) -> _Row:
    return _Row(
        "clearcrew.knowledge", f"{name}KnowledgeSource", f".knowledge.source.{module}_knowledge_source"
    )


def _tool(name: str, module: str) -> _Row:
    modules = f"crewai_tools crewai_tools.tools crewai_tools.tools.{module}.{module}"
    return _Row("clearcrew.compat.tools", name, modules)


_OLDER = "clearcrew.compat.older"
_ROWS = [
    _Row("clearcrew", "Agent", "crewai .agent .agent.core"),
    _Row("clearcrew", "Crew", "crewai .crew"),
    _Row("clearcrew", "Task", "crewai .task"),
    _Row("clearcrew", "Process", "crewai .process .crew"),
    _Row("clearcrew", "LLM", "crewai .llm"),
    _Row("clearcrew", "BaseLLM", "crewai .llm .llms.base_llm"),
    _Row("clearcrew", "CrewOutput", "crewai .crew .crews .crews.crew_output"),
    _Row("clearcrew", "TaskOutput", "crewai .task .tasks .tasks.task_output"),
    _Row("clearcrew", "ConditionalTask", ".tasks.conditional_task"),
    _Row("clearcrew", "UsageMetrics", ".types.usage_metrics"),
    _Row(_OLDER, "BaseAgent", ".agent .agents.agent_builder.base_agent"),
    _Row(_OLDER, "LiteAgentOutput", ".lite_agent .lite_agent_output"),
    _Row(
        "clearcrew.compat.tools",
        "BaseTool",
        ".tools .tools.base_tool crewai_tools crewai_tools.tools.base_tool",
    ),
    _Row("clearcrew", "tool", ".tools .tools.base_tool crewai_tools crewai_tools.tools.base_tool"),
    _Row(_OLDER, "EnvVar", ".tools .tools.base_tool"),
    _Row("clearcrew.tools", "MCPServerStdio MCPServerHTTP", ".mcp .mcp.config"),
    _Row("clearcrew.project", "CrewBase", ".project .project.crew_base"),
    _Row(
        "clearcrew.project",
        "agent task crew tool llm callback output_pydantic output_json before_kickoff after_kickoff cache_handler",
        ".project .project.annotations",
    ),
    _Row("clearcrew.flow", "Flow", "crewai .flow .flow.flow"),
    _Row("clearcrew.flow", "start listen router or_ and_", ".flow .flow.flow"),
    _Row("clearcrew.flow", "persist", ".flow .flow.persistence .flow.persistence.decorators"),
    _Row("clearcrew.knowledge", "Knowledge", "crewai .knowledge .knowledge.knowledge"),
    _Row("clearcrew.knowledge", "Memory", "crewai .memory .memory.unified_memory"),
    _source("String", "string"),
    _source("TextFile", "text_file"),
    _source("PDF", "pdf"),
    _source("CSV", "csv"),
    _source("Excel", "excel"),
    _source("JSON", "json"),
    _Row(_OLDER, "LongTermMemory", ".memory .memory.long_term.long_term_memory"),
    _Row(_OLDER, "ShortTermMemory", ".memory .memory.short_term.short_term_memory"),
    _Row(_OLDER, "EntityMemory", ".memory .memory.entity.entity_memory"),
    _Row(_OLDER, "RAGStorage", ".memory.storage.rag_storage"),
    _Row(_OLDER, "LTMSQLiteStorage", ".memory.storage.ltm_sqlite_storage"),
    _Row(
        "clearcrew.hooks",
        "before_llm_call after_llm_call before_tool_call after_tool_call clear_all_global_hooks",
        ".hooks .hooks.decorators",
    ),
    _Row(
        "clearcrew.hooks",
        "LLMCallHookContext register_before_llm_call_hook register_after_llm_call_hook",
        ".hooks .hooks.llm_hooks",
    ),
    _Row(
        "clearcrew.hooks",
        "ToolCallHookContext register_before_tool_call_hook register_after_tool_call_hook",
        ".hooks .hooks.tool_hooks",
    ),
    _Row("clearcrew.events", "crewai_event_bus", ".events .events.event_bus .utilities.events"),
    _Row("clearcrew.events", "BaseEvent", ".events .events.base_events .utilities.events.base_events"),
    _Row(
        "clearcrew.events",
        "BaseEventListener",
        ".events .events.base_event_listener .utilities.events .utilities.events.base_event_listener",
    ),
    _Row("clearcrew.events", _events("CrewKickoff"), _event_modules("crew_events")),
    _Row("clearcrew.events", _events("Task"), _event_modules("task_events")),
    _Row(
        "clearcrew.events",
        _events("ToolUsage", "Started Finished Error"),
        _event_modules("tool_usage_events"),
    ),
    _Row("clearcrew.events", f"{_events('LLMCall')} LLMStreamChunkEvent", _event_modules("llm_events")),
    _Row(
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
    _Row(
        "clearcrew.compat.tools",
        "WebsiteSearchTool",
        "crewai_tools crewai_tools.tools crewai_tools.tools.website_search.website_search_tool",
    ),
    _Row("clearcrew.compat.tools", "MCPServerAdapter", "crewai_tools crewai_tools.adapters.mcp_adapter"),
]

# For what is absent: the first entry with a word that is in its dotted name, in any case.
_INSTEAD = {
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
    for row in _ROWS:
        for written in row.modules.split():
            module = f"crewai{written}" if written.startswith(".") else written
            modules.setdefault(module, {}).update(dict.fromkeys(row.names.split(), row.home))
            while module := module.rpartition(".")[0]:
                modules.setdefault(module, {})
    return modules


MODULES = _by_module()  # each of CrewAI's modules, with the home of each name in it


def is_crewai(module: str) -> bool:
    return module.partition(".")[0] in PACKAGES


def absent(dotted: str) -> str:
    """Says that a module or a name is not supported, and what to use."""
    name = dotted.rpartition(".")[2]
    if home := next((names[name] for names in MODULES.values() if name in names), None):
        return f"clearcrew does not support {dotted}. Use: from {home} import {name}"
    instead = next(
        (
            advice
            for words, advice in _INSTEAD.items()
            if any(word in dotted.lower() for word in words.split())
        ),
        "docs/crewai.md lists what there is.",
    )
    return f"clearcrew does not support {dotted}. {instead}"
