"""Labels a Spark DataFrame, through Parquet on storage that Spark and unbraid both see."""

from __future__ import annotations

import os
import uuid
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame
from pyspark.sql.types import StringType, StructField, StructType

from unbraid._errors import UsageError
from unbraid._frames import CASE_ID
from unbraid._functions import CaseId, Gap, Path, Rule, write
from unbraid._options import Options, check

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["label"]


def label(
    frame: DataFrame,
    folder: Path,
    rule: Rule | None = None,
    *,
    max_gap: Gap = None,
    case_id: CaseId = "number",
    drop_uncorrelated: bool = False,
    **options: Unpack[Options],
) -> DataFrame:
    """Give each row its case, in a new last column `case_id`.

    Spark writes the frame to a new subfolder of `folder`, unbraid writes the labelled rows beside
    that, and the result reads those. No row passes through Python. With `scheduler=`, none passes
    through this machine.

    Args:
        frame: The events.
        folder: A path or an s3a:// URL that the executors of Spark see, and this process too.
            Remove what it gains once you are done with the result.
        rule: As for `unbraid.label`.
        max_gap: As for `unbraid.label`.
        case_id: As for `unbraid.label`.
        drop_uncorrelated: As for `unbraid.label`.
        **options: See `unbraid.Options`.

    Returns:
        The rows with their types, and `case_id`.
    """
    check(options)
    if CASE_ID in map(str.lower, frame.columns):
        raise UsageError(f"the frame has a column {CASE_ID} already; rename it, or drop it")
    place = os.fspath(folder).removeprefix("file://")
    is_local = "://" not in place
    place = os.path.abspath(os.path.expanduser(place)) if is_local else place.rstrip("/")
    own = f"{place}/unbraid-{uuid.uuid4().hex}"
    # A path with no scheme would be on Spark's default file system, which may be HDFS.
    for_spark = f"file://{own}" if is_local else own

    frame.write.parquet(f"{for_spark}/events")
    options["tables"] = False
    write(
        f"{own}/events",
        f"{own}/cases/",
        rule,
        max_gap=max_gap,
        case_id=case_id,
        drop_uncorrelated=drop_uncorrelated,
        **options,
    )
    schema = StructType([*frame.schema.fields, StructField(CASE_ID, StringType())])
    return frame.sparkSession.read.schema(schema).parquet(f"{for_spark}/cases")
