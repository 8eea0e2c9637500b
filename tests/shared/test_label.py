"""`unbraid label` and `evaluate` on the public logs, and their output in pm4py."""

import csv
import json
from collections import Counter, defaultdict

import pandas as pd
import pm4py
import pyarrow.parquet
import pytest

ORDERS = "quoteid OR oid OR invid OR payid OR shipid"
ITEMS = "(VBELV, POSNV) = (VBELN, POSNN)"

# File, flags, rule, events, cases, and the column of the true case if there is one.
ANSWERS = [
    ("table1.csv", [], "A1 = A2", 4, 1, None),
    ("scm.csv", ["--null=Nu"], ORDERS, 4050, 501, None),
    ("scm.csv", ["--null=Nu"], "rfpid", 4050, 246, None),
    ("nezha_trainticket_trace.csv", [], "SpanID = ParentID", 4890, 71, "TraceID"),
    ("receipt.csv", [], "case:concept:name", 8577, 1434, "original:case:concept:name"),
    ("receipt.parquet", [], "case:concept:name", 8577, 1434, "original:case:concept:name"),
    ("sepsis.csv", [], "Case ID", 15_214, 1050, "Case ID"),
    ("mobis_snippet.csv", [], "case", 464, 118, "case"),
    ("roadtraffic100traces.xes", [], "case:concept:name", 390, 100, "original:case:concept:name"),
    (
        "ocel20_example.jsonocel",
        [],
        'Invoice OR Payment OR "Purchase Order" OR "Purchase Requisition"',
        13,
        2,
        None,
    ),
    (
        "p2p-normal.jsonocel",
        [],
        "PURCHREQ OR PURCHORD OR MATERIAL OR GDSRCPT OR INVOICE",
        720,
        80,
        None,
    ),
    ("VBFA.zip", [], f"{ITEMS} OR (VBELV AND POSNV) OR (VBELN AND POSNN)", 167_766, 56_566, None),
    ("VBFA.zip", [], ITEMS, 167_766, 111_306, None),
]


def rows(path, separator=","):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter=separator))


def variants(events):
    """Of (case, time, activity) in input order."""
    cases = defaultdict(list)
    for case, _, activity in sorted(events, key=lambda event: event[1]):
        cases[case].append(activity)
    return Counter(map(tuple, cases.values()))


def mined(path):
    """The variants that pm4py finds in a file, opened as its documentation says."""
    if path.suffix == ".csv":
        log = pm4py.format_dataframe(pd.read_csv(path, dtype=str))
    elif path.suffix == ".parquet":
        log = pm4py.format_dataframe(pd.read_parquet(path))
    else:
        log = pm4py.read_xes(str(path))
    return Counter(pm4py.get_variants(log))


@pytest.mark.parametrize(("name", "flags", "rule", "events", "cases", "truth"), ANSWERS)
def test_events_and_cases(unbraid, logs, tmp_path, name, flags, rule, events, cases, truth):
    out = tmp_path / "out.parquet"
    summary = unbraid("label", logs / name, *flags, "--rule", rule, "--pm4py", "--out", out)
    assert (summary["events"], summary["cases"], summary["failed_times"] or 0) == (events, cases, 0)
    table = pd.read_parquet(out)
    assert len(table) == events
    assert table[~table["case:uncorrelated"]]["case:concept:name"].nunique() == cases
    if truth:
        assert (
            table[truth].nunique() == cases == table.groupby([truth, "case:concept:name"]).ngroups
        )


