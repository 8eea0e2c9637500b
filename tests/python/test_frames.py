"""Each kind of frame comes back as it went in, with `case_id`."""

import datetime
import decimal
import uuid

import duckdb
import numpy
import pandas
import polars
import polars.testing
import pyarrow
import pyarrow.compute
import pytest
import unbraid

from harness import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:the rule correlates no two")

KINDS = {
    "pandas": lambda frame: frame,
    "polars": polars.from_pandas,
    "lazy": lambda frame: polars.from_pandas(frame).lazy(),
    "arrow": pyarrow.Table.from_pandas,
    "batch": pyarrow.RecordBatch.from_pandas,
    "duckdb": lambda frame: duckdb.connect().from_df(frame),
}


def rows(frame):
    frame = frame.collect() if isinstance(frame, polars.LazyFrame) else frame
    return pyarrow.table(frame).to_pydict()


def repeated(values, count):
    return [values[at % len(values)] for at in range(count)]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gets_the_cases_of_the_command(events, expected, kind):
    given = KINDS[kind](events)
    labelled = unbraid.label(given)
    assert type(labelled) is type(given)
    assert rows(labelled) == rows(given) | {"case_id": expected}
    assert rows(unbraid.rules(given))["rule"][-1] == "invoice_id = paid_invoice"


def test_files_and_streams_give_arrow_tables(example, events, expected):
    reader = pyarrow.Table.from_pandas(events).to_reader(max_chunksize=100)
    for data in (example, str(example), [example], example.parent.glob("*.csv"), reader):
        assert unbraid.label(data)["case_id"].to_pylist() == expected


def test_a_pandas_frame_keeps_its_index_and_its_types(events, expected):
    count, paris = len(events), datetime.timezone(datetime.timedelta(hours=1))
    mixed = [1, "a", 2.5, None, (1, 2), {"k": 1}, b"\xff", uuid.UUID(int=5), pandas.NaT, "\udc80"]
    others = {
        "mixed": pandas.Series(repeated(mixed, count), dtype=object),
        "huge": pandas.Series(repeated([2**70, 1], count), dtype=object),
        "zones": pandas.Series(repeated([paris, 5], count), dtype=object),
        "price": repeated([decimal.Decimal("1.50"), None], count),
        "flag": pandas.array(repeated([True, None], count), dtype="boolean"),
        "month": pandas.PeriodIndex(repeated(["2026-01", "2026-02"], count), freq="M"),
        "band": pandas.cut(numpy.arange(count), 3),
        "lag": pandas.to_timedelta(numpy.arange(count), unit="s"),
        "wave": numpy.ones(count, dtype=complex),
        "sparse": pandas.arrays.SparseArray(numpy.zeros(count)),
        "half": numpy.ones(count, dtype="float16"),
        "nothing": None,
    }
    frame = events.assign(
        time=pandas.to_datetime(events.time, utc=True).dt.tz_convert("Asia/Kolkata"),
        activity=events.activity.astype("category"),
        order_id=events.order_id.str.extract(r"(\d+)")[0].astype("Int64"),
        **others,
    )
    frame[7] = 0
    frame.index = pandas.Index(repeated(["b", "a", "c"], count))
    frame.attrs["origin"] = "shop"
    before = frame.copy()
    labelled = unbraid.label(frame)
    pandas.testing.assert_frame_equal(frame, before)
    pandas.testing.assert_frame_equal(labelled.drop(columns="case_id"), before)
    assert (list(labelled.case_id), labelled.attrs) == (expected, before.attrs)


def test_a_named_index_is_part_of_the_log(events, expected):
    frame = events.set_index(["order_id", "time"])
    labelled = unbraid.label(frame)
    assert labelled.index.equals(frame.index) and list(labelled.case_id) == expected
    timed = events.set_index(pandas.DatetimeIndex(events.time).rename(None)).drop(columns="time")
    assert unbraid.discover(timed).time == ["timestamp"]


def test_an_id_is_one_id_whatever_object_holds_it():
    ids = pandas.Series([7, "7", 7.0, numpy.int64(7), 8, None, float("nan")], dtype=object)
    cases = unbraid.label(pandas.DataFrame({"id": ids}), "id").case_id
    assert list(cases.fillna("")) == [*["case-0"] * 4, "case-4", "", ""]
    large = pandas.array([2**60, 2**60 + 1, None, 2**60], dtype="Int64")
    cases = unbraid.label(pandas.DataFrame({"id": large}), "id").case_id
    assert list(cases.fillna("")) == ["case-0", "case-1", "", "case-0"]


