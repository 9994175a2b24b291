"""Warnings that come while there is still time: for running pods, and for Jobs with none yet."""

from meshhooks import Case
from meshhooks.sidecars import methods
from meshhooks.sidecars.lessons import Lessons
from meshhooks.sidecars.pod import OPT_LABEL, Pod
from meshhooks.sidecars.reasons import Reason
from meshhooks.sidecars.settings import Entry, Settings


class Forecaster:
    def __init__(self, settings: Settings, lessons: Lessons):
        self.settings, self.lessons = settings, lessons

    def warn(self, case: Case, pod: Pod, sidecars: dict[str, Entry]) -> bool:
        """Warn of each sidecar that could not be stopped, and say whether there is one."""
        warned = False
        for container in pod.containers:
            entry = sidecars.get(container.name)
            if not entry or not entry["methods"] or container.state == "ended":
                continue
            known = methods.Known(self.lessons.about(pod, container))
            choice = methods.choose(pod, container, entry, self.settings, known)
            if not choice.methods:
                message = f"Once the work succeeds, {methods.unstoppable(container, choice)}"
                case.add(Reason.WillNotStop(message))
                warned = True
        return warned


def warn_of_unseen_pods(case: Case, sidecars: dict[str, Entry]) -> None:
    """Warn of a Job with `manualSelector`, whose pods no watch would bring in."""
    message = (
        f"With manualSelector its pods get no job-name label, so {', '.join(sidecars)} would not "
        f"be stopped. Label the template {OPT_LABEL}=true, or set sidecars.watchAllPods."
    )
    case.add(Reason.WillNotStop(message))
