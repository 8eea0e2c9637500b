"""Measure how often related tables give the right case, and the time to an event log beside DuckDB.

Exits with 1 if an answer is wrong or a target is missed.
"""

import csv
import json
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import make_schema
from harness import HERE, Checks, Options, Run, measure, peak_mib, run_parts, seconds

SCHEMAS, ROWS, TABLES = 200, 10_000_000, 200
RIGHT = 0.95


def f1(found: list[str], truth: list[int | None]) -> float:
    """Of the pairs of rows that have a true case."""

    def pairs(keys: Iterable[object]) -> int:
        return sum(count * (count - 1) // 2 for count in Counter(keys).values())

    judged = [(own, true) for own, true in zip(found, truth, strict=True) if true is not None]
    labelled = [pair for pair in judged if pair[0]]
    both = pairs(own for own, _ in labelled) + pairs(true for _, true in judged)
    return 2 * pairs(labelled) / both


def verdict(binary: Path, folder: Path, truth: list[int | None]) -> tuple[str, str]:
    out = folder.with_suffix(".csv")
    command: list[str | Path] = [binary, "label", folder, f"--out={out}", "--format=json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        return "missed", done.stderr.strip().splitlines()[-1]
    with out.open(newline="") as file:
        score = f1([row["case_id"] for row in csv.DictReader(file)], truth)
    word = "right" if score >= RIGHT else "near" if score >= 0.8 else "wrong"
    return word, f"F1 {score:.3f}, {json.loads(done.stdout)['rule']}"


def quality(args: Options, scratch: Path, is_named: bool, least: float) -> Checks:
    verdicts: Counter[str] = Counter()
    for seed in range((args.seed - 1) * SCHEMAS, args.seed * SCHEMAS):
        folder = scratch / "export"
        word, detail = verdict(args.binary, folder, make_schema.write(seed, folder, is_named))
        if word != "right":
            print(f"seed {seed}: {word}, {detail:.200}", flush=True)
        verdicts[word] += 1
        shutil.rmtree(folder)
    print(f"{'with' if is_named else 'without'} names:", dict(verdicts.most_common()), "\n")
    return {f"right on under {least:.0%}": verdicts["right"] >= least * SCHEMAS}


def purchases(args: Options, rows: int) -> Path:
    folder = args.folder / f"purchases-{rows}-{args.seed}"
    if not folder.exists():
        partial, flags = args.folder / "partial", [f"--rows={rows}", f"--seed={args.seed}"]
        subprocess.run([sys.executable, HERE / "make_purchases.py", partial, *flags], check=True)
        partial.rename(folder)
    return folder


def label(args: Options, folder: Path, out: Path) -> Run:
    return measure(args.binary, "label", folder, f"--out={out}", "--pm4py", "--format=json")


def speed(args: Options, scratch: Path) -> Checks:
    ours, theirs = scratch / "ours.parquet", scratch / "theirs.parquet"
    peer: list[str | Path] = [sys.executable, HERE / "peer_tables.py"]
    few = [label(args, purchases(args, ROWS // 10), ours) for _ in range(args.repeats)]
    folder = purchases(args, ROWS)
    turns = [
        (label(args, folder, ours), measure(*peer, "join", folder, theirs))
        for _ in range(args.repeats)
    ]
    many = [own for own, _ in turns]
    joins = sorted(other.answer["seconds"] for _, other in turns)[len(turns) // 2]
    growth = seconds(many) / seconds(few)
    print(
        f"label: {seconds(many):.1f} s, {peak_mib(many):.0f} MiB, "
        f"{many[0].answer['events']:,} events; DuckDB: {joins:.1f} s, "
        f"{peak_mib(other for _, other in turns):.0f} MiB; {seconds(many) / joins:.2f}x"
    )
    print(f"ten times the rows take {growth:.1f} times as long")
    return {
        "the events differ": measure(*peer, "compare", ours, theirs).answer["are_equal"],
        "over twice the time of DuckDB": seconds(many) <= 2 * joins,
        "over 12 times as long": growth <= 12,
    }


def width(args: Options, scratch: Path) -> Checks:
    """One database among so many other tables, each with its own counter."""
    folder = scratch / "export"
    truth = make_schema.write(args.seed, folder)
    for at in range(TABLES - len(list(folder.iterdir()))):
        name = f"zz_{chr(97 + at // 26)}{chr(97 + at % 26)}"
        truth += make_schema.write_unrelated(at, folder / f"{name}.csv")
    word, detail = verdict(args.binary, folder, truth)
    run = label(args, folder, scratch / "log.parquet")
    print(f"{TABLES} tables, {len(truth):,} rows: {run.seconds:.1f} s, {word}, {detail:.100}")
    return {"not the right case": word == "right"}


if __name__ == "__main__":
    parts = {
        "named": lambda args, scratch: quality(args, scratch, True, 0.95),
        "nameless": lambda args, scratch: quality(args, scratch, False, 0.85),
    }
    run_parts("tests/bench/run tables", __doc__, {**parts, "speed": speed, "width": width})
