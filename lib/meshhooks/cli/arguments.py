"""The command's arguments."""

import re
from argparse import (
    Action,
    ArgumentParser,
    ArgumentTypeError,
    Namespace,
    RawDescriptionHelpFormatter,
)
from typing import Any

from meshhooks.protocol import selectors
from meshhooks.protocol.selectors import Selector

_FILE_HELP = "JSON or YAML, a folder, or -; none means the cluster"


def parse(arguments: list[str]) -> Namespace:
    """Read the arguments, or exit with 2."""
    parser, commands = build()
    # Files may stand on both sides of an option, which argparse allows only for a parser with no
    # subcommands.
    if arguments and arguments[0] in commands:
        given = Namespace(command=arguments[0])
        return commands[arguments[0]].parse_intermixed_args(arguments[1:], given)
    return parser.parse_args(arguments)


def build() -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    """Return the parser, and that of each command."""
    parser = ArgumentParser(
        "meshhooks",
        description="Preview, explain and do the chores of an Istio cluster.",
        epilog=_examples("plan -A", "explain pod/invoice-29f8k -n billing", "doctor"),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add in (_plan, _apply, _explain, _revisions, _render, _doctor, _record, _replay):
        add(commands)
    for add in (_new, _rbac, _completion):
        add(commands)
    return parser, commands.choices


def _plan(commands: Any) -> None:
    parser = _command(
        commands,
        "plan",
        "show what each hook would do, and why",
        "plan -A",
        "plan dump.yaml --config settings.yaml -o json",
        "plan apps/ --live --fail-on error,WillNotStop",
        "plan apps/ --base ../main/apps --prune --config values.yaml -o markdown",
    )
    _add_files(parser)
    parser.add_argument(
        "--base",
        action="append",
        default=[],
        metavar="PATH",
        help="lay the files over this dump, or these earlier manifests; may be repeated",
    )
    parser.add_argument("--live", action="store_true", help="lay the files over the cluster")
    parser.add_argument(
        "--prune", action="store_true", help="take the manifests that only --base has as deleted"
    )
    _add_settings(parser)
    _add_now(parser)
    _add_hooks(parser)
    _add_report(parser)
    parser.add_argument(
        "-n",
        "--namespace",
        action="append",
        help="only these namespaces; the first is also that of manifests which name none",
    )
    _add_all_namespaces(parser)
    parser.add_argument(
        "-l", "--selector", type=_selector, help="only the objects with these labels"
    )
    _add_cluster(parser)


def _apply(commands: Any) -> None:
    parser = _command(
        commands,
        "apply",
        "do the work once, with nothing installed",
        "apply --hook stop_sidecars -A",
        "apply --hook expose_packages --config settings.yaml --yes",
    )
    parser.add_argument(
        "--hook", required=True, action="extend", nargs="+", metavar="NAME", help="the hooks to run"
    )
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument(
        "--timeout", type=_seconds, default=300, help="as in 90, 90s or 5m (default: 5m)"
    )
    _add_settings(parser)
    _add_namespace(parser)
    _add_all_namespaces(parser)
    _add_cluster(parser)


def _explain(commands: Any) -> None:
    parser = _command(
        commands,
        "explain",
        "show each check made on one object, with its evidence",
        "explain pod/invoice-29f8k -n billing",
        "explain package/web dump.yaml -o json",
    )
    parser.add_argument("object", metavar="KIND/NAME")
    _add_files(parser)
    _add_settings(parser)
    _add_now(parser)
    parser.add_argument("-o", "--output", choices=("table", "json"), default="table")
    _add_namespace(parser)
    _add_all_namespaces(parser)
    _add_cluster(parser)


def _revisions(commands: Any) -> None:
    parser = _command(
        commands,
        "revisions",
        "show how far an upgrade has come, and whether the old revision can go",
        "revisions",
        "revisions --move-tag stable=1-30-3",
        "revisions dump.yaml -o json",
    )
    parser.set_defaults(namespace=None)  # it always reads them all
    _add_files(parser)
    parser.add_argument(
        "--move-tag",
        action="append",
        default=[],
        metavar="TAG=REVISION",
        help="show what would be rolled after this move; changes nothing",
    )
    _add_settings(parser)
    _add_now(parser)
    parser.add_argument("-o", "--output", choices=("table", "json"), default="table")
    _add_cluster(parser)


def _render(commands: Any) -> None:
    parser = _command(
        commands,
        "render",
        "print the objects that Packages generate",
        "render package.yaml --config settings.yaml",
    )
    _add_files(parser, "+")
    _add_settings(parser)
    _add_namespace(parser)
    _add_cluster(parser)


def _doctor(commands: Any) -> None:
    parser = _command(
        commands,
        "doctor",
        "check a cluster or an installed release",
        "doctor",
        "doctor -n meshhooks",
    )
    _add_settings(parser)
    parser.add_argument("-n", "--namespace", help="only the releases in this namespace")
    _add_cluster(parser)


def _record(commands: Any) -> None:
    parser = _command(
        commands,
        "record",
        "save what the hooks see as a case to replay",
        "record stuck-invoice --hook stop_sidecars -n billing",
    )
    parser.add_argument("case", metavar="NAME")
    _add_files(parser)
    parser.add_argument(
        "--into", default="snapshots", metavar="FOLDER", help="where cases go (default: snapshots)"
    )
    _add_settings(parser)
    _add_now(parser)
    _add_hooks(parser)
    _add_namespace(parser)
    _add_all_namespaces(parser)
    _add_cluster(parser)


def _replay(commands: Any) -> None:
    parser = _command(
        commands,
        "replay",
        "decide a recorded case again, with no cluster",
        "replay snapshots/stop_sidecars/stuck-invoice",
    )
    parser.add_argument("cases", nargs="+", metavar="FOLDER")
    _add_hooks_dir(parser)
    _add_report(parser)


def _new(commands: Any) -> None:
    parser = _command(
        commands, "new", "write a small repository for a hook of your own", "new clear_evicted"
    )
    parser.add_argument("name", metavar="NAME", help="of the hook, and of its new folder")


def _rbac(commands: Any) -> None:
    parser = _command(
        commands,
        "rbac",
        "print the rights that hooks need under some settings",
        "rbac --config settings.yaml -o roles",
        "rbac --hooks-dir hooks --hook clear_evicted --config values.yaml > rbac.yaml",
    )
    parser.set_defaults(namespace=None)
    parser.add_argument(
        "-o",
        "--output",
        choices=("values", "roles"),
        default="values",
        help="the chart's rbac.extraRules (the default), or a ClusterRole and Roles",
    )
    _add_hooks(parser)
    _add_settings(parser)
    _add_cluster(parser)


def _completion(commands: Any) -> None:
    parser = _command(
        commands,
        "completion",
        "print a script that completes these commands in a shell",
        "completion bash > ~/.local/share/bash-completion/completions/meshhooks",
    )
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def _command(commands: Any, name: str, summary: str, *examples: str) -> ArgumentParser:
    parser: ArgumentParser = commands.add_parser(
        name,
        help=summary,
        description=summary,
        epilog=_examples(*examples),
        formatter_class=RawDescriptionHelpFormatter,
    )
    return parser


def _add_files(parser: ArgumentParser, count: str = "*") -> None:
    parser.add_argument("files", nargs=count, metavar="FILE", help=_FILE_HELP)
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="skip the files and folders that match, such as 'templates'; may be repeated",
    )


