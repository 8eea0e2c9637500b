"""Measure `net verify` beside Debian's spin, and `net simulate`, each on one core.

Exits with 1 if an answer differs or a target is missed.
"""

import re
import subprocess
from functools import partial
from pathlib import Path

import promela
from harness import (
    HERE,
    SHARED,
    Checks,
    Options,
    Run,
    measure,
    one_core,
    peak_mib,
    run_parts,
    seconds,
)

CITY = HERE.parents[1] / "examples" / "flowers" / "city.net"
# No reduction of the state space, and none of the checks that a search of it does not need.
COMPILE = ["cc", "-O2", "-w", "-DNOREDUCE", "-DSAFETY", "-DNOFAIR", "-DNOBOUNDCHECK", "pan.c"]


def ours(args: Options, *arguments: str | Path) -> list[Run]:
    command = (*one_core(), args.binary, "net", *arguments, "--format=json")
    return [measure(*command) for _ in range(args.repeats)]


def figure(run: Run, pattern: str) -> int:
    return int(float(re.findall(pattern, run.stdout)[0]))


def spin(args: Options, scratch: Path, order: str, states: int) -> list[Run]:
    """Its table and its stack are as large as a first run shows that they must be."""
    subprocess.run([*COMPILE, f"-D{order}", "-o", "pan"], cwd=scratch, check=True)
    command = (*one_core(), str(scratch / "pan"), "-n", "-E", f"-w{states.bit_length()}")
    depth = figure(measure(*command, f"-m{states + 2}"), r"depth reached (\d+)")
    return [measure(*command, f"-m{depth + 2}") for _ in range(args.repeats)]


def verify(name: str, args: Options, scratch: Path) -> Checks:
    net = SHARED / "nets" / f"{name}.pnml"
    runs = ours(args, "verify", net)
    report = runs[0].answer
    print(
        f"{name}: {report['states']:,} states and {report['edges']:,} edges "
        f"in {seconds(runs):.2f} s and {peak_mib(runs):.0f} MiB"
    )
    model = promela.model(net, [it["bound"] for it in report["places"]])
    (scratch / "net.pml").write_text(model)
    subprocess.run(["spin", "-a", "-o1", "-o2", "-o3", "net.pml"], cwd=scratch, check=True)
    checks = {}
    for order in ("DFS", "BFS"):
        peer = spin(args, scratch, order, report["states"])
        ratio = seconds(peer) / seconds(runs)
        print(f"  spin, {order}: {seconds(peer):.2f} s and {peak_mib(peer):.0f} MiB; {ratio:.1f}x")
        states, matched = (figure(peer[0], rf"(\S+) states, {it}") for it in ("stored", "matched"))
        counts = states, states - 1 + matched
        checks[f"{order} counts {counts}"] = counts == (report["states"], report["edges"])
        checks[f"under 1.5x {order}"] = ratio >= 1.5
        checks[f"more memory than {order}"] = peak_mib(runs) <= peak_mib(peer)
    return checks


def simulate(args: Options, _: Path) -> Checks:
    times = []
    for limit in ("--firings=50000", "--duration=48516m"):
        runs = ours(args, "simulate", CITY, limit, "--replications=1", f"--seed={args.seed}")
        (setting,) = runs[0].answer["settings"]
        firings, minutes = setting["firings"]["mean"], setting["duration"]["mean"] / 60
        times.append(seconds(runs))
        print(f"flowers: {firings:,.0f} firings and {minutes:,.0f} minutes in {times[-1]:.3f} s")
    return {"the paper's experiment takes over 0.2 s": max(times) < 0.2}


if __name__ == "__main__":
    parts = {
        "kanban": partial(verify, "Kanban-PT-00005"),
        "exponent": partial(verify, "DoubleExponent-PT-003"),
    }
    run_parts("tests/bench/run analysis", __doc__, {**parts, "simulate": simulate})
