"""The package's exceptions and its warning."""


class Error(Exception):
    """Any failure of unbraid."""


class UsageError(Error, ValueError):
    """An argument is wrong by itself, or does not fit the data."""


class ReadError(Error):
    """The data cannot be read."""


class MissingFileError(ReadError, FileNotFoundError):
    """A path names no file."""


class AmbiguityError(Error):
    """The data can be read in several ways. The message names the keyword that decides."""


class NoCaseError(Error):
    """No rule was given, and discovery found no convincing case."""


class MemoryLimitError(Error):
    """The work does not fit `memory_limit`."""


class WriteError(Error, OSError):
    """The result cannot be written."""


class UnbraidWarning(UserWarning):
    """A result may be other than you expect."""
