"""The daily job survives kills and full disks, and runs on S3 and on a cluster."""

import fcntl
import json
import random
import shutil
import signal
import subprocess
import time

import duckdb
import pyarrow.parquet
import pytest
from seaweed import environment, put
from support import BINARY, files, finish, message, start, succeeds

import make_days
from servers import get, wait_for

DAILY = ["label", "in", make_days.RULE, "--state=state", "--out=cases"]


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    return make_days.write(tmp_path_factory.mktemp("days") / "all", 3, 8000)


def arrive(folder, *days):
    (folder / "in").mkdir(exist_ok=True)
    for day in days:
        (folder / "in" / day.name).symlink_to(day)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, days):
    """A folder after all runs, with what its state and its output held after each."""
    folder, after = tmp_path_factory.mktemp("unbroken"), []
    for day in days:
        arrive(folder, day)
        succeeds(*DAILY, cwd=folder)
        after.append(left(folder))
    return folder, after


def left(folder):
    """The state and the output. Only the count of committed runs shows that one was repeated."""
    state, cases = files(folder / "state"), files(folder / "cases")
    state = {it: text.replace(bytes(folder), b"") for it, text in state.items()}
    return state, {it: data for it, data in cases.items() if it.suffix != ".json"}


def restore(folder, state, cases):
    for name in ("state", "cases"):
        shutil.rmtree(folder / name, ignore_errors=True)
        if (earlier := {"state": state, "cases": cases}[name]).exists():
            shutil.copytree(earlier, folder / name)


def test_duckdb_joins_the_merges_to_the_cases_of_one_run(unbroken):
    folder, _ = unbroken
    succeeds("label", "in", make_days.RULE, "--out=whole.parquet", cwd=folder)
    daily = f"""SELECT e.*, coalesce(new_id, case_id) AS id FROM '{folder}/cases/*.parquet' e
        LEFT JOIN '{folder}/state/merges.parquet' ON old_id = case_id"""
    whole = f"SELECT *, case_id AS id FROM '{folder}/whole.parquet'"
    cases = 'SELECT sum(hash(time, activity, "order", invoice)) FROM ({}) GROUP BY id ORDER BY 1'
    assert duckdb.sql(cases.format(daily)).fetchall() == duckdb.sql(cases.format(whole)).fetchall()
    assert pyarrow.parquet.read_table(folder / "state/merges.parquet").num_rows > 50


@pytest.mark.parametrize("day", [0, 2])
def test_a_killed_run_leaves_what_an_unbroken_one_does(unbroken, days, tmp_path, day):
    for earlier in days[:day]:
        arrive(tmp_path, earlier)
        succeeds(*DAILY, cwd=tmp_path)
    before = [tmp_path / f"{name}-before" for name in ("state", "cases")]
    for name, copy in zip(("state", "cases"), before, strict=True):
        if day:
            shutil.copytree(tmp_path / name, copy)
    arrive(tmp_path, days[day])
    started = time.monotonic()
    succeeds(*DAILY, cwd=tmp_path)
    span, chance, killed = time.monotonic() - started, random.Random(day), 0
    while killed < 20:
        restore(tmp_path, *before)
        process = start(*DAILY, cwd=tmp_path)
        if killed % 2:
            time.sleep(chance.uniform(0, span))
        else:
            # The commit is over in a few milliseconds, and starts with the recipe.
            draft, deadline = tmp_path / "state/_draft", time.monotonic() + 4 * span
            while not any((tmp_path / "state/tables").glob(f"ids-00000{day + 1}*")):
                assert time.monotonic() < deadline + 60
            while not draft.exists() and process.poll() is None:
                pass
            time.sleep(chance.uniform(0, 0.02))
        process.kill()
        killed += finish(process)[0] == -signal.SIGKILL
        succeeds(*DAILY, cwd=tmp_path)
        assert left(tmp_path) == unbroken[1][day]
        assert not list(tmp_path.glob(".*"))


def test_a_stopped_run_must_be_finished_before_another_output(unbroken, days, tmp_path):
    arrive(tmp_path, days[0])
    succeeds(*DAILY, cwd=tmp_path)
    manifest = tmp_path / "state/_unbraid_state.json"
    before = json.loads(manifest.read_text())
    arrive(tmp_path, days[1])
    succeeds(*DAILY, cwd=tmp_path)
    before["writing"] = str(tmp_path / "cases")
    shutil.rmtree(tmp_path / "state/tables")
    (tmp_path / "state/tables").mkdir()
    for name, data in unbroken[1][0][0].items():
        (tmp_path / "state" / name).write_bytes(data)
    manifest.write_text(json.dumps(before))
    refusal = message(start(*DAILY[:-1], "--out=other", cwd=tmp_path))
    assert f"a run was stopped while it wrote {tmp_path}/cases" in refusal
    succeeds(*DAILY, cwd=tmp_path)
    assert left(tmp_path) == unbroken[1][1]


