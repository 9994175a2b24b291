"""What becomes of the sidecars of a pod whose work has ended: which stop now, and which wait."""

from functools import partial

from meshhooks import Case, Finding, clock, stops
from meshhooks.sidecars import methods
from meshhooks.sidecars.exit_codes import FailurePolicy, SeenExits, exits_of
from meshhooks.sidecars.pod import PROGRESS_ANNOTATION, Container, last_end
from meshhooks.sidecars.progress import RECORD_PATH, Progress, Tries
from meshhooks.sidecars.reasons import Reason
from meshhooks.sidecars.settings import Entry, Settings

_LONGEST_RETRY_SECONDS = 300
_PULL_SECONDS = 120  # a sidecar's image may still be on its way when short work has ended


class Shutdown:
    def __init__(
        self,
        case: Case,
        progress: Progress,
        entries: dict[str, Entry],
        settings: Settings,
        seen_exits: SeenExits,
        policy: FailurePolicy,
    ):
        self.case, self.pod, self.entries, self.settings = case, progress.pod, entries, settings
        self.progress, self.seen_exits, self.policy = progress, seen_exits, policy
        self.stops: list[stops.Stop] = []
        work = [container for container in self.pod.containers if container.name not in entries]
        self.work_failed = any(container.exitCode for container in work)
        self.idle_for = clock.seconds_since(last_end(work), case.now)
        self.flushing: list[str] = []  # sidecars on their way out, which still need the mesh

    def decide(self) -> None:
        """Add the stops as one step, and leave the pod's record to when their results are known."""
        self._choose_stops()
        if self.stops:
            self.case.verdict = "its work has ended"
            if self.policy.assumed:
                self.case.verdict += " (its Job is not here, so no podFailurePolicy was weighed)"
            step = self.case.step()
            step.stop(self.stops)
            step.require(self.pod.ref, {RECORD_PATH: self.pod.record})
        self.case.reporter = self.progress.report

    def _choose_stops(self) -> None:
        case, pod = self.case, self.pod
        sidecars = [container for container in pod.containers if container.name in self.entries]
        left = [container for container in sidecars if not pod.ended_for_good(container)]
        for container in sidecars:
            self._report_exit(container)
        if not case.check(
            "a sidecar is left",
            left,
            otherwise="its sidecars have stopped",
            evidence=partial(pod.describe, sidecars),
        ):
            self.progress = self.progress._replace(finished=True)
            return
        if not case.check(
            "the pod is Running",
            pod.phase == "Running",
            otherwise="left alone: it is not Running",
            evidence="" if pod.phase == "Running" else f"it is {pod.phase}",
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
        case, name = self.case, container.name
        safe = self._safe_methods(container)
        if not safe:
            return

        tries = self.progress.tries[name]
        trying_for = clock.seconds_since(tries.first, case.now) if tries.attempts else 0
        if not self._is_mesh(container) and trying_for < self.settings["flushSeconds"]:
            self.flushing.append(name)
        if tries.attempts and not self._may_retry(container, tries):
            return
        if not case.check(f"{name} is running", container.state == "running"):
            # It may never come up again, and with no attempt there is no clock to end the mesh's
            # wait.
            self.flushing = [other for other in self.flushing if other != name or tries.attempts]
            case.wait(Reason.SidecarRestarting(f"{name} will be stopped when it runs again."))
            return
        if not tries.attempts and self._is_too_early(container):
            return
        waits = self._is_mesh(container) and bool(self.flushing)
        if waits:
            message = f"{name} is stopped once {', '.join(self.flushing)} has ended."
            case.wait(Reason.FlushingFirst(message))
        self.stops.append(stops.Stop(name, container.id, _after(tries.method, safe), waits))

    def _safe_methods(self, container: Container) -> tuple[stops.Method, ...]:
        """Return the methods to try, or report why there is none."""
        case, name, entry = self.case, container.name, self.entries[container.name]
        if not case.check(f"{name} is ours to stop", entry["methods"]):
            self._await(container)
            return ()
        known = methods.Known(
            exits=self.seen_exits.about(self.pod, container),
            failures=self.progress.tries[name].failures,
            harm=self.policy.harm if self.work_failed else methods.fails_the_pod,
        )
        choice = methods.choose(self.pod, container, entry, self.settings, known)
        if case.check(
            f"there is a safe way to stop {name}",
            choice.methods,
            evidence=lambda: ", or else ".join(map(str, choice.methods)),
        ):
            return choice.methods
        message = methods.unstoppable(container, choice)
        if self.policy.unanswered:
            case.wait(Reason.JobUnread(f"The Job will be asked for again. For now, {message}"))
        else:
            self._record_event(name, case.add(Reason.SidecarUnstoppable(message)))
        return ()

    def _await(self, container: Container) -> None:
        """Tell of a sidecar that should end by itself, and warn if it is long alone and has not."""
        name, others = container.name, [each for each in self.pod.containers if each != container]
        is_alone = all(each.since and self.pod.ended_for_good(each) for each in others)
        alone_for = clock.seconds_since(last_end(others), self.case.now) if is_alone else 0
        if alone_for < self.settings["heldSeconds"]:
            message = f"{name} ends by itself, or is stopped by its own control plane."
            self.case.add(Reason.StopsItself(message))
            return
        message = f"{name} should have ended by itself, and has not. Check how it is set up."
        self._record_event(name, self.case.add(Reason.SidecarUnstoppable(message)))

    def _is_too_early(self, container: Container) -> bool:
        case, name, entry = self.case, container.name, self.entries[container.name]
        delay = entry.get("delaySeconds", 0)
        if delay and not case.check(
            f"{name} has had time to catch up",
            self.idle_for >= delay,
            evidence=f"{self.idle_for:.0f} s of {delay} s",
        ):
            case.wait(Reason.StopDelayed(f"{name} is stopped {delay} s after the end of the work."))
            return True
        if container.unreadySince and (longest := entry.get("startSeconds", 0)):
            given_up = clock.seconds_since(container.unreadySince, case.now) >= longest
            if not case.check(
                f"{name} has had time to start",
                given_up,
                evidence=f"unready since {container.unreadySince}",
            ):
                message = f"{name} is stopped once it is ready, or {longest} s after its start."
                case.wait(Reason.SidecarStarting(message))
                return True
        return False

    def _may_retry(self, container: Container, tries: Tries) -> bool:
        case, name, entry = self.case, container.name, self.entries[container.name]
        # A sidecar that ends, or is short of CPU, often leaves our request without an answer.
        may_have_worked = not tries.error or "noAnswer" in tries.failures.values()
        pause = clock.back_off(
            tries.attempts, self.settings["retrySeconds"], _LONGEST_RETRY_SECONDS
        )
        if not tries.error:
            pause += methods.grace_seconds(self.pod, container, entry)
        due = not -1 <= clock.seconds_since(tries.last, case.now) < pause
        if not due and may_have_worked and tries.attempts == 1:
            answer = "did not answer" if tries.error else "accepted"
            case.wait(Reason.Stopping(f"{name} {answer} {tries.method}, and should end soon."))
            return False

        failure = _failure(entry, tries)
        if due and not case.check(
            f"{name} has attempts left",
            tries.attempts < self.settings["maxAttempts"],
            evidence=f"{tries.attempts} of {self.settings['maxAttempts']} made",
        ):
            message = (
                f"Gave up on {name} after {tries.attempts} attempts. "
                f"Remove the annotation {PROGRESS_ANNOTATION} "
                f"to start again. The last one: {failure}."
            )
            self._record_event(name, case.add(Reason.StopAbandoned(message)))
            return False
        finding = case.add(
            Reason.StopFailed(f"{name} is still running and will be tried again: {failure}.")
        )
        case.pending = True
        if case.check(
            f"the back-off of {name} is over",
            due,
            otherwise="waiting",
            evidence=f"{pause:.0f} s from {tries.last}",
        ):
            self._record_event(name, finding)
        return due

    def _report_exit(self, container: Container) -> None:
        name, tries = container.name, self.progress.tries[container.name]
        exits = exits_of(self.pod, container, tries)
        if self.work_failed:  # where the entry names the code, it was weighed beforehand
            foreseen = [spec.get("exitCode") for spec in self.entries[name]["methods"]]
            exits = {method: code for method, code in exits.items() if code not in foreseen}
        self.progress = self.progress.with_exits(name, exits)

        has_ended = self.pod.ended_for_good(container)
        if exits and not self.work_failed:
            method, code = list(exits.items())[-1]
            effect = "fails the pod" if has_ended and container.exitCode else "restarts it"
            message = (
                f"{name} exited {code} after {method}, which {effect}. See its log. While this "
                "pod exists, no pod of its owner is stopped that way. If it always exits so, "
                "give the method that `exitCode` in sidecars.catalogue."
            )
            self._record_event(name, self.case.add(Reason.SidecarFailed(message)))
        if has_ended and tries.attempts and (self.work_failed or not container.exitCode):
            message = f"{name} exited {container.exitCode} after {tries.method}."
            self._record_event(name, Reason.SidecarStopped(message))

    def _report_unstarted(self, left: list[Container]) -> None:
        unstarted = [each.name for each in left if each.state == "waiting"]
        for name in unstarted if self.pod.phase == "Pending" else ():
            if self.idle_for < _PULL_SECONDS:
                self.case.wait(Reason.SidecarStarting(f"{name} is stopped once it has started."))
                continue
            # No Event: the kubelet has told.
            message = (
                f"The work has ended, but {name} never started. Check its image and its mounts."
            )
            self.case.add(Reason.SidecarNeverStarted(message))


def _failure(entry: Entry, tries: Tries) -> str:
    """Word the last attempt, with the entry's advice if its endpoint seems to be off."""
    failure = tries.error or f"{tries.method} was accepted, but it did not end"
    fixes = dict.fromkeys(spec["fix"] for spec in entry["methods"] if "fix" in spec)
    if fixes and "noEndpoint" in tries.failures.values():
        failure += f"; {', or '.join(fixes)}"
    return failure


def _after(last: str, choices: tuple[stops.Method, ...]) -> tuple[stops.Method, ...]:
    """Start after the method that was tried last, which hung or was accepted to no effect."""
    start = next((index + 1 for index, method in enumerate(choices) if str(method) == last), 0)
    return choices[start:] + choices[:start]
