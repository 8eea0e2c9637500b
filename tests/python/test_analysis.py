"""Waits and variants against pm4py, planted deviations, and the same figures in every form."""

import random
from collections import Counter
from datetime import datetime, timedelta

import pandas
import pm4py
import pytest
import unbraid

from harness import ROOT

pytestmark = pytest.mark.filterwarnings("ignore")
FIGURES = {"mean": "mean", "median": "median", "min": "min", "max": "max", "total": "sum"}


def assert_equal_to_pm4py(analysis, log):
    """pm4py breaks ties by the order of the rows."""
    waits, _, _ = pm4py.discover_performance_dfg(log)
    counts, _, _ = pm4py.discover_dfg(log)
    ours = {(it["from_activity"], it["to_activity"]): it for it in analysis.waits.to_pylist()}
    assert {step: it["count"] for step, it in ours.items()} == dict(counts) != {}
    for step, figures in waits.items():
        for own, theirs in FIGURES.items():
            assert ours[step][f"{own}_seconds"] == pytest.approx(figures[theirs], rel=1e-9), step
    variants = log.groupby("case:concept:name")["concept:name"].agg(" → ".join)
    assert {it["sequence"]: it["cases"] for it in analysis.variants.to_pylist()} == Counter(
        variants
    )


@pytest.mark.parametrize(
    ("name", "case", "activity", "time"),
    [
        ("sepsis.csv", "Case ID", "Activity", "Complete Timestamp"),
        ("receipt.csv", "case:concept:name", "concept:name", "time:timestamp"),
        ("receipt.parquet", "case:concept:name", "concept:name", "time:timestamp"),
        ("mobis_snippet.csv", "case", "activity", "start"),
    ],
)
def test_waits_equal_pm4pys_on_its_own_reading_of_a_log(logs, name, case, activity, time):
    path = logs / name
    if path.suffix == ".csv":
        frame = pandas.read_csv(path, dtype=str, keep_default_na=False, sep=None, engine="python")
    else:
        frame = pandas.read_parquet(path)
    times = pandas.to_datetime(
        frame[time], utc=True, format="mixed", dayfirst=name.startswith("mobis")
    )
    log = pandas.DataFrame({"case": frame[case], "step": frame[activity], "at": times})
    analysis = unbraid.analyze(
        path, f'"{case}"', activity=activity, time=time, keep_placeholders=True
    )
    assert_equal_to_pm4py(analysis, pm4py.format_dataframe(log, "case", "step", "at"))


def test_waits_equal_pm4pys_on_xes(logs):
    path = logs / "roadtraffic100traces.xes"
    assert_equal_to_pm4py(unbraid.analyze(path, '"case:concept:name"'), pm4py.read_xes(str(path)))


@pytest.mark.parametrize("name", ["order-to-cash.csv", "purchasing", "shop/logs"])
def test_the_event_log_is_that_of_xes_and_goes_straight_into_pm4py(tmp_path, name):
    path = ROOT / "examples" / name
    log = unbraid.event_log(path, drop_uncorrelated=True)
    unbraid.write(path, tmp_path / "cases.xes", drop_uncorrelated=True)
    written = pm4py.read_xes(str(tmp_path / "cases.xes"))
    for column in ("case:concept:name", "concept:name", "time:timestamp"):
        assert list(log[column]) == list(written[column])
    assert_equal_to_pm4py(unbraid.analyze(path), log)
    assert_equal_to_pm4py(unbraid.discover(path).analysis, log)


def planted(seed, count):
    """Claims, of which one in a hundred deviates, with the kind of each of those."""
    chance, rows, kinds = random.Random(seed), [], {}
    for number in range(count):
        steps = ["filed", "checked"]
        while chance.random() < 0.2:
            steps += ["asked", "answered"]
        steps += chance.sample(["valued", "covered"], 2)
        steps += ["refused"] if chance.random() < 0.2 else ["granted", "paid"]
        steps.append("closed")
        waits = [len(it) * 900 * chance.lognormvariate(0, 0.6) for it in steps]
        if number % 100 == 50:
            kind, at = (
                chance.choice(["unfinished", "skipped", "repeated", "slow"]),
                chance.randrange(1, len(steps) - 1),
            )
            kinds[f"C{number}"] = kind
            waits[at] *= 40 if kind == "slow" else 1
            rest = {"unfinished": [], "skipped": steps[at + 1 :], "repeated": steps[at - 1 :]}
            steps, waits = steps[:at] + rest.get(kind, steps[at:]), [*waits, waits[-1]]
        time = datetime(2026, 1, 1) + timedelta(hours=number)
        for step, wait in zip(steps, waits, strict=False):
            rows.append((time := time + timedelta(seconds=round(wait)), step, f"C{number}"))
    return pandas.DataFrame(sorted(rows), columns=["time", "activity", "claim"]), kinds


def test_planted_deviations_are_listed_alike_in_python_sql_and_json(command, tmp_path):
    frame, kinds = planted(1, 6000)
    found = unbraid.discover(frame)
    claims = unbraid.label(frame).groupby("case_id").claim.first()
    listed = dict(zip(claims[found.deviations.case_id], found.deviations.kind, strict=True))
    assert sum(listed.get(claim) == kind for claim, kind in kinds.items()) >= 0.95 * len(kinds)
    assert len(listed.keys() - kinds.keys()) <= len(kinds) / 5

    frame.to_parquet(tmp_path / "log.parquet")
    printed = command("discover", tmp_path / "log.parquet", "--detail")["rules"][0]["analysis"]
    assert printed["deviating_cases"] == found.analysis.deviating_cases == len(listed)
    for name, function, columns in [
        ("waits", "waiting_times", ["from_activity", "to_activity", "count", "median_seconds"]),
        ("variants", "case_variants", ["cases", "example", "median_seconds"]),
        ("deviations", "deviating_cases", ["case_id", "kind", "reason", "size"]),
    ]:
        table = getattr(found, name)[columns]
        rows = command("sql", "-c", f"SELECT * FROM {function}('{tmp_path}/log.parquet', 'claim')")
        for other in (printed[name], rows):
            pandas.testing.assert_frame_equal(pandas.DataFrame(other)[columns], table)
    first = printed["deviations"][0]
    own = frame.iloc[[it["event"] for it in first["events"]]]
    assert own.equals(frame[frame.claim == claims[first["case_id"]]])


def test_a_near_miss_has_no_figures(events):
    with pytest.raises(unbraid.NoCaseError):
        _ = unbraid.discover(events[["system", "customer"]]).waits
