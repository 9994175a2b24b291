"""The reasons that its findings can have."""

from meshhooks import Reasons


class Reason(Reasons):
    AmbientConflict = (
        "warning",
        "The pod is in ambient or asks to be, and a new one would get a sidecar. It is not rolled.",
        "Remove the injection label or the ambient label.",
    )
    AmbientMoveHeld = (
        "warning",
        "Without its sidecar something would open or close, or a kind cannot be read. It is not "
        "rolled.",
        "Run `meshhooks ambient`. Mend each cause, or accept it as that command says.",
        "unfinished",
    )
    AmbientNotEnrolled = (
        "warning",
        "The pod asks for ambient, and Istio's CNI has not enrolled it.",
        "Check the CNI agent on its node.",
    )
    AmbientNotReady = (
        "warning",
        "The roll into ambient waits for ztunnel or Istio's CNI agent.",
        "Make both ready on every node, and name their namespaces in `proxies.istioNamespaces`.",
    )
    BadWave = (
        "warning",
        "The namespace's `meshhooks.dev/wave` is not a whole number.",
        "Correct the label.",
    )
    DisruptionBudget = (
        "info",
        "The roll would take down more pods than a PodDisruptionBudget allows now.",
        "Lower `maxUnavailable`, widen the budget, or give the workload itself the label.",
    )
    EarlierWave = "info", "The roll waits for a wave before its own."
    IstiodNotReady = "info", "The roll waits for the new revision's istiod."
    NotRolled = (
        "warning",
        "The workload opts in, but a roll would be unsafe or useless.",
        "Do as the message says.",
    )
    NotSoaked = (
        "warning",
        "Later waves wait for this one to soak a proxy, and no ready workload in it runs that.",
        "Make one do so, or do as the message says.",
        "unfinished",
    )
    OutsideWindow = "info", "The roll waits for one of `proxies.windows`."
    ProxyImageAuto = (
        "warning",
        "The proxy's image is still the placeholder `auto`.",
        "Restart the pod once a revision injects it.",
    )
    ProxyMissing = (
        "warning",
        "The pod has no proxy, and a new one would.",
        "Restart it, or let it opt in.",
    )
    ProxyModeDiffers = (
        "info",
        "The proxy is classic and would now be native, or the reverse.",
        "Restart the pod, or set `proxies.rollForMode`.",
    )
    ProxyRefreshed = "info", "A rollout has finished. This is only an Event."
    ProxyStale = "warning", "A new pod would get another proxy.", "Restart it, or let it opt in."
    ProxyUnknown = "info", "The proxy cannot be compared with what a new pod would get."
    ProxyUnwanted = (
        "warning",
        "The pod has a proxy, and a new one would not.",
        "Check the namespace's labels, then restart it.",
    )
    RefreshingProxy = "info", "A rollout has begun. This is only an Event."
    RegistryRetired = (
        "warning",
        "The injector names a registry that is closing, so nothing is rolled to it.",
        "Point Istio's `hub` elsewhere.",
    )
    RevisionNotServed = (
        "warning",
        "A namespace names a revision that no webhook serves, so new pods get no proxy.",
        "Correct the label, or add the tag.",
    )
    RollDidNotHelp = (
        "warning",
        "The workload was rolled to this target, and still looks stale, or its owner reverted "
        "the restart.",
        "Compare a new pod with the injector, then remove `meshhooks.dev/proxy-refresh`.",
    )
    RolloutQueued = "info", "The roll waits for a place under `proxies.maxRollouts`."
    RolloutTimedOut = (
        "warning",
        "A rollout has not finished in time, and holds up the others.",
        "Make the workload ready, or opt it out.",
        "unfinished",
    )
    RolloutUnderWay = "info", "The workload is being rolled."
    SeveralRevisions = (
        "warning",
        "More than one revision would inject this pod.",
        "Remove the label or the webhook that is too many.",
    )
    SoakFailed = (
        "warning",
        "A workload of this namespace turned unready on a new proxy, or that restarted, or ambient "
        "did not enrol its pod. That halts the upgrade.",
        "Move the tag back, or remove the Namespace's `meshhooks.dev/proxy-soaks` to soak it "
        "again.",
        "unfinished",
    )
    Soaking = "info", "The workload is watched until its wave has soaked."
    TooEarly = "info", "The roll waits for `proxies.minStaleSeconds`."
    UpgradeHalted = (
        "info",
        "The roll waits, because another workload failed in its soak.",
        "See the `SoakFailed` of that workload's Namespace.",
        "unfinished",
    )
    WorkloadNotReady = "info", "The roll waits until all the workload's pods are ready."
