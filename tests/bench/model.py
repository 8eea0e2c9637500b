"""Fit the cost models of `discover` and `rules` to small logs, and check them on larger ones.

Exits with 1 if a prediction is too far off.
"""

import functools
import math
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from harness import Checks, Options, generated, measure, run_parts, seconds

CORES = 2
FITTED = ["scm", "spans", "chain", "dense", "integers", "uuids", "skewed"]
# Each with how many times as many events it has.
CHECKED = {"scm": 10, "spans": 10, "chain": 10, "dense": 5, "uuids": 10, "skewed": 10}
TERMS = ["distinct value", "shuffled byte", "visit", "linked event"]
TOLERANCE = 1.5


def observe(command: str, args: Options, name: str, events: int) -> tuple[list[int], float]:
    """The work in each term, and the core-seconds of the command. Only `discover` has trials."""
    log = generated(args.folder, f"{name}.parquet", events, args.seed)
    flags = (log, "--format=json", f"--partitions={CORES}")
    counted = measure(args.binary, "rules", *flags, "--explain").answer
    stats, columns = counted["stats"], counted["explain"]["columns"]
    values, visits = sum(it["distinct"] for it in columns), sum(it["load"] for it in stats["parts"])
    runs = [measure(args.binary, command, *flags) for _ in range(args.repeats)]
    linked = events * runs[0].answer.get("trials", 0)
    return [values, stats["shuffle_bytes"], visits, linked], CORES * seconds(runs)


def weighed(work: list[int]) -> list[float]:
    """Each step costs more as the tables outgrow the caches."""
    return [it * math.log2(work[1]) for it in work]


def model(command: str, args: Options, _: Path) -> Checks:
    small = [observe(command, args, name, args.events) for name in FITTED]
    # Each log counts by its relative error.
    shares = [np.divide(weighed(work), measured) for work, measured in small]
    prices, _residual = nnls(np.array(shares), np.ones(len(small)))
    print(", ".join(f"{1e9 * it:.2f} ns a {term}" for it, term in zip(prices, TERMS, strict=True)))
    checks = {}
    for name, times in CHECKED.items():
        events = times * 10**6
        work, measured = observe(command, args, name, events)
        ratio = float(prices @ weighed(work)) / measured
        each = ", ".join(f"{it / events:.1f} {term}s" for it, term in zip(work, TERMS, strict=True))
        print(
            f"{name}, {events:,} events, each {each}: {ratio * measured / CORES:.2f} s predicted, "
            f"{measured / CORES:.2f} s measured: {ratio:.2f}",
            flush=True,
        )
        checks[f"{name} is off by over {TOLERANCE}x"] = 1 / TOLERANCE <= ratio <= TOLERANCE
    return checks


if __name__ == "__main__":
    parts = {command: functools.partial(model, command) for command in ("discover", "rules")}
    run_parts("tests/bench/run model", __doc__, parts)
