"""What `doctor` says of rights: which are lacking, and which this cluster does not need."""

from collections.abc import Iterable, Iterator, Sequence

from meshhooks.cli import rights
from meshhooks.cli.live import Cluster
from meshhooks.cli.settings import Setup
from meshhooks.engine import pause, startup
from meshhooks.engine.rights import Right, to_read
from meshhooks.previews.hooks import switch_of
from meshhooks.sdk.commands import Advice
from meshhooks.sdk.hook import Hook


def check_rights(cluster: Cluster, setup: Setup) -> Iterator[Advice]:
    """Judge the release's service account, or with no release the caller's."""
    needed = {hook: rights.needed(hook, setup.raw_settings) for hook in setup.chosen()}
    release = setup.release
    if release is None:
        for hook, own in needed.items():
            asked = sorted(right for right in own if right.verb != "watch")
            yield from _lacking(hook, setup, rights.lacked_by_caller(cluster.api, asked))
        return

    grants = rights.grants_of(cluster.api, release.ref.namespace, release.account)
    to_pause = to_read(pause.binding(release.ref.namespace))
    for hook, own in needed.items():
        yield from _lacking(hook, setup, rights.lacked(grants, own | to_pause))
    spare = rights.spare(grants, to_pause.union(*needed.values()))
    if spare:
        unknown = setup.raw_settings.get("hooks", {}).keys() - setup.hooks.keys()
        doubt = " Your own hooks may: give their folder as --hooks-dir." if unknown else ""
        yield "note", f"No hook needs, under these settings: {_listed(spare)}.{doubt}"
    for hook in needed:
        others = to_pause.union(*(own for each, own in needed.items() if each is not hook))
        only_its = [right for right in rights.spare(grants, others) if right not in spare]
        yield from _idle(cluster, hook, setup, only_its)


def _lacking(hook: Hook, setup: Setup, lacked: Sequence[Right]) -> Iterator[Advice]:
    who = f"The service account {setup.release.account}" if setup.release else "Your account"
    dispensable = rights.dispensable(hook, setup.raw_settings)
    if essential := _listed(right for right in lacked if right not in dispensable):
        yield "problem" if setup.release else "note", f"{who} lacks, for {hook.name}: {essential}."
    if others := _listed(right for right in lacked if right in dispensable):
        effect = f"{hook.name} works without these, but the checks that need them are off"
        yield "note", f"{who} lacks: {others}. {effect}."
    if not lacked:
        yield "ok", f"{who} has every right that {hook.name} needs."


def _idle(
    cluster: Cluster, hook: Hook, setup: Setup, only_its: Sequence[Right]
) -> Iterator[Advice]:
    """A hook for some custom resources has no use for its rights in a cluster that has none."""
    bindings = hook.bindings(hook.settings(setup.raw_settings))
    custom = [each for each in bindings if each.optional and not each.skippable]
    if not custom or not only_its:
        return
    present, _ = startup.resolve(custom, cluster.served)
    if not any(any(cluster.selected(binding)) for binding in present):
        kinds = " or ".join(dict.fromkeys(binding.kind for binding in custom))
        yield (
            "note",
            f"{hook.name} finds no {kinds} here. Set {switch_of(hook)} to false, and the "
            f"account can do without: {_listed(only_its)}.",
        )


def _listed(some: Iterable[Right]) -> str:
    return "; ".join(map(str, some))
