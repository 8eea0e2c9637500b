"""Turn the purchasing database into an event log with DuckDB, by joins that are told the keys.

`join FOLDER OUT` writes the events with their attributes. `compare A B` tells whether two logs
have the same cases. Each prints JSON.
"""

import json
import sys
import time

import duckdb

# For each table: its times, each with its activity, and the joins that lead to its order.
EVENTS = {
    "requisitions": (
        {"created_at": "created", "approved_at": "approved"},
        "JOIN orders o ON o.requisition_id = t.id",
        "o.id",
    ),
    "orders": ({"created_at": "created", "approved_at": "approved", "sent_at": "sent"}, "", "t.id"),
    "goods_receipts": (
        {"received_at": "received"},
        "JOIN order_items i ON i.id = t.order_item_id",
        "i.order_id",
    ),
    "invoices": ({"received_at": "received", "posted_at": "posted"}, "", "t.order_id"),
    "payment_runs": (
        {"executed_at": "executed"},
        "JOIN invoices i ON i.payment_run_id = t.id",
        "i.order_id",
    ),
    "changes": (
        {"changed_at": "changed"},
        "LEFT JOIN order_items i ON t.table_name = 'order_items' AND i.id = t.record_id",
        "coalesce(i.order_id, t.record_id)",
    ),
}


def join(folder: str, out: str) -> dict[str, float]:
    started, database = time.perf_counter(), duckdb.connect()
    database.execute("SET preserve_insertion_order = false")
    for table in [*EVENTS, "order_items"]:
        database.execute(f"CREATE TABLE {table} AS FROM read_csv('{folder}/{table}.csv')")

    def select(table: str, case: str, activity: str, time: str, others: str) -> str:
        return f"""SELECT 'case-' || {case} AS "case:concept:name", '{activity}' AS "concept:name",
            {time} AS "time:timestamp", '{table}' AS source_table, {others} FROM {table} t """

    branches = [
        select(table, case, f"{table} {word}", f"t.{column}", f"t.* EXCLUDE ({', '.join(times)})")
        + joins
        for table, (times, joins, case) in EVENTS.items()
        for column, word in times.items()
    ]
    lines = select("order_items", "t.order_id", "order_items", "o.created_at", "t.*")
    branches.append(lines + "JOIN orders o ON o.id = t.order_id")
    database.execute(f"COPY ({' UNION ALL BY NAME '.join(branches)}) TO '{out}'")
    return {"seconds": time.perf_counter() - started}


def compare(*logs: str) -> dict[str, bool]:
    """By a sum over the cases that does not depend on their names."""
    query = """SELECT count(*), sum(hash(events)) FROM (
        SELECT sum(hash("concept:name", epoch_us("time:timestamp"), id::VARCHAR)) AS events
        FROM read_parquet(?) GROUP BY "case:concept:name")"""
    ours, theirs = (duckdb.execute(query, [log]).fetchone() for log in logs)
    return {"are_equal": ours == theirs}


if __name__ == "__main__":
    command, *paths = sys.argv[1:]
    print(json.dumps(join(*paths) if command == "join" else compare(*paths)))
