"""Write a random process whose cases are known, the same for the same seed.

The seed decides the control flow, the size of the log, how many cases run at once, how ids are
written, the decoy columns, and how the case is hidden:

plain    one key
reused   a number that is unique only within a host or a year
handed   an id for each stage, of which a stage's first event also has the one before
parent   each event names an earlier one of its case

In half of the logs 5% of the ids are missing. All columns but `truth` have neutral names.
"""

import argparse
import csv
import math
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

KINDS = ("plain", "reused", "handed", "parent")
VERBS = ["open", "check", "send", "review", "sign", "load", "pay", "close", "plan", "fix"]
NOUNS = ["claim", "form", "parcel", "offer", "file", "bill", "part", "note"]
START = datetime(2021, 1, 1)


@dataclass
class Event:
    case: int
    stage: int
    activity: str
    seconds: float
    cells: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Planted:
    kind: str
    missing: bool
    events: int
    rule: str
    nulls: list[str]


Case = list[Event]
Block = Callable[[], list[str]]


def block(chance: random.Random, names: list[str], long: bool) -> Block:
    """A step, an optional one, a choice, two in any order, or a loop."""
    a, b = names.pop(), names.pop()
    share = chance.uniform(0.2, 0.8)
    if long:
        return lambda: [a, b] * int(math.exp(chance.uniform(0, math.log(480))))
    shapes: list[Block] = [
        lambda: [a],
        lambda: [a, b],
        lambda: [a] if chance.random() < share else [],
        lambda: [a if chance.random() < share else b],
        lambda: chance.sample([a, b], 2),
        lambda: [a, b] * (1 + int(chance.expovariate(1))),
    ]
    return chance.choice(shapes)


def play(chance: random.Random, kind: str) -> list[Case]:
    names = [f"{verb} {noun}" for verb in VERBS for noun in NOUNS]
    chance.shuffle(names)
    long = chance.random() < 0.1
    stages = []
    for stage in range(chance.randint(2, 4)):
        blocks = [block(chance, names, False) for _ in range(chance.randint(0, 2))]
        if long and stage == 1:
            blocks.append(block(chance, names, True))
        if kind == "handed" and not blocks:
            blocks.append(block(chance, names, False))
        stages.append((names.pop(), blocks))

    wanted = math.exp(chance.uniform(math.log(500), math.log(20_000)))
    at_once, stops = math.exp(chance.uniform(-1, 5)), chance.choice([0, 0.1, 0.25])
    cases: list[Case] = []
    events, now = 0, 0.0
    while events < wanted or len(cases) < 60:
        now += chance.expovariate(1 / 3600)
        steps: list[tuple[int, str]] = []
        for stage, (first, blocks) in enumerate(stages):
            steps += [(stage, it) for it in [first, *(it for part in blocks for it in part())]]
            if len(steps) > 1 and chance.random() < stops:
                break
        time, case = now, []
        for stage, activity in steps:
            case.append(Event(len(cases), stage, activity, time))
            time += 0.01 + chance.expovariate(len(steps) / 3600 / at_once)
        cases.append(case)
        events += len(case)
    return cases


def writer_of_ids(chance: random.Random, prefix: str) -> Callable[[int], str]:
    start, salt = chance.choice([1, 1, 1000, 4_500_000]), chance.getrandbits(64)
    styles: list[Callable[[int], str]] = [
        lambda n: str(start + n),
        lambda n: f"{prefix}-{start + n}",
        lambda n: f"{(n + 1) * 0x9E3779B97F4A7C15 % 2**64 ^ salt:016x}",
    ]
    return chance.choice(styles)


