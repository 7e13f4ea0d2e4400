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
    "file_writer_tool": (
        "A model's `overwrite` does not replace a file that no run wrote. CrewAI replaces any file.",
        {"files": {"kept.txt": "old", "out/new.txt": "new", "replaced.txt": "old"}},
    ),
    "hierarchical_manager_agent": (
        "A task is done by its own agent. CrewAI hands the task to the manager.",
        {"raw": "#text saw worker", "agent": "Writer"},
    ),
    "hierarchical_manager_llm": (
        "A task that the manager does not choose is skipped. CrewAI runs both, and returns the billing answer.",
        {"raw": "Clean the fan", "raws": ["Clean the fan"]},
    ),
    "crewbase_yaml": (
        "A role loses the newline that ends folded YAML.",
        {"agents": ["#tides reporter", "#tides reporter", "Editor"]},
    ),
    "placeholders": (
        "A list fills a placeholder as compact JSON. CrewAI uses Python's spelling.",
        {
            "raws": ["#study saw ada, leeds, slate, verse", "3 of [1,2] in Zürich"],
            "descriptions": ["Study #slate [[tags study]]", 'Keep {"a": 1} [[say 3 of [1,2] in Zürich]]'],
        },
    ),
    "step_callback": ("A reply that calls a tool is a step too.", {"order": ["tool", "step ", "step up"]}),
    "unnamed_task": (
        "A task without a name gets a short one. CrewAI uses its description.",
        {"name": "clerk"},
    ),
}
