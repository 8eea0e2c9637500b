import functools
import json
import os
import subprocess

import pytest
from seaweed import s3_server as s3_server

from harness import SHARED
from served import Served


@pytest.fixture(scope="session")
def logs():
    folder = SHARED / "logs"
    assert folder.is_dir(), f"{folder} is missing: see docs/testing.md"
    return folder


@pytest.fixture(scope="session")
def unbraid():
    """Run a command and return its JSON."""

    def run(*arguments):
        command = [os.environ["UNBRAID_BINARY"], *map(str, arguments), "--format=json"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    return run


@pytest.fixture(scope="session")
def rules(unbraid):
    return functools.partial(unbraid, "rules")


@pytest.fixture
def serve():
    """Start `unbraid serve`. It is killed when the test ends."""
    started = []

    def start(*arguments, **options):
        started.append(Served(os.environ["UNBRAID_BINARY"], *arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.stop()
