"""The keywords that all functions take, and the flags that they stand for."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta, tzinfo
from numbers import Integral, Real
from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from unbraid._recipe import Recipe


class Options(TypedDict, total=False):
    """How data is read and shaped, and where the work runs. What is left out is guessed.

    Each keyword is the command's flag of that name, and `None` is the same as leaving it out.

    Attributes:
        recipe: A recipe, or the path of one. The other keywords override it.
        activity: The column of the activity.
        time: The column of the time, those of the date and the time of day, or "none".
        time_format: "ymd", "dmy" or "mdy"; "s", "ms", "us" or "ns" since 1970; "excel"; or a
            strftime pattern.
        timezone: The zone of times that have none, such as "Europe/Berlin". It is UTC by default.
        order: The column that orders events with no time or the same time.
        columns: The only columns to correlate. `*` and `?` match any text and any character.
        ignore: The columns not to correlate.
        derive: Further columns for rules to use, each by its SQL: {"id": "substr(customer, 5)"}.
        where: SQL conditions. The rows that fail one are left out.
        null: Texts that stand for no value: "N/A" in every column, or "order_id=0" in one.
        keep_placeholders: Do not guess that values such as NULL or 0 mean "none".
        keep_spellings: Compare ids as they are written, even where sources spell them as 007 and 7.
        join_spellings: Take such ids for one, whatever their events show.
        tables: Whether several sources are related tables, or else one log of events.
        input_format: How files of text are read.
        encoding: That of files of text, such as "windows-1252".
        separator: The character between cells.
        header_line: The line that names the columns, from 1, or 0 for none.
        skip_lines: How many lines stand above the table.
        sheet: The sheets of a workbook.
        records: The key of the list of events in a JSON document.
        scheduler: The cluster to run on, as "df://HOST:PORT".
        job_name: What the names of its jobs there start with.
        tls_ca: For a cluster with TLS: the authority's certificate.
        tls_cert: This process's certificate.
        tls_key: The key of that.
        tls_name: The name in the servers' certificates.
        work_dir: A folder or an S3 URL for what is staged or spilled. A cluster's executors must
            see it.
        memory_limit: What the work may hold, in bytes or as "4GB". The rest goes to `work_dir`.
        partitions: How many tasks run side by side.
        progress: Whether to show a bar, which is the default in a terminal and in a notebook. A
            function is called in its place, with what is being done, the parts that are done, and
            all parts.
    """

    recipe: Recipe | str | os.PathLike[str] | None
    activity: str | None
    time: str | tuple[str, str] | None
    time_format: str | None
    timezone: str | tzinfo | None
    order: str | None
    columns: str | Sequence[str] | None
    ignore: str | Sequence[str] | None
    derive: Mapping[str, str] | None
    where: str | Sequence[str] | None
    null: str | Sequence[str] | None
    keep_placeholders: bool | None
    keep_spellings: bool | None
    join_spellings: bool | None
    tables: bool | None
    input_format: Literal["csv", "json", "jsonl", "xes", "text"] | None
    encoding: str | None
    separator: str | None
    header_line: int | None
    skip_lines: int | None
    sheet: str | Sequence[str] | None
    records: str | None
    scheduler: str | None
    job_name: str | None
    tls_ca: str | os.PathLike[str] | None
    tls_cert: str | os.PathLike[str] | None
    tls_key: str | os.PathLike[str] | None
    tls_name: str | None
    work_dir: str | os.PathLike[str] | None
    memory_limit: float | str | None
    partitions: int | None
    progress: bool | Callable[[str, int, int], object] | None


KEYWORDS = frozenset(Options.__annotations__)
READING = {"input_format", "encoding", "separator", "header_line", "skip_lines", "sheet", "records"}
_SWITCHES = {"keep_placeholders", "keep_spellings", "join_spellings"}
_REPEATED = {"columns", "ignore", "where", "null", "sheet"}
# Those of some functions alone.
_OTHERS = {"rule", "max_gap", "truth", "alpha", "beta", "case_id", "partition_by", "pm4py"}
_OTHERS |= {"drop_uncorrelated", "spreadsheet_safe"}


def check(options: Mapping[str, object]) -> None:
    """Refuse a keyword that is none of `Options`, as Python would."""
    for name in options.keys() - KEYWORDS:
        hint = "".join(
            f"; did you mean {it!r}?" for it in difflib.get_close_matches(name, KEYWORDS, 1)
        )
        raise TypeError(f"unexpected keyword argument {name!r}{hint}")


def flags(options: Mapping[str, object]) -> Iterator[str]:
    """The flags for these keywords."""
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is None or name in ("recipe", "progress"):
            continue
        elif name in _SWITCHES:
            yield from [flag] if value else []
        elif name == "derive" and isinstance(value, Mapping):
            yield from (f"{flag}={column}={sql}" for column, sql in value.items())
        elif name == "where" and not all(isinstance(it, str) for it in listed(value)):
            raise TypeError(
                'where must be SQL, such as "total > 0"; apply a mask to the frame itself'
            )
        elif name in _REPEATED:
            yield from (f"{flag}={_text(name, it)}" for it in listed(value))
        elif name == "time":
            yield f"{flag}={','.join(_text(name, it) for it in listed(value))}"
        else:
            yield f"{flag}={_text(name, value)}"


def listed(value: object) -> list[object]:
    """The items of a collection, or else the one value."""
    is_one = isinstance(value, str | bytes | Mapping)
    return list(value) if hasattr(value, "__iter__") and not is_one else [value]


def _text(name: str, value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case timedelta():
            return f"{value // timedelta(microseconds=1)}us"
        case Real() if name == "memory_limit":
            return f"{float(value):.0f}B"
        case Real() if name == "max_gap":
            raise TypeError('max_gap must be a timedelta, or a text such as "30m"')
        case os.PathLike():
            return os.fsdecode(value)
        case tzinfo():
            return re.sub("^UTC(?=[+-])", "", str(value))
        case str() | Integral():
            return str(value)
    raise TypeError(f"{name} cannot be {value!r}")


# Quoted text is the user's.
_FLAG = re.compile(
    r'"(?:[^"\\]|\\.)*"|(?<![\w-])--(?P<name>[a-z][a-z0-9-]*)'
    r"(?: (?P<word>[dmy]{3}|none|rows|reversed-ties|UTC|windows-1252|utf-16le)\b"
    r"|=(?P<truth>true|false)| '(?P<column>\w+)=(?P<sql>[^']*)'|(?P<colon>:))?"
)


def reword(message: str) -> str:
    """A message of the command, with keywords in place of its flags."""

    def keyword(match: re.Match[str]) -> str:
        name = (match["name"] or "").replace("-", "_")
        if name not in KEYWORDS | _OTHERS:
            return match[0]
        elif match["colon"]:
            return f"{name}:"
        elif match["sql"]:
            return f"{name}={ {match['column']: match['sql']}!r}"
        elif match["word"]:
            return f'{name}="{match["word"]}"'
        return f"{name}={(match['truth'] or ('true' if name in _SWITCHES else '')).title()}"

    message = _FLAG.sub(keyword, message)
    return re.sub(r"(Nothing was written\. )?`unbraid discover`", "`unbraid.discover`", message)
