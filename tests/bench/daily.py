"""Measure whether a day's run gets slower as its state grows.

Exits with 1 if an answer is wrong or a target is missed.
"""

import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import make_days
from harness import Checks, Options, Run, measure, peak_mib, run_parts, seconds

DAYS, EVENTS = 30, 2_000_000


def days(args: Options) -> Path:
    folder, partial = args.folder / f"days-{args.seed}", args.folder / "partial"
    if not folder.exists():
        with ProcessPoolExecutor(1) as other:
            other.submit(make_days.write, partial, DAYS, EVENTS, args.seed).result()
        partial.rename(folder)
    return folder


def month(args: Options, scratch: Path) -> Checks:
    """The same command runs on a growing folder. Days 2 and 30 run again and again, in turns."""
    everything, incoming = days(args), scratch / "incoming"
    incoming.mkdir()

    def label(logs: Path, *flags: str) -> Run:
        out = f"--out={scratch}/out.parquet"
        return measure(args.binary, "label", logs, make_days.RULE, out, "--format=json", *flags)

    files = sorted(everything.iterdir())
    for day, file in enumerate(files, 1):
        if day in (2, DAYS):
            shutil.copytree(scratch / "state", scratch / f"before-{day}")
        (incoming / file.name).symlink_to(file)
        state = label(incoming, f"--state={scratch}/state").answer["state"]

    def again(day: int) -> Run:
        shutil.rmtree(scratch / "state")
        shutil.copytree(scratch / f"before-{day}", scratch / "state")
        for at, file in enumerate(files):
            (incoming / file.name).unlink(missing_ok=True)
            if at < day:
                (incoming / file.name).symlink_to(file)
        return label(incoming, f"--state={scratch}/state")

    turns = [(again(2), again(DAYS), label(everything)) for _ in range(args.repeats)]
    second, last, whole = ([turn[at] for turn in turns] for at in range(3))
    for name, runs in (("day 2", second), (f"day {DAYS}", last), ("all days", whole)):
        events = runs[0].answer["events"]
        print(f"{name}: {seconds(runs):.2f} s, {peak_mib(runs):.0f} MiB, {events:,} events")
    fits = [*state["earlier"], state["fit"]]
    started, merged = (sum(fit[it] for fit in fits) for it in ("new_cases", "merges"))
    size = sum(it.stat().st_size for it in (scratch / "state").rglob("*"))
    print(f"{started - merged:,} cases, {merged:,} merges; the state has {size / 2**20:.0f} MiB")
    growth, share = seconds(last) / seconds(second), seconds(last) / seconds(whole)
    print(f"day {DAYS} takes {growth:.2f} times as long as day 2, and {share:.3f} of all days")
    return {
        "the cases differ": started - merged == whole[0].answer["cases"],
        "over 1.5 times as long as day 2": growth <= 1.5,
        "over a tenth of all days": share <= 0.1,
    }


if __name__ == "__main__":
    run_parts("tests/bench/run daily", __doc__, {"month": month})
