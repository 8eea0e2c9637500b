"""A scheduler and executors as separate processes on loopback."""

import json
import re
import signal
import socket
import subprocess
import threading
import time
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

T = TypeVar("T")
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_for(what: str, probe: Callable[[], T | None], seconds: float = 30) -> T:
    """The first true result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)
    return result


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [it.getsockname()[1] for it in sockets]
    for it in sockets:
        it.close()
    return ports


def get(port: int, path: str) -> str:
    with DIRECT.open(f"http://127.0.0.1:{port}{path}", timeout=10) as reply:
        return str(reply.read().decode())


class Server:
    """A process whose log is kept. `on_line` sees each line as it is written."""

    def __init__(self, command: Sequence[str | Path], **options: Any) -> None:
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
        self.lines: list[str] = []
        self.on_line: Callable[[str], None] = lambda _: None
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in lines:
                self.lines.append(line)
                self.on_line(line)

    @property
    def log(self) -> str:
        return "".join(self.lines)

    def port(self, name: str) -> int:
        pattern = re.compile(f"{name} listening on .*:(\\d+)")
        return int(wait_for(f"the {name} port", lambda: pattern.search(self.log))[1])

    def get(self, path: str) -> str:
        return get(self.port("health checks"), path)

    def metric(self, name: str) -> float:
        return float(re.findall(f"^{name} (.*)$", self.get("/metrics"), re.MULTILINE)[0])

    def is_ready(self) -> bool:
        try:
            return self.get("/readyz") == "ready\n"
        except OSError:
            return False

    def stop(self, how: signal.Signals = signal.SIGKILL) -> int:
        self.process.send_signal(how)
        status = self.process.wait(15)
        self.reader.join()
        return status


class Cluster:
    """Each executor has one core, and keeps its shuffled data in `folder`."""

    def __init__(self, binary: Path, folder: Path, flags: Sequence[str] = (), **options: Any):
        self.binary, self.folder, self.flags, self.options = binary, folder, flags, options
        self.executors: list[Server] = []
        self.scheduler = self.start_scheduler(0)
        self.port = self.scheduler.port("scheduler")
        self.url = f"df://127.0.0.1:{self.port}"

    def start_scheduler(self, port: int) -> Server:
        flags = [f"--bind-port={port}", "--bind-health-port=0", "--keep-jobs=10s", *self.flags]
        return Server([self.binary, "scheduler", *flags], **self.options)

    def add_executor(
        self, hidden: Path | None = None, flags: Sequence[str] = (), **options: Any
    ) -> Server:
        """It sees an empty file system in place of the folder `hidden`."""
        hide = ["sh", "-c", f'mount -t tmpfs none "{hidden}" && exec "$@"', "sh"]
        prefix = ["unshare", "--map-root-user", "--mount", *hide] if hidden else []
        flags = [
            f"--scheduler={self.url}",
            "--bind-health-port=0",
            "--cores=1",
            *flags,
            *self.flags,
        ]
        command = [*prefix, str(self.binary), "executor", *flags, f"--shuffle-dir={self.folder}"]
        executor = Server(command, **(self.options | options))
        self.executors.append(executor)
        wait_for("an executor to join", executor.is_ready)
        return executor

    def api(self, path: str) -> Any:
        return json.loads(get(self.port, f"/api/{path}"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for server in [*self.executors, self.scheduler]:
            server.stop()
