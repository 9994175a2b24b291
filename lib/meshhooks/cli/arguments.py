"""The commands and their arguments."""

import re
from argparse import (
    Action,
    ArgumentParser,
    ArgumentTypeError,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from meshhooks.cli.commands import apply, doctor, explain, new, plan, rbac, record
from meshhooks.cli.inspector import run_command
from meshhooks.previews import hooks
from meshhooks.protocol import selectors
from meshhooks.protocol.selectors import Selector
from meshhooks.sdk.commands import Effects
from meshhooks.sdk.hook import Hook

_PATHS = ("files", "base", "config", "kubeconfig", "cases", "into", "hooks_dir", "logs")


def parse(arguments: list[str]) -> Namespace:
    """Read the arguments, or exit with 2. Their `run` is the command's function."""
    parser, commands = build()
    if arguments and arguments[0] not in commands:  # it may be a command of the user's own hook
        early = ArgumentParser(add_help=False, allow_abbrev=False)
        _hooks_dir(early)
        if folder := early.parse_known_args(arguments)[0].hooks_dir:
            parser, commands = build(hooks.in_folder(folder))
    # Files may stand on both sides of an option, which argparse allows only for a parser with no
    # subcommands.
    if arguments and arguments[0] in commands:
        known = Namespace(command=arguments[0])
        return commands[arguments[0]].parse_intermixed_args(arguments[1:], known)
    return parser.parse_args(arguments)


def build(own_hooks: Iterable[Hook] = ()) -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    """Return the parser, and that of each command."""
    top = ArgumentParser(
        "meshhooks",
        description="Preview, explain and do the chores of an Istio cluster.",
        epilog=_examples("plan -A", "explain pod/invoice-29f8k -n billing", "doctor"),
        formatter_class=RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(
        run: Callable[[Namespace], int],
        summary: str,
        examples: Sequence[str],
        *options: Callable[[ArgumentParser], object],
    ) -> None:
        """The first word of the first example is the command's name."""
        parser = commands.add_parser(
            examples[0].split()[0],
            help=summary,
            description=summary,
            epilog=_examples(*examples),
            formatter_class=RawDescriptionHelpFormatter,
        )
        parser.set_defaults(run=run, namespace=None)
        for add_options in options:
            add_options(parser)

    one = next(iter(hooks.HOOKS))
    add(
        plan.run,
        "show what each hook would do, and why",
        [
            "plan -A",
            "plan dump.yaml --config settings.yaml -o json",
            "plan apps/ --live --fail-on warning",
            "plan apps/ --base ../main/apps --prune --config values.yaml -o markdown",
        ],
        *(_files, _of_plan, _settings, _now, _hook, _report, _all_namespaces, _cluster),
    )
    add(
        apply.run,
        "do the work once, with nothing installed",
        [f"apply --hook {one} -A", f"apply --hook {one} --config settings.yaml --yes"],
        *(_of_apply, _settings, _namespace, _cluster),
    )
    add(
        explain.run,
        "show each check made on one object, where a URL goes, or what a reason means",
        [
            "explain pod/invoice-29f8k -n billing",
            "explain deployment/web dump.yaml -o json",
            "explain reason/HostConflict",
        ],
        *(_of_explain, _files, _settings, _now, _namespace, _cluster),
    )
    add(
        _reach,
        "say whether one workload may connect to another, and why",
        ["reach billing/invoicer shop/orders:8080", "reach shop/web shop/db:5432 apps/ -o json"],
        *(_of_reach, _files, _settings, _now, _cluster),
    )
    add(
        _graph,
        "draw hosts, workloads and allowed connections, as Mermaid",
        ["graph -n shop", "graph apps/ --config values.yaml -o markdown"],
        *(_of_graph, _files, _settings, _now, _namespace, _cluster),
    )
    add(
        _observe,
        "say which calls in access logs would be blocked, and what would admit them",
        ["observe --logs proxies.log --config values.yaml", "observe --logs - dump.yaml -o json"],
        *(_of_observe, _files, _settings, _now, _cluster),
    )
    for hook in (*hooks.HOOKS.values(), *own_hooks):
        for each in hook.commands:
            files = partial(_files, count="+" if each.needs_files else "*")
            of_report = partial(_of_verdicts, each.verdicts)
            options = files, each.add_options, of_report, _settings, _now, _cluster
            add(partial(run_command, hook, each), each.summary, each.examples, *options)
    add(
        doctor.run,
        "check a cluster or an installed release",
        ["doctor", "doctor -n meshhooks"],
        *(_settings, _of_doctor, _cluster),
    )
    add(
        record.run,
        "save what the hooks see as a case to replay",
        [f"record stuck-invoice --hook {one} -n billing"],
        *(_of_record, _files, _settings, _now, _hook, _namespace, _cluster),
    )
    add(
        plan.replay,
        "decide a recorded case again, with no cluster",
        [f"replay snapshots/{one}/stuck-invoice"],
        lambda parser: parser.add_argument("cases", nargs="+", metavar="FOLDER"),
        *(_hooks_dir, _report),
    )
    add(
        new.run,
        "write a small repository for a hook of your own",
        ["new clear_evicted"],
        lambda parser: parser.add_argument(
            "name", metavar="NAME", help="of the hook and its folder"
        ),
    )
    add(
        rbac.run,
        "print the rights that hooks need under some settings",
        [
            "rbac --config settings.yaml -o roles",
            "rbac --hooks-dir hooks --hook clear_evicted --config values.yaml > rbac.yaml",
        ],
        *(_of_rbac, _hook, _settings, _cluster),
    )
    add(
        _complete,
        "print a script that completes these commands in a shell",
        ["completion bash > ~/.local/share/bash-completion/completions/meshhooks"],
        lambda parser: parser.add_argument("shell", choices=("bash", "zsh", "fish")),
    )
    return top, commands.choices


def _complete(args: Namespace) -> int:
    import shtab

    parser, commands = build()
    for command in commands.values():
        for action in command._actions:
            if action.dest in _PATHS:
                vars(action)["complete"] = shtab.FILE
    print(shtab.complete(parser, args.shell))
    return 0


def _of_plan(parser: ArgumentParser) -> None:
    add = parser.add_argument
    what = "lay the files over this dump, or these earlier manifests; may be repeated"
    add("--base", action="append", default=[], metavar="PATH", help=what)
    add("--live", action="store_true", help="lay the files over the cluster")
    add("--prune", action="store_true", help="take the manifests that only --base has as deleted")
    what = "only these namespaces; the first is also that of manifests which name none"
    add("-n", "--namespace", action="append", help=what)
    add("-l", "--selector", type=_selector, help="only the objects with these labels")


def _of_apply(parser: ArgumentParser) -> None:
    add, what = parser.add_argument, f"the hooks to run, such as {', '.join(hooks.HOOKS)}"
    add("--hook", required=True, action="extend", nargs="+", metavar="NAME", help=what)
    add("--yes", action="store_true", help="do not ask")
    add("--timeout", type=_seconds, default=1800, help="as in 90, 90s or 5m (default: 30m)")


def _of_explain(parser: ArgumentParser) -> None:
    parser.add_argument("object", metavar="KIND/NAME|URL")
    parser.add_argument("-o", "--output", choices=("table", "json"), default="table")


def _reach(args: Namespace) -> int:
    from meshhooks.cli.commands import reach  # no other command pays for the model

    return reach.run(args)


def _of_reach(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("caller", metavar="NS/NAME", help="the caller: a workload, a pod or a Service")
    add("callee", metavar="NS/NAME:PORT", help="the callee and its pods' port, or HOST:PORT")
    add("--udp", action="store_true", help="judge UDP, and not TCP")
    add("-o", "--output", choices=("table", "json"), default="table")


def _graph(args: Namespace) -> int:
    from meshhooks.cli.commands import graph

    return graph.run(args)


def _of_graph(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", choices=("mermaid", "markdown"), default="mermaid")


def _observe(args: Namespace) -> int:
    from meshhooks.cli.commands import observe

    return observe.run(args)


def _of_observe(parser: ArgumentParser) -> None:
    what = "what `kubectl logs` prints of Envoy or ztunnel, or -; may be repeated"
    parser.add_argument("--logs", required=True, action="append", metavar="FILE", help=what)
    parser.add_argument("-o", "--output", choices=("table", "json"), default="table")


def _of_doctor(parser: ArgumentParser) -> None:
    parser.add_argument("-n", "--namespace", help="only the releases in this namespace")


def _of_record(parser: ArgumentParser) -> None:
    parser.add_argument("case", metavar="NAME")
    what = "where cases go (default: snapshots)"
    parser.add_argument("--into", default="snapshots", metavar="FOLDER", help=what)


def _of_rbac(parser: ArgumentParser) -> None:
    what = "the chart's rbac.extraRules (the default), or a ClusterRole and Roles"
    parser.add_argument("-o", "--output", choices=("values", "roles"), default="values", help=what)


def _files(parser: ArgumentParser, count: str = "*") -> None:
    what = "JSON or YAML, a folder, or -" + ("; none means the cluster" if count == "*" else "")
    parser.add_argument("files", nargs=count, metavar="FILE", help=what)
    what = "skip the files and folders that match, such as 'templates'; may be repeated"
    parser.add_argument("--exclude", action="append", default=[], metavar="PATTERN", help=what)


def _settings(parser: ArgumentParser) -> None:
    _hooks_dir(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    what = "the settings, or the chart's values (default: $MESHHOOKS_CONFIG)"
    add("--config", metavar="FILE", help=what)
    add("--release", metavar="[NAMESPACE/]NAME", help="take the settings of this installed release")


def _hooks_dir(parser: ArgumentParser) -> None:
    what = "also load your own hooks, which runs their code"
    parser.add_argument("--hooks-dir", metavar="FOLDER", help=what)


def _now(parser: ArgumentParser) -> None:
    parser.add_argument("--now", metavar="RFC3339", help="decide as at this time")


def _hook(parser: ArgumentParser) -> None:
    what = "only this hook; may be repeated"
    parser.add_argument("--hook", action="append", metavar="NAME", help=what)


def _report(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", choices=("table", "json", "markdown", "github"), default="table")
    add("-v", "--verbose", action="store_true", help="list every object, write and finding")
    what = "only the objects with a finding of this reason; may be repeated"
    add("--reason", action="extend", type=_words, default=[], help=what)
    what = "what gives exit 1: error (the default), warning, info, never, reasons or effects"
    add("--fail-on", action="extend", type=_words, metavar="SEVERITY|REASON|EFFECT", help=what)


def _of_verdicts(kinds: type[Effects] | None, parser: ArgumentParser) -> None:
    if kinds is None:
        return
    add, known = parser.add_argument, [kind.name for kind in kinds if kind.colour != "green"]

    def words(text: str) -> list[str]:
        if wrong := [each for each in _words(text) if each not in (*known, "never")]:
            raise ArgumentTypeError(f"there is no {wrong[0]!r}; use {', '.join(known)} or never")
        return _words(text)

    add("-o", "--output", choices=("table", "json", "markdown", "github"), default="table")
    usual = ",".join(kind.name for kind in kinds if kind.colour == "red")
    what = f"what gives exit 1: {', '.join(known)} or never (default: {usual})"
    add("--fail-on", action="extend", type=words, metavar="VERDICT", help=what)
    _namespace(parser)


def _namespace(parser: ArgumentParser) -> None:
    what = "only this namespace; also that of manifests which name none"
    parser.add_argument("-n", "--namespace", help=what)
    _all_namespaces(parser)


def _all_namespaces(parser: ArgumentParser) -> None:
    what = "all, even if the context names one"
    parser.add_argument("-A", "--all-namespaces", action="store_true", help=what)


def _cluster(parser: ArgumentParser) -> None:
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
