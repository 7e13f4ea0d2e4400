"""Where the commands found `safe_cell`. Import it from `files._sheets`."""

from clearcrew.files._sheets import safe_cell

__all__ = ["safe_cell"]
