"""One database gives one event log from files, a workbook, SQLite and PostgreSQL."""

import shutil
import sqlite3
import subprocess

import pandas as pd
import pytest
from brokers import Postgres

from harness import SHARED

FILES = sorted((SHARED / "corpus/made-purchasing/in").glob("*.csv"))


def frame(path):
    table = pd.read_csv(path, dtype_backend="numpy_nullable")
    times = [name for name in table if name.endswith("_at")]
    return table.astype(dict.fromkeys(times, "datetime64[s]"))


@pytest.fixture(scope="module")
def postgres():
    server = Postgres()
    server.sql("CREATE SCHEMA erp")
    kinds = {"i": "bigint", "f": "numeric", "M": "timestamp"}
    for path in FILES:
        types = frame(path).dtypes.items()
        columns = ", ".join(f"{name} {kinds.get(kind.kind, 'text')}" for name, kind in types)
        server.sql(f"CREATE TABLE erp.{path.stem} ({columns}, PRIMARY KEY (id))")
        shutil.copyfile(path, server.folder / path.name)
        server.sql(f"\\copy erp.{path.stem} FROM {path.name} CSV HEADER")
    server.sql("ALTER TABLE erp.invoices ADD FOREIGN KEY (payment_id) REFERENCES erp.payments")
    yield server
    server.stop()
    shutil.rmtree(server.folder)


def test_each_source_gives_the_same_event_log(unbraid, postgres, tmp_path):
    with pd.ExcelWriter(tmp_path / "erp.xlsx") as book, sqlite3.connect(tmp_path / "erp.db") as db:
        for path in FILES:
            frame(path).to_excel(book, sheet_name=path.stem, index=False)
            frame(path).to_sql(path.stem, db, index=False)

    def events(source):
        unbraid("label", source, "--pm4py", "--out", tmp_path / "log.csv")
        log = pd.read_csv(tmp_path / "log.csv", low_memory=False)
        return log.sort_index(axis="columns")

    expected = events(FILES[0].parent)
    assert expected["concept:name"].nunique() == 12
    for source in (tmp_path / "erp.xlsx", tmp_path / "erp.db", f"{postgres.url}?schema=erp"):
        pd.testing.assert_frame_equal(events(source), expected)


def test_the_password_is_nowhere(binary, postgres, tmp_path):
    url = f"{postgres.url}?schema=erp"
    commands = [
        (0, "discover", url, "--save=recipe.toml", "--report=report.html"),
        (0, "discover", url, "--format=json"),
        (0, "label", url, "--out=rows.csv"),
        (0, "rules", url, "--out=rules", "--explain"),
        (0, "index", url, "--into=index"),
        (0, "sql", "-c", f"SELECT query FROM discover_cases('{url}')"),
        (1, "label", url.replace("erp", "none"), "--out=none.csv"),
        (1, "label", url.replace("tester", "nobody"), "--out=none.csv"),
        (2, "index", url, "--into=followed", "--follow"),
    ]
    for status, *command in commands:
        done = subprocess.run([binary, *command], cwd=tmp_path, capture_output=True, timeout=120)
        assert done.returncode == status, (command, done.stderr)
        assert b"secret" not in done.stdout + done.stderr, command
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(written) > 5
    assert not [path for path in written if b"secret" in path.read_bytes()]
