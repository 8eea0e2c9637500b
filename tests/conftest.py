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
def rules():
    """Run `unbraid rules` and return its JSON."""

    def run(*arguments):
        command = [os.environ["UNBRAID_BINARY"], "rules", "--format=json", *map(str, arguments)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    return run
