"""Reports on recorded runs, which the command line and the viewer share.

A report is a dataclass, made from `RunReader`s by one function. Nothing here prints or calls a model.

| Module | Function | Answers |
|---|---|---|
| `cost` | `measure_cost`, `find_growth` | Where did the tokens and dollars go? |
| `follow`, with `blame` | `follow_text`, `find_losses` | Which hand-off dropped a sentence? |
| `doctor`, with `rules` | `diagnose` | What broke first? |
| `patterns` | `find_patterns` | What keeps breaking over many runs? |
| `groups` | `tally_groups` | How does that differ by day, week, session or metadata? |
| `compare` | `compare_runs` | What changed between two runs? |

The fields of these dataclasses become the keys of `--json` and of the viewer's API, so their names are public.

Facts come from a span's columns, `RunReader.attributes_of` and a part's kind. They never come from the wording
of a prompt, a span's name or a finding's message, which any release may change.
"""
