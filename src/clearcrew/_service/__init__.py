"""Submitted runs: recording them, carrying them out, and reading how they stand."""
