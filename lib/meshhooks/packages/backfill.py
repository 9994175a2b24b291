"""Writes `claims` into a status that is not otherwise due a write.

A paused Package's is one. Another lacks them: either an earlier version wrote it, or the CRD prunes
the field, as UDS Core's does. Where no Package shows which, a dry run tells, and the run cache
remembers a no.
"""

from collections.abc import Sequence

from meshhooks import Case, Result, json_patch, patch_item
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.reading import Note
from meshhooks.packages.spec import Subject

_PATH = "status", "claims"


def add_claims(
    subject: Subject, claims: Sequence[str] | None, note: Note, cluster: Cluster
) -> None:
    """Add the step, if one is due. The case must have all its other steps, and its reporter."""
    if claims is None or not _is_due(subject, claims):
        return
    may_ask = cluster.snapshots.sees_pruning and not note.are_claims_pruned
    if not (may_ask or cluster.stores_claims):
        return

    case, package = subject.case, subject.package
    report_status = case.reporter
    patch = [patch_item("add", _PATH, claims)]
    step = case.step()
    step.write(json_patch(package.ref, patch, "status", package.generation))
    step.require_stored(_PATH)

    def report(follow_up: Case, results: Sequence[Result]) -> None:
        [own] = (each for each in results if each.step is step.step)
        note.are_claims_pruned = own.state == "unchanged"
        follow_up.note = note.text(claims)
        if report_status:
            report_status(follow_up, [each for each in results if each is not own])

    case.reporter = report


def _is_due(subject: Subject, claims: Sequence[str]) -> bool:
    case, package, status = subject.case, subject.package, subject.package.status
    if subject.state == "paused":
        return package.has_our_status and status.get("claims") != claims
    if "claims" in status or subject.state not in ("valid", "invalid"):
        return False
    writes_status = case.has_steps and not case.reporter
    return not writes_status and status["observedGeneration"] == package.generation
