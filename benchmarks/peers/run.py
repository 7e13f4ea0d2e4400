"""Measures clearcrew against its peers. docs/performance.md gives the method."""

import argparse
import os
import resource
import sys

from chart import chart
from environments import FLOOR, LIBRARIES, PEERS, ROOT, UNSHARE, can_isolate, install, start_loopback
from report import report
from workloads import FULL, QUICK, Bench, scripted_server

WORKLOADS = ["install", "cold", "call", "load", "scale", "soak", "desk"]
PAGE = ROOT / "docs" / "performance.md"
START, END = "<!-- results -->", "<!-- /results -->"


def options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=LIBRARIES, default=LIBRARIES, metavar="NAME", help="of %(choices)s")
    add("--workload", nargs="+", choices=WORKLOADS, default=WORKLOADS, metavar="NAME", help="of %(choices)s")
    add("--quick", action="store_true", help="tiny sizes, to see that everything runs")
    add("--write", action="store_true", help="update docs/performance.md and its chart")
    add("--allow-network", action="store_true", help="run peers even where they cannot be isolated")
    add("--isolated", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.write and (given.quick or given.only != LIBRARIES or given.workload != WORKLOADS):
        parser.error("--write takes a whole run: leave out --quick, --only and --workload")
    return given


def install_and_isolate(given):
    """Installing needs the network, so this script then starts again without one."""
    isolate = can_isolate()
    if not isolate and not given.allow_network and set(given.only) & set(PEERS):
        sys.exit(
            "Peers run where only loopback is reachable, but `unshare --net` does not work here. "
            "Pass --allow-network to rely on their telemetry settings alone."
        )
    for name in dict.fromkeys([FLOOR, *given.only]):  # The server runs in the floor's environment.
        print(f"installing {name}", file=sys.stderr)
        install(name)
    if isolate:
        os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, *sys.argv, "--isolated"])


def allow_many_sockets():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_000 if hard == resource.RLIM_INFINITY else min(hard, 10_000)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def write(page, results, picture):
    before, _, rest = page.read_text(encoding="utf-8").partition(START)
    image = "![Bar charts of the table below](performance.svg)"
    after = rest.partition(END)[2]
    page.write_text(f"{before}{START}\n{image}\n\n{results}\n{END}{after}", encoding="utf-8")
    page.with_suffix(".svg").write_text(picture, encoding="utf-8")


def main():
    given = options()
    if given.isolated:
        start_loopback()
    else:
        install_and_isolate(given)
    allow_many_sockets()
    sizes = QUICK if given.quick else FULL
    with scripted_server() as url:
        bench = Bench(url, given.only, sizes)
        for workload in given.workload:
            getattr(bench, workload)()
    figures = bench.medians()
    results = report(figures, sizes, given.only)
    print(results)
    if bench.failures:
        sys.exit(
            f"\nFailed, so left out above: {', '.join(dict.fromkeys(bench.failures))}. Nothing was written."
        )
    if given.write:
        write(PAGE, results, chart(figures, sizes))


if __name__ == "__main__":
    main()
