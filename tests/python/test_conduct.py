"""Errors, notes, progress, threads and signals, as a Python program expects them."""

import datetime
import logging
import multiprocessing
import pickle
import re
import signal
import subprocess
import sys
import threading
import zoneinfo

import numpy
import pandas
import pytest
import unbraid

import make_log


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"activty": "x"}, TypeError, "'activty'; did you mean 'activity'"),
        ({"activity": "activty"}, unbraid.UsageError, 'activity: .*did you mean "activity"'),
        ({"rule": "order_id OR"}, unbraid.UsageError, "^rule: "),
        ({"rule": 5}, TypeError, "a rule is a text"),
        ({"max_gap": 5}, TypeError, "timedelta"),
        ({"max_gap": "soon"}, unbraid.UsageError, "max_gap: must be a length of time"),
        ({"where": "nope = 1"}, unbraid.UsageError, "where: .*nope"),
        ({"where": pandas.Series([True, False])}, TypeError, "apply a mask"),
        ({"case_id": "name"}, unbraid.UsageError, '"number" or "value"'),
        ({"job_name": "a"}, unbraid.UsageError, "scheduler= is needed"),
        ({"recipe": "absent.toml"}, unbraid.MissingFileError, "absent.toml"),
        ({"columns": "system"}, unbraid.NoCaseError, "no convincing case"),
        (
            {"memory_limit": 2e3, "partitions": numpy.int64(2)},
            unbraid.MemoryLimitError,
            "raise memory_limit=",
        ),
    ],
)
def test_a_mistake_has_its_class_and_names_the_keyword(events, arguments, kind, message):
    with pytest.raises(kind, match=message) as raised:
        unbraid.label(events, **arguments)
    assert "--" not in str(raised.value)
    assert type(pickle.loads(pickle.dumps(raised.value))) is kind


def test_data_that_cannot_be_read(tmp_path, events):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        unbraid.discover(tmp_path / "absent.csv")
    (tmp_path / "a.csv").write_bytes(b"id,name\n1,caf\xe9\n")
    with pytest.raises(unbraid.ReadError, match='encoding="windows-1252"'):
        unbraid.label(tmp_path / "a.csv", "name")
    dates = pandas.DataFrame({"id": [1, 1], "date": ["01/02/2026", "01/03/2026"]})
    with pytest.raises(unbraid.AmbiguityError, match='time_format="dmy" or time_format="mdy"'):
        unbraid.event_log(dates, "id")
    for data in (5, events.order_id, [events], {"a": 5}):
        with pytest.raises(TypeError, match="frame"):
            unbraid.discover(data)
    with pytest.raises(unbraid.WriteError):
        unbraid.write(events, tmp_path / "a.csv/cases.csv")
    with pytest.raises(unbraid.WriteError, match="absent"):
        unbraid.discover(events).recipe.save(tmp_path / "absent/a.toml")


def test_a_file_in_a_dict_is_not_written_over(tmp_path, events):
    path = tmp_path / "orders.csv"
    events.to_csv(path, index=False)
    before = path.read_bytes()
    for data in (path, {"orders": path}):
        with pytest.raises(unbraid.Error, match="would replace the log"):
            unbraid.write(data, path, "order_id")
    assert path.read_bytes() == before


def test_events_that_pm4py_cannot_take_are_counted(events):
    events.loc[:2, "activity"] = None
    with pytest.warns(unbraid.UnbraidWarning, match="no activity: 3"):
        unbraid.event_log(events, activity="activity")


def test_notes_are_logged_and_warnings_point_at_the_caller(events, caplog):
    with caplog.at_level(logging.INFO, "unbraid"):
        unbraid.label(events)
    assert "took the first rule of discover (see rule=)" in caplog.messages
    with pytest.warns(unbraid.UnbraidWarning, match="of the log") as caught:
        unbraid.label(events, "system")
    assert caught[0].filename == __file__


def test_the_keywords_are_the_flags_of_the_command():
    shown = subprocess.check_output([sys.executable, "-m", "unbraid", "discover", "-h"], text=True)
    flags = {it.replace("-", "_") for it in re.findall(r"^ +--([\w-]+)", shown, re.MULTILINE)}
    of_output = {"report", "detail", "save", "why", "format", "spreadsheet_safe"}
    assert flags - of_output == set(unbraid.Options.__annotations__) - {"progress"}


