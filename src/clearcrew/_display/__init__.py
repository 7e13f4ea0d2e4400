"""What a terminal or a notebook shows of a run. It lies below `_crew`, so that a result can show its run.

| Module | Job |
|---|---|
| `usage` | Sums of calls, tokens and dollars |
| `tree` | What ran inside what |
| `styles` | Figures, statuses and users' words as styled text |
| `terminal` | What a stream can show |
| `live` | The rows that show what is running |
| `draw` | The tree as `clearcrew show` prints it |
| `notebook` | A result as HTML and as text |
"""
