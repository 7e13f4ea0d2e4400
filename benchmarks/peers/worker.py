"""Runs one workload on one library, in that library's environment: worker.py LIBRARY WORKLOAD ARGUMENTS."""

import asyncio
import importlib
import json
import resource
import sys
import time

from texts import CHAIN

TOPIC = "The shop opens on Sundays now."


def megabytes(field):
    """VmHWM is the peak and VmRSS the present size. Systems without /proc give the peak for both."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 / 1e6 for line in status if line.startswith(field))


def checked_chain(library, steps):
    chain = library.chain(CHAIN[:steps])

    async def run():
        if (answer := await chain(TOPIC)) != f"Version {steps}":
            raise RuntimeError(f"The chain answered {answer!r}")

    return run


async def cold(library, started):
    await checked_chain(library, 1)()
    return {"cold_s": time.time() - started, "cold_cpu_s": time.process_time()}


async def call(library, warm_up, runs):
    run = checked_chain(library, 3)
    for _ in range(warm_up):
        await run()
    before = time.process_time()
    for _ in range(runs):
        await run()
    return {"call_ms": (time.process_time() - before) * 1000 / (3 * runs)}


async def load(library, runs):
    run = checked_chain(library, 3)
    await run()
    before = time.perf_counter()
    await asyncio.gather(*(run() for _ in range(runs)))
    return {"load_s": time.perf_counter() - before, "load_mb": megabytes("VmHWM")}


async def soak(library, runs, at_once):
    run, sizes = checked_chain(library, 1), {}
    for done in range(at_once, runs + 1, at_once):
        await asyncio.gather(*(run() for _ in range(at_once)))
        sizes[done] = megabytes("VmRSS")
    return {"early_mb": sizes[runs // 10], "late_mb": sizes[runs]}


async def desk(library, ticket, **options):
    return {"answer": await library.desk(**options)(ticket)}


async def main(name, workload, arguments):
    library = importlib.import_module("libraries.with_" + name.replace("-", "_"))
    workloads = {each.__name__: each for each in (cold, call, load, soak, desk)}
    figures = await workloads[workload](library, **json.loads(arguments))
    if hasattr(library, "close"):
        await library.close()
    with open("figures.json", "w") as file:  # Some libraries write to stdout.
        json.dump(figures, file)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
