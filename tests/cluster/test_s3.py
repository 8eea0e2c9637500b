"""Logs and results on a real S3 server, SeaweedFS, on loopback."""

import contextlib
import gzip
import http.server
import socket
import socketserver
import threading
from pathlib import Path

import pyarrow.fs
from seaweed import KEY, SECRET, environment, put
from support import BINARY, EXAMPLE, finish, message, rules, start, stored, succeeds

from servers import Cluster


def listing(s3, folder):
    found = s3.get_file_info(pyarrow.fs.FileSelector(folder, recursive=True, allow_not_found=True))
    return sorted(it.path.removeprefix(f"{folder}/") for it in found if it.is_file)


def test_objects_folders_and_patterns(s3_server):
    port, s3 = s3_server
    header, *lines = EXAMPLE.read_bytes().splitlines(keepends=True)
    put(s3, "logs/parts/day=1/a b.csv", header + b"".join(lines[:500]))
    put(s3, "logs/parts/day=2/a b.csv", header + b"".join(lines[500:]))
    put(s3, "logs/parts/_SUCCESS", b"")
    put(s3, "logs/parts/_temporary/0.csv", header + lines[0])
    for url in (
        "s3://logs/one.csv",
        "s3a://logs/parts/",
        "s3://logs/parts/*/*.csv",
        "s3://logs/pa*",
    ):
        assert rules(url, env=environment(port)) == rules(EXAMPLE), url
    put(s3, "logs/odd[1].gz", gzip.compress(EXAMPLE.read_bytes()))
    assert rules("s3://logs/odd[1].gz", env=environment(port)) == rules(EXAMPLE)
    table = "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 's3://logs/parts/*/*.csv'"
    for sql in (f"{table}; SELECT count(*) n FROM t", "SELECT count(*) n FROM 's3://logs/o*.csv'"):
        assert succeeds("sql", "--format=csv", "-c", sql, env=environment(port)) == "n\n1153\n"
    assert "no such file" in message(start("rules", "s3://logs/none.csv", env=environment(port)))


def test_a_result_replaces_an_earlier_one_and_nothing_else(s3_server, tmp_path):
    port, s3 = s3_server
    for partitions in (3, 1):
        flags = ["--out=s3://logs/result", f"--partitions={partitions}"]
        succeeds("rules", EXAMPLE, *flags, env=environment(port))
    written = ["_SUCCESS", "_unbraid.json", "instances/part-00000.parquet", "rules.parquet"]
    assert listing(s3, "logs/result") == written
    succeeds("rules", EXAMPLE, "--out", tmp_path / "local")
    assert stored("logs/result", s3) == stored(tmp_path / "local")

    put(s3, "logs/result/_temporary/lock", b"")
    error = message(start("rules", EXAMPLE, "--out=s3://logs/result", env=environment(port)))
    assert error.endswith("another run is writing to it")
    s3.delete_file("logs/result/_temporary/lock")
    put(s3, "logs/result/notes.txt", b"mine")
    assert "notes.txt" in message(
        start("rules", EXAMPLE, "--out=s3://logs/result", env=environment(port))
    )
    assert listing(s3, "logs/result") == sorted([*written, "notes.txt"])
    error = message(start("rules", EXAMPLE, "--out=s3://logs/one.csv", env=environment(port)))
    assert error.endswith("it is a file, and a result is a folder")


def test_labels_go_through_s3(s3_server, tmp_path):
    port, s3 = s3_server
    put(s3, "logs/log.gz", gzip.compress(EXAMPLE.read_bytes()))
    succeeds("label", EXAMPLE, "--rule=order_id", "--out", tmp_path / "local.xes")
    with Cluster(BINARY, tmp_path, env=environment(port)) as cluster:
        cluster.add_executor()
        for out, where in (
            ("a.xes", []),
            ("b", ["--scheduler", cluster.url, "--work-dir=s3://logs/stage"]),
        ):
            flags = ["--rule=order_id", f"--out=s3://logs/cases/{out}", *where]
            succeeds("label", "s3://logs/log.gz", *flags, env=environment(port))
    assert listing(s3, "logs/cases") == [
        "a.xes",
        "b/_SUCCESS",
        "b/_unbraid.json",
        "b/part-00000.parquet",
    ]
    assert s3.open_input_file("logs/cases/a.xes").read() == (tmp_path / "local.xes").read_bytes()
    assert listing(s3, "logs/stage") == []