def test_a_second_run_is_refused(days, tmp_path):
    arrive(tmp_path, days[0])
    # Nothing reads its output, so it holds the state until that is read.
    first = start(*DAILY[:-1], "--out=-", cwd=tmp_path)
    first.stdout.readline()
    assert "another run is using the state" in message(start(*DAILY, cwd=tmp_path))
    assert finish(first)[0] == 0
    with (tmp_path / "state/_lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_full_disk_loses_nothing(unbroken, days, tmp_path):
    """The second run is tried with more and more room, and then leaves what it always does."""
    script = """mount -t tmpfs -o size=8m none disk && cd disk && mkdir in
        ln -s "$0"/01.parquet in && "$@" > /dev/null 2>&1 && ln -s "$0"/02.parquet in || exit
        before=$(cat cases/run-000001* state/tables/* | cksum)
        used=$(df --output=used . | tail -n 1)
        for more in $(seq 0 24 2000); do
          mount -o remount,size=$((used + more))k .
          "$@" 2>&1 > /dev/null && break
          [ "$before" = "$(cat cases/run-000001* state/tables/* | cksum)" ] || echo CHANGED
        done
        cp -r state cases .."""
    (tmp_path / "disk").mkdir()
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, days[0].parent, BINARY]
    run = subprocess.run([*command, *DAILY], cwd=tmp_path, capture_output=True, text=True)
    errors = [line for line in run.stdout.splitlines() if line.startswith("error: ")]
    assert run.returncode == 0 and "CHANGED" not in run.stdout, run
    assert all("No space left on device" in it for it in errors), errors
    assert {"state" in it for it in errors} == {True, False}
    state, cases = left(tmp_path)
    assert ({it: text.replace(b'"/disk/', b'"/') for it, text in state.items()}, cases) == (
        unbroken[1][1]
    )


def test_a_cluster_continues_the_state_of_an_embedded_run(unbroken, days, cluster, tmp_path):
    on_cluster = ["--scheduler", cluster.url, "--job-name=nightly"]
    for day, flags in zip(days, [on_cluster, [], on_cluster], strict=True):
        arrive(tmp_path, day)
        succeeds(*DAILY, *flags, cwd=tmp_path)
    assert left(tmp_path)[0] == unbroken[1][-1][0]
    tables = (pyarrow.parquet.read_table(it / "cases") for it in (tmp_path, unbroken[0]))
    assert next(tables) == next(tables)
    names = {job["job_name"] for job in json.loads(get(cluster.port, "/api/jobs"))}
    assert "nightly: cases of 03.parquet" in names


def test_logs_state_and_output_on_s3(unbroken, days, s3_server, bare_cluster):
    port, s3 = s3_server
    env = environment(port)
    bare_cluster.add_executor(env=env)
    daily = ["label", "s3://logs/daily", make_days.RULE, "--state=s3://logs/daily/state"]
    daily += ["--out=s3://logs/daily/cases", "--partition-by=activity"]
    for day, flags in zip(days, [[], ["--scheduler", bare_cluster.url], []], strict=True):
        put(s3, f"logs/daily/{day.name}", day.read_bytes())
        succeeds(*daily, *flags, env=env)
    assert json.loads(succeeds(*daily, "--format=json", env=env))["state"]["repeated"]
    for name, columns in [("cases", ["time", "case_id"]), ("state/merges.parquet", ["old_id"])]:
        own = pyarrow.parquet.read_table(f"logs/daily/{name}", filesystem=s3, columns=columns)
        expected = pyarrow.parquet.read_table(unbroken[0] / name, columns=columns)
        order = [(it, "ascending") for it in columns]
        assert own.sort_by(order) == expected.sort_by(order)


def test_a_lock_on_s3_holds_while_its_run_lives(days, s3_server):
    port, s3 = s3_server
    env, daily = environment(port), ["label", days[0], make_days.RULE, "--state=s3://logs/held"]
    first = start(*daily, "--out=-", env=env)
    first.stdout.readline()
    assert "another run is using the state" in message(start(*daily, "--out=-", env=env))
    first.kill()
    finish(first)
    assert succeeds(*daily, "--out=-", env=env).count("\n") > 7000
    wait_for("the lock to go", lambda: not s3.get_file_info("logs/held/_lock").is_file)
