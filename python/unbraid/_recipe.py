"""Recipes."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from unbraid import _native
from unbraid._errors import MissingFileError, ReadError, UsageError, WriteError
from unbraid._messages import translated


@dataclass(frozen=True)
class Recipe:
    """How a log is read and shaped, and its rule. Every function takes one as `recipe=`.

    `Discovery.recipe` gives one, and the command line reads and writes the same files.
    """

    toml: str = field(repr=False)
    """Its text, which a person can edit."""
    rule: str | None = field(init=False)
    """Its rule, if it has one."""

    def __post_init__(self) -> None:
        with translated():
            object.__setattr__(self, "rule", _native.rule_of_recipe(self.toml))

    def __str__(self) -> str:
        return self.toml

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Recipe:
        """Read one from a file."""
        try:
            return cls(Path(path).expanduser().read_text("utf-8-sig"))
        except FileNotFoundError:
            raise MissingFileError(f"{path}: no such recipe") from None
        except (OSError, UnicodeError) as error:
            raise ReadError(f"{path}: {error}") from None
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file whose name ends in `.toml`."""
        write_text(path, self.toml, ".toml")


def write_text(path: str | os.PathLike[str], text: str, *extensions: str) -> None:
    """The extension keeps a log from being replaced by mistake."""
    if Path(path).suffix.lower() not in extensions:
        raise UsageError(f"{path}: the name must end in {extensions[0]}")
    try:
        Path(path).expanduser().write_text(text, "utf-8")
    except OSError as error:
        raise WriteError(f"{path} cannot be written: {error.strerror}") from None
