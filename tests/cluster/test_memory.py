"""Memory limits: on executors, and with a disk that fills."""

import json
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from support import BINARY, message, rules, start, stored, succeeds

import make_log

SPANS = "--rule=span = parent"


@pytest.fixture(scope="module")
def spans(tmp_path_factory):
    log = tmp_path_factory.mktemp("spans") / "log.parquet"
    make_log.write("spans", log, events=60_000)
    return log


def test_a_rule_is_split_for_the_smallest_executor(bare_cluster, spans, tmp_path):
    bare_cluster.add_executor()
    bare_cluster.add_executor(flags=["--memory-limit=1MiB"])
    where = ["--scheduler", bare_cluster.url, "--work-dir", tmp_path / "work", "--format=json"]

    answer = json.loads(succeeds("rules", spans, *where))
    (split,) = answer["stats"]["split"]
    assert answer["rules"] == rules(spans)
    # The filter and the scatter come first.
    assert len(bare_cluster.api("jobs")) == 2 + split["rounds"]

    succeeds("rules", spans, *where, "--out", tmp_path / "split")
    succeeds("rules", spans, "--out", tmp_path / "whole")
    assert stored(tmp_path / "split") == stored(tmp_path / "whole")

    summary = json.loads(succeeds("label", spans, SPANS, *where, "--out", tmp_path / "split.csv"))
    succeeds("label", spans, SPANS, "--out", tmp_path / "whole.csv")
    assert summary["split"]["rounds"] > split["rounds"]
    assert (tmp_path / "split.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()

    evaluation = ["evaluate", spans, SPANS, "--truth=trace"]
    measured = json.loads(succeeds(*evaluation, *where))
    assert measured["rules"] == json.loads(succeeds(*evaluation, "--format=json"))["rules"]
    assert "was split across" in measured["notes"][-1]
    assert list((tmp_path / "work").iterdir()) == []


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    """Local times across the end of summer time, a list, and ids as floats with a placeholder."""
    events, random = 800_000, np.random.default_rng(1)
    order, step = np.divmod(np.arange(events), 4)
    seconds = order + 900 * step + random.integers(0, 800, events)
    seconds, row = np.sort(seconds), np.argsort(seconds)
    local = np.datetime64("2024-10-26T00:00:00") + seconds - 3600 * (seconds >= 27 * 3600)
    ids = np.where(random.random(events) < 0.01, 0, 7_000_000 + 13 * order[row])
    tags = make_log.labels("tag", random.integers(0, 5000, 2 * events))
    table = {
        "time": pa.array(local, mask=random.random(events) < 0.01).cast(pa.string()),
        "activity": np.array(["open", "check", "send", "close"])[step[row]],
        "order": np.char.add(ids.astype(str), ".0"),
        "tags": pa.ListArray.from_arrays(np.arange(0, 2 * events + 1, 2), tags),
    }
    log = tmp_path_factory.mktemp("orders") / "log.parquet"
    pyarrow.parquet.write_table(pa.table(table), log, row_group_size=100_000)
    return log


def test_discovery_across_tasks_gives_the_answer_of_one(cluster, orders, tmp_path):
    command = ["discover", orders, "--timezone=Europe/Berlin", "--format=json"]
    whole = json.loads(succeeds(*command))
    assert (whole["rules"][0]["rule"], whole["placeholders"][0]["text"]) == ("order", "0")
    limit = ["--memory-limit=80MiB", "--work-dir", tmp_path]
    for where in ([], ["--scheduler", cluster.url]):
        answer = json.loads(succeeds(*command, *limit, *where))
        (note,) = set(answer["notes"]) - set(whole["notes"])
        assert "discovery linked" in note
        answer["notes"].remove(note)
        assert answer == whole
        assert list(tmp_path.iterdir()) == []


def test_a_gap_and_a_file_that_names_its_activity_are_found_across_tasks(cluster, tmp_path):
    case, random = np.arange(300_000), np.random.default_rng(1)
    for step, name in enumerate(["start", "work", "stop"]):
        seconds = case + 20 * step + random.integers(0, 9, len(case))
        table = {
            "time": np.datetime64("2024-01-01T00:00:00") + seconds,
            "pid": make_log.labels("p", case % 30_000),
        }
        table |= {"activity": np.full(len(case), name)} if step < 2 else {}
        pyarrow.parquet.write_table(pa.table(table), tmp_path / f"{name}.parquet")
    command = ["discover", *sorted(tmp_path.iterdir()), "--tables=false", "--format=json"]
    rules = json.loads(succeeds(*command))["rules"]
    assert (rules[0]["rule"], rules[0]["cases"]) == ("pid", len(case))
    limit = ["--memory-limit=64MiB", "--work-dir", tmp_path / "work"]
    for where in ([], ["--scheduler", cluster.url]):
        answer = json.loads(succeeds(*command, *limit, *where))
        assert "discovery linked" in " ".join(answer["notes"])
        assert answer["rules"] == rules


def test_a_clients_limit_holds_for_the_executors(cluster, slow_log, tmp_path):
    log, expected = slow_log
    flags = ["--scheduler", cluster.url, "--memory-limit=10MiB", "--format=json"]
    stats = json.loads(succeeds("rules", log, *flags, "--out", tmp_path / "out"))["stats"]
    assert len(stats["parts"]) > 2
    assert stored(tmp_path / "out") == expected
    assert "discovery needs a memory limit of" in message(start("discover", log, *flags))


@pytest.mark.parametrize(
    ("room", "cause"), [("64k", "cannot spill to"), ("1600k", "cannot keep a split rule in")]
)
def test_a_full_disk_is_named_and_left_empty(spans, tmp_path, room, cause):
    script = f'mount -t tmpfs -o size={room} none "$0" && "$@"; echo "$?" $(ls -A "$0")'
    command = [BINARY, "rules", spans, "--memory-limit=1MiB", "--work-dir", tmp_path]
    run = subprocess.run(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path, *command],
        capture_output=True,
        text=True,
        check=True,
    )
    assert run.stdout == "1\n"
    assert f"error: {cause} {tmp_path}" in run.stderr
    assert "No space left on device" in run.stderr
