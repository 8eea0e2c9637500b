"""Write a random database with known keys, as a CSV file for each table.

Every table counts its rows from 1. Around one table of cases stand its lines and steps, master
data, batches, a log of changes and tables that have nothing to do with it.
"""

import csv
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

HOUR, DAY = 3600, 86_400
START = 1_735_700_000
ROOTS = ["order", "claim", "ticket", "application", "visit", "booking", "permit"]
PARTS = [
    *("line", "review", "invoice", "note", "task", "approval", "inspection", "document"),
    *("refund", "message", "delivery", "quote", "reminder", "assessment"),
]
MASTERS = [
    *("customer", "product", "employee", "supplier", "site", "country", "department", "team"),
    *("currency", "warehouse", "channel", "tariff", "region", "brand", "carrier", "account"),
]
OTHERS = ["login", "backup", "newsletter", "metric", "holiday", "release", "download", "alert"]
STEPS = ["created", "checked", "approved", "sent", "closed"]

Cell = int | float | str | datetime | None


@dataclass
class Row:
    time: float
    # The number of its case, or None if that is not judged.
    case: int | None = None
    cells: dict[str, "Cell | Row"] = field(default_factory=dict)
    id: int = 0


@dataclass
class Table:
    name: str
    rows: list[Row]
    is_timed: bool = True


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC).replace(tzinfo=None)