def test_a_cluster_reads_and_writes_s3_and_shows_no_credential(s3_server, tmp_path):
    port, s3 = s3_server
    env = environment(port, UNBRAID_LOG="debug")
    succeeds("rules", EXAMPLE, "--out", tmp_path / "local")
    with Cluster(BINARY, tmp_path, env=env) as cluster:
        executor = cluster.add_executor()
        where = ["--scheduler", cluster.url]
        table = "CREATE EXTERNAL TABLE log STORED AS CSV LOCATION 's3a://logs/one.csv'"
        sql = f"{table}; SELECT count(*) AS n FROM correlation_rules('log')"
        shown = []
        for command in (
            ["rules", "s3://logs/one.csv", "--out=s3a://logs/spread", "--explain"],
            ["sql", "--format=csv", "--work-dir=s3://logs/work", "-c", sql.replace("s3a:", "s3:")],
            ["sql", "--format=csv", "--work-dir=s3://logs/work", "-c", sql],
        ):
            status, out, err = finish(start(*command, *where, env=env))
            assert status == 0 and (command[0] == "rules" or out == "n\n5\n"), err
            shown += [out, err]
        for job in cluster.api("jobs"):
            shown += [
                str(cluster.api(f"job/{job['job_id']}{page}"))
                for page in ("", "/config", "/stages")
            ]
        shown += [cluster.scheduler.log, executor.log]
    assert stored("logs/spread", s3) == stored(tmp_path / "local")
    assert listing(s3, "logs/work") == []
    shown.append(
        message(
            start(
                "rules", "s3://logs/one.csv", env=environment(port, AWS_SECRET_ACCESS_KEY="wrong")
            )
        )
    )
    assert "SignatureDoesNotMatch" in shown[-1]
    shown.append(message(start("rules", f"s3://{KEY}:{SECRET}@logs/one.csv", env=env)))
    assert not any(word in text for text in shown for word in (KEY, SECRET))


def test_mistakes_in_the_environment(s3_server):
    for changes, cause in [
        ({"AWS_ACCESS_KEY_ID": ""}, "set AWS_ACCESS_KEY_ID"),
        ({"AWS_ENDPOINT_URL": f"127.0.0.1:{s3_server[0]}"}, "AWS_ENDPOINT_URL must be a URL"),
        ({"AWS_SESSION_TOKEN": "a\nb"}, "AWS_SESSION_TOKEN holds a control character"),
    ]:
        env = environment(s3_server[0], **changes)
        assert cause in message(start("rules", "s3://logs/one.csv", env=env))
    assert rules("s3://logs/one.csv", env=environment(s3_server[0], AWS_ACCESS_KEY_ID=f"{KEY}\r"))
    copy = "COPY (SELECT 1) TO 's3://logs/x.csv' OPTIONS ('aws.region' 'eu-west-1')"
    assert "takes no options" in message(start("sql", "-c", copy, env=environment(s3_server[0])))


class Refusal(http.server.BaseHTTPRequestHandler):
    """Quotes the credentials, as Amazon does. It is a proxy too, so that it sees where else a
    request would have gone."""

    def do_GET(self):
        self.server.requests.append(self.command)
        body = f"<Error><Code>ExpiredToken</Code><Token-0>{SECRET}</Token-0>{KEY}</Error>".encode()
        self.send_response(400)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_HEAD = do_CONNECT = do_GET


def test_a_refusal_shows_its_code_and_nothing_else(s3_server, tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refusal) as mock:
        mock.requests, port = [], mock.server_address[1]
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        proxy = {
            "HTTPS_PROXY": f"http://127.0.0.1:{port}",
            "https_proxy": f"http://127.0.0.1:{port}",
        }
        refused = environment(port, AWS_REGION="", UNBRAID_LOG="debug", **proxy)
        shown = [
            message(start("sql", "-c", sql, env=refused))
            for sql in (
                "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 's3://logs/parts/'",
                "SELECT * FROM 's3://logs/parts/'",
            )
        ]
        with Cluster(BINARY, tmp_path, env=refused) as cluster:
            executor = cluster.add_executor()
            query = ["-c", "SELECT system, count(*) FROM 's3://logs/one.csv' GROUP BY 1"]
            shown.append(
                message(
                    start("sql", "--scheduler", cluster.url, *query, env=environment(s3_server[0]))
                )
            )
            shown += [str(cluster.api("jobs")), executor.log]
        mock.shutdown()
    for text in shown:
        assert "ExpiredToken" in text and KEY not in text and SECRET not in text
    assert "CONNECT" not in mock.requests


