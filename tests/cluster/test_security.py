"""Who can connect."""

import socket
import ssl
import subprocess

import pytest
from support import BINARY, EXAMPLE, message, rules, start

from servers import Cluster, get


def identity(folder):
    """The flags for a new authority and a certificate from it, made as docs/cluster.md says."""
    folder.mkdir()
    common = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365"
    for rest in (
        "-subj /CN=unbraid-ca -keyout ca.key -out ca.crt",
        "-subj /CN=unbraid -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key"
        " -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:unbraid",
    ):
        subprocess.run(f"{common} {rest}".split(), cwd=folder, check=True, capture_output=True)
    names = {"ca": "ca.crt", "cert": "tls.crt", "key": "tls.key"}
    return [f"--tls-{flag}={folder / name}" for flag, name in names.items()] + [
        "--tls-name=unbraid"
    ]


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    ours = identity(folder / "ours")
    with Cluster(BINARY, folder, ours) as cluster:
        cluster.add_executor()
        cluster.add_executor()
        yield cluster, ours, identity(folder / "theirs")


def test_a_job_runs_over_mutual_tls(secured, slow_log):
    cluster, ours, _ = secured
    assert rules(slow_log[0], "--scheduler", cluster.url, *ours) == slow_log[1][0]
    assert all(it.metric("unbraid_tasks_total") > 0 for it in cluster.executors)


def test_a_client_without_a_valid_certificate_is_refused(secured):
    cluster, ours, theirs = secured
    submitted = cluster.scheduler.metric("job_submitted_total")
    for flags, hint in [
        ([], "give --tls-ca"),
        ([ours[0], *theirs[1:]], "accept the other's certificate"),
        ([theirs[0], *ours[1:]], "invalid peer certificate"),
        (ours[:3], "not valid for name"),
    ]:
        error = message(start("rules", EXAMPLE, "--scheduler", cluster.url, *flags))
        assert error.startswith("error: cannot reach the scheduler") and hint in error
    assert cluster.scheduler.metric("job_submitted_total") == submitted


def test_every_port_that_does_work_needs_a_certificate(secured):
    cluster, ours, _ = secured
    executor = cluster.executors[0]
    context = ssl.create_default_context(cafile=ours[0].split("=")[1])
    for port in (cluster.port, executor.port("executor"), executor.port("executor control")):
        connection = socket.create_connection(("127.0.0.1", port), timeout=10)
        with (
            pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"),
            context.wrap_socket(connection, server_hostname="unbraid") as tls,
        ):
            tls.recv(1)
    with pytest.raises(OSError, match="404"):
        get(cluster.scheduler.port("health checks"), "/api/jobs")


def test_servers_stay_on_loopback_unless_protected(cluster):
    for server in (cluster.scheduler, *cluster.executors):
        assert server.log.count("listening on 127.0.0.1:") == server.log.count("listening on") > 0
    for command in (["scheduler"], ["executor", "--scheduler", cluster.url]):
        assert "--insecure" in message(start(*command, "--bind-host=0.0.0.0"), status=2)


def test_a_bad_key_or_a_busy_port_is_named(cluster, tmp_path):
    flags = identity(tmp_path / "tls")
    (tmp_path / "tls" / "tls.key").write_text("not a key")
    assert "not usable" in message(start("scheduler", *flags))
    (tmp_path / "tls" / "tls.key").unlink()
    assert "tls.key: no such file" in message(start("scheduler", *flags))
    assert "cannot listen on" in message(start("scheduler", "--bind-port", cluster.port))
