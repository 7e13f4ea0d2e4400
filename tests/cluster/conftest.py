import asyncio
import contextlib
import importlib
import threading

import pytest

from clearcrew import Cluster
from clearcrew._service.dev_cluster import TemporalServer


@pytest.fixture(scope="session")
def temporal(start_server):
    with start_server(TemporalServer) as server:
        yield server


@pytest.fixture
def queue(postgres_journal, temporal, monkeypatch, tmp_path):
    """A queue of the test's own, with the environment set for the cluster."""
    monkeypatch.setenv("CLEARCREW_TEMPORAL", temporal.address)
    return f"shop {tmp_path.name} {postgres_journal[-8:]}"


@pytest.fixture
def shop(shop_model, queue):
    """The module that the workers import, loaded afresh for this test's model."""
    return importlib.reload(importlib.import_module("shop"))


@pytest.fixture
def cluster(shop, queue):
    return Cluster(shop.crew, queue=queue)


@pytest.fixture
def worker(service, shop_model, queue):
    def start(*more, target="shop:crew", **options):
        return service("worker", target, "--queue", queue, *more, **options)

    return start


@pytest.fixture
def relay():
    """Listens on an address, passes each connection on to a port on loopback, and gives its own port."""
    loop, servers, writers = asyncio.new_event_loop(), [], []
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    async def pump(source, sink, heard):
        with contextlib.suppress(OSError), contextlib.closing(sink):
            while data := await source.read(65536):
                heard += data
                sink.write(data)

    def start(host, port, *, ssl=None, sent=None):
        async def join(reader, writer):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            writers.extend([writer, far_writer])
            (sent if sent is not None else []).append(heard := bytearray())
            await asyncio.gather(pump(reader, far_writer, heard), pump(far_reader, writer, bytearray()))

        servers.append(
            asyncio.run_coroutine_threadsafe(asyncio.start_server(join, host, ssl=ssl), loop).result()
        )
        return servers[-1].sockets[0].getsockname()[1]

    async def stop():
        for server in servers:
            server.close()
        for writer in writers:
            writer.transport.abort()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

    yield start
    asyncio.run_coroutine_threadsafe(stop(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()