def hide(chance: random.Random, kind: str, cases: list[Case]) -> tuple[str, list[str]]:
    """Write the ids. Gives the rule, with its columns in braces, and the columns of ids."""
    write = writer_of_ids(chance, "K")
    if kind == "plain":
        for event in (it for case in cases for it in case):
            event.cells["key"] = write(event.case)
        return "{key}", ["key"]
    if kind == "reused":
        scopes, by_year = chance.randint(2, 12), chance.random() < 0.5
        used: Counter[int] = Counter()
        for number, case in enumerate(cases):
            scope = number * scopes // len(cases) if by_year else chance.randrange(scopes)
            used[scope] += 1
            for event in case:
                name = str(2010 + scope) if by_year else f"host{scope}"
                event.cells |= {"key": write(used[scope]), "scope": name}
        return "{key} AND {scope}", ["key"]
    if kind == "handed":
        stages = 1 + max(case[-1].stage for case in cases)
        writers = [writer_of_ids(chance, "QOSI"[stage]) for stage in range(stages)]
        issued = [0] * stages
        for case in cases:
            for before, event in zip([None, *case], case, strict=False):
                if before is None or before.stage != event.stage:
                    issued[event.stage] += 1
                for stage in {event.stage, (before or event).stage}:
                    event.cells[f"id{stage}"] = writers[stage](issued[stage])
        ids = [f"id{stage}" for stage in range(stages)]
        return " OR ".join(f"{{{it}}}" for it in ids), ids
    bushy, count = chance.random(), 0
    for case in cases:
        for at, event in enumerate(case):
            count += 1
            event.cells["span"] = write(count)
            if at:
                parent = chance.randrange(at) if chance.random() < bushy else at - 1
                event.cells["parent"] = case[parent].cells["span"]
    return "{span} = {parent}", ["parent"]


def decoys(chance: random.Random, cases: list[Case]) -> dict[str, Callable[[Event], object]]:
    customers = [chance.randrange(max(5, len(cases) // 4)) for _ in cases]
    amounts = [round(chance.lognormvariate(4, 1), chance.choice([0, 2])) for _ in cases]
    regions = [chance.choice(["north", "south", "east", "west"]) for _ in cases]
    team: dict[str, int] = {}
    rows = iter(range(1, 10**9))

    def resource(event: Event) -> str:
        return f"user{4 * team.setdefault(event.activity, len(team) % 5) + chance.randrange(4)}"

    every: dict[str, Callable[[Event], object]] = {
        "customer": lambda it: f"C{customers[it.case]}",
        "first customer": lambda it: customers[it.case] if it.stage == 0 else "",
        "amount": lambda it: amounts[it.case],
        "region": lambda it: regions[it.case],
        "resource": resource,
        "message": lambda it: f"{it.activity} done, code {chance.randrange(30)}",
        "system": lambda it: f"system{it.stage}",
        "row": lambda _: next(rows),
        "quantity": lambda _: chance.randint(1, 50),
        "size": lambda _: chance.randint(1, len(cases)),
        "day": lambda it: (START + timedelta(seconds=it.seconds)).date(),
        "batch": lambda it: f"B{int(it.seconds // 20_000)}",
    }
    return dict(chance.sample(list(every.items()), chance.randint(3, 8)))


def write(seed: int, out: Path) -> Planted:
    chance = random.Random(seed)
    kind, missing = KINDS[seed % len(KINDS)], seed // len(KINDS) % 2 == 1
    cases = play(chance, kind)
    rule, ids = hide(chance, kind, cases)
    null, others = chance.choice(["", "", "NULL", "0", "UNKNOWN"]), decoys(chance, cases)

    events = sorted((it for case in cases for it in case), key=lambda it: it.seconds)
    for event in events:
        for column in ids:
            if column not in event.cells or (missing and chance.random() < 0.05):
                event.cells[column] = null
        event.cells |= {name: str(make(event)) for name, make in others.items()}
        time = START + timedelta(seconds=event.seconds)
        event.cells |= {"activity": event.activity, "time": time.isoformat(" ", "milliseconds")}

    columns = sorted(events[0].cells.keys() | events[-1].cells.keys())
    chance.shuffle(columns)
    names = {column: f"c{at}" for at, column in enumerate(columns)}
    with out.open("w", newline="") as file:
        rows = ([*(it.cells.get(name, "") for name in columns), f"t{it.case}"] for it in events)
        csv.writer(file).writerows([[*names.values(), "truth"], *rows])
    nulls = [f"{names[column]}={null}" for column in ids if null]
    return Planted(kind, missing, len(events), rule.format_map(names), nulls)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("seed", type=int)
    parser.add_argument("out", type=Path, help="a .csv file")
    args = parser.parse_args()
    print(write(args.seed, args.out))


if __name__ == "__main__":
    main()
