import json
import os
import subprocess

import pytest
from brokers import Rabbit

SETS = """
id = "n"
types.End = ["status"]
sets.Order = "order"
"""


@pytest.fixture
def binary():
    return os.environ["UNBRAID_BINARY"]


@pytest.fixture
def cloud(tmp_path):
    return tmp_path / "cloud"


@pytest.fixture
def sets(tmp_path):
    (tmp_path / "sets.toml").write_text(SETS)
    return f"--sets={tmp_path / 'sets.toml'}"


@pytest.fixture
def exported(binary, cloud):
    """The events of the index, by a process of its own."""

    def export():
        text = subprocess.run([binary, "export", cloud], check=True, capture_output=True).stdout
        return [json.loads(line) for line in text.splitlines()]

    return export


@pytest.fixture
def rejects(cloud):
    return lambda: [json.loads(it) for it in (cloud / "rejects.jsonl").read_text().splitlines()]


@pytest.fixture(scope="session")
def rabbit(tmp_path_factory):
    rabbit = Rabbit(tmp_path_factory.mktemp("rabbit"))
    yield rabbit
    rabbit.stop()
    rabbit.mapper.stop()
