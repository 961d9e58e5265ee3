"""The entry point of `python -m orangecontrib.infogain`."""

import gc
import io
import sys

from .cli.commands import main

if __name__ == "__main__":
    # The imported modules' objects are never garbage. Collections, also at exit, now skip them.
    gc.freeze()
    # On Windows, redirected streams default to the local code page, which lacks most characters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.exit(main())
