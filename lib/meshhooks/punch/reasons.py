"""The reasons that its findings can have."""

from meshhooks import Reasons


class Reason(Reasons):
    BackingOff = "info", "The resource is stuck, and the next restart waits for its time."
    OperatorNotFound = (
        "warning",
        "The resource is stuck, and no pod serves it.",
        "Check the rule's `podNamespace` and `podLabels`.",
    )
    OperatorNotSettled = "info", "The operator's pod is too young to be restarted."
    OperatorOwnerless = (
        "warning",
        "Nothing would replace the operator's pod, so it is not deleted.",
        "Run the operator from a Deployment.",
    )
    OperatorRestarted = "info", "The operator's pod was deleted. This is only an Event."
    OperatorStuck = "info", "The resource is stuck, so its operator is restarted."
    PunchIneffective = (
        "warning",
        "The resource is stuck again after a restart.",
        "Fix the error in its status.",
    )
    SailNotRestarted = (
        "warning",
        "The Sail operator retries by itself, so a restart would not help.",
        "Fix the error in the status.",
    )
