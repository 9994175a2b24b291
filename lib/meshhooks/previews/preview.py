"""What the runtime would hand a hook, and what the hook then decides.

The snapshots are built with the hook's own selectors and filters.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from meshhooks.cluster.api import ApiError
from meshhooks.engine import flow, lookups, pause, startup
from meshhooks.engine.cache import RunCache
from meshhooks.engine.pruning import Pruning
from meshhooks.previews.sources import Source
from meshhooks.protocol.bindings import Watch
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref
from meshhooks.sdk.case import Decision
from meshhooks.sdk.findings import CommonReason, Finding
from meshhooks.sdk.hook import Hook
from meshhooks.sdk.settings import HookSettings


class View(NamedTuple):
    results: dict[str, list[Json]] | None  # None if the hook may not read all that it watches
    gaps: list[tuple[Watch, Finding]]
    skipped: tuple[Watch, ...] = ()  # forbidden, but the hook runs without them
    read: lookups.Reader | None = None


class Preview(NamedTuple):
    hook: Hook
    view: View
    cases: list[Decision]
    dry_run: bool

    @property
    def snapshots(self) -> Snapshots:
        return Snapshots(self.view.results or {}, skipped=self.view.skipped)

    @property
    def findings(self) -> list[tuple[Ref, Finding]]:
        return [(case.subject, finding) for case in self.cases for finding in case.findings]


def look(
    hook: Hook,
    source: Source,
    raw_settings: Json,
    namespaces: Sequence[str] = (),
    *,
    forecast: bool = False,
) -> View:
    """Build the snapshots. To `forecast`, add what the runtime does not watch.

    `namespaces` narrow only the bindings that no decision about another namespace reads.
    """
    hook_settings = hook.settings(raw_settings)
    present, absent = startup.resolve(hook.bindings(hook_settings), source.served)
    extra = startup.resolve(hook.previewed(hook_settings), source.served)[0] if forecast else []
    gaps = [
        (b.watch, CommonReason.KindMissing(f"The cluster has no {b.kind} kind."))
        for b in absent
        if not b.opportunistic and not b.only_feeds_checks
    ]
    results: dict[str, list[Json]] = {}
    skipped = []
    blocked = False
    for binding in (*present, *extra, pause.binding(*source.pause_namespaces)):
        if binding.unknown_in_files and not source.covers(binding):
            continue
        if namespaces and binding.local:
            shared = tuple(
                each for each in namespaces if each in (binding.namespaces or namespaces)
            )
            if not shared:
                continue
            binding = binding._replace(namespaces=shared)
        try:
            results[binding.name] = sorted(source.records(binding), key=_runtime_order)
        except ApiError as error:
            if error.status != 403:
                raise
            if binding.opportunistic:
                continue
            if binding in extra:
                message = f"Nothing is forecast for {binding.kind} objects: {error}"
                finding = CommonReason.KindForbidden(message)._replace(severity="info")
                gaps.append((binding.watch, finding))
                continue
            if binding.skippable:
                skipped.append(binding.watch)
                gaps.append((binding.watch, flow.skip_finding(hook, binding.watch)))
                continue
            essential = binding.name != pause.SNAPSHOT
            effect = f"{hook.name} is disabled" if essential else "A pause switch would not be seen"
            gaps.append((binding.watch, CommonReason.KindForbidden(f"{effect}: {error}")))
            if blocked := essential:
                break
    if switches := results.pop(pause.SNAPSHOT, None):
        results[pause.SNAPSHOT] = [
            each if source.is_home(each["namespace"]) else {**each, pause.OF_A_TENANT: True}
            for each in switches
        ]
    distinct = {(watch.kind, finding): (watch, finding) for watch, finding in gaps}
    return View(None if blocked else results, list(distinct.values()), tuple(skipped), source.get)


def look_within(
    hook: Hook, source: Source, raw_settings: Json, namespace: str, *, forecast: bool = False
) -> View:
    """Like `look`, but decisions about other namespaces stay true too, or are not made at all."""
    local = all(binding.local for binding in hook.bindings(hook.settings(raw_settings)))
    return look(
        hook, source, raw_settings, [namespace] if local and namespace else [], forecast=forecast
    )


def with_lookups(hook: Hook, view: View, raw_settings: Json, now: datetime) -> Snapshots:
    """Return all that a decision reads, so that it can be made again with no cluster."""
    snapshots, hook_settings = Snapshots(view.results or {}), hook.settings(raw_settings)
    return lookups.decide(hook, snapshots, hook_settings, now, RunCache(), view.read).snapshots


def decide(
    hook: Hook,
    view: View,
    raw_settings: Json,
    now: datetime,
    in_scope: Callable[[Ref], bool] = lambda _: True,
    pruning: Pruning | None = None,
) -> Preview:
    hook_settings: HookSettings = hook.settings(raw_settings)
    reports = []
    if view.results is not None:
        snapshots = Snapshots(view.results, in_scope, skipped=view.skipped)
        reports = flow.run(
            hook, snapshots, hook_settings, now, read=view.read, preview=True, pruning=pruning
        ).reports
    return Preview(hook, view, reports, hook_settings["dryRun"])


def of(
    hooks: Sequence[Hook],
    source: Source,
    raw_settings: Json,
    now: datetime,
    namespaces: Sequence[str] = (),
    *,
    forecast: bool = True,
    pruning: Pruning | None = None,
) -> list[Preview]:
    """Decide once for each hook, about the objects in these namespaces, or else in all."""
    in_scope = partial(is_in, namespaces)
    return [
        decide(
            hook,
            look(hook, source, raw_settings, namespaces, forecast=forecast),
            raw_settings,
            now,
            in_scope,
            pruning,
        )
        for hook in hooks
    ]


def is_in(namespaces: Sequence[str], ref: Ref) -> bool:
    """Say whether an object is in one of these namespaces, or is one. None means all."""
    return not namespaces or ref.tenant in namespaces


def as_json(
    previews: Sequence[Preview], place: Callable[[Ref, Finding], Json] | None = None
) -> Json:
    """List the operations, the stops and the findings. `place` gives a finding further keys."""
    answer: dict[str, list[Json]] = {"operations": [], "stops": [], "findings": []}
    for preview in previews:
        hook = {"hook": preview.hook.name}
        for watch, finding in preview.view.gaps:
            answer["findings"].append(
                {**hook, "kind": watch.kind, "namespace": "", "name": "", **finding._asdict()}
            )
        for case in preview.cases:
            _, kind, namespace, name, _ = case.subject
            answer["operations"] += [{**hook, **write.operation} for write in case.writes]
            answer["stops"] += [
                {
                    "namespace": namespace,
                    "pod": name,
                    "container": stop.container,
                    "method": stop.methods[0].type,
                }
                for stop in case.stops
            ]
            about = {**hook, "kind": kind, "namespace": namespace, "name": name}
            for finding in case.findings:
                where = place(case.subject, finding) if place else {}
                answer["findings"].append({**about, **finding._asdict(), **where})
    return answer


def _runtime_order(result: Json) -> str:
    return f"{result.get('namespace')}/{result.get('name')}"
