"""`unbraid sql`, embedded and on a cluster."""

import csv
import gzip
import os
import pty
import signal
import subprocess

import duckdb
import pytest
from support import BINARY, EXAMPLE, ROOT, finish, message, start, succeeds

from servers import wait_for

TABLE = f"CREATE EXTERNAL TABLE log STORED AS CSV LOCATION '{EXAMPLE}'"


def rows(*arguments):
    return list(csv.reader(succeeds("sql", "--format=csv", *arguments, cwd=ROOT).splitlines()))[1:]


@pytest.mark.parametrize("on_cluster", [False, True])
@pytest.mark.parametrize("file", sorted(it.name for it in (ROOT / "tests/sql").glob("*.slt")))
def test_sqllogictest(cluster, tmp_path, file, on_cluster):
    where = [f"--scheduler={cluster.url}", f"--work-dir={tmp_path}"] if on_cluster else []
    runner = BINARY.parent / "examples/unbraid-sql-tests"
    subprocess.run([runner, f"tests/sql/{file}", BINARY, "sql", *where], cwd=ROOT, check=True)
    assert list(tmp_path.iterdir()) == []


def test_every_script_is_tested():
    tested = (ROOT / "tests/sql/scripts.slt").read_text()
    assert [it for it in (ROOT / "sql").iterdir() if f"\\i sql/{it.name}" not in tested] == []


def test_the_portable_filter_gives_the_same_in_duckdb():
    db = duckdb.connect()
    db.read_csv(EXAMPLE, all_varchar=True).create_view("log")
    theirs = db.sql((ROOT / "sql/filter.sql").read_text()).fetchall()
    ours = rows("-f", "sql/log.sql", "-f", "sql/filter.sql")
    assert [(rule, float(ratio)) for rule, ratio in ours] == theirs != []


def test_failed_sql_exits_with_1_and_stops(tmp_path):
    script = tmp_path / "script.sql"
    script.write_text("SELECT nothing;\nSELECT 1;\n")
    assert "nothing" in message(start("sql", "-f", script))
    assert "sql parser error: Expected: an SQL statement" in message(start("sql", "-c", "SELEC 1"))
    assert "missing.sql: no such file" in message(start("sql", "-f", tmp_path / "missing.sql"))


def test_queries_and_staging_run_on_executors(cluster, tmp_path):
    def jobs(*arguments):
        status, _, err = finish(start("sql", "--scheduler", cluster.url, "-c", TABLE, *arguments))
        assert status == 0, err
        return err.count(": submitted")

    call = "SELECT * FROM correlation_rules('log')"
    assert jobs("-c", "SELECT customer, count(*) FROM log GROUP BY 1") == 1
    assert jobs("-c", f"COPY log TO '{tmp_path}/copy.parquet'") == 1
    assert jobs("--work-dir", tmp_path, "-c", call) == 3
    assert jobs("-c", f"EXPLAIN {call}") == 0
    assert jobs("-c", call) == 2, "with no work folder the client stages the table"


def test_what_a_plan_would_lose_on_its_way_stays_in_the_client(cluster, tmp_path):
    (tmp_path / "a.csv").write_text("i|1|2|")
    (tmp_path / "b.csv").write_text("i\n1\n")
    (tmp_path / "a.json").write_text('[{"i": 1}, {"i": 2}]')
    for table, query in [
        ("CSV LOCATION '{}/a.csv' OPTIONS ('format.terminator' '|')", "SELECT i FROM t"),
        (
            "JSON LOCATION '{}/a.json' OPTIONS ('format.newline_delimited' 'false')",
            "SELECT i FROM t",
        ),
        (
            "CSV LOCATION '{}/b.csv'",
            "SET datafusion.execution.time_zone = '+05:00';SELECT to_timestamp(i) FROM t",
        ),
    ]:
        sql = f"CREATE EXTERNAL TABLE t (i INT) STORED AS {table.format(tmp_path)}; {query}"
        assert rows("--scheduler", cluster.url, "-c", sql) == rows("-c", sql) != []
    for failing, cause in [
        ("1 / (length(system) - 4)", "failed: divide by zero"),
        ("CAST(system AS INT)", "' to value of Int32 type"),
    ]:
        sql = f"{TABLE}; SELECT {failing} FROM log"
        assert message(start("sql", "--scheduler", cluster.url, "-c", sql)).endswith(cause)


def test_ctrl_c_removes_what_was_staged(tmp_path):
    (tmp_path / "x").mkdir()
    view = "CREATE VIEW v AS SELECT * FROM range(1000000000)"
    shell = start(
        "sql",
        "--work-dir",
        tmp_path / "x/../work",
        "-c",
        f"{view}; SELECT * FROM attribute_stats('v')",
    )
    wait_for("a staged file", lambda: any(it.is_file() for it in tmp_path.rglob("*")))
    shell.send_signal(signal.SIGINT)
    assert message(shell, status=130) == "error: interrupted"
    assert list((tmp_path / "work").iterdir()) == []


def test_a_compressed_table_is_read_by_the_client(cluster, tmp_path):
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(EXAMPLE.read_bytes()))
    table = f"CREATE EXTERNAL TABLE log STORED AS CSV LOCATION '{tmp_path}/log.csv.gz'"
    table += " OPTIONS ('format.compression' 'gzip')"
    sql = f"{table}; SELECT count(*) FROM correlation_rules('log')"
    assert rows("--scheduler", cluster.url, "--work-dir", tmp_path, "-c", sql) == [["5"]]


def test_the_shell_on_a_terminal_goes_on_after_an_error(tmp_path):
    terminal, device = pty.openpty()
    environment = os.environ | {"TERM": "dumb"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    shell = subprocess.Popen([BINARY, "sql"], stdin=device, cwd=tmp_path, env=environment, **pipes)
    os.write(
        terminal,
        f"SELECT nothing;\nSELECT rule FROM correlation_rules('{EXAMPLE}');\n\\q\n".encode(),
    )
    status, out, err = finish(shell, 30)
    os.close(terminal)
    os.close(device)
    assert (status, "| invoice_id = paid_invoice |" in out, "nothing" in err) == (0, True, True)
