"""Runs, scopes and steps: how work is recorded, limited, resumed and replayed.

Start with `step.run_step`, through which every effect passes. `runner` opens and ends a run, and `modes`
decides whether a step's result comes from the record.
"""
