"""The command's arguments and its exit status."""

import argparse
import io
import os
import re
import sys
from collections.abc import Sequence

from meshhooks.errors import InputError

_OPTIONS: dict[str, tuple[tuple[str, ...], dict[str, object]]] = {
    "files": (
        ("files",),
        {
            "nargs": "*",
            "metavar": "FILE",
            "help": "JSON or YAML, a folder, or -; none means the cluster",
        },
    ),
    "config": (
        ("--config",),
        {"metavar": "FILE", "help": "the settings (default: $MESHHOOKS_CONFIG)"},
    ),
    "now": (("--now",), {"metavar": "RFC3339", "help": "decide as at this time"}),
    "hook": (
        ("--hook",),
        {"action": "append", "metavar": "NAME", "help": "only this hook; may be repeated"},
    ),
    "output": (("-o", "--output"), {"choices": ("table", "json"), "default": "table"}),
    "verbose": (
        ("-v", "--verbose"),
        {"action": "store_true", "help": "list every object, also those left alone"},
    ),
    "namespace": (
        ("-n", "--namespace"),
        {"help": "only this namespace; also that of manifests which name none"},
    ),
    "all": (
        ("-A", "--all-namespaces"),
        {"action": "store_true", "help": "all, even if the context names one"},
    ),
    "kubeconfig": (("--kubeconfig",), {"metavar": "FILE"}),
    "context": (("--context",), {"metavar": "NAME"}),
}
_CLUSTER = "namespace all kubeconfig context"

_EXAMPLES = {
    "plan": ("plan -A", "plan dump.yaml --config settings.yaml -o json", "plan - < packages.yaml"),
    "apply": (
        "apply --hook stop_sidecars -A",
        "apply --hook expose_packages --config settings.yaml --yes",
    ),
    "explain": ("explain pod/invoice-29f8k -n billing", "explain package/web dump.yaml"),
    "revisions": ("revisions", "revisions --move-tag stable=1-30-3", "revisions dump.yaml -o json"),
    "render": ("render package.yaml --config settings.yaml",),
    "doctor": ("doctor", "doctor -n meshhooks"),
    "record": ("record stuck-invoice --hook stop_sidecars -n billing",),
    "replay": ("replay snapshots/stop_sidecars/stuck-invoice",),
}


def main(arguments: Sequence[str] | None = None) -> int:
    args = _parse(list(sys.argv[1:] if arguments is None else arguments))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # What `apply` has done must be on record even if it is killed.
            stream.reconfigure(
                errors="backslashreplace", line_buffering=args.command == "apply" or None
            )

    from meshhooks.cli import commands, terminal
    from meshhooks.cluster.api import ApiError

    try:
        status: int = getattr(commands, args.command)(args)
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
    return status


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "meshhooks",
        description="Preview, explain and do the chores of an Istio cluster.",
        epilog=_examples(*(examples[0] for examples in _EXAMPLES.values())),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, options: str, *first: tuple[str, dict[str, object]]
    ) -> None:
        sub = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=_examples(*_EXAMPLES[name]),
            formatter_class=parser.formatter_class,
        )
        sub.set_defaults(command=name)
        for flags, settings in (
            *(((flag,), own) for flag, own in first),
            *(_OPTIONS[key] for key in options.split()),
        ):
            sub.add_argument(*flags, **settings)  # type: ignore[arg-type]

    command(
        "plan",
        "show what each hook would do, and why",
        f"files config now hook output verbose {_CLUSTER}",
    )
    command(
        "apply",
        "do the work once, with nothing installed",
        f"config {_CLUSTER}",
        (
            "--hook",
            {
                "required": True,
                "action": "extend",
                "nargs": "+",
                "metavar": "NAME",
                "help": "the hooks to run",
            },
        ),
        ("--yes", {"action": "store_true", "help": "do not ask"}),
        (
            "--timeout",
            {"type": _seconds, "default": 300, "help": "as in 90, 90s or 5m (default: 5m)"},
        ),
    )
    command(
        "explain",
        "show each check made on one object",
        f"files config now {_CLUSTER}",
        ("object", {"metavar": "KIND/NAME"}),
    )
    command(
        "revisions",
        "show how far an upgrade has come, and whether the old revision can go",
        "files config now output kubeconfig context",
        (
            "--move-tag",
            {
                "action": "append",
                "default": [],
                "metavar": "TAG=REVISION",
                "help": "show what would be rolled after this move; changes nothing",
            },
        ),
    )
    commands.choices["revisions"].set_defaults(namespace=None)  # it always reads them all
    command(
        "render",
        "print the objects that Packages generate",
        "config namespace",
        ("files", {"nargs": "+", "metavar": "FILE"}),
    )
    command(
        "doctor", "check a cluster or an installed release", "config namespace kubeconfig context"
    )
    command(
        "record",
        "save what the hooks see as a case to replay",
        f"files config now hook {_CLUSTER}",
        ("case", {"metavar": "NAME"}),
        (
            "--into",
            {
                "default": "snapshots",
                "metavar": "FOLDER",
                "help": "where cases go (default: snapshots)",
            },
        ),
    )
    command(
        "replay",
        "decide a recorded case again, with no cluster",
        "output verbose",
        ("cases", {"nargs": "+", "metavar": "FOLDER"}),
    )
    # Files may stand on both sides of an option, which argparse allows only for a parser with no
    # subcommands.
    if arguments and arguments[0] in commands.choices:
        return commands.choices[arguments[0]].parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"meshhooks {version('meshhooks')}")
        parser.exit()


def _examples(*lines: str) -> str:
    return "examples:\n" + "\n".join(f"  meshhooks {line}" for line in lines)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d+(\.\d+)?[hms])*(\d+(\.\d+)?)?", text) or not text:
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration; write it as in 90s or 5m")
    return sum(
        float(n) * {"h": 3600, "m": 60}.get(unit, 1)
        for n, unit in re.findall(r"([\d.]+)([hms]?)", text)
    )
