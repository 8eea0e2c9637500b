"""Finds the cases hidden in event logs.

>>> import unbraid
>>> found = unbraid.discover("events.csv")      # in a notebook, it shows the report
>>> cases = unbraid.label(frame)                # the same frame, with `case_id`
>>> log = unbraid.event_log("logs/")            # for pm4py

Data is a path or a list of paths; a pandas or Polars frame, an Arrow table or a DuckDB relation;
or a dict of those as related tables. Every function takes the keywords of `Options`. What was
guessed goes to the logger "unbraid" as INFO, and what may be wrong is an `UnbraidWarning`.
"""

from unbraid._discovery import Discovery
from unbraid._errors import (
    AmbiguityError,
    Error,
    MemoryLimitError,
    MissingFileError,
    NoCaseError,
    ReadError,
    UnbraidWarning,
    UsageError,
    WriteError,
)
from unbraid._functions import analyze, discover, evaluate, event_log, label, rules, write
from unbraid._native import VERSION
from unbraid._options import Options
from unbraid._recipe import Recipe
from unbraid._results import Analysis, LabelSummary, RankedRule

__version__: str = VERSION

__all__ = [
    "AmbiguityError",
    "Analysis",
    "Discovery",
    "Error",
    "LabelSummary",
    "MemoryLimitError",
    "MissingFileError",
    "NoCaseError",
    "Options",
    "RankedRule",
    "ReadError",
    "Recipe",
    "UnbraidWarning",
    "UsageError",
    "WriteError",
    "analyze",
    "discover",
    "evaluate",
    "event_log",
    "label",
    "rules",
    "write",
]
