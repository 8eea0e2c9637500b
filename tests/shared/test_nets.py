"""Nets of the Model Checking Contest, against their published answers."""

import csv

import pytest

NETS = [
    "Angiogenesis-PT-01",
    "Dekker-PT-010",
    "DoubleExponent-PT-003",
    "DrinkVendingMachine-PT-02",
    "Kanban-PT-00005",
    "Philosophers-PT-000010",
    "SwimmingPool-PT-01",
]


@pytest.mark.parametrize("name", NETS)
def test_it_gives_the_published_answers(logs, unbraid, name):
    folder = logs.parent / "nets"
    rows = csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t")
    expected = {row.pop("file"): row for row in rows}[f"{name}.pnml"]
    report = unbraid("net", "verify", folder / f"{name}.pnml")
    assert {key: str(report[key]).lower() for key in expected} == expected
    assert report["verdict"] == "passed"
