"""Write days of order events. Cases run over several days, some late, and some meet only late."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from make_log import labels

RULE = "--rule=order OR invoice"
STEPS = ["placed", "checked", "packed", "shipped", "billed", "matched", "reminded", "paid"]
DAY, START = 86_400, 1_772_323_200
# The events of so many earlier days' orders may fall on a day.
REACH = 12


def orders_of(day: int, events: int, seed: int) -> pa.Table:
    """All events of the orders that start on a day, each with the day on which it arrives."""
    random, count = np.random.default_rng([seed, day + REACH]), events // len(STEPS)
    # The ids are in no order, so that no range of them tells their age.
    numbers = (np.arange(count, dtype=np.uint64) + np.uint64((day + REACH) * count)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    ids = np.repeat(numbers % np.uint64(2**48), len(STEPS)).astype(np.int64)
    step = np.tile(np.arange(len(STEPS)), count)
    waits = random.exponential(DAY / 6, (count, len(STEPS)))
    waits[:, 0] = random.uniform(0, DAY, count)
    time = day * DAY + waits.cumsum(axis=1).ravel().astype(np.int64)
    late = np.where(random.random(len(time)) < 0.001, random.integers(1, REACH // 2, len(time)), 0)
    return pa.table(
        {
            "time": pa.array(START + time, pa.timestamp("s", "UTC")),
            "activity": pa.array(STEPS).take(step),
            "order": labels("O", ids, (step == 4) | (step > 5)),
            "invoice": labels("I", ids, step < 4),
            "user": labels("u", random.integers(0, 500, len(time))),
            "amount": random.integers(100, 100_000, len(time)),
            "arrives": np.minimum(time // DAY + late, day + REACH),
        }
    )


def write(folder: Path, days: int, events: int, seed: int = 1) -> list[Path]:
    """One file for each day, with about so many events."""
    folder.mkdir(parents=True)
    waiting: list[pa.Table] = []
    for day in range(-REACH, days):
        everything = pa.concat_tables([*waiting, orders_of(day, events, seed)])
        is_due = everything["arrives"].to_numpy() <= day
        waiting = [everything.filter(~is_due)]
        if day >= 0:
            due = everything.filter(is_due).drop_columns("arrives").sort_by("time")
            pyarrow.parquet.write_table(due, folder / f"{day + 1:02}.parquet")
    return sorted(folder.iterdir())
