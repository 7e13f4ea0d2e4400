"""Where clearcrew's outcome is not CrewAI's."""

# A program's name -> why, and the fields that we give instead.
INTENDED = {
    "async_after_sync": (
        "An async task gets context by the same rule as any task. CrewAI gives it none.",
        {
            "aside": "#aside saw first, second",
            "raws": [
                "#first saw nothing",
                "#second saw first",
                "#aside saw first, second",
                "#last saw aside, first, second",
            ],
        },
    ),
    "bad_key": ("A refused key is sent once. CrewAI sends it three times.", {"requests": 1}),
    "callbacks": (
        "A crew's `step_callback` hears every reply. CrewAI never calls it in this crew.",
        {
            "order": [
                "before {'word': 'given'}",
                "step",
                "callback changed",
                "task_callback changed",
                "step",
                "task_callback end",
                "after end",
            ]
        },
    ),
    "conditional_after_skip": (
        "After a skip, a condition sees the last task that ran. CrewAI shows it an empty output.",
        {"seen": ["hi", "hi"]},
    ),
    "crewbase_names": (
        "An `output_pydantic` named in YAML gives a typed result. CrewAI gives None here, with no error.",
        {"verdict": "Verdict(reorder=True)"},
    ),
    "hierarchical_manager_agent": (
        "A task is done by its own agent. CrewAI hands the task to the manager.",
        {"raw": "#text saw worker", "agent": "Writer"},
    ),
    "hierarchical_manager_llm": (
        "A task that the manager does not choose is skipped. CrewAI runs both, and returns the billing answer.",
        {"raw": "Clean the fan", "raws": ["Clean the fan"]},
    ),
}

# A program's name -> the cause, and the fields that should agree and do not yet.
UNINTENDED = {
    "agent_kickoff": ("The result of Agent.kickoff has no `agent_role`.", ["role"]),
    "base_tool": ("A tool's name is not lower-cased for the model.", ["raw"]),
    "conditional_task": ("A skipped ConditionalTask leaves no empty entry in `tasks_output`.", ["raws"]),
    "crewbase_yaml": ("`TaskOutput.agent` drops the newline that ends a folded YAML role.", ["agents"]),
    "event_listener": ("The kickoff event has no `inputs`, and `tool_args` is JSON text.", ["order"]),
    "output_file": ("A typed result is written as the model spelt it.", ["files"]),
    "output_json": ("`.json` is compact, and the file is not indented.", ["json", "files"]),
    "output_pydantic": ("`raw` is the model's spelling, not the typed value's JSON.", ["raw"]),
    "placeholders": ("A list fills a placeholder as compact JSON.", ["raws", "descriptions"]),
    "step_callback": ("A step has no `output`, and a tool call is a step too.", ["order"]),
    "tool_decorator": ("A tool's name is not lower-cased for the model.", ["raws"]),
    "tool_hooks": ("After-hooks do not run for a blocked call.", ["order"]),
    "unnamed_task": (
        "TaskOutput has no `output_format`, and its name is not the description.",
        ["format", "name"],
    ),
}
