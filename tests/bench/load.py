"""Time `discover` beside DuckDB's load of the same file, and `label` beside its copy.

Exits with 1 if an answer is wrong or a target is missed.
"""

import functools
import statistics
import sys
from pathlib import Path

from harness import Checks, Options, generated, measure, one_core, peak_mib, run_parts, seconds

# The most time that `discover` may take, as a multiple of that of the load.
TARGETS = {f"{log}.{kind}": 2 for log in ("scm", "spans") for kind in ("parquet", "csv", "jsonl")}
TARGETS |= {"dense.parquet": 3}
# A column with few values, and DuckDB's query for the same events.
READINGS = {
    "spans.jsonl.gz": ("host", "FROM '{}'"),
    "spans.otlp.jsonl": (
        "name",
        "SELECT unnest(scope.spans, max_depth := 2), resource, scope.scope FROM ("
        "SELECT own.resource, unnest(own.scopeSpans) AS scope FROM ("
        "SELECT unnest(resourceSpans) AS own FROM '{}'))",
    ),
}
LABELLING, XES, TWO_THREADS = 1.2, 2, 1.7

DUCKDB = """
import duckdb, sys, time
started = time.perf_counter()
duckdb.execute(sys.argv[1])
print(time.perf_counter() - started)
"""


def duckdb(statement: str) -> float:
    """Its seconds, without Python's start-up."""
    return float(measure(sys.executable, "-c", DUCKDB, statement).stdout.split()[-1])


def discover(name: str, args: Options, _: Path) -> Checks:
    log = generated(args.folder, name, args.events, args.seed)
    ours, loads = [], []
    for _repeat in range(args.repeats):
        ours.append(measure(args.binary, "discover", log, "--format=json"))
        loads.append(duckdb(f"CREATE TABLE log AS FROM '{log}'"))
    ratio = seconds(ours) / (load := statistics.median(loads))
    print(
        f"{name}: {seconds(ours):.2f} s, {peak_mib(ours):.0f} MiB; load {load:.2f} s; {ratio:.1f}x"
    )
    return {
        "not all events are read": ours[0].answer["events"] == args.events,
        f"over {TARGETS[name]} times the load": ratio <= TARGETS[name],
    }


def threads(args: Options, _: Path) -> Checks:
    checks = {}
    for name in ("scm", "spans", "dense"):
        log = generated(args.folder, f"{name}.parquet", args.events, args.seed)
        turns = [
            [measure(*cores, args.binary, "discover", log).seconds for cores in (one_core(), [])]
            for _repeat in range(args.repeats)
        ]
        one, two = map(statistics.median, zip(*turns, strict=True))
        print(f"{name}: {one:.2f} s on one core, {two:.2f} s on two; {one / two:.2f}x")
        checks[f"two cores are under {TWO_THREADS} times one on {name}"] = one >= TWO_THREADS * two
    return checks


def read(name: str, args: Options, _: Path) -> Checks:
    """`rules` on one column, which must first read and stage them all."""
    log, (column, query) = generated(args.folder, name, args.events, args.seed), READINGS[name]
    ours, loads = [], []
    for _repeat in range(args.repeats):
        ours.append(measure(args.binary, "rules", log, f"--columns={column}", "--format=json"))
        loads.append(duckdb(f"CREATE TABLE log AS {query.format(log)}"))
    ratio = seconds(ours) / (load := statistics.median(loads))
    print(f"{name}: read in {seconds(ours):.2f} s; load {load:.2f} s; {ratio:.1f}x")
    return {
        "not all events are read": ours[0].answer["events"] == args.events,
        "slower than DuckDB": ratio <= 1,
    }


def label(args: Options, scratch: Path) -> Checks:
    log = generated(args.folder, "spans.parquet", args.events, args.seed)

    def turn() -> list[float]:
        outputs = [f"--out={scratch}/cases.{kind}" for kind in ("parquet", "csv", "xes")]
        return [
            measure(args.binary, "discover", log).seconds,
            duckdb(f"COPY (FROM '{log}') TO '{scratch}/copy.parquet'"),
            *(measure(args.binary, "label", log, out).seconds for out in outputs),
        ]

    turns = [turn() for _ in range(args.repeats)]
    found, copy, parquet, csv, xes = map(statistics.median, zip(*turns, strict=True))
    print(f"discover {found:.2f} s, copy {copy:.2f} s")
    print(f"label to Parquet {parquet:.2f} s: {parquet / (found + copy):.2f}x their sum")
    print(f"label to CSV {csv:.2f} s, to XES {xes:.2f} s: {xes / csv:.2f}x")
    return {
        f"over {LABELLING} times discovery and a copy": parquet <= LABELLING * (found + copy),
        f"XES takes over {XES} times as long as CSV": xes <= XES * csv,
    }


if __name__ == "__main__":
    parts = {name: functools.partial(discover, name) for name in TARGETS}
    parts |= {name: functools.partial(read, name) for name in READINGS}
    run_parts("tests/bench/run load", __doc__, {**parts, "label": label, "threads": threads})