def test_json_in_a_column_is_read_as_it_is_in_a_file():
    frame = pandas.DataFrame({"body": [f'{{"order": {it}}}' for it in (1, 2, 1)]})
    assert list(unbraid.label(frame, "body.order").case_id) == ["case-0", "case-1", "case-0"]


def test_a_polars_frame_keeps_its_types(events, expected):
    count = len(events)
    frame = polars.from_pandas(events).with_columns(
        polars.col("time").str.to_datetime(time_zone="UTC").dt.convert_time_zone("Europe/Rome"),
        polars.col("activity").cast(polars.Categorical),
        polars.col("system").cast(polars.Enum(sorted(set(events.system)))),
        polars.Series("wide", [2**100] * count, polars.Int128),
        polars.Series("items", [[1, 2]] * count, polars.Array(polars.Int8, 2)),
        polars.Series("nested", [{"a": 1, "b": None, "c": []}] * count),
        polars.lit(None).alias("nothing"),
        polars.lit(float("nan")).alias("nan"),
    )
    labelled = unbraid.label(frame)
    polars.testing.assert_frame_equal(labelled.drop("case_id"), frame)
    assert labelled["case_id"].to_list() == expected


def test_a_relation_keeps_its_types_and_its_connection():
    connection = duckdb.connect()
    connection.sql("CREATE TABLE owners AS SELECT range AS id FROM range(2)")
    relation = connection.sql(
        """SELECT range % 2 AS id, md5(range::TEXT)::UUID AS "a ""b", 'x'::ENUM ('x', 'y') AS kind,
        range::HUGEINT AS wide, '{}'::JSON AS body, [range] AS items FROM range(4)"""
    )
    labelled, other = unbraid.label(relation, "id"), unbraid.label(relation, "wide")
    assert list(map(str, labelled.types)) == [*map(str, relation.types), "VARCHAR"]
    assert [it[:-1] for it in labelled.fetchall()] == relation.fetchall()
    assert len(labelled.join(connection.table("owners"), "id")) == 4
    assert [len(it.select("case_id").distinct()) for it in (labelled, other)] == [2, 4]


def test_a_relation_keeps_the_values_that_arrow_would_change():
    relation = duckdb.connect().sql(
        f"""SELECT range % 2 AS id, 'own' AS Case_ID, '12:00:00+02'::TIMETZ AS noon,
        '101'::BIT AS bit, {2**128 - 1}::UHUGEINT AS wide,
        [{{'BIT': {2**127 - 1}::HUGEINT}}] AS nested FROM range(3)"""
    )
    labelled = unbraid.label(relation, "id")
    assert labelled.columns[1::5] == ["original:Case_ID", "case_id"]
    assert [it[:-1] for it in labelled.fetchall()] == relation.fetchall()
    assert [it[-1] for it in labelled.fetchall()] == ["case-0", "case-1", "case-0"]


def test_not_a_number_links_nothing():
    ids = {"id": [1.0, float("nan"), 1.0, float("nan")]}
    objects = polars.DataFrame({"id": polars.Series([1, *ids["id"][1:]], dtype=polars.Object)})
    for frame in (pandas.DataFrame(ids), polars.DataFrame(ids), pyarrow.table(ids), objects):
        assert rows(unbraid.label(frame, "id"))["case_id"] == ["case-0", None, "case-0", None]


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_columns_of_two_levels_and_an_index_that_has_the_name():
    frame = pandas.DataFrame({("order", "id"): [7, 8, 7], ("a", "b"): 0}).rename_axis("case_id")
    labelled = unbraid.label(frame, "order.id")
    assert list(labelled["case_id"]) == ["case-0", "case-1", "case-0"]
    assert (labelled.index.name, frame.index.name) == ("original:case_id", "case_id")
    assert frame.shape == (3, 2)


@pytest.mark.parametrize("kind", KINDS)
def test_rows_are_left_out_only_when_asked(kind):
    frame = pandas.DataFrame({"id": ["a", None, "b", "a", "b"], "case_id": list("vwxyz")})
    given = KINDS[kind](frame)
    kept = rows(unbraid.label(given, "id", where=["case_id <> 'v'", "case_id <> 'x'"]))
    assert kept["original:case_id"] == ["w", "y", "z"]
    assert kept["case_id"] == [None, "case-1", "case-2"]
    kept = rows(unbraid.label(given, "id", drop_uncorrelated=True, case_id="value"))
    assert kept["case_id"] == ["id=a", "id=b", "id=a", "id=b"]
    with pytest.warns(unbraid.UnbraidWarning, match="no events"):
        assert rows(unbraid.label(KINDS[kind](frame[:0]), "id"))["case_id"] == []


