"""Time the Python package and the report.

Exits with 1 if an answer is wrong or a target is missed.
"""

import statistics
import sys
from pathlib import Path

from harness import Checks, Options, generated, measure, peak_mib, run_parts, seconds

LARGE = 10_000_000
IMPORTING = """
import time
started = time.perf_counter()
import unbraid
print(time.perf_counter() - started)
"""
# The frame is in memory before the clock starts, and the call is the first of its process.
LABELLING = """
import json, sys, time, polars, unbraid
frame = polars.read_parquet(sys.argv[1])
started = time.perf_counter()
cases = unbraid.label(frame, *sys.argv[2:])["case_id"]
print(json.dumps([time.perf_counter() - started, cases.drop_nulls().n_unique()]))
"""


def importing(args: Options, _: Path) -> Checks:
    runs = [measure(sys.executable, "-c", IMPORTING) for _ in range(3 * args.repeats)]
    took = statistics.median(run.answer for run in runs)
    print(f"import unbraid: {took:.3f} s")
    return {"over 0.3 s": took < 0.3}


def polars(args: Options, scratch: Path) -> Checks:
    checks = {}
    for name in ("spans.parquet", "scm.parquet"):
        log = generated(args.folder, name, args.events, args.seed)
        command = (args.binary, "label", log, f"--out={scratch}/cases.parquet", "--format=json")
        for rule in (
            [],
            [measure(args.binary, "discover", log, "--format=json").answer["rules"][0]["rule"]],
        ):
            commands, calls = [], []
            for _ in range(3 * args.repeats):
                commands.append(measure(*command, *(f"--rule={it}" for it in rule)))
                calls.append(measure(sys.executable, "-c", LABELLING, log, *rule).answer)
            took = statistics.median(call[0] for call in calls)
            ratio, what = took / seconds(commands), f"{name}, {'a' if rule else 'no'} rule"
            print(f"{what}: command {seconds(commands):.2f} s, Polars {took:.2f} s: {ratio:.2f}x")
            checks[f"{what}: other cases"] = calls[0][1] == commands[0].answer["cases"]
            checks[f"{what}: over 1.2 times the command"] = ratio <= 1.2
    return checks


def report(args: Options, scratch: Path) -> Checks:
    checks = {}
    for name in ("spans.parquet", "scm.parquet"):
        log, page = generated(args.folder, name, LARGE, args.seed), scratch / "report.html"
        plain = measure(args.binary, "discover", log)
        run = measure(args.binary, "discover", log, f"--report={page}")
        size = page.stat().st_size / 1e6
        print(
            f"{name}, {LARGE:,} events: {plain.seconds:.1f} s and {plain.peak_mib:.0f} MiB, "
            f"with a report of {size:.1f} MB {run.seconds:.1f} s and {peak_mib([run]):.0f} MiB"
        )
        checks[f"{name}: the report has over 10 MB"] = size <= 10
    return checks


if __name__ == "__main__":
    parts = {it.__name__: it for it in (importing, polars, report)}
    run_parts("tests/bench/run frames", __doc__, parts)
