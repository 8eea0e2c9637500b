"""Clients that are slow, greedy or gone must not hold up the others."""

import json
import random
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPConnection, HTTPResponse
from itertools import product
from pathlib import Path
from urllib.parse import urlencode

import pytest

from servers import wait_for

HEAVY = " ".join(f"*{a}{b}*" for a, b in product("0123456789abcdef", repeat=2))
PING = {"type": "ping", "time": "2024-03-01T00:00:00Z", "word": "needle"}
NET = """
CREATE INPUT ping(word TEXT); CREATE OUTPUT pong LIKE ping;
CREATE AGENT echo TRANSLATE ping EMIT pong(word);
"""
POST = "POST /api/events HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
# An answer that takes longer was held up. No stall of these tests would end by itself so soon.
PATIENCE = 8


def ask(server, method, path, body=None):
    connection = HTTPConnection("127.0.0.1", server.http_port, timeout=PATIENCE)
    connection.request(method, path, body, {"Content-Type": "application/json"})
    with connection.getresponse() as reply:
        return reply.status, json.load(reply)


def check_ordinary_requests(server):
    status, receipt = ask(server, "POST", "/api/events", json.dumps(PING))
    assert (status, receipt["stored"]) == (200, 1)
    if "serving" in server.log:
        status, found = ask(server, "GET", "/api/search?q=needle")
        assert (status, found["total"] > 0) == (200, True)


def status_on(connection):
    reply = HTTPResponse(connection)
    reply.begin()
    return reply.status


def cpu_ticks(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rsplit(")")[1].split()
    return int(fields[11]) + int(fields[12])


@pytest.fixture
def send():
    """Open a connection, send some text, and leave it open."""
    with ExitStack() as stack:

        def open_and_send(server, text):
            address = ("127.0.0.1", server.http_port)
            connection = stack.enter_context(socket.create_connection(address, timeout=30))
            connection.sendall(text.encode())
            return connection

        yield open_and_send


@pytest.fixture(params=["serve", "net"])
def server(request, serve, cloud, sets, tmp_path):
    if request.param == "serve":
        return serve(cloud, sets)
    (tmp_path / "echo.net").write_text(NET)
    return serve("echo.net", "--out=out.jsonl", "--idle=never", command="net run", cwd=tmp_path)


@pytest.fixture
def wordy(serve, cloud, sets):
    """A server with so many different words that the heavy query takes long."""

    def start(*flags):
        server, chance = serve(cloud, sets, *flags), random.Random(1)
        texts = (chance.randbytes(2400).hex(" ", 12) for _ in range(1000))
        assert server.post([{"text": text} for text in texts]).status == 200
        return server

    return start


def heavy_search(path="/api/search"):
    return f"GET {path}?{urlencode({'q': HEAVY})} HTTP/1.1\r\nHost: localhost\r\n\r\n"


def test_a_search_stops_when_its_client_leaves(wordy, send):
    server = wordy()
    before = cpu_ticks(server)
    searches = [send(server, heavy_search(path)) for path in ("/", "/api/search") * 2]
    wait_for("the searches to run", lambda: cpu_ticks(server) > before + 50)
    for connection in searches:
        connection.close()
    check_ordinary_requests(server)

    def is_idle():
        before = cpu_ticks(server)
        time.sleep(0.5)
        return cpu_ticks(server) - before < 3

    wait_for("the searches to stop", is_idle, PATIENCE)


def test_heavy_searches_starve_nobody(wordy, send):
    server = wordy()
    searches = [send(server, heavy_search()) for _ in range(100)]
    for _ in range(4):
        check_ordinary_requests(server)
        time.sleep(0.5)
    # Only a few may go on for long, and the others are told so.
    answered, _, _ = select.select(searches, [], [], PATIENCE)
    assert {status_on(connection) for connection in answered} == {503}


def test_a_search_has_a_time_limit(wordy):
    status, answer = ask(wordy("--search-timeout=1s"), "GET", f"/?{urlencode({'q': HEAVY})}")
    assert (status, "longer than the limit of 1s" in answer["error"]) == (422, True)


def test_unfinished_requests_block_nobody_and_are_ended(server, send):
    bodies = [send(server, f"{POST}Content-Length: {16 << 20}\r\n\r\n[") for _ in range(4)]
    bodies += [send(server, f"{POST}Transfer-Encoding: chunked\r\n\r\n1\r\n[\r\n") for _ in "abcd"]
    heads = [send(server, POST), send(server, "")]
    check_ordinary_requests(server)
    assert ask(server, "POST", "/api/events", json.dumps(PING) + " " * (8 << 20))[0] == 200
    assert [connection.recv(100) for connection in heads] == [b"", b""]
    assert [status_on(connection) for connection in bodies] == [408] * 8


def test_more_half_sent_headers_than_the_limit_block_nobody(server, send):
    heads = [send(server, POST) for _ in range(600)]
    check_ordinary_requests(server)
    assert len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())) < len(heads)


def test_large_bodies_that_fill_their_memory_block_no_small_one(server, send):
    almost_whole = f"{POST}Content-Length: {16 << 20}\r\n\r\n" + " " * ((16 << 20) - 1)
    # Several bodies may find the memory full at once, and all give theirs back. More fill it again.
    for bodies in (17, 2, 2) * 3:
        with ThreadPoolExecutor(bodies) as pool:
            list(pool.map(lambda _: send(server, almost_whole), range(bodies)))
        check_ordinary_requests(server)
        status, answer = ask(server, "POST", "/api/events", " " * (16 << 20))
        # A body that finds room is read, and then rejected, since it has no event.
        if status != 422:
            break
    assert status == 503
    assert "too many large requests" in answer["error"]


LONG_NAME = "n" * 4000


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ('{"a":1}\n' * 2_000_000, "200000 events"),
        ("[" + "1," * 200_000 + "1]", "200000 events"),
        ("<a/>" * 200_001, "200000 events"),
        (json.dumps({LONG_NAME: [1] * 40_000}), "128 MiB of names and values"),
        (f"<a><{LONG_NAME}>{'<b>1</b>' * 40_000}</{LONG_NAME}></a>", "128 MiB of names and values"),
    ],
    ids=["lines", "array", "elements", "list", "children"],
)
def test_a_message_that_would_fill_the_memory_is_rejected_whole(server, body, limit):
    with ThreadPoolExecutor() as pool:
        posting = pool.submit(server.post, body.encode())
        check_ordinary_requests(server)
        reply = posting.result()
    (rejection,) = reply.json["rejected"]
    assert (reply.status, f"more than {limit}" in rejection["reason"]) == (422, True)
