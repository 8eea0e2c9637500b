"""Measure `index` and `serve` beside Lucene with the three indexes of the Event Cloud paper.

Exits with 1 if a count differs or a target is missed.
"""

import csv
import itertools
import json
import random
import re
import shutil
import statistics
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from harness import HERE, Checks, Options, Run, generated, measure, peak_mib, run_parts, seconds
from served import Served
from servers import wait_for

KEYS = ["oid", "invid", "shipid", "quoteid", "payid"]
MOST_MIB = 1024
QUERIES_OF_A_KIND = 12
ROUNDS = 5


def log_of(args: Options) -> Path:
    return generated(args.folder, "scm.csv", args.events, args.seed)


def ours(args: Options, log: Path, folder: Path, *flags: str) -> Run:
    shutil.rmtree(folder, ignore_errors=True)
    return measure(args.binary, "index", log, "--into", folder, "--format=json", *flags)


def both(args: Options, scratch: Path, per_commit: int | None) -> tuple[Run, Run]:
    log, flags = log_of(args), [f"--commit-every={per_commit}"] if per_commit else []
    shutil.rmtree(scratch / "lucene", ignore_errors=True)
    peer = lucene(scratch, "index", log, str(per_commit or args.events), ",".join(KEYS))
    return ours(args, log, scratch / "cloud", f"--rule={' OR '.join(KEYS)}", *flags), peer


def lucene(scratch: Path, command: str, *arguments: str | Path) -> Run:
    """The class path comes from the environment."""
    if not (scratch / "Peer.class").exists():
        subprocess.run(["javac", "-d", scratch, HERE / "lucene" / "Peer.java"], check=True)
    java = 'exec java -XX:+UseParallelGC -cp "$0:$CLASSPATH" Peer "$@"'
    return measure("sh", "-c", java, scratch, command, scratch / "lucene", *arguments)


def indexing(args: Options, scratch: Path, per_commit: int | None, target: float) -> Checks:
    own, peer = zip(*(both(args, scratch, per_commit) for _ in range(args.repeats)), strict=True)
    speed = seconds(peer) / seconds(own)
    sizes = [
        sum(it.stat().st_size for it in (scratch / name).rglob("*")) / 1e6
        for name in ("cloud", "lucene")
    ]
    print(
        f"commits of {per_commit or 'any size'}: unbraid {seconds(own):.1f} s, "
        f"{peak_mib(own):.0f} MiB, {sizes[0]:.0f} MB on disk; Lucene {seconds(peer):.1f} s, "
        f"{peak_mib(peer):.0f} MiB, {sizes[1]:.0f} MB; {speed:.1f}x (at least {target}x)",
        flush=True,
    )
    return {
        "slower than the target": speed >= target,
        "over the memory target": peak_mib(own) < MOST_MIB,
        "events are missing": own[0].answer["events"] == peer[0].answer["events"] == args.events,
    }


def opening(args: Options, scratch: Path) -> Checks:
    """Whole commands on an index of ten times the events."""
    log = generated(args.folder, "scm.parquet", 10**7, args.seed)
    folder, more = scratch / "cloud", scratch / "more.csv"
    built = ours(args, log, folder, f"--rule={' OR '.join(KEYS)}")
    print(f"{built.answer['events']:,} events: {built.seconds:.0f} s, {built.peak_mib:.0f} MiB")
    runs: dict[str, list[Run]] = {"add": [], "search": [], "search cases": []}
    for turn in range(args.repeats):
        more.write_text(f"operation,oid,payid\nRefund,O1-a0,R{turn}\nRefunded,,R{turn}\n")
        runs["add"].append(measure(args.binary, "index", more, "--into", folder, "--format=json"))
        search = (args.binary, "search", folder, "--format=json")
        runs["search"].append(measure(*search, "Refunded"))
        runs["search cases"].append(measure(*search, "+Refunded +PO", "--rank=3"))
    for what, own in runs.items():
        print(f"{what}: {seconds(own):.2f} s, {peak_mib(own):.0f} MiB")
    return {
        "the new events are not found": runs["search"][-1].answer["total"] == args.repeats,
        "they are in no case": runs["search cases"][-1].answer["total"] == 1,
        **{f"{what} takes over 0.5 s": seconds(own) < 0.5 for what, own in runs.items()},
    }


