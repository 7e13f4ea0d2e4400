"""Trying a transaction again whose connection was lost half-way."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from clearcrew.errors import JournalError

P = ParamSpec("P")
T = TypeVar("T")
_RETRIES = 5  # each begins by waiting for the server to come back


class TransactionLost(JournalError):
    """The connection went during a transaction. If that was at its end, it may have been committed."""


def retry_lost_transaction(function: Callable[P, T]) -> Callable[P, T]:
    """For a function that is one transaction, and does no harm if it is committed twice."""

    @functools.wraps(function)
    def retrying(*args: P.args, **kwargs: P.kwargs) -> T:
        for _ in range(_RETRIES):
            with contextlib.suppress(TransactionLost):
                return function(*args, **kwargs)
        return function(*args, **kwargs)

    return retrying
