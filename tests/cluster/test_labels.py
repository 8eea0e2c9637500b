"""Labelling, evaluation and staged formats on a cluster."""

import gzip
import json
import os

import pandas as pd
import pyarrow.parquet
import pytest
from support import EXAMPLE, message, rules, start, succeeds

RULE = "quote_id OR order_id OR invoice_id = paid_invoice OR (customer AND k)"
FLAGS = ["--rule", RULE, "--derive=k=substr(time, 1, 10)", "--where=activity NOT LIKE 'S%'"]


@pytest.mark.parametrize("out", ["out.csv", "out.jsonl.gz", "out.xes", "out.parquet", "out"])
def test_labels_equal_the_embedded_ones(cluster, tmp_path, out):
    header, *lines = EXAMPLE.read_text().splitlines(keepends=True)
    (tmp_path / "log").mkdir()
    for start_at in range(0, len(lines), 200):
        (tmp_path / f"log/{start_at:04}.csv").write_text("".join([header, *lines[start_at:][:200]]))

    def label(*where):
        summary = succeeds(
            "label", tmp_path / "log", *FLAGS, "--max-gap=5d", "--out", tmp_path / out, *where
        )
        is_table = out in ("out", "out.parquet")
        return summary, (pyarrow.parquet.read_table if is_table else type(tmp_path).read_bytes)(
            tmp_path / out
        )

    expected = label()
    for partitions in (1, 2, 7):
        assert label("--scheduler", cluster.url, "--partitions", partitions) == expected


def test_files_with_their_own_formats_of_time_and_their_own_activities(cluster, tmp_path):
    table = pd.read_csv(EXAMPLE, dtype=str)
    times, logs = pd.to_datetime(table["time"]), [tmp_path / f"{it}.csv" for it in "abc"]
    styles = ["%FT%TZ", "%d/%m/%Y %T", "%m/%d/%Y %T"]
    for at, (log, style, name) in enumerate(
        zip(logs, styles, ["activity", "step", "type"], strict=True)
    ):
        own = table.assign(time=times.dt.strftime(style)).rename(columns={"activity": name})
        own[at::3].to_csv(log, index=False)

    out = tmp_path / "out.parquet"
    for where in ([], ["--scheduler", cluster.url]):
        succeeds("label", *logs, "--rule=order_id", "--pm4py", "--out", out, *where)
        found = pd.read_parquet(out)
        events = zip(found["time:timestamp"], found["concept:name"], strict=True)
        assert sorted(events) == sorted(zip(times, table["activity"], strict=True))


def test_counters_are_respelled_by_their_events_as_they_are_embedded(cluster, tmp_path):
    def write(name, prefix, minute):
        rows = (f"{prefix}{n},{name},{1_700_000_000 + 60 * minute(n)}\n" for n in range(1, 201))
        (tmp_path / name).write_text("order_id,activity,timestamp\n" + "".join(rows))
        return tmp_path / name

    shop = write("shop.csv", "", lambda n: 10 * n)
    erp = write("erp.csv", "X-", lambda n: 10 * n + n * n % 47)
    other = write("other.csv", "X-", lambda n: 17 * n)
    flags = ["--rule=order_id", "--out", tmp_path / "out.csv", "--format=json"]
    for where in ([], ["--scheduler", cluster.url, "--partitions=3"]):
        assert json.loads(succeeds("label", shop, erp, *flags, *where))["cases"] == 200
        assert json.loads(succeeds("label", shop, other, *flags, *where))["cases"] == 400


def test_evaluation_equals_the_embedded_one(cluster):
    command = ["evaluate", EXAMPLE, "--truth=customer", *FLAGS, "--rule=order_id", "--format=json"]
    expected = json.loads(succeeds(*command))
    assert 0 < expected["rules"][0]["f1"] < 1
    assert json.loads(succeeds(*command, "--scheduler", cluster.url)) == expected


@pytest.mark.parametrize("form", ["csv.gz", "csv.zip", "jsonl", "xlsx", "arrow", "xes", "stdin"])
def test_a_staged_format(cluster, tmp_path, form):
    log, table = tmp_path / f"log.{form}", pd.read_csv(EXAMPLE, dtype=str)
    {
        "jsonl": lambda: table.to_json(log, orient="records", lines=True),
        "xlsx": lambda: table.to_excel(log, index=False),
        "arrow": lambda: table.to_feather(log),
        "xes": lambda: succeeds("label", EXAMPLE, "--rule=order_id", "--out", log),
    }.get(form, lambda: table.to_csv(log, index=False))()
    (tmp_path / "work").mkdir()
    for work, env in (
        (["--work-dir", tmp_path / "work"], {}),
        ([], {"TMPDIR": str(tmp_path / "work")}),
    ):
        with log.open("rb") as stdin:
            source, where = "-" if form == "stdin" else log, ["--scheduler", cluster.url, *work]
            assert rules(source, *where, stdin=stdin, env=os.environ | env) == rules(log) != []
        assert list((tmp_path / "work").iterdir()) == []


def test_a_temporary_folder_that_executors_cannot_see(bare_cluster, tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(EXAMPLE.read_bytes()))
    (tmp_path / "private").mkdir()
    bare_cluster.add_executor(hidden=tmp_path / "private")
    where, env = (
        ["--scheduler", bare_cluster.url],
        os.environ | {"TMPDIR": str(tmp_path / "private")},
    )
    assert "by --work-dir" in message(start("rules", tmp_path / "log.gz", *where, env=env))
    out = tmp_path / "private/out.csv"
    succeeds(
        "label",
        tmp_path / "log.gz",
        "--rule=order_id",
        "--out",
        out,
        *where,
        "--work-dir",
        tmp_path,
    )
    assert len(out.read_text().splitlines()) == 1154
