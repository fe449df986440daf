"""The ``lcd`` command, and ``python -m lcd``."""

import sys


def run() -> int:
    try:
        from lcd.cli import main  # which takes a second, and Ctrl-C may come in it
    except (KeyboardInterrupt, ImportError) as error:
        # A compiled module reports an interruption as a failure to import.
        if not any(isinstance(e, KeyboardInterrupt) for e in (error, error.__context__)):
            raise
        print("lcd: interrupted", file=sys.stderr)
        return 130
    return main()


if __name__ == "__main__":
    raise SystemExit(run())
