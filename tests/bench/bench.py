"""Run `rules` beside the DuckDB peer, beside the floor, and on one thread.

The floor is the time that stock DataFusion takes just to decode the same file on the same cores.
Exits with 1 if an answer differs or a target is missed.
"""

import functools
import statistics
import sys
from pathlib import Path
from typing import Any

from harness import HERE, Checks, Options, Run, generated, measure, peak_mib, run_parts, seconds

# The least speed over the peer's, and the most memory.
TARGETS = {
    "scm.parquet": (6, 0.5),
    "scm.csv": (6, 0.5),
    "spans.parquet": (6, 1),
    "chain.parquet": (6, 1),
    "dense.parquet": (15, 1),
    "integers.parquet": (6, 1),
    "uuids.parquet": (6, 1),
    "skewed.parquet": (1, 1),
    "sparse.parquet": (1, 1),
    "files.parquet": (1, 1),
}
TWO_THREADS = 1.7
SMALL_EVENTS, SMALL_SECONDS = 4000, 0.1
# Our runs are short, and so are repeated this many times as often as the peer's.
MORE_OFTEN = 3


def figures(answer: dict[str, Any]) -> dict[str, Any]:
    """What unbraid and the peer both report."""
    rules = [{k: v for k, v in rule.items() if k != "rule"} for rule in answer["rules"]]
    return {"events": answer["events"], "rules": rules}


def decode(binary: Path, log: Path, columns: list[str]) -> Run:
    """Counts the cells of each column, with no statistics to take the counts from."""
    table = f"CREATE EXTERNAL TABLE log STORED AS PARQUET LOCATION '{log}'"
    if log.suffix == ".csv":
        texts = ", ".join(f'"{column}" VARCHAR' for column in columns)
        table = f"CREATE EXTERNAL TABLE log ({texts}) STORED AS CSV LOCATION '{log}'"
    counts = ", ".join(f'count("{column}")' for column in columns)
    statements = ["SET datafusion.execution.collect_statistics = false", table]
    script = "; ".join([*statements, f"SELECT {counts} FROM log"])
    return measure(binary, "sql", "--format=json", "-c", script)


def stage(runs: list[Run], job: str) -> float:
    plans = (run.answer["explain"]["plans"] for run in runs)
    return statistics.median(
        sum(it["seconds"] for it in jobs if it["job"] == job) for jobs in plans
    )


def compare(name: str, args: Options, _: Path) -> Checks:
    log = generated(args.folder, name, args.events, args.seed)
    rules = (args.binary, "rules", log, "--format=json")
    ours, single, explained, floors, peers = [], [], [], [], []
    for _repeat in range(args.repeats):
        peers.append(measure(sys.executable, HERE / "peer.py", log))
        explained.append(measure(*rules, "--explain"))
        columns = explained[0].answer["explain"]["columns"]
        for _more in range(MORE_OFTEN):
            floors.append(decode(args.binary, log, [it["column"] for it in columns]))
            ours.append(measure(*rules, "--partitions=2"))
            single.append(measure(*rules, "--partitions=1"))

    (least_speed, most_memory), floor = TARGETS[name], seconds(floors)
    peer = statistics.median(float(run.stderr.split()[-1]) for run in peers)
    peer_peak = min(run.peak_mib for run in peers)
    speed, memory = peer / seconds(ours), peak_mib(ours) / peer_peak
    threads = seconds(single) / seconds(ours)
    stages = {job: stage(explained, job) for job in ("filter", "verify")}
    stages |= {"rest": seconds(explained) - sum(stages.values()), "all": seconds(ours)}
    print(
        f"{name}: {seconds(ours):.3f} s and {peak_mib(ours):.0f} MiB\n"
        f"  peer {peer:.2f} s and {peer_peak:.0f} MiB: {speed:.1f}x the speed (target "
        f"{least_speed}x) in {memory:.2f} of the memory (target {most_memory})\n"
        f"  one thread {seconds(single):.3f} s: {threads:.2f}x (target {TWO_THREADS}x)\n"
        f"  floor {floor:.3f} s: "
        + ", ".join(f"{job} {time / floor:.2f}x" for job, time in stages.items()),
        flush=True,
    )
    expected = figures(peers[0].answer)
    return {
        "the answers differ": all(figures(run.answer) == expected for run in ours + single),
        "the floor misses cells": list(floors[0].answer[0].values())
        == [it["non_null"] for it in columns],
        "slower than the target": speed >= least_speed,
        "more memory than the target": memory <= most_memory,
        "two threads gain too little": threads >= TWO_THREADS,
    }


def small(args: Options, _: Path) -> Checks:
    checks = {}
    for name in ("scm.csv", "scm.parquet", "dense.csv"):
        log = generated(args.folder, name, SMALL_EVENTS, args.seed)
        runs = range(MORE_OFTEN * args.repeats)
        time = seconds(measure(args.binary, "rules", log, "--format=json") for _ in runs)
        print(f"{name}, {SMALL_EVENTS:,} events: {1000 * time:.0f} ms")
        checks[f"{name} takes {SMALL_SECONDS} s or more"] = time < SMALL_SECONDS
    return checks


if __name__ == "__main__":
    parts = {name: functools.partial(compare, name) for name in TARGETS}
    run_parts("tests/bench/run", __doc__, {**parts, "small": small})
