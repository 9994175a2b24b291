"""`meshhooks doctor`: whether the hooks can work in a cluster.

It also tells whether something else does their job.
"""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from meshhooks.cli import releases, rights
from meshhooks.cli.commands.doctor_rights import check_rights
from meshhooks.cli.inputs import Inputs
from meshhooks.cli.inspector import Inspector
from meshhooks.cli.live import Cluster
from meshhooks.cli.output.page import counted
from meshhooks.cli.output.terminal import say
from meshhooks.cli.releases import Release
from meshhooks.cli.settings import Loader, Setup
from meshhooks.cluster.api import ApiError
from meshhooks.cluster.live import mebibytes
from meshhooks.engine import pause, startup
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json, Ref
from meshhooks.sdk import clock
from meshhooks.sdk.commands import Advice
from meshhooks.sdk.hook import Hook

# What it reads beside the hooks' own kinds, by group and plural.
READS = (
    ("apiextensions.k8s.io", "customresourcedefinitions"),
    ("rbac.authorization.k8s.io", "clusterrolebindings"),
    ("rbac.authorization.k8s.io", "clusterroles"),
    ("rbac.authorization.k8s.io", "rolebindings"),
    ("rbac.authorization.k8s.io", "roles"),
)

_STYLES = {"ok": "green", "note": "cyan", "unknown": "yellow", "problem": "bold red"}


_BASE_MIB, _POD_KIB, _OTHER_KIB = 100, 220, 40  # as in docs/reference/performance.md


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    cluster, loader = inputs.cluster, inputs.loader
    setup = loader.local(args.config) or loader.defaults()
    version = cluster.api.request("GET", "/version")["gitVersion"]
    say((f"{cluster.title}, Kubernetes {version}", "bold"))
    found: list[Release] = []

    def find() -> Iterator[Advice]:
        if args.release:
            found.append(releases.named(cluster.api, args.release))
        else:
            found.extend(releases.find(cluster.api, args.namespace or ""))
        if not found:
            yield "note", "No release is installed, so this checks what `meshhooks apply` needs."

    problems = _report(_guarded("for releases", find()))
    for release in found:
        title = f"Release {release.ref.path}"
        say((title, "bold"), f", with the settings in its {release.settings}")
        problems += _report(_guarded("its settings", _of_release(cluster, loader, release)))
    if not found:
        say(f"Settings: {setup.origin}")
        problems += _report(_of_settings(cluster, setup))
    elif args.config:
        say(("New settings", "bold"), f", {setup.origin}")
        setup = setup._replace(release=found[0] if len(found) == 1 else None)
        problems += _report(_of_settings(cluster, setup, is_new=True))
    say((f"{counted(problems, 'problem')}.", "bold"))
    return int(problems > 0)


def _report(lines: Iterable[Advice]) -> int:
    """Print lines, and count the problems."""
    problems = 0
    for level, text in lines:
        say("  ", "" if level == "yaml" else (f"{level:8}", _STYLES[level]), text)
        problems += level == "problem"
    return problems


def _guarded(subject: str, lines: Iterable[Advice]) -> Iterator[Advice]:
    try:
        yield from lines
    except ApiError as error:
        if error.status != 403:
            raise
        yield "unknown", f"Could not check {subject}: {error}"


def _of_release(cluster: Cluster, loader: Loader, release: Release) -> Iterator[Advice]:
    if release.ready:
        yield "ok", "Its pod is ready, so its hooks have started."
    elif release.wanted:
        logs = f"kubectl -n {release.ref.namespace} logs deploy/{release.ref.name}"
        yield "problem", f"Its hooks are not running. See `{logs}`."
    else:
        yield "problem", "It is scaled to 0."
    try:
        yield from _of_settings(cluster, loader.of_release(cluster, release))
    except InputError as error:
        yield "problem", str(error)


def _of_settings(cluster: Cluster, setup: Setup, *, is_new: bool = False) -> Iterator[Advice]:
    """Check some settings. New ones for a release get their rights when they are installed."""
    raw_settings, enabled = setup.raw_settings, setup.chosen()
    names = [hook.name + " (dry run)" * hook.settings(raw_settings)["dryRun"] for hook in enabled]
    yield "ok", f"The settings are valid, and switch on {', '.join(names) or 'no hook'}."
    for hook in enabled:
        yield from _guarded(f"the kinds of {hook.name}", _kinds(cluster, hook, raw_settings))
    if not is_new:
        yield from _guarded("the rights", check_rights(cluster, setup))
        yield from _guarded("for a pause", _pauses(cluster, setup))
    yield from _guarded("the memory", _memory(cluster, setup))
    yield from _guarded("for other controllers", _rivals(cluster, enabled))
    for hook in enabled:
        for subject, lines in hook.checks(Inspector(hook, cluster, setup, clock.now())).items():
            yield from _guarded(subject, lines)


