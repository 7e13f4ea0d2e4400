import pytest


@pytest.fixture
def serve():
    """Starts MCP servers over HTTP, and stops them afterwards."""
    from mcp_servers import Served

    started = []

    def start(*args, **keywords):
        started.append(Served(*args, **keywords))
        return started[-1]

    yield start
    for served in started:
        served.stop()
