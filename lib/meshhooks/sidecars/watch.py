"""The pods that stop_sidecars watches.

A label selector cannot say "or", so each way in has a binding.
"""

from meshhooks.engine import expressions
from meshhooks.protocol.bindings import UNFINISHED, Binding, read_jq
from meshhooks.protocol.selectors import Requirement
from meshhooks.sidecars import pod
from meshhooks.sidecars.catalogue import Catalogue, takes_any_name
from meshhooks.sidecars.settings import Settings

# Where a pod is in several, the last one counts: it has the newest news of our own writes.
SNAPSHOTS = (
    "all-pods",
    "job-pods",
    "batch-job-pods",
    "opted-in-pods",
    "kubitzer-pods",
    "stopping-pods",
)


def bindings(settings: Settings) -> list[Binding]:
    program = _filter(Catalogue(settings["catalogue"]))
    excluded = tuple(("metadata.namespace", name) for name in settings["namespaces"]["exclude"])
    included = tuple(settings["namespaces"]["include"])

    def pods(name: str, *labels: Requirement, finished_too: bool = False) -> Binding:
        excluding = excluded if finished_too else UNFINISHED + excluded
        return Binding(name, "v1", "Pod", program, labels, included, excluding, local=True)

    old, new = pod.JOB_LABELS
    chosen = [
        pods("job-pods", Requirement(old, "Exists")),
        pods("batch-job-pods", Requirement(new, "Exists"), Requirement(old, "DoesNotExist")),
        pods("opted-in-pods", Requirement(pod.OPT_LABEL, "In", ("true",))),
    ]
    return [
        *([pods("all-pods")] if settings["watchAllPods"] else chosen),
        pods("kubitzer-pods", Requirement(pod.KUBITZER_LABEL, "In", ("true",)), finished_too=True),
        pods(
            "stopping-pods", Requirement(pod.STOPPING_LABEL, "Exists"), finished_too=True
        )._replace(bookkeeping=True),
    ]


def _filter(catalogue: Catalogue) -> str:
    entries = catalogue.entries.values()
    signs = {flag for entry in entries for flag in entry.get("signs", {}).get("flags", ())}
    return read_jq(
        __file__,
        "pod.jq",
        container_names=sorted({name for entry in entries for name in entry.get("containers", ())}),
        any_name=any(map(takes_any_name, entries)),
        conditions=[
            {"containers": entry.get("containers", []), "paths": expressions.paths(entry["when"])}
            for entry in entries
            if "when" in entry
        ],
        flag_names=sorted({*catalogue.reads("flag"), *signs}),
        env_names=catalogue.reads("env"),
        annotation_names=catalogue.reads("annotation"),
        label_names=[*pod.JOB_LABELS, pod.OPT_LABEL, pod.KUBITZER_LABEL, pod.STOPPING_LABEL],
        own_annotations=[pod.ASSIGN_ANNOTATION, pod.PROGRESS_ANNOTATION, pod.AOE_ANNOTATION],
    )
