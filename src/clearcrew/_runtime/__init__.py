"""Running things: scopes, steps, budgets and the retry loop."""
