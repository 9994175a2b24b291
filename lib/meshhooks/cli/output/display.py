"""What would happen to one object and why, as lines for people."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from typing import Any

from meshhooks import documents
from meshhooks.cli.output.terminal import Part, say
from meshhooks.cluster.api import ApiError
from meshhooks.previews import patches
from meshhooks.previews.preview import Preview
from meshhooks.previews.sources import Source
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, dig
from meshhooks.sdk.case import Decision
from meshhooks.sdk.findings import Finding
from meshhooks.sdk.steps import Write

Line = tuple[Part, ...]

STYLES = {"error": "bold red", "warning": "yellow", "info": "cyan"}

_VERBS = {"create": "green", "delete": "red", "restart": "red", "update": "yellow"}
_OWN_KEYS = ("meshhooks.dev/", "uds/generation")
_NAMES_PER_VERDICT = 3


def show(lines: Iterator[Line]) -> None:
    """Print lines."""
    for line in lines:
        say(*line)


def heading(preview: Preview) -> Line:
    """Name a hook."""
    note = "  (dryRun is set, so these would only be logged)" if preview.dry_run else ""
    return (preview.hook.name, "bold"), note


def hook(preview: Preview, source: Source | None, *, everything: bool) -> Iterator[Line]:
    """List each object that gets work or has a finding. `everything` adds the rest."""
    for _, gap in preview.view.gaps:
        yield "  ", *finding(gap)
    quiet = []
    for case in preview.cases:
        if everything or case.busy or case.findings:
            yield verdict(case)
            yield from consequences(case, source, everything=everything)
        else:
            quiet.append(case)
    yield from by_verdict(quiet)
    if not preview.cases and not preview.view.gaps:
        yield (("  No matching objects.", "dim"),)


def by_verdict(cases: Sequence[Decision]) -> Iterator[Line]:
    """Give one line to all the objects that share a verdict."""
    subjects: dict[str, list[str]] = {}
    for case in cases:
        subjects.setdefault(case.verdict, []).append(str(case.subject))
    for words, names in subjects.items():
        others = len(names) - _NAMES_PER_VERDICT
        more = f" and {others:,} more" if others > 0 else ""
        yield ((f"  {', '.join(names[:_NAMES_PER_VERDICT])}{more}: {words}", "dim"),)


def verdict(case: Decision) -> Line:
    """Name an object, with what was decided."""
    return "  ", (str(case.subject), "bold"), f": {case.verdict}"


def consequences(case: Decision, source: Source | None, *, everything: bool) -> Iterator[Line]:
    """List an object's work and findings."""
    yield from work(case, source, everything=everything)
    for each in case.findings:
        yield "    ", *finding(each)
    for line in case.traceback.splitlines():
        yield (("      " + line, "dim"),)


def finding(each: Finding) -> Line:
    """Word a finding."""
    return (f"{each.severity} {each.reason}: ", STYLES[each.severity]), each.message


def work(case: Decision, source: Source | None, *, everything: bool) -> Iterator[Line]:
    """List an object's stops and writes. `everything` adds our Events, statuses and records."""
    for stop in case.stops:
        when = " (after the others)" if stop.waits else ""
        yield "    ", ("stop ", "red"), f"{stop.container} by {stop.methods[0]}{when}"
    for write in case.writes:
        verb = _verb(write)
        changes = _changes(write, source, everything=everything) if verb in _VERBS else None
        if everything or (verb in _VERBS and (verb != "update" or changes != [])):
            yield "    ", *write_line(write)
        for line in changes or ():
            yield "      ", (line, {"+": "green", "-": "red"}.get(line[0], "dim"))


def actions(case: Decision) -> Iterator[str]:
    """Name each kind of work, for a tally."""
    for _ in case.stops:
        yield "stop a sidecar"
    for write in case.writes:
        if _verb(write) in _VERBS:
            yield f"{_verb(write)} {write.target.kind}"


def write_line(write: Write) -> Line:
    """Word one write."""
    verb, operation = _verb(write), dict(write.operation)
    if verb == "event":
        return ((f"event {dig(operation, 'object', 'reason')}", "dim"),)
    if verb == "status":
        return ((f"status of {write.target}", "dim"),)
    spec = dig(operation, "object", "spec")
    hosts = dig(spec, "hosts") or dig(spec, "hostnames")
    served = f" for {', '.join(map(str, hosts))}" if isinstance(hosts, list) else ""
    return (f"{verb} ", _VERBS[verb]), f"{write.target}{served}"


def _verb(write: Write) -> str:
    if operations.created(write.operation):
        return "event" if write.event else "create"
    if operations.deleted(write.operation):
        return "delete"
    if dict(write.operation).get("subresource"):
        return "status"
    return "restart" if write.destroys else "update"


def _changes(write: Write, source: Source | None, *, everything: bool) -> list[str] | None:
    """Give a patch as a diff of what it changes, or None if that is not known."""
    if _verb(write) not in ("update", "restart"):
        return None
    try:
        [before] = source.named(write.target) if source else [{}]
        after = patches.patched(before, _unguarded(write))
    except (ApiError, ValueError, patches.RefusedError):
        return None
    old, new = _differing(before, after, everything=everything)
    lines = (documents.as_yaml(side, sort_keys=True).splitlines() for side in (old, new))
    old_lines, new_lines = ([line.removesuffix(" {}") for line in side] for side in lines)
    diff = list(unified_diff(old_lines, new_lines, lineterm=""))[3:]
    shown = (line for line in diff if line[1:] != "{}")
    return ["  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in shown]


def _unguarded(write: Write) -> Any:
    """A recording has no object, and a merge patch can be shown without one."""
    operation: Json = dict(write.operation)
    if meta := dig(operation, "mergePatch", "metadata"):
        rest = {key: value for key, value in meta.items() if key != "uid"}
        operation["mergePatch"] = {**operation["mergePatch"], "metadata": rest}
    return operation


def _differing(before: Json, after: Json, *, everything: bool) -> tuple[Json, Json]:
    """Keep only the keys whose values differ, so that a diff shows nothing else of the object."""
    old: Json = {}
    new: Json = {}
    for key in before.keys() | after.keys():
        one, other = before.get(key), after.get(key)
        if one == other or (key.startswith(_OWN_KEYS) and not everything):
            continue
        if isinstance(one, dict | None) and isinstance(other, dict | None):
            one, other = _differing(one or {}, other or {}, everything=everything)
            if not one and not other:
                continue
        for side, value in ((old, one), (new, other)):
            if value is not None:
                side[key] = value
    return old, new