def _kinds(cluster: Cluster, hook: Hook, raw_settings: Json) -> Iterator[Advice]:
    present, absent = startup.resolve(rights.watched(hook, raw_settings), cluster.served)
    if kinds := ", ".join(dict.fromkeys(b.kind for b in absent if b.skippable)):
        yield "note", f"{hook.name} works without the CRDs that are not installed: {kinds}."
    custom = dict.fromkeys(f"{b.kind} ({b.api_version})" for b in present if b.optional)
    if kinds := ", ".join(dict.fromkeys(b.kind for b in absent if not b.skippable)):
        yield "note", f"{hook.name} waits for CRDs that are not installed: {kinds}."
    elif custom:
        yield "ok", f"{hook.name} has its CRDs: {', '.join(custom)}."


def _pauses(cluster: Cluster, setup: Setup) -> Iterator[Advice]:
    release, names = setup.release, {**setup.hooks, **setup.raw_settings.get("hooks", {})}
    binding = pause.binding(release.ref.namespace) if release else pause.binding()
    switches = [item for item in cluster.records(binding) if item["hooks"]]
    for switch in switches:
        where = f"ConfigMap {switch['namespace']}/{switch['name']}"
        if unknown := ", ".join(sorted(set(switch["hooks"]) - {*names, "all"})):
            yield "problem", f"{where} names {unknown}. Use `all` or {', '.join(names)}."
        elif not cluster.is_home(switch["namespace"]):
            yield "note", f"{where} keeps `apply` from that namespace alone."
        else:
            yield (
                "problem",
                f"Paused by {where}: {', '.join(switch['hooks'])}. Delete it to resume.",
            )
    if not switches:
        yield "ok", "No hook is paused."


def _rivals(cluster: Cluster, enabled: Sequence[Hook]) -> Iterator[Advice]:
    jobs: dict[str, list[str]] = defaultdict(list)
    for deployment in cluster.api.items("apps/v1", "Deployment"):
        path, spec = Ref.of("", "", deployment["metadata"]).path, deployment["spec"]
        images = [each.get("image", "") for each in spec["template"]["spec"]["containers"]]
        for hook in enabled if spec.get("replicas") else ():
            for sign, rival in hook.rivals.items():
                if any(sign in text for text in (path, *images)):
                    jobs[f"{rival} ({path})"].append(hook.name)
    for rival, names in jobs.items():
        yield "problem", f"{rival} does the job of {', '.join(sorted(names))}. Run only one."
    if not jobs:
        yield "ok", "No other controller that we know of does a hook's job."


def estimate(pods: int, others: int) -> int:
    """Return the MiB that the pod needs at its peak, when it watches so many objects."""
    return round(_BASE_MIB + (pods * _POD_KIB + others * _OTHER_KIB) / 1024)


def _memory(cluster: Cluster, setup: Setup) -> Iterator[Advice]:
    """Count what the hooks watch, and compare what that takes with the release's request."""
    pods = others = 0
    for hook in setup.chosen():
        for binding in startup.resolve(rights.watched(hook, setup.raw_settings), cluster.served)[0]:
            count = sum(1 for _ in cluster.selected(binding))
            if binding.kind == "Pod":
                pods += count
            else:
                others += count
    needed = estimate(pods, others)
    words = f"Watching {pods:,} pods and {others:,} other objects takes about {needed:,} MiB"
    if setup.release is None:
        yield "note", f"{words}. Request that much for the pod."
        return
    request, limit = (mebibytes(each or "0") for each in setup.release.memory)
    if 0 < limit < needed:
        yield "problem", f"{words}, over its limit of {limit:,} MiB. Raise resources.limits.memory."
    elif request < needed:
        fix = "Raise resources.requests.memory, or watch fewer namespaces"
        yield "note", f"{words}, and the pod requests {request:,} MiB. {fix}."
    else:
        yield "ok", f"{words}, within the request of {request:,} MiB."
