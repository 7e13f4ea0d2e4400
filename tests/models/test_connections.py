"""Connections end with their event loop, and a forked child leaves its parent's alone."""

import asyncio
import gc
import json
import os
import subprocess
import sys
import threading
from http.server import ThreadingHTTPServer

import pytest
from models.servers import Request, chat

from clearcrew import LLM


class KeptAlive(Request):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps(chat(str(self.client_address[1]))).encode()  # the port names the connection
        self.begin(Content_Length=str(len(body)))
        self.wfile.write(body)

    def finish(self):
        super().finish()
        self.server.hung_up.release()


@pytest.fixture
def server():
    server = ThreadingHTTPServer(("127.0.0.1", 0), KeptAlive)
    server.hung_up, server.url = threading.Semaphore(0), f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning"
)  # asyncio's, as the loop is not shut down in good order
@pytest.mark.parametrize("ending", ["closed", "shut down", "dropped"])
def test_a_connection_is_reused_in_its_loop_and_ends_with_it(server, ending):
    llm, loop = LLM("m", base_url=server.url), asyncio.new_event_loop()
    assert len({loop.run_until_complete(llm.acall("Hi")) for _ in range(2)}) == 1
    if ending == "shut down":
        loop.run_until_complete(loop.shutdown_asyncgens())
    elif ending == "closed":
        loop.close()
    else:
        del loop
        gc.collect()
    assert server.hung_up.acquire(timeout=20)
    if ending == "shut down":
        loop.close()


FORKS = """
import os, sys
from clearcrew import LLM

llm = LLM("m", base_url=sys.argv[1], max_retries=0, timeout=20)
first = llm.call("Hi")
if os.fork() == 0:
    sys.exit(llm.call("Hi") == first)
print(os.wait()[1], llm.call("Hi") == first)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_has_its_own_connection_and_leaves_the_parents_open(server):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", FORKS, server.url]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("0 True\n", "")
