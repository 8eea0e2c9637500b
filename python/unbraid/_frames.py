"""The kinds of frame: how each becomes an Arrow stream, and how it takes case ids and tables back.

A frame never makes the round trip. Only its case ids come back, so its index and its types stay.
A library is imported only once one of its frames is at hand.
"""

from __future__ import annotations

import re
import sys
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from unbraid._cells import text
from unbraid._native import Stream

CASE_ID = "case_id"


@dataclass(frozen=True)
class Labels:
    """The case ids for one frame."""

    ids: Stream
    is_event: Stream | None
    """Which rows those are for, if `where` has left some out."""
    drop_uncorrelated: bool


class Frame(ABC):
    """One frame of the caller's."""

    @abstractmethod
    def stream(self) -> object:
        """Something that has `__arrow_c_stream__`."""

    @abstractmethod
    def labelled(self, labels: Labels) -> Any:
        """A frame like it, with `case_id`."""

    @abstractmethod
    def table(self, rows: Stream) -> Any:
        """Other rows, as a frame of its kind."""


def of(data: object) -> Frame | None:
    """`None` if it is no frame."""

    def is_a(module: str, *names: str) -> bool:
        return any(isinstance(data, getattr(sys.modules.get(module), it, ())) for it in names)

    if is_a("pandas", "DataFrame"):
        return _Pandas(data)
    elif is_a("polars", "DataFrame", "LazyFrame"):
        return _Polars(data)
    elif is_a("duckdb", "DuckDBPyRelation"):
        return _DuckDB(data)
    elif type(data).__module__.startswith("pyspark."):
        raise TypeError("a Spark DataFrame is labelled by unbraid.spark.label")
    elif is_a("pandas", "Series") or is_a("polars", "Series") or is_a("pyarrow", "ChunkedArray"):
        return None
    return _Arrow(data) if hasattr(data, "__arrow_c_stream__") else None


def arrow_table(rows: object) -> Any:
    """The rows of any stream."""
    import pyarrow

    return pyarrow.RecordBatchReader.from_stream(rows).read_all()


def displaced(names: Iterable[object]) -> dict[str, str]:
    """The new name of a column that is called `case_id` already, as the command gives it."""
    taken, name = set(names), CASE_ID
    while name in taken:
        name = f"original:{name}"
    return {} if name == CASE_ID else {CASE_ID: name}


class _Pandas(Frame):
    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def stream(self) -> object:
        from unbraid._pandas import to_arrow

        return to_arrow(self.frame)

    def labelled(self, labels: Labels) -> Any:
        frame, ids = self.frame, self.table(labels.ids).iloc[:, 0]
        if labels.is_event:
            frame = frame.loc[self.table(labels.is_event).iloc[:, 0].to_numpy()]
        if renamed := displaced(frame.columns.get_level_values(0)):
            frame = frame.rename(columns=renamed, level=0)
        if CASE_ID in frame.index.names:
            frame = frame.rename_axis(index=displaced(frame.index.names))
        frame = frame.copy(deep=False)
        depth = frame.columns.nlevels
        frame[(CASE_ID, *[""] * (depth - 1)) if depth > 1 else CASE_ID] = ids.array
        return frame.loc[ids.notna().to_numpy()] if labels.drop_uncorrelated else frame

    def table(self, rows: Stream) -> Any:
        return arrow_table(rows).to_pandas()


