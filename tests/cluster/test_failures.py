"""Real processes are killed, paused and starved, and each test proves that its fault hit."""

import os
import re
import resource
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import (
    BINARY,
    EXAMPLE,
    files,
    finish,
    message,
    rules,
    start,
    stored,
    succeeds,
)

from servers import free_ports, wait_for


class Ambush:
    """Pauses whichever executor first receives a task of this stage of the job-th job."""

    def __init__(self, cluster, job, stage):
        self.jobs, self.wanted, self.lock = [], (job, stage), threading.Lock()
        self.victim = self.task = None
        for executor in cluster.executors:
            executor.on_line = lambda line, executor=executor: self.see(executor, line)

    def see(self, executor, line):
        if task := re.search(r"Received task: \[(TID (\w+)/(\d+)\..*)\]", line):
            with self.lock:
                if task[2] not in self.jobs:
                    self.jobs.append(task[2])
                if not self.victim and (len(self.jobs), int(task[3])) == self.wanted:
                    executor.process.send_signal(signal.SIGSTOP)
                    self.task, self.victim = task[1], executor

    def wait(self):
        return wait_for("the stage to start", lambda: self.victim)

    def task_finished(self):
        return f"Finished task : [{self.task}]" in self.victim.log


def ambushed_run(cluster, log, out, job, stage, executors=2):
    for _ in range(executors):
        cluster.add_executor()
    ambush = Ambush(cluster, job, stage)
    client = start("rules", log, "--scheduler", cluster.url, "--partitions=3", "--out", out)
    ambush.wait()
    return ambush, client


@pytest.mark.parametrize(("job", "stage"), [(1, 1), (1, 2), (2, 1), (2, 2)])
def test_an_executor_is_killed_in_each_stage(bare_cluster, slow_log, tmp_path, job, stage):
    log, expected = slow_log
    ambush, client = ambushed_run(bare_cluster, log, tmp_path / "out", job, stage)
    assert ambush.victim.stop() == -signal.SIGKILL
    assert not ambush.task_finished()
    status, _, err = finish(client, seconds=60)
    assert status == 0, err
    assert stored(tmp_path / "out") == expected


def test_an_executor_is_killed_while_labels_are_written(bare_cluster, slow_log, tmp_path):
    command = ["label", slow_log[0], "--rule=f0_0 = f0_1", "--out"]
    succeeds(*command, tmp_path / "expected.csv")
    for _ in range(2):
        bare_cluster.add_executor()
    ambush = Ambush(bare_cluster, 1, 3)
    client = start(*command, tmp_path / "out.csv", "--scheduler", bare_cluster.url)
    assert ambush.wait().stop() == -signal.SIGKILL and not ambush.task_finished()
    assert finish(client, seconds=60)[0] == 0
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "expected.csv").read_bytes()


def test_a_paused_executor_that_wakes_up_alters_nothing(bare_cluster, slow_log, tmp_path):
    log, expected = slow_log
    ambush, client = ambushed_run(bare_cluster, log, tmp_path / "out", 2, 2)
    status, _, err = finish(client, seconds=90)
    assert status == 0, err
    assert not ambush.task_finished()
    committed = files(tmp_path / "out")

    ambush.victim.process.send_signal(signal.SIGCONT)
    wait_for("it to join again", lambda: ambush.victim.log.count("joining df://") == 2)
    # It has one thread for tasks, so whatever it still does of the old one ends before a new one.
    other = next(it for it in bare_cluster.executors if it is not ambush.victim)
    assert other.stop(signal.SIGTERM) == 0
    assert rules(log, "--scheduler", bare_cluster.url) == expected[0]
    assert files(tmp_path / "out") == committed
    assert stored(tmp_path / "out") == expected


@pytest.mark.parametrize("place", [(1, 1), (2, 2)])
def test_ctrl_c_cancels_the_job(bare_cluster, slow_log, tmp_path, place):
    ambush, client = ambushed_run(bare_cluster, slow_log[0], tmp_path / "out", *place, executors=1)
    client.send_signal(signal.SIGINT)
    assert message(client, status=130) == "error: interrupted"
    ambush.victim.process.send_signal(signal.SIGCONT)
    wait_for("the cancellation", lambda: bare_cluster.scheduler.metric("job_cancelled_total") == 1)
    # The executor has one thread for tasks, so the old ones have ended when this job has.
    assert rules(EXAMPLE, "--scheduler", bare_cluster.url) == rules(EXAMPLE)
    assert list(tmp_path.iterdir()) == []


def test_no_scheduler():
    url = f"df://127.0.0.1:{free_ports(1)[0]}"
    error = message(start("rules", EXAMPLE, "--scheduler", url))
    assert error.startswith(f"error: cannot reach the scheduler at {url}: Connection refused")


@pytest.mark.parametrize("flags", [[], ["--partitions=2"]])
def test_no_executors(bare_cluster, flags):
    assert not bare_cluster.scheduler.is_ready()
    assert bare_cluster.scheduler.get("/healthz") == "alive\n"
    error = message(start("rules", EXAMPLE, "--scheduler", bare_cluster.url, *flags))
    assert "has no executors" in error


