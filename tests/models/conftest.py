import os
import ssl
import threading
from http.server import ThreadingHTTPServer

import pytest
import trustme
from models.servers import Request, hello, tunnel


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


@pytest.fixture
def plain_environment(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("CLEARCREW_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "ca.pem")

    def context(host):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        made.issue_cert(host).configure_cert(tls)
        return tls

    return str(tmp_path / "ca.pem"), context


@pytest.fixture
def hosted(serve, authority, plain_environment):
    """Calls a model at its real address, through a proxy on loopback that plays the host. Gives the request."""

    def call(host, model, answer=hello, **settings):
        from clearcrew import LLM

        bundle, context = authority
        proxy = serve(tunnel(context(host)), answer)
        assert LLM(model, proxy=proxy.url, ca_bundle=bundle, max_retries=0, **settings).call("Hi") == "Hello."
        opening, request = proxy.requests
        assert opening.path == f"{host}:443"
        return request

    return call
