"""`unbraid rules` on public logs and on the benchmark's logs, against independent answers."""

import csv
import datetime
import decimal
from collections import defaultdict

import duckdb
import pyarrow as pa
import pyarrow.parquet
import pytest

import make_log
import peer
from bench import figures


def pairs(answer, kind):
    return [(rule["left"], rule["right"]) for rule in answer["rules"] if rule["kind"] == kind]


def groups(labelled):
    members = defaultdict(list)
    for label, event in labelled:
        members[label].append(event)
    return sorted(map(sorted, members.values()))


def stored_instances(folder, rule):
    table = pyarrow.parquet.read_table(folder / "instances", filters=[("rule", "=", rule)])
    return groups(zip(table["instance"].to_pylist(), table["event"].to_pylist(), strict=True))


def true_cases(log, column, separator=","):
    with log.open(newline="") as file:
        rows = csv.DictReader(file, delimiter=separator)
        return groups((row[column], event) for event, row in enumerate(rows))


def test_table_1(rules, logs):
    def found(alpha):
        return rules(logs / "table1.csv", "--ignore=A5", "--beta=1", f"--alpha={alpha}")

    references = [("A1", "A2"), ("A1", "A3"), ("A2", "A3"), ("A3", "A4")]
    assert pairs(found(0.3), "reference") == references
    assert [(rule["rule"], rule["value_ratio"]) for rule in found(0.7)["rules"]] == [("A1", 3 / 4)]
    rule = next(rule for rule in found(0.3)["rules"] if rule["rule"] == "A1 = A2")
    assert (rule["value_ratio"], rule["instances"], rule["pi_ratio"]) == (2 / 3, 1, 1 / 4)


def test_scm_equals_the_peer(rules, logs):
    answer = rules(logs / "scm.csv", "--null=Nu")
    assert len(answer["rules"]) == 13
    assert figures(answer) == peer.discover(str(logs / "scm.csv"), 0.01, 0.5, ["", "Nu"])


@pytest.mark.parametrize("name", ["receipt.csv", "mobis_snippet.csv"])
def test_public_log_equals_the_peer(rules, logs, name):
    assert figures(rules(logs / name)) == peer.discover(str(logs / name), 0.01, 0.5, [""])


def test_sepsis_differs_from_the_peer_only_where_point_zero_is_dropped(rules, logs):
    answer = figures(rules(logs / "sepsis.csv"))
    assert ("Age", "CRP") in pairs(answer, "reference")
    expected = peer.discover(str(logs / "sepsis.csv"), 0.01, 0.5, [""])
    for it in (answer, expected):
        it["rules"] = [rule for rule in it["rules"] if "CRP" not in (rule["left"], rule["right"])]
    assert answer == expected


@pytest.mark.parametrize("extension", ["parquet", "csv"])
@pytest.mark.parametrize("kind", make_log.KINDS)
def test_generated_log_equals_the_peer(rules, logs, tmp_path, kind, extension):
    log = tmp_path / f"log.{extension}"
    make_log.write(kind, log, events=20_000 if kind == "dense" else 130_000)
    answer = rules(log, "--partitions=3")
    assert figures(answer) == peer.discover(str(log), 0.01, 0.5, [""])
    assert answer["rules"]
    if kind == "dense":
        assert answer["stats"]["partitioner"] == "metis"


def test_nezha_instances_are_its_traces(rules, logs, tmp_path):
    log = logs / "nezha_trainticket_trace.csv"
    answer = rules(log, "--ignore=TraceID", "--out", tmp_path / "out")
    assert ("SpanID", "ParentID") in pairs(answer, "reference")
    instances = stored_instances(tmp_path / "out", "SpanID = ParentID")
    assert len(instances) == 71
    assert instances == true_cases(log, "TraceID")


def test_sepsis_keeps_the_case_named_na(rules, logs, tmp_path):
    rules(logs / "sepsis.csv", "--columns=Case ID", "--out", tmp_path / "out")
    instances = stored_instances(tmp_path / "out", '"Case ID"')
    assert len(instances) == 1050
    assert instances == true_cases(logs / "sepsis.csv", "Case ID", ";")


def test_receipt_has_the_same_cases_as_parquet_and_csv(rules, logs, tmp_path):
    rules(logs / "receipt.parquet", "--out", tmp_path / "out")
    instances = stored_instances(tmp_path / "out", "case:concept:name")
    assert len(instances) == 1434
    assert instances == true_cases(logs / "receipt.csv", "case:concept:name")


def test_types_that_other_writers_store(rules, tmp_path):
    late = datetime.datetime(9999, 12, 31)
    table = {
        "flag": pa.array([True, True]).dictionary_encode(),
        "price": pa.array([decimal.Decimal("7.50")] * 2).dictionary_encode(),
        "int96": [late, late],
        "text": ["9999-12-31T00:00:00Z", "7.5"],
    }
    pyarrow.parquet.write_table(
        pa.table(table), tmp_path / "a.parquet", use_deprecated_int96_timestamps=True
    )
    query = "SELECT 'infinity'::date AS never, to_months(i) AS gap FROM range(2) t(i)"
    duckdb.sql(query).write_parquet(str(tmp_path / "b.parquet"))
    found = [rule["rule"] for rule in rules(tmp_path)["rules"]]
    assert found == ["flag", "price", "int96", "never", "price = text", "int96 = text"]
