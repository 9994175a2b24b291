"""Whether a sidecar's exit code could change what a Job makes of a pod whose work has failed."""

from collections.abc import Mapping

from meshhooks import Json, Lookups, dig
from meshhooks.sidecars.pod import Container, Pod


class FailurePolicy:
    """The `podFailurePolicy` of one pod's Job, which is read only if an exit code is in doubt."""

    def __init__(self, pod: Pod, lookups: Lookups):
        self.pod, self.lookups = pod, lookups
        self.unanswered = False  # the Job may yet be read, so an objection is not the last word
        self.assumed = False  # a preview does not have the Job, and takes it to have no policy

    def harm(self, container: Container, code: int) -> str:
        """Say what harm this exit code could do, or nothing if it can do none."""
        job = self.pod.job_ref
        if job is None:
            return ""
        answer = self.lookups.field(job, "spec", "podFailurePolicy", "rules")
        if answer.state == "offline":
            self.assumed = True
        elif answer.state != "found":
            self.unanswered = answer.state == "unanswered"
            return f"and its Job's podFailurePolicy cannot be read ({answer.cause})"

        codes = {each.name: each.exitCode for each in self.pod.containers if each.exitCode}
        rules = answer.value if isinstance(answer.value, list) else []
        without = action(rules, codes)
        with_it = action(rules, {**codes, container.name: code})
        if with_it == without:
            return ""
        return (
            f"which turns its Job's podFailurePolicy from {without} to {with_it} "
            "(a rule's containerName can limit it to the work)"
        )


def action(rules: list[Json], codes: Mapping[str, int]) -> str:
    """Return what the Job controller does about these exit codes, none of which is 0."""
    for rule in rules:
        wanted = dig(rule, "onExitCodes")
        if not isinstance(wanted, dict):
            continue
        for name, code in codes.items():
            listed = code in (wanted.get("values") or ())
            applies = wanted.get("containerName") in (None, name)
            if applies and listed == (wanted.get("operator") == "In"):
                return str(rule.get("action"))
    return "Count"
