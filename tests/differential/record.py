"""Stores what real CrewAI does with the programs. README.md says how to run it."""

import argparse
import json
import socket
import subprocess
import sys

from differential.harness import EXPECTED, PROGRAMS, Crashed, running


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter of an environment with crewai and crewai-tools")
    parser.add_argument("programs", nargs="*", help="names of programs; all of them by default")
    given = parser.parse_args()
    if unknown := set(given.programs) - set(PROGRAMS):
        parser.error(f"there is no program named {', '.join(sorted(unknown))}")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("run this where loopback is the only network interface: see README.md")

    outcomes = json.loads(EXPECTED.read_text("utf-8"))["programs"] if given.programs else {}
    crashes = []
    with running("crewai", given.python) as run:
        for name in given.programs or sorted(PROGRAMS):
            try:
                outcomes[name] = run(name)
                print(name, flush=True)
            except Crashed as crash:
                crashes.append(str(crash))
    stored = {"crewai": _version(given.python), "programs": dict(sorted(outcomes.items()))}
    EXPECTED.write_text(json.dumps(stored, indent=1, ensure_ascii=False) + "\n", "utf-8")
    sys.exit("\n".join(crashes) or None)


def _version(python):
    code = "from importlib.metadata import version; print(version('crewai'))"
    return subprocess.check_output([python, "-c", code], text=True).strip()


if __name__ == "__main__":
    main()