def _add_settings(parser: ArgumentParser) -> None:
    _add_hooks_dir(parser)
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--config",
        metavar="FILE",
        help="the settings, or the chart's values (default: $MESHHOOKS_CONFIG)",
    )
    either.add_argument(
        "--release", metavar="[NAMESPACE/]NAME", help="take the settings of this installed release"
    )


def _add_hooks_dir(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--hooks-dir", metavar="FOLDER", help="also load your own hooks, which runs their code"
    )


def _add_now(parser: ArgumentParser) -> None:
    parser.add_argument("--now", metavar="RFC3339", help="decide as at this time")


def _add_hooks(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--hook", action="append", metavar="NAME", help="only this hook; may be repeated"
    )


def _add_report(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", choices=("table", "json", "markdown", "github"), default="table"
    )
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="list every object, write and finding"
    )
    parser.add_argument(
        "--reason",
        action="extend",
        type=_words,
        default=[],
        help="only the objects with a finding of this reason; may be repeated",
    )
    parser.add_argument(
        "--fail-on",
        action="extend",
        type=_words,
        metavar="SEVERITY|REASON",
        help="what gives exit 1: error (the default), warning, info, never, or reasons",
    )


def _add_namespace(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-n", "--namespace", help="only this namespace; also that of manifests which name none"
    )


def _add_all_namespaces(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-A", "--all-namespaces", action="store_true", help="all, even if the context names one"
    )


def _add_cluster(parser: ArgumentParser) -> None:
    parser.add_argument("--kubeconfig", metavar="FILE", help="as for kubectl")
    parser.add_argument("--context", metavar="NAME", help="as for kubectl")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"meshhooks {version('meshhooks')}")
        parser.exit()


def _examples(*lines: str) -> str:
    return "examples:\n" + "\n".join(f"  meshhooks {line}" for line in lines)


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def _selector(text: str) -> Selector:
    try:
        return selectors.from_text(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d+(\.\d+)?[hms])*(\d+(\.\d+)?)?", text) or not text:
        raise ArgumentTypeError(f"{text!r} is not a duration; write it as in 90s or 5m")
    return sum(
        float(n) * {"h": 3600, "m": 60}.get(unit, 1)
        for n, unit in re.findall(r"([\d.]+)([hms]?)", text)
    )