def test_rows_keep_their_places_across_many_pieces():
    count = 300_000
    frame = polars.DataFrame({"n": range(count)}).with_columns(id=polars.col("n") % 1000)
    labelled = unbraid.label(frame, "id", case_id="value", where="CAST(n AS INT) % 7 <> 0")
    assert labelled["n"].to_list() == [it for it in range(count) if it % 7]
    assert (labelled["case_id"] == "id=" + labelled["id"].cast(polars.String)).all()


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_a_dict_is_related_tables(command, tmp_path, kind):
    folder = ROOT / "examples/purchasing"
    tables = {it.stem: KINDS[kind](pandas.read_csv(it)) for it in sorted(folder.iterdir())}
    summary = command("label", folder, "--out", tmp_path / "cases.csv")
    labelled = unbraid.label(tables)
    assert (
        list(labelled) == list(tables) and str(unbraid.discover(tables).rules[0]) == summary["rule"]
    )
    ids = [it or "" for table in labelled.values() for it in rows(table)["case_id"]]
    assert ids == list(pandas.read_csv(tmp_path / "cases.csv").case_id.fillna(""))
    columns = ["case:concept:name", "concept:name", "time:timestamp"]
    assert unbraid.event_log(tables)[columns].equals(unbraid.event_log(folder)[columns])


def test_the_schema_in_a_name_changes_no_case():
    paths = {it.stem: it for it in sorted((ROOT / "examples/purchasing").iterdir())}
    schemas = {"orders": "sales", "invoices": "finance"}
    named = {f"{schemas.get(name, 'stock')}.{name}": path for name, path in paths.items()}
    columns = ["case:concept:name", "concept:name", "time:timestamp"]
    assert unbraid.event_log(named)[columns].equals(unbraid.event_log(paths)[columns])


def test_a_dict_may_have_files_among_its_frames():
    paths = {it.stem: it for it in sorted((ROOT / "examples/purchasing").iterdir())}
    expected = unbraid.label(list(paths.values()))["case_id"].to_pylist()
    labelled = unbraid.label(paths | {"orders": polars.read_csv(paths["orders"])})
    assert [it for table in labelled.values() for it in rows(table)["case_id"]] == expected
    assert labelled["invoices"].column_names[:-1] == list(pandas.read_csv(paths["invoices"]))


def test_a_file_in_a_dict_keeps_its_columns_and_is_read_by_the_recipe(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("id,original:case_id,case_id\nя,1,2\n", "cp1251")
    recipe = unbraid.Recipe('format = 1\n[read]\nencoding = "windows-1251"\n')
    (row,) = unbraid.label({"log": path}, "id", recipe=recipe)["log"].to_pylist()
    assert [row] == unbraid.label(path, "id", recipe=recipe).to_pylist()
    assert (row["id"], row["original:case_id"]) == ("я", "1")


def test_a_name_with_a_schema_is_a_whole_activity():
    frame = pandas.DataFrame({"id": ["a"], "time": [pandas.Timestamp("2025-01-01")]})
    names = ["sales.invoices", "sales.orders"]
    events = unbraid.event_log(dict.fromkeys(names, frame), "id")
    assert sorted(events["concept:name"]) == names


def test_an_iterator_of_conditions_counts_as_a_list():
    frame = pandas.DataFrame({"id": ["a", "a", "b"], "more": [{"k": {datetime.date.max: 2}}] * 3})
    assert len(unbraid.label(frame, "id", where=iter(["id = 'a'"]))) == 2


def test_two_results_on_one_connection_can_be_joined(events):
    relation = duckdb.connect().from_df(events)
    variants = unbraid.analyze(relation).variants
    joined = unbraid.label(relation).join(variants, "case_id = example")
    assert len(joined.project("case_id").distinct()) == len(variants)


def test_a_frame_is_not_written_to_disk(tmp_path, monkeypatch):
    """It is larger than what files may stage in memory."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    noise = numpy.random.default_rng(0).bytes(80_000_000)
    cells = [noise[at : at + 10_000] for at in range(0, len(noise), 10_000)]
    table = pyarrow.table({"id": numpy.arange(len(cells)) // 2, "body": cells})
    seen = []
    labelled = unbraid.label(table, "id", progress=lambda *_: seen.extend(tmp_path.iterdir()))
    assert (pyarrow.compute.count_distinct(labelled["case_id"]).as_py(), seen) == (4000, [])
