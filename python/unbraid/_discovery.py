"""The answer of `discover`."""

from __future__ import annotations

import html
import json
import os
import weakref
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

from unbraid import _native
from unbraid._errors import AmbiguityError, Error
from unbraid._log import Log, told
from unbraid._messages import tell, translated
from unbraid._options import reword
from unbraid._recipe import Recipe, write_text
from unbraid._results import Analysis, RankedRule, from_json


class Discovery:
    """The ways to divide a log into cases, best first. In a notebook it shows itself as the report.

    It keeps the log, and reads that again when the report or a table is first asked for.
    """

    found: bool
    """Whether the first rule is a convincing case."""
    verdict: Literal["clear", "several", "thin"]
    """Whether one view is sound, several are, or none is."""
    rules: list[RankedRule]
    """Those that convince, and then the nearest misses."""
    events: int
    """The number of events."""
    activity: str | None
    """The column of the activity."""
    time: list[str]
    """The columns of the time."""
    notes: list[str]
    """What was guessed."""
    warnings: list[str]
    """What makes the ranking less sure."""

    def __init__(self, log: Log, given: str) -> None:
        self._log, self._given = log, given
        weakref.finalize(self, _close, log)
        with log.watched() as progress:
            self._plain = log.native.discover(progress)
        answer = told(self._plain.json())
        revised = {"activity": self._plain.revised_activity()}
        self.rules = [from_json(RankedRule, it | revised) for it in answer["rules"]]
        self.found, self.verdict, self.events = answer["found"], answer["verdict"], answer["events"]
        self.activity, self.time = answer["activity"], answer["time"]
        self.notes = list(map(reword, log.native.notes() + answer["notes"]))
        self.warnings = list(map(reword, answer["warnings"]))

    @property
    def recipe(self) -> Recipe:
        """How the log was read, and the first rule if that convinces."""
        with translated():
            return Recipe(self._plain.recipe())

    @cached_property
    def analysis(self) -> Analysis:
        """That of the first rule's cases. It raises `NoCaseError` unless one was found."""
        with translated():
            figures = self._detailed.figures()
        if figures is None:
            raise AmbiguityError(reword(self._detailed.warnings()[len(self.warnings)]))
        return self._log.analysis(self.rules[0].rule, figures)

    @property
    def waits(self) -> Any:
        """The table of waiting times in `analysis`."""
        return self.analysis.waits

    @property
    def variants(self) -> Any:
        """The table of variants in `analysis`."""
        return self.analysis.variants

    @property
    def deviations(self) -> Any:
        """The table of deviating cases in `analysis`."""
        return self.analysis.deviations

    def report(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one page of HTML, which is also written to any `path`."""
        commands = list(map(self._command, self.rules))
        with translated():
            page = self._detailed.report(commands, reword)
        if path is not None:
            write_text(path, page, ".html", ".htm")
        return page

    def to_dict(self) -> dict[str, Any]:
        """All that `unbraid discover --format json` prints."""
        answer: dict[str, Any] = json.loads(self._plain.json())
        for entry, rule in zip(answer["rules"], self.rules, strict=True):
            entry["command"] = self._command(rule)
        return answer | {"notes": self.notes, "warnings": self.warnings}

    def __repr__(self) -> str:
        heading = "Cases" if self.found else "No convincing case"
        lines = (
            f"\n{rank}. {it}\n   {it.cases:,} cases, {it.coverage:.0%} of the events, "
            f"score {it.score:.2f}{'' if it.convincing else ', a near miss'}"
            for rank, it in enumerate(self.rules, 1)
        )
        return f"{heading} in {self.events:,} events" + "".join(lines)

    def _repr_html_(self) -> str:
        # A frame keeps the styles of the page and the notebook apart. Its links stay inside it.
        page = self.report().replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 760px; border: 1px solid #dde2e9; resize: vertical"
        return (
            f'<iframe title="Cases" sandbox="allow-same-origin" style="{style}" '
            f'srcdoc="{html.escape(page)}"></iframe>'
        )

    @cached_property
    def _detailed(self) -> _native.Discovery:
        with self._log.watched() as progress:
            detailed = self._log.native.with_detail(self._plain, progress)
        tell([], detailed.warnings()[len(self.warnings) :])
        return detailed

    def _command(self, rule: RankedRule) -> str:
        if rule.max_gap or rule.nulls or rule.activity:
            return f"unbraid.label(data, discovery.rules[{self.rules.index(rule)}]{self._given})"
        return f"unbraid.label(data, {rule.rule!r}{self._given})"


def _close(log: Log) -> None:
    # There is no one left to tell. The interpreter may be ending, or the process be a fork.
    with suppress(Error, OSError):
        log.close()
