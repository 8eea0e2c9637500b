"""What a job has to say: its errors, notes, warnings and progress."""

from __future__ import annotations

import logging
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TYPE_CHECKING, NoReturn

from unbraid import _errors, _native
from unbraid._options import reword

if TYPE_CHECKING:
    from tqdm import tqdm

Progress = Callable[[str, int, int], object]

# A job that takes less shows no bar.
_PATIENCE_SECONDS = 0.5


@contextmanager
def translated() -> Iterator[None]:
    """Raise the package's own exception for a failure of the native module."""
    try:
        yield
    except _native.JobError as error:
        name, message = error.args
        raise getattr(_errors, name)(reword(message)) from None


def tell(notes: Iterable[str], doubts: Iterable[str]) -> None:
    """Log the notes, and warn of the doubts at the line that called the package."""
    for note in notes:
        logging.getLogger("unbraid").info("%s", reword(note))
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    for doubt in doubts:
        warnings.warn(reword(doubt), _errors.UnbraidWarning, stacklevel=level)


class _Bar:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.bar: tqdm[NoReturn] | None = None

    def __call__(self, doing: str, done: int, total: int) -> None:
        if self.bar is None:
            if time.monotonic() - self.started < _PATIENCE_SECONDS:
                return
            from tqdm import tqdm

            layout = "{desc:<28}{bar}{percentage:4.0f}% {elapsed}"
            self.bar = tqdm(desc=doing, total=1, leave=False, miniters=0, bar_format=layout)
        self.bar.desc, self.bar.total, self.bar.n = doing, max(total, 1), done
        self.bar.update(0)


@contextmanager
def watched(wish: bool | Progress | None) -> Iterator[Progress]:
    """What hears of a job's progress. The job's errors are translated."""
    if wish is None:
        wish = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    bar = _Bar()
    try:
        with translated():
            yield wish if callable(wish) else bar if wish else lambda *_: None
    finally:
        if bar.bar is not None:
            bar.bar.close()
