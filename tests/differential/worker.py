"""Imports a library once, then forks for each program named on standard input. Runs in either environment."""

import importlib
import json
import os
import runpy
import signal
import sys
import traceback
from pathlib import Path

SECONDS_FOR_A_PROGRAM = 90


def run(program, folder, stdout, stderr):
    signal.alarm(SECONDS_FOR_A_PROGRAM)
    os.chdir(folder)
    for descriptor, path in enumerate([os.devnull, stdout, stderr]):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)
    sys.argv, sys.path[0] = [program], str(Path(program).parent)
    code = 0
    try:
        runpy.run_path(program, run_name="__main__")
    except BaseException:
        traceback.print_exc()
        code = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    if sys.argv[1] == "clearcrew":
        importlib.import_module("clearcrew.compat").install()
        importlib.import_module("aiohttp")
    else:
        importlib.import_module("crewai_tools")
        importlib.import_module("openai.resources")
    from crewai import Crew  # noqa: F401  (paid for once, before the forks)

    for line in sys.stdin:
        if not (child := os.fork()):
            run(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
