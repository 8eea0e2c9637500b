"""Check that `--memory-limit` is true, in one process and on a cluster. It needs Linux.

Exits with 1 if an answer differs or a limit is broken.
"""

import functools
import hashlib
import re
import subprocess
from pathlib import Path
from typing import Any

from harness import SPANS, Checks, Options, Run, generated, measure, run_parts
from servers import Cluster, Server

LIMITS_MIB = (1024, 256)
EMBEDDED = {"scm": 10_000_000, "dense": 5_000_000, "uuids": 10_000_000, "skewed": 10_000_000}
SPLIT = {"spans": SPANS, "chain": "--rule=message = reply_to"}
SPLIT_EVENTS = (20_000_000, 40_000_000)
DISCOVERED_EVENTS, XES_EVENTS, DISCOVERY_MIB = 100_000_000, 30_000_000, 2048


def allowed_mib(limit_mib: float) -> float:
    return 1.25 * limit_mib + 200e6 / 2**20


def report(what: str, run: Run, peak: float, limit: int, splits: list[Any]) -> bool:
    work = "".join(
        f", {it['tasks']} tasks, {it['rounds']} rounds, {it['bytes'] / 1e9:.1f} GB" for it in splits
    )
    print(
        f"  {what} under {limit} MiB: {run.seconds:.1f} s, "
        f"{peak:.0f} of {allowed_mib(limit):.0f} MiB{work}",
        flush=True,
    )
    return peak <= allowed_mib(limit)


def embedded(name: str, args: Options, scratch: Path) -> Checks:
    log, checks = generated(args.folder, f"{name}.parquet", EMBEDDED[name], args.seed), {}
    command = (args.binary, "rules", log, "--format=json", f"--work-dir={scratch}")
    free = measure(*command)
    print(f"{name}, {EMBEDDED[name]:,} events: {free.seconds:.1f} s, {free.peak_mib:.0f} MiB")
    for limit in LIMITS_MIB:
        run = measure(*command, f"--memory-limit={limit}MiB")
        stats = run.answer["stats"]
        holds = report(f"{len(stats['parts'])} parts", run, run.peak_mib, limit, stats["split"])
        checks[f"breaks {limit} MiB"] = holds
        checks[f"differs under {limit} MiB"] = run.answer["rules"] == free.answer["rules"]
    return checks | {"files are left": not any(scratch.iterdir())}


def refusals(args: Options, scratch: Path) -> Checks:
    """What cannot be split names a limit. It must then run under that, and keep to it."""
    spans = generated(args.folder, "spans.parquet", 10**7, args.seed)
    commands: dict[str, list[str | Path]] = {
        "discover --order": ["discover", spans, "--order=span"],
        "label --order": ["label", spans, SPANS, "--order=span", "--pm4py", f"--out={scratch}/out"],
    }
    checks = {}
    for what, command in commands.items():
        whole = [args.binary, *command, "--format=json"]
        refused = subprocess.run([*whole, "--memory-limit=256MiB"], capture_output=True, text=True)
        needed = re.search(r"needs a memory limit of (\d+) MiB", refused.stderr)
        checks[f"{what} names no limit"] = refused.returncode == 1 and needed is not None
        if needed:
            run = measure(*whole, f"--memory-limit={needed[1]}MiB")
            checks[f"{what} breaks its limit"] = report(what, run, run.peak_mib, int(needed[1]), [])
    return checks


def evaluate(args: Options, scratch: Path) -> Checks:
    log = generated(args.folder, "spans.parquet", 10**7, args.seed)
    command = (args.binary, "evaluate", log, SPANS, "--truth=trace", "--format=json")
    free = measure(*command)
    print(f"evaluate: {free.seconds:.1f} s, {free.peak_mib:.0f} MiB")
    run = measure(*command, "--memory-limit=256MiB", f"--work-dir={scratch}")
    return {
        "breaks its limit": report("split", run, run.peak_mib, 256, []),
        "differs": run.answer["rules"] == free.answer["rules"],
    }


