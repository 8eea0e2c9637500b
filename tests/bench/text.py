"""Time the labelling of a text log with no flags, beside Drain3, which only finds templates.

Exits with 1 if an answer is wrong or a target is missed.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from drain3 import TemplateMiner
from drain3.template_miner_config import TemplateMinerConfig

from harness import HERE, Checks, Options, Run, measure, run_parts, seconds

LINES = 10_000_000
LIMIT_MIB = 256


def generated(args: Options, lines: int) -> Path:
    folder = args.folder / f"text-{lines}-{args.seed}"
    if not folder.exists():
        partial = args.folder / "partial"
        flags = [f"--lines={lines}", f"--seed={args.seed}", "--only=app.log"]
        subprocess.run([sys.executable, HERE / "make_text.py", partial, *flags], check=True)
        partial.rename(folder)
    return folder / "app.log"


def label(args: Options, scratch: Path, lines: int, *flags: str) -> Run:
    log, out = generated(args, lines), f"--out={scratch}/cases.parquet"
    return measure(args.binary, "label", log, out, "--format=json", *flags)


def drain(log: Path, message: Callable[[str], str]) -> float:
    """The lines that it takes in a second with its default settings."""
    started, miner = time.perf_counter(), TemplateMiner(config=TemplateMinerConfig())
    with log.open() as lines:
        for line in lines:
            miner.add_log_message(message(line))
    return LINES / 10 / (time.perf_counter() - started)


def speed(args: Options, scratch: Path) -> Checks:
    few, many = (
        [label(args, scratch, lines) for _ in range(args.repeats)] for lines in (LINES // 10, LINES)
    )
    log = generated(args, LINES // 10)
    ours, theirs = LINES / seconds(many), drain(log, str)
    helped = drain(log, lambda line: line.partition(" - ")[2] or line)
    growth, answer = seconds(many) / seconds(few), many[0].answer
    print(f"label: {ours:,.0f} lines/s, Drain3: {theirs:,.0f} lines/s, {ours / theirs:.1f}x")
    print(f"Drain3, told where the header ends: {helped:,.0f} lines/s, {ours / helped:.1f}x")
    print(f"ten times the lines take {growth:.1f} times as long, {many[0].peak_mib:.0f} MiB")
    return {
        "a case is not a purchase": abs(answer["events"] / answer["cases"] - 5) < 0.01,
        "under 20 times Drain3": ours >= 20 * theirs,
        "over 12 times as long": growth <= 12,
    }


def memory(args: Options, scratch: Path) -> Checks:
    checks = {}
    for flags in ([], ["--rule=order OR request"]):
        run = label(args, scratch, LINES, f"--memory-limit={LIMIT_MIB}MiB", *flags)
        print(f"under {LIMIT_MIB} MiB: {run.seconds:.1f} s, {run.peak_mib:.0f} MiB", *flags)
        checks[f"over {LIMIT_MIB} MiB {flags}"] = run.peak_mib <= 1.25 * LIMIT_MIB + 190
    return checks


if __name__ == "__main__":
    run_parts("tests/bench/run text", __doc__, {it.__name__: it for it in (speed, memory)})
