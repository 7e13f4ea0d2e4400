"""Running branches at once, and choosing which of their errors to raise."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from clearcrew._runtime.budget import LimitExceeded

A = TypeVar("A")
T = TypeVar("T")


async def gather_limited(
    work: Callable[[A], Awaitable[T]], items: Sequence[A], *, at_once: int | None = None
) -> list[T]:
    """Apply `work` to each item, at most `at_once` at a time, and return the results in the items' order.

    After a failure no further item starts, but those under way finish, so that what they cost is on record.
    """
    if len(items) == 1:
        return [await work(items[0])]
    results: dict[int, T] = {}
    errors: dict[int, BaseException] = {}
    remaining = enumerate(items)

    async def worker() -> None:
        for position, item in remaining:
            try:
                results[position] = await work(item)
            except asyncio.CancelledError:
                raise
            except BaseException as error:
                errors[position] = error
            if errors and at_once:
                return

    workers = [asyncio.create_task(worker()) for _ in range(min(at_once or len(items), len(items)))]
    await asyncio.gather(*workers, return_exceptions=True)  # if cancelled, it waits for them to wind up
    if errors:
        raise first_error([errors[position] for position in sorted(errors)])
    if len(results) < len(items):
        raise asyncio.CancelledError
    return [results[position] for position in range(len(items))]


def first_error(errors: Sequence[BaseException]) -> BaseException:
    """A limit comes first, and then a pause: a failure may be caught, and the question would be lost with it."""
    return min(errors, key=lambda error: (not isinstance(error, LimitExceeded), isinstance(error, Exception)))
