"""Crews: their definitions, the plan of who sees what, and the processes that run them."""
