"""Running branches at once."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from clearcrew._runtime.budget import Limit

A = TypeVar("A")
T = TypeVar("T")


async def together(
    work: Callable[[A], Awaitable[T]], items: Sequence[A], *, at_once: int | None = None
) -> list[T]:
    """The results in the items' order.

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
        raise errors[
            min(
                errors,
                key=lambda n: (not isinstance(errors[n], Limit), not isinstance(errors[n], Exception), n),
            )
        ]
    if len(results) < len(items):
        raise asyncio.CancelledError
    return [results[position] for position in range(len(items))]
