"""Locks and caches that a forked child can use, whatever its parent's other threads were doing."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING


def module_lock() -> threading.Lock:
    """A lock that lasts as long as the process, and is free in a forked child."""
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lock._at_fork_reinit)  # type: ignore[attr-defined]
    return lock


if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property:
        """As in `functools`, but with no lock. If two threads make the value, both get the first.

        Python 3.11 holds one lock for all of a class's instances. So one run's slow read holds up the other
        runs, and a child that is forked meanwhile waits for ever.
        """

        def __init__(self, function):
            self._function, self.__doc__ = function, function.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self._function.__name__, self._function(instance))
