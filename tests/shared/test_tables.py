"""The event log of a database in pm4py, and OCEL in its three forms as input."""

import json
import shutil
from collections import Counter

import pandas as pd
import pm4py
import pytest
from shared_tools import tool

from harness import SHARED

CORPUS = SHARED / "corpus"
PURCHASING = CORPUS / "made-purchasing/in"
DATABASES = ["berka", "made-purchasing", "northwind", "olist", "stackexchange", "synthea"]


def test_databases_give_their_cases_and_their_events():
    said = tool("score_corpus.py", CORPUS, *DATABASES)
    assert "tables: 6 of 6 right" in said
    assert "event log: 6 of 6 right" in said


def test_a_hospital_has_its_admissions_first(unbraid):
    answer = unbraid("discover", CORPUS / "mimic3/in")
    assert [it["table"] for it in answer["tables"] if it["role"] == "root"] == ["ADMISSIONS"]


@pytest.mark.parametrize("name", DATABASES)
def test_the_root_is_the_same_if_every_key_is_called_id(unbraid, tmp_path, name):
    before = unbraid("discover", CORPUS / name / "in")
    shutil.copytree(CORPUS / name / "in", tmp_path / "in", copy_function=shutil.copyfile)
    for table in (it for it in before["tables"] if len(it["key"]) == 1):
        path = tmp_path / "in" / f"{table['table']}.csv"
        path.write_bytes(path.read_bytes().replace(table["key"][0].encode(), b"id", 1))
    after = unbraid("discover", tmp_path / "in")
    assert after["found"]
    assert after["rules"][0]["cases"] == before["rules"][0]["cases"]


def contents(ocel):
    def rows(frame, *columns):
        return Counter(frame[list(columns)].itertuples(index=False, name=None))

    return (
        rows(ocel.events, "ocel:eid", "ocel:activity", "ocel:timestamp"),
        rows(ocel.objects, "ocel:oid", "ocel:type"),
        rows(ocel.relations, "ocel:eid", "ocel:oid", "ocel:qualifier"),
        rows(ocel.o2o, "ocel:oid", "ocel:oid_2", "ocel:qualifier"),
    )


def test_xes_and_both_forms_of_ocel_have_the_same_events(unbraid, tmp_path):
    for name in ("log.xes", "log.jsonocel", "log.sqlite"):
        unbraid("label", PURCHASING, "--out", tmp_path / name)
    ocel = pm4py.read_ocel2_json(str(tmp_path / "log.jsonocel"))
    assert contents(ocel) == contents(pm4py.read_ocel2_sqlite(str(tmp_path / "log.sqlite")))

    items = pd.read_csv(PURCHASING / "order_items.csv")
    assert (ocel.objects["ocel:type"] == "order_items").sum() == len(items)
    named = ocel.o2o[ocel.o2o["ocel:oid"].str.startswith("order_items:")]
    named = named[named["ocel:qualifier"] == "order_id"]
    assert set(zip(named["ocel:oid"], named["ocel:oid_2"], strict=True)) == {
        (f"order_items:{it.id}", f"orders:{it.order_id}") for it in items.itertuples()
    }

    xes = pm4py.read_xes(str(tmp_path / "log.xes"))
    in_cases = ocel.relations[ocel.relations["ocel:type"] == "case"]
    assert Counter(
        zip(xes["case:concept:name"], xes["concept:name"], xes["time:timestamp"], strict=True)
    ) == Counter(
        zip(
            in_cases["ocel:oid"], in_cases["ocel:activity"], in_cases["ocel:timestamp"], strict=True
        )
    )


def test_the_json_has_what_the_standard_requires_and_all_of_it_as_text(unbraid, tmp_path):
    unbraid("label", PURCHASING, "--out", tmp_path / "log.jsonocel")
    log = json.loads((tmp_path / "log.jsonocel").read_text())

    def check(items, *keys):
        assert all(isinstance(item[key], str) for item in items for key in keys)

    for kind, keys, of_attribute in [
        ("eventTypes", ["name"], ["name", "type"]),
        ("objectTypes", ["name"], ["name", "type"]),
        ("events", ["id", "type", "time"], ["name", "value"]),
        ("objects", ["id", "type"], ["name", "value", "time"]),
    ]:
        assert log[kind]
        check(log[kind], *keys)
        for item in log[kind]:
            check(item["attributes"], *of_attribute)
            check(item.get("relationships", []), "objectId", "qualifier")


def test_ocel_gives_the_same_cases_from_json_xml_and_sqlite(unbraid, logs, tmp_path):
    ocel = pm4py.read_ocel2_json(str(logs / "ocel20_example.jsonocel"))
    pm4py.write_ocel2_xml(ocel, str(tmp_path / "log.xmlocel"))
    pm4py.write_ocel2_sqlite(ocel, str(tmp_path / "log.sqlite"))

    def traces(log):
        rule = '--rule=EACH "Purchase Order" ATTACH Invoice ATTACH Payment'
        unbraid("label", log, rule, "--pm4py", "--out", tmp_path / "cases.csv")
        events = pd.read_csv(tmp_path / "cases.csv").sort_values("time:timestamp")
        return sorted(events.groupby("case:concept:name")["ocel:eid"].agg(tuple))

    expected = traces(logs / "ocel20_example.jsonocel")
    assert sum(map(len, expected)) >= 13
    assert traces(tmp_path / "log.xmlocel") == traces(tmp_path / "log.sqlite") == expected
