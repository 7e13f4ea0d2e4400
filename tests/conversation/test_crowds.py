"""Many sessions at once on SQLite, while processes are killed. `tests/cluster` has the same on workers."""

import importlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from chat import CROWDS, said
from services import until

from clearcrew import Journal
from clearcrew.errors import RunPaused


@pytest.mark.parametrize(("sessions", "turns"), CROWDS)
def test_program_that_is_killed_and_run_again(crowd_model, sessions, turns):
    command = [sys.executable, "-m", "talking_shop", str(sessions), str(turns)]
    for share in (0.1, 0.3, 0.5, 0.7):
        with subprocess.Popen(command) as program:
            until(lambda share=share: crowd_model.replies >= share * sessions * turns, 600)
            program.kill()
    subprocess.run(command, check=True)
    crowd_model.check(sessions, turns)


@pytest.mark.parametrize(("sessions", "turns"), CROWDS)
def test_two_servers_of_which_one_keeps_being_killed(crowd_model, service, sessions, turns):
    def serve():
        return service("serve", "talking_shop:crew", "--port", 0, "--max-pending", 5000).ready()

    def send(session):
        for n in range(turns):
            body = {"inputs": {"message": f"{session}.{n}"}, "session": f"s{session}"}
            steady.ask("POST", "/runs", body | {"metadata": {"user": f"u{session}"}}, status=202)

    steady, doomed = serve(), serve()
    with ThreadPoolExecutor(20) as pool:
        sending = pool.map(send, range(sessions))
        for share in (0.1, 0.4, 0.7):
            until(lambda share=share: crowd_model.replies >= share * sessions * turns, 600)
            doomed.kill()
            doomed = serve()
        list(sending)
    until(lambda: not Journal().sql("SELECT 1 FROM runs WHERE status IN ('queued', 'running')"), 600)
    crowd_model.check(sessions, turns)


def test_server_takes_over_the_turns_that_a_program_left(crowd_model, service):
    crew = importlib.reload(importlib.import_module("talking_shop")).crew
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(crew.tasks[0].agent.tools[0], "approve", True)
        for n in range(2):
            with pytest.raises(RunPaused):
                crew.kickoff({"message": f"0.{n}"}, f"0.{n}", session="s0", metadata={"user": "u0"})
    server = service("serve", "talking_shop:crew", "--port", 0).ready()
    body = {"inputs": {"message": "0.2"}, "session": "s0", "metadata": {"user": "u0"}}
    last = server.ask("POST", "/runs", body, status=202)
    assert {said(asked)[-1] for asked in crowd_model.requests} == {"0.0"}
    Journal().resolve("0.0", "approve")
    assert server.settled(last)["status"] == "ok"
    crowd_model.check(1, 3)
