"""The pods that stop_sidecars watches, and the Jobs that a preview reads too.

A label selector cannot say "or", so each way in has a binding.
"""

from meshhooks import Binding, expressions, filters, selectors
from meshhooks.sidecars import pod, selection
from meshhooks.sidecars.catalogue import Catalogue, takes_any_name
from meshhooks.sidecars.settings import Entry, Settings

TEMPLATES = {"jobs": "Job", "cronjobs": "CronJob"}

_CHOSEN = "chosen-pods-{}"  # by its place in `sidecars.choose`
_JOBS = (("batch/v1", "jobs"),)  # for their podFailurePolicy
_OWN_ANNOTATIONS = [pod.ASSIGN_ANNOTATION, pod.PROGRESS_ANNOTATION, pod.AOE_ANNOTATION]
# Its work never ends, and without this a rule with no selector would watch every server.
_NOT_ALWAYS = (("spec.restartPolicy", "Always"),)


def pod_snapshots(settings: Settings) -> list[str]:
    """Where a pod is in several, the last one counts: it has the newest news of our own writes."""
    by_rule = [_CHOSEN.format(index) for index in range(len(settings["choose"]))]
    by_label = ["job-pods", "batch-job-pods", "opted-in-pods", "kubitzer-pods", "stopping-pods"]
    return ["all-pods", *by_rule, *by_label]


def bindings(settings: Settings) -> list[Binding]:
    catalogue = Catalogue(settings["catalogue"])
    program, reads = _definitions(settings, catalogue) + "pod\n", _reads(settings, catalogue)
    writes = ("patch", "event", *settings["methods"])

    def pods(
        name: str,
        *labels: selectors.Requirement,
        excluding: tuple[tuple[str, str], ...] = filters.UNFINISHED,
    ) -> Binding:
        binding = Binding(name, "v1", "Pod", program, labels, excluding=excluding)
        return _scoped(binding, settings)._replace(reads=reads, writes=writes, looks_up=_JOBS)

    def from_birth(name: str, *labels: selectors.Requirement) -> Binding:
        """Such a pod is in the watch long before its work ends."""
        return pods(name, *labels)._replace(wakes_on=("Modified",))

    old, new = pod.JOB_LABELS
    narrow = [
        from_birth("job-pods", selectors.Requirement(old, "Exists")),
        from_birth(
            "batch-job-pods",
            selectors.Requirement(new, "Exists"),
            selectors.Requirement(old, "DoesNotExist"),
        ),
        pods("opted-in-pods", selectors.Requirement(pod.OPT_LABEL, "In", ("true",))),
        *(
            pods(_CHOSEN.format(index), *rule.selector, excluding=filters.UNFINISHED + _NOT_ALWAYS)
            for index, rule in enumerate(selection.rules(settings))
        ),
    ]
    kubitzer = selectors.Requirement(pod.KUBITZER_LABEL, "In", ("true",))
    stopping = selectors.Requirement(pod.STOPPING_LABEL, "Exists")
    return [
        *([pods("all-pods")] if settings["watchAllPods"] else narrow),
        pods("kubitzer-pods", kubitzer, excluding=()),
        pods("stopping-pods", stopping, excluding=())._replace(bookkeeping=True),
    ]


def previewed(settings: Settings) -> list[Binding]:
    definitions = _definitions(settings, Catalogue(settings["catalogue"]))
    program = definitions + filters.read(__file__, "template.jq")
    return [
        _scoped(Binding(name, "batch/v1", kind, program, unknown_in_files=True), settings)
        for name, kind in TEMPLATES.items()
    ]


def _scoped(binding: Binding, settings: Settings) -> Binding:
    included, excluded = settings["namespaces"]["include"], settings["namespaces"]["exclude"]
    excluding = binding.excluding + tuple(("metadata.namespace", name) for name in excluded)
    return binding._replace(namespaces=tuple(included), excluding=excluding, local=True)


def _definitions(settings: Settings, catalogue: Catalogue) -> str:
    entries, rules = catalogue.entries.values(), selection.rules(settings)
    names = {name for entry in entries for name in entry.get("containers", ())}
    signs = {flag for entry in entries for flag in entry.get("signs", {}).get("flags", ())}
    selected = sorted({need.key for rule in rules for need in rule.selector})
    own_labels = [*pod.JOB_LABELS, pod.OPT_LABEL, pod.KUBITZER_LABEL, pod.STOPPING_LABEL]
    return filters.read(
        __file__,
        "pod.jq",
        container_names=sorted(name for name in names if not name.endswith("*")),
        name_prefixes=sorted(name[:-1] for name in names if name.endswith("*")),
        image_names=sorted({image for entry in entries for image in entry.get("images", ())}),
        programs=sorted({name for entry in entries for name in entry.get("programs", ())}),
        subcommands=sorted({name for entry in entries for name in entry.get("subcommands", ())}),
        any_name=any(map(takes_any_name, entries)),
        conditions=[
            {"containers": _only_names(entry), "paths": expressions.paths(entry["when"])}
            for entry in entries
            if "when" in entry
        ],
        pod_paths=expressions.paths(*(rule.when for rule in rules if rule.when)),
        flag_names=sorted({*catalogue.reads("flag"), *signs}),
        env_names=catalogue.reads("env"),
        annotation_names=catalogue.reads("annotation"),
        label_names=[*own_labels, *selected],
        own_annotations=_OWN_ANNOTATIONS,
    )


def _reads(settings: Settings, catalogue: Catalogue) -> filters.Reads | None:
    """Say what pod.jq reads. A user's condition may read anything."""
    if any("when" in each for each in (*catalogue.entries.values(), *settings["choose"])):
        return None
    what_it_runs = ("name", "image", "command", "args", "envFrom")
    variable = dict.fromkeys(("name", "value", "valueFrom"), filters.WHOLE)
    env = {"env": filters.Named(catalogue.reads("env"), variable)}
    user = {"securityContext": {"runAsUser": filters.WHOLE}}
    restarts = dict.fromkeys(("restartPolicy", "restartPolicyRules"), filters.WHOLE)
    sharing = dict.fromkeys(("hostNetwork", "hostPID", "shareProcessNamespace"), filters.WHOLE)
    container = dict.fromkeys(what_it_runs, filters.WHOLE) | env | user | restarts
    state = {
        "running": {"startedAt": filters.COPIED},
        "terminated": {"exitCode": filters.WHOLE, "finishedAt": filters.COPIED},
    }
    status = {"name": filters.WHOLE, "ready": filters.WHOLE, "containerID": filters.COPIED}
    return {
        "metadata": filters.pod_metadata(*catalogue.reads("annotation"), *_OWN_ANNOTATIONS),
        "spec": {"containers": container, "restartPolicy": filters.WHOLE} | user | sharing,
        "status": {
            "phase": filters.WHOLE,
            "containerStatuses": status | {"state": state, "lastState": state},
        },
    }


def _only_names(entry: Entry) -> list[str]:
    """List the names that the entry's containers can have. None means that any name will do."""
    names = entry.get("containers", [])
    return [] if entry.get("images") or any(name.endswith("*") for name in names) else names
