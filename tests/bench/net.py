"""Measure `net run` on one core, with JSON Lines in and out, and beside Debian's sec.

Exits with 1 if an answer differs or a target is missed.
"""

import json
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import make_events
from harness import HERE, Checks, Options, Run, measure, one_core, peak_mib, run_parts, seconds

NETS = HERE / "nets"
FLOWERS = HERE.parents[1] / "examples" / "flowers" / "flowers.net"
BLOCK = 100_000


def write(path: Path, blocks: Iterable[bytes]) -> int:
    """Returns the number of events."""
    with path.open("wb") as file:
        return sum(file.write(block) and block.count(b"\n") for block in blocks)


def ours(args: Options, net: Path, scratch: Path) -> list[Run]:
    files = (
        "--tables",
        scratch,
        "--input",
        scratch / "in.jsonl",
        "--out",
        scratch / "out.jsonl",
    )
    runs = [
        measure(*one_core(), args.binary, "net", "run", net, *files) for _ in range(args.repeats)
    ]
    assert "warning" not in runs[0].stderr, runs[0].stderr
    return runs


def derived(scratch: Path, attribute: str) -> list[str]:
    with (scratch / "out.jsonl").open() as lines:
        return [json.loads(line)[attribute] for line in lines]


def sec(rules: str, log: Path) -> tuple[float, list[str]]:
    """It is timed to its last line. Its windows run on the wall, so its output is awaited."""
    with log.open("ab") as file:
        file.write(b'{"type":"end"}\n')
    command = [
        *one_core(),
        "sec",
        f"--conf={NETS / rules}",
        f"--input={log}",
        "--fromstart",
        "--debug=1",
    ]
    out = log.with_name("sec.out")
    with out.open("w") as stdout, subprocess.Popen(command, stdout=stdout) as process:
        started = time.perf_counter()
        with out.open() as written:
            while written.readline() != "end\n":
                assert process.poll() is None, "sec has stopped"
                time.sleep(0.001 * (written.tell() == out.stat().st_size))
        took = time.perf_counter() - started
        time.sleep(8)
        process.terminate()
    return took, [it for it in out.read_text().split() if it != "end"]


def flap(args: Options, scratch: Path) -> Checks:
    block, log = make_events.flaps(BLOCK, args.seed), scratch / "in.jsonl"
    events = write(log, make_events.copies(block, 5 * args.events // BLOCK))
    runs = ours(args, NETS / "flap.net", scratch)
    rate = events / seconds(runs)
    print(
        f"flap and confirm: {events:,} events at {rate:,.0f} a second, in {peak_mib(runs):.0f} MiB"
    )
    checks = {"under a million events a second": rate >= 1e6}
    # A pair must meet within five seconds of the wall, which limits how many sec can be given.
    for rules, blocks in [
        ("pair.sec", [make_events.flaps(4000, args.seed)]),
        ("contexts.sec", list(make_events.copies(block, 10))),
    ]:
        events = write(log, blocks)
        ours(args, NETS / "flap.net", scratch)
        took, outages = sec(rules, log)
        print(
            f"sec with {rules}: {events:,} events at {events / took:,.0f} a second; "
            f"ours is {rate * took / events:,.1f}x"
        )
        checks[f"{rules} gives other outages"] = (
            sorted(outages) == sorted(derived(scratch, "id")) != []
        )
        checks[f"under 20x {rules}"] = rate >= 20 * events / took
    return checks


def flowers(args: Options, scratch: Path) -> Checks:
    block = make_events.flowers(scratch, 5000, args.seed)
    copies = 1 + args.events // block.count(b"\n")
    events = write(scratch / "in.jsonl", make_events.copies(block, copies))
    runs = ours(args, FLOWERS, scratch)
    rate, kinds = events / seconds(runs), Counter(derived(scratch, "type"))
    print(f"flowers: {events:,} events at {rate:,.0f} a second, and {kinds.total():,} derived")
    return {
        "under 200,000 events a second": rate >= 200_000,
        "a request has not one outcome": kinds["assignment"] + kinds["no_bidders_alert"]
        == 5000 * copies,
    }


def storm(args: Options, scratch: Path) -> Checks:
    times, checks = {}, {}
    for links in (100_000, 1_000_000):
        write(scratch / "in.jsonl", [make_events.storm(scratch, links, args.seed)])
        times[links] = seconds(ours(args, NETS / "storm.net", scratch))
        print(f"a storm of {links:,} failures: {times[links]:.2f} s")
        checks[f"{links:,} failures are not one"] = derived(scratch, "id") == ["core"]
    return checks | {
        "100,000 failures take over a second": times[100_000] < 1,
        "ten times as many take over 12 times as long": times[1_000_000] <= 12 * times[100_000],
    }


def memory(args: Options, scratch: Path) -> Checks:
    """The peak after a tenth of 50 million events from a pipe, and after all."""
    checks, quiet = {}, subprocess.DEVNULL
    blocks = {
        NETS / "flap.net": make_events.flaps(BLOCK, args.seed),
        FLOWERS: make_events.flowers(scratch, 5000, args.seed),
    }
    for net, block in blocks.items():
        count, peaks = 1 + 50_000_000 // block.count(b"\n"), []
        command: list[str | Path] = [
            *one_core(),
            args.binary,
            "net",
            "run",
            net,
            "--tables",
            scratch,
            "--idle=never",
        ]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, cwd=scratch) as process:
            assert process.stdin
            for copy in make_events.copies(block, count):
                process.stdin.write(copy)
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks.append(int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024)
        early, late = peaks[count // 10], peaks[-1]
        print(f"{net.name}: {early:.0f} MiB after 5 million events, {late:.0f} after 50")
        checks[f"{net.name} grows, or fails"] = late <= 1.1 * early and process.returncode == 0
    return checks


if __name__ == "__main__":
    parts = {"flap": flap, "flowers": flowers, "storm": storm, "memory": memory}
    run_parts("tests/bench/run net", __doc__, parts)
