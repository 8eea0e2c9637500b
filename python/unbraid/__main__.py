"""The `unbraid` command."""

import signal
import sys

from unbraid import _native


def main() -> int:
    """Run the command with this process's arguments, and return its exit status."""
    # Python's handler would wait for the command to end. A signal that is ignored stays so.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["unbraid", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
