"""What becomes of the sidecars of a pod whose work has ended: which stop now, and which wait."""

from meshhooks.engine import clock
from meshhooks.engine.decision import Finding
from meshhooks.engine.plan import Case
from meshhooks.protocol.stops import Method, Stop
from meshhooks.sidecars import methods
from meshhooks.sidecars.pod import PROGRESS_ANNOTATION, Container
from meshhooks.sidecars.progress import RECORD_PATH, Progress, Tries
from meshhooks.sidecars.settings import Entry, Settings

_LONGEST_RETRY_SECONDS = 300


class Shutdown:
    def __init__(
        self, case: Case, progress: Progress, entries: dict[str, Entry], settings: Settings
    ):
        self.case, self.pod, self.entries, self.settings = case, progress.pod, entries, settings
        self.progress = progress
        self.stops: list[Stop] = []
        self.work_failed = any(c.exitCode for c in self.pod.containers if c.name not in entries)
        self.flushing: list[str] = []  # sidecars on their way out, which still need the mesh

    def decide(self) -> None:
        """Add the stops as one step, and leave the pod's record to when their results are known."""
        self._choose_stops()
        if self.stops:
            self.case.verdict = "its work has ended"
            step = self.case.step()
            step.stop(self.stops)
            step.require(self.pod.ref, {RECORD_PATH: self.pod.record})
        self.case.reporter = self.progress.report

    def _choose_stops(self) -> None:
        case, pod = self.case, self.pod
        sidecars = [container for container in pod.containers if container.name in self.entries]
        left = [container for container in sidecars if not pod.ended_for_good(container)]
        for container in sidecars:
            if container not in left:
                self._report_end(container)
        if not case.check("Is a sidecar left?", left, otherwise="its sidecars have stopped"):
            self.progress = self.progress._replace(finished=True)
            return
        if not case.check(
            "Is the pod Running?", pod.phase == "Running", otherwise="left alone: it is not Running"
        ):
            self._report_unstarted(left)
            return

        case.verdict = "left running"
        for container in sorted(left, key=self._is_mesh):
            self._consider(container)

    def _record_event(self, container: str, finding: Finding) -> None:
        self.progress = self.progress.with_event(container, finding)

    def _is_mesh(self, container: Container) -> bool:
        return bool(self.entries[container.name].get("mesh"))

    def _consider(self, container: Container) -> None:
        case, name, entry = self.case, container.name, self.entries[container.name]
        if not case.check(f"Is {name} ours to stop?", entry["methods"]):
            case.find(
                "info", "StopsItself", f"{name} is left to its own control plane, which stops it."
            )
            return
        choice = methods.choose(
            self.pod, container, entry, self.settings, work_failed=self.work_failed
        )
        if not case.check(f"Is there a safe way to stop {name}?", choice.methods):
            self._record_event(
                name, case.find("warning", "SidecarUnstoppable", unstoppable(container, choice))
            )
            return

        tries = self.progress.tries[name]
        trying_for = clock.seconds_since(tries.first, case.now) if tries.attempts else 0
        if not self._is_mesh(container) and trying_for < self.settings["flushSeconds"]:
            self.flushing.append(name)
        if tries.attempts and not self._may_retry(container, tries):
            return
        if not case.check(f"Is {name} running?", container.state == "running"):
            # It may never come up again, and with no attempt there is no clock to end the mesh's
            # wait.
            self.flushing = [other for other in self.flushing if other != name or tries.attempts]
            case.wait("SidecarRestarting", f"{name} will be stopped when it runs again.")
            return
        waits = self._is_mesh(container) and bool(self.flushing)
        if waits:
            case.wait(
                "FlushingFirst", f"{name} is stopped once {', '.join(self.flushing)} has ended."
            )
        self.stops.append(Stop(name, container.id, _after(tries.method, choice.methods), waits))

    def _may_retry(self, container: Container, tries: Tries) -> bool:
        case, name = self.case, container.name
        pause = clock.back_off(
            tries.attempts, self.settings["retrySeconds"], _LONGEST_RETRY_SECONDS
        )
        due = not -1 <= clock.seconds_since(tries.last, case.now) < pause
        if not due and tries.attempts == 1 and not tries.error:
            case.wait("Stopping", f"{name} accepted {tries.method}, and should end soon.")
            return False

        fixes = dict.fromkeys(
            spec["fix"] for spec in self.entries[name]["methods"] if "fix" in spec
        )
        failure = tries.error or f"{tries.method} was accepted, but it did not end"
        if fixes and "HTTP 404" in failure:
            failure += f"; {', or '.join(fixes)}"
        if due and not case.check(
            f"Has {name} attempts left?", tries.attempts < self.settings["maxAttempts"]
        ):
            message = (
                f"Gave up on {name} after {tries.attempts} attempts. "
                f"Remove the annotation {PROGRESS_ANNOTATION} "
                f"to start again. The last one: {failure}."
            )
            self._record_event(name, case.find("warning", "StopAbandoned", message))
            return False
        finding = case.find(
            "warning", "StopFailed", f"{name} is still running and will be tried again: {failure}."
        )
        case.pending = True
        if case.check(f"Is the back-off of {name} over?", due, otherwise="waiting"):
            self._record_event(name, finding)
        return due

    def _report_end(self, container: Container) -> None:
        name, tries = container.name, self.progress.tries[container.name]
        if not tries.attempts:
            return
        if container.exitCode and not self.work_failed:
            message = (
                f"{name} exited {container.exitCode} after {tries.method}, "
                "which fails the pod. See its log."
            )
            self._record_event(name, Finding("warning", "SidecarFailed", message))
        else:
            message = f"{name} exited {container.exitCode} after {tries.method}."
            self._record_event(name, Finding("info", "SidecarStopped", message))

    def _report_unstarted(self, left: list[Container]) -> None:
        for container in left if self.pod.phase == "Pending" else ():
            if container.state == "waiting":
                message = (
                    f"The work has ended, but {container.name} never started. "
                    "Check its image and its mounts."
                )
                # No Event: a sidecar whose image is slow to pull looks the same, and the kubelet
                # has told.
                self.case.find("warning", "SidecarNeverStarted", message)


def unstoppable(container: Container, choice: methods.Choice) -> str:
    return f"{container.name} cannot be stopped safely: {'; '.join(choice.objections)}."


def _after(last: str, choices: tuple[Method, ...]) -> tuple[Method, ...]:
    """Start after the method that was tried last, which hung or was accepted to no effect."""
    start = next((index + 1 for index, method in enumerate(choices) if str(method) == last), 0)
    return choices[start:] + choices[:start]
