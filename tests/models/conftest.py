import threading
from http.server import ThreadingHTTPServer

import pytest
from models.servers import Request, hello


@pytest.fixture
def serve():
    """Starts a server. Each request goes to the next function of the script, and the last one repeats."""
    started = []

    def start(*script, tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Request)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.script, server.requests, server.ended = script or [hello], [], threading.Event()
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        started.append(server)
        return server

    yield start
    for server in started:
        server.ended.set()
        server.shutdown()
        server.server_close()