def test_values_may_be_pythons_own():
    frame = pandas.DataFrame({"id": "a-1", "time": ["2026-01-01 10:00", "2026-01-01 12:00"]})
    options = {"derive": {"key": "substr(id, 3)"}, "timezone": zoneinfo.ZoneInfo("Europe/Berlin")}
    with pytest.warns(unbraid.UnbraidWarning):
        log = unbraid.event_log(frame, "key", max_gap=datetime.timedelta(hours=1), **options)
    assert list(log["case:concept:name"]) == ["case-0", "case-1"]
    assert list(log["time:timestamp"].dt.hour) == [9, 11]


def test_a_recipe_goes_between_python_and_the_command(events, example, command, expected, tmp_path):
    found = unbraid.discover(events, ignore="customer")
    found.recipe.save(tmp_path / "a.toml")
    summary = command(
        "label", example, "--recipe", tmp_path / "a.toml", "--out", tmp_path / "a.csv"
    )
    assert summary["rule"] == found.recipe.rule == str(found.rules[0])
    command("discover", example, "--save", tmp_path / "b.toml")
    for recipe in (tmp_path / "b.toml", unbraid.Recipe.load(tmp_path / "b.toml"), found.recipe):
        assert list(unbraid.label(events, recipe=recipe).case_id) == expected
    assert unbraid.label(events, "order_id", recipe=found.recipe).case_id.nunique() == 117
    with pytest.raises(unbraid.UsageError, match="does not fit the recipe"):
        unbraid.label(events.drop(columns="order_id"), recipe=found.recipe)


def test_a_ranked_rule_brings_its_placeholders(events, expected):
    marked = events.fillna("NULL")
    first = unbraid.discover(marked).rules[0]
    assert list(unbraid.label(marked, first, keep_placeholders=True).case_id) == expected


def test_evaluation(events, expected):
    events["truth"] = expected
    assert unbraid.evaluate(events, "truth").f1[0] == 1
    figures = unbraid.evaluate(events, "truth", ["order_id", "customer"]).set_index("rule")
    assert figures.precision["order_id"] == 1 > figures.precision["customer"]


@pytest.fixture(scope="module")
def slow_log(tmp_path_factory):
    path = tmp_path_factory.mktemp("slow") / "log.parquet"
    make_log.write("dense", path, events=100_000, attributes=18)
    return path


class Enough(Exception):
    pass


def test_other_threads_run_and_progress_is_reported(slow_log):
    ticks, heard, is_done = [], [], threading.Event()

    def tick():
        while not is_done.wait(0.001):
            ticks.append(len(heard))

    def hear(doing, done, total):
        heard.append((doing, done, total))
        if "counting" in doing and len(heard) > 5:
            raise Enough

    thread = threading.Thread(target=tick)
    thread.start()
    try:
        with pytest.raises(Enough):
            unbraid.discover(slow_log, progress=hear)
    finally:
        is_done.set()
        thread.join()
    assert len(set(ticks)) > 3 and all(done <= total for _, done, total in heard)


INTERRUPTED = """
import os, signal, sys, time, unbraid

def hear(doing, done, total):
    if "scoring" in doing:
        os.kill(os.getpid(), signal.SIGINT)

unbraid.discover(sys.argv[2])
before = set(os.listdir("/proc/self/task"))
try:
    unbraid.write(sys.argv[1], "cases.csv", progress=hear, work_dir=".")
except KeyboardInterrupt:
    for _ in range(600):
        if not (left := set(os.listdir("/proc/self/task")) - before):
            break
        time.sleep(0.1)
    print("stopped", len(left), os.listdir(), unbraid.discover(sys.argv[2]).found)
"""


def test_ctrl_c_stops_the_work_and_leaves_nothing(slow_log, example, tmp_path):
    command = [sys.executable, "-c", INTERRUPTED, slow_log, example]
    own = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "cwd": tmp_path}
    assert subprocess.check_output(command, text=True, **own) == "stopped 0 [] True\n"


def test_a_bar_is_shown_only_when_it_is_wanted(slow_log, capsys, monkeypatch):
    monkeypatch.setattr("unbraid._messages._PATIENCE_SECONDS", 0)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    for wish in (None, True):
        unbraid.rules(slow_log, columns="*1", progress=wish)
        assert ("%" in capsys.readouterr().err) == bool(wish)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_is_told_to_spawn(example):
    unbraid.rules(example)
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(unbraid.Error, match="spawn"),
    ):
        pool.apply(unbraid.rules, [example])


def test_importing_it_imports_no_large_library():
    program = (
        "import sys, unbraid; print({'pandas', 'polars', 'pyarrow', 'tqdm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
