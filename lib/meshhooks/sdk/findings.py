"""Findings, the reasons that they can have, and the Events that tell of them."""

from datetime import datetime
from enum import Enum
from typing import Literal, NamedTuple

from meshhooks.protocol.objects import Json, Ref, printable
from meshhooks.sdk import clock, records

MAX_MESSAGE = 1000

Severity = Literal["error", "warning", "info"]
Mark = Literal[
    "",
    "unfinished",  # no later run will do the work, so `apply` does not call it done
    "harm",  # the hook did it, so it counts against the `apply` that acted, and no other
    "settings",  # they are the cause, so `plan --base` shows it whatever the files change
]


class Finding(NamedTuple):
    severity: Severity
    reason: str  # stable, in CamelCase
    message: str  # says what to do


class Reasons(Enum):
    """Declares a hook's reasons, each as `Name = severity, meaning, fix, mark`."""

    def __init__(self, severity: Severity, meaning: str, fix: str = "", mark: Mark = ""):
        self.severity, self.meaning, self.fix, self.mark = severity, meaning, fix, mark

    def __call__(self, message: str) -> Finding:
        """Make a finding with this reason."""
        return Finding(self.severity, self.name, message)


class CommonReason(Reasons):
    """Those that any hook can give."""

    ChildKindMissing = (
        "warning",
        "A hook of your own keeps children of a kind that the cluster lacks.",
        "Install its CRD.",
    )
    ConditionFailed = (
        "warning",
        "A JMESPath condition of the settings failed on this object, which is left alone.",
        "Correct the condition that the message names.",
    )
    EventRefused = (
        "warning",
        "The API server refused an Event. The work itself went on.",
        "Let the service account create Events in that namespace.",
    )
    HookLeftOut = (
        "error",
        "The hook does nothing, since it lacks a right or a kind, or has a bad setting or "
        "filter. It is only logged.",
        "Mend the cause in the message.",
    )
    HookOff = (
        "warning",
        "The files hold objects for a hook that the settings switch off. Only `plan` gives this.",
        "Switch the hook on, or choose the hooks with `--hook`.",
    )
    KindForbidden = (
        "warning",
        "RBAC forbids a watch, so the hook or one of its checks is disabled.",
        "Grant the right that the message names.",
    )
    KindMissing = (
        "info",
        "The cluster lacks a CRD that the hook watches.",
        "Install it, if you need that hook.",
    )
    NameTaken = (
        "error",
        "A hook of your own wants a child whose name another object has.",
        "Rename or delete one of them.",
    )
    NeverSettles = (
        "warning",
        "In a preview, the writes for this object did not come to an end.",
        "Report it, with a recording.",
    )
    NoCredentials = (
        "warning",
        "The hook has no credentials, so it stops no sidecar and checks no write. It is only "
        "logged.",
        "Set `KUBE_CONFIG`, or `MESHHOOKS_OFFLINE=1` if this is meant.",
    )
    Paused = (
        "warning",
        "A pause switch names this hook, so it does nothing.",
        "Delete the ConfigMap to resume.",
        "unfinished",
    )
    Unreadable = (
        "warning",
        "The hook raised an exception on this object, and skipped it.",
        "If the object is valid, report it with the traceback from the log.",
    )
    WorkHeld = (
        "warning",
        "Work waits for a later run, because the API server did not answer. Behind a limit it is "
        "only info.",
        "If it lasts, mend the cause in the message.",
    )
    WriteRefused = (
        "error",
        "The API server or one of its webhooks refused a write, or the hook has not declared it.",
        "Mend the cause in the message. The write is tried again.",
    )


def as_event(subject: Ref, finding: Finding, now: datetime, dedupe_key: object = None) -> Json:
    """Make the Event for a finding. Its name lets it be created once for each `dedupe_key`."""
    prefix = subject.name[:200].rstrip(".-")
    name = f"{prefix}.{records.digest(subject.uid, finding, dedupe_key)}"
    involved = zip(("apiVersion", "kind", "namespace", "name", "uid"), subject, strict=True)
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"namespace": subject.namespace or "default", "name": name},
        "involvedObject": {key: value for key, value in involved if value},
        "type": "Normal" if finding.severity == "info" else "Warning",
        "reason": finding.reason,
        "message": printable(finding.message)[:MAX_MESSAGE],
        "source": {"component": "meshhooks"},
        "count": 1,
        "firstTimestamp": clock.stamp(now),
        "lastTimestamp": clock.stamp(now),
    }
