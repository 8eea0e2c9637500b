"""A cluster gives the answers of an embedded run."""

import re

import pyarrow.csv
import pyarrow.parquet
import pytest
from support import EXAMPLE, finish, message, rules, start, stored, succeeds

import make_log


def check_partitions(cluster, log, folder, *flags):
    succeeds("rules", log, *flags, "--out", folder / "embedded")
    expected = stored(folder / "embedded")
    assert expected[0]
    for partitions in (1, 2, 7):
        before = [it.metric("unbraid_rules_verified_total") for it in cluster.executors]
        where = ["--scheduler", cluster.url, "--partitions", partitions]
        assert rules(log, *flags, *where, "--out", folder / "out") == expected[0]
        assert stored(folder / "out") == expected
    after = [it.metric("unbraid_rules_verified_total") for it in cluster.executors]
    return [b - a for a, b in zip(before, after, strict=True)]


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_scm(cluster, logs, tmp_path, extension):
    log = logs / "scm.csv"
    if extension == "parquet":
        table = pyarrow.csv.read_csv(log, parse_options=pyarrow.csv.ParseOptions(delimiter="\t"))
        log = tmp_path / "scm.parquet"
        pyarrow.parquet.write_table(table, log, row_group_size=500)
    assert sum(check_partitions(cluster, log, tmp_path, "--null=Nu")) == 13


@pytest.mark.parametrize("extension", ["csv", "parquet"])
@pytest.mark.parametrize("kind", ["scm", "dense", "spans", "chain"])
def test_generated_log(cluster, logs, tmp_path, kind, extension):
    log = tmp_path / f"log.{extension}"
    make_log.write(kind, log, events={"dense": 5_000, "scm": 30_000}.get(kind, 130_000))
    verified = check_partitions(cluster, log, tmp_path)
    if kind == "dense":
        assert min(verified) > 0, "with 7 partitions both executors verify rules"


def test_hvc(cluster, tmp_path):
    succeeds("rules", EXAMPLE, "--out", tmp_path / "embedded")
    succeeds(
        "rules", EXAMPLE, "--algorithm=hvc", "--scheduler", cluster.url, "--out", tmp_path / "out"
    )
    assert stored(tmp_path / "out") == stored(tmp_path / "embedded")


def test_quoted_line_breaks_and_bad_rows_are_found_by_executors(cluster, tmp_path):
    note = "a, b, c\n" * 1000
    log = tmp_path / "log.csv"
    log.write_text("id,note\n" + "".join(f'{n // 2},"{note}"\n' for n in range(1200)))
    assert rules(log, "--scheduler", cluster.url)[0]["instances"] == 600
    with log.open("a") as file:
        file.write("1,2,3\n")
    error = message(start("rules", log, "--scheduler", cluster.url))
    assert error.startswith(f"error: {log}, line {1200 * 1001 + 2}: the row has 3 cells")


def test_the_client_prints_job_ids_and_stages(cluster):
    _, _, err = finish(start("rules", EXAMPLE, "--scheduler", cluster.url))
    jobs = re.findall(r"^job (\w+): submitted$", err, re.MULTILINE)
    assert len(jobs) == 2
    assert set(jobs) <= {job["job_id"] for job in cluster.api("jobs")}
    assert re.search(r"^job \w+: stage [12] of 2, \d of \d tasks done$", err, re.MULTILINE)
    assert cluster.scheduler.metric("job_completed_total") >= 2
