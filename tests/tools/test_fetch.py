import asyncio
import gzip
import socket
from ipaddress import ip_address

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from clearcrew.tools import FetchPage
from clearcrew.tools._fetch import is_public, parse_ip_literal
from clearcrew.tools._html import html_to_text


def fetch(reply, tool=None, host="127.0.0.1", seen=None):
    """Fetches from a server of its own, which answers with `reply(request)` or, for None, never."""

    async def handle(request):
        if seen is not None:
            seen.append(request.host.partition(":")[0])
        return reply(request) if reply else await asyncio.Event().wait()

    async def main():
        async with RawTestServer(handle) as server:
            return await (tool or FetchPage(allow_private=True)).arun(f"http://{host}:{server.port}/")

    return asyncio.run(main())


def page(body, kind="text/html", status=200, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda _: web.Response(body=body, status=status, headers={"Content-Type": kind} | headers)


def test_the_address_rule():
    private = (
        "127.0.0.1 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 192.0.0.9 :: ::1 "
        "fe80::1 fc00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1::"
    )
    public = ["8.8.8.8", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"]
    assert [host for host in private.split() + public if is_public(parse_ip_literal(host))] == public
    assert parse_ip_literal("3m.example") is None


@pytest.mark.parametrize("host", ["2130706433", "0x7f.1", "0177.0.0.1", "127.1", "127.0.0.1.", "0X7F000001"])
def test_odd_numeric_hosts_are_refused(host):
    with pytest.raises(ValueError, match="not a usual address"):
        parse_ip_literal(host)


def test_a_page_keeps_its_structure_and_loses_its_machinery():
    html = """<title>Shop</title><style>p{}</style><nav><nav>a</nav>Home</nav><h2>Fruit &amp; veg</h2>
    <p>See <a href="/more"> the <b>list</b></a>.<script>x()</script><ol><li>One<ul><li>Sub</ul><li>Two</ol>
    <table><tr><th>A<th>B<th>C<tr><td><p>1</p><td><td>3</table><![odd]><pre>a\n  b</pre>R&D"""
    assert html_to_text(html, "https://shop.example/a") == (
        "Title: Shop\n\n## Fruit & veg\n\nSee [the list](https://shop.example/more).\n\n"
        "1. One\n  - Sub\n2. Two\n\n| A | B | C\n| 1 |  | 3\n\na\n  b\n\nR&D"
    )


@pytest.mark.parametrize("broken", ["<a ", "<!--", "<ul><li>", "<![", "</"])
def test_broken_markup_is_survived(broken):
    assert html_to_text("Text" + broken * 30_000) == "Text"


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (page(b'{"a":  "<b>"}', "application/json"), '{"a":  "<b>"}'),
        (page("<p>Привет".encode("cp1251"), "text/html; charset=windows-1251"), "Привет"),
        (page('<meta charset="shift_jis">日本'.encode("shift_jis")), "日本"),
        (page('<meta charset="iso-8859-15">5 € les œufs'.encode("iso-8859-15")), "5 € les œufs"),
        (page('<meta charset="iso-2022-jp">こんにちは'.encode("iso-2022-jp")), "こんにちは"),
        (page('<meta charset="utf-16">café'.encode()), "café"),
        (page('<?xml encoding="utf-16"?>café'.encode(), "text/xml"), '<?xml encoding="utf-16"?>café'),
        (
            page('<?xml encoding="iso-8859-15"?>€'.encode("iso-8859-15"), "text/xml"),
            '<?xml encoding="iso-8859-15"?>€',
        ),
        (page('["<meta charset=cp1251>é"]'.encode(), "application/json"), '["<meta charset=cp1251>é"]'),
        (page("café".encode(), "text/plain; charset=nonsense"), "café"),
        (page("café".encode(), "text/plain; charset=base64"), "café"),
        (page("café".encode(), "text/plain; charset=iso-8859-1"), "café"),
        (page("“Tea” £5".encode("cp1252"), "text/plain; charset=iso-8859-1"), "“Tea” £5"),
        (page("é, ü ".encode() + b"\xff", "text/plain"), "é, ü \ufffd"),
        (page(gzip.compress(b"<p>Hi"), Content_Encoding="gzip"), "Hi"),
    ],
)
def test_replies_become_text(reply, text):
    assert fetch(reply) == text


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (page(b"x" * 1001), "limit of 1,000"),
        (page(gzip.compress(b"x" * 100_000), Content_Encoding="gzip"), "limit of 1,000"),
        (page(gzip.compress(b"hello")[:-9], Content_Encoding="gzip"), "cannot be unpacked"),
        (page(b"%PDF", "application/pdf"), "not text"),
        (page(bytes(range(256)), "text/plain"), "not text"),
        (page(b"", status=404), "HTTP 404"),
        (page(b"", status=302, Location="/again"), "more than 5"),
        (page(b"", status=302, Location="file:///nothing"), "not a web address"),
    ],
)
def test_bad_replies_are_explained(reply, problem):
    with pytest.raises((ValueError, ConnectionError), match=problem):
        fetch(reply, FetchPage(allow_private=True, max_bytes=1000))


def test_a_silent_server_times_out():
    with pytest.raises(TimeoutError, match="in time"):
        fetch(None, FetchPage(allow_private=True, timeout=0.05))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_is_refused_by_default(host):
    seen = []
    with pytest.raises(PermissionError, match="allow_private"):
        fetch(page(b"Hi"), FetchPage(), host, seen)
    assert seen == []


def test_a_redirect_is_checked_too():
    class OneAddress(FetchPage):
        def _allows(self, address):
            return address == ip_address("127.0.0.1")

    try:
        other = socket.create_server(("127.0.0.2", 0))
    except OSError:
        pytest.skip("there is only one loopback address")
    with other:
        other.setblocking(False)
        with pytest.raises(PermissionError, match=r"127\.0\.0\.2"):
            fetch(page(b"", status=302, Location=f"http://127.0.0.2:{other.getsockname()[1]}"), OneAddress())
        with pytest.raises(BlockingIOError):
            other.accept()


def test_a_name_is_looked_up_once(monkeypatch):
    asked, seen, real = [], [], socket.getaddrinfo

    def look_up(host, *more, **options):
        asked.append(host)
        return real("127.0.0.1", *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    assert fetch(page(b"Hi"), host="site.test", seen=seen) == "Hi"
    assert asked.count("site.test") == 1
    assert seen == ["site.test"]


def test_a_fixed_page_takes_no_arguments():
    async def handle(request):
        return web.Response(text=request.path)

    async def main():
        async with RawTestServer(handle) as server:
            tool = FetchPage(str(server.make_url("/news")), allow_private=True)
            assert not tool._spec().parameters.get("properties")
            return await tool.arun()

    assert asyncio.run(main()) == "/news"
