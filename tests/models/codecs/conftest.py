import json

import pytest

from clearcrew.models._codecs import CodecOptions, get_codec


@pytest.fixture
def play():
    """Feeds a stream in pieces cut at `cuts`, and gives the reply and the text shown on the way."""

    def run(api, raw, cuts=()):
        events, assembler = get_codec(api).stream_parser(), get_codec(api).assembler(CodecOptions("m"))
        edges = [0, *sorted(cuts), len(raw)]
        shown = [
            assembler.feed(e) for n, at in enumerate(edges[:-1]) for e in events.feed(raw[at : edges[n + 1]])
        ]
        shown += map(assembler.feed, events.close())
        return assembler.finish(), "".join(shown)

    return run


@pytest.fixture
def rows(data):
    return lambda name: [json.loads(line) for line in (data / name).read_bytes().splitlines()]
