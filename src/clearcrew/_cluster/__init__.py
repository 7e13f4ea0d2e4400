"""Running crews on several machines."""
