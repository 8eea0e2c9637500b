"""A reader at a shell, in a folder that has the files of which the manual speaks."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
from pages import File, steps

from harness import ROOT

KEEPS_RUNNING = re.compile(r"(unbraid|--) (serve|scheduler|executor)|--follow|--listen|tail .*-F")
# What each of those says once it is at work.
IS_AT_WORK = re.compile(r"serving |following |taking events|listening on|\"outage\"")
PNML = """<pnml><net id="n" type="http://www.pnml.org/version-2009/grammar/ptnet"><page id="p">
<place id="a"><initialMarking><text>1</text></initialMarking></place><transition id="t"/>
<arc id="i" source="a" target="t"/><arc id="o" source="t" target="a"/></page></net></pnml>"""


def own_log():
    """The example, with the further columns that a reader's log is said to have."""
    with (ROOT / "examples/order-to-cash.csv").open() as file:
        for at, row in enumerate(csv.DictReader(file)):
            yield {
                "ts": row.pop("time"),
                "op": row.pop("activity"),
                **row,
                "host": f"h{at % 3}",
                "pid": at % 7,
                "span": f"s{at}",
                "parent": f"s{at - 1}" if at % 4 else "",
                "trace_id": f"t{at // 4}",
                "request_id": f"r{at // 4}",
                "level": ["INFO", "DEBUG"][at % 2],
                "message": f"order {at // 4} seen",
                "cust": f"Cust{at % 9}",
                "user.id": at % 9,
            }


def furnish(folder):
    for name in ("examples", "sql"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("flowers", "telecom"):
        shutil.copytree(ROOT / "examples" / name, folder, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples/purchasing", folder / "export")
    rows = list(own_log())
    for name in ("logs", "warehouse/events"):
        (folder / name).mkdir(parents=True)
    for name in ("events", "spans", "crm", "app"):
        with (folder / f"{name}.csv").open("w") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    for name in ("app", "shop"):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(it) + "\n" for it in rows))
    table = pyarrow.csv.read_csv(folder / "events.csv")
    for name in ("events", "huge", "more", "logs/1", "warehouse/events/part-0"):
        pyarrow.parquet.write_table(table, folder / f"{name}.parquet")
    for name in ("events.jsonl", "sets.toml"):
        shutil.copy(ROOT / "examples/logistics" / name, folder)

    for step in steps(ROOT / "docs/nets.md"):
        if isinstance(step, File):
            (folder / step.name).write_text(step.text)
    with (folder / "alarms.csv").open() as file:
        lines = (json.dumps(it) + "\n" for it in csv.DictReader(file))
        (folder / "alarms.jsonl").write_text("".join(lines))
    (folder / "kanban.pnml").write_text(PNML)


class Reader:
    """Variables and the current folder last from one command to the next."""

    def __init__(self, folder, binary):
        self.running, self.folder = [], folder
        self.state = Path(tempfile.mkdtemp())
        home = Path.home()
        kept = {"CARGO_HOME": str(home / ".cargo"), "RUSTUP_HOME": str(home / ".rustup")}
        self.env = kept | os.environ
        self.env |= {"HOME": str(self.state), "PATH": f"{binary.parent}:{os.environ['PATH']}"}
        self.env["no_proxy"] = "localhost,127.0.0.1"

    def start(self, script):
        log = tempfile.NamedTemporaryFile(dir=self.state, delete=False)  # noqa: SIM115
        with log:
            process = subprocess.Popen(
                ["bash", "-aeo", "pipefail", "-c", script],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.running.append(process)
        return process, Path(log.name)

    def run(self, command):
        """What it printed. One that keeps running is stopped at work, unless it ends in `&`."""
        in_background = re.sub(r"&( +#.*)?$", "", command)
        if not KEEPS_RUNNING.search(command):
            process, log = self.start(f"{command}\nenv -0 > {self.state}/env")
            assert process.wait(120) == 0, f"{command}\n{log.read_text()}"
            variables = (self.state / "env").read_text().split("\0")[:-1]
            self.env = dict(it.split("=", 1) for it in variables)
            self.folder = Path(self.env["PWD"])
            return log.read_text()

        # With a network of its own, nothing else can reach it.
        apart = "unshare --map-root-user --net " if "0.0.0.0" in command else ""
        process, log = self.start(apart + in_background)
        # A pipe says nothing while all is well.
        deadline = time.monotonic() + (4 if "tail " in command else 60)
        while process.poll() is None and not IS_AT_WORK.search(log.read_text()):
            if time.monotonic() > deadline:
                assert "tail " in command, f"{command}\n{log.read_text()}"
                break
            time.sleep(0.05)
        assert process.poll() is None and "error: " not in log.read_text(), log.read_text()
        if in_background == command:
            self.stop(process)
        return log.read_text()

    def stop(self, process):
        """With all its children, which may hold a port or a lock."""
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(30)
            while is_alive(process.pid):
                time.sleep(0.05)

    def leave(self):
        for process in reversed(self.running):
            self.stop(process)
        shutil.rmtree(self.state)


def is_alive(group):
    """Whether a process of the group has not ended. An orphan may stay a zombie in a container."""
    lines = subprocess.run(["ps", "-eo", "pgid=,stat="], capture_output=True, text=True).stdout
    return any(it[0] == str(group) and it[1][0] != "Z" for it in map(str.split, lines.splitlines()))
