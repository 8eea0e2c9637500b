"""Fast Flower Delivery, against what ETALIS derived."""

import json
import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest

NET = Path(__file__).parents[2] / "examples" / "flowers" / "etalis.net"


def ordered(text):
    """Events of one second may come in any order."""
    events = [json.loads(line) for line in text.splitlines()]
    assert [it["time"] for it in events] == sorted(it["time"] for it in events)
    return sorted(json.dumps(it, sort_keys=True) for it in events)


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("scenario", ["small", "day"])
def test_it_derives_the_events_of_etalis(logs, tmp_path, scenario, form):
    folder = logs.parent / "flowers" / scenario
    log = folder / "input.jsonl"
    if form != "jsonl":
        frame, log = pd.read_json(log, lines=True, precise_float=True), tmp_path / f"input.{form}"
        getattr(frame, f"to_{form}")(log, index=False)
    command = [os.environ["UNBRAID_BINARY"], "net", "run", NET, "--tables", folder, "--input", log]
    run = subprocess.run(command, check=True, capture_output=True, text=True, cwd=tmp_path)
    assert "warning" not in run.stderr
    assert ordered(run.stdout) == ordered((folder / "expected.jsonl").read_text())
