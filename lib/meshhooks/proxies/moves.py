"""`meshhooks ambient`: what each workload's move to ambient mode would open, close or change."""

from typing import TYPE_CHECKING

from meshhooks import Command, Inspection, Json, Ref, records
from meshhooks.proxies.ambient.model import TUNNEL_LABEL, Move
from meshhooks.proxies.decide import by_owner
from meshhooks.proxies.injection import exempt
from meshhooks.proxies.model import AMBIENT_LABEL, INJECT_LABEL, Pod, named_revision
from meshhooks.proxies.watch import TEMPLATES

if TYPE_CHECKING:
    from argparse import Namespace


def _run(seen: Inspection, _: "Namespace") -> int:
    from meshhooks.proxies.ambient import watch  # no run of the hook pays for these
    from meshhooks.proxies.ambient.judge import Judge

    # Every namespace is read, whatever the settings cover.
    settings = {"istioNamespaces": seen.settings["istioNamespaces"], "rollIntoAmbient": True}
    snapshots = seen.snapshots(settings)
    namespaces = {each["name"]: each["labels"] for each in snapshots["namespaces"]}
    pods, accepted = by_owner(snapshots), {}
    running = {owner[1:4] for owner in pods}
    for kind, api_version in TEMPLATES.items():
        for each in snapshots.get(f"template-{kind.lower()}"):
            owner = Ref.of(api_version, kind, each)
            accepted[owner[1:4]] = each["accepted"]
            # A Job of the cluster that has no pod has ended.
            if owner[1:4] not in running and not (kind == "Job" and owner.uid):
                pods[owner] = [_next_pod(each, namespaces.get(owner.namespace))]

    judge = Judge(snapshots, pods, seen.settings)
    verdicts = [
        judge.verdict(owner, accepted.get(owner[1:4]))
        for owner, members in judge.members.items()
        if any(each.has_a_sidecar for each in members)
    ]
    notes = ["Traffic, the CNI and what the apps expect of a sidecar are out of sight."]
    if absent := [each.kind for each in watch.holding(seen.settings) if not seen.covers(each)]:
        notes.append(f"The files hold no {', '.join(absent)}.")
    return seen.report("A move to ambient", verdicts, notes)


def _next_pod(record: Json, namespace: dict[str, str] | None) -> Pod:
    """A template is judged as a pod with a sidecar, unless its labels keep it out of the mesh."""
    pod = records.builder(Pod)(record)
    labels = {**(namespace or {}), **pod.labels}
    is_ambient = labels.get(AMBIENT_LABEL) == "ambient"
    choice = pod.labels.get(INJECT_LABEL, pod.injectAnnotation)
    may_be_labelled = namespace is None and not pod.uid  # manifests seldom hold their Namespace
    is_asked = choice == "true" or may_be_labelled or named_revision(labels) is not None
    is_injected = is_asked and choice != "false"
    if exempt(pod) or pod.image == "auto" or not (is_injected or is_ambient):
        return pod
    if pod.uid and not is_injected:  # on a cluster its next pod is in ambient already
        return pod._replace(enrolled=True)
    return pod._replace(injected=True, image="", labels={**pod.labels, TUNNEL_LABEL: "http"})


COMMAND = Command(
    "say what each workload's move from its sidecar to ambient mode would open or close",
    ["ambient -n shop", "ambient apps/ --fail-on opens -o markdown"],
    _run,
    verdicts=Move,
)
