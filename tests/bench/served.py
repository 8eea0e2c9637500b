"""`unbraid serve`, or `net run`, as a separate process on loopback."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from servers import Server, wait_for


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class Served(Server):
    def __init__(
        self, binary: str | Path, *arguments: str | Path, command: str = "serve", **options: Any
    ) -> None:
        super().__init__([binary, *command.split(), "--bind-port=0", *arguments], **options)
        found = wait_for("the server", lambda: re.search(r"http://.*:(\d+)|error: .*", self.log))
        assert found[1], found[0]
        self.http_port = int(found[1])
        self.url = f"http://127.0.0.1:{self.http_port}"

    def request(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        connection = HTTPConnection("127.0.0.1", self.http_port, timeout=120)
        try:
            connection.request(method, path, body, dict(headers or {}))
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def api(self, route: str, **parameters: object) -> Reply:
        return self.request("GET", f"/api/{route}?{urlencode(parameters, doseq=True)}")

    def total(self, query: str, rank: int = 1) -> int:
        return int(self.api("search", q=query, rank=rank, limit=0).json["total"])

    def post(self, events: object, kind: str = "application/json", **headers: str) -> Reply:
        """Bytes are sent as they are, and anything else as JSON."""
        body = events if isinstance(events, bytes) else json.dumps(events).encode()
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.request("POST", "/api/events", body, {"Content-Type": kind, **named})

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024