def rows_of(log: Path, step: int) -> Iterator[dict[str, str]]:
    with log.open() as lines:
        for row in itertools.islice(csv.DictReader(lines), 0, None, step):
            yield {name: text for name, text in row.items() if text}


def make_queries(log: Path, seed: int) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """By kind: those that both can answer, and those that need fields."""
    chance, rows = random.Random(seed), list(rows_of(log, 499))
    counts = Counter(text for row in rows for text in set(row.values()))
    words = [it for it, _ in counts.most_common() if re.fullmatch("[A-Za-z]{5,}", it)][:20]

    def word() -> str:
        return chance.choice(words)

    def cell(pattern: str) -> tuple[str, str]:
        cells = (chance.choice(list(chance.choice(rows).items())) for _ in itertools.count())
        return next(it for it in cells if re.fullmatch(pattern, it[1]))

    def an_id() -> str:
        return cell(r"\w+-\w+")[1]

    def numbers() -> str:
        name, text = cell(r"\d+")
        return f"{name}:[{text} TO {int(text) * 2}]"

    shared: dict[str, Callable[[], str]] = {
        "an id": lambda: f'"{an_id()}"',
        "a rare word": lambda: an_id().split("-")[1],
        "a common word": word,
        "any of three": lambda: f"{word()} {word()} {word()}",
        "both of two": lambda: f"+{word()} +{word()}",
        "one but not another": lambda: f"{word()} AND NOT {word()}",
        "the paper's form": lambda: f'{word()} {word()} +"{an_id()}" -{word()}',
        "a prefix": lambda: f"{an_id().split('-')[0][:-1]}*",
        "a fuzzy word": lambda: f"{word()[:-1]}x~1",
    }
    fielded: dict[str, Callable[[], str]] = {
        "a field": lambda: '{}:"{}"'.format(*cell(r"[\w-]+")),
        "a range": numbers,
    }
    first, second = (
        {kind: [make() for _ in range(QUERIES_OF_A_KIND)] for kind, make in makers.items()}
        for makers in (shared, fielded)
    )
    return first, second


def ask(server: Served, queries: list[str], rank: int) -> list[tuple[int, float, float]]:
    """For each its count, and its median milliseconds in the server and over HTTP."""
    totals = [0] * len(queries)
    inside: list[list[float]] = [[] for _ in queries]
    whole: list[list[float]] = [[] for _ in queries]
    for _ in range(ROUNDS):
        for at, query in enumerate(queries):
            started = time.perf_counter()
            reply = server.api("search", q=query, rank=rank)
            whole[at].append((time.perf_counter() - started) * 1e3)
            inside[at].append(float(reply.headers["Server-Timing"].split("=")[1]))
            totals[at] = reply.json["total"]
    medians = (map(statistics.median, it) for it in (inside, whole))
    return list(zip(totals, *medians, strict=True))


def queries(args: Options, scratch: Path) -> Checks:
    both(args, scratch, None)
    shared, fielded = make_queries(log_of(args), args.seed)
    compared, others = (
        [it for group in kinds.values() for it in group] for kinds in (shared, fielded)
    )
    (scratch / "queries.txt").write_text("\n".join(compared))
    peer = lucene(scratch, "search", scratch / "queries.txt", str(ROUNDS)).answer
    server = Served(args.binary, scratch / "cloud")
    try:
        own = [ask(server, compared + others, rank) for rank in (1, 2, 3)]
        peak = server.peak_mib()
    finally:
        server.stop()

    checks = {"over the memory target": peak < MOST_MIB}
    print("Mean milliseconds at ranks 1, 2 and 3, with Lucene's in parentheses:")
    for at, kind in enumerate(shared | fielded):
        part = slice(at * QUERIES_OF_A_KIND, (at + 1) * QUERIES_OF_A_KIND)
        means = [[mean_ms(it[rank][part]) for it in (own, peer)] for rank in range(3)]
        print(f"  {kind:<22}", *(f"{a:>7} ({b:>6})" for a, b in means))
    for rank, (mine, theirs) in enumerate(zip(own, peer, strict=True), 1):
        wrong = [it for it, a, b in zip(compared, mine, theirs, strict=False) if a[0] != b[0]]
        a, b = (statistics.mean(it[1] for it in run[: len(compared)]) for run in (mine, theirs))
        p95 = statistics.quantiles((it[2] for it in mine), n=20)[-1]
        print(
            f"rank {rank}: mean {a:.2f} ms, Lucene {b:.2f} ms; 95% within {p95:.1f} ms over HTTP; "
            f"{len(compared) - len(wrong)} of {len(compared)} counts agree, "
            f"{sum(it[0] > 0 for it in theirs)} of them not 0"
        )
        checks[f"counts differ at rank {rank}, as for {wrong[:3]}"] = not wrong
        checks[f"5% take 50 ms or more at rank {rank}"] = p95 < 50
        checks[f"slower than Lucene at rank {rank}"] = rank > 1 or a <= b
    started = time.perf_counter()
    measure(args.binary, "search", scratch / "cloud", compared[0], "--format=json")
    print(f"serve peaks at {peak:.0f} MiB; `search` takes {time.perf_counter() - started:.2f} s")
    return checks