class Database:
    def __init__(self, seed: int) -> None:
        self.random = chance = random.Random(seed)
        self.span = chance.uniform(120, 700) * DAY
        self.pace = chance.uniform(2, 60) * HOUR
        count = chance.randint(5, 30)
        parts = chance.randint(2, min(count - 2, 9))
        others = chance.randint(0, min(len(OTHERS), (count - parts - 2) // 2))
        names = chance.sample(MASTERS, min(len(MASTERS), count - 1 - parts - others))
        self.masters = [self.master(name) for name in names]
        self.tables = list(self.masters)
        times = (START + chance.random() * self.span for _ in range(chance.randint(300, 3000)))
        cases = [Row(time, case) for case, time in enumerate(times)]
        self.root = self.add(chance.choice(ROOTS), cases, chance.randint(1, 3))
        self.parts = [self.root]
        extras = [self.request, self.batch, self.changes]
        extras = [extra for extra in extras if chance.random() < 0.35][: parts - 2]
        for name in chance.sample(PARTS, parts - len(extras)):
            self.part(name)
        for extra in extras:
            extra()
        for name in chance.sample(OTHERS, others):
            times = (START + chance.random() * self.span for _ in range(chance.randint(20, 4000)))
            self.add(name, [Row(time) for time in times], 1)
        for table in self.tables:
            table.rows.sort(key=lambda row: row.time)
            for row_id, row in enumerate(table.rows, 1):
                row.id = row_id
        # Deleted rows leave orphans.
        if chance.random() < 0.4:
            lost = chance.uniform(0.002, 0.02)
            self.root.rows = [row for row in self.root.rows if chance.random() > lost]

    def lag(self, scale: float) -> float:
        return self.random.gammavariate(2, scale / 2)

    def master(self, name: str) -> Table:
        chance = self.random
        count = int(3 * 300 ** chance.random())
        rows = [Row(START - chance.random() * 2000 * DAY) for _ in range(count)]
        is_timed = chance.random() < 0.4
        for row in rows:
            row.cells["name"] = "".join(chance.choices("aeioubdklmnprst", k=8))
            if is_timed:
                row.cells["created_at"] = moment(row.time)
        return Table(name, rows, is_timed)

    def add(self, name: str, rows: list[Row], times: int) -> Table:
        """Gives the rows their master data, some numbers that look like ids, and their times."""
        chance = self.random
        for master in chance.sample(self.masters, chance.randint(0, min(3, len(self.masters)))):
            weights = [chance.paretovariate(2) for _ in master.rows]
            for row, named in zip(
                rows, chance.choices(master.rows, weights, k=len(rows)), strict=True
            ):
                row.cells[f"{master.name}_id"] = named
        for decoy, most in (("quantity", 50), ("priority", 4), ("score", 900)):
            if chance.random() < 0.4:
                for row in rows:
                    row.cells[decoy] = chance.randint(1, most)
        scales = [self.pace * chance.uniform(0.2, 2) for _ in range(times)]
        steps = STEPS[:1] + sorted(chance.sample(STEPS[1:], max(times - 1, 0)), key=STEPS.index)
        for row in rows:
            row.cells["amount"], time = round(chance.uniform(1, 900), 2), row.time
            for at, (step, scale) in enumerate(zip(steps, scales, strict=False)):
                row.cells[f"{step}_at"] = moment(time) if at == 0 or chance.random() < 0.9 else None
                time += self.lag(scale)
        self.tables.append(Table(name, rows, times > 0))
        return self.tables[-1]

    def part(self, name: str) -> None:
        chance = self.random
        is_first = len(self.parts) < 3
        parent = self.root if is_first or chance.random() < 0.6 else chance.choice(self.parts)
        most, share = chance.choice([1, 1, 2, 4]), chance.uniform(0.5, 1)
        times = chance.choice([0, 1, 1, 2] if len(self.parts) > 1 else [1, 2])
        wait, scale = self.pace * chance.uniform(0, 3), self.pace * chance.uniform(0.3, 2)
        rows = [
            Row(row.time + (times and wait + self.lag(scale)), row.case, {f"{parent.name}_id": row})
            for row in parent.rows
            if chance.random() < share
            for _ in range(chance.randint(1, most))
        ]
        self.parts.append(self.add(name, rows, times))

    def request(self) -> None:
        """A step before the root, which the root names."""
        rows = []
        for row in self.root.rows:
            row.cells["request_id"] = None
            if self.random.random() < 0.9:
                rows.append(Row(row.time - self.lag(self.pace), row.case))
                row.cells["request_id"] = rows[-1]
        self.add("request", rows, self.random.randint(1, 2))

    def batch(self) -> None:
        """Runs at fixed times, each of which takes the rows that have waited."""
        step = self.random.choice([1, 2, 7]) * DAY
        runs: dict[float, Row] = {}
        for row in self.random.choice([part for part in self.parts if part.is_timed]).rows:
            due = (row.time + 2 * self.pace) // step * step + step
            row.cells["run_id"] = runs.setdefault(due, Row(due))
        self.add("run", list(runs.values()), 1)

    def changes(self) -> None:
        rows = [
            Row(row.time + self.lag(self.pace), row.case, {"table_name": table, "record_id": row})
            for table, own in ((part.name + "s", part.rows) for part in self.parts[:2])
            for row in own
            if self.random.random() < 0.3
        ]
        self.add("change", rows, 1)


def write(seed: int, folder: Path, is_named: bool = True) -> list[int | None]:
    """Gives the case of each row, with the files in the order of their names."""
    database = Database(seed)
    tables = database.tables
    database.random.shuffle(tables)
    names = {
        f"{table.name}s": f"{table.name}s"
        if is_named
        else f"t{chr(97 + at // 26)}{chr(97 + at % 26)}"
        for at, table in enumerate(tables)
    }
    folder.mkdir(parents=True)
    cases: list[int | None] = []
    for table in sorted(tables, key=lambda table: names[f"{table.name}s"] + ".csv"):
        columns = ["id", *table.rows[0].cells]
        with (folder / f"{names[table.name + 's']}.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(columns if is_named else [f"c{at}" for at in range(len(columns))])
            for row in table.rows:
                cells = (cell.id if isinstance(cell, Row) else cell for cell in row.cells.values())
                texts = (names.get(cell, cell) if isinstance(cell, str) else cell for cell in cells)
                writer.writerow([row.id, *texts])
        cases += [row.case for row in table.rows]
    return cases


def write_unrelated(seed: int, path: Path) -> list[None]:
    """One more table, with a counter, a time and numbers of its own. Its rows have no case."""
    chance = random.Random(seed)
    times = sorted(START + chance.random() * 400 * DAY for _ in range(chance.randint(10, 5000)))
    limits = [chance.choice([5, 100, 3000]) for _ in range(chance.randint(1, 6))]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "logged_at", *(f"{path.stem}_{at}" for at in range(len(limits)))])
        for row_id, time in enumerate(times, 1):
            writer.writerow([row_id, moment(time), *(chance.randint(1, most) for most in limits)])
    return [None] * len(times)
