"""Discovery on a cluster."""

import json

import pytest
from support import succeeds

import make_process
import make_purchases
import make_text


# Each kind of process, with missing ids.
@pytest.mark.parametrize("seed", [4, 5, 6, 7])
def test_the_ranking_equals_the_embedded_one(cluster, tmp_path, seed):
    make_process.write(seed, tmp_path / "all.csv")
    header, *lines = (tmp_path / "all.csv").read_text().splitlines(keepends=True)
    (tmp_path / "log").mkdir()
    for at in range(0, len(lines), len(lines) // 9):
        part = lines[at : at + len(lines) // 9]
        (tmp_path / f"log/{at:06}.csv").write_text("".join([header, *part]))

    command = ["discover", tmp_path / "log", "--ignore=truth", "--format=json"]
    expected = json.loads(succeeds(*command))
    assert expected["found"]
    for partitions in (1, 7):
        where = ["--scheduler", cluster.url, "--partitions", partitions]
        assert json.loads(succeeds(*command, *where)) == expected


def test_report_and_labels_equal_the_embedded_ones(cluster, tmp_path):
    make_process.write(6, log := tmp_path / "log.csv")

    def written(*where):
        flags = [log, "--ignore=truth", "--partitions=2", *where]
        succeeds("discover", *flags, "--report", tmp_path / "report.html")
        succeeds("label", *flags, "--out", tmp_path / "cases.csv")
        return [(tmp_path / it).read_text() for it in ("report.html", "cases.csv")]

    assert written("--scheduler", cluster.url) == written()


def test_text_logs_give_the_embedded_labels(cluster, tmp_path):
    make_text.write(logs := tmp_path / "logs", 3, 6000, make_text.FILES)

    def written(*where):
        succeeds("label", logs, "--out", tmp_path / "cases.csv", *where)
        return (tmp_path / "cases.csv").read_text()

    expected = written()
    assert expected.startswith("source_line,time,")
    for partitions in (1, 7):
        assert written("--scheduler", cluster.url, "--partitions", partitions) == expected


def test_related_tables_give_the_embedded_event_log(cluster, tmp_path):
    make_purchases.write(tmp_path / "export", 20_000, 1)

    def written(*where):
        succeeds("discover", tmp_path / "export", *where, "--report", tmp_path / "report.html")
        for name in ("log.xes", "log.jsonocel"):
            succeeds("label", tmp_path / "export", *where, "--out", tmp_path / name)
        return [(tmp_path / it).read_text() for it in ("report.html", "log.xes", "log.jsonocel")]

    embedded = written()
    assert "payment_runs executed" in embedded[1]
    assert written("--scheduler", cluster.url, "--partitions=5") == embedded
