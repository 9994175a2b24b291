"""A plan as people read it: what would happen to each object and why, then a count of the rest."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from typing import Any

import yaml

from meshhooks.cli.preview import Preview
from meshhooks.cli.sources import Source
from meshhooks.cli.terminal import say
from meshhooks.cluster.api import ApiError
from meshhooks.documents.yaml_values import plain_value
from meshhooks.engine.decision import Finding, Write
from meshhooks.engine.flow import Report
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, dig

_STYLES = {"error": "bold red", "warning": "yellow", "info": "cyan"}
_NAMES_PER_VERDICT = 3


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: Any, text: str) -> Any:
    # PyYAML leaves `y` and `1e3` bare, which kubectl would not read as text.
    return dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, style=None if plain_value(text) == text else "'"
    )


_Dumper.add_representer(str, _text)


def as_yaml(*values: Any, sort_keys: bool = False) -> str:
    return str(yaml.dump_all(values, Dumper=_Dumper, sort_keys=sort_keys, width=200)).removesuffix(
        "...\n"
    )


def show(previews: Sequence[Preview], source: Source | None, *, everything: bool = False) -> None:
    for preview in previews:
        say()
        say(
            (preview.hook.name, "bold"),
            "  (dryRun is set, so these would only be logged)" if preview.dry_run else "",
        )
        for _, finding in preview.view.gaps:
            show_finding(finding, "  ")
        quiet: dict[str, list[str]] = {}
        for case in preview.cases:
            if everything or case.busy or case.findings or case.details:
                say("  ", (str(case.subject), "bold"), f": {case.verdict}")
                show_consequences(case, source)
            else:
                quiet.setdefault(case.verdict, []).append(str(case.subject))
        for verdict, names in quiet.items():
            more = (
                f" and {len(names) - _NAMES_PER_VERDICT:,} more"
                if len(names) > _NAMES_PER_VERDICT
                else ""
            )
            say((f"  {', '.join(names[:_NAMES_PER_VERDICT])}{more}: {verdict}", "dim"))
        if not preview.cases and not preview.view.gaps:
            say(("  It sees nothing to watch.", "dim"))
    say()
    say((_summary([case for preview in previews for case in preview.cases]), "bold"))


def show_consequences(case: Report, source: Source | None) -> None:
    for stop in case.stops:
        when = " (after the others)" if stop.waits else ""
        say("    ", ("stop ", "red"), f"{stop.container} by {stop.methods[0]}{when}")
    for write in case.writes:
        _show_write(write, source)
    for finding in case.findings:
        show_finding(finding, "    ")
    for line in case.details:
        say("    ", line)
    for line in case.traceback.splitlines():
        say(("      " + line, "dim"))


def show_finding(finding: Finding, indent: str) -> None:
    say(
        indent,
        (f"{finding.severity} {finding.reason}: ", _STYLES[finding.severity]),
        finding.message,
    )


def _show_write(write: Write, source: Source | None) -> None:
    operation: Json = dict(write.operation)
    target = write.target
    if target.kind == "Event":
        say("    ", (f"event {operation['object']['reason']}", "dim"))
    elif operation["operation"] == operations.CREATE:
        hosts = dig(operation, "object", "spec", "hosts")
        say("    ", ("create ", "green"), str(target), f" for {', '.join(hosts)}" if hosts else "")
    elif operation["operation"] == operations.DELETE:
        say("    ", ("delete ", "red"), str(target))
    elif operation.get("subresource"):
        say("    ", (f"status {operation['jsonPatch'][-1]['value']['phase']}", "dim"))
    else:
        say("    ", ("update ", "yellow"), str(target))
        try:
            before = next(iter(source.named(target)), {}) if source else {}
        except ApiError:
            before = {}
        for line in _diff(before, operation):
            say("      ", (line, {"+": "green", "-": "red"}.get(line[0], "dim")))


def _diff(live: Json, operation: Json) -> Iterator[str]:
    """Of the parts that the patch touches, and no others."""
    old: Json = {}
    new: Json = {}
    for path, value in _edits(operation):
        for tree, leaf in ((old, dig(live, *path)), (new, value)):
            for key in path[:-1]:
                tree = tree.setdefault(key, {})
            if leaf is not None:
                tree[path[-1]] = leaf
    before, after = (
        [line.removesuffix(" {}") for line in as_yaml(t, sort_keys=True).splitlines()]
        for t in (old, new)
    )
    for line in list(unified_diff(before, after, lineterm=""))[3:]:
        yield "  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}"


def _edits(operation: Json) -> Iterator[tuple[tuple[str, ...], Any]]:
    def leaves(path: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
        if isinstance(value, dict):
            for key, child in value.items():
                yield from leaves((*path, key), child)
        elif path != ("metadata", "uid"):
            yield path, value

    yield from leaves((), operation.get("mergePatch", {}))
    for step in operation.get("jsonPatch", ()):
        if step["op"] != "test":
            keys = (
                key.replace("~1", "/").replace("~0", "~") for key in step["path"].split("/")[1:]
            )
            yield tuple(keys), step.get("value")


def _summary(cases: Sequence[Report]) -> str:
    severities = [finding.severity for case in cases for finding in case.findings]
    counts = {
        "stop": sum(len(case.stops) for case in cases),
        "write": sum(len(case.writes) for case in cases),
        "error": severities.count("error"),
        "warning": severities.count("warning"),
    }
    return (
        ", ".join(f"{count:,} {word}{'s' * (count != 1)}" for word, count in counts.items()) + "."
    )
