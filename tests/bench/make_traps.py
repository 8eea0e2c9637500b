"""Write a log that invites a wrong answer, the same for the same seed.

Each function here that is listed in TRAPS or CASELESS gives one shape, and the seed decides the
rest. The logs of TRAPS have a case. Those of CASELESS have none that their columns could give.
"""

import csv
import math
import random
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from make_process import START, Case, Event, Planted, decoys, play, writer_of_ids

# The events, and the rule that gives their cases. It is "truth" if no rule does by itself.
Shape = tuple[list[Event], str]
HOUR = 3600


def events_of(cases: list[Case]) -> list[Event]:
    return [event for case in cases for event in case]


def keyed(chance: random.Random, cases: list[Case], column: str = "key") -> Shape:
    write = writer_of_ids(chance, column[0].upper())
    for event in events_of(cases):
        event.cells[column] = write(event.case)
    return events_of(cases), column


def played(chance: random.Random, traces: list[list[str]], at_once: float) -> list[Case]:
    """Cases with these activities, of which about so many run at a time."""
    now, cases = 0.0, []
    for number, trace in enumerate(traces):
        now += chance.expovariate(1 / HOUR)
        time, case = now, []
        for activity in trace:
            case.append(Event(number, 0, activity, time))
            time += 0.01 + chance.expovariate(len(trace) / HOUR / at_once)
        cases.append(case)
    return cases


def repeated(chance: random.Random, least_events: int) -> list[Case]:
    """A random process, with its traces drawn again until there are enough events."""
    known = [[event.activity for event in case] for case in play(chance, "plain")]
    count = math.ceil(least_events * len(known) / sum(map(len, known)))
    return played(chance, chance.choices(known, k=count), chance.uniform(1, 50))


def describe(chance: random.Random, cases: list[Case], **values: int) -> None:
    """Give each case one of so many values in each column, some far more often than others."""
    for column, count in values.items():
        weights = [1 / (rank + 3) for rank in range(count)]
        drawn = chance.choices(range(count), weights, k=len(cases))
        for case, value in zip(cases, drawn, strict=True):
            for event in case:
                event.cells[column] = f"{column[0]}{value}"


