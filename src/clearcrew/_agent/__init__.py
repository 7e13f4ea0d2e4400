"""One agent at work: its prompt, its loop and its tools."""
