"""A run as a tree, for a terminal and for a notebook. It lies below `_crew`, so that a result can show its run.

| Module | Job |
|---|---|
| `usage` | Sums of calls, tokens and dollars |
| `tree` | What ran inside what |
| `styles` | Figures, statuses and users' words as styled text |
| `draw` | The tree as `clearcrew show` prints it |
| `notebook` | A result as HTML and as text |
"""
