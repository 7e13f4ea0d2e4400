"""Crews. `definitions` is what a user writes, `api` adds the methods that run it, and the rest is the engine.

A kickoff goes from `kickoff` to a process (`scheduler` or `hierarchy`), and from there to `run_task`.
"""
