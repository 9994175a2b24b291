"""The reasons that its findings can have."""

from meshhooks import Reasons


class Reason(Reasons):
    BadAssignment = (
        "warning",
        "The pod's `meshhooks.dev/sidecars` names a container or an entry that does not exist.",
        "Write `CONTAINER=ENTRY`.",
    )
    FlushingFirst = "info", "The mesh's proxy waits until the other sidecars have ended."
    HeldByUnknownContainer = (
        "warning",
        "Some work has ended, and a container that is no known sidecar still runs. It is info "
        "until `heldSeconds`.",
        "Name it in `meshhooks.dev/sidecars`, as a sidecar or as `work`.",
    )
    JobUnread = (
        "info",
        "The Job's `podFailurePolicy` could not be read yet, so a risky method waits.",
    )
    SidecarFailed = (
        "warning",
        "A sidecar exited non-zero when it was stopped, so the work may run again.",
        "Read its log. If it always exits so, give the method that `exitCode`.",
        "harm",
    )
    SidecarNeverStarted = (
        "warning",
        "The work has ended, but a sidecar never started.",
        "Check its image and its mounts.",
    )
    SidecarRestarting = "info", "A sidecar is between two runs, and is stopped when it runs again."
    SidecarStarting = "info", "A sidecar is stopped once it is ready."
    SidecarStopped = "info", "A sidecar ended after it was stopped. This is only an Event."
    SidecarUnstoppable = (
        "warning",
        "The work has ended, and there is no safe way to stop a sidecar.",
        "Add the flag or allow the method that the message names.",
        "unfinished",
    )
    StopAbandoned = (
        "warning",
        "A sidecar still runs after the last attempt.",
        "Mend the cause, then remove `meshhooks.dev/stop-attempts` from the pod.",
        "unfinished",
    )
    StopDelayed = "info", "A sidecar gets its `delaySeconds` to catch up."
    StopFailed = (
        "warning",
        "An attempt did not end the sidecar. Another will follow.",
        "If it repeats, mend the cause in the message.",
    )
    StopForbidden = (
        "warning",
        "RBAC or an admission policy refused a stop.",
        "Grant the right, or take the method out of `sidecars.methods`.",
    )
    Stopping = "info", "A sidecar was told to stop, and should end soon."
    StopsItself = "info", "This sidecar ends by itself, or its own control plane stops it."
    WillNotStop = (
        "warning",
        "Once the work succeeds, a sidecar will keep this pod or Job alive.",
        "Change the template as the message says.",
    )
