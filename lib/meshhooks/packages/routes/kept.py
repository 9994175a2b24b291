"""The routes of a Package whose spec is not acted on.

It keeps them. But a typo or a pause must not keep what the administrator forbids.
"""

from meshhooks import Finding
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import Child
from meshhooks.packages.outcome import NOT_CHECKED, Outcome, Removal, readiness
from meshhooks.packages.ownership import may_delete
from meshhooks.packages.routes import headers, logins, moves
from meshhooks.packages.routes.changes import CONDITION, KINDS, own
from meshhooks.packages.spec import Subject


def unchecked(subject: Subject, cluster: Cluster) -> tuple[Outcome, list[Child]]:
    """Say what must change all the same, and list the objects that stay as they are."""
    package = subject.package
    lacks_login = subject.state == "invalid" and bool(logins.missing(package, cluster))
    findings: list[Finding] = []
    writes, removals, kept = [], [], []
    for child in own(package, cluster) if subject.state in ("invalid", "paused") else ():
        host = child.hosts[0] if child.hosts else ""
        refusal = moves.reservation(cluster, package.namespace, host)
        refusal = refusal or (logins.withdrawal(host) if lacks_login else None)
        if refusal and may_delete(package, child):
            findings.append(refusal)
            removals.append(Removal(child))
        elif write := headers.mending(child):
            writes.append(write)
        else:
            kept.append(child)
    errors = [each for each in subject.case.findings if each.severity == "error"]
    said = readiness(errors, "") if errors else NOT_CHECKED
    return Outcome(CONDITION, KINDS, said, findings, writes, removals=removals), kept
