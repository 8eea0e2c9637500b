import json
import os
import subprocess
from pathlib import Path

import pyarrow.parquet

from harness import ROOT

EXAMPLE = ROOT / "examples" / "order-to-cash.csv"
BINARY = Path(os.environ["UNBRAID_BINARY"])


def start(*arguments, binary=BINARY, stdin=subprocess.DEVNULL, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([binary, *map(str, arguments)], stdin=stdin, **pipes, **options)


def finish(process, seconds=120):
    """The exit status, standard output and standard error."""
    try:
        out, err = process.communicate(timeout=seconds)
    finally:
        process.kill()
    return process.returncode, out, err


def succeeds(*arguments, **options):
    status, out, err = finish(start(*arguments, **options))
    assert status == 0, err
    return out


def message(process, status=1, seconds=30):
    """The one error of a process that must fail, and soon."""
    code, out, err = finish(process, seconds)
    errors = [line for line in err.splitlines() if line.startswith("error: ")]
    assert (code, out, len(errors)) == (status, "", 1), err
    assert "panic" not in err
    return errors[0]


def rules(*arguments, **options):
    return json.loads(succeeds("rules", "--format=json", *arguments, **options))["rules"]


def stored(folder, filesystem=None):
    """The rules and the sorted instances in a result folder."""
    tables = [f"{folder}/rules.parquet", f"{folder}/instances"]
    rules, rows = (pyarrow.parquet.read_table(it, filesystem=filesystem) for it in tables)
    return rules.to_pylist(), rows.sort_by([("rule", "ascending"), ("event", "ascending")])


def files(folder):
    return {it.relative_to(folder): it.read_bytes() for it in folder.rglob("*") if it.is_file()}
