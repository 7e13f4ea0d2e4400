"""A forked child must not wait for a lock that a thread of its parent held."""

import multiprocessing
import os
import sys
import threading

import pytest

from clearcrew import Crew, Step

LOCKS = type(threading.Lock()), type(threading.RLock())


def shared_locks():
    """Those of the library's modules, and of its classes' cached properties."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("clearcrew.")]
    values = [value for module in modules for name, value in vars(module).items() if name != "_recent_lock"]
    classes = [each for each in values if isinstance(each, type) and each.__module__.startswith("clearcrew.")]
    members = [member for each in classes for member in vars(each).values()]
    values += [vars(each).get("lock") for each in members if type(each).__name__ == "cached_property"]
    return {value for value in values if type(value) in LOCKS}  # a fork waits for `_recent_lock`


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
def test_child_finds_every_shared_lock_free():
    crew = Crew(tasks=[Step(lambda: "done", name="work")])
    crew.kickoff()
    locks, held, forked = shared_locks(), threading.Event(), threading.Event()

    def hold():
        for lock in locks:
            lock.acquire()
        held.set()
        forked.wait()
        for lock in locks:
            lock.release()

    def in_child():
        assert not [lock for lock in shared_locks() if not lock.acquire(blocking=False) or lock.release()]
        assert crew.kickoff().raw == "done"

    threading.Thread(target=hold).start()
    held.wait()
    child = multiprocessing.get_context("fork").Process(target=in_child)
    try:
        child.start()
    finally:
        forked.set()
    child.join()
    assert child.exitcode == 0