def peak_of(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def split(name: str, args: Options, scratch: Path) -> Checks:
    """The limit is a quarter of the peak of `rules` on the smaller log, or of `label` if less."""
    out, checks, limit = scratch / "out.csv", {}, 0
    for events in SPLIT_EVENTS:
        log = generated(args.folder, f"{name}.parquet", events, args.seed)
        commands = [
            (args.binary, "rules", log, "--format=json"),
            (args.binary, "label", log, SPLIT[name], f"--out={out}", "--format=json"),
        ]
        whole = [measure(*command) for command in commands]
        labels, limit = digest(out), limit or int(min(run.peak_mib for run in whole) / 4)
        costs = (f"{run.seconds:.1f} s, {run.peak_mib:.0f} MiB" for run in whole)
        print("{}, {:,} events, unsplit: rules {}; label {}".format(name, events, *costs))
        out.unlink()

        with Cluster(args.binary, scratch) as cluster:
            executors = [cluster.add_executor(flags=[f"--memory-limit={limit}MiB"]) for _ in "12"]
            where = [f"--scheduler={cluster.url}", f"--work-dir={scratch}/work"]
            for command, expected in zip(commands, whole, strict=True):
                run, what = measure(*command, *where), f"{command[1]} of {events:,}"
                if command[1] == "rules":
                    splits, same = (
                        run.answer["stats"]["split"],
                        run.answer["rules"] == expected.answer["rules"],
                    )
                else:
                    splits, same = [run.answer["split"]], digest(out) == labels
                peak = max(map(peak_of, executors))
                checks[f"{what} breaks the limit"] = report(
                    str(command[1]), run, peak, limit, splits
                )
                checks[f"{what} is not split"] = len(splits) == 1
                checks[f"{what} differs"] = same
    return checks


def discovery(name: str, args: Options, scratch: Path) -> Checks:
    """A command with no rule: unlimited, then limited in one process and on two executors."""
    events = XES_EVENTS if name == "xes" else DISCOVERED_EVENTS
    log = generated(args.folder, "spans.parquet", events, args.seed)
    out = scratch / ("out.xes" if name == "xes" else "out.csv")
    commands = {"discover": ["discover"], "evaluate": ["evaluate", "--truth=trace"]}
    words = commands.get(name, ["label", f"--out={out}"])
    command: list[str | Path] = [args.binary, *words, log, "--format=json"]

    def result(run: Run) -> Any:
        if name in commands:
            return run.answer["rules"]
        written = digest(out)
        out.unlink()
        return written

    free, checks = measure(*command), {}
    expected = result(free)
    print(f"{name}, {events:,} events: {free.seconds:.1f} s, {free.peak_mib:.0f} MiB", flush=True)

    def check(where: str, run: Run, peak: float) -> None:
        checks[f"breaks the limit {where}"] = report(where, run, peak, DISCOVERY_MIB, [])
        checks[f"differs {where}"] = result(run) == expected

    limit, work = f"--memory-limit={DISCOVERY_MIB}MiB", f"--work-dir={scratch}/work"
    run = measure(*command, limit, work)
    check("in one process", run, run.peak_mib)
    with Cluster(args.binary, scratch) as cluster:
        executors = [cluster.add_executor(flags=[limit]) for _ in "12"]
        run = measure(*command, f"--scheduler={cluster.url}", work)
        check("on two executors", run, max(run.peak_mib, *map(peak_of, executors)))
    return checks


if __name__ == "__main__":
    parts = {name: functools.partial(embedded, name) for name in EMBEDDED}
    parts |= {name: functools.partial(split, name) for name in SPLIT}
    for name in ("discover", "evaluate", "label", "xes"):
        parts[f"unruled-{name}"] = functools.partial(discovery, name)
    run_parts(
        "tests/bench/run memory", __doc__, {**parts, "refusals": refusals, "evaluate": evaluate}
    )