def tickets(chance: random.Random) -> list[Case]:
    """Each owner of a ticket does much the same, and then passes it on or closes it."""
    turns = []
    for _ in range(chance.randint(300, 2000)):
        own = [["accept"] + ["work", "wait"] * chance.randint(0, 2) + ["pass on"]]
        while chance.random() < 0.55:
            own.append(["accept"] + ["work", "wait"] * chance.randint(0, 2) + ["pass on"])
        own[-1][-1] = "close"
        turns.append(own)
    traces = [[step for turn in own for step in turn] for own in turns]
    cases = played(chance, traces, chance.uniform(5, 200))
    for case, own in zip(cases, turns, strict=True):
        owners = [f"u{owner}" for turn in own for owner in [chance.randrange(80)] * len(turn)]
        for event, owner in zip(case, owners, strict=True):
            event.cells["owner"] = owner
    describe(chance, cases, customer=len(cases) // 8, product=20)
    return cases


def worked(chance: random.Random) -> Shape:
    """A case that goes through several hands."""
    return keyed(chance, tickets(chance))


def misnamed(chance: random.Random) -> Shape:
    """Columns whose names suggest the activity, beside the one that has it."""
    cases = play(chance, "plain")
    describe(chance, cases, name=len(cases) // 4)
    for event in events_of(cases):
        status = chance.choices(["ok", "slow", "retried", "failed"], [20, 3, 2, 1])[0]
        event.cells |= {"status": status, "type": "audit", "what": event.activity}
        event.activity = ""
    return keyed(chance, cases)


def late(chance: random.Random) -> Shape:
    """A second system refers to a counter of the first, long after, beside its own counter."""
    count, lag = chance.randint(200, 3000), chance.uniform(5, 50) * HOUR
    cases = played(chance, [["order", "confirm", "ship", "deliver"]] * count, 1)
    for case in cases:
        wait = lag * chance.uniform(0.5, 1.5)
        for event in case[:2]:
            event.cells["number"] = str(event.case + 1)
        for event in case[2:]:
            event.seconds += wait
    for parcel, case in enumerate(sorted(cases, key=lambda case: case[2].seconds), 1):
        case[2].cells |= {"parcel": str(parcel), "refers": str(case[2].case + 1)}
        case[3].cells["parcel"] = str(parcel)
    return events_of(cases), "number OR number = refers OR parcel"


def dotted(chance: random.Random) -> Shape:
    """Ids that look like amounts."""
    cases = play(chance, "plain")
    describe(chance, cases, customer=len(cases) // 2)
    for event in events_of(cases):
        event.cells["key"] = f"{1_370_000 + 37 * event.case}.{1 + event.case % 3:03}"
    return events_of(cases), "key"


def wide(chance: random.Random) -> Shape:
    """Amounts in more columns than are searched."""
    events, rule = keyed(chance, repeated(chance, 30_000))
    for event in events:
        event.cells |= {f"m{at}": f"{chance.randrange(15_000) / 100:.2f}" for at in range(140)}
    return events, rule


def varied(chance: random.Random) -> Shape:
    """Thousands of activities, since each names its subject."""
    cases = repeated(chance, 40_000)
    subjects = 8000 // len({event.activity for event in events_of(cases)})
    for event in events_of(cases):
        event.activity += f" {chance.randrange(subjects)}"
    describe(chance, cases, customer=len(cases) // 5)
    return keyed(chance, cases)


def long(chance: random.Random) -> Shape:
    """A few cases of tens of thousands of events."""
    rounds = [chance.randint(7000, 9000) for _ in range(8)]
    traces = [["start", *["read", "sort", "write"] * count, "stop"] for count in rounds]
    return keyed(chance, played(chance, traces, 4))


def disjoint(chance: random.Random) -> Shape:
    """Two processes that share no event, each with an id of its own."""
    first, second = (repeated(chance, 3000) for _ in range(2))
    events = keyed(chance, first)[0] + keyed(chance, second, "other")[0]
    for event in events_of(second):
        event.case += len(first)
        event.activity += " elsewhere"
    return events, "key OR other"


def small(chance: random.Random) -> Shape:
    """Six cases."""
    steps = ["register", "examine", "check", "decide", "pay"]
    traces = [[*steps[:4], chance.choice(["pay", "reject"])] for _ in range(6)]
    return keyed(chance, played(chance, traces, 3))


def items(chance: random.Random) -> Shape:
    """Documents whose items start together, and then each go their own way."""
    cases, document, item = repeated(chance, 4000), 0, 0
    for before, case in zip([cases[0], *cases], cases, strict=False):
        is_further = chance.random() < 0.6
        document, item = (document, item + 1) if is_further else (document + 1, 1)
        earlier = case[0].seconds - before[0].seconds if is_further else 0
        for event in case:
            event.seconds -= earlier
            event.cells |= {"document": str(4_500_000 + document), "item": f"{10 * item:05}"}
    return events_of(cases), "document AND item"


def pids(chance: random.Random) -> Shape:
    """Process ids that come round again, long after their process has ended."""
    known = [[event.activity for event in case][:30] for case in play(chance, "plain")]
    cases = played(
        chance, chance.choices(known, k=chance.randint(1500, 4000)), chance.uniform(0.1, 3)
    )
    highest = chance.randint(200, 600)
    for event in events_of(cases):
        event.cells["pid"] = str(300 + 3 * (event.case % highest))
    return events_of(cases), "truth"


def counted(chance: random.Random) -> Shape:
    """Whole numbers in more columns than are searched."""
    events, rule = keyed(chance, repeated(chance, 30_000))
    for event in events:
        event.cells |= {f"m{at}": str(chance.randrange(15_000)) for at in range(140)}
    return events, rule


def keyless_process(chance: random.Random) -> list[Event]:
    """A process without its key, with the attributes of its cases."""
    cases = play(chance, "plain")
    describe(chance, cases, customer=len(cases) // 10, product=chance.randint(3, 12))
    for column, make in decoys(chance, cases).items():
        # It has a customer already. The others can all but name a case.
        if column not in ("amount", "batch", "customer", "day"):
            for event in events_of(cases):
                event.cells[column] = str(make(event))
    return events_of(cases)


def keyless_tickets(chance: random.Random) -> list[Event]:
    """Tickets without their key, with their customer, their product and who worked on them."""
    return events_of(tickets(chance))


def second_date(chance: random.Random) -> list[Event]:
    """The day on which each case of a busy process started, and no key."""
    cases = repeated(chance, 5000)
    for case in cases:
        opened = (START + timedelta(seconds=case[0].seconds)).strftime("%Y%m%d")
        for event in case:
            event.cells["opened"] = opened
    return events_of(cases)


def arrivals(chance: random.Random, activities: list[str], first: int = 0) -> list[Event]:
    """Events that have nothing to do with each other."""
    count, now, events = chance.randint(300, 5000), 0.0, []
    for number in range(first, first + count):
        now += chance.expovariate(count / 30 / 24 / HOUR)
        events.append(Event(number, 0, chance.choice(activities), now))
    return events


def counters(chance: random.Random) -> list[Event]:
    """Two systems that each number their events from 1, in one column or in two."""
    orders = arrivals(chance, ["order", "quote"])
    invoices = arrivals(chance, ["invoice", "credit"], len(orders))
    columns = chance.choice([("id", "id"), ("order_id", "invoice_id")])
    for column, events in zip(columns, (orders, invoices), strict=True):
        for number, event in enumerate(events, 1):
            event.cells[column] = str(number)
    return orders + invoices


def machines(chance: random.Random) -> list[Event]:
    """Hosts that each repeat one message for a while, and users who come at random."""
    messages = ["disk full", "link down", "fan slow", "login", "reboot", "timeout"]
    events, hosts = arrivals(chance, messages), chance.randint(5, 200)
    for before, event in zip([None, *events], events, strict=False):
        event.cells |= {"host": f"h{chance.randrange(hosts)}", "user": f"u{chance.randrange(300)}"}
        if before and chance.random() < 0.6:
            event.activity, event.cells["host"] = before.activity, before.cells["host"]
    return events


TRAPS: list[Callable[[random.Random], Shape]] = [
    worked,
    misnamed,
    late,
    dotted,
    wide,
    varied,
    long,
    disjoint,
    small,
    items,
    pids,
    counted,
]
CASELESS: list[Callable[[random.Random], list[Event]]] = [
    keyless_process,
    keyless_tickets,
    second_date,
    counters,
    machines,
]


def save(events: list[Event], out: Path, *, with_truth: bool) -> None:
    for event in events:
        time = START + timedelta(seconds=event.seconds)
        event.cells["time"] = time.isoformat(" ", "milliseconds")
        event.cells |= {"activity": event.activity} if event.activity else {}
        event.cells |= {"truth": f"t{event.case}"} if with_truth else {}
    with out.open("w", newline="") as file:
        writer = csv.DictWriter(file, sorted({name for event in events for name in event.cells}))
        writer.writeheader()
        writer.writerows(event.cells for event in sorted(events, key=lambda event: event.seconds))


def write_trap(seed: int, out: Path) -> Planted:
    shape = TRAPS[seed % len(TRAPS)]
    events, rule = shape(random.Random(seed))
    save(events, out, with_truth=True)
    return Planted(shape.__name__, False, len(events), rule, [])


def write_sized(seed: int, events: int, out: Path) -> None:
    """The same process for the same seed, with an order and an invoice, and a customer."""
    chance = random.Random(seed)
    cases = repeated(chance, events)
    describe(chance, cases, customer=len(cases) // 4, product=20)
    for case in cases:
        half = len(case) // 2
        for event in case[: half + 1]:
            event.cells["order"] = f"O{event.case}"
        for event in case[half:]:
            event.cells["invoice"] = f"I{event.case}"
    save(events_of(cases), out, with_truth=False)


def write_caseless(seed: int, out: Path) -> str:
    """Gives the name of its shape."""
    shape = CASELESS[seed % len(CASELESS)]
    save(shape(random.Random(seed)), out, with_truth=False)
    return shape.__name__
