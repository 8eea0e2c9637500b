"""The caller's data, opened as a log."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from unbraid import _frames, _native
from unbraid._errors import UsageError
from unbraid._messages import Progress, tell, watched
from unbraid._options import READING, check, flags, listed
from unbraid._recipe import Recipe
from unbraid._results import Analysis, RankedRule

# What messages call a frame that has no name.
_NAME = "data"


class Log:
    """It holds what it has staged until it is closed."""

    def __init__(
        self,
        data: object,
        options: Mapping[str, Any],
        rules: Sequence[str | RankedRule] = (),
        max_gap: object = None,
        *,
        keeps_rule: bool = True,
        only_values: bool = False,
        out: str | None = None,
    ) -> None:
        check(options)
        # An iterator can be read only once.
        options = {
            key: listed(it) if hasattr(it, "__next__") else it for key, it in options.items()
        }
        self.rules, options = _apply(rules, {**options, "max_gap": max_gap})
        self.rule = self.rules[0] if self.rules else None
        self.progress: bool | Progress | None = options.get("progress")
        arguments, recipe = list(flags(options)), options.get("recipe")
        if recipe is not None and not isinstance(recipe, Recipe):
            recipe = Recipe.load(recipe)
        reading = dict(_native.reading_of_recipe(recipe.toml)) if recipe else {}
        given = {name: value for name, value in options.items() if value is not None}
        self.frames = _named_frames(data, reading | given, out)
        arguments += ["--", *(self.frames or _paths(data))]
        streams = [it.stream() for it in self.frames.values()]
        keeps_rule = keeps_rule and not self.rules
        with self.watched() as progress:
            toml = recipe.toml if recipe else None
            self.native = _native.Log(arguments, streams, toml, keeps_rule, only_values, progress)
        tell(self.native.notes(), [])

    def __enter__(self) -> Log:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Remove what was staged."""
        with watched(False) as progress:
            self.native.close(progress)

    def watched(self) -> AbstractContextManager[Progress]:
        """For one job."""
        return watched(self.progress)

    def table(self, rows: _native.Stream) -> Any:
        """As the kind of frame that the data is, or as an Arrow table."""
        first = next(iter(self.frames.values()), None)
        return first.table(rows) if first else _frames.arrow_table(rows)

    def analysis(self, rule: str, figures: tuple[int, int, int, list[_native.Stream]]) -> Analysis:
        """From what the native module gives."""
        cases, deviating, still_open, tables = figures
        return Analysis(rule, cases, deviating, still_open, *map(self.table, tables))


def told(text: str) -> dict[str, Any]:
    """The JSON of a job, once its notes and warnings have been passed on."""
    answer: dict[str, Any] = json.loads(text)
    tell(answer.get("notes", []), answer["warnings"])
    return answer


def _apply(
    rules: Sequence[str | RankedRule], options: dict[str, Any]
) -> tuple[list[str], dict[str, Any]]:
    """The texts of the rules, and the options with all that discovery found them to need."""
    for rule in rules:
        if not isinstance(rule, str | RankedRule):
            raise TypeError(f"a rule is a text or a RankedRule, and cannot be {rule!r}")
    ranked = [it for it in rules if isinstance(it, RankedRule)]
    gaps = {it.max_gap if isinstance(it, RankedRule) else None for it in rules}
    if options["max_gap"] is None and gaps:
        if len(gaps) > 1:
            raise UsageError("these rules differ in their max_gap; evaluate them one at a time")
        (options["max_gap"],) = gaps
    if ranked:
        given = [] if options.get("null") is None else listed(options["null"])
        options["null"] = [*given, *(null for it in ranked for null in it.nulls)]
        options["activity"] = options.get("activity") or ranked[0].activity
    return list(map(str, rules)), options


def _named_frames(
    data: object, options: Mapping[str, Any], out: str | None
) -> dict[str, _frames.Frame]:
    """None for files. Those in a dict must not be replaced by what is written to `out`."""
    if not isinstance(data, Mapping):
        frame = _frames.of(data)
        return {_NAME: frame} if frame else {}
    frames = {}
    for name, value in data.items():
        if not isinstance(name, str) or not name.strip() or os.sep in name:
            raise UsageError(f"{name!r} cannot be the name of a table")
        is_file = isinstance(value, str | os.PathLike)
        if (frame := _frames.of(_read(value, options, out) if is_file else value)) is None:
            raise TypeError(f"the table {name!r} must be a frame or a path, and is {type(value)}")
        frames[name] = frame
    if not frames:
        raise UsageError("the dict has no table")
    return frames


def _read(path: object, options: Mapping[str, Any], out: str | None) -> Any:
    """A file as an Arrow table."""
    own = {name: value for name, value in options.items() if name in READING | {"progress"}}
    with Log(path, own | {"tables": False}) as log, log.watched() as progress:
        if out is not None:
            log.native.check_spared(out)
        rows, names = _frames.arrow_table(log.native.rows(progress)), log.native.columns()
    # Labelling has added a column, and made room for that.
    rows = rows.remove_column(rows.num_columns - 1)
    former = {new: old for old, new in _frames.displaced(names).items()}
    return rows.rename_columns([former.get(it, it) for it in rows.column_names])


def _paths(data: object) -> list[str]:
    is_many = isinstance(data, list | tuple) or hasattr(data, "__next__")
    paths = []
    for path in listed(data) if is_many and not hasattr(data, "read") else [data]:
        if is_many and _frames.of(path):
            raise TypeError("concatenate a list of frames, or give related tables as a dict")
        elif not isinstance(path, str | os.PathLike):
            raise TypeError(
                "data must be a path, a list of paths, a frame or a dict of frames, "
                f"and has a {type(path).__name__}"
            )
        elif path == "":
            raise UsageError("the path is empty")
        paths.append(os.path.expanduser(os.fsdecode(path)))
    if not paths:
        raise UsageError("the list has no path")
    return paths