class Relay(socketserver.ThreadingTCPServer):
    """Relays to a port, notes each request, and cuts the next `cuts` long replies."""

    daemon_threads = True

    def __init__(self, port):
        self.target, self.cuts, self.requests = port, 0, []
        super().__init__(("127.0.0.1", 0), None)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, client, _):
        def upstream():
            with contextlib.suppress(OSError):
                while data := client.recv(1 << 16):
                    self.requests.append(data.split(b" HTTP/")[0][:200])
                    target.sendall(data)

        with (
            socket.create_connection(("127.0.0.1", self.target)) as target,
            contextlib.suppress(OSError),
        ):
            threading.Thread(target=upstream, daemon=True).start()
            sent = 0
            while data := target.recv(1 << 14):
                sent = len(data) if data.startswith(b"HTTP/") else sent + len(data)
                if sent > 200_000 and self.cuts > 0:
                    self.cuts -= 1
                    return
                client.sendall(data)


def test_an_error_in_mid_read_gives_the_answer_or_a_clear_error(s3_server, slow_log, tmp_path):
    port, s3 = s3_server
    log, expected = slow_log
    put(s3, "logs/slow.csv", Path(log).read_bytes())
    with (
        Relay(port) as relay,
        Cluster(BINARY, tmp_path, env=environment(relay.server_address[1])) as cluster,
    ):
        cluster.add_executor()
        flags = ["s3://logs/slow.csv", "--scheduler", cluster.url]
        relay.cuts = 3
        assert rules(*flags, env=environment(port)) == expected[0]
        assert relay.cuts == 0
        relay.cuts = 10**6
        assert message(start("rules", *flags, env=environment(port))).startswith(
            "error: s3://logs/slow.csv: "
        )
        relay.shutdown()


def test_success_is_written_last(s3_server):
    with Relay(s3_server[0]) as relay:
        for _ in range(2):
            relay.requests.clear()
            succeeds(
                "rules",
                EXAMPLE,
                "--out=s3://logs/ordered",
                env=environment(relay.server_address[1]),
            )
        relay.shutdown()
    puts = [
        it
        for it in relay.requests
        if it.startswith(b"PUT /logs/ordered/") and b"_temporary" not in it
    ]
    assert len(puts) > 3 and puts[-1] == b"PUT /logs/ordered/_SUCCESS"


def test_folder_markers_are_no_files_and_a_stalled_reply_is_asked_for_again():
    """The server lists markers as Amazon's does, and answers its first GET of the log too late."""
    log, stalled = EXAMPLE.read_bytes(), threading.Event()
    sizes = {"in/": 0, "in/2024.03/": 0, "in/2024.03/a.csv": len(log), "in/empty/": 0}

    class Bucket(http.server.BaseHTTPRequestHandler):
        def answer(self, status, body, **headers):
            self.send_response(status)
            self.send_header("Last-Modified", "Mon, 04 Mar 2024 08:00:00 GMT")
            for name, value in ({"Content-Length": len(body), "ETag": '"1"'} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def do_HEAD(self):
            self.answer(*((200, log) if self.path.endswith("/a.csv") else (404, b"")))

        def do_GET(self):
            if "list-type" in self.path:
                date = "<LastModified>2024-03-04T08:00:00Z</LastModified>"
                entry = "<Contents><Key>{}</Key><Size>{}</Size>{}</Contents>"
                entries = (entry.format(key, size, date) for key, size in sizes.items())
                return self.answer(200, f"<R>{''.join(entries)}</R>".encode())
            if not stalled.is_set():
                stalled.set()
                # It returns when the client has given up.
                return self.rfile.read(1)
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            place = {"Content-Range": f"bytes {first}-{last}/{len(log)}"}
            return self.answer(206, log[first : last + 1], **place)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert rules("s3://logs/in/", env=environment(server.server_port)) == rules(EXAMPLE)
        finally:
            server.shutdown()
    assert stalled.is_set()
