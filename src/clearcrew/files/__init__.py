"""Reading inputs from files, as people save them."""

from clearcrew.files._read import read_file

__all__ = ["read_file"]
