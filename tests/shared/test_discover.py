"""`unbraid discover` on the public logs, sorted by time and with a neutral name on the key."""

import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import make_log
import make_process
from discover import is_right

BINARY = Path(os.environ["UNBRAID_BINARY"])
ROAD = "roadtraffic100traces.xes"
# File, separator, the true case, the time, and columns that derive from the answer.
KEYED = {
    "receipt.csv": (",", "case:concept:name", "time:timestamp", []),
    "sepsis.csv": (";", "Case ID", "Complete Timestamp", ["Variant", "Variant index"]),
    "mobis_snippet.csv": (";", "case", "start", []),
    ROAD: (",", "case:concept:name", "time:timestamp", ["case_id"]),
}


def read(path, separator=","):
    return pd.read_csv(path, sep=separator, dtype=str, keep_default_na=False)


def in_order(table, keys):
    return table.loc[keys.sort_values(kind="stable").index]


def partition(labels):
    return pd.factorize(pd.Series(labels))[0].tolist()


@pytest.fixture
def keyed(logs, unbraid, tmp_path):
    def prepared(name):
        separator, key, time, derived = KEYED[name]
        path = logs / name
        if name == ROAD:
            path = tmp_path / "road.csv"
            unbraid("label", logs / name, "--rule", key, "--out", path)
        table = read(path, separator).drop(columns=derived).rename(columns={key: "x"})
        day_first = name.startswith("mobis")
        times = pd.to_datetime(table[time], utc=True, format="mixed", dayfirst=day_first)
        return in_order(table, times)

    return prepared


@pytest.fixture
def discover(unbraid, tmp_path):
    def run(table):
        table.to_csv(tmp_path / "log.csv", index=False)
        return unbraid("discover", tmp_path / "log.csv")

    return run


@pytest.fixture
def cases(tmp_path):
    """Run the command that was printed for a rule, and give the case of each event."""

    def run(rule):
        path = {"PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
        subprocess.run(["bash", "-c", rule["command"]], cwd=tmp_path, env=path, check=True)
        labels = read(tmp_path / "cases.csv")["case_id"]
        assert labels[labels != ""].nunique() == rule["cases"]
        assert (labels != "").mean() == pytest.approx(rule["coverage"])
        return partition(labels)

    return run


@pytest.fixture
def cases_of(unbraid, tmp_path):
    def run(log, rule, *flags):
        unbraid("label", log, "--rule", rule, *flags, "--out", tmp_path / "wanted.csv")
        return partition(read(tmp_path / "wanted.csv")["case_id"])

    return run


@pytest.mark.parametrize("names", ["kept", "none"])
@pytest.mark.parametrize("name", KEYED)
def test_the_key_comes_first(keyed, discover, cases, name, names):
    table = keyed(name)
    truth = partition(table["x"])
    if names == "none":
        table.columns = [f"c{at}" for at in range(table.shape[1])]
    answer = discover(table)
    assert (answer["found"], answer["weak"]) == (True, False)
    assert cases(answer["rules"][0]) == truth


@pytest.mark.parametrize("name", [ROAD, "sepsis.csv", "mobis_snippet.csv"])
def test_nothing_convinces_without_the_key(keyed, discover, name):
    answer = discover(keyed(name).drop(columns="x"))
    assert not answer["found"]
    assert answer["rules"]


def test_nezha_without_its_traces(logs, discover, cases):
    table = read(logs / "nezha_trainticket_trace.csv")
    table = in_order(table, table["StartTimeUnixNano"])
    first = discover(table.drop(columns="TraceID"))["rules"][0]
    assert (first["rule"], first["nulls"]) == ("SpanID = ParentID", ["ParentID=root"])
    assert cases(first) == partition(table["TraceID"])


def test_objects_of_an_ocel_log(logs, unbraid, cases, cases_of):
    log = logs / "p2p-normal.jsonocel"
    answer = unbraid("discover", log)
    assert answer["found"]
    every_type = "PURCHREQ OR PURCHORD OR MATERIAL OR GDSRCPT OR INVOICE"
    assert cases(answer["rules"][0]) == cases_of(log, every_type)


def test_spans_in_no_order(discover, cases, tmp_path):
    make_log.write("spans", tmp_path / "spans.csv", events=60_000)
    table = read(tmp_path / "spans.csv")
    answer = discover(table.drop(columns="trace"))
    assert answer["found"]
    assert cases(answer["rules"][0]) == partition(table["trace"])


def test_scm_has_two_processes(logs, discover, cases, cases_of, tmp_path):
    table = read(logs / "scm.csv", "\t")
    rules = discover(in_order(table, table["id"].astype(int)))["rules"]
    orders = "quoteid OR oid OR invid OR payid OR shipid"
    for rule, text in zip(rules[:3], [f"{orders} OR rfpid", orders, "rfpid"], strict=True):
        assert rule["convincing"]
        assert cases(rule) == cases_of(tmp_path / "log.csv", text, "--null=Nu")
    assert "custid" in rules[2]["inside"]
    # Customer 0 is a customer.
    (customers,) = (it for it in rules if it["rule"] == "customerid")
    assert (customers["cases"], customers["nulls"]) == (100, ["customerid=Nu"])


@pytest.mark.parametrize("is_sorted", [True, False])
def test_vbfa_has_the_flow_of_items(logs, discover, is_sorted):
    table = read(logs / "VBFA.zip")
    table = in_order(table, table["ERDAT"] + table["ERZET"]) if is_sorted else table
    rules = discover(table)["rules"][:5]
    items = "(VBELV, POSNV) = (VBELN, POSNN) OR (VBELV AND POSNV) OR (VBELN AND POSNN)"
    assert (rules[0]["rule"], rules[0]["convincing"]) == ("VBELV AND POSNV", True)
    # Document numbers were given out again, so its largest case joins flows from 1995 to 2021.
    [flow] = [it for it in rules if it["rule"] == items]
    assert (flow["cases"], flow["max_size"], flow["convincing"]) == (56_566, 5148, False)
    assert "dwarfs the others" in flow["why"]


@pytest.mark.parametrize("seed", range(2 * len(make_process.KINDS)))
def test_each_kind_of_generated_process(tmp_path, seed):
    assert is_right(BINARY, seed, tmp_path / "log.csv")[1]
