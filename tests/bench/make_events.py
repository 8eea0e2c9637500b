"""Seeded streams for event nets, as JSON Lines.

A stream is one day's block over and over. Each copy has the next date and ids of its own.
"""

import json
import random
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path

DAY = date(2024, 1, 1)
# Each id starts with this, and a copy puts its own number there.
MARK = 100_000
NEIGHBOURHOODS = ["centre", "market", "harbour", "university"]

Event = tuple[float, str, dict[str, object]]


def at(second: float) -> str:
    time = datetime.fromisoformat(DAY.isoformat()) + timedelta(seconds=second)
    return time.isoformat(timespec="milliseconds" if time.microsecond else "seconds") + "Z"


def lines(events: list[Event]) -> bytes:
    ordered = sorted(events, key=lambda it: it[0])
    objects = ({"type": kind, "time": at(second), **rest} for second, kind, rest in ordered)
    return "".join(json.dumps(it, separators=(",", ":")) + "\n" for it in objects).encode()


def copies(block: bytes, count: int) -> Iterator[bytes]:
    for number in range(count):
        dated = block.replace(str(DAY).encode(), str(DAY + timedelta(days=number)).encode())
        yield dated.replace(b"%d0" % MARK, b"%d0" % (MARK + number))


def flaps(events: int, seed: int) -> bytes:
    """A thousand events a second. Nine links in ten are up again within four seconds."""
    chance, found = random.Random(seed), list[Event]()
    while len(found) < events:
        second, link = len(found) / 1000, f"l{MARK}0{len(found)}"
        found.append((second, "down", {"id": link}))
        if chance.random() < 0.9 and len(found) < events:
            found.append((second + chance.randrange(1, 4000) / 1000, "up", {"id": link}))
    return lines(found)


def storm(folder: Path, links: int, seed: int) -> bytes:
    """All links of one parent fail within four seconds. It writes their table."""
    (folder / "links.csv").write_text(
        "id,parent\n" + "".join(f"l{it},core\n" for it in range(links))
    )
    chance = random.Random(seed)
    return lines([(chance.randrange(4000) / 1000, "down", {"id": f"l{it}"}) for it in range(links)])


def flowers(folder: Path, requests: int, seed: int, drivers: int = 20, mark: int = MARK) -> bytes:
    """Half the drivers report before each request. It writes the tables."""
    chance, found = random.Random(seed), list[Event]()
    names = [f"d{it + 1:02}" for it in range(drivers)]
    stores = {f"s{it + 1}": ("automatic", "manual")[it % 2] for it in range(6)}
    tables = {
        "drivers": ["driver_id,ranking", *(f"{it},{chance.randint(4, 9)}" for it in names)],
        "stores": ["store_id,min_ranking,assignment_mode"]
        + [f"{store},{chance.randint(1, 4)},{mode}" for store, mode in stores.items()],
        "neighbourhoods": ["neighbourhood,min_latitude,max_latitude,min_longitude,max_longitude"]
        + [f"{it},52.3,52.4,4.{n + 1},4.{n + 2}" for n, it in enumerate(NEIGHBOURHOODS)],
    }
    for name, rows in tables.items():
        (folder / f"{name}.csv").write_text("\n".join(rows) + "\n")

    places = dict[str, int]()
    for number in range(requests):
        start = 8 * 3600 + number * min(600, 50_000 // requests)
        for driver in chance.sample(names, drivers // 2):
            places[driver] = chance.randrange(len(NEIGHBOURHOODS))
            north, east = chance.uniform(52.31, 52.39), chance.uniform(4.11, 4.19)
            position = {
                "latitude": round(north, 4),
                "longitude": round(east + places[driver] / 10, 4),
            }
            found.append((start - 1, "gps_location", {"driver_id": driver, **position}))
        request, store = {"request_id": mark * 10**7 + number + 1}, chance.choice(list(stores))
        place, ours = chance.randrange(len(NEIGHBOURHOODS)), {**request, "store_id": store}
        wish = {"neighbourhood": NEIGHBOURHOODS[place], "delivery_time": at(start + 2700)}
        found.append((start, "delivery_request", {**ours, **wish}))

        bidders = [it for it in places if places[it] == place and chance.random() < 0.6]
        bids = [
            {"driver_id": it, "pickup_time": at(start + chance.randint(10, 20) * 60)}
            for it in bidders
        ]
        seconds = sorted(chance.sample(range(1, 120), len(bids)))
        found += [
            (start + it, "delivery_bid", {**request, **bid})
            for it, bid in zip(seconds, bids, strict=True)
        ]
        if not bids:
            continue
        winner = bids[0] if stores[store] == "automatic" else chance.choice(bids)
        if stores[store] == "manual":
            found.append(
                (start + chance.randint(125, 190), "manual_assignment", {**ours, **winner})
            )
        by = {"driver_id": winner["driver_id"]}
        found.append((start + chance.randint(600, 1400), "pickup_confirmation", {**ours, **by}))
        found.append(
            (start + chance.randint(2000, 3500), "delivery_confirmation", {**request, **by})
        )
    return lines(found)
