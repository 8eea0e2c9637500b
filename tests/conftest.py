import functools
import json
import os
import subprocess

import pytest

from make_log import SHARED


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
