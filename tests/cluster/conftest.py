import pytest
from support import BINARY, stored, succeeds

import make_log
from servers import Cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two executors, for tests that do them no harm."""
    with Cluster(BINARY, tmp_path_factory.mktemp("shuffle")) as cluster:
        cluster.add_executor()
        cluster.add_executor()
        yield cluster


@pytest.fixture
def bare_cluster(tmp_path_factory):
    """A scheduler with no executors yet."""
    with Cluster(BINARY, tmp_path_factory.mktemp("shuffle")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def slow_log(tmp_path_factory):
    """A log on which every task takes a while, and its result from an embedded run."""
    folder = tmp_path_factory.mktemp("slow")
    make_log.write("dense", folder / "log.csv", events=80_000, attributes=18)
    succeeds("rules", folder / "log.csv", "--out", folder / "expected")
    return folder / "log.csv", stored(folder / "expected")