def test_the_scm_orders_have_four_variants(unbraid, logs, tmp_path):
    flags = ["--null=Nu", "--rule", ORDERS, "--order=id", "--drop-uncorrelated", "--pm4py"]
    events = [
        it
        for it in rows(logs / "scm.csv", "\t")
        if any(it[name] != "Nu" for name in ORDERS.split(" OR "))
    ]
    for name in ("out.xes", "out.csv"):
        unbraid("label", logs / "scm.csv", *flags, "--out", tmp_path / name)
        found = mined(tmp_path / name)
        assert (len(found), found.total()) == (4, 501)
        assert sum(len(steps) * count for steps, count in found.items()) == len(events) == 2368


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.xes", "out.xes.gz"])
@pytest.mark.parametrize(
    ("name", "separator", "case", "time", "activity", "form"),
    [
        ("sepsis.csv", ";", "Case ID", "Complete Timestamp", "Activity", "%Y/%m/%d %H:%M:%S.%f"),
        ("mobis_snippet.csv", ";", "case", "start", "activity", "%d.%m.%Y %H:%M"),
        ("receipt.csv", ",", "case:concept:name", "time:timestamp", "concept:name", "ISO8601"),
    ],
)
def test_pm4py_finds_the_variants(
    unbraid, logs, tmp_path, name, separator, case, time, activity, form, out
):
    log = pd.DataFrame(rows(logs / name, separator))
    times = pd.to_datetime(log[time], format=form, utc=True)
    unbraid("label", logs / name, "--rule", case, "--pm4py", "--out", tmp_path / out)
    assert mined(tmp_path / out) == variants(zip(log[case], times, log[activity], strict=True))


def test_xes_keeps_its_values_and_types_in_pm4py(unbraid, logs, tmp_path):
    source = logs / "roadtraffic100traces.xes"
    unbraid("label", source, "--rule=case:concept:name", "--out", tmp_path / "out.xes")
    theirs, ours = (pm4py.read_xes(str(it)) for it in (source, tmp_path / "out.xes"))
    ours["case:concept:name"] = ours.pop("original:case:concept:name")
    pd.testing.assert_frame_equal(ours, theirs, check_like=True)


def test_sepsis_goes_through_csv_and_xes_and_back(unbraid, logs, tmp_path):
    source, rule = logs / "sepsis.csv", "Case ID"
    for name, then in (("a.csv", "case_id"), ("b.xes", "case:concept:name"), ("c.csv", None)):
        assert unbraid("label", source, "--rule", rule, "--out", tmp_path / name)["cases"] == 1050
        source, rule = tmp_path / name, then
    original = rows(logs / "sepsis.csv", ";")
    for name in ("a.csv", "c.csv"):
        assert [{key: row[key] for key in original[0]} for row in rows(tmp_path / name)] == original


def test_parquet_keeps_its_cells(unbraid, logs, tmp_path):
    unbraid(
        "label", logs / "receipt.parquet", "--rule=case:concept:name", "--out", tmp_path / "out"
    )
    theirs, ours = map(pyarrow.parquet.read_table, (logs / "receipt.parquet", tmp_path / "out"))
    assert ours.column_names == [*theirs.column_names, "case_id"]
    assert ours.columns[:-1] == theirs.columns


def test_ocel_cases_have_nine_events_each(unbraid, logs, tmp_path):
    unbraid(
        "label", logs / ANSWERS[10][0], "--rule", ANSWERS[10][2], "--out", tmp_path / "out.jsonl"
    )
    events = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert set(Counter(it["case_id"] for it in events).values()) == {9}
    assert events[0]["MATERIAL"] == [f"MATERIAL{n}" for n in range(6)]


@pytest.mark.parametrize(
    ("name", "truth", "rule", "f1"),
    [
        ("nezha_trainticket_trace.csv", "TraceID", "SpanID = ParentID", 1),
        ("receipt.csv", "case:concept:name", "case:enddate", 0.95),
        ("mobis_snippet.csv", "case", "travel_start AND travel_end", 0.71),
    ],
)
def test_published_f1(unbraid, logs, name, truth, rule, f1):
    (found,) = unbraid("evaluate", logs / name, "--truth", truth, "--rule", rule)["rules"]
    assert round(found["f1"], 2) == f1
