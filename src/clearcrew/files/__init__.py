"""Reading inputs from files, as people save them."""

from typing import TYPE_CHECKING

from clearcrew._lazy import lazy_exports

if TYPE_CHECKING:
    from clearcrew.files._read import read_file

__all__ = ["read_file"]

__getattr__ = lazy_exports(__name__, {"_read": "read_file"})
