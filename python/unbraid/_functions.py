"""What the package does with a log."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, overload

from unbraid._discovery import Discovery
from unbraid._errors import UsageError
from unbraid._frames import Labels, arrow_table
from unbraid._log import Log, told
from unbraid._messages import tell
from unbraid._options import READING, Options, listed
from unbraid._results import Analysis, LabelSummary, RankedRule, from_json

if TYPE_CHECKING:
    import pandas
    from typing_extensions import Unpack

    from unbraid._native import Output

Path: TypeAlias = str | os.PathLike[str]
Rule: TypeAlias = str | RankedRule
Gap: TypeAlias = timedelta | str | None
CaseId: TypeAlias = Literal["number", "value"]
_Data = TypeVar("_Data")

# The keywords that change which cases a rule gives, and that hold no secret.
_SHAPING = {"activity", "time", "time_format", "timezone", "order", "derive", "where", "null"}
_SHAPING |= {"keep_placeholders", "keep_spellings", "join_spellings", "tables", "recipe"}
_SHAPING |= READING


def discover(data: object, **options: Unpack[Options]) -> Discovery:
    """Find what a case is in a log, and rank the rules that link its events.

    Args:
        data: A path, a URL or a list of them; a pandas or Polars frame, an Arrow table or a
            DuckDB relation; or a dict of such frames or paths by name, as related tables.
        **options: See `Options`.

    Returns:
        The ranking. Its `found` is false if no rule convinces.
    """
    given = "".join(f", {name}={value!r}" for name, value in options.items() if name in _SHAPING)
    return Discovery(Log(data, options, keeps_rule=False), given)


@overload
def label(
    data: Path | Sequence[Path],
    rule: Rule | None = None,
    *,
    max_gap: Gap = None,
    case_id: CaseId = "number",
    drop_uncorrelated: bool = False,
    **options: Unpack[Options],
) -> Any: ...
@overload
def label(
    data: _Data,
    rule: Rule | None = None,
    *,
    max_gap: Gap = None,
    case_id: CaseId = "number",
    drop_uncorrelated: bool = False,
    **options: Unpack[Options],
) -> _Data: ...
def label(
    data: object,
    rule: Rule | None = None,
    *,
    max_gap: Gap = None,
    case_id: CaseId = "number",
    drop_uncorrelated: bool = False,
    **options: Unpack[Options],
) -> Any:
    """Give each event its case, in a new last column `case_id`.

    Args:
        data: As for `discover`. It is not changed.
        rule: What makes events one case, such as "order_id OR span = parent". By default it is
            the recipe's, or else the first that discovery finds.
        max_gap: Split a case at each pause longer than this, such as "30m".
        case_id: Call a case by the number of its first event, or by one of its own ids.
        drop_uncorrelated: Leave out the rows that have no case. Otherwise their id is null.
        **options: See `Options`.

    Returns:
        The kind of frame that was given, with its rows, index and types; for a dict, a dict of
        those; and for files, an Arrow table. A column that was called `case_id` becomes
        `original:case_id`.

    Raises:
        NoCaseError: No rule was given, and none convinces.
    """
    output = _output(case_id, drop_uncorrelated)
    with Log(data, options, _one(rule), max_gap) as log:
        with log.watched() as progress:
            if log.frames:
                summary, columns = log.native.label_column(log.rule, output, progress)
            else:
                summary, rows = log.native.label_rows(log.rule, output, progress)
        told(summary)
        if not log.frames:
            return log.table(rows)
        labelled = {
            name: log.frames[name].labelled(Labels(ids, is_event, drop_uncorrelated))
            for name, ids, is_event in columns
        }
        return labelled if isinstance(data, Mapping) else labelled.popitem()[1]


def event_log(
    data: object,
    rule: Rule | None = None,
    *,
    max_gap: Gap = None,
    case_id: CaseId = "number",
    drop_uncorrelated: bool = False,
    **options: Unpack[Options],
) -> pandas.DataFrame:
    """The events with their cases, as pm4py takes them. It needs pandas.

    The arguments are those of `label`. A row of related tables gives an event for each of its
    times, and an event that cases share is copied into each.

    Returns:
        A frame with `case:concept:name`, `concept:name`, `time:timestamp` and the other columns,
        sorted by case and time. An event with no case is a case of its own, and has
        `case:uncorrelated`.
    """
    output = _output(case_id, drop_uncorrelated, pm4py=True)
    with Log(data, options, _one(rule), max_gap) as log, log.watched() as progress:
        summary, rows = log.native.label_rows(log.rule, output, progress)
    told(summary)
    # An id with nulls would become a float, and lose digits.
    import pandas
    import pyarrow

    table = arrow_table(rows)
    if nameless := table["concept:name"].null_count:
        tell(
            [], [f"pm4py cannot take the events that have no activity: {nameless:,} (see --where)"]
        )
    events: pandas.DataFrame = table.to_pandas(ignore_metadata=True)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pyarrow.types.is_integer(column.type) and column.null_count:
            events[name] = pandas.array(column.to_pandas(integer_object_nulls=True).to_numpy())
    return events


def write(
    data: object,
    out: Path,
    rule: Rule | None = None,
    *,
    max_gap: Gap = None,
    case_id: CaseId = "number",
    drop_uncorrelated: bool = False,
    pm4py: bool = False,
    partition_by: str | Sequence[str] = (),
    spreadsheet_safe: bool = True,
    **options: Unpack[Options],
) -> LabelSummary:
    """Write the labelled log, as `unbraid label --out` does. Its rows do not pass through Python.

    Args:
        data: As for `discover`.
        out: A file whose name ends in .csv, .tsv, .jsonl, .xes, .parquet, .jsonocel or .sqlite,
            or a folder for Parquet files. It may be on S3.
        rule: As for `label`.
        max_gap: As for `label`.
        case_id: As for `label`.
        drop_uncorrelated: As for `label`.
        pm4py: Write the columns of `event_log` in place of `case_id`.
        partition_by: Write a subfolder for each value of these columns, as Spark does.
        spreadsheet_safe: In CSV, put an apostrophe before a cell that would run as a formula.
        **options: See `Options`.
    """
    output = _output(case_id, drop_uncorrelated, pm4py)
    output["partition_by"] = list(map(str, listed(partition_by)))
    output["spreadsheet_safe"] = spreadsheet_safe
    path = os.path.expanduser(out)
    with Log(data, options, _one(rule), max_gap, out=path) as log, log.watched() as progress:
        summary = log.native.label_into(log.rule, output, path, progress)
    return from_json(LabelSummary, told(summary))


def analyze(
    data: object, rule: Rule | None = None, *, max_gap: Gap = None, **options: Unpack[Options]
) -> Analysis:
    """The waiting times, the variants and the deviating cases under a rule.

    The arguments are as for `label`, and the case ids are those that it gives by default.
    """
    with Log(data, options, _one(rule), max_gap) as log, log.watched() as progress:
        summary, figures = log.native.analyze(log.rule, progress)
    return log.analysis(told(summary)["rule"], figures)


def evaluate(
    data: object,
    truth: str,
    rule: Rule | Sequence[Rule] | None = None,
    *,
    max_gap: Gap = None,
    **options: Unpack[Options],
) -> Any:
    """Measure how well rules give the cases that a column is known to hold.

    Args:
        data: As for `discover`.
        truth: The column of the true case.
        rule: One or several. By default it is the recipe's, or else all that discovery lists
            without that column.
        max_gap: As for `label`.
        **options: See `Options`.

    Returns:
        A row for each rule, with its `precision`, `recall` and `f1` on pairs of events. It is of
        the kind of frame that was given, or an Arrow table for files.
    """
    given = rule if isinstance(rule, Sequence) and not isinstance(rule, str) else _one(rule)
    with Log(data, options, given, max_gap) as log, log.watched() as progress:
        answer, rows = log.native.evaluate(truth, log.rules, progress)
    told(answer)
    return log.table(rows)


def rules(
    data: object, *, alpha: float = 0.01, beta: float = 0.5, **options: Unpack[Options]
) -> Any:
    """List every column and every pair of columns that links events, unranked.

    Args:
        data: As for `discover`.
        alpha: The least value ratio of a rule. Raise it to drop flags and chance overlaps.
        beta: The most instances that a rule has for each event.
        **options: See `Options`.

    Returns:
        A row for each rule, with its exact figures. It is of the kind of frame that was given, or
        an Arrow table for files.
    """
    with Log(data, options, only_values=True) as log, log.watched() as progress:
        answer, rows = log.native.rules(alpha, beta, progress)
    told(answer)
    return log.table(rows)


def _one(rule: Rule | None) -> list[Rule]:
    return [] if rule is None else [rule]


def _output(case_id: CaseId, drop_uncorrelated: bool, pm4py: bool = False) -> Output:
    if case_id not in ("number", "value"):
        raise UsageError(f'case_id must be "number" or "value", and is {case_id!r}')
    return {
        "by_value": case_id == "value",
        "pm4py": bool(pm4py),
        "drop_uncorrelated": bool(drop_uncorrelated),
        "partition_by": [],
        "spreadsheet_safe": True,
    }
