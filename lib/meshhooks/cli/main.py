"""The command's entry point and its exit status."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from meshhooks.cli.arguments import parse
from meshhooks.cli.output import terminal
from meshhooks.cluster.api import ApiError
from meshhooks.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        args = parse(list(sys.argv[1:] if arguments is None else arguments))
        if args.command != "apply":
            gc.disable()  # a dump becomes millions of objects, which it would walk again and again
        elif isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(line_buffering=True)  # on record, even if it is killed
        status: int = args.run(args)
        sys.stdout.flush()
    except (InputError, ApiError) as error:
        hint = "; log in again, or check --context" if getattr(error, "status", 0) == 401 else ""
        terminal.say(("meshhooks: ", "bold red"), f"{error}{hint}", error=True)
        return 2
    except BrokenPipeError:  # `| head`; the interpreter would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    finally:
        gc.enable()
    return status
