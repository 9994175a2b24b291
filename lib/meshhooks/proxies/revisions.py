"""`meshhooks revisions`: how far an upgrade has come, and whether the old revision can go."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from meshhooks import Command, InputError, Inspection, Json, Ref, Snapshots
from meshhooks.proxies.decide import survey
from meshhooks.proxies.injection import Mesh
from meshhooks.proxies.progress import Inventory, QueueItem, Revision
from meshhooks.proxies.watch import bindings

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

_BAR = 20
_EXAMPLES = 3
# Without one of these, no revision can be called unused.
_NEEDED = ("webhooks", "namespaces", "pods")
_STYLES = {"halted": "bold red", "timedOut": "bold red", "skipped": "yellow", "waiting": "dim"}


def _run(seen: Inspection, args: "Namespace") -> int:
    """Print the revisions and the queue, as they are or as they would be after the moves."""
    moves = args.move_tag
    # Every namespace is read, whatever the settings cover.
    kept = {key: seen.settings[key] for key in ("istioNamespaces", "rollIntoAmbient")}
    snapshots = seen.snapshots(kept)
    results = dict(snapshots.results)
    needed = (each for each in bindings(seen.settings) if each.name in _NEEDED)
    unseen = [each.kind for each in needed if not seen.covers(each)]
    for move in moves:
        results = _moved(results, move)
    found = survey(Snapshots(results, skipped=snapshots.skipped), seen.settings, seen.now)
    answer = {
        "revisions": [_revision(each, unseen) for each in found.inventory.revisions.values()],
        "queue": [_item(each) for each in found.queue if each.state != "skipped"],
        "skipped": [_item(each) for each in found.queue if each.state == "skipped"],
    }
    if args.output == "json":
        print(json.dumps(answer, indent=2))
        return 0

    title = f"Revisions of {seen.title}"
    if moves:
        title += f", if {' and '.join(move.replace('=', ' pointed at ') for move in moves)}"
    seen.say((title, "bold"))
    seen.say(f"Settings: {seen.origin}")
    _show_revisions(seen, answer["revisions"], unseen)
    _show_items(seen, "The queue", answer["queue"])
    _show_items(seen, "Not rolled", answer["skipped"])
    if not answer["queue"]:
        seen.say()
        seen.say("No workload is waiting for a roll.")
    return 0


def _moved(results: dict[str, list[Json]], move: str) -> dict[str, list[Json]]:
    tag, _, revision = move.partition("=")
    mesh = Mesh(Snapshots(results))
    installed = [each.name for each in Inventory(mesh).revisions.values() if each.installed]
    if not revision:
        raise InputError(f"--move-tag {move!r} needs a revision; write it as in stable=1-30-3")
    if tag not in mesh.tags:
        raise InputError(f"there is no tag {tag!r}; the tags are: {', '.join(mesh.tags) or 'none'}")
    if revision not in installed:
        raise InputError(f"there is no revision {revision!r}; use one of {', '.join(installed)}")

    def pointed(item: Json) -> Json:
        hooks = [{**hook, "istioNamespace": ""} for hook in item["webhooks"]]
        return {**item, "revision": revision, "webhooks": hooks}

    webhooks = [pointed(item) if item["tag"] == tag else item for item in results["webhooks"]]
    return {**results, "webhooks": webhooks}


def _revision(revision: Revision, unseen: Sequence[str]) -> Json:
    held = any(revision.holders.values())
    return {
        "name": revision.name,
        "version": revision.version,
        "installed": revision.installed,
        "unused": None if unseen and not held else not held,
        "tags": revision.tags,
        "namespaces": sorted(revision.namespaces),
        "pods": revision.size,
        "currentPods": revision.current,
        "workloads": [_named(ref, pods=count) for ref, count in sorted(revision.pods.items())],
        "gateways": [_named(ref, pods=count) for ref, count in sorted(revision.gateways.items())],
        "futureUsers": [_named(ref) for ref in sorted(revision.future_users)],
    }


def _item(item: QueueItem) -> Json:
    return _named(
        item.workload,
        wave=item.wave.label,
        target=item.target,
        state=item.state,
        detail=item.detail,
    )


def _named(ref: Ref, **more: object) -> Json:
    return {"kind": ref.kind, "namespace": ref.namespace, "name": ref.name, **more}


def _show_revisions(seen: Inspection, revisions: Sequence[Json], unseen: Sequence[str]) -> None:
    total = sum(each["pods"] for each in revisions)
    current = sum(each["currentPods"] for each in revisions)
    seen.say(
        f"{current:,} of {total:,} pods are current." if revisions else "There is no revision."
    )
    for each in revisions:
        seen.say()
        version = each["version"] or "of an unknown version"
        seen.say(
            (each["name"], "bold"), f"  {version if each['installed'] else 'is not installed'}"
        )
        outdated = each["pods"] - each["currentPods"]
        bar = _bar(each["currentPods"], outdated, total)
        seen.say(f"  {bar} {each['currentPods']:,} current, {outdated:,} outdated")
        if each["unused"]:
            seen.say("  ", ("unused", "green"))
        elif each["unused"] is None:
            seen.say(f"  Nothing here holds it, but the files have no {' and no '.join(unseen)}.")
        for label, names in (
            ("tags", each["tags"]),
            ("namespaces", each["namespaces"]),
            ("the pods of", [_words(item) for item in each["workloads"]]),
            ("gateways", [_words(item) for item in each["gateways"]]),
            ("the next pods of", [_words(item) for item in each["futureUsers"]]),
        ):
            if names:
                more = f" and {len(names) - _EXAMPLES:,} more" if len(names) > _EXAMPLES else ""
                seen.say(f"  held by {label} {', '.join(names[:_EXAMPLES])}{more}")


def _bar(current: int, outdated: int, total: int) -> str:
    """Draw a revision's share of all pods. A single pod shows, so no bar is full too soon."""
    behind = -(-outdated * _BAR // total) if total else 0
    done = min(current * _BAR // total if total else 0, _BAR - behind)
    return f"[{('#' * done + '~' * behind).ljust(_BAR, '.')}]"


def _show_items(seen: Inspection, title: str, items: Sequence[Json]) -> None:
    if not items:
        return
    seen.say()
    seen.say((title, "bold"))
    rows = [(item["wave"], _words(item), item["target"]) for item in items]
    head = ("Wave", "Workload", "To" if any(target for _, _, target in rows) else "")
    widths = [max(len(row[column]) for row in (head, *rows)) for column in range(len(head))]
    seen.say((f"  {'  '.join(map(str.ljust, head, widths))}".rstrip(), "dim"))
    for item, row in zip(items, rows, strict=True):
        lead = {"waiting": " for ", "skipped": ": "}.get(item["state"], ", waiting for ")
        seen.say(
            f"  {'  '.join(map(str.ljust, row, widths))}  ",
            (item["state"], _STYLES.get(item["state"], "green")),
            lead + item["detail"] if item["detail"] else "",
        )


def _words(item: Json) -> str:
    return f"{item['kind']} {item['namespace']}/{item['name']}"


def _add_options(parser: "ArgumentParser") -> None:
    what = "show what would be rolled after this move; changes nothing"
    parser.add_argument(
        "--move-tag", action="append", default=[], metavar="TAG=REVISION", help=what
    )
    parser.add_argument("-o", "--output", choices=("table", "json"), default="table")


COMMAND = Command(
    "show how far an upgrade has come, and whether the old revision can go",
    ["revisions", "revisions --move-tag stable=1-30-3", "revisions dump.yaml -o json"],
    _run,
    _add_options,
)
