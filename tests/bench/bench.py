"""Run the release binary beside the DuckDB peer, check that they agree, and compare their cost.

Exits with 1 if an answer differs or a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent

# The least speed over the peer's, by log.
TARGETS = {
    "scm.parquet": 2.0,
    "scm.csv": 2.0,
    "spans.parquet": 2.0,
    "chain.parquet": 2.0,
    "dense.parquet": 5.0,
}
EVENTS = 1_012_500
LONG_CHAIN = "long-chain"
LONG_CHAIN_EVENTS = 10_000_000


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float
    answer: dict[str, Any]
    stderr: str


def measure(*command: str | Path) -> Run:
    """Run a whole process. A child's peak counts this process's size, so keep this one small."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{err.read()}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Run(seconds, usage.ru_maxrss * unit / 2**20, json.load(out), err.read())


def figures(answer: dict[str, Any]) -> dict[str, Any]:
    """What unbraid and the peer both report."""
    rules = [{k: v for k, v in rule.items() if k != "rule"} for rule in answer["rules"]]
    return {"events": answer["events"], "rules": rules}


def generated(folder: Path, name: str, events: int, seed: int, attributes: int = 38) -> Path:
    kind, extension = name.split(".")
    path = folder / f"{kind}-{events}-{attributes}-{seed}.{extension}"
    if not path.exists():
        partial = path.with_stem("partial")
        arguments = [kind, str(partial), f"--events={events}", f"--seed={seed}"]
        arguments.append(f"--attributes={attributes}")
        subprocess.run([sys.executable, HERE / "make_log.py", *arguments], check=True)
        partial.rename(path)
    return path


def compare(binary: Path, name: str, log: Path, repeats: int) -> list[str]:
    """Print one row of the table, and return what is wrong with it."""
    ours, peers = [], []
    for _ in range(repeats):
        peers.append(measure(sys.executable, HERE / "peer.py", log))
        ours.append(measure(binary, "rules", log, "--format=json"))
    seconds = statistics.median(run.seconds for run in ours)
    peer_seconds = statistics.median(float(run.stderr.split()[-1]) for run in peers)
    peak, peer_peak = max(run.peak_mib for run in ours), min(run.peak_mib for run in peers)
    speed = peer_seconds / seconds
    print(
        f"{name:<14}{len(ours[0].answer['rules']):>6}{seconds:>10.3f}{peer_seconds:>9.2f}"
        f"{speed:>8.1f}x{TARGETS[name]:>7.0f}x{peak:>12.0f}{peer_peak:>10.0f}"
        f"{peak / peer_peak:>8.2f}",
        flush=True,
    )
    expected = figures(peers[0].answer)
    checks = {
        "the answers differ": all(figures(run.answer) == expected for run in ours),
        "slower than the target": speed >= TARGETS[name],
        "more memory than the peer": peak <= peer_peak,
    }
    return [f"{name}: {problem}" for problem, holds in checks.items() if not holds]


def long_chain(binary: Path, log: Path) -> list[str]:
    run = measure(binary, "rules", log, "--format=json")
    found = [(rule["instances"], rule["correlated"]) for rule in run.answer["rules"]]
    print(
        f"\nchain of {LONG_CHAIN_EVENTS:,} events: (instances, correlated) = {found}, "
        f"{run.seconds:.2f} s, {run.peak_mib:.0f} MiB"
    )
    return [] if found == [(1, LONG_CHAIN_EVENTS)] else [f"{LONG_CHAIN}: not one instance"]


@dataclass(frozen=True)
class Options:
    binary: Path
    folder: Path
    only: list[str]
    events: int
    seed: int
    repeats: int


def options(command: str, description: str, names: list[str]) -> Options:
    parser = argparse.ArgumentParser(prog=command, description=description)
    parser.add_argument("--binary", type=Path, required=True, help="default: the release build")
    parser.add_argument("--folder", type=Path, required=True, help="where the logs are kept")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--events", type=int, default=EVENTS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3, help="times are medians of this many")
    args = Options(**vars(parser.parse_args()))
    args.folder.mkdir(parents=True, exist_ok=True)
    return args


def conclude(problems: list[str]) -> None:
    print("", *problems or ["All answers agree, and all targets are met."], sep="\n")
    sys.exit(1 if problems else 0)


def main() -> None:
    args = options("tests/bench/run", __doc__, [*TARGETS, LONG_CHAIN])
    logs = {
        name: generated(args.folder, name, args.events, args.seed)
        for name in TARGETS
        if name in args.only
    }
    print(f"{args.events:,} events, {os.cpu_count()} cores, medians of {args.repeats} runs\n")
    print("log            rules  unbraid s   peer s    speed  target unbraid MiB  peer MiB  memory")
    problems = []
    for name, log in logs.items():
        problems += compare(args.binary, name, log, args.repeats)
    if LONG_CHAIN in args.only:
        log = generated(args.folder, "chain.parquet", LONG_CHAIN_EVENTS, args.seed)
        problems += long_chain(args.binary, log)
    conclude(problems)


if __name__ == "__main__":
    main()
