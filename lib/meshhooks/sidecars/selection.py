"""Which pods are ours to look after."""

from functools import partial
from typing import NamedTuple

from meshhooks import Case, CommonReason, InputError, covers, expressions, selectors
from meshhooks.sidecars.pod import (
    AOE_ANNOTATION,
    AOE_CONTAINER,
    JOB_LABELS,
    KUBITZER_LABEL,
    OPT_LABEL,
    STOPPING_LABEL,
    Pod,
)
from meshhooks.sidecars.settings import Settings

_OPTS_OUT = f"{OPT_LABEL} or {KUBITZER_LABEL} is false"


class Rule(NamedTuple):
    """One item of `sidecars.choose`."""

    selector: selectors.Selector
    when: str


def rules(settings: Settings) -> list[Rule]:
    """Read `sidecars.choose`, and refuse what the schema cannot."""
    found = []
    for index, item in enumerate(settings["choose"]):
        rule = Rule(selectors.parse(dict(item.get("selector", {}))), item.get("when", ""))
        where = f"sidecars.choose[{index}]"
        if not rule.selector and not rule.when:
            raise InputError(f"{where} would choose every pod; give it a `selector` or a `when`")
        for key, operator, values in rule.selector:
            # The runtime would not start with such a selector.
            if bool(values) != (operator in ("In", "NotIn")):
                fix = "remove its `values`" if values else "give it `values`"
                raise InputError(f"{where}.selector uses {operator} on {key}, so {fix}")
        found.append(rule)
    return found


class Chooser:
    def __init__(self, settings: Settings):
        self.settings, self.rules = settings, rules(settings)

    def check(self, case: Case, pod: Pod) -> bool:
        """Say whether the pod is ours, and record each check."""
        return (
            case.check(
                "the settings cover its namespace",
                covers(self.settings["namespaces"], pod.namespace),
                otherwise="left alone: sidecars.namespaces leaves it out",
                evidence=pod.namespace,
            )
            and case.check(
                "it belongs to a Job, or opts in",
                self.opts_in(case, pod),
                otherwise=f"left alone: label it {OPT_LABEL}=true to opt in",
                evidence=partial(_ties, pod),
            )
            and self.check_opt_outs(case, pod)
        )

    def check_opt_outs(self, case: Case, pod: Pod) -> bool:
        """Say whether the pod is free of every opt-out, and record each check."""
        choices = pod.labels.get(OPT_LABEL), pod.labels.get(KUBITZER_LABEL)
        names = [container.name for container in pod.containers]
        helped = pod.annotations.get(AOE_ANNOTATION) == "embedded" or AOE_CONTAINER in names
        return case.check(
            "it does not opt out",
            "false" not in choices,
            otherwise="left alone: it opts out",
            evidence=_OPTS_OUT if "false" in choices else "",
        ) and case.check(
            "it leaves its sidecars to us",
            not helped,
            otherwise="left alone: it has a helper of its own",
            evidence="it has AOE's helper" if helped else "",
        )

    def opts_in(self, case: Case, pod: Pod) -> bool:
        """Say whether a label, its owner or a rule brings the pod in."""
        labels = pod.labels
        if JOB_LABELS[0] in labels or JOB_LABELS[1] in labels:
            return True
        if "true" in (labels.get(OPT_LABEL), labels.get(KUBITZER_LABEL)):
            return True
        if pod.job_ref and self.settings["watchAllPods"]:
            return True
        # Only its outcome is left to report, whatever chose it then.
        if STOPPING_LABEL in labels and all(map(pod.ended_for_good, pod.containers)):
            return True
        return self._has_rule(case, pod)

    def _has_rule(self, case: Case, pod: Pod) -> bool:
        failures = []
        for index, rule in enumerate(self.rules):
            if not selectors.matches(rule.selector, pod.labels):
                continue
            try:
                if not rule.when or expressions.holds(rule.when, pod.parts):
                    return True
            except expressions.ExpressionError as error:
                failures.append(f"{error}. Fix sidecars.choose[{index}].when.")
        for message in failures:
            case.add(CommonReason.ConditionFailed(message))
        return False


def _ties(pod: Pod) -> str:
    """List the labels that can bring a pod in."""
    ties = [f"{key}={value}" for key, value in pod.labels.items() if key != STOPPING_LABEL]
    return f"it has {', '.join(ties)}" if ties else "it has no label for that"
