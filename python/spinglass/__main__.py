"""The `spinglass` command."""

import signal
import sys

from ._native import command


def main() -> int:
    # Python's handler would only note a Ctrl-C, for when the command has finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command(["spinglass", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