def mean_ms(answers: Sequence[Sequence[float]]) -> str:
    return f"{statistics.mean(it[1] for it in answers):.2f}" if answers else "-"


def freshness(args: Options, scratch: Path) -> Checks:
    """From sending an event until a search finds it, while 100,000 others arrive."""
    log, folder = log_of(args), scratch / "cloud"
    ours(args, log, folder, f"--rule={' OR '.join(KEYS)}")
    lines = [json.dumps(it) + "\n" for it in itertools.islice(rows_of(log, 1), 100_000)]
    loads = ["".join(lines[at : at + 1000]).encode() for at in range(0, len(lines), 1000)]
    server, checks = Served(args.binary, folder), {}

    def probe(name: str, send: Callable[[bytes], object]) -> None:
        def produce() -> None:
            for load in loads:
                send(load)
                time.sleep(0.1)

        producer = threading.Thread(target=produce)
        delays: list[float] = []
        producer.start()
        while producer.is_alive():
            word, started = f"{name}{len(delays)}", time.perf_counter()
            send(json.dumps({"oid": word}).encode() + b"\n")
            wait_for("the event", partial(server.total, word, rank=3))
            delays.append(time.perf_counter() - started)
        print(
            f"{name}: searchable after {statistics.median(delays) * 1e3:.0f} ms, and at most "
            f"{max(delays) * 1e3:.0f} ms, in {len(delays)} probes"
        )
        checks[f"an event by {name} took over a second"] = max(delays) < 1

    try:
        command: list[str | Path] = [args.binary, "index", "-", "--into", folder]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as pipe:
            stdin = pipe.stdin
            assert stdin
            stdin.write(b'{"oid": "ready"}\n')
            stdin.flush()
            wait_for("the writer", lambda: server.total("oid:ready"))
            probe("pipe", lambda data: (stdin.write(data), stdin.flush()))
        probe("post", lambda data: server.post(data, "application/x-ndjson"))
        print(f"serve peaks at {server.peak_mib():.0f} MiB")
        return checks | {"over the memory target": server.peak_mib() < MOST_MIB}
    finally:
        server.stop()


def growth(args: Options, scratch: Path) -> Checks:
    """One correlation, in commits of 100."""
    times, log = {}, scratch / "one.csv"
    for size in (10_000, 100_000, 1_000_000):
        log.write_text("case,step\n" + "".join(f"1,s{it}\n" for it in range(size)))
        flags = ("--rule=case", "--activity=case", "--commit-every=100")
        runs = [ours(args, log, scratch / "cloud", *flags) for _ in range(args.repeats)]
        assert [it["correlations"] for it in runs[0].answer["sets"]] == [1]
        times[size] = seconds(runs)
        print(f"one correlation of {size:,} events: {times[size]:.2f} s")
    return {
        f"{size * 10:,} events take over 12 times as long": times[size * 10] <= 12 * times[size]
        for size in (10_000, 100_000)
    }


if __name__ == "__main__":
    run_parts(
        "tests/bench/run search",
        __doc__,
        {
            "bulk": lambda args, scratch: indexing(args, scratch, None, 2),
            "commits": lambda args, scratch: indexing(args, scratch, 1000, 10),
            "queries": queries,
            "freshness": freshness,
            "growth": growth,
            "opening": opening,
        },
    )