class _Polars(Frame):
    def __init__(self, frame: Any) -> None:
        self.polars = sys.modules["polars"]
        self.is_lazy = isinstance(frame, self.polars.LazyFrame)
        self.frame = frame.collect() if self.is_lazy else frame

    def stream(self) -> object:
        polars, changed = self.polars, []
        for column in self.frame:
            if column.dtype == polars.Object:
                changed.append(polars.Series(column.name, map(text, column), polars.String))
            elif (portable := self._portable(column.dtype)) != column.dtype:
                changed.append(column.cast(portable))
        return self.frame.with_columns(changed)

    def _portable(self, dtype: Any) -> Any:
        """With text for the types that Arrow lacks, or that Polars exports in a way of its own."""
        polars = self.polars
        if isinstance(dtype, polars.List):
            return polars.List(self._portable(dtype.inner))
        elif isinstance(dtype, polars.Array):
            return polars.Array(self._portable(dtype.inner), dtype.size)
        elif isinstance(dtype, polars.Struct):
            return polars.Struct({it.name: self._portable(it.dtype) for it in dtype.fields})
        return polars.String if str(dtype) in ("Null", "Int128", "UInt128") else dtype

    def labelled(self, labels: Labels) -> Any:
        frame, ids = self.frame, self.polars.DataFrame(labels.ids).to_series().alias(CASE_ID)
        if labels.is_event:
            frame = frame.filter(self.polars.DataFrame(labels.is_event).to_series())
        frame = frame.rename(displaced(frame.columns)).with_columns(ids)
        frame = frame.drop_nulls(CASE_ID) if labels.drop_uncorrelated else frame
        return frame.lazy() if self.is_lazy else frame

    def table(self, rows: Stream) -> Any:
        return self.polars.DataFrame(rows)


class _Arrow(Frame):
    """A stream may be good for one reading, so its rows are kept."""

    def __init__(self, data: object) -> None:
        self.rows = arrow_table(data)
        self.is_batch = isinstance(data, sys.modules["pyarrow"].RecordBatch)

    def stream(self) -> object:
        return self.rows

    def labelled(self, labels: Labels) -> Any:
        rows, ids = self.rows, arrow_table(labels.ids).column(0)
        if labels.is_event:
            rows = rows.filter(arrow_table(labels.is_event).column(0))
        rows = rows.rename_columns(self._names()).append_column(CASE_ID, ids)
        rows = rows.filter(ids.is_valid()) if labels.drop_uncorrelated else rows
        if not self.is_batch:
            return rows
        columns = [it.combine_chunks() for it in rows.columns]
        return sys.modules["pyarrow"].record_batch(columns, schema=rows.schema)

    def table(self, rows: Stream) -> Any:
        return arrow_table(rows)

    def _names(self) -> list[str]:
        """Those of its columns beside `case_id`."""
        renamed = displaced(self.rows.column_names)
        return [renamed.get(it, it) for it in self.rows.column_names]


# The types whose values Arrow would change. Quoted text is a name.
_LOSSY = re.compile(
    r"""'[^']*'|"[^"]*"|\b(TIME WITH TIME ZONE|BIT|U?HUGEINT|BIGNUM|VARINT)(?=$|[\[,)])"""
)


class _DuckDB(_Arrow):
    """Its query is run once, since a second run may give the rows in another order."""

    def __init__(self, relation: Any) -> None:
        def as_text(found: re.Match[str]) -> str:
            return "VARCHAR" if found[1] else found[0]

        types = (_LOSSY.sub(as_text, str(it)) for it in relation.types)
        casts = ", ".join(f"CAST(#{at} AS {kind})" for at, kind in enumerate(types, 1))
        super().__init__(arrow_table(relation.project(casts)).rename_columns(relation.columns))
        self.relation = relation

    def _names(self) -> list[str]:
        """To DuckDB, names that differ in their letter case are one."""
        names: list[str] = []
        for name in self.rows.column_names:
            while name.lower() in map(str.lower, [CASE_ID, *names]):
                name = f"original:{name}"
            names.append(name)
        return names

    def labelled(self, labels: Labels) -> Any:
        rows = super().labelled(labels)
        # Arrow has changed some types, such as UUID and ENUM.
        names = ('"{}"'.format(it.replace('"', '""')) for it in rows.column_names)
        types = [*self.relation.types, "VARCHAR"]
        casts = (f"CAST({it} AS {kind}) AS {it}" for it, kind in zip(names, types, strict=True))
        return self._beside(rows, ", ".join(casts))

    def table(self, rows: Stream) -> Any:
        return self._beside(arrow_table(rows), "*")

    def _beside(self, unbraid_rows: object, columns: str) -> Any:
        """On the caller's connection, where it can be joined. DuckDB finds the rows by name."""
        rows = self.relation.query("unbraid_input", f"SELECT {columns} FROM unbraid_rows")
        # Two relations can be joined only if they have different names.
        return rows.set_alias(f"unbraid_{uuid.uuid4().hex}")