def test_the_last_executor_dies(bare_cluster, slow_log, tmp_path):
    ambush, client = ambushed_run(bare_cluster, slow_log[0], tmp_path / "out", 1, 1, executors=1)
    ambush.victim.stop()
    assert "has no executors" in message(client)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_scheduler_fails_the_job_and_its_successor_gets_the_executors(
    bare_cluster, slow_log, tmp_path, how
):
    # In its first stage, since the job could end before the pause in its last took hold.
    ambush, client = ambushed_run(bare_cluster, slow_log[0], tmp_path / "out", 1, 1, executors=1)
    bare_cluster.scheduler.process.send_signal(how)
    ambush.victim.process.send_signal(signal.SIGCONT)
    assert message(client).startswith(f"error: lost the scheduler at {bare_cluster.url} during job")
    bare_cluster.scheduler.stop()
    bare_cluster.scheduler = bare_cluster.start_scheduler(bare_cluster.port)
    assert rules(EXAMPLE, "--scheduler", bare_cluster.url) == rules(EXAMPLE)


def test_a_path_that_executors_cannot_see(bare_cluster, tmp_path):
    bare_cluster.add_executor(hidden=tmp_path)
    log = shutil.copy(EXAMPLE, tmp_path)
    error = message(start("rules", log, "--scheduler", bare_cluster.url))
    assert error.startswith(f"error: {log}: an executor does not see the file")
    out = tmp_path / "out"
    error = message(start("rules", EXAMPLE, "--scheduler", bare_cluster.url, "--out", out))
    assert f"an executor does not see {tmp_path}" in error
    assert not out.exists()


def test_an_executor_that_the_scheduler_cannot_reach(bare_cluster):
    bare_cluster.flags = ["--advertise-host=127.0.0.2"]
    bare_cluster.add_executor()
    error = message(start("rules", EXAMPLE, "--scheduler", bare_cluster.url))
    assert "from 127.0.0.2:" in error and "--advertise-host" in error
    assert bare_cluster.scheduler.metric("job_completed_total") == 3, "lost output is made again"


def test_another_version(bare_cluster, tmp_path):
    program = BINARY.read_bytes()
    assert b"+wire." in program
    other = tmp_path / "unbraid"
    other.write_bytes(program.replace(b"+wire.", b"+older"))
    other.chmod(0o755)
    for command in (["rules", EXAMPLE], ["executor"]):
        error = message(start(*command, "--scheduler", bare_cluster.url, binary=other))
        assert re.search(r"is unbraid \S+\+wire\.\d+, and this is unbraid \S+\+older", error)
    other.unlink()


def test_a_full_disk_on_an_executor(bare_cluster, slow_log):
    def small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    bare_cluster.add_executor(preexec_fn=small_files)
    error = message(start("rules", slow_log[0], "--scheduler", bare_cluster.url), seconds=60)
    assert "an executor cannot write its shuffled data: File too large" in error
    assert rules(EXAMPLE, "--scheduler", bare_cluster.url) == rules(EXAMPLE)


def test_sigterm_stops_cleanly_and_moves_the_work_at_once(bare_cluster, slow_log, tmp_path):
    log, expected = slow_log
    ambush, client = ambushed_run(bare_cluster, log, tmp_path / "out", 2, 1)
    ambush.victim.process.send_signal(signal.SIGTERM)
    assert ambush.victim.stop(signal.SIGCONT) == 0
    wait_for("it to be gone", lambda: len(bare_cluster.api("executors")) == 1, seconds=5)
    assert finish(client)[0] == 0
    assert stored(tmp_path / "out") == expected
    for server in (*bare_cluster.executors, bare_cluster.scheduler):
        assert server.stop(signal.SIGTERM) == 0
    assert list(bare_cluster.folder.iterdir()) == []


def test_eight_clients_and_200_jobs_leave_nothing_behind(bare_cluster, tmp_path):
    # Large enough that keeping each job's values would show.
    log, lines = tmp_path / "log.csv", EXAMPLE.read_text().splitlines()
    log.write_text("".join(f"{line},n{at:0600}\n" for at, line in enumerate(lines)))
    # The kernel fills up partly used huge pages when it likes, which moves the figure by 20 MB.
    small_pages = os.environ | {"MIMALLOC_ALLOW_THP": "0"}
    executors = [bare_cluster.add_executor(env=small_pages) for _ in range(2)]
    servers = [bare_cluster.scheduler, *executors]
    alphas = ["0.001", "0.01", "0.1", "0.3"]
    expected = {alpha: rules(log, "--alpha", alpha) for alpha in alphas}

    def client(number):
        flags = [log, "--alpha", alphas[number % 4], "--scheduler", bare_cluster.url]
        if number % 5:
            assert rules(*flags) == expected[alphas[number % 4]]
        else:
            with start("rules", *flags) as process:
                assert process.stderr.readline().endswith(": submitted\n")
                process.kill()

    def memory_after(runs):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(client, range(runs)))
        wait_for("jobs to be forgotten", lambda: bare_cluster.api("jobs") == [])
        wait_for("the data to go", lambda: not files(bare_cluster.folder))
        return [server.metric("process_resident_memory_bytes") for server in servers]

    # The first jobs load code and start threads, which stay.
    before = memory_after(24)
    jobs = bare_cluster.scheduler.metric("job_submitted_total")
    after = memory_after(115)
    assert bare_cluster.scheduler.metric("job_submitted_total") - jobs >= 200
    print(
        "resident MB:",
        [(round(a / 1e6), round(b / 1e6)) for a, b in zip(before, after, strict=True)],
    )
    assert all(b < 1.15 * a for a, b in zip(before, after, strict=True))
