"""Plain results."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

_T = TypeVar("_T", "RankedRule", "LabelSummary")


@dataclass(frozen=True)
class RankedRule:
    """One way to divide a log into cases. Pass it as `rule` to get exactly those cases."""

    rule: str
    """As it is written, such as "order_id OR invoice_id = paid_invoice"."""
    score: float
    """The bits that its cases save for each event. It compares the rules of one log."""
    convincing: bool
    """Whether it passes every check, and is no near miss."""
    cases: int
    """The number of its cases."""
    coverage: float
    """The share of the events that have a case."""
    single_event_cases: int = field(repr=False)
    """The cases of one event."""
    min_size: int = field(repr=False)
    """The events of the smallest case."""
    median_size: int = field(repr=False)
    """Those of the middle case."""
    max_size: int = field(repr=False)
    """Those of the largest case."""
    sequence: list[str] = field(repr=False)
    """The commonest sequence of activities."""
    why: str = field(repr=False)
    """The evidence, in plain words."""
    max_gap: str | None = field(repr=False)
    """The pause after which an id starts a new case, if its ids are reused."""
    nulls: list[str] = field(repr=False)
    """Its placeholders, each as "COLUMN=TEXT"."""
    inside: list[str] = field(repr=False)
    """The rules whose cases each hold several of its cases."""
    same_cases: list[str] = field(repr=False)
    """Other rules that give the same cases."""
    activity: str | None = field(repr=False)
    """The column of the activity, if its cases have shown another than the first guess."""

    def __str__(self) -> str:
        return self.rule


@dataclass(frozen=True)
class LabelSummary:
    """The cases of a log that has been written."""

    rule: str
    """The rule that made them."""
    events: int
    """All events, with a case or not."""
    cases: int
    """The number of cases."""
    uncorrelated: int
    """The events with no case."""
    shared: int
    """The events that several cases share."""
    single_event_cases: int
    """The cases of one event."""
    min_size: int
    """The events of the smallest case."""
    median_size: int
    """Those of the middle case."""
    max_size: int
    """Those of the largest case."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """Where the time of the cases goes, which paths they take, and which of them deviate.

    The tables are of the kind of frame that was given, or Arrow tables for files.
    """

    rule: str
    """The rule that made the cases."""
    cases: int
    """The number of cases."""
    deviating_cases: int
    """Those that deviate in any way."""
    open_cases: int
    """Those that are unfinished, but so near the end of the log that they may go on."""
    waits: Any = field(repr=False)
    """A row for each two activities of which one directly follows the other, most time first."""
    variants: Any = field(repr=False)
    """A row for each sequence of activities, commonest first."""
    deviations: Any = field(repr=False)
    """A row for each case that is unfinished, skips or repeats a step, or is slow, and why."""


def from_json(kind: type[_T], answer: Mapping[str, Any]) -> _T:
    """The fields that it has, from the command's JSON."""
    return kind(**{it.name: answer[it.name] for it in fields(kind)})
