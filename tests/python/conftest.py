import pandas
import pytest

from harness import ROOT


@pytest.fixture
def example():
    return ROOT / "examples/order-to-cash.csv"


@pytest.fixture
def events(example):
    return pandas.read_csv(example, dtype=str)


@pytest.fixture
def command(unbraid):
    """Runs the binary. The fixture's own name is that of the package."""
    return unbraid


@pytest.fixture
def expected(command, example, tmp_path):
    """The case ids that the command gives the example."""
    command("label", example, "--out", tmp_path / "expected.csv")
    return list(pandas.read_csv(tmp_path / "expected.csv").case_id)
