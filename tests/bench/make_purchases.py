"""Write a purchasing database, as a CSV file for each table.

A requisition leads to an order with items, goods receipts and an invoice. A weekly run pays many
invoices, and a log of changes names the table of each record. Every table counts from 1.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

HOUR, DAY = 3600, 86_400
START = 1_767_600_000
ROWS_OF_AN_ORDER = 7.75
Numbers = NDArray[np.int64]


def write(folder: Path, rows: int, seed: int) -> None:
    chance, orders = np.random.default_rng(seed), round(rows / ROWS_OF_AN_ORDER)
    folder.mkdir(parents=True)

    def after(times: Numbers, hours: float) -> Numbers:
        return times + chance.gamma(2, hours * HOUR / 2, len(times)).astype(np.int64)

    def stamps(times: Numbers, missing: NDArray[np.bool_] | None = None) -> Any:
        return pa.array(times, pa.timestamp("s"), mask=missing)

    def among(texts: list[str], count: int) -> Any:
        return pa.array(texts).take(chance.integers(len(texts), size=count))

    def save(name: str, times: Numbers, /, **columns: Any) -> Numbers:
        """Numbers the rows by their times, and gives the id of each."""
        order, ids = np.argsort(times, kind="stable"), np.empty(len(times), np.int64)
        ids[order] = np.arange(1, len(times) + 1)
        table = pa.table({"id": ids, **columns}).take(order)
        with (folder / f"{name}.csv").open("wb") as file:
            file.write(",".join(table.column_names).encode() + b"\n")
            options = csv.WriteOptions(include_header=False, quoting_style="none")
            csv.write_csv(table, file, options)
        return ids

    people = [f"user{at}" for at in range(12 + orders // 5000)]
    since = START - chance.integers(30 * DAY, 2000 * DAY, 8 + orders // 100)
    countries = among(["AT", "DE", "FR", "NL", "PL"], len(since))
    suppliers = save("suppliers", since, country=countries, created_at=stamps(since))

    asked = START + chance.integers(min(730, 30 + orders // 2) * DAY, size=orders)
    granted = after(asked, 14)
    requisitions = save(
        "requisitions",
        asked,
        requester=among(people, orders),
        created_at=stamps(asked),
        approved_at=stamps(granted),
    )

    created, supplier = after(granted, 8), chance.choice(suppliers, orders)
    approved = after(created, 12)
    sent = after(approved, 3)
    order = save(
        "orders",
        created,
        requisition_id=requisitions,
        supplier_id=supplier,
        buyer=among(people, orders),
        created_at=stamps(created),
        approved_at=stamps(approved),
        sent_at=stamps(sent),
    )

    of_item = np.repeat(np.arange(orders), chance.integers(1, 4, orders))
    quantity = chance.integers(1, 60, len(of_item))
    item = save(
        "order_items",
        created[of_item],
        order_id=order[of_item],
        material=among([f"M-{at:04}" for at in range(20 + orders // 500)], len(of_item)),
        quantity=quantity,
        price=chance.integers(100, 90_000, len(of_item)) / 100,
    )

    of_receipt = np.repeat(np.arange(len(item)), 1 + (chance.random(len(item)) < 0.2))
    received = after(sent[of_item[of_receipt]], 96)
    save(
        "goods_receipts",
        received,
        order_item_id=item[of_receipt],
        quantity=quantity[of_receipt],
        received_at=stamps(received),
    )

    billed = after(sent + 4 * DAY, 72)
    posted = after(billed, 20)
    weeks, run = np.unique(posted // (7 * DAY), return_inverse=True)
    paid = (weeks + 1) * 7 * DAY + 16 * HOUR
    payment = save("payment_runs", paid, executed_at=stamps(paid))
    save(
        "invoices",
        billed,
        order_id=order,
        supplier_id=supplier,
        amount=chance.integers(100, 3_000_000, orders) / 100,
        received_at=stamps(billed),
        posted_at=stamps(posted),
        due_date=stamps(billed + 30 * DAY).cast(pa.date32()),
        payment_run_id=payment[run],
    )

    heads, lines = (np.flatnonzero(chance.random(len(ids)) < 0.12) for ids in (order, item))
    changed = after(np.concatenate([created[heads], created[of_item[lines]]]), 30)
    save(
        "changes",
        changed,
        table_name=["orders"] * len(heads) + ["order_items"] * len(lines),
        record_id=np.concatenate([order[heads], item[lines]]),
        changed_by=among(people, len(changed)),
        changed_at=stamps(changed),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1000, help="about so many in all tables")
    parser.add_argument("--seed", type=int, default=1)
    write(**vars(parser.parse_args()))
