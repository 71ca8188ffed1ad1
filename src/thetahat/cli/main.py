"""The entry point: runs a command, and turns what goes wrong into a message and an exit status."""

import importlib
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from typing import TextIO

from thetahat.cli.arguments import parse
from thetahat.cli.wording import in_flags
from thetahat.errors import Error, FailedGroupsWarning, extra

# What a shell reports for a process ended by SIGINT and by SIGPIPE.
INTERRUPTED, PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status.

    Each command is the module of its name, imported only when it runs. Its ``run`` returns the text to print.
    """
    try:
        options = parse(sys.argv[1:] if argv is None else argv)
        if options.command != "families":
            _prepare(options)
        command = importlib.import_module(f"thetahat.cli.{options.command}")
        with warnings.catch_warnings():
            warnings.simplefilter("default", FailedGroupsWarning)
            warnings.showwarning = lambda message, *_: _complain(message)
            _write(command.run(options), sys.stdout)
    except BrokenPipeError:
        # Python flushes the stream again as it exits, which would fail aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return INTERRUPTED
    except MemoryError:
        _complain(MemoryError("The data do not fit in memory. Save only the columns that are needed."))
        return 1
    except (Error, OSError) as error:
        _complain(error)
        return 1
    return 0


def _prepare(options: Namespace) -> None:
    from thetahat.cli.saving import check_destination
    from thetahat.numerics.threads import set_threads

    set_threads(options.threads)
    for flag, output in ("--output", options.output), ("--plot", options.plot):
        if output:
            check_destination(output, flag, options.file)
    if getattr(options, "picture", None) and not options.plot:
        raise Error("--picture says what to draw. Say where too, as in --plot fit.png.")
    if options.plot:
        extra("matplotlib", "plot", "--plot")


def _complain(problem: object) -> None:
    _write(f"{type(problem).__name__}: {in_flags(str(problem))}", sys.stderr)


def _write(text: str, stream: TextIO) -> None:
    """Print text, escaping control characters and whatever the stream cannot encode."""
    hidden = (char for char in set(text) if not char.isprintable() and char != "\n")
    text = text.translate({ord(char): ascii(char)[1:-1] for char in hidden})
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
