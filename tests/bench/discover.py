"""Measure how often `discover` is right on generated processes, and its time beside `rules`.

Exits with 1 if an answer is wrong or a target is missed.
"""

import random
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import make_process
import make_traps
from harness import Options, conclude, generated, measure, options
from servers import Cluster

LOGS, TRAPS_OF_A_SHAPE, CASELESS_LOGS = 200, 10, 1000
SIZES = (10_000, 100_000, 1_000_000)
LEAST_RIGHT, MOST_INVENTED = 0.95, 0.01
# The first rule is right if its F1 is at most this far below that of the rule which was planted.
SLACK = 0.01
# For each log: the most time, as a multiple of that of `rules` and some seconds more, and flags.
SPEED = {"scm": (3, 1, []), "spans": (3, 1, ["--ignore=trace"]), "dense": (5, 0, [])}

Writer = Callable[[int, Path], make_process.Planted]


def is_right(
    binary: Path, seed: int, log: Path, write: Writer = make_process.write
) -> tuple[make_process.Planted, bool]:
    planted = write(seed, log)
    evaluate = (binary, "evaluate", log, "--truth=truth", "--format=json")
    nulls = (f"--null={it}" for it in planted.nulls)
    (wanted,) = measure(*evaluate, f"--rule={planted.rule}", *nulls).answer["rules"]
    answer = measure(*evaluate).answer
    found = answer["rules"] and not any("nearest misses" in it for it in answer["warnings"])
    first = answer["rules"][0] if found else {"rule": "nothing", "f1": 0}
    right = first["f1"] >= wanted["f1"] - SLACK
    if not right:
        print(
            f"seed {seed}, {planted.kind}, {planted.events:,} events: {first['rule']} has F1 "
            f"{first['f1']:.3f}, and {planted.rule} {wanted['f1']:.3f}",
            flush=True,
        )
    return planted, right


def quality(args: Options, write: Writer, logs: int) -> dict[str, bool]:
    tried: Counter[str] = Counter()
    right: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        for seed in range((args.seed - 1) * logs, args.seed * logs):
            planted, holds = is_right(args.binary, seed, Path(scratch) / "log.csv", write)
            group = planted.kind + (", 5% missing" if planted.missing else "")
            tried[group] += 1
            right[group] += holds
    for group in sorted(tried):
        print(f"{group:<20}{right[group]:>4} of {tried[group]}")
    print(f"{'all':<20}{right.total():>4} of {logs}\n")
    return {f"right on under {LEAST_RIGHT:.0%}": right.total() >= LEAST_RIGHT * logs}


def caseless(args: Options) -> dict[str, bool]:
    found: dict[str, list[str]] = {shape.__name__: [] for shape in make_traps.CASELESS}
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        log = Path(scratch) / "log.csv"
        for seed in range((args.seed - 1) * CASELESS_LOGS, args.seed * CASELESS_LOGS):
            shape = make_traps.write_caseless(seed, log)
            answer = measure(args.binary, "discover", log, "--format=json").answer
            if answer["found"]:
                found[shape].append(answer["rules"][0]["rule"])
    for shape, rules in found.items():
        print(f"{shape:<20}{len(rules):>4} found", *Counter(rules).most_common(3))
    invented = sum(map(len, found.values()))
    print(f"{'all':<20}{invented:>4} found in {CASELESS_LOGS} logs with no case\n")
    return {f"finds a case in over {MOST_INVENTED:.0%}": invented <= MOST_INVENTED * CASELESS_LOGS}


def sizes(args: Options) -> dict[str, bool]:
    """The first rule of one process at each size, with shuffled rows, and on a cluster."""
    chance, firsts = random.Random(args.seed), set()
    with (
        tempfile.TemporaryDirectory(dir=args.folder) as scratch,
        Cluster(args.binary, Path(scratch)) as cluster,
    ):
        cluster.add_executor()
        log, parts = Path(scratch) / "log.csv", [Path(scratch) / f"{at}.csv" for at in range(3)]
        remote = [f"--scheduler={cluster.url}", f"--work-dir={scratch}/work"]
        for events in SIZES:
            make_traps.write_sized(args.seed, events, log)
            header, *rows = log.read_text().splitlines(keepends=True)
            chance.shuffle(rows)
            for at, part in enumerate(parts):
                part.write_text(header + "".join(rows[at :: len(parts)]))
            ways: list[list[str | Path]] = [[log], [*parts], [*parts[::-1], *remote]]
            answers = [measure(args.binary, "discover", *it, "--format=json").answer for it in ways]
            rules = [it["rules"][0]["rule"] if it["found"] else "nothing" for it in answers]
            print(f"{events:>9,} events, sorted, shuffled and on a cluster:", *rules, sep="\n  ")
            firsts |= set(rules)
    return {"the first rule differs": len(firsts) == 1 and firsts != {"nothing"}}


def speed(args: Options, name: str) -> dict[str, bool]:
    log = generated(args.folder, f"{name}.parquet", args.events, args.seed)
    times, more, flags = SPEED[name]
    runs = [
        [measure(args.binary, it, log, *flags, "--format=json") for it in ("rules", "discover")]
        for _ in range(args.repeats)
    ]
    rules, discover = (statistics.median(run[at].seconds for run in runs) for at in (0, 1))
    answer, limit = runs[0][1].answer, times * rules + more
    first = answer["rules"][0]["rule"] if answer["found"] else "nothing"
    print(
        f"{name}: rules {rules:.2f} s, discover {discover:.2f} s (at most {limit:.2f} s), "
        f"{max(run[1].peak_mib for run in runs):.0f} MiB; found {first}"
    )
    return {
        "slower than the target": discover <= limit,
        "the runs differ": all(run[1].answer == answer for run in runs),
        "not the traces": name != "spans" or first == "span = parent",
    }


def main() -> None:
    traps = TRAPS_OF_A_SHAPE * len(make_traps.TRAPS)
    parts: dict[str, Callable[[Options], dict[str, bool]]] = {
        "quality": lambda args: quality(args, make_process.write, LOGS),
        "traps": lambda args: quality(args, make_traps.write_trap, traps),
        "caseless": caseless,
        "sizes": sizes,
    }
    args, problems = options("tests/bench/run discover", __doc__, [*parts, *SPEED]), []
    for name in args.only:
        checks = parts[name](args) if name in parts else speed(args, name)
        problems += [f"{name}: {problem}" for problem, holds in checks.items() if not holds]
    conclude(problems)


if __name__ == "__main__":
    main()
